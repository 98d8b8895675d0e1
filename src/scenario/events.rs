//! The `[[events]]` tables: when each acts, and on whom.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Action;
use super::action_keys::ActionName;
use super::load::Loader;
use crate::engine::{Duration, Time};
use crate::input::Table;

/// The keys that every event has.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct EventSettings {
    /// What happens.
    pub action: ActionName,
    /// When it happens first. Default: 0.
    #[serde(default)]
    pub at: Time,
    /// Repeat it at this interval.
    pub every: Option<Duration>,
    /// With `every`: how often it happens in all.
    pub times: Option<u32>,
    /// With `every`: it happens only before this time.
    pub until: Option<Time>,
}

impl EventSettings {
    /// When it happens for the time of this number, counted from 0.
    pub fn occurrence(&self, number: u64) -> Option<Time> {
        let Self { at, every, times, until, .. } = *self;
        let time = at + if number == 0 { Duration::ZERO } else { every?.times(number) };
        (times.is_none_or(|times| number < times.into()) && until.is_none_or(|until| time < until))
            .then_some(time)
    }

    /// How often it happens before this time.
    pub(super) fn count_before(&self, end: Time) -> u64 {
        let span = (self.until.map_or(end, |until| until.min(end)) - self.at).as_micros();
        let count = match self.every.filter(|every| !every.is_zero()) {
            Some(every) => span.div_ceil(every.as_micros()),
            None => span.min(1),
        };
        count.min(self.times.map_or(u64::MAX, u64::from))
    }
}

pub struct Scripted {
    pub settings: EventSettings,
    pub action: Action,
}

impl Scripted {
    /// The latest time at which it is sure to matter; an event that repeats for ever gives its first.
    pub fn last_time(&self) -> Time {
        let EventSettings { at, every, times, until, .. } = self.settings;
        let by_times = times
            .zip(every)
            .map(|(times, every)| at + every.times(u64::from(times.saturating_sub(1))));
        by_times.into_iter().chain(until).min().unwrap_or(at)
    }
}

impl Loader<'_> {
    pub fn read_events(&mut self, root: &Table<'_>) -> Vec<Scripted> {
        let tables = root.list("events", &mut self.problems);
        tables.iter().filter_map(|table| self.read_event(table)).collect()
    }

    fn read_event(&mut self, table: &Table<'_>) -> Option<Scripted> {
        let settings: Option<EventSettings> = table.read(&mut self.problems);
        let name: ActionName = table.get("action", &mut Default::default())?;
        let action = self.read_action(table, name);
        table.finish(&mut self.problems);
        let settings = settings?;
        if settings.every.is_some_and(Duration::is_zero) {
            self.error(
                table,
                "every",
                "the event repeats without a pause",
                "write a time such as \"10m\"",
            );
        } else if let Some(key) =
            ["times", "until"].into_iter().find(|key| table.has(key) && settings.every.is_none())
        {
            self.error(table, key, format!("`{key}` is for an event that repeats"), "add `every`");
        }
        let event = Scripted { settings, action: action? };
        self.budget_event(table, &event);
        Some(event)
    }
}
