//! All that only accumulates, so that the figures of a period are the difference of two copies.

use std::collections::BTreeMap;

use super::account::Accounts;
use super::amounts::PerResource;
use super::cluster::Cluster;
use super::fairness::INDICES;
use super::gauge::Gauge;
use super::period::Loss;
use super::piece::{Class, Piece};
use crate::engine::Time;
use crate::record::Catalog;

#[derive(Clone, Debug)]
pub struct Ledger {
    pub cluster: Cluster,
    pub accounts: Accounts,
    /// One for each line of work that has had a job.
    pub tallies: Vec<Tally>,
    pub fairness: [Gauge; INDICES],
    /// The work of arrivals that end, and the resources of those that never do.
    pub asked: PerResource<i128>,
    pub asked_for_ever: PerResource<Gauge>,
    pub incidents: [u64; Incident::NAMED.len()],
    pub preemption_causes: BTreeMap<&'static str, u64>,
}

impl Ledger {
    pub fn new(catalog: &Catalog) -> Self {
        Self {
            cluster: Cluster::new(catalog.agent_groups.len()),
            accounts: Accounts::new(catalog),
            tallies: Vec::new(),
            fairness: Default::default(),
            asked: PerResource::default(),
            asked_for_ever: PerResource::default(),
            incidents: Default::default(),
            preemption_causes: BTreeMap::new(),
        }
    }

    /// A piece of the capacity of a group of agents came or went.
    pub fn supply(&mut self, now: Time, group: usize, piece: Piece) {
        self.cluster.supply(now, group, piece);
        if let Class::Reserved(Some(role)) = piece.class {
            self.accounts.change_role(role, |_, account| account.reserve(now, piece));
        }
    }

    pub fn count(&mut self, incident: Incident, count: u64) {
        self.incidents[incident as usize] += count;
    }
}

/// The jobs and tasks of one line of work: one kind of job, of one framework, in one role.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub counts: [u64; Count::NAMED.len()],
    pub running: Gauge,
    pub pending: Gauge,
    pub held: PerResource<Gauge>,
    pub lost: PerResource<Loss>,
}

/// Declares what is counted, each with its table and key in the summary.
macro_rules! counted {
    ($name:ident { $($variant:ident => $table:literal $key:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($variant,)*
        }

        impl $name {
            pub const NAMED: &[(&str, &str)] = &[$(($table, $key),)*];
        }
    };
}

counted!(Count {
    JobsSubmitted => "jobs" "submitted",
    JobsFinished => "jobs" "finished",
    JobsFailed => "jobs" "failed",
    JobsCancelled => "jobs" "cancelled",
    JobsRejected => "jobs" "rejected",
    TasksSubmitted => "tasks" "submitted",
    TasksFinished => "tasks" "finished",
    TasksFailed => "tasks" "failed",
    TasksError => "tasks" "error",
    TasksKilled => "tasks" "killed",
    TasksPreempted => "tasks" "preempted",
    TasksLost => "tasks" "lost",
    TasksDropped => "tasks" "dropped",
});

counted!(Incident {
    Preemptions => "preemptions" "count",
    PreemptionsUsed => "preemptions" "used",
    PreemptionsWasted => "preemptions" "wasted",
    AgentFailures => "failures" "agents",
    FrameworkFailures => "failures" "frameworks",
    Calls => "operator" "calls",
    CallsAccepted => "operator" "accepted",
    CallsInvalid => "operator" "invalid",
    CallsInConflict => "operator" "conflicts",
    Retries => "operator" "retries",
    OffersRescinded => "operator" "offers_rescinded",
});
