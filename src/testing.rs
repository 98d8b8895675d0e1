//! What the tests of several modules share.

/// How many seeds a property test tries: `usual`, times `OFFERSIM_SEED_FACTOR` if that is set.
pub fn seed_count(usual: u64) -> u64 {
    let factor = std::env::var("OFFERSIM_SEED_FACTOR");
    usual * factor.map_or(1, |factor| factor.parse().expect("the factor is a whole number"))
}
