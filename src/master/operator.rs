//! An operator's calls, and how the master frees resources for those that convert them.

use super::agent::Membership;
use super::messages::Step;
use super::request::{
    ACCEPTED, Answer, CONFLICT, Handled, HttpError, NOT_FOUND, OK, OperatorCall, PendingConversion,
    Request,
};
use super::{Master, Operation, RescindOrder, Timer};
use crate::engine::Duration;
use crate::machines::Command;
use crate::record::{AgentId, OperationKind, Record, RoleId};
use crate::resources::{Conversion, Resources};

/// The filter on an offer that is rescinded for an operator's conversion. It keeps the resources
/// from going back to the same framework before the conversion reaches the allocator.
const RESCIND_FILTER: Duration = Duration::from_secs(5);

impl Master {
    pub(super) fn operate(&mut self, request: Request) {
        let outcome = match &request.call {
            OperatorCall::Convert(operation) => {
                match self.check_conversion(request.agent, operation) {
                    Ok((agent, conversion)) => {
                        let kind = operation.kind();
                        return self.begin_conversion(request, agent, kind, conversion);
                    }
                    Err(message) => Err(HttpError::bad_request(message)),
                }
            }
            call => self.carry_out(call, request.agent, request.role),
        };
        match outcome {
            Ok(rescinded) => self.answer(&request, OK, rescinded, String::new()),
            Err(HttpError(status, message)) => self.answer(&request, status, 0, message),
        }
    }

    fn carry_out(
        &mut self,
        call: &OperatorCall,
        agent: Option<AgentId>,
        role: Option<RoleId>,
    ) -> Handled {
        let membership =
            agent.map_or(Membership::Absent, |agent| self.agents[agent.index()].membership);
        let member = agent
            .filter(|_| matches!(membership, Membership::Registered | Membership::Unreachable))
            .ok_or_else(|| HttpError::bad_request("no such agent is registered"));
        let machine = agent.ok_or_else(|| HttpError::bad_request("no such agent"));
        let role = role.ok_or_else(|| HttpError::bad_request("no role is named"));
        match call {
            OperatorCall::Convert(_) => unreachable!("a conversion takes several steps"),
            OperatorCall::SetQuota { guarantees, limits, force } => {
                self.update_quota(role?, guarantees, limits, *force)
            }
            OperatorCall::SetWeight(weight) => self.update_weight(role?, *weight),
            OperatorCall::ScheduleMaintenance(windows) => self.schedule_maintenance(windows),
            OperatorCall::MachineDown => self.take_machine_down(machine?),
            OperatorCall::MachineUp => self.bring_machine_up(machine?),
            OperatorCall::Drain(drain) => self.drain(member?, *drain),
            OperatorCall::Deactivate => Ok(self.deactivate(member?)),
            OperatorCall::Reactivate => self.reactivate(member?),
            OperatorCall::MarkGone if membership == Membership::Gone => Ok(0),
            OperatorCall::MarkGone => {
                let agent =
                    member.map_err(|HttpError(_, message)| HttpError(NOT_FOUND, message))?;
                let rescinded = self.rescind_all_on(agent);
                self.mark_gone(agent);
                Ok(rescinded)
            }
            OperatorCall::TearDown(framework) => self.tear_down(*framework),
            OperatorCall::Preempt { frameworks, agents, count } => {
                self.preempt_youngest(frameworks, agents, *count);
                Ok(0)
            }
        }
    }

    fn check_conversion(
        &self,
        agent: Option<AgentId>,
        operation: &Operation,
    ) -> Result<(AgentId, Conversion), String> {
        let agent = agent.filter(|agent| self.agents[agent.index()].is_registered());
        let agent = agent.ok_or("no such agent is registered")?;
        Ok((agent, self.check_operation(agent, operation)?))
    }

    /// Rescinds offers to free the resources of a conversion, and sends it to the allocator.
    /// Mesos's master cannot see what is free, so it assumes that nothing is, and rescinds offers
    /// until they alone cover the conversion.
    fn begin_conversion(
        &mut self,
        request: Request,
        agent: AgentId,
        kind: OperationKind,
        conversion: Conversion,
    ) {
        let mut offers = self.offers_on(agent);
        match self.settings.rescind_order {
            RescindOrder::Oldest => {}
            RescindOrder::Newest => offers.reverse(),
            RescindOrder::Random => self.rescind_draws.shuffle(&mut offers),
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
        let removals = self.agents[agent.index()].removals;
        let pending = PendingConversion { request, agent, removals, kind, conversion, rescinded };
        if self.latency.message.is_zero() {
            self.convert_free_resources(pending);
        } else {
            let timer = Timer::ConversionArrives(Box::new(pending));
            self.set_timer(self.now + self.latency.message, timer);
        }
    }

    pub(super) fn convert_free_resources(&mut self, pending: PendingConversion) {
        let PendingConversion { mut request, agent, removals, kind, conversion, rescinded } =
            pending;
        let is_untouched = self.agents[agent.index()].removals == removals
            && !self.is_held(agent, &conversion.consumed.shared());
        if is_untouched && self.allocator.update_available(agent, std::slice::from_ref(&conversion))
        {
            self.agents[agent.index()].total = self.allocator.total(agent).clone();
            self.command(agent, Command::Apply(kind, Box::new(conversion)));
            self.announce_total(agent);
            let rescinded = rescinded + self.rescind_overlent(agent);
            return self.answer(&request, ACCEPTED, rescinded, String::new());
        }
        self.answer(&request, CONFLICT, rescinded, "the resources are not free".into());
        let (retries, pause) = request.retries;
        if request.attempt <= retries {
            request.attempt += 1;
            self.set_timer(self.now + pause, Timer::OperatorRetries(Box::new(request)));
        }
    }

    /// Whether a task, an executor or an offer holds one of these shared volumes. The allocator
    /// always counts a shared volume as free, so the master must check.
    fn is_held(&self, agent: AgentId, shared: &Resources) -> bool {
        let offers = self.offers.outstanding_on(agent).map(|offer| &offer.resources);
        !shared.is_empty() && self.used_on(agent).chain(offers).any(|held| held.overlaps(shared))
    }

    fn answer(&mut self, request: &Request, status: u16, offers_rescinded: u32, message: String) {
        let Request { action, agent, role, attempt, .. } = *request;
        let answer = Answer { action, agent, role, attempt, status, offers_rescinded, message };
        self.steps.push_back(Step::Answer(Box::new(answer)));
    }

    pub(super) fn record_answer(&self, answer: &Answer) {
        let Answer { action, agent, role, attempt, status, offers_rescinded, ref message } =
            *answer;
        self.sink.emit(
            self.now,
            Record::Operation { action, agent, role, status, offers_rescinded, attempt, message },
        );
    }
}
