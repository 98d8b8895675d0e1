//! An operator's calls, and how the master frees resources for those that convert them.

use super::messages::Event;
use super::settings::RescindOrder;
use super::{Cluster, Operation, Unavailability};
use crate::engine::{Duration, Time};
use crate::record::{AgentId, FrameworkId, Record, RoleId};
use crate::resources::{Conversion, Limits, Quantities, Resources};

const RESCIND_FILTER: Duration = Duration::from_secs(5);

const OK: u16 = 200;
const ACCEPTED: u16 = 202;
const BAD_REQUEST: u16 = 400;
const CONFLICT: u16 = 409;

#[derive(Debug)]
pub enum OperatorCall {
    /// Reserve, unreserve, or create, destroy or resize a volume.
    Convert(Operation),
    SetQuota {
        guarantees: Quantities,
        limits: Limits,
        force: bool,
    },
    SetWeight(f64),
    /// Replaces the whole schedule.
    ScheduleMaintenance(Vec<(AgentId, Unavailability)>),
    MachineDown,
    MachineUp,
    Drain {
        longest_grace: Option<Duration>,
        mark_gone: bool,
    },
    Deactivate,
    Reactivate,
    MarkGone,
    TearDown(FrameworkId),
    Preempt {
        frameworks: Vec<FrameworkId>,
        agents: Vec<AgentId>,
        count: usize,
    },
}

#[derive(Debug)]
pub struct Request {
    /// The name under which the answer is recorded.
    pub action: &'static str,
    pub call: OperatorCall,
    /// `None` also stands for an agent that does not exist.
    pub agent: Option<AgentId>,
    pub role: Option<RoleId>,
    /// How often to try again after a conflict, and how much later.
    pub retries: (u32, Duration),
    pub attempt: u32,
}

/// A conversion on its way to the allocator, after the rescinds.
pub struct PendingUpdate {
    request: Request,
    agent: AgentId,
    life: u32,
    conversion: Conversion,
    rescinded: u32,
}

/// The offers that a call rescinded, or why it is a bad request.
pub type Handled = Result<u32, String>;

impl Cluster {
    /// When the operator's last call so far is answered.
    pub fn operator_busy_until(&self) -> Time {
        self.operator_busy_until
    }

    pub fn operate(&mut self, request: Request) {
        let agent = request.agent.filter(|agent| self.agents[agent.index()].is_registered());
        let registered = agent.ok_or_else(|| "no such agent is registered".to_owned());
        let known = request.agent.ok_or_else(|| "no such agent".to_owned());
        let role = request.role.ok_or_else(|| "no role is named".to_owned());
        let handled = match &request.call {
            OperatorCall::Convert(operation) => {
                match registered
                    .and_then(|agent| Ok((agent, self.check_operation(agent, operation)?)))
                {
                    Ok((agent, conversion)) => {
                        return self.begin_update(request, agent, conversion);
                    }
                    Err(message) => Err(message),
                }
            }
            OperatorCall::SetQuota { guarantees, limits, force } => {
                role.and_then(|role| self.update_quota(role, guarantees, limits, *force))
            }
            OperatorCall::SetWeight(weight) => {
                role.and_then(|role| self.update_weight(role, *weight))
            }
            OperatorCall::ScheduleMaintenance(windows) => self.schedule_maintenance(windows),
            OperatorCall::MachineDown => known.and_then(|agent| self.take_machine_down(agent)),
            OperatorCall::MachineUp => known.and_then(|agent| self.bring_machine_up(agent)),
            OperatorCall::Drain { longest_grace, mark_gone } => {
                registered.map(|agent| self.drain(agent, *longest_grace, *mark_gone))
            }
            OperatorCall::Deactivate => registered.map(|agent| self.deactivate(agent)),
            OperatorCall::Reactivate => registered.and_then(|agent| self.reactivate(agent)),
            OperatorCall::MarkGone => known.map(|agent| {
                let rescinded = self.withdraw_from(agent);
                self.mark_gone(agent);
                rescinded
            }),
            OperatorCall::TearDown(framework) => {
                let rescinded = self.rescind_everywhere(|offer| offer.framework == *framework);
                self.tear_down(*framework);
                Ok(rescinded)
            }
            OperatorCall::Preempt { frameworks, agents, count } => {
                self.preempt_outright(frameworks, agents, *count);
                Ok(0)
            }
        };
        match handled {
            Ok(rescinded) => self.answer(&request, OK, rescinded, ""),
            Err(message) => self.answer(&request, BAD_REQUEST, 0, &message),
        }
    }

    /// The master cannot see what is free, so it takes it for gone and rescinds offers until
    /// those alone would do.
    fn begin_update(&mut self, request: Request, agent: AgentId, conversion: Conversion) {
        let mut offers = self.offers_on(agent);
        if self.settings.rescind_order == RescindOrder::Random {
            self.rescind_draws.shuffle(&mut offers);
        }
        let (mut required, mut recovered) = (conversion.consumed.clone(), Resources::default());
        let shared = conversion.consumed.shared();
        let mut rescinded = 0;
        for offer in offers {
            let contributes =
                offer.resources.overlaps(&required) && !recovered.contains(&conversion.consumed);
            if contributes || offer.resources.overlaps(&shared) {
                required -= &offer.resources;
                recovered += &offer.resources;
                let until = self.filter_end(offer.framework, RESCIND_FILTER);
                self.rescind(offer.id, until);
                rescinded += 1;
            }
        }
        let pending = PendingUpdate {
            request,
            agent,
            life: self.agents[agent.index()].life,
            conversion,
            rescinded,
        };
        if self.latency.allocator.is_zero() {
            self.update_available(pending);
        } else {
            self.schedule_for_operator(
                self.latency.allocator,
                Event::UpdateAvailable(Box::new(pending)),
            );
        }
    }

    pub(super) fn update_available(&mut self, pending: PendingUpdate) {
        let PendingUpdate { mut request, agent, life, conversion, rescinded } = pending;
        let shared = conversion.consumed.shared();
        let is_untouched = self.agents[agent.index()].life == life && !self.is_held(agent, &shared);
        if is_untouched && self.allocator.update_available(agent, &[conversion]) {
            self.agents[agent.index()].total = self.allocator.total(agent).clone();
            self.announce_total(agent);
            let rescinded = rescinded + self.rescind_overlent(agent);
            return self.answer(&request, ACCEPTED, rescinded, "");
        }
        self.answer(&request, CONFLICT, rescinded, "the resources are not free");
        let (retries, pause) = request.retries;
        if request.attempt <= retries {
            request.attempt += 1;
            self.schedule_for_operator(pause, Event::Operator(Box::new(request)));
        }
    }

    /// A shared volume always counts as free, so the master must see for itself that it is.
    fn is_held(&self, agent: AgentId, shared: &Resources) -> bool {
        let tasks = self.allocations_on(agent).map(|(_, resources)| resources);
        let offers = self.offers.standing_on(agent).map(|offer| &offer.resources);
        !shared.is_empty() && tasks.chain(offers).any(|resources| resources.overlaps(shared))
    }

    fn schedule_for_operator(&mut self, after: Duration, event: Event) {
        self.operator_busy_until = self.operator_busy_until.max(self.now + after);
        self.schedule_progress(after, event);
    }

    fn answer(&self, request: &Request, status: u16, offers_rescinded: u32, message: &str) {
        let Request { action, agent, role, attempt, .. } = *request;
        self.sink.emit(
            self.now,
            Record::Operation { action, agent, role, status, offers_rescinded, attempt, message },
        );
    }
}
