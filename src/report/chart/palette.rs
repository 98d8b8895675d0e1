//! Colours, dashes and markers that stay apart for colour-blind readers and in grey.

pub use plotters::style::RGBColor as Colour;

pub const INK: Colour = Colour(0x22, 0x22, 0x22);
pub const PAPER: Colour = Colour(0xFF, 0xFF, 0xFF);
pub const GRID: Colour = Colour(0xE6, 0xE6, 0xE6);
/// For room that nothing takes.
pub const EMPTY: Colour = Colour(0xF0, 0xF0, 0xF0);
/// For whatever is lumped together as "others".
pub const REST: Colour = Colour(0xCF, 0xCF, 0xCF);
pub const REST_LINE: Colour = Colour(0x99, 0x99, 0x99);

/// Hues after Paul Tol's schemes, dark and light by turns so that neighbours differ in grey.
const COLOURS: [Colour; 8] = [
    Colour(0x00, 0x44, 0x88),
    Colour(0xDD, 0xAA, 0x33),
    Colour(0xBB, 0x55, 0x66),
    Colour(0x6C, 0xBE, 0xEC),
    Colour(0x11, 0x77, 0x33),
    Colour(0xEE, 0x99, 0xAA),
    Colour(0x66, 0x22, 0x55),
    Colour(0x88, 0x77, 0xDD),
];

/// Lengths of dashes and gaps in points. Seven of them, so that they and the colours pair anew.
const DASHES: [&[f64]; 7] = [
    &[],
    &[4.5, 1.6],
    &[1.2, 1.2],
    &[5.0, 1.3, 1.2, 1.3],
    &[2.6, 1.4],
    &[8.0, 2.0],
    &[4.0, 1.2, 1.0, 1.2, 1.0, 1.2],
];

/// From pale to dark, with lightness falling all the way.
const RAMP: [Colour; 5] = [
    Colour(0xF7, 0xF4, 0xD0),
    Colour(0xA8, 0xD8, 0xB4),
    Colour(0x48, 0xA8, 0xC0),
    Colour(0x28, 0x60, 0xA4),
    Colour(0x14, 0x20, 0x5C),
];

/// The colour of the series with this index.
pub fn colour(index: usize) -> Colour {
    COLOURS[index % COLOURS.len()]
}

/// The colour of a quantity that is `fraction` of the way up its scale.
pub fn ramp(fraction: f64) -> Colour {
    let place = fraction.clamp(0.0, 1.0) * (RAMP.len() - 1) as f64;
    let below = (place as usize).min(RAMP.len() - 2);
    let mix = |low: u8, high: u8| {
        (f64::from(low) + (f64::from(high) - f64::from(low)) * (place - below as f64)).round() as u8
    };
    let (low, high) = (RAMP[below], RAMP[below + 1]);
    Colour(mix(low.0, high.0), mix(low.1, high.1), mix(low.2, high.2))
}

/// A tint of a colour, for what belongs with it and counts less.
pub fn pale(Colour(red, green, blue): Colour) -> Colour {
    let [red, green, blue] = [red, green, blue].map(|channel| 0xFF - (0xFF - channel) / 5 * 2);
    Colour(red, green, blue)
}

/// A shade of a colour that is dark enough for small text.
pub fn deep(colour: Colour) -> Colour {
    let factor = (42.0 / lightness(colour)).min(1.0);
    let [red, green, blue] =
        [colour.0, colour.1, colour.2].map(|it| (f64::from(it) * factor) as u8);
    Colour(red, green, blue)
}

/// CIE lightness: 0 is black and 100 is white.
fn lightness(Colour(red, green, blue): Colour) -> f64 {
    let linear = |channel: u8| libm::pow((f64::from(channel) / 255.0 + 0.055) / 1.055, 2.4);
    let luminance = 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue);
    116.0 * libm::cbrt(luminance) - 16.0
}

/// The colour of text that stands on this ground.
pub fn ink_on(ground: Colour) -> Colour {
    if lightness(ground) < 55.0 { PAPER } else { INK }
}

/// How a line is drawn.
#[derive(Clone, Copy, Debug)]
pub struct Pen {
    pub colour: Colour,
    /// In points.
    pub width: f64,
    pub dashes: &'static [f64],
}

impl Pen {
    pub const fn solid(colour: Colour, width: f64) -> Self {
        Self { colour, width, dashes: &[] }
    }

    /// The pen of the series with this index.
    pub fn series(index: usize) -> Self {
        Self { colour: colour(index), width: 1.15, dashes: DASHES[index % DASHES.len()] }
    }
}

/// The shape that marks a point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Marker {
    Circle,
    Square,
    Up,
    Diamond,
    Down,
    Cross,
    Ring,
    /// A disc to go behind another marker.
    Halo,
}

impl Marker {
    /// The marker of the series with this index.
    pub fn series(index: usize) -> Self {
        use Marker::*;
        [Circle, Square, Up, Diamond, Down, Ring, Cross][index % 7]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_series_differ_in_grey() {
        for index in 0..COLOURS.len() {
            let gap = (lightness(colour(index)) - lightness(colour(index + 1))).abs();
            assert!(gap > 20.0, "colours {index} and the next differ by {gap}");
        }
    }

    /// Uses the simulation matrices of Viénot, Brettel and Mollon, on linear light.
    #[test]
    fn all_series_differ_for_readers_who_confuse_red_and_green() {
        let protanopia = ([0.11238, 0.88762], 0.00401);
        let deuteranopia = ([0.29275, 0.70725], -0.02234);
        for (mix, leak) in [protanopia, deuteranopia] {
            let seen = |Colour(red, green, blue): Colour| {
                let [red, green, blue] =
                    [red, green, blue].map(|c| libm::pow(f64::from(c) / 255.0, 2.2));
                [mix[0] * red + mix[1] * green, blue + leak * (red - green)]
                    .map(|light: f64| 255.0 * libm::pow(light.max(0.0), 1.0 / 2.2))
            };
            for (index, first) in COLOURS.iter().enumerate() {
                for second in &COLOURS[..index] {
                    let (one, other) = (seen(*first), seen(*second));
                    let distance = (one[0] - other[0]).abs() + (one[1] - other[1]).abs();
                    assert!(distance > 30.0, "{first:?} and {second:?}: {distance}");
                }
            }
        }
    }

    #[test]
    fn the_ramp_darkens_all_the_way() {
        let steps: Vec<f64> =
            (0..=20).map(|step| lightness(ramp(f64::from(step) / 20.0))).collect();
        assert!(steps.windows(2).all(|pair| pair[1] < pair[0] - 2.0), "{steps:?}");
    }
}
