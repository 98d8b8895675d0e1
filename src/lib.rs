//! A deterministic simulator of Apache Mesos's allocation and offers.
//!
//! Read a [`Scenario`] and run it, or make a [`Sweep`] of it. To add a model of your own, implement
//! a trait of [`framework`] or [`policy`], put it in a [`Registry`], and hand that to [`main`]: your
//! program then has the whole `offersim` command line.
//!
//! Every release keeps what these pages show, but for the implementations of `JsonSchema`, which
//! serve `offersim schema`.

// The command line and the figures are the only callers of some of the core's functions.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod allocator;
mod api;
mod checks;
#[cfg(feature = "cli")]
mod cli;
mod engine;
mod explain;
mod frameworks;
mod import;
mod input;
mod machines;
mod master;
mod metrics;
mod network;
mod record;
mod registry;
#[cfg(feature = "figures")]
mod report;
mod resources;
mod results;
mod scenario;
mod schedulers;
mod simulation;
mod sweep;
#[cfg(test)]
mod testing;
mod transcript;
mod work;
mod workload;

#[cfg(feature = "figures")]
pub use api::Results;
pub use api::{RunOptions, RunOutcome};
#[cfg(feature = "cli")]
pub use cli::{main, main_with_arguments};
pub use engine::{Duration, Stream, Time};
pub use input::{Document, Problem, Problems};
pub use registry::Registry;
pub use resources::{Entry, Quantities, Reservation, Resources, Revocable, Scalar, Tenure, Value};
pub use scenario::Scenario;
pub use simulation::Progress as RunProgress;
pub use sweep::{Shard, Sweep, SweepOptions, SweepOutcome, SweepProgress};

/// What a framework model of your own is written against.
pub mod framework {
    pub use crate::allocator::{AgentInfo, Attributes};
    pub use crate::frameworks::{
        Context, Counter, Framework, Job, JobBook, NoSettings, Placement, Plan, Retry, Stop,
    };
    pub use crate::machines::{Executor, Task, TaskStatus, WorkId};
    pub use crate::master::{Offer, Operation, Unavailability};
    pub use crate::record::{
        AgentId, JobId, JobOutcome, OfferId, Reason, RoleId, TaskId, TaskOutcome, TaskState,
    };
}

/// What a scheduler of your own, which places tasks without offers, is written against.
pub mod scheduler {
    pub use crate::allocator::{AgentInfo, Attributes};
    pub use crate::frameworks::NoSettings;
    pub use crate::machines::WorkId;
    pub use crate::record::{AgentId, Counter, JobId, JobOutcome, RoleId, TaskOutcome, WaitCause};
    pub use crate::schedulers::{
        Agent, Cluster, Draft, Feature, Mistake, PlacedTask, Role, Room, Scheduler, Tenant,
        TenantId,
    };
    pub use crate::work::{Job, JobBook};
}

/// What a sorter or a policy of your own is written against.
pub mod policy {
    pub use crate::allocator::{Claim, Contender, Host, Pick, Policy, Round, Sorter};
    pub use crate::record::{AgentId, FrameworkId};
}

/// What a metric of your own is written against.
pub mod metric {
    pub use crate::metrics::{AttemptRecord, JobRecord, Metric, RunRecord};
    pub use crate::record::{JobId, JobOutcome, TaskOutcome};
}

#[cfg(doctest)]
#[doc = include_str!("../docs/extending.md")]
struct Extending;

/// What the benchmarks, the fuzzers and the Python package need. It is outside the promise of compatibility.
#[doc(hidden)]
pub mod internals {
    #[cfg(feature = "cli")]
    pub use crate::cli::embedded::{Drawing, convert, plot, table};
    pub use crate::engine::EventQueue;
    pub use crate::registry::OwnPart;
    pub use crate::sweep::{Recorded, Reproduction};
    pub use crate::transcript::{Stopwatch, Transcript};

    /// Reads a top-level key as a duration.
    pub fn duration_at(document: &crate::Document, key: &str) -> Option<crate::Duration> {
        document.root().get(key, &mut crate::Problems::default())
    }
}
