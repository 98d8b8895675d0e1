//! Enters what agents have, and who holds it.

use super::amounts::Amounts;
use super::cluster::Level;
use super::ledger::Ledger;
use super::observer::Metrics;
use super::piece::{Class, Piece};
use crate::record::{AgentId, Hold, HoldState, Offer};
use crate::resources::{Quantities, Resources};

/// The levels that agents report for themselves, each agent's part of which is remembered.
const REPORTED: [Level; 4] =
    [Level::SlackTotal, Level::SlackLent, Level::SlackHeldBack, Level::Usage];

#[derive(Debug, Default)]
pub struct Agent {
    /// `None` while it is away.
    total: Option<Vec<Piece>>,
    reported: Option<Box<[Amounts; REPORTED.len()]>>,
}

impl Metrics {
    pub(super) fn change_agent(&mut self, id: AgentId, total: Option<&Resources>) {
        let (now, group) = (self.now, self.agent_groups[id.index()] as usize);
        self.excess.note_total(id);
        let ledger = &mut self.ledger;
        let agent = &mut self.agents[id.index()];
        let before =
            std::mem::replace(&mut agent.total, total.map(|total| self.splitter.total(total)));
        for (pieces, sign) in [(&before, -1), (&agent.total, 1)] {
            ledger.cluster.groups[group].agents += sign * i64::from(pieces.is_some());
            for piece in pieces.iter().flatten().map(|piece| piece.times(sign)) {
                ledger.supply(now, group, piece);
                if piece.class.is_firm() {
                    self.fragmentation.add_free(id.index(), piece.resource, piece.amount);
                }
            }
        }
        if let Some(parts) = agent.reported.take_if(|_| total.is_none()) {
            for (level, mut part) in REPORTED.into_iter().zip(*parts) {
                ledger.cluster.replace(now, level, &mut part, Amounts::default());
            }
        }
    }

    /// Brings the capacity up to date with what is held beyond the agents' totals.
    #[inline]
    pub(super) fn recompute_excess(&mut self) {
        while let Some(agent) = self.excess.next_stale() {
            let index = agent.index();
            let total = self.agents[index].total.as_deref().unwrap_or_default();
            for piece in self.excess.recompute(agent, total, self.fragmentation.free(index)) {
                self.ledger.supply(self.now, self.agent_groups[index] as usize, piece);
                self.ledger.cluster.excess.add(piece.resource, piece.amount);
            }
        }
    }

    pub(super) fn report_slack(&mut self, agent: AgentId, books: [&Quantities; 3]) {
        self.report(agent, 0, &books);
    }

    pub(super) fn report_usage(&mut self, agent: AgentId, usage: &Quantities) {
        self.ledger.cluster.has_usage = true;
        self.report(agent, REPORTED.len() - 1, &[usage]);
    }

    /// An agent reports the levels from this place in [`REPORTED`] on.
    fn report(&mut self, agent: AgentId, first: usize, reports: &[&Quantities]) {
        let parts = self.agents[agent.index()].reported.get_or_insert_default();
        for (place, report) in (first..).zip(reports) {
            let amounts = self.splitter.names.amounts(report);
            self.ledger.cluster.replace(self.now, REPORTED[place], &mut parts[place], amounts);
        }
    }

    /// Enters offers to one framework in one role. No figure depends on the agent of a plain offer,
    /// so those are entered as one. Their sum may be larger than any one amount may be.
    pub(super) fn hold_offers(&mut self, offers: &[Offer], sign: i64) {
        let mut plain = Amounts::default();
        for offer in offers {
            match Amounts::of_plain(offer.resources()) {
                Some(amounts) => plain.combine(&amounts, |sum, amount| *sum += amount),
                None => self.hold(&offer.hold(), sign),
            }
        }
        if let Some(first) = offers.first() {
            self.hold_plain(&first.hold(), &plain, sign);
        }
    }

    /// Enters these amounts in place of the hold's own resources.
    #[inline]
    fn hold_plain(&mut self, hold: &Hold<'_>, amounts: &Amounts, sign: i64) {
        let Hold { state, framework, role, agent, .. } = *hold;
        let (now, group) = (self.now, self.agent_groups[agent.index()] as usize);
        let (change, class) = (amounts.map(|amount| amount * sign), Class::Unreserved);
        change.each(|resource, amount| {
            self.ledger.cluster.hold(now, group, state, Piece { resource, amount, class })
        });
        if state != HoldState::Offered {
            self.fragmentation.take_free(agent.index(), &change);
        }
        let accounts = &mut self.ledger.accounts;
        accounts.change_all((framework, role), |_, account| account.hold_plain(state, &change));
    }

    #[inline]
    pub(super) fn hold(&mut self, hold: &Hold<'_>, sign: i64) {
        let Hold { state, framework, role, agent, resources } = *hold;
        self.excess.note_hold(agent);
        if let Some(amounts) = Amounts::of_plain(resources) {
            return self.hold_plain(hold, &amounts, sign);
        }
        let (now, group) = (self.now, self.agent_groups[agent.index()] as usize);
        let Self { ledger, fragmentation, shared, excess, .. } = self;
        let mut enter_once = |ledger: &mut Ledger, state, piece: Piece| {
            ledger.cluster.hold(now, group, state, piece);
            excess.count_piece(agent, state, piece);
            if state != HoldState::Offered && piece.class.is_firm() {
                fragmentation.add_free(agent.index(), piece.resource, -piece.amount);
            }
            if let (Class::Reserved(Some(owner)), HoldState::Used) = (piece.class, state) {
                ledger
                    .accounts
                    .change_role(owner, |_, account| account.use_reservation(now, piece));
            }
        };
        self.splitter.split(resources, |piece, volume| {
            let Some(volume) = volume else {
                let piece = piece.times(sign);
                enter_once(ledger, state, piece);
                return ledger
                    .accounts
                    .change_all((framework, role), |_, account| account.hold(state, piece));
            };
            shared.count((None, agent, volume), state, sign, |state, sign| {
                enter_once(ledger, state, piece.times(sign));
            });
            ledger.accounts.change_all((framework, role), |index, account| {
                shared.count((Some(index), agent, volume), state, sign, |state, sign| {
                    account.hold(state, piece.times(sign));
                });
            });
        });
    }
}
