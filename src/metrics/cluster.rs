//! The books of the cluster as a whole: what there is of each resource, and in what state.

use super::amounts::{Amounts, Form, Names, PerResource};
use super::gauge::{Gauge, WHOLE};
use super::piece::{Class, Piece};
use crate::engine::Time;
use crate::record::HoldState;

/// What is integrated for each resource. The first five after the capacity add up to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Capacity,
    Used,
    Staging,
    Offered,
    ReservedIdle,
    Free,
    /// In use, as slack or by oversubscription.
    Revocable,
    Oversubscribed,
    Reserved,
    ReservedUsed,
    SlackTotal,
    SlackLent,
    SlackHeldBack,
    Usage,
    Fragmented,
}

pub const LEVELS: usize = Level::Fragmented as usize + 1;

/// One resource over the whole cluster.
#[derive(Clone, Copy, Debug, Default)]
struct Stock {
    /// These three are by hold state. Reserved holds are among the firm ones too.
    firm: [i64; 3],
    reserved: [i64; 3],
    slack: [i64; 3],
    is_stale: bool,
    levels: [Gauge; LEVELS],
}

impl Stock {
    /// Splits the capacity by state. Where claims overlap, as when an owner waits for its tenant
    /// to leave, the more active one counts.
    fn recompute(&mut self, now: Time) {
        let [offered, staging, used] =
            [HoldState::Offered, HoldState::Staging, HoldState::Used].map(|state| state as usize);
        let taken =
            self.reserved[used] + self.reserved[staging] + self.slack[used] + self.slack[staging];
        let unused = (self.levels[Level::Reserved as usize].value() - taken).max(0);
        let reserved_offered = self.reserved[offered].min(unused);
        let mut left = self.levels[Level::Capacity as usize].value();
        let mut claim = |level: Level, amount: i64| {
            let amount = amount.min(left);
            left -= amount;
            self.levels[level as usize].set(now, amount);
        };
        claim(Level::Used, self.firm[used] + self.slack[used]);
        claim(Level::Staging, self.firm[staging] + self.slack[staging]);
        claim(Level::Offered, self.firm[offered] - self.reserved[offered] + reserved_offered);
        claim(Level::ReservedIdle, unused - reserved_offered);
        claim(Level::Free, i64::MAX);
        self.is_stale = false;
    }
}

/// A group of agents.
#[derive(Clone, Debug, Default)]
pub struct Group {
    pub agents: i64,
    pub capacity: PerResource<Gauge>,
    pub used: PerResource<Gauge>,
}

/// The amounts against which shares are measured.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pool {
    pub amounts: Amounts,
    /// What one thousandth adds to a share; zero for what shares leave out.
    worth: PerResource<f64>,
}

impl Pool {
    pub fn new(amounts: Amounts, names: &Names) -> Self {
        let mut worth = PerResource::default();
        amounts.each(|resource, amount| {
            if names[resource] == Form::Scalar {
                *worth.at(resource) = WHOLE / amount as f64;
            }
        });
        Self { amounts, worth }
    }

    /// A dominant share in units of one over [`WHOLE`].
    #[inline]
    pub fn whole_share(&self, held: &Amounts) -> i64 {
        (held.largest(&self.worth) + 0.5) as i64
    }

    /// A dominant share to the last bit.
    pub fn share(&self, held: &Amounts) -> f64 {
        let mut largest = 0.0f64;
        self.worth.each(|resource, _| {
            largest = largest.max(held.get(resource) as f64 / self.amounts.get(resource) as f64);
        });
        largest
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    stocks: Vec<Stock>,
    pub groups: Vec<Group>,
    /// Firm resources alone.
    pub physical: Pool,
    /// The part of that which is held beyond the totals of agents that were made smaller.
    pub excess: Amounts,
    /// With oversubscribed resources, as the sorter sees it.
    pub allocatable: Pool,
    oversubscribable: Amounts,
    have_totals_changed: bool,
    pub has_usage: bool,
}

impl Cluster {
    pub fn new(groups: usize) -> Self {
        Self { groups: vec![Group::default(); groups], ..Self::default() }
    }

    pub fn gauge(&self, resource: usize, level: Level) -> Gauge {
        self.stocks.get(resource).map_or(Gauge::default(), |stock| stock.levels[level as usize])
    }

    #[inline]
    fn stock(&mut self, resource: usize) -> &mut Stock {
        if resource >= self.stocks.len() {
            self.stocks.resize(resource + 1, Stock::default());
        }
        &mut self.stocks[resource]
    }

    /// Replaces one agent's part of a level.
    pub fn replace(&mut self, now: Time, level: Level, part: &mut Amounts, new: Amounts) {
        for (amounts, sign) in [(&*part, -1), (&new, 1)] {
            amounts.each(|resource, amount| {
                self.stock(resource).levels[level as usize].add(now, sign * amount);
            });
        }
        *part = new;
    }

    pub fn set_fragmented(&mut self, now: Time, amounts: Option<&Amounts>) {
        for (resource, stock) in self.stocks.iter_mut().enumerate() {
            let amount = amounts.map_or(0, |amounts| amounts.get(resource));
            stock.levels[Level::Fragmented as usize].set(now, amount);
        }
    }

    /// A piece of an agent's total came or went.
    pub fn supply(&mut self, now: Time, group: usize, piece: Piece) {
        let Piece { resource, amount, class } = piece;
        self.have_totals_changed = true;
        if class == Class::Oversubscribed {
            self.oversubscribable.add(resource, amount);
        } else if class.is_firm() {
            self.groups[group].capacity.at(resource).add(now, amount);
            let stock = self.stock(resource);
            stock.is_stale = true;
            stock.levels[Level::Capacity as usize].add(now, amount);
            if class != Class::Unreserved {
                stock.levels[Level::Reserved as usize].add(now, amount);
            }
        }
    }

    #[inline]
    pub fn hold(&mut self, now: Time, group: usize, state: HoldState, piece: Piece) {
        let Piece { resource, amount, class } = piece;
        let is_used = state == HoldState::Used;
        if is_used && class != Class::Oversubscribed {
            self.groups[group].used.at(resource).add(now, amount);
        }
        let stock = self.stock(resource);
        stock.is_stale = true;
        let levels: &[Level] = match class {
            Class::Unreserved => return stock.firm[state as usize] += amount,
            Class::Reserved(_) => {
                stock.firm[state as usize] += amount;
                stock.reserved[state as usize] += amount;
                &[Level::ReservedUsed]
            }
            Class::Slack => {
                stock.slack[state as usize] += amount;
                &[Level::Revocable]
            }
            Class::Oversubscribed => &[Level::Revocable, Level::Oversubscribed],
        };
        for level in levels.iter().filter(|_| is_used) {
            stock.levels[*level as usize].add(now, amount);
        }
    }

    /// Brings the split up to date, and says whether every share must be worked out anew.
    #[inline]
    pub fn recompute(&mut self, now: Time, names: &Names) -> bool {
        for stock in self.stocks.iter_mut().filter(|stock| stock.is_stale) {
            stock.recompute(now);
        }
        std::mem::take(&mut self.have_totals_changed) && self.refill_pools(names)
    }

    fn refill_pools(&mut self, names: &Names) -> bool {
        let (mut physical, mut allocatable) = (Amounts::default(), self.oversubscribable.clone());
        for (resource, stock) in self.stocks.iter().enumerate() {
            let capacity = stock.levels[Level::Capacity as usize].value();
            physical.add(resource, capacity);
            allocatable.add(resource, capacity);
        }
        let pools = (Pool::new(physical, names), Pool::new(allocatable, names));
        let have_changed = pools.0 != self.physical || pools.1 != self.allocatable;
        (self.physical, self.allocatable) = pools;
        have_changed
    }
}
