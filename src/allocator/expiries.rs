//! When each offer filter ends. The ends are kept by client, so that a revive finds the client's
//! filters without searching the agents.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::Allocator;
use super::client::ClientId;
use super::filters::RefusalId;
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
pub(super) type Line = VecDeque<Expiry>;

pub(super) struct Expiries {
    /// The queues of each client, by client id.
    lines: Vec<SmallVec<[Line; 1]>>,
    /// The clients that have lines.
    holders: Vec<ClientId>,
    /// Emptied queues, kept for reuse so that a client without filters holds no buffer.
    spare: Vec<Line>,
    /// Scratch space: ended filters that were not in their agents' hot states.
    ended: Vec<(AgentId, ClientId, RefusalId)>,
    /// No filter ends before this.
    next: Time,
}

impl Expiries {
    pub fn new() -> Self {
        Self {
            lines: Vec::new(),
            holders: Vec::new(),
            spare: Vec::new(),
            ended: Vec::new(),
            next: Time::NEVER,
        }
    }

    pub fn add_client(&mut self) {
        self.lines.push(SmallVec::new());
    }

    #[inline]
    pub fn next(&self) -> Time {
        self.next
    }

    /// A queue of the client that stays sorted if expiries at `until` are appended to it.
    #[inline]
    pub fn line(&mut self, client: ClientId, until: Time) -> &mut Line {
        self.next = self.next.min(until);
        let lines = &mut self.lines[client.index()];
        let fits = |line: &Line| line.back().is_none_or(|last| last.until <= until);
        let index = lines.iter().position(fits).unwrap_or_else(|| {
            if lines.is_empty() {
                self.holders.push(client);
            }
            lines.push(self.spare.pop().unwrap_or_default());
            lines.len() - 1
        });
        &mut lines[index]
    }

    pub fn of(&self, client: ClientId) -> impl Iterator<Item = &Expiry> {
        self.lines[client.index()].iter().flatten()
    }
}

impl Allocator {
    /// Drops the filters that have ended, and wakes their agents.
    pub(super) fn expire_filters(&mut self, now: Time) {
        let Expiries { lines, holders, spare, ended, next } = &mut self.expiries;
        *next = Time::NEVER;
        holders.retain(|&client| {
            let lines = &mut lines[client.index()];
            let is_active = self.active.contains(client);
            for line in lines.iter_mut() {
                let mut count = 0;
                'due: for part in <[_; 2]>::from(line.as_slices()) {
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
                        visit_states.wake(line.range(..count).map(|expiry| expiry.agent));
                    }
                }
                line.drain(..count);
                self.may_offer |= is_active && count > 0;
                *next = line.front().map_or(*next, |first| first.until.min(*next));
            }
            while let Some(index) = lines.iter().position(Line::is_empty) {
                spare.push(lines.remove(index));
            }
            !lines.is_empty()
        });
        self.agents.remove_filters(ended);
    }

    /// Drops all filters of a client. The caller wakes the agents, if the client is active.
    pub(super) fn clear_filters(&mut self, client: ClientId) {
        let Expiries { lines, ended, .. } = &mut self.expiries;
        for line in &mut lines[client.index()] {
            for Expiry { agent, refusal, .. } in line.drain(..) {
                if !self.agents.remove_hot_filter(agent, client, refusal) {
                    ended.push((agent, client, refusal));
                }
            }
        }
        self.agents.remove_filters(ended);
    }
}
