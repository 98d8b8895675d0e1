//! Machine tables as agents, with their arrivals and departures.

use std::num::NonZeroU32;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::formats::{Content, Reader};
use super::source::{Counts, FileSettings, Source, Sum, Tally, rounded};
use super::trace::Lottery;
use super::units::{Amounts, CPUS, GPUS, GpuFractions, NAMES, Units};
use crate::engine::Time;
use crate::input::delimited::Fault;
use crate::input::{Fraction, Problem, Problems, Table, excerpt};
use crate::resources::Resources;

const MOST_MACHINES: usize = 1_000_000;
const MOST_EVENTS: usize = 5_000_000;

/// How the machines of a table become agents.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct MachineSettings {
    /// Whether GPUs are offered whole, or as `gpu_shares` for tasks to share.
    #[serde(default)]
    pub gpu_fractions: GpuFractions,
    /// The fraction of the machines to keep, drawn by the seed.
    pub sample: Option<Fraction>,
    /// How many of the machines to keep, drawn by the seed, in place of `sample`.
    pub count: Option<NonZeroU32>,
    /// The seed that draws the machines, so that every run has the same ones. Default: the run's.
    pub sample_seed: Option<u64>,
    /// The time on the file's own clock at which the run starts.
    #[serde(default)]
    pub origin: Time,
    /// Whether machines join, leave and change size as the file says. If not, all are always there.
    #[serde(default = "yes")]
    pub changes: bool,
}

fn yes() -> bool {
    true
}

/// The agents of a machine table.
#[derive(Clone, Debug)]
pub struct Machines {
    /// In the order of their first rows.
    pub agents: Vec<Machine>,
    /// What the files hold, and what was made of it.
    pub report: Value,
    pub warnings: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub name: String,
    /// Its size when it first joins.
    pub resources: Resources,
    pub attributes: Vec<(String, String)>,
    /// In time order, each unlike the one before: it joins or is resized, or with `None` leaves.
    /// The first is its joining.
    pub changes: Vec<(Time, Option<Resources>)>,
}

/// What a row says happened to a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Join,
    Leave,
    Resize,
}

#[derive(Default)]
struct History {
    attributes: Vec<(String, String)>,
    events: Vec<(Time, Change, Option<Amounts>)>,
}

/// Where a format's reader puts what it finds out about machines, in any order.
#[derive(Default)]
pub struct Fleet {
    machines: IndexMap<String, History>,
    events: usize,
}

impl Fleet {
    pub fn knows(&self, name: &str) -> bool {
        self.machines.contains_key(name)
    }

    /// A machine that is there from the start, and has only this row.
    pub fn add(
        &mut self,
        name: &str,
        size: Amounts,
        attributes: &[(&str, &str)],
    ) -> Result<(), Fault> {
        if self.knows(name) {
            return Err(Fault::Malformed(format!(
                "the machine `{}` is listed twice",
                excerpt(name)
            )));
        }
        self.see(name, Time::ZERO, Change::Join, Some(size), attributes)
    }

    pub fn see(
        &mut self,
        name: &str,
        at: Time,
        change: Change,
        size: Option<Amounts>,
        attributes: &[(&str, &str)],
    ) -> Result<(), Fault> {
        if name.is_empty() {
            return Err(Fault::Malformed("the machine has no name".into()));
        } else if size.is_some_and(|size| size.iter().any(|amount| !(0.0..1e18).contains(amount))) {
            return Err(Fault::Malformed("the machine's size is negative or absurd".into()));
        } else if self.events == MOST_EVENTS
            || (self.machines.len() == MOST_MACHINES && !self.knows(name))
        {
            let message = format!(
                "a table may have at most {MOST_MACHINES} machines and {MOST_EVENTS} events"
            );
            return Err(Problem::new(message).into());
        }
        self.events += 1;
        let history = self.machines.entry(name.into()).or_default();
        history.events.reserve_exact(history.events.is_empty().into());
        history.events.push((at, change, size));
        if history.attributes.is_empty() {
            let stated = attributes.iter().filter(|(_, value)| !value.is_empty());
            history.attributes =
                stated.map(|(name, value)| ((*name).into(), (*value).into())).collect();
        }
        Ok(())
    }

    fn read(source: &Source) -> Result<(Self, Tally), Problem> {
        let (mut fleet, mut tally) = (Self::default(), Tally::default());
        if let Reader::Machines(read) = source.format.reader {
            read(source, &mut fleet, &mut tally)?;
        }
        tally.close()?;
        fleet.machines.values_mut().for_each(|history| history.events.sort_by_key(|(at, ..)| *at));
        Ok((fleet, tally))
    }

    /// What the files hold, in their own units.
    fn report(&self, source: &Source, tally: &Tally) -> Map<String, Value> {
        let sizes: Vec<Amounts> = self.machines.values().filter_map(History::first_size).collect();
        let is_there = |history: &&History| {
            history.events.iter().any(|event| (event.0, event.1) == (Time::ZERO, Change::Join))
        };
        let mut report = source.report();
        report.insert("kind".into(), "machines".into());
        report.insert("rows".into(), tally.rows.into());
        report.insert("skipped".into(), tally.skipped.to_json());
        report.insert("agents".into(), sizes.len().into());
        for (index, name) in NAMES.into_iter().enumerate() {
            let mut total = Sum::default();
            sizes.iter().for_each(|size| total.add(size[index]));
            if index <= GPUS || total.get() > 0.0 {
                report.insert(name.into(), rounded(total.get()));
            }
        }
        report
            .insert("machines_without_capacity".into(), (self.machines.len() - sizes.len()).into());
        report.insert(
            "agents_at_time_0".into(),
            self.machines.values().filter(is_there).count().into(),
        );
        report.extend(tally.extras.clone());
        report
    }
}

impl History {
    fn first_size(&self) -> Option<Amounts> {
        self.events.iter().find_map(|(.., size)| *size)
    }

    /// Its size, if it is there, from time 0 and from each later change on.
    fn states(
        &self,
        first_size: Amounts,
        settings: &MachineSettings,
    ) -> Vec<(Time, Option<Amounts>)> {
        let MachineSettings { origin, changes: true, .. } = *settings else {
            return vec![(Time::ZERO, Some(first_size))];
        };
        // A machine whose first row does not add it was there before the file starts.
        let (mut size, mut is_there) = (first_size, self.events[0].1 != Change::Join);
        let mut states = vec![(Time::ZERO, is_there.then_some(size))];
        for (at, change, stated) in &self.events {
            size = stated.unwrap_or(size);
            is_there = *change == Change::Join || (is_there && *change == Change::Resize);
            let state = is_there.then_some(size);
            if *at <= origin {
                states[0].1 = state;
            } else if states[states.len() - 1].1 != state {
                states.push((Time::ZERO + (*at - origin), state));
            }
        }
        states
    }
}

/// What a machine table holds, and warnings about it.
pub fn describe_machines(source: &Source) -> Result<(Value, Vec<Problem>), Problem> {
    let (fleet, tally) = Fleet::read(source)?;
    Ok((fleet.report(source, &tally).into(), tally.warnings))
}

/// Each machine draws a number from 0 to 1, and is kept if that is below this bound.
fn sample_bound(
    fleet: &Fleet,
    settings: &MachineSettings,
    lottery: Lottery,
    table: &Table<'_>,
) -> Result<f64, Problem> {
    let count = match (settings.count, settings.sample) {
        (Some(count), None) => count.get() as usize,
        (Some(_), Some(_)) => {
            let problem = table.problem("count", "both `count` and `sample` say how many to keep");
            return Err(problem.help("remove one"));
        }
        (None, sample) => return Ok(sample.map_or(1.0, Fraction::get)),
    };
    let becomes_agent = |history: &History| {
        let states = history.first_size().map(|size| history.states(size, settings));
        states.into_iter().flatten().any(|(_, size)| size.is_some())
    };
    let usable = fleet.machines.iter().filter(|(_, history)| becomes_agent(history));
    let mut draws: Vec<f64> = usable.map(|(name, _)| lottery.draw(name, 0).unit()).collect();
    if draws.len() < count {
        let message = format!("the table has only {} machines that can be used", draws.len());
        return Err(table.problem("count", message).help("lower `count`, or remove it for all"));
    }
    draws.sort_unstable_by(f64::total_cmp);
    Ok(draws.get(count).copied().unwrap_or(1.0))
}

/// Reads the table that `files` name; `table` is where the settings were read.
pub fn read_machines(
    files: &FileSettings,
    settings: &MachineSettings,
    table: &Table<'_>,
    seed: u64,
) -> Result<Machines, Problems> {
    let source = Source::of_table(table, files, files.reading(), Content::Machines)?;
    let units =
        Units::new(source.format, files.largest_machine.as_ref(), settings.gpu_fractions, table)?;
    let (fleet, mut tally) = Fleet::read(&source)?;
    let mut report = fleet.report(&source, &tally);
    let lottery = Lottery::new(settings.sample_seed.unwrap_or(seed), &["machines", &table.path()]);
    let bound = sample_bound(&fleet, settings, lottery, table)?;
    let (mut agents, mut left_out) = (Vec::new(), Counts::default());
    for (name, history) in fleet.machines {
        let Some(first_size) = history.first_size() else {
            left_out.add("no_capacity", 1);
            continue;
        };
        let states = history.states(first_size, settings);
        if lottery.draw(&name, 0).unit() >= bound {
            left_out.add("not_sampled", 1);
        } else if let Some(size) = states.iter().find_map(|(_, size)| *size) {
            let too_large = |fault| {
                source.locate(Problem::new(format!("machine `{}`: {fault}", excerpt(&name))))
            };
            let in_units =
                |size: Amounts| std::array::from_fn(|index| size[index] * units.factors[index]);
            let mut real = |size| {
                units
                    .resources(in_units(size), |reason| tally.altered.add(reason, 1))
                    .map_err(too_large)
            };
            let changes = states.iter().skip(states[0].1.is_none().into());
            let changes = changes.map(|(at, size)| Ok((*at, size.map(&mut real).transpose()?)));
            let changes = changes.collect::<Result<_, Problem>>()?;
            let resources = units.resources(in_units(size), |_| ()).map_err(too_large)?;
            agents.push(Machine { resources, name, attributes: history.attributes, changes });
        } else {
            left_out.add("gone_before_origin", 1);
        }
    }
    if agents.is_empty() {
        return Err(table.problem("path", "no machine of this table becomes an agent").into());
    }
    let cpus = agents.iter().map(|agent| agent.resources.scalar(NAMES[CPUS]).to_f64()).sum();
    report.insert("altered".into(), tally.altered.to_json());
    report.insert("left_out".into(), left_out.to_json());
    report.insert("largest_machine".into(), units.report(source.format));
    report.insert(
        "used".into(),
        serde_json::json!({ "agents": agents.len(), "cpus": rounded(cpus) }),
    );
    Ok(Machines { agents, report: report.into(), warnings: tally.warnings })
}
