//! Sequences like a real cluster's, in which most offers come back as they went. Those take the
//! allocator's fast paths, which calls drawn evenly seldom reach.

use super::{PLAIN_TOTALS, Pair, compare};
use crate::allocator::SlackScheme;
use crate::engine::Duration;
use crate::record::FrameworkId;
use crate::resources::Resources;

impl Pair {
    fn calm_step(&mut self) {
        if self.model.agents.is_empty() {
            (self.exotic, self.totals) = (self.exotic / 3.0, &PLAIN_TOTALS[..2]);
            (0..2 * self.size as usize).for_each(|index| self.change_agent(index));
            (0..self.size as usize).for_each(|index| self.change_framework(index));
        }
        match self.draws.below(16) {
            0..5 => self.cycle(None),
            5..9 => self.decline_all(),
            9 | 10 => self.revive_some(),
            11 => {
                self.model.now = self.model.now + Duration::from_secs(1);
                self.model.runs = 0;
            }
            12 => self.answer(),
            13 if self.draws.chance(0.3) => self.change_role(),
            _ => self.step(),
        }
    }

    fn decline_all(&mut self) {
        let until = self.any_time();
        let mut offers = Vec::new();
        for (&place, holding) in &mut self.model.holdings {
            if !holding.offered.is_empty() {
                offers.push((place, std::mem::replace(&mut holding.offered, Resources::NONE)));
            }
        }
        for (place, offered) in offers {
            let (framework, role, agent) = self.ids(place);
            self.fast.recover_offered_batch(
                (framework, role),
                std::slice::from_ref(&offered),
                |all| (agent, all),
                until,
            );
            self.model.filters.extend(until.map(|until| (place, offered, until)));
        }
        self.model.update_nodes();
    }

    /// Revives one framework, or all, in its first role, and suppresses the rest.
    fn revive_some(&mut self) {
        let (chosen, is_all) = (self.draws.below(self.size) as usize, self.draws.chance(0.5));
        for (index, mut known) in self.model.frameworks.clone() {
            let (id, first) = (FrameworkId::from_index(index), known.roles[0]);
            self.fast.suppress(id, &[]);
            known.suppressed.extend(known.roles.clone());
            if is_all || index == chosen {
                let role = self.fast.role(first);
                self.fast.revive(id, &[role]);
                known.suppressed.retain(|role| *role != first);
                self.model.clear_filters(index, |role| role == first);
            }
            self.model.frameworks.insert(index, known);
        }
    }
}

#[test]
fn the_fast_paths_decide_as_the_plain_model_does() {
    let [offers, ..] = compare(60, SlackScheme::Off, Pair::calm_step);
    assert!(offers > 10_000, "{offers} offers");
    assert!(compare(10, SlackScheme::Deferred, Pair::calm_step)[1] > 50);
}
