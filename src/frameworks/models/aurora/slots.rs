//! The preemptor of 0.22: a periodic search finds slots, and failed attempts use them.

use std::collections::VecDeque;

use super::groups::{Group, Slot};
use super::{Aurora, Timer};
use crate::engine::{Duration, Time};
use crate::frameworks::Context;
use crate::record::{AgentId, TaskId};

/// A group's part in one search.
struct GroupSearch {
    group: u64,
    tasks: usize,
    /// Agents below this index are taken, or of no use to it.
    from: usize,
}

impl Aurora {
    /// The time from `now` to the next search, not counting one at `now` itself.
    pub(super) fn next_search_after(&self, now: Time) -> Duration {
        let first = self.started_at + self.settings.preemption_slot_search_initial_delay;
        if now < first {
            return first - now;
        }
        let interval = self.settings.preemption_slot_search_interval;
        interval - Duration::from_micros((now - first).as_micros() % interval.as_micros())
    }

    /// Searches run only while something is pending.
    pub(super) fn plan_search(&mut self, context: &mut Context<'_>) {
        let searches = !self.settings.is_early() && self.settings.enable_preemptor;
        if searches && self.search_at.is_none() && !self.groups.is_empty() {
            let after = self.next_search_after(context.now());
            self.search_at = Some(context.now() + after);
            Timer::SlotSearch.set(context, after, 0);
        }
    }

    pub(super) fn search_slots(&mut self, context: &mut Context<'_>) {
        let now = context.now();
        if self.search_at.take_if(|at| *at == now).is_none() {
            return;
        }
        self.plan_search(context);
        if self.hosts.candidate_count == 0 {
            return;
        }
        let delay = self.settings.preemption_delay();
        let search = |(&number, group): (&u64, &mut Group)| {
            group.slots.retain(|slot| now < slot.until);
            let tasks = group.queue.partition_point(|task| now - task.since >= delay);
            (group.slots.is_empty() && tasks > 0).then_some(GroupSearch {
                group: number,
                tasks,
                from: 0,
            })
        };
        let mut queue: VecDeque<_> = self.groups.iter_mut().filter_map(search).collect();
        let mut is_taken = vec![false; self.hosts.agents.len()];
        let batch = self.settings.preemption_reservation_max_batch_size as usize;
        while let Some(mut search) = queue.pop_front() {
            let turn = search.tasks.min(batch);
            search.tasks -= turn;
            let has_hit =
                (0..turn).all(|_| self.find_slot(context, &mut search, &mut is_taken).is_some());
            if !has_hit {
                self.counts.preemptor_no_slots_found += 1;
            } else if search.tasks > 0 {
                queue.push_back(search);
            }
        }
    }

    fn find_slot(
        &mut self,
        context: &Context<'_>,
        search: &mut GroupSearch,
        is_taken: &mut [bool],
    ) -> Option<()> {
        self.counts.preemptor_attempts += 1;
        let group = self.groups.get(&search.group)?;
        let (key, shape) = (group.key, group.shape.clone());
        loop {
            search.from += is_taken[search.from..].iter().position(|taken| !taken)?;
            let agent =
                self.hosts.next_promising(search.from, shape.precedence, &shape.need.amounts)?;
            search.from = agent.index() + 1;
            if !is_taken[agent.index()]
                && self.if_known(agent).is_some()
                && let Some(victims) = self.judge(context, key, &shape)?.victims(agent, |_| true)
            {
                is_taken[agent.index()] = true;
                let until = context.now() + self.settings.preemption_slot_hold_time;
                let slots = &mut self.groups.get_mut(&search.group)?.slots;
                slots.push_back(Slot { agent, victims, until });
                return Some(());
            }
        }
    }

    /// Discards the group's slots up to the first whose victims still make room.
    pub(super) fn use_slot(
        &self,
        context: &Context<'_>,
        group: &mut Group,
    ) -> Option<(AgentId, Vec<TaskId>)> {
        let judge = self.judge(context, group.key, &group.shape)?;
        std::iter::from_fn(|| group.slots.pop_front())
            .filter(|slot| context.now() < slot.until)
            .find_map(|slot| {
                let victims = judge.victims(slot.agent, |task| slot.victims.contains(&task))?;
                Some((slot.agent, victims))
            })
    }
}
