//! On seeded random scenarios, causes add up to each wait and do not depend on how they are found.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::load;
use crate::engine::Time;
use crate::explain::cause::Split;
use crate::explain::waits::{Following, Waits};
use crate::explain::watch;
use crate::record::{Attempt, JobId, Observer, Record};
use crate::scenario::Scenario;
use crate::simulation::tests::random::{Mix, random_scenario};
use crate::simulation::tests::schedulers::{SCHEDULERS, under};
use crate::simulation::{RunOptions, Simulation, run};

fn seeds() -> u64 {
    crate::testing::seed_count(40)
}
const EVERY_TASK: Following = Following { jobs: 0..u64::MAX, task: None };

/// Half of them are cut off while work waits.
fn scenario_of(seed: u64) -> (Scenario, String) {
    scenario_under("kind = 'mesos'", seed)
}

fn scenario_under(scheduler: &str, seed: u64) -> (Scenario, String) {
    let mut text = under(scheduler, &random_scenario(seed, Mix::EVERYTHING));
    if seed % 2 == 1 {
        text = format!("duration = 77.7\n{text}");
    }
    let mut scenario = load(&text);
    scenario.metrics.series_points = 0;
    (scenario, text)
}

/// The time for which each task was queued and not running, from the plain records alone.
#[derive(Default)]
struct Stopwatch {
    since: BTreeMap<(JobId, u32), Time>,
    waited: BTreeMap<(JobId, u32), u128>,
}

impl Stopwatch {
    fn stop(&mut self, now: Time, is_over: impl Fn(&(JobId, u32)) -> bool) {
        for (work, since) in self.since.iter().filter(|(work, _)| is_over(work)) {
            *self.waited.entry(*work).or_default() += u128::from((now - *since).as_micros());
        }
        self.since.retain(|work, _| !is_over(work));
    }
}

impl Observer for Stopwatch {
    fn observe(&mut self, now: Time, record: &Record<'_>) {
        match *record {
            Record::TasksQueued { job, first, count, .. } => {
                self.since.extend((first..first + count).map(|task| ((job, task), now)));
            }
            Record::TaskStarted { job, task, .. } => self.stop(now, |work| *work == (job, task)),
            Record::TaskStopped { attempt: &Attempt { job, task, .. }, requeued, .. } => {
                self.stop(now, |work| *work == (job, task));
                self.since.extend(requeued.then_some(((job, task), now)));
            }
            Record::JobEnded { job, .. } => self.stop(now, |work| work.0 == job),
            _ => {}
        }
    }
}

fn splits(waits: &Waits) -> Vec<((JobId, u32), &Split)> {
    waits.followed.iter().map(|(work, account)| (*work, &account.split)).collect()
}

#[test]
fn causes_add_up_to_the_wait_of_every_task_and_probes_change_no_digest() {
    let causes = causes_that_add_up((0..seeds()).map(scenario_of));
    assert!(causes.len() >= 12, "the scenarios are too tame: {causes:?}");
}

#[test]
fn causes_add_up_under_every_scheduler() {
    let schedulers = SCHEDULERS.iter().cycle();
    let scenarios = schedulers.zip(0..2 * seeds()).map(|(keys, seed)| scenario_under(keys, seed));
    let causes = causes_that_add_up(scenarios);
    for cause in ["queued", "deciding", "conflict", "backoff", "cluster_full"] {
        assert!(causes.contains(cause), "the scenarios are too tame: {causes:?}");
    }
}

fn causes_that_add_up(
    scenarios: impl Iterator<Item = (Scenario, String)>,
) -> BTreeSet<&'static str> {
    let mut causes = BTreeSet::new();
    for (scenario, text) in scenarios {
        let stopwatch = Rc::new(RefCell::new(Stopwatch::default()));
        let options = RunOptions { observer: Some(stopwatch.clone()), ..RunOptions::default() };
        let plain = run(&scenario, options).unwrap();
        stopwatch.borrow_mut().stop(plain.end, |_| true);
        let (probed, waits) = watch(&scenario, EVERY_TASK, RunOptions::default()).unwrap();
        assert_eq!((plain.digest, plain.summary), (probed.digest, probed.summary), "{text}");

        let totals = splits(&waits).into_iter().map(|(work, split)| (work, split.total()));
        assert_eq!(totals.collect::<BTreeMap<_, _>>(), stopwatch.borrow().waited, "{text}");
        let (mut of_tasks, mut of_frameworks) = (Split::default(), Split::default());
        splits(&waits).iter().for_each(|(_, split)| of_tasks.add_all(split));
        waits.accounts.values().for_each(|account| of_frameworks.add_all(&account.split));
        assert_eq!(of_tasks, of_frameworks, "{text}");
        causes.extend(of_tasks.iter().map(|(blame, _)| blame.reason.cause()));
    }
    causes
}

#[test]
fn skipping_idle_cycles_moves_no_microsecond_to_another_cause() {
    for seed in 0..seeds() {
        let (scenario, text) = scenario_of(seed);
        let [skipping, running] = [false, true].map(|runs_idle_cycles| {
            let options = RunOptions { runs_idle_cycles, ..RunOptions::default() };
            watch(&scenario, EVERY_TASK, options).unwrap().1
        });
        assert!(splits(&skipping) == splits(&running), "seed {seed}\n{text}");
    }
}

#[test]
fn looking_only_at_what_changed_finds_what_looking_at_every_agent_finds() {
    let touch_all = Record::Operation {
        action: "",
        agent: None,
        role: None,
        status: 0,
        offers_rescinded: 0,
        attempt: 1,
        message: "",
    };
    for seed in 0..seeds() {
        let (scenario, text) = scenario_of(seed);
        let thorough = Rc::new(RefCell::new(Waits::new(&scenario, EVERY_TASK)));
        let mut probe = |simulation: &Simulation<'_>, until| {
            thorough.borrow_mut().observe(simulation.master().now(), &touch_all);
            thorough.borrow_mut().look(simulation, until);
        };
        let options = RunOptions {
            observer: Some(thorough.clone()),
            probe: Some(&mut probe),
            ..RunOptions::default()
        };
        let end = run(&scenario, options).unwrap().end;
        thorough.borrow_mut().finish(end);
        let (_, quick) = watch(&scenario, EVERY_TASK, RunOptions::default()).unwrap();
        for (quick, thorough) in splits(&quick).iter().zip(splits(&thorough.borrow())) {
            assert_eq!(*quick, thorough, "seed {seed}\n{text}");
        }
    }
}
