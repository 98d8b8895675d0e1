//! The `jobs` of a JSON object, read one at a time.

use std::fmt;
use std::path::Path;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::json_text;
use crate::input::delimited::Fault;
use crate::input::{Encoding, JsonStream, Problem, excerpt};
use crate::workload::source::Tally;

pub type Object = Map<String, Value>;
/// Takes a job's id and the job.
type Take<'a> = &'a mut dyn FnMut(&str, &Object, &mut Tally) -> Result<(), Fault>;

/// Hands over each job of a file, and counts those that give nothing. `kind` says what the file
/// should be, and `id_key` is the key that names a job.
pub fn each_job(
    path: &Path,
    encoding: Option<Encoding>,
    kind: &str,
    id_key: &str,
    tally: &mut Tally,
    take: Take<'_>,
) -> Result<(), Problem> {
    let mut refusal = None;
    let mut count = |job: Object| {
        let id = job.get(id_key).map(json_text).unwrap_or_default();
        let outcome = take(&id, &job, tally);
        let locate = |problem: Problem| {
            let message = format!("job `{}`: {}", excerpt(&id), problem.message());
            problem.with_message(message).in_file(path)
        };
        refusal = tally.count_row(outcome, locate).err();
        refusal.is_none()
    };
    let outcome = JsonStream::open_as(path, encoding)?.read(EachJob(&mut count), kind);
    refusal.map_or(outcome, Err)
}

/// Hands over the items of `jobs`, until the function answers false.
struct EachJob<'a>(&'a mut dyn FnMut(Object) -> bool);
struct JobList<'a>(EachJob<'a>);

impl<'de> DeserializeSeed<'de> for EachJob<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for EachJob<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object with `jobs`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(key) = object.next_key::<String>()? {
            if key == "jobs" {
                object.next_value_seed(JobList(EachJob(&mut *self.0)))?;
            } else {
                object.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for JobList<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for JobList<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of jobs")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let Some(job) = list.next_element()? {
            if !(self.0.0)(job) {
                return Err(Error::custom("a job was refused"));
            }
        }
        Ok(())
    }
}
