//! Bringing agents into the cache ahead of their use.
//!
//! Agents come in random order, so each is a cache miss. Reading a batch of them in one tight loop
//! lets the processor wait for all of those at once.

use std::hint::black_box;

use super::Allocator;
use super::agent::{Agents, BATCH};
use crate::record::AgentId;

/// Up to this many hot states stay in the processor's cache, and need no prefetching.
const FEW_HOT_STATES: usize = 2_000;
/// Up to this many cold states stay in the processor's cache, and need no prefetching.
const FEW_AGENTS: usize = 300;

impl Agents {
    /// Fetches what a stage will read of these agents.
    #[inline(never)]
    pub(super) fn prefetch_for_stage(&self, agents: &[AgentId]) {
        let hot_states = &self.hot_states[..];
        if hot_states.len() > FEW_HOT_STATES {
            black_box(agents.iter().filter(|id| hot_states[id.index()].refusal.is_some()).count());
        }
    }

    /// Fetches what an offer of a part of each of these agents will touch, or its return.
    #[inline]
    pub(super) fn prefetch_for_partial_offers(&self, agents: impl Iterator<Item = AgentId>) {
        if self.len() > FEW_HOT_STATES {
            let touch = |index: usize| {
                let (hot, remainder) = (self.hot_states.get(index)?, self.remainders.get(index)?);
                Some(usize::from(hot.refusal.is_some()) + usize::from(remainder.is_plain()))
            };
            black_box(agents.filter_map(|id| touch(id.index())).sum::<usize>());
        }
    }

    /// Fetches what the rules will read of those of these agents that have no cached answer.
    #[inline]
    pub(super) fn prefetch_uncached(&self, agents: &[AgentId]) {
        let (mut uncached, mut count) = ([AgentId(0); BATCH], 0);
        // This loop has no branch, because the processor cannot predict which answers are cached.
        for &id in agents.iter().take(BATCH) {
            uncached[count] = id;
            count += usize::from(self.cached_requirements[id.index()].is_none());
        }
        let uncached = &uncached[..count];
        if self.len() > FEW_HOT_STATES {
            black_box(uncached.iter().filter(|id| self.cold_states[id.index()].active).count());
        }
        self.prefetch_filters(uncached.iter().copied());
    }

    /// Fetches the filters of these agents.
    #[inline]
    pub(super) fn prefetch_filters(&self, agents: impl Iterator<Item = AgentId> + Clone) {
        if self.len() > FEW_AGENTS {
            let filters = agents.map(|id| &self.cold_states[id.index()].filters);
            black_box(filters.clone().map(|filters| filters.touch()).sum::<usize>());
            black_box(filters.map(|filters| filters.touch_older()).sum::<usize>());
        }
    }
}

impl Allocator {
    /// Prefetches these agents, since what is held on them is about to change. It decides nothing.
    pub fn prefetch_agents(&self, agents: impl Iterator<Item = AgentId> + Clone) {
        if self.agents.len() > FEW_AGENTS {
            let agents = agents.filter(|id| id.index() < self.agents.len());
            let views = agents.map(|id| self.agents.get(id));
            let near = views.clone().map(|agent| {
                usize::from(agent.present)
                    + usize::from(agent.free().is_plain())
                    + agent.holdings.touch()
                    + agent.filters.touch()
            });
            black_box(near.sum::<usize>());
            black_box(views.map(|agent| agent.holdings.touch_entries()).sum::<usize>());
        }
    }
}
