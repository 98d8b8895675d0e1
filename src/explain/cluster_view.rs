//! What has lately happened on each agent and to each framework, and which agents have changed.

use rustc_hash::FxHashMap;

use crate::allocator::Probe;
use crate::engine::Time;
use crate::master::Master;
use crate::record::{
    AgentId, Detail, FrameworkEvent, FrameworkId, Hold, HoldState, OfferEvent, Record,
};
use crate::resources::{Quantities, Resources};
use crate::scenario::Scenario;

#[derive(Default)]
pub struct AgentView {
    pub total: Resources,
    /// What no task has; `None` while the agent is not offered.
    pub unused: Option<Resources>,
    pub round: Option<Round>,
    /// The latest answers of frameworks that had work waiting.
    pub answers: FxHashMap<FrameworkId, Answer>,
    /// Its offers, kept only where grants travel, since those leave no record until they arrive.
    offers: Vec<(FrameworkId, Resources)>,
    is_touched: bool,
}

/// The latest instant at which an agent was offered.
pub struct Round {
    pub at: Time,
    /// The first two frameworks to be offered it: enough to find one other than any given one.
    pub turns: [Option<Turn>; 2],
    /// What was unused when that instant ended.
    pub left: Resources,
}

#[derive(Clone, Copy)]
pub struct Turn {
    pub framework: FrameworkId,
    pub has_accepted: bool,
    pub had_revived: bool,
}

pub struct Answer {
    pub at: Time,
    /// The offer, if it was declined whole.
    pub declined: Option<Resources>,
}

#[derive(Clone, Default)]
pub struct FrameworkView {
    /// What its tasks and executors hold.
    pub used: Quantities,
    /// When it last launched something, and how large.
    pub launched: Option<(Time, Quantities)>,
    pub declined_at: Option<Time>,
    /// When its filters were last cleared.
    pub revived_at: Option<Time>,
    pub queues: u32,
}

/// An agent that an instant touched.
pub struct Change {
    pub agent: AgentId,
    pub has_other_unused: bool,
    pub has_come_or_gone: bool,
    pub former_total: Option<Resources>,
}

pub struct ClusterView {
    pub agents: Vec<AgentView>,
    pub frameworks: Vec<FrameworkView>,
    /// Those of the instant that was last refreshed.
    pub changes: Vec<Change>,
    /// The firm resources that no task has, over all agents that are offered.
    pub pooled: Quantities,
    /// The most of each resource that any agent has had.
    pub largest: Quantities,
    pub capacity: Quantities,
    /// What all tasks and executors hold.
    pub used: Quantities,
    /// For each resource of the capacity, who holds most of it.
    pub top_holders: Vec<Option<FrameworkId>>,
    touched: Vec<AgentId>,
    active_agents: usize,
    must_touch_all: bool,
    has_other_holdings: bool,
    has_silent_grants: bool,
}

impl ClusterView {
    pub fn new(scenario: &Scenario) -> Self {
        let latency = &scenario.latency;
        Self {
            agents: scenario.agents.iter().map(|_| Default::default()).collect(),
            frameworks: vec![Default::default(); scenario.frameworks.len()],
            changes: Vec::new(),
            pooled: Quantities::default(),
            largest: Quantities::default(),
            capacity: scenario.capacity.clone(),
            used: Quantities::default(),
            top_holders: Vec::new(),
            touched: Vec::new(),
            active_agents: 0,
            must_touch_all: true,
            has_other_holdings: true,
            has_silent_grants: !(latency.allocator + latency.cycle + latency.cycle_per_agent)
                .is_zero(),
        }
    }

    pub fn observe(&mut self, now: Time, record: &Record<'_>) {
        match record {
            Record::Detail(detail) => self.note_detail(now, detail),
            Record::Taken(hold) => self.note_hold(hold, Some(now)),
            Record::Released(hold) => self.note_hold(hold, None),
            Record::AgentChanged { agent, .. }
            | Record::SlackChanged { agent, .. }
            | Record::AgentFailed { agent }
            | Record::Operation { agent: Some(agent), .. } => self.touch(*agent),
            Record::Operation { .. } => self.must_touch_all = true,
            _ => {}
        }
    }

    fn touch(&mut self, agent: AgentId) {
        if !std::mem::replace(&mut self.agents[agent.index()].is_touched, true) {
            self.touched.push(agent);
        }
    }

    fn note_hold(&mut self, hold: &Hold<'_>, taken_at: Option<Time>) {
        self.touch(hold.agent);
        if hold.state == HoldState::Offered {
            return;
        }
        let (view, amounts) =
            (&mut self.frameworks[hold.framework.index()], hold.resources.quantities());
        self.has_other_holdings = true;
        match taken_at {
            Some(now) => {
                view.used += &amounts;
                self.used += &amounts;
                view.launched = Some((now, amounts));
            }
            None => {
                view.used -= &amounts;
                self.used -= &amounts;
            }
        }
    }

    fn note_detail(&mut self, now: Time, detail: &Detail<'_>) {
        match *detail {
            Detail::Offer { event, hold, .. } => self.note_offer(now, event, &hold),
            Detail::Framework {
                event: FrameworkEvent::Revived | FrameworkEvent::Subscribed,
                framework,
            } => self.frameworks[framework.index()].revived_at = Some(now),
            _ => {}
        }
        detail.agent().into_iter().for_each(|agent| self.touch(agent));
    }

    fn note_offer(&mut self, now: Time, event: OfferEvent, hold: &Hold<'_>) {
        let Hold { framework, agent, resources, .. } = *hold;
        let view = &mut self.frameworks[framework.index()];
        let AgentView { round, answers, .. } = &mut self.agents[agent.index()];
        match event {
            OfferEvent::Made => {
                let round = match round {
                    Some(round) if round.at == now => round,
                    other => other.insert(Round {
                        at: now,
                        turns: [None; 2],
                        left: Resources::default(),
                    }),
                };
                let is_open =
                    |turn: &&mut Option<Turn>| turn.is_none_or(|turn| turn.framework == framework);
                if let Some(turn) = round.turns.iter_mut().find(is_open) {
                    turn.get_or_insert(Turn {
                        framework,
                        has_accepted: false,
                        had_revived: view.revived_at == Some(now) && view.declined_at.is_some(),
                    });
                }
            }
            OfferEvent::Accepted | OfferEvent::Declined => {
                let is_decline = event == OfferEvent::Declined;
                if is_decline {
                    view.declined_at = Some(now);
                } else {
                    let turns = round.iter_mut().flat_map(|round| &mut round.turns);
                    turns
                        .flatten()
                        .for_each(|turn| turn.has_accepted |= turn.framework == framework);
                }
                if view.queues > 0 {
                    let declined = is_decline.then(|| resources.clone());
                    answers.insert(framework, Answer { at: now, declined });
                }
            }
            OfferEvent::Rescinded | OfferEvent::Discarded => {}
        }
    }

    /// Brings the views of the agents that this instant touched up to date.
    pub fn refresh(&mut self, master: &Master, probe: &Probe<'_>) {
        self.changes.clear();
        if self.has_silent_grants {
            self.touch_where_offers_differ(probe);
        }
        self.review_touched(master, probe);
        if std::mem::take(&mut self.must_touch_all) || self.active_agents != probe.active_agents() {
            self.touched.extend((0..self.agents.len()).map(AgentId::from_index));
            self.review_touched(master, probe);
        }
    }

    fn touch_where_offers_differ(&mut self, probe: &Probe<'_>) {
        for agent in (0..self.agents.len()).map(AgentId::from_index) {
            let known = &mut self.agents[agent.index()].offers;
            if !probe.offers(agent).eq(known.iter().map(|(holder, offer)| (*holder, offer))) {
                known.clear();
                known.extend(probe.offers(agent).map(|(holder, offer)| (holder, offer.clone())));
                self.touch(agent);
            }
        }
    }

    fn review_touched(&mut self, master: &Master, probe: &Probe<'_>) {
        for agent in self.touched.drain(..) {
            let (view, unused) = (&mut self.agents[agent.index()], probe.unused(agent));
            view.is_touched = false;
            let has_other_unused = unused != view.unused;
            let has_come_or_gone = unused.is_some() != view.unused.is_some();
            if has_other_unused {
                if let Some(former) = std::mem::replace(&mut view.unused, unused) {
                    self.pooled -= &former.firm().quantities();
                    self.active_agents -= 1;
                }
                if let Some(unused) = &view.unused {
                    self.pooled += &unused.firm().quantities();
                    self.active_agents += 1;
                }
            }
            if let Some(round) = view.round.as_mut().filter(|round| round.at == master.now()) {
                round.left = view.unused.clone().unwrap_or_default();
            }
            let total = master.agent_total(agent);
            let former_total = (*total != view.total).then(|| {
                self.largest += &(&total.quantities() - &self.largest);
                std::mem::replace(&mut view.total, total.clone())
            });
            self.changes.push(Change { agent, has_other_unused, has_come_or_gone, former_total });
        }
    }

    pub fn find_top_holders(&mut self) {
        if !std::mem::take(&mut self.has_other_holdings) {
            return;
        }
        let top = |(name, _)| {
            let holders = self.frameworks.iter().enumerate().rev();
            let holders = holders.filter(|(_, view)| !view.used.is_empty());
            let (index, _) = holders.max_by_key(|(_, view)| view.used.get(name))?;
            Some(FrameworkId::from_index(index))
        };
        self.top_holders = self.capacity.iter().map(top).collect();
    }
}
