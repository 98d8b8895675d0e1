//! `plot` and `table` for the Python package, which wants their results rather than files.

use std::ffi::OsString;

use clap::FromArgMatches;

use super::{plot, table};
use crate::input::{Problem, Problems};
pub use crate::report::Drawing;
use crate::report::{self, Format};

/// What `offersim plot` would draw with these arguments, and its warnings. Writes nothing.
pub fn plot(arguments: Vec<OsString>) -> Result<(Vec<Drawing>, Problems), Problems> {
    let (folders, options) = parse::<plot::Args>(arguments)?.into_options();
    let (drawings, warnings) = report::drawings(&folders, &options)?;
    Ok((drawings, warnings.into_iter().collect()))
}

/// What `offersim table` would print with these arguments, and its warnings.
pub fn table(arguments: Vec<OsString>) -> Result<(String, Problems), Problems> {
    let (table, warnings) = parse::<table::Args>(arguments)?.table()?;
    Ok((table, warnings.into_iter().collect()))
}

/// [`Drawing::svg_for_print`] as the bytes of a file with this extension.
pub fn convert(svg: &str, extension: &str) -> Result<Vec<u8>, Problem> {
    let format = extension.parse::<Format>();
    let format =
        format.map_err(|help| Problem::new(format!("cannot draw `.{extension}`")).help(help))?;
    report::convert(svg, format).map_err(|error| Problem::new(format!("cannot draw: {error}")))
}

fn parse<T: clap::Args + FromArgMatches>(arguments: Vec<OsString>) -> Result<T, Problem> {
    let command = T::augment_args(clap::Command::new("offersim").no_binary_name(true));
    let parsed = command.try_get_matches_from(arguments).and_then(|it| T::from_arg_matches(&it));
    parsed.map_err(|error| {
        let text = error.to_string();
        Problem::new(text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: "))
    })
}
