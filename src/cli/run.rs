//! `offersim run`: one scenario to one result folder.

use std::path::{Path, PathBuf};

use super::progress::Progress;
use super::run_args::RunArgs;
use super::table::counted;
use super::{Status, note, print, summary, warn};
use crate::api::{RunOptions, RunOutcome};
use crate::input::Problems;
use crate::registry::Registry;
use crate::simulation;
use crate::sweep::slurm::{shell_line, shell_word};

/// Run a scenario and write its result folder
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  offersim run s.toml --set frameworks.batch.refuse=30s --seed 2"
)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,

    /// The folder for the results [default: out/NAME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Print summary.json in place of the readable summary
    #[arg(long)]
    json: bool,

    /// Also split the waiting into causes, for the report; this runs the scenario twice
    #[arg(long)]
    explain: bool,

    /// Also audit the books and conservation after every event, and exit with 1 if one breaks
    #[arg(long)]
    check: bool,
}

pub fn run(args: Args, registry: &Registry) -> Result<Status, Problems> {
    let progress = Progress::new();
    let scenario = args.run.load(registry)?;
    let folder = args.out.unwrap_or_else(|| super::default_out(scenario.name(), ""));
    let mut words = args.run.words("run", registry);
    words.extend(args.explain.then(|| "--explain".into()));
    let command = shell_line(&words);
    let options = RunOptions::default().folder(&folder).command(command);
    let options =
        options.explain(args.explain).check(args.check).watcher(|at| follow(&progress, at));
    let outcome = scenario.run(options)?;
    let seconds = progress.finish();

    if args.json {
        print(format!("{:#}", outcome.summary));
    } else {
        let name = super::terminal::one_line(scenario.name());
        print(summary::render(&name, &outcome.summary, &outcome.frameworks));
        print(whereabouts(&outcome, &folder));
        note(format!("Took {seconds:.2} s."));
    }
    warn(outcome.warnings.iter());
    let status = judge(&outcome, scenario.expectations.len());
    if !outcome.failed_checks.is_empty() {
        warn(outcome.failed_checks.iter());
        return Ok(Status::Failed);
    } else if args.check {
        note("The books and conservation held after every event.");
    }
    Ok(status)
}

pub fn follow(progress: &Progress, at: simulation::Progress) -> bool {
    let total = at.expected_end.map_or(0, |end| end.as_micros());
    progress.show(at.now.as_micros(), total, || {
        format!("{} simulated", summary::duration(at.now.as_secs_f64()))
    });
    true
}

fn whereabouts(outcome: &RunOutcome, folder: &Path) -> String {
    let figures = &outcome.figures;
    let digest = outcome.digest.get(..16).unwrap_or(&outcome.digest);
    let mut text = format!("\nResults      {} (digest {digest})\n", folder.display());
    if !figures.is_empty() {
        let names: Vec<String> = figures.iter().map(|path| path.display().to_string()).collect();
        text += &format!("Figures      {}\n", names.join(", "));
    }
    text + &format!("More         offersim plot {}", shell_word(&folder.to_string_lossy()))
}

fn judge(outcome: &RunOutcome, expectations: usize) -> Status {
    let failed = outcome.failed_expectations.iter().count();
    if failed > 0 {
        warn(outcome.failed_expectations.iter());
        note(format!("{failed} of {} failed.", counted(expectations, "expectation")));
        return Status::Failed;
    }
    if expectations > 0 {
        note(format!("{} held.", counted(expectations, "expectation")));
    }
    Status::Done
}
