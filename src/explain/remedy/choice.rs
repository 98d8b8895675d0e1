//! Which remedies suit each reason for waiting.

use super::{Case, Remedy, remedy, setting};
use crate::explain::cause::Reason;

impl Case<'_> {
    /// The likeliest first.
    pub fn remedies(&self, reason: Reason) -> Vec<Remedy> {
        let remedies = self
            .for_scheduler(reason)
            .or_else(|| self.for_offers(reason))
            .or_else(|| self.for_room(reason))
            .or_else(|| self.for_mismatch(reason))
            .unwrap_or_else(|| vec![self.for_the_rest(reason)]);
        remedies.into_iter().flatten().collect()
    }

    fn for_offers(&self, reason: Reason) -> Option<Vec<Option<Remedy>>> {
        Some(match reason {
            Reason::Deciding | Reason::DecidingOnPieces => {
                vec![self.decide_at_once(self.shape.framework), self.see_model()]
            }
            Reason::Gathering => vec![
                self.add_agents(),
                remedy("use smaller gangs; if two block each other, set `hoard_timeout`", []),
            ],
            Reason::Refused => vec![self.ignore_maintenance(), self.see_model()],
            Reason::LimitSpentElsewhere => vec![self.constrain_offers(), self.lift_limit()],
            Reason::OfferedToOthers => vec![self.raise_weight(), self.shorten_interval()],
            Reason::OfferedToDecliners => vec![
                self.suppress_culprits(),
                self.for_culprits("have the decliners refuse for longer", "refuse=120s"),
                self.shuffle(),
            ],
            Reason::OfferedToRevivers => vec![self.revive_rarely(), self.shuffle()],
            Reason::OwnFilter => {
                vec![self.revive_on_work(), self.own("decline without a filter", "refuse=0s")]
            }
            Reason::FilterOnRest => vec![self.unfilter_rest()],
            Reason::HeldInOffers => vec![
                self.time_offers_out(),
                self.suppress_culprits(),
                self.limit_other(),
                self.other().and_then(|other| self.decide_at_once(other)),
            ],
            Reason::HeldInScraps => vec![
                setting(
                    "make no offer without both cpus and memory",
                    r#"allocator.min_allocatable=["cpus:0.1;mem:32"]"#,
                ),
                self.time_offers_out(),
            ],
            _ => return None,
        })
    }

    fn for_room(&self, reason: Reason) -> Option<Vec<Option<Remedy>>> {
        Some(match reason {
            Reason::Reserved => vec![
                remedy(
                    "lend idle reservations, and let its tasks borrow them",
                    [
                        "allocator.slack=deferred".into(),
                        self.key(self.shape.framework, "revocable=fallback"),
                    ],
                ),
                remedy("reserve less, or unreserve what is idle", []),
            ],
            Reason::PortsTaken => vec![
                remedy("ask for a number of ports, as in `ports:1`, or give the agents more", []),
                self.add_agents(),
            ],
            Reason::Fragmented => vec![
                setting("pack tasks more tightly", "allocator.policy=bestfit-drf")
                    .filter(|_| self.scenario.allocator.policy != "bestfit-drf"),
                remedy("use smaller tasks or larger agents", []),
            ],
            Reason::Overtaken => vec![
                self.queue_with_backfilling(),
                self.guarantee_room(),
                self.offer_whole_tasks(),
                self.add_agents(),
            ],
            Reason::ClusterFull | Reason::Refilled | Reason::RankedLast => {
                let has_filtered =
                    self.split.iter().any(|(blame, _)| blame.reason == Reason::FilterOnRest);
                let mut remedies = vec![
                    self.retry_reservation(),
                    self.exclude_from_shares().filter(|_| reason == Reason::RankedLast),
                    self.sort_by_hierarchy(),
                    self.offer_whole_tasks().filter(|_| reason == Reason::Refilled),
                    self.unfilter_rest().filter(|_| has_filtered),
                    self.limit_other(),
                ];
                remedies.retain(Option::is_some);
                remedies.truncate(2);
                remedies.push(self.add_agents());
                remedies
            }
            _ => return None,
        })
    }

    fn for_mismatch(&self, reason: Reason) -> Option<Vec<Option<Remedy>>> {
        Some(match reason {
            Reason::TooLarge => vec![self.shrink_task()],
            Reason::GangTooLarge => {
                vec![remedy("give the job fewer `tasks`", []), self.add_agents()]
            }
            Reason::Constraints | Reason::AllRuledOut => vec![self.loosen_constraints()],
            Reason::BelowMinimum | Reason::AllBelowMinimum => vec![self.drop_minimum()],
            Reason::GpuFiltering | Reason::AllHaveGpus => vec![
                self.accept_gpus(),
                setting("offer such agents to all", "allocator.filter_gpu_resources=false"),
            ],
            Reason::NotSubscribed => vec![
                self.subscribe_sooner(),
                self.see_events(
                    "see the `[[events]]` and `[failures]` that disconnect it or change its roles",
                ),
            ],
            Reason::AgentsDown => {
                let causes = [
                    self.join_sooner(),
                    self.see_events(
                        "shorten the outages and the maintenance in `[[events]]` and `[failures]`",
                    ),
                ];
                match causes {
                    [None, None] => vec![remedy("see the agents' `active` and `stop`", [])],
                    causes => causes.into(),
                }
            }
            _ => return None,
        })
    }

    fn for_the_rest(&self, reason: Reason) -> Option<Remedy> {
        let advice = match reason {
            Reason::NextCycle => return self.shorten_interval(),
            Reason::QuotaLimit => return self.lift_limit(),
            Reason::SlackHeldBack => {
                return setting("offer it at once, and evict at launch", "allocator.slack=strict");
            }
            Reason::Launching => {
                "lower `latency.network`, `launch`, `fetch` or `startup`, or the job's `startup`"
            }
            Reason::Eviction => "lower `master.eviction_grace`, or the victims' `shutdown_time`",
            Reason::RetryPause => "lower the job's `retry_delay` or `retry_backoff`",
            Reason::InTransit => "lower `latency.network`, `allocator` or `cycle`",
            Reason::QuotaHeadroom => "lower the `guarantee` of roles that do not use theirs",
            Reason::RemoteRegion => "add `REGION_AWARE` to its `capabilities`",
            Reason::Capability => {
                "add `SHARED_RESOURCES` or `RESERVATION_REFINEMENT` to its `capabilities`"
            }
            Reason::NoRevocable => {
                return self.own("let them run on firm resources too", "revocable=prefer");
            }
            Reason::Suppressed => "revive: its model or a `suppress` event has turned offers off",
            Reason::AllReserved => {
                "reserve less, or run the tasks in a role that has a reservation"
            }
            _ => return None,
        };
        remedy(advice, [])
    }
}
