//! Marathon: turns, tokens, revives, backoff, constraints and resident instances.

use super::{Trial, event, run_for};

fn app(name: &str, instances: u32, more: &str) -> String {
    format!("\n[frameworks.f.jobs.{name}]\ntasks = {instances}\nresources = 'cpus:1'\n{more}\n")
}

fn marathon(seconds: u32, hosts: u32, keys: &str) -> Trial {
    run_for(seconds, hosts, "cpus:8;disk:100", &format!("kind = 'marathon'\n{keys}"))
}

#[test]
fn apps_take_turns_up_to_five_instances_an_offer() {
    let trial = marathon(9, 1, &(app("a", 9, "") + &app("b", 2, "")));
    assert_eq!(trial.times("f", "TASK_RUNNING"), [0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0]);
    assert_eq!(trial.number("frameworks.f.kinds.b.wait_seconds.max"), 0.0);
}

#[test]
fn launches_wait_for_tokens_which_running_tasks_give_back() {
    let launches = |startup| {
        marathon(
            59,
            1,
            &format!("launch_tokens = 2{}", app("a", 4, &format!("startup = {startup}"))),
        )
        .times("f", "TASK_STARTING")
    };
    assert_eq!(launches(8), [0.0, 0.0, 10.0, 10.0]);
    assert_eq!(launches(99), [0.0, 0.0, 30.0, 30.0]);
}

#[test]
fn a_launch_that_is_not_confirmed_is_replaced() {
    let trial = marathon(310, 1, &app("a", 1, "startup = 999"));
    assert_eq!(trial.times("f", "TASK_STARTING"), [0.0, 300.0]);
}

#[test]
fn it_revives_three_times_and_then_waits_out_its_filter() {
    let trial = marathon(
        200,
        1,
        &app("a", 1, "constraints = [{ on = 'hostname', op = 'is', value = 'other' }]"),
    );
    assert_eq!(trial.times("f", "revive"), [0.0, 5.0, 10.0]);
    assert_eq!(trial.times("f", "offer"), [0.0, 5.0, 10.0, 130.0]);
}

#[test]
fn it_suppresses_with_nothing_queued_and_keeps_revives_apart() {
    let trial = marathon(20, 1, &(app("a", 1, "") + &app("b", 1, "at = 2")));
    assert_eq!(trial.times("f", "revive"), [0.0, 5.0]);
    assert_eq!(trial.times("f", "suppress"), [0.0, 5.0]);
}

#[test]
fn backoff_grows_with_each_failure_in_a_row() {
    let starts = |more| {
        marathon(7, 1, &format!("revive_interval = '1ms'{}", app("a", 1, more)))
            .times("f", "TASK_RUNNING")
    };
    assert_eq!(starts("time_to_failure = 1"), [0.0, 2.0, 4.15, 6.4725]);
    assert_eq!(starts("time_to_failure = 1\nmax_backoff = 1.2"), [0.0, 2.0, 4.15, 6.35]);
    assert_eq!(starts("duration = 1\nreplace_finished = true"), [0.0, 2.0, 4.15, 6.4725]);
    assert_eq!(starts("duration = 1"), [0.0]);
}

#[test]
fn a_backoff_is_forgotten_only_after_its_limit_has_passed_in_quiet() {
    let trial = |seconds, more| {
        marathon(seconds, 1, &format!("revive_interval = '1ms'{}", app("a", 1, more)))
    };
    // Failure n comes at 90 n + (1.15^(n - 1) - 1) / 0.15 s: 10,775 s for n = 50, 11,808 s for 51.
    assert_eq!(trial(10_800, "time_to_failure = 90").number("tasks.failed"), 50.0);
    // The cleanup at 70 s finds the start at 36 s more than 30 s old. None falls between 102 s and
    // the next failure, at 107 s.
    let starts = |more| trial(110, more).times("f", "TASK_RUNNING");
    assert_eq!(starts("time_to_failure = 35\nmax_backoff = 30"), [0.0, 36.0, 72.0, 108.15]);
    assert_eq!(starts("time_to_failure = 35\nmax_backoff = 40"), [0.0, 36.0, 72.15, 108.4725]);
}

#[test]
fn only_some_endings_lengthen_the_backoff() {
    let backoffs = |action, keys| {
        marathon(200, 2, &(app("a", 4, "") + &event(30, action, keys))).figure("backoffs")
    };
    assert_eq!(backoffs("drain_agent", "agent = 'node-0'"), 0.0);
    assert_eq!(backoffs("fail_agent", "agent = 'node-0'"), 0.0);
    assert_eq!(backoffs("preempt", "count = 3"), 3.0);
    let timed_out = marathon(700, 1, &app("a", 1, "startup = 999"));
    assert_eq!(timed_out.times("f", "TASK_STARTING"), [0.0, 300.0, 600.0]);
}

#[test]
fn draining_resets_a_backoff_and_a_start_renews_it() {
    let starts = |more: &str| {
        let events = event(10, "preempt", "count = 1") + more;
        let keys = format!("max_tasks_per_offer = 1{}{events}", app("a", 2, "backoff = 100"));
        marathon(300, 2, &keys).times("f", "TASK_RUNNING")
    };
    assert_eq!(starts(""), [0.0, 0.0, 110.0]);
    let drained = event(20, "drain_agent", "group = 'node'")
        + &event(30, "reactivate_agent", "group = 'node'");
    assert_eq!(starts(&drained), [0.0, 0.0, 30.0, 30.0]);
    let slow = app("a", 2, "backoff = 100\nbackoff_factor = 1") + &event(10, "preempt", "");
    let one_by_one = marathon(300, 1, &format!("max_tasks_per_offer = 1{slow}"));
    assert_eq!(one_by_one.times("f", "TASK_RUNNING"), [0.0, 1.0, 110.0, 210.0]);
}

#[test]
fn marathon_keeps_its_tasks_through_an_outage_of_a_week_and_aurora_of_three() {
    let lost = |kind, keys, length| {
        let outage =
            event(120, "disconnect_framework", &format!("framework = 'f'\nfor = '{length}'"));
        let keys = format!("kind = '{kind}'\nrefuse = '1d'\n{keys}{}{outage}", app("a", 2, ""));
        run_for(23 * 86_400, 2, "cpus:4;mem:4096", &keys).number("tasks.lost")
    };
    for (kind, kept, exceeded) in [("marathon", "167h", "169h"), ("aurora", "20d", "22d")] {
        assert_eq!([lost(kind, "", "10s"), lost(kind, "", kept)], [0.0; 2], "{kind}");
        assert_eq!(lost(kind, "", exceeded), 2.0, "{kind}");
        assert_eq!(lost(kind, "failover_timeout = 0", "10s"), 2.0, "{kind}");
    }
}

#[test]
fn scaling_down_kills_the_youngest() {
    let trial = marathon(20, 1, &app("a", 9, "scale_down = [{ after = 10, to = 5 }]"));
    assert_eq!(trial.times("f", "TASK_KILLED"), [10.0; 3]);
    assert_eq!(trial.number("cluster.task_seconds.cpus"), 5.0 * 20.0 + 3.0 * 9.0);
    assert_eq!((trial.number("tasks.pending"), trial.figure("backoffs")), (0.0, 0.0));
}

#[test]
fn each_operator_places_instances_as_marathon_does() {
    let hosts = |constraint: &str| {
        let agents = "allocator.agent_order = 'id'\nagents.a = { count = 2, resources = 'cpus:2', attributes.rack = 'r1' }\n\
                      agents.b = { resources = 'cpus:2', attributes.rack = 'r22' }\nagents.c.resources = 'cpus:2'";
        let app = app("j", 8, &format!("constraints = [{{ on = 'rack', {constraint} }}]"));
        let trial =
            Trial::of(&format!("duration = 30\n{agents}\n[frameworks.f]\nkind = 'marathon'{app}"));
        let mut groups: Vec<_> =
            trial.lines("f", "TASK_RUNNING").map(|line| &line.agent[..1]).collect();
        groups.sort_unstable();
        groups.concat()
    };
    assert_eq!(hosts("op = 'unique'"), "ab");
    assert_eq!(hosts("op = 'cluster'"), "aaaa");
    assert_eq!(hosts("op = 'cluster', value = 'r22'"), "bb");
    assert_eq!(hosts("op = 'like', value = 'r[0-9]'"), "aaaa");
    assert_eq!(hosts("op = 'unlike', value = 'r[0-9]'"), "bbcc");
    assert_eq!(hosts("op = 'group_by', count = 2"), "aaabb");
    assert_eq!(hosts("op = 'group_by', count = 3"), "ab");
    assert_eq!(hosts("op = 'max_per', count = 3"), "aaabb");
    assert_eq!(hosts("op = 'is', value = 'r1'"), "aaaa");
}

#[test]
fn a_resident_reserves_launches_on_a_later_offer_and_returns_only_there() {
    let outage = event(10, "drain_agent", "agent = 'node-0'")
        + &event(40, "reactivate_agent", "agent = 'node-0'");
    let trial = marathon(60, 2, &(app("db", 1, "volume = 50") + &outage));
    assert_eq!([trial.times("f", "reserve"), trial.times("f", "create_volume")], [[0.0], [0.0]]);
    assert_eq!(trial.starts(), "1@node-0 40@node-0");
}

#[test]
fn a_reservation_serves_no_other_app_and_goes_with_its_own() {
    let resident =
        app("db", 1, "volume = 50\ntime_to_failure = 1\nbackoff = 99\ncancel_after = 30");
    let trial = marathon(60, 1, &(resident + &app("web", 8, "at = 10")));
    assert_eq!(
        [trial.times("f", "destroy_volume"), trial.times("f", "unreserve")],
        [[30.0], [30.0]]
    );
    assert_eq!(trial.number("frameworks.f.kinds.web.wait_seconds.max"), 20.0);
    assert_eq!(trial.number("tasks.running"), 8.0);
}

#[test]
fn a_reservation_that_no_offer_shows_is_made_again() {
    let away = "\n[[events]]\nat = 0.5\naction = 'deactivate_agent'\nagent = 'node-0'".to_owned()
        + &event(30, "reactivate_agent", "agent = 'node-0'");
    let trial = marathon(60, 2, &format!("suppress = false{}{away}", app("db", 1, "volume = 50")));
    assert_eq!(trial.times("f", "reserve"), [0.0, 20.0]);
    assert_eq!((trial.starts().as_str(), trial.times("f", "unreserve")), ("21@node-1", vec![30.0]));
}
