//! A real log under Mesos and under `batch`, against AccaSim in the same run.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::measure::{Machine, shell_cpu_seconds};
use crate::table;
use crate::whole::{Case, beside_this};

pub fn run(_: &Machine) {
    let log = std::env::var_os("OFFERSIM_DATA")
        .map(|folder| Path::new(&folder).join("swf/KTH-SP2-1996.swf"));
    let Some(log) = log.and_then(|log| log.canonicalize().ok()) else {
        return println!("Skipped: OFFERSIM_DATA names no folder with swf/KTH-SP2-1996.swf.");
    };
    let Some(python) = python_with_accasim() else {
        return println!("Skipped: AccaSim could not be installed with `python3 -m venv` and pip.");
    };
    let [first_come, easy] = ["FirstInFirstOut", "EASYBackfilling"].map(|scheduler| {
        let folder = tempfile::tempdir().expect("a scratch folder is made");
        let paths = [python.as_path(), &beside_this("accasim_replay.py"), &log, folder.path()]
            .map(|path| path.display().to_string());
        let words = paths.iter().map(String::as_str).chain([scheduler]);
        shell_cpu_seconds(r#""$@" 2>&1"#, &words.collect::<Vec<_>>())
    });
    let gang = Case::named("log").with([format!("traces.log.path={}", log.display())]);
    let batch = |backfill: &str| {
        gang.with(["scheduler=batch".into(), format!("schedulers.batch.backfill={backfill}")])
    };
    let cases = [
        ("a `gang` on Mesos, first come", gang.clone(), first_come),
        ("`batch`, first come", batch("none"), first_come),
        ("`batch`, EASY", batch("easy"), easy),
    ];
    let row = |(name, case, theirs): (&str, Case, f64)| {
        let run = case.run();
        vec![
            name.into(),
            format!("{:.0}", run.figure("job_wait_seconds.mean")),
            format!("{:.0}", run.a_second("jobs.finished")),
            format!("{:.0}", run.figure("jobs.finished") / theirs),
            format!("{:.0}×", theirs / run.cpu_seconds),
        ]
    };
    let header = ["KTH-SP2 on 100 agents", "mean wait, s", "jobs a second", "AccaSim's", "speed"];
    table::print(&header, &cases.map(row));
}

fn python_with_accasim() -> Option<PathBuf> {
    let environment = Path::new(env!("CARGO_TARGET_TMPDIR")).join("accasim");
    let python = environment.join("bin/python");
    let succeeds =
        |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    let is_ready = succeeds(Command::new("python3").args(["-m", "venv"]).arg(&environment))
        && succeeds(Command::new(&python).args(["-m", "pip", "install", "accasim==1.1.3"]));
    is_ready.then_some(python)
}
