//! A job as a file states it, and its form in a spool.

use smallvec::{SmallVec, smallvec};

use super::columns::KeptFields;
use super::job::MOST_TASKS;
use super::pack::{Pack, Unpacker};
use super::units::Amounts;
use crate::engine::{Duration, Time};
use crate::input::Problem;
use crate::input::delimited::Fault;

/// The most rows that one job or one workflow may gather, as they are in memory together.
pub const MOST_PARTS: usize = 1_000_000;

/// A job as a file states it.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// On the file's own clock.
    pub submit: Time,
    pub label: String,
    pub priority: f64,
    pub production: bool,
    pub estimate: Option<Duration>,
    /// The number of its value in the column to split by.
    pub split: u32,
    pub kept: KeptFields,
    /// The models of GPU that it accepts, joined by `|`; empty for any.
    pub gpu_models: String,
    pub links: Option<Links>,
    pub parts: SmallVec<[Part; 1]>,
}

/// How a job depends on others of its trace. Its parents come before it in time order.
#[derive(Clone, Debug, Default)]
pub struct Links {
    /// What its children know it by.
    pub number: u64,
    /// The same for all jobs that dependencies connect.
    pub family: u64,
    /// How many jobs wait for it.
    pub children: u32,
    /// The time from the end of its last parent to its submission.
    pub pause: Duration,
    pub parents: Vec<u64>,
}

/// What one usable row asks for.
#[derive(Clone, Debug)]
pub struct Part {
    /// How many tasks; 1 in a format of wide jobs.
    pub count: u32,
    /// For each task; for the whole job in a format of wide jobs.
    pub amounts: Amounts,
    /// How many machines its amounts are spread over; 0 if unknown.
    pub nodes: u32,
    pub duration: Duration,
    /// Whether the file has no CPUs, so that each task gets one.
    pub lacks_cpus: bool,
    /// Whether it began before the trace or outlived it, and is cut to the trace's ends.
    pub is_cut: bool,
    /// The earlier parts that must finish first.
    pub after: Vec<u32>,
}

impl Part {
    /// Negative amounts, which stand for unknown ones, become zero.
    pub fn new(count: u64, amounts: Amounts, seconds: f64) -> Result<Self, Fault> {
        let too_many =
            || Problem::new(format!("this job has {count} tasks, above the limit of {MOST_TASKS}"));
        Ok(Self {
            count: count
                .try_into()
                .ok()
                .filter(|count| *count <= MOST_TASKS)
                .ok_or_else(too_many)?,
            amounts: amounts.map(|amount| amount.clamp(0.0, 1e18)),
            nodes: 0,
            duration: span(seconds)?.max(Duration::from_micros(1)),
            lacks_cpus: false,
            is_cut: false,
            after: Vec::new(),
        })
    }
}

/// Seconds from a file, which must fit the clock.
pub fn span(seconds: f64) -> Result<Duration, Problem> {
    if seconds <= Duration::LONGEST.as_secs_f64() {
        return Ok(Duration::from_secs_f64(seconds));
    }
    Err(Problem::new(format!("a time of {seconds:e} seconds is beyond the limit of 1000 years"))
        .help("mend or remove this row; if a plain CSV does not count in seconds, set `time_unit`"))
}

/// A user's estimate, unless it is unknown or stands for no limit.
pub fn estimate(seconds: Option<f64>) -> Option<Duration> {
    span(seconds.filter(|seconds| *seconds > 0.0)?).ok()
}

impl Entry {
    /// A job of one row.
    pub fn new(label: &str, submit_seconds: f64, part: Part) -> Result<Self, Fault> {
        let submit = Time::ZERO + span(submit_seconds)?;
        Ok(Self { submit, label: label.into(), parts: smallvec![part], ..Self::default() })
    }

    /// All but the time, which the spool's key holds.
    pub fn pack(&self, bytes: &mut Vec<u8>) {
        bytes.put_text(&self.label);
        let estimate = self.estimate.map_or(0, Duration::as_micros);
        bytes.put_number(self.priority);
        for number in [self.production.into(), estimate, self.split.into()] {
            bytes.put_whole(number);
        }
        self.kept.pack(bytes);
        bytes.put_text(&self.gpu_models);
        bytes.put_whole(self.links.is_some().into());
        self.links.iter().for_each(|links| links.pack(bytes));
        bytes.put_whole(self.parts.len() as u64);
        for part in &self.parts {
            part.pack(bytes);
        }
    }

    pub fn unpack(submit: Time, record: &mut Unpacker<'_>) -> Self {
        Self {
            submit,
            label: record.text(),
            priority: record.number(),
            production: record.whole() == 1,
            estimate: Some(Duration::from_micros(record.whole()))
                .filter(|estimate| !estimate.is_zero()),
            split: record.whole() as u32,
            kept: KeptFields::unpack(record),
            gpu_models: record.text(),
            links: (record.whole() == 1).then(|| Links::unpack(record)),
            parts: (0..record.whole()).map(|_| Part::unpack(record)).collect(),
        }
    }
}

impl Part {
    fn pack(&self, bytes: &mut Vec<u8>) {
        bytes.put_whole(self.count.into());
        self.amounts.into_iter().for_each(|amount| bytes.put_number(amount));
        [self.nodes.into(), self.duration.as_micros(), self.lacks_cpus.into(), self.is_cut.into()]
            .into_iter()
            .chain([self.after.len() as u64])
            .chain(self.after.iter().map(|part| (*part).into()))
            .for_each(|number| bytes.put_whole(number));
    }

    fn unpack(record: &mut Unpacker<'_>) -> Self {
        Self {
            count: record.whole() as u32,
            amounts: std::array::from_fn(|_| record.number()),
            nodes: record.whole() as u32,
            duration: Duration::from_micros(record.whole()),
            lacks_cpus: record.whole() == 1,
            is_cut: record.whole() == 1,
            after: (0..record.whole()).map(|_| record.whole() as u32).collect(),
        }
    }
}

impl Links {
    fn pack(&self, bytes: &mut Vec<u8>) {
        [self.number, self.family, self.children.into(), self.pause.as_micros()]
            .into_iter()
            .chain([self.parents.len() as u64])
            .chain(self.parents.iter().copied())
            .for_each(|number| bytes.put_whole(number));
    }

    fn unpack(record: &mut Unpacker<'_>) -> Self {
        Self {
            number: record.whole(),
            family: record.whole(),
            children: record.whole() as u32,
            pause: Duration::from_micros(record.whole()),
            parents: (0..record.whole()).map(|_| record.whole()).collect(),
        }
    }
}
