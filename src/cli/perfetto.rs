//! `offersim perfetto`: a run as a timeline for Perfetto.

use std::fs::{self, File};
use std::io::{BufWriter, Read};
use std::path::{Path, PathBuf};

use super::progress::Progress;
use super::run_args::RunArgs;
use super::table::counted;
use super::{Status, print};
use crate::explain::export_timeline;
use crate::input::{Problem, Problems};
use crate::registry::Registry;
use crate::results::Inputs;

/// Run a scenario and write its timeline for Perfetto
///
/// It has the tasks, offers and preemptions of each agent, and the share of each framework.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  offersim perfetto s.toml --set duration=10m --out s.json")]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,

    /// The file to write [default: out/NAME.perfetto.json]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Show also the offers that were declined at once, which are most of them
    #[arg(long)]
    every_offer: bool,
}

pub fn run(args: Args, registry: &Registry) -> Result<Status, Problems> {
    let progress = Progress::new();
    let scenario = args.run.load(registry)?;
    let path = args.out.unwrap_or_else(|| super::default_out(scenario.name(), ".perfetto.json"));
    Inputs::new(scenario.files_read()).check([path.clone()])?;
    if path.exists() && !is_timeline(&path) {
        let message = format!("{} is no timeline, so it is left as it is", path.display());
        return Err(Problem::new(message).help("choose a new file with `--out`").into());
    }
    let failed = |error| Problem::io("write", &path, &error);
    // An interrupted run must not leave half a file in the place of a whole one.
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    fs::create_dir_all(folder).map_err(failed)?;
    let draft =
        tempfile::Builder::new().make_in(folder, |path| File::create_new(path)).map_err(failed)?;
    let (file, draft) = draft.into_parts();
    let mut follow = |at| super::run::follow(&progress, at);
    let events = export_timeline(&scenario, BufWriter::new(file), args.every_offer, &mut follow)?;
    let events = events.map_err(failed)?;
    draft.persist(&path).map_err(|fault| failed(fault.error))?;
    progress.finish();
    print(format!(
        "Wrote {} to {}. Open it at https://ui.perfetto.dev.",
        counted(events, "event"),
        path.display()
    ));
    Ok(Status::Done)
}

/// Whether the file is empty, or begins as a timeline does.
fn is_timeline(path: &Path) -> bool {
    const OPENING: &str = "{\"traceEvents\"";
    let mut start = String::new();
    let read = |file: File| file.take(OPENING.len() as u64).read_to_string(&mut start);
    path.is_file() && File::open(path).and_then(read).is_ok() && OPENING.starts_with(&start)
}
