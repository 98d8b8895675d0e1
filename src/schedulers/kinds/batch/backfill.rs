//! EASY backfilling: later jobs start early where that does not delay the first.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use rustc_hash::FxHashMap;

use super::Batch;
use crate::schedulers::{
    AgentId, Cluster, Duration, Job, JobId, Mistake, Quantities, Room, Time, WorkId,
};

/// The estimate of a job that never ends.
pub const FOR_EVER: Duration = Duration::from_micros(u64::MAX);

/// The placed tasks that end, by when their jobs' estimates say that they will.
#[derive(Default)]
pub struct ExpectedEnds {
    order: BTreeSet<(Time, WorkId)>,
    times: FxHashMap<WorkId, Time>,
}

impl ExpectedEnds {
    /// Enters a task that is placed or starts now.
    pub fn enter(&mut self, cluster: &Cluster<'_>, task: WorkId) {
        let Some(estimate) = cluster.job(task.job()).and_then(Job::estimate) else {
            return;
        };
        let end = cluster.now() + estimate;
        match self.times.insert(task, end) {
            Some(before) if before == end => return,
            Some(before) => self.order.remove(&(before, task)),
            None => false,
        };
        self.order.insert((end, task));
    }

    pub fn remove(&mut self, task: WorkId) {
        if let Some(end) = self.times.remove(&task) {
            self.order.remove(&(end, task));
        }
    }
}

/// When the first job is expected to fit, and what it leaves over then.
struct Reservation {
    /// `None` if the tasks in its way never end.
    at: Option<Time>,
    /// For each size of its tasks, how many more would fit then than it has.
    spare: Vec<(Quantities, i64)>,
    /// What will be free then, on the agents where that is not what is free now.
    free: FxHashMap<AgentId, Quantities>,
}

impl Reservation {
    fn new(cluster: &Cluster<'_>, first: &Job, is_array: bool, ends: &ExpectedEnds) -> Self {
        let mut spare: Vec<(Quantities, i64)> = Vec::new();
        for (task, count) in first.pending_by_stage().take(if is_array { 1 } else { usize::MAX }) {
            let (size, count) = (cluster.size(task), if is_array { 1 } else { count });
            if let Some((_, spare)) = spare.iter_mut().find(|(known, _)| *known == size) {
                *spare -= i64::from(count);
                continue;
            }
            let roomy = cluster.agents_for(task, Room::Free);
            let fitting: i64 = roomy.map(|agent| count_in(&agent.free().quantities(), &size)).sum();
            spare.push((size, fitting - i64::from(count)));
        }
        let mut reservation = Self { at: None, spare, free: FxHashMap::default() };
        let mut at = cluster.now();
        for &(end, task) in &ends.order {
            if end > at && reservation.is_kept() {
                break;
            }
            at = at.max(end);
            if let Some(placed) = cluster.placed(task) {
                let amounts = placed.resources.quantities();
                reservation.change(cluster, first, placed.agent, |free| *free += &amounts);
            }
        }
        reservation.at = reservation.is_kept().then_some(at);
        reservation
    }

    fn is_kept(&self) -> bool {
        self.spare.iter().all(|&(_, spare)| spare >= 0)
    }

    fn change(
        &mut self,
        cluster: &Cluster<'_>,
        first: &Job,
        agent: AgentId,
        change: impl FnOnce(&mut Quantities),
    ) {
        let agent = cluster.agent(agent);
        if !agent.is_active() || !first.allows(agent.info()) {
            return;
        }
        let free = self.free.entry(agent.id()).or_insert_with(|| agent.free().quantities());
        let before = free.clone();
        change(free);
        for (size, spare) in &mut self.spare {
            *spare += count_in(free, size) - count_in(&before, size);
        }
    }

    /// Whether tasks that take this long may start in these places. If so, they are entered.
    fn admits(
        &mut self,
        cluster: &Cluster<'_>,
        first: &Job,
        job: &Job,
        places: &[(WorkId, AgentId)],
    ) -> bool {
        let Some(at) = self.at else {
            return true;
        };
        let ends_in_time = job.estimate().is_some_and(|time| cluster.now() + time <= at);
        let size = |task| cluster.size(task);
        // Tasks that end in time take nothing from it, but it must note what their agents have free.
        for &(task, agent) in places {
            self.change(cluster, first, agent, |free| {
                if !ends_in_time {
                    *free -= &size(task);
                }
            });
        }
        let is_harmless = self.is_kept();
        for &(task, agent) in places.iter().filter(|_| !is_harmless) {
            self.change(cluster, first, agent, |free| *free += &size(task));
        }
        is_harmless
    }
}

/// How many tasks of this size fit. The cap keeps sums of tasks that ask for nothing in range.
fn count_in(free: &Quantities, size: &Quantities) -> i64 {
    free.count_of(size).min(u32::MAX.into()) as i64
}

impl Batch {
    pub(super) fn backfill(
        &mut self,
        cluster: &mut Cluster<'_>,
        first: JobId,
    ) -> Result<(), Mistake> {
        let free = cluster.total(Room::Free);
        let heads = self.queue.heads().filter(|(_, class)| free.contains(&class.least));
        let mut candidates: BinaryHeap<_> = heads.map(|(position, _)| Reverse(position)).collect();
        let mut reservation = None;
        while let Some(Reverse((_, id))) = candidates.pop() {
            // Room only shrinks, so if this job does not fit, no later one of its class does.
            let places = (id != first).then(|| self.next_places(cluster, id, Room::Free)).flatten();
            let (Some(places), Some(job), Some(head), Some((class, position))) =
                (places, cluster.job(id), cluster.job(first), self.queue.class_of(id))
            else {
                continue;
            };
            let reservation = reservation.get_or_insert_with(|| {
                Reservation::new(cluster, head, self.arrays.contains(&first), &self.ends)
            });
            let is_admitted = reservation.admits(cluster, head, job, &places);
            // Behind a job that takes too much for too long, only a shorter one stands a chance.
            let time_left = reservation.at.filter(|_| !is_admitted).map(|at| at - cluster.now());
            let next = class.next_within(position, time_left.unwrap_or(FOR_EVER));
            candidates.extend(next.map(|(_, job)| Reverse(self.priorities.position(cluster, job))));
            if !is_admitted {
                continue;
            }
            self.start(cluster, &places)?;
            if cluster.is_waiting(id) {
                candidates.push(Reverse(self.priorities.position(cluster, id)));
            } else if let Some(tally) = self.tally(cluster, id) {
                tally.backfilled += 1;
            }
        }
        Ok(())
    }
}
