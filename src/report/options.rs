//! The choices of whoever draws a folder.

use std::path::PathBuf;
use std::str::FromStr;

use super::chart::Format;
use super::goal::Goals;
use crate::input::join_path;

const POINTS_PER_MILLIMETRE: f64 = 72.0 / 25.4;

/// What to draw, and how. The default draws everything that suits the folder.
#[derive(Clone, Debug)]
pub struct PlotOptions {
    /// Where the figures and the report go, if not into the result folder.
    pub out: Option<PathBuf>,
    pub width: Width,
    pub panel_height: Option<PanelHeight>,
    /// Each name or label of the figures, without its unit, and what to show instead.
    pub labels: Vec<(String, String)>,
    pub formats: Vec<Format>,
    /// The kinds of figure to draw. None named means all that suit.
    pub kinds: Vec<String>,
    /// Narrows the figures to one framework or role.
    pub owner: Option<Owner>,
    pub run: RunView,
    pub sweep: SweepView,
}

impl Default for PlotOptions {
    fn default() -> Self {
        Self {
            out: None,
            width: Width::SINGLE,
            panel_height: None,
            labels: Vec::new(),
            formats: Format::ALL.to_vec(),
            kinds: Vec::new(),
            owner: None,
            run: RunView::default(),
            sweep: SweepView::default(),
        }
    }
}

/// The part of a run to show.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunView {
    /// In seconds.
    pub from: Option<f64>,
    pub until: Option<f64>,
    /// How many frameworks keep their own colour.
    pub top: Option<usize>,
}

/// What goes where in the figures of a sweep.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SweepView {
    pub x: Option<String>,
    pub y: Vec<String>,
    pub series: Option<String>,
    pub facet: Option<String>,
    /// `PATH=VALUE` for each axis that is held at one value.
    pub held: Vec<String>,
    pub log_x: Option<bool>,
    pub log_y: Option<bool>,
    /// Shows the paired difference from the baseline instead of the mean.
    pub difference: bool,
    pub goals: Goals,
}

/// A framework or a role, with its copies or sub-roles.
#[derive(Clone, Debug, PartialEq)]
pub enum Owner {
    Framework(String),
    Role(String),
}

impl Owner {
    pub fn name(&self) -> &str {
        let (Self::Framework(name) | Self::Role(name)) = self;
        name
    }

    pub fn noun(&self) -> &'static str {
        match self {
            Self::Framework(_) => "framework",
            Self::Role(_) => "role",
        }
    }

    /// Its path in a summary.
    pub fn path(&self) -> String {
        format!("{}s.{}", self.noun(), join_path([self.name()]))
    }

    /// The path of its own figure of this name.
    pub fn path_of(&self, metric: &str) -> String {
        format!("{}.{metric}", self.path())
    }
}

/// The printed width of a figure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Width {
    millimetres: f64,
}

impl Width {
    /// One column of a two-column paper.
    pub const SINGLE: Self = Self { millimetres: 85.0 };
    pub const DOUBLE: Self = Self { millimetres: 178.0 };
    /// For a screen, where figures are shown enlarged.
    pub const SCREEN: Self = Self { millimetres: 120.0 };

    pub fn points(self) -> f64 {
        self.millimetres * POINTS_PER_MILLIMETRE
    }
}

impl FromStr for Width {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "single" => Ok(Self::SINGLE),
            "double" => Ok(Self::DOUBLE),
            _ => millimetres(text, 50.0).map(|millimetres| Self { millimetres }),
        }
    }
}

/// The printed height of each panel, without its labels.
#[derive(Clone, Copy, Debug)]
pub struct PanelHeight {
    millimetres: f64,
}

impl PanelHeight {
    pub fn points(self) -> f64 {
        self.millimetres * POINTS_PER_MILLIMETRE
    }
}

impl FromStr for PanelHeight {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        millimetres(text, 12.0).map(|millimetres| Self { millimetres })
    }
}

/// Reads a length. Points are TeX's, since that is where a column's width is looked up.
fn millimetres(text: &str, least: f64) -> Result<f64, String> {
    const MOST: f64 = 500.0;
    let units = [("mm", 1.0), ("cm", 10.0), ("in", 25.4), ("pt", 25.4 / 72.27)];
    let length = |(unit, size): (&str, f64)| {
        Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * size)
    };
    match units.into_iter().find_map(length) {
        Some(millimetres) if (least..=MOST).contains(&millimetres) => Ok(millimetres),
        Some(_) => Err(format!("it must be from {least}mm to {MOST}mm")),
        None => Err("write a length in mm, cm, in or pt, such as `3.3in`".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_width_needs_a_unit_and_room_for_its_text() {
        let points = |text: &str| text.parse::<Width>().map(|width| width.points().round());
        assert_eq!(points("3in"), Ok(216.0));
        assert_eq!(points("7.62 cm"), Ok(216.0));
        assert_eq!(points("216.81pt"), Ok(216.0), "TeX's points are a little smaller than PDF's");
        for refused in ["85", "", "1mm", "-85mm", "NaNmm", "infin", "2m"] {
            assert!(points(refused).is_err(), "{refused}");
        }
    }
}
