//! The rows of `tasks.csv`, one for each attempt.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::sheet::{Fields, Sheet};
use crate::engine::Time;
use crate::input::Problem;
use crate::record::{Attempt, Catalog, FrameworkId, JobId, KindId, Record};
use crate::resources::{Resources, Scalar, Tenure};

/// The text of so many different amounts is kept, since most tasks of a run hold the same few.
const MOST_CACHED_AMOUNTS: usize = 1024;

const TASK_COLUMNS: [&str; 11] = [
    "framework",
    "kind",
    "job",
    "task",
    "attempt",
    "agent",
    "queued",
    "started",
    "ended",
    "outcome",
    "revocable",
];

/// The names with which the rows of tasks and of jobs begin.
#[derive(Debug)]
pub struct JobNames {
    frameworks: Vec<Fields>,
    kinds: Vec<Fields>,
}

impl JobNames {
    pub fn new(catalog: &Catalog) -> Self {
        Self {
            frameworks: catalog.frameworks.iter().map(|it| Fields::of_text(&it.name)).collect(),
            kinds: catalog.kinds.iter().map(|it| Fields::of_text(&it.name)).collect(),
        }
    }

    #[inline]
    pub fn begin_row(&self, row: &mut Fields, framework: FrameworkId, kind: KindId, job: JobId) {
        row.fields(&self.frameworks[framework.index()]).fields(&self.kinds[kind.index()]);
        row.count(job.number());
    }
}

#[derive(Debug)]
pub struct TaskTable {
    sheet: Sheet,
    names: JobNames,
    agents: Vec<Fields>,
    resource_names: Vec<String>,
    /// The last fields of a row, by the resources that they show.
    amounts: FxHashMap<Resources, Fields>,
}

impl TaskTable {
    pub fn new(folder: &Path, catalog: &Catalog, resource_names: Vec<String>) -> Self {
        let columns = TASK_COLUMNS.into_iter().chain(resource_names.iter().map(String::as_str));
        Self {
            sheet: Sheet::create(folder, super::TASKS, columns),
            names: JobNames::new(catalog),
            agents: catalog.agents.iter().map(|agent| Fields::of_text(&agent.name)).collect(),
            resource_names,
            amounts: FxHashMap::default(),
        }
    }

    #[inline]
    pub fn observe(&mut self, now: Time, record: &Record<'_>) {
        match *record {
            Record::TaskStopped { attempt, outcome, .. } => {
                self.write(attempt, 1, Some(now), outcome.name());
            }
            Record::TasksUnfinished { attempt, count, dropped } => {
                let outcome = match attempt.run {
                    _ if dropped => "dropped",
                    Some(_) => "running",
                    None => "pending",
                };
                self.write(attempt, count, dropped.then_some(now), outcome);
            }
            _ => {}
        }
    }

    fn write(&mut self, attempt: &Attempt<'_>, count: u32, ended: Option<Time>, outcome: &str) {
        if self.amounts.len() >= MOST_CACHED_AMOUNTS {
            self.amounts.clear();
        }
        let amounts = self.amounts.entry(attempt.resources().clone());
        let amounts = amounts.or_insert_with_key(|held| amount_fields(held, &self.resource_names));
        for task in attempt.task..attempt.task + count {
            self.sheet.row(|row| {
                self.names.begin_row(row, attempt.framework, attempt.kind, attempt.job);
                row.count(task).count(attempt.number);
                row.maybe(attempt.run.map(|run| &self.agents[run.agent.index()]), Fields::fields);
                row.time(attempt.queued).maybe(attempt.run.map(|run| run.started), Fields::time);
                row.maybe(ended, Fields::time).word(outcome).fields(amounts)
            });
        }
    }

    pub fn finish(self) -> Result<(), Problem> {
        self.sheet.finish()
    }
}

fn amount_fields(resources: &Resources, names: &[String]) -> Fields {
    let mut fields = Fields::default();
    let is_revocable =
        !resources.is_plain() && resources.entries().any(|entry| entry.tenure != Tenure::Firm);
    fields.word(if is_revocable { "true" } else { "false" });
    for name in names {
        let amount = match resources.is_plain() {
            true => resources.scalar(name),
            false => {
                let named = resources.entries().filter(|entry| entry.name == name);
                named.fold(Scalar::ZERO, |sum, entry| sum + entry.value.measure())
            }
        };
        fields.number(amount.to_f64());
    }
    fields
}
