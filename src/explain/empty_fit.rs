//! What would keep a task from every agent even if the cluster were empty.

use super::cause::Reason;
use super::places::{Shape, Snapshot};
use crate::allocator::EmptyFit;
use crate::frameworks::Job;
use crate::record::AgentId;

/// The best that one shape would fare on any empty agent, and such an agent.
#[derive(Default)]
pub struct BestEmptyFit(EmptyFit, Option<AgentId>);

fn fit(shape: &Shape, job: Option<&Job>, snapshot: &Snapshot<'_>, agent: AgentId) -> EmptyFit {
    let total = &snapshot.cluster.agents[agent.index()].total;
    snapshot.probe.fit_when_empty(&shape.need(), (agent, total), || {
        let info = snapshot.master.agent_info(agent);
        job.is_some_and(|job| job.unmet_constraints(info).any(|(_, may_change)| !may_change))
    })
}

impl BestEmptyFit {
    pub fn survey(shape: &Shape, job: Option<&Job>, snapshot: &Snapshot<'_>) -> Self {
        let mut best = Self::default();
        for agent in (0..snapshot.cluster.agents.len()).map(AgentId::from_index) {
            let found = fit(shape, job, snapshot, agent);
            if found > best.0 {
                best = Self(found, Some(agent));
            }
            if found == EmptyFit::Fits {
                break;
            }
        }
        best
    }

    /// Takes in an agent that has come, gone or changed its total.
    pub fn review(
        &mut self,
        shape: &Shape,
        job: Option<&Job>,
        snapshot: &Snapshot<'_>,
        agent: AgentId,
    ) {
        let found = fit(shape, job, snapshot, agent);
        if found > self.0 {
            *self = Self(found, Some(agent));
        } else if found < self.0 && self.1 == Some(agent) {
            *self = Self::survey(shape, job, snapshot);
        }
    }

    /// Why the places that are in use would be of no help if they came free.
    pub fn obstacle(&self) -> Option<Reason> {
        match self.0 {
            EmptyFit::Reserved => Some(Reason::AllReserved),
            EmptyFit::Capability => Some(Reason::Capability),
            EmptyFit::Constraints => Some(Reason::AllRuledOut),
            EmptyFit::RemoteRegion => Some(Reason::RemoteRegion),
            EmptyFit::GpuFiltering => Some(Reason::AllHaveGpus),
            EmptyFit::BelowMinimum => Some(Reason::AllBelowMinimum),
            EmptyFit::TooLarge | EmptyFit::NoRevocable | EmptyFit::Fits => None,
        }
    }
}
