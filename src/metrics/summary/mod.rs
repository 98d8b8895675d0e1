//! Lays the figures out under the names that `summary.json` gives them.

mod resources;

use serde_json::{Map, Value, json};

use super::account::{Entitlement, Measure};
use super::fairness::Index;
use super::gauge::{Gauge, MICROS, MILLI, WHOLE, ratio};
use super::histogram::Histogram;
use super::ledger::{Count, Incident, Ledger};
use super::observer::{Counters, Metrics};
use super::period::{MAIN, SampleKind};
use super::view::{Members, Owner, View};
use crate::record::{Combine, OfferCounts};

/// The format of the summary, and of the result folder around it.
pub const FORMAT: u64 = 1;

type Table = Map<String, Value>;

fn put(table: &mut Table, key: &str, value: impl Into<Value>) {
    table.insert(key.to_owned(), value.into());
}

fn child<'a>(table: &'a mut Table, key: &str) -> &'a mut Value {
    table.entry(key).or_insert_with(|| Table::new().into())
}

pub fn write(metrics: &Metrics, seed: u64) -> Value {
    let samples = metrics.work.samples(metrics.now, &metrics.periods);
    let members = Members::new(metrics);
    let mut summary = Table::new();
    put(&mut summary, "format", FORMAT);
    put(&mut summary, "seed", seed);
    put(&mut summary, "simulated_seconds", metrics.now.as_secs_f64());
    View::new(metrics, &samples, MAIN).figures(&members, &mut summary);
    put(&mut summary, "operations", metrics.operations.clone());
    let windows = metrics.window_names.iter().zip(MAIN + 1..).map(|(name, period)| {
        let view = View::new(metrics, &samples, period);
        let mut window = Table::new();
        put(&mut window, "start", metrics.periods[period].start.as_secs_f64());
        put(&mut window, "seconds", view.averaged.micros() as f64 / MICROS);
        view.figures(&members, &mut window);
        (name.clone(), Value::from(window))
    });
    if !metrics.window_names.is_empty() {
        put(&mut summary, "windows", windows.collect::<Table>());
    }
    summary.into()
}

impl<'a> View<'a> {
    fn figures(&self, members: &Members, table: &mut Table) {
        let catalog = &self.metrics.catalog;
        put(table, "cluster", self.cluster(&members.all.lines));
        put(table, "fairness", self.fairness(&members.all.frameworks));
        self.work(&members.all.lines, table);
        put(table, "offers", offers(self.offers(&members.all.frameworks)));
        put(table, "owner_delay_seconds", self.owner_delays(0..catalog.framework_groups.len()));
        self.incidents(table);
        let groups = catalog.framework_groups.iter().enumerate();
        let groups = groups.map(|(group, name)| (name.clone(), self.framework(members, group)));
        put(table, "frameworks", groups.collect::<Table>());
        let roles = catalog.roles.iter().zip(&members.roles).zip(catalog.frameworks.len()..);
        let roles =
            roles.map(|((role, owner), account)| (role.name.clone(), self.role(owner, account)));
        put(table, "roles", roles.collect::<Table>());
        let agents = catalog.agent_groups.iter().enumerate();
        put(
            table,
            "agents",
            agents.map(|(group, name)| (name.clone(), self.agents(group))).collect::<Table>(),
        );
    }

    fn fairness(&self, frameworks: &[usize]) -> Value {
        let area =
            |index: Index| self.averaged.area(|ledger| Some(ledger.fairness[index as usize]));
        let mean = |index, defined| ratio(area(index), area(defined)).map(|mean| mean / WHOLE);
        json!({
            "jain": mean(Index::Jain, Index::HasJain),
            "jain_vs_ideal": mean(Index::VersusIdeal, Index::HasVersusIdeal),
            "contended_fraction": ratio(area(Index::Contended), self.averaged.micros()),
            "longest_starvation_seconds": self.starvation(frameworks),
        })
    }

    /// The counts and waits that the run, each framework, each role and each kind of job have.
    fn work(&self, lines: &[usize], table: &mut Table) {
        for (count, (within, key)) in Count::NAMED.iter().enumerate() {
            child(table, within)[key] = self.count(lines, count).into();
        }
        let mean = |area| ratio(area, self.averaged.micros());
        let tasks = child(table, "tasks");
        tasks["running"] = self.last(lines, |tally| tally.running).into();
        tasks["pending"] = self.last(lines, |tally| tally.pending).into();
        tasks["running_mean"] = mean(self.area(self.averaged, lines, |tally| tally.running)).into();
        tasks["pending_mean"] = mean(self.area(self.averaged, lines, |tally| tally.pending)).into();
        for (kind, key) in SampleKind::NAMED {
            put(table, key, self.histogram(lines, kind).to_json());
        }
    }

    fn incidents(&self, table: &mut Table) {
        for (incident, (within, key)) in Incident::NAMED.iter().enumerate() {
            child(table, within)[key] =
                self.counted.gain(|ledger| Some(ledger.incidents[incident])).into();
        }
        let causes = self.metrics.ledger.preemption_causes.keys().map(|cause| {
            let count = self.counted.gain(|ledger| ledger.preemption_causes.get(cause).copied());
            (cause.to_string(), Value::from(count))
        });
        child(table, "preemptions")["causes"] = causes.collect::<Table>().into();
    }

    fn owner_delays(&self, groups: std::ops::Range<usize>) -> Value {
        let mut merged = Histogram::default();
        let delays =
            self.metrics.owner_delays.range((self.period, groups.start)..(self.period, groups.end));
        delays.for_each(|(_, histogram)| merged.merge(histogram));
        merged.to_json()
    }

    /// What frameworks and roles have in common. Shares and offers are those of `accounts`.
    fn owner(&self, owner: &Owner, accounts: &[usize]) -> Table {
        let mut table = Table::new();
        for (key, measure, accounts) in [
            ("dominant_share", Measure::Dominant, accounts),
            ("ideal_share", Measure::Ideal, &owner.frameworks),
            ("allocated_share", Measure::Allocated, accounts),
            ("revocable_share", Measure::Revocable, accounts),
        ] {
            let share = self.share(accounts, measure);
            put(&mut table, key, json!({ "mean": share.mean, "final": share.last }));
        }
        self.work(&owner.lines, &mut table);
        put(&mut table, "offers", offers(self.offers(accounts)));
        put(&mut table, "longest_starvation_seconds", self.starvation(accounts));
        self.resource_seconds(&owner.lines, &mut table);
        table
    }

    fn framework(&self, members: &Members, group: usize) -> Value {
        let owner = &members.groups[group];
        let mut table = self.owner(owner, &owner.frameworks);
        put(&mut table, "owner_delay_seconds", self.owner_delays(group..group + 1));
        let kinds = self.metrics.catalog.kinds.iter().zip(&members.lines_of_kind);
        let kinds = kinds.filter(|(kind, _)| kind.framework_group == group).map(|(kind, lines)| {
            let mut table = Table::new();
            self.work(lines, &mut table);
            self.resource_seconds(lines, &mut table);
            (kind.name.clone(), Value::from(table))
        });
        put(&mut table, "kinds", kinds.collect::<Table>());
        if self.period == MAIN {
            put(
                &mut table,
                "counters",
                self.metrics.counters.get(&group).map(counters).unwrap_or_default(),
            );
        }
        table.into()
    }

    fn role(&self, owner: &Owner, account: usize) -> Value {
        let mut table = self.owner(owner, &[account]);
        let entitlement = |ledger: &'a Ledger| ledger.accounts.list[account].entitlement.as_deref();
        let area = |gauge: &dyn Fn(&Entitlement) -> Gauge| {
            self.averaged.area(|ledger| entitlement(ledger).map(gauge))
        };
        let amount = |area| ratio(area, self.averaged.micros() * MILLI as i128);
        let reserved = |resource| area(&|books| books.reserved.get(resource));
        put(&mut table, "reserved", self.per_resource(|resource| amount(reserved(resource))));
        let used =
            |resource| ratio(area(&|books| books.reserved_used.get(resource)), reserved(resource));
        put(&mut table, "reservation_use", self.per_resource(used));
        let shortfall = |resource| amount(area(&|books| books.shortfall.get(resource)));
        put(&mut table, "quota_shortfall", self.per_resource(shortfall));
        put(
            &mut table,
            "quota_short_fraction",
            ratio(area(&|books| books.is_short), self.averaged.micros()),
        );
        table.into()
    }
}

fn offers(OfferCounts { made, accepted, declined, rescinded }: OfferCounts) -> Value {
    json!({ "made": made, "accepted": accepted, "declined": declined, "rescinded": rescinded })
}

fn counters(counters: &Counters) -> Table {
    let combined = counters.iter().map(|(name, copies)| {
        let sum: f64 = copies.values().map(|(value, _)| value).sum();
        let divisors = copies.values().filter_map(|&(_, combine)| match combine {
            Combine::Sum => None,
            Combine::Mean => Some(1.0),
            Combine::Over(denominator) => Some(denominator),
        });
        let value = match divisors.reduce(|sum, more| sum + more) {
            // A count is written as one. What is not finite becomes null.
            None if sum == (sum as i64) as f64 => Value::from(sum as i64),
            Some(divisor) if sum != 0.0 => Value::from(sum / divisor),
            _ => Value::from(sum),
        };
        (name.clone(), value)
    });
    combined.collect()
}
