//! Distributions as curves: how many samples are at most a value, or how many are greater.

use super::chart::{Axis, Mark, Pen, Point, Unit};

/// A rise by less than this part of the samples cannot be seen.
const LEAST_VISIBLE: f64 = 0.005;

/// No more steps than this can be told apart across a figure.
const MOST_VISIBLE_STEPS: f64 = 400.0;

/// One way to show one of the summary's distributions.
pub struct Plot {
    /// The name of the kind of figure.
    pub kind: &'static str,
    pub title: &'static str,
    /// The distribution's name in the summary.
    pub metric: &'static str,
    pub label: &'static str,
    unit: Unit,
    /// What the samples are of, in the plural.
    pub noun: &'static str,
    /// What is true of the part of them that the curve shows.
    pub meaning: &'static str,
    is_tail: bool,
}

pub const WAITS: Plot = Plot {
    kind: "waits",
    title: "Waits",
    metric: "wait_seconds",
    label: "Task wait",
    unit: Unit::Seconds,
    noun: "tasks",
    meaning: "waited at most this long before they first ran",
    is_tail: false,
};

pub const WAIT_TAIL: Plot = Plot {
    kind: "wait-tail",
    title: "The longest waits",
    meaning: "waited longer than this",
    is_tail: true,
    ..WAITS
};

pub const COMPLETION: Plot = Plot {
    kind: "completion",
    title: "Completion times",
    metric: "completion_seconds",
    label: "Completion time",
    noun: "jobs",
    meaning: "finished at most this long after their submission",
    ..WAITS
};

pub const SLOWDOWN: Plot = Plot {
    kind: "slowdown",
    title: "Slowdowns",
    metric: "slowdown",
    label: "Slowdown",
    unit: Unit::Plain,
    meaning: "took at most so many times their time alone",
    ..COMPLETION
};

/// Each value, rising, with the part of the samples that are no greater.
pub struct Curve(Vec<Point>);

impl Curve {
    /// Sums up pairs of a value and its count, and leaves out steps too close to the last to be seen.
    pub fn of(samples: impl IntoIterator<Item = (f64, u64)>) -> Option<Self> {
        let is_sound = |(value, count): &(f64, u64)| *count > 0 && (0.0..f64::MAX).contains(value);
        let mut samples: Vec<(f64, u64)> = samples.into_iter().filter(is_sound).collect();
        samples.sort_by(|one, other| one.0.total_cmp(&other.0));
        let total: f64 = samples.iter().map(|sample| sample.1 as f64).sum();
        // On a narrow axis, closer steps can be told apart.
        let least = samples.iter().find(|sample| sample.0 > 0.0).map_or(1.0, |sample| sample.0);
        let close = libm::pow(samples.last()?.0 / least, 1.0 / MOST_VISIBLE_STEPS).clamp(1.0, 1.02);
        let mut steps: Vec<Point> = Vec::new();
        let (mut sum, mut opened) = (0.0, f64::MIN);
        for (value, count) in samples {
            sum += count as f64;
            if value <= opened * close {
                steps.pop();
            } else {
                opened = value;
            }
            steps.push((value, sum / total));
        }
        Some(Self(steps))
    }

    /// Where it begins to rise above the samples that are zero. Smaller values would only stretch
    /// the axis.
    fn first_visible(&self) -> Option<f64> {
        let zeros = self.0.first().filter(|step| step.0 == 0.0).map_or(0.0, |step| step.1);
        let visible = zeros + (1.0 - zeros) * LEAST_VISIBLE;
        self.0.iter().find(|step| step.1 > visible).map(|step| step.0)
    }
}

/// Curves on common axes.
pub struct Scales<'a> {
    plot: &'a Plot,
    /// Smaller values count at the left edge.
    least: Option<f64>,
    pub x: Axis,
    pub y: Axis,
}

impl Plot {
    /// Whether these curves are worth a figure that nobody asked for. A tail takes some hundred
    /// samples to show.
    pub fn suits<'a>(&self, mut curves: impl Iterator<Item = &'a Curve>) -> bool {
        curves
            .any(|curve| !self.is_tail || curve.0.iter().any(|step| (0.99..1.0).contains(&step.1)))
    }

    /// The names of the last two columns of the figure's data.
    pub fn columns(&self) -> [&'static str; 2] {
        [
            if self.unit == Unit::Seconds { "seconds" } else { self.metric },
            if self.is_tail { "fraction_longer" } else { "fraction_at_most" },
        ]
    }

    /// The values of those columns.
    pub fn points<'a>(&'a self, curve: &'a Curve) -> impl Iterator<Item = Point> + 'a {
        curve.0.iter().map(|(value, part)| (*value, self.height(*part)))
    }

    fn height(&self, part: f64) -> f64 {
        if self.is_tail { 1.0 - part } else { part }
    }

    /// Unless `log` says otherwise, x is logarithmic, and so is y for a tail.
    pub fn scales<'a>(
        &self,
        label: &str,
        curves: impl Iterator<Item = &'a Curve>,
        log: [Option<bool>; 2],
    ) -> Scales<'_> {
        let first = curves.filter_map(Curve::first_visible).reduce(f64::min);
        let least = first.filter(|_| log[0] != Some(false));
        let x = Axis::new(label, self.unit);
        let x = match least {
            Some(least) if self.unit == Unit::Seconds => x.log(true).covering(&[least * 0.9]),
            // No slowdown is below 1.
            Some(_) => x.log(true).covering(&[1.0, 2.0]),
            None if first.is_some() => x.covering(&[0.0]),
            None => x.between(0.0, 1.0),
        };
        let noun = if self.noun == "jobs" { "Jobs" } else { "Tasks" };
        let y = match self.is_tail {
            true => Axis::new(format!("{noun} that wait longer"), Unit::Fraction),
            false => Axis::new(format!("{noun}, cumulative"), Unit::Fraction),
        };
        let y = match log[1].unwrap_or(self.is_tail) {
            true => y.log(true).covering(&[1.0]),
            false => y.between(0.0, 1.0),
        };
        Scales { plot: self, least, x, y }
    }
}

impl Scales<'_> {
    pub fn line(&self, curve: &Curve, pen: Pen) -> Mark {
        // A log axis puts zero at its left edge.
        let mut points = vec![(0.0, self.plot.height(0.0))];
        for (value, height) in self.plot.points(curve) {
            let shown = if Some(value) < self.least { 0.0 } else { value };
            points.extend([(shown, points[points.len() - 1].1), (shown, height)]);
        }
        if !self.plot.is_tail {
            points.push((f64::INFINITY, 1.0));
        }
        let at_the_edge = points.iter().take_while(|point| point.0 == 0.0).count();
        points.drain(..at_the_edge - 1);
        Mark::Line { points, pen }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn close_steps_merge_into_the_later_one() {
        let counts = [(10.1, 1), (0.0, 2), (10.0, 3), (0.0, 2), (1e6, 2)];
        assert_eq!(Curve::of(counts).unwrap().0, [(0.0, 0.4), (10.1, 0.8), (1e6, 1.0)]);
        let narrow = Curve::of([(1.0, 3), (1.01, 1)]).unwrap();
        assert_eq!(narrow.0, [(1.0, 0.75), (1.01, 1.0)]);
    }
}
