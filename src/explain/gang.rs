//! Jobs whose tasks start all at once, and so wait for each other.

use super::cause::Reason;
use super::places::Shape;
use crate::record::FrameworkId;
use crate::resources::{Resources, Revocable};
use crate::scenario::{Action, AgentAction, Scenario};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gang {
    MayFit,
    /// It has more tasks than the empty cluster has places.
    TooLarge,
}

impl Gang {
    /// Why a task waits that has a place and no launch.
    pub fn reason(self) -> Reason {
        match self {
            Self::MayFit => Reason::Gathering,
            Self::TooLarge => Reason::GangTooLarge,
        }
    }
}

pub struct Gangs {
    /// By framework, whether its jobs are gangs.
    frameworks: Vec<bool>,
    /// Each run of equal agents' total and length; `None` if agents change their size.
    totals: Option<Vec<(Resources, u64)>>,
}

impl Gangs {
    pub fn new(scenario: &Scenario) -> Self {
        let is_resize = |action: &Action| {
            matches!(action, Action::Agents { action: AgentAction::Resize(_), .. })
        };
        let is_steady = !scenario.events.iter().any(|event| is_resize(&event.action))
            && scenario.agents.iter().all(|agent| {
                agent.changes.iter().flat_map(|(_, total)| total).all(|total| *total == agent.total)
            });
        let runs = scenario.agents.chunk_by(|one, other| one.total == other.total);
        Self {
            frameworks: scenario
                .frameworks
                .iter()
                .map(|plan| plan.model_settings.is_gang)
                .collect(),
            totals: is_steady
                .then(|| runs.map(|run| (run[0].total.clone(), run.len() as u64)).collect()),
        }
    }

    pub fn are_of(&self, framework: FrameworkId) -> bool {
        self.frameworks[framework.index()]
    }

    /// Of this many tasks that are queued together. One task that is too large has its own cause.
    pub fn judge(&self, shape: &Shape, tasks: u64) -> Option<Gang> {
        self.are_of(shape.framework).then(|| {
            let totals = self.totals.iter().flatten();
            let places: u64 = totals.map(|(total, count)| shape.count_in(total) * count).sum();
            let is_too_large = shape.revocable == Revocable::Never && (1..tasks).contains(&places);
            if is_too_large { Gang::TooLarge } else { Gang::MayFit }
        })
    }
}
