//! Places a figure's legend, panels and labels on a page of a given width.

use super::axis::{Room, Ruler};
use super::canvas::{Align, Area, Canvas};
use super::font::{self, Fonts, NORMAL, SMALL};
use super::marks::Frame;
use super::palette::{GRID, INK, Pen};
use super::{Arrangement, Figure, Mark, Panel, Point};

// All lengths are points.
const EDGE: f64 = 2.0;
const RIGHT_MARGIN: f64 = 8.0;
const TICK: f64 = 2.5;
const LINE: f64 = 9.5;
const COLUMN_GAP: f64 = 12.0;
const ROW_GAP: f64 = 6.5;
const NARROWEST_PANEL: f64 = 88.0;
const AXIS_PEN: Pen = Pen::solid(INK, 0.55);

/// The sizes that all panels of a figure have in common.
struct Plan {
    columns: usize,
    /// The room for the labels of vertical ticks.
    tick_room: f64,
    left: f64,
    panel_width: f64,
    panel_height: f64,
    widest_text: f64,
    x: Ruler,
    /// One for each panel.
    y: Vec<Ruler>,
}

impl Figure {
    /// The figure as an SVG document, so many points wide.
    pub fn svg(&self, width: f64, fonts: Fonts) -> String {
        let mut canvas = Canvas::new(width, fonts);
        let plan = self.plan(width, fonts);
        let mut spans = Vec::new();
        let mut bottom = self.legend.draw(&mut canvas, plan.left, EDGE) - ROW_GAP + 2.0;
        for first in (0..self.panels.len()).step_by(plan.columns) {
            let top = self.draw_row(&mut canvas, &plan, first, bottom + ROW_GAP);
            bottom = top + plan.panel_height;
            spans.push((&plan.y[first], top, bottom));
        }
        if self.arrangement != Arrangement::Stack {
            spans.truncate(1);
            spans.iter_mut().for_each(|span| span.2 = bottom);
        }
        for (ruler, top, bottom) in spans {
            label_y_axis(&mut canvas, ruler, top, bottom);
        }
        bottom += TICK + 11.0;
        let centre = (plan.left + width - RIGHT_MARGIN) / 2.0;
        for line in fonts.wrap(&plan.x.label(), NORMAL, 2.0 * (width - centre)) {
            canvas.text(&line, (centre, bottom + LINE / 2.0), NORMAL, Align::Center);
            bottom += LINE;
        }
        for line in self.notes.iter().flat_map(|note| fonts.wrap(note, SMALL, width - 2.0 * EDGE)) {
            canvas.text(&line, (EDGE, bottom + 1.0 + LINE / 2.0), SMALL, Align::Left);
            bottom += LINE;
        }
        canvas.finish(bottom + EDGE)
    }

    /// Draws the row that starts with this panel, with its titles, and returns where its axes begin.
    fn draw_row(&self, canvas: &mut Canvas, plan: &Plan, first: usize, mut top: f64) -> f64 {
        let panels = &self.panels[first..self.panels.len().min(first + plan.columns)];
        let title =
            |panel: &Panel| canvas.fonts.wrap(&panel.title.join(" = "), NORMAL, plan.panel_width);
        let titles: Vec<Vec<String>> = panels.iter().map(title).collect();
        let marked = panels
            .iter()
            .flat_map(|panel| &panel.marks)
            .any(|mark| matches!(mark, Mark::Instants { marker: Some(_), .. }));
        let headroom = if marked { 7.0 } else { 2.5 };
        top += titles.iter().map(Vec::len).max().unwrap_or(0) as f64 * LINE + headroom;
        for (column, (panel, title)) in panels.iter().zip(titles).enumerate() {
            let left = plan.left + column as f64 * (plan.panel_width + COLUMN_GAP);
            let area =
                Area::between((left, top), (left + plan.panel_width, top + plan.panel_height));
            let frame = Frame {
                area,
                x: &plan.x,
                y: &plan.y[first + column],
                widest_text: plan.widest_text,
            };
            for (above, line) in title.iter().rev().enumerate() {
                canvas.text(
                    line,
                    (left, top - headroom - (above as f64 + 0.5) * LINE),
                    NORMAL,
                    Align::Left,
                );
            }
            self.draw_panel(canvas, panel, &frame);
            if column == 0 {
                label_y_ticks(canvas, &frame, plan.tick_room);
            }
            if first + column + plan.columns >= self.panels.len() {
                label_x_ticks(canvas, &frame, column + 1 < panels.len());
            }
        }
        top
    }

    fn plan(&self, width: f64, fonts: Fonts) -> Plan {
        let count = self.panels.len().max(1);
        let extents: Vec<Vec<Point>> = self
            .panels
            .iter()
            .map(|panel| panel.marks.iter().flat_map(Mark::extent).collect())
            .collect();
        let named_rows = self.panels.iter().any(|panel| panel.y.has_categories());
        let margin = if named_rows { 55.0 } else { 30.0 };
        let most = ((width - margin) / (NARROWEST_PANEL + COLUMN_GAP)).max(1.0) as usize;
        let columns = if self.arrangement == Arrangement::Grid {
            count.div_ceil(count.div_ceil(most))
        } else {
            1
        };
        let rows = count.div_ceil(columns);
        let natural = match (columns, rows) {
            (1, 1) => (width * 0.47).clamp(85.0, 165.0),
            (1, 2) => (width * 0.27).clamp(58.0, 100.0),
            (1, _) => (width * 0.21).clamp(50.0, 80.0),
            _ => (width / columns as f64 * 0.66).clamp(70.0, 140.0),
        };
        let panel_height =
            self.panels.iter().filter_map(|panel| panel.height).reduce(f64::max).unwrap_or(natural);
        let ruler = |(index, panel): (usize, &Panel)| {
            let shown = if self.arrangement == Arrangement::Stack {
                &extents[index..=index]
            } else {
                &extents
            };
            panel.y.ruler(shown.iter().flatten().map(|point| point.1), Room::Up(panel_height))
        };
        let y: Vec<Ruler> = self.panels.iter().enumerate().map(ruler).collect();
        let labels = y.iter().flat_map(|ruler| &ruler.ticks.labelled);
        let tick_room = labels
            .map(|(_, label)| font::width(&fonts.fit(label, SMALL, width * 0.33), SMALL))
            .fold(0.0, f64::max);
        let spanned = if self.arrangement == Arrangement::Stack { 1 } else { rows };
        let label_lines = y
            .iter()
            .map(|ruler| y_label(fonts, ruler, panel_height * spanned as f64).len())
            .max()
            .unwrap_or(0);
        let left = EDGE + label_lines as f64 * LINE + 2.0 + tick_room + 2.0 + TICK;
        let panel_width =
            |right: f64| (width - left - right + COLUMN_GAP) / columns as f64 - COLUMN_GAP;
        let x = self.x.ruler(
            extents.iter().flatten().map(|point| point.0),
            Room::Across(panel_width(RIGHT_MARGIN)),
        );
        let last = x
            .ticks
            .labelled
            .last()
            .filter(|(value, _)| !self.x.has_categories() && x.fraction(*value) > 0.97);
        let overhang = last.map_or(0.0, |(_, label)| font::width(label, SMALL) / 2.0 + EDGE);
        let panel_width = panel_width(overhang.max(RIGHT_MARGIN));
        let widest_text = self
            .panels
            .iter()
            .flat_map(|panel| &panel.marks)
            .map(Mark::text_width)
            .fold(0.0, f64::max);
        Plan { columns, tick_room, left, panel_width, panel_height, widest_text, x, y }
    }

    fn draw_panel(&self, canvas: &mut Canvas, panel: &Panel, frame: &Frame) {
        let Area { left, top, right, bottom } = frame.area;
        let grid = Pen::solid(GRID, 0.45);
        if !panel.y.has_categories() {
            for (value, _) in &frame.y.ticks.labelled {
                canvas.line(&[(left, frame.down(*value)), (right, frame.down(*value))], grid);
            }
        } else if !self.x.has_categories() {
            for (value, _) in &frame.x.ticks.labelled {
                canvas.line(&[(frame.across(*value), top), (frame.across(*value), bottom)], grid);
            }
        }
        panel.marks.iter().filter(|mark| mark.is_area()).for_each(|mark| mark.draw(canvas, frame));
        canvas.line(&[(left, top), (left, bottom), (right, bottom)], AXIS_PEN);
        for (value, length) in tick_lengths(frame.x) {
            canvas.line(
                &[(frame.across(value), bottom), (frame.across(value), bottom + length)],
                AXIS_PEN,
            );
        }
        for (value, length) in tick_lengths(frame.y) {
            canvas.line(&[(left - length, frame.down(value)), (left, frame.down(value))], AXIS_PEN);
        }
        panel.marks.iter().filter(|mark| !mark.is_area()).for_each(|mark| mark.draw(canvas, frame));
        if panel.marks.is_empty() {
            canvas.text("no data", frame.area.centre(), SMALL, Align::Center);
        }
    }
}

fn tick_lengths(ruler: &Ruler) -> impl Iterator<Item = (f64, f64)> {
    let long = ruler.ticks.labelled.iter().map(|(value, _)| (*value, TICK));
    long.chain(ruler.ticks.unlabelled.iter().map(|value| (*value, TICK * 0.55)))
}

/// A label is left out if it would touch the first label of the panel to the right.
fn label_x_ticks(canvas: &mut Canvas, frame: &Frame, has_neighbour: bool) {
    let ticks = &frame.x.ticks.labelled;
    let places: Vec<f64> = ticks.iter().map(|(value, _)| frame.across(*value)).collect();
    let widest_gap = places.windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::max);
    let mut neighbours_start = None;
    for ((_, label), x) in ticks.iter().zip(places) {
        let label = canvas.fonts.fit(label, SMALL, widest_gap.unwrap_or(frame.area.width()) - 2.0);
        let half = font::width(&label, SMALL) / 2.0;
        let end = *neighbours_start.get_or_insert(x - half + frame.area.width() + COLUMN_GAP);
        if has_neighbour && x + half + 1.0 > end {
            continue;
        }
        let x = x.min(canvas.width - 0.5 - half);
        canvas.text(&label, (x, frame.area.bottom + TICK + 5.5), SMALL, Align::Center);
    }
}

fn label_y_ticks(canvas: &mut Canvas, frame: &Frame, room: f64) {
    for (value, label) in &frame.y.ticks.labelled {
        let label = canvas.fonts.fit(label, SMALL, room);
        canvas.text(
            &label,
            (frame.area.left - TICK - 2.0, frame.down(*value)),
            SMALL,
            Align::Right,
        );
    }
}

/// A label may stand a little beyond the ends of its axis.
fn y_label(fonts: Fonts, ruler: &Ruler, height: f64) -> Vec<String> {
    fonts.wrap(&ruler.label(), NORMAL, height + 8.0)
}

fn label_y_axis(canvas: &mut Canvas, ruler: &Ruler, top: f64, bottom: f64) {
    for (index, line) in y_label(canvas.fonts, ruler, bottom - top).iter().enumerate() {
        canvas.upright_text(
            line,
            (EDGE + (index as f64 + 0.5) * LINE, (top + bottom) / 2.0),
            NORMAL,
        );
    }
}
