//! A task's life on its machine, from its launch to its end.

use super::machine::EndedTask;
use super::{
    Container, Drain, ExecutorKey, Launch, Machines, Report, Task, Timer, Update, occupied,
};
use crate::engine::{Distribution, Duration};
use crate::record::{AgentId, FrameworkId, Reason, TaskId, TaskState};
use crate::resources::Quantities;

const DEFAULT_KILL_GRACE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It takes up no room on the machine yet.
    Waiting,
    Starting,
    Running,
}

pub struct LiveTask {
    pub task: Task,
    pub agent: AgentId,
    pub framework: FrameworkId,
    pub executor: Option<ExecutorKey>,
    pub checkpoint: bool,
    pub phase: Phase,
    /// What it really uses, where that is followed.
    pub usage: Option<Box<Quantities>>,
    is_in_group: bool,
    is_being_killed: bool,
}

impl LiveTask {
    pub fn container(&self) -> Container {
        Container::of(self.task.id, self.executor)
    }
}

impl Machines {
    /// Puts a task on a machine that has yet to start. It runs from the moment that one registers.
    pub fn preplace(&mut self, agent: AgentId, launch: Launch) {
        self.enter(agent, launch);
    }

    fn enter(&mut self, agent: AgentId, launch: Launch) {
        self.join_executor(agent, &launch);
        let Launch { framework, task, executor, is_in_group, checkpoint } = launch;
        let live = LiveTask {
            task,
            agent,
            framework,
            executor,
            checkpoint,
            phase: Phase::Waiting,
            usage: None,
            is_in_group,
            is_being_killed: false,
        };
        self.tasks.insert(live.task.id, agent, live);
    }

    pub(super) fn launch(&mut self, agent: AgentId, launch: Launch) {
        let id = launch.task.id;
        self.enter(agent, launch);
        let machine = &mut self.machines[agent.index()];
        if machine.victims.is_empty() && machine.waiting.is_empty() {
            return self.admit(id);
        }
        machine.waiting.push_back(id);
        self.report(agent, Report::Waiting(id));
        self.admit_waiting(agent);
    }

    /// Admits waiting tasks in their order, each once its victims are gone and it fits.
    pub(super) fn admit_waiting(&mut self, agent: AgentId) {
        while let Some(&id) = self.machines[agent.index()].waiting.front() {
            let (container, victims) =
                (self.tasks[id].container(), &self.machines[agent.index()].victims);
            let is_victim = victims.iter().any(|&(victim, _)| victim == container);
            if !is_victim && !self.has_room(agent, id) {
                return;
            }
            self.machines[agent.index()].waiting.pop_front();
            if !is_victim {
                self.admit(id);
            }
        }
    }

    fn has_room(&self, agent: AgentId, id: TaskId) -> bool {
        let machine = &self.machines[agent.index()];
        if machine.victims.iter().any(|&(_, beneficiary)| beneficiary == id) {
            return false;
        }
        let own = self.tasks[id].executor;
        let tasks = (self.tasks.on(agent))
            .filter(|&(other, live)| other == id || live.phase != Phase::Waiting)
            .map(|(_, live)| &live.task.resources);
        let executors = (machine.executors.iter())
            .filter(|live| live.is_admitted || Some(live.key) == own)
            .map(|live| &live.executor.resources);
        let mut wanted = Quantities::default();
        tasks.chain(executors).for_each(|resources| wanted += &occupied(resources));
        machine.victims.is_empty() || machine.total.firm().quantities().contains(&wanted)
    }

    /// Lets a task onto its machine, where it fetches its image and starts up.
    fn admit(&mut self, id: TaskId) {
        let Some(live) = self.tasks.get_mut(id) else {
            return;
        };
        live.phase = Phase::Starting;
        let (agent, machine) = (live.agent, &mut self.machines[live.agent.index()]);
        if let Some(executor) = live.executor.and_then(|key| machine.executor_mut(key)) {
            executor.is_admitted = true;
        }
        let (settings, draws) = (&self.settings, &mut self.startup_draws);
        let mut draw = |latency: &Option<Distribution<Duration>>| {
            latency.as_ref().map_or(Duration::ZERO, |latency| latency.sample(draws))
        };
        let extras = live.task.extras();
        let mut ready = self.now + settings.launch;
        if let Some(image) = &extras.image {
            let fetched = machine.images.entry(image.clone());
            ready = ready.max(*fetched.or_insert_with(|| ready + draw(&settings.fetch)));
        }
        let delay = (ready - self.now) + extras.startup.unwrap_or_else(|| draw(&settings.startup));
        if delay.is_zero() {
            return self.start_task(id);
        }
        self.report(agent, Report::Update(id, Update(TaskState::Starting, None)));
        self.set_timer(delay, Timer::TaskStarts(id));
    }

    pub(super) fn start_task(&mut self, id: TaskId) {
        let Some(live) = self.tasks.get_mut(id) else {
            return;
        };
        live.phase = Phase::Running;
        let (agent, run_time) = (live.agent, live.task.run_time);
        let end = if live.task.fails { Update(TaskState::Failed, None) } else { Update::FINISHED };
        let has_usage = self.settings.follows_usage || !live.task.extras().usage.is_empty();
        self.report(agent, Report::Update(id, Update(TaskState::Running, None)));
        if let Some(run_time) = run_time {
            self.set_timer(run_time, Timer::TaskEnds(id, end));
        }
        if has_usage {
            self.begin_usage(id);
        }
    }

    /// Asks a task to exit. `longest_grace` caps its grace period, and stands in for an unset one.
    pub(super) fn kill(&mut self, id: TaskId, end: Update, longest_grace: Option<Duration>) {
        let Some(live) = self.tasks.get_mut(id).filter(|live| !live.is_being_killed) else {
            return;
        };
        live.is_being_killed = true;
        if live.phase != Phase::Running {
            return self.end_task(id, Update(end.0, end.1.or(Some(Reason::KilledDuringLaunch))));
        }
        let (agent, extras) = (live.agent, live.task.extras());
        let grace = extras.kill_grace.into_iter().chain(longest_grace).min();
        let delay = extras.shutdown_time.min(grace.unwrap_or(DEFAULT_KILL_GRACE));
        self.report(agent, Report::Update(id, Update(TaskState::Killing, end.1)));
        if delay.is_zero() {
            self.end_task(id, end);
        } else {
            self.set_timer(delay, Timer::TaskEnds(id, end));
        }
    }

    pub(super) fn drain(&mut self, agent: AgentId, drain: Drain) {
        let state = if drain.mark_gone { TaskState::GoneByOperator } else { TaskState::Killed };
        for id in self.tasks.ids_by_age(agent) {
            self.kill(id, Update(state, Some(Reason::AgentDraining)), drain.longest_grace);
        }
    }

    /// Ends a task, and the rest of its group unless it finished.
    pub(super) fn end_task(&mut self, id: TaskId, end: Update) {
        let Some(live) = self.remove_task(id, Some(end)) else {
            return;
        };
        if live.is_in_group && end != Update::FINISHED {
            let is_draining = end.1 == Some(Reason::AgentDraining);
            for sibling in self.tasks_in(live.agent, live.container()) {
                self.kill(sibling, if is_draining { end } else { Update::KILLED }, None);
            }
        }
        self.admit_waiting(live.agent);
    }

    /// Takes a task off its machine. An `end` is reported, and kept until it is acknowledged.
    #[inline]
    pub(super) fn remove_task(&mut self, id: TaskId, end: Option<Update>) -> Option<LiveTask> {
        self.end_usage(id);
        let live = self.tasks.remove(id)?;
        let LiveTask { agent, framework, checkpoint, .. } = live;
        let machine = &mut self.machines[agent.index()];
        if live.phase == Phase::Waiting {
            machine.waiting.retain(|&waiting| waiting != id);
        }
        machine.victims.retain(|&(victim, _)| victim != Container::Task(id));
        if let Some(update) = end {
            machine.unacknowledged.push(EndedTask { task: id, framework, checkpoint, update });
            self.report(agent, Report::Update(id, update));
        }
        if let Some(key) = live.executor {
            self.leave_executor(agent, key);
        }
        Some(live)
    }
}
