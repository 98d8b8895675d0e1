//! The state of one machine, apart from its tasks.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use smallvec::SmallVec;

use super::containers::LiveExecutor;
use super::usage::Load;
use super::{Container, HostSettings, Update};
use crate::engine::Time;
use crate::record::{FrameworkId, TaskId};
use crate::resources::Resources;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// It has not started, or it was shut down.
    Off,
    Up,
    /// It hears and says nothing, though its tasks may go on.
    Failed,
}

/// A task whose framework has yet to hear of its end.
#[derive(Clone, Copy)]
pub struct EndedTask {
    pub task: TaskId,
    pub framework: FrameworkId,
    pub checkpoint: bool,
    pub update: Update,
}

/// The fields that the launch and the end of a task touch come first, to share cache lines.
#[repr(C, align(64))]
pub struct Machine {
    pub condition: Condition,
    pub is_registered: bool,
    /// Counts its outages, so that a timer of an earlier one is ignored.
    pub outages: u32,
    /// Tasks that wait for evicted tenants to exit, in the order in which they came.
    pub waiting: VecDeque<TaskId>,
    /// Evicted containers that have yet to exit, with the task that each makes room for.
    pub victims: Vec<(Container, TaskId)>,
    pub unacknowledged: SmallVec<[EndedTask; 1]>,
    pub host: Arc<HostSettings>,
    /// With its reservations and volumes, which outlast any absence.
    pub total: Resources,
    /// When the master last took it in as new. Its periodic work counts from then.
    pub registered_at: Time,
    pub executors: Vec<LiveExecutor>,
    /// When each image is there.
    pub images: BTreeMap<Arc<str>, Time>,
    pub load: Load,
}

impl Machine {
    pub fn new(total: Resources, host: Arc<HostSettings>) -> Self {
        Self {
            host,
            total,
            condition: Condition::Off,
            outages: 0,
            is_registered: false,
            registered_at: Time::ZERO,
            executors: Vec::new(),
            unacknowledged: SmallVec::new(),
            waiting: VecDeque::new(),
            victims: Vec::new(),
            images: BTreeMap::new(),
            load: Load::default(),
        }
    }
}
