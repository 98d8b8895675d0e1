//! What the allocator keeps about a framework, and about each of its roles.

use smallvec::SmallVec;

use super::demand::Tried;
use super::ids::{ClientId, NodeId};
use super::{Capabilities, Demand, Obstacle, OfferConstraints};
use crate::engine::Time;
use crate::record::{FrameworkId, RoleId};
use crate::resources::Quantities;

/// What a framework tells the allocator about itself.
#[derive(Clone, Debug, Default)]
pub struct FrameworkInfo {
    /// Breaks ties between frameworks of one role.
    pub name: String,
    /// The roles that it subscribes to.
    pub roles: Vec<RoleId>,
    /// The roles in which it wants no offers.
    pub suppressed: Vec<RoleId>,
    pub capabilities: Capabilities,
    /// For a role, minimums that replace the allocator's.
    pub min_allocatable: Vec<(RoleId, Vec<Quantities>)>,
    pub constraints: Vec<(RoleId, OfferConstraints)>,
}

#[derive(Default)]
pub(super) struct Framework {
    pub name: String,
    pub present: bool,
    pub active: bool,
    pub capabilities: Capabilities,
    pub allows_deferral: bool,
    pub demand: Demand,
    pub tried: Tried,
    pub clients: SmallVec<[(RoleId, ClientId); 1]>,
}

impl Framework {
    #[inline]
    pub fn client(&self, role: RoleId) -> Option<ClientId> {
        self.clients.iter().find(|(other, _)| *other == role).map(|(_, client)| *client)
    }
}

pub(super) struct Client {
    pub framework: FrameworkId,
    pub role: RoleId,
    /// The top-level role that `role` is, or is below.
    pub top: RoleId,
    pub node: NodeId,
    /// How many offers and allocations the agents record for it. It stays in the tree while it has
    /// any.
    pub holding_count: u32,
    /// What the fast paths have granted it in this stage, and have yet to charge in full.
    pub uncharged: Quantities,
    pub uncharged_grants: u32,
    /// Whether it is in the tree: its framework is known, and it subscribes or holds something.
    pub tracked: bool,
    pub subscribed: bool,
    pub suppressed: bool,
    /// Why it gets no offers at present, if it gets none.
    pub why_inactive: Option<Obstacle>,
    /// Whether it has no minimum or constraints of its own, so that the fast paths can serve it.
    pub is_unconstrained: bool,
    pub capabilities: Capabilities,
    pub minimum: Option<Vec<Quantities>>,
    pub constraints: OfferConstraints,
    /// For each agent, whether the constraints exclude it; empty if there are none.
    pub excluded: Vec<bool>,
}

impl Client {
    pub fn new(framework: FrameworkId, role: RoleId, top: RoleId, node: NodeId) -> Self {
        Self {
            framework,
            role,
            top,
            node,
            holding_count: 0,
            uncharged: Quantities::default(),
            uncharged_grants: 0,
            tracked: false,
            subscribed: false,
            suppressed: false,
            why_inactive: Some(Obstacle::Inactive),
            is_unconstrained: true,
            capabilities: Capabilities::NONE,
            minimum: None,
            constraints: OfferConstraints::default(),
            excluded: Vec::new(),
        }
    }

    /// The end of a new filter, or `None` if the client is suppressed. A suppressed client gets no
    /// offers and loses its filters when the suppression ends, so the filter would block nothing.
    #[inline(always)]
    pub fn filter_that_matters(&self, until: Option<Time>) -> Option<Time> {
        until.filter(|_| !self.suppressed)
    }

    /// Copies what `info` says about this role. The caller updates `excluded`. Minimums equal to
    /// the allocator's do not count as the client's own, so that the fast paths can still serve it.
    pub fn describe(&mut self, info: &FrameworkInfo, usual_minimums: &[Quantities]) {
        fn of_role<T: Clone>(pairs: &[(RoleId, T)], role: RoleId) -> Option<T> {
            pairs.iter().find(|(other, _)| *other == role).map(|(_, value)| value.clone())
        }
        self.subscribed = info.roles.contains(&self.role);
        self.suppressed = self.subscribed && info.suppressed.contains(&self.role);
        self.capabilities = info.capabilities;
        let is_usual = |own: &[Quantities]| {
            own.iter().all(|least| usual_minimums.contains(least))
                && usual_minimums.iter().all(|least| own.contains(least))
        };
        self.minimum = of_role(&info.min_allocatable, self.role).filter(|own| !is_usual(own));
        self.constraints = of_role(&info.constraints, self.role).unwrap_or_default();
        self.is_unconstrained = self.minimum.is_none() && self.constraints.is_empty();
    }
}
