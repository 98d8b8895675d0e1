//! A recorded result that ours does not match, and how it is shown.

use std::fmt::{self, Display};

use serde::Serialize;

use super::Stop;

/// How many rows of shares are shown, besides those of frameworks that the difference names.
const ROWS_SHOWN: usize = 20;

/// Where a replay first parted from the recording.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// The line of the transcript.
    pub line: usize,
    /// Such as `offer`.
    pub what: String,
    /// The name of the program that was recorded.
    pub real: &'static str,
    /// What that program gave. The field has this name in the JSON of `verify`, whichever it was.
    pub mesos: String,
    /// What offersim gave.
    pub offersim: String,
    /// For a cycle, the frameworks in the sorter's order as it began.
    pub shares: Vec<ShareRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ShareRow {
    pub framework: String,
    pub role: String,
    pub role_share: f64,
    pub share: f64,
    pub grants: u64,
    pub active: bool,
}

// A share is never NaN.
impl Eq for ShareRow {}

/// Compares lines of text, and shows all those of the first agent on which they differ.
pub(super) fn compare_by_agent<'a>(
    what: &str,
    mut recorded: Vec<(&'a str, String)>,
    mut ours: Vec<(&'a str, String)>,
) -> Result<(), Stop> {
    recorded.sort_unstable();
    ours.sort_unstable();
    let same = recorded.iter().zip(&ours).take_while(|(recorded, ours)| recorded == ours).count();
    let Some((agent, _)) = recorded.get(same).into_iter().chain(ours.get(same)).min() else {
        return Ok(());
    };
    let on_agent = |lines: &[(&str, String)]| {
        let texts = lines.iter().filter(|(other, _)| other == agent).map(|(_, text)| text.as_str());
        texts.collect::<Vec<_>>().join(" and ")
    };
    Err(differs(format!("{what} of {agent}"), on_agent(&recorded), on_agent(&ours)))
}

pub(super) fn differs(what: impl Display, mesos: impl Display, offersim: impl Display) -> Stop {
    let text = |value: &dyn Display| Some(value.to_string()).filter(|text| !text.is_empty());
    Stop::Differs(Box::new(Difference {
        line: 0,
        what: what.to_string(),
        real: "Mesos",
        mesos: text(&mesos).unwrap_or("nothing".into()),
        offersim: text(&offersim).unwrap_or("nothing".into()),
        shares: Vec::new(),
    }))
}

pub(super) fn compare<T: PartialEq + Display>(
    what: impl Display,
    mesos: T,
    offersim: T,
) -> Result<(), Stop> {
    if mesos == offersim { Ok(()) } else { Err(differs(what, mesos, offersim)) }
}

impl Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "line {}: {} differs", self.line, self.what)?;
        let width = self.real.len().max("offersim".len()) + 1;
        for (program, result) in [(self.real, &self.mesos), ("offersim", &self.offersim)] {
            writeln!(formatter, "  {:width$} {result}", format!("{program}:"))?;
        }
        if self.shares.is_empty() {
            return Ok(());
        }
        let is_named = |row: &ShareRow| {
            self.mesos.split(' ').chain(self.offersim.split(' ')).any(|word| word == row.framework)
        };
        let rows = self.shares.iter().enumerate();
        let rows: Vec<_> =
            rows.filter(|(index, row)| *index < ROWS_SHOWN || is_named(row)).collect();
        let mut table =
            vec![["framework", "role", "role's share", "own share", "grants"].map(String::from)];
        table.extend(rows.iter().map(|(_, row)| {
            let grants =
                format!("{}{}", row.grants, if row.active { "" } else { " (wants no offers)" });
            [
                row.framework.clone(),
                row.role.clone(),
                row.role_share.to_string(),
                row.share.to_string(),
                grants,
            ]
        }));
        writeln!(formatter, "  shares as the cycle began, in the sorter's order:")?;
        let width =
            |column: usize| table.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths = [0, 1, 2, 3].map(|column| width(column).min(80));
        for row in &table {
            formatter.write_str("    ")?;
            row.iter()
                .zip(widths)
                .try_for_each(|(cell, width)| write!(formatter, "{cell:width$}  "))?;
            writeln!(formatter, "{}", row[4])?;
        }
        match self.shares.len() - rows.len() {
            0 => Ok(()),
            more => writeln!(formatter, "    and {more} more"),
        }
    }
}
