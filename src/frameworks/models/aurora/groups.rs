//! Groups of alike pending tasks: their timers, their backoff and the limit on attempts.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use super::hosts::GroupKey;
use super::vetoes::Shape;
use super::{Aurora, Timer};
use crate::engine::{Duration, Time};
use crate::frameworks::Context;
use crate::frameworks::models::support::jitter;
use crate::machines::WorkId;
use crate::record::{AgentId, TaskId};

/// Victims that would make room for a task of a group.
pub struct Slot {
    pub agent: AgentId,
    pub victims: Vec<TaskId>,
    pub until: Time,
}

#[derive(Clone, Copy)]
pub struct Pending {
    pub work: WorkId,
    pub since: Time,
    /// When victims were last taken for it, while that is neither used nor wasted.
    pub preempted_at: Option<Time>,
}

pub struct Group {
    pub key: GroupKey,
    pub shape: Rc<Shape>,
    pub queue: VecDeque<Pending>,
    penalty: Duration,
    /// Offers with a lower stamp are vetoed for as long as they are held.
    pub first_hopeful_stamp: u64,
    pub slots: VecDeque<Slot>,
}

/// By a number that is higher for younger groups, and that their timers carry.
pub type Groups = BTreeMap<u64, Group>;

/// A token bucket that saves up one second's worth, and starts full.
#[derive(Default)]
pub struct RateLimit {
    full_at: Time,
}

impl RateLimit {
    /// Takes a token, and gives the wait until it is there.
    fn take(&mut self, now: Time, interval: Duration) -> Duration {
        self.full_at = self.full_at.max(now) + interval;
        self.full_at - now - interval.max(Duration::from_secs(1))
    }
}

impl Aurora {
    /// Puts a pending task at the back of its group.
    pub(super) fn enqueue(&mut self, context: &mut Context<'_>, key: GroupKey, work: WorkId) {
        let Some(account) = self.accounts.get_mut(&key.0) else {
            return;
        };
        let Some(stage) = account.stages.get_mut(&key.1) else {
            return;
        };
        account.queued += 1;
        if !self.groups.contains_key(&stage.group) {
            self.group_count += 1;
            stage.group = self.group_count;
        }
        let group = self.groups.entry(stage.group).or_insert_with(|| {
            let penalty = self.settings.first_schedule_delay;
            Timer::PenaltyOver.set(context, penalty, stage.group);
            Group {
                key,
                shape: stage.shape.clone(),
                queue: VecDeque::new(),
                penalty,
                first_hopeful_stamp: 0,
                slots: VecDeque::new(),
            }
        });
        group.queue.push_back(Pending { work, since: context.now(), preempted_at: None });
    }

    /// Keeps a run without a `duration` going until all that Aurora's timers may bring has come.
    pub(super) fn expect_attempts(&self, context: &mut Context<'_>) {
        let settings = &self.settings;
        let round = settings.first_schedule_delay
            + settings.max_schedule_penalty
            + settings.time_between_attempts().times(self.groups.len() as u64);
        let mut within =
            round.times(2) + settings.min_offer_hold_time + settings.offer_hold_jitter_window;
        if settings.enable_preemptor {
            within += settings.preemption_delay() + settings.offer_reservation_duration;
        }
        if !settings.is_early() {
            within +=
                self.next_search_after(context.now()) + settings.preemption_slot_search_interval;
            within += settings.update_affinity_reservation_hold_time;
        }
        context.expect_progress(within);
    }

    pub(super) fn end_penalty(&mut self, context: &mut Context<'_>, number: u64) {
        if !self.groups.contains_key(&number) {
            return;
        }
        match self.rate_limit.take(context.now(), self.settings.time_between_attempts()) {
            Duration::ZERO => self.take_turn(context, number),
            wait => Timer::TurnComes.set(context, wait, number),
        }
    }

    pub(super) fn take_turn(&mut self, context: &mut Context<'_>, number: u64) {
        let Some(mut group) = self.groups.remove(&number) else {
            // Its task stopped being pending while it waited for the rate limit.
            self.counts.schedule_attempts_fired += 1;
            return;
        };
        let before = group.queue.len();
        self.attempt(context, &mut group);
        let done = before - group.queue.len();
        if let Some(account) = self.accounts.get_mut(&group.key.0) {
            account.queued -= done as u32;
        }
        if group.queue.is_empty() {
            return;
        }
        group.penalty = if done > 0 {
            self.settings.first_schedule_delay
        } else {
            self.backoff(context, group.penalty)
        };
        Timer::PenaltyOver.set(context, group.penalty, number);
        self.groups.insert(number, group);
    }

    fn backoff(&self, context: &mut Context<'_>, penalty: Duration) -> Duration {
        let next = if penalty.is_zero() {
            self.settings.initial_schedule_penalty
        } else {
            self.settings.grown(penalty, context.random())
        };
        next.min(self.settings.max_schedule_penalty)
    }

    /// A new scheduler knows the tasks, but no timer, slot or reservation of the old one.
    pub(super) fn restart(&mut self, context: &mut Context<'_>) {
        self.rate_limit = RateLimit::default();
        self.reserved.clear();
        for agent in context.agents() {
            let host = self.hosts.change(agent);
            (host.reservation, host.affinity) = (None, None);
        }
        for mut group in std::mem::take(&mut self.groups).into_values() {
            let Some(account) = self.accounts.get_mut(&group.key.0) else {
                continue;
            };
            self.group_count += 1;
            if let Some(stage) = account.stages.get_mut(&group.key.1) {
                stage.group = self.group_count;
            }
            let history = group.queue.front().and_then(|head| account.histories.get(&head.work));
            let flaps = history.map_or(0, |history| history.flaps);
            group.penalty = jitter(context, self.settings.max_reschedule_task_delay_on_startup)
                + self.settings.flapping_penalty(flaps, context.random());
            group.slots.clear();
            Timer::PenaltyOver.set(context, group.penalty, self.group_count);
            context.expect_progress(group.penalty);
            self.groups.insert(self.group_count, group);
        }
    }
}
