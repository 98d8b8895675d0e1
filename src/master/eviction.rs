//! Taking allocation slack back: rescinding its offers and evicting its tenants.

use std::cmp::Ordering;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Cluster;
use super::agent::Container;
use super::lifecycle::Phase;
use super::messages::Event;
use super::status::PREEMPTED;
use crate::engine::{Duration, Time};
use crate::record::{AgentId, Record, TaskId};
use crate::resources::{Quantities, Resources, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum VictimOrder {
    /// The tenant whose launch was accepted last.
    Youngest,
    /// The one whose launch was accepted first.
    Oldest,
    /// The one with most slack.
    Largest,
    /// The smallest that is enough alone, or else the largest.
    BestFit,
}

/// What a container holds.
pub struct Occupant {
    pub container: Container,
    /// Orders containers by their launch.
    age: (Time, TaskId),
    pub resources: Resources,
    /// The part that is on the machine, and not waiting for room.
    admitted: Quantities,
}

/// What takes up room on a machine: all but oversubscribed resources and shared volumes.
fn physical(resources: &Resources) -> Quantities {
    let mut amount = resources.firm().filter(|entry| !entry.shared).quantities();
    amount += &resources.slack().quantities();
    amount
}

fn less(mut amount: Quantities, other: &Quantities) -> Quantities {
    amount -= other;
    amount
}

impl Cluster {
    pub(super) fn touch_slack(&mut self, agent: AgentId) {
        if self.lends_slack() {
            self.slack_touched.push(agent);
        }
    }

    pub(super) fn report_slack(&mut self) {
        self.slack_touched.sort_unstable();
        self.slack_touched.dedup();
        for agent in self.slack_touched.drain(..) {
            let books = self.allocator.slack(agent);
            let (total, lent, held_back) = (&books.total, &books.lent, &books.held_back);
            self.sink.emit(self.now, Record::SlackChanged { agent, total, lent, held_back });
        }
    }

    /// Whether these offered resources hold slack of a name of which more is lent than is idle.
    pub(super) fn is_overlent(&self, agent: AgentId, offered: &Resources) -> bool {
        if !self.lends_slack() || offered.is_plain() {
            return false;
        }
        let books = self.allocator.slack(agent);
        let slack = offered.slack();
        less(books.lent, &books.idle).iter().any(|(name, _)| slack.scalar(name) > Scalar::ZERO)
    }

    /// Rescinds offers of slack, newest first, while more is lent than is idle.
    pub(super) fn rescind_overlent(&mut self, agent: AgentId) -> u32 {
        let is_covered = |books: crate::allocator::SlackBooks| books.idle.contains(&books.lent);
        if !self.lends_slack() || is_covered(self.allocator.slack(agent)) {
            return 0;
        }
        let mut count = 0;
        for offer in self.offers_on(agent).into_iter().rev() {
            if self.is_overlent(agent, &offer.resources) {
                self.rescind(offer.id, None);
                count += 1;
            }
        }
        count
    }

    pub(super) fn occupants(&self, agent: AgentId) -> Vec<Occupant> {
        let state = &self.agents[agent.index()];
        let mut occupants: Vec<_> = (state.executors.iter())
            .map(|hosted| Occupant {
                container: Container::Executor(hosted.serial),
                age: (hosted.first_task_at, hosted.first_task),
                resources: hosted.executor.resources.clone(),
                admitted: if hosted.admitted {
                    physical(&hosted.executor.resources)
                } else {
                    Quantities::default()
                },
            })
            .collect();
        for launch in state.tasks.iter().map(|task| &self.tasks[task]) {
            let (container, resources) = (launch.container(), &launch.task.resources);
            let admitted = if launch.phase == Phase::Waiting {
                Quantities::default()
            } else {
                physical(resources)
            };
            match occupants[..state.executors.len()]
                .iter_mut()
                .find(|other| other.container == container)
            {
                Some(executor) => {
                    executor.resources += resources;
                    executor.admitted += &admitted;
                }
                None => {
                    let age = (launch.accepted_at, launch.task.id);
                    occupants.push(Occupant {
                        container,
                        age,
                        resources: resources.clone(),
                        admitted,
                    });
                }
            }
        }
        occupants
    }

    /// Evicts tenants until the new launch fits and the loan of what it takes is repaid.
    pub(super) fn make_room(&mut self, agent: AgentId, task: TaskId, idle_before: Quantities) {
        self.rescind_overlent(agent);
        let books = self.allocator.slack(agent);
        if books.lent.is_empty() {
            return;
        }
        let state = &self.agents[agent.index()];
        let is_leaving = |container| state.victims.iter().any(|&(victim, _)| victim == container);
        let (mut held, mut lent) = (Quantities::default(), Quantities::default());
        let mut candidates = Vec::new();
        for occupant in self.occupants(agent) {
            let slack = occupant.resources.slack().quantities();
            held += &physical(&occupant.resources);
            if is_leaving(occupant.container) {
                held -= &slack;
            } else if !slack.is_empty() {
                lent += &slack;
                candidates.push((occupant, slack));
            }
        }
        candidates.retain(|(occupant, _)| occupant.container != self.tasks[&task].container());
        let capacity = state.total.firm().quantities();
        let taken = less(idle_before, &books.idle);
        let mut need = less(held, &capacity);
        for (name, overhang) in less(lent, &books.idle).iter() {
            need.set(name, need.get(name).max(overhang.min(taken.get(name))));
        }
        while let Some(index) = pick(self.settings.victims, &candidates, &need, &capacity) {
            let (victim, slack) = candidates.swap_remove(index);
            need -= &slack;
            self.evict(agent, &victim, task);
        }
    }

    fn evict(&mut self, agent: AgentId, victim: &Occupant, beneficiary: TaskId) {
        let party = self.tasks[&beneficiary].party();
        let tasks = self.tasks_in(agent, victim.container);
        let ids: Vec<_> = tasks
            .into_iter()
            .filter_map(|task| self.record_preemption(task, "slack", Some(party)))
            .collect();
        if let Some(launch) = self.tasks.get_mut(&beneficiary) {
            launch.evictions.extend(ids.into_iter().map(|(id, _)| id));
        }
        if let Container::Executor(serial) = victim.container
            && let Some(hosted) = self.hosted(agent, serial)
        {
            hosted.doomed = true;
        }
        self.agents[agent.index()].victims.push((victim.container, beneficiary));
        let grace =
            if victim.admitted.is_empty() { Duration::ZERO } else { self.settings.eviction_grace };
        self.schedule_progress(grace, Event::VictimExits(agent, victim.container));
    }

    /// Starts waiting launches in the order accepted, each once its victims are gone and it fits.
    pub(super) fn admit_waiting(&mut self, agent: AgentId) {
        while let Some(&task) = self.agents[agent.index()].waiting.front() {
            let launch = &self.tasks[&task];
            let state = &self.agents[agent.index()];
            let is_victim = state.victims.iter().any(|&(victim, _)| victim == launch.container());
            if !is_victim && !self.has_room(agent, task) {
                return;
            }
            let (framework, delay) = (launch.place.framework, self.now - launch.accepted_at);
            if !delay.is_zero() && launch.task.resources.slack().is_empty() {
                self.sink.emit(self.now, Record::OwnerDelayed { framework, delay });
            }
            self.agents[agent.index()].waiting.pop_front();
            if !is_victim {
                self.admit(task);
            }
        }
    }

    fn has_room(&self, agent: AgentId, task: TaskId) -> bool {
        let state = &self.agents[agent.index()];
        if state.victims.iter().any(|&(_, beneficiary)| beneficiary == task) {
            return false;
        }
        let launch = &self.tasks[&task];
        let mut wanted = physical(&launch.task.resources);
        if let Some(hosted) = state
            .executors
            .iter()
            .find(|hosted| Some(hosted.serial) == launch.executor && !hosted.admitted)
        {
            wanted += &physical(&hosted.executor.resources);
        }
        self.occupants(agent).iter().for_each(|occupant| wanted += &occupant.admitted);
        state.victims.is_empty() || state.total.firm().quantities().contains(&wanted)
    }

    /// Slack goes with its agent, so its tenants cannot return with it.
    pub(super) fn end_tenants(&mut self, agent: AgentId) {
        for occupant in self.occupants(agent) {
            if !occupant.resources.slack().is_empty() {
                self.destroy_container(agent, occupant.container, PREEMPTED);
            }
        }
    }
}

/// The next victim among the tenants that hold slack of a name still needed.
fn pick(
    order: VictimOrder,
    tenants: &[(Occupant, Quantities)],
    need: &Quantities,
    capacity: &Quantities,
) -> Option<usize> {
    let size = |index: usize| -> f64 {
        need.iter()
            .map(|(name, _)| {
                tenants[index].1.get(name).to_f64()
                    / capacity.get(name).to_f64().max(f64::MIN_POSITIVE)
            })
            .sum()
    };
    let younger = |one: &usize, other: &usize| -> Ordering {
        tenants[*one].0.age.cmp(&tenants[*other].0.age)
    };
    let useful = (0..tenants.len()).filter(|&index| size(index) > 0.0);
    let largest = || {
        useful
            .clone()
            .max_by(|one, other| size(*one).total_cmp(&size(*other)).then(younger(one, other)))
    };
    match order {
        VictimOrder::Youngest => useful.clone().max_by(younger),
        VictimOrder::Oldest => useful.clone().min_by(younger),
        VictimOrder::Largest => largest(),
        VictimOrder::BestFit => (useful.clone().filter(|&index| tenants[index].1.contains(need)))
            .max_by(|one, other| size(*other).total_cmp(&size(*one)).then(younger(one, other)))
            .or_else(largest),
    }
}
