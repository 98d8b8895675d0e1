//! Schedulers that place tasks without offers: one public trait, and the shipped kinds.
//!
//! A [`Scheduler`] reads the [`Cluster`] and acts on it. The [`SchedulerDriver`] keeps that view
//! up to date, calls the scheduler back, and leaves [`Request`]s for whoever runs the tasks. The
//! kinds in `kinds` use only what users can use too.

mod agents;
mod cluster;
mod decisions;
mod draft;
mod driver;
mod gangs;
mod index;
mod kinds;
mod mistake;
mod model;
mod requests;
mod scheduler;
mod shortage;
mod state;
mod tenants;

pub use agents::{Agent, Presence, Room};
pub use cluster::Cluster;
pub use draft::Draft;
pub use driver::SchedulerDriver;
pub use kinds::{builtin_schedulers, kubernetes};
pub use mistake::Mistake;
pub use model::{MakeScheduler, SchedulerKind};
pub use requests::{Request, Timer};
pub use scheduler::{Feature, Scheduler};
pub use shortage::Shortage;
pub use state::{PlacedTask, State};
pub use tenants::{Role, Tenant, TenantId, TenantSetup};

// A shipped kind finds all that it is written against in this module.
pub use crate::engine::{Duration, Time};
pub use crate::machines::WorkId;
pub use crate::record::{AgentId, Counter, JobId, JobOutcome, RoleId, TaskOutcome, WaitCause};
pub use crate::resources::{Quantities, Resources, Scalar};
pub use crate::work::Job;
