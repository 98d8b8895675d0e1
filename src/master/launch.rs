//! Sending accepted tasks to their agents, and the calls that end them.

use super::Master;
use super::agent::KnownExecutor;
use super::holder::Holder;
use super::messages::{AcceptedTask, Step};
use super::tasks::{KnownTask, Progress};
use crate::machines::{Command, ExecutorKey, Launch, Task, TaskStatus, Update};
use crate::record::{AgentId, FrameworkId, HoldState, Reason, RoleId, TaskId, TaskState};
use crate::resources::Quantities;

impl Master {
    /// Records a task on an agent that has yet to register, and returns the launch for that agent.
    pub fn preplace(
        &mut self,
        framework: FrameworkId,
        role: RoleId,
        agent: AgentId,
        task: Task,
    ) -> Launch {
        self.enter(Holder { framework, role, agent }, task, None, false)
    }

    fn enter(
        &mut self,
        holder: Holder,
        task: Task,
        executor: Option<ExecutorKey>,
        is_in_group: bool,
    ) -> Launch {
        self.tasks.insert(
            task.id(),
            holder.agent,
            KnownTask::new(holder, &task, executor, self.now),
        );
        let checkpoint = self.frameworks[holder.framework.index()].subscription().checkpoint;
        Launch { framework: holder.framework, task, executor, is_in_group, checkpoint }
    }

    pub(super) fn launch(&mut self, accepted: AcceptedTask) {
        let AcceptedTask { holder, task, is_in_group, starts_executor } = accepted;
        let agent = holder.agent;
        let idle_before = self.lends_slack().then(|| self.allocator.slack(agent).idle);
        if starts_executor {
            self.start_executor(holder, &task);
        }
        let executor = task.executor_of().map(|executor| executor.id());
        let key = executor.and_then(|id| self.executor_key(holder.framework, agent, id));
        if executor.is_some() && key.is_none() {
            // An earlier task of the same accept has ended the executor, or had it evicted.
            self.return_offered(holder, task.resources(), None);
            let update = Update(TaskState::Dropped, Some(Reason::ExecutorTerminated));
            return self.reject_task(holder.framework, Some(agent), &task, update, "");
        }
        self.allocate(holder, task.resources());
        self.send_to_agent(holder, task, key, is_in_group, idle_before);
    }

    /// Launches a task whose resources are allocated. `idle_before` is the agent's idle
    /// reservations before that, if they are lent.
    pub(super) fn send_to_agent(
        &mut self,
        holder: Holder,
        task: Task,
        executor: Option<ExecutorKey>,
        is_in_group: bool,
        idle_before: Option<Quantities>,
    ) {
        let (id, agent) = (task.id(), holder.agent);
        if let Some(work) = task.work() {
            self.resolve_preemptions(work, Some(agent));
        }
        let launch = self.enter(holder, task, executor, is_in_group);
        if let Some(idle_before) = idle_before {
            self.make_room(agent, id, idle_before);
        }
        self.command(agent, Command::Launch(launch));
        self.steps.push_front(Step::ReportStagingIfUnanswered(id));
    }

    fn start_executor(&mut self, holder: Holder, first_task: &Task) {
        let Some(executor) = first_task.executor_of() else {
            return;
        };
        self.allocate(holder, executor.resources());
        let executors = &mut self.agents[holder.agent.index()].executors;
        executors.push(KnownExecutor {
            key: ExecutorKey(self.executors_started),
            executor: executor.clone(),
            holder,
            first_launch: (self.now, first_task.id()),
            is_leaving: false,
            hold: None,
        });
        self.executors_started += 1;
        let index = executors.len() - 1;
        self.hold_executor(holder.agent, index, HoldState::Staging);
    }

    /// Reports a task as staging if its agent has not answered the launch. This waits for the
    /// agent's turn, so that observers see a task that starts at once only as used.
    pub(super) fn report_staging_if_unanswered(&mut self, id: TaskId) {
        if self.tasks.get(id).is_some_and(|known| known.progress == Progress::Sent) {
            self.report_task_hold(id, HoldState::Staging);
        }
    }

    /// The agent of a task of this framework, unless that agent is unreachable.
    pub(super) fn agent_of(&self, task: TaskId, framework: FrameworkId) -> Option<AgentId> {
        let holder = self.tasks.get(task)?.holder;
        let is_registered = self.agents[holder.agent.index()].is_registered();
        (holder.framework == framework && is_registered).then_some(holder.agent)
    }

    pub(super) fn kill_for(&mut self, framework: FrameworkId, task: TaskId) {
        let Some((agent, known)) = self.agent_of(task, framework).zip(self.tasks.get_mut(task))
        else {
            let status = TaskStatus {
                task,
                work: None,
                agent: None,
                resources: Default::default(),
                state: TaskState::Unknown,
                reason: Some(Reason::Reconciliation),
                message: String::new(),
                preempted: false,
            };
            return self.send_status(framework, status);
        };
        known.is_killed = true;
        if self.agents[agent.index()].liveness.is_connected() {
            self.command(agent, Command::Kill(task));
        }
    }

    pub(super) fn finish_for(&mut self, framework: FrameworkId, task: TaskId) {
        let holder = self.tasks.get(task).map(|known| known.holder);
        if let Some(holder) = holder.filter(|holder| holder.framework == framework) {
            self.command(holder.agent, Command::End(task, Update::FINISHED));
        }
    }

    pub(super) fn shut_down_executor(&mut self, framework: FrameworkId, agent: AgentId, id: u64) {
        if let Some(index) = self.find_executor(framework, agent, id) {
            let known = &mut self.agents[agent.index()].executors[index];
            known.is_leaving = true;
            let key = known.key;
            self.command(agent, Command::ShutDownExecutor(key));
        }
    }
}
