//! When each offer filter ends. The ends are kept by client, so that a revive finds the client's
//! filters without searching the agents.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::Allocator;
use super::filters::RefusalId;
use super::ids::ClientId;
use crate::engine::Time;
use crate::record::AgentId;

#[derive(Clone, Copy)]
pub(super) struct Expiry {
    pub until: Time,
    pub agent: AgentId,
    pub refusal: RefusalId,
}

/// A queue of one client's expiries, soonest first. A filter that ends before the last of every
/// queue starts a new queue, so a client whose filters all last equally long needs just one.
pub(super) type ExpiryQueue = VecDeque<Expiry>;

pub(super) struct Expiries {
    /// The queues of each client, by client id.
    queues: Vec<SmallVec<[ExpiryQueue; 1]>>,
    /// The clients that have queues.
    holders: Vec<ClientId>,
    /// Emptied queues, kept for reuse so that a client without filters holds no buffer.
    spare: Vec<ExpiryQueue>,
    /// Scratch space: ended filters that were not in their agents' hot states.
    ended: Vec<(AgentId, ClientId, RefusalId)>,
    /// No filter ends before this.
    next: Time,
}

impl Expiries {
    pub fn new() -> Self {
        Self {
            queues: Vec::new(),
            holders: Vec::new(),
            spare: Vec::new(),
            ended: Vec::new(),
            next: Time::NEVER,
        }
    }

    pub fn add_client(&mut self) {
        self.queues.push(SmallVec::new());
    }

    #[inline]
    pub fn next(&self) -> Time {
        self.next
    }

    /// A queue of the client that stays sorted if expiries at `until` are appended to it.
    #[inline]
    pub fn queue(&mut self, client: ClientId, until: Time) -> &mut ExpiryQueue {
        self.next = self.next.min(until);
        let queues = &mut self.queues[client.index()];
        let fits = |queue: &ExpiryQueue| queue.back().is_none_or(|last| last.until <= until);
        let index = queues.iter().position(fits).unwrap_or_else(|| {
            if queues.is_empty() {
                self.holders.push(client);
            }
            queues.push(self.spare.pop().unwrap_or_default());
            queues.len() - 1
        });
        &mut queues[index]
    }

    pub fn of(&self, client: ClientId) -> impl Iterator<Item = &Expiry> {
        self.queues[client.index()].iter().flatten()
    }
}

impl Allocator {
    /// Drops the filters that have ended, and wakes their agents.
    pub(super) fn expire_filters(&mut self, now: Time) {
        let Expiries { queues, holders, spare, ended, next } = &mut self.expiries;
        *next = Time::NEVER;
        holders.retain(|&client| {
            let queues = &mut queues[client.index()];
            let is_active = self.active.contains(client);
            for queue in queues.iter_mut() {
                let mut count = 0;
                'due: for part in <[_; 2]>::from(queue.as_slices()) {
                    for expiry in part {
                        if expiry.until > now {
                            break 'due;
                        }
                        if !self.agents.remove_hot_filter(expiry.agent, client, expiry.refusal) {
                            ended.push((expiry.agent, client, expiry.refusal));
                        }
                        count += 1;
                    }
                }
                if is_active {
                    for visit_states in [&mut self.visit_states, &mut self.slack_visit_states] {
                        visit_states.wake(queue.range(..count).map(|expiry| expiry.agent));
                    }
                }
                queue.drain(..count);
                self.may_offer |= is_active && count > 0;
                *next = queue.front().map_or(*next, |first| first.until.min(*next));
            }
            while let Some(index) = queues.iter().position(ExpiryQueue::is_empty) {
                spare.push(queues.remove(index));
            }
            !queues.is_empty()
        });
        self.agents.remove_filters(ended);
    }

    /// Drops all filters of a client. The caller wakes the agents, if the client is active.
    pub(super) fn clear_filters(&mut self, client: ClientId) {
        let Expiries { queues, ended, .. } = &mut self.expiries;
        for queue in &mut queues[client.index()] {
            for Expiry { agent, refusal, .. } in queue.drain(..) {
                if !self.agents.remove_hot_filter(agent, client, refusal) {
                    ended.push((agent, client, refusal));
                }
            }
        }
        self.agents.remove_filters(ended);
    }
}
