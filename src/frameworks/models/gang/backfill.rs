//! EASY backfilling: later jobs start early where that does not delay the first.

use std::collections::BTreeMap;

use super::Gang;
use super::offers::{first_job, launch, may_cover};
use crate::engine::Time;
use crate::frameworks::{Context, Job, Plan};
use crate::machines::WorkId;
use crate::record::{AgentId, JobId};
use crate::resources::{Quantities, Resources};
use crate::work::Cursor;

/// When the first job is expected to fit, from the hoard and what the gang's own jobs give back.
struct Promise {
    at: Time,
    task: Quantities,
    /// What each agent will have free by then.
    free: BTreeMap<AgentId, Quantities>,
    /// How many more of the first job's tasks that holds than it has; negative if too few.
    spare: i64,
}

/// The amounts that every agent has as scalars.
fn amounts(resources: &Resources) -> Quantities {
    let is_standard = |name: &str| matches!(name, "cpus" | "mem" | "disk" | "gpus");
    resources.filter(|entry| is_standard(entry.name)).quantities()
}

impl Promise {
    fn for_first(context: &Context<'_>, first: &Job, plans: &[Plan]) -> Option<Self> {
        let (work, _) = first.pending_by_stage().next()?;
        let mut promise = Self {
            at: context.now(),
            task: amounts(first.request(work)),
            free: BTreeMap::new(),
            spare: -i64::from(first.pending_count()),
        };
        let allows = |agent| first.allows(context.agent(agent));
        for plan in plans.iter().filter(|plan| allows(plan.agent())) {
            promise.change(plan.agent(), |free| *free += &amounts(plan.remaining()));
        }
        let mut releases = Vec::new();
        for job in context.jobs().iter() {
            for (work, placement) in job.placed().filter(|(_, placement)| allows(placement.agent)) {
                let start = placement.running_since.unwrap_or(context.now());
                releases.extend(
                    job.estimate()
                        .map(|estimate| (start + estimate, placement.agent, job.request(work))),
                );
            }
        }
        releases.sort_by_key(|&(at, ..)| at);
        for (at, agent, request) in releases {
            if promise.spare >= 0 && at > promise.at {
                break;
            }
            promise.at = promise.at.max(at);
            promise.change(agent, |free| *free += &amounts(request));
        }
        Some(promise)
    }

    fn change(&mut self, agent: AgentId, change: impl FnOnce(&mut Quantities)) {
        let free = self.free.entry(agent).or_default();
        let room = |free: &Quantities| free.count_of(&self.task).min(u32::MAX.into()) as i64;
        let before = room(free);
        change(free);
        self.spare += room(free) - before;
    }

    /// Gives a job that outlasts the promise its places, if the first job can do without them.
    fn spares(&mut self, job: &Job, plans: &[Plan], places: &[(WorkId, usize)]) -> bool {
        let saved = |&(_, index): &(WorkId, usize)| {
            let agent = plans[index].agent();
            (agent, self.free.get(&agent).cloned().unwrap_or_default())
        };
        let (free, spare): (Vec<_>, _) = (places.iter().map(saved).collect(), self.spare);
        for &(work, index) in places {
            self.change(plans[index].agent(), |free| *free -= &amounts(job.request(work)));
        }
        let is_harmless = self.spare >= 0;
        if !is_harmless {
            self.free.extend(free);
            self.spare = spare;
        }
        is_harmless
    }
}

/// The next job with a task that would fit on its own. It comes once for each such stage.
fn next_candidate(context: &Context<'_>, cursor: &mut Cursor, plans: &[Plan]) -> Option<JobId> {
    let fits = |_: &Job, work| plans.iter().any(|plan| context.fit(plan, work).is_some());
    context.jobs().next_fitting(cursor, fits).map(WorkId::job)
}

impl Gang {
    pub(super) fn backfill(&mut self, context: &mut Context<'_>, plans: &mut [Plan]) {
        let (mut promise, mut cursor) = (None, Cursor::default());
        let mut tried = first_job(context).map(Job::id);
        while let Some(id) = next_candidate(context, &mut cursor, plans) {
            let is_new = tried.replace(id) != Some(id);
            let Some(job) = context.jobs().job(id).filter(|_| is_new) else {
                continue;
            };
            if !self.is_ready(context, job) || !may_cover(self.pool.meter.level(), job) {
                continue;
            }
            if promise.is_none() {
                promise =
                    first_job(context).and_then(|first| Promise::for_first(context, first, plans));
            }
            let Some(promise) = &mut promise else {
                return;
            };
            let ends_in_time =
                job.estimate().is_some_and(|estimate| context.now() + estimate <= promise.at);
            if (ends_in_time || promise.spare >= 0)
                && let Some(places) = context.fit_all(plans, id)
                && (ends_in_time || promise.spares(job, plans, &places))
            {
                launch(context, plans, &places);
                self.regrouping.remove(&id);
                self.backfilled += 1;
            }
        }
    }
}
