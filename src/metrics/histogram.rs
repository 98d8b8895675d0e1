//! Samples folded into an exact mean and maximum, and percentiles within 0.4%.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::gauge::{MICROS, ratio};

/// Each doubling is cut into two to the power of this many buckets.
const PRECISION_BITS: u32 = 8;

/// A sparse logarithmic histogram of millionths: microseconds, or parts of a ratio.
#[derive(Clone, Debug, Default)]
pub struct Histogram {
    buckets: FxHashMap<u32, Bucket>,
    sum: u128,
    censored: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bucket {
    /// Stands for all its samples, so that a percentile is always a value that occurred.
    pub largest: u64,
    pub count: u64,
}

/// `count` samples of one value. A censored one is a lower bound: its end was not seen.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub value: u64,
    pub count: u64,
    pub is_censored: bool,
}

/// What a histogram comes to, in whole units; `None` without samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Statistics {
    pub mean: Option<f64>,
    pub p50: Option<f64>,
    pub p95: Option<f64>,
    pub p99: Option<f64>,
    pub max: Option<f64>,
    pub count: u64,
    pub censored: u64,
}

impl Histogram {
    #[inline]
    pub fn record(&mut self, Sample { value, count, is_censored }: Sample) {
        self.fill(Bucket { largest: value, count });
        self.sum += u128::from(value) * u128::from(count);
        self.censored += if is_censored { count } else { 0 };
    }

    #[inline]
    fn fill(&mut self, more: Bucket) {
        let dropped_bits = (more.largest | 1).ilog2().saturating_sub(PRECISION_BITS);
        let key = (dropped_bits << PRECISION_BITS) + (more.largest >> dropped_bits) as u32;
        let bucket = self.buckets.entry(key).or_default();
        bucket.largest = bucket.largest.max(more.largest);
        bucket.count += more.count;
    }

    pub fn merge(&mut self, other: &Self) {
        other.buckets.values().for_each(|bucket| self.fill(*bucket));
        self.sum += other.sum;
        self.censored += other.censored;
    }

    /// In rising order.
    pub fn buckets(&self) -> Vec<Bucket> {
        let mut buckets: Vec<Bucket> = self.buckets.values().copied().collect();
        buckets.sort_unstable();
        buckets
    }

    pub fn statistics(&self) -> Statistics {
        let buckets = self.buckets();
        let count: u64 = buckets.iter().map(|bucket| bucket.count).sum();
        let percentile = |percent: u128| {
            let rank = (u128::from(count) * percent).div_ceil(100) as u64;
            let mut below = 0;
            let reaching = buckets.iter().find(|bucket| {
                below += bucket.count;
                below >= rank
            });
            reaching.map(|bucket| bucket.largest as f64 / MICROS)
        };
        Statistics {
            mean: ratio(self.sum as i128, i128::from(count) * MICROS as i128),
            p50: percentile(50),
            p95: percentile(95),
            p99: percentile(99),
            max: percentile(100),
            count,
            censored: self.censored,
        }
    }

    pub fn to_json(&self) -> Value {
        let Statistics { mean, p50, p95, p99, max, count, censored } = self.statistics();
        json!({
            "mean": mean, "p50": p50, "p95": p95, "p99": p99, "max": max,
            "count": count, "censored": censored,
        })
    }
}

/// However many buckets that leaves, each doubling keeps two to the power of this many.
const COARSEST_BITS: u32 = 4;

/// Sorts pairs of a value and its count, and merges neighbours into the larger until there are at
/// most `most`. No value rises by more than a sixteenth, also if the result is coarsened again.
pub fn coarsen(mut samples: Vec<(f64, u64)>, most: usize) -> Vec<(f64, u64)> {
    samples.sort_by(|one, other| one.0.total_cmp(&other.0));
    // Very many samples are often the least possible, such as a slowdown of 1, so that stays apart.
    let least = samples.first().map(|sample| sample.0);
    let finer = (COARSEST_BITS..=PRECISION_BITS).rev();
    for bits in [f64::MANTISSA_DIGITS - 1].into_iter().chain(finer) {
        let dropped_bits = f64::MANTISSA_DIGITS - 1 - bits;
        let bucket = |value: f64| (Some(value) == least, value.to_bits() >> dropped_bits);
        samples.dedup_by(|next, kept| {
            let is_alike = bucket(next.0) == bucket(kept.0);
            if is_alike {
                *kept = (next.0, kept.1.saturating_add(next.1));
            }
            is_alike
        });
        if samples.len() <= most {
            break;
        }
    }
    samples
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn of(values: &[u64]) -> Statistics {
        let mut histogram = Histogram::default();
        for &value in values {
            histogram.record(Sample { value, count: 1, is_censored: false });
        }
        histogram.statistics()
    }

    #[test]
    fn zeros_stay_zero_and_nothing_gives_nothing() {
        let statistics = of(&[0, 0, 0, 60_000_000]);
        assert_eq!(statistics.p50, Some(0.0));
        assert_eq!(statistics.p95, Some(60.0));
        assert_eq!(statistics.mean, Some(15.0));
        assert_eq!((of(&[]).p50, of(&[]).mean, of(&[]).count), (None, None, 0));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn coarsening_twice_raises_no_sample_by_more_than_a_sixteenth(
            raw in prop::collection::vec(0..1_000_000u32, 1..600),
            most in 0..300usize,
        ) {
            let mut values: Vec<f64> = raw.iter().map(|value| f64::from(*value) / 7.0).collect();
            let halves = values.chunks(300).flat_map(|half| {
                coarsen(half.iter().map(|value| (*value, 1)).collect(), most)
            });
            let coarse = coarsen(halves.collect(), most);
            let shown = coarse.iter().flat_map(|&(value, count)| (0..count).map(move |_| value));
            let shown: Vec<f64> = shown.collect();
            values.sort_by(f64::total_cmp);
            prop_assert_eq!(shown.len(), values.len());
            for (shown, exact) in shown.iter().zip(values) {
                prop_assert!((exact..=exact * 1.0625).contains(shown));
            }
        }

        #[test]
        fn percentiles_are_close_to_those_of_the_sorted_samples(
            shift in 0..63u32,
            raw in prop::collection::vec(any::<u64>(), 1..600),
        ) {
            let mut values: Vec<u64> = raw.iter().map(|value| value >> shift).collect();
            let statistics = of(&values);
            values.sort_unstable();
            for (percent, found) in [(50, statistics.p50), (95, statistics.p95), (99, statistics.p99)] {
                let exact = values[(values.len() * percent).div_ceil(100) - 1] as f64 / MICROS;
                prop_assert!((exact..=exact * 1.004).contains(&found.unwrap()));
            }
            prop_assert_eq!(statistics.max, Some(values[values.len() - 1] as f64 / MICROS));
        }
    }
}
