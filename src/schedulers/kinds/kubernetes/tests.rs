//! Sampling and backoff, which no transcript reaches, and the queue against a plain one.

use std::cell::Cell;
use std::cmp::Reverse;
use std::sync::Arc;

use super::lists::Lists;
use super::{Attempt, Decision, KubeScheduler, NodeId, PodId, PodSpec, Pods, Profile, best_nodes};
use crate::{Duration, Scalar, Stream, Time};

const SECOND: u64 = 1_000_000;

fn amounts(cpus: u64, mem: u64) -> [(&'static str, Scalar); 2] {
    [("cpus", cpus), ("mem", mem)].map(|(name, amount)| (name, Scalar::from_f64(amount as f64)))
}

fn spec(cycle: &mut KubeScheduler, cpus: u64, mem: u64) -> PodSpec {
    let request = cycle.request(amounts(cpus, mem));
    let (may_preempt, spreads, names_members) = (false, false, false);
    PodSpec { request, priority: 0, may_preempt, selector: None, spreads, names_members }
}

fn pod(job: u64, spec: PodSpec) -> Pods {
    Pods::new(PodId { job, task: 0 }, 1, Arc::new(spec))
}

/// The nodes that pass for each of three pods in turn. Node 1 is too small.
fn samples(nodes: usize, percentage: Option<i64>) -> [Vec<NodeId>; 3] {
    let percentage_of_nodes_to_score = percentage.map(|it| it.try_into().unwrap());
    let profile = Profile { percentage_of_nodes_to_score, ..Profile::default() };
    let mut cycle = KubeScheduler::new(profile, nodes);
    (0..nodes).for_each(|node| cycle.add_node(node, amounts(u64::from(node != 1), 1), 110));
    [0, 1, 2].map(|job| {
        let pods = pod(job, spec(&mut cycle, 1, 1));
        cycle.add_pods(pods);
        let attempt = cycle.next_attempt(&()).unwrap();
        match cycle.decide(&attempt, &(), 0) {
            Decision::Bind { passed, .. } => passed,
            _ => panic!("there is room"),
        }
    })
}

#[test]
fn samples_have_the_sizes_that_the_real_scheduler_took() {
    for (nodes, size) in [(90, 89), (120, 100), (300, 144), (1000, 420), (5000, 500), (8000, 400)] {
        assert_eq!(samples(nodes, None)[0].len(), size, "{nodes} nodes");
    }
    assert_eq!(samples(1000, Some(100))[0].len(), 999);
    assert_eq!(samples(1000, Some(1))[0].len(), 100);
}

#[test]
fn a_scan_begins_at_the_node_that_the_last_left_out() {
    let ends = samples(300, None).map(|passed| (passed[0], passed[143]));
    assert_eq!(ends, [(0, 144), (145, 288), (289, 133)]);
}

#[test]
fn a_pod_in_backoff_loses_to_one_of_lower_priority() {
    for (quiet, winner) in [(2, 0), (12, 9)] {
        let mut cycle = KubeScheduler::new(Profile::default(), 1);
        cycle.add_node(0, amounts(0, 1), 110);
        for (priority, failures) in [(9, 4), (0, 1)] {
            let pods = pod(priority as u64, PodSpec { priority, ..spec(&mut cycle, 1, 1) });
            cycle.add_pods(pods);
            for _ in 0..failures {
                cycle.note_room(0);
                assert!(cycle.next_attempt(&()).is_none());
            }
        }
        cycle.advance_to(Time::from_micros(quiet * SECOND));
        cycle.add_node(0, amounts(1, 1), 110);
        assert_eq!(cycle.next_attempt(&()).unwrap().pod().job, winner);
    }
}

#[test]
fn a_search_passes_over_thousands_of_pods_that_have_no_room() {
    let (mut cycle, mut lists) = (KubeScheduler::new(Profile::default(), 0), Lists::new());
    let mut list = None;
    for job in 0..5000 {
        // No two are alike, and half are large in cpus and half in memory.
        let (cpus, mem) = [(3 + job, 1), (1, 3 + job)][job as usize % 2];
        let (cpus, mem) = if job == 4321 { (2, 2) } else { (cpus, mem) };
        let last = lists.single(pod(job, spec(&mut cycle, cpus, mem)));
        list = lists.join(list, last);
    }
    let (room, tests) = (spec(&mut cycle, 2, 2), Cell::new(0));
    let fits = |pods: &Pods| {
        tests.set(tests.get() + 1);
        pods.spec.needs_no_more_than(&room)
    };
    assert_eq!(lists.find(list, &fits), Some(4321));
    assert!(tests.get() < 200, "{} pods were tested", tests.get());
}

/// The queue as the rules state it, with every woken pod tried against every node. It has a cycle
/// only to decide on one pod at a time, as if that were new.
struct Plain {
    cycle: KubeScheduler,
    pods: Vec<Waiting>,
    now: Time,
    entries: u64,
}

struct Waiting {
    pods: Pods,
    entered: u64,
    failures: u32,
    failed_at: Time,
    is_parked: bool,
}

impl Plain {
    fn enter(&mut self, pods: Pods, failures: u32) {
        self.entries += 1;
        let (entered, failed_at, is_parked) = (self.entries, self.now, failures > 0);
        self.pods.push(Waiting { pods, entered, failures, failed_at, is_parked });
    }

    fn wake(&mut self, test: impl Fn(&Waiting) -> bool) {
        self.pods.iter_mut().filter(|pod| test(pod)).for_each(|pod| pod.is_parked = false);
    }

    fn run(&mut self) -> Vec<Act> {
        let mut acts = Vec::new();
        let turn = |pod: &Waiting, now: Time| {
            let backoff = ((1 << pod.failures.min(9)) / 2).min(10);
            let end = (pod.failed_at.as_micros() / SECOND + backoff) * SECOND;
            ((end > now.as_micros()).then_some(end), Reverse(pod.pods.spec.priority), pod.entered)
        };
        loop {
            let woken = (0..self.pods.len()).filter(|index| !self.pods[*index].is_parked);
            let Some(next) = woken.min_by_key(|index| turn(&self.pods[*index], self.now)) else {
                return acts;
            };
            let Waiting { pods, failures, .. } = self.pods.remove(next);
            let (id, priority) = (pods.first, pods.spec.priority);
            let before = self.cycle.nodes().nominations().clone();
            self.cycle.add_pods(pods);
            let attempt = self.cycle.attempt_of(id).unwrap();
            acts.extend(act(&mut self.cycle, attempt));
            for (ended, node) in before {
                if self.cycle.nodes().nominations().get(&ended) != Some(&node) {
                    let other = self.pods.iter().find(|pod| pod.pods.first == ended);
                    let highest = other.map_or(priority, |pod| pod.pods.spec.priority);
                    self.wake(|pod| pod.pods.spec.priority <= highest);
                }
            }
            if let Some(parked) = self.cycle.attempt_of(id) {
                self.enter(parked.pods, failures + 1);
            }
        }
    }
}

/// A pod, its node, and its new victims unless it was bound.
type Act = (PodId, NodeId, Option<Vec<PodId>>);

fn act(cycle: &mut KubeScheduler, attempt: Attempt) -> Option<Act> {
    let pod = attempt.pod();
    match cycle.decide(&attempt, &(), 0) {
        Decision::Bind { passed, scores } => {
            let node = best_nodes(&passed, &scores)[0];
            cycle.bind(attempt, node);
            Some((pod, node, None))
        }
        Decision::Preempt(found) => {
            Some((pod, found[0].node, Some(cycle.nominate(attempt, &found[0]))))
        }
        Decision::Fail(_) => {
            cycle.park(attempt);
            None
        }
    }
}

#[test]
fn batches_decide_as_if_every_woken_pod_were_tried() {
    let (mut binds, mut preemptions) = (0, 0);
    for seed in 0..crate::testing::seed_count(12) {
        let mut random = Stream::new(seed, &[]);
        let [mut fast, cycle] = [(); 2].map(|()| KubeScheduler::new(Profile::default(), 6));
        let mut plain = Plain { cycle, pods: Vec::new(), now: Time::ZERO, entries: 0 };
        let even: Arc<[bool]> = (0..6).map(|node| node % 2 == 0).collect();
        let (mut nodes, mut bound) = (0, Vec::new());
        for step in 0..200 {
            let pause = [0, SECOND, 12 * SECOND, 200 * SECOND][random.below(4) as usize];
            let now = plain.now + Duration::from_micros(random.below(pause));
            plain.now = now;
            fast.advance_to(now);
            fast.wake_overdue();
            plain.wake(|pod| {
                (pod.failed_at.as_micros() + 300 * SECOND).next_multiple_of(30 * SECOND)
                    <= now.as_micros()
            });
            if nodes < 2 || nodes < 6 && random.chance(0.03) {
                let size = amounts(2 + random.below(5), 2 + random.below(5));
                fast.add_node(nodes, size, 4);
                plain.cycle.add_node(nodes, size, 4);
                let size = spec(&mut fast, size[0].1.to_f64() as u64, size[1].1.to_f64() as u64);
                plain.wake(|Waiting { pods: Pods { spec, .. }, .. }| {
                    let mut amounts = spec.request.amounts.iter();
                    amounts.all(|&(resource, amount)| amount <= size.request.amount(resource))
                        || spec.selector.is_some() && even[nodes]
                });
                nodes += 1;
            } else if !bound.is_empty() && random.chance(0.6) {
                let (pod, node) = bound.swap_remove(random.below(bound.len() as u64) as usize);
                fast.remove_bound_pod(pod, node);
                plain.cycle.remove_bound_pod(pod, node);
                plain.wake(|_| true);
            } else {
                let spec = Arc::new(PodSpec {
                    priority: random.below(1 + seed % 3) as i32,
                    may_preempt: random.chance(0.8),
                    selector: random.chance(0.3).then(|| even.clone()),
                    ..spec(&mut fast, 1 + random.below(4), 1 + random.below(4))
                });
                let count = 1 + random.below(3) as u32;
                fast.add_pods(Pods::new(PodId { job: step, task: 0 }, count, spec.clone()));
                for task in 0..count {
                    plain.enter(Pods::new(PodId { job: step, task }, 1, spec.clone()), 0);
                }
            }
            // At other times several events come before the scheduler's next turn.
            if random.chance(0.8) {
                let mut acts = Vec::new();
                while let Some(attempt) = fast.next_attempt(&()) {
                    acts.push(act(&mut fast, attempt).expect("it was forecast to succeed"));
                }
                assert_eq!(acts, plain.run(), "seed {seed}, step {step}");
                for (pod, node, victims) in acts {
                    *(if victims.is_some() { &mut preemptions } else { &mut binds }) += 1;
                    bound.extend(victims.is_none().then_some((pod, node)));
                }
            }
        }
    }
    assert!(binds > 500 && preemptions > 50, "{binds} binds, {preemptions} preemptions");
}
