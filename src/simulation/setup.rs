//! Building the cluster and the frameworks of a scenario, and cueing all that it declares.

use super::arrivals::Arrivals;
use super::outages::Outages;
use super::{Cue, Simulation};
use crate::engine::Time;
use crate::frameworks::{Outbox, Scheduler};
use crate::input::Problem;
use crate::master::{Cluster, ClusterSetup, Sink};
use crate::record::AgentId;
use crate::scenario::{RolePlan, Scenario};

impl<'a> Simulation<'a> {
    /// Within an instant frameworks subscribe first, then agents join, then jobs and events come.
    pub fn new(
        scenario: &'a Scenario,
        sink: Sink,
        skip_idle_cycles: bool,
    ) -> Result<Self, Problem> {
        let seed = scenario.seed();
        let mut cluster = build_cluster(scenario, sink, skip_idle_cycles);
        let scheduler = |plan: &crate::scenario::FrameworkPlan| {
            let id = cluster.declare_framework(plan.subscription.clone());
            Scheduler::new(
                id,
                &plan.subscription.info.name,
                (plan.model.make)(),
                plan.settings.clone(),
                plan.habits,
                plan.footprint.clone(),
                seed,
            )
        };
        let schedulers = scenario.frameworks.iter().map(scheduler).collect();
        let mut simulation = Self {
            scenario,
            wants_demand: cluster.allocator().wants_demand(),
            cluster,
            schedulers,
            outbox: Outbox::default(),
            arrivals: Arrivals::new(scenario),
            outages: Outages::new(scenario),
            scripted_until: Time::ZERO,
            callbacks_this_instant: 0,
            last_caller: None,
        };
        for (index, plan) in scenario.frameworks.iter().enumerate() {
            simulation.cue_scripted(plan.settings.start, Cue::Subscribe, index, 0);
        }
        for (index, plan) in scenario.agents.iter().enumerate() {
            for (number, &(at, _)) in plan.changes.iter().enumerate() {
                simulation.cue_scripted(at, Cue::AgentChange, index, number as u64);
            }
        }
        simulation.start_arrivals()?;
        for (index, event) in scenario.events.iter().enumerate() {
            simulation.scripted_until = simulation.scripted_until.max(event.last_time());
            simulation.cue_event(index, 0);
        }
        simulation.start_failures();
        Ok(simulation)
    }

    pub(super) fn cue_scripted(&mut self, at: Time, cue: Cue, owner: usize, token: u64) {
        self.scripted_until = self.scripted_until.max(at);
        self.cue(at, cue, owner, token);
    }

    pub(super) fn change_agent(&mut self, index: usize, number: usize) {
        let (agent, plan) = (AgentId::from_index(index), &self.scenario.agents[index]);
        let Some(total) = &plan.changes[number].1 else {
            return self.cluster.leave(agent);
        };
        // Its dynamic reservations and volumes outlast an absence, unless its size changes.
        let earlier = plan.changes[..number].iter().rev().find_map(|(_, total)| total.as_ref());
        if earlier.unwrap_or(&plan.total) != total {
            self.cluster.resize(agent, total.clone());
        }
        if number == 0 || plan.changes[number - 1].1.is_none() {
            self.cluster.join(agent);
        }
    }
}

fn build_cluster(scenario: &Scenario, sink: Sink, skip_idle_cycles: bool) -> Cluster {
    let mut allocator = scenario.registry.allocator(&scenario.allocator, scenario.seed());
    // Both number roles in the order of first mention, so the allocator's ids are the catalog's.
    scenario.catalog.roles.iter().for_each(|role| _ = allocator.role(&role.name));
    let mut cluster = Cluster::new(ClusterSetup {
        allocator,
        interval: scenario.allocator.interval,
        slack: scenario.allocator.slack,
        master: scenario.master.clone(),
        latency: scenario.latency.clone(),
        seed: scenario.seed(),
        skip_idle_cycles,
        sink,
    });
    if scenario.sources.iter().any(|source| source.kind.rules.usage.is_some())
        || scenario.frameworks.iter().any(|framework| framework.model.states_usage)
        || scenario
            .agents
            .iter()
            .any(|agent| agent.host.oversubscription.is_some() || agent.host.qos.is_some())
    {
        cluster.follow_usage();
    }
    for plan in &scenario.agents {
        let agent = cluster.declare_agent(plan.info.clone(), plan.total.clone(), plan.host.clone());
        if !plan.active {
            cluster.deactivate(agent);
        }
    }
    for RolePlan { role, settings } in &scenario.roles {
        if let Some(weight) = settings.weight {
            cluster.set_weight(*role, weight.get());
        }
        if !settings.guarantee.is_empty() || !settings.limit.is_empty() {
            cluster.set_quota(*role, &settings.guarantee, &settings.limit);
        }
    }
    cluster
}
