//! The life of an offer at the master: made, delivered, declined, rescinded or discarded.

use std::borrow::Cow;
use std::ops::Range;

use super::holder::Holder;
use super::{Call, Master, Message, Offer, Output, Timer};
use crate::engine::{Duration, Time};
use crate::record::{AgentId, FrameworkId, HoldChange, OfferEvent, OfferId, Record};
use crate::resources::Resources;

impl Master {
    /// An agent's unanswered offers, oldest first.
    pub fn outstanding_offers(&self, agent: AgentId) -> impl Iterator<Item = &Offer> {
        self.offers.outstanding_on(agent)
    }

    /// Speeds up a list of calls that the caller is about to make with no cycle between them. If
    /// the list ends in a suppress, the allocator is told now. No offer changes.
    #[inline]
    pub fn prepare_for_calls(&mut self, framework: FrameworkId, calls: &[Call]) {
        // The allocator stores no filters for a suppressed framework, so suppressing first saves
        // the filters of all the declines in the list.
        if matches!(calls, [_, .., Call::Suppress])
            && self.frameworks[framework.index()].is_connected()
        {
            self.allocator.suppress(framework, &[]);
        }
        if calls.len() > 2 {
            self.allocator.prefetch_agents(calls.iter().filter_map(|call| match call {
                Call::Accept { offers, .. } => Some(self.offers.get(*offers.first()?)?.agent),
                _ => None,
            }));
        }
    }

    /// Counts the latest batch of offers as made, and tells the caller to fetch them by
    /// `next_offers`.
    pub(super) fn announce_offers(&mut self) {
        let batch = self.offers.latest();
        for run in batch.runs() {
            let Offer { framework, role, .. } = batch.offers()[run.start];
            self.counts.of(framework, role).made += run.len() as u64;
        }
        if self.sink.wants_detail() {
            for offer in batch.offers() {
                self.sink.detail(self.now, || offer.detail(OfferEvent::Made));
            }
        }
        self.outputs.push_back(Output::Offers);
    }

    /// The next framework's offers of the latest batch. They come with a shared borrow of the
    /// master, so that the framework can read both. Call this until it returns `None`.
    #[inline]
    pub fn next_offers(&mut self) -> Option<(FrameworkId, Cow<'_, [Offer]>, &Self)> {
        let indices = self.offers.next_undelivered()?;
        let offers = self.offers.open_among(indices);
        Some((offers[0].framework, offers, self))
    }

    /// Returns offers to the allocator, with filters unless `refuse` is zero. Stale ids are
    /// ignored. As in Mesos, a framework can decline another's offer, and the holder then gets the
    /// filter.
    pub(super) fn decline(
        &mut self,
        framework: FrameworkId,
        mut ids: Range<u64>,
        refuse: Duration,
    ) {
        let until = self.filter_end(framework, refuse);
        while !ids.is_empty() {
            let (is_reported, lends_slack) =
                (self.offers.is_reported(OfferId(ids.start)), self.lends_slack());
            let run = self.offers.close_run(ids.clone(), framework);
            if is_reported && !run.is_empty() {
                self.sink.emit_offers(self.now, HoldChange::Released, run);
                if lends_slack {
                    self.slack_touched.extend(run.iter().map(Offer::agent));
                }
            }
            if self.sink.wants_detail() {
                run.iter().for_each(|offer| {
                    self.sink.detail(self.now, || offer.detail(OfferEvent::Declined))
                });
            }
            // Without a run, the first id is filed, stale or of another framework, and goes alone.
            let count = run.len().max(1) as u64;
            let holder = if let Some(first) = run.first() {
                let holder = (framework, first.role);
                let were_held = self.allocator.recover_offered_batch(
                    holder,
                    run,
                    Offer::agent_and_resources,
                    until,
                );
                assert!(
                    were_held,
                    "the allocator did not make the offers that {framework:?} declines"
                );
                Some(holder)
            } else {
                let offer = self.return_offer(OfferId(ids.start), OfferEvent::Declined, until);
                offer.map(|offer| (offer.framework, offer.role))
            };
            if let Some((framework, role)) = holder {
                self.counts.of(framework, role).declined += count;
            }
            ids.start += count;
        }
    }

    /// Takes an offer back and tells its framework, even if that has yet to be given the offer.
    pub(super) fn rescind(&mut self, id: OfferId, filter_until: Option<Time>) {
        if let Some(offer) = self.return_offer(id, OfferEvent::Rescinded, filter_until) {
            self.counts.of(offer.framework, offer.role).rescinded += 1;
            self.send(offer.framework, Message::Rescinded(id));
        }
    }

    /// Takes an offer back where Mesos sends no rescind message. Only a framework that reconciles
    /// is told. The offer counts as rescinded.
    pub(super) fn discard(&mut self, id: OfferId) {
        if let Some(offer) = self.return_offer(id, OfferEvent::Discarded, None) {
            self.counts.of(offer.framework, offer.role).rescinded += 1;
            self.send_if_reconciling(offer.framework, Message::Rescinded(id));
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
    pub(super) fn offers_on(&self, agent: AgentId) -> Vec<Offer> {
        self.offers.outstanding_on(agent).cloned().collect()
    }

    /// Closes an offer and gives its resources back to the allocator. `None` if it is not
    /// outstanding.
    fn return_offer(
        &mut self,
        id: OfferId,
        event: OfferEvent,
        filter_until: Option<Time>,
    ) -> Option<Offer> {
        let offer = self.close_offer(id, event)?;
        self.return_offered(Holder::of(&offer), &offer.resources, filter_until);
        Some(offer)
    }

    /// Gives offered resources back to the allocator.
    #[inline]
    pub(super) fn return_offered(
        &mut self,
        holder: Holder,
        resources: &Resources,
        filter_until: Option<Time>,
    ) {
        let Holder { framework, role, agent } = holder;
        let was_offered =
            self.allocator.recover_offered(framework, role, agent, resources, filter_until);
        assert!(was_offered, "the allocator did not offer {resources} to {holder:?}");
    }

    /// Removes an offer from the master's book. The allocator still counts its resources as
    /// offered.
    pub(super) fn close_offer(&mut self, id: OfferId, event: OfferEvent) -> Option<Offer> {
        let offer = self.offers.remove(id)?;
        if self.offers.is_reported(id) {
            self.sink.emit(self.now, Record::Released(offer.hold()));
            self.touch_slack(offer.agent);
        }
        self.sink.detail(self.now, || offer.detail(event));
        Some(offer)
    }

    /// When a filter that starts now ends, or `None` if `refuse` is zero. It also updates the
    /// framework's `longest_filter`.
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

    /// Reports this instant's counts and the offers that outlive it, and starts their timeouts.
    pub(super) fn report_offers(&mut self) {
        self.counts.drain(|framework, role, counts| {
            self.sink.emit(self.now, Record::OffersCounted { framework, role, counts });
        });
        let lends_slack = self.lends_slack();
        self.offers.report_new(|offers| {
            self.sink.emit_offers(self.now, HoldChange::Taken, offers);
            if lends_slack {
                self.slack_touched.extend(offers.iter().map(Offer::agent));
            }
            if let Some(timeout) = self.settings.offer_timeout {
                let timers = offers.iter().map(|offer| Timer::OfferTimesOut(offer.id));
                self.outputs.extend(timers.map(|timer| Output::Timer(self.now + timeout, timer)));
            }
        });
    }
}
