//! Playing a scenario's `[[events]]`.

use super::{Simulation, Timer};
use crate::engine::{Duration, Stream};
use crate::input::Problem;
use crate::machines::{Drain, Incident};
use crate::master::{Call, Input, OperatorCall, Request, Unavailability};
use crate::record::{AgentId, FrameworkId, KindId, RoleId};
use crate::scenario::{Action, AgentAction, FrameworkAction};

const RETRY_PAUSE: Duration = Duration::from_secs(1);

impl Simulation<'_> {
    fn operate(&mut self, request: Request) {
        self.network.tell_master(Input::Operator(Box::new(request)));
    }

    /// The call that gives a framework these roles. One that wants no offers goes on wanting none.
    fn change_of_roles(&self, framework: FrameworkId, roles: &[RoleId]) -> Call {
        let info = self.master().framework_info(framework);
        let is_suppressed = |role: &RoleId| info.suppressed.contains(role);
        let wants_none = !info.roles.is_empty() && info.roles.iter().all(is_suppressed);
        let suppressed = roles.iter().copied().filter(|role| wants_none || is_suppressed(role));
        Call::Update { roles: roles.to_vec(), suppressed: suppressed.collect() }
    }

    pub(super) fn schedule_event(&mut self, index: usize, number: u64) {
        if let Some(at) = self.scenario.events[index].settings.occurrence(number) {
            self.network.set_timer(at, Timer::Event { event: index, occurrence: number });
        }
    }

    pub(super) fn play_event(&mut self, index: usize, number: u64) -> Result<(), Problem> {
        self.schedule_event(index, number + 1);
        let event = &self.scenario.events[index];
        let name = event.settings.action.text();
        let (call, role) = match &event.action {
            Action::Agents { agents, pick, action } => {
                let mut agents = agents.clone();
                if let Some(pick) = pick {
                    Stream::new(
                        self.scenario.seed(),
                        &["events", name, &self.network.now().to_string()],
                    )
                    .shuffle(&mut agents);
                    agents.truncate(*pick as usize);
                }
                self.act_on_agents(name, &agents, action);
                return Ok(());
            }
            Action::Frameworks(frameworks, action) => {
                return frameworks
                    .iter()
                    .try_for_each(|&framework| self.act_on_framework(name, framework, action));
            }
            Action::SetQuota { role, guarantees, limits, force } => (
                OperatorCall::SetQuota {
                    guarantees: guarantees.clone(),
                    limits: limits.clone(),
                    force: *force,
                },
                Some(*role),
            ),
            Action::SetWeight { role, weight } => (OperatorCall::SetWeight(*weight), Some(*role)),
            Action::ClearMaintenance => (OperatorCall::ScheduleMaintenance(Vec::new()), None),
        };
        self.operate(Request::new(name, call, None, role));
        Ok(())
    }

    fn act_on_agents(
        &mut self,
        name: &'static str,
        agents: &[Option<AgentId>],
        action: &AgentAction,
    ) {
        let known = agents.iter().flatten().copied();
        let mut call_for_each = |call: &dyn Fn() -> OperatorCall| {
            agents.iter().for_each(|&agent| self.operate(Request::new(name, call(), agent, None)))
        };
        match action {
            AgentAction::MachineDown => call_for_each(&|| OperatorCall::MachineDown),
            AgentAction::MachineUp => call_for_each(&|| OperatorCall::MachineUp),
            AgentAction::Drain(keys) => call_for_each(&|| {
                OperatorCall::Drain(Drain {
                    longest_grace: keys.max_grace_period,
                    mark_gone: keys.mark_gone,
                })
            }),
            AgentAction::Deactivate => call_for_each(&|| OperatorCall::Deactivate),
            AgentAction::Reactivate => call_for_each(&|| OperatorCall::Reactivate),
            AgentAction::MarkGone => call_for_each(&|| OperatorCall::MarkGone),
            AgentAction::Convert(conversion) => {
                for &agent in agents {
                    let total = agent
                        .map(|agent| self.master().agent_total(agent).clone())
                        .unwrap_or_default();
                    let call = OperatorCall::Convert(conversion.operation(&total));
                    let retries = (
                        conversion.keys.retries,
                        conversion.keys.retry_after.unwrap_or(RETRY_PAUSE),
                    );
                    self.operate(Request {
                        retries,
                        ..Request::new(name, call, agent, conversion.role)
                    });
                }
            }
            AgentAction::ScheduleMaintenance(keys) => {
                let window = Unavailability { start: keys.start, duration: keys.length };
                let call =
                    OperatorCall::ScheduleMaintenance(known.map(|agent| (agent, window)).collect());
                self.operate(Request::new(name, call, None, None));
            }
            AgentAction::Preempt { frameworks, count } => {
                let call = OperatorCall::Preempt {
                    frameworks: frameworks.clone(),
                    agents: known.collect(),
                    count: *count,
                };
                self.operate(Request::new(name, call, None, None));
            }
            AgentAction::Fail(keys) => {
                for agent in known {
                    self.begin_outage(agent, keys.mode);
                    self.schedule_return(keys.length, Timer::AgentReturn(agent));
                }
            }
            AgentAction::Recover => known.for_each(|agent| self.end_all_outages(agent)),
            AgentAction::Remove => {
                known.for_each(|agent| self.network.undergo(agent, Incident::Leave))
            }
            AgentAction::Resize(total) => {
                known.for_each(|agent| self.network.undergo(agent, Incident::Resize(total.clone())))
            }
        }
    }

    fn schedule_return(&mut self, after: Option<Duration>, timer: Timer) {
        if let Some(after) = after {
            self.hope_for_repair(self.network.now() + after);
            self.network.set_timer(self.network.now() + after, timer);
        }
    }

    fn act_on_framework(
        &mut self,
        name: &'static str,
        framework: FrameworkId,
        action: &FrameworkAction,
    ) -> Result<(), Problem> {
        match action {
            FrameworkAction::Disconnect(length) => {
                self.network.tell_master(Input::Disconnect(framework));
                self.schedule_return(*length, Timer::Subscribe(framework));
            }
            FrameworkAction::Subscribe => self.network.tell_master(Input::Subscribe(framework)),
            FrameworkAction::TearDown => {
                self.cancel_jobs(framework, None)?;
                self.operate(Request::new(name, OperatorCall::TearDown(framework), None, None));
            }
            FrameworkAction::Suppress => self.network.call(framework, &mut vec![Call::Suppress]),
            FrameworkAction::Revive => self.network.call(framework, &mut vec![Call::Revive]),
            FrameworkAction::SetRoles(roles) => self
                .network
                .tell_master(Input::Call(framework, self.change_of_roles(framework, roles))),
            FrameworkAction::CancelJobs(kind) => self.cancel_jobs(framework, *kind)?,
        }
        Ok(())
    }

    fn cancel_jobs(&mut self, framework: FrameworkId, kind: Option<KindId>) -> Result<(), Problem> {
        match self
            .call_scheduler(|driver, activity| driver.cancel_jobs(activity, framework, kind))?
        {
            Some(()) => Ok(()),
            None => self.call_back(framework, |driver, master, outbox| {
                driver.cancel_jobs(master, outbox, kind)
            }),
        }
    }
}
