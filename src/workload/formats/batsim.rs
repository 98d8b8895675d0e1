//! Batsim's JSON workloads, up to version 5.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::json_jobs::each_job;
use super::{Format, Reader, Syntax, json_number, json_text};
use crate::input::delimited::Fault;
use crate::input::{JsonStream, Problem, excerpt};
use crate::workload::entry::{Entry, Part, estimate};
use crate::workload::log::Intake;
use crate::workload::source::{Reading, Source, Tally};

pub static JOBS: Format = Format::wide("batsim", Syntax::Json(fits), Reader::Jobs(read));

const KIND: &str = "a Batsim workload";
const DEEPEST_SEQUENCE: usize = 100;

fn fits(start: &str) -> bool {
    let has = |key: &str| start.contains(&format!("\"{key}\""));
    has("nb_res") || has("subtime") || (has("profiles") && has("type") && !has("slaves"))
}

/// All but the jobs, which may come first and are streamed in a second pass.
#[derive(Deserialize)]
struct Preamble {
    nb_res: Option<Value>,
    profiles: BTreeMap<String, Profile>,
    #[serde(rename = "jobs")]
    _jobs: IgnoredAny,
}

#[derive(Deserialize)]
struct Profile {
    #[serde(rename = "type")]
    kind: Option<String>,
    delay: Option<Value>,
    seq: Option<Vec<Value>>,
    repeat: Option<Value>,
    nb: Option<Value>,
    ret: Option<Value>,
}

/// Works out how long profiles take, each once.
struct Profiles {
    stated: BTreeMap<String, Profile>,
    known: BTreeMap<String, Length>,
}

#[derive(Clone)]
enum Length {
    /// `fails` says whether its return code is other than zero.
    Known {
        seconds: f64,
        fails: bool,
    },
    NeedsPlatform,
    Malformed(String),
}

impl Profiles {
    fn length(&mut self, name: &str, depth: usize) -> Result<Length, Problem> {
        if let Some(length) = self.known.get(name) {
            return Ok(length.clone());
        }
        let malformed =
            |fault: &str| Length::Malformed(format!("the profile `{}` {fault}", excerpt(name)));
        let Some(profile) = self.stated.get(name) else {
            return Ok(malformed("does not exist"));
        };
        if depth > DEEPEST_SEQUENCE {
            let name = excerpt(name);
            return Err(Problem::new(format!(
                "the profile `{name}` holds itself, or is nested over {DEEPEST_SEQUENCE} deep"
            )));
        }
        let fails = profile.ret.as_ref().and_then(json_number).is_some_and(|code| code != 0.0);
        let length = match profile.kind.as_deref().map(|kind| kind.trim().to_lowercase()).as_deref()
        {
            None => malformed("has no `type`"),
            Some("delay" | "delayprofile") => {
                profile.delay.as_ref().and_then(json_number).map_or_else(
                    || malformed("has no `delay`"),
                    |seconds| Length::Known { seconds, fails },
                )
            }
            Some("composed" | "sequentialcompositionprofile") => {
                let repeat =
                    profile.repeat.as_ref().or(profile.nb.as_ref()).map_or(Some(1.0), json_number);
                match (repeat, &profile.seq) {
                    (Some(repeat), Some(names)) => {
                        let names: Vec<_> = names.iter().map(json_text).collect();
                        self.sequence(&names, repeat, fails, depth)?
                    }
                    _ => malformed("needs a `seq`, and a number as its `repeat`"),
                }
            }
            Some(_) => Length::NeedsPlatform,
        };
        self.known.insert(name.into(), length.clone());
        Ok(length)
    }

    /// The first step that fails ends the sequence, and all its repeats.
    fn sequence(
        &mut self,
        names: &[String],
        repeat: f64,
        fails: bool,
        depth: usize,
    ) -> Result<Length, Problem> {
        let mut total = 0.0;
        for name in names {
            match self.length(name, depth + 1)? {
                Length::Known { seconds, fails: true } if repeat > 0.0 => {
                    return Ok(Length::Known { seconds: total + seconds, fails: true });
                }
                Length::Known { seconds, .. } => total += seconds,
                other => return Ok(other),
            }
        }
        Ok(Length::Known { seconds: (total.clamp(0.0, f64::MAX) * repeat).min(f64::MAX), fails })
    }
}

fn read(source: &Source, intake: &mut Intake, tally: &mut Tally) -> Result<(), Problem> {
    for file in &source.files {
        read_file(&file.path, &source.reading, intake, tally)?;
    }
    tally.set_extra("cut_by_walltime", tally.altered.get("cut_by_walltime"));
    Ok(())
}

fn read_file(
    path: &Path,
    reading: &Reading,
    intake: &mut Intake,
    tally: &mut Tally,
) -> Result<(), Problem> {
    let (split_by, encoding) = (reading.split_by.as_deref(), reading.dialect.encoding);
    let mut json = JsonStream::open_as(path, encoding)?;
    let preamble = json.read(PhantomData::<Preamble>, KIND)?;
    tally.warnings.extend(json.doubt());
    json.finish()?;
    tally.set_extra(
        "nb_res",
        preamble.nb_res.as_ref().and_then(json_number).map(|count| count as u64),
    );
    let mut profiles = Profiles { stated: preamble.profiles, known: BTreeMap::new() };
    each_job(path, encoding, KIND, "id", tally, &mut |id, job, tally| {
        let entry = read_job(id, job, &mut profiles, tally)?;
        let field = |key: &str| job.get(key).map(json_text).unwrap_or_default();
        let split = intake.split(split_by.map(field).as_deref())?;
        Ok(intake.push(&Entry { split, kept: reading.kept_fields(field), ..entry })?)
    })
}

fn read_job(
    id: &str,
    job: &Map<String, Value>,
    profiles: &mut Profiles,
    tally: &mut Tally,
) -> Result<Entry, Fault> {
    let number = |key| {
        job.get(key)
            .and_then(json_number)
            .ok_or_else(|| Fault::Malformed(format!("`{key}` is not a number")))
    };
    let (submit, cpus) = (number("subtime")?, number("res")?);
    let walltime =
        if job.get("walltime").is_none_or(Value::is_null) { 0.0 } else { number("walltime")? };
    let seconds =
        match profiles.length(&job.get("profile").map(json_text).unwrap_or_default(), 0)? {
            Length::Known { seconds, .. } => seconds,
            Length::NeedsPlatform => return Err(Fault::Skipped("needs_platform")),
            Length::Malformed(why) => return Err(Fault::Malformed(why)),
        };
    if seconds <= 0.0 {
        return Err(Fault::Skipped("no_runtime"));
    } else if submit < 0.0 {
        return Err(Fault::Skipped("no_submit"));
    } else if cpus <= 0.0 {
        return Err(Fault::Skipped("no_cpus"));
    }
    let is_cut = walltime > 0.0 && walltime < seconds;
    tally.altered.add("cut_by_walltime", is_cut.into());
    let part = Part::new(1, [cpus, 0.0, 0.0, 0.0], if is_cut { walltime } else { seconds })?;
    Ok(Entry { estimate: estimate(Some(walltime)), ..Entry::new(id, submit, part)? })
}
