//! An operator's calls, and the offers that they rescind.

use super::{Trial, problems_of};

/// One agent, all of it on offer to a framework that never answers.
const HOARDED: &str = "duration = 20\n[agents.node]\nresources = 'cpus:8;mem:8192;disk:100;cpus(ops):1'\n[frameworks.f]\ndecision_time = '1h'\n";

fn answers(trial: &Trial) -> Vec<(u64, u64)> {
    let calls = trial.value("operations").as_array().unwrap().iter();
    calls
        .map(|call| (call["status"].as_u64().unwrap(), call["offers_rescinded"].as_u64().unwrap()))
        .collect()
}

fn event(at: f64, keys: &str) -> String {
    format!("[[events]]\nat = {at}\n{}\n", keys.replace(", ", "\n"))
}

#[test]
fn an_invalid_call_or_an_unknown_agent_rescinds_nothing() {
    let calls = [
        "action = 'reserve', agent = 'nowhere', role = 'r', resources = 'cpus:1'",
        "action = 'reserve', agent = 'node-0', resources = 'cpus:1'",
        "action = 'unreserve', agent = 'node-0', resources = 'cpus(ops):1'",
        "action = 'destroy_volume', agent = 'node-0', role = 'r', resources = 'disk:10'",
        "action = 'set_weight', role = 'f', weight = 0",
        "action = 'set_quota', role = 'f/sub', guarantee = 'cpus:1'",
        "action = 'set_quota', role = 'r', guarantee = 'cpus:10'",
        "action = 'set_quota', role = 'ops', limit = 'cpus:0.5'",
        "action = 'machine_down', agent = 'node-0'",
        "action = 'reactivate_agent', agent = 'node-0'",
    ];
    let text = format!("{HOARDED}{}", calls.map(|call| event(1.0, call)).concat());
    assert_eq!(answers(&Trial::of(&text)), [(400, 0); 10]);
    assert!(problems_of(&text).contains("no agent named `nowhere` ever exists"));
}

#[test]
fn the_rescind_order_chooses_among_offers_that_would_each_do() {
    // The agent grows at 1 s, so the framework holds an older offer of 1 cpu and a newer of 2.
    let rescinded = |order: &str| {
        let trial = Trial::of(&format!(
            "duration = 3\nmaster.rescind_order = '{order}'\nagents.node.resources = 'cpus:1'\n\
             frameworks.f.decision_time = '1h'\n{}{}",
            event(1.0, "action = 'resize_agent', agent = 'node-0', resources = 'cpus:3'"),
            event(2.5, "action = 'reserve', agent = 'node-0', role = 'r', resources = 'cpus:1'")
        ));
        trial.events("f", "rescind").iter().map(|(_, lost)| lost.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(rescinded("oldest"), ["cpus:1"]);
    assert_eq!(rescinded("newest"), ["cpus:2"]);
}

#[test]
fn a_conflict_leaves_its_rescind_and_its_five_second_filter() {
    let trial = Trial::of(&format!(
        "{HOARDED}{}",
        event(2.5, "action = 'reserve', agent = 'node-0', role = 'r', resources = 'cpus:9'")
    ));
    assert_eq!(answers(&trial), [(409, 1)]);
    assert_eq!(trial.times("f", "offer"), [0.0, 8.0]);
}

#[test]
fn a_new_reservation_escapes_the_filter_of_the_offer_that_it_came_from() {
    let trial = Trial::of(&format!(
        "{HOARDED}{}",
        event(2.5, "action = 'reserve', agent = 'node-0', role = 'f', resources = 'cpus:2'")
    ));
    assert_eq!(trial.events("f", "offer")[1], (3.0, "cpus:6;cpus(f@operator):2;disk:100;mem:8192"));
}

#[test]
fn what_is_in_use_cannot_be_unreserved_until_a_retry_finds_it_free() {
    let job = "[agents.node]\nresources = 'cpus:2'\n[frameworks.f.jobs.j]\nresources = 'cpus:2'\nduration = 10\n";
    let call = |at, action| {
        event(
            at,
            &format!(
                "action = '{action}', agent = 'node-0', role = 'f', resources = 'cpus:2', retries = 5, retry_after = 4"
            ),
        )
    };
    let trial = Trial::of(&format!(
        "duration = 30\n{job}{}{}",
        call(0.0, "reserve"),
        call(3.0, "unreserve")
    ));
    assert_eq!(answers(&trial), [(202, 0), (409, 0), (409, 0), (202, 0)]);
    assert_eq!(trial.number("operations.3.at"), 11.0);
}

#[test]
fn a_grant_still_on_its_way_to_the_master_causes_a_conflict() {
    let call =
        event(0.05, "action = 'reserve', agent = 'node-0', role = 'r', resources = 'cpus:1'");
    assert_eq!(
        answers(&Trial::of(&format!("latency.allocator = 0.1\n{HOARDED}{call}"))),
        [(409, 0)]
    );
}

#[test]
fn quota_rescinds_only_as_many_offers_as_it_needs_and_weights_rescind_all() {
    let cluster = "duration = 5\n[agents.node]\ncount = 4\nresources = 'cpus:2'\n[frameworks.f]\ndecision_time = '1h'\n";
    let rescinded = |call| answers(&Trial::of(&format!("{cluster}{}", event(1.5, call))))[0];
    assert_eq!(rescinded("action = 'set_quota', role = 'other', guarantee = 'cpus:3'"), (200, 2));
    assert_eq!(rescinded("action = 'set_quota', role = 'f', limit = 'cpus:3'"), (200, 3));
    assert_eq!(rescinded("action = 'set_weight', role = 'f', weight = 1"), (200, 4));
    assert_eq!(rescinded("action = 'set_weight', role = 'other', weight = 2"), (200, 0));
    assert_eq!(
        rescinded("action = 'schedule_maintenance', agent = 'node-1', start = 100"),
        (200, 4)
    );
    assert_eq!(rescinded("action = 'deactivate_agent', agent = 'node-1'"), (200, 1));
}

#[test]
fn a_shared_volume_is_rescinded_from_every_offer_before_it_is_destroyed() {
    let frameworks = ["a", "b"].map(|name| format!("[frameworks.{name}]\nrole = 'r'\ndecision_time = '1h'\ncapabilities = ['SHARED_RESOURCES']\nmin_allocatable = []\n"));
    let agent = "duration = 0.75\n[agents.node]\nresources = 'cpus:1;disk(r)[v]<SHARED>:10'\n";
    let call = event(
        0.5,
        "action = 'destroy_volume', agent = 'node-0', role = 'r', resources = 'disk:10', volume = 'v', shared = true",
    );
    assert_eq!(answers(&Trial::of(&format!("{agent}{}{call}", frameworks.concat()))), [(202, 2)]);
}

#[test]
fn draining_kills_with_a_capped_grace_and_bars_reactivation_meanwhile() {
    let job = "duration = 40\n[agents.node]\nresources = 'cpus:1'\n[frameworks.f.jobs.j]\nresources = 'cpus:1'\nshutdown_time = 60\nkill_grace = 30\n";
    let reactivate = |at| event(at, "action = 'reactivate_agent', agent = 'node-0'");
    let drain = event(10.0, "action = 'drain_agent', agent = 'node-0', max_grace_period = 8");
    let trial = Trial::of(&format!("{job}{drain}{}{}", reactivate(12.0), reactivate(20.5)));
    assert_eq!(trial.endings("f"), [(18.0, "TASK_KILLED", "REASON_SLAVE_DRAINING")]);
    assert_eq!(answers(&trial), [(200, 0), (400, 0), (200, 0)]);
    assert_eq!(trial.times("f", "TASK_RUNNING"), [0.0, 21.0]);
}

#[test]
fn inverse_offers_repeat_after_each_filter_while_a_task_stays() {
    let job = "duration = 30\n[agents.node]\nresources = 'cpus:1'\n[frameworks.f.jobs.j]\nresources = 'cpus:1'\nduration = 22\n";
    let trial = Trial::of(&format!(
        "{job}{}",
        event(10.0, "action = 'schedule_maintenance', agent = 'node-0', start = 15")
    ));
    assert_eq!(trial.times("f", "inverse_offer")[..3], [10.0, 15.0, 20.0]);
    assert_eq!(trial.number("tasks.finished"), 1.0);
}

#[test]
fn mesoss_surprises_with_sub_roles_draw_a_warning() {
    let base =
        "duration = 5\n[agents.node]\nresources = 'cpus:4'\n[frameworks.f]\nrole = 'eng/ml'\n";
    assert!(
        problems_of(&format!("{base}[roles.eng]\nlimit = 'cpus:1'"))
            .contains("does not bind its sub-role `eng/ml`")
    );
    assert!(
        problems_of(&format!(
            "{base}{}",
            event(2.0, "action = 'set_weight', role = 'eng', weight = 2")
        ))
        .contains("ignores a new weight")
    );
    assert!(
        problems_of(&format!("{base}[roles.'eng/ml']\nlimit = 'cpus:1'"))
            .contains("top-level roles only")
    );
}
