//! The event log: one row for each thing that happened, in order.

use std::path::Path;
use std::sync::Arc;

use super::sheet::{Fields, Sheet};
use crate::engine::Time;
use crate::input::Problem;
use crate::record::{Attempt, Catalog, JobId, LogLine, Record};

const COLUMNS: [&str; 12] = [
    "time",
    "event",
    "framework",
    "role",
    "agent",
    "id",
    "job",
    "task",
    "resources",
    "state",
    "reason",
    "message",
];

#[derive(Debug)]
pub struct EventLog {
    sheet: Sheet,
    catalog: Arc<Catalog>,
}

/// The job and the task that an event is about.
type Subject = (Option<JobId>, Option<u32>);

const NOBODY: Subject = (None, None);

fn event(event: &'static str) -> LogLine<'static> {
    LogLine { event, ..LogLine::default() }
}

impl EventLog {
    pub fn new(folder: &Path, catalog: Arc<Catalog>) -> Self {
        Self { sheet: Sheet::create(folder, super::EVENTS, COLUMNS), catalog }
    }

    pub fn observe(&mut self, now: Time, record: &Record<'_>) {
        match *record {
            Record::Detail(detail) => self.write(now, detail.log_line(), NOBODY),
            Record::JobSubmitted { job, framework, role, label, .. } => {
                let (framework, role, message) = (Some(framework), Some(role), label.unwrap_or(""));
                self.write(
                    now,
                    LogLine { framework, role, message, ..event("job_submitted") },
                    (Some(job), None),
                );
            }
            Record::TaskStarted { job, task, agent, resources, .. } => {
                let (agent, resources) = (Some(agent), Some(resources));
                self.write(
                    now,
                    LogLine { agent, resources, ..event("task_started") },
                    (Some(job), Some(task)),
                );
            }
            Record::TaskStopped {
                attempt: &Attempt { job, task, .. }, outcome, requeued, ..
            } => {
                let (state, message) = (outcome.name(), if requeued { "requeued" } else { "" });
                self.write(
                    now,
                    LogLine { state, message, ..event("task_stopped") },
                    (Some(job), Some(task)),
                );
            }
            Record::JobEnded { job, outcome, .. } => {
                self.write(
                    now,
                    LogLine { state: outcome.name(), ..event("job_ended") },
                    (Some(job), None),
                );
            }
            Record::Preempted { id, cause, agent, victim, resources, .. } => {
                let (framework, agent, resources) =
                    (Some(victim.framework), Some(agent), Some(resources));
                let detail = LogLine {
                    framework,
                    agent,
                    id: Some(id),
                    resources,
                    reason: cause,
                    ..event("preempted")
                };
                self.write(now, detail, victim.task.unzip());
            }
            _ => self.observe_cluster(now, record),
        }
    }

    fn observe_cluster(&mut self, now: Time, record: &Record<'_>) {
        let text;
        let detail = match *record {
            Record::AgentChanged { agent, total } => {
                let name = if total.is_some() { "agent_total" } else { "agent_left" };
                LogLine { agent: Some(agent), resources: total, ..event(name) }
            }
            Record::AgentFailed { agent } => {
                LogLine { agent: Some(agent), ..event("agent_failed") }
            }
            Record::FrameworkFailed { framework } => {
                LogLine { framework: Some(framework), ..event("framework_failed") }
            }
            Record::WeightSet { role, weight } => {
                text = weight.to_string();
                LogLine { role: Some(role), message: &text, ..event("weight") }
            }
            Record::QuotaSet { role, guarantees, limits } => {
                text = format!("guarantee [{guarantees}] limit [{limits}]");
                LogLine { role: Some(role), message: &text, ..event("quota") }
            }
            Record::Operation { action, agent, role, status, message, .. } => {
                text = format!("{status} {message}");
                LogLine {
                    agent,
                    role,
                    reason: action,
                    message: text.trim_end(),
                    ..event("operation")
                }
            }
            _ => return,
        };
        self.write(now, detail, NOBODY);
    }

    fn write(&mut self, now: Time, detail: LogLine<'_>, (job, task): Subject) {
        let Catalog { frameworks, roles, agents, .. } = &*self.catalog;
        self.sheet.row(|row| {
            row.time(now).word(detail.event);
            row.maybe(detail.framework.map(|id| &*frameworks[id.index()].name), Fields::text);
            row.maybe(detail.role.map(|id| &*roles[id.index()].name), Fields::text);
            row.maybe(detail.agent.map(|id| &*agents[id.index()].name), Fields::text);
            row.maybe(detail.id, Fields::count)
                .maybe(job.map(JobId::number), Fields::count)
                .maybe(task, Fields::count);
            row.maybe(detail.resources.map(ToString::to_string).as_deref(), Fields::text);
            row.word(detail.state).text(detail.reason).text(detail.message)
        });
    }

    pub fn finish(self) -> Result<(), Problem> {
        self.sheet.finish()
    }
}
