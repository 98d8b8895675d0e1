//! Fine-grained mode: each of Spark's tasks is a Mesos task, under an executor on each agent.

use std::collections::BTreeMap;

use super::settings::Settings;
use super::{Failures, executor_base, is_application_over, is_failure, sweep};
use crate::frameworks::models::support::find_beside;
use crate::frameworks::{Context, Counter, Framework, Plan, Retry, Stop};
use crate::machines::{Executor, TaskStatus};
use crate::master::{Offer, Operation};
use crate::record::{AgentId, JobId, RoleId, TaskId, TaskOutcome};

/// A container cannot mix roles, nor firm and revocable resources of one name.
type Place = (AgentId, RoleId, bool);

pub struct Fine {
    settings: Settings,
    failures: Failures,
    /// The executor that new tasks join in each place.
    current: BTreeMap<Place, Executor>,
    /// How many tasks each executor has, by its id.
    loads: BTreeMap<u64, u32>,
    tasks: BTreeMap<TaskId, (Place, u64)>,
    launched: u64,
}

impl Fine {
    pub fn new(settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            failures: Failures::default(),
            current: BTreeMap::new(),
            loads: BTreeMap::new(),
            tasks: BTreeMap::new(),
            launched: 0,
        }
    }

    fn place_one(&mut self, context: &mut Context<'_>, plan: &mut Plan) -> Option<()> {
        let agent = plan.agent();
        context.next_fit(plan)?;
        let cores = self.settings.executor_cores.unwrap_or(1);
        let own = executor_base(context, agent, cores, &self.settings);
        let (work, resources, place, executor) =
            context.jobs().distinct_tasks().find_map(|(job, work)| {
                let first = context.fit(plan, work)?;
                let others = plan.other_choices(job.request(work), job.revocable(), &own);
                [first].into_iter().chain(others.into_iter().flatten()).find_map(|resources| {
                    let place = (agent, plan.role(), !resources.revocable().is_empty());
                    let executor = self.current.get(&place).cloned().or_else(|| {
                        let left = plan.remaining() - &resources;
                        Some(Executor::new(self.launched, find_beside(&resources, &own, &left)?))
                    })?;
                    let is_valid =
                        !place.2 || (&resources + executor.resources()).validate().is_ok();
                    is_valid.then_some((work, resources, place, executor))
                })
            })?;
        let task = context.task_for(work, agent, resources)?;
        self.launched += u64::from(self.current.insert(place, executor.clone()).is_none());
        *self.loads.entry(executor.id()).or_default() += 1;
        self.tasks.insert(task.id(), (place, executor.id()));
        context.add(plan, Operation::Launch(task.executor(executor)));
        Some(())
    }
}

impl Framework for Fine {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        let settings = self.settings.clone();
        let plans = sweep(context, offers, &settings, |context, plan| {
            self.place_one(context, plan).is_some()
        });
        plans.into_iter().for_each(|plan| context.submit(plan));
    }

    fn work_queued(&mut self, context: &mut Context<'_>, _: JobId) {
        context.revive();
    }

    fn job_ended(&mut self, context: &mut Context<'_>, job: JobId) {
        self.failures.counts.remove(&job);
        if is_application_over(context, &self.settings) {
            for ((agent, ..), executor) in std::mem::take(&mut self.current) {
                context.shut_down_executor(agent, executor.id());
            }
        }
    }

    fn retry(&mut self, context: &mut Context<'_>, stop: &Stop) -> Retry {
        // To Spark a preempted task is a lost one, and a killed one is no failure.
        let is_lost = matches!(stop.outcome, TaskOutcome::Lost | TaskOutcome::Preempted);
        let counts = is_failure(stop.outcome) || (is_lost && stop.ran.is_some());
        let retry = counts.then(|| self.failures.judge(stop.work, stop.outcome, &self.settings));
        retry.flatten().unwrap_or_else(|| context.usual_retry(stop))
    }

    fn status(&mut self, context: &mut Context<'_>, status: &TaskStatus) {
        self.failures.fail_aborted_job(context);
        let Some(outcome) = status.outcome() else {
            return;
        };
        let Some((place, id)) = self.tasks.remove(&status.task) else {
            return;
        };
        let is_current = |fine: &Self| fine.current.get(&place).map(Executor::id) == Some(id);
        if is_current(self) && (is_failure(outcome) || outcome == TaskOutcome::Lost) {
            self.current.remove(&place);
        }
        let load = self.loads.remove(&id).unwrap_or(1) - 1;
        if load > 0 {
            self.loads.insert(id, load);
        } else if !is_current(self) {
            context.shut_down_executor(place.0, id);
        }
    }

    fn executor_exited(&mut self, _: &mut Context<'_>, _: AgentId, id: u64) {
        self.current.retain(|_, executor| executor.id() != id);
    }

    fn counters(&self, _: &Context<'_>) -> Vec<Counter> {
        vec![Counter::total("executors_launched", self.launched as f64)]
    }
}
