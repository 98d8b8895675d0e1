//! Which runs are stuck, and what their figures cover.

use super::{Trial, problems_of};

const AGENT: &str = "agents.node.resources = 'cpus:4;mem:4096'";
const JOB: &str = "frameworks.z.jobs.j = { at = 10, resources = 'cpus:4', duration = 60 }";

#[test]
fn a_long_but_finite_wait_is_sat_out() {
    let cases = [
        // Four frameworks hold the offer for 3,000 s in turn.
        ("frameworks.h = { count = 4, decision_time = 3000, refuse = '1d' }", 12_000.0),
        // The master keeps the service for 3 h after its framework has gone.
        (
            "frameworks.h = { failover_timeout = '3h', jobs.service.resources = 'cpus:4' }
            events = [{ at = 5, action = 'disconnect_framework', framework = 'h' }]",
            10_805.0,
        ),
        (
            "events = [{ every = '3h', action = 'revive', framework = 'z' },
                { at = 1, action = 'suppress', framework = 'z' }]",
            10_800.0,
        ),
        // The offer goes back in Fenzo's first round after 3 h, and on in the next cycle.
        ("frameworks.h = { kind = 'fenzo', lease_expiry = '3h' }", 10_801.0),
    ];
    for (obstacle, start) in cases {
        let trial = Trial::of(&format!("{AGENT}\n{JOB}\n{obstacle}"));
        assert_eq!(trial.times("z", "TASK_FINISHED"), [start + 60.0], "{obstacle}");
    }
}

#[test]
fn a_filter_that_outlasts_the_duration_does_not_make_a_run_stuck() {
    let text = format!("duration = '30m'\n{AGENT}\n{JOB}\nframeworks.z.refuse = '40m'");
    assert_eq!(problems_of(&text), "");
}

#[test]
fn the_averages_of_a_stuck_run_end_with_its_last_progress() {
    // Half of the cpus are used for 100 s. Offers go on being held after that, and change nothing.
    for holder in ["", "frameworks.slow = { start = 200, decision_time = 7 }"] {
        let trial = Trial::of(&format!(
            "{AGENT}\n{holder}\nframeworks.f.jobs.fits = {{ resources = 'cpus:2', duration = 100 }}
            frameworks.f.jobs.huge = {{ resources = 'cpus:9', duration = 100 }}"
        ));
        assert_eq!(trial.number("cluster.utilisation.cpus"), 0.5);
        assert_eq!(trial.number("cluster.offered.cpus"), 0.0);
        assert_eq!(trial.number("frameworks.f.dominant_share.mean"), 0.5);
        assert!(trial.number("wait_seconds.max") > 3700.0);
        assert!(trial.outcome.warnings.to_string().contains("raise `stuck_after`"));
    }
}

#[test]
fn the_warning_names_the_rule_that_keeps_the_task_from_an_offer() {
    let job = |request| {
        format!("frameworks.f.jobs.j = {{ at = 5, resources = '{request}', duration = 10 }}")
    };
    let ported = "agents.g.resources = 'cpus:8;ports:[31000-31099]'";
    let cases = [
        (
            "allocator.region = 'east'\nagents.g = { resources = 'cpus:4', attributes.region = 'west' }",
            "cpus:1",
            "REGION_AWARE",
        ),
        ("agents.g.resources = 'cpus:4;gpus:1'", "cpus:1", "GPU_RESOURCES"),
        (
            &format!("{ported}\nframeworks.a.kind = 'hoarder'"),
            "cpus:1;ports:2",
            ": `a` holds cpus:8 in offers",
        ),
        (ported, "cpus:1;ports:[80-80]", "fits on no agent"),
        (
            &format!("{ported}\nframeworks.a.jobs.s.resources = 'cpus:1;ports:100'"),
            "cpus:1;ports:2",
            "is taken; `a` holds",
        ),
        (
            &format!("{AGENT}\nframeworks.f.min_allocatable = ['cpus:5']"),
            "cpus:1",
            "`min_allocatable`",
        ),
        (
            &format!("{AGENT}\nframeworks.f.offer_constraints.rack.exists = true"),
            "cpus:1",
            "constraints rule out",
        ),
        (&format!("{AGENT}\nroles.f.limit = 'cpus:1'"), "cpus:2", "at its quota limit"),
        (&format!("{AGENT}\nroles.b.guarantee = 'cpus:3'"), "cpus:2", "kept free for guarantees"),
        (&format!("{AGENT}\nframeworks.f.revocable = 'only'"), "cpus:2", "too few revocable"),
    ];
    for (cluster, request, cause) in cases {
        let trial = Trial::of(&format!("{cluster}\n{}", job(request)));
        let warning = trial.outcome.warnings.to_string();
        assert!(warning.contains(cause), "{warning}\n{cluster}");
    }
}
