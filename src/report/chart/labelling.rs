//! Names beside points, where there is room for them.

use super::canvas::{Align, Area, Canvas, Spot};
use super::font::{self, SMALL};
use super::palette::Colour;

const SIZE: f64 = SMALL - 0.5;
const LONGEST: f64 = 70.0;
/// From the middle of a marker to its edge, in points.
const MARKER: f64 = 2.6;
/// A name may stand this far beyond its panel's top and right edge.
const OVERHANG: f64 = 4.0;

/// The corners come first, since whiskers run level and upright.
const SIDES: [Spot; 8] = [
    (1.0, -1.0),
    (-1.0, -1.0),
    (1.0, 1.0),
    (-1.0, 1.0),
    (1.0, 0.0),
    (0.0, -1.0),
    (-1.0, 0.0),
    (0.0, 1.0),
];

/// Writes each name, in this order, on the first side of its point where it covers no marker and
/// no earlier name. One that finds no place is left out.
pub fn draw(canvas: &mut Canvas, panel: Area, points: &[(Spot, &str, Colour)]) {
    let mut taken: Vec<Area> =
        points.iter().map(|(spot, ..)| around(*spot, (MARKER, MARKER))).collect();
    for ((x, y), name, colour) in points.iter().filter(|(_, name, _)| !name.is_empty()) {
        let name = canvas.fonts.fit(name, SIZE, LONGEST);
        let half = (font::width(&name, SIZE) / 2.0 + 0.7, SIZE * 0.45);
        let beside = |(across, down): Spot| {
            around((x + across * (half.0 + MARKER + 0.1), y + down * (half.1 + MARKER + 0.1)), half)
        };
        let is_free = |place: &Area| {
            place.left >= panel.left
                && place.right <= panel.right + OVERHANG
                && place.top >= panel.top - OVERHANG
                && place.bottom <= panel.bottom
                && !taken.iter().any(|other| overlap(place, other))
        };
        if let Some(place) = SIDES.into_iter().map(beside).find(is_free) {
            canvas.coloured_text(&name, place.centre(), SIZE, Align::Center, *colour);
            taken.push(place);
        }
    }
}

fn around((x, y): Spot, (across, down): (f64, f64)) -> Area {
    Area::between((x - across, y - down), (x + across, y + down))
}

fn overlap(one: &Area, other: &Area) -> bool {
    one.left < other.right
        && other.left < one.right
        && one.top < other.bottom
        && other.top < one.bottom
}
