//! For each agent, whether a cycle needs to visit it.

use crate::record::AgentId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum VisitState {
    /// It has nothing to offer, and takes no place in a stage's order.
    Absent,
    /// It has something to offer, but nobody will take it until something changes.
    Asleep,
    Due,
}

/// Whether an agent is absent follows from the books alone, never from which cycles have run.
/// That keeps shuffles the same whether or not idle cycles are skipped.
#[derive(Default)]
pub(super) struct VisitStates {
    states: Vec<VisitState>,
    all_due: bool,
    /// If not, no agent is asleep.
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
            // Without a branch, as which agents are full is as good as random.
            let mut count = 0;
            for (index, state) in self.states.iter().enumerate() {
                listed[count] = AgentId(index as u32);
                count += usize::from(*state != VisitState::Absent);
            }
            listed.truncate(count);
        }
    }
}
