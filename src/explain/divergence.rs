//! The first decision at which two runs part.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use serde::Serialize;

use crate::engine::Time;
use crate::input::Problem;
use crate::record::{Catalog, Detail, Observer, OfferEvent, Record, Sink, TaskState};
use crate::scenario::Scenario;
use crate::simulation::Simulation;

/// An offer, an answer to one, a launch or a preemption, by names, so that two runs can be compared.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Decision {
    /// `offer`, `accept`, `decline`, `rescind`, `launch` or `preempt`.
    pub event: Act,
    pub framework: String,
    pub agent: String,
    pub resources: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(into = "&str")]
pub enum Act {
    Offer(OfferEvent),
    Launch,
    Preempt,
}

impl From<Act> for &str {
    fn from(act: Act) -> Self {
        match act {
            Act::Offer(event) => event.name(),
            Act::Launch => "launch",
            Act::Preempt => "preempt",
        }
    }
}

impl Decision {
    pub(super) fn of(record: &Record<'_>, catalog: &Catalog) -> Option<Self> {
        let (event, framework, agent, resources) = match *record {
            Record::Detail(Detail::Offer { event, hold, .. }) if event != OfferEvent::Discarded => {
                (Act::Offer(event), hold.framework, hold.agent, hold.resources)
            }
            Record::Detail(Detail::Status {
                framework,
                agent,
                resources,
                state: TaskState::Running,
                ..
            }) => (Act::Launch, framework, agent?, resources),
            Record::Preempted { agent, victim, resources, .. } => {
                (Act::Preempt, victim.framework, agent, resources)
            }
            _ => return None,
        };
        Some(Self {
            event,
            framework: catalog.frameworks[framework.index()].name.clone(),
            agent: catalog.agents[agent.index()].name.clone(),
            resources: resources.to_string(),
        })
    }
}

impl std::fmt::Display for Decision {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verb = match self.event {
            Act::Offer(OfferEvent::Made) => "is offered",
            Act::Offer(OfferEvent::Accepted) => "accepts",
            Act::Offer(OfferEvent::Declined) => "declines",
            Act::Offer(OfferEvent::Rescinded | OfferEvent::Discarded) => "loses its offer of",
            Act::Launch => "starts a task with",
            Act::Preempt => "is preempted from",
        };
        let Self { framework, agent, resources, .. } = self;
        write!(formatter, "`{framework}` {verb} {resources} on {agent}")
    }
}

/// The first instant at which two runs decide differently.
pub struct Difference {
    pub at: Time,
    /// How many decisions they shared before it.
    pub shared: u64,
    /// What each decides then and the other does not, in order.
    pub only: [Vec<Decision>; 2],
}

struct Log {
    catalog: Arc<Catalog>,
    decisions: Vec<Decision>,
}

impl Observer for Log {
    fn observe(&mut self, _: Time, record: &Record<'_>) {
        self.decisions.extend(Decision::of(record, &self.catalog));
    }

    fn wants_detail(&self) -> bool {
        true
    }
}

/// A run that is advanced one instant at a time, and tells its decisions.
pub(super) struct Replay<'a> {
    pub simulation: Simulation<'a>,
    /// Its next instant; never once it has ended.
    pub next: Time,
    pub end: Option<Time>,
    log: Rc<RefCell<Log>>,
}

impl<'a> Replay<'a> {
    pub fn new(scenario: &'a Scenario) -> Result<Self, Problem> {
        let log =
            Rc::new(RefCell::new(Log { catalog: scenario.catalog.clone(), decisions: Vec::new() }));
        let simulation = Simulation::new(scenario, Sink::new(log.clone()), true)?;
        Ok(Self { simulation, next: Time::ZERO, end: None, log })
    }

    /// The decisions of this instant, which must not be after the next.
    pub fn play(&mut self, at: Time) -> Result<Vec<Decision>, Problem> {
        if at == self.next {
            let next = self.simulation.run_instant(at)?;
            self.end = self.simulation.end_before(next).map(|(end, _)| end);
            self.next = if self.end.is_some() { Time::NEVER } else { next };
        }
        Ok(std::mem::take(&mut self.log.borrow_mut().decisions))
    }
}

/// Runs both side by side. `None` if they decide alike to their ends.
pub fn first_difference(one: &Scenario, other: &Scenario) -> Result<Option<Difference>, Problem> {
    let (mut one, mut other) = (Replay::new(one)?, Replay::new(other)?);
    let mut shared = 0;
    while let at = one.next.min(other.next)
        && at < Time::NEVER
    {
        let (first, second) = (one.play(at)?, other.play(at)?);
        if first != second {
            let only = [without(&first, &second), without(&second, &first)];
            if only.iter().any(|only| !only.is_empty()) {
                return Ok(Some(Difference { at, shared, only }));
            }
        }
        shared += first.len() as u64;
    }
    Ok(None)
}

/// The order within an instant follows that of the scenario's tables, and is no difference.
fn without(decisions: &[Decision], others: &[Decision]) -> Vec<Decision> {
    let mut counts = std::collections::BTreeMap::<Decision, u32>::new();
    others.iter().for_each(|other| *counts.entry(other.clone()).or_default() += 1);
    let is_own = |decision: &&Decision| match counts.get_mut(*decision) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    };
    decisions.iter().filter(is_own).cloned().collect()
}
