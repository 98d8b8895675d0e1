//! Takes the place of `figures.rs` in a build without the `figures` feature.

use std::path::{Path, PathBuf};

use crate::input::{Problem, Problems};

pub(super) fn draw_basics(_folder: &Path) -> Result<Vec<PathBuf>, Problems> {
    let problem = Problem::new("this build of offersim draws no figures")
        .help("build it with the `figures` feature, or set `output.figures = false`");
    Err(problem.into())
}

pub(super) fn draw_sweep(folder: &Path) -> Result<(), Problems> {
    draw_basics(folder).map(drop)
}

pub(super) fn run_kinds() -> Vec<&'static str> {
    Vec::new()
}

pub(super) fn sweep_kinds() -> Vec<&'static str> {
    Vec::new()
}
