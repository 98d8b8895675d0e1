//! What the master does for a scheduler that places tasks without offers.
//!
//! The master then runs no allocation cycle. It still accounts for resources, follows tasks and
//! agents, and answers the operator, so that these are the same under every scheduler.

use super::holder::Holder;
use super::{Change, Master, Output};
use crate::machines::Task;
use crate::record::AgentId;

impl Master {
    /// Launches a task on resources that the scheduler has seen to be free.
    pub(super) fn place(&mut self, holder: Holder, task: Task) {
        let Holder { framework, role, agent } = holder;
        let was_free = self.allocator.allocate_free(framework, role, agent, task.resources());
        assert!(was_free, "{} are not free for {holder:?}", task.resources());
        self.send_to_agent(holder, task, None, false, None);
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
