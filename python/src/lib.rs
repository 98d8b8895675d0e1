//! The native half of the Python package. It converts values and lends references; all that
//! decides a result is in the `offersim` crate.

mod cluster;
mod context;
mod errors;
mod framework;
mod loan;
mod parts;
mod policy;
mod running;
mod scheduler;
mod sorter;
mod tenants;
mod values;
mod work;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        cluster::{Cluster, Draft},
        context::Context,
        policy::{Claim, Host, Pick, Round},
        running::{Study, convert, main, open, plot, reproduce, table},
        sorter::Contender,
        tenants::{PlacedTask, Role, Tenant},
        values::{Agent, Resources},
        work::{Job, JobId, Offer, OfferId, Placement, Plan, Stop, TaskId, TaskStatus, Work},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
