//! One unit and one precision for numbers that are read against each other.

use super::chart::Unit;
use super::numbers::{exponent, power_of_ten};

/// As wide as a digit. It keeps the numbers of a column in line.
pub const DIGIT_SPACE: char = '\u{2007}';

/// The largest number has at most so many digits, unless they stand before the point.
const MOST_DIGITS: i32 = 5;

const TIME_UNITS: [(f64, &str); 5] =
    [(1e-3, "ms"), (1.0, "s"), (60.0, "min"), (3600.0, "h"), (86_400.0, "days")];

/// A mean, and how far its interval reaches to either side.
pub type Measured = (f64, Option<f64>);

#[derive(Clone, Debug, PartialEq)]
pub struct Precision {
    /// The value that 1 stands for.
    size: f64,
    unit: Option<String>,
    decimals: usize,
    /// The length of the longest reach, to which the others are padded.
    reach_width: usize,
}

impl Precision {
    /// With intervals, the digits go as far as the second of a typical reach, since later ones are
    /// noise. Without, the largest number has three, and the distance from the smallest has two.
    /// Either way the smallest keeps two if it can.
    pub fn fitting(unit: Unit, values: &[Measured]) -> Self {
        let rising = |sizes: &mut dyn Iterator<Item = f64>| {
            let mut sizes: Vec<f64> = sizes.map(f64::abs).filter(|size| size.is_normal()).collect();
            sizes.sort_by(f64::total_cmp);
            sizes
        };
        let means = rising(&mut values.iter().map(|value| value.0));
        let reaches = rising(&mut values.iter().filter_map(|value| value.1));
        let largest = means.iter().chain(&reaches).copied().reduce(f64::max).unwrap_or(1.0);
        let smallest = means.first().copied().unwrap_or(largest);
        let (size, unit) = scale(unit, smallest, largest);
        let for_digits = |digits: i32, value: f64| digits - 1 - exponent(value / size);
        let wanted = match reaches.get(reaches.len() / 2) {
            Some(reach) => for_digits(2, *reach),
            None if means.iter().all(|mean| (mean / size).fract() == 0.0) => 0,
            None if largest > smallest => {
                for_digits(3, largest).max(for_digits(2, largest - smallest))
            }
            None => for_digits(3, largest),
        };
        let is_whole = (smallest / size).fract() == 0.0;
        let wanted = wanted.max(if is_whole { 0 } else { for_digits(2, smallest) });
        let decimals = wanted.min(for_digits(MOST_DIGITS, largest)).max(0) as usize;
        let precision = Self { size, unit, decimals, reach_width: 0 };
        let widths = values.iter().filter_map(|value| Some(precision.number(value.1?).len()));
        Self { reach_width: widths.max().unwrap_or(0), ..precision }
    }

    /// A name with the unit after it.
    pub fn heading(&self, name: &str) -> String {
        self.unit.as_ref().map_or(name.to_owned(), |unit| format!("{name} ({unit})"))
    }

    pub fn number(&self, value: f64) -> String {
        let digits = format!("{:.*}", self.decimals, value.abs() / self.size);
        let is_negative = value < 0.0 && digits.contains(|digit| ('1'..='9').contains(&digit));
        if is_negative { format!("-{digits}") } else { digits }
    }

    /// A difference, which has its sign even where its digits are all zero.
    pub fn signed(&self, value: f64) -> String {
        let sign = [(value > 0.0, "+"), (value < 0.0, "-")].into_iter().find(|sign| sign.0);
        format!("{}{}", sign.map_or("", |sign| sign.1), self.number(value.abs()))
    }

    /// `± 0.4`, padded to the longest of the column.
    pub fn reach(&self, reach: f64) -> String {
        let reach = self.number(reach);
        let padding =
            std::iter::repeat_n(DIGIT_SPACE, self.reach_width.saturating_sub(reach.len()));
        format!("± {}{reach}", padding.collect::<String>())
    }
}

/// The size and the name of the unit for numbers of these sizes.
fn scale(unit: Unit, smallest: f64, largest: f64) -> (f64, Option<String>) {
    match unit {
        Unit::Fraction => (0.01, Some("%".to_owned())),
        Unit::Seconds => {
            // The unit grows while the smallest has two of it, or the largest has too many digits.
            let suits = |pair: &&[(f64, &str)]| {
                smallest >= 2.0 * pair[1].0
                    || largest >= 1e4 * pair[0].0
                    || (pair[1].0 == 1.0 && largest >= 1.0)
            };
            let larger = TIME_UNITS.windows(2).take_while(suits).last();
            let (size, name) = larger.map_or(TIME_UNITS[0], |pair| pair[1]);
            (size, Some(name.to_owned()))
        }
        Unit::Plain | Unit::Count => match exponent(largest).div_euclid(3) * 3 {
            -3..=3 => (1.0, None),
            6 => (1e6, Some("millions".to_owned())),
            power => (power_of_ten(power), Some(format!("× 1e{power}"))),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(unit: Unit, values: &[Measured]) -> String {
        let precision = Precision::fitting(unit, values);
        let show = |(mean, reach): &Measured| {
            precision.number(*mean) + &reach.map_or(String::new(), |reach| precision.reach(reach))
        };
        let cells: Vec<String> = values.iter().map(show).collect();
        format!("{}: {}", precision.heading("x"), cells.join("|")).replace(DIGIT_SPACE, "_")
    }

    #[test]
    fn a_column_has_one_unit_and_the_digits_that_its_intervals_bear_out() {
        let waits = [(150.0, Some(30.0)), (600.0, Some(75.0)), (7200.0, Some(900.0))];
        assert_eq!(shown(Unit::Seconds, &waits), "x (min): 2.5± _0.5|10.0± _1.2|120.0± 15.0");
        assert_eq!(shown(Unit::Fraction, &[(0.93456, Some(0.012))]), "x (%): 93.5± 1.2");
    }

    #[test]
    fn without_intervals_small_and_large_numbers_keep_their_digits() {
        let plain = |unit, means: &[f64]| {
            shown(unit, &means.iter().map(|mean| (*mean, None)).collect::<Vec<_>>())
        };
        assert_eq!(plain(Unit::Seconds, &[0.52, 310.26]), "x (s): 0.52|310.26");
        assert_eq!(plain(Unit::Seconds, &[0.004, 0.25]), "x (ms): 4|250");
        assert_eq!(plain(Unit::Seconds, &[0.0, 0.0]), "x (s): 0|0");
        assert_eq!(plain(Unit::Plain, &[0.99912, 0.99937]), "x: 0.99912|0.99937");
        assert_eq!(plain(Unit::Plain, &[3.0, 12.0, -0.0]), "x: 3|12|0");
        assert_eq!(plain(Unit::Plain, &[-2.5e7, 1_234_567.0]), "x (millions): -25.0|1.2");
        assert_eq!(plain(Unit::Plain, &[1.234e-8]), "x (× 1e-9): 12.3");
    }
}
