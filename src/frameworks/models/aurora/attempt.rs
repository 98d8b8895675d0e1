//! One attempt of a group: find an offer and launch, or else turn to the preemptor.

use super::Aurora;
use super::groups::Group;
use super::hosts::{GroupKey, Reservation};
use super::vetoes::{Judge, Shape, Veto};
use crate::engine::{Duration, Time};
use crate::frameworks::{Context, Plan};
use crate::machines::{Executor, WorkId};
use crate::master::Operation;
use crate::record::AgentId;

/// What a walk over the held offers found.
pub enum Match {
    Offer(AgentId),
    /// With the first offer that was refused only because its agent is reserved.
    None {
        reserved: Option<AgentId>,
    },
}

impl Aurora {
    /// Tries the tasks at the head of a group, and takes those that are done out of it.
    pub(super) fn attempt(&mut self, context: &mut Context<'_>, group: &mut Group) {
        let count = group.queue.len().min(self.settings.tasks_per_attempt());
        self.counts.schedule_attempts_fired += count as u64;
        if context.random().chance(self.settings.scheduling_error_probability.get()) {
            self.counts.schedule_attempts_failed += 1;
            return;
        }
        // Tasks that found no offer stay in front.
        let mut place = 0;
        for _ in 0..count {
            let work = group.queue[place].work;
            let found = match self.kept_agent(context.now(), work) {
                Some(agent) => self.match_kept(context, group, agent),
                None => self.match_offer(context, group),
            };
            match found {
                Match::Offer(agent) => {
                    group.queue.remove(place);
                    self.end_reservation(group.key, agent);
                    self.launch(context, &group.shape, work, agent);
                }
                Match::None { reserved } => {
                    self.counts.schedule_attempts_no_match += 1;
                    self.maybe_preempt(context, group, place, reserved);
                    place += 1;
                }
            }
        }
    }

    pub(super) fn judge<'a>(
        &'a self,
        context: &'a Context<'a>,
        key: GroupKey,
        shape: &'a Shape,
    ) -> Option<Judge<'a>> {
        Some(Judge {
            context,
            settings: &self.settings,
            hosts: &self.hosts,
            job: context.jobs().job(key.0)?,
            shape,
        })
    }

    fn match_offer(&mut self, context: &Context<'_>, group: &mut Group) -> Match {
        let mut offer_index = std::mem::take(&mut self.offer_index);
        let (need, from) = (&group.shape.need, group.first_hopeful_stamp);
        let (mut hopeful, mut reserved) = (offer_index.next_stamp, None);
        let winner = self.judge(context, group.key, &group.shape).and_then(|judge| {
            let mut large_enough = offer_index.search(|bounds| {
                let room = if need.is_firm() { &bounds.firm } else { &bounds.any };
                bounds.stamp >= from && room.covers(&need.amounts)
            });
            large_enough.find(|&(agent, stamp)| {
                let vetoes = judge.host_vetoes(agent);
                let is_limit = |veto: &Veto<'_>| matches!(veto, Veto::Limit(_));
                if !vetoes.iter().all(is_limit) || (vetoes.is_empty() && !judge.offer_fits(agent)) {
                    return false;
                }
                hopeful = hopeful.min(stamp);
                let (host, now) = (self.hosts.get(agent), context.now());
                let is_barred = host.reserved_for(now).is_some_and(|holder| holder != group.key)
                    || host.kept_for(now).is_some();
                if vetoes.is_empty() && is_barred {
                    reserved.get_or_insert(agent);
                }
                vetoes.is_empty() && !is_barred
            })
        });
        self.offer_index = offer_index;
        if let Some((agent, _)) = winner {
            return Match::Offer(agent);
        }
        group.first_hopeful_stamp = hopeful;
        Match::None { reserved }
    }

    /// An updated instance waits for its own agent only.
    fn match_kept(&self, context: &Context<'_>, group: &Group, agent: AgentId) -> Match {
        match self.judge(context, group.key, &group.shape) {
            Some(judge) if judge.offer_fits(agent) && judge.host_vetoes(agent).is_empty() => {
                Match::Offer(agent)
            }
            _ => Match::None { reserved: None },
        }
    }

    /// Puts one task on an agent's offer, which that uses up.
    fn launch(&mut self, context: &mut Context<'_>, shape: &Shape, work: WorkId, agent: AgentId) {
        let Some(held) = self.unshelve(agent) else {
            return;
        };
        self.hosts.change(agent).affinity = None;
        let taken = shape.need.take(held.offer.resources(), context.random());
        let (own, overhead) = taken.unwrap_or_default();
        let whole = &own + &overhead;
        let Some(mut task) = context.task_for(work, agent, own) else {
            return context.decline(&held.offer);
        };
        self.track(context, task.id(), work, agent, &whole);
        if context.random().chance(self.settings.launch_failure_probability.get()) {
            self.counts.schedule_attempts_failed += 1;
            context.decline(&held.offer);
            context.forfeit(work);
            return self.lose(context, task.id());
        }
        if !overhead.is_empty() {
            let executor = Executor::new(task.id().number(), overhead);
            task = task.executor(executor.idle_timeout(Duration::ZERO));
        }
        let mut plan = Plan::new(&held.offer);
        context.add(&mut plan, Operation::Launch(task));
        context.submit(plan);
        self.expect_attempts(context);
    }

    pub(super) fn reservation_of(&self, now: Time, group: GroupKey) -> Option<AgentId> {
        let agent = self.reserved.get(&group).copied();
        agent.filter(|&agent| self.hosts.get(agent).reserved_for(now) == Some(group))
    }

    /// Only the head of a group is ever tried in the early scheduler, so its reservation can be
    /// filed under the group, as those of 0.22 are.
    pub(super) fn reserve(&mut self, now: Time, group: GroupKey, agent: AgentId) {
        if self.settings.agent_reservation {
            let until = now + self.settings.reservation_duration();
            self.hosts.change(agent).reservation = Some(Reservation { group, until });
            self.reserved.insert(group, agent);
        }
    }

    /// In 0.22 a launch elsewhere leaves the reservation standing.
    fn end_reservation(&mut self, group: GroupKey, launched_on: AgentId) {
        if self.settings.is_early() || self.reserved.get(&group) == Some(&launched_on) {
            self.release_agent(group);
        }
    }

    pub(super) fn release_agent(&mut self, group: GroupKey) {
        if let Some(agent) = self.reserved.remove(&group) {
            let reservation = &mut self.hosts.change(agent).reservation;
            reservation.take_if(|reservation| reservation.group == group);
        }
    }
}
