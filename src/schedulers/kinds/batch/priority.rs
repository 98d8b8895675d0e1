//! A job's place in the queue, by a simple order or by Slurm's multifactor priority.

use super::fair_tree;
use super::queue::Position;
use super::settings::{Order, Settings};
use super::usage::Usage;
use crate::schedulers::{Cluster, Job, JobId, PlacedTask, Room, Time};

#[derive(Default)]
pub struct Priorities {
    settings: Settings,
    usage: Usage,
    /// Each tenant's fair-share factor, and the end of the period that they are of.
    factors: Vec<f64>,
    factors_of: Option<Time>,
    /// The renewal for which a timer is set.
    awaited: Time,
    /// The cpus of the largest agent, by which a job's nodes are counted.
    node_cpus: f64,
}

impl Priorities {
    pub fn new(settings: &Settings) -> Self {
        let usage = Usage::new(settings.period.0, settings.half_life);
        Self { settings: settings.clone(), usage, ..Self::default() }
    }

    pub fn depend_on_tenant(&self) -> bool {
        self.settings.order == Order::FairTree
    }

    /// What orders a tenant's jobs of one size, before their age does.
    pub fn lasting_rank(&self, job: &Job) -> i64 {
        match self.settings.order {
            Order::Fifo | Order::FairTree => 0,
            Order::Shortest => job.estimate().map_or(i64::MAX, |time| time.as_micros() as i64),
            Order::Priority => -i64::from(job.priority()),
        }
    }

    pub fn position(&self, cluster: &Cluster<'_>, id: JobId) -> Position {
        let rank = cluster.job(id).map_or(0, |job| match self.settings.order {
            Order::FairTree => -self.multifactor(cluster, job),
            _ => self.lasting_rank(job),
        });
        (rank, id)
    }

    fn multifactor(&self, cluster: &Cluster<'_>, job: &Job) -> i64 {
        let owner = cluster.owner(job.id());
        let fair_share = owner.and_then(|tenant| self.factors.get(tenant.id().index()));
        let cpus = cluster.pending_size(job.id()).get("cpus").to_f64();
        let factors = Factors {
            fair_share: fair_share.copied().unwrap_or(1.0),
            age: (self.usage.entered_until() - job.submitted()).as_secs_f64(),
            of_nodes: (cpus / self.node_cpus).ceil() / cluster.agents().len() as f64,
            of_cpus: cpus / cluster.total(Room::All).get("cpus").to_f64(),
        };
        factors.priority(&self.settings)
    }

    pub fn note_agents(&mut self, cluster: &Cluster<'_>) {
        if self.depend_on_tenant() && self.settings.size_weight > 0 {
            let cpus = cluster.agents().iter().map(|agent| agent.total().scalar("cpus").to_f64());
            self.node_cpus = cpus.fold(0.0, f64::max);
        }
    }

    pub fn note_start(&mut self, cluster: &Cluster<'_>, task: &PlacedTask) {
        if self.depend_on_tenant() {
            self.usage.note_start(task.tenant.index(), milli_cpus(task), cluster.now());
        }
    }

    pub fn note_stop(&mut self, cluster: &Cluster<'_>, task: &PlacedTask) {
        if let Some(started) = task.started.filter(|_| self.depend_on_tenant()) {
            self.usage.note_stop(task.tenant.index(), milli_cpus(task), started, cluster.now());
        }
    }

    /// Works the factors out anew if a period has ended, and says whether one has.
    pub fn renew(&mut self, cluster: &Cluster<'_>) -> bool {
        if !self.depend_on_tenant() {
            return false;
        }
        self.usage.catch_up(cluster.now());
        let is_due = self.factors_of != Some(self.usage.entered_until());
        if is_due {
            self.factors_of = Some(self.usage.entered_until());
            self.factors = fair_tree::factors(fair_tree::tree_of(cluster, |it| self.usage.of(it)));
        }
        is_due
    }

    /// Has the scheduler woken at the end of the period, when the order may change.
    pub fn await_renewal(&mut self, cluster: &mut Cluster<'_>) {
        let next = self.usage.next_entry();
        if self.depend_on_tenant() && std::mem::replace(&mut self.awaited, next) != next {
            cluster.set_timer(next - cluster.now(), 0);
        }
    }
}

fn milli_cpus(task: &PlacedTask) -> i64 {
    task.resources.scalar("cpus").milli()
}

struct Factors {
    fair_share: f64,
    /// In seconds.
    age: f64,
    /// The job's fractions of the cluster.
    of_nodes: f64,
    of_cpus: f64,
}

impl Factors {
    fn priority(&self, settings: &Settings) -> i64 {
        let age = (self.age / settings.max_age.0.as_secs_f64()).min(1.0);
        // In a cluster without cpus the size is no number, and counts as 1.
        let size = ((self.of_nodes + self.of_cpus) / 2.0).min(1.0);
        let sum = f64::from(settings.fair_share_weight) * self.fair_share
            + f64::from(settings.age_weight) * age
            + f64::from(settings.size_weight) * size;
        (sum as i64).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::super::settings::Period;
    use super::*;
    use crate::schedulers::Duration;

    /// From a run of Slurm 22.05 on one node of 11 cpus.
    #[test]
    fn priorities_are_those_of_a_real_slurm() {
        let settings = Settings {
            fair_share_weight: 10_000,
            age_weight: 1000,
            size_weight: 100,
            max_age: Period(Duration::from_secs(600)),
            ..Settings::default()
        };
        let recorded = [
            (0.8, 1.0, 50.0, 8137),
            (0.6, 4.0, 50.0, 6151),
            (0.4, 1.0, 51.0, 4139),
            (0.2, 11.0, 51.0, 2185),
        ];
        for (fair_share, cpus, age, priority) in recorded {
            let factors = Factors { fair_share, age, of_nodes: 1.0, of_cpus: cpus / 11.0 };
            assert_eq!(factors.priority(&settings), priority);
        }
    }
}
