//! Ids, the records of what happened in a run, and the trait of those who observe them.

mod attempt;
mod catalog;
mod ids;
#[cfg(test)]
pub(crate) mod script;
mod stream;

pub use attempt::{Attempt, Run, Wait};
pub use catalog::{AgentEntry, Catalog, FrameworkEntry, KindEntry, RoleEntry};
pub use ids::{AgentId, FrameworkId, JobId, KindId, OfferId, RoleId, TaskId};
pub use stream::{
    Combine, Detail, Hold, HoldState, JobOutcome, Observer, OfferCounts, Party, Record, TaskOutcome,
};
