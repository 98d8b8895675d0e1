//! Failures drawn at random, and outages that overlap.

use super::{Simulation, Timer};
use crate::engine::{Duration, Stream, Time};
use crate::machines::{Incident, Outage};
use crate::master::Input;
use crate::record::AgentId;
use crate::scenario::{Scenario, Victims};

pub struct Outages {
    /// For each thing that fails on its own: its `[failures]` table, its place there, and its draws.
    units: Vec<(usize, usize, Stream)>,
    /// For each agent, the outages that it is in. It is back when the last has ended.
    depth: Vec<u32>,
    /// The latest repair that waiting work may hope for.
    pub repaired_by: Time,
}

impl Outages {
    pub fn new(scenario: &Scenario) -> Self {
        let mut units = Vec::new();
        for (index, plan) in scenario.failures.iter().enumerate() {
            let draws = |name: &str| Stream::new(scenario.seed(), &["failures", &plan.name, name]);
            units.extend(
                plan.units.iter().enumerate().map(|(unit, (name, _))| (index, unit, draws(name))),
            );
        }
        Self { units, depth: vec![0; scenario.agents.len()], repaired_by: Time::ZERO }
    }
}

impl Simulation<'_> {
    pub(super) fn start_failures(&mut self) {
        (0..self.outages.units.len()).for_each(|unit| self.schedule_failure(unit));
    }

    fn schedule_failure(&mut self, unit: usize) {
        let (plan, _, draws) = &mut self.outages.units[unit];
        let settings = &self.scenario.failures[*plan].settings;
        let at = self.network.now().max(settings.from)
            + settings.between.sample(draws).max(Duration::from_micros(1));
        if settings.until.is_none_or(|until| at < until) {
            self.network.set_timer(at, Timer::Failure { unit });
        }
    }

    pub(super) fn begin_failure(&mut self, unit: usize) {
        let (plan, member, draws) = &mut self.outages.units[unit];
        let plan = &self.scenario.failures[*plan];
        let repaired =
            plan.settings.repair.as_ref().map(|repair| self.network.now() + repair.sample(draws));
        match &plan.units[*member].1 {
            Victims::Agents(agents) => {
                agents.iter().for_each(|&agent| self.begin_outage(agent, plan.settings.mode))
            }
            Victims::Framework(framework) => {
                self.network.tell_master(Input::Disconnect(*framework))
            }
        }
        if let Some(at) = repaired {
            self.hope_for_repair(at);
            self.network.set_timer(at, Timer::Repair { unit });
        }
    }

    /// Failures may never stop, so only those soon after the last progress keep a run waiting.
    pub(super) fn hope_for_repair(&mut self, at: Time) {
        if self.network.now() <= self.expected_until() + self.base_patience() {
            self.outages.repaired_by = self.outages.repaired_by.max(at);
        }
    }

    pub(super) fn end_failure(&mut self, unit: usize) {
        let (plan, member, _) = self.outages.units[unit];
        match &self.scenario.failures[plan].units[member].1 {
            Victims::Agents(agents) => agents.iter().for_each(|&agent| self.end_outage(agent)),
            Victims::Framework(framework)
                if self.network.now()
                    >= self.scenario.frameworks[framework.index()].settings.start =>
            {
                self.network.tell_master(Input::Subscribe(*framework));
            }
            Victims::Framework(_) => {}
        }
        self.schedule_failure(unit);
    }

    pub(super) fn begin_outage(&mut self, agent: AgentId, mode: Outage) {
        self.outages.depth[agent.index()] += 1;
        self.network.undergo(agent, Incident::Fail(mode));
    }

    pub(super) fn end_outage(&mut self, agent: AgentId) {
        let depth = &mut self.outages.depth[agent.index()];
        *depth = depth.saturating_sub(1);
        if *depth == 0 && self.network.machines().has_failed(agent) {
            self.network.undergo(agent, Incident::Start);
        }
    }

    pub(super) fn end_all_outages(&mut self, agent: AgentId) {
        self.outages.depth[agent.index()] = 0;
        self.network.undergo(agent, Incident::Start);
    }
}
