//! `hadoop`: maps and reduces, with delay scheduling for the maps' input.

mod settings;

use std::collections::{BTreeMap, BTreeSet};

use super::support::{Timers, agents_named};
use crate::engine::{Duration, Time};
use crate::frameworks::{Context, Counter, Framework, Job, Plan, Retry, Stop};
use crate::input::Fraction;
use crate::machines::{Task, TaskStatus, WorkId};
use crate::master::Offer;
use crate::record::{AgentId, JobId, JobOutcome, TaskId, TaskOutcome, TaskState};
use settings::{JobSettings, Settings, USUAL_REPLICAS};

/// A job's first stage.
struct Maps {
    /// The job's place in the framework's order.
    rank: i64,
    count: u32,
    finished: u32,
    /// Where the input lies, by agent and by map.
    local: BTreeSet<(AgentId, WorkId)>,
    inputs: BTreeMap<WorkId, Vec<AgentId>>,
    /// Reduces that were launched early, and how long each runs after the last map.
    shuffling: BTreeMap<TaskId, Duration>,
}

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Map,
    Reduce,
}

#[derive(Default)]
pub struct Hadoop {
    settings: Settings,
    jobs: BTreeMap<JobId, Maps>,
    /// The jobs that have pending reduces, by rank.
    with_reduces: BTreeSet<(i64, JobId)>,
    /// All agents by id, to draw replicas from.
    agents: Vec<AgentId>,
    /// The agents that run a tracker, with their tasks by slot.
    trackers: BTreeMap<AgentId, [u32; 2]>,
    tasks: BTreeMap<TaskId, (AgentId, Slot)>,
    reduce_ends: Timers<TaskId>,
    /// A job that has just lost a map for good, so that its reduces can never finish.
    doomed: Option<JobId>,
    last_map_was_remote: bool,
    waited: Duration,
    waiting_since: Option<Time>,
    local_maps: u64,
    remote_maps: u64,
}

fn is_map(job: &Job, work: WorkId) -> bool {
    job.stage_of(work) == 0
}

fn has_pending_maps(context: &Context<'_>) -> bool {
    let jobs = context.jobs();
    jobs.next_tasks().any(|work| jobs.job(work.job()).is_some_and(|job| is_map(job, work)))
}

fn next_reduces(job: &Job) -> impl Iterator<Item = WorkId> {
    job.pending_by_stage().map(|(work, _)| work).filter(|work| !is_map(job, *work))
}

impl Hadoop {
    /// Adds up the time for which maps have been wanted.
    fn clock(&mut self, context: &Context<'_>) {
        self.waited += self.waiting_since.map_or(Duration::ZERO, |since| context.now() - since);
        self.waiting_since = has_pending_maps(context).then(|| context.now());
    }

    /// The map to run here, and whether its input is here.
    fn choose_map(&self, context: &Context<'_>, plan: &Plan) -> Option<(WorkId, bool)> {
        let takes_any = self.last_map_was_remote || self.waited >= self.settings.locality_wait;
        let mut fitting = context.jobs().fitting_tasks(|_, work| context.fit(plan, work).is_some());
        fitting.find_map(|first| {
            let job = context.jobs().job(first.job()).filter(|job| is_map(job, first))?;
            let here = self.jobs.get(&job.id())?.local.range((plan.agent(), first)..);
            let mut here = here.take_while(|(agent, _)| *agent == plan.agent());
            let local = here.find(|&&(_, work)| job.is_pending(work));
            local.map(|&(_, work)| (work, true)).or(takes_any.then_some((first, false)))
        })
    }

    fn choose_reduce(
        &self,
        context: &Context<'_>,
        plan: &Plan,
        [maps, reduces]: [u32; 2],
    ) -> Option<WorkId> {
        if self.trackers.len() <= 1 && has_pending_maps(context) {
            return None;
        }
        let is_due = |job: &Job| {
            let part = job.settings::<JobSettings>().and_then(|settings| settings.slow_start);
            let has_pending_maps = job.pending().next().is_some_and(|work| job.stage_of(work) == 0);
            // Reduces that filled the hosts would wait for ever for the maps that they keep out.
            (!has_pending_maps || reduces < maps)
                && self.jobs.get(&job.id()).is_some_and(|maps| {
                    f64::from(maps.finished)
                        >= part.map_or(0.05, Fraction::get) * f64::from(maps.count)
                })
        };
        let book = context.jobs();
        let jobs = self.with_reduces.iter().filter_map(|&(_, id)| book.job(id));
        let jobs = jobs.filter(|job| book.focus().is_none_or(|id| id == job.id()) && is_due(job));
        jobs.flat_map(next_reduces).find(|&work| context.fit(plan, work).is_some())
    }

    /// Brings a job's entry among those with pending reduces up to date.
    fn note_reduces(&mut self, context: &Context<'_>, id: JobId) {
        let Some(maps) = self.jobs.get(&id) else {
            return;
        };
        match context.jobs().job(id).and_then(|job| next_reduces(job).next()) {
            Some(_) => self.with_reduces.insert((maps.rank, id)),
            None => self.with_reduces.remove(&(maps.rank, id)),
        };
    }

    fn place_one(&mut self, context: &mut Context<'_>, plan: &mut Plan) -> Option<()> {
        context.next_fit(plan)?;
        let load @ [maps, reduces] = self.trackers.get(&plan.agent()).copied().unwrap_or_default();
        let has_room = |slots: Option<u32>, used| slots.is_none_or(|slots| used < slots);
        let map = has_room(self.settings.map_slots, maps)
            .then(|| self.choose_map(context, plan))
            .flatten();
        let takes_reduce =
            has_room(self.settings.reduce_slots, reduces) && (map.is_none() || reduces < maps);
        let (task, slot) =
            match takes_reduce.then(|| self.choose_reduce(context, plan, load)).flatten() {
                Some(reduce) => {
                    let task = self.place_reduce(context, plan, reduce)?;
                    self.note_reduces(context, reduce.job());
                    (task, Slot::Reduce)
                }
                None => (self.place_map(context, plan, map?)?, Slot::Map),
            };
        self.trackers.entry(plan.agent()).or_default()[slot as usize] += 1;
        self.tasks.insert(task, (plan.agent(), slot));
        Some(())
    }

    fn place_map(
        &mut self,
        context: &mut Context<'_>,
        plan: &mut Plan,
        (work, is_local): (WorkId, bool),
    ) -> Option<TaskId> {
        let settings = context.jobs().job(work.job())?.settings::<JobSettings>()?;
        let slowdown = settings.remote_slowdown.filter(|_| !is_local);
        self.last_map_was_remote = !is_local;
        if is_local {
            self.local_maps += 1;
            self.waited = Duration::ZERO;
        } else {
            self.remote_maps += 1;
        }
        context.expect_progress(self.settings.locality_wait);
        context.place_with(plan, work, |task| match (slowdown, task.run_time()) {
            (Some(factor), Some(time)) => task.runs_for(Some(time.scaled(factor.get()))),
            _ => task,
        })
    }

    fn place_reduce(
        &mut self,
        context: &mut Context<'_>,
        plan: &mut Plan,
        work: WorkId,
    ) -> Option<TaskId> {
        let run_time = context.jobs().job(work.job())?.run_time(work);
        let maps = self.jobs.get_mut(&work.job())?;
        context.place_with(plan, work, |task: Task| match run_time {
            // An attempt with another length is due to fail, and needs no maps for that.
            Some(time) if maps.finished < maps.count && task.run_time() == run_time => {
                maps.shuffling.insert(task.id(), time);
                task.runs_for(None)
            }
            _ => task,
        })
    }

    fn finish_map(&mut self, context: &mut Context<'_>, work: WorkId) {
        let Some(maps) = self.jobs.get_mut(&work.job()) else {
            return;
        };
        let Some(agents) = maps.inputs.remove(&work) else {
            return;
        };
        for agent in agents {
            maps.local.remove(&(agent, work));
        }
        maps.finished += 1;
        if maps.finished == maps.count {
            for (task, run_time) in std::mem::take(&mut maps.shuffling) {
                self.reduce_ends.await_progress(context, run_time, task);
            }
        }
    }
}

impl Framework for Hadoop {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        self.clock(context);
        let mut plans: Vec<_> = offers.iter().map(Plan::new).collect();
        let mut is_news = true;
        while std::mem::take(&mut is_news) && context.jobs().has_pending() {
            for plan in &mut plans {
                is_news |= self.place_one(context, plan).is_some();
            }
        }
        plans.into_iter().for_each(|plan| context.submit(plan));
        self.clock(context);
    }

    fn job_submitted(&mut self, context: &mut Context<'_>, id: JobId) {
        let Some(job) = context.jobs().job(id) else {
            return;
        };
        let settings = job.settings::<JobSettings>().cloned().unwrap_or_default();
        let first_stage = job.pending().filter(|&work| job.stage_of(work) == 0);
        let mut inputs: BTreeMap<_, _> = first_stage.map(|work| (work, Vec::new())).collect();
        let rank = job.rank();
        self.agents.extend(context.agents().skip(self.agents.len()));
        let mut named = settings.input_on.map(|names| agents_named(context, "input_on", &names));
        let agents = named.as_mut().unwrap_or(&mut self.agents);
        let mut swaps = Vec::new();
        let replicas = agents.len().min(settings.replicas.unwrap_or(USUAL_REPLICAS) as usize);
        let mut local = BTreeSet::new();
        for (&work, holders) in &mut inputs {
            for index in 0..replicas {
                let other = index + context.random().below((agents.len() - index) as u64) as usize;
                agents.swap(index, other);
                swaps.push((index, other));
                local.insert((agents[index], work));
            }
            holders.extend(&agents[..replicas]);
        }
        // Undoing the draws is quicker than listing all agents for each job.
        swaps.into_iter().rev().for_each(|(index, other)| agents.swap(index, other));
        let count = inputs.len() as u32;
        self.jobs.insert(
            id,
            Maps { rank, count, finished: 0, local, inputs, shuffling: BTreeMap::new() },
        );
    }

    fn work_queued(&mut self, context: &mut Context<'_>, job: JobId) {
        self.note_reduces(context, job);
        self.clock(context);
        context.expect_progress(self.settings.locality_wait);
    }

    fn job_ended(&mut self, context: &mut Context<'_>, job: JobId) {
        self.note_reduces(context, job);
        self.jobs.remove(&job);
        self.clock(context);
    }

    fn status(&mut self, context: &mut Context<'_>, status: &TaskStatus) {
        if let Some(job) = self.doomed.take() {
            context.end_job(job, JobOutcome::Failed);
        }
        let Some(work) = status.work.filter(|_| status.state.is_over()) else {
            return;
        };
        let Some((agent, slot)) = self.tasks.remove(&status.task) else {
            return;
        };
        if let Some(load) = self.trackers.get_mut(&agent) {
            load[slot as usize] = load[slot as usize].saturating_sub(1);
        }
        let Some(maps) = self.jobs.get_mut(&work.job()) else {
            return;
        };
        match (slot, status.state) {
            (Slot::Map, TaskState::Finished) => self.finish_map(context, work),
            // The map needs a place again, which waiting reduces may have taken.
            (Slot::Map, _) => {
                maps.shuffling.pop_last().into_iter().for_each(|(task, _)| context.kill(task))
            }
            (Slot::Reduce, _) => drop(maps.shuffling.remove(&status.task)),
        }
    }

    fn retry(&mut self, context: &mut Context<'_>, stop: &Stop) -> Retry {
        let retry = context.usual_retry(stop);
        let was_map = context.jobs().job(stop.work.job()).is_some_and(|job| is_map(job, stop.work));
        if was_map && retry == Retry::Never && stop.outcome != TaskOutcome::Finished {
            self.doomed = Some(stop.work.job());
        }
        retry
    }

    fn agent_lost(&mut self, _: &mut Context<'_>, agent: AgentId) {
        self.trackers.remove(&agent);
    }

    fn timer(&mut self, context: &mut Context<'_>, token: u64) {
        self.reduce_ends.take(token).into_iter().for_each(|task| context.finish(task));
    }

    fn unsuitable_agents(&self, context: &Context<'_>, work: WorkId) -> Vec<AgentId> {
        let (slot, most) = match context.jobs().job(work.job()).map(|job| job.stage_of(work)) {
            Some(0) => (Slot::Map, self.settings.map_slots),
            _ => (Slot::Reduce, self.settings.reduce_slots),
        };
        let is_full = |load: &[u32; 2]| most.is_some_and(|most| load[slot as usize] >= most);
        self.trackers.iter().filter(|(_, load)| is_full(load)).map(|(agent, _)| *agent).collect()
    }

    fn counters(&self, _: &Context<'_>) -> Vec<Counter> {
        let (local, remote) = (self.local_maps as f64, self.remote_maps as f64);
        vec![
            Counter::total("local_maps", local),
            Counter::total("remote_maps", remote),
            Counter::mean("locality", local / (local + remote).max(1.0)),
        ]
    }
}
