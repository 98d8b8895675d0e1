//! Running a policy: asking it for picks, checking each and entering it in the books.

use std::cell::{Cell, RefCell};

use super::backlog::Backlog;
use super::{Claim, Hosts, Pick, Round};
use crate::allocator::Allocator;
use crate::allocator::client::Framework;
use crate::allocator::stage::Stage;
use crate::allocator::visit_states::VisitState;
use crate::engine::KeyedRandom;
use crate::record::{AgentId, FrameworkId};
use crate::resources::{Quantities, Traits};

impl Allocator {
    /// Grants the policy's picks until it stops or no task waits. Says whether the policy might
    /// pick something in the next cycle even if nothing changes.
    pub(in crate::allocator) fn run_policy(&mut self, agents: &[AgentId], are_all: bool) -> bool {
        let Some(mut policy) = self.policy.take() else {
            return false;
        };
        self.hosts.catch_up(&mut self.agents);
        let mut claims = self.claims();
        let is_waiting = |claim: &Claim| claim.waiting() > 0;
        let mut hosts = std::mem::take(&mut *self.hosts);
        if claims.iter().any(is_waiting) {
            hosts.begin(agents);
        }
        let key = self.clock.random(Stage::Guarantees).bits();
        let (random, has_read_clock) = (RefCell::new(KeyedRandom::new(&[key])), Cell::new(false));
        let mut may_pick = false;
        // Each grant lowers a count of waiting tasks, so this ends.
        while claims.iter().any(is_waiting) {
            for claim in &mut claims {
                if let Some(task) = claim.backlog.advance(self, &hosts) {
                    claim.task = task.quantities().min(self.pool());
                }
            }
            let pick = policy.pick(&Round {
                allocator: self,
                claims: &claims,
                hosts: &hosts,
                random: &random,
                has_read_clock: &has_read_clock,
            });
            if pick.and_then(|pick| self.grant_pick(pick, &mut claims, &mut hosts)).is_none() {
                may_pick =
                    has_read_clock.get() || claims.iter().any(|claim| claim.backlog.has_room());
                break;
            }
        }
        (self.policy, *self.hosts) = (Some(policy), hosts);
        for claim in claims {
            let (tried, starts_over) = claim.backlog.finish(are_all);
            self.frameworks[claim.framework.index()].tried = tried;
            may_pick |= starts_over;
        }
        may_pick
    }

    fn claims(&mut self) -> Vec<Claim> {
        let has_work = |framework: &Framework| {
            framework.present
                && framework.demand.count > 0
                && !framework.demand.groups.is_empty()
                && framework.clients.iter().any(|(_, client)| self.active.contains(*client))
        };
        let with_work = self.frameworks.iter_mut().enumerate().filter(|(_, known)| has_work(known));
        let with_work: Vec<_> =
            with_work.map(|(index, known)| (index, std::mem::take(&mut known.tried))).collect();
        if with_work.is_empty() {
            return Vec::new();
        }
        let mut offers = vec![Vec::new(); self.frameworks.len()];
        for agent in self.hosts.with_offers().map(|id| self.agents.get(id)) {
            for (holder, offer) in agent.offers() {
                let framework = self.clients[holder.index()].framework;
                offers[framework.index()].push((agent.id, holder, offer));
            }
        }
        let claims = with_work.into_iter().map(|(index, tried)| {
            let (framework, known) = (FrameworkId::from_index(index), &self.frameworks[index]);
            let (mut held, mut weight) = (Quantities::default(), 0.0);
            for (_, client) in &known.clients {
                let node = self.clients[client.index()].node;
                held += &self.shares.account(node).held;
                if self.active.contains(*client) {
                    weight += self.shares.relative_weight(node);
                }
            }
            let backlog = Backlog::new(self, framework, tried, &offers[index]);
            let task = known.demand.task.quantities().min(self.pool());
            Claim { framework, name: known.name.clone(), weight, held, task, backlog }
        });
        let mut claims: Vec<_> = claims.collect();
        claims.sort_by(|left, right| left.name.cmp(&right.name));
        claims
    }

    fn grant_pick(&mut self, pick: Pick, claims: &mut [Claim], hosts: &mut Hosts) -> Option<()> {
        let claim = claims.iter_mut().find(|claim| claim.framework == pick.framework)?;
        if !hosts.is_in_cycle(pick.agent) {
            return None;
        }
        let fit = claim.backlog.fit(self, pick.agent, pick.amount.as_ref())?;
        fit.size.resources.validate().ok()?;
        claim.backlog.note_grant(self, pick.agent, &fit);
        let (firm, slack) = (fit.offer.without(Traits::SLACK), fit.offer.slack());
        claim.held += &firm.quantities();
        let quota = self.roles[self.clients[fit.client.index()].role].quota;
        self.budget.spend(quota, &firm.plain_quantities(), self.shares.pool());
        // Slack has its own tree of shares, and so is a grant of its own.
        for part in [firm, slack].into_iter().filter(|part| !part.is_empty()) {
            self.grant(fit.client, pick.agent, part);
        }
        self.mark_unsorted(fit.client);
        let agent = self.agents.get(pick.agent);
        hosts.update(agent);
        if agent.free().is_empty() {
            self.visit_states.set(pick.agent, VisitState::Absent);
        }
        if agent.lending.as_ref().is_some_and(|lending| !lending.has_offerable()) {
            self.slack_visit_states.set(pick.agent, VisitState::Absent);
        }
        Some(())
    }
}
