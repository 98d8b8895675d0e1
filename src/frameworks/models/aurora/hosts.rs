//! What Aurora knows of each agent: its offer, its tasks and its reservation.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::need::Amounts;
use super::offer_index::Rank;
use super::settings::HostMode;
use crate::engine::Time;
use crate::frameworks::Context;
use crate::machines::WorkId;
use crate::master::Offer;
use crate::record::{AgentId, JobId, TaskId};
use crate::resources::Resources;

/// A job and one of its stages.
pub type GroupKey = (JobId, usize);

const HOSTS_IN_A_ROW: usize = 64;
/// The attributes of the implicit limits.
pub const LIMITED: [&str; 2] = ["host", "rack"];

/// What decides who may preempt whom.
#[derive(Clone, Copy, Default)]
pub struct Precedence {
    pub owner: usize,
    pub priority: i32,
    /// In 0.22, whether its tier is `preferred`.
    pub production: bool,
}

/// The states of a placed task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Assigned,
    /// Starting or running.
    Started,
    Preempting,
    Draining,
    Killing,
}

pub struct Placed {
    pub task: TaskId,
    pub work: WorkId,
    pub precedence: Precedence,
    /// The firm resources that it and its executor hold.
    pub held: Resources,
    pub amounts: Amounts,
    pub state: State,
    pub changed_at: Time,
    pub kill_retries: u32,
}

impl Placed {
    pub fn is_candidate(&self) -> bool {
        self.state != State::Preempting
    }

    /// Its place in the list of candidates for preemption.
    pub fn listing(&self) -> (bool, Reverse<TaskId>) {
        (self.precedence.production, Reverse(self.task))
    }
}

pub struct Held {
    pub offer: Offer,
    pub rank: Rank,
    pub firm: Amounts,
}

#[derive(Clone, Copy)]
pub struct Reservation {
    pub group: GroupKey,
    pub until: Time,
}

#[derive(Default)]
pub struct Host {
    pub held: Option<Held>,
    /// In the order of candidates.
    pub tasks: Vec<Placed>,
    pub mode: HostMode,
    pub reservation: Option<Reservation>,
    /// Until when it is kept for an updated instance.
    pub affinity: Option<(WorkId, Time)>,
    pub is_dedicated: bool,
    /// Removed by the master, and not offered since.
    pub is_lost: bool,
    /// A number for each of its values of each of [`LIMITED`].
    pub labels: [SmallVec<[u32; 1]>; 2],
}

impl Host {
    pub fn reserved_for(&self, now: Time) -> Option<GroupKey> {
        let live = self.reservation.filter(|it| now < it.until);
        live.map(|reservation| reservation.group)
    }

    pub fn kept_for(&self, now: Time) -> Option<WorkId> {
        let live = self.affinity.filter(|&(_, until)| now < until);
        live.map(|(work, _)| work)
    }

    pub fn candidates(&self) -> impl Iterator<Item = &Placed> {
        self.tasks.iter().filter(|task| task.is_candidate())
    }

    fn reach(&self) -> Reach {
        let offered = self.held.as_ref().map_or_else(Amounts::default, |held| held.firm);
        let mut reach = Reach::NONE;
        for task in self.candidates() {
            reach.any = Some(reach.any.unwrap_or(offered) + task.amounts);
            reach.lowest_priority = reach.lowest_priority.min(task.precedence.priority);
            if !task.precedence.production {
                reach.spare = Some(reach.spare.unwrap_or(offered) + task.amounts);
            }
        }
        reach
    }
}

/// The most that preemption could free on a host, its offer included; or on any host of a row.
#[derive(Clone, Copy)]
struct Reach {
    /// From tasks that are not production.
    spare: Option<Amounts>,
    any: Option<Amounts>,
    lowest_priority: i32,
}

impl Reach {
    const NONE: Self = Self { spare: None, any: None, lowest_priority: i32::MAX };

    fn greatest(self, other: Self) -> Self {
        let greatest = |one: Option<Amounts>, other| {
            [one, other].into_iter().flatten().reduce(Amounts::greatest)
        };
        Self {
            spare: greatest(self.spare, other.spare),
            any: greatest(self.any, other.any),
            lowest_priority: self.lowest_priority.min(other.lowest_priority),
        }
    }

    fn may_serve(&self, precedence: Precedence, need: &Amounts) -> bool {
        let covers = |amounts: Option<Amounts>| amounts.is_some_and(|it| it.covers(need));
        (precedence.priority > self.lowest_priority && covers(self.any))
            || (precedence.production && covers(self.spare))
    }
}

#[derive(Default)]
pub struct Hosts {
    pub agents: Vec<AgentId>,
    all: Vec<Host>,
    /// For each host and each row of hosts; `None` after a change, until a search needs it.
    reaches: Vec<Option<Reach>>,
    row_reaches: Vec<Option<Reach>>,
    /// The agent of each placed task, by the task's number.
    places: FxHashMap<u64, AgentId>,
    /// How many of a job's tasks are on hosts with a label.
    spread: FxHashMap<(JobId, u32), u32>,
    pub candidate_count: usize,
}

impl Hosts {
    pub fn new(context: &Context<'_>) -> Self {
        let mut numbers = BTreeMap::new();
        let describe = |agent| {
            let info = context.agent(agent);
            let labels = LIMITED.map(|name| {
                let values = info.attributes().values(name);
                let host = (values.is_empty() && name == "host").then(|| info.name());
                let number = |value| {
                    let next = numbers.len() as u32;
                    *numbers.entry((name, value)).or_insert(next)
                };
                values.iter().map(String::as_str).chain(host).map(number).collect()
            });
            Host {
                labels,
                is_dedicated: info.attributes().get("dedicated").is_some(),
                ..Host::default()
            }
        };
        let all: Vec<_> = context.agents().map(describe).collect();
        Self {
            agents: context.agents().collect(),
            reaches: vec![None; all.len()],
            row_reaches: vec![None; all.len().div_ceil(HOSTS_IN_A_ROW)],
            all,
            ..Self::default()
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Host> {
        self.all.iter()
    }

    pub fn get(&self, agent: AgentId) -> &Host {
        &self.all[agent.index()]
    }

    pub fn change(&mut self, agent: AgentId) -> &mut Host {
        self.reaches[agent.index()] = None;
        self.row_reaches[agent.index() / HOSTS_IN_A_ROW] = None;
        &mut self.all[agent.index()]
    }

    /// Whether a task of the job is on a host with this label.
    pub fn has_task_of(&self, job: JobId, label: u32) -> bool {
        self.spread.contains_key(&(job, label))
    }

    fn locate(&self, number: u64) -> Option<(AgentId, usize)> {
        let agent = *self.places.get(&number)?;
        let mut tasks = self.get(agent).tasks.iter();
        Some((agent, tasks.position(|it| it.task.number() == number)?))
    }

    pub fn task(&self, number: u64) -> Option<&Placed> {
        let (agent, index) = self.locate(number)?;
        Some(&self.get(agent).tasks[index])
    }

    /// Alters a task, if it is placed.
    pub fn change_task(&mut self, task: TaskId, change: impl FnOnce(&mut Placed)) {
        if let Some((agent, index)) = self.locate(task.number()) {
            let placed = &mut self.change(agent).tasks[index];
            let was_candidate = placed.is_candidate();
            change(placed);
            self.candidate_count = usize::from(placed.is_candidate()) + self.candidate_count
                - usize::from(was_candidate);
        }
    }

    pub fn add_task(&mut self, agent: AgentId, placed: Placed) {
        self.places.insert(placed.task.number(), agent);
        self.candidate_count += 1;
        for &label in self.all[agent.index()].labels.iter().flatten() {
            *self.spread.entry((placed.work.job(), label)).or_default() += 1;
        }
        let tasks = &mut self.change(agent).tasks;
        let place = tasks.partition_point(|other| other.listing() < placed.listing());
        tasks.insert(place, placed);
    }

    pub fn remove_task(&mut self, task: TaskId) -> Option<Placed> {
        let (agent, index) = self.locate(task.number())?;
        self.places.remove(&task.number());
        let placed = self.change(agent).tasks.remove(index);
        self.candidate_count -= usize::from(placed.is_candidate());
        for &label in self.all[agent.index()].labels.iter().flatten() {
            let key = (placed.work.job(), label);
            match self.spread.get_mut(&key) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(self.spread.remove(&key)),
            }
        }
        Some(placed)
    }

    /// The first agent, from this index on, where victims might make room for a need.
    pub fn next_promising(
        &mut self,
        from: usize,
        precedence: Precedence,
        need: &Amounts,
    ) -> Option<AgentId> {
        let (all, reaches) = (&self.all, &mut self.reaches);
        let mut reach = |index: usize| *reaches[index].get_or_insert_with(|| all[index].reach());
        for row in from / HOSTS_IN_A_ROW..self.row_reaches.len() {
            let (start, end) = (row * HOSTS_IN_A_ROW, all.len().min((row + 1) * HOSTS_IN_A_ROW));
            let greatest = || (start..end).map(&mut reach).fold(Reach::NONE, Reach::greatest);
            if self.row_reaches[row].get_or_insert_with(greatest).may_serve(precedence, need)
                && let Some(index) =
                    (start.max(from)..end).find(|&index| reach(index).may_serve(precedence, need))
            {
                return Some(self.agents[index]);
            }
        }
        None
    }
}
