//! The observer that streams the tables of tasks, jobs, preemptions and events.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use super::events::EventLog;
use super::jobs::JobTable;
use super::sheet::{Fields, Sheet};
use super::tasks::TaskTable;
use crate::engine::Time;
use crate::input::Problem;
use crate::record::{Catalog, Observer, Party, Record};

const PREEMPTION_COLUMNS: [&str; 11] = [
    "time",
    "cause",
    "agent",
    "victim",
    "victim_job",
    "victim_task",
    "beneficiary",
    "beneficiary_job",
    "beneficiary_task",
    "resources",
    "outcome",
];

/// Which of the long tables to write. That of preemptions always is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TableChoice {
    pub tasks: bool,
    pub jobs: bool,
    pub events: bool,
}

/// Writes each row as soon as it is complete, and remembers only what is still alive.
#[derive(Debug)]
pub struct TableWriter {
    tasks: Option<TaskTable>,
    jobs: Option<JobTable>,
    events: Option<EventLog>,
    preemptions: Preemptions,
}

impl TableWriter {
    /// `tasks.csv` gets a column for each of `resource_names`. A file that cannot be written is
    /// reported by [`finish`](Self::finish).
    pub fn new(
        folder: &Path,
        catalog: Arc<Catalog>,
        choice: TableChoice,
        resource_names: Vec<String>,
    ) -> Self {
        Self {
            tasks: choice.tasks.then(|| TaskTable::new(folder, &catalog, resource_names)),
            jobs: choice.jobs.then(|| JobTable::new(folder, &catalog)),
            events: choice.events.then(|| EventLog::new(folder, Arc::clone(&catalog))),
            preemptions: Preemptions {
                sheet: Sheet::create(folder, super::PREEMPTIONS, PREEMPTION_COLUMNS),
                unwritten: VecDeque::new(),
                catalog,
            },
        }
    }

    /// Gives rows to the jobs and preemptions that are unfinished, and closes the files.
    pub fn finish(self) -> Result<(), Problem> {
        self.tasks.map_or(Ok(()), TaskTable::finish)?;
        self.jobs.map_or(Ok(()), JobTable::finish)?;
        self.events.map_or(Ok(()), EventLog::finish)?;
        self.preemptions.finish()
    }
}

impl Observer for TableWriter {
    #[inline]
    fn observe(&mut self, now: Time, record: &Record<'_>) {
        if let Some(events) = &mut self.events {
            events.observe(now, record);
        }
        match record {
            Record::OffersCounted { .. } | Record::Taken(_) | Record::Released(_) => {}
            Record::Preempted { .. } | Record::PreemptionSettled { .. } => {
                self.preemptions.observe(now, record)
            }
            _ => {
                if let Some(tasks) = &mut self.tasks {
                    tasks.observe(now, record);
                }
                if let Some(jobs) = &mut self.jobs {
                    jobs.observe(now, record);
                }
            }
        }
    }

    fn wants_detail(&self) -> bool {
        self.events.is_some()
    }
}

#[derive(Debug)]
struct Preemptions {
    sheet: Sheet,
    catalog: Arc<Catalog>,
    /// In order, from the first whose outcome is open: the id, the row so far, and the outcome.
    unwritten: VecDeque<(u64, Fields, Option<&'static str>)>,
}

impl Preemptions {
    fn observe(&mut self, now: Time, record: &Record<'_>) {
        match *record {
            Record::Preempted { id, cause, agent, victim, resources, beneficiary } => {
                let mut row = Fields::default();
                row.time(now).text(cause).text(&self.catalog.agents[agent.index()].name);
                for party in [Some(victim), beneficiary] {
                    let name =
                        |party: Party| &*self.catalog.frameworks[party.framework.index()].name;
                    let (job, task) = party.and_then(|party| party.task).unzip();
                    row.maybe(party.map(name), Fields::text);
                    row.maybe(job.map(|job| job.number()), Fields::count)
                        .maybe(task, Fields::count);
                }
                row.text(&resources.to_string());
                self.unwritten.push_back((id, row, beneficiary.is_none().then_some("")));
            }
            Record::PreemptionSettled { id, used } => {
                if let Ok(place) = self.unwritten.binary_search_by_key(&id, |(id, ..)| *id) {
                    self.unwritten[place].2 = Some(if used { "used" } else { "wasted" });
                }
            }
            _ => {}
        }
        while let Some((_, fields, Some(outcome))) = self.unwritten.front() {
            self.sheet.row(|row| row.fields(fields).word(outcome));
            self.unwritten.pop_front();
        }
    }

    fn finish(mut self) -> Result<(), Problem> {
        for (_, fields, outcome) in &self.unwritten {
            self.sheet.row(|row| row.fields(fields).word(outcome.unwrap_or("pending")));
        }
        self.sheet.finish()
    }
}
