//! A cache of the rules' answers, from which nearly every offer is made.
//!
//! Most agents go to one framework whole and come back as they went. For those the rules give
//! every unconstrained client the same answer, so it is asked for once and kept until the agent
//! changes. A fast path then only has to find the first client in the order that has no filter,
//! and touches the agent's hot state alone. Wherever the cached answer may not hold, it leaves the
//! agent to the slow path in `visit`.
//!
//! | Path | Used when |
//! |---|---|
//! | `single_client` | just one client is active and it has no filters, as after a revive |
//! | `flat` | there is no quota, and all active clients are unconstrained, have ids below 128 and compete by DRF at one level |
//! | `sorted` | a sorter other than DRF gives the order |
//! | `tree` | none of these holds, or `flat` has met an agent that it cannot serve |
//!
//! `recover` takes their offers back. `single_client` can also count offers without making them,
//! for `deferral`.

mod flat;
mod recover;
mod single_client;
mod sorted;
mod tournament;
mod tree;

use super::agent::{Agent, AgentView, HotState};
use super::client::Client;
use super::client_set::ClientSet;
use super::grants::Grants;
use super::ids::ClientId;
use super::rules::{Basis, Rules};
use super::{Allocator, BATCH, Capabilities};
use crate::record::AgentId;
use crate::resources::Quantities;

pub(super) use flat::FlatOrder;

impl Allocator {
    /// Runs the second stage. Says whether any of these agents stays awake.
    pub(super) fn offer_fair_shares(&mut self, mut visits: &[AgentId]) -> bool {
        let single = self.single_client();
        if single.is_none() && self.try_flat_order() {
            visits = self.offer_in_flat_order(visits);
        }
        let mut any_due = false;
        for mut batch in visits.chunks(BATCH) {
            self.agents.prefetch_for_stage(batch);
            self.agents.prefetch_uncached(batch);
            if !self.quotas.is_empty() {
                self.agents.prefetch_for_partial_offers(batch.iter().copied());
            }
            while let [agent, later @ ..] = match single {
                Some(client) => self.offer_to_single_client(client, batch, &mut any_due),
                None if self.sorter.is_some() => self.offer_by_sorter(batch),
                None => self.offer_by_tree(batch),
            } {
                any_due |= self.offer_fair_shares_by_slow_path(*agent);
                batch = later;
            }
        }
        self.flush_charges();
        if std::mem::take(&mut self.has_narrowed_roles) {
            self.shares.restore_root();
        }
        any_due
    }

    /// Adds this stage's grants to the nodes that have no active sibling. Their shares decide no
    /// order, so the update can wait until the stage ends.
    fn flush_charges(&mut self) {
        for id in self.uncharged.drain(..) {
            let client = &mut self.clients[id.index()];
            let grants = std::mem::take(&mut client.uncharged_grants);
            let amounts = std::mem::take(&mut client.uncharged);
            self.shares.charge_if_uncontested(client.node, &amounts, grants.into());
            client.holding_count += grants;
        }
    }
}

/// Notes what a client was granted, to be charged in full at the end of the stage.
#[inline(always)]
fn note_grants(
    (id, client): (ClientId, &mut Client),
    (amounts, grants): (&Quantities, u32),
    uncharged: &mut Vec<ClientId>,
) {
    if client.uncharged_grants == 0 && grants > 0 {
        uncharged.push(id);
    }
    client.uncharged.add_bounded(amounts);
    client.uncharged_grants += grants;
}

/// What [`renew_answer`] reads, beside the agent.
struct Renewal<'a> {
    grants: &'a Grants,
    minimums: &'a [Quantities],
    /// Gets the clients that the filters in the agent's cold state block.
    blocked: &'a mut ClientSet,
}

/// Asks the rules about an agent that has no cached answer, and gives what it requires of a client
/// if they offer it whole. The answer is cached unless a filter in the cold state blocks a client.
#[inline(never)]
fn renew_answer(
    id: AgentId,
    (hot, cold): (&mut HotState, &mut Agent),
    cached: &mut Option<Capabilities>,
    Renewal { grants, minimums, blocked }: Renewal<'_>,
) -> Option<Capabilities> {
    let is_offered_whole = hot.can_offer_all(cold, grants)
        && Rules::for_any_client(cold.requires, minimums)
            .offer_for(AgentView::without_hot_offer(id, hot, cold), Basis::FairShare, &mut ())
            .is_ok_and(|offer| offer.is_same(&hot.free_or_offered));
    if !is_offered_whole {
        return None;
    }
    hot.take_over_refusal(cold);
    cold.filters.gather_blocked(&hot.free_or_offered, blocked);
    *cached = blocked.is_empty().then_some(cold.requires);
    Some(cold.requires)
}
