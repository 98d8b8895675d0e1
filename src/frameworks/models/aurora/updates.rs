//! Job updates: each new instance waits for the old one to stop, and in 0.22 may get its agent.

use super::Aurora;
use super::hosts::GroupKey;
use super::settings::AuroraJobSettings;
use crate::engine::Time;
use crate::frameworks::{Context, Job, Placement};
use crate::machines::WorkId;
use crate::record::{AgentId, TaskId};

/// The latest earlier job of the kind that a job `updates`.
pub fn forerunner<'a>(context: &'a Context<'_>, job: &Job) -> Option<&'a Job> {
    let kind = job.settings::<AuroraJobSettings>()?.updates.as_deref()?;
    let earlier = context.jobs().iter().filter(|other| other.id() < job.id());
    earlier.filter(|other| other.kind() == kind).last()
}

impl Aurora {
    /// Has a new instance become pending only once the old one is gone.
    pub(super) fn succeed(&mut self, now: Time, old: Placement, key: GroupKey, work: WorkId) {
        let (Some(task), Some(account)) = (old.task, self.accounts.get_mut(&key.0)) else {
            return;
        };
        account.queued += 1;
        self.successors.insert(task, (key, work));
        if self.settings.enable_update_affinity && !self.settings.is_early() {
            let until = now + self.settings.update_affinity_reservation_hold_time;
            self.hosts.change(old.agent).affinity = Some((work, until));
            account.former_agents.insert(work, old.agent);
        }
    }

    /// Drops a task that is over, and queues its successor if it has one.
    pub(super) fn forget_task(&mut self, context: &mut Context<'_>, task: TaskId) {
        self.hosts.remove_task(task);
        if let Some((key, work)) = self.successors.remove(&task)
            && let Some(account) = self.accounts.get_mut(&key.0)
        {
            account.queued -= 1;
            self.enqueue(context, key, work);
            self.find_new_work(context, key.0);
        }
    }

    /// The agent that is kept for an updated instance.
    pub(super) fn kept_agent(&self, now: Time, work: WorkId) -> Option<AgentId> {
        let agent = *self.accounts.get(&work.job())?.former_agents.get(&work)?;
        (self.hosts.get(agent).kept_for(now) == Some(work)).then_some(agent)
    }
}
