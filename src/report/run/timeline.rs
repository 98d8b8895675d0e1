//! The tasks on each agent over time, with their preemptions: one by one while they are few.

use indexmap::IndexMap;

use super::Run;
use super::occupancy::Occupancy;
use crate::input::Problem;
use crate::report::chart::{Axis, Figure, Key, Mark, Marker, Panel, Point, palette};
use crate::report::table::Table;

/// Beyond these, tasks are too small to see, and only their sum is drawn.
const MOST_ATTEMPTS: usize = 5000;
const MOST_AGENTS: usize = 40;

/// The part of its row that an agent's tasks can fill.
const FILL: f64 = 0.86;

/// The outcomes that are marked.
pub const ENDINGS: [(&str, Marker); 2] = [("preempted", Marker::Cross), ("lost", Marker::Ring)];

/// An attempt that ran within the time shown.
pub struct Attempt {
    pub agent: usize,
    pub from: f64,
    pub to: f64,
    /// Of the resource that the timeline shows.
    pub amount: f64,
    /// An index of [`ENDINGS`].
    pub ending: Option<usize>,
    framework: String,
}

pub fn draw(run: &Run) -> Result<Option<Figure>, Problem> {
    let Some(rows) = run.folder.tasks()? else {
        return Ok(None);
    };
    let used = run.resources();
    let column = used
        .iter()
        .find_map(|resource| rows.resource_names().iter().position(|name| name == resource));
    let resource =
        column.map_or("tasks".to_owned(), |column| rows.resource_names()[column].clone());
    let mut agents = IndexMap::<String, ()>::new();
    let mut attempts = Vec::new();
    let mut occupancy = Occupancy::new(&run.grid);
    for row in rows {
        let row = row?;
        if run.narrowed.as_ref().is_some_and(|names| !names.contains(&row.framework)) {
            continue;
        }
        let ended = row.ended.unwrap_or(f64::MAX);
        let Some(from) =
            row.started.filter(|started| *started < run.grid.end() && ended >= run.grid.start())
        else {
            continue;
        };
        let attempt = Attempt {
            agent: agents.insert_full(row.agent, ()).0,
            from: from.max(run.grid.start()),
            to: ended.min(run.grid.end()),
            amount: column.map_or(1.0, |column| row.resources[column]),
            ending: ENDINGS
                .iter()
                .position(|(outcome, _)| *outcome == row.outcome && ended <= run.grid.end()),
            framework: row.framework,
        };
        occupancy.add(&attempt);
        if attempts.len() <= MOST_ATTEMPTS {
            attempts.push(attempt);
        }
    }
    let mut agents: Vec<(usize, String)> = agents.into_keys().enumerate().collect();
    agents.sort_by(|(_, one), (_, other)| natural_order(one).cmp(&natural_order(other)));
    let mut figure = match attempts.len() {
        0 => return Ok(None),
        count if count <= MOST_ATTEMPTS && agents.len() <= MOST_AGENTS => {
            one_by_one(run, &agents, attempts, &resource)
        }
        _ => occupancy.figure(run, &agents, &resource),
    };
    figure.caption += " Agents that ran no task are left out.";
    run.events.mark(&mut figure);
    Ok(Some(figure))
}

/// Puts `node-2` before `node-10`.
fn natural_order(name: &str) -> (&str, usize, &str) {
    (name.trim_end_matches(|letter: char| letter.is_ascii_digit()), name.len(), name)
}

/// Marks where attempts ended in each of the ways of [`ENDINGS`].
pub fn mark_endings(figure: &mut Figure, endings: [Vec<Point>; 2]) {
    for ((outcome, marker), points) in
        ENDINGS.into_iter().zip(endings).filter(|(_, points)| !points.is_empty())
    {
        figure.panels[0].marks.push(Mark::Points { points, marker, colour: palette::INK });
        figure.legend.keys.push((outcome.to_owned(), Key::Point(marker, palette::INK)));
    }
}

fn one_by_one(
    run: &Run,
    agents: &[(usize, String)],
    mut attempts: Vec<Attempt>,
    resource: &str,
) -> Figure {
    let mut figure = run.figure(
        "timeline",
        "Tasks on each agent",
        Table::new(&["agent", "framework", "from", "to", "amount", "ending"]),
    );
    attempts.sort_by(|one, other| {
        one.from.total_cmp(&other.from).then_with(|| one.framework.cmp(&other.framework))
    });
    // A task without the resource still needs some height.
    let least = attempts
        .iter()
        .map(|attempt| attempt.amount)
        .filter(|amount| *amount > 0.0)
        .reduce(f64::min)
        .unwrap_or(1.0);
    let rows: Vec<Vec<(&Attempt, f64, f64)>> = agents
        .iter()
        .map(|(id, _)| pack(attempts.iter().filter(|attempt| attempt.agent == *id), least))
        .collect();
    let fullest = rows.iter().flatten().map(|(_, _, top)| *top).fold(least, f64::max);
    let mut marks = Vec::new();
    let mut endings = [Vec::new(), Vec::new()];
    for (row, placed) in rows.iter().enumerate() {
        let y = |level: f64| row as f64 + FILL / 2.0 - FILL * level / fullest;
        marks.push(Mark::Block {
            from: (run.grid.start(), y(0.0)),
            to: (run.grid.end(), y(fullest)),
            colour: palette::EMPTY,
        });
        for &(attempt, bottom, top) in placed {
            let colour =
                run.frameworks.place_of(&attempt.framework).map_or(palette::REST, palette::colour);
            marks.push(Mark::Block {
                from: (attempt.from, y(bottom)),
                to: (attempt.to, y(top)),
                colour,
            });
            if let Some(ending) = attempt.ending {
                endings[ending].push((attempt.to, y((bottom + top) / 2.0)));
            }
            let ending = attempt.ending.map_or("", |ending| ENDINGS[ending].0);
            let names = [agents[row].1.as_str().into(), attempt.framework.as_str().into()];
            figure.data.push(
                [
                    &names[..],
                    &[attempt.from.into(), attempt.to.into(), attempt.amount.into(), ending.into()],
                ]
                .concat(),
            );
        }
    }
    let row_height = (fullest / least * 3.0).clamp(10.0, 36.0);
    let height = Some((agents.len() as f64 * row_height).clamp(50.0, 260.0));
    let names = agents.iter().map(|(_, name)| name.clone()).collect();
    figure.panels.push(Panel { height, ..Panel::new(Axis::categories("", names), marks) });
    figure.legend.keys = run.frameworks.keys();
    mark_endings(&mut figure, endings);
    figure.caption = format!(
        "Each block is one attempt of a task, and its height is the {resource} that it holds."
    );
    figure
}

/// Gives each attempt, in order of starts, the lowest gap that holds it, as (attempt, bottom, top).
fn pack<'a>(
    attempts: impl Iterator<Item = &'a Attempt>,
    least: f64,
) -> Vec<(&'a Attempt, f64, f64)> {
    let mut running: Vec<(&Attempt, f64, f64)> = Vec::new();
    let place = |attempt: &'a Attempt| {
        let height = attempt.amount.max(least);
        running.retain(|(earlier, ..)| earlier.to > attempt.from);
        let bottom_at = |index: usize| index.checked_sub(1).map_or(0.0, |below| running[below].2);
        let index = (0..running.len())
            .find(|index| running[*index].1 - bottom_at(*index) >= height - 1e-9)
            .unwrap_or(running.len());
        let placed = (attempt, bottom_at(index), bottom_at(index) + height);
        running.insert(index, placed);
        placed
    };
    attempts.map(place).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_takes_the_lowest_gap_that_is_large_enough() {
        let attempt = |(from, to, amount)| Attempt {
            agent: 0,
            from,
            to,
            amount,
            ending: None,
            framework: String::new(),
        };
        let attempts =
            [(0.0, 5.0, 1.0), (0.0, 9.0, 2.0), (5.0, 9.0, 2.0), (6.0, 9.0, 1.0)].map(attempt);
        let levels: Vec<(f64, f64)> =
            pack(attempts.iter(), 1.0).into_iter().map(|(_, bottom, top)| (bottom, top)).collect();
        assert_eq!(levels, [(0.0, 1.0), (1.0, 3.0), (3.0, 5.0), (0.0, 1.0)]);
    }

    #[test]
    fn agents_are_ordered_by_their_numbers() {
        let mut names = ["node-10", "gpu-1", "node-2"];
        names.sort_by_key(|name| natural_order(name));
        assert_eq!(names, ["gpu-1", "node-2", "node-10"]);
    }
}
