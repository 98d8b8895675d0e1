//! The timeline of a large run: how much each agent holds, as shades, in a size that no number of
//! tasks can grow.

use super::Run;
use super::grid::Grid;
use super::timeline::{Attempt, ENDINGS, mark_endings};
use crate::report::chart::{Axis, Figure, Mark, Panel, Point, Shading, Unit};
use crate::report::numbers::rounded;
use crate::report::table::Table;

const STEPS: usize = 100;
const MOST_ROWS: usize = 40;
/// Few, so that neighbouring cells often merge.
const SHADES: u32 = 12;
/// More marks than this would hide the shades.
const MOST_MARKS: usize = 100;

/// For each step, the mean amount held and the number of each of the [`ENDINGS`].
#[derive(Clone)]
struct Row {
    held: [f64; STEPS],
    endings: [[u32; STEPS]; 2],
}

const EMPTY: Row = Row { held: [0.0; STEPS], endings: [[0; STEPS]; 2] };

pub struct Occupancy {
    grid: Grid,
    agents: Vec<Row>,
}

impl Occupancy {
    pub fn new(grid: &Grid) -> Self {
        Self { grid: grid.even(STEPS), agents: Vec::new() }
    }

    pub fn add(&mut self, attempt: &Attempt) {
        if attempt.agent >= self.agents.len() {
            self.agents.resize(attempt.agent + 1, EMPTY);
        }
        let row = &mut self.agents[attempt.agent];
        self.grid.add(&mut row.held, (attempt.from, attempt.to - attempt.from, attempt.amount));
        if let Some(ending) = attempt.ending {
            row.endings[ending][self.grid.step_at(attempt.to)] += 1;
        }
    }

    /// `agents` are the ids and names from top to bottom.
    pub fn figure(&self, run: &Run, agents: &[(usize, String)], resource: &str) -> Figure {
        let per_row = agents.len().div_ceil(MOST_ROWS);
        let rows: Vec<Row> = agents.chunks(per_row).map(|agents| self.merged(agents)).collect();
        let mut data = Table::new(&[
            "time",
            "seconds",
            "first_agent",
            "agents",
            "amount",
            ENDINGS[0].0,
            ENDINGS[1].0,
        ]);
        let most = rows.iter().flat_map(|row| row.held).fold(0.0, f64::max);
        let axis =
            Axis::new(format!("{resource} held on an agent"), Unit::Plain).between(0.0, most);
        let shading = Shading::new(&axis, std::iter::empty());
        let mut marks = Vec::new();
        for (index, (row, agents)) in rows.iter().zip(agents.chunks(per_row)).enumerate() {
            let shades: Vec<_> =
                (0..STEPS).map(|step| (step, shading.colour(row.held[step], SHADES))).collect();
            for alike in shades.chunk_by(|one, next| one.1 == next.1) {
                let (from, to) =
                    (self.grid.span(alike[0].0).0, self.grid.span(alike[alike.len() - 1].0).1);
                marks.push(Mark::Cell {
                    from: (from, index as f64 - 0.5),
                    to: (to, index as f64 + 0.5),
                    colour: alike[0].1,
                    text: None,
                });
            }
            for step in 0..STEPS {
                let numbers = [
                    agents.len() as f64,
                    row.held[step],
                    row.endings[0][step].into(),
                    row.endings[1][step].into(),
                ];
                data.push(self.grid.row(
                    step,
                    [agents[0].1.as_str().into()].into_iter().chain(numbers.map(Into::into)),
                ));
            }
        }
        let mut figure = run.figure("timeline", "Load on each agent", data);
        let names = agents.iter().step_by(per_row).map(|(_, name)| name.clone()).collect();
        let height = Some((rows.len() as f64 * 12.0).clamp(40.0, 150.0));
        figure.panels.push(Panel { height, ..Panel::new(Axis::categories("", names), marks) });
        figure.legend.shading = Some(shading);
        figure.caption =
            "The tasks are too many to draw one by one; --from and --until show a shorter time."
                .to_owned();
        if per_row > 1 {
            figure.caption += &format!(
                " A row is the mean of {per_row} agents, and bears the name of the first."
            );
        }
        let endings = [0, 1].map(|ending| {
            let cells = self.places(&rows, ending);
            let marked = &cells[..cells.len().min(MOST_MARKS)];
            let [all, shown] = [&cells[..], marked]
                .map(|cells| cells.iter().map(|(_, count)| f64::from(*count)).sum::<f64>());
            if all > marked.len() as f64 {
                let [all, shown] = [all, shown].map(rounded);
                let (outcome, marks) = (ENDINGS[ending].0, marked.len());
                figure.notes.push(match marked.len() == cells.len() {
                    true => format!("{all} tasks were {outcome}, at the {marks} places marked."),
                    false => format!(
                        "{all} tasks were {outcome}. Only the {marks} places with the most are marked, which hold {shown}."
                    ),
                });
            }
            marked.iter().map(|(place, _)| *place).collect()
        });
        mark_endings(&mut figure, endings);
        figure
    }

    fn merged(&self, agents: &[(usize, String)]) -> Row {
        let mut merged = EMPTY;
        for row in agents.iter().map(|(id, _)| &self.agents[*id]) {
            for step in 0..STEPS {
                merged.held[step] += row.held[step] / agents.len() as f64;
                for (sums, counts) in merged.endings.iter_mut().zip(&row.endings) {
                    sums[step] += counts[step];
                }
            }
        }
        merged
    }

    /// The middles of the cells in which attempts ended this way, with how many did, the most first.
    fn places(&self, rows: &[Row], ending: usize) -> Vec<(Point, u32)> {
        let mut cells: Vec<usize> = (0..rows.len() * STEPS).collect();
        let count = |cell: &usize| rows[cell / STEPS].endings[ending][cell % STEPS];
        cells.retain(|cell| count(cell) > 0);
        // Ties are scattered, or the marks would all fall on the first agents.
        cells.sort_by_key(|cell| {
            (std::cmp::Reverse(count(cell)), (*cell as u32).wrapping_mul(0x9E37_79B9))
        });
        let middle = |cell: usize| {
            let (from, to) = self.grid.span(cell % STEPS);
            ((from + to) / 2.0, (cell / STEPS) as f64)
        };
        cells.into_iter().map(|cell| (middle(cell), count(&cell))).collect()
    }
}
