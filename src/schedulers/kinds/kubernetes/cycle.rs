//! The scheduling cycle: one pod at a time is bound, nominated or parked. Runs and the replay of
//! transcripts both drive this state machine, which is told the time and what has happened.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::filter::Filter;
use super::nodes::{BLOCK, NodeId, Nodes, Version};
use super::pod::{Conditions, PodId, PodSpec, Pods, Request};
use super::preemption::{Candidate, candidates};
use super::queue::{History, Queue};
use super::scoring::{Score, Scorer};
use super::settings::Profile;
use crate::schedulers::{Scalar, Time};

pub struct KubeScheduler {
    profile: Profile,
    now: Time,
    state: State,
    queue: Queue,
    scorer: Scorer,
    /// Where the next scan of the nodes begins.
    next_node: NodeId,
}

/// All that decides whether a pod finds a node.
struct State {
    nodes: Nodes,
    /// The jobs that `spread` and have a pod bound, by their number.
    spreading: FxHashMap<u64, SpreadingJob>,
}

struct SpreadingJob {
    bound: u32,
    /// When one of its pods last came or went, which may have opened any node to the others.
    changed_at: Version,
    has_failed: bool,
}

/// One pod that has been taken from the queue. It must be bound, nominated or parked, or else it is
/// forgotten.
pub struct Attempt {
    pub(super) pods: Pods,
    history: History,
}

pub enum Decision {
    /// The nodes that passed, with their scores unless there is just one.
    Bind {
        passed: Vec<NodeId>,
        scores: Vec<Score>,
    },
    /// The best candidate comes first.
    Preempt(Vec<Candidate>),
    Fail(Failure),
}

/// Why a pod that no node passes does not preempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    MayNotPreempt,
    AwaitsVictims,
    NoVictims,
}

impl Attempt {
    pub fn pod(&self) -> PodId {
        self.pods.first
    }
}

/// The nodes of the highest total score.
pub fn best_nodes(passed: &[NodeId], scores: &[Score]) -> Vec<NodeId> {
    let Some(highest) = scores.iter().map(|score| score.total()).max() else {
        return passed.to_vec();
    };
    let best = passed.iter().zip(scores).filter(|(_, score)| score.total() == highest);
    best.map(|(node, _)| *node).collect()
}

/// What has happened to nodes and pods.
impl KubeScheduler {
    /// A scheduler for so many nodes, none of which has been added yet.
    pub fn new(profile: Profile, node_count: usize) -> Self {
        let mut nodes = Nodes::new(node_count);
        let (scorer, queue) = (Scorer::new(&profile, &mut nodes), Queue::new(&profile));
        let state = State { nodes, spreading: FxHashMap::default() };
        Self { profile, now: Time::ZERO, state, queue, scorer, next_node: 0 }
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    pub fn nodes(&self) -> &Nodes {
        &self.state.nodes
    }

    pub fn request<'a>(&mut self, stated: impl IntoIterator<Item = (&'a str, Scalar)>) -> Request {
        self.state.nodes.request(stated)
    }

    pub fn advance_to(&mut self, now: Time) {
        self.now = now;
        self.queue.end_backoffs(now);
    }

    /// A node is new, has come back or has another size.
    pub fn add_node<'a>(
        &mut self,
        node: NodeId,
        amounts: impl IntoIterator<Item = (&'a str, Scalar)>,
        max_pods: u32,
    ) {
        let nodes = &mut self.state.nodes;
        nodes.open(node, amounts, max_pods);
        let is_large_enough = |request: &Request| nodes.is_large_enough(node, request);
        self.queue.wake_for_node(is_large_enough, |pods| pods.spec.selects(node), self.now);
    }

    /// A node takes no more pods. Those that it has stay until each is removed.
    pub fn close_node(&mut self, node: NodeId) {
        self.state.nodes.close(node);
        self.end_nominations_on(node, |_| true);
    }

    pub fn add_pods(&mut self, pods: Pods) {
        self.queue.add(pods);
    }

    /// Enters a pod that runs on a node, whoever put it there.
    pub fn add_bound_pod(&mut self, pod: PodId, spec: Arc<PodSpec>, node: NodeId) {
        if spec.spreads {
            self.state.nodes.note_gain(node);
            let changed_at = self.state.nodes.version();
            let new = SpreadingJob { bound: 0, changed_at, has_failed: false };
            let job = self.state.spreading.entry(pod.job).or_insert(new);
            (job.bound, job.changed_at) = (job.bound + 1, changed_at);
            if std::mem::take(&mut job.has_failed) {
                self.queue.wake_refused_by_fit(spec.priority, self.now);
            }
        }
        self.state.nodes.bind(node, pod, spec);
    }

    /// A pod that was bound to this node is gone.
    pub fn remove_bound_pod(&mut self, pod: PodId, node: NodeId) {
        if self.state.nodes.unbind(node, pod).is_some() {
            match self.state.spreading.get_mut(&pod.job) {
                Some(SpreadingJob { bound: bound @ 2.., changed_at, .. }) => {
                    (*bound, *changed_at) = (*bound - 1, self.state.nodes.version());
                }
                _ => drop(self.state.spreading.remove(&pod.job)),
            }
            self.queue.wake_refused_by_fit(i32::MAX, self.now);
        }
    }

    /// A node has more room than it had, though no pod that is known here has left it.
    pub fn note_room(&mut self, node: NodeId) {
        self.state.nodes.note_gain(node);
        self.queue.wake_refused_by_fit(i32::MAX, self.now);
    }

    /// Ends the nominations of a job's pods. Its waiting pods are dropped when their turn comes.
    pub fn end_job(&mut self, job: u64) {
        let pods = PodId { job, task: 0 }..=PodId { job, task: u32::MAX };
        while let Some((&pod, _)) = self.nodes().nominations().range(pods.clone()).next() {
            self.end_nomination(pod);
        }
    }

    /// When [`wake_overdue`](Self::wake_overdue) next has something to do.
    pub fn next_check(&self) -> Option<Time> {
        self.queue.next_check()
    }

    /// Wakes the pods that have been parked for five minutes.
    pub fn wake_overdue(&mut self) {
        self.queue.wake_overdue(self.now);
    }

    fn end_nomination(&mut self, pod: PodId) {
        if let Some(priority) = self.state.nodes.end_nomination(pod) {
            self.queue.wake_refused_by_fit(priority, self.now);
        }
    }

    fn end_nominations_on(&mut self, node: NodeId, ends: impl Fn(&PodSpec) -> bool) {
        let nominees = self.nodes().nominees(node).iter().filter(|(_, spec)| ends(spec));
        for pod in nominees.map(|(pod, _)| *pod).collect::<Vec<_>>() {
            self.end_nomination(pod);
        }
    }
}

/// The steps of an attempt.
impl KubeScheduler {
    /// The next pod that can be bound or nominated. All before it fail, and are parked.
    pub fn next_attempt(&mut self, conditions: &dyn Conditions) -> Option<Attempt> {
        loop {
            let state = &self.state;
            let may_differ = |pods: &Pods, seen| state.may_differ(pods, seen);
            let (pods, history) = self.queue.pop(self.now, state.nodes.version(), may_differ)?;
            if conditions.has_ended(pods.first.job) {
                continue;
            }
            let mut attempt = Attempt { pods, history };
            if !state.finds_node(&attempt.pods, history.seen, conditions) {
                self.park(attempt);
                continue;
            }
            if let Some(rest) = attempt.pods.split_off_rest() {
                self.queue.put_back(rest, history, self.now);
            }
            return Some(attempt);
        }
    }

    /// The pods that are not parked, in the order in which they would be tried. They must have
    /// been added one at a time.
    pub fn woken(&self) -> impl Iterator<Item = PodId> {
        self.queue.woken()
    }

    /// Takes a pod that was added alone from the queue, whether or not it is its turn.
    pub fn attempt_of(&mut self, pod: PodId) -> Option<Attempt> {
        self.queue.take(pod, self.now).map(|(pods, history)| Attempt { pods, history })
    }

    /// Whether [`next_attempt`](Self::next_attempt) would give this pod, and not park it.
    pub fn would_succeed(&self, attempt: &Attempt, conditions: &dyn Conditions) -> bool {
        attempt.history.seen.is_none_or(|seen| self.state.may_differ(&attempt.pods, seen))
            && self.state.finds_node(&attempt.pods, attempt.history.seen, conditions)
    }

    /// `draw` is a random number, by which the search for victims chooses its first node.
    pub fn decide(
        &mut self,
        attempt: &Attempt,
        conditions: &dyn Conditions,
        draw: u64,
    ) -> Decision {
        let (nodes, Pods { first: pod, spec, .. }) = (&self.state.nodes, &attempt.pods);
        let filter = Filter::new(nodes, *pod, spec, conditions);
        if let Some(&node) = nodes.nominations().get(pod).filter(|node| filter.passes(**node)) {
            return Decision::Bind { passed: vec![node], scores: Vec::new() };
        }
        let sample_size = self.profile.sample_size(nodes.open_count());
        let gains = self.state.gains_for(&attempt.pods, attempt.history.seen);
        let mut passed = scan(nodes, gains, self.next_node, sample_size + 1, &filter);
        if passed.len() > sample_size {
            self.next_node = passed.remove(sample_size);
        }
        match passed.len() {
            0 if !spec.may_preempt => Decision::Fail(Failure::MayNotPreempt),
            0 if self.state.awaits_victims(&attempt.pods) => Decision::Fail(Failure::AwaitsVictims),
            0 => (filter.can_preempt().then(|| candidates(nodes, &filter, draw)))
                .filter(|found| !found.is_empty())
                .map_or(Decision::Fail(Failure::NoVictims), Decision::Preempt),
            1 => Decision::Bind { passed, scores: Vec::new() },
            _ => {
                Decision::Bind { scores: self.scorer.score(nodes, &spec.request, &passed), passed }
            }
        }
    }

    /// Why a node refuses the pod: `None` for its selector, or else the resources that are short.
    /// The cap on pods is the resource with an empty name.
    pub fn shortages<'a>(&'a self, attempt: &'a Attempt, node: NodeId) -> Option<Vec<&'a str>> {
        let filter = Filter::new(self.nodes(), attempt.pod(), &attempt.pods.spec, &());
        filter.selects(node).then(|| filter.shortages(node).collect())
    }

    pub fn bind(&mut self, attempt: Attempt, node: NodeId) {
        self.end_nomination(attempt.pod());
        self.add_bound_pod(attempt.pods.first, attempt.pods.spec, node);
    }

    /// Nominates the pod and parks it. Gives the victims that were not terminating already.
    pub fn nominate(&mut self, attempt: Attempt, candidate: &Candidate) -> Vec<PodId> {
        let (pod, spec, node) = (attempt.pod(), attempt.pods.spec.clone(), candidate.node);
        let mut victims = candidate.victims.to_vec();
        victims.retain(|victim| self.state.nodes.terminate(node, *victim));
        self.end_nominations_on(node, |other| other.priority < spec.priority);
        if self.nodes().nominations().get(&pod) != Some(&node) {
            self.end_nomination(pod);
            self.state.nodes.nominate(node, pod, spec);
        }
        self.park(attempt);
        victims
    }

    /// Parks pods that have failed. One that keeps no victim to wait for loses its nomination.
    pub fn park(&mut self, Attempt { mut pods, history }: Attempt) {
        if pods.was_nominated && !self.state.awaits_victims(&pods) {
            self.end_nomination(pods.first);
        }
        let (nodes, spec) = (&self.state.nodes, &pods.spec);
        let is_any = |selects| nodes.open_nodes().any(|node| spec.selects(node) == selects);
        // A pod that has met no node at all is woken like one that found no room.
        let by_fit = spec.selector.is_none() || nodes.open_count() == 0 || is_any(true);
        pods.was_refused_by_selector = spec.selector.is_some() && is_any(false);
        pods.was_nominated = nodes.nominations().contains_key(&pods.first);
        let job = self.state.spreading.get_mut(&pods.first.job);
        pods.depends_on_job = job.is_some();
        if let Some(job) = job {
            job.has_failed = true;
        }
        self.queue.park(pods, history, by_fit, self.now, nodes.version());
    }
}

/// The first so many nodes that pass, going round from `start`. Only `among` can pass, if given.
fn scan(
    nodes: &Nodes,
    among: Option<&[NodeId]>,
    start: NodeId,
    most: usize,
    filter: &Filter<'_>,
) -> Vec<NodeId> {
    let Some(among) = among else {
        let mut passed = Vec::with_capacity(most + BLOCK);
        filter.scan(start..nodes.len(), most, &mut passed);
        filter.scan(0..start, most, &mut passed);
        return passed;
    };
    let mut passed: Vec<_> = among.iter().copied().filter(|node| filter.passes(*node)).collect();
    passed.sort_unstable_by_key(|node| (*node < start, *node));
    passed.dedup();
    passed.truncate(most);
    passed
}

impl State {
    /// The only nodes that may pass pods which last found no room at `seen`; `None` is all.
    fn gains_for(&self, pods: &Pods, seen: Option<Version>) -> Option<&[NodeId]> {
        self.nodes.gains_since(seen.filter(|seen| !self.has_job_changed(pods, *seen))?)
    }

    fn has_job_changed(&self, pods: &Pods, since: Version) -> bool {
        pods.depends_on_job
            && self.spreading.get(&pods.first.job).is_none_or(|job| job.changed_at > since)
    }

    fn awaits_victims(&self, pods: &Pods) -> bool {
        self.nodes.nominations().get(&pods.first).is_some_and(|node| {
            let mut lower = self.nodes.pods_below(*node, pods.spec.priority).iter();
            lower.rfind(|pod| pod.is_terminating).is_some()
        })
    }

    /// False only if an attempt would fail as their last did. It leaves out the conditions, so that
    /// if it is false for some pods, it is false for all that need more.
    fn may_differ(&self, pods: &Pods, seen: Version) -> bool {
        pods.was_nominated && !self.awaits_victims(pods)
            || self.has_job_changed(pods, seen)
            || self.finds_node(pods, Some(seen), &())
    }

    /// Whether an attempt would bind or nominate the first of the pods.
    fn finds_node(&self, pods: &Pods, seen: Option<Version>, conditions: &dyn Conditions) -> bool {
        let filter = Filter::new(&self.nodes, pods.first, &pods.spec, conditions);
        let gains = self.gains_for(pods, seen);
        let passes_anywhere = match gains {
            Some(gains) => gains.iter().any(|node| filter.passes(*node)),
            None => !scan(&self.nodes, None, 0, 1, &filter).is_empty(),
        };
        if passes_anywhere
            || !filter.can_preempt()
            || pods.was_nominated && self.awaits_victims(pods)
        {
            return passes_anywhere;
        }
        // A pod that was nominated did find victims, so it may find them on unchanged nodes again.
        match gains.filter(|_| !pods.was_nominated) {
            Some(gains) => gains.iter().any(|node| filter.is_candidate(*node)),
            None => (0..self.nodes.len()).any(|node| filter.is_candidate(node)),
        }
    }
}
