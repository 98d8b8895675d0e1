//! The table of nodes: what each has, and which pods are bound or nominated to it.
//!
//! Amounts are kept in one array for each resource, so that a scan of the nodes reads little memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::SmallVec;

use super::pod::{PodId, PodSpec, Request};
use crate::schedulers::Scalar;

/// An index into the table. Nodes are scanned in this order.
pub type NodeId = usize;
/// An index of a column.
pub type Resource = usize;

/// The places for pods are counted as a resource of which each pod takes one.
const PODS: Resource = 0;
/// What the fit score assumes of a pod that does not state its cpus or its memory.
const ASSUMED: [(&str, i64); 2] = [("cpus", 100), ("mem", 200_000)];
/// A scan passes over a block of so many nodes at once if none of them has enough free.
pub(super) const BLOCK: usize = 32;
/// How many of the latest gains of room are remembered at least.
const GAINS_KEPT: usize = 256;

pub struct Nodes {
    columns: Vec<Column>,
    /// For each node, by descending priority and then by start.
    bound: Vec<Vec<BoundPod>>,
    /// For each node, the lowest priority among its pods.
    lowest_priority: Vec<i32>,
    /// How many bound pods have each priority.
    priorities: BTreeMap<i32, u64>,
    pods_started: u64,
    nominees: Vec<Vec<(PodId, Arc<PodSpec>)>>,
    nominations: BTreeMap<PodId, NodeId>,
    /// For each node, how often its capacity or its load has changed.
    revisions: Vec<u64>,
    is_open: Vec<bool>,
    open_count: usize,
    /// The nodes that have lately gained room, in order, and how many gains came before those.
    gains: Vec<NodeId>,
    gains_forgotten: u64,
}

pub(super) struct Column {
    pub name: String,
    pub capacity: Vec<i64>,
    /// The capacity less the requests of bound pods.
    pub free: Vec<i64>,
    /// For each block of nodes, the most that one has free.
    pub most_free: Vec<i64>,
    /// What the fit score adds for the bound pods that do not state this resource.
    pub assumed: Vec<i64>,
}

pub(super) struct BoundPod {
    pub id: PodId,
    pub spec: Arc<PodSpec>,
    /// These two repeat its spec, so that a search for victims reads no other memory.
    pub priority: i32,
    amounts: SmallVec<[i64; 4]>,
    /// Higher for a later one.
    pub start: u64,
    pub is_terminating: bool,
}

/// A count of the gains of room so far, by which later gains are told from earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version(u64);

impl BoundPod {
    #[inline]
    pub fn amount(&self, resource: Resource) -> i64 {
        self.amounts.get(resource).copied().unwrap_or(0)
    }
}

impl Column {
    fn add_free(&mut self, node: NodeId, amount: i64) {
        let (before, most) = (self.free[node], &mut self.most_free[node / BLOCK]);
        self.free[node] += amount;
        if amount < 0 && before == *most {
            let block = self.free[node - node % BLOCK..].iter().take(BLOCK);
            *most = block.fold(i64::MIN, |most, free| most.max(*free));
        }
        *most = self.free[node].max(*most);
    }
}

impl Nodes {
    /// So many nodes, none of which is open yet.
    pub fn new(count: usize) -> Self {
        let mut nodes = Self {
            columns: Vec::new(),
            bound: std::iter::repeat_with(Vec::new).take(count).collect(),
            lowest_priority: vec![i32::MAX; count],
            priorities: BTreeMap::new(),
            pods_started: 0,
            nominees: vec![Vec::new(); count],
            nominations: BTreeMap::new(),
            revisions: vec![0; count],
            is_open: vec![false; count],
            open_count: 0,
            gains: Vec::new(),
            gains_forgotten: 0,
        };
        // No resource can have an empty name.
        nodes.resource("");
        nodes
    }

    pub(super) fn len(&self) -> usize {
        self.is_open.len()
    }

    /// The column of a resource, which is added if it is new.
    pub(super) fn resource(&mut self, name: &str) -> Resource {
        self.columns.iter().position(|column| column.name == name).unwrap_or_else(|| {
            let [capacity, free, assumed] = [(); 3].map(|()| vec![0; self.len()]);
            let most_free = vec![0; self.len().div_ceil(BLOCK)];
            self.columns.push(Column { name: name.into(), capacity, free, most_free, assumed });
            self.columns.len() - 1
        })
    }

    #[inline]
    pub(super) fn column(&self, resource: Resource) -> &Column {
        &self.columns[resource]
    }

    /// To state an amount of zero is not the same as to leave it out.
    pub fn request<'a>(&mut self, stated: impl IntoIterator<Item = (&'a str, Scalar)>) -> Request {
        let mut request = Request::default();
        request.assumed.extend(ASSUMED.map(|(name, amount)| (self.resource(name), amount)));
        for (name, amount) in stated {
            let resource = self.resource(name);
            request.assumed.retain(|(other, _)| *other != resource);
            request.amounts.extend((amount > Scalar::ZERO).then_some((resource, amount.milli())));
        }
        request.amounts.push((PODS, 1));
        request
    }

    /// Lets a node take pods, or changes its size.
    pub(super) fn open<'a>(
        &mut self,
        node: NodeId,
        amounts: impl IntoIterator<Item = (&'a str, Scalar)>,
        max_pods: u32,
    ) {
        self.close(node);
        for (name, amount) in amounts {
            let resource = self.resource(name);
            self.set_capacity(node, resource, amount.milli());
        }
        self.set_capacity(node, PODS, max_pods.into());
        self.is_open[node] = true;
        self.open_count += 1;
        self.note_gain(node);
    }

    /// A closed node has no capacity, so that no pod fits it, even after a preemption.
    pub(super) fn close(&mut self, node: NodeId) {
        (0..self.columns.len()).for_each(|resource| self.set_capacity(node, resource, 0));
        self.open_count -= usize::from(std::mem::take(&mut self.is_open[node]));
    }

    fn set_capacity(&mut self, node: NodeId, resource: Resource, amount: i64) {
        let column = &mut self.columns[resource];
        let before = std::mem::replace(&mut column.capacity[node], amount);
        column.add_free(node, amount - before);
        self.revisions[node] += 1;
    }

    #[inline]
    pub(super) fn revision(&self, node: NodeId) -> u64 {
        self.revisions[node]
    }

    pub(super) fn open_count(&self) -> usize {
        self.open_count
    }

    pub(super) fn open_nodes(&self) -> impl Iterator<Item = NodeId> {
        (0..self.len()).filter(|node| self.is_open[*node])
    }

    /// Whether the node would have these amounts if it were empty.
    pub(super) fn is_large_enough(&self, node: NodeId, request: &Request) -> bool {
        let mut amounts = request.amounts.iter();
        amounts.all(|&(resource, amount)| amount <= self.columns[resource].capacity[node])
    }

    pub(super) fn bind(&mut self, node: NodeId, id: PodId, spec: Arc<PodSpec>) {
        self.add_load(node, &spec.request, 1);
        *self.priorities.entry(spec.priority).or_default() += 1;
        self.pods_started += 1;
        self.lowest_priority[node] = self.lowest_priority[node].min(spec.priority);
        let pods = &mut self.bound[node];
        let place = pods.partition_point(|other| other.priority >= spec.priority);
        let (priority, start) = (spec.priority, self.pods_started);
        let amounts = (0..self.columns.len()).map(|of| spec.request.amount(of)).collect();
        pods.insert(place, BoundPod { id, spec, priority, amounts, start, is_terminating: false });
    }

    pub(super) fn is_bound(&self, node: NodeId, id: PodId) -> bool {
        self.bound[node].iter().rev().any(|pod| pod.id == id)
    }

    /// Takes a pod off a node, if it is bound there.
    pub(super) fn unbind(&mut self, node: NodeId, id: PodId) -> Option<Arc<PodSpec>> {
        let place = self.bound[node].iter().position(|pod| pod.id == id)?;
        let spec = self.bound[node].remove(place).spec;
        self.lowest_priority[node] = self.bound[node].last().map_or(i32::MAX, |pod| pod.priority);
        self.add_load(node, &spec.request, -1);
        match self.priorities.get_mut(&spec.priority) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(self.priorities.remove(&spec.priority)),
        }
        self.note_gain(node);
        Some(spec)
    }

    fn add_load(&mut self, node: NodeId, request: &Request, sign: i64) {
        self.revisions[node] += 1;
        for &(resource, amount) in &request.amounts {
            self.columns[resource].add_free(node, -sign * amount);
        }
        for &(resource, amount) in &request.assumed {
            self.columns[resource].assumed[node] += sign * amount;
        }
    }

    pub(super) fn has_pods_below(&self, priority: i32) -> bool {
        self.priorities.first_key_value().is_some_and(|(lowest, _)| *lowest < priority)
    }

    /// A node's pods of lower priority, by descending priority and then by start.
    #[inline]
    pub(super) fn pods_below(&self, node: NodeId, priority: i32) -> &[BoundPod] {
        if self.lowest_priority[node] >= priority {
            return &[];
        }
        let pods = &self.bound[node];
        &pods[pods.iter().rposition(|pod| pod.priority >= priority).map_or(0, |last| last + 1)..]
    }

    /// Marks a bound pod as a victim, and says whether it was none before.
    pub(super) fn terminate(&mut self, node: NodeId, id: PodId) -> bool {
        let pod = self.bound[node].iter_mut().rfind(|pod| pod.id == id);
        pod.is_some_and(|pod| !std::mem::replace(&mut pod.is_terminating, true))
    }

    /// The victims that are not gone yet.
    pub fn terminating(&self) -> impl Iterator<Item = PodId> {
        self.bound.iter().flatten().filter(|pod| pod.is_terminating).map(|pod| pod.id)
    }

    pub fn nominations(&self) -> &BTreeMap<PodId, NodeId> {
        &self.nominations
    }

    #[inline]
    pub(super) fn nominees(&self, node: NodeId) -> &[(PodId, Arc<PodSpec>)] {
        &self.nominees[node]
    }

    /// The pod must have no nomination.
    pub(super) fn nominate(&mut self, node: NodeId, id: PodId, spec: Arc<PodSpec>) {
        self.nominees[node].push((id, spec));
        self.nominations.insert(id, node);
    }

    /// Gives the priority of the pod, if it had a nomination.
    pub(super) fn end_nomination(&mut self, id: PodId) -> Option<i32> {
        let node = self.nominations.remove(&id)?;
        let place = self.nominees[node].iter().position(|(other, _)| *other == id)?;
        self.note_gain(node);
        Some(self.nominees[node].remove(place).1.priority)
    }

    pub(super) fn note_gain(&mut self, node: NodeId) {
        if self.gains.len() == 2 * GAINS_KEPT {
            self.gains.drain(..GAINS_KEPT);
            self.gains_forgotten += GAINS_KEPT as u64;
        }
        self.gains.push(node);
    }

    pub(super) fn version(&self) -> Version {
        Version(self.gains_forgotten + self.gains.len() as u64)
    }

    /// The nodes that have gained room since then, with repeats; `None` if that is too long ago.
    pub(super) fn gains_since(&self, version: Version) -> Option<&[NodeId]> {
        Some(&self.gains[version.0.checked_sub(self.gains_forgotten)? as usize..])
    }
}
