//! The figures that a model or a scheduler keeps of its own.

use super::{FrameworkId, Record};

/// A named figure of a model or a scheduler.
#[derive(Clone, Debug, PartialEq)]
pub struct Counter {
    name: String,
    value: f64,
    combine: Combine,
}

/// How the counters of a framework's copies make one figure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Combine {
    Sum,
    Mean,
    /// The sum of the values over the sum of these.
    Over(f64),
}

impl Counter {
    /// A figure that is summed over the copies of a framework.
    pub fn total(name: impl Into<String>, value: f64) -> Self {
        Self { name: name.into(), value, combine: Combine::Sum }
    }

    /// A figure that is averaged over the copies of a framework.
    pub fn mean(name: impl Into<String>, value: f64) -> Self {
        Self { name: name.into(), value, combine: Combine::Mean }
    }

    /// A quotient, whose two parts are each summed over the copies of a framework. It is 0 if the
    /// numerator is.
    pub fn ratio(name: impl Into<String>, numerator: f64, denominator: f64) -> Self {
        Self { name: name.into(), value: numerator, combine: Combine::Over(denominator) }
    }

    pub(crate) fn record(&self, framework: FrameworkId) -> Record<'_> {
        Record::Counter { framework, name: &self.name, value: self.value, combine: self.combine }
    }
}
