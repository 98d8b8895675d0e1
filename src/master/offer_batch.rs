//! The offers of one cycle, or of one part of a deferred cycle. An id gives the index.

use std::cell::OnceCell;
use std::ops::Range;

use crate::allocator::Grant;
use crate::record::{AgentId, FrameworkId, Offer, OfferId};

/// A *run* is a stretch of offers to one framework in one role. An offer is *open* until it ends.
#[derive(Default)]
pub struct OfferBatch {
    first_id: u64,
    offers: Vec<Offer>,
    run_ends: Vec<usize>,
    open: Vec<bool>,
    open_count: usize,
    /// Each offer's agent and index, sorted. Few batches are ever searched by agent.
    by_agent: OnceCell<Vec<(AgentId, usize)>>,
}

impl OfferBatch {
    /// Replaces its offers with those of these grants, numbered from `first_id`.
    pub fn refill(&mut self, first_id: u64, grants: impl Iterator<Item = Grant>) {
        self.first_id = first_id;
        self.offers.clear();
        self.offers.extend(grants.enumerate().map(|(index, grant)| Offer {
            id: OfferId(first_id + index as u64),
            framework: grant.framework,
            role: grant.role,
            agent: grant.agent,
            resources: grant.resources,
        }));
        self.run_ends.clear();
        let mut rest = &self.offers[..];
        while let Some(&Offer { framework, role, .. }) = rest.first() {
            let other =
                rest.iter().position(|next| next.framework != framework || next.role != role);
            rest = &rest[other.unwrap_or(rest.len())..];
            self.run_ends.push(self.offers.len() - rest.len());
        }
        self.open.clear();
        self.open.resize(self.offers.len(), true);
        self.open_count = self.offers.len();
        self.by_agent.take();
    }

    pub fn ids(&self) -> Range<u64> {
        self.first_id..self.first_id + self.offers.len() as u64
    }

    /// All of its offers, open or not.
    pub fn offers(&self) -> &[Offer] {
        &self.offers
    }

    pub fn has_open(&self) -> bool {
        self.open_count > 0
    }

    /// The indices of the run of this number.
    #[inline]
    pub fn run(&self, number: usize) -> Option<Range<usize>> {
        let end = *self.run_ends.get(number)?;
        Some(number.checked_sub(1).map_or(0, |before| self.run_ends[before])..end)
    }

    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        (0..).map_while(|number| self.run(number))
    }

    /// How many of these offers come before the first that has ended.
    #[inline]
    pub fn leading_open(&self, indices: Range<usize>) -> usize {
        let open = &self.open[indices];
        // Nearly always every offer is open. The fold tests that without a branch, which is quicker
        // than searching for the first closed offer.
        let are_all_open = open.iter().fold(true, |all, open| all & open);
        if are_all_open { open.len() } else { open.iter().take_while(|open| **open).count() }
    }

    /// The unbroken stretches of open offers within each run.
    pub fn open_stretches(&self) -> impl Iterator<Item = &[Offer]> {
        self.runs().flat_map(move |run| {
            let mut start = run.start;
            self.open[run].chunk_by(bool::eq).filter_map(move |alike| {
                start += alike.len();
                alike[0].then(|| &self.offers[start - alike.len()..start])
            })
        })
    }

    #[inline]
    fn open_index(&self, id: OfferId) -> Option<usize> {
        let index = usize::try_from(id.0.checked_sub(self.first_id)?).ok()?;
        self.open.get(index)?.then_some(index)
    }

    #[inline]
    pub fn get(&self, id: OfferId) -> Option<&Offer> {
        self.open_index(id).map(|index| &self.offers[index])
    }

    /// Ends an offer, if it is open.
    #[inline]
    pub fn close(&mut self, id: OfferId) -> Option<&Offer> {
        let index = self.open_index(id)?;
        self.open[index] = false;
        self.open_count -= 1;
        Some(&self.offers[index])
    }

    /// Ends and returns the longest prefix of `ids` whose offers are open, and made to this
    /// framework in one role. If they are in the run numbered `likely_run`, no search is needed.
    #[inline]
    pub fn close_run(
        &mut self,
        ids: Range<u64>,
        framework: FrameworkId,
        likely_run: usize,
    ) -> &[Offer] {
        let start = self.open_index(OfferId(ids.start));
        let Some(start) = start.filter(|start| self.offers[*start].framework == framework) else {
            return &[];
        };
        let run_end = match self.run(likely_run) {
            Some(run) if run.contains(&start) => run.end,
            _ => self.run_ends[self.run_ends.partition_point(|end| *end <= start)],
        };
        let count = self.leading_open(start..run_end.min(start + (ids.end - ids.start) as usize));
        self.open[start..start + count].fill(false);
        self.open_count -= count;
        &self.offers[start..start + count]
    }

    /// An agent's open offers, oldest first.
    pub fn open_on(&self, agent: AgentId) -> impl Iterator<Item = &Offer> {
        let sorted = self.by_agent.get_or_init(|| {
            let mut sorted: Vec<_> = self.offers.iter().map(Offer::agent).zip(0..).collect();
            sorted.sort_unstable();
            sorted
        });
        let from_agent = sorted[sorted.partition_point(|(other, _)| *other < agent)..].iter();
        let own = from_agent.take_while(move |(other, _)| *other == agent);
        own.filter(|(_, index)| self.open[*index]).map(|(_, index)| &self.offers[*index])
    }
}
