//! Checks, from the records alone, that no resource and no task is ever in two places.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::Time;
use crate::record::{
    AgentId, Catalog, FrameworkId, Hold, HoldState, JobId, Observer, Record, RoleId,
};
use crate::resources::{Entry, Quantities, Resources, Tenure};

/// One fault tends to bring on many more.
const VIOLATIONS_MAX: usize = 100;

#[derive(Debug, Default)]
struct Agent {
    /// `None` while it is away.
    total: Option<Resources>,
    /// How many there are of each hold.
    holds: IndexMap<(HoldState, FrameworkId, RoleId, Resources), u64, FxBuildHasher>,
    /// It was resized down, and has held too much ever since.
    is_shrunk: bool,
    /// The most that it ever had to oversubscribe. Tasks keep what they took when that falls.
    oversubscribable: Quantities,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Task {
    Unqueued,
    Waiting,
    Running,
    Ended,
}

/// An observer that shares no books with the allocator or the master, and so can catch them out.
#[derive(Debug)]
pub struct Conservation {
    catalog: Arc<Catalog>,
    now: Time,
    agents: Vec<Agent>,
    changed_agents: BTreeSet<AgentId>,
    jobs: FxHashMap<JobId, Vec<Task>>,
    jobs_submitted: u64,
    violations: Vec<String>,
}

impl Conservation {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self {
            now: Time::ZERO,
            agents: catalog.agents.iter().map(|_| Agent::default()).collect(),
            changed_agents: BTreeSet::new(),
            jobs: FxHashMap::default(),
            jobs_submitted: 0,
            violations: Vec::new(),
            catalog,
        }
    }

    /// The first faults. Call it between instants, since it judges the last one as complete.
    pub fn violations(&mut self) -> &[String] {
        self.close_instant();
        &self.violations
    }

    fn note(&mut self, verdict: Result<(), String>) {
        if let Err(fault) = verdict
            && self.violations.len() < VIOLATIONS_MAX
        {
            self.violations.push(format!("at {} s, {fault}", self.now));
        }
    }

    fn close_instant(&mut self) {
        while let Some(id) = self.changed_agents.pop_first() {
            let verdict = self.agents[id.index()].judge();
            self.note(verdict.map_err(|fault| {
                format!("agent {} {fault}", self.catalog.agents[id.index()].name)
            }));
        }
    }

    fn agent(&mut self, id: AgentId) -> &mut Agent {
        self.changed_agents.insert(id);
        &mut self.agents[id.index()]
    }

    fn release(&mut self, hold: &Hold<'_>) -> Result<(), String> {
        let holds = &mut self.agent(hold.agent).holds;
        let Some((index, _, count)) = holds.get_full_mut(&key(hold)) else {
            let framework = &self.catalog.frameworks[hold.framework.index()].name;
            let agent = &self.catalog.agents[hold.agent.index()].name;
            let Hold { resources, state, .. } = hold;
            return Err(format!(
                "{framework} released {resources:?} on {agent}, which it had not taken as {state:?}"
            ));
        };
        *count -= 1;
        if *count == 0 {
            holds.swap_remove_index(index);
        }
        Ok(())
    }

    fn move_task(&mut self, job: JobId, task: u32, from: &[Task], to: Task) -> Result<(), String> {
        let state = self.jobs.get_mut(&job).and_then(|tasks| tasks.get_mut(task as usize));
        let fault = match state.map(|state| std::mem::replace(state, to)) {
            Some(before) if from.contains(&before) => return Ok(()),
            Some(before) => format!("went from {before:?} to {to:?}"),
            None => "is no task of a live job".to_owned(),
        };
        Err(format!("task {task} of job {} {fault}", job.number()))
    }

    fn follow(&mut self, record: &Record<'_>) -> Result<(), String> {
        match *record {
            Record::AgentChanged { agent, total } => self.agent(agent).resize(total),
            Record::Taken(ref hold) => {
                *self.agent(hold.agent).holds.entry(key(hold)).or_default() += 1
            }
            Record::Released(ref hold) => self.release(hold)?,
            Record::JobSubmitted { job, tasks, .. } => {
                self.jobs.insert(job, vec![Task::Unqueued; tasks as usize]);
                if std::mem::replace(&mut self.jobs_submitted, job.number() + 1) != job.number() {
                    return Err(format!("job {} was submitted out of turn", job.number()));
                }
            }
            Record::TasksQueued { job, first, count, .. } => {
                for task in first..first.saturating_add(count) {
                    self.move_task(job, task, &[Task::Unqueued], Task::Waiting)?;
                }
            }
            Record::TaskStarted { job, task, .. } => {
                self.move_task(job, task, &[Task::Waiting], Task::Running)?
            }
            Record::TaskStopped { attempt, requeued, .. } => {
                let to = if requeued { Task::Waiting } else { Task::Ended };
                self.move_task(attempt.job, attempt.task, &[Task::Waiting, Task::Running], to)?;
            }
            Record::JobEnded { job, .. } => {
                let fault = match self.jobs.remove(&job) {
                    Some(tasks) if !tasks.contains(&Task::Running) => return Ok(()),
                    Some(_) => "with a task still running",
                    None => "without being alive",
                };
                return Err(format!("job {} ended {fault}", job.number()));
            }
            _ => {}
        }
        Ok(())
    }
}

impl Observer for Conservation {
    fn observe(&mut self, now: Time, record: &Record<'_>) {
        if now < self.now {
            self.note(Err(format!("time ran backwards to {now} s")));
        } else if now > self.now {
            self.close_instant();
        }
        self.now = now;
        let verdict = self.follow(record);
        self.note(verdict);
    }
}

fn key(hold: &Hold<'_>) -> (HoldState, FrameworkId, RoleId, Resources) {
    (hold.state, hold.framework, hold.role, hold.resources.clone())
}

fn is_oversubscribed(entry: &Entry<'_>) -> bool {
    entry.tenure == Tenure::Revocable
}

/// Whether it has an identity, and not just a size: ranges, sets and volumes.
fn is_unique(entry: &Entry<'_>) -> bool {
    !entry.shared && (entry.volume.is_some() || entry.value.as_scalar().is_none())
}

/// How much there is of each firm resource, with ranges and sets counted.
fn sizes(total: &Resources) -> Quantities {
    let mut sizes = Quantities::default();
    for entry in total.entries().filter(|entry| entry.tenure == Tenure::Firm) {
        sizes.set(entry.name, sizes.get(entry.name) + entry.value.measure());
    }
    sizes
}

/// The sums of the holds on one agent.
#[derive(Default)]
struct Held {
    firm: Resources,
    unique: Resources,
    shared: Resources,
    /// Firm resources and slack that are in use, and so are physically there.
    in_use: Quantities,
    oversubscribed: Quantities,
}

impl Held {
    fn add(&mut self, state: HoldState, resources: &Resources, count: u64) -> Result<(), String> {
        let is_used = state == HoldState::Used;
        if resources.is_plain() {
            let sum = resources.quantities().times(count);
            self.firm += &Resources::from(&sum);
            self.in_use += &sum.times(is_used.into());
            return Ok(());
        }
        let unique = resources.filter(is_unique);
        if self.unique.overlaps(&unique) || (count > 1 && !unique.is_empty()) {
            return Err(format!("has some of {unique:?} held twice"));
        }
        self.unique += &unique;
        self.shared += &resources.shared();
        let own = resources.filter(|entry| !entry.shared);
        let firm = own.firm();
        (0..count).for_each(|_| self.firm += &firm);
        self.oversubscribed += &own.filter(is_oversubscribed).quantities().times(count);
        if is_used {
            self.in_use += &own.filter(|entry| !is_oversubscribed(entry)).quantities().times(count);
        }
        Ok(())
    }
}

impl Agent {
    fn resize(&mut self, total: Option<&Resources>) {
        self.is_shrunk = match (&self.total, total) {
            (Some(before), Some(after)) => self.is_shrunk || !sizes(after).contains(&sizes(before)),
            _ => false,
        };
        if let Some(total) = total {
            let mut growth = total.filter(is_oversubscribed).quantities();
            growth -= &self.oversubscribable;
            self.oversubscribable += &growth;
        }
        self.total = total.cloned();
    }

    fn judge(&mut self) -> Result<(), String> {
        let Some(total) = &self.total else {
            return match self.holds.first() {
                Some(((.., resources), _)) => {
                    Err(format!("is away, yet {resources:?} is held on it"))
                }
                None => Ok(()),
            };
        };
        let mut held = Held::default();
        for ((state, _, _, resources), count) in &self.holds {
            held.add(*state, resources, *count)?;
        }
        if !self.oversubscribable.contains(&held.oversubscribed) {
            return Err(format!(
                "has {} held as revocable, more than it ever had",
                held.oversubscribed
            ));
        }
        let firm = total.firm();
        let is_there = |copy: Entry<'_>| firm.entries().any(|volume| volume == copy);
        let fault = if !firm.contains(&held.firm) {
            format!("has {:?} held, beyond its total of {firm:?}", held.firm)
        } else if !held.shared.entries().all(is_there) {
            format!("has no such shared volumes as {:?}", held.shared)
        } else if !firm.quantities().contains(&held.in_use) {
            format!("has {} in use by owners and tenants, beyond its capacity", held.in_use)
        } else {
            self.is_shrunk = false;
            return Ok(());
        };
        if self.is_shrunk { Ok(()) } else { Err(fault) }
    }
}
