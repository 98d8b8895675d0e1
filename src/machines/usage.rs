//! What tasks really use: memory limits, estimators of oversubscription, and the QoS controller.

use super::settings::{Estimator, Qos};
use super::{Machines, Output, Report, Timer, Update, oversubscribed};
use crate::engine::{Duration, Time};
use crate::record::{AgentId, Reason, TaskId, TaskState};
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

impl Machines {
    pub(super) fn begin_usage(&mut self, id: TaskId) {
        let task = &self.tasks[id].task;
        let first_step = task.extras().usage.first().map(|&(after, _)| after);
        if first_step == Some(Duration::ZERO) {
            return self.step_usage(id, 0);
        }
        if self.settings.follows_usage {
            self.set_usage(id, Some(task.resources.quantities()));
        }
        if let Some(after) = first_step {
            self.set_timer(after, Timer::UsageSteps(id, 0));
        }
    }

    pub(super) fn step_usage(&mut self, id: TaskId, step: u32) {
        let Some(live) = self.tasks.get(id) else {
            return;
        };
        let steps = &live.task.extras().usage[step as usize..];
        let (agent, container, usage) = (live.agent, live.container(), steps[0].1.clone());
        if let Some((next, _)) = steps.get(1) {
            self.set_timer(*next - steps[0].0, Timer::UsageSteps(id, step + 1));
        }
        self.set_usage(id, Some(usage));
        if !self.machines[agent.index()].host.enforce_memory {
            return;
        }
        let executor = self.tasks[id].task.executor_of();
        let mut room =
            executor.map_or(COMMAND_EXECUTOR_MEMORY, |executor| executor.resources.scalar("mem"));
        for member in self.tasks_in(agent, container) {
            let member = &self.tasks[member];
            let request = member.task.resources.scalar("mem");
            let used = member.usage.as_ref().map_or(request, |usage| usage.get("mem"));
            room = room + member.task.extras().memory_limit.unwrap_or(request) - used;
        }
        if room < Scalar::ZERO {
            self.destroy(agent, container, Update(TaskState::Failed, Some(Reason::MemoryLimit)));
        }
    }

    pub(super) fn end_usage(&mut self, id: TaskId) {
        if self.settings.follows_usage {
            self.set_usage(id, None);
        }
    }

    fn set_usage(&mut self, id: TaskId, usage: Option<Quantities>) {
        let Some(live) = self.tasks.get_mut(id) else {
            return;
        };
        let before = std::mem::replace(&mut live.usage, usage.map(Box::new));
        let agent = live.agent;
        if self.settings.follows_usage {
            let load = &mut self.machines[agent.index()].load;
            before.iter().for_each(|before| load.usage -= before);
            live.usage.iter().for_each(|usage| load.usage += usage);
            self.note_load(agent);
        }
    }

    /// Reports the agent's usage, and has its estimator and its controller look at their next turn.
    pub(super) fn note_load(&mut self, agent: AgentId) {
        if !self.settings.follows_usage {
            return;
        }
        let (now, machine) = (self.now, &mut self.machines[agent.index()]);
        let usage =
            if machine.is_registered { machine.load.usage.clone() } else { Quantities::default() };
        self.outputs.push_back(Output::Report(agent, Report::Usage(usage)));
        let since_joining = (now - machine.registered_at).as_micros();
        let next_turn = |interval: Duration| {
            now + (interval - Duration::from_micros(since_joining % interval.as_micros()))
        };
        let load = &mut machine.load;
        if let Some(settings) = &machine.host.oversubscription
            && !std::mem::replace(&mut load.estimate_is_due, true)
        {
            let at = next_turn(settings.interval);
            self.outputs.push_back(Output::Timer(at, Timer::Estimate(agent)));
        }
        if let Some(qos) = &machine.host.qos {
            load.advance(now, qos);
            let capacity = machine.total.firm().scalar(&qos.resource).to_f64();
            let used = load.usage.get(&qos.resource).to_f64();
            load.present = if capacity > 0.0 { used / capacity } else { 0.0 };
            if load.present.max(load.average) > qos.threshold.get()
                && !std::mem::replace(&mut load.check_is_due, true)
            {
                let at = next_turn(qos.interval);
                self.outputs.push_back(Output::Timer(at, Timer::QosCheck(agent)));
            }
        }
    }

    /// Sets the agent's revocable total to what is allocated of it plus what more could be.
    pub(super) fn estimate(&mut self, agent: AgentId) {
        self.machines[agent.index()].load.estimate_is_due = false;
        let machine = &self.machines[agent.index()];
        let Some(settings) = machine.host.oversubscription.as_ref().filter(|_| self.is_up(agent))
        else {
            return;
        };
        let mut amount = settings.resources.clone();
        if settings.estimator == Estimator::Usage {
            for name in &settings.names {
                let (mut unused, mut allocated) = (Scalar::ZERO, Scalar::ZERO);
                for (_, live) in self.tasks.on(agent) {
                    let firm = live.task.resources.firm().scalar(name);
                    if let Some(usage) = live.usage.as_ref().filter(|_| firm > Scalar::ZERO) {
                        unused = unused + firm - usage.get(name);
                    }
                    allocated += oversubscribed(&live.task.resources).scalar(name);
                }
                for live in &machine.executors {
                    allocated += oversubscribed(&live.executor.resources).scalar(name);
                }
                let spare = Scalar::from_f64(unused.to_f64() * settings.fraction.get());
                amount.set(name, allocated.max(spare));
            }
        }
        self.set_estimate(agent, Resources::from(&amount).with_tenure(Tenure::Revocable));
    }

    pub(super) fn set_estimate(&mut self, agent: AgentId, revocable: Resources) {
        let total = &mut self.machines[agent.index()].total;
        if total.revocable() != revocable {
            *total = &total.firm() + &revocable;
            self.report(agent, Report::Estimate(revocable));
        }
    }

    pub(super) fn check_qos(&mut self, agent: AgentId) {
        let is_up = self.is_up(agent);
        let machine = &mut self.machines[agent.index()];
        machine.load.check_is_due = false;
        let Some(qos) = machine.host.qos.as_ref().filter(|_| is_up) else {
            return;
        };
        machine.load.advance(self.now, qos);
        let is_high = machine.load.average > qos.threshold.get();
        let mut victims = self.containers(agent);
        victims.retain(|(_, held)| !oversubscribed(held).is_empty() && held.slack().is_empty());
        if victims.is_empty() {
            // There is nothing to kill until another task starts, and that sets the timer again.
            return;
        }
        for (victim, _) in victims.into_iter().filter(|_| is_high) {
            for task in self.tasks_in(agent, victim) {
                self.report(agent, Report::Correction(task));
            }
            self.destroy(agent, victim, Update::PREEMPTED);
        }
        self.note_load(agent);
    }
}
