//! Generators and trace readers, each a stream of jobs, and machine tables.

mod columns;
mod entry;
mod facts;
mod formats;
mod generator;
mod job;
mod log;
mod machines;
mod pack;
mod source;
mod spool;
#[cfg(test)]
mod testing;
mod trace;
mod units;

pub(crate) use columns::JobColumns;
pub(crate) use entry::Links;
pub(crate) use formats::Content;
pub(crate) use generator::{Generator, JobSettings};
pub use job::{Durations, Job, Stage};
pub(crate) use machines::{Machine, MachineSettings, describe_machines, read_machines};
pub(crate) use source::{FileSettings, Reading, Source, expand_paths};
pub(crate) use trace::{Trace, TraceSettings, TracedJob, describe_jobs};
