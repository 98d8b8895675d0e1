//! The plain model's allocation cycle. Every share and every sum is worked out afresh.

use std::collections::{BTreeMap, BTreeSet};

use super::model::{Model, Node, Place};
use crate::allocator::{AgentOrder, Capabilities, SlackBooks, SlackScheme};
use crate::engine::KeyedRandom;
use crate::resources::{Entry, Quantities, Resources, Revocable, Scalar, Tenure, is_within};

pub type Offers = BTreeMap<Place, Resources>;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Guarantees,
    FairShares,
    Slack,
}

struct Headroom {
    consumed: BTreeMap<&'static str, Quantities>,
    required: Quantities,
    available: Quantities,
}

fn is_plain(entry: &Entry<'_>) -> bool {
    entry.value.as_scalar().is_some() && entry.role().is_none() && entry.tenure == Tenure::Firm
}

fn sum(parts: impl Iterator<Item = Quantities>) -> Quantities {
    parts.fold(Quantities::default(), |sum, part| &sum + &part)
}

impl Model {
    /// A policy replaces the first two stages. It makes one pick at most, whose grant is given.
    pub fn allocate(
        &mut self,
        wanted: Option<&[usize]>,
        policy: Option<Option<(Place, Resources)>>,
    ) -> (Offers, Vec<(usize, usize)>) {
        let is_wanted = |id: &usize| wanted.is_none_or(|wanted| wanted.contains(id));
        let candidates: Vec<usize> = self.agents.keys().copied().filter(is_wanted).collect();
        let active: Vec<usize> =
            candidates.iter().copied().filter(|id| self.agents[id].active).collect();
        for (path, _) in self.grants.keys().filter(|_| !active.is_empty()) {
            let weight = self.weights.get(path).copied().unwrap_or(1.0);
            self.cached_weights.entry(path.clone()).or_insert(weight);
        }
        let (mut headroom, mut offers) = (self.headroom(), Offers::new());
        if let Some(Some((place, offer))) = &policy {
            let parts = [offer - &offer.slack(), offer.slack()];
            for part in parts.iter().filter(|part| !part.is_empty()) {
                self.grant(*place, part, &mut offers);
            }
        }
        let stages = [Stage::Guarantees, Stage::FairShares, Stage::Slack];
        for stage in stages.into_iter().filter(|stage| policy.is_none() || *stage == Stage::Slack) {
            for agent in self.agent_order(stage, &active) {
                for role in self.role_order(stage, "") {
                    for framework in self.framework_order(stage, role) {
                        self.serve(
                            stage,
                            Place { framework, role, agent },
                            &mut headroom,
                            &mut offers,
                        );
                    }
                }
            }
        }
        self.runs += u64::from(!offers.is_empty());
        (offers, self.ask_to_leave(&candidates))
    }

    fn agent_order(&self, stage: Stage, active: &[usize]) -> Vec<usize> {
        let has_any = |id: &usize| match stage {
            Stage::Slack => !self.slack(*id).lent.contains(&self.slack(*id).idle),
            _ => !self.free(*id).is_empty(),
        };
        let mut agents: Vec<usize> = active.iter().copied().filter(has_any).collect();
        if self.settings.agent_order == AgentOrder::Random {
            KeyedRandom::new(&[self.seed, self.now.as_micros(), self.runs, stage as u64])
                .shuffle(&mut agents);
        }
        agents
    }

    /// What some known frameworks hold, with a shared volume once for each agent and role.
    fn held(&self, test: impl Fn(&Place) -> bool, part: impl Fn(&Entry<'_>) -> bool) -> Quantities {
        let mut sums: BTreeMap<_, Resources> = BTreeMap::new();
        for (place, holding) in &self.holdings {
            if test(place) && self.frameworks.contains_key(&place.framework) {
                *sums.entry((place.agent, place.role)).or_default() += &holding.all().filter(&part);
            }
        }
        sum(sums.values().map(Resources::quantities))
    }

    fn in_totals(&self, part: impl Fn(&Entry<'_>) -> bool) -> Quantities {
        sum(self.agents.values().map(|agent| agent.total.filter(&part).quantities()))
    }

    fn sorted(&self, stage: Stage, nodes: Vec<&Node>) -> Vec<Node> {
        if nodes.len() < 2 {
            return nodes.into_iter().cloned().collect();
        }
        let is_slack = stage == Stage::Slack;
        let mut pool = match stage {
            Stage::Slack => sum(self.agents.keys().map(|agent| self.slack(*agent).total)),
            _ => self.in_totals(|_| true),
        };
        self.settings.fair_sharing_excluded.iter().for_each(|name| pool.set(name, Scalar::ZERO));
        let keyed = nodes.into_iter().map(|node @ (path, framework)| {
            let is_below = |place: &Place| match (framework, path.strip_suffix("/.")) {
                (Some(framework), _) => place.role == path && place.framework == *framework,
                (None, Some(role)) => place.role == role,
                (None, None) => is_within(place.role, path),
            };
            let share = self
                .held(is_below, |entry| (entry.tenure == Tenure::Slack) == is_slack)
                .dominant_share(&pool);
            let (weight, name) = match framework {
                Some(framework) => (1.0, &self.frameworks[framework].name),
                None => (self.cached_weights[path], path),
            };
            (share / weight, self.grants[node][usize::from(is_slack)], name, node)
        });
        let mut keyed: Vec<_> = keyed.collect();
        keyed.sort_by(|left, right| left.partial_cmp(right).unwrap());
        keyed.into_iter().map(|(.., node)| node.clone()).collect()
    }

    fn role_order(&self, stage: Stage, parent: &str) -> Vec<&'static str> {
        let is_child = |(path, framework): &&Node| {
            framework.is_none() && path.rsplit_once('/').map_or("", |(above, _)| above) == parent
        };
        let children = self.sorted(stage, self.grants.keys().filter(is_child).collect());
        if children.is_empty() {
            let roles = self.frameworks.values().flat_map(|framework| &framework.roles);
            return roles
                .copied()
                .find(|role| *role == parent.trim_end_matches("/."))
                .into_iter()
                .collect();
        }
        children.iter().flat_map(|(path, _)| self.role_order(stage, path)).collect()
    }

    fn framework_order(&self, stage: Stage, role: &'static str) -> Vec<usize> {
        let wants_offers = |(path, framework): &&Node| {
            let framework = framework.filter(|_| path == role).map(|id| &self.frameworks[&id]);
            framework.is_some_and(|known| {
                known.active && known.roles.contains(&role) && !known.suppressed.contains(&role)
            })
        };
        let nodes = self.sorted(stage, self.grants.keys().filter(wants_offers).collect());
        nodes.into_iter().filter_map(|(_, framework)| framework).collect()
    }

    fn headroom(&self) -> Headroom {
        let consumed = self.quotas.keys().map(|&role| {
            let reserved =
                self.in_totals(|entry| entry.role().is_some_and(|owner| is_within(owner, role)));
            (role, &reserved + &self.held(|place| is_within(place.role, role), is_plain))
        });
        let consumed: BTreeMap<_, _> = consumed.collect();
        let required =
            sum(self.quotas.iter().map(|(role, (guarantees, _))| guarantees - &consumed[role]));
        let is_reserved = |entry: &Entry<'_>| entry.role().is_some();
        let mut available = self.in_totals(|_| true);
        available -= &self.held(|_| true, |entry| entry.tenure != Tenure::Slack);
        available -= &(&self.in_totals(is_reserved) - &self.held(|_| true, is_reserved));
        available -=
            &sum(self.agents.keys().map(|agent| self.free(*agent).revocable().quantities()));
        Headroom { consumed, required, available }
    }

    fn serve(&mut self, stage: Stage, place: Place, headroom: &mut Headroom, offers: &mut Offers) {
        if !self.is_admitted(place) {
            return;
        }
        if stage == Stage::Slack {
            let slack = self.slack_offer(place);
            let whole = offers.get(&place).cloned().unwrap_or_default() + &slack;
            if !slack.is_empty() && self.may_offer(place, &whole) {
                self.grant(place, &slack, offers);
            }
            return;
        }
        let (offer, guaranteed) = self.within_quota(stage, place, headroom);
        if (stage == Stage::FairShares || !guaranteed.is_empty()) && self.may_offer(place, &offer) {
            self.grant(place, &offer, offers);
            let amounts = offer.filter(is_plain).quantities();
            headroom.required -= &guaranteed;
            headroom.available -= &amounts;
            headroom.consumed.entry(place.role).and_modify(|consumed| *consumed += &amounts);
        }
    }

    fn is_admitted(&self, place: Place) -> bool {
        let framework = &self.frameworks[&place.framework];
        let hides_gpus = self.settings.filter_gpu_resources
            && !framework.capabilities.has(Capabilities::GPU_RESOURCES);
        let has_gpus = self.agents[&place.agent].total.scalar("gpus") > Scalar::ZERO;
        let is_excluded = framework.picky_in == Some(place.role) && place.agent % 2 == 1;
        !(is_excluded || (has_gpus && hides_gpus))
    }

    /// What is free for a framework in a role, and the part of it that goes towards a guarantee.
    fn within_quota(
        &self,
        stage: Stage,
        place: Place,
        headroom: &Headroom,
    ) -> (Resources, Quantities) {
        let has = |capability| self.frameworks[&place.framework].capabilities.has(capability);
        let held_back = Resources::from(&self.slack(place.agent).held_back);
        let usable = (self.free(place.agent) - &held_back).filter(|entry| {
            entry.role().is_none_or(|owner| is_within(place.role, owner))
                && (!entry.shared || has(Capabilities::SHARED_RESOURCES))
                && (entry.tenure == Tenure::Firm || has(Capabilities::REVOCABLE_RESOURCES))
                && (entry.reservations.len() < 2 || has(Capabilities::RESERVATION_REFINEMENT))
        });
        let plain = usable.filter(is_plain).quantities();
        let (guarantees, limits) = self.quotas.get(place.role).cloned().unwrap_or_default();
        let consumed = headroom.consumed.get(place.role).cloned().unwrap_or_default();
        let guaranteed = match stage {
            Stage::Guarantees => plain.min(&(&guarantees - &consumed)),
            _ => Quantities::default(),
        };
        let mut extra = &plain - &guaranteed;
        for (name, limit) in limits.iter() {
            extra.set(name, extra.get(name).min(limit - consumed.get(name) - guaranteed.get(name)));
        }
        if !headroom.required.is_empty() {
            extra = extra.min(&(&headroom.available - &headroom.required));
        }
        let amounts = &guaranteed + &extra;
        (usable.filter(|entry| !is_plain(entry)) + &Resources::from(&amounts), guaranteed)
    }

    fn takes_part(&self, place: Place) -> bool {
        self.agents.get(&place.agent).is_some_and(|agent| agent.active)
            && self.frameworks.get(&place.framework).is_some_and(|known| {
                known.active
                    && known.roles.contains(&place.role)
                    && !known.suppressed.contains(&place.role)
            })
    }

    /// What a cycle over one agent would offer, if no other framework or role wanted offers.
    pub fn offer_alone(&self, place: Place, has_policy: bool) -> Resources {
        let (mut model, mut offers) = (self.clone(), Offers::new());
        let mut headroom = self.headroom();
        for stage in [Stage::Guarantees, Stage::FairShares, Stage::Slack] {
            if self.takes_part(place) && (!has_policy || stage == Stage::Slack) {
                model.serve(stage, place, &mut headroom, &mut offers);
            }
        }
        offers.remove(&place).unwrap_or_default()
    }

    /// What a policy's pick of this request is granted.
    pub fn pick(&self, place: Place, request: &Resources, mode: Revocable) -> Option<Resources> {
        if !self.takes_part(place) || !self.is_admitted(place) {
            return None;
        }
        let (firm, _) = self.within_quota(Stage::Guarantees, place, &self.headroom());
        let offer = (firm + &self.slack_offer(place)).find(request, mode)?;
        (!self.is_filtered(place, &offer)).then_some(offer)
    }

    fn is_filtered(&self, place: Place, offer: &Resources) -> bool {
        self.filters.iter().any(|(at, refused, until)| {
            *at == place && *until > self.now && refused.contains(offer)
        })
    }

    fn may_offer(&self, place: Place, offer: &Resources) -> bool {
        let own =
            self.frameworks[&place.framework].minimums.iter().find(|(role, _)| *role == place.role);
        let minimums = own.map_or(&self.settings.min_allocatable, |(_, minimums)| minimums);
        !offer.is_empty()
            && (minimums.is_empty()
                || minimums.iter().any(|minimum| offer.quantities().contains(minimum)))
            && !self.is_filtered(place, offer)
    }

    fn grant(&mut self, place: Place, resources: &Resources, offers: &mut Offers) {
        *offers.entry(place).or_default() += resources;
        self.holdings.entry(place).or_default().offered += resources;
        self.count_grant(place, !resources.slack().is_empty());
    }

    fn lendable(&self, agent: usize) -> Resources {
        let is_on = self.settings.slack != SlackScheme::Off;
        let reserved = self.agents[&agent].total.reserved().firm();
        reserved
            .filter(|entry| is_on && entry.volume.is_none() && entry.value.as_scalar().is_some())
    }

    fn idle(&self, agent: usize) -> Resources {
        let held = self.holdings.iter().filter(|(place, _)| place.agent == agent);
        held.fold(self.lendable(agent), |idle, (_, holding)| idle - &holding.allocated)
    }

    pub fn slack(&self, agent: usize) -> SlackBooks {
        if self.settings.slack == SlackScheme::Off {
            return SlackBooks::default();
        }
        let idle = self.idle(agent).quantities();
        let lent = self.held(|place| place.agent == agent, |entry| entry.tenure == Tenure::Slack);
        let overhang = match self.settings.slack {
            SlackScheme::Deferred => &lent - &idle,
            _ => Quantities::default(),
        };
        let held_back = overhang.min(&self.free(agent).filter(is_plain).quantities());
        SlackBooks {
            reserved: self.lendable(agent).quantities(),
            total: &idle + &overhang,
            idle,
            lent,
            held_back,
        }
    }

    fn slack_offer(&self, place: Place) -> Resources {
        if !self.frameworks[&place.framework].capabilities.has(Capabilities::REVOCABLE_RESOURCES) {
            return Resources::default();
        }
        let books = self.slack(place.agent);
        let of_others =
            self.idle(place.agent).filter(|entry| !is_within(place.role, entry.role().unwrap()));
        let is_own = |other: &Place| (other.agent, other.role) == (place.agent, place.role);
        let cap =
            &of_others.quantities() - &self.held(is_own, |entry| entry.tenure == Tenure::Slack);
        Resources::from(&(&books.idle - &books.lent).min(&cap)).with_tenure(Tenure::Slack)
    }

    fn ask_to_leave(&mut self, candidates: &[usize]) -> Vec<(usize, usize)> {
        let is_due = |place: &&Place| {
            let is_filtered = |(framework, agent, until): &(_, _, _)| {
                (*framework, *agent) == (place.framework, place.agent) && *until > self.now
            };
            candidates.contains(&place.agent)
                && self.agents[&place.agent].unavailable
                && self.frameworks.get(&place.framework).is_some_and(|framework| framework.active)
                && !self.inverse_filters.iter().any(is_filtered)
        };
        let due: BTreeSet<_> = self
            .holdings
            .keys()
            .filter(is_due)
            .map(|place| (place.framework, place.agent))
            .collect();
        due.into_iter().filter(|pair| self.inverse_offers.insert(*pair)).collect()
    }
}
