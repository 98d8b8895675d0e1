//! Executors on agents, and containers as a whole.

use super::accept::Place;
use super::agent::Container;
use super::messages::Event;
use super::status::Ending;
use super::{Cluster, Executor, Message, Reason, TaskState};
use crate::engine::Time;
use crate::record::{AgentId, FrameworkId, HoldState, TaskId};

/// An executor that an agent runs.
pub struct Hosted {
    pub serial: u64,
    pub executor: Executor,
    pub place: Place,
    pub first_task: TaskId,
    pub first_task_at: Time,
    /// Whether it has been let onto the machine.
    pub admitted: bool,
    pub tasks: u32,
    idle_since: Time,
    pub held: Option<HoldState>,
    /// Dead or being evicted, so that its id is free for a new one.
    pub doomed: bool,
}

impl Cluster {
    /// The framework's live executor of this id on the agent.
    pub fn executor(&self, framework: FrameworkId, agent: AgentId, id: u64) -> Option<&Executor> {
        self.find_executor(framework, agent, id)
            .map(|index| &self.agents[agent.index()].executors[index].executor)
    }

    fn find_executor(&self, framework: FrameworkId, agent: AgentId, id: u64) -> Option<usize> {
        let is_it = |hosted: &Hosted| {
            hosted.place.framework == framework && hosted.executor.id == id && !hosted.doomed
        };
        self.agents[agent.index()].executors.iter().position(is_it)
    }

    pub(super) fn hosted(&mut self, agent: AgentId, serial: u64) -> Option<&mut Hosted> {
        self.agents[agent.index()].executors.iter_mut().find(|hosted| hosted.serial == serial)
    }

    /// Adds a task to an executor, starting that if it is new, and gives its serial number.
    pub(super) fn host(&mut self, place: Place, executor: &Executor, task: TaskId) -> u64 {
        let Place { framework, role, agent } = place;
        if let Some(index) = self.find_executor(framework, agent, executor.id) {
            let hosted = &mut self.agents[agent.index()].executors[index];
            hosted.tasks += 1;
            return hosted.serial;
        }
        let serial = self.executor_count;
        self.executor_count += 1;
        self.allocator.accept(framework, role, agent, &executor.resources);
        self.agents[agent.index()].executors.push(Hosted {
            serial,
            executor: executor.clone(),
            place,
            first_task: task,
            first_task_at: self.now,
            admitted: false,
            tasks: 1,
            idle_since: self.now,
            held: None,
            doomed: false,
        });
        self.hold_executor(agent, serial, Some(HoldState::Staging));
        serial
    }

    pub(super) fn hold_executor(&mut self, agent: AgentId, serial: u64, state: Option<HoldState>) {
        let Some(hosted) = self.hosted(agent, serial) else {
            return;
        };
        let before = std::mem::replace(&mut hosted.held, state);
        let (place, resources) = (hosted.place, hosted.executor.resources.clone());
        self.move_hold(place, &resources, before, state);
    }

    pub(super) fn leave_executor(&mut self, agent: AgentId, serial: u64) {
        let now = self.now;
        let Some(hosted) = self.hosted(agent, serial) else {
            return;
        };
        hosted.tasks -= 1;
        hosted.idle_since = now;
        if let Some(timeout) = hosted.executor.idle_timeout.filter(|_| hosted.tasks == 0) {
            self.schedule_progress(timeout, Event::ExecutorIdles(agent, serial));
        }
    }

    pub(super) fn exit_if_idle(&mut self, agent: AgentId, serial: u64) {
        let now = self.now;
        let is_due = |hosted: &mut Hosted| {
            hosted.tasks == 0
                && hosted
                    .executor
                    .idle_timeout
                    .is_some_and(|timeout| hosted.idle_since + timeout <= now)
        };
        if self.hosted(agent, serial).is_some_and(is_due) {
            self.destroy_container(agent, Container::Executor(serial), super::status::FINISHED);
        }
    }

    pub(super) fn shut_down_executor(&mut self, framework: FrameworkId, agent: AgentId, id: u64) {
        if let Some(index) = self.find_executor(framework, agent, id) {
            let container = Container::Executor(self.agents[agent.index()].executors[index].serial);
            self.destroy_container(
                agent,
                container,
                Ending(TaskState::Killed, Some(Reason::ExecutorTerminated)),
            );
        }
    }

    pub(super) fn tasks_in(&self, agent: AgentId, container: Container) -> Vec<TaskId> {
        if let Container::Task(task) = container {
            return self.tasks.contains_key(&task).then_some(task).into_iter().collect();
        }
        let mut tasks = self.agents[agent.index()].tasks_by_age();
        tasks.retain(|task| self.tasks[task].container() == container);
        tasks
    }

    /// Stops a container at once, with all its tasks.
    pub(super) fn destroy_container(
        &mut self,
        agent: AgentId,
        container: Container,
        ending: Ending,
    ) {
        let is_heard = self.agents[agent.index()].is_heard();
        for task in self.tasks_in(agent, container) {
            if is_heard {
                self.report(task, ending);
                self.forget(task);
            } else {
                self.end_task(task, ending);
            }
        }
        if let Container::Executor(serial) = container {
            if is_heard {
                self.remove_executor(agent, serial);
            } else if let Some(hosted) = self.hosted(agent, serial) {
                hosted.doomed = true;
            }
        }
        self.after_departure(agent);
    }

    pub(super) fn release_executor(&mut self, agent: AgentId, serial: u64) {
        if let Some(hosted) = self.hosted(agent, serial).filter(|hosted| hosted.held.is_some()) {
            let (place, resources) = (hosted.place, hosted.executor.resources.clone());
            self.allocator.recover_allocated(place.framework, place.role, agent, &resources);
            self.hold_executor(agent, serial, None);
        }
    }

    /// Removes the executors that `chosen` picks, whose tasks must be gone.
    pub(super) fn remove_executors(&mut self, agent: AgentId, chosen: impl Fn(&Hosted) -> bool) {
        let executors = self.agents[agent.index()].executors.iter();
        let serials: Vec<_> =
            executors.filter(|hosted| chosen(hosted)).map(|hosted| hosted.serial).collect();
        serials.into_iter().for_each(|serial| self.remove_executor(agent, serial));
    }

    fn remove_executor(&mut self, agent: AgentId, serial: u64) {
        self.release_executor(agent, serial);
        let state = &mut self.agents[agent.index()];
        state.victims.retain(|&(victim, _)| victim != Container::Executor(serial));
        if let Some(index) = state.executors.iter().position(|hosted| hosted.serial == serial) {
            let hosted = state.executors.remove(index);
            self.send(
                hosted.place.framework,
                Message::ExecutorExited { agent, executor: hosted.executor.id },
            );
        }
    }
}
