//! Jain's index, plain and against the ideal shares, from running sums of whole numbers.

use super::account::{Account, Measure};
use super::amounts::{Amounts, Names};
use super::gauge::{Gauge, WHOLE, float};
use super::ideal::Ideal;
use crate::engine::Time;
use crate::record::{Catalog, RoleId};

/// What is integrated. An index is zero while it is undefined, and its `Has…` is one otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Index {
    Jain,
    HasJain,
    VersusIdeal,
    HasVersusIdeal,
    Contended,
}

pub const INDICES: usize = Index::Contended as usize + 1;

/// Jain's index over terms that come and go. Whole numbers cannot drift.
#[derive(Debug)]
struct Jain {
    terms: Vec<Option<i64>>,
    count: i64,
    sum: i128,
    squares: i128,
    is_stale: bool,
}

impl Jain {
    fn new(frameworks: usize) -> Self {
        Self { terms: vec![None; frameworks], count: 0, sum: 0, squares: 0, is_stale: false }
    }

    #[inline]
    fn set(&mut self, framework: usize, new: Option<i64>) {
        let old = std::mem::replace(&mut self.terms[framework], new);
        if old != new {
            self.count += i64::from(new.is_some()) - i64::from(old.is_some());
            let (old, new) = (old.unwrap_or(0), new.unwrap_or(0));
            self.sum += i128::from(new - old);
            self.squares += i128::from(new - old) * i128::from(new + old);
            self.is_stale = true;
        }
    }

    /// Sets an index and the gauge after it, which says whether it is defined.
    #[inline]
    fn recompute(&mut self, now: Time, count_min: i64, gauges: &mut [Gauge]) {
        if std::mem::take(&mut self.is_stale) {
            let is_defined = self.count >= count_min && self.sum > 0;
            let sum = float(self.sum);
            let index = sum * sum / (self.count as f64 * float(self.squares));
            // The last digit is rounding error, which would keep an even split from being 1.
            let index = (index * (WHOLE / 10.0) + 0.5) as i64 * 10;
            gauges[0].set(now, if is_defined { index } else { 0 });
            gauges[1].set(now, is_defined.into());
        }
    }
}

#[derive(Debug)]
pub struct Fairness {
    pub ideal: Ideal,
    plain: Jain,
    versus_ideal: Jain,
    /// By framework, the lightest weight over that of its role. The index ignores a common
    /// factor, and this one keeps the terms small.
    factors: Vec<f64>,
    have_weights_changed: bool,
}

impl Fairness {
    pub fn new(catalog: &Catalog) -> Self {
        let frameworks = catalog.frameworks.len();
        Self {
            ideal: Ideal::new(catalog),
            plain: Jain::new(frameworks),
            versus_ideal: Jain::new(frameworks),
            factors: vec![1.0; frameworks],
            have_weights_changed: false,
        }
    }

    pub fn set_weight(&mut self, role: RoleId, weight: f64) {
        self.ideal.set_weight(role, weight);
        self.have_weights_changed = true;
    }

    /// Takes note of a framework whose account has just been recomputed.
    #[inline]
    pub fn update(&mut self, framework: usize, account: &Account) {
        self.ideal.set_demand(framework, &account.demand);
        self.weigh(framework, account);
        self.versus_ideal.set(framework, part_of_ideal(account));
    }

    #[inline]
    fn weigh(&mut self, framework: usize, account: &Account) {
        let weighted = account.value(Measure::Dominant) as f64 * self.factors[framework];
        self.plain.set(framework, account.has_tasks().then_some(weighted as i64));
    }

    fn weigh_all(&mut self, frameworks: &[Account]) {
        let weights = (0..frameworks.len()).map(|framework| self.ideal.weight_of(framework));
        let lightest = weights.fold(f64::INFINITY, f64::min);
        for (framework, account) in frameworks.iter().enumerate() {
            self.factors[framework] = lightest / self.ideal.weight_of(framework);
            self.weigh(framework, account);
        }
    }

    #[inline]
    pub fn recompute(
        &mut self,
        now: Time,
        (capacity, names): (&Amounts, &Names),
        frameworks: &mut [Account],
        gauges: &mut [Gauge; INDICES],
    ) {
        if std::mem::take(&mut self.have_weights_changed) {
            self.weigh_all(frameworks);
        }
        self.ideal.recompute(capacity, names, |framework, share| {
            let account = &mut frameworks[framework];
            account.gauges[Measure::Ideal as usize].set(now, (share * WHOLE + 0.5) as i64);
            self.versus_ideal.set(framework, part_of_ideal(account));
        });
        self.plain.recompute(now, 1, &mut gauges[Index::Jain as usize..]);
        self.versus_ideal.recompute(now, 2, &mut gauges[Index::VersusIdeal as usize..]);
        gauges[Index::Contended as usize].set(now, self.ideal.is_contended().into());
    }
}

#[inline]
fn part_of_ideal(account: &Account) -> Option<i64> {
    let (share, ideal) = (account.value(Measure::Dominant), account.value(Measure::Ideal));
    (ideal > 0).then(|| match share < ideal {
        true => (share as f64 / ideal as f64 * WHOLE) as i64,
        false => WHOLE as i64,
    })
}
