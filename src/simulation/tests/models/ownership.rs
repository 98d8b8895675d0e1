//! A call that names another framework's task or job stops the run.

use std::sync::{Arc, OnceLock};

use crate::framework::{
    Context, Framework, JobOutcome, NoSettings, Offer, Plan, Retry, TaskId, TaskOutcome, WorkId,
};
use crate::simulation::tests::problems_with;
use crate::{Duration, Registry};

type Launch = (TaskId, WorkId);
type Act = fn(&mut Context<'_>, Launch, Launch);

/// Launches its one task. At 10 s the framework `f` acts on the launch of `a` and its own.
struct Meddler {
    act: Act,
    launches: Arc<[OnceLock<Launch>; 2]>,
}

impl Framework for Meddler {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        for mut plan in offers.iter().map(Plan::new) {
            if let Some(work) = context.next_fit(&plan) {
                let task = context.place(&mut plan, work).unwrap();
                self.launches[usize::from(context.name() == "f")].get_or_init(|| (task, work));
            }
            context.submit(plan);
        }
    }

    fn subscribed(&mut self, context: &mut Context<'_>) {
        if context.name() == "f" {
            context.set_timer(Duration::from_secs(10), 0);
        }
    }

    fn timer(&mut self, context: &mut Context<'_>, _: u64) {
        let [other, own] = self.launches.each_ref().map(|launch| *launch.get().unwrap());
        (self.act)(context, other, own);
    }
}

fn problems(other_runs_for: u32, act: Act) -> String {
    let launches = Arc::<[_; 2]>::default();
    let make = move |_: &NoSettings| Meddler { act, launches: launches.clone() };
    let text = format!(
        "agents.node = {{ count = 2, resources = 'cpus:1' }}
        frameworks.a = {{ kind = 'm', jobs.j = {{ resources = 'cpus:1', duration = {other_runs_for} }} }}
        frameworks.f = {{ kind = 'm', jobs.j = {{ resources = 'cpus:1', duration = 20 }} }}"
    );
    problems_with(&text, &Registry::default().framework("m", make))
}

#[test]
fn naming_what_is_anothers_is_an_error_until_that_has_ended() {
    let cases: [(&str, &str, Act); 11] = [
        ("preempt", "task", |context, other, own| context.preempt(other.0, own.1, "test")),
        ("preempt", "job", |context, other, own| context.preempt(own.0, other.1, "test")),
        ("finish", "task", |context, other, _| context.finish(other.0)),
        ("forfeit", "job", |context, other, _| context.forfeit(other.1)),
        ("give_up", "job", |context, other, _| context.give_up(other.1)),
        ("unassign", "job", |context, other, _| context.unassign(other.1)),
        ("save_progress", "job", |context, other, _| context.save_progress(other.1)),
        ("write_off", "job", |context, other, _| context.write_off(other.1, |_, _| Retry::Never)),
        ("end", "job", |context, other, _| _ = context.end(other.1, TaskOutcome::Failed, None)),
        ("end_job", "job", |context, other, _| context.end_job(other.1.job(), JobOutcome::Failed)),
        ("set_time_alone", "job", |context, other, _| {
            context.set_time_alone(other.1.job(), Duration::ZERO)
        }),
    ];
    for (call, what, act) in cases {
        let expected = format!(
            "the framework `f` stopped the run at 10 s: `{call}` was called with a {what} of the \
             framework `a`"
        );
        let found = problems(20, act);
        assert!(found.contains(&expected), "{call}: {found}");
        assert_eq!(problems(5, act), "", "{call}");
    }
}

#[test]
fn a_launched_task_cannot_be_ended_as_if_it_ran_inside_a_worker() {
    let found = problems(20, |context, _, own| _ = context.end(own.1, TaskOutcome::Failed, None));
    assert!(found.contains("`end` was called with a launched task"), "{found}");
}
