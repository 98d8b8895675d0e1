//! Preemptions for a framework or an operator, and whether each preemption was of use.

use std::collections::BTreeMap;

use super::Master;
use super::messages::Step;
use super::tasks::Progress;
use crate::machines::{Command, Update, WorkId};
use crate::record::{AgentId, FrameworkId, Party, Record, TaskId};

/// The preemptions that are not yet known to be used or wasted. A preemption is used if the task
/// that it was made for, its *beneficiary*, gets onto the victim's agent.
#[derive(Default)]
pub struct Preemptions {
    made: u64,
    /// For each task that is yet to be launched, the id and the agent of each preemption made for
    /// it.
    for_pending: BTreeMap<WorkId, Vec<(u64, AgentId)>>,
    /// The evictions that a launched task waits for.
    for_launched: BTreeMap<TaskId, Vec<u64>>,
}

impl Master {
    pub(super) fn preempt_for(
        &mut self,
        framework: FrameworkId,
        victim: TaskId,
        cause: &'static str,
        beneficiary: WorkId,
    ) {
        let party = Party { framework, task: Some((beneficiary.job(), beneficiary.index())) };
        if self.agent_of(victim, framework).is_some() {
            self.mark_victim(victim, cause, party);
        }
        self.kill_for(framework, victim);
    }

    /// Records that a task is preempted for one that has yet to be launched.
    pub(super) fn mark_victim(&mut self, victim: TaskId, cause: &'static str, beneficiary: Party) {
        if let Some(id) = self.record_preemption(victim, cause, Some(beneficiary))
            && let Some((job, index)) = beneficiary.task
        {
            let made = self.preemptions.for_pending.entry(WorkId { job, index }).or_default();
            made.push((id, self.tasks[victim].holder.agent));
        }
    }

    /// Ends the youngest running tasks of these frameworks on these agents, at once.
    pub(super) fn preempt_youngest(
        &mut self,
        frameworks: &[FrameworkId],
        agents: &[AgentId],
        count: usize,
    ) {
        let agents = agents.iter().filter(|agent| self.agents[agent.index()].is_registered());
        let mut victims: Vec<_> = (agents.flat_map(|&agent| self.tasks.on(agent)))
            .filter(|(_, known)| known.progress == Progress::Running)
            .filter(|(_, known)| frameworks.contains(&known.holder.framework))
            .map(|(id, known)| (known.accepted_at, id))
            .collect();
        victims.sort_unstable();
        self.steps.extend(victims.iter().rev().take(count).map(|&(_, id)| Step::Preempt(id)));
    }

    pub(super) fn preempt_for_operator(&mut self, victim: TaskId) {
        if let Some(agent) = self.tasks.get(victim).map(|known| known.holder.agent) {
            self.record_preemption(victim, "operator", None);
            self.command(agent, Command::End(victim, Update::PREEMPTED));
        }
    }

    /// Marks a task as a victim and gives the preemption's id, unless it is a victim already.
    pub(super) fn record_preemption(
        &mut self,
        victim: TaskId,
        cause: &'static str,
        beneficiary: Option<Party>,
    ) -> Option<u64> {
        let known = self.tasks.get_mut(victim).filter(|known| !known.is_victim)?;
        known.is_victim = true;
        let (id, agent) = (self.preemptions.made, known.holder.agent);
        self.preemptions.made += 1;
        let (victim, resources) = (known.party(), &known.resources);
        self.sink
            .emit(self.now, Record::Preempted { id, cause, agent, victim, resources, beneficiary });
        Some(id)
    }

    /// Records that a tenant of allocation slack is evicted for a launched task.
    pub(super) fn record_eviction(&mut self, victim: TaskId, beneficiary: TaskId) {
        let party = self.tasks[beneficiary].party();
        if let Some(id) = self.record_preemption(victim, "slack", Some(party)) {
            self.preemptions.for_launched.entry(beneficiary).or_default().push(id);
        }
    }

    /// Records the preemptions for a pending task as used on the agent where the task is launched,
    /// and as wasted on every other agent.
    pub(super) fn resolve_preemptions(&mut self, work: WorkId, launched_on: Option<AgentId>) {
        for (id, agent) in self.preemptions.for_pending.remove(&work).unwrap_or_default() {
            let used = launched_on == Some(agent);
            self.sink.emit(self.now, Record::PreemptionSettled { id, used });
        }
    }

    /// Records the evictions for a launched task as used or wasted. They are used if the task
    /// starts.
    pub(super) fn resolve_evictions(&mut self, beneficiary: TaskId, used: bool) {
        for id in self.preemptions.for_launched.remove(&beneficiary).unwrap_or_default() {
            self.sink.emit(self.now, Record::PreemptionSettled { id, used });
        }
    }
}
