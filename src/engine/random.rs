//! Seeded randomness. Only raw words come from a library, so an upgrade cannot move a result.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

/// A ChaCha stream keyed by the run's seed and the name of what draws from it.
///
/// Streams of different names are independent, so adding one leaves the others as they were.
#[derive(Clone, Debug)]
pub struct Stream(ChaCha8Rng);

impl Stream {
    /// The stream of this seed and name. The name is a path, such as `["jobs", "batch"]`.
    pub fn new(seed: u64, name: &[&str]) -> Self {
        let mut key = Sha256::new();
        key.update(seed.to_le_bytes());
        for part in name {
            key.update((part.len() as u64).to_le_bytes());
            key.update(part.as_bytes());
        }
        Self(ChaCha8Rng::from_seed(key.finalize().into()))
    }

    /// Sixty-four random bits.
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A uniform number in [0, 1).
    pub fn unit(&mut self) -> f64 {
        to_unit(self.bits())
    }

    /// A uniform whole number in [0, `bound`), or 0 if `bound` is 0.
    pub fn below(&mut self, bound: u64) -> u64 {
        to_range(self.bits(), bound)
    }

    /// True with the given probability. Draws nothing when that is zero.
    pub fn chance(&mut self, probability: f64) -> bool {
        probability > 0.0 && self.unit() < probability
    }

    /// Puts the items in a uniformly random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        shuffle_with(items, || self.bits());
    }
}

/// A cheap generator (SplitMix64) that is keyed afresh for each use, so that skipping one use
/// leaves every other as it was.
#[derive(Clone, Debug)]
pub struct KeyedRandom(u64);

impl KeyedRandom {
    pub fn new(key: &[u64]) -> Self {
        key.iter().fold(Self(0), |generator, part| generator.keyed(*part))
    }

    /// The generator whose key has one more part.
    #[inline]
    pub fn keyed(mut self, part: u64) -> Self {
        Self(self.bits() ^ part)
    }

    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut mixed = self.0;
        mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// A uniform number in [0, 1).
    pub fn unit(&mut self) -> f64 {
        to_unit(self.bits())
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        shuffle_with(items, || self.bits());
    }
}

fn to_unit(bits: u64) -> f64 {
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

/// The bias is below `bound` in 2^64, which no run can see.
fn to_range(bits: u64, bound: u64) -> u64 {
    ((u128::from(bits) * u128::from(bound)) >> 64) as u64
}

fn shuffle_with<T>(items: &mut [T], mut bits: impl FnMut() -> u64) {
    for last in (1..items.len()).rev() {
        items.swap(last, to_range(bits(), last as u64 + 1) as usize);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_keyed_generator_is_splitmix64() {
        // The reference generator's first output from state 0.
        assert_eq!(KeyedRandom::new(&[]).bits(), 0xe220_a839_7b1d_cdaf);
    }

    #[test]
    fn streams_differ_by_seed_and_by_how_the_name_is_split() {
        let first = |seed, name: &[&str]| Stream::new(seed, name).bits();
        assert_eq!(first(1, &["ab", "c"]), first(1, &["ab", "c"]));
        assert_ne!(first(1, &["ab", "c"]), first(1, &["a", "bc"]));
        assert_ne!(first(1, &["ab", "c"]), first(2, &["ab", "c"]));
    }

    #[test]
    fn shuffles_are_uniform() {
        let mut stream = Stream::new(1, &["shuffle"]);
        let mut counts = std::collections::BTreeMap::new();
        for _ in 0..6000 {
            let mut items = [0, 1, 2];
            stream.shuffle(&mut items);
            *counts.entry(items).or_insert(0) += 1;
        }
        assert_eq!(counts.len(), 6);
        assert!(counts.values().all(|count| (880..1120).contains(count)));
    }
}
