//! `batch`: one queue of all tenants' jobs, each of which starts whole.
//!
//! `queue` keeps the jobs in order, `priority` works out Slurm's priorities from `usage` and
//! `fair_tree`, and `backfill` lets later jobs start where that does not delay the first.

mod backfill;
mod fair_tree;
mod priority;
mod queue;
mod settings;
mod usage;

use std::collections::BTreeSet;

use crate::schedulers::{
    AgentId, Cluster, Counter, Feature, JobId, Mistake, PlacedTask, Room, Scheduler, TaskOutcome,
    TenantId, WaitCause, WorkId,
};
use backfill::ExpectedEnds;
use priority::Priorities;
use queue::Queue;
use settings::{Backfill, Order, Settings};

#[derive(Default)]
pub struct Batch {
    settings: Settings,
    priorities: Priorities,
    queue: Queue,
    ends: ExpectedEnds,
    /// The jobs that are too large for the cluster, and so start task by task.
    arrays: BTreeSet<JobId>,
    /// The jobs that the active agents could not run even if they were empty. They hold nobody up.
    set_aside: BTreeSet<JobId>,
    /// The first job, once it has been found to wait for room that will come.
    blocked: Option<JobId>,
    have_agents_changed: bool,
    tallies: Vec<Tally>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    backfilled: u64,
    arrays: u64,
}

impl Batch {
    pub fn new(settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            priorities: Priorities::new(settings),
            ..Self::default()
        }
    }

    fn tally(&mut self, cluster: &Cluster<'_>, job: JobId) -> Option<&mut Tally> {
        self.tallies.resize(cluster.tenants().len(), Tally::default());
        self.tallies.get_mut(cluster.owner(job)?.id().index())
    }

    /// Enters a job as it now stands, or takes it out if it no longer waits.
    fn requeue(&mut self, cluster: &mut Cluster<'_>, job: JobId) {
        self.set_aside.remove(&job);
        self.blocked.take_if(|blocked| *blocked == job);
        self.queue.remove(job);
        if cluster.is_waiting(job) {
            self.queue.insert(cluster, &self.priorities, job, self.arrays.contains(&job));
            cluster.note_wait(job, Some(WaitCause::Queued));
        }
    }

    /// The places for what starts next of a job: all its pending tasks, or one task of an array.
    fn next_places(
        &self,
        cluster: &Cluster<'_>,
        job: JobId,
        room: Room,
    ) -> Option<Vec<(WorkId, AgentId)>> {
        if !self.arrays.contains(&job) {
            return Some(cluster.first_fit(job, room)?.places().to_vec());
        }
        let place = |(task, _)| Some(vec![(task, cluster.agents_for(task, room).next()?.id())]);
        cluster.job(job)?.pending_by_stage().find_map(place)
    }

    fn start(
        &mut self,
        cluster: &mut Cluster<'_>,
        places: &[(WorkId, AgentId)],
    ) -> Result<(), Mistake> {
        cluster.place_gang(places)?;
        if self.settings.backfill == Backfill::Easy {
            places.iter().for_each(|&(task, _)| self.ends.enter(cluster, task));
        }
        self.requeue(cluster, places[0].0.job());
        Ok(())
    }

    /// Starts jobs in their order, and gives the first that has to wait for room.
    fn start_in_order(&mut self, cluster: &mut Cluster<'_>) -> Result<Option<JobId>, Mistake> {
        while let Some(job) = self.queue.first(cluster, &self.priorities) {
            if let Some(places) = self.next_places(cluster, job, Room::Free) {
                self.start(cluster, &places)?;
            } else if self.blocked == Some(job)
                || self.next_places(cluster, job, Room::Active).is_some()
            {
                return Ok(Some(job));
            } else if !cluster.is_gang(job)
                && self.next_places(cluster, job, Room::All).is_none()
                && self.arrays.insert(job)
            {
                self.note_array(cluster, job);
                self.requeue(cluster, job);
            } else {
                self.queue.remove(job);
                self.set_aside.insert(job);
                cluster.note_wait(job, None);
            }
        }
        Ok(None)
    }

    fn note_array(&mut self, cluster: &Cluster<'_>, job: JobId) {
        let can_run = self.next_places(cluster, job, Room::All).is_some();
        if let Some(tally) = self.tally(cluster, job) {
            tally.arrays += u64::from(can_run);
        }
    }
}

impl Scheduler for Batch {
    fn job_waiting(&mut self, cluster: &mut Cluster<'_>, job: JobId) -> Result<(), Mistake> {
        self.requeue(cluster, job);
        Ok(())
    }

    fn job_ended(&mut self, cluster: &mut Cluster<'_>, job: JobId) -> Result<(), Mistake> {
        self.arrays.remove(&job);
        self.requeue(cluster, job);
        Ok(())
    }

    fn task_started(
        &mut self,
        cluster: &mut Cluster<'_>,
        task: &PlacedTask,
    ) -> Result<(), Mistake> {
        if self.settings.backfill == Backfill::Easy {
            self.ends.enter(cluster, task.task);
        }
        self.priorities.note_start(cluster, task);
        Ok(())
    }

    fn task_stopped(
        &mut self,
        cluster: &mut Cluster<'_>,
        task: &PlacedTask,
        _: TaskOutcome,
    ) -> Result<(), Mistake> {
        self.ends.remove(task.task);
        // Its constraints may have kept its other tasks from the agent that this one has left.
        if self.set_aside.contains(&task.task.job()) {
            self.requeue(cluster, task.task.job());
        }
        self.priorities.note_stop(cluster, task);
        Ok(())
    }

    fn agent_changed(&mut self, _: &mut Cluster<'_>, _: AgentId) -> Result<(), Mistake> {
        self.have_agents_changed = true;
        Ok(())
    }

    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Mistake> {
        if std::mem::take(&mut self.have_agents_changed) {
            self.priorities.note_agents(cluster);
            for job in std::mem::take(&mut self.set_aside).into_iter().chain(self.blocked) {
                self.requeue(cluster, job);
            }
        }
        if !self.queue.is_empty() && self.priorities.renew(cluster) {
            self.queue.reorder();
        }
        let first = self.start_in_order(cluster)?;
        if first != self.blocked {
            self.blocked.iter().for_each(|&job| cluster.note_wait(job, Some(WaitCause::Queued)));
            first.iter().for_each(|&job| cluster.note_wait(job, Some(WaitCause::Room)));
            self.blocked = first;
        }
        let Some(first) = first else {
            return Ok(());
        };
        self.priorities.await_renewal(cluster);
        match self.settings.backfill {
            Backfill::Easy => self.backfill(cluster, first),
            Backfill::None => Ok(()),
        }
    }

    fn counters(&self, _: &Cluster<'_>, tenant: TenantId) -> Vec<Counter> {
        let tally = self.tallies.get(tenant.index()).copied().unwrap_or_default();
        vec![
            Counter::total("jobs_backfilled", tally.backfilled as f64),
            Counter::total("jobs_run_as_arrays", tally.arrays as f64),
        ]
    }

    fn ignores(&self) -> Vec<Feature> {
        let mut ignored = vec![Feature::DecisionTimes, Feature::Quota, Feature::Order];
        ignored.extend((self.settings.order != Order::FairTree).then_some(Feature::Weights));
        ignored
    }
}
