//! What a framework tells a policy: its pending tasks, where each would go and what it would take.

use std::sync::Arc;

use super::{Context, Footprint, Framework, Job, JobKind, OnMaintenance, Site};
use crate::allocator::{AgentInfo, Demand, GrantSize, Opening, PendingTasks, TaskFit};
use crate::machines::WorkId;
use crate::record::{AgentId, JobId, RoleId};
use crate::resources::{Quantities, Resources, Revocable};
use crate::work::Spread;

/// A model is asked for the unsuitable agents of this many stages of one shape, since that follows
/// every callback. Later stages get their turn as these are placed.
const MOST_STAGES_ASKED: usize = 16;

/// A copy of all that decides where the tasks of one stage go, as of the latest callback.
#[derive(Clone)]
struct StageFit {
    kind: Arc<JobKind>,
    spreads: Vec<Spread>,
    footprint: Footprint,
    request: Resources,
    role: RoleId,
    revocable: Revocable,
    /// Both are sorted.
    unsuitable: Arc<[AgentId]>,
    due_for_maintenance: Arc<[AgentId]>,
}

impl TaskFit for StageFit {
    fn size_on(&self, opening: &Opening<'_>) -> Option<GrantSize> {
        // A framework hears of a change to maintenance only with an offer, so what it knows of an
        // agent on which it has none may be out of date.
        let is_avoided =
            opening.is_on_offer && self.due_for_maintenance.binary_search(&opening.id).is_ok();
        if is_avoided
            || self.unsuitable.binary_search(&opening.id).is_ok()
            || !self.kind.rules.allow(opening.info, &self.spreads)
        {
            return None;
        }
        let size = |is_in_use| {
            [opening.tasks.min(u32::MAX.into()) as u32, 1].into_iter().find_map(|tasks| {
                let site = Site {
                    agent: opening.info,
                    total: opening.total,
                    room: opening.room,
                    kind: Some(&self.kind),
                    revocable: self.revocable,
                    tasks,
                    is_in_use,
                    has_grant: !opening.served_roles.is_empty(),
                };
                (self.footprint)(&self.request, site)
                    .filter(|size| opening.room.find(&size.resources, self.revocable).is_some())
            })
        };
        // An executor serves tasks of one tenure only, so where tenures mix a new one may be due.
        let is_firm =
            |used: &Resources| self.revocable == Revocable::Never && used.revocable().is_empty();
        if opening.served_roles.contains(&self.role) || opening.used.is_some_and(is_firm) {
            return size(true);
        }
        size(false).or_else(|| opening.used.and_then(|_| size(true)))
    }

    fn after_placing(&self, agent: &AgentInfo, tasks: u32) -> Option<Arc<dyn TaskFit>> {
        let mut next = (!self.spreads.is_empty()).then(|| self.clone())?;
        (0..tasks).for_each(|_| self.kind.rules.count_in(agent, &mut next.spreads));
        Some(Arc::new(next))
    }
}

/// The pending tasks of one stage.
struct Stage<'a> {
    job: &'a Job,
    next: WorkId,
    count: u64,
}

struct Survey<'a> {
    model: &'a dyn Framework,
    context: &'a Context<'a>,
    /// The agents that have maintenance announced, if the framework minds that.
    announced: Vec<AgentId>,
    groups: Vec<PendingTasks>,
}

/// The demand at the end of a callback. `next_decision` is the job that the framework will decide
/// on when offers come, if it decides job by job.
pub fn survey(
    model: &dyn Framework,
    context: &Context<'_>,
    next_decision: Option<JobId>,
) -> Demand {
    let book = context.jobs();
    let Some((_, first)) = book.heads().next().filter(|_| model.wants_offers(context)) else {
        return Demand::default();
    };
    let announced = match context.profile.settings.on_maintenance {
        OnMaintenance::Ignore => Vec::new(),
        _ => context.agents().filter(|agent| context.unavailability(*agent).is_some()).collect(),
    };
    let mut survey = Survey { model, context, announced, groups: Vec::new() };
    if context.profile.model_settings.is_gang {
        survey.list_job_by_job();
    } else {
        survey.list_shape_by_shape();
        if let Some(job) = next_decision.and_then(|job| book.job(job)) {
            survey.groups.sort_by_key(|group| {
                let is_alike = |(work, _)| *job.request(work) == group.request;
                group.role != job.role() || !job.pending_by_stage().any(is_alike)
            });
        }
    }
    Demand { task: first.request.clone(), count: book.pending_count(), groups: survey.groups }
}

impl<'a> Survey<'a> {
    fn stage(&self, next: WorkId) -> Option<Stage<'a>> {
        let job = self.context.jobs().job(next.job())?;
        let (_, count) = job.pending_by_stage().find(|(work, _)| *work == next)?;
        Some(Stage { job, next, count: count.into() })
    }

    /// The part of the cluster that the tasks of a stage would fill.
    fn share(&self, stage: &Stage<'_>) -> f64 {
        let pool = self.context.master.allocator().pool();
        stage.job.request(stage.next).quantities().dominant_share(pool) * stage.count as f64
    }

    /// A gang needs room for all of its first job before any later one, whatever their shapes.
    fn list_job_by_job(&mut self) {
        let (book, mut share, mut last) = (self.context.jobs(), 0.0, None);
        for next in book.next_tasks() {
            let Some(stage) = self.stage(next) else { continue };
            // A job that has gathered a part of its room goes on, wherever it stands.
            if share < 1.0 || last == Some(next.job()) || stage.job.placed().next().is_some() {
                (share, last) = (share + self.share(&stage), Some(next.job()));
                self.add_group(&stage, self.model.unsuitable_agents(self.context, next));
            }
        }
    }

    fn list_shape_by_shape(&mut self) {
        let book = self.context.jobs();
        let has_one_shape = book.heads().nth(1).is_none();
        for (_, shape) in book.heads() {
            // The group of those stages to which the model has no objection anywhere.
            let mut common: Option<usize> = None;
            let (mut share, mut uncounted) = (0.0, book.pending_count());
            for (index, next) in book.next_tasks_of(shape).enumerate() {
                let Some(mut stage) = self.stage(next) else { continue };
                let (is_asked, mut unsuitable) = (index < MOST_STAGES_ASKED, Vec::new());
                if is_asked {
                    unsuitable = self.model.unsuitable_agents(self.context, next);
                } else if has_one_shape {
                    stage.count = uncounted;
                }
                uncounted -= stage.count;
                if unsuitable.is_empty() {
                    share += self.share(&stage);
                }
                match common.filter(|_| unsuitable.is_empty()) {
                    Some(common) => self.groups[common].count += stage.count,
                    None => {
                        common = common.or(unsuitable.is_empty().then_some(self.groups.len()));
                        self.add_group(&stage, unsuitable);
                    }
                }
                if uncounted == 0 || share >= 1.0 {
                    break;
                }
            }
        }
    }

    fn add_group(&mut self, &Stage { job, next, count }: &Stage<'_>, mut unsuitable: Vec<AgentId>) {
        let (context, request) = (self.context, job.request(next));
        unsuitable.sort_unstable();
        let due = self.announced.iter().copied();
        let due =
            due.filter(|on| context.meets_maintenance(*on, context.now(), job.run_time(next)));
        let (role, revocable) = (job.role(), job.revocable());
        let fit = Arc::new(StageFit {
            kind: job.shared_kind(),
            spreads: job.spreads().to_vec(),
            footprint: context.profile.footprint.clone(),
            request: request.clone(),
            role,
            revocable,
            unsuitable: unsuitable.into(),
            due_for_maintenance: due.collect(),
        });
        // Slack is not part of what is free, and a count of ports is no scalar of the cluster.
        let least =
            match revocable == Revocable::Never && !context.profile.model_settings.resizes_tasks {
                true => request.quantities().min(context.master.allocator().pool()),
                false => Quantities::default(),
            };
        let (first, request) = ((next.job(), next.index()), request.clone());
        self.groups.push(PendingTasks { first, count, role, request, revocable, least, fit });
    }
}
