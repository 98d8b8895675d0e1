//! Resource-seconds, summed exactly.

use super::Quantities;
use crate::engine::Time;

/// The integral over time of amounts that its owner keeps.
#[derive(Clone, Debug, Default)]
pub struct UseMeter {
    since: Time,
    /// Thousandths times microseconds, up to `since`.
    sums: Vec<(String, i128)>,
}

impl UseMeter {
    /// Enters what was held up to now. Call it before that changes.
    #[inline]
    pub fn advance(&mut self, held: &Quantities, now: Time) {
        let elapsed = (now - std::mem::replace(&mut self.since, now)).as_micros();
        if elapsed == 0 {
            return;
        }
        for (name, amount) in held.iter() {
            let more = i128::from(amount.milli()) * i128::from(elapsed);
            match self.sums.iter_mut().find(|(known, _)| known == name) {
                Some((_, sum)) => *sum += more,
                None => self.sums.push((name.into(), more)),
            }
        }
    }

    /// The resource-seconds by now, if `held` has not changed since the last advance.
    pub fn seconds(&self, name: &str, held: &Quantities, now: Time) -> f64 {
        let before = self.sums.iter().find(|(known, _)| known == name).map_or(0, |&(_, sum)| sum);
        let elapsed = i128::from((now - self.since).as_micros());
        (before + i128::from(held.get(name).milli()) * elapsed) as f64 / 1e9
    }
}
