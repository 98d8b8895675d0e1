//! Taking allocation slack back: rescinding its offers and choosing the tenants to evict.
//!
//! Slack is idle reservations that are lent as revocable resources. A *tenant* is a container that
//! runs on slack.

use std::cmp::Ordering;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Master;
use crate::engine::Time;
use crate::machines::{Command, Container, occupied};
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

/// A container with all that it holds.
struct Occupant {
    container: Container,
    /// Orders containers by their launch.
    age: (Time, TaskId),
    resources: Resources,
    is_leaving: bool,
}

fn less(mut amount: Quantities, other: &Quantities) -> Quantities {
    amount -= other;
    amount
}

impl Master {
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

    /// Whether `offered` holds slack of a resource, such as cpus, that is lent beyond what is idle.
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

    fn occupants(&self, agent: AgentId) -> Vec<Occupant> {
        let executors = &self.agents[agent.index()].executors;
        let mut occupants: Vec<_> = (executors.iter())
            .map(|known| Occupant {
                container: Container::Executor(known.key),
                age: known.first_launch,
                resources: known.executor.resources().clone(),
                is_leaving: known.is_leaving,
            })
            .collect();
        for (id, known) in self.tasks.on(agent).filter(|(_, known)| known.is_live()) {
            match known.executor.and_then(|key| self.executor_index(agent, key)) {
                Some(index) => occupants[index].resources += &known.resources,
                None => occupants.push(Occupant {
                    container: Container::Task(id),
                    age: (known.accepted_at, id),
                    resources: known.resources.clone(),
                    is_leaving: known.is_evicted,
                }),
            }
        }
        occupants
    }

    /// Evicts tenants until the new task fits on the agent, and the reservations that it takes are
    /// no longer lent out. `idle_before` is the agent's idle reservations before the launch.
    pub(super) fn make_room(&mut self, agent: AgentId, task: TaskId, idle_before: Quantities) {
        self.rescind_overlent(agent);
        let books = self.allocator.slack(agent);
        if books.lent.is_empty() {
            return;
        }
        let own = Container::of(task, self.tasks[task].executor);
        let (mut held, mut lent) = (Quantities::default(), Quantities::default());
        let mut candidates = Vec::new();
        for occupant in self.occupants(agent) {
            let slack = occupant.resources.slack().quantities();
            held += &occupied(&occupant.resources);
            if occupant.is_leaving {
                held -= &slack;
            } else if !slack.is_empty() {
                lent += &slack;
                candidates.extend((occupant.container != own).then_some((occupant, slack)));
            }
        }
        let capacity = self.agents[agent.index()].total.firm().quantities();
        let taken = less(idle_before, &books.idle);
        let mut need = less(held, &capacity);
        for (name, overhang) in less(lent, &books.idle).iter() {
            need.set(name, need.get(name).max(overhang.min(taken.get(name))));
        }
        while let Some(index) = pick(self.settings.victims, &candidates, &need, &capacity) {
            let (victim, slack) = candidates.swap_remove(index);
            need -= &slack;
            self.evict(agent, victim.container, task);
        }
    }

    fn evict(&mut self, agent: AgentId, victim: Container, beneficiary: TaskId) {
        for id in self.tasks_on(agent) {
            let known = self.tasks.get_mut(id);
            if let Some(known) = known.filter(|known| Container::of(id, known.executor) == victim) {
                known.is_evicted = true;
                self.record_eviction(id, beneficiary);
            }
        }
        for known in &mut self.agents[agent.index()].executors {
            known.is_leaving |= Container::Executor(known.key) == victim;
        }
        let grace = self.settings.eviction_grace;
        self.command(agent, Command::Evict { victim, beneficiary, grace });
    }
}

/// The index of the next victim, among the tenants that hold slack of a resource in `need`.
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
