//! `balloon`: one task on a whole offer, whose memory grows until it finishes or is killed.

use schemars::JsonSchema;
use serde::Deserialize;

use super::pool::Pool;
use super::support::{Megabytes, refuse_keys};
use crate::engine::Duration;
use crate::frameworks::model::Builtin;
use crate::frameworks::{
    Context, Findings, Framework, GrantSize, JobRules, ModelSettings, Plan, Site,
};
use crate::machines::{Executor, Task, TaskStatus, WorkId};
use crate::master::{Offer, Operation};
use crate::record::{AgentId, JobOutcome, OfferId, TaskId};
use crate::resources::{Resources, Revocable, Scalar};

/// The longest that a balloon grows, in seconds.
const MOST_STEPS: i64 = 100_000;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The part of the offer's memory that goes to the executor. Default: 64 MB.
    executor_memory: Megabytes,
}

impl Default for Settings {
    fn default() -> Self {
        Self { executor_memory: Megabytes::new(64) }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JobSettings {
    /// The memory to which a task grows; without a `duration` it then finishes. Default: its `mem`.
    balloon_limit: Option<Megabytes>,
    /// The memory that it takes each second. Default: 64 MB.
    growth: Megabytes,
}

impl Default for JobSettings {
    fn default() -> Self {
        Self { balloon_limit: None, growth: Megabytes::new(64) }
    }
}

pub struct Balloon {
    executor_memory: Scalar,
    task: Option<TaskId>,
    unanswered: Pool,
}

fn inflate(task: Task, asked: Scalar, settings: &JobSettings) -> Task {
    let (limit, growth) =
        (settings.balloon_limit.map_or(asked, |limit| limit.0).milli(), settings.growth.0.milli());
    let steps = ((limit + growth - 1) / growth).min(MOST_STEPS);
    let whole = task.resources().quantities();
    let step = |second: i64| {
        let mut used = whole.clone();
        used.set("mem", Scalar::from_milli(limit.min(growth * (second + 1))));
        (Duration::from_secs(second as u64), used)
    };
    let run_time =
        task.run_time().or(settings.balloon_limit.map(|_| Duration::from_secs(steps as u64)));
    task.runs_for(run_time).usage((0..steps.max(1)).map(step).collect())
}

impl Balloon {
    fn launch(
        &mut self,
        context: &mut Context<'_>,
        plan: &mut Plan,
        work: WorkId,
    ) -> Option<TaskId> {
        let offered = plan.remaining().firm();
        if offered.scalar("mem") <= self.executor_memory {
            context.end_job(work.job(), JobOutcome::Failed);
            return None;
        }
        let job = context.jobs().job(work.job())?;
        let (mut request, settings) =
            (job.request(work).clone(), job.settings::<JobSettings>()?.clone());
        let (asked, memory) = (request.scalar("mem"), offered.scalar("mem") - self.executor_memory);
        request.set_scalar("cpus", offered.scalar("cpus"));
        request.set_scalar("mem", memory);
        let resources = offered.find(&request, Revocable::Never).filter(|_| asked <= memory)?;
        let mut own = Resources::default();
        own.set_scalar("mem", self.executor_memory);
        let own = (&offered - &resources).find(&own, Revocable::Never)?;

        let task = context.task_for(work, plan.agent(), resources)?;
        let (id, executor) = (task.id(), Executor::new(task.id().number(), own));
        let task = inflate(task, asked, &settings).executor(executor.idle_timeout(Duration::ZERO));
        context.add(plan, Operation::Launch(task));
        Some(id)
    }
}

impl Framework for Balloon {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        for (index, offer) in offers.iter().enumerate() {
            if self.task.is_some() {
                return self.unanswered.hold(context.now(), &offers[index..]);
            }
            let mut plan = Plan::new(offer);
            self.task =
                context.next_fit(&plan).and_then(|work| self.launch(context, &mut plan, work));
            context.submit(plan);
        }
    }

    fn offer_rescinded(&mut self, context: &mut Context<'_>, offer: OfferId) {
        self.unanswered.forget(context.now(), offer);
    }

    /// The real framework stops here, and its offers go back with no filter.
    fn status(&mut self, context: &mut Context<'_>, status: &TaskStatus) {
        if self.task.take_if(|task| *task == status.task && status.state.is_over()).is_some() {
            self.unanswered.decline(context, Duration::ZERO, |_| true);
        }
    }

    fn unsuitable_agents(&self, context: &Context<'_>, _: WorkId) -> Vec<AgentId> {
        context.agents().filter(|_| self.task.is_some()).collect()
    }

    fn wants_offers(&self, context: &Context<'_>) -> bool {
        self.task.is_some() || context.jobs().has_pending()
    }
}

impl Builtin for Balloon {
    const NAME: &'static str = "balloon";
    const STATES_USAGE: bool = true;
    type Settings = Settings;
    type JobSettings = JobSettings;

    fn new(settings: &Settings) -> Self {
        Self {
            executor_memory: settings.executor_memory.0,
            task: None,
            unanswered: Pool::default(),
        }
    }

    fn default_settings(_: &Settings) -> ModelSettings {
        ModelSettings { suppress: true, ..ModelSettings::default() }
    }

    fn footprint(settings: &Settings, request: &Resources, site: Site<'_>) -> Option<GrantSize> {
        // An offer with no memory beyond the executor's fails the job.
        let own = request.scalar("mem").max(Megabytes::new(1).0);
        let mut whole = request.clone();
        whole.set_scalar("mem", own + settings.executor_memory.0);
        (!site.has_grant).then(|| whole.into())
    }

    fn check(_: &Settings, findings: &mut Findings<'_, '_>) {
        refuse_keys(
            findings,
            &["executor", "revocable"],
            "a balloon takes the firm part of an offer, less `executor_memory`",
        );
    }

    fn check_job(_: &Settings, job: &JobSettings, _: &JobRules, findings: &mut Findings<'_, '_>) {
        refuse_keys(
            findings,
            &["usage", "revocable"],
            "a balloon grows on the firm part of an offer",
        );
        let growth = job.growth.0.milli();
        if growth == 0
            || job.balloon_limit.is_some_and(|limit| limit.0.milli() / growth >= MOST_STEPS)
        {
            findings.error(
                "growth",
                format!("the balloon would grow for {MOST_STEPS} s or more"),
                "raise `growth`, or lower `balloon_limit`",
            );
        }
    }
}
