//! What must hold of the master's and the allocator's books after every event. For tests.

use super::Cluster;
use super::lifecycle::Phase;
use crate::allocator::SlackScheme;
use crate::record::AgentId;
use crate::resources::{Quantities, Resources, Scalar};

impl Cluster {
    /// Long runs keep no event log, and are not audited either.
    pub fn audit(&self) {
        if !self.sink.wants_detail() {
            return;
        }
        for agent in self.agent_ids().filter(|agent| self.agents[agent.index()].is_registered()) {
            assert_eq!(
                &self.agents[agent.index()].total,
                self.allocator.total(agent),
                "totals of {agent:?} at {}",
                self.now
            );
            self.audit_holdings(agent);
            if self.lends_slack() {
                self.audit_slack(agent);
            }
        }
    }

    fn is_in_step_with_allocator(&self) -> bool {
        self.latency.allocator.is_zero()
            && self.latency.cycle.is_zero()
            && self.latency.cycle_per_agent.is_zero()
    }

    fn held_on(&self, agent: AgentId) -> Resources {
        let offered = self.offers.standing_on(agent).map(|offer| &offer.resources);
        let allocated = self.allocations_on(agent).map(|(_, resources)| resources);
        offered.chain(allocated).fold(Resources::default(), |sum, held| sum + held)
    }

    /// Nothing is lost: what the master does not see held, the allocator has free.
    fn audit_holdings(&self, agent: AgentId) {
        let held = self.held_on(agent);
        let unheld = &self.agents[agent.index()].total - &(&held - &held.shared());
        if self.is_in_step_with_allocator() {
            assert_eq!(
                self.allocator.free(agent).firm(),
                unheld.firm(),
                "free on {agent:?} at {}",
                self.now
            );
        }
    }

    fn audit_slack(&self, agent: AgentId) {
        let (state, books) = (&self.agents[agent.index()], self.allocator.slack(agent));
        let place = format!("{agent:?} at {}: {books:?}", self.now);
        let running = state
            .tasks
            .iter()
            .map(|task| &self.tasks[task])
            .filter(|launch| launch.phase == Phase::Running);
        let executors = state
            .executors
            .iter()
            .filter(|hosted| hosted.admitted)
            .map(|hosted| &hosted.executor.resources);
        let mut started = Quantities::default();
        for resources in running.map(|launch| &launch.task.resources).chain(executors) {
            started +=
                &(&(&resources.firm() - &resources.shared()) + &resources.slack()).quantities();
        }
        assert!(
            state.total.firm().quantities().contains(&started),
            "more than the machine is started on {place}"
        );
        assert!(state.total.slack().is_empty(), "slack was added to the capacity of {place}");

        let lendable = |resources: &Resources| {
            resources
                .firm()
                .filter(|entry| entry.role().is_some() && entry.volume.is_none())
                .quantities()
        };
        let mut idle = lendable(&state.total);
        assert_eq!(books.reserved, idle, "reserved on {place}");
        self.allocations_on(agent).for_each(|(_, resources)| idle -= &lendable(resources));
        assert_eq!(books.idle, idle, "idle on {place}");
        if self.is_in_step_with_allocator() {
            assert_eq!(books.lent, self.held_on(agent).slack().quantities(), "lent on {place}");
        }
        let overhang = &books.lent - &idle;
        let total = if self.slack == SlackScheme::Deferred { &idle + &overhang } else { idle };
        assert_eq!(books.total, total, "total on {place}");
        for offer in self.offers.standing_on(agent) {
            let is_overlent = overhang
                .iter()
                .any(|(name, _)| offer.resources.slack().scalar(name) > Scalar::ZERO);
            assert!(!is_overlent, "slack is on offer although too much is lent on {place}");
        }
    }
}
