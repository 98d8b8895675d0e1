//! Building the cluster and the frameworks of a scenario, and scheduling all that it declares.

use super::arrivals::Arrivals;
use super::outages::Outages;
use super::placement::build_scheduler;
use super::{Simulation, Timer};
use crate::engine::Time;
use crate::frameworks::{FrameworkDriver, Outbox};
use crate::input::Problem;
use crate::machines::{Incident, MachineSettings, Machines};
use crate::master::{AllocatorLatency, Master, MasterSetup};
use crate::network::Network;
use crate::record::{AgentId, FrameworkId, Sink};
use crate::scenario::{RolePlan, Scenario};

impl<'a> Simulation<'a> {
    /// Within an instant frameworks subscribe first, then agents join, then jobs and events come.
    pub fn new(
        scenario: &'a Scenario,
        sink: Sink,
        skip_idle_cycles: bool,
    ) -> Result<Self, Problem> {
        let seed = scenario.seed();
        let scheduler = build_scheduler(scenario, sink.clone());
        let mut network = build_network(scenario, sink, skip_idle_cycles);
        let mut frameworks = Vec::new();
        for plan in &scenario.frameworks {
            let id = network.master_mut().declare_framework(plan.subscription.clone());
            frameworks.extend(scheduler.is_none().then(|| {
                FrameworkDriver::new(
                    id,
                    &plan.subscription.info.name,
                    (plan.model.make)(),
                    plan.settings.clone(),
                    plan.model_settings,
                    plan.footprint.clone(),
                    seed,
                )
            }));
        }
        for (index, driver) in frameworks.iter().enumerate() {
            if driver.takes_offers_in_parts() && scenario.latency.network.is_zero() {
                network.master_mut().allow_deferral(FrameworkId::from_index(index));
            }
        }
        let mut simulation = Self {
            scenario,
            wants_demand: network.master().allocator().wants_demand(),
            network,
            checker: None,
            frameworks,
            scheduler,
            spare_requests: Vec::new(),
            outbox: Outbox::default(),
            arrivals: Arrivals::new(scenario),
            outages: Outages::new(scenario),
            scripted_until: Time::ZERO,
            prefetcher: Default::default(),
            callbacks_this_instant: 0,
            last_caller: None,
        };
        for (index, plan) in scenario.frameworks.iter().enumerate() {
            let framework = FrameworkId::from_index(index);
            simulation.set_scripted_timer(plan.settings.start, Timer::Subscribe(framework));
        }
        for (index, plan) in scenario.agents.iter().enumerate() {
            let agent = AgentId::from_index(index);
            for (change, &(at, _)) in plan.changes.iter().enumerate() {
                simulation.set_scripted_timer(at, Timer::AgentChange { agent, change });
            }
        }
        simulation.start_arrivals()?;
        for (index, event) in scenario.events.iter().enumerate() {
            simulation.scripted_until = simulation.scripted_until.max(event.last_time());
            simulation.schedule_event(index, 0);
        }
        simulation.start_failures();
        Ok(simulation)
    }

    fn set_scripted_timer(&mut self, at: Time, timer: Timer) {
        self.scripted_until = self.scripted_until.max(at);
        self.network.set_timer(at, timer);
    }

    pub(super) fn change_agent(&mut self, agent: AgentId, number: usize) {
        let plan = &self.scenario.agents[agent.index()];
        let Some(total) = &plan.changes[number].1 else {
            return self.network.undergo(agent, Incident::Leave);
        };
        // Its dynamic reservations and volumes outlast an absence, unless its size changes.
        let earlier = plan.changes[..number].iter().rev().find_map(|(_, total)| total.as_ref());
        if earlier.unwrap_or(&plan.total) != total {
            self.network.undergo(agent, Incident::Resize(total.clone()));
        }
        if number == 0 || plan.changes[number - 1].1.is_none() {
            self.network.undergo(agent, Incident::Start);
        }
    }
}

fn build_network(scenario: &Scenario, sink: Sink, skips_idle_cycles: bool) -> Network<Timer> {
    let master = build_master(scenario, sink, skips_idle_cycles);
    let mut network = Network::new(master, build_machines(scenario), scenario.latency.network);
    for plan in &scenario.agents {
        let agent = network.declare_agent(plan.info.clone(), plan.total.clone(), plan.host.clone());
        if !plan.active {
            network.master_mut().deactivate(agent);
        }
    }
    network
}

fn build_master(scenario: &Scenario, sink: Sink, skips_idle_cycles: bool) -> Master {
    let latency = &scenario.latency;
    let mut master = Master::new(MasterSetup {
        allocator: scenario.allocator_parts.allocator(&scenario.allocator, scenario.seed()),
        interval: scenario.allocator.interval,
        slack: scenario.allocator.slack,
        settings: scenario.master.clone(),
        latency: AllocatorLatency {
            message: latency.allocator,
            cycle: latency.cycle,
            cycle_per_agent: latency.cycle_per_agent,
        },
        seed: scenario.seed(),
        skips_idle_cycles,
        makes_offers: scenario.scheduler.is_none(),
        sorts_offers: false,
        sink,
    });
    for (index, role) in scenario.catalog.roles.iter().enumerate() {
        let id = master.declare_role(&role.name);
        assert_eq!(id.index(), index, "the catalog and the allocator number roles alike");
    }
    for RolePlan { role, settings } in &scenario.roles {
        if let Some(weight) = settings.weight {
            master.set_weight(*role, weight.get());
        }
        if !settings.guarantee.is_empty() || !settings.limit.is_empty() {
            master.set_quota(*role, &settings.guarantee, &settings.limit);
        }
    }
    master
}

fn build_machines(scenario: &Scenario) -> Machines {
    let mut hosts = scenario.agents.iter().map(|agent| &agent.host);
    let follows_usage = scenario.sources.iter().any(|source| source.kind.rules.usage.is_some())
        || scenario.frameworks.iter().any(|framework| framework.model.states_usage)
        || hosts.any(|host| host.oversubscription.is_some() || host.qos.is_some());
    let settings = MachineSettings {
        launch: scenario.latency.launch,
        startup: scenario.latency.startup.clone(),
        fetch: scenario.latency.fetch.clone(),
        follows_usage,
        ping_timeout: Some(scenario.master.total_ping_timeout()),
    };
    Machines::new(settings, scenario.seed())
}
