//! `one-per-offer`: launches one task on each offer, however large the offer is.

use crate::frameworks::model::{Builtin, NoSettings};
use crate::frameworks::{Context, Framework, GrantSize, Plan, Site};
use crate::master::Offer;
use crate::resources::Resources;

pub struct OnePerOffer;

impl Framework for OnePerOffer {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        for (index, offer) in offers.iter().enumerate() {
            if !context.jobs().has_pending() {
                return context.decline_all(&offers[index..]);
            }
            let mut plan = Plan::new(offer);
            context.place_next(&mut plan);
            context.submit(plan);
        }
    }

    fn takes_offers_in_parts(&self) -> bool {
        true
    }
}

impl Builtin for OnePerOffer {
    const NAME: &'static str = "one-per-offer";
    type Settings = NoSettings;
    type JobSettings = NoSettings;

    fn new(_: &NoSettings) -> Self {
        Self
    }

    fn footprint(_: &NoSettings, request: &Resources, site: Site<'_>) -> Option<GrantSize> {
        (!site.has_grant).then(|| request.clone().into())
    }
}
