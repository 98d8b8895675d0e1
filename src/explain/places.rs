//! The places for tasks of one shape on one agent, each with what keeps a task from it.

use smallvec::SmallVec;

use super::cause::{Blame, Reason};
use super::cluster_view::{AgentView, ClusterView};
use super::gang::Gang;
use crate::allocator::{Need, Obstacle, Probe};
use crate::engine::{Duration, Time};
use crate::frameworks::Job;
use crate::master::Master;
use crate::record::{AgentId, FrameworkId, JobId, KindId, RoleId, WaitCause};
use crate::resources::{Quantities, Resources, Revocable, Scalar};

/// Keeps sums over agents far from overflow, however small a task is.
const MOST_PLACES: u64 = 1 << 32;

/// Tasks that fit the same offers, and so wait for the same reasons.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub framework: FrameworkId,
    pub role: RoleId,
    pub kind: KindId,
    pub request: Resources,
    pub revocable: Revocable,
    /// A job with constraints has its shapes to itself.
    pub constrained: Option<JobId>,
    /// Why a scheduler without offers says that they wait.
    pub noted: Option<WaitCause>,
    pub gang: Option<Gang>,
    /// False for work of the warm-up.
    pub is_counted: bool,
}

impl Shape {
    pub fn need(&self) -> Need<'_> {
        let Self { framework, role, revocable, .. } = *self;
        Need { framework, role, request: &self.request, revocable }
    }

    /// The same shape without what it asks of an agent's ranges and sets, if it asks for any.
    pub fn without_ports(&self, total: &Resources) -> Option<Self> {
        let request = (!self.request.is_plain()).then(|| self.request.scalar_part(total))?;
        (request != self.request).then(|| Self { request, ..self.clone() })
    }

    pub fn fits(&self, resources: &Resources) -> bool {
        resources.find(&self.request, self.revocable).is_some()
    }

    /// How many such tasks fit.
    pub fn count_in(&self, resources: &Resources) -> u64 {
        if !self.fits(resources) {
            return 0;
        }
        let count = match self.revocable {
            Revocable::Never => self.count_by_amounts(&resources.firm().quantities()),
            Revocable::Only => self
                .count_by_amounts(&resources.quantities())
                .min(self.count_by_amounts(&resources.revocable().quantities())),
            _ => self.count_by_amounts(&resources.quantities()),
        };
        count.min(self.count_by_ports(resources)).clamp(1, MOST_PLACES)
    }

    /// How many tasks the ranges and sets have members for. A named member serves just one.
    fn count_by_ports(&self, resources: &Resources) -> u64 {
        if self.request.is_plain() {
            return MOST_PLACES;
        }
        let bounds = self.request.entries().filter_map(|wanted| {
            let Some(amount) = wanted.value.as_scalar() else {
                return Some(1);
            };
            let named = resources.entries().filter(|entry| entry.name == wanted.name);
            let discrete = named.filter(|entry| entry.value.as_scalar().is_none());
            let members =
                discrete.map(|entry| entry.value.measure()).reduce(|sum, more| sum + more);
            Some(members?.milli().checked_div(amount.milli())?.max(0) as u64)
        });
        bounds.min().unwrap_or(MOST_PLACES)
    }

    /// How many fit on an empty agent, whatever they ask of its tenure.
    pub fn count_in_total(&self, total: &Resources) -> u64 {
        if self.revocable != Revocable::Only {
            return self.count_in(total);
        }
        let count = total.quantities().count_of(&self.request.quantities());
        count.min(MOST_PLACES)
    }

    /// Names that the amounts lack, such as `ports`, set no bound.
    fn count_by_amounts(&self, amounts: &Quantities) -> u64 {
        amounts.count_of(&self.request.quantities().min(amounts))
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Places {
    pub counts: SmallVec<[(Blame, u64); 2]>,
    /// The part of the room that quota does not count: reserved or revocable.
    pub exempt: Quantities,
    /// When this changes by itself, as a filter ends or an offer arrives.
    pub changes_at: Option<Time>,
}

impl Places {
    fn add(&mut self, blame: impl Into<Blame>, count: u64) {
        if count > 0 {
            self.counts.push((blame.into(), count));
        }
    }
}

/// The run at one time.
pub struct Snapshot<'a> {
    pub now: Time,
    pub master: &'a Master,
    pub probe: &'a Probe<'a>,
    pub cluster: &'a ClusterView,
    pub network: Duration,
    /// By framework, whether it takes time to answer.
    pub is_slow: &'a [bool],
}

/// A shape, with what is known of its tasks.
pub struct PendingShape<'a> {
    pub shape: &'a Shape,
    /// Since when some have been pending without a break.
    pub since: Time,
    pub constrained: Option<&'a Job>,
    /// What quota cuts an offer down to.
    pub most: Option<&'a Quantities>,
}

impl Snapshot<'_> {
    /// Empty where tasks and executors leave no room.
    pub fn places(&self, pending: &PendingShape<'_>, agent: AgentId) -> Places {
        let (shape, view) = (pending.shape, &self.cluster.agents[agent.index()]);
        let mut places = Places::default();
        let Some(room) = self.probe.room(shape.framework, shape.role, agent) else {
            places.add(Reason::AgentsDown, shape.count_in(&view.total));
            return places;
        };
        let mut count = shape.count_in(&room.unused);
        let without_ports = shape.without_ports(&view.total).map_or(0, |scalars| {
            scalars.count_in(&room.unused).min(shape.count_in(&view.total)).saturating_sub(count)
        });
        if count + without_ports == 0 {
            return places;
        }
        let is_ruled_out = |job: &Job| !job.allows(self.master.agent_info(agent));
        let barrier = match room.barrier {
            _ if pending.constrained.is_some_and(is_ruled_out) => Some(Reason::Constraints),
            Some(Obstacle::GpuFiltering) => Some(Reason::GpuFiltering),
            Some(Obstacle::RemoteRegion) => Some(Reason::RemoteRegion),
            other => other.map(|_| Reason::Constraints),
        };
        if let Some(barrier) = barrier {
            places.add(barrier, count + without_ports);
            return places;
        }
        places.add(Reason::PortsTaken, without_ports);
        let usable = room.cuts.last().map_or(&room.unused, |(_, left)| left);
        if count > 0 && !usable.is_plain() {
            places.exempt = &usable.quantities() - &usable.unreserved().firm().quantities();
        }
        let mut wider = &room.unused;
        let cuts = room.cuts.iter().map(|(rule, left)| match rule {
            Obstacle::Reserved => (left, Reason::Reserved),
            Obstacle::SlackHeldBack => (left, Reason::SlackHeldBack),
            _ => (left, Reason::Capability),
        });
        let steps =
            cuts.chain([(&room.unclaimed, Reason::HeldInOffers), (&room.free, Reason::Deciding)]);
        for (narrower, reason) in steps {
            if std::mem::replace(&mut wider, narrower) == narrower {
                continue;
            }
            let lost = count.saturating_sub(shape.count_in(narrower));
            count -= lost;
            let blame = match reason {
                _ if lost == 0 => continue,
                Reason::HeldInOffers => self.blame_holder(shape, agent),
                Reason::Deciding => self.blame_own_offers(shape, agent, &mut places).into(),
                other => other.into(),
            };
            places.add(blame, lost);
        }
        if count > 0 {
            self.add_free(pending, agent, count, &mut places);
        }
        places
    }

    fn blame_holder(&self, shape: &Shape, agent: AgentId) -> Blame {
        let request = shape.request.quantities();
        let total = self.cluster.agents[agent.index()].total.quantities();
        let size = |offer: &Resources| {
            let wanted = offer.quantities().min(&request.times(MOST_PLACES));
            wanted.dominant_share(&total)
        };
        let others = self.probe.offers(agent);
        let largest = others
            .filter(|(holder, _)| *holder != shape.framework)
            .max_by(|one, other| size(one.1).total_cmp(&size(other.1)));
        let Some((holder, offer)) = largest else {
            return Reason::HeldInOffers.by(shape.framework);
        };
        let is_lacking =
            |name| offer.scalar(name) == Scalar::ZERO && total.get(name) > Scalar::ZERO;
        if is_lacking("cpus") || is_lacking("mem") {
            Reason::HeldInScraps.by(holder)
        } else {
            Reason::HeldInOffers.by(holder)
        }
    }

    fn blame_own_offers(&self, shape: &Shape, agent: AgentId, places: &mut Places) -> Reason {
        let own = || {
            let offers = self.master.outstanding_offers(agent);
            offers.filter(|offer| offer.framework == shape.framework)
        };
        let round = self.cluster.agents[agent.index()].round.as_ref();
        let arrival = round.map(|round| round.at + self.network);
        places.changes_at = arrival.filter(|&arrival| arrival > self.now);
        if places.changes_at.is_some() || own().next().is_none() {
            Reason::InTransit
        } else if shape.gang.is_some() && !self.is_slow[shape.framework.index()] {
            Reason::Gathering
        } else if own().any(|offer| shape.fits(offer.resources())) {
            Reason::Deciding
        } else {
            Reason::DecidingOnPieces
        }
    }

    fn add_free(
        &self,
        pending: &PendingShape<'_>,
        agent: AgentId,
        mut count: u64,
        places: &mut Places,
    ) {
        let (shape, view) = (pending.shape, &self.cluster.agents[agent.index()]);
        let answer = view.answers.get(&shape.framework);
        let answer = answer.filter(|answer| answer.at >= pending.since);
        let refusal = answer.filter(|answer| {
            let declined = answer.declined.as_ref();
            declined.is_some_and(|offer| shape.fits(offer))
        });
        if let Some((obstacle, offered, first_end)) =
            self.probe.blocking_obstacle(&shape.need(), agent, pending.most)
        {
            let withheld = count.saturating_sub(shape.count_in(&offered));
            let reason = match (obstacle, answer) {
                (Obstacle::BelowMinimum, _) => Reason::BelowMinimum,
                _ if refusal.is_some() => Reason::Refused,
                (_, Some(answer)) if answer.declined.is_none() => Reason::FilterOnRest,
                _ => Reason::OwnFilter,
            };
            places.changes_at = places.changes_at.into_iter().chain(first_end).min();
            places.add(reason, withheld);
            count -= withheld;
        }
        if refusal.is_some() {
            return places.add(Reason::Refused, count);
        }
        let passed = passed_over(pending, view).map(|(blame, places)| (blame, places.min(count)));
        places.counts.extend(passed.filter(|(_, places)| *places > 0));
        places.add(Reason::NextCycle, count - passed.map_or(0, |(_, places)| places));
    }
}

/// The places that the latest cycle offered to another while these tasks waited, and that it left.
fn passed_over(pending: &PendingShape<'_>, view: &AgentView) -> Option<(Blame, u64)> {
    let round = view.round.as_ref().filter(|round| round.at >= pending.since)?;
    let mut turns = round.turns.iter().flatten();
    let turn = turns.find(|turn| turn.framework != pending.shape.framework)?;
    let reason = match (turn.has_accepted, turn.had_revived) {
        (true, _) => Reason::OfferedToOthers,
        (false, true) => Reason::OfferedToRevivers,
        (false, false) => Reason::OfferedToDecliners,
    };
    Some((reason.by(turn.framework), pending.shape.count_in(&round.left)))
}
