//! Warnings of what Mesos allows and a scenario's author probably does not expect.

use super::load::Loader;
use super::quota::Quota;
use crate::input::Table;
use crate::record::{FrameworkId, RoleId};
use crate::resources::{Revocable, is_within};
use crate::work::JobKind;
use crate::workload::JobSettings;

impl Loader<'_> {
    fn subrole_in_use(&self, parent: &str) -> Option<String> {
        self.subscribed_roles()
            .find(|used| self.makes_offers && *used != parent && is_within(used, parent))
            .map(str::to_owned)
    }

    pub fn warn_of_quota_over_subroles(&mut self, table: &Table<'_>, role: &str, quota: &Quota) {
        let Some(subrole) = self.subrole_in_use(role) else {
            return;
        };
        let help = "this is how Mesos behaves; subscribe the framework to the top-level role for quota to act on it";
        if !quota.limit.is_empty() {
            self.warning(
                table,
                "limit",
                format!("the limit of `{role}` does not bind its sub-role `{subrole}`"),
                help,
            );
        }
        if !quota.guarantee.is_empty() {
            self.warning(
                table,
                "guarantee",
                format!("the guarantee of `{role}` is held back from its sub-role `{subrole}` too"),
                help,
            );
        }
    }

    pub fn warn_of_ignored_weight(&mut self, table: &Table<'_>, role: &str) {
        if self.subrole_in_use(role).is_some() && self.subscribed_roles().all(|used| used != role) {
            let message = format!(
                "`{role}` is only a parent of other roles, so Mesos ignores a new weight once it has sorted them"
            );
            self.warning(table, "weight", message, format!("set it from the start in `[roles.{role}]`, or subscribe a framework to `{role}`"));
        }
    }

    /// For work that needs offers of something other than a pending task.
    pub fn warn_of_policy(&mut self, table: &Table<'_>, key: &str, consequence: &str) {
        if let Some(policy) = &self.policy {
            let message = format!(
                "the policy `{policy}` grants room for pending tasks only, so {consequence}"
            );
            self.warning(table, key, message, "set `allocator.policy = \"mesos\"`");
        }
    }

    pub fn warn_of_misfits(
        &mut self,
        table: &Table<'_>,
        framework: FrameworkId,
        role: RoleId,
        kind: &JobKind,
        settings: &JobSettings,
    ) {
        let may_borrow =
            self.makes_offers && self.frameworks[framework.index()].may_use_revocable(kind);
        if may_borrow || self.agents.is_empty() {
            return;
        }
        let mut totals: Vec<_> = self.agents.iter().map(|agent| &agent.total).collect();
        totals.dedup();
        let role = self.roles.name(role);
        // Reservations and volumes may be made during the run, so only amounts are compared.
        let usable = |total: &&crate::resources::Resources| match self.makes_offers {
            true => total.firm().allocatable_to(role),
            false => total.firm().stripped(),
        };
        let usable: Vec<_> = totals.iter().map(usable).collect();
        let is_counted = |request: &&crate::resources::Resources| {
            request.is_plain() && request.validate().is_ok()
        };
        let misfit = settings.requests().filter(is_counted).find(|request| {
            usable.iter().all(|total| total.find(request, Revocable::Never).is_none())
        });
        if let Some(request) = misfit {
            let message =
                format!("a task of {request} fits on no agent as it stands for the role `{role}`");
            self.warning(table, "resources", message, "an agent has only the resources that are written, and reservations serve their own role alone");
        }
    }
}
