//! The tasks of a run's jobs as pods.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{KubeScheduler, PodId, PodSpec, Pods};
use crate::schedulers::{
    Cluster, Duration, Job, JobId, Quantities, Resources, Scalar, TenantId, WorkId,
};

#[derive(Default)]
pub(super) struct Jobs {
    /// Those that have not ended, by their number.
    known: FxHashMap<u64, KnownJob>,
    /// The selector of each table of jobs that has constraints.
    selectors: FxHashMap<(TenantId, String), Arc<[bool]>>,
    /// Equal selectors are shared, since the queue tells them apart by their address.
    distinct_selectors: FxHashSet<Arc<[bool]>>,
}

struct KnownJob {
    id: JobId,
    tenant: TenantId,
    stages: SmallVec<[KnownStage; 1]>,
    has_been_decided_on: bool,
}

#[derive(Default)]
struct KnownStage {
    spec: Option<Arc<PodSpec>>,
    is_queued: bool,
}

pub(super) fn pod_id(task: WorkId) -> PodId {
    PodId { job: task.job().number(), task: task.index() }
}

/// The scalars, and for ranges and sets the number of their members.
pub(super) fn amounts(resources: &Resources) -> Quantities {
    let mut amounts = resources.quantities();
    for entry in resources.entries().filter(|entry| entry.value.as_scalar().is_none()) {
        let count = amounts.get(entry.name) + entry.value.measure();
        amounts.set(entry.name, count.min(Scalar::LARGEST));
    }
    amounts
}

impl Jobs {
    pub fn job<'a>(&self, cluster: &'a Cluster<'_>, number: u64) -> Option<&'a Job> {
        let known = self.known.get(&number)?;
        cluster.tenant(known.tenant).jobs().job(known.id)
    }

    pub fn task(&self, cluster: &Cluster<'_>, pod: PodId) -> Option<WorkId> {
        self.job(cluster, pod.job)?.task(pod.task)
    }

    pub fn forget(&mut self, job: JobId) {
        self.known.remove(&job.number());
    }

    /// Queues the tasks of the job's stages that have become runnable since the last call.
    pub fn queue_new_stages(
        &mut self,
        cluster: &Cluster<'_>,
        id: JobId,
        cycle: &mut KubeScheduler,
    ) {
        for (first, count) in cluster.job(id).into_iter().flat_map(Job::never_placed) {
            let stage = self.stage(cluster, first);
            if stage.is_some_and(|stage| !std::mem::replace(&mut stage.is_queued, true))
                && let Some(spec) = self.spec(cluster, first, cycle)
            {
                cycle.add_pods(Pods::new(pod_id(first), count, spec));
            }
        }
    }

    /// The job and the tenant of a waiting pod, and the tenant's time to decide on it. The time for
    /// the job itself is taken only once.
    pub fn take_decision_time(
        &mut self,
        cluster: &Cluster<'_>,
        pod: PodId,
    ) -> (JobId, TenantId, Duration) {
        let job = self.known.get_mut(&pod.job).expect("the pods of ended jobs are dropped");
        let mut time = cluster.decision_time(job.id, 1);
        if std::mem::replace(&mut job.has_been_decided_on, true) && !time.is_zero() {
            time = time - cluster.decision_time(job.id, 0);
        }
        (job.id, job.tenant, time)
    }

    /// `None` if the task's job has ended.
    pub fn spec(
        &mut self,
        cluster: &Cluster<'_>,
        task: WorkId,
        cycle: &mut KubeScheduler,
    ) -> Option<Arc<PodSpec>> {
        if let Some(spec) = &self.stage(cluster, task)?.spec {
            return Some(spec.clone());
        }
        let (job, tenant) = (cluster.job(task.job())?, cluster.owner(task.job())?.id());
        let request = job.request(task);
        let spec = PodSpec {
            request: cycle.request(amounts(request).iter()),
            priority: job.priority(),
            may_preempt: cycle.profile().preemption,
            selector: job.has_constraints().then(|| self.selector(cluster, tenant, job)),
            spreads: job.has_spread_constraints(),
            names_members: request.entries().any(|it| it.value.as_scalar().is_none()),
        };
        Some(self.stage(cluster, task)?.spec.insert(Arc::new(spec)).clone())
    }

    fn stage(&mut self, cluster: &Cluster<'_>, task: WorkId) -> Option<&mut KnownStage> {
        let (id, tenant) = (task.job(), cluster.owner(task.job())?);
        let stage = tenant.jobs().job(id)?.stage_of(task);
        let new = || KnownJob {
            id,
            tenant: tenant.id(),
            stages: SmallVec::new(),
            has_been_decided_on: false,
        };
        let stages = &mut self.known.entry(id.number()).or_insert_with(new).stages;
        stages.resize_with(stages.len().max(stage + 1), KnownStage::default);
        stages.get_mut(stage)
    }

    /// The agents that the job's constraints allow while none of its tasks is placed.
    fn selector(&mut self, cluster: &Cluster<'_>, tenant: TenantId, job: &Job) -> Arc<[bool]> {
        let compute = || {
            let agents = cluster.agents().iter();
            let selects =
                agents.map(|it| job.unmet_constraints(it.info()).all(|(_, may_change)| may_change));
            let selector: Arc<[bool]> = selects.collect();
            let shared = self.distinct_selectors.get(&selector).cloned().unwrap_or(selector);
            self.distinct_selectors.insert(shared.clone());
            shared
        };
        self.selectors.entry((tenant, job.kind().into())).or_insert_with(compute).clone()
    }
}
