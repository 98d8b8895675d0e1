//! The life of an offer at the master: made, delivered, declined, rescinded or discarded.

use std::ops::Range;

use super::messages::Event;
use super::{Cluster, Message, Offer, OfferBatch};
use crate::engine::{Duration, Time};
use crate::record::{AgentId, FrameworkId, OfferCounts, OfferId, Record, RoleId};

impl Cluster {
    pub fn batch<'a>(&'a self, batch: &'a OfferBatch) -> &'a [Offer] {
        match batch {
            OfferBatch::Fresh(range) => &self.offers.fresh()[range.clone()],
            OfferBatch::Mailed(offers) => offers,
        }
    }

    /// An agent's unanswered offers, oldest first. Complete only between deliveries.
    pub fn standing_offers(&self, agent: AgentId) -> impl Iterator<Item = &Offer> {
        self.offers.standing_on(agent)
    }

    /// Counts the offers that have just become the fresh ones, and mails them if need be.
    pub(super) fn announce_offers(&mut self) {
        let mut start = 0;
        while let Some(first) = self.offers.fresh().get(start) {
            let (framework, role, end) = (first.framework, first.role, self.offers.run_end(start));
            self.counts(framework, role).made += (end - start) as u64;
            start = end;
        }
        if self.sink.wants_detail() {
            for offer in self.offers.fresh() {
                self.sink.detail(self.now, || offer.detail("offer"));
            }
        }
        if !self.latency.network.is_zero() {
            while let Some(range) = self.offers.next_undelivered() {
                let offers = self.offers.fresh()[range].to_vec();
                self.send(offers[0].framework, Message::Offers(OfferBatch::Mailed(offers)));
            }
        }
    }

    pub(super) fn next_fresh_batch(&mut self) -> Option<(FrameworkId, Message)> {
        while let Some(range) = self.offers.next_undelivered() {
            let offers = &self.offers.fresh()[range.clone()];
            let framework = offers[0].framework;
            if !self.offers.was_filed_early() {
                return Some((framework, Message::Offers(OfferBatch::Fresh(range))));
            }
            let live: Vec<_> =
                offers.iter().filter_map(|offer| self.offers.get(offer.id)).cloned().collect();
            if !live.is_empty() {
                return Some((framework, Message::Offers(OfferBatch::Mailed(live))));
            }
        }
        self.offers.file_fresh();
        None
    }

    pub(super) fn decline(
        &mut self,
        framework: FrameworkId,
        mut ids: Range<u64>,
        refuse: Duration,
    ) {
        let until = self.filter_end(framework, refuse);
        while !ids.is_empty() {
            let run = self.offers.close_fresh_run(ids.clone(), framework);
            if self.sink.wants_detail() {
                run.iter().for_each(|offer| self.sink.detail(self.now, || offer.detail("decline")));
            }
            if let Some(first) = run.first() {
                self.allocator.recover_offers((framework, first.role), run, Offer::lot, until);
            }
            let (count, mut role) = (run.len().max(1) as u64, run.first().map(Offer::role));
            let id = OfferId(ids.start);
            if role.is_none()
                && self.offers.get(id).is_some_and(|offer| offer.framework == framework)
            {
                role = self.return_offer(id, "decline", until).map(|offer| offer.role);
            }
            if let Some(role) = role {
                self.counts(framework, role).declined += count;
            }
            ids.start += count;
        }
    }

    /// Takes an offer back and tells its framework.
    pub(super) fn rescind(&mut self, id: OfferId, filter_until: Option<Time>) {
        if let Some(offer) = self.return_offer(id, "rescind", filter_until) {
            self.counts(offer.framework, offer.role).rescinded += 1;
            self.send(offer.framework, Message::Rescinded(id));
        }
    }

    /// Takes an offer back without a word.
    pub(super) fn discard(&mut self, id: OfferId) {
        if let Some(offer) = self.return_offer(id, "discard", None) {
            self.counts(offer.framework, offer.role).rescinded += 1;
        }
    }

    /// Rescinds the agent's offers that `chosen` picks, and counts them.
    pub(super) fn rescind_on(&mut self, agent: AgentId, chosen: impl Fn(&Offer) -> bool) -> u32 {
        let offers: Vec<_> = self.offers_on(agent).into_iter().filter(chosen).collect();
        offers.iter().for_each(|offer| self.rescind(offer.id, None));
        offers.len() as u32
    }

    pub(super) fn rescind_everywhere(&mut self, chosen: impl Fn(&Offer) -> bool) -> u32 {
        self.agent_ids().map(|agent| self.rescind_on(agent, &chosen)).sum()
    }

    /// All of an agent's outstanding offers, oldest first.
    pub(super) fn offers_on(&mut self, agent: AgentId) -> Vec<Offer> {
        self.offers.file_fresh();
        self.offers.standing_on(agent).cloned().collect()
    }

    fn return_offer(
        &mut self,
        id: OfferId,
        event: &'static str,
        filter_until: Option<Time>,
    ) -> Option<Offer> {
        let offer = self.close_offer(id, event)?;
        self.allocator.recover_offered(
            offer.framework,
            offer.role,
            offer.agent,
            &offer.resources,
            filter_until,
        );
        Some(offer)
    }

    /// Strikes an offer from the master's book; the allocator still counts it as offered.
    pub(super) fn close_offer(&mut self, id: OfferId, event: &'static str) -> Option<Offer> {
        let (offer, reported) = self.offers.remove(id)?;
        if reported {
            self.sink.emit(self.now, Record::Released(offer.hold()));
            self.touch_slack(offer.agent);
        }
        self.sink.detail(self.now, || offer.detail(event));
        Some(offer)
    }

    /// When a filter that starts now is gone, or `None` if there is to be none.
    #[inline]
    pub(super) fn filter_end(&mut self, framework: FrameworkId, refuse: Duration) -> Option<Time> {
        if refuse.is_zero() {
            return None;
        }
        let length = self.cycles.filter_length(refuse);
        let longest = &mut self.frameworks[framework.index()].longest_filter;
        *longest = length.max(*longest);
        Some(self.now + length)
    }

    #[inline]
    pub(super) fn counts(&mut self, framework: FrameworkId, role: RoleId) -> &mut OfferCounts {
        let counts = &mut self.frameworks[framework.index()].counts;
        let index = counts.iter().position(|&(counted, _)| counted == role).unwrap_or_else(|| {
            if counts.is_empty() {
                self.cycles.counted.push(framework);
            }
            counts.push((role, OfferCounts::default()));
            counts.len() - 1
        });
        &mut counts[index].1
    }

    /// Reports this instant's counts and the offers that outlive it, and starts their timeouts.
    pub(super) fn report_offers(&mut self) {
        for framework in self.cycles.counted.drain(..) {
            for (role, counts) in self.frameworks[framework.index()].counts.drain(..) {
                self.sink.emit(self.now, Record::OffersCounted { framework, role, counts });
            }
        }
        let lends_slack = self.lends_slack();
        self.offers.report_new(|offer| {
            self.sink.emit(self.now, Record::Taken(offer.hold()));
            if lends_slack {
                self.slack_touched.push(offer.agent);
            }
            if let Some(timeout) = self.settings.offer_timeout {
                self.queue.push(self.now + timeout, Event::OfferTimesOut(offer.id));
            }
        });
    }
}
