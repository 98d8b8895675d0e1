//! What tasks really use: memory limits, estimators of oversubscription, and the QoS controller.

use super::messages::Event;
use super::settings::{Estimator, Qos};
use super::status::{Ending, PREEMPTED};
use super::{Cluster, Reason, TaskState};
use crate::engine::{Duration, Time};
use crate::record::{AgentId, Record, TaskId};
use crate::resources::{Quantities, Resources, Scalar, Tenure};

/// What an agent adds to the container of a task that has no executor of its own.
const COMMAND_EXECUTOR_MEMORY: Scalar = Scalar::from_milli(32_000);

/// An agent's real load.
#[derive(Default)]
pub struct Load {
    usage: Quantities,
    /// The load that the QoS controller watches: at present, and averaged up to `as_of`.
    present: f64,
    average: f64,
    as_of: Time,
    estimate_is_due: bool,
    check_is_due: bool,
}

impl Load {
    fn advance(&mut self, now: Time, qos: &Qos) {
        let decay = match qos.window.is_zero() {
            true => 0.0,
            false => libm::exp(-(now - self.as_of).as_secs_f64() / qos.window.as_secs_f64()),
        };
        self.average = self.present + (self.average - self.present) * decay;
        self.as_of = now;
    }
}

impl Cluster {
    /// Follows every task's usage from now on. Runs that state none skip the work.
    pub fn follow_usage(&mut self) {
        self.follows_usage = true;
    }

    pub(super) fn begin_usage(&mut self, id: TaskId) {
        let Some(launch) = self.tasks.get(&id) else {
            return;
        };
        let first_step = launch.task.extras().usage.first().map(|&(after, _)| after);
        if first_step == Some(Duration::ZERO) {
            return self.step_usage(id, 0);
        }
        if self.follows_usage {
            self.set_usage(id, Some(launch.task.resources.quantities()));
        }
        if let Some(after) = first_step {
            self.schedule_progress(after, Event::UsageSteps(id, 0));
        }
    }

    pub(super) fn step_usage(&mut self, id: TaskId, step: u32) {
        let Some(launch) = self.tasks.get(&id).filter(|launch| launch.unseen_end.is_none()) else {
            return;
        };
        let steps = &launch.task.extras().usage[step as usize..];
        let (agent, container, usage) =
            (launch.place.agent, launch.container(), steps[0].1.clone());
        if let Some((next, _)) = steps.get(1) {
            self.schedule_progress(*next - steps[0].0, Event::UsageSteps(id, step + 1));
        }
        self.set_usage(id, Some(usage));
        if !self.agents[agent.index()].host.enforce_memory {
            return;
        }
        let members = self.tasks_in(agent, container);
        let executor = self.tasks[&id].task.extras().executor.as_ref();
        let mut room =
            executor.map_or(COMMAND_EXECUTOR_MEMORY, |executor| executor.resources.scalar("mem"));
        for member in members.iter().map(|member| &self.tasks[member]) {
            let request = member.task.resources.scalar("mem");
            let used = member.usage.as_ref().map_or(request, |usage| usage.get("mem"));
            room = room + member.task.extras().memory_limit.unwrap_or(request) - used;
        }
        if room < Scalar::ZERO {
            self.destroy_container(
                agent,
                container,
                Ending(TaskState::Failed, Some(Reason::MemoryLimit)),
            );
        }
    }

    pub(super) fn end_usage(&mut self, id: TaskId) {
        if self.follows_usage {
            self.set_usage(id, None);
        }
    }

    fn set_usage(&mut self, id: TaskId, usage: Option<Quantities>) {
        let Some(launch) = self.tasks.get_mut(&id) else {
            return;
        };
        let before = std::mem::replace(&mut launch.usage, usage);
        let agent = launch.place.agent;
        if self.follows_usage {
            let load = &mut self.agents[agent.index()].load;
            load.usage -= &before.unwrap_or_default();
            load.usage += &launch.usage.clone().unwrap_or_default();
            self.note_load(agent);
        }
    }

    /// Reports the agent's usage, and has its estimator and its controller look at their next turn.
    pub(super) fn note_load(&mut self, agent: AgentId) {
        if !self.follows_usage {
            return;
        }
        let state = &mut self.agents[agent.index()];
        let nothing = Quantities::default();
        let usage = if state.is_registered() { &state.load.usage } else { &nothing };
        self.sink.emit(self.now, Record::UsageChanged { agent, usage });
        let since_joining = (self.now - state.registered_at).as_micros();
        let next_turn = |interval: Duration| {
            self.now + (interval - Duration::from_micros(since_joining % interval.as_micros()))
        };
        let load = &mut state.load;
        if let Some(settings) = &state.host.oversubscription
            && !std::mem::replace(&mut load.estimate_is_due, true)
        {
            self.queue.push(next_turn(settings.interval), Event::Estimate(agent));
        }
        if let Some(qos) = &state.host.qos {
            load.advance(self.now, qos);
            let capacity = state.total.firm().scalar(&qos.resource).to_f64();
            load.present = if capacity > 0.0 {
                load.usage.get(&qos.resource).to_f64() / capacity
            } else {
                0.0
            };
            if load.present.max(load.average) > qos.threshold.get()
                && !std::mem::replace(&mut load.check_is_due, true)
            {
                self.queue.push(next_turn(qos.interval), Event::QosCheck(agent));
            }
        }
    }

    /// Sets the agent's revocable total to what is allocated of it plus what more could be.
    pub(super) fn estimate(&mut self, agent: AgentId) {
        let state = &mut self.agents[agent.index()];
        state.load.estimate_is_due = false;
        let Some(settings) = state.host.oversubscription.as_ref().filter(|_| state.is_heard())
        else {
            return;
        };
        let mut amount = settings.resources.clone();
        if settings.estimator == Estimator::Usage {
            for name in &settings.names {
                let (mut unused, mut allocated) = (Scalar::ZERO, Scalar::ZERO);
                for launch in state.tasks.iter().map(|task| &self.tasks[task]) {
                    let firm = launch.task.resources.firm().scalar(name);
                    if let Some(usage) = launch.usage.as_ref().filter(|_| firm > Scalar::ZERO) {
                        unused = unused + firm - usage.get(name);
                    }
                    allocated += oversubscribed(&launch.task.resources).scalar(name);
                }
                for hosted in &state.executors {
                    allocated += oversubscribed(&hosted.executor.resources).scalar(name);
                }
                amount.set(
                    name,
                    allocated.max(Scalar::from_f64(unused.to_f64() * settings.fraction.get())),
                );
            }
        }
        let total = &state.total.firm() + &Resources::from(&amount).with_tenure(Tenure::Revocable);
        if total != state.total {
            self.rescind_on(agent, |offer| !oversubscribed(&offer.resources).is_empty());
            self.resize(agent, total);
        }
    }

    pub(super) fn check_qos(&mut self, agent: AgentId) {
        let state = &mut self.agents[agent.index()];
        state.load.check_is_due = false;
        let Some(qos) = state.host.qos.as_ref().filter(|_| state.is_heard()) else {
            return;
        };
        state.load.advance(self.now, qos);
        let is_high = state.load.average > qos.threshold.get();
        let mut victims = self.occupants(agent);
        victims.retain(|occupant| {
            !oversubscribed(&occupant.resources).is_empty() && occupant.resources.slack().is_empty()
        });
        if victims.is_empty() {
            // Nothing to kill before another task starts, and that is noted.
            return;
        }
        for victim in victims.iter().filter(|_| is_high) {
            for task in self.tasks_in(agent, victim.container) {
                self.record_preemption(task, "qos", None);
            }
            self.destroy_container(agent, victim.container, PREEMPTED);
        }
        self.note_load(agent);
    }
}

/// Usage slack, as opposed to allocation slack.
fn oversubscribed(resources: &Resources) -> Resources {
    &resources.revocable() - &resources.slack()
}
