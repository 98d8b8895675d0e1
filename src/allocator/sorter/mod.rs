//! Sorters: the order in which roles and frameworks are offered an agent.

mod contender;
mod hdrf;
mod simple;
mod view;

pub use contender::Contender;
pub(super) use view::SorterView;

/// Orders roles, and the frameworks within a role, by a key: the lowest is offered first.
///
/// Roles form a tree that is walked depth first, so a key is compared only with those of its
/// siblings. Ties go to the one with fewer grants so far, and then by name. Keys are asked for
/// afresh for each agent, and must follow from the contender alone: cycles that can offer nothing
/// are skipped, so a sorter cannot keep time itself. The contender gives the time and past use.
pub trait Sorter: Send {
    /// The key of a role or a framework. Mesos's is `dominant_share() / weight()`.
    fn key(&self, contender: &Contender<'_>) -> f64;

    /// Whether the keys depend on what frameworks are waiting to run. Only then is that tracked.
    fn wants_demand(&self) -> bool {
        false
    }

    /// Whether all roles that have frameworks are ordered in one list, whatever their parents.
    fn is_flat(&self) -> bool {
        false
    }
}

type Constructor = fn() -> Box<dyn Sorter>;

/// The built-in sorters, by name.
pub const SORTERS: &[(&str, Constructor)] = &[
    ("drf", || Box::new(simple::Drf)),
    ("random", || Box::new(simple::Random)),
    ("hdrf", || Box::new(hdrf::HierarchicalDrf)),
    ("asset", || Box::new(simple::Asset)),
    ("cpu-only", || Box::new(simple::SingleResource("cpus"))),
    ("mem-only", || Box::new(simple::SingleResource("mem"))),
    ("gpu-only", || Box::new(simple::SingleResource("gpus"))),
];
