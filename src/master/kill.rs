//! Killing tasks, and preempting them for a framework or an operator.

use super::lifecycle::Phase;
use super::messages::Event;
use super::status::{Ending, KILLED, PREEMPTED};
use super::{Cluster, Reason, TaskState, TaskStatus, WorkId};
use crate::allocator::Capabilities;
use crate::engine::Duration;
use crate::record::{AgentId, FrameworkId, Party, Record, TaskId};

const DEFAULT_KILL_GRACE: Duration = Duration::from_secs(3);

impl Cluster {
    pub(super) fn kill_for(&mut self, framework: FrameworkId, task: TaskId) {
        if self.is_owned(task, framework) {
            return self.kill(task, KILLED, None);
        }
        let (state, reason) = (TaskState::Unknown, Some(Reason::Reconciliation));
        let status = TaskStatus {
            task,
            work: None,
            agent: None,
            resources: Default::default(),
            state,
            reason,
            message: String::new(),
            preempted: false,
        };
        self.send_status(framework, status);
    }

    /// Asks a task to exit. `longest_grace` caps its own grace period, and stands in for an unset one.
    pub(super) fn kill(&mut self, id: TaskId, ending: Ending, longest_grace: Option<Duration>) {
        let Some(launch) = self.tasks.get_mut(&id).filter(|launch| !launch.is_dying) else {
            return;
        };
        if !self.agents[launch.place.agent.index()].is_heard() {
            launch.kill_is_owed = true;
            return;
        }
        launch.is_dying = true;
        if launch.phase != Phase::Running {
            return self
                .conclude(id, Ending(ending.0, ending.1.or(Some(Reason::KilledDuringLaunch))));
        }
        let extras = launch.task.extras();
        let grace =
            extras.kill_grace.into_iter().chain(longest_grace).min().unwrap_or(DEFAULT_KILL_GRACE);
        let delay = extras.shutdown_time.min(grace);
        let capabilities =
            self.frameworks[launch.place.framework.index()].subscription.info.capabilities;
        if capabilities.has(Capabilities::TASK_KILLING_STATE) {
            self.report(id, Ending(TaskState::Killing, ending.1));
        }
        if delay.is_zero() {
            self.conclude(id, ending);
        } else {
            self.schedule_progress(delay, Event::TaskEnds(id, ending));
        }
    }

    pub(super) fn preempt_for(
        &mut self,
        framework: FrameworkId,
        victim: TaskId,
        cause: &'static str,
        beneficiary: WorkId,
    ) {
        if self.is_owned(victim, framework) {
            let party = Party { framework, task: Some((beneficiary.job, beneficiary.index)) };
            if let Some(preemption) = self.record_preemption(victim, cause, Some(party)) {
                self.open_preemptions.entry(beneficiary).or_default().push(preemption);
            }
        }
        self.kill_for(framework, victim);
    }

    /// Ends the youngest running tasks of these frameworks on these agents, at once.
    pub(super) fn preempt_outright(
        &mut self,
        frameworks: &[FrameworkId],
        agents: &[AgentId],
        count: usize,
    ) {
        let tasks = agents
            .iter()
            .flat_map(|agent| &self.agents[agent.index()].tasks)
            .map(|task| &self.tasks[task]);
        let mut victims: Vec<_> = tasks
            .filter(|launch| {
                launch.phase == Phase::Running
                    && launch.held.is_some()
                    && frameworks.contains(&launch.place.framework)
            })
            .map(|launch| (launch.accepted_at, launch.task.id))
            .collect();
        victims.sort_unstable();
        for &(_, victim) in victims.iter().rev().take(count) {
            self.record_preemption(victim, "operator", None);
            self.end_task(victim, PREEMPTED);
        }
    }

    /// Marks a task as a victim, unless it is one already.
    pub(super) fn record_preemption(
        &mut self,
        victim: TaskId,
        cause: &'static str,
        beneficiary: Option<Party>,
    ) -> Option<(u64, AgentId)> {
        let launch = self.tasks.get_mut(&victim).filter(|launch| !launch.preempted)?;
        launch.preempted = true;
        let (id, agent) = (self.preemption_count, launch.place.agent);
        self.preemption_count += 1;
        let (victim, resources) = (launch.party(), &launch.task.resources);
        self.sink
            .emit(self.now, Record::Preempted { id, cause, agent, victim, resources, beneficiary });
        Some((id, agent))
    }

    /// Settles what was preempted for a task: used where it was launched, and wasted elsewhere.
    pub(super) fn settle_preemptions(&mut self, work: WorkId, launched_on: Option<AgentId>) {
        for (id, agent) in self.open_preemptions.remove(&work).unwrap_or_default() {
            self.sink
                .emit(self.now, Record::PreemptionSettled { id, used: launched_on == Some(agent) });
        }
    }
}
