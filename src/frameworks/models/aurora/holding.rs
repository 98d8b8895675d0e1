//! Holding offers, one an agent, and the maintenance modes that order them.

use std::cmp::Reverse;

use super::hosts::{Held, State};
use super::need::Amounts;
use super::offer_index::Rank;
use super::settings::{HostMode, OfferOrder};
use super::{Aurora, Timer};
use crate::engine::Time;
use crate::frameworks::Context;
use crate::frameworks::models::support::jitter;
use crate::master::Offer;
use crate::record::AgentId;
use crate::resources::Resources;

impl Aurora {
    pub(super) fn hold(&mut self, context: &mut Context<'_>, offer: &Offer) {
        let agent = offer.agent();
        if let Some(earlier) = self.unshelve(agent) {
            // Both go back, so that the master can merge them.
            context.decline(offer);
            return context.decline(&earlier.offer);
        }
        let firm = self.read_offer(offer.resources());
        let rank = self.rank(context, offer, firm);
        let offer = offer.clone();
        if self.settings.is_early() || !self.settings.hold_offers_forever {
            let jitter = jitter(context, self.settings.offer_hold_jitter_window);
            let hold = self.settings.min_offer_hold_time + jitter;
            Timer::OfferExpires.set(context, hold, offer.id().number());
        }
        self.index_offer(Held { offer, rank, firm });
    }

    /// The firm amounts that this version sees in an offer.
    pub(super) fn read_offer(&self, offered: &Resources) -> Amounts {
        if self.settings.is_early() {
            Amounts::of_first_entries(&offered.firm())
        } else {
            Amounts::of(&offered.firm())
        }
    }

    fn rank(&self, context: &mut Context<'_>, offer: &Offer, firm: Amounts) -> Rank {
        let Amounts([cpus, mem, disk, ..]) = firm;
        let order = self.settings.offer_order();
        let distinct = (0..order.len()).filter(|&index| !order[..index].contains(&order[index]));
        let mut keys = [0; 5];
        for (key, index) in keys.iter_mut().zip(distinct) {
            *key = match order[index] {
                OfferOrder::Cpu => cpus,
                OfferOrder::Memory => mem,
                OfferOrder::Disk => disk,
                OfferOrder::RevocableCpu => {
                    match offer.resources().revocable().scalar("cpus").milli() {
                        0 => i64::MAX,
                        some => some,
                    }
                }
                OfferOrder::Random => context.random().bits() as i64,
            };
        }
        let window = context.unavailability(offer.agent());
        let minded = window.filter(|_| !self.settings.is_early());
        Rank {
            mode: self.hosts.get(offer.agent()).mode,
            unavailable_from: Reverse(minded.map_or(Time::NEVER, |window| window.start)),
            keys,
            arrival: offer.id().number(),
        }
    }

    fn index_offer(&mut self, held: Held) {
        let (agent, offered) = (held.offer.agent(), held.offer.resources());
        let any = if offered.is_plain() {
            held.firm
        } else {
            held.firm + Amounts::of(&offered.revocable())
        };
        self.offer_index.insert(held.rank, agent, held.firm, any);
        self.offers.insert(held.offer.id().number(), agent);
        let host = self.hosts.change(agent);
        (host.held, host.is_lost) = (Some(held), false);
    }

    pub(super) fn unshelve(&mut self, agent: AgentId) -> Option<Held> {
        let held = self.hosts.change(agent).held.take()?;
        self.offer_index.remove(held.rank);
        self.offers.remove(&held.offer.id().number());
        Some(held)
    }

    /// Lets go of the offer of this number, if it is still held.
    pub(super) fn drop_offer(&mut self, number: u64) -> Option<Offer> {
        let agent = *self.offers.get(&number)?;
        self.unshelve(agent).map(|held| held.offer)
    }

    /// Looks up the hosts of `host_maintenance`, and sets a timer for each change.
    pub(super) fn plan_maintenance(&mut self, context: &mut Context<'_>) {
        if self.settings.host_maintenance.is_empty() {
            return;
        }
        let by_name: std::collections::BTreeMap<_, _> =
            context.agents().map(|agent| (context.agent(agent).name().to_owned(), agent)).collect();
        let mut changes = self.settings.host_maintenance.clone();
        changes.sort_by_key(|change| change.at);
        for change in changes {
            let after = change.at - context.now();
            for name in change.hosts.iter() {
                let Some(&agent) = by_name.get(name) else {
                    return context.abort(format!(
                        "`host_maintenance` names `{name}`, which is no agent; agents are named GROUP-0, GROUP-1, …"
                    ));
                };
                Timer::ModeChanges.set(context, after, self.mode_changes.len() as u64);
                self.mode_changes.push((agent, change.mode));
            }
            context.expect_progress(after + self.settings.max_schedule_penalty);
        }
    }

    pub(super) fn change_mode(&mut self, context: &mut Context<'_>, index: usize) {
        let (agent, mode) = self.mode_changes[index];
        self.hosts.change(agent).mode = mode;
        if let Some(mut held) = self.unshelve(agent) {
            held.rank.mode = mode;
            self.index_offer(held);
        }
        if mode == HostMode::Draining {
            let tasks = self.hosts.get(agent).tasks.iter();
            let live = tasks.filter(|task| matches!(task.state, State::Assigned | State::Started));
            for task in live.map(|placed| placed.task).collect::<Vec<_>>() {
                self.enter_state(context, task, State::Draining);
                context.kill(task);
            }
        }
    }
}
