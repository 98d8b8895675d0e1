//! `offersim verify`: replaying transcripts of real Mesos and Kubernetes.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Status, print};
use crate::input::{Problem, Problems};
use crate::registry::Registry;
use crate::transcript::{Transcript, Verdict};

/// Check offersim against transcripts of real Mesos and Kubernetes
///
/// Each transcript is replayed through the allocator, the master or the `kubernetes` scheduler that
/// `offersim run` uses, whichever it is of. The first result that differs is shown.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  offersim verify tests/transcripts")]
pub struct Args {
    /// Transcripts, plain or compressed, or folders to search for `.jsonl` files
    #[arg(value_name = "TRANSCRIPT", required = true)]
    paths: Vec<PathBuf>,
    /// Print the verdicts as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, _: &Registry) -> Result<Status, Problems> {
    let mut problems = Problems::default();
    let mut verdicts = Vec::new();
    for path in args.paths.iter().flat_map(|path| files_in(path)) {
        let replayed = path.and_then(|path| Ok((Transcript::read(&path)?.replay(&mut ())?, path)));
        match replayed {
            Ok((verdict, path)) => {
                if !args.json {
                    print(describe(&path, &verdict));
                }
                verdicts.push((path, verdict));
            }
            Err(problem) => problems.push(problem),
        }
    }
    let matched = verdicts.iter().filter(|(_, verdict)| verdict.difference.is_none()).count();
    let all = verdicts.len() + problems.iter().count();
    if args.json {
        let files = verdicts.iter().map(|(path, verdict)| {
            json!({
                "path": path.display().to_string(),
                "operations": verdict.operations,
                "offers": verdict.offers,
                "attempts": verdict.attempts,
                "difference": verdict.difference,
            })
        });
        let files: Vec<_> = files.collect();
        print(format!("{:#}", json!({ "total": all, "matched": matched, "transcripts": files })));
    } else if all > 1 {
        let offers = verdicts.iter().map(|(_, verdict)| verdict.offers).sum();
        let attempts = verdicts.iter().filter_map(|(_, verdict)| verdict.attempts);
        let counts = counts(offers, attempts.reduce(|sum, more| sum + more));
        print(format!("{matched} of {all} transcripts match, with {counts}"));
    }
    match (problems.is_empty(), matched == all) {
        (false, _) => Err(problems),
        (true, true) => Ok(Status::Done),
        (true, false) => Ok(Status::Failed),
    }
}

fn describe(path: &Path, verdict: &Verdict) -> String {
    let (path, operations) = (path.display(), verdict.operations);
    let counts = counts(verdict.offers, verdict.attempts);
    match &verdict.difference {
        None => format!("ok      {path}: {operations} operations, {counts}"),
        Some(difference) => format!("FAILED  {path}, {difference}"),
    }
}

/// Mesos makes offers, and Kubernetes makes attempts on pods.
fn counts(offers: usize, attempts: Option<usize>) -> String {
    match (offers, attempts) {
        (_, None) => format!("{offers} offers"),
        (0, Some(attempts)) => format!("{attempts} attempts"),
        (_, Some(attempts)) => format!("{offers} offers and {attempts} attempts"),
    }
}

/// The path itself, or the transcripts in and below a folder, in the order of their names.
fn files_in(path: &Path) -> Vec<Result<PathBuf, Problem>> {
    if !path.is_dir() {
        return vec![Ok(path.into())];
    }
    let mut found = Vec::new();
    match search(path, &mut found) {
        Err(error) => vec![Err(Problem::io("read", path, &error))],
        Ok(()) if found.is_empty() => {
            vec![Err(Problem::new("this folder has no `.jsonl` file").in_file(path))]
        }
        Ok(()) => {
            found.sort();
            found.into_iter().map(Ok).collect()
        }
    }
}

fn search(folder: &Path, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            search(&entry.path(), found)?;
        } else if entry.file_name().to_string_lossy().contains(".jsonl") {
            found.push(entry.path());
        }
    }
    Ok(())
}
