//! Means with Student's 95% confidence intervals.

use std::f64::consts::FRAC_PI_2;
use std::sync::OnceLock;

use super::record::Record;

/// The 97.5th percentile of the standard normal distribution.
const NORMAL_QUANTILE: f64 = 1.959_963_984_540_054;
/// From here on, the series in 1/freedom is good to ten digits.
const FREEDOM_FOR_SERIES: usize = 100;

/// If runs agree in all of these, their seeds changed neither the work nor what became of it.
const TELLING_METRICS: [&str; 6] = [
    "wait_seconds.mean",
    "completion_seconds.mean",
    "cluster.utilisation.cpus",
    "simulated_seconds",
    "jobs.submitted",
    "tasks.submitted",
];

/// What a sample of independent runs says about a mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub count: usize,
    pub mean: f64,
    /// The sample's standard deviation; one run has none, nor has one run that was only repeated.
    pub deviation: Option<f64>,
}

impl Estimate {
    /// Nothing for an empty sample.
    pub fn of(sample: impl IntoIterator<Item = f64>) -> Option<Self> {
        let sample: Vec<f64> = sample.into_iter().collect();
        let (first, count) = (*sample.first()?, sample.len());
        // Measuring from the first value keeps a constant exact.
        let mean = first + sample.iter().map(|value| value - first).sum::<f64>() / count as f64;
        let squares: f64 = sample.iter().map(|value| (value - mean) * (value - mean)).sum();
        let deviation = (count > 1).then(|| (squares / (count - 1) as f64).sqrt());
        Some(Self { count, mean, deviation })
    }

    /// Over the runs in which the metric has a value.
    pub(super) fn of_metric(records: &[Record], metric: &str) -> Option<Self> {
        let estimate = Self::of(records.iter().filter_map(|record| record.number(metric)))?;
        Some(estimate.unless_repeated(&[records]))
    }

    /// Of `other - base`, over the seeds for which both have a value.
    pub(super) fn of_difference(base: &[Record], other: &[Record], metric: &str) -> Option<Self> {
        let difference =
            |(base, other): (&Record, &Record)| Some(other.number(metric)? - base.number(metric)?);
        let estimate = Self::of(base.iter().zip(other).filter_map(difference))?;
        Some(estimate.unless_repeated(&[base, other]))
    }

    /// Repeats of one run say nothing of the noise, so they give no interval, not a narrow one.
    fn unless_repeated(self, samples: &[&[Record]]) -> Self {
        let is_repeated =
            self.deviation == Some(0.0) && samples.iter().all(|runs| seeds_change_nothing(runs));
        Self { deviation: self.deviation.filter(|_| !is_repeated), ..self }
    }

    /// How far the 95% interval reaches to either side of the mean.
    pub fn half_width(&self) -> Option<f64> {
        Some(self.deviation? * student_quantile(self.count - 1) / (self.count as f64).sqrt())
    }

    pub fn interval(&self) -> Option<(f64, f64)> {
        self.half_width().map(|reach| (self.mean - reach, self.mean + reach))
    }
}

/// Whether these are several runs that all came out alike. They may still differ in which of
/// equal agents ran a task, so their digests cannot tell.
pub(super) fn seeds_change_nothing(records: &[Record]) -> bool {
    let mut finished = records.iter().filter(|record| record.failure.is_none()).peekable();
    let Some(first) = finished.next().filter(|_| finished.peek().is_some()) else {
        return false;
    };
    finished
        .all(|other| TELLING_METRICS.iter().all(|path| other.number(path) == first.number(path)))
}

/// The 97.5th percentile of Student's t. It is our own so that it rests on portable maths alone.
fn student_quantile(freedom: usize) -> f64 {
    static KNOWN: [OnceLock<f64>; FREEDOM_FOR_SERIES] =
        [const { OnceLock::new() }; FREEDOM_FOR_SERIES];
    match KNOWN.get(freedom) {
        Some(known) => *known.get_or_init(|| quantile_by_bisection(freedom)),
        None => quantile_by_series(freedom as f64),
    }
}

fn quantile_by_bisection(freedom: usize) -> f64 {
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..60 {
        let angle = f64::midpoint(low, high);
        *(if central_probability(angle, freedom) < 0.95 { &mut low } else { &mut high }) = angle;
    }
    libm::tan(low) * (freedom as f64).sqrt()
}

/// The chance that |t| < √freedom · tan(angle), which is a finite sum of powers of the cosine.
fn central_probability(angle: f64, freedom: usize) -> f64 {
    let (sine, cosine) = libm::sincos(angle);
    let is_even = freedom.is_multiple_of(2);
    let (mut term, mut sum) = (if is_even { 1.0 } else { cosine }, 0.0);
    for power in (freedom % 2..freedom - 1).step_by(2) {
        sum += term;
        term *= cosine * cosine * (power + 1) as f64 / (power + 2) as f64;
    }
    if is_even { sine * sum } else { (angle + sine * sum) / FRAC_PI_2 }
}

/// Fisher's expansion around the normal quantile.
fn quantile_by_series(freedom: f64) -> f64 {
    const POLYNOMIALS: [(&[f64], f64); 4] = [
        (&[79.0, 776.0, 1482.0, -1920.0, -945.0], 92160.0),
        (&[3.0, 19.0, 17.0, -15.0], 384.0),
        (&[5.0, 16.0, 3.0], 96.0),
        (&[1.0, 1.0], 4.0),
    ];
    let square = NORMAL_QUANTILE * NORMAL_QUANTILE;
    let correction = POLYNOMIALS.iter().fold(0.0, |higher, (coefficients, divisor)| {
        let term = coefficients.iter().fold(0.0, |sum, coefficient| sum * square + coefficient);
        (higher + term / divisor) / freedom
    });
    NORMAL_QUANTILE * (1.0 + correction)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_the_printed_tables() {
        let table = [
            (1, 12.706_205),
            (2, 4.302_653),
            (3, 3.182_446),
            (9, 2.262_157),
            (30, 2.042_272),
            (120, 1.979_930),
            (1000, 1.962_339),
        ];
        for (freedom, expected) in table {
            assert!((student_quantile(freedom) - expected).abs() < 1e-6, "{freedom}");
        }
        assert!((quantile_by_bisection(100) - quantile_by_series(100.0)).abs() < 1e-9);
    }

    /// Student's own data of 1908: hours of sleep gained on two drugs by ten patients.
    #[test]
    fn paired_interval_matches_the_textbook_case() {
        let run = |hours: f64| Record::of_summary(&serde_json::json!({ "hours": hours }));
        let first = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0].map(run);
        let second = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4].map(run);
        let (low, high) =
            Estimate::of_difference(&first, &second, "hours").unwrap().interval().unwrap();
        assert!((low - 0.700_114).abs() < 1e-6 && (high - 2.459_886).abs() < 1e-6, "{low} {high}");
    }

    #[test]
    fn a_constant_has_an_interval_only_if_the_seeds_changed_the_runs() {
        let run = |wait: f64| {
            Record::of_summary(&serde_json::json!({ "wait_seconds": { "mean": wait }, "lost": 0 }))
        };
        let (repeated, varied) = ([3.0; 3].map(run), [1.0, 2.0, 4.0].map(run));
        let interval = |runs| Estimate::of_metric(runs, "lost").unwrap().interval();
        assert_eq!((interval(&repeated), interval(&varied)), (None, Some((0.0, 0.0))));
        let paired = |other| Estimate::of_difference(&repeated, other, "lost").unwrap().interval();
        assert_eq!((paired(&repeated), paired(&varied)), (None, Some((0.0, 0.0))));
    }

    #[test]
    fn a_constant_is_exact_and_one_run_has_no_interval() {
        assert_eq!(Estimate::of([0.1; 7]).unwrap().interval(), Some((0.1, 0.1)));
        assert_eq!(Estimate::of([0.1]).unwrap().interval(), None);
    }
}
