//! Slurm's accounting from `sacct --json`, which the REST service's replies share.

use std::marker::PhantomData;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::gpus::Gpus;
use super::overlap::Overlap;
use super::{is_live, replayed_seconds};
use crate::input::delimited::Fault;
use crate::input::{Encoding, JsonStream, Problem, excerpt};
use crate::workload::entry::{Entry, Part, estimate};
use crate::workload::formats::json_jobs::{Object, each_job};
use crate::workload::formats::{Format, Reader, Syntax, json_number, json_text};
use crate::workload::log::Intake;
use crate::workload::source::{Reading, Source, Tally};

pub static JSON: Format = Format::wide("sacct-json", Syntax::Json(fits), Reader::Jobs(read));

const KIND: &str = "the output of `sacct --json`";

/// `meta` may come last, and a job's steps may push its `tres` beyond the start of the file.
fn fits(start: &str) -> bool {
    let has = |key: &str| start.contains(&format!("\"{key}\""));
    let has_meta = has("meta") && (has("Slurm") || has("slurm"));
    has("jobs") && !has("subtime") && (has_meta || has("allocation_nodes") || has("tres"))
}

/// All but the jobs, which are streamed in a second pass.
#[derive(Deserialize)]
struct Reply {
    errors: Option<Vec<Value>>,
    #[serde(rename = "jobs")]
    _jobs: IgnoredAny,
}

fn read(source: &Source, intake: &mut Intake, tally: &mut Tally) -> Result<(), Problem> {
    let (mut overlap, reading) = (Overlap::new(), &source.reading);
    let encoding = reading.dialect.encoding;
    for file in &source.files {
        check_reply(&file.path, encoding, tally)?;
        each_job(&file.path, encoding, KIND, "job_id", tally, &mut |id, job, tally| {
            let field = |key: &str| text(job, &key.to_lowercase());
            let split = intake.split(reading.split_by.as_deref().map(field).as_deref())?;
            let kept = reading.kept_fields(field);
            let entry = Entry { split, kept, ..read_job(id, job, reading)? };
            let start = number(at(job, "time", "start")).unwrap_or(0.0);
            Ok(overlap.take(&text(job, "cluster"), start, &entry, tally)?)
        })?;
    }
    overlap.finish(intake, tally)
}

/// Insists that the file is one object with jobs, and passes on the first error that it holds.
fn check_reply(path: &Path, encoding: Option<Encoding>, tally: &mut Tally) -> Result<(), Problem> {
    let mut json = JsonStream::open_as(path, encoding)?;
    let errors = json.read(PhantomData::<Reply>, KIND)?.errors.unwrap_or_default();
    tally.warnings.extend(json.doubt());
    if let Some(error) = errors.first() {
        let mut words = ["description", "error"].into_iter().map(|key| json_text(&error[key]));
        let words = words.find(|words| !words.is_empty()).unwrap_or_else(|| error.to_string());
        let message =
            format!("Slurm reported an error, so jobs may be missing: {}", excerpt(&words));
        tally.warn(Problem::new(message).in_file(path).warning());
    }
    json.finish()
}

fn at<'a>(job: &'a Object, group: &str, key: &str) -> &'a Value {
    job.get(group).map_or(&Value::Null, |group| &group[key])
}

/// One of a job's own values, or else its association's.
fn text(job: &Object, key: &str) -> String {
    json_text(job.get(key).filter(|own| !own.is_null()).unwrap_or(at(job, "association", key)))
}

/// Later versions write some numbers as `{"set", "infinite", "number"}`.
fn number(value: &Value) -> Option<f64> {
    match value.get("number") {
        Some(_) if value["set"] == false || value["infinite"] == true => None,
        number => json_number(number.unwrap_or(value)),
    }
}

fn read_job(id: &str, job: &Object, reading: &Reading) -> Result<Entry, Fault> {
    let time = |key| number(at(job, "time", key));
    let Some(elapsed) = time("elapsed") else {
        let why =
            "it has no `time.elapsed`, as the jobs of `sacct` have and those of `squeue` lack";
        return Err(Fault::Malformed(why.into()));
    };
    let state = at(job, "state", "current");
    let states = state.as_array().map_or(std::slice::from_ref(state), Vec::as_slice);
    let is_live = states.iter().filter_map(Value::as_str).any(is_live)
        || time("end").is_none_or(|end| end == 0.0);
    let seconds = replayed_seconds(Some(elapsed), is_live, reading)?;
    let submit = time("submission").filter(|submit| *submit > 0.0);
    let submit = submit.ok_or(Fault::Skipped("no_submit"))?;
    let list = |key| at(job, "tres", key).as_array().filter(|list| !list.is_empty());
    let tres = list("allocated").or_else(|| list("requested")).map_or(&[][..], Vec::as_slice);
    let of_type = |kind: &'static str| {
        let entries = tres.iter().filter(move |entry| entry["type"] == kind);
        entries.filter_map(|entry| {
            Some((entry["name"].as_str().unwrap_or_default(), number(&entry["count"])?))
        })
    };
    let count = |kind| of_type(kind).map(|(_, count)| count).find(|count| *count > 0.0);
    let cpus = count("cpu").ok_or(Fault::Skipped("no_cpus"))?;
    let nodes = count("node").or_else(|| number(job.get("allocation_nodes")?)).unwrap_or(0.0);
    let gpus = Gpus::of(of_type("gres"));
    let part = Part::new(1, [cpus, count("mem").unwrap_or(0.0), gpus.count(), 0.0], seconds)?;
    Ok(Entry {
        priority: job.get("priority").and_then(number).unwrap_or(0.0),
        estimate: estimate(time("limit").map(|minutes| minutes * 60.0)),
        gpu_models: gpus.models(),
        ..Entry::new(id, submit, Part { nodes: nodes as u32, is_cut: is_live, ..part })?
    })
}
