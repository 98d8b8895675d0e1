//! The memory budget: a limit on all that a few lines of a scenario can multiply.
//!
//! Copies times jobs, events times agents and the like are counted here, in bytes that were
//! measured on x86-64. They are fixed, so a scenario is refused on every machine or on none.

use super::frameworks::Group;
use super::load::Loader;
use super::submission::SubmissionSettings;
use super::{Action, AgentAction, FrameworkAction, RunSettings, Scripted};
use crate::allocator::Attributes;
use crate::engine::{Duration, Time};
use crate::input::{Problem, Table};
use crate::metrics::SeriesMemory;
use crate::work::JobSize;
use crate::workload::JobSettings;

const MEGABYTE: u64 = 1 << 20;
const DEFAULT_BYTES: u64 = 1024 * MEGABYTE;

/// The random streams of one kind of job in one copy of a framework, and of each of its stages.
const SOURCE_BYTES: u64 = 3400;
const SOURCE_STAGE_BYTES: u64 = 1000;
const SUBSCRIPTION_BYTES: u64 = 450;
/// The figures of one role for one resource, beyond the usual few.
const ROLE_RESOURCE_BYTES: u64 = 850;
const USUAL_RESOURCES: usize = 5;
const ATTRIBUTE_BYTES: u64 = 200;
/// How often a name is kept, in the catalog, the allocator and the tables.
const NAME_COPIES: u64 = 5;
pub(super) const FAILURE_UNIT_BYTES: u64 = 550;
pub(super) const SELECTION_BYTES: u64 = 8;
const TIMER_BYTES: u64 = 40;
/// An entry of the summary's `operations`.
pub const OPERATOR_CALL_BYTES: u64 = 4096;

/// This bounds time rather than memory: an event that leaves nothing behind may still never end.
const MOST_REPEATS: u64 = 100_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    limit: u64,
    /// What is kept from the start of the run to its end.
    kept: u64,
    /// What the run is sure to add. It is counted again as it comes.
    expected: u64,
    is_refused: bool,
}

impl Budget {
    pub(super) fn new(run: Option<&RunSettings>) -> Self {
        let megabytes = run.and_then(|run| run.memory_budget).map(|size| size.0.to_f64());
        let limit = megabytes.map_or(DEFAULT_BYTES, |size| (size * MEGABYTE as f64) as u64);
        Self { limit, kept: 0, expected: 0, is_refused: false }
    }

    /// What is left for all that grows during the run.
    pub fn room(&self) -> u64 {
        self.limit.saturating_sub(self.kept)
    }

    /// Ends a message whose subject needs too much, and adds the remedy.
    pub fn refusal(&self, subject: &str, remedy: &str, at: impl Fn(String) -> Problem) -> Problem {
        let limit = self.limit as f64 / MEGABYTE as f64;
        at(format!("{subject} would exceed the memory budget of {limit:.0} MB")).help(format!(
            "{remedy}, or set `memory_budget` at the top of the scenario to what this machine can spare, such as \"8GiB\""
        ))
    }
}

/// Some things of one kind, and the key that makes them.
pub(super) struct Expense<'a> {
    pub key: &'a str,
    pub count: u64,
    pub what: &'a str,
    pub bytes_each: u64,
}

impl Expense<'_> {
    fn bytes(&self) -> u64 {
        self.count.saturating_mul(self.bytes_each)
    }
}

impl Loader<'_> {
    /// Whether there is room for these beside all others. Only the first refusal is reported.
    fn has_room_for(&mut self, table: &Table<'_>, expense: &Expense<'_>) -> bool {
        let budget = &mut self.budget;
        if !budget.is_refused && expense.bytes().saturating_add(budget.expected) > budget.room() {
            budget.is_refused = true;
            let subject = format!("{} {}", expense.count, expense.what);
            let at = |message| table.problem(expense.key, message);
            self.problems.push(budget.refusal(&subject, "ask for fewer", at));
        }
        !budget.is_refused
    }

    /// Counts what the whole run keeps. If this is false, it must not be made.
    pub(super) fn keep(&mut self, table: &Table<'_>, expense: Expense<'_>) -> bool {
        let has_room = self.has_room_for(table, &expense);
        self.budget.kept += if has_room { expense.bytes() } else { 0 };
        has_room
    }

    fn expect_expense(&mut self, table: &Table<'_>, expense: Expense<'_>) -> bool {
        let has_room = self.has_room_for(table, &expense);
        self.budget.expected += if has_room { expense.bytes() } else { 0 };
        has_room
    }

    /// Each agent has its own copy of its group's name and attributes.
    pub(super) fn budget_agents(
        &mut self,
        table: &Table<'_>,
        count: usize,
        group: &str,
        attributes: &Attributes,
    ) -> bool {
        let texts = attributes.iter().flat_map(|(name, values)| {
            values.iter().map(move |value| ATTRIBUTE_BYTES + (name.len() + value.len()) as u64)
        });
        let bytes_each = texts.sum::<u64>() + NAME_COPIES * group.len() as u64;
        let what = "agents with such names and attributes";
        self.keep(table, Expense { key: "count", count: count as u64, what, bytes_each })
    }

    pub(super) fn budget_copies(&mut self, group: &Group<'_>, count: usize) -> bool {
        let roles = group.settings.roles.as_ref().map_or(1, Vec::len);
        let bytes_an_agent = group.model.as_ref().map_or(0, |model| model.bytes_an_agent);
        let bytes_each = NAME_COPIES * group.name.len() as u64
            + SUBSCRIPTION_BYTES * roles as u64
            + bytes_an_agent * self.agents.len() as u64;
        let what = "copies of this framework, with their roles and what they know of each agent,";
        self.keep(&group.table, Expense { key: "count", count: count as u64, what, bytes_each })
    }

    /// Each copy has its own streams of draws, its next job at hand, and the jobs that come at once.
    pub(super) fn budget_jobs(
        &mut self,
        table: &Table<'_>,
        copies: usize,
        (settings, submission): (&JobSettings, &SubmissionSettings),
        bytes_a_task: u64,
    ) -> bool {
        let (stages, tasks, durations) = settings.mean_size();
        let (size, copies) = (JobSize { stages, tasks, durations }, copies as u64);
        let (key, what) = ("", "copies of this kind of job");
        let bytes_each = SOURCE_BYTES + SOURCE_STAGE_BYTES * stages;
        let jobs = |key, each: u64| Expense {
            key,
            count: each.min(settings.count.unwrap_or(u64::MAX)).saturating_mul(copies),
            what: "such jobs at once",
            bytes_each: size.bytes(bytes_a_task),
        };
        let come_together = submission.after.is_none()
            && settings.every.as_ref().and_then(|gap| gap.as_constant()) == Some(Duration::ZERO);
        self.keep(table, Expense { key, count: copies, what, bytes_each })
            && match submission.concurrent {
                Some(concurrent) => {
                    self.expect_expense(table, jobs("concurrent", concurrent.into()))
                }
                None => {
                    let next = Expense { bytes_each: size.bytes(0), ..jobs("tasks", 1) };
                    (!come_together || self.has_room_for(table, &jobs("count", u64::MAX)))
                        && self.expect_expense(table, next)
                }
            }
    }

    /// A run without a `duration` may end before an event repeats, so its calls count as they come.
    pub(super) fn budget_event(&mut self, table: &Table<'_>, event: &Scripted) {
        let settings = &event.settings;
        let repeats =
            settings.count_before(self.duration.map_or(Time::ZERO, |end| Time::ZERO + end));
        let key = if settings.every.is_some() { "every" } else { "action" };
        let (targets, calls, outage) = effects(&event.action);
        let count = repeats.max(1).saturating_mul(calls);
        let what = "operator calls, each of which the summary lists,";
        self.expect_expense(table, Expense { key, count, what, bytes_each: OPERATOR_CALL_BYTES });
        if let Some(length) = outage {
            let horizon = self.duration.map_or(Time::NEVER, |end| Time::ZERO + end);
            let count = settings.count_before(horizon.min(settings.at + length));
            let (count, what) = (count.saturating_mul(targets), "outages at once");
            self.keep(table, Expense { key, count, what, bytes_each: TIMER_BYTES });
        }
        if repeats > MOST_REPEATS && !self.budget.is_refused {
            let message =
                format!("the event would happen {repeats} times, and the most is {MOST_REPEATS}");
            self.error(table, key, message, "make `every` longer, or add `times` or `until`");
        }
    }

    /// Counts the figures that each resource adds, and gives the size of the time series.
    pub(super) fn budget_figures(&mut self, root: &Table<'_>, points: usize) -> SeriesMemory {
        let (resources, roles) = (self.capacity.iter().count(), self.catalog.roles.len());
        let count = (resources.saturating_sub(USUAL_RESOURCES) * roles) as u64;
        let what = "pairs of a role and a resource";
        self.keep(root, Expense { key: "agents", count, what, bytes_each: ROLE_RESOURCE_BYTES });
        let series = SeriesMemory::new(points, &self.catalog, &self.capacity);
        let count = series.points_by(Time::ZERO + self.duration.unwrap_or_default());
        let (key, what) = ("output.series_points", "points of the time series");
        self.expect_expense(root, Expense { key, count, what, bytes_each: series.bytes_a_point() });
        series
    }
}

/// On how many agents or frameworks an action falls, how many operator calls it makes, and for how
/// long an outage of each lasts.
fn effects(action: &Action) -> (u64, u64, Option<Duration>) {
    match action {
        Action::Agents { agents, pick, action } => {
            let count = (agents.len() as u64).min(pick.map_or(u64::MAX, u64::from));
            match action {
                AgentAction::Fail(keys) => (count, 0, keys.length),
                AgentAction::Recover | AgentAction::Remove | AgentAction::Resize(_) => {
                    (count, 0, None)
                }
                AgentAction::ScheduleMaintenance(_) | AgentAction::Preempt { .. } => {
                    (count, 1, None)
                }
                _ => (count, count, None),
            }
        }
        Action::Frameworks(frameworks, action) => {
            let count = frameworks.len() as u64;
            match action {
                FrameworkAction::Disconnect(length) => (count, 0, *length),
                FrameworkAction::TearDown => (count, count, None),
                _ => (count, 0, None),
            }
        }
        Action::SetQuota { .. } | Action::SetWeight { .. } | Action::ClearMaintenance => {
            (1, 1, None)
        }
    }
}
