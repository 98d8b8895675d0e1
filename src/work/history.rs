//! The attempts of tasks, as the records tell them.

use std::collections::BTreeSet;

use super::job::TaskEntry;
use super::stage::Stage;
use super::{Job, JobBook};
use crate::engine::Time;
use crate::record::{Attempt, FrameworkId, Record, Run, Sink};

impl Job {
    /// The present attempt of a task that is queued and not over, given its stage and its entry.
    #[inline]
    pub(super) fn attempt<'a>(
        &self,
        framework: FrameworkId,
        task: u32,
        stage: &'a Stage,
        entry: &'a TaskEntry,
    ) -> Attempt<'a> {
        let (request, wait) = (&stage.spec.resources, entry.wait(stage));
        let run = entry.placement.and_then(|placement| {
            let resources = entry.resources.as_deref().unwrap_or(request);
            Some(Run { agent: placement.agent, started: placement.running_since?, resources })
        });
        Attempt {
            job: self.id,
            task,
            // The book counts an attempt only once it is placed.
            number: entry.attempts + u32::from(entry.placement.is_none()),
            framework,
            kind: self.kind.id,
            request,
            queued: entry.requeued.as_ref().map_or(wait.since, |requeued| requeued.at),
            wait,
            run,
        }
    }

    /// Visits the attempts of all its tasks that are queued and not over, by number. Those of a
    /// stage that were never placed come as one, with their count.
    pub(super) fn each_live_attempt(
        &self,
        framework: FrameworkId,
        mut visit: impl FnMut(&Attempt<'_>, u32),
    ) {
        if self.live == 0 {
            return;
        }
        let returned = self.stages.iter().flat_map(|stage| stage.returned());
        let singles: BTreeSet<u32> = self.tasks.keys().copied().chain(returned).collect();
        let never_placed = TaskEntry::default();
        for stage in self.stages.iter().filter(|stage| stage.is_queued()) {
            for &task in singles.range(stage.first..stage.end()) {
                let entry = self.tasks.get(&task).unwrap_or(&never_placed);
                visit(&self.attempt(framework, task, stage, entry), 1);
            }
            let untouched = stage.untouched();
            if !untouched.is_empty() {
                let first = self.attempt(framework, untouched.start, stage, &never_placed);
                visit(&first, untouched.len() as u32);
            }
        }
    }
}

/// Emits the attempts that are still under way in these books when the run ends.
pub fn report_unfinished<'a>(books: impl Iterator<Item = &'a JobBook>, sink: &Sink, end: Time) {
    let jobs = books.flat_map(|book| book.iter().map(|job| (job, book.settings.framework)));
    let mut jobs: Vec<_> = jobs.collect();
    jobs.sort_by_key(|(job, _)| job.id);
    for (job, framework) in jobs {
        job.each_live_attempt(framework, |attempt, count| {
            sink.emit(end, Record::TasksUnfinished { attempt, count, dropped: false });
        });
    }
}
