//! What the scheduler knows of pods. A pod is a task.

use std::sync::Arc;

use smallvec::SmallVec;

use super::nodes::{NodeId, Resource};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PodId {
    pub job: u64,
    pub task: u32,
}

/// What a pod asks for. Alike pods share one.
#[derive(Debug)]
pub struct PodSpec {
    pub request: Request,
    pub priority: i32,
    pub may_preempt: bool,
    /// For each node, whether it has the labels that the pod selects. `None` selects all.
    pub selector: Option<Arc<[bool]>>,
    /// Whether it has a constraint that depends on where its job's other pods are.
    pub spreads: bool,
    /// Whether it asks for particular members of a range or a set, such as port 80.
    pub names_members: bool,
}

/// Amounts in thousandths, with one of the node's places for pods. [`Nodes::request`] makes one.
///
/// [`Nodes::request`]: super::nodes::Nodes::request
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// None is zero.
    pub(super) amounts: SmallVec<[(Resource, i64); 4]>,
    /// What the fit score counts in place of the cpus or the memory that the pod does not state.
    pub(super) assumed: SmallVec<[(Resource, i64); 2]>,
}

/// Waiting pods of one job that are alike and numbered in a row, and so go through the queue as one.
#[derive(Clone, Debug)]
pub struct Pods {
    pub first: PodId,
    pub count: u32,
    pub spec: Arc<PodSpec>,
    /// Whether some node refused them by selector at their last attempt.
    pub(super) was_refused_by_selector: bool,
    /// Whether it is one pod that was nominated after its last attempt.
    pub(super) was_nominated: bool,
    /// Whether their job had pods that its constraints count when they last failed.
    pub(super) depends_on_job: bool,
}

/// The conditions that a [`PodSpec`] does not state, because they change as pods come and go.
pub trait Conditions {
    /// Whether the job has ended, so that its waiting pods are to be dropped.
    fn has_ended(&self, _job: u64) -> bool {
        false
    }

    /// Whether the next two can be false for such a pod.
    fn are_any(&self, _spec: &PodSpec) -> bool {
        false
    }

    /// Whether the constraints of a pod that `spreads` allow this node now.
    fn allows(&self, _pod: PodId, _node: NodeId) -> bool {
        true
    }

    /// Whether a node that has room for the pod's amounts also has its ports and the like.
    fn can_start(&self, _pod: PodId, _spec: &PodSpec, _node: NodeId) -> bool {
        true
    }
}

/// No such conditions.
impl Conditions for () {}

impl Request {
    pub(super) fn amount(&self, resource: Resource) -> i64 {
        look_up(&self.amounts, resource)
    }

    pub(super) fn assumed(&self, resource: Resource) -> i64 {
        look_up(&self.assumed, resource)
    }
}

fn look_up(amounts: &[(Resource, i64)], resource: Resource) -> i64 {
    amounts.iter().find(|(other, _)| *other == resource).map_or(0, |(_, amount)| *amount)
}

impl PodSpec {
    #[inline]
    pub(super) fn selects(&self, node: NodeId) -> bool {
        self.selector.as_ref().is_none_or(|selector| selector[node])
    }

    /// Whether this pod finds room wherever the other, of the same priority, does.
    pub(super) fn needs_no_more_than(&self, other: &Self) -> bool {
        let selects_as_many = match (&self.selector, &other.selector) {
            (None, _) => true,
            (Some(own), other) => other.as_ref().is_some_and(|other| Arc::ptr_eq(own, other)),
        };
        let is_within = |&(resource, amount): &_| amount <= other.request.amount(resource);
        selects_as_many
            && (self.may_preempt || !other.may_preempt)
            && self.request.amounts.iter().all(is_within)
    }
}

impl Pods {
    pub fn new(first: PodId, count: u32, spec: Arc<PodSpec>) -> Self {
        let (was_refused_by_selector, was_nominated, depends_on_job) = (false, false, false);
        Self { first, count, spec, was_refused_by_selector, was_nominated, depends_on_job }
    }

    /// Whether their next attempt may end otherwise than their last without any new room.
    pub(super) fn are_special(&self) -> bool {
        self.was_nominated || self.depends_on_job
    }

    /// Keeps the first pod, and gives the others if there are any.
    pub(super) fn split_off_rest(&mut self) -> Option<Self> {
        let count = std::mem::replace(&mut self.count, 1) - 1;
        let first = PodId { task: self.first.task + 1, ..self.first };
        (count > 0).then(|| Self { first, count, ..self.clone() })
    }
}
