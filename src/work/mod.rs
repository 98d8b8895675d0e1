//! The job book: which tasks are pending or running, with their stages, retries and constraints.
//!
//! It knows nothing of how tasks get placed. Whoever places them keeps a [`JobBook`] for each
//! tenant, and changes it through a [`Driver`], which gives the book the time and carries out what
//! it asks for.

mod activity;
mod attempts;
mod book;
mod constraints;
mod driver;
mod history;
mod job;
mod jobs;
mod lifecycle;
mod memory;
mod queue;
mod rules;
mod stage;

pub use activity::Activity;
pub use attempts::{Retry, Stop};
pub use book::{BookSettings, JobBook, News, Order};
pub use constraints::{Constraint, Spread, Test};
pub use driver::{BookTimer, Driver};
pub use history::report_unfinished;
pub use job::{Job, Placement};
pub use lifecycle::Submission;
pub use memory::{JobSize, WorkMemory};
pub use queue::Cursor;
pub use rules::{JobKind, JobRules, Recovery};
