//! Whole runs from scenario text, each under the conservation checker.

mod aurora;
mod budget;
mod deferral;
mod definitions;
mod failures;
mod figures;
mod models;
mod offers;
mod operations;
mod operators;
mod own_parts;
mod policies;
mod properties;
pub mod random;
pub mod schedulers;
pub mod shipped;
mod slack;
mod stuck;
mod traces;
mod trial;
mod usage;

pub use trial::{Line, Trial, problems_of, problems_with};
