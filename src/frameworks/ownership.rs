//! Calls that name another framework's task or job. They stop the run, since they can do nothing.
//!
//! A task or a job that has ended belongs to nobody, so to name it is no mistake.

use super::Context;
use crate::record::{FrameworkId, JobId, TaskId};

impl Context<'_> {
    pub(super) fn check_own_task(&mut self, call: &str, task: TaskId) {
        self.check_owner(call, "task", self.master.owner_of(task));
    }

    pub(super) fn check_own_job(&mut self, call: &str, job: JobId) {
        if self.book.job(job).is_none() {
            self.check_owner(call, "job", self.outbox.job_owners.get(&job).copied());
        }
    }

    fn check_owner(&mut self, call: &str, what: &str, owner: Option<FrameworkId>) {
        if let Some(owner) = owner.filter(|owner| *owner != self.profile.id) {
            let owner = self.master.framework_name(owner);
            self.abort(format!(
                "`{call}` was called with a {what} of the framework `{owner}`; under Mesos a \
                 framework can act only on its own"
            ));
        }
    }
}
