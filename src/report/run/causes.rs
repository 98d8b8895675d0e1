//! Why work waited: the causes that `offersim explain` left in the folder.

use indexmap::IndexMap;

use super::Run;
use super::holders::largest;
use crate::input::Problem;
use crate::report::chart::{Axis, Figure, Key, Mark, Panel, Unit, palette};
use crate::report::sheet::Sheet;
use crate::report::table::Table;
use crate::results::Folder;

const FILE: &str = "wait_causes.csv";
const MOST_CAUSES: usize = 7;

/// Rows of framework copy, cause and task-seconds.
pub struct Causes(Vec<(String, String, f64)>);

impl Causes {
    /// `None` if the folder has no causes, or nothing waited.
    pub fn read(folder: &Folder) -> Result<Option<Self>, Problem> {
        let path = folder.path().join(FILE);
        if !path.exists() {
            return Ok(None);
        }
        let mut sheet = Sheet::open(path)?;
        let (framework, cause, seconds) =
            (sheet.column("framework")?, sheet.column("cause")?, sheet.column("task_seconds")?);
        // The column is there only if some framework has copies.
        let framework = sheet.column("copy").unwrap_or(framework);
        let mut rows = Vec::new();
        while sheet.advance()? {
            match sheet.number(seconds)? {
                Some(0.0) => {}
                Some(seconds) if seconds > 0.0 => rows.push((
                    sheet.text(framework).to_owned(),
                    sheet.text(cause).to_owned(),
                    seconds,
                )),
                _ => return Err(sheet.fault("`task_seconds` must be zero or more")),
            }
        }
        Ok((!rows.is_empty()).then_some(Self(rows)))
    }

    /// Every row, with its part of the framework's waiting.
    pub fn table(&self) -> Table {
        let totals = self.totals(|row| &row.0);
        let mut table = Table::new(&["framework", "cause", "task_seconds", "fraction"]);
        for (framework, cause, seconds) in &self.0 {
            table.push([
                framework.as_str().into(),
                cause.as_str().into(),
                (*seconds).into(),
                (seconds / totals[framework.as_str()]).into(),
            ]);
        }
        table
    }

    fn totals(&self, key: fn(&(String, String, f64)) -> &String) -> IndexMap<&str, f64> {
        let mut totals = IndexMap::new();
        for row in &self.0 {
            *totals.entry(key(row).as_str()).or_default() += row.2;
        }
        totals
    }
}

/// The names that are kept, then one for the rest if there is any.
fn with_rest(kept: &[&str], all: usize) -> Vec<String> {
    let rest = (all > kept.len()).then(|| format!("{} others", all - kept.len()));
    kept.iter().map(|name| (*name).to_owned()).chain(rest).collect()
}

pub fn draw(run: &Run) -> Result<Option<Figure>, Problem> {
    let mut rows = Causes::read(run.folder)?.unwrap_or(Causes(Vec::new()));
    rows.0.retain(|row| run.narrowed.as_ref().is_none_or(|names| names.contains(&row.0)));
    if rows.0.is_empty() {
        return Ok(None);
    }
    let (by_framework, mut by_cause) = (rows.totals(|row| &row.0), rows.totals(|row| &row.1));
    by_cause.sort_by(|_, one, _, other| other.total_cmp(one));
    let (frameworks, causes) = (run.named_among(&by_framework), largest(&by_cause, MOST_CAUSES));
    let (bars, parts) =
        (with_rest(&frameworks, by_framework.len()), with_rest(&causes, by_cause.len()));
    let mut seconds = vec![vec![0.0; parts.len()]; bars.len()];
    let place = |kept: &[&str], name: &str| {
        kept.iter().position(|known| *known == name).unwrap_or(kept.len())
    };
    for (framework, cause, waited) in &rows.0 {
        seconds[place(&frameworks, framework)][place(&causes, cause)] += waited;
    }

    let x = Axis::new("Part of the time spent waiting", Unit::Fraction).between(0.0, 1.0);
    let mut figure = Figure::new(
        "wait-causes",
        "Why work waited",
        x,
        Table::new(&["framework", "cause", "task_seconds", "fraction"]),
    );
    let colour = |part: usize| {
        if part < causes.len() { palette::colour(part) } else { palette::REST }
    };
    let mut marks = Vec::new();
    for (bar, seconds) in seconds.iter().enumerate() {
        let (total, mut left) = (seconds.iter().sum::<f64>(), 0.0);
        for (part, waited) in seconds.iter().enumerate().filter(|(_, waited)| **waited > 0.0) {
            let right = left + waited / total;
            marks.push(Mark::Block {
                from: (left, bar as f64 - 0.36),
                to: (right, bar as f64 + 0.36),
                colour: colour(part),
            });
            figure.data.push([
                bars[bar].as_str().into(),
                parts[part].as_str().into(),
                (*waited).into(),
                (waited / total).into(),
            ]);
            left = right;
        }
    }
    let height = Some((bars.len() as f64 * 13.0).max(24.0));
    figure.panels.push(Panel { height, ..Panel::new(Axis::categories("", bars), marks) });
    figure.legend.keys = parts
        .iter()
        .enumerate()
        .map(|(part, name)| (name.replace('_', " "), Key::Area(colour(part))))
        .collect();
    figure.caption = "The task-seconds that each framework waited, split by cause.".to_owned();
    Ok(Some(figure))
}
