//! One agent at one time: who holds it, the sorter's order, and what stands in each framework's way.

use serde::Serialize;

use super::divergence::Act;
use super::divergence::{Decision, Replay};
use crate::allocator::{Need, Obstacle, Probe, Rank};
use crate::engine::Time;
use crate::input::Problem;
use crate::record::AgentId;
use crate::record::OfferEvent;
use crate::scenario::Scenario;
use crate::simulation::Simulation;

/// As things stand once all that is due at that time has happened.
#[derive(Serialize)]
pub struct Moment {
    pub at: f64,
    pub agent: String,
    pub total: String,
    pub holders: Vec<Holding>,
    /// In the order in which the next cycle would try them.
    pub order: Vec<Candidate>,
    /// The latest instant at which the agent was offered.
    pub last_offered: Option<f64>,
    /// What was decided on the agent then.
    pub decisions: Vec<Decision>,
}

#[derive(Serialize)]
pub struct Holding {
    pub framework: String,
    pub role: String,
    pub used: String,
    pub offered: String,
}

#[derive(Serialize)]
pub struct Candidate {
    pub framework: String,
    pub role: String,
    /// The role's dominant share over its weight.
    pub role_share: f64,
    pub share: f64,
    /// Its past allocations, which break ties.
    pub allocations: u64,
    pub pending: u64,
    /// What its next task asks for.
    pub request: Option<String>,
    /// What it would be told, or why not.
    pub status: String,
}

pub fn look_at(scenario: &Scenario, agent: &str, at: Time) -> Result<Moment, Problem> {
    if let Some(scheduler) = &scenario.scheduler {
        let message = format!(
            "the scheduler `{}` makes no offers, so no agent has an order of frameworks",
            scheduler.name
        );
        return Err(Problem::new(message)
            .help("ask about a `--job`, or see the tasks of each agent with `offersim perfetto`"));
    }
    let catalog = &scenario.catalog;
    let names = || catalog.agents.iter().map(|entry| entry.name.as_str());
    let id = names().position(|name| name == agent).map(AgentId::from_index).ok_or_else(|| {
        Problem::new(format!("the scenario has no agent `{agent}`")).suggest(agent, names())
    })?;
    let mut replay = Replay::new(scenario)?;
    let (mut last_offered, mut decisions) = (None, Vec::new());
    while replay.next <= at {
        let now = replay.next;
        let mut played = replay.play(now)?;
        played.retain(|decision| decision.agent == agent);
        if played.iter().any(|decision| decision.event == Act::Offer(OfferEvent::Made)) {
            (last_offered, decisions) = (Some(now.as_secs_f64()), played);
        }
    }
    if let Some(end) = replay.end.filter(|end| *end < at) {
        return Err(Problem::new(format!("the run ends at {end} s, before {at} s"))
            .help("choose an earlier `--at`, or set a longer `duration`"));
    }
    let master = replay.simulation.master();
    let probe = master.allocator().probe(at);
    let holders = probe.holders(id).into_iter().map(|holder| Holding {
        framework: catalog.frameworks[holder.framework.index()].name.clone(),
        role: catalog.roles[holder.role.index()].name.clone(),
        used: holder.allocated.to_string(),
        offered: holder.offered.to_string(),
    });
    let mut view =
        View { scenario, simulation: &replay.simulation, probe: &probe, agent: id, first: None };
    Ok(Moment {
        at: at.as_secs_f64(),
        agent: agent.into(),
        total: master.agent_total(id).to_string(),
        holders: holders.collect(),
        order: probe.ranks(id).iter().map(|rank| view.candidate(rank)).collect(),
        last_offered,
        decisions,
    })
}

struct View<'a> {
    scenario: &'a Scenario,
    simulation: &'a Simulation<'a>,
    probe: &'a Probe<'a>,
    agent: AgentId,
    /// The first framework in the order that nothing keeps from an offer.
    first: Option<String>,
}

impl View<'_> {
    fn candidate(&mut self, rank: &Rank) -> Candidate {
        let (catalog, framework) = (&self.scenario.catalog, rank.framework);
        let name = &catalog.frameworks[framework.index()].name;
        let book = self.simulation.book(framework);
        let mut tasks = book.next_tasks().filter_map(|work| Some((book.job(work.job())?, work)));
        let task = tasks.find(|(job, _)| job.role() == rank.role);
        let of_task = task.and_then(|(job, work)| {
            let (request, revocable) = (job.request(work), job.revocable());
            let need = Need { framework, role: rank.role, request, revocable };
            let info = self.simulation.master().agent_info(self.agent);
            let ruled_out = (!job.allows(info)).then_some(Obstacle::Constraints);
            ruled_out.or_else(|| self.probe.obstacle(&need, self.agent))
        });
        let status = if self.simulation.master().allocator().has_policy() {
            let open = if task.is_some() { "the policy may pick it" } else { "it has no work" };
            of_task.map_or(open.into(), |obstacle| obstacle.to_string())
        } else if let Err(obstacle) = self.probe.next_offer(framework, rank.role, self.agent) {
            let absence = self.probe.why_inactive(framework, rank.role);
            of_task.or(absence).unwrap_or(obstacle).to_string()
        } else {
            let first = self.first.as_ref();
            let turn = first.map_or("first in line".into(), |first| format!("behind `{first}`"));
            self.first.get_or_insert_with(|| name.clone());
            match of_task {
                Some(obstacle) => format!("{turn}, but {obstacle}"),
                None if task.is_none() => format!("{turn}, with no work"),
                None => turn,
            }
        };
        Candidate {
            framework: name.clone(),
            role: catalog.roles[rank.role.index()].name.clone(),
            role_share: rank.role_share,
            share: rank.share,
            allocations: rank.grants,
            pending: book.pending_count(),
            request: task.map(|(job, work)| job.request(work).to_string()),
            status,
        }
    }
}
