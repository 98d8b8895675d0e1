//! `offersim sweep`: a grid of runs, here or through Slurm.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use super::progress::Progress;
use super::scenario_args::{ScenarioArgs, add_option};
use super::table::{TextTable, counted};
use super::{Status, note, print, warn};
use crate::input::{Problem, Problems};
use crate::registry::Registry;
use crate::report;
use crate::results;
use crate::sweep::slurm::{self, SbatchOptions, Submission, shell_line};
use crate::sweep::{self, Shard, Sweep, SweepOptions, SweepOutcome};

/// The terminal shows so many cells; the rest are in the tables.
const CELLS_SHOWN_MAX: usize = 40;
const SLURM_SHARDS: usize = 32;

const EXAMPLES: &str = "\
Values are a list, whose items may be ranges:
  drf,random   1..8   0.5..0.9:step=0.1   1s..1h:points=5:log   0..1:random=20

Example:
  offersim sweep s.toml --vary allocator.interval=1s,5s,30s --baseline allocator.interval=1s

The same command resumes a sweep that was stopped, and runs only what is new.";

/// Run a scenario over a grid of values and seeds, with confidence intervals
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("mode").args(["dry_run", "shard", "merge", "slurm"]))]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,

    /// An axis: a path of the scenario and its values; may be repeated
    #[arg(long, value_name = "PATH=V1,V2…")]
    vary: Vec<String>,

    /// Move these axes together, first value with first, rather than crossing them
    #[arg(long, value_name = "PATH,PATH…")]
    zip: Vec<String>,

    /// A named variant of the scenario; repeat the name to give it more changes
    #[arg(long, value_name = "NAME[:PATH=VALUE]")]
    variant: Vec<String>,

    /// Run only this many cells of the grid, drawn at random
    #[arg(long, value_name = "N")]
    sample: Option<usize>,

    /// Seeds for each cell, counting up from the scenario's [default: 10]
    #[arg(long, value_name = "N")]
    seeds: Option<u64>,

    /// Give each cell's paired difference from the cell that has this value
    #[arg(long, value_name = "PATH=VALUE")]
    baseline: Vec<String>,

    /// Add seeds until the 95% interval is this close to the mean, as in wait_seconds.mean=5%
    #[arg(long, value_name = "METRIC=WIDTH")]
    precision: Option<String>,

    /// Where --precision gives up [default: 1000]
    #[arg(long, value_name = "N")]
    max_seeds: Option<u64>,

    /// The folder for the results [default: out/NAME-sweep]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Runs at a time [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<usize>>,

    /// Check and list the cells, and run nothing
    #[arg(long)]
    dry_run: bool,

    /// Run only part I of N; the part that ends last writes the tables
    #[arg(long, value_name = "I/N", help_heading = "Several machines")]
    shard: Option<Shard>,

    /// Run nothing: write the tables, or name the shards that are missing
    #[arg(long, help_heading = "Several machines")]
    merge: bool,

    /// Submit the missing shards to Slurm as a job array, and a merge after it
    #[arg(long, help_heading = "Several machines")]
    slurm: bool,

    /// Into how many shards --slurm or --merge splits the runs [default: as before, or 32]
    #[arg(
        long,
        value_name = "N",
        requires = "mode",
        conflicts_with = "shard",
        help_heading = "Several machines"
    )]
    shards: Option<NonZero<usize>>,

    /// Options for sbatch, such as --time=1:00:00
    #[arg(
        last = true,
        value_name = "SBATCH_OPTIONS",
        requires = "slurm",
        help_heading = "Several machines"
    )]
    sbatch_options: Vec<String>,
}

pub fn run(args: Args, registry: &Registry) -> Result<Status, Problems> {
    let sweep =
        Sweep::new(&args.scenario.document()?, &args.options(registry), registry, args.jobs)?;
    warn(sweep.warnings().iter());
    if args.dry_run {
        list_cells(&sweep);
        return Ok(Status::Done);
    }
    let folder = args.out.clone().unwrap_or_else(|| super::default_out(sweep.name(), "-sweep"));
    let progress = Progress::new();
    let shards = args.shards.map(NonZero::get);
    let kinds = report::sweep_kinds();
    let outcome = match (args.merge, args.slurm) {
        (true, _) => sweep.merge(&folder, &kinds, shards, None)?,
        (_, true) => sweep.merge(&folder, &kinds, shards, Some(SLURM_SHARDS))?,
        _ => sweep.run_missing(&folder, &kinds, args.shard, &|runs| progress.follow(runs))?,
    };
    let seconds = progress.finish();
    if args.slurm && !outcome.missing_shards.is_empty() {
        return args.submit(&folder, &outcome.missing_shards, registry);
    }
    if !args.merge && !args.slurm {
        note(format!(
            "Ran {} in {seconds:.1} s; {} stored already.",
            counted(outcome.ran, "run"),
            outcome.reused
        ));
    }
    match outcome.missing {
        0 => Ok(finish(&sweep, outcome, &folder)),
        _ => Ok(report_missing(&outcome, args.merge)),
    }
}

impl Args {
    fn options(&self, registry: &Registry) -> SweepOptions {
        SweepOptions {
            vary: self.vary.clone(),
            zip: self.zip.clone(),
            variants: self.variant.clone(),
            sample: self.sample,
            seeds: self.seeds,
            baseline: self.baseline.clone(),
            precision: self.precision.clone(),
            max_seeds: self.max_seeds,
            command: shell_line(&self.words(registry)),
            models_version: None,
        }
    }

    /// The command without what leaves the results as they are: where and how it is run.
    fn words(&self, registry: &Registry) -> Vec<String> {
        let mut words = self.scenario.words("sweep", registry);
        add_option(&mut words, "--variant", &self.variant);
        add_option(&mut words, "--vary", &self.vary);
        add_option(&mut words, "--zip", &self.zip);
        add_option(&mut words, "--sample", self.sample);
        add_option(&mut words, "--seeds", self.seeds);
        add_option(&mut words, "--baseline", &self.baseline);
        add_option(&mut words, "--precision", &self.precision);
        add_option(&mut words, "--max-seeds", self.max_seeds);
        words
    }

    fn submit(
        &self,
        folder: &Path,
        shards: &[Shard],
        registry: &Registry,
    ) -> Result<Status, Problems> {
        let mut command = self.words(registry);
        command[0] = super::program()?.to_string_lossy().into();
        add_option(&mut command, "--out", [folder.display()]);
        add_option(&mut command, "--jobs", self.jobs);
        let sbatch_options = SbatchOptions::new(&self.sbatch_options);
        warn(sbatch_options.doubt(shards).iter());
        let submission = Submission {
            folder,
            command: &command,
            has_jobs_option: self.jobs.is_some(),
            shards,
            sbatch_options: &sbatch_options,
        };
        let (array, merge) = submission.submit()?;
        print(format!(
            "Submitted shards {} as job {array}, and the merge as job {merge}.",
            slurm::array_indices(shards)
        ));
        print(format!("Scripts and logs: {}", folder.join(slurm::FOLDER).display()));
        Ok(Status::Done)
    }
}

fn list_cells(sweep: &Sweep) {
    let mut table = TextTable::new(["cell"].into_iter().chain(sweep.paths()));
    for (index, values) in sweep.cells().enumerate() {
        table.push([(index + 1).to_string().as_str()].into_iter().chain(values));
    }
    print(table.plain());
    let (cells, seeds) = (sweep.cells().len() as u64, sweep.seeds());
    note(format!(
        "{} × {} = {}",
        counted(cells, "cell"),
        counted(seeds, "seed"),
        counted(cells * seeds, "run")
    ));
}

fn report_missing(outcome: &SweepOutcome, is_merge: bool) -> Status {
    let mut missing = format!("{} still to do", counted(outcome.missing, "run"));
    if let Some(shard) = outcome.missing_shards.first() {
        missing += &format!(
            ", in shards {} of {}",
            slurm::array_indices(&outcome.missing_shards),
            shard.count()
        );
    }
    if !is_merge {
        note(format!("No tables yet: {missing}."));
        return Status::Done;
    }
    let problem = Problem::new(format!("the sweep is not complete: {missing}"));
    note(problem.help("the same command with `--slurm`, `--shard I/N` or neither runs only what is missing").to_string());
    Status::Failed
}

fn finish(sweep: &Sweep, mut outcome: SweepOutcome, folder: &Path) -> Status {
    // If every run failed there is no table, and the problems say why.
    let tables = report::sum_up(folder, sweep.precise_metric(), CELLS_SHOWN_MAX);
    print(tables.unwrap_or_default());
    let mut files = vec![sweep::RUNS, sweep::CELLS];
    if sweep.draw(folder, &mut outcome) {
        files.extend([results::REPORT, results::FIGURES]);
    }
    print(format!("\nResults: {} ({})", folder.display(), files.join(", ")));
    warn(outcome.problems.iter());
    if outcome.problems.has_errors() { Status::Failed } else { Status::Done }
}
