//! Shapes and text in points, drawn to SVG by plotters.

use std::fmt::Write;

use plotters::prelude::{Color, DrawingBackend, FontTransform, IntoFont, SVGBackend, ShapeStyle};
use plotters::style::text_anchor::{Pos, VPos};

pub use plotters::style::text_anchor::HPos as Align;

use super::font::{self, Fonts};
use super::palette::{Colour, INK, Marker, PAPER, Pen};

/// plotters draws on whole numbers, so its unit is made far smaller than the eye can see.
const UNITS_PER_POINT: f64 = 20.0;

/// plotters divides a font's size by this.
const FONT_SCALE: f64 = 1.24;

/// A place in points from the top left corner.
pub type Spot = (f64, f64);

/// A rectangle in points.
#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Area {
    pub fn between(one: Spot, other: Spot) -> Self {
        Self {
            left: one.0.min(other.0),
            top: one.1.min(other.1),
            right: one.0.max(other.0),
            bottom: one.1.max(other.1),
        }
    }

    pub fn width(&self) -> f64 {
        self.right - self.left
    }

    pub fn height(&self) -> f64 {
        self.bottom - self.top
    }

    pub fn centre(&self) -> Spot {
        ((self.left + self.right) / 2.0, (self.top + self.bottom) / 2.0)
    }
}

pub struct Canvas {
    pub width: f64,
    pub fonts: Fonts,
    body: String,
}

fn units(points: f64) -> i32 {
    (points * UNITS_PER_POINT).round() as i32
}

fn place((x, y): Spot) -> (i32, i32) {
    (units(x), units(y))
}

/// The corners of a path: points that repeat, or lie within a level or upright stretch, add nothing.
fn corners(spots: &[Spot]) -> Vec<(i32, i32)> {
    let within = |a: i32, b: i32, c: i32| (a..=c).contains(&b) || (c..=a).contains(&b);
    let mut path: Vec<(i32, i32)> = Vec::new();
    for next in spots.iter().copied().map(place) {
        if let [.., first, middle] = path[..]
            && (first.0 == next.0 || first.1 == next.1)
            && within(first.0, middle.0, next.0)
            && within(first.1, middle.1, next.1)
        {
            path.pop();
        }
        if path.last() != Some(&next) {
            path.push(next);
        }
    }
    path
}

impl Canvas {
    pub fn new(width: f64, fonts: Fonts) -> Self {
        Self { width, fonts, body: String::new() }
    }

    /// Keeps the element that plotters writes, without its document and its default attributes.
    fn draw<E>(&mut self, action: impl FnOnce(&mut SVGBackend) -> Result<(), E>) {
        let mut document = String::new();
        // Drawing into a string cannot fail.
        let _ = action(&mut SVGBackend::with_string(&mut document, (0, 0)));
        let element = document.split_once('\n').map_or("", |(_, rest)| rest);
        let mut element = element.trim_end_matches("</svg>\n").to_owned();
        for default in [r#" opacity="1""#, r#" stroke="none""#, r#" font-family="sans-serif""#] {
            element = element.replace(default, "");
        }
        self.body.push_str(&element);
    }

    /// plotters has no such attributes, so they go on a group around what it draws.
    fn group(&mut self, attributes: &str, inside: impl FnOnce(&mut Self)) {
        let _ = writeln!(self.body, "<g {attributes}>");
        inside(self);
        self.body.push_str("</g>\n");
    }

    pub fn line(&mut self, spots: &[Spot], pen: Pen) {
        let style = ShapeStyle::from(pen.colour).stroke_width(units(pen.width) as u32);
        let stroke = |canvas: &mut Self| canvas.draw(|svg| svg.draw_path(corners(spots), &style));
        if pen.dashes.is_empty() {
            return stroke(self);
        }
        let dashes: Vec<String> = pen.dashes.iter().map(|dash| units(*dash).to_string()).collect();
        self.group(&format!(r#"stroke-dasharray="{}""#, dashes.join(" ")), stroke);
    }

    pub fn polygon(&mut self, spots: &[Spot], colour: Colour, opacity: f64) {
        self.draw(|svg| svg.fill_polygon(corners(spots), &colour.mix(opacity).filled()));
    }

    pub fn fill(&mut self, area: Area, colour: Colour) {
        let (first, last) = (place((area.left, area.top)), place((area.right, area.bottom)));
        self.draw(|svg| svg.draw_rect(first, last, &colour.filled(), true));
    }

    pub fn outline(&mut self, area: Area, pen: Pen) {
        let Area { left, top, right, bottom } = area;
        self.line(&[(left, top), (right, top), (right, bottom), (left, bottom), (left, top)], pen);
    }

    /// Slanted lines that end at an upright one on the right.
    pub fn hatch(&mut self, area: Area) {
        const GAP: f64 = 4.0;
        let Area { left, top, right, bottom } = area;
        let pen = Pen::solid(Colour(0x77, 0x77, 0x77), 0.3);
        for index in 1..((area.width() + area.height()) / GAP).ceil() as u32 {
            let reach = f64::from(index) * GAP;
            let (down, across) = (reach.min(area.height()), reach.min(area.width()));
            self.line(
                &[(left + reach - down, top + down), (left + across, top + reach - across)],
                pen,
            );
        }
        self.line(&[(right, top), (right, bottom)], Pen { width: 0.5, ..pen });
    }

    fn disc(&mut self, spot: Spot, radius: f64, colour: Colour) {
        self.draw(|svg| svg.draw_circle(place(spot), units(radius) as u32, &colour.filled(), true));
    }

    pub fn marker(&mut self, (x, y): Spot, marker: Marker, colour: Colour) {
        let shape: &[Spot] = match marker {
            Marker::Circle => return self.disc((x, y), 1.9, colour),
            Marker::Halo => return self.disc((x, y), 3.9, colour),
            Marker::Ring => {
                self.disc((x, y), 2.0, colour);
                return self.disc((x, y), 1.25, PAPER);
            }
            Marker::Cross => {
                // The pale rim keeps it visible on a dark ground.
                for (pen, arm) in [(Pen::solid(PAPER, 1.7), 2.0), (Pen::solid(colour, 0.85), 1.7)] {
                    self.line(
                        &[
                            (x - arm, y - arm),
                            (x + arm, y + arm),
                            (x, y),
                            (x - arm, y + arm),
                            (x + arm, y - arm),
                        ],
                        pen,
                    );
                }
                return;
            }
            Marker::Square => &[(-1.7, -1.7), (1.7, -1.7), (1.7, 1.7), (-1.7, 1.7)],
            Marker::Up => &[(0.0, -2.5), (2.3, 1.6), (-2.3, 1.6)],
            Marker::Down => &[(0.0, 2.5), (2.3, -1.6), (-2.3, -1.6)],
            Marker::Diamond => &[(0.0, -2.5), (2.2, 0.0), (0.0, 2.5), (-2.2, 0.0)],
        };
        let spots: Vec<Spot> = shape.iter().map(|(across, down)| (x + across, y + down)).collect();
        self.polygon(&spots, colour, 1.0);
    }

    /// Writes a text that has been through [`Fonts::fit`], with its middle at the spot's height.
    pub fn text(&mut self, text: &str, spot: Spot, size: f64, align: Align) {
        self.coloured_text(text, spot, size, align, INK);
    }

    pub fn coloured_text(
        &mut self,
        text: &str,
        spot: Spot,
        size: f64,
        align: Align,
        colour: Colour,
    ) {
        self.write(
            text,
            (spot.0, spot.1 + size * 0.09),
            size,
            (align, FontTransform::None),
            colour,
        );
    }

    /// Writes a text that reads upwards, centred on the spot.
    pub fn upright_text(&mut self, text: &str, spot: Spot, size: f64) {
        self.write(text, spot, size, (Align::Center, FontTransform::Rotate270), INK);
    }

    fn write(
        &mut self,
        text: &str,
        spot: Spot,
        size: f64,
        (align, turn): (Align, FontTransform),
        colour: Colour,
    ) {
        let face = ("sans-serif", f64::from(units(size)) * FONT_SCALE).into_font().transform(turn);
        let style = face.color(&colour).pos(Pos::new(align, VPos::Center));
        self.draw(|svg| svg.draw_text(text, &style, place(spot)));
    }

    /// The whole document, on a white ground.
    pub fn finish(self, height: f64) -> String {
        let (across, down) = place((self.width, height));
        let points = |units: i32| f64::from(units) / UNITS_PER_POINT;
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{}pt\" height=\"{}pt\" viewBox=\"0 0 {across} {down}\" \
             font-family=\"{}\" stroke-linejoin=\"round\">\n\
             <rect width=\"{across}\" height=\"{down}\" fill=\"#FFFFFF\"/>\n{}</svg>\n",
            points(across),
            points(down),
            font::FAMILY,
            self.body
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_stretch_loses_its_inner_points_and_a_spike_stays() {
        let path = [(0.0, 0.0), (1.0, 0.0), (2.0, 0.0), (2.0, 5.0), (2.0, 1.0), (2.0, 1.0)];
        assert_eq!(corners(&path), [(0, 0), (40, 0), (40, 100), (40, 20)]);
    }
}
