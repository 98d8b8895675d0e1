//! `idle` and `hoarder`: the bad neighbours, which decline every offer or never answer.

use crate::frameworks::model::{Builtin, NoSettings};
use crate::frameworks::{Context, Findings, Framework, JobRules};
use crate::master::Offer;

/// Declines every offer or, if it `HOARDS`, answers none.
pub struct Neighbour<const HOARDS: bool>;

pub type Idle = Neighbour<false>;
pub type Hoarder = Neighbour<true>;

impl<const HOARDS: bool> Framework for Neighbour<HOARDS> {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        if !HOARDS {
            offers.iter().for_each(|offer| context.decline(offer));
        }
    }
}

impl<const HOARDS: bool> Builtin for Neighbour<HOARDS> {
    const NAME: &'static str = if HOARDS { "hoarder" } else { "idle" };
    type Settings = NoSettings;
    type JobSettings = NoSettings;

    fn new(_: &NoSettings) -> Self {
        Self
    }

    fn check_job(_: &NoSettings, _: &NoSettings, _: &JobRules, findings: &mut Findings<'_, '_>) {
        let message = format!("a framework of the kind `{}` never runs its jobs", Self::NAME);
        findings.warning("", message, "choose another `kind`, or leave the job out");
    }
}
