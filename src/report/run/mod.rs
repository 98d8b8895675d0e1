//! The figures of a run. A new kind is one file and one line of [`KINDS`].

mod causes;
mod distributions;
mod events;
mod fairness;
mod grid;
mod holders;
mod occupancy;
mod queues;
mod shares;
mod slack;
mod timeline;
mod utilisation;

use std::collections::BTreeSet;

use indexmap::IndexMap;

pub use causes::Causes;
pub use events::warmup;

use super::chart::{Axis, Figure, Unit};
use super::distribution::{COMPLETION, SLOWDOWN, WAIT_TAIL, WAITS};
use super::options::Owner;
use super::table::Table;
use super::{PlotOptions, chosen_kinds};
use crate::input::Problem;
use crate::results::{ClusterPoint, Distribution, Folder};
use events::Events;
use grid::Grid;
use holders::{Holders, largest};

/// Gives nothing if the run has nothing of the kind to show.
type Draw = fn(&Run) -> Result<Option<Figure>, Problem>;

const KINDS: &[(&str, Draw)] = &[
    ("shares", shares::of_frameworks),
    ("role-shares", shares::of_roles),
    ("utilisation", utilisation::draw),
    ("slack", slack::draw),
    ("fairness", fairness::draw),
    ("queues", queues::draw),
    (WAITS.kind, |run| distributions::draw(run, &WAITS)),
    (WAIT_TAIL.kind, |run| distributions::draw(run, &WAIT_TAIL)),
    (COMPLETION.kind, |run| distributions::draw(run, &COMPLETION)),
    (SLOWDOWN.kind, |run| distributions::draw(run, &SLOWDOWN)),
    ("wait-causes", causes::draw),
    ("timeline", timeline::draw),
];

/// How many frameworks keep their own colour unless the user says otherwise.
const TOP: usize = 7;

/// What the figures of one run have in common.
struct Run<'a> {
    folder: &'a Folder,
    top: usize,
    grid: Grid,
    cluster: Vec<ClusterPoint>,
    frameworks: Holders,
    distributions: Vec<Distribution>,
    /// If the figures are narrowed, the names of the frameworks and copies that they show.
    narrowed: Option<BTreeSet<String>>,
    events: Events,
}

/// The names of the kinds, which are those of their files.
pub fn kinds() -> Vec<&'static str> {
    KINDS.iter().map(|(name, _)| *name).collect()
}

/// The figures, and a warning for each kind that was asked for and cannot be drawn.
pub fn figures(
    folder: &Folder,
    options: &PlotOptions,
) -> Result<(Vec<Figure>, Vec<Problem>), Problem> {
    let kinds = chosen_kinds(KINDS, &options.kinds, "a run")?;
    let run = Run::read(folder, options)?;
    let (mut figures, mut warnings) = (Vec::new(), Vec::new());
    for (name, draw) in kinds {
        match draw(&run)? {
            Some(figure) => figures.push(figure),
            None if options.kinds.is_empty() => {}
            None => warnings.push(
                Problem::new(format!("this run has nothing to show as `{name}`"))
                    .help(match [COMPLETION.kind, SLOWDOWN.kind].contains(name) {
                        true if !folder.has_distributions() => {
                            format!(
                                "it has no file of distributions; run it again: {}",
                                folder.info().command
                            )
                        }
                        _ => "docs/figures.md says what each figure needs".to_owned(),
                    })
                    .warning(),
            ),
        }
    }
    Ok((figures, warnings))
}

impl<'a> Run<'a> {
    fn read(folder: &'a Folder, options: &PlotOptions) -> Result<Self, Problem> {
        let view = &options.run;
        let cluster = folder.cluster_series()?;
        let end = folder.summary()["simulated_seconds"].as_f64().unwrap_or(0.0);
        let grid = Grid::new(cluster.iter().map(|point| point.time), end, view)?;
        let top = view.top.unwrap_or(TOP);
        let (mut points, mut distributions) = (folder.framework_series()?, folder.distributions()?);
        let narrowed = options.owner.as_ref().map(|owner| members(folder, owner)).transpose()?;
        if let Some(names) = &narrowed {
            points.retain(|point| names.contains(&point.name));
            distributions.retain(|it| match &options.owner {
                Some(Owner::Role(role)) if !it.role.is_empty() => is_within(&it.role, role),
                _ => names.contains(&it.framework),
            });
        }
        let frameworks = Holders::new(&points, &grid, top);
        let events = Events::read(folder, &grid)?;
        Ok(Self { folder, top, grid, cluster, frameworks, distributions, narrowed, events })
    }

    /// Of frameworks with these sizes, those that keep their names: the same as in the figures
    /// over time, as far as they are among them.
    fn named_among<'b>(&self, sizes: &IndexMap<&'b str, f64>) -> Vec<&'b str> {
        let known = |name| sizes.get_key_value(name).map(|(name, _)| *name);
        let named: Vec<&str> = self.frameworks.names().filter_map(known).collect();
        match sizes.len() - named.len() {
            0 => named,
            2.. if named.len() == self.frameworks.names().count() && !named.is_empty() => named,
            _ => largest(sizes, self.top),
        }
    }

    /// A figure over time, with no panels yet.
    fn figure(&self, name: &str, title: &str, data: Table) -> Figure {
        let time = Axis::new("Time", Unit::Seconds).between(self.grid.start(), self.grid.end());
        Figure::new(name, title, time, data)
    }

    /// The resources that tasks use, or all that the cluster has if they use none.
    fn resources(&self) -> Vec<&str> {
        let mut used = IndexMap::<&str, bool>::new();
        for point in self.cluster.iter().filter(|point| point.capacity > 0.0) {
            *used.entry(&point.resource).or_default() |=
                point.used + point.staging + point.revocable > 0.0;
        }
        let any_used = used.values().any(|used| *used);
        used.into_iter().filter(|(_, used)| *used || !any_used).map(|(name, _)| name).collect()
    }

    /// One column of a resource's series, averaged onto the grid.
    fn cluster_values(&self, resource: &str, column: impl Fn(&ClusterPoint) -> f64) -> Vec<f64> {
        let points = self.cluster.iter().filter(|point| point.resource == resource);
        self.grid.averages(points.map(|point| (point.time, point.seconds, column(point))))
    }
}

fn is_within(role: &str, ancestor: &str) -> bool {
    role.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The names of the frameworks and copies that belong to an owner.
fn members(folder: &Folder, owner: &Owner) -> Result<BTreeSet<String>, Problem> {
    let (rows, name) = (folder.frameworks()?, owner.name());
    let mut members = BTreeSet::new();
    let mut known = BTreeSet::new();
    for row in &rows {
        let is_member = match owner {
            Owner::Framework(_) => row.group == name || row.framework == name,
            Owner::Role(_) => is_within(&row.role, name),
        };
        members.extend(is_member.then(|| row.framework.clone()));
        known.insert(if let Owner::Role(_) = owner { &row.role } else { &row.group });
    }
    if members.is_empty() {
        return Err(Problem::new(format!("this run has no {} `{name}`", owner.noun()))
            .suggest(name, known.into_iter().map(String::as_str)));
    }
    // Folders of version 0.1.0 have their waits under the name that the copies share.
    members.extend(matches!(owner, Owner::Framework(_)).then(|| name.to_owned()));
    Ok(members)
}
