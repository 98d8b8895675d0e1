//! Random scenarios: a stormy phase with every kind of event and failure, and then calm.

use std::fmt::Write;

use crate::engine::Stream;

/// Faults and operators act only before this many seconds, and everything is put right then.
const STORM: u64 = 300;
const ROLES: [&str; 5] = ["a", "b", "c", "c/x", "c/y"];

/// What a random scenario may contain.
#[derive(Clone, Copy)]
pub struct Mix {
    pub storms: bool,
    /// Whether frameworks run tasks on revocable resources.
    pub tenants: bool,
    /// The slack scheme, or `None` for a random one.
    pub slack: Option<&'static str>,
}

impl Mix {
    pub const EVERYTHING: Self = Self { storms: true, tenants: true, slack: None };
}

struct Writer {
    draws: Stream,
    text: String,
    mix: Mix,
    agents: u64,
    frameworks: u64,
    /// Whether it draws from every model, policy, sorter and `revocable` mode.
    is_wide: bool,
}

/// A scenario, without its `format`, in which every job can finish once the storm is over.
pub fn random_scenario(seed: u64, mix: Mix) -> String {
    write_scenario(seed, mix, false)
}

/// The same with every model, policy, sorter and `revocable` mode. Its jobs all end, though a
/// model may fail one that the storm has hit.
pub fn random_scenario_of_any_model(seed: u64) -> String {
    write_scenario(seed, Mix::EVERYTHING, true)
}

fn write_scenario(seed: u64, mix: Mix, is_wide: bool) -> String {
    let mut draws = Stream::new(seed, &["scenario"]);
    let (agents, frameworks) = (1 + draws.below(4), 1 + draws.below(4));
    let mut writer =
        Writer { draws, text: format!("seed = {seed}\n"), mix, agents, frameworks, is_wide };
    writer.cluster();
    for index in 0..frameworks {
        if is_wide { writer.framework_of_any_model(index) } else { writer.framework(index) }
    }
    if mix.storms {
        writer.failures();
        (0..writer.draws.below(25)).for_each(|_| writer.event());
        writer.calm();
    }
    writer.text
}

macro_rules! add {
    ($writer:ident, $($format:tt)*) => {{
        let line = format!($($format)*);
        writeln!($writer.text, "{line}").unwrap();
    }};
}

mod models;

impl Writer {
    fn pick(&mut self, options: &[&'static str]) -> &'static str {
        options[self.draws.below(options.len() as u64) as usize]
    }

    /// Adds one of the lines, or with an even chance none.
    fn maybe(&mut self, lines: &[&'static str]) {
        if self.draws.chance(0.5) {
            add!(self, "{}", self.pick(lines));
        }
    }

    fn cluster(&mut self) {
        let scheme = self.pick(&["off", "deferred", "strict"]);
        add!(self, "[allocator]\nslack = '{}'", self.mix.slack.unwrap_or(scheme));
        if self.is_wide {
            self.any_policy_and_sorter();
        } else {
            self.maybe(&[
                "interval = 0.5",
                "interval = 3",
                "sorter = 'random'",
                "sorter = 'hdrf'",
                "agent_order = 'id'",
            ]);
        }
        add!(
            self,
            "[master]\nvictims = '{}'",
            self.pick(&["youngest", "oldest", "largest", "best_fit"])
        );
        self.maybe(&[
            "offer_timeout = 7",
            "eviction_grace = 0",
            "rescind_order = 'random'",
            "agent_ping_timeout = 2",
        ]);
        add!(self, "[latency]");
        self.maybe(&[
            "network = 0.3",
            "allocator = 0.4",
            "cycle = 0.2",
            "network = 0.1\nallocator = 0.1",
        ]);
        self.maybe(&[
            "launch = 0.5",
            "startup = { dist = 'uniform', min = 0, max = 4 }",
            "fetch = 10",
        ]);
        add!(self, "[agents.node]\ncount = {}\nattributes.rack = 'r'", self.agents);
        let reserved =
            self.pick(&["", ";cpus(a):4;mem(a):1024", ";cpus(a):2;cpus(c):3;disk(c):100"]);
        add!(self, "resources = 'cpus:8;mem:8192;disk:1000;ports:[1-8]{reserved}'");
        self.maybe(&[
            "oversubscription = { estimator = 'fixed', resources = 'cpus:2' }",
            "oversubscription = {}\nqos.threshold = 0.7",
        ]);
        add!(self, "[roles.b]");
        self.maybe(&[
            "weight = 3",
            "guarantee = 'cpus:2'",
            "guarantee = 'cpus:1;mem:512'\nlimit = 'cpus:7'",
        ]);
    }

    fn framework(&mut self, index: u64) {
        add!(self, "[frameworks.f{index}]\nrole = '{}'", self.pick(&ROLES));
        self.maybe(&["kind = 'one-per-offer'", "order = 'shortest'", "start = 20"]);
        // Idle frameworks that do not suppress can starve a busy one for ever, as in Mesos.
        add!(
            self,
            "{}",
            self.pick(&[
                "suppress = true",
                "suppress = true\nrefuse_rest = 0",
                "suppress = true\nrefuse = 2",
                "refuse = 90"
            ])
        );
        self.maybe(&["decision_time = 0.5", "decision_time = 2.5", "job_decision_time = 0.3"]);
        self.maybe(&[
            "checkpoint = true",
            "checkpoint = true\ncapabilities = ['PARTITION_AWARE', 'TASK_KILLING_STATE']",
        ]);
        self.maybe(&[
            "failover_timeout = 30",
            "on_maintenance = 'migrate'",
            "executor = { resources = 'cpus:0.25;mem:64', idle_timeout = 3 }",
        ]);
        if self.mix.tenants {
            self.maybe(&["revocable = 'prefer'", "revocable = 'prefer'", "revocable = 'fallback'"]);
        }
        for job in 0..self.draws.below(3) {
            add!(
                self,
                "[frameworks.f{index}.jobs.j{job}]\ncount = {}\ntasks = {}",
                1 + self.draws.below(8),
                1 + self.draws.below(9)
            );
            add!(
                self,
                "every = {{ dist = 'exponential', mean = 30 }}\nduration = {{ dist = 'uniform', min = 1, max = 60 }}"
            );
            add!(
                self,
                "resources = '{}'",
                self.pick(&[
                    "cpus:1;mem:512",
                    "cpus:2",
                    "cpus:0.5;mem:1024;disk:50",
                    "cpus:1;ports:2"
                ])
            );
            self.maybe(&[
                "on_preempt = 'resume'\non_lost = 'resume'\ncheckpoint = 5",
                "retry_delay = 4",
                "image = 'app'",
            ]);
            self.maybe(&[
                "usage.cpus = 0.3",
                "shutdown_time = 2",
                "failure_probability = 0.2\nretries = 100",
            ]);
        }
    }

    fn failures(&mut self) {
        for name in 0..self.draws.below(3) {
            add!(self, "[failures.n{name}]\nuntil = {}", STORM - 100);
            add!(
                self,
                "between = {{ dist = 'exponential', mean = 150 }}\nrepair = {{ dist = 'uniform', min = 0, max = 99 }}"
            );
            self.maybe(&[
                "mode = 'silent'",
                "mode = 'disconnect'",
                "by = 'rack'",
                "framework = 'f0'",
            ]);
        }
    }

    fn event(&mut self) {
        add!(self, "[[events]]\nat = {}", self.draws.below((STORM - 100) * 2) as f64 / 2.0);
        let (agent, framework) = (self.draws.below(self.agents), self.draws.below(self.frameworks));
        let role = self.pick(&["a", "b", "c"]);
        match self.draws.below(5) {
            0 => {
                add!(
                    self,
                    "agent = 'node-{agent}'\nrole = '{role}'\nretries = {}",
                    self.draws.below(3)
                );
                add!(
                    self,
                    "action = '{}'\nresources = 'cpus:1;mem:256;disk:100'",
                    self.pick(&["reserve", "reserve", "unreserve"])
                );
            }
            1 => {
                add!(
                    self,
                    "agent = 'node-{agent}'\nrole = '{role}'\nresources = 'disk:50'\nshared = {}",
                    self.draws.chance(0.5)
                );
                add!(
                    self,
                    "action = {}",
                    self.pick(&[
                        "'create_volume'",
                        "'destroy_volume'",
                        "'grow_volume'\nby = 'disk:10'",
                        "'shrink_volume'\nby = 'disk:10'"
                    ])
                );
            }
            2 => add!(self, "agent = 'node-{agent}'\naction = {}", self.pick(&AGENT_ACTIONS)),
            3 => {
                let action = self.pick(&self.allowed(&FRAMEWORK_ACTIONS));
                add!(self, "framework = 'f{framework}'\naction = {action}")
            }
            _ => add!(
                self,
                "role = '{role}'\naction = {}",
                self.pick(&[
                    "'set_weight'\nweight = 2",
                    "'set_quota'\nguarantee = 'cpus:3'\nlimit = 'cpus:4'"
                ])
            ),
        }
    }

    /// An idle framework that an event revives declines for ever. Where every framework has Mesos's
    /// short filters, that can starve a busy one, as it does in Mesos.
    fn allowed(&self, actions: &[&'static str]) -> Vec<&'static str> {
        let is_allowed =
            |action: &&str| !self.is_wide || !["'suppress'", "'revive'"].contains(action);
        actions.iter().copied().filter(is_allowed).collect()
    }

    fn calm(&mut self) {
        let on_agents = ["machine_up", "recover_agent", "reactivate_agent"]
            .map(|action| format!("'{action}'\ngroup = 'node'"));
        let on_roles = ["a", "b", "c"].map(|role| format!("'set_quota'\nrole = '{role}'"));
        let cures = self.allowed(&["'reconnect_framework'", "'revive'"]);
        let on_frameworks = (0..self.frameworks).flat_map(|index| {
            cures.iter().map(move |action| format!("{action}\nframework = 'f{index}'"))
        });
        for action in on_agents
            .into_iter()
            .chain(on_roles)
            .chain(on_frameworks)
            .chain(["'clear_maintenance'".into()])
        {
            add!(self, "[[events]]\nat = {STORM}\naction = {action}");
        }
        // Dynamic reservations could otherwise leave a role too little for its tasks.
        add!(
            self,
            "[agents.spare]\nresources = 'cpus:8;mem:8192;disk:1000;ports:[1-8]'\nstart = {STORM}"
        );
        if self.is_wide {
            add!(self, "attributes.rack = 's'");
            add!(self, "oversubscription = {{ estimator = 'fixed', resources = 'cpus:8' }}");
        }
    }
}

const AGENT_ACTIONS: [&str; 15] = [
    "'fail_agent'",
    "'fail_agent'\nfor = 20",
    "'fail_agent'\nmode = 'silent'\nfor = 95",
    "'fail_agent'\nmode = 'silent'\nfor = 10",
    "'fail_agent'\nmode = 'disconnect'\nfor = 30",
    "'recover_agent'",
    "'remove_agent'",
    "'drain_agent'",
    "'drain_agent'\nmark_gone = true",
    "'deactivate_agent'",
    "'mark_agent_gone'",
    "'schedule_maintenance'\nstart = 150",
    "'machine_down'",
    "'machine_up'",
    "'preempt'\ncount = 3",
];

const FRAMEWORK_ACTIONS: [&str; 8] = [
    "'disconnect_framework'",
    "'disconnect_framework'\nfor = 10",
    "'failover_framework'",
    "'teardown_framework'",
    "'suppress'",
    "'revive'",
    "'cancel_jobs'",
    "'preempt'",
];
