//! A framework that breaks the rules gets the answer that Mesos gives.

use std::sync::{Arc, Mutex};

use super::Trial;
use crate::Registry;
use crate::framework::{Context, Framework, NoSettings, Offer, Operation, Plan};

type Trick = fn(&mut Context<'_>, &Offer, &[Offer]);

/// Plays its trick on its first offer, and knows the offers that came before.
struct Rogue {
    trick: Option<Trick>,
    seen: Arc<Mutex<Vec<Offer>>>,
}

impl Framework for Rogue {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        let mut seen = self.seen.lock().unwrap();
        if let Some(trick) = self.trick.take_if(|_| context.name() == "f") {
            trick(context, &offers[0], &seen);
        }
        seen.extend_from_slice(offers);
    }
}

/// The framework `a` holds the first agent's offer when `f` gets the second's.
fn play(trick: Trick) -> Trial {
    let seen = Arc::<Mutex<_>>::default();
    let registry = Registry::default()
        .framework("rogue", move |_: &NoSettings| Rogue { trick: Some(trick), seen: seen.clone() });
    let text = "duration = 0.5\nagents.node = { count = 2, resources = 'cpus:2;disk:10' }\n\
                frameworks.a.kind = 'rogue'\nframeworks.f = { kind = 'rogue', jobs.j.resources = 'cpus:1' }";
    Trial::with(text, &registry)
}

fn launch(context: &mut Context<'_>, mut plan: Plan, resources: &str) {
    let task = context.bare_task(resources.parse().unwrap());
    context.add(&mut plan, Operation::Launch(task));
    context.submit(plan);
}

const INVALID_OFFERS: [(f64, &str, &str); 1] = [(0.0, "TASK_LOST", "REASON_INVALID_OFFERS")];

#[test]
fn a_launch_on_a_stale_or_repeated_offer_is_lost() {
    let stale = play(|context, offer, _| {
        context.decline(offer);
        context.decline(offer);
        let mut plan = Plan::new(offer);
        context.place_next(&mut plan).unwrap();
        context.submit(plan);
    });
    assert_eq!(stale.endings("f"), INVALID_OFFERS);
    assert_eq!((stale.number("offers.declined"), stale.number("tasks.pending")), (1.0, 1.0));
    let repeated = play(|context, offer, _| {
        let mut plan = Plan::new(offer);
        plan.merge(offer);
        launch(context, plan, "cpus:4");
    });
    assert_eq!(repeated.endings("f"), INVALID_OFFERS);
}

#[test]
fn another_frameworks_offer_cannot_be_used_and_is_spoilt() {
    let trial = play(|context, _, others| launch(context, Plan::new(&others[0]), "cpus:1"));
    assert_eq!(trial.endings("f"), INVALID_OFFERS);
    assert_eq!(trial.number("frameworks.a.allocated_share.final"), 0.0);
}

#[test]
fn killing_an_unknown_task_is_answered_by_reconciliation() {
    let trial = play(|context, offer, _| {
        let never_launched = context.bare_task(offer.resources().clone()).id();
        context.finish(never_launched);
        context.shut_down_executor(offer.agent(), 7);
        context.kill(never_launched);
    });
    assert_eq!(trial.endings("f"), [(0.0, "TASK_LOST", "REASON_RECONCILIATION")]);
}

#[test]
fn a_task_larger_than_its_offer_is_an_error() {
    let trial = play(|context, offer, _| launch(context, Plan::new(offer), "cpus:2.01"));
    assert_eq!(trial.endings("f"), [(0.0, "TASK_ERROR", "REASON_TASK_INVALID")]);
    assert_eq!(trial.number("frameworks.f.allocated_share.final"), 0.0);
}

#[test]
fn a_bad_operation_is_dropped_and_spares_the_rest() {
    let trial = play(|context, offer, _| {
        let mut plan = Plan::new(offer);
        context.add(&mut plan, Operation::Unreserve(offer.resources().clone()));
        context.add(&mut plan, Operation::Destroy("disk:5".parse().unwrap()));
        launch(context, plan, "cpus:2");
    });
    assert_eq!(trial.times("f", "OPERATION_ERROR").len(), 2);
    assert_eq!(trial.sizes(), ["cpus:2"]);
}
