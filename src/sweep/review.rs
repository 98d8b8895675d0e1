//! What the user should know of a finished sweep: its failures and doubts.

use rayon::prelude::*;

use super::Sweep;
use super::record::{EXPECTATIONS_FAILED, Record};
use super::settling::unsettled;
use super::statistics::seeds_change_nothing;
use super::store::Store;
use crate::input::{Problem, Problems};

type Doubt = fn(&Sweep, &[Record]) -> Option<Problem>;

/// Each gives at most one warning for a cell.
const DOUBTS: [Doubt; 5] = [
    |sweep, records| narrow_seeds(records, sweep.replays_same_jobs),
    imprecise,
    unexpected,
    |_, records| stuck(records),
    |_, records| unsettled(records),
];

/// An error for each cell with failed runs, and one warning for each doubt.
pub fn review(sweep: &Sweep, store: &Store, seed_counts: &[u64]) -> Result<Problems, Problem> {
    let of_cell = |cell: usize| {
        let records = sweep.stored(store, cell, seed_counts[cell])?;
        Ok((failure(&records), DOUBTS.map(|doubt| doubt(sweep, &records))))
    };
    let findings: Vec<_> =
        (0..seed_counts.len()).into_par_iter().map(of_cell).collect::<Result<_, Problem>>()?;
    let mut problems = Problems::default();
    for (cell, (failure, _)) in findings.iter().enumerate() {
        problems.extend(failure.clone().map(|problem| sweep.in_cell(problem, cell)));
    }
    for doubt in 0..DOUBTS.len() {
        let mut found = findings
            .iter()
            .enumerate()
            .filter_map(|(cell, (_, doubts))| Some((cell, doubts[doubt].as_ref()?)));
        let Some((cell, first)) = found.next() else {
            continue;
        };
        let first = sweep.in_cell(first.clone().warning(), cell);
        problems.push(match found.count() {
            0 => first,
            more => first.note(format!("and in {more} more of the cells")),
        });
    }
    if let others @ 1.. = store.count_other_cells(&sweep.keys) {
        let message = format!(
            "the folder has runs of another scenario, trace, version or grid, in {others} of its stored cells"
        );
        problems
            .push(Problem::new(message).note("they are kept, but are not in the tables").warning());
    }
    Ok(problems)
}

fn failure(records: &[Record]) -> Option<Problem> {
    let failures: Vec<&String> =
        records.iter().filter_map(|record| record.failure.as_ref()).collect();
    let message =
        format!("{} of {} runs failed: {}", failures.len(), records.len(), failures.first()?);
    Some(Problem::new(message).help("failures.csv lists each"))
}

/// A warning, if the seeds of these runs cover less than an interval suggests.
pub fn narrow_seeds(records: &[Record], replays_same_jobs: bool) -> Option<Problem> {
    let message = match records.len() {
        count if seeds_change_nothing(records) => {
            format!(
                "the seeds change nothing: all {count} give the same result, so there is no interval and no verdict"
            )
        }
        2.. if replays_same_jobs => {
            "every seed replays the same jobs, so the intervals do not cover the workload".into()
        }
        _ => return None,
    };
    let help = "give a trace a `window`, such as `window = \"14d\"`, and each seed draws another stretch of it; give generated jobs a distribution";
    Some(Problem::new(message).help(help).warning())
}

fn imprecise(sweep: &Sweep, records: &[Record]) -> Option<Problem> {
    let precision = sweep.precision.as_ref().filter(|precision| !precision.is_met(records));
    let precision = precision.filter(|_| !seeds_change_nothing(records))?;
    let problem = Problem::new(format!(
        "`{}` is short of the precision after {} seeds",
        precision.metric,
        records.len()
    ));
    Some(match records.len() as u64 >= precision.seeds_max {
        true => problem.help("raise `--max-seeds`"),
        false => problem.note("too few runs have a value for it"),
    })
}

fn unexpected(_: &Sweep, records: &[Record]) -> Option<Problem> {
    let runs = some_of(records, |record| record.number(EXPECTATIONS_FAILED) > Some(0.0))?;
    let problem = Problem::new(format!("the scenario's expectations do not hold in {runs}"));
    Some(problem.help(format!("see the column `{EXPECTATIONS_FAILED}`")))
}

/// A warning, if any of these runs got stuck.
pub fn stuck(records: &[Record]) -> Option<Problem> {
    let runs =
        some_of(records, |record| record.values.get("ended").is_some_and(|how| how == "stuck"))?;
    Some(
        Problem::new(format!("{runs} got stuck"))
            .note("their averages end with their last progress, and their waits with `stuck_after`")
            .help("`offersim run` with these values says who waits for what")
            .warning(),
    )
}

/// `3 of 10 runs`, unless there is none.
fn some_of(records: &[Record], test: impl Fn(&Record) -> bool) -> Option<String> {
    let count = records.iter().filter(|record| test(record)).count();
    (count > 0).then(|| format!("{count} of {} runs", records.len()))
}
