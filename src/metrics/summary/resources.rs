//! The part of the summary that says what became of each resource.

use serde_json::{Value, json};

use super::{Table, put};
use crate::metrics::cluster::Level;
use crate::metrics::gauge::{MICROS, MILLI, ratio};
use crate::metrics::ledger::Ledger;
use crate::metrics::view::{Span, View};

/// One resource-second, in the unit of areas.
const RESOURCE_SECOND: i128 = (MILLI * MICROS) as i128;

impl<'a> View<'a> {
    pub(super) fn per_resource<T: Into<Value>>(&self, figure: impl Fn(usize) -> T) -> Table {
        let names = self.metrics.splitter.names.shown();
        names.map(|(resource, name)| (name.to_owned(), figure(resource).into())).collect()
    }

    fn level(&self, resource: usize, level: Level) -> i128 {
        self.averaged.area(|ledger| Some(ledger.cluster.gauge(resource, level)))
    }

    fn of_capacity(&self, area: impl Fn(usize) -> i128) -> Table {
        self.per_resource(|resource| ratio(area(resource), self.level(resource, Level::Capacity)))
    }

    pub(super) fn cluster(&self, lines: &[usize]) -> Table {
        let (mut table, end) = (Table::new(), self.counted.end);
        let agents = end.read(|ledger| {
            Some(ledger.cluster.groups.iter().map(|group| group.agents).sum::<i64>())
        });
        put(&mut table, "agents", agents);
        let capacity = |resource| {
            let cluster = end.ledger.map(|ledger| &ledger.cluster);
            cluster.map_or(0, |it| it.physical.amounts.get(resource) - it.excess.get(resource))
        };
        put(
            &mut table,
            "capacity",
            self.per_resource(|resource| capacity(resource) as f64 / MILLI),
        );
        for (key, level) in [
            ("utilisation", Level::Used),
            ("staging", Level::Staging),
            ("offered", Level::Offered),
            ("reserved_idle", Level::ReservedIdle),
            ("free", Level::Free),
            ("fragmentation", Level::Fragmented),
            ("reserved", Level::Reserved),
            ("revocable", Level::Revocable),
            ("oversubscribed", Level::Oversubscribed),
            ("slack_total", Level::SlackTotal),
            ("slack_lent", Level::SlackLent),
            ("slack_held_back", Level::SlackHeldBack),
        ] {
            put(&mut table, key, self.of_capacity(|resource| self.level(resource, level)));
        }
        let at_end = |level| {
            let amount =
                |resource| end.read(|ledger| Some(ledger.cluster.gauge(resource, level).value()));
            self.per_resource(|resource| amount(resource) as f64 / MILLI)
        };
        let slack = json!({
            "total": at_end(Level::SlackTotal),
            "lent": at_end(Level::SlackLent),
            "held_back": at_end(Level::SlackHeldBack),
        });
        put(&mut table, "slack", slack);
        let reservation_use = |resource| {
            ratio(self.level(resource, Level::ReservedUsed), self.level(resource, Level::Reserved))
        };
        put(&mut table, "reservation_use", self.per_resource(reservation_use));
        let usage = |resource| {
            let usage =
                ratio(self.level(resource, Level::Usage), self.level(resource, Level::Capacity));
            usage.filter(|_| self.metrics.ledger.cluster.has_usage)
        };
        put(&mut table, "usage", self.per_resource(usage));
        self.yield_of_work(lines, &mut table);
        table
    }

    /// What was asked for, what was done, and how much of that was lost.
    fn yield_of_work(&self, lines: &[usize], table: &mut Table) {
        let asked = |resource| {
            self.averaged.gain(|ledger| Some(ledger.asked.get(resource)))
                + self.averaged.area(|ledger| Some(ledger.asked_for_ever.get(resource)))
        };
        put(table, "offered_load", self.of_capacity(asked));
        let kept = |resource| {
            let lost = self.lost_from_averages(lines, resource);
            (self.held(self.averaged, lines, resource) - lost.preemption - lost.failure).max(0)
        };
        put(table, "goodput", self.of_capacity(kept));
        self.resource_seconds(lines, table);
        let lost = |resource| self.lost(lines, resource);
        put(
            table,
            "lost_to_preemption_seconds",
            self.in_seconds(|resource| lost(resource).preemption),
        );
        put(table, "lost_to_failure_seconds", self.in_seconds(|resource| lost(resource).failure));
    }

    fn held(&self, span: Span<'a>, lines: &[usize], resource: usize) -> i128 {
        self.area(span, lines, |tally| tally.held.get(resource))
    }

    fn in_seconds(&self, area: impl Fn(usize) -> i128) -> Table {
        self.per_resource(|resource| ratio(area(resource), RESOURCE_SECOND))
    }

    pub(super) fn resource_seconds(&self, lines: &[usize], table: &mut Table) {
        put(
            table,
            "task_seconds",
            self.in_seconds(|resource| self.held(self.counted, lines, resource)),
        );
        let lost = |resource| {
            let lost = self.lost(lines, resource);
            lost.preemption + lost.failure
        };
        put(table, "lost_seconds", self.in_seconds(lost));
    }

    pub(super) fn agents(&self, index: usize) -> Value {
        let group = |ledger: &'a Ledger| ledger.cluster.groups.get(index);
        let utilisation = self.per_resource(|resource| {
            let capacity = self.averaged.area(|ledger| Some(group(ledger)?.capacity.get(resource)));
            let used = self.averaged.area(|ledger| Some(group(ledger)?.used.get(resource)));
            ratio(used.min(capacity), capacity)
        });
        let agents = self.counted.end.read(|ledger| Some(group(ledger)?.agents));
        json!({ "agents": agents, "utilisation": utilisation })
    }
}
