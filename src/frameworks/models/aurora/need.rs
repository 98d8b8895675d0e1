//! Aurora's view of resources: five amounts, and what a task needs of an offer.

use std::ops::Add;

use super::settings::{AuroraJobSettings, AuroraSettings, Tier};
use crate::engine::Stream;
use crate::resources::{Entry, Resources, Revocable, Scalar, Tenure};

/// In the order in which 0.22 compares victims.
pub const NAMES: [&str; 5] = ["cpus", "mem", "disk", "ports", "gpus"];

/// Thousandths of each of [`NAMES`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Amounts(pub [i64; 5]);

impl Amounts {
    /// The sums over all entries but volumes.
    pub fn of(resources: &Resources) -> Self {
        Self::fold(resources, |sum, amount| sum + amount)
    }

    /// As the early scheduler reads an offer: the first entry of each name, in whole megabytes.
    pub fn of_first_entries(resources: &Resources) -> Self {
        let first = |first, amount| if first > 0 { first } else { amount };
        let Self([cpus, mem, disk, ports, gpus]) = Self::fold(resources, first);
        Self([cpus, mem - mem % 1000, disk - disk % 1000, ports, gpus])
    }

    fn fold(resources: &Resources, join: impl Fn(i64, i64) -> i64) -> Self {
        let mut amounts = [0; 5];
        for entry in resources.entries().filter(|entry| entry.volume.is_none()) {
            if let Some(slot) = NAMES.iter().position(|&name| name == entry.name) {
                amounts[slot] = join(amounts[slot], entry.value.measure().milli());
            }
        }
        Self(amounts)
    }

    #[inline]
    pub fn covers(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| own >= other)
    }

    /// The greater of each amount.
    #[inline]
    pub fn greatest(self, other: Self) -> Self {
        Self(std::array::from_fn(|slot| self.0[slot].max(other.0[slot])))
    }
}

impl Add for Amounts {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|slot| self.0[slot].saturating_add(other.0[slot])))
    }
}

/// Which of an offer's resources a task may use.
#[derive(Clone, Copy)]
pub enum Supply {
    /// As the job's `revocable` says.
    Usual(Revocable),
    /// The `revocable` tier: these two only if revocable, where set, and the rest only if firm.
    Tier { cpus: bool, mem: bool },
}

impl Supply {
    pub fn of(
        settings: &AuroraSettings,
        job: Option<&AuroraJobSettings>,
        usual: Revocable,
    ) -> Self {
        if settings.is_early() || job.is_none_or(|job| job.tier != Some(Tier::Revocable)) {
            return Self::Usual(usual);
        }
        Self::Tier { cpus: settings.enable_revocable_cpus, mem: settings.enable_revocable_ram }
    }
}

/// A task's request with its executor's overhead.
pub struct Need {
    request: Resources,
    pub total: Resources,
    pub amounts: Amounts,
    supply: Supply,
}

impl Need {
    pub fn new(request: &Resources, overhead: &Resources, supply: Supply) -> Self {
        // An invalid request goes to the master as it is, to be refused.
        let total = match request.validate() {
            Ok(()) => request + overhead,
            Err(_) => request.clone(),
        };
        Self { request: request.clone(), amounts: Amounts::of(&total), total, supply }
    }

    pub fn is_firm(&self) -> bool {
        matches!(self.supply, Supply::Usual(Revocable::Never))
    }

    /// The part of an offer that the task and its executor take, if they fit.
    pub fn find_in(&self, offered: &Resources) -> Option<Resources> {
        self.find(offered, &self.total)
    }

    fn find(&self, offered: &Resources, wanted: &Resources) -> Option<Resources> {
        match self.supply {
            Supply::Usual(revocable) => offered.find(wanted, revocable),
            Supply::Tier { cpus, mem } => {
                let is_usable = |entry: &Entry<'_>| {
                    let is_revocable =
                        (cpus && entry.name == "cpus") || (mem && entry.name == "mem");
                    is_revocable == (entry.tenure != Tenure::Firm)
                };
                offered.filter(is_usable).find(wanted, Revocable::Prefer)
            }
        }
    }

    /// What the task takes of an offer, with its ports picked at random, and what its executor does.
    pub fn take(&self, offered: &Resources, random: &mut Stream) -> Option<(Resources, Resources)> {
        let taken = self
            .with_random_ports(offered, random)
            .and_then(|wanted| self.find(offered, &wanted))
            .or_else(|| self.find_in(offered))?;
        let task = taken.find(&self.request, Revocable::Prefer)?;
        let executor = &taken - &task;
        Some((task, executor))
    }

    fn with_random_ports(&self, offered: &Resources, random: &mut Stream) -> Option<Resources> {
        if self.total.is_plain() {
            return None;
        }
        let count = self.total.scalar("ports").milli() / 1000;
        if count <= 0 {
            return None;
        }
        let mut free = offered.firm().ranges("ports");
        let mut picked = Vec::new();
        for _ in 0..count {
            let port = take_random(&mut free, random)?;
            picked.push(format!("{port}-{port}"));
        }
        let ports: Resources = format!("ports:[{}]", picked.join(",")).parse().ok()?;
        let mut wanted = self.total.clone();
        wanted.set_scalar("ports", Scalar::ZERO);
        Some(&wanted + &ports)
    }
}

fn take_random(ranges: &mut Vec<(u64, u64)>, random: &mut Stream) -> Option<u64> {
    let size = |&(low, high): &(u64, u64)| (high - low).saturating_add(1);
    let mut rank = random.below(ranges.iter().map(size).fold(0, u64::saturating_add));
    let index = ranges
        .iter()
        .position(|range| rank.checked_sub(size(range)).map(|rest| rank = rest).is_none())?;
    let (low, high) = ranges.swap_remove(index);
    let port = low + rank;
    ranges.extend((low < port).then(|| (low, port - 1)));
    ranges.extend((port < high).then(|| (port + 1, high)));
    Some(port)
}
