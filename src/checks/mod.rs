//! What must hold in every run: resources and tasks are conserved, and the books agree.

mod audit;
mod conservation;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use audit::audit;
pub use conservation::Conservation;

use crate::engine::Time;
use crate::input::{Problem, Problems};
use crate::machines::Machines;
use crate::master::Master;
use crate::record::{AgentId, Catalog, Observer, Record};

/// One fault tends to bring on many more.
const FAULTS_SHOWN: usize = 5;

/// Both checks of `run --check`.
pub struct Checker {
    catalog: Arc<Catalog>,
    conservation: Conservation,
    /// The agents that records have named since the last audit, so that an audit costs no more
    /// than what has changed.
    touched: BTreeSet<AgentId>,
    faults: Vec<String>,
}

impl Checker {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        let conservation = Conservation::new(catalog.clone());
        Self { catalog, conservation, touched: BTreeSet::new(), faults: Vec::new() }
    }

    /// Audits the agents on which anything has happened. Call it when all messages are delivered.
    pub fn audit(&mut self, master: &Master, machines: &Machines) {
        // The two sets of books differ until the allocator's grants have reached the master.
        if master.has_grants_in_flight() {
            return;
        }
        while let Some(agent) = self.touched.pop_first() {
            if let Err(fault) = audit(master, machines, agent)
                && self.faults.len() < FAULTS_SHOWN
            {
                let name = &self.catalog.agents[agent.index()].name;
                self.faults.push(format!("at {} s, on agent {name} {fault}", master.now()));
            }
        }
    }

    /// An error for each of the first faults. Call it between instants.
    pub fn finish(&mut self) -> Problems {
        let violations = self.conservation.violations().iter().take(FAULTS_SHOWN);
        let mut problems = Problems::default();
        problems.extend(violations.chain(&self.faults).map(|fault| {
            Problem::new(format!("a check failed: {fault}"))
                .help("do not use this run's figures, and report the fault with the scenario")
        }));
        problems
    }
}

impl Observer for Checker {
    fn observe(&mut self, now: Time, record: &Record<'_>) {
        self.conservation.observe(now, record);
        self.touched.extend(match record {
            Record::Taken(hold) | Record::Released(hold) => Some(hold.agent),
            Record::AgentChanged { agent, .. } | Record::AgentFailed { agent } => Some(*agent),
            Record::Operation { agent, .. } => *agent,
            Record::Detail(detail) => detail.agent(),
            _ => None,
        });
    }

    fn wants_detail(&self) -> bool {
        true
    }
}
