//! What the master does for a scheduler that places tasks without offers.
//!
//! It then runs no allocation cycle. It goes on keeping the books, following tasks and agents, and
//! answering the operator, so that these are the same under every scheduler.

use super::accept::Place;
use super::{Master, Output};
use crate::machines::Task;
use crate::record::{AgentId, RoleId};
use crate::resources::{Limits, Quantities};

/// News for such a scheduler.
pub enum Change {
    /// Of its total, of what is free on it, or of whether it is active.
    Agent(AgentId),
    Weight(RoleId, f64),
    Quota(RoleId, Box<(Quantities, Limits)>),
}

impl Master {
    /// Launches a task on resources that the scheduler has seen to be free.
    pub(super) fn place(&mut self, place: Place, task: Task) {
        let Place { framework, role, agent } = place;
        let was_free = self.allocator.allocate_free(framework, role, agent, task.resources());
        assert!(was_free, "{} are not free for {place:?}", task.resources());
        self.send_to_agent(place, task, None, false, None);
    }

    #[inline]
    pub(super) fn announce(&mut self, change: impl FnOnce() -> Change) {
        if !self.makes_offers {
            self.outputs.push_back(Output::Change(change()));
        }
    }

    /// Tells the allocator whether an agent is active, as the master's own books now have it.
    pub(super) fn announce_activity(&mut self, agent: AgentId) {
        self.allocator.set_agent_active(agent, self.agents[agent.index()].is_active());
        self.announce(|| Change::Agent(agent));
    }
}
