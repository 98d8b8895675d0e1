//! Quota: guarantees, limits, and the headroom that is kept free for guarantees.

use super::Allocator;
use super::ids::NodeId;
use crate::record::RoleId;
use crate::resources::{Limits, Quantities};

struct Quota {
    role: RoleId,
    guarantees: Quantities,
    limits: Limits,
}

/// The quotas that are set, and the cluster-wide sums from which headroom follows.
#[derive(Default)]
pub(super) struct Quotas {
    list: Vec<Quota>,
    /// All reservations in the cluster.
    pub reserved: Quantities,
    /// The part of `reserved` that is offered or allocated.
    pub held_reserved: Quantities,
    pub free_revocable: Quantities,
}

impl Quotas {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }
}

/// What is left of one role's quota.
#[derive(Clone)]
struct Allowance {
    unsatisfied: Quantities,
    room: Limits,
}

/// Quota as one cycle sees it. As in Mesos, what a sub-role is granted counts against its parent
/// only from the next cycle on.
#[derive(Clone, Default)]
pub(super) struct Budget {
    /// In the order of the quotas.
    allowances: Vec<Allowance>,
    required: Quantities,
    /// The free resources that are unreserved and firm.
    available: Quantities,
    surplus: Limits,
}

/// How much of an agent's free unreserved firm scalars a role with a quota may have in the first
/// stage.
pub(super) struct Allowed {
    /// The part that the role's guarantee lacks. Neither limits nor headroom restrict it.
    pub guaranteed: Quantities,
    /// `guaranteed`, plus whatever else the role's limit leaves room for.
    pub below_limit: Quantities,
    /// `below_limit`, less what must stay free for unmet guarantees.
    pub in_all: Quantities,
}

impl Budget {
    /// What unmet guarantees add up to.
    #[inline(always)]
    pub fn required(&self) -> &Quantities {
        &self.required
    }

    /// How much can be granted without eating into what unmet guarantees require.
    #[inline(always)]
    pub fn surplus(&self) -> &Limits {
        &self.surplus
    }

    /// How much more the role of this quota may consume before it reaches its limit.
    #[inline(always)]
    pub fn below_limit(&self, quota: usize) -> &Limits {
        &self.allowances[quota].room
    }

    /// How far the role of this quota is short of its guarantee.
    #[inline(always)]
    pub fn unsatisfied(&self, quota: usize) -> &Quantities {
        &self.allowances[quota].unsatisfied
    }

    #[inline]
    pub fn towards_guarantee(&self, quota: usize, plain: &Quantities) -> Allowed {
        let guaranteed = plain.min(self.unsatisfied(quota));
        let mut room = self.below_limit(quota).clone();
        room -= &guaranteed;
        let extra = room.clamp(&(plain - &guaranteed));
        Allowed {
            below_limit: &guaranteed + &extra,
            in_all: &guaranteed + &self.surplus.clamp(&extra),
            guaranteed,
        }
    }

    /// The most that the second stage can still grant a role.
    #[inline]
    pub fn spare(&self, quota: Option<usize>) -> Limits {
        quota
            .map_or_else(|| self.surplus.clone(), |index| self.surplus.min(self.below_limit(index)))
    }

    /// Takes note of a grant of the second stage, unless quota would cut these amounts down.
    #[inline]
    pub fn try_spend(&mut self, quota: Option<usize>, plain: &Quantities) -> bool {
        let fits = self.surplus.contains(plain)
            && quota.is_none_or(|index| self.below_limit(index).contains(plain));
        if fits {
            self.spend_surplus(quota, plain);
        }
        fits
    }

    /// Takes note of a grant of the second stage, which is within the surplus.
    #[inline]
    pub fn spend_surplus(&mut self, quota: Option<usize>, plain: &Quantities) {
        if let Some(index) = quota {
            self.allowances[index].room -= plain;
        }
        self.surplus -= plain;
    }

    /// Records a grant of the first stage or of a policy. The part that goes towards the role's
    /// guarantee no longer needs headroom.
    #[inline]
    pub fn spend(&mut self, quota: Option<usize>, plain: &Quantities, pool: &Quantities) {
        if let Some(allowance) = quota.map(|index| &mut self.allowances[index]) {
            allowance.room -= plain;
            self.required -= &plain.min(&allowance.unsatisfied);
            allowance.unsatisfied -= plain;
        }
        self.available -= plain;
        self.update_surplus(pool);
    }

    #[inline]
    fn update_surplus(&mut self, pool: &Quantities) {
        self.surplus = if self.required.is_empty() {
            Limits::default()
        } else {
            Limits::at(&(&self.available - &self.required), pool)
        };
    }
}

impl Allocator {
    /// Sets the quota of a top-level role; with neither guarantees nor limits, removes it.
    /// Mesos has no quota on other roles, and for those nothing happens.
    pub fn set_quota(&mut self, role: RoleId, guarantees: Quantities, limits: Limits) {
        if self.roles[role].top != role {
            return;
        }
        if let Some(index) = self.roles[role].quota.take() {
            self.quotas.list.swap_remove(index);
            if let Some(moved) = self.quotas.list.get(index) {
                self.roles[moved.role].quota = Some(index);
            }
        }
        if !guarantees.is_empty() || !limits.is_empty() {
            self.roles[role].quota = Some(self.quotas.list.len());
            self.quotas.list.push(Quota { role, guarantees, limits });
        }
        // An agent on which quota cut an offer stays due, so no agent needs waking.
        self.may_offer = true;
    }

    /// What counts against the quota of a top-level role: its reservations, used or not, and the
    /// unreserved firm resources that it holds in offers and tasks.
    pub fn consumed_quota(&self, role: RoleId) -> Quantities {
        let role = &self.roles[role];
        &(&self.shares.account(role.node).held - &role.held_outside_quota) + &role.reserved
    }

    /// Fills in the budget with which a cycle would begin now.
    pub(super) fn compute_headroom(&self, budget: &mut Budget) {
        budget.allowances.clear();
        budget.required = Quantities::default();
        for quota in &self.quotas.list {
            let consumed = self.consumed_quota(quota.role);
            let unsatisfied = &quota.guarantees - &consumed;
            let mut room = quota.limits.clone();
            room -= &consumed;
            budget.required += &unsatisfied;
            budget.allowances.push(Allowance { unsatisfied, room });
        }
        if !budget.required.is_empty() {
            budget.available = self.pool() - &self.shares.account(NodeId::ROOT).held;
            budget.available -= &(&self.quotas.reserved - &self.quotas.held_reserved);
            budget.available -= &self.quotas.free_revocable;
        }
        budget.update_surplus(self.pool());
    }

    /// Whether a role is short of its guarantee in this cycle.
    #[inline]
    pub(super) fn is_needy(&self, role: RoleId) -> bool {
        self.roles[role]
            .quota
            .is_some_and(|index| !self.budget.allowances[index].unsatisfied.is_empty())
    }
}
