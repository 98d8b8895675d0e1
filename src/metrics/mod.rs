//! Observers that fold the records of a run into figures.
//!
//! Every time average is an exact integral of whole numbers. A record changes only the books that
//! it names; shares and fairness are recomputed once, when the clock moves on.

mod account;
mod agents;
mod amounts;
mod cluster;
mod custom;
mod digest;
mod excess;
mod fairness;
mod fragmentation;
mod gauge;
mod histogram;
mod ideal;
mod idle_tail;
mod incidents;
mod job;
mod ledger;
mod observer;
mod path;
mod period;
mod piece;
mod series;
mod summary;
mod tables;
#[cfg(test)]
mod tests;
mod view;
mod work;

pub use custom::{AttemptRecord, CUSTOM, CustomMetrics, JobRecord, Metric, RunRecord};
pub use digest::Digest;
pub use histogram::coarsen;
pub use job::slowdown;
pub use observer::{Metrics, MetricsSettings};
pub use path::{check_path, flatten, lookup};
pub use series::SeriesMemory;
pub use summary::FORMAT;
pub use tables::{
    ClusterPoint, Distribution, FairnessPoint, FrameworkRow, SharePoint, Tables, WaitBucket,
};
