//! The probe sees no obstacle exactly when the plain model makes an offer, under a policy too.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::{Pair, agent_id};
use crate::allocator::tests::model::Place;
use crate::allocator::tests::rig::of;
use crate::allocator::{Demand, Need, Obstacle, Pick, Policy, Round, SlackScheme};
use crate::engine::Time;
use crate::record::FrameworkId;
use crate::resources::{Resources, Revocable};

/// A policy that makes the one pick which the test has put into it.
#[derive(Clone, Default)]
pub struct Script(Arc<Mutex<Option<Pick>>>);

impl Policy for Script {
    fn pick(&mut self, _: &Round<'_>) -> Option<Pick> {
        self.0.lock().unwrap().take()
    }
}

impl Pair {
    pub(super) fn any_need(&mut self) -> (Place, Resources, Revocable) {
        let framework = self.draws.below(self.size) as usize;
        let agent = self.draws.below(self.size) as usize;
        let roles = self.model.frameworks.get(&framework).map(|known| known.roles.clone());
        let role = self.any(&roles.unwrap_or(vec!["*"]));
        let request = self.any(&["cpus:1", "cpus:3;mem:64", "cpus:0.5;ports:[1-2]", "disk:20"]);
        let mode = self.any(&[
            Revocable::Never,
            Revocable::Never,
            Revocable::Only,
            Revocable::Fallback,
            Revocable::Prefer,
        ]);
        (Place { framework, role, agent }, of(request), mode)
    }

    /// Holds the probe to the model in both directions, and says whether it sees room.
    pub(super) fn check_probe(
        &mut self,
        place: Place,
        request: &Resources,
        mode: Revocable,
    ) -> bool {
        let (framework, role, agent) = self.ids(place);
        let (probe, has_policy) = (self.fast.probe(self.model.now), self.script.is_some());
        probe.ranks(agent);
        let offer = self.model.offer_alone(place, has_policy);
        if !has_policy {
            let expected = Some(offer.clone()).filter(|offer| !offer.is_empty());
            assert_eq!(probe.next_offer(framework, role, agent).ok(), expected, "{place:?}");
        }
        let is_offered = offer.find(request, mode).is_some()
            || (has_policy && self.model.pick(place, request, mode).is_some());
        let obstacle = probe.obstacle(&Need { framework, role, request, revocable: mode }, agent);
        assert_eq!(obstacle.is_none(), is_offered, "{obstacle:?} for {request} at {place:?}");
        self.answers.insert(obstacle.map(|obstacle| obstacle.min(Obstacle::Filtered(Time::ZERO))));
        is_offered
    }

    /// Under a policy, has it pick this task, and gives the grant that the model expects.
    pub(super) fn script_pick(
        &mut self,
        place: Place,
        request: &Resources,
        mode: Revocable,
        agents: Option<&[usize]>,
    ) -> Option<Option<(Place, Resources)>> {
        let script = self.script.clone()?;
        let (framework, role, _) = self.ids(place);
        for other in 0..self.size as usize {
            self.fast.set_demand(FrameworkId::from_index(other), Demand::default());
        }
        self.fast.set_demand(framework, Demand::uniform(role, request.clone(), mode, 1_000_000));
        let is_visited = agents.is_none_or(|agents| agents.contains(&place.agent))
            && self.model.agents.contains_key(&place.agent)
            && !self.model.free(place.agent).is_empty();
        let grant = is_visited.then(|| self.model.pick(place, request, mode)).flatten();
        // A pick that does not fit may still complete an offer, which the model knows nothing of.
        let holds_offer =
            self.model.holdings.get(&place).is_some_and(|held| !held.offered.is_empty());
        *script.0.lock().unwrap() =
            (grant.is_some() || !holds_offer).then(|| Pick::new(framework, agent_id(place.agent)));
        Some(grant.map(|grant| (place, grant)))
    }
}

/// Runs sequences with many more questions to the probe than cycles, and gives its answers.
fn answers(has_policy: bool) -> BTreeSet<Option<Obstacle>> {
    let mut answers = BTreeSet::new();
    for seed in 0..crate::testing::seed_count(24) {
        println!("seed {seed}");
        let schemes = [SlackScheme::Off, SlackScheme::Deferred, SlackScheme::Strict];
        let mut pair = Pair::new(seed, schemes[seed as usize % 3]);
        if has_policy {
            pair.fast.set_policy(Box::new(pair.script.insert(Script::default()).clone()));
        }
        for _ in 0..250 {
            pair.step();
            let (place, request, mode) = pair.any_need();
            pair.check_probe(place, &request, mode);
        }
        answers.append(&mut pair.answers);
    }
    answers
}

#[test]
fn there_is_no_obstacle_exactly_when_the_stages_offer_room() {
    let answers = answers(false);
    assert!(answers.contains(&None) && answers.len() >= 14, "only {answers:?} were tried");
}

#[test]
fn there_is_no_obstacle_exactly_when_a_pick_is_granted() {
    let answers = answers(true);
    assert!(answers.contains(&None) && answers.len() >= 12, "only {answers:?} were tried");
}
