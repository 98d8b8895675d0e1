//! The bulk operations of benchmarks, whose offers are recorded only as a digest.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use super::difference::compare;
use super::names::numbered_agents;
use super::replay::Replay;
use super::{Stop, Stopwatch};
use crate::allocator::{BATCH, Grant};
use crate::resources::Resources;

const LINES_HASHED_AT_ONCE: usize = 128;

impl Replay<'_> {
    pub fn add_agents(
        &mut self,
        first: u32,
        count: u32,
        total: &Resources,
        stopwatch: &mut dyn Stopwatch,
    ) -> Result<(), Stop> {
        stopwatch.pause();
        let ids = numbered_agents(first, count).map(|name| self.new_agent(&name));
        let ids = ids.collect::<Result<Vec<_>, _>>();
        stopwatch.resume();
        ids?.into_iter().for_each(|id| self.add_agent(id, total, &[]));
        Ok(())
    }

    pub fn allocate_digest(
        &mut self,
        count: usize,
        sha256: &str,
        stopwatch: &mut dyn Stopwatch,
    ) -> Result<(), Stop> {
        self.allocator.allocate(self.now, None, &mut self.cycle);
        stopwatch.pause();
        let allocator = &self.allocator;
        self.cycle.offers.sort_by(|left, right| {
            let role = |grant: &Grant| allocator.role_name(grant.role);
            let roles = || {
                if left.role == right.role {
                    std::cmp::Ordering::Equal
                } else {
                    role(left).cmp(role(right))
                }
            };
            left.framework.cmp(&right.framework).then_with(roles).then(left.agent.cmp(&right.agent))
        });
        let (digest, made) = (self.digest(), self.cycle.offers.len());
        self.pending.append(&mut self.cycle.offers);
        stopwatch.resume();
        compare("the number of offers", count, made)?;
        compare("the digest of the offers", sha256, &digest)?;
        self.offers += made;
        Ok(())
    }

    fn digest(&self) -> String {
        let (mut hasher, mut lines) = (Sha256::new(), String::new());
        // Offers of the same plain amounts are mostly the same in all else, and printing is slow.
        let mut texts: FxHashMap<[i64; 4], (&Resources, String)> = FxHashMap::default();
        for grants in self.cycle.offers.chunks(LINES_HASHED_AT_ONCE) {
            for grant @ Grant { resources, .. } in grants {
                let print = || (resources, resources.to_string());
                let printed = texts.entry(resources.standard_amounts()).or_insert_with(print);
                if !printed.0.is_same(resources) {
                    *printed = print();
                }
                let (framework, role, agent) = self.names_of(grant);
                for (text, end) in [(framework, ' '), (role, ' '), (agent, ' '), (&printed.1, '\n')]
                {
                    lines.push_str(text);
                    lines.push(end);
                }
            }
            hasher.update(&lines);
            lines.clear();
        }
        hasher.finalize().iter().fold(String::new(), |mut hex, byte| {
            let _ = write!(hex, "{byte:02x}");
            hex
        })
    }

    pub fn decline_all(&mut self, refuse_seconds: Option<f64>) {
        let until = self.filter_end(refuse_seconds);
        let offeree = |offer: &Grant| (offer.framework, offer.role);
        for run in self.pending.chunk_by(|one, next| offeree(one) == offeree(next)) {
            let client = offeree(&run[0]);
            self.allocator.recover_offered_batch(
                client,
                run,
                |each| (each.agent, &each.resources),
                until,
            );
        }
        self.pending.clear();
    }

    /// Launches one task on each offer that has room, and returns how many.
    pub fn accept_all(
        &mut self,
        task: &Resources,
        refuse_seconds: Option<f64>,
        stopwatch: &mut dyn Stopwatch,
    ) -> usize {
        stopwatch.pause();
        let launches = self.pending.iter_mut().map(|offer| {
            let fits = offer.resources.contains(task);
            if fits {
                offer.resources -= task;
                self.tasks.push_back(Grant { resources: task.clone(), ..*offer });
            }
            fits
        });
        let launches: Vec<bool> = launches.collect();
        stopwatch.resume();
        let until = self.filter_end(refuse_seconds);
        for (rests, launches) in self.pending.chunks(BATCH).zip(launches.chunks(BATCH)) {
            self.allocator.prefetch_agents(rests.iter().map(|rest| rest.agent));
            for (&Grant { framework, role, agent, ref resources }, fits) in
                rests.iter().zip(launches)
            {
                if *fits {
                    self.allocator.accept(framework, role, agent, task);
                }
                self.allocator.recover_offered(framework, role, agent, resources, until);
            }
        }
        self.pending.clear();
        launches.iter().filter(|fits| **fits).count()
    }

    pub fn finish_oldest(&mut self, count: usize) -> Result<(), Stop> {
        if count > self.tasks.len() {
            return Err(format!(
                "{count} tasks cannot finish, as {} are running",
                self.tasks.len()
            )
            .into());
        }
        for start in (0..count).step_by(BATCH) {
            let size = BATCH.min(count - start);
            self.allocator.prefetch_agents(self.tasks.range(..size).map(|task| task.agent));
            for Grant { framework, role, agent, resources } in self.tasks.drain(..size) {
                self.allocator.recover_allocated(framework, role, agent, &resources);
            }
        }
        Ok(())
    }
}
