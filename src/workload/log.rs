//! The first pass over a trace: its usable jobs as the file states them, sorted by time.

use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde_json::{Map, Value};

use super::columns::known_value;
use super::entry::Entry;
use super::facts::Facts;
use super::formats::Reader;
use super::source::{Source, Tally};
use super::spool::{Sorter, Spool};
use crate::engine::Time;
use crate::input::{Problem, excerpt};

const MOST_SPLIT_VALUES: usize = 100_000;
const LONGEST_SPLIT_VALUE: usize = 1000;

/// Where a format's reader puts the jobs that it finds, in any order.
pub struct Intake {
    sorter: Sorter,
    facts: Facts,
    split_values: IndexSet<String, FxBuildHasher>,
}

impl Intake {
    /// The number of a row's split value; 0 without a split.
    pub fn split(&mut self, value: Option<&str>) -> Result<u32, Problem> {
        let Some(value) = value else { return Ok(0) };
        let value = known_value(value).unwrap_or("unknown");
        if let Some(index) = self.split_values.get_index_of(value) {
            return Ok(index as u32);
        } else if value.len() > LONGEST_SPLIT_VALUE {
            let message = format!(
                "`{}` is too long to split by; the limit is {LONGEST_SPLIT_VALUE} bytes",
                excerpt(value)
            );
            return Err(Problem::new(message));
        } else if self.split_values.len() == MOST_SPLIT_VALUES {
            return Err(Problem::new(format!(
                "the column to split by has more than {MOST_SPLIT_VALUES} values"
            ))
            .help(
                "each value makes a framework; split by a column such as the user or the queue",
            ));
        }
        Ok(self.split_values.insert_full(value.into()).0 as u32)
    }

    /// Takes a job. Jobs of one instant keep the order in which they are pushed.
    pub fn push(&mut self, entry: &Entry) -> Result<(), Problem> {
        self.push_ranked(entry, 0)
    }

    /// Takes a job that goes after those of the same instant and a lower rank.
    pub fn push_ranked(&mut self, entry: &Entry, rank: u64) -> Result<(), Problem> {
        self.facts.add(entry);
        self.sorter.push((entry.submit.as_micros(), rank), |bytes| entry.pack(bytes))
    }

    /// Notes the time of a row that joined an earlier job.
    pub fn saw_submit(&mut self, submit: Time) {
        self.facts.saw_submit(submit);
    }
}

/// A trace after its first pass. It does not depend on the seed, the cluster or any transformation.
#[derive(Debug)]
pub struct Log {
    pub source: Source,
    pub tally: Tally,
    pub facts: Facts,
    /// By the number that entries have for them.
    pub split_values: Vec<String>,
    spool: Spool,
}

impl Log {
    /// Reads a source of jobs, unless it was read lately: a sweep opens one trace for every cell.
    /// Sources compare by the digests of their files, so nothing stale is ever returned.
    pub fn shared(source: Source) -> Result<Arc<Self>, Problem> {
        const KEPT: usize = 8;
        static RECENT: Mutex<Vec<Arc<Log>>> = Mutex::new(Vec::new());
        // The lock is held while reading, so that parallel cells wait for one pass.
        let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        let log = match recent.iter().position(|log| log.source == source) {
            Some(index) => recent.remove(index),
            None => Arc::new(Self::read(source)?),
        };
        recent.insert(0, log.clone());
        recent.truncate(KEPT);
        Ok(log)
    }

    pub fn read(source: Source) -> Result<Self, Problem> {
        let mut intake = Intake {
            sorter: Sorter::new(),
            facts: Facts::default(),
            split_values: IndexSet::default(),
        };
        let mut tally = Tally::default();
        if let Reader::Jobs(read) = source.format.reader {
            read(&source, &mut intake, &mut tally)?;
        }
        tally.close()?;
        intake.facts.count_alterations(&mut tally.altered);
        let doubts = intake.facts.doubts(&tally.skipped, source.format.has_free_units);
        tally.warnings.extend(doubts.into_iter().map(|doubt| source.locate(doubt).warning()));
        let split_values = intake.split_values.into_iter().collect();
        Ok(Self {
            source,
            tally,
            facts: intake.facts,
            split_values,
            spool: intake.sorter.finish()?,
        })
    }

    /// The jobs in time order.
    pub fn entries(&self) -> impl Iterator<Item = Result<Entry, Problem>> + Send + use<> {
        let mut reader = self.spool.reader();
        std::iter::from_fn(move || {
            let record = reader.next_record().transpose()?;
            Some(record.map(|((micros, _), mut record)| {
                Entry::unpack(Time::from_micros(micros), &mut record)
            }))
        })
    }

    /// What the files hold, before any transformation.
    pub fn report(&self) -> Map<String, Value> {
        let mut report = self.source.report();
        let figures = [
            ("kind", "workload".into()),
            ("rows", self.tally.rows.into()),
            ("usable", self.facts.usable.into()),
            ("skipped", self.tally.skipped.to_json()),
            ("altered", self.tally.altered.to_json()),
        ];
        let figures = figures.into_iter().chain(self.facts.figures());
        report.extend(figures.map(|(name, value): (&str, Value)| (name.into(), value)));
        report.extend(self.tally.extras.clone());
        report
    }
}
