//! What a scheduler's callbacks leave for the simulation to carry out.

use super::TenantId;
use super::agents::Agents;
use crate::allocator::AgentInfo;
use crate::engine::{Duration, Time};
use crate::machines::{Task, WorkId};
use crate::record::{AgentId, JobId, KindId, Party, RoleId, Sink, TaskId};
use crate::work::{Activity, BookTimer, Driver};

pub enum Request {
    Launch {
        tenant: TenantId,
        role: RoleId,
        agent: AgentId,
        task: Task,
    },
    Kill(TenantId, TaskId),
    /// Marks a launch as a victim. A kill follows when its grace period is over.
    Preempt {
        victim: TaskId,
        cause: &'static str,
        beneficiary: Party,
    },
    /// The preemptions made for this task were in vain.
    Forfeit(TenantId, WorkId),
    Timer(Time, Timer),
    JobEnded(TenantId, KindId, JobId),
    Warn {
        message: String,
        help: String,
    },
}

/// What a scheduler's driver is to be woken for.
#[derive(Clone, Copy)]
pub enum Timer {
    /// With the scheduler's own token.
    Scheduler(u64),
    Decided(JobId),
    Book(TenantId, BookTimer),
    GraceEnds(WorkId, TaskId),
}

/// Turns what a tenant's book asks for into requests.
pub(super) struct BookDriver<'a> {
    pub tenant: TenantId,
    pub now: Time,
    pub sink: &'a Sink,
    pub agents: &'a Agents,
    pub activity: &'a mut Activity,
    pub requests: &'a mut Vec<Request>,
}

impl Driver for BookDriver<'_> {
    #[inline]
    fn now(&self) -> Time {
        self.now
    }

    #[inline]
    fn sink(&self) -> &Sink {
        self.sink
    }

    #[inline]
    fn agent_info(&self, agent: AgentId) -> &AgentInfo {
        self.agents.list()[agent.index()].info()
    }

    #[inline]
    fn activity(&mut self) -> &mut Activity {
        self.activity
    }

    fn set_timer(&mut self, after: Duration, timer: BookTimer) {
        self.requests.push(Request::Timer(self.now + after, Timer::Book(self.tenant, timer)));
    }

    fn kill(&mut self, launch: TaskId) {
        self.requests.push(Request::Kill(self.tenant, launch));
    }

    fn job_ended(&mut self, job: JobId, kind: KindId) {
        self.requests.push(Request::JobEnded(self.tenant, kind, job));
    }
}
