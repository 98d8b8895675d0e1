//! The ideal shares: what progressive filling of the pooled cluster would give each demand.

use super::account::Demand;
use super::amounts::{Amounts, Form, Names, PerResource};
use super::gauge::float;
use crate::record::{Catalog, RoleId};

/// What one framework asks for.
#[derive(Clone, Debug)]
struct Claim {
    demand: Demand,
    /// The same, ready for the filling.
    need: PerResource<f64>,
    role: usize,
    /// The dominant share of the whole demand.
    full_share: f64,
    /// How fast its share rises with the level of the filling.
    rate: f64,
}

/// A claim in the filling, which is satisfied once the level reaches `full_level`.
#[derive(Clone, Copy, Debug)]
struct Rising {
    framework: usize,
    full_level: f64,
}

#[derive(Clone, Debug)]
struct Role {
    parent: Option<usize>,
    weight: f64,
    /// While rates are worked out: its frameworks with demand, and the weights that compete in it.
    claims: u32,
    inner_weight: f64,
}

/// The ideal shares depend on the present demands alone, never on how those came about.
#[derive(Debug)]
pub struct Ideal {
    claims: Vec<Claim>,
    roles: Vec<Role>,
    total: Demand,
    /// The frameworks with demand, by id.
    active: Vec<usize>,
    changed: Vec<usize>,
    are_rates_stale: bool,
    is_everything_stale: bool,
    is_contended: bool,
    /// The active claims in the order of the last filling, which is nearly that of the next.
    order: Vec<Rising>,
    open: Vec<Rising>,
    slopes: Vec<f64>,
}

impl Ideal {
    pub fn new(catalog: &Catalog) -> Self {
        let claims = catalog.frameworks.iter().map(|framework| Claim {
            demand: Demand::default(),
            need: PerResource::default(),
            role: framework.role.index(),
            full_share: 0.0,
            rate: 0.0,
        });
        let roles = catalog.roles.iter().map(|role| Role {
            parent: role.parent.map(RoleId::index),
            weight: 1.0,
            claims: 0,
            inner_weight: 0.0,
        });
        Self {
            claims: claims.collect(),
            roles: roles.collect(),
            total: Demand::default(),
            active: Vec::new(),
            changed: Vec::new(),
            are_rates_stale: true,
            is_everything_stale: false,
            is_contended: false,
            order: Vec::new(),
            open: Vec::new(),
            slopes: Vec::new(),
        }
    }

    /// Whether the demands exceed the capacity in some resource.
    pub fn is_contended(&self) -> bool {
        self.is_contended
    }

    pub fn weight_of(&self, framework: usize) -> f64 {
        self.roles[self.claims[framework].role].weight
    }

    pub fn set_weight(&mut self, role: RoleId, weight: f64) {
        self.roles[role.index()].weight = weight;
        self.are_rates_stale = true;
        self.is_everything_stale = true;
    }

    pub fn capacity_changed(&mut self) {
        self.is_everything_stale = true;
    }

    #[inline]
    pub fn set_demand(&mut self, framework: usize, demand: &Demand) {
        let old = &mut self.claims[framework].demand;
        if old == demand {
            return;
        }
        let (mut had_any, mut has_any) = (false, false);
        old.each(|resource, amount| {
            *self.total.at(resource) -= amount;
            had_any = true;
        });
        demand.each(|resource, amount| {
            *self.total.at(resource) += amount;
            has_any = true;
        });
        old.clone_from(demand);
        self.changed.push(framework);
        if had_any != has_any {
            self.are_rates_stale = true;
            match self.active.binary_search(&framework) {
                Ok(place) => drop(self.active.remove(place)),
                Err(place) => self.active.insert(place, framework),
            }
        }
    }

    /// Reports at least every ideal share that has changed; a later report overrules an earlier.
    #[inline]
    pub fn recompute(
        &mut self,
        capacity: &Amounts,
        names: &Names,
        mut report: impl FnMut(usize, f64),
    ) {
        if self.changed.is_empty() && !self.is_everything_stale {
            return;
        }
        let was_contended = self.is_contended;
        self.is_contended = false;
        self.total.each(|resource, amount| {
            self.is_contended |=
                amount > capacity.get(resource).into() && names[resource] != Form::Discrete;
        });
        if std::mem::take(&mut self.is_everything_stale) || (was_contended && !self.is_contended) {
            self.changed.extend(&self.active);
        }
        for framework in self.changed.drain(..) {
            let claim = &mut self.claims[framework];
            claim.full_share = 0.0;
            claim.need = claim.demand.map(float);
            claim.need.each(|resource, amount| {
                if capacity.get(resource) > 0 && names[resource] == Form::Scalar {
                    let share = amount / capacity.get(resource) as f64;
                    claim.full_share = claim.full_share.max(share);
                }
            });
            if !self.is_contended || claim.full_share == 0.0 {
                report(framework, claim.full_share);
            }
        }
        if self.is_contended {
            self.sort_claims();
            self.fill(capacity, names, report);
        }
    }

    fn sort_claims(&mut self) {
        if std::mem::take(&mut self.are_rates_stale) {
            self.work_out_rates();
            self.order.clear();
            let rising = |&framework| Rising { framework, full_level: 0.0 };
            self.order.extend(self.active.iter().map(rising));
        }
        for rising in &mut self.order {
            let claim = &self.claims[rising.framework];
            rising.full_level = claim.full_share / claim.rate;
        }
        // The stable sort is quick on what is nearly in order. Levels are never negative, so
        // their bits sort as they do.
        self.order.sort_by_key(|rising| (rising.full_level.to_bits(), rising.framework));
    }

    /// A role passes its part down to its sub-roles with demand, by their weights. Its own
    /// frameworks compete with those as one more of weight 1, as in Mesos, and split equally.
    fn work_out_rates(&mut self) {
        let mut top_weight = 0.0;
        for &framework in &self.active {
            let mut index = self.claims[framework].role;
            self.roles[index].claims += 1;
            let mut weight = if self.roles[index].claims == 1 {
                1.0
            } else {
                continue;
            };
            loop {
                let role = &mut self.roles[index];
                let was_active = role.inner_weight > 0.0;
                role.inner_weight += weight;
                weight = role.weight;
                match role.parent {
                    _ if was_active => break,
                    Some(parent) => index = parent,
                    None => break top_weight += weight,
                }
            }
        }
        for &framework in &self.active {
            let claim = &mut self.claims[framework];
            let mut rate = 1.0 / f64::from(self.roles[claim.role].claims);
            let mut next = Some(claim.role);
            while let Some(role) = next.map(|index| &self.roles[index]) {
                rate *= role.weight / role.inner_weight;
                next = role.parent;
            }
            claim.rate = (rate / top_weight).max(1e-100);
        }
        for &framework in &self.active {
            let mut next = Some(self.claims[framework].role);
            while let Some(role) = next.map(|index| &mut self.roles[index]) {
                (role.claims, role.inner_weight, next) = (0, 0.0, role.parent);
            }
        }
    }

    /// Raises the level until a resource runs out, stops all who need it, and goes on with the rest.
    fn fill(&mut self, capacity: &Amounts, names: &Names, mut report: impl FnMut(usize, f64)) {
        self.open.clear();
        self.open.extend(self.order.iter().filter(|rising| rising.full_level > 0.0));
        let mut scarce = PerResource::<bool>::default();
        let mut room = PerResource::<f64>::default();
        self.total.each(|resource, amount| {
            *scarce.at(resource) =
                amount > capacity.get(resource).into() && names[resource] != Form::Discrete;
            *room.at(resource) = capacity.get(resource) as f64;
        });
        let mut level = 0.0;
        while !self.open.is_empty() {
            let (mut lowest, mut exhausted) = (f64::INFINITY, None);
            scarce.each(|resource, _| {
                let runs_out = self.level_of_exhaustion(resource, room.get(resource));
                if runs_out < lowest {
                    (lowest, exhausted) = (runs_out, Some(resource));
                }
            });
            level = lowest.max(level);
            self.open.retain(|rising| {
                let claim = &self.claims[rising.framework];
                let goes_on = exhausted.is_some_and(|resource| claim.need.get(resource) == 0.0);
                if !goes_on {
                    let part = (level / rising.full_level).min(1.0);
                    room.combine(&claim.need, |room, need| *room -= part * need);
                    report(rising.framework, part * claim.full_share);
                }
                goes_on
            });
        }
    }

    /// The level at which the open claims together take `room`; infinite if they never do.
    fn level_of_exhaustion(&mut self, resource: usize, mut room: f64) -> f64 {
        let need = |rising: &Rising| self.claims[rising.framework].need.get(resource);
        // Summed from the far end, since taking slopes off one by one would leave rounding errors.
        let mut slope = 0.0;
        self.slopes.clear();
        self.slopes.extend(self.open.iter().rev().map(|rising| {
            slope += need(rising) / rising.full_level;
            slope
        }));
        for (rising, &slope) in self.open.iter().zip(self.slopes.iter().rev()) {
            if slope * rising.full_level > room && slope > 0.0 {
                return room / slope;
            }
            room -= need(rising);
        }
        f64::INFINITY
    }
}
