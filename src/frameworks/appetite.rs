//! What a framework asks a policy for: one size of grant at a time, and how many.

use super::footprint::Site;
use super::{Context, Job};
use crate::allocator::Demand;
use crate::master::Call;
use crate::record::AgentId;
use crate::resources::{Resources, Revocable};

/// Bounds the search for a task that fits, which follows every callback.
const MOST_SHAPES: usize = 16;
/// Bounds the grants to a framework that never takes any.
const MOST_GRANTS_AN_AGENT: u64 = 64;

#[derive(Default)]
pub struct Appetite {
    /// `None` unless a policy runs the cycle.
    pub demand: Option<Demand>,
    /// Rounds of offers since it last used one. A policy knows nothing of constraints and the
    /// like, and would pick the same unsuitable agents for ever, so each doubles what is asked for.
    misses: u32,
}

/// The first pending task of one shape.
struct Candidate<'a> {
    job: &'a Job,
    request: &'a Resources,
}

impl Appetite {
    /// A framework that takes its time has missed only once it declines.
    pub fn note_offers(&mut self, context: &Context<'_>) {
        self.misses = self.misses.saturating_add(context.profile.settings.answers_at_once().into());
    }

    /// Works the demand out afresh, at the end of a callback.
    pub fn review(&mut self, context: &Context<'_>, wants_offers: bool) {
        let calls = &context.outbox.calls;
        let pending = if wants_offers { context.book.pending_count() } else { 0 };
        let is_use =
            |call: &Call| matches!(call, Call::Accept { operations, .. } if !operations.is_empty());
        let is_answer = |call: &Call| matches!(call, Call::Decline { .. } | Call::Accept { .. });
        if pending == 0 || calls.iter().any(is_use) {
            self.misses = 0;
        } else if !context.profile.settings.answers_at_once() && calls.iter().any(is_answer) {
            self.misses = self.misses.saturating_add(1);
        }
        let most = pending.max(MOST_GRANTS_AN_AGENT * context.agents().len() as u64);
        let count = pending.saturating_mul(1 << self.misses.min(32)).min(most);
        let task = (pending > 0).then(|| next_grant(context)).flatten();
        self.demand = Some(task.map(|task| Demand { task, count }).unwrap_or_default());
    }
}

/// The footprint of the first task that has room now. If none has, it is the smallest that an
/// agent could hold, since nothing tells the framework when others make room.
fn next_grant(context: &Context<'_>) -> Option<Resources> {
    let book = context.jobs();
    let shapes = if context.profile.habits.keeps_order { 1 } else { MOST_SHAPES };
    let candidates = || {
        book.heads().filter_map(|(turn, shape)| {
            Some(Candidate { job: book.job(turn.job)?, request: &shape.request })
        })
    };
    if let Some(grant) = candidates().take(shapes).find_map(|task| task.fit_now(context)) {
        return Some(grant);
    }
    let pool = context.cluster.allocator().pool();
    let size = |grant: &Resources| grant.quantities().dominant_share(pool);
    let possible = candidates().filter_map(|task| task.fit_some_day(context)).take(shapes);
    let smallest = possible.min_by(|left, right| size(left).total_cmp(&size(right)));
    // An agent may yet grow.
    smallest.or_else(|| Some(candidates().next()?.request.clone()))
}

impl Candidate<'_> {
    /// A grant with room for a new executor suits any agent that the policy picks, so it goes first.
    fn fit_now(&self, context: &Context<'_>) -> Option<Resources> {
        let (allocator, framework) = (context.cluster.allocator(), context.profile.id);
        let mut beside_executor = None;
        for agent in context.agents() {
            let Some(room) = allocator.vacancy(framework, self.job.role(), agent) else {
                continue;
            };
            if !fits(self.request, &room) || !self.job.allows(context.agent(agent)) {
                continue;
            }
            let is_in_use = allocator.is_used_by(framework, agent);
            let grant = |is_in_use| self.footprint(context, agent, is_in_use, &room);
            let Some(least) = grant(is_in_use) else {
                continue;
            };
            match grant(false) {
                Some(whole) => return Some(whole),
                None => beside_executor = beside_executor.or(Some(least)),
            }
        }
        beside_executor
    }

    fn fit_some_day(&self, context: &Context<'_>) -> Option<Resources> {
        let (allocator, framework) = (context.cluster.allocator(), context.profile.id);
        let role = context.role_name(self.job.role());
        let suits = |agent: &AgentId| {
            fits(self.request, context.agent_total(*agent))
                && self.job.unmet_constraints(context.agent(*agent)).all(|(_, passing)| passing)
        };
        let grant = |agent, is_in_use| {
            let room = context.agent_total(agent).allocatable_to(role);
            self.footprint(context, agent, is_in_use, &room)
        };
        let agents = || context.agents().filter(suits);
        let mut in_use = agents().filter(|agent| allocator.is_used_by(framework, *agent));
        let beside_executor = in_use.find_map(|agent| grant(agent, true));
        beside_executor.or_else(|| agents().find_map(|agent| grant(agent, false)))
    }

    /// Its footprint on an agent, if that fits the room.
    fn footprint(
        &self,
        context: &Context<'_>,
        agent: AgentId,
        is_in_use: bool,
        room: &Resources,
    ) -> Option<Resources> {
        let (total, tasks) = (context.agent_total(agent), self.job.pending_count());
        let site = Site { agent: context.agent(agent), total, room, tasks, is_in_use };
        (context.profile.footprint)(self.request, site).filter(|grant| fits(grant, room))
    }
}

/// As a policy's grant is found.
fn fits(request: &Resources, room: &Resources) -> bool {
    room.find(request, Revocable::Fallback).is_some()
}
