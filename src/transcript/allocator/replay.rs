//! Turning a transcript's operations into calls on the allocator.

use std::collections::VecDeque;
use std::sync::Arc;

use super::difference::{ShareRow, compare, compare_by_agent};
use super::operation::{
    Init, Operation, RecordedOffer, Subscription, Transfer, Update, conversions,
};
use super::roster::Roster;
use super::{Stop, Stopwatch, Transcript};
use crate::allocator::{
    AgentInfo, AgentOrder, Allocator, AllocatorSettings, Cycle, FrameworkInfo, Grant,
};
use crate::engine::{Duration, Time};
use crate::record::{AgentId, FrameworkId, RoleId};
use crate::resources::Resources;
use crate::transcript::{check_role, refusal};

pub(super) struct Replay<'a> {
    pub transcript: &'a Transcript,
    pub allocator: Allocator,
    pub now: Time,
    interval: Duration,
    agents: Roster<'a, AgentId>,
    frameworks: Roster<'a, FrameworkId>,
    /// Transcripts have no constraints, so all agents can look alike.
    agent_info: Arc<AgentInfo>,
    pub cycle: Cycle,
    /// How many offers have matched.
    pub offers: usize,
    /// A benchmark's offers that are not yet answered, and its running tasks, oldest first.
    pub pending: Vec<Grant>,
    pub tasks: VecDeque<Grant>,
}

impl<'a> Replay<'a> {
    pub fn new(transcript: &'a Transcript, init: &Init) -> Result<Self, Stop> {
        if init.sorter != "drf" {
            return Err(
                format!("only the `drf` sorter can be replayed, not `{}`", init.sorter).into()
            );
        }
        let settings = AllocatorSettings {
            interval: Duration::from_secs_f64(init.allocation_interval.get()),
            agent_order: AgentOrder::Id,
            min_allocatable: init.min_allocatable_resources.clone(),
            fair_sharing_excluded: init.fair_sharing_excluded.clone(),
            filter_gpu_resources: init.filter_gpu_resources,
            ..AllocatorSettings::default()
        };
        Ok(Self {
            transcript,
            allocator: Allocator::new(&settings, 0),
            now: Time::ZERO,
            interval: settings.interval,
            agents: Roster::new("agent", &transcript.agents, AgentId::from_index),
            frameworks: Roster::new("framework", &transcript.frameworks, FrameworkId::from_index),
            agent_info: Arc::default(),
            cycle: Cycle::default(),
            offers: 0,
            pending: Vec::new(),
            tasks: VecDeque::new(),
        })
    }

    pub fn apply(
        &mut self,
        operation: &Operation,
        stopwatch: &mut dyn Stopwatch,
    ) -> Result<(), Stop> {
        match operation {
            Operation::Init(_) => return Err(Stop::Invalid("`init` may come only once".into())),
            Operation::Advance { seconds } => {
                self.now = self.now + Duration::from_secs_f64(seconds.get())
            }
            Operation::Allocate { agents, offers, inverse_offers } => {
                self.allocate(agents.as_deref(), offers, inverse_offers)?;
            }
            Operation::Accept(transfer) => self.transfer(transfer, true)?,
            Operation::Recover(transfer) => self.transfer(transfer, false)?,
            Operation::UpdateAllocation(update) => self.update_allocation(update)?,
            Operation::SetWeight { role, weight } => {
                let role = self.role(role)?;
                self.allocator.set_weight(role, weight.get());
            }
            Operation::SetQuota { role, guarantees, limits } => {
                if role.contains('/') {
                    return Err(
                        format!("only a top-level role can have quota, not `{role}`").into()
                    );
                }
                let role = self.role(role)?;
                self.allocator.set_quota(role, guarantees.clone(), limits.clone());
            }
            Operation::AddAgents { first, count, resources } => {
                self.add_agents(*first, *count, resources, stopwatch)?
            }
            Operation::AllocateDigest { count, sha256 } => {
                self.allocate_digest(*count, sha256, stopwatch)?
            }
            Operation::DeclineAll { refuse_seconds } => self.decline_all(*refuse_seconds),
            Operation::AcceptAll { resources, refuse_seconds, accepted } => {
                compare(
                    "the number of tasks",
                    *accepted,
                    self.accept_all(resources, *refuse_seconds, stopwatch),
                )?;
            }
            Operation::FinishOldest { count } => self.finish_oldest(*count)?,
            _ => self.apply_to_agent(operation)?,
        }
        Ok(())
    }

    fn apply_to_agent(&mut self, operation: &Operation) -> Result<(), Stop> {
        match operation {
            Operation::AddAgent { agent, resources, used, unavailability } => {
                let used = used.iter().map(|(framework, role, resources)| {
                    let index = self.transcript.frameworks.index(framework).unwrap_or_default();
                    Ok((FrameworkId::from_index(index), self.role(role)?, resources.clone()))
                });
                let used = used.collect::<Result<Vec<_>, Stop>>()?;
                let agent = self.new_agent(agent)?;
                self.add_agent(agent, resources, &used);
                self.allocator.set_unavailable(agent, unavailability.is_some());
            }
            Operation::RemoveAgent { agent } => {
                self.allocator.remove_agent(self.agents.remove(agent)?)
            }
            Operation::ActivateAgent { agent } => {
                self.allocator.set_agent_active(self.agents.present(agent)?, true)
            }
            Operation::DeactivateAgent { agent } => {
                self.allocator.set_agent_active(self.agents.present(agent)?, false)
            }
            Operation::UpdateAgent { agent, resources } => {
                self.allocator.update_agent(self.agents.present(agent)?, resources.clone())
            }
            Operation::UpdateAvailable { agent, operations, ok } => {
                let applied = self
                    .allocator
                    .update_available(self.agents.present(agent)?, &conversions(operations));
                compare("whether the operations apply", *ok, applied)?;
            }
            Operation::UpdateUnavailability { agent, unavailability } => {
                self.allocator
                    .set_unavailable(self.agents.present(agent)?, unavailability.is_some());
            }
            Operation::UpdateInverseOffer { framework, agent, refuse_seconds, .. } => {
                let until = filter_length(*refuse_seconds).map(|refusal| self.now + refusal);
                self.allocator.answer_inverse_offer(
                    self.frameworks.present(framework)?,
                    self.agents.present(agent)?,
                    until,
                );
            }
            _ => self.apply_to_framework(operation)?,
        }
        Ok(())
    }

    fn apply_to_framework(&mut self, operation: &Operation) -> Result<(), Stop> {
        match operation {
            Operation::AddFramework(subscription) => self.add_framework(subscription)?,
            Operation::UpdateFramework(subscription) => {
                let info = self.describe(subscription)?;
                self.allocator
                    .update_framework(self.frameworks.present(&subscription.framework)?, info);
            }
            Operation::RemoveFramework { framework } => {
                self.allocator.remove_framework(self.frameworks.remove(framework)?)
            }
            Operation::ActivateFramework { framework } => {
                self.allocator.set_framework_active(self.frameworks.present(framework)?, true)
            }
            Operation::DeactivateFramework { framework } => {
                self.allocator.set_framework_active(self.frameworks.present(framework)?, false)
            }
            Operation::Suppress { framework, roles } => {
                let roles = self.roles(roles)?;
                self.allocator.suppress(self.frameworks.present(framework)?, &roles);
            }
            Operation::Revive { framework, roles } => {
                let roles = self.roles(roles)?;
                self.allocator.revive(self.frameworks.present(framework)?, &roles);
            }
            _ => super::arithmetic::check(operation)?,
        }
        Ok(())
    }

    pub fn new_agent(&mut self, name: &str) -> Result<AgentId, Stop> {
        self.agents.add(name)
    }

    pub fn add_agent(
        &mut self,
        id: AgentId,
        total: &Resources,
        used: &[(FrameworkId, RoleId, Resources)],
    ) {
        self.allocator.add_agent(id, Arc::clone(&self.agent_info), total.clone(), used);
    }

    fn add_framework(&mut self, subscription: &Subscription) -> Result<(), Stop> {
        let name = &subscription.framework;
        let (id, info) = (self.frameworks.add(name)?, self.describe(subscription)?);
        for (agent, role, resources) in &subscription.used {
            let (agent_id, role) = (self.agents.present(agent)?, self.role(role)?);
            let holders = self.allocator.probe(self.now).holders(agent_id);
            if !holders.iter().any(|holder| {
                (holder.framework, holder.role) == (id, role)
                    && holder.allocated.contains(resources)
            }) {
                return Err(format!(
                    "the agent `{agent}` did not declare that `{name}` uses `{resources}`"
                )
                .into());
            }
        }
        self.allocator.add_framework(id, info, subscription.active.unwrap_or(true));
        Ok(())
    }

    fn describe(&mut self, subscription: &Subscription) -> Result<FrameworkInfo, Stop> {
        let minimums = subscription.min_allocatable_resources.iter();
        let minimums = minimums.map(|(role, minimum)| Ok((self.role(role)?, minimum.clone())));
        Ok(FrameworkInfo {
            min_allocatable: minimums.collect::<Result<_, Stop>>()?,
            name: subscription.framework.clone(),
            roles: self.roles(&subscription.roles)?,
            suppressed: self.roles(&subscription.suppressed)?,
            capabilities: subscription.capabilities,
            constraints: Vec::new(),
        })
    }

    fn allocate(
        &mut self,
        agents: Option<&[String]>,
        offers: &[RecordedOffer],
        inverse_offers: &[(String, String)],
    ) -> Result<(), Stop> {
        let agents =
            agents.map(|names| names.iter().map(|name| Ok(self.agents.known(name)?.0)).collect());
        let agents: Option<Vec<AgentId>> =
            agents.map_or(Ok(None), |ids: Result<_, Stop>| ids.map(Some))?;
        self.allocator.allocate(self.now, agents.as_deref(), &mut self.cycle);
        // By agent, so that the first difference is also the earliest in the stage.
        let ours = self.cycle.offers.iter().map(|grant| {
            let (framework, role, agent) = self.names_of(grant);
            (agent, format!("{framework} {role} {agent} {}", grant.resources))
        });
        let recorded = offers.iter().map(|(framework, role, agent, resources)| {
            (agent.as_str(), format!("{framework} {role} {agent} {resources}"))
        });
        compare_by_agent("the offer", recorded.collect(), ours.collect())?;
        self.offers += offers.len();
        let ours = self.cycle.inverse_offers.iter().map(|(framework, agent)| {
            let names = self.transcript;
            (names.agents.name(agent.index()), names.frameworks.name(framework.index()).to_owned())
        });
        let recorded =
            inverse_offers.iter().map(|(framework, agent)| (agent.as_str(), framework.clone()));
        compare_by_agent("the inverse offer", recorded.collect(), ours.collect())
    }

    fn transfer(&mut self, transfer: &Transfer, accepts: bool) -> Result<(), Stop> {
        let Transfer { resources, allocated, .. } = transfer;
        let (framework, framework_is_removed) = self.frameworks.known(&transfer.framework)?;
        let (agent, agent_is_removed) = self.agents.known(&transfer.agent)?;
        let (role, until) = (self.role(&transfer.role)?, self.filter_end(transfer.refuse_seconds));
        let was_held = match (accepts, allocated) {
            (true, _) => self.allocator.accept(framework, role, agent, resources),
            (false, false) => {
                self.allocator.recover_offered(framework, role, agent, resources, until)
            }
            (false, true) => self
                .allocator
                .recover_allocated_with_filter(framework, role, agent, resources, until),
        };
        if was_held || resources.is_empty() || framework_is_removed || agent_is_removed {
            return Ok(());
        }
        let Transfer { framework, role, agent, .. } = transfer;
        let held = if *allocated && !accepts { "allocated" } else { "offered" };
        Err(format!(
            "`{resources}` is not {held} to `{framework}` in the role `{role}` on `{agent}`"
        )
        .into())
    }

    fn update_allocation(&mut self, update: &Update) -> Result<(), Stop> {
        let (framework, agent) =
            (self.frameworks.present(&update.framework)?, self.agents.present(&update.agent)?);
        let (role, conversions) = (self.role(&update.role)?, conversions(&update.operations));
        let result = self.allocator.update_allocation(
            framework,
            role,
            agent,
            &update.offered,
            &conversions,
        )?;
        compare("the result", &update.result, &result)
    }

    pub fn filter_end(&self, refuse_seconds: Option<f64>) -> Option<Time> {
        filter_length(refuse_seconds).map(|length| self.now + length.max(self.interval))
    }

    /// Framework, role and agent.
    pub fn names_of(&self, grant: &Grant) -> (&str, &str, &str) {
        let framework = self.transcript.frameworks.name(grant.framework.index());
        (
            framework,
            self.allocator.role_name(grant.role),
            self.transcript.agents.name(grant.agent.index()),
        )
    }

    pub fn shares(&self) -> Vec<ShareRow> {
        let ranks = self.allocator.probe(self.now).ranks(AgentId::from_index(0));
        let rows = ranks.into_iter().map(|rank| ShareRow {
            framework: self.transcript.frameworks.name(rank.framework.index()).into(),
            role: self.allocator.role_name(rank.role).into(),
            role_share: rank.role_share,
            share: rank.share,
            grants: rank.grants,
            active: rank.active,
        });
        rows.collect()
    }

    fn role(&mut self, name: &str) -> Result<RoleId, Stop> {
        check_role(name)?;
        Ok(self.allocator.role(name))
    }

    fn roles(&mut self, names: &[String]) -> Result<Vec<RoleId>, Stop> {
        names.iter().map(|name| self.role(name)).collect()
    }
}

/// In a transcript of the allocator, a call without `refuse_seconds` sets no filter.
fn filter_length(refuse_seconds: Option<f64>) -> Option<Duration> {
    refuse_seconds.filter(|seconds| *seconds != 0.0).map(refusal)
}
