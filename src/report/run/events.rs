//! The warm-up and the events of a run, marked on its figures over time.

use indexmap::IndexMap;

use super::grid::Grid;
use crate::engine::Duration;
use crate::input::{Document, Problem, Problems};
use crate::report::chart::{Figure, Key, Mark, Marker, palette};
use crate::results::{self, Folder};
use crate::scenario::EventSettings;

/// The ring and the cross are kept for tasks.
const MARKERS: [Marker; 4] = [Marker::Down, Marker::Diamond, Marker::Square, Marker::Up];

/// Beyond this many, events are marked above a panel only: their rules would hide it.
const MOST_RULED: usize = 12;

/// More repeats of an event than this could not be told apart.
const MOST_REPEATS: u64 = 1000;

pub struct Events {
    /// For each kind of event, its rising times within the time shown.
    kinds: IndexMap<String, Vec<f64>>,
    /// The end of the warm-up, if some of it is within the time shown.
    warmup: Option<f64>,
}

struct Script {
    warmup: Duration,
    events: Vec<EventSettings>,
}

impl Script {
    /// Reads just these keys, since the rest may need traces or models that are not at hand.
    fn read(folder: &Folder) -> Result<Self, Problem> {
        let read = || {
            let document = Document::load(folder.path().join(results::SCENARIO))?;
            let (document, mut problems) = document.with_parameters()?;
            let root = document.root();
            let warmup = root.get("warmup", &mut problems).unwrap_or_default();
            let events = root.list("events", &mut problems);
            let events = events.iter().filter_map(|event| event.read(&mut problems)).collect();
            if problems.has_errors() { Err(problems) } else { Ok(Self { warmup, events }) }
        };
        read().map_err(|problems: Problems| {
            let first = problems.into_iter().find(|problem| !problem.is_warning());
            first.expect("reading fails with an error").note("figures read its warm-up and events")
        })
    }
}

/// The length of a run's warm-up in seconds.
pub fn warmup(folder: &Folder) -> Result<f64, Problem> {
    Ok(Script::read(folder)?.warmup.as_secs_f64())
}

impl Events {
    /// Operator calls come from the summary, which knows their answers and retries. Faults and
    /// the like are only in the scenario.
    pub fn read(folder: &Folder, grid: &Grid) -> Result<Self, Problem> {
        let script = Script::read(folder)?;
        let calls = folder.summary()["operations"].as_array().map_or(&[][..], Vec::as_slice);
        let mut kinds = IndexMap::<String, Vec<f64>>::new();
        let mut add = |action: &str, suffix: &str, at: f64| {
            if (grid.start()..=grid.end()).contains(&at) {
                kinds.entry(action.replace('_', " ") + suffix).or_default().push(at);
            }
        };
        for call in calls {
            if let (Some(at), Some(action)) = (call["at"].as_f64(), call["action"].as_str()) {
                add(
                    action,
                    if call["status"].as_u64() >= Some(400) { " (refused)" } else { "" },
                    at,
                );
            }
        }
        for event in &script.events {
            let action = event.action.text();
            if calls.iter().all(|call| call["action"] != action) {
                occurrences(event, grid).for_each(|at| add(action, "", at));
            }
        }
        if kinds.len() > MARKERS.len() {
            let others = kinds.drain(MARKERS.len() - 1..).flat_map(|(_, times)| times).collect();
            kinds.insert("other events".to_owned(), others);
        }
        for times in kinds.values_mut() {
            times.sort_by(f64::total_cmp);
            times.dedup();
        }
        let warmup = Some(script.warmup.as_secs_f64()).filter(|end| *end > grid.start());
        Ok(Self { kinds, warmup })
    }

    /// Marks them on every panel, and names them in the legend.
    pub fn mark(&self, figure: &mut Figure) {
        if let Some(end) = self.warmup {
            figure.hatch("warm-up", end);
        }
        let ruled = self.kinds.values().map(Vec::len).sum::<usize>() <= MOST_RULED;
        for ((kind, times), marker) in self.kinds.iter().zip(MARKERS) {
            for (index, panel) in figure.panels.iter_mut().enumerate() {
                panel.marks.push(Mark::Instants {
                    times: times.clone(),
                    marker: (index == 0).then_some(marker),
                    ruled,
                });
            }
            figure.legend.keys.push((kind.clone(), Key::Point(marker, palette::INK)));
        }
    }
}

fn occurrences(event: &EventSettings, grid: &Grid) -> impl Iterator<Item = f64> {
    let every = event.every.map_or(f64::INFINITY, |every| every.as_secs_f64());
    let number_at = |time: f64| ((time - event.at.as_secs_f64()) / every) as u64;
    let (first, last) = (number_at(grid.start()), number_at(grid.end()));
    let numbers = (first..=last).step_by(((last - first) / MOST_REPEATS + 1) as usize);
    numbers.map_while(|number| event.occurrence(number)).map(|time| time.as_secs_f64())
}
