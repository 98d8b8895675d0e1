//! Dynamic allocation: the limit on executors follows the backlog.

use super::coarse::{Coarse, Timer};
use super::settings::JobSettings;
use crate::frameworks::Context;
use crate::record::AgentId;

impl Coarse {
    /// The limit with which an application begins.
    pub(super) fn reset_limit(&mut self) {
        let dynamic = self.settings.dynamic;
        self.limit = dynamic.map_or(u32::MAX, |dynamic| dynamic.initial.unwrap_or(dynamic.min));
        self.step = 1;
    }

    /// The executors that the running and pending tasks need, within `min` and `max`.
    fn needed(&self, context: &Context<'_>) -> Option<u32> {
        let dynamic = self.settings.dynamic?;
        let cores = self.settings.executor_cores;
        let slots = cores
            .zip(self.pattern.as_ref())
            .map_or(1, |(cores, pattern)| pattern.slots(cores).max(1));
        let tasks = context.jobs().pending_count() + self.running.len() as u64;
        // Executors may have fewer slots than their cores suggest, and then the backlog stays.
        let one_more = self.executors.len() as u64
            + u64::from(context.jobs().has_pending() && self.starting == 0);
        let needed = tasks.div_ceil(slots.into()).max(if context.jobs().has_pending() {
            one_more
        } else {
            0
        });
        Some((needed.min(dynamic.max.unwrap_or(u32::MAX).into()) as u32).max(dynamic.min))
    }

    pub(super) fn follow_backlog(&mut self, context: &mut Context<'_>) {
        let (Some(dynamic), Some(needed)) = (self.settings.dynamic, self.needed(context)) else {
            return;
        };
        if needed <= self.limit {
            (self.limit, self.step) = (needed, 1);
        }
        if needed == self.limit || !context.jobs().has_pending() {
            self.timers.cancel(&mut self.backlog_timer);
        } else if self.backlog_timer.is_none() {
            self.backlog_timer =
                Some(self.timers.await_progress(context, dynamic.backlog_timeout, Timer::Backlog));
        }
        let is_short = (self.executors.len() as u64) < self.limit.into();
        self.short_since = self.short_since.or(Some(context.now())).filter(|_| is_short);
    }

    pub(super) fn raise_limit(&mut self, context: &Context<'_>) {
        self.backlog_timer = None;
        let held = self.limit.max(self.executors.len() as u32);
        self.limit = held.saturating_add(self.step).min(self.needed(context).unwrap_or(u32::MAX));
        self.step = self.step.saturating_mul(2);
    }

    /// Whether the locality wait keeps an executor off this agent.
    pub(super) fn waits_for_locality(&self, context: &Context<'_>, agent: AgentId) -> bool {
        let (Some(dynamic), Some(since)) = (self.settings.dynamic, self.short_since) else {
            return false;
        };
        if context.now() - since >= dynamic.locality_wait {
            return false;
        }
        let jobs = context.jobs().iter().filter(|job| job.pending_count() > 0);
        let preferred = jobs
            .filter_map(|job| job.settings::<JobSettings>()?.preferred_hosts.as_deref())
            .flatten();
        let has_executor = |name: &String| {
            self.executors.values().any(|executor| context.agent(executor.agent).name() == *name)
        };
        let mut wanted = preferred.filter(|name| !has_executor(name)).peekable();
        wanted.peek().is_some() && wanted.all(|name| *name != context.agent(agent).name())
    }
}
