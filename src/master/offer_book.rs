//! The book of outstanding offers.
//!
//! Nearly every offer is answered within a few cycles, together with its neighbours. So the offers
//! of recent cycles stay in their batches, and only those that outlive them are *filed* in a map.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::offer_batch::OfferBatch;
use crate::allocator::Grant;
use crate::record::{AgentId, FrameworkId, Offer, OfferId};

/// How many batches are kept beside the latest. A search by agent reads each of them.
const EARLIER_BATCHES: usize = 8;

#[derive(Default)]
pub struct OfferBook {
    latest: OfferBatch,
    /// How many runs of the latest batch have been handed to their frameworks.
    runs_delivered: usize,
    /// How many ids lie between the latest batch and the next.
    skipped_ids: u64,
    /// Oldest first.
    earlier: VecDeque<OfferBatch>,
    /// Retired batches, kept for their memory. What they hold is stale until they are refilled.
    spare: Vec<OfferBatch>,
    filed: FxHashMap<OfferId, Offer>,
    /// Each agent's filed offers, oldest first.
    by_agent: Vec<Vec<OfferId>>,
    /// Observers have been told of the outstanding offers with ids below this.
    reported_below: u64,
    /// The filed offers that they have not been told of.
    unreported: Vec<OfferId>,
}

impl OfferBook {
    /// Turns grants into the latest batch. The previous one must have been delivered.
    pub fn add_batch(&mut self, grants: impl Iterator<Item = Grant>) {
        let first_id = self.latest.ids().end + std::mem::take(&mut self.skipped_ids);
        if self.latest.has_open() {
            self.retire_latest();
        }
        self.latest.refill(first_id, grants);
        self.runs_delivered = 0;
    }

    /// Uses up the ids of offers that were counted and never built.
    pub fn skip_ids(&mut self, count: u64) {
        self.skipped_ids += count;
    }

    fn retire_latest(&mut self) {
        while let Some(index) = self.earlier.iter().position(|batch| !batch.has_open()) {
            self.spare.extend(self.earlier.remove(index));
        }
        if self.earlier.len() == EARLIER_BATCHES
            && let Some(oldest) = self.earlier.pop_front()
        {
            oldest.open_stretches().flatten().for_each(|offer| self.file(offer));
            self.spare.push(oldest);
        }
        let next = self.spare.pop().unwrap_or_default();
        self.earlier.push_back(std::mem::replace(&mut self.latest, next));
    }

    fn file(&mut self, offer: &Offer) {
        if self.by_agent.len() <= offer.agent.index() {
            self.by_agent.resize_with(offer.agent.index() + 1, Vec::new);
        }
        self.by_agent[offer.agent.index()].push(offer.id);
        self.unreported.extend((!self.is_reported(offer.id)).then_some(offer.id));
        self.filed.insert(offer.id, offer.clone());
    }

    pub fn latest(&self) -> &OfferBatch {
        &self.latest
    }

    /// Marks the next framework's offers as delivered, and gives their indices in the latest batch.
    /// A framework whose offers have all been rescinded meanwhile is skipped.
    #[inline]
    pub fn next_undelivered(&mut self) -> Option<Range<usize>> {
        loop {
            let Range { start, mut end } = self.latest.run(self.runs_delivered)?;
            let offers = self.latest.offers();
            self.runs_delivered += 1;
            while let Some(run) = self.latest.run(self.runs_delivered)
                && offers[run.start].framework == offers[start].framework
            {
                (end, self.runs_delivered) = (run.end, self.runs_delivered + 1);
            }
            if offers[start..end].iter().any(|offer| self.latest.get(offer.id).is_some()) {
                return Some(start..end);
            }
        }
    }

    /// The open ones among these offers of the latest batch.
    #[inline]
    pub fn open_among(&self, indices: Range<usize>) -> Cow<'_, [Offer]> {
        let offers = &self.latest.offers()[indices.clone()];
        if self.latest.leading_open(indices) == offers.len() {
            return Cow::Borrowed(offers);
        }
        offers.iter().filter_map(|offer| self.latest.get(offer.id)).cloned().collect()
    }

    /// The index in `earlier` of the only batch there that can have this offer.
    fn earlier_index(&self, id: OfferId) -> usize {
        self.earlier.partition_point(|batch| batch.ids().end <= id.0)
    }

    #[inline]
    fn batch_mut(&mut self, id: OfferId) -> Option<&mut OfferBatch> {
        if id.0 >= self.latest.ids().start {
            return Some(&mut self.latest);
        }
        let index = self.earlier_index(id);
        self.earlier.get_mut(index)
    }

    /// Ends and returns the longest prefix of `ids` whose offers are in one batch, open, and made
    /// to this framework in one role. The allocator can take such a run back in one call.
    #[inline]
    pub fn close_run(&mut self, ids: Range<u64>, framework: FrameworkId) -> &[Offer] {
        // Nearly every answer is to the run that was delivered last.
        let likely_run = self.runs_delivered.saturating_sub(1);
        let batch = self.batch_mut(OfferId(ids.start));
        batch.map_or(&[], |batch| batch.close_run(ids, framework, likely_run))
    }

    #[inline]
    pub fn get(&self, id: OfferId) -> Option<&Offer> {
        (self.latest.get(id))
            .or_else(|| self.earlier.get(self.earlier_index(id))?.get(id))
            .or_else(|| self.filed.get(&id))
    }

    /// Ends an offer.
    pub fn remove(&mut self, id: OfferId) -> Option<Offer> {
        if let Some(offer) = self.batch_mut(id).and_then(|batch| batch.close(id)) {
            return Some(offer.clone());
        }
        let offer = self.filed.remove(&id)?;
        self.by_agent[offer.agent.index()].retain(|&other| other != id);
        Some(offer)
    }

    /// Whether observers were told of this offer, which must be outstanding or have just ended.
    #[inline]
    pub fn is_reported(&self, id: OfferId) -> bool {
        id.0 < self.reported_below
    }

    fn open_batches(&self) -> impl Iterator<Item = &OfferBatch> {
        self.earlier.iter().chain([&self.latest]).filter(|batch| batch.has_open())
    }

    /// An agent's outstanding offers, oldest first.
    pub fn outstanding_on(&self, agent: AgentId) -> impl Iterator<Item = &Offer> {
        let ids = self.by_agent.get(agent.index()).into_iter().flatten();
        let filed = ids.filter_map(|id| self.filed.get(id));
        filed.chain(self.open_batches().flat_map(move |batch| batch.open_on(agent)))
    }

    /// Shows the outstanding offers that observers have not been told of, oldest first. Each slice
    /// is of one framework in one role.
    #[inline]
    pub fn report_new(&mut self, mut show: impl FnMut(&[Offer])) {
        if self.reported_below == self.latest.ids().end {
            return;
        }
        for offer in self.unreported.drain(..).filter_map(|id| self.filed.get(&id)) {
            show(std::slice::from_ref(offer));
        }
        for batch in self.open_batches().filter(|batch| batch.ids().end > self.reported_below) {
            batch.open_stretches().for_each(&mut show);
        }
        self.reported_below = self.latest.ids().end;
    }
}
