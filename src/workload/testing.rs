//! Opening traces and machine tables in tests, and showing what they give as text.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{
    Content, Durations, Job, MachineSettings, Reading, Source, Stage, Trace, TraceSettings,
    TracedJob, describe_jobs, describe_machines, read_machines,
};
use crate::input::{Document, Problems};

pub fn samples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/traces")
}

pub fn sample(name: &str) -> String {
    fs::read_to_string(samples().join(name)).unwrap()
}

/// The trace that these keys describe, on a cluster of 100 CPUs.
pub fn open_in(folder: &Path, keys: &str, seed: u64) -> Result<Trace, String> {
    let document = Document::parse("trace.toml", keys, folder).unwrap();
    let (table, mut problems) = (document.root(), Problems::default());
    let files = table.read(&mut problems);
    let (files, settings) = files
        .zip(table.read::<TraceSettings>(&mut problems))
        .ok_or_else(|| problems.to_string())?;
    table.finish(&mut problems);
    assert!(problems.is_empty(), "{problems}");
    Trace::open(&files, &settings, &table, seed, &"cpus:100".parse().unwrap(), false)
        .map_err(|problems| problems.to_string())
}

/// A trace of this text.
pub fn open(text: &str, keys: &str) -> Result<Trace, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("trace"), text).unwrap();
    open_in(folder.path(), &format!("path = 'trace'\n{keys}"), 1)
}

pub fn trace(name: &str, keys: &str) -> Trace {
    open(&sample(name), keys).unwrap()
}

pub fn lines_of(trace: &Trace) -> Vec<String> {
    let line = |TracedJob { job, links, .. }| match links.filter(|links| !links.parents.is_empty())
    {
        Some(links) => format!("{}, waits for {:?}", job_line(&job), links.parents),
        None => job_line(&job),
    };
    trace.jobs().map(|job| line(job.unwrap())).collect()
}

fn job_line(job: &Job) -> String {
    let rank = match (job.priority, job.production) {
        (0, false) => String::new(),
        (priority, false) => format!(" (priority {priority})"),
        (priority, true) => format!(" (priority {priority}, production)"),
    };
    let stages: Vec<_> = job.stages.iter().map(stage_words).collect();
    format!("{} {}{rank}: {}", job.at, job.label.as_deref().unwrap_or("-"), stages.join(", "))
}

fn stage_words(stage: &Stage) -> String {
    let shown = if matches!(stage.durations, Durations::Each(_)) { stage.tasks } else { 1 };
    let durations: Vec<_> =
        (0..shown).map(|task| stage.durations.get(task).unwrap().to_string()).collect();
    let after =
        if stage.after.is_empty() { String::new() } else { format!(" after {:?}", stage.after) };
    format!("{} x {} for {}{after}", stage.tasks, stage.resources, durations.join(" "))
}

/// A line for each agent of a sample table.
pub fn machines(name: &str, keys: &str) -> Vec<String> {
    let document =
        Document::parse("agents.toml", &format!("path = '{name}'\n{keys}"), samples()).unwrap();
    let settings: MachineSettings = document.root().read(&mut Problems::default()).unwrap();
    let files = document.root().read(&mut Problems::default()).unwrap();
    let agents = read_machines(&files, &settings, &document.root(), 1).unwrap().agents;
    let lines = agents.into_iter().map(|agent| {
        let attributes = agent.attributes.iter().map(|(name, value)| format!(" {name}={value}"));
        let changes = agent.changes.iter().filter(|(at, _)| at.as_micros() > 0).map(
            |(at, size)| match size {
                Some(size) => format!(", {at} {size}"),
                None => format!(", {at} gone"),
            },
        );
        format!(
            "{} {}{}",
            agent.name,
            agent.resources,
            attributes.chain(changes).collect::<String>()
        )
    });
    lines.collect()
}

/// What `offersim trace --json` says of files with these texts, and its warnings.
pub fn describe(texts: &[&str], reading: Reading) -> Result<(Value, String), String> {
    let folder = tempfile::tempdir().unwrap();
    for (number, text) in texts.iter().enumerate() {
        fs::write(folder.path().join(format!("part-{number}")), text).unwrap();
    }
    let described =
        Source::open(&[folder.path().into()], reading).and_then(|source| match source.content() {
            Content::Jobs => describe_jobs(source),
            Content::Machines => describe_machines(&source),
        });
    let (report, warnings) = described.map_err(|problem| problem.to_string())?;
    Ok((report, warnings.into_iter().collect::<Problems>().to_string()))
}

pub fn warnings_of(trace: &Trace) -> String {
    trace.warnings().iter().cloned().collect::<Problems>().to_string()
}
