//! A run as a timeline for Perfetto, streamed in the JSON Trace Event Format.
//!
//! An agent is a process. Slices on one thread must not overlap, so each takes a free *lane*.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::engine::Time;
use crate::input::Problem;
use crate::record::{
    AgentId, Attempt, Catalog, Detail, FrameworkId, Hold, HoldState, JobId, Observer, OfferEvent,
    Record,
};
use crate::resources::{Quantities, Resources};
use crate::scenario::Scenario;
use crate::simulation::{self, Progress, RunOptions};

/// The process of the counters and of the operator's calls; agents follow it.
const CLUSTER: u64 = 1;
const OPEN_AT_THE_END: &str = "open at the end";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Row {
    Events,
    Tasks,
    Offers,
}

struct Slice {
    process: u64,
    row: Row,
    lane: u32,
    since: Time,
    name: String,
    arguments: Value,
}

#[derive(Default)]
struct Lanes {
    /// The thread of each lane.
    threads: Vec<u64>,
    free: BTreeSet<u32>,
}

#[derive(Default)]
struct Holdings {
    used: Quantities,
    offered: Quantities,
    /// The shares in use and on offer, as last written.
    written: [f64; 2],
}

struct Timeline<W> {
    out: W,
    failure: Option<io::Error>,
    events: u64,
    catalog: Arc<Catalog>,
    shows_every_offer: bool,
    threads: u64,
    lanes: BTreeMap<(u64, Row), Lanes>,
    task_lanes: BTreeMap<(JobId, u32), u32>,
    /// Outstanding offers by number. One gets a lane only if it outlasts its instant.
    offers: BTreeMap<u64, Slice>,
    fresh: BTreeMap<u64, (AgentId, FrameworkId, Resources)>,
    totals: Vec<Quantities>,
    capacity: Quantities,
    holdings: Vec<Holdings>,
    changed: BTreeSet<usize>,
    now: Time,
}

/// Runs the scenario, writes its timeline and gives the number of events. With `every_offer`,
/// offers that were answered at once are there too. The outer error is the run's.
pub fn export_timeline<W: Write + 'static>(
    scenario: &Scenario,
    mut out: W,
    every_offer: bool,
    progress: &mut dyn FnMut(Progress) -> bool,
) -> Result<io::Result<u64>, Problem> {
    let catalog = scenario.catalog.clone();
    let mut timeline = Timeline {
        failure: out.write_all(b"{\"traceEvents\":[").err(),
        out,
        events: 0,
        shows_every_offer: every_offer,
        // Perfetto takes a thread with its process's number for the main one.
        threads: CLUSTER + catalog.agents.len() as u64,
        lanes: BTreeMap::new(),
        task_lanes: BTreeMap::new(),
        offers: BTreeMap::new(),
        fresh: BTreeMap::new(),
        totals: vec![Quantities::default(); catalog.agents.len()],
        capacity: Quantities::default(),
        holdings: catalog.frameworks.iter().map(|_| Holdings::default()).collect(),
        changed: BTreeSet::new(),
        now: Time::ZERO,
        catalog: catalog.clone(),
    };
    let agents = catalog.agents.iter().map(|agent| agent.name.as_str());
    for (name, process) in ["cluster"].into_iter().chain(agents).zip(CLUSTER..) {
        timeline.write(
            &json!({"ph": "M", "name": "process_name", "pid": process, "args": {"name": name}}),
        );
    }
    let timeline = Rc::new(RefCell::new(timeline));
    let options = RunOptions {
        observer: Some(timeline.clone()),
        progress: Some(progress),
        ..RunOptions::default()
    };
    let end = simulation::run(scenario, options)?.end;
    let timeline = Rc::into_inner(timeline).expect("the run has let go of its observers");
    Ok(timeline.into_inner().finish(end))
}

fn process_of(agent: AgentId) -> u64 {
    CLUSTER + 1 + agent.index() as u64
}

impl<W: Write> Observer for Timeline<W> {
    fn observe(&mut self, now: Time, record: &Record<'_>) {
        self.advance_to(now);
        match *record {
            Record::AgentChanged { agent, total } => self.resize(agent, total),
            Record::Taken(hold) => *self.holding(&hold) += &hold.resources.firm().quantities(),
            Record::Released(hold) => *self.holding(&hold) -= &hold.resources.firm().quantities(),
            Record::TaskStarted { job, task, agent, .. } => {
                let lane = self.take_lane(process_of(agent), Row::Tasks);
                self.task_lanes.insert((job, task), lane);
            }
            Record::TaskStopped { attempt, outcome, .. } => {
                self.close_attempt(attempt, outcome.name())
            }
            Record::TasksUnfinished { attempt, dropped: false, .. } => {
                self.close_instant();
                self.close_attempt(attempt, OPEN_AT_THE_END);
            }
            Record::Preempted { cause, agent, victim, resources, beneficiary, .. } => {
                let beneficiary = beneficiary.map(|party| self.name(party.framework));
                let arguments =
                    json!({"cause": cause, "for": beneficiary, "resources": resources.to_string()});
                let name = format!("preempt {}", self.name(victim.framework));
                self.mark(process_of(agent), "preemption", &name, arguments);
            }
            Record::AgentFailed { agent } => {
                self.mark(process_of(agent), "failure", "agent fails", json!({}))
            }
            Record::Operation { action, agent, status, message, .. } => {
                let arguments = json!({"status": status, "message": message});
                self.mark(agent.map_or(CLUSTER, process_of), "operator", action, arguments);
            }
            Record::Detail(Detail::Offer { event, id, hold }) => {
                self.follow_offer(event, id.number(), &hold)
            }
            _ => {}
        }
    }

    fn wants_detail(&self) -> bool {
        true
    }
}

impl<W: Write> Timeline<W> {
    fn name(&self, framework: FrameworkId) -> &str {
        &self.catalog.frameworks[framework.index()].name
    }

    fn write(&mut self, event: &Value) {
        if self.failure.is_none() {
            let separator = if self.events == 0 { "" } else { "," };
            self.failure = write!(self.out, "{separator}\n{event}").err();
            self.events += 1;
        }
    }

    fn resize(&mut self, agent: AgentId, total: Option<&Resources>) {
        let total = total.map(|total| total.firm().quantities()).unwrap_or_default();
        self.capacity += &total;
        self.capacity -= &std::mem::replace(&mut self.totals[agent.index()], total);
        self.changed.extend(0..self.holdings.len());
    }

    fn holding(&mut self, hold: &Hold<'_>) -> &mut Quantities {
        self.changed.insert(hold.framework.index());
        let holdings = &mut self.holdings[hold.framework.index()];
        match hold.state {
            HoldState::Offered => &mut holdings.offered,
            HoldState::Staging | HoldState::Used => &mut holdings.used,
        }
    }

    fn follow_offer(&mut self, event: OfferEvent, id: u64, hold: &Hold<'_>) {
        let outcome = event.name();
        match event {
            OfferEvent::Made => {
                self.fresh.insert(id, (hold.agent, hold.framework, hold.resources.clone()));
            }
            _ => {
                let Some((agent, framework, resources)) = self.fresh.remove(&id) else {
                    if let Some(slice) = self.offers.remove(&id) {
                        self.close(slice, outcome);
                    }
                    return;
                };
                if self.shows_every_offer || event != OfferEvent::Declined {
                    let arguments = json!({"resources": resources.to_string(), "outcome": outcome});
                    let name = format!("offer to {}", self.name(framework));
                    self.mark(process_of(agent), "offer", &name, arguments);
                }
            }
        }
    }

    fn advance_to(&mut self, now: Time) {
        if now > self.now {
            self.close_instant();
            self.now = now;
        }
    }

    /// Opens the offers that outlast the present instant, and writes the shares that it changed.
    fn close_instant(&mut self) {
        for (id, (agent, framework, resources)) in std::mem::take(&mut self.fresh) {
            let name = format!("offer to {}", self.name(framework));
            let arguments = json!({"resources": resources.to_string()});
            let (process, row) = (process_of(agent), Row::Offers);
            let lane = self.take_lane(process, row);
            self.offers.insert(id, Slice { process, row, lane, since: self.now, name, arguments });
        }
        for index in std::mem::take(&mut self.changed) {
            let Holdings { used, offered, written } = &mut self.holdings[index];
            let shares = [used, offered].map(|held| held.dominant_share(&self.capacity));
            let former = std::mem::replace(written, shares);
            for (part, series) in ["share", "offered"].into_iter().enumerate() {
                if shares[part] != former[part] {
                    let name = &self.catalog.frameworks[index].name;
                    let at = self.now.as_micros();
                    self.write(&json!({"ph": "C", "name": name, "ts": at, "pid": CLUSTER, "args": {series: shares[part]}}));
                }
            }
        }
    }

    /// The lowest lane that is free, with its thread.
    fn lane(&mut self, process: u64, row: Row) -> (u32, u64) {
        let lanes = self.lanes.entry((process, row)).or_default();
        if let Some(&lane) = lanes.free.first() {
            return (lane, lanes.threads[lane as usize]);
        }
        let lane = lanes.threads.len() as u32;
        self.threads += 1;
        lanes.threads.push(self.threads);
        lanes.free.insert(lane);
        let name = match row {
            Row::Events => "events",
            Row::Tasks => "tasks",
            Row::Offers => "offers",
        };
        let thread = self.threads;
        self.write(&json!({"ph": "M", "name": "thread_name", "pid": process, "tid": thread, "args": {"name": name}}));
        (lane, thread)
    }

    fn take_lane(&mut self, process: u64, row: Row) -> u32 {
        let (lane, _) = self.lane(process, row);
        self.lanes.entry((process, row)).or_default().free.remove(&lane);
        lane
    }

    /// Writes the slice of an attempt, unless it never ran.
    fn close_attempt(&mut self, attempt: &Attempt<'_>, outcome: &str) {
        let Attempt { job, task, framework, kind, run, .. } = *attempt;
        let Some((run, lane)) = run.zip(self.task_lanes.remove(&(job, task))) else {
            return;
        };
        let name = format!("{} {}", self.name(framework), self.catalog.kinds[kind.index()].name);
        let arguments =
            json!({"job": job.number(), "task": task, "resources": run.resources.to_string()});
        let (process, since) = (process_of(run.agent), run.started);
        self.close(Slice { process, row: Row::Tasks, lane, since, name, arguments }, outcome);
    }

    fn close(&mut self, mut slice: Slice, outcome: &str) {
        let lanes = self.lanes.entry((slice.process, slice.row)).or_default();
        lanes.free.insert(slice.lane);
        let thread = lanes.threads[slice.lane as usize];
        slice.arguments["outcome"] = outcome.into();
        self.write(&json!({
            "ph": "X",
            "cat": if slice.row == Row::Tasks { "task" } else { "offer" },
            "name": slice.name,
            "ts": slice.since.as_micros(),
            "dur": (self.now - slice.since).as_micros(),
            "pid": slice.process,
            "tid": thread,
            "args": slice.arguments,
        }));
    }

    fn mark(&mut self, process: u64, category: &str, name: &str, arguments: Value) {
        let (_, thread) = self.lane(process, Row::Events);
        self.write(&json!({
            "ph": "i",
            "s": "t",
            "cat": category,
            "name": name,
            "ts": self.now.as_micros(),
            "pid": process,
            "tid": thread,
            "args": arguments,
        }));
    }

    fn finish(mut self, end: Time) -> io::Result<u64> {
        self.close_instant();
        self.now = end;
        for slice in std::mem::take(&mut self.offers).into_values() {
            self.close(slice, OPEN_AT_THE_END);
        }
        if let Some(failure) = self.failure {
            return Err(failure);
        }
        self.out.write_all(b"\n]}\n")?;
        self.out.flush().map(|()| self.events)
    }
}
