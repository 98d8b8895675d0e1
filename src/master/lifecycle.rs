//! A task's life on its agent, from its launch to its end.

use super::accept::Place;
use super::agent::Container;
use super::messages::Event;
use super::status::{Ending, FINISHED, KILLED};
use super::{Cluster, Reason, Task, TaskState};
use crate::engine::{Distribution, Duration, Time};
use crate::record::{AgentId, FrameworkId, Hold, HoldState, Party, Record, RoleId, TaskId};
use crate::resources::{Quantities, Resources};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Not yet let onto the machine.
    Waiting,
    Starting,
    Running,
}

/// A task that the master has accepted.
pub struct Launch {
    pub task: Task,
    pub place: Place,
    /// Its index in its agent's list.
    position: usize,
    /// The serial number of its executor.
    pub executor: Option<u64>,
    grouped: bool,
    pub phase: Phase,
    pub accepted_at: Time,
    /// How observers know it to be held; `None` while its agent is not registered.
    pub held: Option<HoldState>,
    /// How it ended while the master could not hear its agent.
    pub unseen_end: Option<Ending>,
    /// Whether a kill waits for its agent to be heard again.
    pub kill_is_owed: bool,
    pub is_dying: bool,
    pub preempted: bool,
    /// The preemptions that make room for it.
    pub evictions: Vec<u64>,
    /// What it really uses, where that is followed.
    pub usage: Option<Quantities>,
}

impl Launch {
    pub fn container(&self) -> Container {
        self.executor.map_or(Container::Task(self.task.id), Container::Executor)
    }

    pub fn party(&self) -> Party {
        Party {
            framework: self.place.framework,
            task: self.task.work.map(|work| (work.job, work.index)),
        }
    }
}

impl Cluster {
    /// Puts a task on an agent that has yet to join; it runs from the moment it does.
    pub fn preplace(&mut self, framework: FrameworkId, role: RoleId, agent: AgentId, task: Task) {
        self.enlist(Place { framework, role, agent }, task, false, None);
    }

    /// Whether an accepted task is kept off its machine until evicted tenants have left.
    pub fn awaits_eviction(&self, task: TaskId) -> bool {
        self.tasks.get(&task).is_some_and(|launch| launch.phase == Phase::Waiting)
    }

    pub(super) fn is_owned(&self, task: TaskId, framework: FrameworkId) -> bool {
        self.tasks.get(&task).is_some_and(|launch| launch.place.framework == framework)
    }

    fn enlist(&mut self, place: Place, task: Task, grouped: bool, executor: Option<u64>) {
        let tasks = &mut self.agents[place.agent.index()].tasks;
        tasks.push(task.id);
        let launch = Launch {
            place,
            position: tasks.len() - 1,
            executor,
            grouped,
            phase: Phase::Waiting,
            accepted_at: self.now,
            held: None,
            unseen_end: None,
            kill_is_owed: false,
            is_dying: false,
            preempted: false,
            evictions: Vec::new(),
            usage: None,
            task,
        };
        self.tasks.insert(launch.task.id, Box::new(launch));
    }

    pub(super) fn launch(&mut self, place: Place, task: Task, grouped: bool) {
        let Place { framework, role, agent } = place;
        let id = task.id;
        let idle_before = self.lends_slack().then(|| self.allocator.slack(agent).idle);
        let executor =
            task.extras().executor.as_ref().map(|executor| self.host(place, executor, id));
        self.allocator.accept(framework, role, agent, &task.resources);
        if let Some(work) = task.work.filter(|_| !self.open_preemptions.is_empty()) {
            self.settle_preemptions(work, Some(agent));
        }
        self.enlist(place, task, grouped, executor);
        if let Some(idle_before) = idle_before {
            self.make_room(agent, id, idle_before);
        }
        let state = &mut self.agents[agent.index()];
        if !state.is_heard() {
            self.hold_task(id, Some(HoldState::Staging));
            self.end_task(id, Ending(TaskState::Dropped, Some(Reason::Reconciliation)));
        } else if state.victims.is_empty() && state.waiting.is_empty() {
            self.admit(id);
        } else {
            state.waiting.push_back(id);
            self.hold_task(id, Some(HoldState::Staging));
            self.admit_waiting(agent);
        }
    }

    /// Lets a task onto its machine, where it fetches its image and starts up.
    pub(super) fn admit(&mut self, id: TaskId) {
        let Some(launch) = self.tasks.get_mut(&id) else {
            return;
        };
        launch.phase = Phase::Starting;
        for eviction in std::mem::take(&mut launch.evictions) {
            self.sink.emit(self.now, Record::PreemptionSettled { id: eviction, used: true });
        }
        let executors = &mut self.agents[launch.place.agent.index()].executors;
        if let Some(hosted) =
            executors.iter_mut().find(|hosted| Some(hosted.serial) == launch.executor)
        {
            hosted.admitted = true;
        }
        let draws = &mut self.startup_draws;
        let mut draw = |latency: &Option<Distribution<Duration>>| {
            latency.as_ref().map_or(Duration::ZERO, |latency| latency.sample(draws))
        };
        let extras = launch.task.extras();
        let mut ready = self.now + self.latency.launch;
        if let Some(image) = &extras.image {
            let images = &mut self.agents[launch.place.agent.index()].images;
            ready = ready.max(
                *images.entry(image.clone()).or_insert_with(|| ready + draw(&self.latency.fetch)),
            );
        }
        let delay =
            (ready - self.now) + extras.startup.unwrap_or_else(|| draw(&self.latency.startup));
        if delay.is_zero() {
            return self.start_task(id);
        }
        self.hold_task(id, Some(HoldState::Staging));
        self.report(id, Ending(TaskState::Starting, None));
        self.schedule_progress(delay, Event::TaskStarts(id));
    }

    pub(super) fn start_task(&mut self, id: TaskId) {
        let Some(launch) = self.tasks.get_mut(&id).filter(|launch| launch.unseen_end.is_none())
        else {
            return;
        };
        launch.phase = Phase::Running;
        let (agent, executor, run_time) =
            (launch.place.agent, launch.executor, launch.task.run_time);
        let ending = if launch.task.fails { Ending(TaskState::Failed, None) } else { FINISHED };
        if let Some(serial) = executor {
            self.hold_executor(agent, serial, Some(HoldState::Used));
        }
        self.hold_task(id, Some(HoldState::Used));
        self.report(id, Ending(TaskState::Running, None));
        if let Some(run_time) = run_time {
            self.schedule_progress(run_time, Event::TaskEnds(id, ending));
        }
        self.begin_usage(id);
    }

    /// A task ends on its machine. The master learns of it now, or when it next hears the agent.
    pub(super) fn end_task(&mut self, id: TaskId, ending: Ending) {
        let Some(launch) = self.tasks.get_mut(&id) else {
            return;
        };
        if self.agents[launch.place.agent.index()].is_heard() {
            self.conclude(id, ending);
        } else {
            launch.unseen_end.get_or_insert(ending);
        }
    }

    /// The master takes a task as ended: it tells the framework and frees the resources.
    pub(super) fn conclude(&mut self, id: TaskId, ending: Ending) {
        self.report(id, ending);
        let Some(launch) = self.forget(id) else {
            return;
        };
        if let Some(serial) = launch.executor.filter(|_| launch.grouped && ending != FINISHED) {
            for sibling in self.tasks_in(launch.place.agent, Container::Executor(serial)) {
                self.kill(sibling, KILLED, None);
            }
        }
        self.after_departure(launch.place.agent);
    }

    /// Removes a task from every book, without a word to its framework.
    pub(super) fn forget(&mut self, id: TaskId) -> Option<Box<Launch>> {
        self.end_usage(id);
        self.release_task(id);
        let launch = self.tasks.remove(&id)?;
        let agent = &mut self.agents[launch.place.agent.index()];
        agent.tasks.swap_remove(launch.position);
        if let Some(moved) =
            agent.tasks.get(launch.position).and_then(|moved| self.tasks.get_mut(moved))
        {
            moved.position = launch.position;
        }
        agent.waiting.retain(|&waiting| waiting != id);
        agent.victims.retain(|&(victim, _)| victim != Container::Task(id));
        for &eviction in &launch.evictions {
            self.sink.emit(self.now, Record::PreemptionSettled { id: eviction, used: false });
        }
        if let Some(serial) = launch.executor {
            self.leave_executor(launch.place.agent, serial);
        }
        Some(launch)
    }

    /// Gives a task's resources back to the allocator, if it still has them.
    pub(super) fn release_task(&mut self, id: TaskId) {
        if let Some(launch) = self.tasks.get(&id).filter(|launch| launch.held.is_some()) {
            let Place { framework, role, agent } = launch.place;
            self.allocator.recover_allocated(framework, role, agent, &launch.task.resources);
            self.hold_task(id, None);
        }
    }

    pub(super) fn after_departure(&mut self, agent: AgentId) {
        if !self.agents[agent.index()].waiting.is_empty() {
            self.admit_waiting(agent);
        }
        if self.agents[agent.index()].drain.is_some() {
            self.finish_drain(agent);
        }
    }

    pub(super) fn hold_task(&mut self, id: TaskId, state: Option<HoldState>) {
        let Some(launch) = self.tasks.get_mut(&id) else {
            return;
        };
        let before = std::mem::replace(&mut launch.held, state);
        let (place, resources) = (launch.place, launch.task.resources.clone());
        self.move_hold(place, &resources, before, state);
    }

    pub(super) fn move_hold(
        &mut self,
        place: Place,
        resources: &Resources,
        from: Option<HoldState>,
        to: Option<HoldState>,
    ) {
        if from == to {
            return;
        }
        let Place { framework, role, agent } = place;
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
