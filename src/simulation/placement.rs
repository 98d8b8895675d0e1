//! Connects a scheduler without offers to the master, which runs the tasks that it places.

use super::{Simulation, Timer};
use crate::input::Problem;
use crate::master::{Call, Change, Input, Message};
use crate::record::Sink;
use crate::scenario::Scenario;
use crate::schedulers::{Mistake, Presence, Request, SchedulerDriver, State, TenantSetup};
use crate::work::Activity;

pub fn build_scheduler(scenario: &Scenario, sink: Sink) -> Option<Box<SchedulerDriver>> {
    let scheduler = (scenario.scheduler.as_ref()?.make)();
    let frameworks = scenario.frameworks.iter().zip(&scenario.catalog.frameworks);
    let tenants = frameworks.map(|(plan, entry)| TenantSetup {
        name: entry.name.clone(),
        role: entry.role,
        order: plan.settings.order,
        has_gangs: plan.model_settings.is_gang,
        job_decision_time: plan.settings.job_decision_time,
        task_decision_time: plan.settings.task_decision_time,
    });
    let agents = scenario.agents.iter().map(|plan| (plan.info.clone(), plan.total.clone()));
    let state = State::new(tenants, &scenario.catalog.roles, agents, sink, scenario.seed());
    Some(Box::new(SchedulerDriver::new(scheduler, state)))
}

impl Simulation<'_> {
    /// Shows the scheduler the cluster as it is, lets it act, and carries out what it asks for.
    /// `None` under Mesos.
    pub(super) fn call_scheduler<T>(
        &mut self,
        act: impl FnOnce(&mut SchedulerDriver, &mut Activity) -> Result<T, Mistake>,
    ) -> Result<Option<T>, Problem> {
        self.pass_changes();
        let Some(driver) = &mut self.scheduler else {
            return Ok(None);
        };
        let result = act(driver, &mut self.outbox.activity);
        let mut requests = std::mem::take(&mut self.spare_requests);
        driver.take_requests(&mut requests);
        let result = result.map_err(|mistake| {
            let (culprit, now) = (self.scheduler_name(), self.network.now());
            Problem::new(format!("{culprit} stopped the run at {now} s: {mistake}"))
        })?;
        self.callbacks_this_instant += 1;
        requests.drain(..).for_each(|request| self.carry_out_request(request));
        self.spare_requests = requests;
        Ok(Some(result))
    }

    pub(super) fn scheduler_name(&self) -> String {
        let name = self.scenario.scheduler.as_ref().map_or("mesos", |plan| &plan.name);
        format!("the scheduler `{name}`")
    }

    /// Passes on all that the master has to say.
    pub(super) fn deliver_to_scheduler(&mut self) -> Result<(), Problem> {
        while let Some((tenant, message, _)) = self.network.next_message() {
            match message {
                Message::Status(status) => self.call_scheduler(|driver, activity| {
                    driver.take_status(activity, tenant, &status)
                })?,
                Message::Subscribed => {
                    self.call_scheduler(|driver, activity| driver.start(activity, tenant))?
                }
                _ => None,
            };
        }
        self.pass_changes();
        Ok(())
    }

    fn pass_changes(&mut self) {
        let Some(driver) = &mut self.scheduler else {
            return;
        };
        driver.advance_to(self.network.now());
        while let Some(change) = self.network.next_change() {
            match change {
                Change::Agent(agent) => {
                    let master = self.network.master();
                    let presence = if master.is_agent_active(agent) {
                        Presence::Active { free: master.allocator().free(agent) }
                    } else if master.has_agent_left(agent) {
                        Presence::Left
                    } else {
                        Presence::Inactive
                    };
                    driver.update_agent(agent, master.agent_total(agent), presence);
                }
                Change::Weight(role, weight) => driver.set_weight(role, weight),
                Change::Quota(role, quota) => driver.set_quota(role, quota.0, quota.1),
            }
        }
    }

    #[inline]
    fn carry_out_request(&mut self, request: Request) {
        let input = match request {
            Request::Launch { tenant: framework, role, agent, task } => {
                Input::Place { framework, role, agent, task }
            }
            Request::Kill(tenant, task) => Input::Call(tenant, Call::Kill(task)),
            Request::Preempt { victim, cause, beneficiary } => {
                Input::MarkVictim { victim, cause, beneficiary }
            }
            Request::Forfeit(tenant, task) => Input::Call(tenant, Call::Forfeit(task)),
            Request::Timer(at, timer) => {
                return self.network.set_timer(at, Timer::Scheduler(timer));
            }
            Request::JobEnded(tenant, kind, job) => return self.note_job_end(tenant, kind, job),
            Request::Warn { message, help } => return self.outbox.warn(message, help),
        };
        self.network.tell_master(input);
    }
}
