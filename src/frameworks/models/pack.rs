//! `pack`: fills each offer with as many pending tasks as fit.

use crate::frameworks::model::{Builtin, NoSettings};
use crate::frameworks::{Context, Framework, Plan};
use crate::master::Offer;

pub struct Pack;

impl Framework for Pack {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        for (index, offer) in offers.iter().enumerate() {
            if !context.jobs().has_pending() {
                return context.decline_all(&offers[index..]);
            }
            let mut plan = Plan::new(offer);
            while context.place_next(&mut plan).is_some() {}
            context.submit(plan);
        }
    }

    fn takes_offers_in_parts(&self) -> bool {
        true
    }
}

impl Builtin for Pack {
    const NAME: &'static str = "pack";
    type Settings = NoSettings;
    type JobSettings = NoSettings;

    fn new(_: &NoSettings) -> Self {
        Self
    }
}
