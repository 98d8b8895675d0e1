//! Seeded sequences of every call, made on the allocator and on the plain model alike.
//!
//! After each call the books must agree, and each cycle must make the same offers. The allocator
//! may sit out any cycle that it says is useless, while the model runs them all.

mod calm;
mod obstacles;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::model::{Framework, Model, Place};
use super::model_cycle::Offers;
use super::rig::of;
use crate::allocator::{
    AgentInfo, AgentOrder, Allocator, AllocatorSettings, Capabilities, Cycle, FrameworkInfo,
    Obstacle, SORTERS, SlackScheme,
};
use crate::engine::{Duration, Stream, Time};
use crate::record::{AgentId, FrameworkId, RoleId};
use crate::resources::{Conversion, Quantities, Reservation, Resources, Scalar};

const ROLES: &[&str] = &["*", "a", "b", "a-1", "c", "a/x", "a/y", "a/x/deep", "b/z", "b/+"];
const PLAIN_TOTALS: &[&str] =
    &["cpus:4;mem:4096", "cpus:8.5;mem:1000;ports:[1-9]", "cpus:1;disk:90;fpga:2;mem:64"];
const ADDITIONS: &[&str] = &[
    "cpus(a):2;mem(a):512",
    "cpus(b@):3;disk(b@):50",
    "cpus(a,a/x@):1;ports(c):[20-29]",
    "cpus{REV}:2;mem(b){REV}:40",
    "gpus:2",
    "disk(a)[v]<SHARED>:10;disk(a)[w]:5",
];

struct Pair {
    draws: Stream,
    fast: Allocator,
    model: Model,
    /// How many roles, agents and frameworks this sequence draws from, and how exotic agents are.
    roles: usize,
    size: u64,
    exotic: f64,
    totals: &'static [&'static str],
    offers: usize,
    slack_offers: usize,
    skipped: usize,
    /// The next pick of the policy, if one runs the cycle.
    script: Option<obstacles::Script>,
    /// What the probe has answered, without the ends of filters.
    answers: BTreeSet<Option<Obstacle>>,
}

fn agent_id(index: usize) -> AgentId {
    AgentId::from_index(index)
}

impl Pair {
    fn new(seed: u64, slack: SlackScheme) -> Self {
        let mut draws = Stream::new(seed, &["calls"]);
        let mut settings = AllocatorSettings { slack, ..AllocatorSettings::default() };
        settings.agent_order = if draws.chance(0.5) { AgentOrder::Id } else { AgentOrder::Random };
        settings.filter_gpu_resources = draws.chance(0.8);
        settings.fair_sharing_excluded.extend(draws.chance(0.2).then(|| "mem".to_owned()));
        settings.min_allocatable.truncate(if draws.chance(0.2) { 0 } else { 2 });
        let mut fast = Allocator::new(&settings, seed);
        if draws.chance(0.2) {
            // DRF again, but through the public trait.
            fast.set_sorter(SORTERS[0].1());
        }
        let exotic = if slack == SlackScheme::Off && draws.chance(0.4) { 0.0 } else { 0.3 };
        let (roles, size) = (2 + draws.below(9) as usize, 2 + draws.below(5));
        let model = Model { settings, seed, ..Model::default() };
        Self {
            draws,
            fast,
            model,
            roles,
            size,
            exotic,
            totals: PLAIN_TOTALS,
            offers: 0,
            slack_offers: 0,
            skipped: 0,
            script: None,
            answers: BTreeSet::new(),
        }
    }

    fn any<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.draws.below(items.len() as u64) as usize]
    }

    fn any_role(&mut self) -> &'static str {
        self.any(&ROLES[..self.roles])
    }

    fn any_time(&mut self) -> Option<Time> {
        self.any(&[None, Some(1), Some(3), Some(1000)])
            .map(|seconds| self.model.now + Duration::from_secs(seconds))
    }

    fn any_total(&mut self) -> Resources {
        let plain = of(self.any(self.totals));
        ADDITIONS
            .iter()
            .filter(|_| self.draws.chance(self.exotic))
            .fold(plain, |total, text| total + &of(text))
    }

    /// All of the resources, or some of their entries, or half of their plain cpus.
    fn any_part(&mut self, whole: &Resources) -> Resources {
        let name = self.any(&["cpus", "mem", "disk", "ports"]);
        let mut half = Resources::default();
        half.set_scalar(
            "cpus",
            Scalar::from_milli(whole.unreserved().firm().scalar("cpus").milli() / 2),
        );
        match self.draws.below(5) {
            0 => whole.filter(|entry| entry.name == name),
            1 => half,
            _ => whole.clone(),
        }
    }

    fn ids(&mut self, place: Place) -> (FrameworkId, RoleId, AgentId) {
        (
            FrameworkId::from_index(place.framework),
            self.fast.role(place.role),
            agent_id(place.agent),
        )
    }

    fn step(&mut self) {
        let index = self.draws.below(self.size) as usize;
        match self.draws.below(20) {
            0..2 => self.change_agent(index),
            2..5 => self.change_framework(index),
            5 => self.change_role(),
            6..13 => (0..3).for_each(|_| self.answer()),
            13..15 => {
                self.model.now = self.model.now + Duration::from_secs(self.any(&[1, 1, 2, 5]));
                self.model.runs = 0;
            }
            15 => self.cycle(Some(&[index, 1])),
            _ => self.cycle(None),
        }
    }

    fn change_agent(&mut self, index: usize) {
        let (id, total, flag) = (agent_id(index), self.any_total(), self.draws.chance(0.7));
        let Some(agent) = self.model.agents.get_mut(&index) else {
            let place = Place {
                framework: self.draws.below(self.size) as usize,
                role: self.any_role(),
                agent: index,
            };
            let used = (!flag).then(|| (place, of("cpus:0.5;mem:32") + &total.shared()));
            let (framework, role, _) = self.ids(place);
            let declared: Vec<_> =
                used.iter().map(|(_, used)| (framework, role, used.clone())).collect();
            let info = AgentInfo { name: format!("n{}", index % 2), ..AgentInfo::default() };
            self.fast.add_agent(id, Arc::new(info), total.clone(), &declared);
            return self.model.add_agent(index, total, used);
        };
        match self.draws.below(6) {
            0 => {
                self.fast.remove_agent(id);
                self.model.remove_agent(index);
            }
            1 => {
                self.fast.set_agent_active(id, flag);
                agent.active = flag;
            }
            2 => {
                self.fast.update_agent(id, total.clone());
                agent.total = total;
            }
            3 => {
                self.fast.set_unavailable(id, flag);
                self.model.set_unavailable(index, flag);
            }
            _ => {
                let conversion = self.any_conversion("b");
                let applies = self.model.free(index).apply(&conversion).is_ok();
                assert_eq!(
                    self.fast.update_available(id, std::slice::from_ref(&conversion)),
                    applies
                );
                self.convert_total(index, &conversion, applies);
            }
        }
    }

    fn any_conversion(&mut self, role: &str) -> Conversion {
        let reserved =
            of("cpus:1").reserve(Reservation::dynamic(role.trim_start_matches('*'), None));
        let volume = of("disk(b@)[n]:20");
        let conversion = match self.draws.below(6) {
            0 | 1 => Conversion::reserve(&reserved),
            2 | 3 => Conversion::unreserve(&reserved),
            4 => Conversion::create(&volume),
            _ => Conversion::destroy(&volume),
        };
        conversion.ok().filter(|_| self.exotic > 0.0).unwrap_or_default()
    }

    fn convert_total(&mut self, index: usize, conversion: &Conversion, applies: bool) {
        if let Some(agent) = self.model.agents.get_mut(&index).filter(|_| applies) {
            agent.total = agent.total.apply(conversion).unwrap();
        }
    }

    fn any_framework(&mut self, index: usize, active: bool) -> (Framework, FrameworkInfo) {
        let mut roles: Vec<_> = (0..self.any(&[1, 1, 2, 3])).map(|_| self.any_role()).collect();
        roles.sort_unstable();
        roles.dedup();
        let names =
            ["GPU_RESOURCES", "REVOCABLE_RESOURCES", "SHARED_RESOURCES", "RESERVATION_REFINEMENT"];
        let declared = names
            .into_iter()
            .filter(|_| self.draws.chance(0.6))
            .filter_map(Capabilities::from_name);
        let capabilities = declared.fold(Capabilities::NONE, |set, capability| set | capability);
        let minimum: Vec<Quantities> = self
            .any(&[None, Some("cpus:3"), Some("disk:1")])
            .iter()
            .map(|text| text.parse().unwrap())
            .collect();
        let framework = Framework {
            name: format!("f{}", 8 + index),
            active,
            suppressed: roles.iter().copied().filter(|_| self.draws.chance(0.15)).collect(),
            minimums: self.draws.chance(0.15).then(|| (roles[0], minimum)).into_iter().collect(),
            picky_in: self.draws.chance(0.1).then(|| roles[0]),
            roles,
            capabilities,
        };
        let even = || serde_json::from_str(r#"{"hostname": {"equals": "n0"}}"#).unwrap();
        let fast = &mut self.fast;
        let info = FrameworkInfo {
            name: framework.name.clone(),
            roles: framework.roles.iter().map(|role| fast.role(role)).collect(),
            suppressed: framework.suppressed.iter().map(|role| fast.role(role)).collect(),
            capabilities,
            min_allocatable: framework
                .minimums
                .iter()
                .map(|(role, list)| (fast.role(role), list.clone()))
                .collect(),
            constraints: framework.picky_in.iter().map(|role| (fast.role(role), even())).collect(),
        };
        (framework, info)
    }

    fn change_framework(&mut self, index: usize) {
        let (id, flag) = (FrameworkId::from_index(index), self.draws.chance(0.8));
        let Some(mut known) = self.model.frameworks.get(&index).cloned() else {
            let (framework, info) = self.any_framework(index, flag);
            self.fast.add_framework(id, info, flag);
            return self.model.add_framework(index, framework);
        };
        let named = if flag { Vec::new() } else { vec![self.any(&known.roles)] };
        let role_ids: Vec<RoleId> = named.iter().map(|role| self.fast.role(role)).collect();
        let is_named = |role| named.is_empty() || named.contains(&role);
        match self.draws.below(8) {
            0 => {
                self.fast.remove_framework(id);
                return self.model.remove_framework(index);
            }
            1 => {
                let (framework, info) = self.any_framework(index, known.active);
                self.fast.update_framework(id, info);
                return self.model.update_framework(index, framework);
            }
            2 | 3 => {
                self.fast.set_framework_active(id, flag);
                known.active = flag;
                if !flag {
                    self.model.clear_filters(index, |_| true);
                }
            }
            4 => {
                self.fast.suppress(id, &role_ids);
                known.suppressed.extend(known.roles.iter().filter(|role| is_named(role)));
            }
            _ => {
                self.fast.revive(id, &role_ids);
                known.suppressed.retain(|role| !is_named(role));
                self.model.clear_filters(index, is_named);
            }
        }
        self.model.frameworks.insert(index, known);
    }

    fn change_role(&mut self) {
        let role = self.any_role();
        let id = self.fast.role(role);
        if role.contains('/') || self.model.seed.is_multiple_of(3) || self.draws.chance(0.4) {
            let weight = self.any(&[0.5, 1.0, 3.0]);
            self.fast.set_weight(id, weight);
            return self.model.set_weight(role, weight);
        }
        let guarantees: Quantities =
            self.any(&["", "cpus:2", "cpus:7;mem:900", "fpga:1;mem:64"]).parse().unwrap();
        let limits = self.any(&["", "", "cpus:7", "cpus:8;fpga:1;mem:1000", "disk:0"]);
        self.fast.set_quota(id, guarantees.clone(), limits.parse().unwrap());
        self.model.quotas.insert(role, (guarantees, limits.parse().unwrap()));
    }

    /// A framework declines, launches, converts, finishes a task or answers an inverse offer.
    fn answer(&mut self) {
        let known = self
            .model
            .holdings
            .keys()
            .filter(|place| self.model.frameworks.contains_key(&place.framework));
        let places: Vec<Place> = known.copied().collect();
        if places.is_empty() {
            return;
        }
        let (place, until) = (self.any(&places), self.any_time());
        let ((framework, role, agent), mut holding) =
            (self.ids(place), self.model.holdings[&place].clone());
        let (offered, allocated) =
            (self.any_part(&holding.offered), self.any_part(&holding.allocated));
        match self.draws.below(10) {
            0 | 1 => {
                assert!(self.fast.accept(framework, role, agent, &offered));
                holding.offered -= &offered;
                holding.allocated += &offered;
            }
            2 | 3 => {
                assert!(self.fast.recover_allocated(framework, role, agent, &allocated));
                holding.allocated -= &allocated;
            }
            4 => {
                let conversion = self.any_conversion(place.role);
                let conversions = std::slice::from_ref(&conversion);
                let result = self.fast.update_allocation(
                    framework,
                    role,
                    agent,
                    &holding.offered,
                    conversions,
                );
                self.convert_total(place.agent, &conversion, result.is_ok());
                holding.offered = result.unwrap_or(holding.offered);
            }
            5 if self.model.inverse_offers.remove(&(place.framework, place.agent)) => {
                self.fast.answer_inverse_offer(framework, agent, until);
                self.model
                    .inverse_filters
                    .extend(until.map(|until| (place.framework, place.agent, until)));
            }
            _ => {
                assert!(self.fast.recover_offered(framework, role, agent, &offered, until));
                holding.offered -= &offered;
                self.model.filters.extend(until.map(|until| (place, offered, until)));
            }
        }
        self.model.holdings.insert(place, holding);
        self.model.update_nodes();
    }

    fn cycle(&mut self, agents: Option<&[usize]>) {
        let (now, (place, request, mode)) = (self.model.now, self.any_need());
        let is_promised = self.check_probe(place, &request, mode) && self.script.is_none();
        let pick = self.script_pick(place, &request, mode, agents);
        let (offers, inverse_offers) = self.model.allocate(agents, pick);
        assert!(
            agents.is_some() || !is_promised || !offers.is_empty(),
            "the probe saw no obstacle"
        );
        let mut cycle = Cycle::default();
        if self.fast.next_useful_cycle().is_some_and(|time| time <= now) || self.draws.chance(0.3) {
            let ids: Option<Vec<AgentId>> =
                agents.map(|agents| agents.iter().copied().map(agent_id).collect());
            self.fast.allocate(now, ids.as_deref(), &mut cycle);
        } else {
            self.skipped += 1;
        }
        assert!(cycle.offers.is_sorted_by_key(|grant| grant.framework));
        let made = cycle.offers.iter().map(|grant| {
            let role = ROLES.iter().find(|role| **role == self.fast.role_name(grant.role)).unwrap();
            (
                Place { framework: grant.framework.index(), role, agent: grant.agent.index() },
                grant.resources.clone(),
            )
        });
        assert_eq!((made.collect::<Offers>(), cycle.offers.len()), (offers.clone(), offers.len()));
        let asked = cycle
            .inverse_offers
            .iter()
            .map(|(framework, agent)| (framework.index(), agent.index()));
        assert_eq!(asked.collect::<Vec<_>>(), inverse_offers);
        self.offers += offers.len();
        for grant in &cycle.offers {
            let books = self.fast.slack(grant.agent);
            for (name, _) in grant.resources.slack().quantities().iter() {
                assert!(books.lent.get(name) <= books.idle.get(name), "more is lent than is idle");
                self.slack_offers += 1;
            }
        }
    }
}

/// Returns how many offers were made, how many held slack, and how many cycles were skipped.
fn compare(seeds: u64, slack: SlackScheme, step: fn(&mut Pair)) -> [usize; 3] {
    (0..crate::testing::seed_count(seeds)).fold([0; 3], |[offers, slack_offers, skipped], seed| {
        println!("seed {seed}");
        let mut pair = Pair::new(seed, slack);
        for _ in 0..250 {
            step(&mut pair);
            for &agent in pair.model.agents.keys() {
                assert_eq!(pair.fast.free(agent_id(agent)), pair.model.free(agent));
                assert_eq!(pair.fast.slack(agent_id(agent)), pair.model.slack(agent));
            }
        }
        [offers + pair.offers, slack_offers + pair.slack_offers, skipped + pair.skipped]
    })
}

#[test]
fn the_allocator_decides_as_the_plain_model_does() {
    let [offers, _, skipped] = compare(30, SlackScheme::Off, Pair::step);
    assert!(offers > 1000 && skipped > 100, "{offers} offers, {skipped} skipped");
}

#[test]
fn deferred_slack_is_lent_as_the_plain_model_lends_it() {
    assert!(compare(10, SlackScheme::Deferred, Pair::step)[1] > 50);
}

#[test]
fn strict_slack_is_lent_as_the_plain_model_lends_it() {
    assert!(compare(10, SlackScheme::Strict, Pair::step)[1] > 50);
}
