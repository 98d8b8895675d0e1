//! Aurora's own record of each job and owner: admission under quota, and finding new work.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::Aurora;
use super::hosts::Precedence;
use super::lifecycle::History;
use super::need::{Need, Supply};
use super::settings::{AuroraJobSettings, Tier};
use super::updates::forerunner;
use super::vetoes::Shape;
use crate::engine::Time;
use crate::frameworks::{Context, Job};
use crate::machines::WorkId;
use crate::record::{AgentId, JobId, JobOutcome, TaskId};
use crate::resources::Quantities;

pub struct Stage {
    pub shape: Rc<Shape>,
    /// The number of its latest group, which may be gone.
    pub group: u64,
}

#[derive(Default)]
pub struct Account {
    pub precedence: Precedence,
    /// What its tasks that are not over count against its owner's quota.
    charged: Quantities,
    /// The stages that have been reached.
    pub stages: BTreeMap<usize, Stage>,
    /// How many of its tasks are in groups, or wait for the tasks that they update.
    pub queued: u32,
    /// Replacements, by when they become pending.
    pub returning: BTreeSet<(Time, WorkId)>,
    pub placed: BTreeMap<WorkId, TaskId>,
    pub histories: BTreeMap<WorkId, History>,
    /// The agents that its tasks' forerunners ran on.
    pub former_agents: BTreeMap<WorkId, AgentId>,
}

/// A number for each owner, and what its production jobs ask for.
#[derive(Default)]
pub struct Owners {
    numbers: BTreeMap<String, usize>,
    charged: Vec<Quantities>,
}

impl Owners {
    fn number(&mut self, name: &str) -> usize {
        self.numbers.get(name).copied().unwrap_or_else(|| {
            self.numbers.insert(name.into(), self.charged.len());
            self.charged.push(Quantities::default());
            self.charged.len() - 1
        })
    }

    fn charge(&mut self, account: &mut Account, amounts: &Quantities) {
        if account.precedence.production {
            account.charged += amounts;
            self.charged[account.precedence.owner] += amounts;
        }
    }

    pub fn refund(&mut self, account: &mut Account, amounts: &Quantities) {
        if account.precedence.production {
            account.charged -= amounts;
            self.charged[account.precedence.owner] -= amounts;
        }
    }
}

impl Aurora {
    fn tier(&self, job: &Job) -> Option<Tier> {
        let tier = job.settings::<AuroraJobSettings>()?.tier;
        tier.filter(|_| !self.settings.is_early())
    }

    pub(super) fn admit(&mut self, context: &mut Context<'_>, id: JobId) {
        let Some(job) = context.jobs().job(id) else {
            return;
        };
        let old = forerunner(context, job);
        let Some(precedence) = self.standing_within_quota(context, job, old) else {
            return context.end_job(id, JobOutcome::Rejected);
        };
        let old_places = old.into_iter().flat_map(Job::placed);
        let old_places: BTreeMap<_, _> =
            old_places.map(|(work, place)| (work.index(), place)).collect();
        let old = old.map(Job::id);
        let account = Account { precedence, ..Account::default() };
        self.accounts.insert(id, account);
        let standing_tasks: Vec<_> = job
            .placed()
            .filter_map(|(work, place)| {
                Some((work, place.task?, place.agent, job.request(work).clone()))
            })
            .collect();
        for (work, task, agent, request) in standing_tasks {
            self.take_on(context, work);
            self.track(context, task, work, agent, &request);
        }
        for work in self.new_tasks(context, id, true) {
            let key = (id, self.take_on(context, work));
            match old_places.get(&work.index()) {
                Some(&place) => self.succeed(context.now(), place, key, work),
                None => self.enqueue(context, key, work),
            }
        }
        self.warn_if_unplaceable(context, id);
        if let Some(old) = old {
            context.end_job(old, JobOutcome::Cancelled);
        }
    }

    /// `None` if the job, in place of the `old` one, would take its owner beyond its quota.
    fn standing_within_quota(
        &mut self,
        context: &Context<'_>,
        job: &Job,
        old: Option<&Job>,
    ) -> Option<Precedence> {
        let own = job.settings::<AuroraJobSettings>();
        let owner = own.and_then(|own| own.owner.as_deref()).unwrap_or(context.name());
        let precedence = Precedence {
            owner: self.owners.number(owner),
            priority: job.priority(),
            production: self.tier(job).map_or(job.is_production(), |tier| tier == Tier::Preferred),
        };
        let Some(quota) = self.settings.quota.get(owner).filter(|_| precedence.production) else {
            return Some(precedence);
        };
        let mut asked = self.owners.charged[precedence.owner].clone();
        let old = old.and_then(|old| self.accounts.get(&old.id()));
        if let Some(old) = old.filter(|old| old.precedence.owner == precedence.owner) {
            asked -= &old.charged;
        }
        for work in job.pending().chain(job.placed().map(|(work, _)| work)) {
            asked += &job.request(work).quantities();
        }
        quota.contains(&asked).then_some(precedence)
    }

    /// The pending tasks of a job: all, or those of the stages that have only now been reached.
    fn new_tasks(&self, context: &Context<'_>, id: JobId, all: bool) -> Vec<WorkId> {
        match context.jobs().job(id).zip(self.accounts.get(&id)) {
            Some((job, account)) if job.pending_count() > account.queued => job
                .pending()
                .filter(|&work| all || !account.stages.contains_key(&job.stage_of(work)))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Enters a task that was not seen before in its job's account, and gives its stage.
    fn take_on(&mut self, context: &Context<'_>, work: WorkId) -> usize {
        let Some(job) = context.jobs().job(work.job()) else {
            return 0;
        };
        let stage = job.stage_of(work);
        let (settings, Some(account)) = (&self.settings, self.accounts.get_mut(&job.id())) else {
            return stage;
        };
        self.owners.charge(account, &job.request(work).quantities());
        let precedence = account.precedence;
        account.stages.entry(stage).or_insert_with(|| {
            let supply = Supply::of(settings, job.settings(), job.revocable());
            let is_dedicated = job.is_constrained_on("dedicated");
            let is_service = job.settings::<AuroraJobSettings>().is_some_and(|own| own.service);
            let limits = [
                !job.is_constrained_on("host") && !job.is_constrained_on("hostname"),
                is_service
                    && precedence.production
                    && !is_dedicated
                    && !job.is_constrained_on("rack"),
            ];
            let shape = Rc::new(Shape {
                need: Need::new(job.request(work), &settings.executor_overhead, supply),
                precedence,
                is_dedicated,
                limits: limits.map(|applies| applies && settings.has_implicit_constraints()),
            });
            Stage { shape, group: 0 }
        });
        stage
    }

    /// Queues the replacements that have become pending, and the tasks of new stages.
    pub(super) fn find_new_work(&mut self, context: &mut Context<'_>, id: JobId) {
        while let Some(account) = self.accounts.get_mut(&id)
            && let Some(job) = context.jobs().job(id)
            && let Some(&(_, work)) = account.returning.first()
            && job.is_pending(work)
        {
            account.returning.pop_first();
            let stage = job.stage_of(work);
            self.enqueue(context, (id, stage), work);
        }
        for work in self.new_tasks(context, id, false) {
            let stage = self.take_on(context, work);
            self.enqueue(context, (id, stage), work);
        }
        self.plan_search(context);
        self.expect_attempts(context);
    }

    pub(super) fn close_account(&mut self, context: &mut Context<'_>, id: JobId) {
        let Some(mut account) = self.accounts.remove(&id) else {
            return;
        };
        let rest = account.charged.clone();
        self.owners.refund(&mut account, &rest);
        for (&index, stage) in &account.stages {
            let queue = self.groups.remove(&stage.group).map(|group| group.queue);
            for pending in queue.iter().flatten().filter(|task| task.preempted_at.is_some()) {
                context.forfeit(pending.work);
            }
            if self.settings.is_early() {
                self.release_agent((id, index));
            }
            self.reserved.remove(&(id, index));
        }
        for task in account.placed.into_values() {
            self.await_kill(context, task);
        }
    }
}
