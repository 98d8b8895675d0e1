//! What is wrong or surprising in Aurora's keys, found when the scenario is read.

use super::settings::{AuroraJobSettings, AuroraSettings, Tier};
use crate::frameworks::{Findings, JobRules};
use crate::input::{Problems, split_path};
use crate::resources::Revocable;
use crate::work::Test;

const LATER_KEYS: [&str; 13] = [
    "max_tasks_per_schedule_attempt",
    "preemption_slot_search_initial_delay",
    "preemption_slot_search_interval",
    "preemption_slot_hold_time",
    "preemption_reservation_max_batch_size",
    "offer_order",
    "hold_offers_forever",
    "receive_revocable_resources",
    "enable_revocable_cpus",
    "enable_revocable_ram",
    "unavailability_threshold",
    "enable_update_affinity",
    "update_affinity_reservation_hold_time",
];

/// Keys that all kinds share, with what takes their place in Aurora.
const UNUSED_KEYS: [(&str, &str); 3] = [
    ("executor", "each task has its own: set `executor_overhead`"),
    ("order", "each job is tried on a timer of its own"),
    ("on_maintenance", "use `host_maintenance`, or `unavailability_threshold` in 0.22"),
];

pub fn check(settings: &AuroraSettings, findings: &mut Findings<'_, '_>) {
    check_positive(settings, findings);
    if let Err(fault) = settings.executor_overhead.validate() {
        let help = "write amounts such as \"cpus:0.25;mem:128\", or \"\" for none";
        findings.error("executor_overhead", fault, help);
    }
    let (written, used) = (settings.offer_reservation_duration, settings.reservation_duration());
    if used != written && settings.agent_reservation {
        findings.warning(
            "offer_reservation_duration",
            format!("Aurora cuts `offer_reservation_duration` to whole minutes, so {written} becomes {used}"),
            "set `exact_reservation_duration = true` to keep it as written",
        );
    }
    for key in LATER_KEYS.into_iter().filter(|_| settings.is_early()) {
        warn_if_early_lacks(key, findings);
    }
    check_names(settings, findings);
    for (key, help) in UNUSED_KEYS {
        if findings.table.has(key) {
            let message = format!("Aurora does not place its tasks by `{key}`");
            findings.warning(key, message, help);
        }
    }
}

fn check_positive(settings: &AuroraSettings, findings: &mut Findings<'_, '_>) {
    let times = [
        ("first_schedule_delay", settings.first_schedule_delay),
        ("initial_schedule_penalty", settings.initial_schedule_penalty),
        ("max_schedule_penalty", settings.max_schedule_penalty),
        ("transient_task_state_timeout", settings.transient_task_state_timeout),
        ("initial_task_kill_retry_interval", settings.first_kill_retry()),
        ("preemption_slot_search_interval", settings.preemption_slot_search_interval),
    ];
    for (key, _) in times.into_iter().filter(|(_, time)| time.is_zero()) {
        findings.error(key, format!("`{key}` is zero"), "write a time above zero");
    }
    let counts = [
        ("max_tasks_per_schedule_attempt", settings.max_tasks_per_schedule_attempt),
        ("preemption_reservation_max_batch_size", settings.preemption_reservation_max_batch_size),
    ];
    for (key, _) in counts.into_iter().filter(|&(_, count)| count == 0) {
        findings.error(key, format!("`{key}` is zero"), "write 1 or more");
    }
}

/// Finds `updates` and quotas that name nothing. The jobs' own faults are reported elsewhere.
fn check_names(settings: &AuroraSettings, findings: &mut Findings<'_, '_>) {
    let ignored = &mut Problems::default();
    let jobs = findings.table.named("jobs", ignored);
    let names = || jobs.iter().map(|(name, _)| name.as_str());
    let mut owners = Vec::new();
    for (_, job) in &jobs {
        owners.extend(job.get::<String>("owner", ignored));
        if let Some(old) = job.get::<String>("updates", ignored)
            && names().all(|name| name != old)
        {
            let problem =
                job.problem("updates", format!("this framework has no job named `{old}`"));
            findings.problems.push(problem.suggest(&old, names()));
        }
    }
    let path = split_path(&findings.table.path()).unwrap_or_default();
    // Copies own their jobs under names that start with the framework's.
    let is_own = |owner: &str| {
        path.last().is_some_and(|name| owner.starts_with(&format!("{name}-")) || owner == name)
    };
    for owner in settings.quota.keys().filter(|_| !jobs.is_empty()) {
        if !owners.contains(owner) && !is_own(owner) {
            let help =
                "a quota is named for a job's `owner`, which by default is the framework's name";
            findings.warning("quota", format!("no job has the owner `{owner}`"), help);
        }
    }
}

fn warn_if_early_lacks(key: &str, findings: &mut Findings<'_, '_>) {
    if findings.table.has(key) {
        let message = format!("the early Aurora has no `{key}`, so it has no effect");
        findings.warning(key, message, "set the framework's `version = \"0.22\"`");
    }
}

pub fn check_job(
    settings: &AuroraSettings,
    job: &AuroraJobSettings,
    rules: &JobRules,
    findings: &mut Findings<'_, '_>,
) {
    if job.owner.as_deref() == Some("") {
        findings.error("owner", "the owner is empty", "name one, or leave it out");
    }
    if job.max_task_failures.is_some_and(|most| most < -1) {
        let (message, help) = ("the count is out of range", "write -1 for no limit");
        findings.error("max_task_failures", message, help);
    }
    check_dedicated(job, rules, findings);
    if settings.is_early() {
        return warn_if_early_lacks("tier", findings);
    }
    let production = findings.table.get("production", &mut Problems::default());
    if production == Some(true) && job.tier.is_some_and(|tier| tier != Tier::Preferred) {
        let message = "production work belongs to the `preferred` tier";
        findings.error("tier", message, "keep `production` or `tier`");
    }
    let is_offered = settings.receive_revocable_resources
        || rules.revocable.is_some_and(|use_| use_ != Revocable::Never);
    if job.tier == Some(Tier::Revocable) && !is_offered {
        findings.warning(
            "tier",
            "this tier needs revocable resources, and Aurora does not ask for any",
            "set the framework's `receive_revocable_resources = true`",
        );
    }
}

fn check_dedicated(job: &AuroraJobSettings, rules: &JobRules, findings: &mut Findings<'_, '_>) {
    let owner = job.owner.clone().or_else(|| match &split_path(&findings.table.path()).ok()?[..] {
        [_, framework, _, _] => Some(framework.clone()),
        _ => findings.table.get("framework", &mut Problems::default()),
    });
    for constraint in rules.constraints.iter().filter(|it| it.on == "dedicated") {
        let claimed = match &constraint.test {
            Test::Among { values, negated: false } if values.len() == 1 => {
                values[0].split('/').next()
            }
            _ => None,
        };
        if claimed.is_none() || owner.as_deref().is_some_and(|owner| claimed != Some(owner)) {
            let owner = owner.as_deref().unwrap_or("OWNER");
            findings.error(
                "constraints",
                "Aurora rejects a `dedicated` constraint unless it has one value, which names the job's owner",
                format!("write `op = \"is\"` with the value \"{owner}\" or \"{owner}/NAME\", or change `owner`"),
            );
        }
    }
}
