//! The legend above the panels: keys in as few rows as fit, and the scale of a heat map.

use super::axis::{Axis, Room, Ruler};
use super::canvas::{Align, Area, Canvas};
use super::font::{self, NORMAL, SMALL};
use super::palette::{self, Colour, INK, Marker, Pen};
use super::ticks;

const ROW: f64 = 10.0;
const GAP: f64 = 8.0;

#[derive(Clone, Debug, Default)]
pub struct Legend {
    /// What the keys are values of.
    pub title: Option<String>,
    pub keys: Vec<(String, Key)>,
    pub shading: Option<Shading>,
}

/// The sample beside a name.
#[derive(Clone, Copy, Debug)]
pub enum Key {
    Area(Colour),
    Line(Pen, Option<Marker>),
    Point(Marker, Colour),
    Hatch,
}

/// The scale on which a heat map turns values into colours.
#[derive(Clone, Debug)]
pub struct Shading(pub(super) Ruler);

impl Shading {
    const LENGTH: f64 = 130.0;

    pub fn new(axis: &Axis, values: impl Iterator<Item = f64>) -> Self {
        Self(axis.ruler(values, Room::Across(Self::LENGTH)))
    }

    /// The colour of a value, as one of so many shades.
    pub fn colour(&self, value: f64, shades: u32) -> Colour {
        let steps = f64::from(shades - 1);
        palette::ramp((self.0.fraction(value) * steps).round() / steps)
    }

    /// A value in the unit of the scale.
    pub fn text(&self, value: f64) -> String {
        ticks::label(value, self.0.ticks.size)
    }

    fn draw(&self, canvas: &mut Canvas, centre: f64, top: f64) -> f64 {
        let length = Self::LENGTH.min(canvas.width - 24.0);
        let centre = centre.min(canvas.width - 12.0 - length / 2.0).max(12.0 + length / 2.0);
        let label =
            canvas.fonts.fit(&self.0.label(), NORMAL, 2.0 * centre.min(canvas.width - centre));
        canvas.text(&label, (centre, top + 4.5), NORMAL, Align::Center);
        let bar =
            Area::between((centre - length / 2.0, top + 11.0), (centre + length / 2.0, top + 16.0));
        for step in 0..64 {
            let left = bar.left + length * f64::from(step) / 64.0;
            canvas.fill(
                Area { left, right: (left + length / 32.0).min(bar.right), ..bar },
                palette::ramp(f64::from(step) / 63.0),
            );
        }
        canvas.outline(bar, Pen::solid(INK, 0.4));
        for (value, label) in &self.0.ticks.labelled {
            let x = bar.left + length * self.0.fraction(*value);
            canvas.line(&[(x, bar.bottom), (x, bar.bottom + 2.0)], Pen::solid(INK, 0.4));
            canvas.text(label, (x, bar.bottom + 7.0), SMALL, Align::Center);
        }
        bar.bottom + 13.0
    }
}

impl Key {
    fn width(self) -> f64 {
        match self {
            Self::Area(_) | Self::Point(..) | Self::Hatch => 10.0,
            Self::Line(..) => 19.0,
        }
    }

    fn draw(self, canvas: &mut Canvas, x: f64, y: f64) {
        match self {
            Self::Area(colour) => {
                canvas.fill(Area::between((x, y - 3.0), (x + 7.0, y + 3.0)), colour)
            }
            Self::Hatch => canvas.hatch(Area::between((x, y - 3.0), (x + 7.0, y + 3.0))),
            Self::Point(marker, colour) => canvas.marker((x + 3.5, y), marker, colour),
            Self::Line(pen, marker) => {
                canvas.line(&[(x, y), (x + 16.0, y)], pen);
                if let Some(marker) = marker {
                    canvas.marker((x + 8.0, y), marker, pen.colour);
                }
            }
        }
    }
}

impl Legend {
    /// Draws it from `top` down, in line with the panels' left edge if it fits there, and returns
    /// where it ends.
    pub(super) fn draw(&self, canvas: &mut Canvas, left: f64, mut top: f64) -> f64 {
        if let Some(shading) = &self.shading {
            top = shading.draw(canvas, (left + canvas.width) / 2.0, top);
        }
        if self.keys.is_empty() {
            return top;
        }
        let room = canvas.width - 4.0;
        let longest =
            if self.keys.len() > 4 { (room / 2.0 - GAP / 2.0).clamp(90.0, 170.0) } else { room };
        let names: Vec<String> = self
            .keys
            .iter()
            .map(|(name, key)| canvas.fonts.fit(name, SMALL, longest.min(room) - key.width()))
            .collect();
        let widths: Vec<f64> = names
            .iter()
            .zip(&self.keys)
            .map(|(name, (_, key))| key.width() + font::width(name, SMALL))
            .collect();
        let columns = columns(&widths, room);
        let total = columns.iter().sum::<f64>() - GAP;
        let title =
            self.title.as_ref().map(|title| canvas.fonts.fit(&format!("{title}:"), SMALL, room));
        let title_width = title.as_ref().map_or(0.0, |title| font::width(title, SMALL) + GAP / 2.0);
        let indent = if title_width + total <= room { title_width } else { 0.0 };
        let left = left.min(canvas.width - 2.0 - (indent + total).max(title_width)).max(2.0);
        if let Some(title) = title {
            canvas.text(&title, (left, top + ROW / 2.0), SMALL, Align::Left);
            top += if indent == 0.0 { ROW } else { 0.0 };
        }
        for (index, (name, (_, key))) in names.iter().zip(&self.keys).enumerate() {
            let x = left + indent + columns[..index % columns.len()].iter().sum::<f64>();
            let y = top + ((index / columns.len()) as f64 + 0.5) * ROW;
            key.draw(canvas, x, y);
            canvas.text(name, (x + key.width(), y), SMALL, Align::Left);
        }
        top + names.len().div_ceil(columns.len()) as f64 * ROW + 1.0
    }
}

/// The widths, gap included, of the columns that hold these entries in the fewest rows.
fn columns(widths: &[f64], room: f64) -> Vec<f64> {
    let in_rows = |rows: usize| -> Vec<f64> {
        let count = widths.len().div_ceil(rows);
        (0..count)
            .map(|column| {
                widths[column..].iter().step_by(count).fold(0.0, |a: f64, b| a.max(*b)) + GAP
            })
            .collect()
    };
    (1..widths.len())
        .map(in_rows)
        .find(|columns| columns.iter().sum::<f64>() - GAP <= room + 1e-6)
        .unwrap_or_else(|| in_rows(widths.len()))
}
