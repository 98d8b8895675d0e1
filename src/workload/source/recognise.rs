//! Telling a file's format from its start, and saying why when it has none.

use super::{InputFile, Reading, Source};
use crate::input::delimited::{Columns, Head, Layout, fold};
use crate::input::{Problem, excerpt};
use crate::workload::formats::{Content, FORMATS, Format, Syntax, incomplete_format, unread_kind};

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
    let format = if is_json(head) {
        json_format(head)
    } else {
        // A plain table with settings of its own may happen to have a published format's columns.
        let mut tables = FORMATS.iter().copied().filter(is_table).peekable();
        let first = tables.peek().copied();
        tables.find(|format| takes_settings(format, head, reading)).or(first)
    };
    match (format, incomplete_format(head)) {
        (Some(format), Some(meant)) if format.has_free_units => Err(mismatch(head, meant, reading)),
        (Some(format), _) => refuse_jobs_as_machines(format, head, reading),
        (None, Some(meant)) if unread_kind(head).is_none() => Err(mismatch(head, meant, reading)),
        (None, _) => Err(unrecognised(head, reading)),
    }
}

fn takes_settings(format: &'static Format, head: &Head, reading: &Reading) -> bool {
    let has_units = reading.time_unit.is_some() || reading.size_unit.is_some();
    (format.has_free_units || !has_units) && check_renamed(format, head, reading).is_ok()
}

/// A log of jobs that names each job's host and CPUs has all that a plain machine table needs.
fn refuse_jobs_as_machines(
    format: &'static Format,
    head: &Head,
    reading: &Reading,
) -> Result<&'static Format, Problem> {
    let is_plain_machines = format.has_free_units && format.content() == Content::Machines;
    let layout = match format.syntax {
        Syntax::Table(shape) if is_plain_machines => head.layout(shape, &reading.dialect),
        _ => None,
    };
    let Some(name) = layout.as_ref().and_then(column_of_jobs) else {
        return Ok(format);
    };
    let message = format!(
        "this table has a column `{name}`, as if of jobs, but no known columns for their times"
    );
    let help = format!("{COLUMNS_HELP}; for machines, set `format = {:?}`", format.name);
    Err(Problem::new(message).help(help))
}

fn column_of_jobs(layout: &Layout) -> Option<&str> {
    layout.other_columns().map(|(_, name)| name).find(|name| {
        let name = fold(name);
        ["job", "jobid", "jobname", "taskid"].contains(&name.as_str())
            || ["submit", "submission", "duration", "elapsed"].iter().any(|of| name.starts_with(of))
    })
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
        return Problem::new("this JSON file is no Batsim workload, no output of `sacct --json` and no list of machine events")
            .help("for the state of a Mesos master, use `offersim import`");
    }
    let near = FORMATS.iter().filter_map(|format| match format.syntax {
        Syntax::Table(shape) => {
            // Published tables share many names, so a few of them do not show which one is meant.
            let header = head.nearest_header(shape, &reading.dialect)?;
            let is_close = header.lacking.len() == 1 && header.found * 2 > shape.columns.len();
            (format.has_free_units || is_close).then_some((header.found, *format))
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
pub fn doubts<'a>(layout: &'a Layout, source: &'a Source) -> impl Iterator<Item = Problem> + 'a {
    let (format, dialect) = (source.format, &source.reading.dialect);
    let near = layout.near_misses().filter(|(theirs, _)| !dialect.ignores(theirs));
    let unused = near.filter(|_| format.has_free_units).map(|(theirs, ours)| {
        Problem::new(format!("the column `{theirs}` is not read as `{ours}`"))
            .help(format!("if it should be, set `columns = {{ {ours} = {theirs:?} }}`, and its unit if that is not seconds or megabytes"))
    });
    let guess = format.order_guessed.filter(|_| layout.is_positional()).map(|whose| {
        Problem::new(format!("this file has no header, and is read with {whose}"))
            .help("if that is wrong, list the names in `columns` (`--columns`)")
    });
    unused.chain(guess).map(Problem::warning)
}
