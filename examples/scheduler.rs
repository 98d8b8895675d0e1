//! A scheduler of your own: DRF that takes tasks back from the tenant with the highest share.
//!
//! ```text
//! cargo run --example scheduler -- run examples/latecomer.toml --set scheduler=preemptive-drf
//! cargo run --example scheduler -- sweep examples/latecomer.toml --seeds 1 \
//!     --vary scheduler=mesos,fair-share,preemptive-drf --vary schedulers.preemptive-drf.margin=0,0.3
//! ```

use std::process::ExitCode;

use offersim::scheduler::{Cluster, Feature, Mistake, Room, Scheduler, Tenant, WorkId};
use offersim::{Duration, Quantities, Registry};

/// Its fields are the keys of `[schedulers.preemptive-drf]`, but for the one that serde skips.
#[derive(Clone, Default, serde::Deserialize)]
#[serde(default)]
struct PreemptiveDrf {
    /// By how much the victim's share must still exceed the beneficiary's afterwards.
    margin: f64,
    /// The task for which room is being made.
    #[serde(skip)]
    beneficiary: Option<WorkId>,
}

impl Scheduler for PreemptiveDrf {
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Mistake> {
        // Nothing is placed while victims leave, so that no other task takes their room piecemeal.
        if self.beneficiary.is_some_and(|task| cluster.victims_left(task) > 0) {
            return Ok(());
        }
        while let Some((task, agent)) = first_in_queue(cluster, |_, task| {
            Some(cluster.agents_for(task, Room::Free).next()?.id())
        }) {
            cluster.place(task, agent)?;
        }
        let found = first_in_queue(cluster, |poor, task| self.victims(cluster, poor, task));
        if let Some((task, victims)) = found {
            self.beneficiary = Some(task);
            for victim in victims {
                cluster.preempt(victim, task, Duration::ZERO)?;
            }
        }
        Ok(())
    }

    fn ignores(&self) -> Vec<Feature> {
        vec![Feature::Gangs, Feature::DecisionTimes, Feature::Quota]
    }
}

impl PreemptiveDrf {
    /// Tasks of the richest tenant, all on one agent, that it can spare to make room for a task.
    fn victims(&self, cluster: &Cluster<'_>, poor: &Tenant, task: WorkId) -> Option<Vec<WorkId>> {
        let rich = *by_share(cluster, cluster.tenants().iter()).last()?;
        let before = share(cluster, poor, poor.held());
        let after = share(cluster, poor, &(poor.held() + &cluster.size(task)));
        cluster.agents_for(task, Room::Active).find_map(|agent| {
            let (mut victims, mut kept) = (Vec::new(), rich.held().clone());
            let placed = agent.tasks().filter_map(|it| cluster.placed(it));
            for victim in placed.filter(|it| it.tenant == rich.id() && it.preempted_for.is_none()) {
                victims.push(victim.task);
                kept -= &victim.resources.quantities();
                let left = share(cluster, rich, &kept);
                if left <= before || left < after + self.margin {
                    return None;
                } else if cluster.fits_without(task, agent.id(), &victims) {
                    return Some(victims);
                }
            }
            None
        })
    }
}

fn share(cluster: &Cluster<'_>, tenant: &Tenant, held: &Quantities) -> f64 {
    held.dominant_share(cluster.total(Room::Active)) / cluster.role(tenant.role()).weight()
}

fn by_share<'a>(
    cluster: &Cluster<'_>,
    tenants: impl Iterator<Item = &'a Tenant>,
) -> Vec<&'a Tenant> {
    let mut tenants: Vec<_> = tenants.collect();
    tenants.sort_by(|a, b| share(cluster, a, a.held()).total_cmp(&share(cluster, b, b.held())));
    tenants
}

/// The first waiting task, from the lowest share upwards, for which `find` has an answer.
fn first_in_queue<T>(
    cluster: &Cluster<'_>,
    find: impl Fn(&Tenant, WorkId) -> Option<T>,
) -> Option<(WorkId, T)> {
    by_share(cluster, cluster.waiting_tenants()).into_iter().find_map(|tenant| {
        cluster.next_tasks(tenant.id()).find_map(|task| Some((task, find(tenant, task)?)))
    })
}

/// What is shipped, and one more value for `scheduler`.
pub fn registry() -> Registry {
    Registry::default().scheduler("preemptive-drf", PreemptiveDrf::clone)
}

fn main() -> ExitCode {
    offersim::main(registry())
}
