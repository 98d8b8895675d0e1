//! Follows every waiting task, and enters each microsecond of its wait under a cause.

mod scheduler;

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::account::Account;
use super::cause::{Blame, Reason, Split};
use super::cluster_view::ClusterView;
use super::gang::{Gang, Gangs};
use super::overtakers::{Move, Overtakers};
use super::places::{Shape, Snapshot};
use super::queue::Queue;
use crate::allocator::SlackScheme;
use crate::engine::{Duration, Time};
use crate::machines::WorkId;
use crate::record::{
    FrameworkId, JobId, KindId, Observer, Party, Record, RoleId, TaskId, WaitCause,
};
use crate::resources::{Resources, Revocable};
use crate::scenario::Scenario;
use crate::simulation::Simulation;

/// A job and a task's number in it.
type Work = (JobId, u32);

/// The tasks that get a split of their own.
#[derive(Clone, Debug)]
pub struct Following {
    pub jobs: std::ops::Range<u64>,
    pub task: Option<u32>,
}

struct JobView {
    framework: FrameworkId,
    role: RoleId,
    kind: KindId,
    /// Why its scheduler says that it waits.
    noted: Option<WaitCause>,
    /// By the number of their first task.
    batches: BTreeMap<u32, Batch>,
}

struct Batch {
    shape: Rc<Shape>,
    pending: u32,
}

/// A task that waits and is not pending.
#[derive(Clone, Copy)]
struct Aside {
    reason: Reason,
    since: Time,
    launch: Option<TaskId>,
}

/// Where a task goes next.
enum Step {
    Pending,
    Aside(Reason, Option<TaskId>),
    /// It runs, or has ended for good.
    Over,
}

pub struct Waits {
    pub accounts: BTreeMap<(FrameworkId, KindId), Account>,
    pub followed: BTreeMap<Work, Account>,
    following: Following,
    /// For each followed task that is pending, its queue's split when it joined.
    marks: BTreeMap<Work, Rc<Split>>,
    cluster: ClusterView,
    queues: IndexMap<Rc<Shape>, Queue, FxBuildHasher>,
    jobs: BTreeMap<JobId, JobView>,
    asides: BTreeMap<Work, Aside>,
    beneficiaries: BTreeMap<u64, Work>,
    /// Those of the present instant's preemptions, which may or may not be pending at its end.
    new_beneficiaries: BTreeMap<u64, Work>,
    /// For each kind of job, its own `revocable` and whether it has constraints.
    kinds: FxHashMap<KindId, (Option<Revocable>, bool)>,
    revocable: Vec<Revocable>,
    is_slow: Vec<bool>,
    gangs: Gangs,
    warmup: Time,
    network: Duration,
    has_offers: bool,
    lends_slack: bool,
    mix: Vec<(Blame, f64)>,
    /// The tasks that have started and stopped in the present instant.
    moves: Vec<Move>,
}

impl Observer for Waits {
    fn observe(&mut self, now: Time, record: &Record<'_>) {
        self.cluster.observe(now, record);
        match *record {
            Record::JobSubmitted { job, framework, role, kind, .. } => {
                let batches = BTreeMap::new();
                self.jobs.insert(job, JobView { framework, role, kind, noted: None, batches });
            }
            Record::TasksQueued { job, first, count, resources, .. } if count > 0 => {
                self.queue(now, job, first..first + count, resources);
            }
            Record::TaskPlaced { job, task, launch } => {
                self.step(now, (job, task), Step::Aside(Reason::Launching, launch));
            }
            Record::TaskPending { job, task } => self.step(now, (job, task), Step::Pending),
            Record::TaskStarted { job, task, resources, wait, .. } => {
                if let Some(view) = self.jobs.get(&job) {
                    Move::add(&mut self.moves, (view.framework, wait.since), resources, true);
                }
                self.step(now, (job, task), Step::Over);
            }
            Record::TaskStopped { attempt, requeued, .. } => {
                if let Some(run) = attempt.run {
                    let whose = (attempt.framework, attempt.wait.since);
                    Move::add(&mut self.moves, whose, run.resources, false);
                }
                let pause = Step::Aside(Reason::RetryPause, None);
                let step = if requeued { pause } else { Step::Over };
                self.move_task(now, (attempt.job, attempt.task), attempt.run.is_some(), step);
            }
            Record::WaitNoted { job, cause } => self.note_cause(now, job, cause),
            Record::JobEnded { job, .. } => self.end_job(now, job),
            Record::Preempted { id, beneficiary: Some(Party { task: Some(work), .. }), .. } => {
                self.new_beneficiaries.insert(id, work);
            }
            Record::PreemptionSettled { id, .. } => self.stop_awaiting_victim(now, id),
            _ => {}
        }
    }

    fn wants_detail(&self) -> bool {
        true
    }
}

impl Waits {
    pub fn new(scenario: &Scenario, following: Following) -> Self {
        let kinds = scenario.sources.iter().map(|source| {
            let rules = &source.kind.rules;
            (source.kind.id, (rules.revocable, !rules.constraints.is_empty()))
        });
        let frameworks = scenario.frameworks.iter();
        Self {
            accounts: BTreeMap::new(),
            followed: BTreeMap::new(),
            following,
            marks: BTreeMap::new(),
            cluster: ClusterView::new(scenario),
            queues: IndexMap::default(),
            jobs: BTreeMap::new(),
            asides: BTreeMap::new(),
            beneficiaries: BTreeMap::new(),
            new_beneficiaries: BTreeMap::new(),
            kinds: kinds.collect(),
            is_slow: frameworks.clone().map(|plan| !plan.settings.answers_at_once()).collect(),
            gangs: Gangs::new(scenario),
            revocable: frameworks.map(|plan| plan.settings.revocable).collect(),
            warmup: Time::ZERO + scenario.run.warmup,
            network: scenario.latency.network,
            has_offers: scenario.scheduler.is_none(),
            lends_slack: scenario.allocator.slack != SlackScheme::Off,
            mix: Vec::new(),
            moves: Vec::new(),
        }
    }

    fn queue(&mut self, now: Time, id: JobId, tasks: std::ops::Range<u32>, request: &Resources) {
        let constrained = self.job_of_queue(id);
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        let (revocable, _) = self.kinds[&job.kind];
        let mut shape = Shape {
            framework: job.framework,
            role: job.role,
            kind: job.kind,
            request: request.clone(),
            revocable: revocable.unwrap_or(self.revocable[job.framework.index()]),
            constrained,
            noted: job.noted,
            gang: None,
            is_counted: now >= self.warmup,
        };
        shape.gang = self.gangs.judge(&shape, tasks.len() as u64);
        let shape = Rc::new(shape);
        let batch = Batch { shape: shape.clone(), pending: tasks.len() as u32 };
        job.batches.insert(tasks.start, batch);
        self.join(now, &shape, id, tasks.len() as u32, tasks);
    }

    /// Puts `count` tasks in their queue, of which `tasks` may be followed.
    fn join(
        &mut self,
        now: Time,
        shape: &Rc<Shape>,
        job: JobId,
        count: u32,
        tasks: impl Iterator<Item = u32>,
    ) {
        let Following { jobs, task: only } = &self.following;
        let queue = self.queues.entry(shape.clone()).or_insert_with(|| {
            self.cluster.frameworks[shape.framework.index()].queues += 1;
            Queue::new(shape, now, &self.cluster.capacity, !jobs.is_empty())
        });
        queue.count_until(now);
        queue.tasks += u64::from(count);
        if jobs.contains(&job.number()) {
            let mark = Rc::new(queue.each.clone().unwrap_or_default());
            let followed = tasks.filter(|task| only.is_none_or(|only| only == *task));
            self.marks.extend(followed.map(|task| ((job, task), mark.clone())));
        }
    }

    /// Takes `count` tasks out of their queue, of which `marks` are followed.
    fn leave(&mut self, now: Time, shape: &Rc<Shape>, count: u32, followed: &[Work]) {
        let Some(queue) = self.queues.get_mut(shape) else {
            return;
        };
        queue.count_until(now);
        queue.tasks -= u64::from(count);
        queue.overtakers = Overtakers::after(now);
        for work in followed {
            if let Some((mark, each)) = self.marks.remove(work).zip(queue.each.as_ref()) {
                let mut waited = Split::default();
                waited.add_growth(&mark, each);
                self.followed.entry(*work).or_default().enter(shape, &waited);
            }
        }
    }

    /// Moves a task that is waiting.
    fn step(&mut self, now: Time, work: Work, step: Step) {
        self.move_task(now, work, false, step);
    }

    fn move_task(&mut self, now: Time, work @ (id, task): Work, was_running: bool, step: Step) {
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        let Some((_, batch)) = job.batches.range_mut(..=task).next_back() else {
            return;
        };
        let (shape, aside) = (batch.shape.clone(), self.asides.remove(&work));
        let was_pending = aside.is_none() && !was_running;
        batch.pending += u32::from(matches!(step, Step::Pending));
        batch.pending -= u32::from(was_pending);
        if shape.constrained.is_some() {
            // Its constraints may count its own tasks.
            for batch in job.batches.values() {
                if let Some(queue) = self.queues.get_mut(&batch.shape) {
                    queue.is_stale = true;
                }
            }
        }
        if was_pending {
            self.leave(now, &shape, 1, &[work]);
        }
        if let Some(aside) = aside {
            self.enter_aside(now, &shape, work, aside);
        }
        match step {
            Step::Pending => self.join(now, &shape, id, 1, task..task + 1),
            Step::Aside(mut reason, launch) => {
                if (reason, launch) == (Reason::Launching, None) {
                    reason = shape.gang.map_or(reason, Gang::reason);
                }
                self.asides.insert(work, Aside { reason, since: now, launch });
            }
            Step::Over => {}
        }
    }

    fn enter_aside(&mut self, now: Time, shape: &Rc<Shape>, work: Work, aside: Aside) {
        if now == aside.since {
            return;
        }
        let mut waited = Split::default();
        waited.add(aside.reason.into(), (now - aside.since).as_micros().into());
        self.enter(shape, &waited);
        let Following { jobs, task } = &self.following;
        if jobs.contains(&work.0.number()) && task.is_none_or(|task| task == work.1) {
            self.followed.entry(work).or_default().enter(shape, &waited);
        }
    }

    fn enter(&mut self, shape: &Rc<Shape>, waited: &Split) {
        if shape.is_counted {
            let account = self.accounts.entry((shape.framework, shape.kind));
            account.or_default().enter(shape, waited);
        }
    }

    fn await_victims(&mut self, simulation: &Simulation<'_>) {
        for (preemption, work @ (job, index)) in std::mem::take(&mut self.new_beneficiaries) {
            let book = |view: &JobView| simulation.book(view.framework);
            let owner = self.jobs.get(&job).and_then(|view| book(view).job(job));
            if owner.is_some_and(|owner| owner.is_pending(WorkId { job, index }))
                && !self.asides.contains_key(&work)
            {
                self.beneficiaries.insert(preemption, work);
                self.step(simulation.master().now(), work, Step::Aside(Reason::Eviction, None));
            }
        }
    }

    fn stop_awaiting_victim(&mut self, now: Time, preemption: u64) {
        self.new_beneficiaries.remove(&preemption);
        if let Some(work) = self.beneficiaries.remove(&preemption)
            && let Some(Aside { reason: Reason::Eviction, launch: None, .. }) =
                self.asides.get(&work)
        {
            self.step(now, work, Step::Pending);
        }
    }

    fn end_job(&mut self, now: Time, id: JobId) {
        let asides = self.asides.range((id, 0)..=(id, u32::MAX));
        for work in asides.map(|(work, _)| *work).collect::<Vec<_>>() {
            self.step(now, work, Step::Over);
        }
        let batches = self.jobs.remove(&id).map(|job| job.batches);
        for (first, batch) in batches.into_iter().flatten().rev() {
            if batch.pending > 0 {
                let marks = self.marks.range((id, first)..=(id, u32::MAX));
                let followed: Vec<_> = marks.map(|(work, _)| *work).collect();
                self.leave(now, &batch.shape, batch.pending, &followed);
            }
        }
    }

    fn close_empty_queues(&mut self) {
        for index in (0..self.queues.len()).rev() {
            if self.queues[index].tasks == 0
                && let Some((shape, queue)) = self.queues.swap_remove_index(index)
            {
                self.cluster.frameworks[shape.framework.index()].queues -= 1;
                self.enter(&shape, &queue.all);
            }
        }
    }

    /// Finds why each task waits from the instant that has just ended, until the next.
    pub fn look(&mut self, simulation: &Simulation<'_>, until: Time) {
        let master = simulation.master();
        let start = master.now();
        self.await_victims(simulation);
        self.queues.values_mut().for_each(|queue| queue.follow(&self.moves));
        self.moves.clear();
        if let Some(state) = simulation.scheduler() {
            self.release_beneficiaries(start, state);
            self.close_empty_queues();
            return self.look_at_scheduler(start, state);
        }
        self.close_empty_queues();
        self.note_evictions(simulation);
        let mut now = start;
        loop {
            let probe = master.allocator().probe(now);
            if now == start {
                self.cluster.refresh(master, &probe);
            }
            if self.queues.is_empty() {
                return;
            }
            self.cluster.find_top_holders();
            let (cluster, network) = (&self.cluster, self.network);
            let snapshot =
                Snapshot { now, master, probe: &probe, cluster, network, is_slow: &self.is_slow };
            let (mut claims, mut next) = (0.0, until);
            for (shape, queue) in &mut self.queues {
                let book = simulation.book(shape.framework);
                let job = shape.constrained.and_then(|job| book.job(job));
                if now == start {
                    queue.review(shape, job, &snapshot);
                }
                queue.revisit_due(shape, job, &snapshot);
                claims += queue.claim();
                next = next.min(queue.next_revisit());
            }
            for (shape, queue) in &mut self.queues {
                queue.remix(shape, (cluster, now), claims, &mut self.mix);
            }
            if next >= until {
                return;
            }
            now = next;
        }
    }

    /// Tells the launches that wait for tenants to leave from those that are starting.
    fn note_evictions(&mut self, simulation: &Simulation<'_>) {
        if !self.lends_slack {
            return;
        }
        let master = simulation.master();
        let changed = self.asides.iter().filter_map(|(work, aside)| {
            let reason = match master.awaits_eviction(aside.launch?) {
                true => Reason::Eviction,
                false => Reason::Launching,
            };
            (reason != aside.reason).then_some((*work, Step::Aside(reason, aside.launch)))
        });
        for (work, step) in changed.collect::<Vec<_>>() {
            self.step(master.now(), work, step);
        }
    }

    /// Enters the waiting of the tasks that are left at the end.
    pub fn finish(&mut self, end: Time) {
        while let Some((&job, _)) = self.jobs.first_key_value() {
            self.end_job(end, job);
        }
        self.close_empty_queues();
    }
}
