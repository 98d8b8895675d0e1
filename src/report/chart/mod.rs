//! A figure as data: panels, axes, marks and a legend. It knows nothing of clusters.

mod axis;
mod canvas;
#[cfg(feature = "export")]
mod convert;
mod export;
mod font;
mod labelling;
mod layout;
mod legend;
mod marks;
pub mod palette;
mod ticks;

pub use axis::{Axis, Unit};
pub use export::{Format, convert};
pub use font::{Fonts, lacks_glyphs};
pub use legend::{Key, Legend, Shading};
pub use marks::Mark;
pub use palette::{Colour, Marker, Pen};

use super::table::Table;

/// A place in the units of a panel's axes.
pub type Point = (f64, f64);

/// One picture, with the numbers that it shows.
#[derive(Clone, Debug)]
pub struct Figure {
    /// The stem of its files.
    pub name: String,
    /// The heading in the report. The picture has none, because a paper sets its own.
    pub title: String,
    /// What a reader must know to read it.
    pub caption: String,
    /// The horizontal axis of every panel.
    pub x: Axis,
    pub panels: Vec<Panel>,
    pub arrangement: Arrangement,
    pub legend: Legend,
    /// Lines of small print in the picture, for what would mislead without its caption.
    pub notes: Vec<String>,
    pub data: Table,
}

/// How the panels of a figure stand to each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrangement {
    /// One below the other, each on its own vertical scale.
    Stack,
    /// Side by side as far as the width allows, all on one vertical scale.
    Grid,
    /// One below the other, all on one vertical scale.
    MatchedStack,
}

/// One pair of axes and what is drawn on them.
#[derive(Clone, Debug)]
pub struct Panel {
    /// A name, or a setting and its value.
    pub title: Vec<String>,
    pub y: Axis,
    pub marks: Vec<Mark>,
    /// In points, for a panel whose rows need a certain room. Otherwise it follows the width.
    pub height: Option<f64>,
}

impl Figure {
    /// A figure with no panels yet.
    pub fn new(name: &str, title: &str, x: Axis, data: Table) -> Self {
        Self {
            name: name.to_owned(),
            title: title.to_owned(),
            caption: String::new(),
            x,
            panels: Vec::new(),
            arrangement: Arrangement::Stack,
            legend: Legend::default(),
            notes: Vec::new(),
            data,
        }
    }

    /// Every name and label in the picture, for renaming.
    pub fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let Legend { title, keys, shading } = &mut self.legend;
        let legend = keys
            .iter_mut()
            .map(|(name, _)| name)
            .chain(title)
            .chain(shading.as_mut().map(|shading| &mut shading.0.name));
        let panels = self.panels.iter_mut().flat_map(|Panel { title, y, marks, .. }| {
            title.iter_mut().chain(y.texts()).chain(marks.iter_mut().flat_map(Mark::texts))
        });
        legend.chain(panels).chain(self.x.texts()).chain(&mut self.notes)
    }

    /// Hatches every panel from its left edge up to this place, and names that in the legend.
    pub fn hatch(&mut self, name: &str, until: f64) {
        let panels = self.panels.iter_mut().filter(|panel| !panel.marks.is_empty());
        panels.for_each(|panel| panel.marks.push(Mark::Hatch { until }));
        self.legend.keys.push((name.to_owned(), Key::Hatch));
    }
}

impl Panel {
    pub fn new(y: Axis, marks: Vec<Mark>) -> Self {
        Self { title: Vec::new(), y, marks, height: None }
    }

    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: vec![title.into()], ..self }
    }
}
