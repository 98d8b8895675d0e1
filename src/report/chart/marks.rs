//! What can be drawn in a panel, and how.

use super::Point;
use super::axis::Ruler;
use super::canvas::{Align, Area, Canvas, Spot};
use super::font::{self, SMALL};
use super::labelling;
use super::palette::{self, Colour, INK, Marker, PAPER, Pen};

/// Something drawn in a panel, in the units of its axes. Later marks cover earlier ones.
#[derive(Clone, Debug)]
pub enum Mark {
    Line {
        points: Vec<Point>,
        pen: Pen,
    },
    /// The area between a lower and an upper edge, given as (x, lower, upper).
    Band {
        edges: Vec<(f64, f64, f64)>,
        colour: Colour,
        opacity: f64,
    },
    Points {
        points: Vec<Point>,
        marker: Marker,
        colour: Colour,
    },
    /// A bar or a task, with a pale seam where it is large enough for one.
    Block {
        from: Point,
        to: Point,
        colour: Colour,
    },
    /// A cell of a heat map, with its text if that fits.
    Cell {
        from: Point,
        to: Point,
        colour: Colour,
        text: Option<String>,
    },
    /// An interval along one axis, with a cap at each end.
    Whisker {
        from: Point,
        to: Point,
        colour: Colour,
    },
    /// Instants, with a marker above the panel, a rule down through it, or both.
    Instants {
        times: Vec<f64>,
        marker: Option<Marker>,
        ruled: bool,
    },
    /// Slanted lines over the panel, from its left edge up to a place.
    Hatch {
        until: f64,
    },
    /// Names beside points, the earlier ones first as far as there is room. A point whose name is
    /// empty is only kept clear.
    Names(Vec<(Point, String, Colour)>),
}

/// A panel's place on the canvas, with its two scales.
pub(super) struct Frame<'a> {
    pub area: Area,
    pub x: &'a Ruler,
    pub y: &'a Ruler,
    /// Of the figure's cells, in ems. All show their text, or none does.
    pub widest_text: f64,
}

impl Frame<'_> {
    pub fn across(&self, x: f64) -> f64 {
        self.area.left + self.x.fraction(x) * self.area.width()
    }

    pub fn down(&self, y: f64) -> f64 {
        self.area.bottom - self.y.fraction(y) * self.area.height()
    }

    fn spot(&self, (x, y): Point) -> Spot {
        (self.across(x), self.down(y))
    }
}

impl Mark {
    /// A line from edge to edge through zero, level or upright.
    pub fn zero_line(level: bool) -> Self {
        let points = [f64::NEG_INFINITY, f64::INFINITY]
            .map(|end| if level { (end, 0.0) } else { (0.0, end) });
        Self::Line { points: points.to_vec(), pen: Pen::solid(INK, 0.5) }
    }

    /// The points that the axes must reach.
    pub(super) fn extent(&self) -> Vec<Point> {
        match self {
            Self::Line { points, .. } | Self::Points { points, .. } => points.clone(),
            Self::Band { edges, .. } => {
                edges.iter().flat_map(|&(x, low, high)| [(x, low), (x, high)]).collect()
            }
            Self::Block { from, to, .. }
            | Self::Cell { from, to, .. }
            | Self::Whisker { from, to, .. } => vec![*from, *to],
            Self::Instants { .. } | Self::Hatch { .. } | Self::Names(_) => Vec::new(),
        }
    }

    pub(super) fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let names = if let Self::Names(names) = self { names.as_mut_slice() } else { &mut [] };
        names.iter_mut().map(|(_, name, _)| name)
    }

    pub(super) fn text_width(&self) -> f64 {
        match self {
            Self::Cell { text: Some(text), .. } => font::width(text, 1.0),
            _ => 0.0,
        }
    }

    /// Areas go below the axes' lines, and the rest above, so that a value on an axis shows.
    pub(super) fn is_area(&self) -> bool {
        matches!(self, Self::Band { .. } | Self::Block { .. } | Self::Cell { .. })
    }

    pub(super) fn draw(&self, canvas: &mut Canvas, frame: &Frame) {
        match self {
            Self::Line { points, pen } => {
                let spots: Vec<Spot> = points.iter().map(|point| frame.spot(*point)).collect();
                canvas.line(&spots, *pen);
            }
            Self::Band { edges, colour, opacity } => band(canvas, frame, edges, *colour, *opacity),
            Self::Points { points, marker, colour } => {
                for point in points {
                    canvas.marker(frame.spot(*point), *marker, *colour);
                }
            }
            Self::Block { from, to, colour } => {
                block(canvas, Area::between(frame.spot(*from), frame.spot(*to)), *colour)
            }
            Self::Cell { from, to, colour, text } => {
                cell(
                    canvas,
                    frame,
                    Area::between(frame.spot(*from), frame.spot(*to)),
                    *colour,
                    text.as_deref(),
                );
            }
            Self::Whisker { from, to, colour } => {
                whisker(canvas, frame.spot(*from), frame.spot(*to), *colour)
            }
            Self::Hatch { until } => {
                canvas.hatch(Area { right: frame.across(*until), ..frame.area })
            }
            Self::Names(names) => {
                let names: Vec<_> = names
                    .iter()
                    .map(|(point, name, colour)| (frame.spot(*point), name.as_str(), *colour))
                    .collect();
                labelling::draw(canvas, frame.area, &names);
            }
            Self::Instants { times, marker, ruled } => {
                let mut places: Vec<f64> = times.iter().map(|time| frame.across(*time)).collect();
                places.dedup_by(|next, kept| (*next - *kept).abs() < 1.5);
                for x in places {
                    if *ruled {
                        let rule = [(x, frame.area.top), (x, frame.area.bottom)];
                        canvas.line(&rule, Pen::solid(PAPER, 0.6));
                        canvas.line(&rule, Pen { dashes: &[1.6, 1.6], ..Pen::solid(INK, 0.6) });
                    }
                    if let Some(marker) = marker {
                        canvas.marker((x, frame.area.top - 3.0), *marker, INK);
                    }
                }
            }
        }
    }
}

/// Stretches without thickness are left out, because PDF viewers draw them as hairlines.
fn band(
    canvas: &mut Canvas,
    frame: &Frame,
    edges: &[(f64, f64, f64)],
    colour: Colour,
    opacity: f64,
) {
    let edges: Vec<_> = edges
        .iter()
        .map(|&(x, low, high)| (frame.across(x), frame.down(low), frame.down(high)))
        .collect();
    let thick = |edge: &(f64, f64, f64)| (edge.1 - edge.2).abs() >= 0.04;
    for stretch in
        edges.chunk_by(|one, next| thick(one) || thick(next)).filter(|stretch| stretch.len() > 1)
    {
        let upper = stretch.iter().map(|edge| (edge.0, edge.2));
        let outline: Vec<Spot> =
            upper.chain(stretch.iter().rev().map(|edge| (edge.0, edge.1))).collect();
        canvas.polygon(&outline, colour, opacity);
    }
}

fn block(canvas: &mut Canvas, area: Area, colour: Colour) {
    let seam = |length: f64| {
        if length > 1.2 { 0.15 } else { ((length - 0.3) / 2.0).min(0.0) }
    };
    let (across, down) = (seam(area.width()), seam(area.height()));
    canvas.fill(
        Area::between(
            (area.left + across, area.top + down),
            (area.right - across, area.bottom - down),
        ),
        colour,
    );
}

fn cell(canvas: &mut Canvas, frame: &Frame, area: Area, colour: Colour, text: Option<&str>) {
    // Cells overlap a little, or smoothing would let the ground shine through between them.
    let corner =
        ((area.right + 0.25).min(frame.area.right), (area.bottom + 0.25).min(frame.area.bottom));
    canvas.fill(Area::between((area.left, area.top), corner), colour);
    let size = SMALL - 0.5;
    if let Some(text) = text
        && frame.widest_text * size + 1.5 <= area.width()
        && size + 1.0 <= area.height()
    {
        canvas.coloured_text(text, area.centre(), size, Align::Center, palette::ink_on(colour));
    }
}

fn whisker(canvas: &mut Canvas, from: Spot, to: Spot, colour: Colour) {
    if from == to {
        return;
    }
    let (across, down) = if from.0 == to.0 { (1.5, 0.0) } else { (0.0, 1.5) };
    let cap = |(x, y): Spot| [(x - across, y - down), (x + across, y + down)];
    let path = [cap(from).as_slice(), &[from, to], &cap(to)].concat();
    // The pale rim keeps it visible on a dark bar.
    canvas.line(&path, Pen::solid(PAPER, 1.45));
    canvas.line(&path, Pen::solid(colour, 0.6));
}
