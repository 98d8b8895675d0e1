//! The remedies that suit a scheduler without offers.

use super::{Case, Remedy, remedy};
use crate::explain::cause::Reason;
use crate::record::FrameworkId;

impl Case<'_> {
    /// `None` where the remedies under Mesos suit too.
    pub(super) fn for_scheduler(&self, reason: Reason) -> Option<Vec<Option<Remedy>>> {
        let name = &self.scenario.scheduler.as_ref()?.name;
        let settings = |advice| remedy(format!("{advice}, in `[schedulers.{name}]`"), []);
        let decide_at_once = || self.decide_at_once(self.shape.framework);
        Some(match reason {
            Reason::Queued => {
                let frameworks = (0..self.scenario.frameworks.len()).map(FrameworkId::from_index);
                let time = |id: &FrameworkId| {
                    self.scenario.frameworks[id.index()].settings.job_decision_time
                };
                let slowest = frameworks.max_by_key(time).and_then(|id| self.decide_at_once(id));
                vec![
                    slowest,
                    settings("try another order or backfilling, where the scheduler has them"),
                ]
            }
            Reason::SchedulerDeciding => vec![decide_at_once()],
            Reason::Conflict => {
                vec![decide_at_once(), settings("try fine conflicts and incremental transactions")]
            }
            Reason::Backoff | Reason::AwaitsWholeRoom => vec![self.add_agents()],
            Reason::ClusterFull => vec![
                self.add_agents(),
                remedy("try a scheduler that preempts, such as `fair-share` with a timeout", []),
            ],
            Reason::Overtaken => vec![self.queue_with_backfilling(), self.add_agents()],
            Reason::Fragmented => vec![remedy("use smaller tasks or larger agents", [])],
            Reason::Eviction => {
                vec![settings("give victims less time, or lower their `shutdown_time`")]
            }
            _ => return None,
        })
    }
}
