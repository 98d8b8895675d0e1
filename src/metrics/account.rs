//! The books of each framework and role: shares, demand, quota and offers.

use super::amounts::{Amounts, PerResource};
use super::cluster::Cluster;
use super::gauge::{Gauge, WHOLE};
use super::piece::{Class, Piece};
use crate::engine::Time;
use crate::record::{Catalog, FrameworkId, HoldState, OfferCounts, RoleId};

/// Thousandths of each resource that running and pending tasks ask for.
pub type Demand = PerResource<i128>;

/// What is integrated for each account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Dominant,
    /// Kept for frameworks alone; a role's is summed from theirs.
    Ideal,
    Allocated,
    Revocable,
    Running,
    Pending,
}

pub const MEASURES: usize = Measure::Pending as usize + 1;

/// A framework, or a role with its sub-roles.
#[derive(Clone, Debug, Default)]
pub struct Account {
    /// Firm and in use.
    pub used: Amounts,
    /// All that the sorter charges it with.
    pub allocated: Amounts,
    /// Revocable and in use.
    pub revocable: Amounts,
    /// What counts against a quota: reservations, and unreserved firm resources that were accepted.
    consumed: Amounts,
    pub demand: Demand,
    pub offers: OfferCounts,
    pub gauges: [Gauge; MEASURES],
    pub entitlement: Option<Box<Entitlement>>,
    /// The account of a role's parent.
    pub parent: Option<usize>,
    is_stale: bool,
}

/// What only a role with reservations or a guarantee has.
#[derive(Clone, Debug, Default)]
pub struct Entitlement {
    pub guarantee: Amounts,
    pub reserved: PerResource<Gauge>,
    pub reserved_used: PerResource<Gauge>,
    pub shortfall: PerResource<Gauge>,
    /// One while there is any shortfall.
    pub is_short: Gauge,
}

impl Account {
    #[inline]
    pub fn value(&self, measure: Measure) -> i64 {
        self.gauges[measure as usize].value()
    }

    #[inline]
    pub fn has_tasks(&self) -> bool {
        self.value(Measure::Running) > 0 || self.value(Measure::Pending) > 0
    }

    #[inline]
    pub fn hold(&mut self, state: HoldState, piece: Piece) {
        let Piece { resource, amount, class } = piece;
        // Slack is shared out apart from everything else.
        if class != Class::Slack {
            *self.allocated.at(resource) += amount;
        }
        if class == Class::Unreserved && state != HoldState::Offered {
            *self.consumed.at(resource) += amount;
        }
        if state == HoldState::Used {
            let amounts = if class.is_firm() { &mut self.used } else { &mut self.revocable };
            *amounts.at(resource) += amount;
        }
    }

    /// Does what [`hold`](Self::hold) does, for all pieces of plain resources at once.
    #[inline]
    pub fn hold_plain(&mut self, state: HoldState, change: &Amounts) {
        let add = |sum: &mut i64, amount| *sum += amount;
        self.allocated.combine(change, add);
        if state != HoldState::Offered {
            self.consumed.combine(change, add);
        }
        if state == HoldState::Used {
            self.used.combine(change, add);
        }
    }

    pub fn reserve(&mut self, now: Time, piece: Piece) {
        *self.consumed.at(piece.resource) += piece.amount;
        let entitlement = self.entitlement.get_or_insert_default();
        entitlement.reserved.at(piece.resource).add(now, piece.amount);
    }

    pub fn use_reservation(&mut self, now: Time, piece: Piece) {
        let entitlement = self.entitlement.get_or_insert_default();
        entitlement.reserved_used.at(piece.resource).add(now, piece.amount);
    }

    pub fn set_guarantee(&mut self, now: Time, guarantee: Amounts) {
        let Entitlement { guarantee: old, shortfall, .. } =
            &mut **self.entitlement.get_or_insert_default();
        old.each(|resource, _| shortfall.at(resource).set(now, 0));
        *old = guarantee;
    }

    #[inline]
    pub fn recompute(&mut self, now: Time, cluster: &Cluster) {
        self.is_stale = false;
        let mut set = |measure: Measure, share| self.gauges[measure as usize].set(now, share);
        set(Measure::Dominant, cluster.physical.whole_share(&self.used));
        // An estimate of usage slack can fall below what is in use of it.
        set(Measure::Allocated, cluster.allocatable.whole_share(&self.allocated).min(WHOLE as i64));
        set(Measure::Revocable, cluster.physical.whole_share(&self.revocable));
        let Some(entitlement) = self.entitlement.as_deref_mut() else {
            return;
        };
        let mut is_short = false;
        entitlement.guarantee.each(|resource, guarantee| {
            let owed = self.demand.get(resource).min(guarantee.into()) as i64;
            let shortfall = (owed - self.consumed.get(resource)).max(0);
            entitlement.shortfall.at(resource).set(now, shortfall);
            is_short |= shortfall > 0;
        });
        entitlement.is_short.set(now, is_short.into());
    }
}

/// The accounts of all frameworks, then those of all roles.
#[derive(Clone, Debug)]
pub struct Accounts {
    pub list: Vec<Account>,
    pub frameworks: usize,
    /// Those that changed in the present instant.
    pub stale: Vec<usize>,
}

impl Accounts {
    pub fn new(catalog: &Catalog) -> Self {
        let frameworks = catalog.frameworks.len();
        let mut list = vec![Account::default(); frameworks];
        list.extend(catalog.roles.iter().map(|role| Account {
            parent: role.parent.map(|parent| frameworks + parent.index()),
            ..Account::default()
        }));
        Self { list, frameworks, stale: Vec::new() }
    }

    pub fn of_role(&self, role: RoleId) -> usize {
        self.frameworks + role.index()
    }

    #[inline]
    pub fn change(&mut self, index: usize) -> &mut Account {
        let account = &mut self.list[index];
        if !std::mem::replace(&mut account.is_stale, true) {
            self.stale.push(index);
        }
        account
    }

    /// Changes a role and its ancestors.
    #[inline]
    pub fn change_role(&mut self, role: RoleId, mut change: impl FnMut(usize, &mut Account)) {
        let mut next = Some(self.of_role(role));
        while let Some(index) = next {
            let account = self.change(index);
            change(index, account);
            next = account.parent;
        }
    }

    /// Changes a framework, and the role that it acts in with its ancestors.
    #[inline]
    pub fn change_all(
        &mut self,
        (framework, role): (FrameworkId, RoleId),
        mut change: impl FnMut(usize, &mut Account),
    ) {
        change(framework.index(), self.change(framework.index()));
        self.change_role(role, change);
    }

    /// No share depends on these counts, so no account goes stale.
    #[inline]
    pub fn count_offers(&mut self, framework: FrameworkId, role: RoleId, counts: OfferCounts) {
        self.list[framework.index()].offers += counts;
        let mut next = Some(self.of_role(role));
        while let Some(index) = next {
            self.list[index].offers += counts;
            next = self.list[index].parent;
        }
    }
}
