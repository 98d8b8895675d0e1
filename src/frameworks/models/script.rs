//! `script`: sends the operations that the scenario lists, unchecked, one accept a step.

use std::collections::{BTreeMap, VecDeque};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::allocator::Capabilities;
use crate::engine::Time;
use crate::frameworks::model::{Builtin, Findings, NoSettings};
use crate::frameworks::{Context, Counter, Framework, ModelSettings, Plan};
use crate::machines::{Executor, Task};
use crate::master::{Offer, Operation};
use crate::record::OfferId;
use crate::resources::{Quantities, Reservation, Resources};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// What it does, in order. Each step is one accept of one agent's offers.
    steps: Vec<Step>,
    /// Hold offers until the next step can use them together. Default: false, it declines them.
    hold_offers: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
struct Step {
    /// Not before this time, at which the framework revives. Default: 0.
    #[serde(default)]
    at: Time,
    /// Only on this agent. Default: any.
    agent: Option<String>,
    /// Only on offers that hold at least these amounts. Default: any.
    #[serde(default)]
    needs: Quantities,
    /// The operations, each applied to what the earlier ones left.
    operations: Vec<Order>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(rename = "ScriptedOperation")]
struct Order {
    /// The operation.
    op: Verb,
    /// What to convert. Unreserved resources stand for the framework's own dynamic reservation.
    resources: Option<Resources>,
    /// The id of the volume. Default: `volume`.
    volume: Option<String>,
    /// Whether the volume is shared. Default: false.
    #[serde(default)]
    shared: bool,
    /// The disk to add to the volume or take from it, such as `"disk:512"`.
    by: Option<Quantities>,
    /// The job whose pending tasks to launch, whether or not they fit.
    job: Option<String>,
    /// How many of them. Default: all.
    tasks: Option<usize>,
    /// What the executor of a group holds.
    executor: Option<Resources>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verb {
    Reserve,
    Unreserve,
    CreateVolume,
    DestroyVolume,
    GrowVolume,
    ShrinkVolume,
    Launch,
    LaunchGroup,
}

pub struct Script {
    steps: VecDeque<Step>,
    holds_offers: bool,
    held: BTreeMap<OfferId, Offer>,
    groups: u64,
    failed_operations: u64,
}

impl Script {
    fn take_steps(&mut self, context: &mut Context<'_>) {
        while let Some(mut plan) = self.steps.front().and_then(|step| self.plan_for(context, step))
        {
            self.held
                .retain(|_, offer| (offer.agent(), offer.role()) != (plan.agent(), plan.role()));
            for order in self.steps.pop_front().iter().flat_map(|step| &step.operations) {
                self.add(context, &mut plan, order);
            }
            context.submit(plan);
            if let Some(next) = self.steps.front() {
                let pause = next.at - context.now();
                context.set_timer(pause, 0);
                context.expect_progress(pause);
            }
        }
        if !self.holds_offers || self.steps.is_empty() {
            std::mem::take(&mut self.held).values().for_each(|offer| context.decline(offer));
        }
    }

    fn plan_for(&self, context: &Context<'_>, step: &Step) -> Option<Plan> {
        let mut plans = BTreeMap::new();
        let is_usable = |offer: &&Offer| {
            step.at <= context.now()
                && step
                    .agent
                    .as_ref()
                    .is_none_or(|name| name == context.agent(offer.agent()).name())
        };
        for offer in self.held.values().filter(is_usable) {
            plans
                .entry((offer.agent(), offer.role()))
                .and_modify(|plan: &mut Plan| _ = plan.merge(offer))
                .or_insert_with(|| Plan::new(offer));
        }
        plans.into_values().find(|plan| plan.remaining().quantities().contains(&step.needs))
    }

    fn add(&mut self, context: &mut Context<'_>, plan: &mut Plan, order: &Order) {
        let given = order.resources.clone().unwrap_or_default();
        let own = given
            .reserve(Reservation::dynamic(context.role_name(plan.role()), context.principal()));
        let reserved = if given.reserved().is_empty() { own.clone() } else { given };
        let volume = || {
            reserved.clone().into_volume(order.volume.as_deref().unwrap_or("volume"), order.shared)
        };
        let amount = order.by.as_ref().map(|by| by.get("disk")).unwrap_or_default();
        let operation = match order.op {
            Verb::Reserve => Operation::Reserve(own),
            Verb::Unreserve => Operation::Unreserve(reserved),
            Verb::CreateVolume => Operation::Create(volume()),
            Verb::DestroyVolume => Operation::Destroy(volume()),
            Verb::GrowVolume => Operation::Grow(volume(), amount),
            Verb::ShrinkVolume => Operation::Shrink(volume(), amount),
            Verb::Launch => {
                for task in tasks_of(context, plan, order, plan.remaining().clone()) {
                    context.add(plan, Operation::Launch(task));
                }
                return;
            }
            Verb::LaunchGroup => {
                let wanted = order.executor.clone().unwrap_or_default();
                let resources =
                    plan.remaining().find(&wanted, Default::default()).unwrap_or(wanted);
                let tasks = tasks_of(context, plan, order, plan.remaining() - &resources);
                self.groups += 1;
                Operation::LaunchGroup(Executor::new(self.groups, resources), tasks)
            }
        };
        context.add(plan, operation);
    }
}

/// A task that does not fit in what is `left` asks for its bare request, and the master refuses it.
fn tasks_of(
    context: &mut Context<'_>,
    plan: &Plan,
    order: &Order,
    mut left: Resources,
) -> Vec<Task> {
    let jobs = context.jobs().iter().filter(|job| Some(job.kind()) == order.job.as_deref());
    let pending = jobs.flat_map(|job| {
        job.pending().map(move |work| (work, job.request(work).clone(), job.revocable()))
    });
    let chosen: Vec<_> = pending.take(order.tasks.unwrap_or(usize::MAX)).collect();
    let task = |(work, request, revocable): (_, Resources, _)| {
        let resources = left.find(&request, revocable).unwrap_or(request);
        left -= &(&resources - &resources.shared());
        context.task_for(work, plan.agent(), resources)
    };
    chosen.into_iter().filter_map(task).collect()
}

impl Framework for Script {
    fn subscribed(&mut self, context: &mut Context<'_>) {
        if let Some(pause) =
            self.steps.front().map(|step| step.at - context.now()).filter(|pause| !pause.is_zero())
        {
            context.set_timer(pause, 0);
            context.expect_progress(pause);
        }
    }

    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        self.held.extend(offers.iter().map(|offer| (offer.id(), offer.clone())));
        self.take_steps(context);
    }

    fn timer(&mut self, context: &mut Context<'_>, _: u64) {
        self.take_steps(context);
        context.revive();
    }

    fn offer_rescinded(&mut self, _: &mut Context<'_>, offer: OfferId) {
        self.held.remove(&offer);
    }

    fn operation_failed(&mut self, _: &mut Context<'_>, _: &str) {
        self.failed_operations += 1;
    }

    fn wants_offers(&self, context: &Context<'_>) -> bool {
        self.steps.front().is_some_and(|step| self.holds_offers || step.at <= context.now())
    }

    fn counters(&self, _: &Context<'_>) -> Vec<Counter> {
        vec![
            Counter::total("steps_left", self.steps.len() as f64),
            Counter::total("operations_failed", self.failed_operations as f64),
        ]
    }
}

impl Builtin for Script {
    const NAME: &'static str = "script";
    type Settings = Settings;
    type JobSettings = NoSettings;

    fn new(settings: &Settings) -> Self {
        let steps = settings.steps.iter().cloned().collect();
        Self {
            steps,
            holds_offers: settings.hold_offers,
            held: BTreeMap::new(),
            groups: 0,
            failed_operations: 0,
        }
    }

    fn default_settings(settings: &Settings) -> ModelSettings {
        let mut capabilities = Capabilities::RESERVATION_REFINEMENT;
        if settings.steps.iter().flat_map(|step| &step.operations).any(|order| order.shared) {
            capabilities |= Capabilities::SHARED_RESOURCES;
        }
        ModelSettings { capabilities, ..ModelSettings::default() }
    }

    fn check(settings: &Settings, findings: &mut Findings<'_, '_>) {
        let jobs: Vec<_> = findings.table.child("jobs", &mut Default::default()).keys().collect();
        for (number, step) in settings.steps.iter().enumerate() {
            for (index, order) in step.operations.iter().enumerate() {
                let place = format!("steps.{number}.operations.{index}");
                let launches = matches!(order.op, Verb::Launch | Verb::LaunchGroup);
                let keys = [
                    ("resources", order.resources.is_some(), !launches),
                    ("job", order.job.is_some(), launches),
                    ("executor", order.executor.is_some(), order.op == Verb::LaunchGroup),
                    (
                        "by",
                        order.by.is_some(),
                        matches!(order.op, Verb::GrowVolume | Verb::ShrinkVolume),
                    ),
                ];
                for (key, is_given, _) in
                    keys.into_iter().filter(|(_, is_given, is_needed)| is_given != is_needed)
                {
                    let (verb, remedy) =
                        if is_given { ("takes no", "remove it") } else { ("needs", "add it") };
                    findings.error(&place, format!("this operation {verb} `{key}`"), remedy);
                }
                if let Some(job) = order.job.as_deref().filter(|job| !jobs.contains(job)) {
                    findings.error(
                        &place,
                        format!("this framework has no job named `{job}`"),
                        format!("it has: {}", jobs.join(", ")),
                    );
                }
            }
        }
    }
}
