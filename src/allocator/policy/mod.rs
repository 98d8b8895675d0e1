//! Policies: allocators that know what frameworks are waiting to run, and choose agents too.

mod backlog;
mod best_fit;
mod hosts;
mod per_server;
mod round;
mod run;

pub(super) use hosts::Hosts;
pub use round::{Claim, Host, Round};

use crate::record::{AgentId, FrameworkId};
use crate::resources::Resources;

/// Runs the allocation cycle in place of Mesos's stages, one grant at a time.
///
/// Grants still travel as offers, and still respect reservations, quota, capabilities, constraints
/// and filters. While work waits, a policy is asked again at each interval if it has read
/// [`Round::now`] or has left a task that fits. Otherwise it is asked when something changes.
pub trait Policy: Send {
    /// The next grant, or `None` to end the cycle. A pick that does not fit, or is for a framework
    /// with nothing waiting, is refused and ends the cycle too.
    fn pick(&mut self, round: &Round<'_>) -> Option<Pick>;
}

/// A grant that a [`Policy`] asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pick {
    framework: FrameworkId,
    agent: AgentId,
    amount: Option<Resources>,
}

impl Pick {
    /// Room for the framework's next task on this agent.
    pub fn new(framework: FrameworkId, agent: AgentId) -> Self {
        Self { framework, agent, amount: None }
    }

    /// This much instead of one task.
    #[must_use]
    pub fn amount(self, amount: Resources) -> Self {
        Self { amount: Some(amount), ..self }
    }
}

type Constructor = fn() -> Box<dyn Policy>;

/// The built-in policies, by name, other than Mesos's own cycle.
pub const POLICIES: &[(&str, Constructor)] = &[
    ("bestfit-drf", || Box::new(best_fit::BestFitDrf)),
    ("psdsf", || Box::new(per_server::PerServerDominantShares)),
];
