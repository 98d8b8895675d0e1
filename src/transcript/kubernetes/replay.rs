//! Driving the scheduling cycle by a transcript, and comparing what it decides.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use super::line::{self, Init, Labels, Line, Outcome};
use crate::engine::{Duration, Time};
use crate::input::excerpt;
use crate::schedulers::kubernetes::{
    Attempt, Decision, Failure, KubeScheduler, NodeId, PodId, PodSpec, Pods, Profile, Strategy,
    best_nodes,
};
use crate::transcript::Stop;
use crate::transcript::difference::differs;

/// A recording waits out every backoff before its next step.
const STEP: Duration = Duration::from_secs(60);

pub struct Replay<'a> {
    scheduler: KubeScheduler,
    now: Time,
    /// All nodes of the transcript in the order in which it adds them, and how many it has added.
    nodes: Vec<&'a line::Node>,
    nodes_added: usize,
    node_ids: BTreeMap<&'a str, NodeId>,
    selectors: BTreeMap<&'a Labels, Arc<[bool]>>,
    /// Each pod is a job of its own, with its index here as the number.
    pods: IndexMap<&'a str, Whereabouts>,
    /// The pods whose attempts must follow the latest step, in this order.
    due: VecDeque<&'a str>,
}

#[derive(Clone, Copy)]
enum Whereabouts {
    Queued,
    Bound(NodeId),
    Gone,
}

impl<'a> Replay<'a> {
    pub fn new(init: &Init, lines: impl Iterator<Item = &'a Line>) -> Self {
        let weights = init.weights.iter();
        let profile = Profile {
            strategy: match init.strategy {
                line::Strategy::LeastAllocated => Strategy::LeastAllocated,
                line::Strategy::MostAllocated => Strategy::MostAllocated,
            },
            weights: weights.map(|(of, weight)| (of.name().into(), *weight)).collect(),
            balanced: init.balanced.iter().map(|resource| resource.name().into()).collect(),
            ..Profile::default()
        };
        let nodes = lines.filter_map(|line| match line {
            Line::AddNode(node) => Some(node),
            _ => None,
        });
        let nodes: Vec<_> = nodes.collect();
        Self {
            scheduler: KubeScheduler::new(profile, nodes.len()),
            now: Time::ZERO,
            nodes,
            nodes_added: 0,
            node_ids: BTreeMap::new(),
            selectors: BTreeMap::new(),
            pods: IndexMap::new(),
            due: VecDeque::new(),
        }
    }

    pub fn apply(&mut self, line: &'a Line) -> Result<(), Stop> {
        match line {
            Line::Init(_) => Err(Stop::Invalid("`init` can come only once".into())),
            Line::AddNode(node) => self.step(&node.woken, |replay| replay.add_node(node)),
            Line::AddPod(pod) => self.step(std::slice::from_ref(&pod.pod), |it| it.add_pod(pod)),
            Line::RemovePod { pod, woken } => self.step(woken, |replay| replay.remove_pod(pod)),
            Line::Attempt(attempt) => self.attempt(attempt),
            Line::Check { nominated, terminating } => self.check(nominated, terminating),
        }
    }

    fn step(
        &mut self,
        woken: &'a [String],
        change: impl FnOnce(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        compare("the list of pods left to try before this line", &[""; 0][..], &self.woken())?;
        self.now = self.now + STEP;
        self.scheduler.advance_to(self.now);
        change(self)?;
        self.due = woken.iter().map(String::as_str).collect();
        compare("`woken`", woken, &self.woken())
    }

    fn add_node(&mut self, node: &'a line::Node) -> Result<(), Stop> {
        if self.node_ids.insert(&node.node, self.nodes_added).is_some() {
            return Err(format!("the node `{}` is already there", excerpt(&node.node)).into());
        }
        self.scheduler.add_node(self.nodes_added, node.amounts.stated(), node.pods);
        self.nodes_added += 1;
        Ok(())
    }

    fn add_pod(&mut self, pod: &'a line::Pod) -> Result<(), Stop> {
        let (index, earlier) = self.pods.insert_full(&pod.pod, Whereabouts::Queued);
        if let Some(Whereabouts::Queued | Whereabouts::Bound(_)) = earlier {
            return Err(format!("the pod `{}` is already there", excerpt(&pod.pod)).into());
        }
        let matches = |node: &&line::Node| {
            pod.selector.iter().all(|(label, value)| node.labels.get(label) == Some(value))
        };
        let selector = (!pod.selector.is_empty()).then(|| {
            let known = self.selectors.entry(&pod.selector);
            known.or_insert_with(|| self.nodes.iter().map(matches).collect()).clone()
        });
        let spec = PodSpec {
            request: self.scheduler.request(pod.amounts.stated()),
            priority: pod.priority,
            may_preempt: pod.preempts.unwrap_or(true),
            selector,
            spreads: false,
            names_members: false,
        };
        self.scheduler.add_pods(Pods::new(pod_id(index), 1, Arc::new(spec)));
        Ok(())
    }

    fn remove_pod(&mut self, name: &str) -> Result<(), Stop> {
        let index = self.index_of(name)?;
        match std::mem::replace(&mut self.pods[index], Whereabouts::Gone) {
            Whereabouts::Bound(node) => self.scheduler.remove_bound_pod(pod_id(index), node),
            Whereabouts::Queued => drop(self.scheduler.attempt_of(pod_id(index))),
            Whereabouts::Gone => return Err(format!("`{}` is gone already", excerpt(name)).into()),
        }
        self.scheduler.end_job(pod_id(index).job);
        Ok(())
    }

    fn attempt(&mut self, recorded: &line::Attempt) -> Result<(), Stop> {
        let index = self.index_of(&recorded.pod)?;
        if !recorded.extra {
            compare("the pod that is tried next", &recorded.pod, &self.due.pop_front())?;
        }
        let Some(attempt) = self.scheduler.attempt_of(pod_id(index)) else {
            return Err(format!("`{}` is not waiting", excerpt(&recorded.pod)).into());
        };
        // A run passes over the attempts that it expects to fail, so that forecast is checked too.
        let would_succeed = self.scheduler.would_succeed(&attempt, &());
        let decision = self.scheduler.decide(&attempt, &(), 0);
        compare("`result`", &recorded.result, &outcome(&decision))?;
        let succeeds = matches!(recorded.result, Outcome::Bound | Outcome::Nominated);
        compare("whether the pod is bound or nominated", &succeeds, &would_succeed)?;
        if recorded.result != Outcome::Bound {
            compare("`reasons`", &recorded.reasons, &self.reasons(&attempt))?;
        }
        match decision {
            Decision::Bind { passed, scores } => {
                let named = passed.iter().zip(&scores);
                let named = named.map(|(node, it)| (self.node_name(*node), [it.fit, it.balance]));
                compare_by_node("`scores`", &recorded.scores, &named.collect())?;
                let best = best_nodes(&passed, &scores).into_iter();
                let best = sorted(best.map(|node| self.node_name(node)));
                compare("`best`", &recorded.best, &best)?;
                let Some(node) = recorded.node.as_deref().filter(|node| best.contains(node)) else {
                    let ours = format!("one of {}", json(&best));
                    return Err(differs("`node`", json(&recorded.node), ours));
                };
                self.pods[index] = Whereabouts::Bound(self.node_ids[node]);
                self.scheduler.bind(attempt, self.node_ids[node]);
            }
            Decision::Preempt(candidates) => {
                let names = |pods: &[PodId]| pods.iter().map(|pod| self.pod_name(*pod)).collect();
                let named =
                    candidates.iter().map(|it| (self.node_name(it.node), names(&it.victims)));
                let named: BTreeMap<_, Vec<_>> = named.collect();
                compare_by_node("`candidates`", &recorded.candidates, &named)?;
                let node = self.node_name(candidates[0].node);
                compare("`node`", &recorded.node, node)?;
                compare("`victims`", &recorded.victims, &sorted(named[node].iter().copied()))?;
                self.scheduler.nominate(attempt, &candidates[0]);
            }
            Decision::Fail(_) => self.scheduler.park(attempt),
        }
        Ok(())
    }

    fn check(&self, nominated: &Labels, terminating: &[String]) -> Result<(), Stop> {
        let nodes = self.scheduler.nodes();
        let ours = nodes.nominations().iter();
        let ours = ours.map(|(pod, node)| (self.pod_name(*pod), self.node_name(*node)));
        compare("`nominated`", nominated, &ours.collect::<BTreeMap<_, _>>())?;
        let ours = sorted(nodes.terminating().map(|pod| self.pod_name(pod)));
        compare("`terminating`", terminating, &ours)
    }

    /// How many nodes refuse the pod for each reason.
    fn reasons(&self, attempt: &Attempt) -> BTreeMap<&'static str, u32> {
        let mut counts = BTreeMap::new();
        for node in 0..self.nodes_added {
            for short in self.scheduler.shortages(attempt, node).unwrap_or(vec!["selector"]) {
                let reason = match short {
                    "cpus" => "cpu",
                    "mem" => "memory",
                    "gpus" => "gpu",
                    "" => "pods",
                    _ => "selector",
                };
                *counts.entry(reason).or_default() += 1;
            }
        }
        counts
    }

    fn woken(&self) -> Vec<&'a str> {
        self.scheduler.woken().map(|pod| self.pod_name(pod)).collect()
    }

    fn index_of(&self, pod: &str) -> Result<usize, Stop> {
        let unknown = || format!("the pod `{}` has not been added", excerpt(pod)).into();
        self.pods.get_index_of(pod).ok_or_else(unknown)
    }

    fn pod_name(&self, pod: PodId) -> &'a str {
        self.pods.get_index(pod.job as usize).map_or("", |(name, _)| name)
    }

    fn node_name(&self, node: NodeId) -> &'a str {
        &self.nodes[node].node
    }
}

fn pod_id(index: usize) -> PodId {
    PodId { job: index as u64, task: 0 }
}

fn outcome(decision: &Decision) -> Outcome {
    match decision {
        Decision::Bind { .. } => Outcome::Bound,
        Decision::Preempt(_) => Outcome::Nominated,
        Decision::Fail(Failure::MayNotPreempt) => Outcome::Never,
        Decision::Fail(Failure::AwaitsVictims) => Outcome::Waiting,
        Decision::Fail(Failure::NoVictims) => Outcome::NoVictims,
    }
}

fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    names
}

fn json(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("names and numbers can be written")
}

/// Compares two values as a transcript would write them.
fn compare(
    what: &str,
    recorded: &(impl Serialize + ?Sized),
    ours: &(impl Serialize + ?Sized),
) -> Result<(), Stop> {
    crate::transcript::difference::compare(what, json(recorded), json(ours))
}

/// Shows only the first node on which the two differ.
fn compare_by_node(
    what: &str,
    recorded: &BTreeMap<String, impl Serialize>,
    ours: &BTreeMap<&str, impl Serialize>,
) -> Result<(), Stop> {
    let mut nodes = recorded.keys().map(String::as_str).chain(ours.keys().copied());
    let entry = |node| format!("the entry of {node} in {what}");
    nodes.try_for_each(|node| compare(&entry(node), &recorded.get(node), &ours.get(node)))
}
