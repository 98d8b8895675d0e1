//! Frameworks or roles over time: the largest few by name, and the rest as one.

use indexmap::IndexMap;

use super::grid::Grid;
use crate::report::chart::{Colour, Key, Mark, palette};
use crate::report::table::Table;
use crate::results::SharePoint;

/// A column of the series.
#[derive(Clone, Copy)]
pub enum Measure {
    Dominant,
    Ideal,
    Revocable,
    Running,
    Pending,
}

impl Measure {
    const NAMES: [&str; 5] =
        ["dominant_share", "ideal_share", "revocable_share", "tasks_running", "tasks_pending"];

    fn all_of(point: &SharePoint) -> [f64; 5] {
        [
            point.dominant_share,
            point.ideal_share,
            point.revocable_share,
            point.tasks_running,
            point.tasks_pending,
        ]
    }
}

pub struct Holder {
    pub name: String,
    pub colour: Colour,
    averages: [Vec<f64>; 5],
}

impl Holder {
    /// Its revocable share, unless that is always zero.
    fn revocable(&self) -> Option<&[f64]> {
        let shares = self.averages[Measure::Revocable as usize].as_slice();
        shares.iter().any(|share| *share > 0.0).then_some(shares)
    }
}

pub struct Holders {
    /// In the order of the series, then the rest.
    pub shown: Vec<Holder>,
    /// How many of `shown` stand for themselves.
    named: usize,
}

/// Of these names and sizes, those that keep their place: the `top` largest, in the given order.
/// One name alone is never left over.
pub fn largest<'a>(sizes: &IndexMap<&'a str, f64>, top: usize) -> Vec<&'a str> {
    let mut ranked: Vec<usize> = (0..sizes.len()).collect();
    ranked.sort_by(|one, other| sizes[*other].total_cmp(&sizes[*one]));
    ranked.truncate(if sizes.len() == top + 1 { top + 1 } else { top });
    ranked.sort_unstable();
    ranked.into_iter().filter_map(|index| Some(*sizes.get_index(index)?.0)).collect()
}

impl Holders {
    pub fn new(points: &[SharePoint], grid: &Grid, top: usize) -> Self {
        let mut sizes = IndexMap::<&str, f64>::new();
        for point in points {
            let seconds = grid.end().min(point.time + point.seconds) - grid.start().max(point.time);
            if seconds > 0.0 && Measure::all_of(point).iter().any(|value| *value > 0.0) {
                // The ideal counts too, so that a framework that starves is not lost among the rest.
                *sizes.entry(&point.name).or_default() +=
                    (point.dominant_share + point.revocable_share).max(point.ideal_share) * seconds;
            }
        }
        let names = largest(&sizes, top);
        let holder = |name: String, colour| Holder {
            name,
            colour,
            averages: std::array::from_fn(|_| vec![0.0; grid.steps()]),
        };
        let mut shown: Vec<Holder> = names
            .iter()
            .enumerate()
            .map(|(index, name)| holder((*name).to_owned(), palette::colour(index)))
            .collect();
        if sizes.len() > names.len() {
            shown.push(holder(format!("{} others", sizes.len() - names.len()), palette::REST));
        }
        for series in points.chunk_by(|one, next| one.name == next.name) {
            let index =
                names.iter().position(|name| *name == series[0].name).unwrap_or(names.len());
            let Some(holder) = shown.get_mut(index) else {
                continue;
            };
            for point in series {
                for (averages, value) in holder
                    .averages
                    .iter_mut()
                    .zip(Measure::all_of(point))
                    .filter(|(_, value)| *value != 0.0)
                {
                    grid.add(averages, (point.time, point.seconds, value));
                }
            }
        }
        Self { shown, named: names.len() }
    }

    /// Those that have their own colour.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.shown[..self.named].iter().map(|holder| holder.name.as_str())
    }

    pub fn place_of(&self, name: &str) -> Option<usize> {
        self.names().position(|known| known == name)
    }

    pub fn has_revocable(&self) -> bool {
        self.shown.iter().any(|holder| holder.revocable().is_some())
    }

    pub fn stack(&self, grid: &Grid, measure: Measure) -> Vec<Mark> {
        grid.stack(
            self.shown
                .iter()
                .map(|holder| (holder.averages[measure as usize].as_slice(), holder.colour)),
        )
    }

    /// The shares in use, with each holder's revocable one in a tint above its firm one.
    pub fn stack_in_use(&self, grid: &Grid) -> Vec<Mark> {
        grid.stack(self.shown.iter().flat_map(|holder| {
            let firm = (holder.averages[Measure::Dominant as usize].as_slice(), holder.colour);
            [firm]
                .into_iter()
                .chain(holder.revocable().map(|it| (it, palette::pale(holder.colour))))
        }))
    }

    /// The keys of [`Holders::stack_in_use`].
    pub fn keys_in_use(&self) -> Vec<(String, Key)> {
        let keys = |holder: &Holder| {
            let tint = Key::Area(palette::pale(holder.colour));
            let revocable =
                holder.revocable().map(|_| (format!("{}, revocable", holder.name), tint));
            [(holder.name.clone(), Key::Area(holder.colour))].into_iter().chain(revocable)
        };
        self.shown.iter().flat_map(keys).collect()
    }

    pub fn keys(&self) -> Vec<(String, Key)> {
        self.shown.iter().map(|holder| (holder.name.clone(), Key::Area(holder.colour))).collect()
    }

    /// `noun` heads the column of names.
    pub fn data(&self, grid: &Grid, noun: &str, measures: &[Measure]) -> Table {
        let names = measures.iter().map(|measure| Measure::NAMES[*measure as usize]);
        let mut table =
            Table::new(&["time", "seconds", noun].into_iter().chain(names).collect::<Vec<_>>());
        for holder in &self.shown {
            for step in 0..grid.steps() {
                let values =
                    measures.iter().map(|measure| holder.averages[*measure as usize][step].into());
                table.push(grid.row(step, [holder.name.as_str().into()].into_iter().chain(values)));
            }
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::options::RunView;

    #[test]
    fn the_largest_and_the_starving_keep_their_names_and_the_rest_are_summed() {
        let point = |name: &str, dominant_share, ideal_share| SharePoint {
            name: name.into(),
            seconds: 10.0,
            dominant_share,
            ideal_share,
            ..SharePoint::default()
        };
        let points = [
            point("small", 0.125, 0.1),
            point("starving", 0.0, 0.4),
            point("tiny", 0.0625, 0.05),
            point("large", 0.8, 0.45),
        ];
        let grid = Grid::new([0.0].into_iter(), 10.0, &RunView::default()).unwrap();
        let shown = |top| -> Vec<_> {
            Holders::new(&points, &grid, top)
                .shown
                .into_iter()
                .map(|holder| (holder.name, holder.averages[0][0]))
                .collect()
        };
        assert_eq!(
            shown(2),
            [("starving".into(), 0.0), ("large".into(), 0.8), ("2 others".into(), 0.1875)]
        );
        assert_eq!(shown(3)[2].0, "tiny", "one name is as short as `1 others`");
    }
}
