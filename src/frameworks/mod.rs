//! The framework trait, and the built-in models that answer offers.

mod context;
mod decision;
mod demand;
mod driver;
mod footprint;
mod framework;
mod jobs;
mod model;
mod models;
mod ownership;
mod plan;
mod settings;

pub use context::{Context, Outbox, Timer};
pub use driver::FrameworkDriver;
pub use footprint::{Footprint, Site, with_executor};
pub use framework::Framework;
pub use model::{Findings, Model, NoSettings, Prepared};
pub use models::{Megabytes, builtin_models, gang_fails_on_loss};
pub use plan::Plan;
pub use settings::{FrameworkSettings, ModelSettings, OnMaintenance};

// A model finds all that it is written against in this module.
pub use crate::allocator::GrantSize;
pub use crate::record::Counter;
pub use crate::work::{Job, JobBook, JobKind, JobRules, Placement, Retry, Stop, Submission, Test};
