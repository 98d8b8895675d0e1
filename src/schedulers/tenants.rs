//! Tenants and their roles, with what each holds, waits for and has used.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::engine::{Duration, Time};
use crate::machines::WorkId;
use crate::record::{RoleEntry, RoleId};
use crate::resources::{Limits, Quantities, Revocable, UseMeter};
use crate::work::{BookSettings, JobBook, Order};

/// A tenant is a framework of the scenario, or one copy of it.
pub use crate::record::FrameworkId as TenantId;

/// What a scenario says of a tenant.
#[derive(Clone)]
pub struct TenantSetup {
    pub name: String,
    pub role: RoleId,
    pub order: Order,
    pub has_gangs: bool,
    pub job_decision_time: Duration,
    pub task_decision_time: Duration,
}

/// An owner of jobs.
pub struct Tenant {
    id: TenantId,
    pub(super) setup: TenantSetup,
    pub(super) book: JobBook,
    /// Until its `start`, its jobs are kept from the scheduler.
    pub(super) has_started: bool,
    pub(super) tasks: IndexSet<WorkId, FxBuildHasher>,
    pub(super) held: Quantities,
    pub(super) pending: Quantities,
    pub(super) used: UseMeter,
}

impl Tenant {
    pub(super) fn new(id: TenantId, setup: TenantSetup) -> Self {
        let book = JobBook::new(BookSettings {
            framework: id,
            order: setup.order,
            revocable: Revocable::Never,
            fit_depends_on_duration: false,
        });
        let (held, pending, used, tasks) = Default::default();
        Self { id, setup, book, has_started: false, tasks, held, pending, used }
    }

    /// Its id.
    pub fn id(&self) -> TenantId {
        self.id
    }

    /// Its name; a copy's own, such as `batch-3`.
    pub fn name(&self) -> &str {
        &self.setup.name
    }

    /// Its role, which has its weight and its quota.
    pub fn role(&self) -> RoleId {
        self.setup.role
    }

    /// Its jobs that have not ended. A pending task may be placed only while
    /// [`Cluster::is_waiting`](super::Cluster::is_waiting) holds of its job.
    pub fn jobs(&self) -> &JobBook {
        &self.book
    }

    /// Its tasks that are placed, in an order that repeats but has no meaning.
    pub fn tasks(&self) -> impl ExactSizeIterator<Item = WorkId> {
        self.tasks.iter().copied()
    }

    /// What its placed tasks hold.
    pub fn held(&self) -> &Quantities {
        &self.held
    }

    /// What the pending tasks of its waiting jobs ask for.
    pub fn pending(&self) -> &Quantities {
        &self.pending
    }

    /// The resource-seconds of one resource that it has held by this time, which is the present.
    pub fn used(&self, resource: &str, now: Time) -> f64 {
        self.used.seconds(resource, &self.held, now)
    }
}

/// A node in the tree of roles. Its sums include the roles below it.
pub struct Role {
    id: RoleId,
    entry: RoleEntry,
    pub(super) weight: f64,
    pub(super) guarantee: Quantities,
    pub(super) limit: Limits,
    pub(super) held: Quantities,
    pub(super) pending: Quantities,
}

impl Role {
    pub(super) fn new(id: RoleId, entry: RoleEntry) -> Self {
        let (guarantee, limit, held, pending) = Default::default();
        Self { id, entry, weight: 1.0, guarantee, limit, held, pending }
    }

    /// Its id, which is higher than its parent's.
    pub fn id(&self) -> RoleId {
        self.id
    }

    /// Its whole name, such as `eng/ml`.
    pub fn name(&self) -> &str {
        &self.entry.name
    }

    /// The role above it.
    pub fn parent(&self) -> Option<RoleId> {
        self.entry.parent
    }

    /// Its weight among its siblings.
    pub fn weight(&self) -> f64 {
        self.weight
    }

    /// Its quota's guarantee.
    pub fn guarantee(&self) -> &Quantities {
        &self.guarantee
    }

    /// Its quota's limit on a resource, if it has one.
    pub fn limit(&self, resource: &str) -> Option<crate::resources::Scalar> {
        self.limit.get(resource)
    }

    /// What the placed tasks of its tenants hold.
    pub fn held(&self) -> &Quantities {
        &self.held
    }

    /// What the pending tasks of its tenants' waiting jobs ask for.
    pub fn pending(&self) -> &Quantities {
        &self.pending
    }
}
