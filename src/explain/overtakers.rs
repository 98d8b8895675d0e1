//! The smaller tasks that came after the tasks of a queue, and run while those still wait.
//!
//! A queue is overtaken, and the cluster not merely full, while it would have room without them.

use super::cause::{Blame, Reason};
use crate::engine::Time;
use crate::record::FrameworkId;
use crate::resources::{Quantities, Resources};

/// Equal tasks that started, or stopped, one after another.
pub struct Move {
    framework: FrameworkId,
    /// When they began to wait.
    queued: Time,
    size: Quantities,
    have_started: bool,
    count: u64,
}

impl Move {
    /// Adds one task. A job's tasks mostly move together, and then cost each queue one step.
    pub fn add(
        moves: &mut Vec<Self>,
        (framework, queued): (FrameworkId, Time),
        resources: &Resources,
        have_started: bool,
    ) {
        let size = resources.firm().quantities();
        let own = (framework, queued, &size, have_started);
        match moves
            .last_mut()
            .filter(|last| (last.framework, last.queued, &last.size, last.have_started) == own)
        {
            Some(last) => last.count += 1,
            None => moves.push(Self { framework, queued, size, have_started, count: 1 }),
        }
    }
}

pub struct Overtakers {
    /// When the queue began, or last had a task leave. A queue that moves is not being starved.
    since: Time,
    held: Quantities,
    /// Whose task overtook last.
    latest: Option<FrameworkId>,
}

impl Overtakers {
    /// None yet: only tasks that are queued after this time will count.
    pub fn after(since: Time) -> Self {
        Self { since, held: Quantities::default(), latest: None }
    }

    pub fn follow(&mut self, tasks: &Move, request: &Quantities) {
        if tasks.queued <= self.since || tasks.size.contains(request) {
            return;
        }
        let amounts = tasks.size.times(tasks.count);
        if tasks.have_started {
            self.held += &amounts;
            self.latest = Some(tasks.framework);
        } else {
            self.held -= &amounts;
        }
    }

    /// How many more tasks would fit in what is free, if they had not started.
    pub fn places(&self, request: &Quantities, free: &Quantities) -> u64 {
        match self.held.is_empty() {
            true => 0,
            false => (free + &self.held).count_of(request) - free.count_of(request),
        }
    }

    pub fn blame(&self) -> Blame {
        Blame { reason: Reason::Overtaken, culprit: self.latest }
    }
}
