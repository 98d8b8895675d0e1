//! The books as seen over one period, summed over any choice of frameworks, roles or kinds.

use super::account::{Account, Measure};
use super::amounts::{Amounts, PerResource};
use super::cluster::Pool;
use super::gauge::{Gauge, WHOLE, ratio};
use super::histogram::Histogram;
use super::ledger::{Ledger, Tally};
use super::observer::Metrics;
use super::period::{Loss, MAIN, PeriodSamples, SampleKind};
use crate::engine::Time;
use crate::record::OfferCounts;

/// The ledger at an instant.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub time: Time,
    /// `None` before anything has happened.
    pub ledger: Option<&'a Ledger>,
}

impl<'a> Reading<'a> {
    fn at(metrics: &'a Metrics, time: Time) -> Self {
        match metrics.copies.get(&time) {
            Some(ledger) => Self { time, ledger: Some(ledger) },
            None if time == Time::ZERO => Self { time, ledger: None },
            None => Self { time: metrics.now, ledger: Some(&metrics.ledger) },
        }
    }

    /// What `read` finds, or nothing where there is not yet anything to read.
    pub fn read<T: Default>(self, read: impl FnOnce(&'a Ledger) -> Option<T>) -> T {
        self.ledger.and_then(read).unwrap_or_default()
    }
}

/// The stretch between two readings.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub start: Reading<'a>,
    pub end: Reading<'a>,
}

impl<'a> Span<'a> {
    pub fn micros(self) -> i128 {
        (self.end.time - self.start.time).as_micros().into()
    }

    pub fn area(self, gauge: impl Fn(&'a Ledger) -> Option<Gauge>) -> i128 {
        let area = |reading: Reading<'a>| reading.read(&gauge).area(reading.time);
        area(self.end) - area(self.start)
    }

    pub fn gain<T: Default + std::ops::Sub<Output = T>>(
        self,
        sum: impl Fn(&'a Ledger) -> Option<T>,
    ) -> T {
        self.end.read(&sum) - self.start.read(&sum)
    }
}

pub struct View<'a> {
    pub metrics: &'a Metrics,
    pub period: usize,
    /// What time averages cover.
    pub averaged: Span<'a>,
    /// What counts and totals cover: for the run as a whole, the warm-up too.
    pub counted: Span<'a>,
    /// By line and period.
    samples: &'a [Vec<PeriodSamples>],
}

/// A share's time average and its last value.
pub struct Share {
    pub mean: Option<f64>,
    pub last: f64,
}

impl<'a> View<'a> {
    pub fn new(metrics: &'a Metrics, samples: &'a [Vec<PeriodSamples>], period: usize) -> Self {
        let bounds = metrics.periods[period];
        let span = |start| Span {
            start: Reading::at(metrics, start),
            end: Reading::at(metrics, bounds.end),
        };
        let counted = span(if period == MAIN { Time::ZERO } else { bounds.start });
        let mut averaged = span(bounds.start);
        // A run that was stuck from the start has nothing else to average.
        if let Some((time, ledger)) = metrics.idle_tail.cut(metrics.now, &metrics.ledger)
            && period == MAIN
            && time > bounds.start
        {
            averaged.end = Reading { time, ledger: Some(ledger) };
        }
        Self { metrics, period, averaged, counted, samples }
    }

    pub fn count(&self, lines: &[usize], count: usize) -> u64 {
        let of_line = |&line: &usize| {
            self.counted.gain(|ledger| Some(ledger.tallies.get(line)?.counts[count]))
        };
        lines.iter().map(of_line).sum()
    }

    /// The area of a gauge of each line's tally.
    pub fn area(&self, span: Span<'a>, lines: &[usize], gauge: impl Fn(&Tally) -> Gauge) -> i128 {
        lines.iter().map(|&line| span.area(|ledger| ledger.tallies.get(line).map(&gauge))).sum()
    }

    pub fn last(&self, lines: &[usize], gauge: impl Fn(&Tally) -> Gauge) -> u64 {
        let of_line =
            |&line: &usize| self.counted.end.read(|ledger| ledger.tallies.get(line).map(&gauge));
        lines.iter().map(of_line).map(|gauge| gauge.value() as u64).sum()
    }

    /// The work that was done in the counted span and lost.
    pub fn lost(&self, lines: &[usize], resource: usize) -> Loss {
        match self.period {
            MAIN => sum_losses(
                lines.iter().map(|&line| &self.metrics.ledger.tallies[line].lost),
                resource,
            ),
            _ => self.lost_from_averages(lines, resource),
        }
    }

    /// The work that was done in the averaged span and lost.
    pub fn lost_from_averages(&self, lines: &[usize], resource: usize) -> Loss {
        sum_losses(lines.iter().map(|&line| &self.samples[line][self.period].lost), resource)
    }

    pub fn histogram(&self, lines: &[usize], kind: SampleKind) -> Histogram {
        let mut merged = Histogram::default();
        for &line in lines {
            merged.merge(&self.samples[line][self.period].histograms[kind as usize]);
        }
        merged
    }

    pub fn offers(&self, accounts: &[usize]) -> OfferCounts {
        let sum = |count: fn(&OfferCounts) -> u64| {
            let of_account = |&account: &usize| {
                self.counted.gain(|ledger| Some(count(&ledger.accounts.list[account].offers)))
            };
            accounts.iter().map(of_account).sum()
        };
        OfferCounts {
            made: sum(|offers| offers.made),
            accepted: sum(|offers| offers.accepted),
            declined: sum(|offers| offers.declined),
            rescinded: sum(|offers| offers.rescinded),
        }
    }

    /// The sum of the accounts' shares.
    pub fn share(&self, accounts: &[usize], measure: Measure) -> Share {
        let area = |&account: &usize| {
            self.averaged
                .area(|ledger| Some(ledger.accounts.list[account].gauges[measure as usize]))
        };
        let mean = ratio(accounts.iter().map(area).sum(), self.averaged.micros());
        let last = |&account: &usize| {
            self.counted
                .end
                .read(|ledger| Some(last_share(ledger, &ledger.accounts.list[account], measure)))
        };
        // Shares of different resources may add up to more than the whole cluster. Only revocable
        // resources can really exceed it.
        let capped =
            |share: f64| if measure == Measure::Revocable { share } else { share.min(1.0) };
        Share {
            mean: mean.map(|mean| capped(mean / WHOLE)),
            last: capped(accounts.iter().map(last).fold(0.0, |sum, share| sum + share)),
        }
    }

    /// The longest starvation of any of the accounts, in seconds.
    pub fn starvation(&self, accounts: &[usize]) -> f64 {
        let Metrics { starvation, now, periods, .. } = self.metrics;
        let longest = |&account: &usize| {
            starvation.longest(*now, (self.period, periods[self.period]), account)
        };
        accounts.iter().map(longest).max().unwrap_or_default().as_secs_f64()
    }
}

fn sum_losses<'a>(losses: impl Iterator<Item = &'a PerResource<Loss>>, resource: usize) -> Loss {
    losses.map(|losses| losses.get(resource)).fold(Loss::default(), |sum, loss| Loss {
        preemption: sum.preemption + loss.preemption,
        failure: sum.failure + loss.failure,
    })
}

fn last_share(ledger: &Ledger, account: &Account, measure: Measure) -> f64 {
    let (pool, held): (&Pool, &Amounts) = match measure {
        Measure::Dominant => (&ledger.cluster.physical, &account.used),
        Measure::Allocated => (&ledger.cluster.allocatable, &account.allocated),
        Measure::Revocable => (&ledger.cluster.physical, &account.revocable),
        _ => return account.value(measure) as f64 / WHOLE,
    };
    pool.share(held)
}

/// Whose lines and accounts make up each name in the summary.
pub struct Members {
    pub all: Owner,
    /// By the scenario's framework.
    pub groups: Vec<Owner>,
    pub roles: Vec<Owner>,
    pub lines_of_kind: Vec<Vec<usize>>,
    pub lines_of_framework: Vec<Vec<usize>>,
}

#[derive(Clone, Default)]
pub struct Owner {
    pub lines: Vec<usize>,
    pub frameworks: Vec<usize>,
}

impl Members {
    pub fn new(metrics: &Metrics) -> Self {
        let catalog = &metrics.catalog;
        let mut members = Self {
            all: Owner::default(),
            groups: vec![Owner::default(); catalog.framework_groups.len()],
            roles: vec![Owner::default(); catalog.roles.len()],
            lines_of_kind: vec![Vec::new(); catalog.kinds.len()],
            lines_of_framework: vec![Vec::new(); catalog.frameworks.len()],
        };
        for (index, framework) in catalog.frameworks.iter().enumerate() {
            members.all.frameworks.push(index);
            members.groups[framework.group].frameworks.push(index);
            for role in catalog.lineage(framework.role) {
                members.roles[role.index()].frameworks.push(index);
            }
        }
        for (index, line) in metrics.work.lines.keys().enumerate() {
            members.all.lines.push(index);
            members.groups[catalog.frameworks[line.framework.index()].group].lines.push(index);
            members.lines_of_kind[line.kind.index()].push(index);
            members.lines_of_framework[line.framework.index()].push(index);
            for role in catalog.lineage(line.role) {
                members.roles[role.index()].lines.push(index);
            }
        }
        members
    }
}
