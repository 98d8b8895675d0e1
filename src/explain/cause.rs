//! The reasons for which a task waits, and time split among them.

use std::collections::BTreeMap;

use crate::record::FrameworkId;

macro_rules! reasons {
    ($($reason:ident => $cause:literal, $text:literal,)*) => {
        /// Nearest to running first. Several may share a cause, and differ in their remedy.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Reason {
            $($reason,)*
        }

        impl Reason {
            pub const ALL: &[Self] = &[$(Self::$reason,)*];

            /// The name under which results count it.
            pub fn cause(self) -> &'static str {
                match self {
                    $(Self::$reason => $cause,)*
                }
            }

            /// A sentence, in which `{}` stands for the culprits.
            pub fn text(self) -> &'static str {
                match self {
                    $(Self::$reason => $text,)*
                }
            }
        }
    };
}

reasons! {
    Launching => "launching", "The tasks were placed, and were being launched or starting up.",
    Eviction => "eviction", "The tasks waited for the victims of a preemption to leave.",
    RetryPause => "retry_pause", "The tasks sat out the pause before a retry.",
    Gathering => "deciding", "It held room for a part of a gang, and waited for room for the rest.",
    Deciding => "deciding", "It held offers with room, and had not used them.",
    DecidingOnPieces => "deciding", "It held the room itself, but in several offers, each too small.",
    InTransit => "offer_latency", "Offers with room were on their way to it.",
    Refused => "refused", "It was offered room and declined it, by a rule of its own model.",
    NextCycle => "next_cycle", "There was room, and the next allocation cycle had yet to come.",
    LimitSpentElsewhere => "quota_limit",
        "There was room, but each cycle spent its role's limit on offers that it could not use.",
    OfferedToOthers => "passed_over",
        "There was room, but it was offered first to {}, who used a part of it.",
    OfferedToDecliners => "passed_over",
        "There was room, but cycles offered it first to {}, who declined it.",
    OfferedToRevivers => "passed_over",
        "There was room, but it went first to {}, who kept reviving offers and declining them.",
    OwnFilter => "own_filter",
        "There was room, hidden by the filter that it had set on an earlier offer.",
    FilterOnRest => "own_filter",
        "It used a part of each offer, and its filter then hid the rest.",
    BelowMinimum => "below_minimum", "There was room, but less than the minimum offer.",
    HeldInOffers => "held_in_offers", "The room sat unused in offers to {}.",
    HeldInScraps => "held_in_offers",
        "The room sat in offers to {} that lacked cpus or memory, and so were of no use.",
    QuotaHeadroom => "quota_headroom", "There was room, kept free for the guarantees of other roles.",
    SlackHeldBack => "slack_held_back",
        "There was unreserved room, held back until the tenants of lent slack had left.",
    Reserved => "reserved", "There was idle room, but it was reserved for other roles.",
    GpuFiltering => "capability",
        "There was room on agents with GPUs, which Mesos hides from a framework without GPU_RESOURCES.",
    RemoteRegion => "capability",
        "There was room in other regions, which Mesos hides from a framework without REGION_AWARE.",
    Capability => "capability", "There was room of a kind that its capabilities hide from it.",
    Constraints => "constraints", "There was room only on agents that its constraints rule out.",
    PortsTaken => "ports_taken",
        "There was room, but a port or another named resource that the tasks ask for was taken.",
    AgentsDown => "agents_down", "There was room on agents that were down, deactivated or yet to join.",
    Fragmented => "fragmented", "Enough was free in the cluster, but on no one agent.",
    Overtaken => "overtaken",
        "Smaller tasks of {} came later and overtook it: each took room as it came free, so enough never gathered.",
    AllReserved => "reserved", "Every agent that is large enough is reserved for other roles.",
    AllRuledOut => "constraints", "Its constraints rule out every agent that is large enough.",
    AllHaveGpus => "capability",
        "Every agent that would do has GPUs, which Mesos hides from a framework without GPU_RESOURCES.",
    AllBelowMinimum => "below_minimum",
        "No agent that would do has as much as the minimum offer, even when it is empty.",
    QuotaLimit => "quota_limit", "Its role was at its quota limit.",
    ClusterFull => "cluster_full", "The cluster was full, and the largest part was held by {}.",
    Refilled => "cluster_full",
        "The cluster was full, and what came free went to the smaller tasks of {}.",
    RankedLast => "cluster_full",
        "The cluster was full, and what came free went to {}: a resource that these tasks do not ask for had raised its own share.",
    NoRevocable => "no_revocable", "The tasks run on revocable resources only, and too few were on offer.",
    TooLarge => "too_large", "The tasks would not fit on any agent, even an empty one.",
    GangTooLarge => "too_large", "The whole gang would not fit on the cluster, even an empty one.",
    Suppressed => "suppressed", "There was room, but it had suppressed offers.",
    NotSubscribed => "not_subscribed", "It was not subscribed in the role of these tasks.",
    Queued => "queued", "There was room, but the tasks were behind others in the scheduler's queue.",
    SchedulerDeciding => "deciding", "There was room, and the scheduler was deciding on their job.",
    Conflict => "conflict", "Another scheduler took their places first, and they waited to be tried again.",
    Backoff => "backoff", "There was room, but they sat out the pause after an attempt that found none.",
    AwaitsWholeRoom => "cluster_full",
        "Their job was first in the queue, and waited for room for all its tasks; the largest part was held by {}.",
}

impl Reason {
    /// Whether such room is already on offer to the framework itself, and so counts against its quota.
    pub fn is_in_hand(self) -> bool {
        self <= Self::InTransit
    }

    /// Whether such room is free for the allocator to give.
    pub fn is_free(self) -> bool {
        (Self::Refused..=Self::BelowMinimum).contains(&self)
    }

    /// Whether such room could be the framework's with no change to the cluster.
    pub fn is_within_reach(self) -> bool {
        self <= Self::HeldInScraps
    }

    pub fn by(self, culprit: FrameworkId) -> Blame {
        Blame { reason: self, culprit: Some(culprit) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Blame {
    pub reason: Reason,
    pub culprit: Option<FrameworkId>,
}

impl From<Reason> for Blame {
    fn from(reason: Reason) -> Self {
        Self { reason, culprit: None }
    }
}

/// Task-microseconds by blame.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Split(BTreeMap<Blame, u128>);

impl Split {
    pub fn add(&mut self, blame: Blame, micros: u128) {
        if micros > 0 {
            *self.0.entry(blame).or_default() += micros;
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        self.add_growth(&Self::default(), other);
    }

    /// Adds what a split gained between two readings.
    pub fn add_growth(&mut self, earlier: &Self, later: &Self) {
        for (blame, micros) in later.iter() {
            self.add(blame, micros - earlier.0.get(&blame).unwrap_or(&0));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Blame, u128)> {
        self.0.iter().map(|(&blame, &micros)| (blame, micros))
    }

    pub fn total(&self) -> u128 {
        self.0.values().sum()
    }
}

pub fn seconds(micros: u128) -> f64 {
    micros as f64 / 1e6
}
