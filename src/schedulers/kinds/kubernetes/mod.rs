//! The kind `kubernetes`: the decisions of kube-scheduler 1.34. A pod is a task, and a node an agent.
//!
//! `cycle` makes the decisions, from `queue`, `filter`, `scoring` and `preemption`. This file
//! connects it to a run, and `jobs` turns a run's tasks into pods.

mod cycle;
mod filter;
mod jobs;
mod lists;
mod nodes;
mod pod;
mod preemption;
mod queue;
mod scoring;
mod settings;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use cycle::{Attempt, Decision, Failure, KubeScheduler, best_nodes};
pub use nodes::NodeId;
pub use pod::{PodId, PodSpec, Pods};
pub use settings::{Profile, Strategy, UpTo100};

use crate::schedulers::{
    AgentId, Cluster, Counter, Duration, Feature, JobId, Mistake, PlacedTask, Resources, Room,
    Scalar, Scheduler, TaskOutcome, TenantId, Time, WorkId,
};
use jobs::{Jobs, amounts, pod_id};
use pod::Conditions;
use preemption::Candidate;
use settings::DEFAULT_MAX_PODS;

pub struct Kubernetes {
    cycle: KubeScheduler,
    jobs: Jobs,
    /// The attempt whose decision time is running, with its tenant and its start.
    deciding: Option<(Attempt, TenantId, Time)>,
    /// The agents that have had less free than their pods leave, each with what was free when it
    /// was last looked at. That happens when an agent returns with tasks that were given up.
    doubted: BTreeMap<NodeId, Resources>,
    has_timer: bool,
    tallies: Vec<Tally>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    busy: Duration,
    nominations: u64,
}

/// Answers the cycle's questions from the cluster.
struct Live<'a, 'run> {
    cluster: &'a Cluster<'run>,
    jobs: &'a Jobs,
    doubted: &'a BTreeMap<NodeId, Resources>,
}

impl Conditions for Live<'_, '_> {
    fn has_ended(&self, job: u64) -> bool {
        self.jobs.job(self.cluster, job).is_none()
    }

    fn are_any(&self, spec: &PodSpec) -> bool {
        spec.spreads || spec.names_members || !self.doubted.is_empty()
    }

    fn allows(&self, pod: PodId, node: NodeId) -> bool {
        let job = self.jobs.job(self.cluster, pod.job);
        job.is_some_and(|job| job.allows(self.cluster.agents()[node].info()))
    }

    fn can_start(&self, pod: PodId, spec: &PodSpec, node: NodeId) -> bool {
        let fits = |task| self.cluster.fits(task, self.cluster.agents()[node].id());
        !(spec.names_members || self.doubted.contains_key(&node))
            || self.jobs.task(self.cluster, pod).is_some_and(fits)
    }
}

impl Kubernetes {
    pub fn new(profile: &Profile) -> Self {
        Self {
            cycle: KubeScheduler::new(profile.clone(), 0),
            jobs: Jobs::default(),
            deciding: None,
            doubted: BTreeMap::new(),
            has_timer: false,
            tallies: Vec::new(),
        }
    }

    /// Every callback starts with this. The first learns how large the cluster is.
    fn catch_up(&mut self, cluster: &mut Cluster<'_>) {
        if self.cycle.nodes().len() != cluster.agents().len() {
            self.cycle = KubeScheduler::new(self.cycle.profile().clone(), cluster.agents().len());
            warn_of_absent_resources(self.cycle.profile(), cluster);
        }
        self.tallies.resize(cluster.tenants().len(), Tally::default());
        self.cycle.advance_to(cluster.now());
    }

    /// Decides on the cluster as it is now, and acts.
    fn conclude(&mut self, cluster: &mut Cluster<'_>, attempt: Attempt) -> Result<(), Mistake> {
        let Some(task) = self.jobs.task(cluster, attempt.pod()) else {
            return Ok(());
        };
        loop {
            let draw = cluster.random().bits();
            let live = Live { cluster, jobs: &self.jobs, doubted: &self.doubted };
            let best = match self.cycle.decide(&attempt, &live, draw) {
                Decision::Bind { passed, scores } => best_nodes(&passed, &scores),
                Decision::Preempt(candidates) => {
                    return self.preempt(cluster, attempt, task, &candidates[0]);
                }
                Decision::Fail(_) => {
                    self.cycle.park(attempt);
                    return Ok(());
                }
            };
            let node = best[(draw % best.len() as u64) as usize];
            let agent = &cluster.agents()[node];
            if cluster.fits(task, agent.id()) || self.doubted.contains_key(&node) {
                self.cycle.bind(attempt, node);
                return self.place(cluster, task, agent.id());
            }
            self.doubted.insert(node, agent.free().clone());
        }
    }

    fn place(&self, cluster: &mut Cluster<'_>, task: WorkId, id: AgentId) -> Result<(), Mistake> {
        cluster.place(task, id)?;
        // A user who has not set the cap may not know of it.
        let (agent, cap) = (cluster.agent(id), DEFAULT_MAX_PODS);
        if self.cycle.profile().max_pods == cap
            && agent.tasks().len() == cap.get() as usize
            && cluster.fits(task, id)
        {
            cluster.warn(
                format!(
                    "an agent reached Kubernetes's cap of {cap} tasks while it had room for more"
                ),
                "set `max_pods` in the scheduler's `[schedulers.NAME]` table to change the cap",
            );
        }
        Ok(())
    }

    fn preempt(
        &mut self,
        cluster: &mut Cluster<'_>,
        attempt: Attempt,
        task: WorkId,
        candidate: &Candidate,
    ) -> Result<(), Mistake> {
        if let Some(tenant) = cluster.owner(task.job()) {
            self.tallies[tenant.id().index()].nominations += 1;
        }
        for victim in self.cycle.nominate(attempt, candidate) {
            let victim = cluster.agents()[candidate.node].tasks().find(|it| pod_id(*it) == victim);
            let victim = victim.expect("a bound pod is a task of its agent");
            cluster.preempt(victim, task, self.cycle.profile().grace_period)?;
        }
        Ok(())
    }

    /// No callback tells when a task that the scheduler does not know of leaves an agent.
    fn look_at_doubted(&mut self, cluster: &Cluster<'_>) {
        self.doubted.retain(|&node, before| {
            let free = cluster.agents()[node].free();
            let has_gained = !before.contains(free);
            if has_gained {
                self.cycle.note_room(node);
            }
            before.clone_from(free);
            !has_gained
        });
    }
}

/// A misspelt name would otherwise drop out of the scores unnoticed.
fn warn_of_absent_resources(profile: &Profile, cluster: &mut Cluster<'_>) {
    let usual = Profile::default().balanced;
    for name in profile.weights.keys().chain(&profile.balanced).filter(|it| !usual.contains(*it)) {
        if cluster.total(Room::All).get(name) == Scalar::ZERO {
            cluster.warn(
                format!("the scheduler is set to score `{name}`, which no agent has"),
                "in `weights` and `balanced`, use the agents' names, such as `cpus`, `mem` and `gpus`",
            );
        }
    }
}

impl Scheduler for Kubernetes {
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Mistake> {
        self.catch_up(cluster);
        self.look_at_doubted(cluster);
        while self.deciding.is_none() {
            let live = Live { cluster, jobs: &self.jobs, doubted: &self.doubted };
            let Some(attempt) = self.cycle.next_attempt(&live) else {
                break;
            };
            let (job, tenant, time) = self.jobs.take_decision_time(cluster, attempt.pod());
            let time = time + self.cycle.profile().decision_time;
            if time.is_zero() {
                self.conclude(cluster, attempt)?;
            } else {
                self.deciding = Some((attempt, tenant, cluster.now()));
                cluster.expect_progress(time);
                cluster.decide(job, time)?;
            }
        }
        let needs_timer = !self.has_timer && cluster.waiting_tenants().len() > 0;
        if let Some(due) = self.cycle.next_check().filter(|_| needs_timer) {
            cluster.set_timer(due - cluster.now(), 0);
            self.has_timer = true;
        }
        Ok(())
    }

    fn decided(&mut self, cluster: &mut Cluster<'_>, _: JobId) -> Result<(), Mistake> {
        self.catch_up(cluster);
        let Some((attempt, tenant, since)) = self.deciding.take() else {
            return Ok(());
        };
        self.tallies[tenant.index()].busy += cluster.now() - since;
        self.conclude(cluster, attempt)
    }

    fn timer(&mut self, cluster: &mut Cluster<'_>, _: u64) -> Result<(), Mistake> {
        self.catch_up(cluster);
        self.has_timer = false;
        self.cycle.wake_overdue();
        Ok(())
    }

    fn job_waiting(&mut self, cluster: &mut Cluster<'_>, job: JobId) -> Result<(), Mistake> {
        self.catch_up(cluster);
        self.jobs.queue_new_stages(cluster, job, &mut self.cycle);
        Ok(())
    }

    fn task_requeued(&mut self, cluster: &mut Cluster<'_>, task: WorkId) -> Result<(), Mistake> {
        self.catch_up(cluster);
        if let Some(spec) = self.jobs.spec(cluster, task, &mut self.cycle) {
            self.cycle.add_pods(Pods::new(pod_id(task), 1, spec));
        }
        Ok(())
    }

    fn job_ended(&mut self, cluster: &mut Cluster<'_>, job: JobId) -> Result<(), Mistake> {
        self.catch_up(cluster);
        self.jobs.forget(job);
        self.cycle.end_job(job.number());
        Ok(())
    }

    fn task_started(
        &mut self,
        cluster: &mut Cluster<'_>,
        task: &PlacedTask,
    ) -> Result<(), Mistake> {
        self.catch_up(cluster);
        let (pod, node) = (pod_id(task.task), task.agent.index());
        // A task with `start_on` stands on its agent without having been bound.
        if !self.cycle.nodes().is_bound(node, pod)
            && let Some(spec) = self.jobs.spec(cluster, task.task, &mut self.cycle)
        {
            self.cycle.add_bound_pod(pod, spec, node);
        }
        Ok(())
    }

    fn task_stopped(
        &mut self,
        cluster: &mut Cluster<'_>,
        task: &PlacedTask,
        _: TaskOutcome,
    ) -> Result<(), Mistake> {
        self.catch_up(cluster);
        self.cycle.remove_bound_pod(pod_id(task.task), task.agent.index());
        Ok(())
    }

    fn agent_changed(&mut self, cluster: &mut Cluster<'_>, id: AgentId) -> Result<(), Mistake> {
        self.catch_up(cluster);
        let (agent, max_pods) = (cluster.agent(id), self.cycle.profile().max_pods.get());
        if agent.is_active() {
            self.cycle.add_node(id.index(), amounts(&agent.total().firm()).iter(), max_pods);
        } else {
            self.cycle.close_node(id.index());
        }
        Ok(())
    }

    fn counters(&self, cluster: &Cluster<'_>, tenant: TenantId) -> Vec<Counter> {
        let mut tally = self.tallies.get(tenant.index()).copied().unwrap_or_default();
        if let Some((.., since)) = self.deciding.as_ref().filter(|(_, owner, _)| *owner == tenant) {
            tally.busy += cluster.now() - *since;
        }
        let length = cluster.now().as_secs_f64().max(f64::MIN_POSITIVE);
        vec![
            Counter::total("busyness", tally.busy.as_secs_f64() / length),
            Counter::total("nominations", tally.nominations as f64),
        ]
    }

    fn ignores(&self) -> Vec<Feature> {
        vec![Feature::Gangs, Feature::Weights, Feature::Quota, Feature::Order]
    }
}
