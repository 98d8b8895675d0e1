//! Trying hints out, so that the first one that is shown is known to help.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::cause::{Reason, seconds};
use super::subject::Selection;
use super::{Explanation, Subject};
use crate::engine::Time;
use crate::input::Problem;
use crate::record::{Attempt, Catalog, JobId, Observer, Record};
use crate::scenario::Scenario;
use crate::simulation::{self, Progress, RunOptions};

/// Each hint costs a run, so only those of the frameworks that waited longest are tried.
const MOST_VERDICTS: usize = 3;

impl Explanation {
    /// Runs the scenario with each hint for the largest cause, where that is `overtaken` or one job
    /// was asked about. A hint there changes who goes first, and may well lengthen the wait. Those
    /// that do not shorten it are dropped, and the others say what they gain.
    pub fn try_hints(
        &mut self,
        scenario: &Scenario,
        subject: &Subject,
        progress: &mut dyn FnMut(Progress) -> bool,
    ) -> Result<(), Problem> {
        let is_one_job = !subject.resolve(&scenario.catalog)?.following().jobs.is_empty();
        let end = self.outcome.end;
        for verdict in self.verdicts.iter_mut().take(MOST_VERDICTS) {
            let finding = verdict.findings.first_mut();
            let Some(finding) =
                finding.filter(|it| is_one_job || it.cause == Reason::Overtaken.cause())
            else {
                continue;
            };
            let subject = Subject { framework: Some(verdict.framework.clone()), ..subject.clone() };
            let Some(before) = Waiting::of(scenario, &subject, end, progress) else { continue };
            finding.remedies.retain_mut(|remedy| {
                if remedy.set.is_empty() {
                    return true;
                }
                let after = changed(scenario, &remedy.set)
                    .and_then(|scenario| Waiting::of(&scenario, &subject, end, progress));
                match after {
                    // A `load` follows the cluster's size, so more agents can mean other jobs.
                    Some(after) if after.arrivals != before.arrivals => {
                        remedy.text += " (it changes the workload too)";
                        true
                    }
                    Some(after)
                        if after.micros < before.micros && after.is_stuck <= before.is_stuck =>
                    {
                        remedy.tried_task_seconds = Some(seconds(after.micros));
                        true
                    }
                    _ => false,
                }
            });
            finding.remedies.sort_by_key(|remedy| remedy.tried_task_seconds.is_none());
        }
        Ok(())
    }
}

fn changed(scenario: &Scenario, set: &[String]) -> Option<Scenario> {
    let mut document = scenario.document.clone();
    document.assign_all(set).ok()?;
    Scenario::from_document(&document, &scenario.registry).ok()
}

/// How long the subject's tasks wait in one run, without the cost of asking why.
struct Waiting {
    micros: u128,
    /// The number of the subject's jobs, and the sum of the times at which they were submitted.
    arrivals: (u64, u128),
    is_stuck: bool,
}

impl Waiting {
    /// Nothing if the run fails, or goes on for more than twice as long as `usual_end`.
    fn of(
        scenario: &Scenario,
        subject: &Subject,
        usual_end: Time,
        progress: &mut dyn FnMut(Progress) -> bool,
    ) -> Option<Self> {
        let timer = Rc::new(RefCell::new(Timer {
            selection: subject.resolve(&scenario.catalog).ok()?,
            catalog: scenario.catalog.clone(),
            warmup: Time::ZERO + scenario.run.warmup,
            jobs: FxHashSet::default(),
            waiting: Self { micros: 0, arrivals: (0, 0), is_stuck: false },
        }));
        let limit = usual_end + (usual_end - Time::ZERO);
        let options = RunOptions {
            observer: Some(timer.clone()),
            progress: Some(&mut |at| at.now <= limit && progress(at)),
            ..RunOptions::default()
        };
        let is_stuck = simulation::run(scenario, options).ok()?.summary["ended"] == "stuck";
        Some(Self { is_stuck, ..Rc::into_inner(timer)?.into_inner().waiting })
    }
}

struct Timer {
    selection: Selection,
    catalog: Arc<Catalog>,
    warmup: Time,
    /// The subject's jobs that have not ended.
    jobs: FxHashSet<JobId>,
    waiting: Waiting,
}

impl Timer {
    fn add(&mut self, (job, first): (JobId, u32), count: u32, since: Time, now: Time) {
        if self.jobs.contains(&job) {
            let tasks = self.selection.count_tasks(first..first + count, since < self.warmup);
            self.waiting.micros += u128::from((now - since).as_micros()) * u128::from(tasks);
        }
    }

    fn add_unstarted(&mut self, attempt: &Attempt<'_>, count: u32, now: Time) {
        if attempt.run.is_none() {
            self.add((attempt.job, attempt.task), count, attempt.wait.since, now);
        }
    }
}

impl Observer for Timer {
    fn observe(&mut self, now: Time, record: &Record<'_>) {
        match *record {
            Record::JobSubmitted { job, framework, kind, .. }
                if self.selection.covers(&self.catalog, framework, kind, job) =>
            {
                let (count, sum) = self.waiting.arrivals;
                self.waiting.arrivals = (count + 1, sum + u128::from(now.as_micros()));
                self.jobs.insert(job);
            }
            Record::TaskStarted { job, task, wait, .. } => {
                self.add((job, task), 1, wait.since, now)
            }
            Record::TaskStopped { attempt, requeued: false, .. } => {
                self.add_unstarted(attempt, 1, now)
            }
            Record::TasksUnfinished { attempt, count, .. } => {
                self.add_unstarted(attempt, count, now)
            }
            Record::JobEnded { job, .. } => drop(self.jobs.remove(&job)),
            _ => {}
        }
    }
}
