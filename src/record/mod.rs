//! Ids, the records of what happened in a run, and the trait of those who observe them.
//!
//! Records have two levels. *Holds* are the master's view of who has which resources. *Jobs* and
//! *tasks* are the frameworks' view; a task keeps its number over all its attempts, and may run
//! inside an executor that the master sees as one hold. The job book states each attempt whole, in
//! one record: when it stops, or when its job or the run ends before it does.

mod attempt;
mod catalog;
mod counter;
mod detail;
mod ids;
mod offer;
#[cfg(test)]
pub(crate) mod script;
mod sink;
mod stream;
mod task_state;

pub use attempt::{Attempt, Run, Wait};
pub use catalog::{AgentEntry, Catalog, FrameworkEntry, KindEntry, RoleEntry};
pub use counter::{Combine, Counter};
pub use detail::{Detail, FrameworkEvent, LogLine, OfferEvent, OperationKind};
pub use ids::{AgentId, FrameworkId, JobId, KindId, OfferId, RoleId, TaskId};
pub use offer::{HoldChange, Offer};
pub use sink::Sink;
pub use stream::{
    Hold, HoldState, JobOutcome, Observer, OfferCounts, Party, Record, TaskOutcome, WaitCause,
};
pub use task_state::{Reason, TaskState};
