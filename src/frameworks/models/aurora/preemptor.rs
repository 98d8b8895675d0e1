//! Choosing victims, and the early scheduler's search for an agent.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Aurora;
use super::groups::{Group, Pending};
use super::hosts::{Placed, Precedence, State};
use super::need::Amounts;
use super::vetoes::Judge;
use crate::frameworks::Context;
use crate::record::{AgentId, TaskId};

impl Judge<'_> {
    fn may_preempt(&self, victim: Precedence) -> bool {
        let own = self.shape.precedence;
        let is_comparable = self.settings.is_early() || own.production == victim.production;
        (own.production && !victim.production)
            || (is_comparable && own.owner == victim.owner && own.priority > victim.priority)
    }

    /// The tasks, of those that `among` admits, whose end makes room on an agent.
    pub fn victims(&self, agent: AgentId, among: impl Fn(TaskId) -> bool) -> Option<Vec<TaskId>> {
        let (host, need) = (self.hosts.get(agent), &self.shape.need);
        let mut eligible: Vec<_> = host
            .candidates()
            .filter(|task| self.may_preempt(task.precedence) && among(task.task))
            .collect();
        if eligible.is_empty() || !self.host_vetoes(agent).is_empty() {
            return None;
        }
        let (mut room, mut freed) = host
            .held
            .as_ref()
            .map_or_else(Default::default, |held| (held.firm, held.offer.resources().firm()));
        let mut victims = Vec::new();
        while let Some(index) = self.largest(&eligible) {
            let victim = eligible.remove(index);
            victims.push(victim.task);
            room = room + victim.amounts;
            freed += &victim.held;
            let has_the_rest = || need.total.is_plain() || need.find_in(&freed).is_some();
            if room.covers(&need.amounts) && has_the_rest() {
                return Some(victims);
            }
        }
        None
    }

    /// The first task than which no other is larger.
    fn largest(&self, tasks: &[&Placed]) -> Option<usize> {
        let is_larger = |one: &Amounts, other: &Amounts| {
            one > other && (!self.settings.is_early() || one.covers(other))
        };
        tasks
            .iter()
            .position(|task| !tasks.iter().any(|other| is_larger(&other.amounts, &task.amounts)))
    }
}

impl Aurora {
    /// Follows a failed match of the task at `place` in a group. `reserved` is the first agent
    /// whose offer would do, were it not reserved.
    pub(super) fn maybe_preempt(
        &mut self,
        context: &mut Context<'_>,
        group: &mut Group,
        place: usize,
        reserved: Option<AgentId>,
    ) {
        let now = context.now();
        if !self.settings.enable_preemptor || self.reservation_of(now, group.key).is_some() {
            return;
        }
        let pending = &mut group.queue[place];
        let is_stale = |at: &mut _| now >= *at + self.settings.offer_reservation_duration;
        if pending.preempted_at.take_if(is_stale).is_some() {
            context.forfeit(pending.work);
        }
        let found = if !self.settings.is_early() {
            self.use_slot(context, group)
        } else if now - pending.since >= self.settings.preemption_delay() {
            self.search_agents(context, group, reserved)
        } else {
            None
        };
        if let Some((agent, victims)) = found {
            self.preempt(context, &mut group.queue[place], &victims);
            self.reserve(now, group.key, agent);
        }
    }

    /// Agents with an offer go first, in the offers' order; then the others, by their first
    /// candidate. The first that works is taken, whatever it costs.
    fn search_agents(
        &mut self,
        context: &Context<'_>,
        group: &Group,
        reserved: Option<AgentId>,
    ) -> Option<(AgentId, Vec<TaskId>)> {
        if self.hosts.candidate_count == 0 {
            return None;
        }
        self.counts.preemptor_attempts += 1;
        let (precedence, need) = (group.shape.precedence, &group.shape.need.amounts);
        let (mut agents, mut from) = (Vec::from_iter(reserved), 0);
        while let Some(agent) = self.hosts.next_promising(from, precedence, need) {
            from = agent.index() + 1;
            agents.extend(self.if_known(agent));
        }
        let order = |agent: AgentId| {
            let host = self.hosts.get(agent);
            Reverse(match &host.held {
                Some(held) => (Ok((held.rank.mode, held.rank.arrival)), agent),
                None => (Err(host.candidates().next().map(Placed::listing)), agent),
            })
        };
        let mut line: BinaryHeap<_> = agents.into_iter().map(order).collect();
        let judge = self.judge(context, group.key, &group.shape)?;
        let found = std::iter::from_fn(|| line.pop()).find_map(|Reverse((_, agent))| {
            if reserved == Some(agent) {
                return Some((agent, Vec::new()));
            }
            Some((agent, judge.victims(agent, |_| true)?))
        });
        self.counts.preemptor_no_slots_found += u64::from(found.is_none());
        found
    }

    /// Nothing can be judged on a host that the master has removed.
    pub(super) fn if_known(&mut self, agent: AgentId) -> Option<AgentId> {
        let is_lost = self.hosts.get(agent).is_lost;
        self.counts.preemptor_missing_attributes += u64::from(is_lost);
        (!is_lost).then_some(agent)
    }

    fn preempt(&mut self, context: &mut Context<'_>, pending: &mut Pending, victims: &[TaskId]) {
        if victims.is_empty() {
            return;
        }
        if pending.preempted_at.replace(context.now()).is_some() {
            context.forfeit(pending.work);
        }
        for &victim in victims {
            self.counts.preemptor_tasks_preempted += 1;
            // One that is on its way out keeps its own fate.
            let state = self.hosts.task(victim.number()).map(|task| task.state);
            if matches!(state, Some(State::Assigned | State::Started)) {
                self.enter_state(context, victim, State::Preempting);
                context.preempt(victim, pending.work, "aurora");
            }
        }
        self.expect_attempts(context);
    }
}
