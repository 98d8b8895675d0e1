//! The tasks and executors that the master knows of, and the resources that they hold.

use std::hint::black_box;

use smallvec::SmallVec;

use super::agent::KnownExecutor;
use super::holder::Holder;
use super::{Change, Master};
use crate::allocator::BATCH;
use crate::engine::Time;
use crate::machines::{Container, ExecutorKey, Task, WorkId};
use crate::record::{AgentId, FrameworkId, Hold, HoldState, Party, Record, TaskId};
use crate::resources::Resources;

/// How far a task has come, by what its agent has said.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The agent has said nothing yet.
    Sent,
    /// It waits for evicted tenants to leave.
    Waiting,
    Starting,
    Running,
    /// It holds nothing, and is kept until its framework acknowledges its end.
    Ended,
}

/// A task that the master has accepted. One on an unreachable agent is kept for the agent's
/// return, and holds nothing meanwhile.
pub struct KnownTask {
    pub holder: Holder,
    pub work: Option<WorkId>,
    pub resources: Resources,
    pub executor: Option<ExecutorKey>,
    pub accepted_at: Time,
    pub progress: Progress,
    /// Whether a kill is to be sent again when the agent returns.
    pub is_killed: bool,
    /// Whether it was chosen as the victim of a preemption.
    pub is_victim: bool,
    /// Whether its container is being evicted.
    pub is_evicted: bool,
    /// How observers know it to be held.
    hold: Option<HoldState>,
}

impl KnownTask {
    pub fn new(holder: Holder, task: &Task, executor: Option<ExecutorKey>, now: Time) -> Self {
        Self {
            holder,
            work: task.work(),
            resources: task.resources().clone(),
            executor,
            accepted_at: now,
            progress: Progress::Sent,
            is_killed: false,
            is_victim: false,
            is_evicted: false,
            hold: None,
        }
    }

    pub fn party(&self) -> Party {
        let task = self.work.map(|work| (work.job(), work.index()));
        Party { framework: self.holder.framework, task }
    }

    pub fn is_live(&self) -> bool {
        self.progress != Progress::Ended
    }
}

impl Master {
    /// Brings what the ends of these tasks will read into the processor's cache, and lists those
    /// that stand for a job's task.
    pub fn prefetch(&self, tasks: &[TaskId], work: &mut Vec<(FrameworkId, WorkId)>) {
        let known = tasks.iter().filter_map(|id| self.tasks.get(*id));
        work.clear();
        work.extend(known.clone().filter_map(|known| Some((known.holder.framework, known.work?))));
        let agents: SmallVec<[_; BATCH]> = known.map(|known| known.holder.agent).collect();
        let touch = |&agent: &AgentId| {
            let state = &self.agents[agent.index()];
            usize::from(state.is_registered() & state.drain.is_none()) + self.tasks.touch(agent)
        };
        black_box(agents.iter().map(touch).sum::<usize>());
        self.allocator.prefetch_agents(agents.iter().copied());
    }

    /// Has the allocator count offered resources as used.
    pub(super) fn allocate(&mut self, holder: Holder, resources: &Resources) {
        let was_offered =
            self.allocator.accept(holder.framework, holder.role, holder.agent, resources);
        assert!(was_offered, "the allocator did not offer {resources} to {holder:?}");
    }

    /// Gives used resources back to the allocator, which has none of an unregistered agent.
    fn deallocate(&mut self, holder: Holder, resources: &Resources) {
        let Holder { framework, role, agent } = holder;
        if self.agents[agent.index()].is_registered() {
            let was_held = self.allocator.recover_allocated(framework, role, agent, resources);
            assert!(was_held, "the allocator did not give {resources} to {holder:?}");
            self.announce(|| Change::Agent(agent));
        }
    }

    /// Frees what a live task holds, while the master goes on knowing it.
    pub(super) fn release_task(&mut self, id: TaskId) {
        let Some(known) = self.tasks.get_mut(id).filter(|known| known.is_live()) else {
            return;
        };
        let (holder, resources, hold) = (known.holder, known.resources.clone(), known.hold.take());
        self.deallocate(holder, &resources);
        self.move_hold(holder, &resources, hold, None);
        self.resolve_evictions(id, false);
    }

    pub(super) fn forget_task(&mut self, id: TaskId) {
        self.release_task(id);
        self.tasks.remove(id);
    }

    pub(super) fn release_executor(&mut self, agent: AgentId, index: usize) {
        let known = &mut self.agents[agent.index()].executors[index];
        let (holder, resources) = (known.holder, known.executor.resources().clone());
        let hold = known.hold.take();
        self.deallocate(holder, &resources);
        self.move_hold(holder, &resources, hold, None);
    }

    pub(super) fn forget_executor(&mut self, agent: AgentId, index: usize) -> KnownExecutor {
        self.release_executor(agent, index);
        self.agents[agent.index()].executors.remove(index)
    }

    pub(super) fn executor_index(&self, agent: AgentId, key: ExecutorKey) -> Option<usize> {
        self.agents[agent.index()].executors.iter().position(|known| known.key == key)
    }

    /// An agent's tasks and executors, each named as a container of its own.
    pub(super) fn known_on(&self, agent: AgentId) -> Vec<(Holder, Container)> {
        let tasks = self.tasks.ids_by_age(agent).into_iter();
        let tasks = tasks.map(|id| (self.tasks[id].holder, Container::Task(id)));
        let executors = self.agents[agent.index()].executors.iter();
        tasks.chain(executors.map(|known| (known.holder, Container::Executor(known.key)))).collect()
    }

    /// Tells observers how a task is held from now on.
    pub(super) fn report_task_hold(&mut self, id: TaskId, state: HoldState) {
        if let Some(known) = self.tasks.get_mut(id) {
            let (holder, resources) = (known.holder, known.resources.clone());
            let before = known.hold.replace(state);
            self.move_hold(holder, &resources, before, Some(state));
        }
    }

    pub(super) fn hold_executor(&mut self, agent: AgentId, index: usize, state: HoldState) {
        let known = &mut self.agents[agent.index()].executors[index];
        let (holder, resources) = (known.holder, known.executor.resources().clone());
        let before = known.hold.replace(state);
        self.move_hold(holder, &resources, before, Some(state));
    }

    fn move_hold(
        &mut self,
        holder: Holder,
        resources: &Resources,
        from: Option<HoldState>,
        to: Option<HoldState>,
    ) {
        if from == to {
            return;
        }
        let Holder { framework, role, agent } = holder;
        let hold = |state| Hold { state, framework, role, agent, resources };
        if let Some(state) = from {
            self.sink.emit(self.now, Record::Released(hold(state)));
        }
        if let Some(state) = to {
            self.sink.emit(self.now, Record::Taken(hold(state)));
        }
        self.touch_slack(agent);
    }
}
