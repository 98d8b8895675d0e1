//! Time series of bounded length: exact averages over a step that doubles as the run grows.

use super::account::{MEASURES, Measure};
use super::amounts::Names;
use super::cluster::Level;
use super::fairness::{INDICES, Index};
use super::gauge::{MICROS, MILLI, WHOLE, float};
use super::ledger::Ledger;
use super::tables::{ClusterPoint, FairnessPoint, SharePoint, Tables};
use crate::engine::Time;
use crate::record::{Catalog, RoleId};
use crate::resources::Quantities;

/// An eighth of a second, so that longer steps are whole seconds.
const FIRST_STEP_MICROS: u64 = 125_000;
/// With very many frameworks and roles, the series get fewer points to stay within this many rows.
const ROWS_MAX: usize = 1_000_000;
const POINTS_MIN: usize = 16;

const CHARTED: [Level; 10] = [
    Level::Capacity,
    Level::Used,
    Level::Staging,
    Level::Offered,
    Level::ReservedIdle,
    Level::Free,
    Level::Revocable,
    Level::SlackTotal,
    Level::SlackLent,
    Level::SlackHeldBack,
];

/// The areas of some gauges within each point; points in which all are zero are left out.
#[derive(Clone, Debug)]
struct Track<const N: usize> {
    areas_so_far: [i128; N],
    points: Vec<(u64, [f64; N])>,
}

impl<const N: usize> Track<N> {
    const EMPTY: Self = Self { areas_so_far: [0; N], points: Vec::new() };

    fn cut(&mut self, point: u64, areas: [i128; N]) {
        if areas != self.areas_so_far {
            let gained =
                std::array::from_fn(|gauge| float(areas[gauge] - self.areas_so_far[gauge]));
            self.areas_so_far = areas;
            match self.points.last_mut() {
                Some((last, sums)) if *last == point => add(sums, &gained),
                _ => self.points.push((point, gained)),
            }
        }
    }

    fn halve(&mut self) {
        self.points.iter_mut().for_each(|(point, _)| *point /= 2);
        self.points.dedup_by(|(point, areas), (kept, sums)| {
            if point == kept {
                add(sums, areas);
            }
            point == kept
        });
    }

    fn at(&self, point: u64) -> [f64; N] {
        let found = self.points.binary_search_by_key(&point, |(point, _)| *point);
        found.map_or([0.0; N], |index| self.points[index].1)
    }
}

fn add<const N: usize>(sums: &mut [f64; N], more: &[f64; N]) {
    sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
}

fn most_points(points: usize, accounts: usize) -> u64 {
    points.min((ROWS_MAX / accounts.max(1)).max(POINTS_MIN)) as u64
}

/// An estimate of the memory of the series that [`ROWS_MAX`] does not bound: the rows of each
/// resource, and the names that every row repeats.
#[derive(Clone, Copy, Debug)]
pub struct SeriesMemory {
    points_max: u64,
    bytes_a_point: u64,
}

impl SeriesMemory {
    pub fn new(points: usize, catalog: &Catalog, capacity: &Quantities) -> Self {
        const ROW_BYTES: usize = 128;
        let frameworks = catalog.frameworks.iter().map(|framework| framework.name.len());
        let names = frameworks.chain(catalog.roles.iter().map(|role| role.name.len()));
        let rows = capacity.iter().map(|(name, _)| ROW_BYTES + name.len());
        Self {
            points_max: most_points(points, catalog.frameworks.len() + catalog.roles.len()),
            bytes_a_point: names.chain(rows).sum::<usize>() as u64,
        }
    }

    /// The most points that a series has had by this time.
    pub fn points_by(&self, time: Time) -> u64 {
        self.points_max.min(time.as_micros() / FIRST_STEP_MICROS)
    }

    pub fn bytes_a_point(&self) -> u64 {
        self.bytes_a_point
    }
}

#[derive(Debug)]
pub struct Series {
    points_max: u64,
    step: u64,
    /// The instants of the last cut and of the next; the next never comes if series are off.
    done: u64,
    next: u64,
    resources: Vec<Track<{ CHARTED.len() }>>,
    fairness: Track<INDICES>,
    accounts: Vec<Track<MEASURES>>,
    /// The accounts that may have had a gauge above zero since the last cut.
    awake: Vec<usize>,
    is_awake: Vec<bool>,
}

impl Series {
    pub fn new(points: usize, accounts: usize) -> Self {
        Self {
            points_max: most_points(points, accounts),
            step: FIRST_STEP_MICROS,
            done: 0,
            next: if points == 0 { u64::MAX } else { FIRST_STEP_MICROS },
            resources: Vec::new(),
            fairness: Track::EMPTY,
            accounts: vec![Track::EMPTY; if points == 0 { 0 } else { accounts }],
            awake: Vec::new(),
            is_awake: vec![false; accounts],
        }
    }

    #[inline]
    pub fn wake(&mut self, account: usize) {
        if !std::mem::replace(&mut self.is_awake[account], true) {
            self.awake.push(account);
        }
    }

    /// Cuts every point that ends by `now`. The ledger must have stood still since the last call.
    #[inline]
    pub fn advance(&mut self, now: Time, ledger: &Ledger, names: &Names) {
        if now.as_micros() >= self.next && self.points_max > 0 {
            self.catch_up(now.as_micros(), ledger, names);
        }
    }

    fn catch_up(&mut self, now: u64, ledger: &Ledger, names: &Names) {
        while now.div_ceil(self.step) > self.points_max {
            self.step = self.step.saturating_mul(2);
            self.resources.iter_mut().for_each(Track::halve);
            self.accounts.iter_mut().for_each(Track::halve);
            self.fairness.halve();
        }
        loop {
            self.next = (self.done / self.step + 1).saturating_mul(self.step);
            if self.next > now || self.next == self.done {
                return;
            }
            self.cut(self.next, ledger, names);
        }
    }

    fn cut(&mut self, micros: u64, ledger: &Ledger, names: &Names) {
        let (point, time) = (self.done / self.step, Time::from_micros(micros));
        self.done = micros;
        self.resources.resize(names.count(), Track::EMPTY);
        for (resource, _) in names.shown() {
            let areas = CHARTED.map(|level| ledger.cluster.gauge(resource, level).area(time));
            self.resources[resource].cut(point, areas);
        }
        self.fairness.cut(point, ledger.fairness.map(|gauge| gauge.area(time)));
        self.awake.retain(|&account| {
            let gauges = &ledger.accounts.list[account].gauges;
            self.accounts[account].cut(point, gauges.map(|gauge| gauge.area(time)));
            self.is_awake[account] = gauges.iter().any(|gauge| gauge.value() != 0);
            self.is_awake[account]
        });
    }

    /// Cuts the last point, which may be short, and gives the rows.
    pub fn finish(
        mut self,
        now: Time,
        ledger: &Ledger,
        names: &Names,
        catalog: &Catalog,
    ) -> Tables {
        if self.points_max == 0 {
            return Tables::default();
        }
        self.catch_up(now.as_micros(), ledger, names);
        self.cut(now.as_micros(), ledger, names);
        let grid = Grid { step: self.step, end: now.as_micros() };
        let mut tables = Tables::default();
        for point in 0..grid.end.div_ceil(grid.step) {
            let row = |(resource, name): (usize, &str)| {
                grid.cluster(point, name, self.resources[resource].at(point))
            };
            tables.cluster_series.extend(names.shown().map(row));
            tables.fairness_series.push(grid.fairness(point, self.fairness.at(point)));
        }
        let (frameworks, roles) = self.accounts.split_at_mut(catalog.frameworks.len());
        sum_ideal_shares(catalog, frameworks, roles);
        let names = catalog.frameworks.iter().map(|framework| &framework.name);
        tables.framework_series = grid.shares(names, frameworks);
        tables.role_series = grid.shares(catalog.roles.iter().map(|role| &role.name), roles);
        tables
    }
}

fn sum_ideal_shares(
    catalog: &Catalog,
    frameworks: &[Track<MEASURES>],
    roles: &mut [Track<MEASURES>],
) {
    const IDEAL: usize = Measure::Ideal as usize;
    for (framework, track) in catalog.frameworks.iter().zip(frameworks) {
        for role in catalog.lineage(framework.role).map(RoleId::index) {
            let points = &mut roles[role].points;
            for (point, areas) in track.points.iter().filter(|(_, areas)| areas[IDEAL] > 0.0) {
                let found = points.binary_search_by_key(point, |(point, _)| *point);
                let place = found.unwrap_or_else(|place| {
                    points.insert(place, (*point, [0.0; MEASURES]));
                    place
                });
                points[place].1[IDEAL] += areas[IDEAL];
            }
        }
    }
}

/// Turns the areas of points into rows.
struct Grid {
    step: u64,
    end: u64,
}

impl Grid {
    /// A point's start and length in seconds, and its length in microseconds.
    fn place(&self, point: u64) -> (f64, f64, f64) {
        let start = point * self.step;
        let micros = self.step.min(self.end - start) as f64;
        (start as f64 / MICROS, micros / MICROS, micros)
    }

    fn cluster(&self, point: u64, name: &str, areas: [f64; CHARTED.len()]) -> ClusterPoint {
        let (time, seconds, micros) = self.place(point);
        let fractions = areas.map(|area| if areas[0] > 0.0 { area / areas[0] } else { 0.0 });
        let [
            _,
            used,
            staging,
            offered,
            reserved_idle,
            free,
            revocable,
            slack_total,
            slack_lent,
            slack_held_back,
        ] = fractions;
        let (resource, capacity) = (name.to_owned(), areas[0] / micros / MILLI);
        ClusterPoint {
            time,
            seconds,
            resource,
            capacity,
            used,
            staging,
            offered,
            reserved_idle,
            free,
            revocable,
            slack_total,
            slack_lent,
            slack_held_back,
        }
    }

    fn fairness(&self, point: u64, areas: [f64; INDICES]) -> FairnessPoint {
        let (time, seconds, micros) = self.place(point);
        let mean = |index: Index, defined: Index| {
            let micros = areas[defined as usize];
            (micros > 0.0).then(|| areas[index as usize] / micros / WHOLE)
        };
        FairnessPoint {
            time,
            seconds,
            jain: mean(Index::Jain, Index::HasJain),
            jain_vs_ideal: mean(Index::VersusIdeal, Index::HasVersusIdeal),
            contended: areas[Index::Contended as usize] / micros,
        }
    }

    fn shares<'a>(
        &self,
        names: impl Iterator<Item = &'a String>,
        tracks: &mut [Track<MEASURES>],
    ) -> Vec<SharePoint> {
        let mut rows = Vec::with_capacity(tracks.iter().map(|track| track.points.len()).sum());
        for (name, track) in names.zip(tracks) {
            for (point, areas) in std::mem::take(&mut track.points) {
                let (time, seconds, micros) = self.place(point);
                let mean = |measure: Measure| areas[measure as usize] / micros;
                rows.push(SharePoint {
                    time,
                    seconds,
                    name: name.clone(),
                    dominant_share: mean(Measure::Dominant) / WHOLE,
                    ideal_share: mean(Measure::Ideal) / WHOLE,
                    allocated_share: mean(Measure::Allocated) / WHOLE,
                    revocable_share: mean(Measure::Revocable) / WHOLE,
                    tasks_running: mean(Measure::Running),
                    tasks_pending: mean(Measure::Pending),
                });
            }
        }
        rows
    }
}
