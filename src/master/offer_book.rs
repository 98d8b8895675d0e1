//! Offers, and the book of those that are outstanding.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::holder::Holder;
use crate::allocator::Grant;
use crate::record::{AgentId, Detail, FrameworkId, Hold, HoldState, OfferEvent, OfferId, RoleId};
use crate::resources::Resources;

/// Resources of one agent that a framework may use in one of its roles.
#[derive(Clone, Debug)]
pub struct Offer {
    pub(super) id: OfferId,
    pub(super) framework: FrameworkId,
    pub(super) role: RoleId,
    pub(super) agent: AgentId,
    pub(super) resources: Resources,
}

impl Offer {
    /// Its id. Later offers have higher ones.
    pub fn id(&self) -> OfferId {
        self.id
    }

    /// The role to which the resources are allocated.
    pub fn role(&self) -> RoleId {
        self.role
    }

    /// The agent that has the resources.
    pub fn agent(&self) -> AgentId {
        self.agent
    }

    /// What is offered.
    pub fn resources(&self) -> &Resources {
        &self.resources
    }

    pub(crate) fn framework(&self) -> FrameworkId {
        self.framework
    }

    pub(super) fn holder(&self) -> Holder {
        Holder { framework: self.framework, role: self.role, agent: self.agent }
    }

    #[inline]
    pub(super) fn agent_and_resources(&self) -> (AgentId, &Resources) {
        (self.agent, &self.resources)
    }

    pub(super) fn hold(&self) -> Hold<'_> {
        let Self { framework, role, agent, .. } = *self;
        Hold { state: HoldState::Offered, framework, role, agent, resources: &self.resources }
    }

    pub(super) fn detail(&self, event: OfferEvent) -> Detail<'_> {
        Detail::Offer { event, id: self.id, hold: self.hold() }
    }
}

/// The outstanding offers. Nearly every offer is answered as it is delivered. So the latest cycle's
/// offers stay *fresh* in a reused buffer, where an id gives the index, and only those that outlive
/// delivery are *filed* in a map.
#[derive(Default)]
pub struct OfferBook {
    fresh: Vec<Offer>,
    /// Where each run of fresh offers to one framework in one role ends.
    run_ends: Vec<usize>,
    /// For each fresh offer, whether it has been neither closed nor filed.
    open: Vec<bool>,
    open_count: usize,
    first_fresh_id: u64,
    /// How many of the fresh offers have been handed to their frameworks.
    delivered: usize,
    /// How many runs those offers are.
    runs_delivered: usize,
    /// Whether fresh offers were filed, and so may have been rescinded, before their delivery.
    filed_early: bool,
    filed: FxHashMap<OfferId, FiledOffer>,
    /// Each agent's filed offers, oldest first.
    by_agent: Vec<Vec<OfferId>>,
    /// The filed offers that observers have not been told of.
    unreported: Vec<OfferId>,
}

struct FiledOffer {
    offer: Offer,
    reported: bool,
}

impl OfferBook {
    /// Turns grants into the fresh offers. The previous ones must have been answered or filed.
    pub fn replace_fresh(&mut self, grants: impl Iterator<Item = Grant>) {
        self.first_fresh_id += self.fresh.len() as u64;
        self.fresh.clear();
        let first = self.first_fresh_id;
        self.fresh.extend(grants.enumerate().map(|(index, grant)| Offer {
            id: OfferId(first + index as u64),
            framework: grant.framework,
            role: grant.role,
            agent: grant.agent,
            resources: grant.resources,
        }));
        self.run_ends.clear();
        let mut rest = &self.fresh[..];
        while let Some(&Offer { framework, role, .. }) = rest.first() {
            let other =
                rest.iter().position(|next| next.framework != framework || next.role != role);
            rest = &rest[other.unwrap_or(rest.len())..];
            self.run_ends.push(self.fresh.len() - rest.len());
        }
        self.open.clear();
        self.open.resize(self.fresh.len(), true);
        self.open_count = self.fresh.len();
        (self.delivered, self.runs_delivered, self.filed_early) = (0, 0, false);
    }

    pub fn fresh(&self) -> &[Offer] {
        &self.fresh
    }

    /// The end of the run that the fresh offer at this index is in.
    fn run_end(&self, index: usize) -> usize {
        self.run_ends[self.run_of(index)]
    }

    /// Nearly every answer is to the run that was delivered last, which needs no search.
    fn run_of(&self, index: usize) -> usize {
        let (ends, last) = (&self.run_ends, self.runs_delivered.saturating_sub(1));
        let start = last.checked_sub(1).map_or(0, |before| ends[before]);
        if (start..ends[last]).contains(&index) {
            return last;
        }
        ends.partition_point(|end| *end <= index)
    }

    /// The fresh offers to each framework in each role.
    pub fn fresh_runs(&self) -> impl Iterator<Item = &[Offer]> {
        let starts = [0].into_iter().chain(self.run_ends.iter().copied());
        starts.zip(&self.run_ends).map(|(start, end)| &self.fresh[start..*end])
    }

    pub fn was_filed_early(&self) -> bool {
        self.filed_early
    }

    /// The next framework's fresh offers.
    pub fn next_undelivered(&mut self) -> Option<Range<usize>> {
        let start = self.delivered;
        let framework = self.fresh.get(start)?.framework;
        while self.fresh.get(self.delivered).is_some_and(|offer| offer.framework == framework) {
            self.delivered = self.run_ends[self.runs_delivered];
            self.runs_delivered += 1;
        }
        Some(start..self.delivered)
    }

    /// Closes and returns the longest prefix of `ids` whose offers are fresh, open, and made to
    /// this framework in one role. The allocator can take such a run back in one call.
    pub fn close_fresh_run(&mut self, ids: Range<u64>, framework: FrameworkId) -> &[Offer] {
        let Some(start) = self.open_index(OfferId(ids.start)) else {
            return &[];
        };
        if self.fresh[start].framework != framework {
            return &[];
        }
        let end = self.run_end(start).min(start + (ids.end - ids.start) as usize);
        let (offers, open) = (&self.fresh[start..end], &mut self.open[start..end]);
        // Nearly always every offer is open. The fold tests that without a branch, which is quicker
        // than searching for the first closed offer.
        let are_all_open = open.iter().fold(true, |all, open| all & open);
        let count =
            if are_all_open { open.len() } else { open.iter().take_while(|open| **open).count() };
        open[..count].fill(false);
        self.open_count -= count;
        &offers[..count]
    }

    #[inline]
    fn open_index(&self, id: OfferId) -> Option<usize> {
        let index = usize::try_from(id.0.checked_sub(self.first_fresh_id)?).ok()?;
        self.open.get(index)?.then_some(index)
    }

    pub fn get(&self, id: OfferId) -> Option<&Offer> {
        match self.open_index(id) {
            Some(index) => Some(&self.fresh[index]),
            None => self.filed.get(&id).map(|filed| &filed.offer),
        }
    }

    /// Ends an offer, and says whether observers were told that it was held.
    pub fn remove(&mut self, id: OfferId) -> Option<(Offer, bool)> {
        if let Some(index) = self.open_index(id) {
            self.open[index] = false;
            self.open_count -= 1;
            return Some((self.fresh[index].clone(), false));
        }
        let FiledOffer { offer, reported } = self.filed.remove(&id)?;
        self.by_agent[offer.agent.index()].retain(|&other| other != id);
        Some((offer, reported))
    }

    /// Files the fresh offers that are still open.
    pub fn file_fresh(&mut self) {
        if self.open_count == 0 {
            return;
        }
        self.filed_early = self.delivered < self.fresh.len();
        self.open_count = 0;
        for (offer, open) in self.fresh.iter().zip(&mut self.open) {
            if std::mem::take(open) {
                if self.by_agent.len() <= offer.agent.index() {
                    self.by_agent.resize_with(offer.agent.index() + 1, Vec::new);
                }
                self.by_agent[offer.agent.index()].push(offer.id);
                self.unreported.push(offer.id);
                self.filed.insert(offer.id, FiledOffer { offer: offer.clone(), reported: false });
            }
        }
    }

    /// An agent's filed offers, oldest first.
    pub fn outstanding_on(&self, agent: AgentId) -> impl Iterator<Item = &Offer> {
        let ids = self.by_agent.get(agent.index()).into_iter().flatten();
        ids.filter_map(|id| self.filed.get(id)).map(|filed| &filed.offer)
    }

    /// Calls `show` for each filed offer that observers have not been told of.
    pub fn report_new(&mut self, mut show: impl FnMut(&Offer)) {
        for id in self.unreported.drain(..) {
            if let Some(filed) = self.filed.get_mut(&id) {
                filed.reported = true;
                show(&filed.offer);
            }
        }
    }
}
