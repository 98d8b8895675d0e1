//! Places for several tasks of a job, tried out together before any is placed.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{Agent, Cluster, Room, State};
use crate::machines::WorkId;
use crate::record::{AgentId, JobId};
use crate::resources::{Resources, Revocable};
use crate::work::{Job, Spread};

/// Room for up to so many places is made at once. A larger job may turn out not to fit.
const INITIAL_PLACES: u32 = 64;

/// Places for tasks of one job, each of which fits beside those before it. Nothing is placed.
#[derive(Clone, Debug)]
pub struct Draft {
    job: JobId,
    room: Room,
    places: Vec<(WorkId, AgentId)>,
    /// What the places leave on each agent that has one.
    left: FxHashMap<AgentId, Resources>,
    /// How the job's tasks would lie; `None` until the first is tried.
    spreads: Option<Vec<Spread>>,
}

impl Draft {
    /// An empty draft in what is free. It holds until the cluster next changes.
    pub fn new(job: JobId) -> Self {
        Self {
            job,
            room: Room::Free,
            places: Vec::new(),
            left: FxHashMap::default(),
            spreads: None,
        }
    }

    /// Adds a task of its job on this agent, and says whether it fits there. If not, the draft
    /// stays as it was.
    pub fn add(&mut self, cluster: &Cluster<'_>, task: WorkId, agent: AgentId) -> bool {
        let job = cluster.job(self.job).filter(|_| task.job() == self.job);
        job.is_some_and(|job| self.add_on(job, task, cluster.agent(agent)))
    }

    /// Its tasks with their agents, in the order in which they were added.
    pub fn places(&self) -> &[(WorkId, AgentId)] {
        &self.places
    }

    #[inline]
    fn add_on(&mut self, job: &Job, task: WorkId, agent: &Agent) -> bool {
        let spreads = self.spreads.get_or_insert_with(|| {
            let count = job.pending_count().min(INITIAL_PLACES) as usize;
            self.places.reserve(count);
            self.left.reserve(count);
            job.spreads().to_vec()
        });
        let Some(whole) = agent.room(self.room) else {
            return false;
        };
        let entry = self.left.entry(agent.id());
        let room = match &entry {
            Entry::Occupied(left) => left.get(),
            Entry::Vacant(_) => whole,
        };
        let taken = room.find(job.request(task), Revocable::Never);
        let Some(taken) = taken.filter(|_| job.allows_with(agent.info(), spreads)) else {
            return false;
        };
        job.rules().count_in(agent.info(), spreads);
        *entry.or_insert_with(|| whole.clone()) -= &taken;
        self.places.push((task, agent.id()));
        true
    }
}

impl State {
    pub(super) fn first_fit(&self, id: JobId, room: Room) -> Option<Draft> {
        let job = self.job(id)?;
        if !self.agents.sum(room).contains(&self.agents.scalars_of(job.pending_amounts())) {
            return None;
        }
        let mut draft = Draft { room, ..Draft::new(id) };
        let mut tasks = job.pending().peekable();
        while let Some(&first) = tasks.peek() {
            // A constraint may allow an agent again later, so the search goes round while it gains.
            let (request, before) = (job.request(first), draft.places.len());
            let is_alike = |task: &WorkId| job.request(*task) == request;
            for agent in self.agents.candidates(request, room) {
                while tasks.next_if(|it| is_alike(it) && draft.add_on(job, *it, agent)).is_some() {}
                if !tasks.peek().is_some_and(is_alike) {
                    break;
                }
            }
            if draft.places.len() == before {
                return None;
            }
        }
        Some(draft)
    }
}
