//! For each agent, whether a cycle needs to visit it.
//!
//! While no agent is due, the allocator can name the next time at which it could make an offer, and
//! the master schedules no cycle before then.

use crate::record::AgentId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum VisitState {
    /// The agent is inactive or has nothing to offer, so it takes no place in a stage's order.
    Absent,
    /// The agent has something to offer, but no client can be offered it until something changes.
    Asleep,
    /// The next cycle must visit the agent. Such an agent is also called *awake*.
    Due,
}

/// The visit state of each agent. Whether an agent is absent depends only on its resources and on
/// whether it is active, never on which cycles have run. So a stage shuffles the same list of
/// agents whether or not idle cycles are skipped.
#[derive(Default)]
pub(super) struct VisitStates {
    states: Vec<VisitState>,
    /// Set by `wake_all`, which leaves the work of waking each agent to the next `list`.
    all_due: bool,
    /// False only if no agent is asleep, which lets `wake` return at once.
    may_sleep: bool,
}

impl VisitStates {
    pub fn grow(&mut self, agents: usize) {
        self.states.resize(agents, VisitState::Absent);
    }

    #[inline(always)]
    pub fn is_due(&self, agent: AgentId) -> bool {
        self.states[agent.index()] == VisitState::Due
    }

    pub fn is_absent(&self, agent: AgentId) -> bool {
        self.states[agent.index()] == VisitState::Absent
    }

    #[inline(always)]
    pub fn set(&mut self, agent: AgentId, state: VisitState) {
        self.states[agent.index()] = state;
        self.may_sleep |= state == VisitState::Asleep;
    }

    /// Wakes those of these agents that are asleep.
    #[inline]
    pub fn wake(&mut self, agents: impl Iterator<Item = AgentId>) {
        if self.may_sleep {
            agents.for_each(|agent| {
                let state = &mut self.states[agent.index()];
                *state = if *state == VisitState::Asleep { VisitState::Due } else { *state };
            });
        }
    }

    pub fn wake_all(&mut self) {
        self.all_due = true;
    }

    /// Lists, by id, those of the `wanted` agents (or of all) that have something to offer.
    pub fn list(&mut self, wanted: Option<&[AgentId]>, listed: &mut Vec<AgentId>) {
        if std::mem::take(&mut self.all_due) {
            self.may_sleep = false;
            for state in &mut self.states {
                *state =
                    if *state == VisitState::Absent { VisitState::Absent } else { VisitState::Due };
            }
        }
        listed.clear();
        if let Some(wanted) = wanted {
            let is_present = |agent: &&AgentId| {
                self.states.get(agent.index()).is_some_and(|state| *state != VisitState::Absent)
            };
            listed.extend(wanted.iter().filter(is_present));
            listed.sort_unstable();
            listed.dedup();
            return;
        }
        listed.extend((0..self.states.len() as u32).map(AgentId));
        if self.states.iter().fold(false, |any, state| any | (*state == VisitState::Absent)) {
            // This loop has no branch, because the processor cannot predict which agents are full.
            let mut count = 0;
            for (index, state) in self.states.iter().enumerate() {
                listed[count] = AgentId(index as u32);
                count += usize::from(*state != VisitState::Absent);
            }
            listed.truncate(count);
        }
    }
}
