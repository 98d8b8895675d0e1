//! The reasons why a task may not run on a host.

use std::fmt;

use smallvec::{SmallVec, smallvec};

use super::hosts::{Hosts, LIMITED, Precedence};
use super::need::{Amounts, NAMES, Need};
use super::settings::{AuroraSettings, HostMode};
use crate::frameworks::{Context, Job};
use crate::record::AgentId;

const FULL_SCORE: i64 = 1000;
/// The shortfall of each resource that scores in full.
const SCORE_RANGES: [i64; 5] = [16, 24_576, 460_800, 1000, 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Veto<'a> {
    Dedicated,
    Maintenance,
    Mismatch(&'a str),
    Limit(&'a str),
    Insufficient { name: &'a str, score: i64 },
}

pub type Vetoes<'a> = SmallVec<[Veto<'a>; 2]>;

impl Veto<'_> {
    /// How far the host is from passing. It only explains: a veto that scores 0 still blocks.
    pub fn score(&self) -> i64 {
        match self {
            Self::Insufficient { score, .. } => *score,
            _ => FULL_SCORE,
        }
    }
}

impl fmt::Display for Veto<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dedicated => write!(formatter, "host is dedicated"),
            Self::Maintenance => write!(formatter, "host is in maintenance"),
            Self::Mismatch(name) => write!(formatter, "mismatch on `{name}`"),
            Self::Limit(name) => write!(formatter, "limit on `{name}` reached"),
            Self::Insufficient { name, score } => {
                write!(formatter, "too little {name} (score {score})")
            }
        }
    }
}

/// What the tasks of a group have in common.
pub struct Shape {
    pub need: Need,
    pub precedence: Precedence,
    pub is_dedicated: bool,
    /// Whether it has the implicit limit of one on each of [`LIMITED`].
    pub limits: [bool; 2],
}

/// Judges hosts for the tasks of one group.
pub struct Judge<'a> {
    pub context: &'a Context<'a>,
    pub settings: &'a AuroraSettings,
    pub hosts: &'a Hosts,
    pub job: &'a Job,
    pub shape: &'a Shape,
}

impl<'a> Judge<'a> {
    /// The vetoes that no victim could lift.
    pub fn host_vetoes(&self, agent: AgentId) -> Vetoes<'a> {
        let host = self.hosts.get(agent);
        if host.is_dedicated && !self.shape.is_dedicated {
            return smallvec![Veto::Dedicated];
        }
        let is_due = |start| start < self.context.now() + self.settings.unavailability_threshold;
        let offered = host.held.as_ref();
        if host.mode >= HostMode::Draining
            || offered.is_some_and(|held| is_due(held.rank.unavailable_from.0))
        {
            return smallvec![Veto::Maintenance];
        }
        let mut vetoes = Vetoes::new();
        for (name, is_limit) in self.job.unmet_constraints(self.context.agent(agent)) {
            if !is_limit {
                return smallvec![Veto::Mismatch(name)];
            }
            vetoes.push(Veto::Limit(name));
        }
        for index in (0..LIMITED.len()).filter(|&index| self.shape.limits[index]) {
            let labels = &host.labels[index];
            if labels.is_empty() {
                vetoes.push(Veto::Mismatch(LIMITED[index]));
            } else if labels.iter().any(|&label| self.hosts.has_task_of(self.job.id(), label)) {
                vetoes.push(Veto::Limit(LIMITED[index]));
            }
        }
        vetoes
    }

    /// All that this version says against a host with this much room.
    pub fn vetoes(&self, agent: AgentId, room: &Amounts) -> Vetoes<'a> {
        let mut vetoes = self.host_vetoes(agent);
        match vetoes.first() {
            Some(Veto::Dedicated | Veto::Maintenance) => {}
            Some(_) if !self.settings.is_early() => vetoes.truncate(1),
            _ => vetoes.extend(shortfalls(&self.shape.need.amounts, room)),
        }
        vetoes
    }

    /// Whether the host's offer is of the job's role and has all that a task needs.
    pub fn offer_fits(&self, agent: AgentId) -> bool {
        self.hosts.get(agent).held.as_ref().is_some_and(|held| {
            held.offer.role() == self.job.role()
                && self.shape.need.find_in(held.offer.resources()).is_some()
        })
    }
}

fn shortfalls<'a>(need: &Amounts, room: &Amounts) -> impl Iterator<Item = Veto<'a>> {
    (0..NAMES.len()).filter_map(|slot| {
        let thousandths = need.0[slot] - room.0[slot];
        (thousandths > 0).then(|| Veto::Insufficient {
            name: NAMES[slot],
            score: (thousandths / SCORE_RANGES[slot]).min(FULL_SCORE),
        })
    })
}
