//! Offers that a model holds unanswered, added up by agent.

use rustc_hash::FxHashMap;

use super::support::Meter;
use crate::engine::{Duration, Time};
use crate::frameworks::{Context, Plan};
use crate::master::Offer;
use crate::record::OfferId;

#[derive(Default)]
pub struct Pool {
    /// Oldest first.
    held: Vec<Offer>,
    pub meter: Meter,
}

impl Pool {
    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Offer> {
        self.held.iter()
    }

    pub fn hold(&mut self, now: Time, offers: &[Offer]) {
        for offer in offers {
            self.meter.add(now, offer.resources());
            self.held.push(offer.clone());
        }
    }

    pub fn forget(&mut self, now: Time, id: OfferId) {
        if let Ok(index) = self.held.binary_search_by_key(&id, Offer::id) {
            self.meter.remove(now, self.held.remove(index).resources());
        }
    }

    /// An empty plan for each agent and role, in the order of their oldest offers.
    pub fn plans(&self) -> Vec<Plan> {
        let mut plans: Vec<Plan> = Vec::with_capacity(self.held.len());
        let mut places = FxHashMap::with_capacity_and_hasher(self.held.len(), Default::default());
        for offer in &self.held {
            let index = *places.entry((offer.agent(), offer.role())).or_insert(plans.len());
            match plans.get_mut(index) {
                Some(plan) => drop(plan.merge(offer)),
                None => plans.push(Plan::new(offer)),
            }
        }
        plans
    }

    /// Sends the plans that have operations, and keeps the offers of the others.
    pub fn submit(&mut self, context: &mut Context<'_>, plans: Vec<Plan>) {
        let mut used = Vec::new();
        for plan in plans.into_iter().filter(|plan| !plan.is_empty()) {
            used.extend_from_slice(plan.offers());
            context.submit(plan);
        }
        used.sort_unstable();
        self.take(context.now(), |offer| used.binary_search(&offer.id()).is_ok());
    }

    pub fn decline(
        &mut self,
        context: &mut Context<'_>,
        refuse: Duration,
        chosen: impl Fn(&Offer) -> bool,
    ) {
        self.take(context.now(), |offer| {
            let is_chosen = chosen(offer);
            if is_chosen {
                context.decline_for(offer.id(), refuse);
            }
            is_chosen
        });
    }

    pub fn decline_all(&mut self, context: &mut Context<'_>) {
        self.decline(context, context.refuse(), |_| true);
    }

    fn take(&mut self, now: Time, mut chosen: impl FnMut(&Offer) -> bool) {
        self.held.retain(|offer| {
            let is_chosen = chosen(offer);
            if is_chosen {
                self.meter.remove(now, offer.resources());
            }
            !is_chosen
        });
    }
}
