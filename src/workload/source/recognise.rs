//! Telling a file's format from its start, and saying why when it has none.

use super::{InputFile, Reading};
use crate::input::delimited::{Columns, Head, Layout};
use crate::input::{Problem, excerpt};
use crate::workload::formats::{FORMATS, Format, Syntax, incomplete_format, unread_kind};

/// The format of the first file that is not empty.
pub fn format_of(files: &[InputFile], reading: &Reading) -> Result<&'static Format, Problem> {
    for InputFile { path, .. } in files {
        let head = Head::read_as(path, &reading.dialect)?;
        if !head.is_empty() {
            let format =
                recognise(&head, reading).and_then(|format| check_renamed(format, &head, reading));
            return format.map_err(|problem| problem.in_file(path));
        }
    }
    Err(Problem::new("this file is empty, or has only comments").in_file(&files[0].path))
}

fn recognise(head: &Head, reading: &Reading) -> Result<&'static Format, Problem> {
    if let Some(name) = &reading.format {
        let unknown =
            || Problem::new(format!("there is no format `{name}`")).suggest(name, Format::names());
        return Format::named(name).ok_or_else(unknown);
    }
    let is_table = |format: &&Format| match format.syntax {
        Syntax::Table(shape) => head.layout(shape, &reading.dialect).is_some(),
        Syntax::Json(_) => false,
    };
    let format =
        if is_json(head) { json_format(head) } else { FORMATS.iter().copied().find(is_table) };
    match (format, incomplete_format(head)) {
        (Some(format), Some(meant)) if format.has_free_units => Err(mismatch(head, meant, reading)),
        (Some(format), _) => Ok(format),
        (None, _) => Err(unrecognised(head, reading)),
    }
}

/// Also after a remark or a code fence, so that the parser gets to name that fault.
fn is_json(head: &Head) -> bool {
    let is_content =
        |line: &&str| !line.is_empty() && !line.starts_with("//") && !line.starts_with("```");
    let first = head.text().lines().map(str::trim).find(is_content).unwrap_or_default();
    let is_list = |rest: &str| rest.is_empty() || rest.trim_start().starts_with(['{', ']']);
    first.starts_with('{') || first.strip_prefix('[').is_some_and(is_list)
}

fn json_format(head: &Head) -> Option<&'static Format> {
    let fits = |format: &&Format| matches!(format.syntax, Syntax::Json(fits) if fits(head.text()));
    FORMATS.iter().copied().find(fits).filter(|_| is_json(head))
}

pub fn is_other_json(head: &Head) -> bool {
    let is_framed =
        head.text().split_once("\n{").is_some_and(|(length, _)| length.parse::<u32>().is_ok());
    (is_json(head) || is_framed) && json_format(head).is_none() && unread_kind(head).is_none()
}

/// A renamed column must be the format's, and be in the file.
fn check_renamed(
    format: &'static Format,
    head: &Head,
    reading: &Reading,
) -> Result<&'static Format, Problem> {
    let Some(columns) = &reading.dialect.columns else {
        return Ok(format);
    };
    let Syntax::Table(shape) = format.syntax else {
        return Err(Problem::new(format!("the format `{}` has no columns to name", format.name)));
    };
    let (Columns::Renamed(names), Some(layout)) = (columns, head.layout(shape, &reading.dialect))
    else {
        return Ok(format);
    };
    for (ours, theirs) in names {
        let unknown =
            || Problem::new(format!("the format `{}` has no column `{ours}`", format.name));
        let column = shape.column(ours).ok_or_else(|| unknown().suggest(ours, shape.names()))?;
        if !layout.has(column) || layout.is_positional() {
            return Err(Problem::new(format!("the header has no column `{theirs}`"))
                .suggest(theirs, layout.names()));
        }
    }
    Ok(format)
}

fn unrecognised(head: &Head, reading: &Reading) -> Problem {
    if let Some(problem) = unread_kind(head) {
        return problem;
    } else if is_json(head) {
        return Problem::new("this JSON file is no Batsim workload and no list of machine events")
            .help("for the state of a Mesos master, use `offersim import`");
    }
    let near = FORMATS.iter().filter_map(|format| match format.syntax {
        Syntax::Table(shape) => {
            Some((head.nearest_header(shape, &reading.dialect)?.found, *format))
        }
        Syntax::Json(_) => None,
    });
    if let Some((_, format)) = near.rev().max_by_key(|(found, _)| *found) {
        return mismatch(head, format, reading);
    }
    let first = head.text().lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let message = format!("this file is in no known format; it starts with `{}`", excerpt(first));
    Problem::new(message).help(COLUMNS_HELP)
}

const COLUMNS_HELP: &str = "say which column is which: `columns = { submit = \"arrival\", duration = \"runtime\" }` \
    (`--columns submit=arrival,duration=runtime`), or list them all if there is no header (`--columns submit,duration,cpus`)";

/// Says why a file does not hold a table of this format.
pub fn mismatch(head: &Head, format: &Format, reading: &Reading) -> Problem {
    let name = format.name;
    let nearest = match format.syntax {
        Syntax::Table(shape) => head.nearest_header(shape, &reading.dialect),
        Syntax::Json(_) => None,
    };
    match (nearest, &reading.dialect.columns) {
        (Some(header), _) => {
            let message = format!(
                "for the format `{name}`, the header needs a column {}",
                header.lacking.join(", and ")
            );
            Problem::new(message).at_line(header.line).help(COLUMNS_HELP)
        }
        (None, Some(Columns::Listed(names))) => Problem::new(format!(
            "no row at the start of this file has the {} listed columns",
            names.len()
        )),
        (None, _) => {
            Problem::new(format!("this file does not start like one of the format `{name}`"))
                .help(COLUMNS_HELP)
        }
    }
}

/// Warnings about guesses that the user should confirm.
pub fn doubts<'a>(layout: &'a Layout, format: &'a Format) -> impl Iterator<Item = Problem> + 'a {
    let unused = layout.near_misses().filter(|_| format.has_free_units).map(|(theirs, ours)| {
        Problem::new(format!("the column `{theirs}` is not read as `{ours}`"))
            .help(format!("if it should be, set `columns = {{ {ours} = {theirs:?} }}`, and its unit if that is not seconds or megabytes"))
    });
    let guess = format.order_guessed.filter(|_| layout.is_positional()).map(|whose| {
        Problem::new(format!("this file has no header, and is read with {whose}"))
            .help("if that is wrong, list the names in `columns` (`--columns`)")
    });
    unused.chain(guess).map(Problem::warning)
}
