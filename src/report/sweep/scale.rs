//! What a metric can be, and the axis that suits its values.

use super::cells::Estimate;
use crate::report::chart::{Axis, Unit};
use crate::report::labels::Quantity;

pub struct Scale {
    pub quantity: Quantity,
    /// The least and the most that the metric can be.
    possible: (f64, f64),
    /// Whether its means span more than two powers of ten.
    is_wide: bool,
}

impl Scale {
    pub fn new(metric: &str, difference: bool, means: impl Iterator<Item = f64>) -> Self {
        let mut quantity = Quantity::of(metric);
        if difference {
            quantity.label = format!("Δ {}", quantity.label);
        }
        let (least, most) = means
            .fold((f64::MAX, 0.0_f64), |(least, most), mean| (least.min(mean), most.max(mean)));
        let ends_at_one = most <= 1.0
            && ["fairness.jain", "cluster.utilisation."].iter().any(|it| metric.starts_with(it));
        Self {
            possible: (
                if difference || least < 0.0 { f64::MIN } else { 0.0 },
                if ends_at_one { 1.0 } else { f64::MAX },
            ),
            is_wide: least > 0.0 && most > 100.0 * least && quantity.unit != Unit::Fraction,
            quantity,
        }
    }

    /// With few seeds an interval can reach values that the metric cannot have, such as a negative
    /// wait. That part is not drawn.
    pub fn cut(&self, estimate: Estimate) -> Estimate {
        let (least, most) = self.possible;
        let interval = estimate.interval.map(|(low, high)| (low.max(least), high.min(most)));
        Estimate { interval, ..estimate }
    }

    /// Unless the user chose, it is logarithmic if `may_be_log` and the means are far apart.
    pub fn axis(&self, log: Option<bool>, may_be_log: bool) -> Axis {
        Axis::new(&self.quantity.label, self.quantity.unit)
            .log(log.unwrap_or(may_be_log && self.is_wide))
    }
}
