//! `offersim reproduce`: runs a result folder again and compares the digests.

use std::num::NonZero;
use std::path::PathBuf;

use super::progress::Progress;
use super::table::counted;
use super::{Status, print, warn};
use crate::input::Problems;
use crate::registry::Registry;
use crate::sweep::{Recorded, Reproduction};

/// Run a result folder again, wherever it now lies, and compare the digests
///
/// It writes nothing. The exit status is 0 if every digest agrees, and 1 if not.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  offersim reproduce out/s
  offersim reproduce out/s-sweep --seed 1 --inputs ~/traces")]
pub struct Args {
    /// The folder of a run or of a sweep
    #[arg(value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    folder: PathBuf,

    /// Look for the traces and machine tables in this folder first
    #[arg(long, value_name = "DIR")]
    inputs: Option<PathBuf>,

    /// Only the cells of the sweep that have this value; may be repeated
    #[arg(long = "where", value_name = "PATH=VALUE")]
    cell: Vec<String>,

    /// Only the runs of this seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// Runs at a time [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

pub fn run(args: Args, registry: &Registry) -> Result<Status, Problems> {
    let mut recorded = Recorded::open(&args.folder, args.inputs.as_deref())?;
    recorded.narrow(&args.cell, args.seed)?;
    let progress = Progress::new();
    let Reproduction { runs, differing, problems } =
        recorded.reproduce(registry, args.jobs, None, &|runs| progress.follow(runs))?;
    progress.finish();
    warn(problems.iter());
    let (folder, runs) = (args.folder.display(), counted(runs, "run"));
    if differing > 0 {
        print(format!("{folder} does not reproduce: the digest differs in {differing} of {runs}."));
        return Ok(Status::Failed);
    }
    print(format!("{folder} reproduces: {runs} gave the recorded digest."));
    Ok(Status::Done)
}
