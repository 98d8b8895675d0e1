//! Random frameworks of every model that runs jobs, under every policy and sorter.

use std::fmt::Write;

use super::{ROLES, Writer};
use crate::allocator::{POLICIES, SORTERS};

/// The settings of each model, in the variants that place tasks differently.
const MODELS: [&str; 20] = [
    "kind = 'pack'",
    "kind = 'pack'\nexecutor = { resources = 'cpus:0.25;mem:64', idle_timeout = 3 }",
    "kind = 'one-per-offer'",
    "kind = 'aurora'",
    "kind = 'aurora'\nmin_offer_hold_time = 5\noffer_hold_jitter_window = 5\nimplicit_constraints = false",
    "kind = 'gang'\nhoard_timeout = 40",
    "kind = 'gang'\nhoard_timeout = 40\nbackfill = 'easy'",
    "kind = 'gang'\nhoard_timeout = 40\nhoard = 'daemons'",
    "kind = 'spark'\nexecutor_memory = 512",
    "kind = 'spark'\nexecutor_memory = 512\nexecutor_cores = 2\ndynamic.idle_timeout = 5",
    "kind = 'spark'\nexecutor_memory = 512\nmode = 'fine'",
    "kind = 'marathon'",
    "kind = 'hadoop'",
    "kind = 'hama'\non_groom_loss = 'recover'\ndetection_delay = 5",
    "kind = 'hama'\non_groom_loss = 'fail'\nreuse_grooms = true",
    "kind = 'fenzo'\nlease_expiry = 10",
    "kind = 'fenzo'\nlease_expiry = 10\nfitness = 'pack'",
    "kind = 'fenzo'\nlease_expiry = 10\nfitness = 'spread'",
    "kind = 'balloon'",
    "kind = 'per-host'",
];

impl Writer {
    pub(super) fn any_policy_and_sorter(&mut self) {
        let policies: Vec<_> = POLICIES.iter().map(|(name, _)| *name).chain(["mesos"]).collect();
        let sorters: Vec<_> = SORTERS.iter().map(|(name, _)| *name).collect();
        add!(self, "policy = '{}'\nsorter = '{}'", self.pick(&policies), self.pick(&sorters));
        self.maybe(&["interval = 3", "agent_order = 'id'"]);
    }

    pub(super) fn framework_of_any_model(&mut self, index: u64) {
        let mut model = self.pick(&MODELS);
        // Aurora tries its tasks on timers, which can miss every offer that soon times out.
        while model.contains("aurora") && self.text.contains("offer_timeout") {
            model = self.pick(&MODELS);
        }
        // Idle frameworks that do not suppress can starve a busy one for ever, as in Mesos.
        add!(self, "[frameworks.f{index}]\n{model}\nsuppress = true");
        let mut roles = vec![self.pick(&ROLES)];
        roles.extend(self.draws.chance(0.25).then_some("d"));
        add!(self, "roles = {roles:?}");
        self.maybe(&["order = 'shortest'", "order = 'priority'", "start = 20"]);
        self.maybe(&["refuse_rest = 0", "refuse = 2", "refuse = 20"]);
        // Jobs that take turns can fall into step with offers that take turns between two roles.
        let delays = ["decision_time = 0.5", "decision_time = 2.5", "job_decision_time = 0.3"];
        self.maybe(&delays[..if roles.len() > 1 { 2 } else { 3 }]);
        self.maybe(&["checkpoint = true", "failover_timeout = 30", "on_maintenance = 'avoid'"]);
        if !model.contains("balloon") {
            add!(
                self,
                "revocable = '{}'",
                self.pick(&["never", "never", "only", "fallback", "prefer"])
            );
        }
        // Hama gathers peers one by one, so a job of several can deadlock with any other job.
        let has_one_job = model.contains("hama") && self.draws.chance(0.3);
        for job in 0..if has_one_job { 1 } else { 1 + self.draws.below(3) } {
            add!(self, "[frameworks.f{index}.jobs.j{job}]\nrole = '{}'", self.pick(&roles));
            self.job_of(model, has_one_job);
        }
    }

    fn job_of(&mut self, model: &str, is_only_job: bool) {
        // Tasks that start together must fit on the one agent that no storm can take away.
        let start_together = model.contains("gang") || model.contains("hama");
        let tasks = 1 + self.draws.below(if start_together { 2 } else { 6 });
        let (count, tasks) = match (is_only_job, model.contains("hama")) {
            (true, _) => (1, 2),
            (_, true) => (1 + self.draws.below(4), 1),
            _ => (1 + self.draws.below(4), tasks),
        };
        add!(self, "count = {count}\ntasks = {tasks}");
        add!(self, "every = {{ dist = 'exponential', mean = 30 }}");
        add!(self, "duration = {{ dist = 'uniform', min = 1, max = 40 }}");
        let requests = ["cpus:1;mem:512", "cpus:2", "cpus:0.5;mem:1024;disk:50", "cpus:1;ports:2"];
        add!(self, "resources = '{}'", self.pick(&requests));
        self.maybe(&["image = 'app'", "shutdown_time = 2", "priority = 3", "stages = [{}, {}]"]);
        let mut constraints = vec!["constraints = [{ on = 'rack', op = 'is', value = 's' }]"];
        if !start_together {
            constraints.push("constraints = [{ on = 'hostname', op = 'unique' }]");
        }
        if self.draws.chance(0.25) {
            add!(self, "{}", self.pick(&constraints));
        }
    }
}
