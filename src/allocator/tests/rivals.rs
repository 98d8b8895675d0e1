//! Sorters and policies against the cases of the papers that proposed them.

use super::rig::{Rig, of};
use crate::allocator::{Pick, Policy, Round};
use crate::record::{AgentId, FrameworkId};

fn sorted_by(sorter: &str, total: &str) -> (Rig, AgentId) {
    let mut rig = Rig::with(|settings| {
        settings.sorter = sorter.into();
        settings.min_allocatable.clear();
    });
    let agent = rig.agent(total);
    (rig, agent)
}

fn fill(sorter: &str, total: &str, users: &[(&str, &str)]) -> Vec<u64> {
    let (mut rig, _) = sorted_by(sorter, total);
    users.iter().for_each(|(role, task)| _ = rig.user(role, task));
    rig.fill()
}

#[test]
fn asset_fairness_gives_one_user_less_than_half_of_everything() {
    let users = [("a", "cpus:1;mem:3"), ("b", "cpus:1;mem:1")];
    assert_eq!(fill("drf", "cpus:30;mem:30", &users), [5, 15]);
    assert_eq!(fill("asset", "cpus:30;mem:30", &users), [6, 12]);
    assert_eq!(
        fill("asset", "cpus:70;mem:70", &[("a", "cpus:2;mem:2"), ("b", "cpus:1;mem:2")]),
        [15, 20]
    );
}

#[test]
fn single_resource_fairness_evens_out_that_resource_alone() {
    let users = [("a", "cpus:1;mem:4"), ("b", "cpus:3;mem:1")];
    assert_eq!(fill("cpu-only", "cpus:12;mem:100", &users), [6, 2]);
    assert_eq!(fill("mem-only", "cpus:100;mem:16", &users), [2, 8]);
}

#[test]
fn drf_starves_the_sibling_of_a_memory_hog_and_hdrf_does_not() {
    for (sorter, expected) in [("drf", [10, 0, 10]), ("hdrf", [5, 5, 10])] {
        let (mut rig, agent) = sorted_by(sorter, "cpus:10;mem:10");
        let users = [("n1/a", "cpus:1"), ("n2/a", "cpus:1"), ("n2/b", "mem:1")]
            .map(|(role, task)| rig.user(role, task));
        assert_eq!(rig.fill(), [5, 5, 10]);
        for user in [users[0], users[1]].repeat(5) {
            rig.finish(user, agent, "cpus:1");
            rig.fill();
        }
        assert_eq!(rig.fill(), expected, "{sorter}");
    }
}

#[test]
fn groups_get_their_due_under_both_drf_and_hdrf() {
    let (cpu, memory) = ("cpus:1", "mem:1");
    for sorter in ["drf", "hdrf"] {
        let unflattened = [("n1/a", "cpus:1;mem:1"), ("n2/a", cpu), ("n2/b", memory)];
        assert_eq!(fill(sorter, "cpus:12;mem:12", &unflattened), [6, 6, 6], "{sorter}");
        let blocked = [("n1", cpu), ("n2", cpu), ("n3/a", cpu), ("n3/b", memory), ("n4", memory)];
        assert_eq!(fill(sorter, "cpus:12;mem:12", &blocked), [4, 4, 4, 6, 6], "{sorter}");
    }
}

#[test]
fn what_a_member_does_not_want_stays_in_its_group() {
    for sorter in ["drf", "hdrf"] {
        for (last_task, expected) in [("cpus:1", [240, 48, 96, 96]), ("gpus:1", [240, 80, 160, 0])]
        {
            let (mut rig, _) = sorted_by(sorter, "cpus:480");
            rig.weight("n2/b", 2.0);
            rig.weight("n2/c", 2.0);
            ["n1", "n2/a", "n2/b"].into_iter().for_each(|role| _ = rig.user(role, "cpus:1"));
            let last = rig.user("n2/c", last_task);
            if last_task == "gpus:1" {
                rig.demand(last, last_task, 0);
            }
            assert_eq!(rig.fill(), expected, "{sorter}");
        }
    }
}

fn run_by(policy: &str) -> Rig {
    Rig::with(|settings| settings.policy = policy.into())
}

#[test]
fn policies_that_choose_agents_give_each_user_the_one_that_suits_it() {
    for policy in ["bestfit-drf", "psdsf"] {
        let mut rig = run_by(policy);
        rig.agent("cpus:2;mem:12GiB");
        rig.agent("cpus:12;mem:2GiB");
        rig.user("a", "cpus:0.2;mem:1000");
        rig.user("b", "cpus:1;mem:200");
        assert_eq!(rig.offers(), ["a cpus:2;mem:10000", "b cpus:10;mem:2000"], "{policy}");
    }
}

#[test]
fn a_policy_grants_no_more_than_is_pending_and_not_yet_on_offer() {
    let mut rig = run_by("bestfit-drf");
    let (agent, user) = (rig.agent("cpus:8;ports:[1-9]"), rig.framework("a"));
    assert!(rig.offers().is_empty());
    assert_eq!(rig.allocator.next_useful_cycle(), None);
    rig.demand(user, "cpus:1;ports:2", 2);
    assert_eq!(rig.offers(), ["a cpus:2;ports:[1-4]"]);
    assert!(rig.offers().is_empty());
    rig.decline(agent, 5);
    assert!(rig.offers().is_empty());
    rig.wait(5);
    assert_eq!(rig.offers().len(), 1);
}

#[test]
fn a_policy_respects_weights_reservations_and_quota() {
    let mut rig = run_by("psdsf");
    rig.agent("cpus:12;cpus(other):5");
    ["a", "b", "c"].into_iter().for_each(|role| _ = rig.user(role, "cpus:1"));
    rig.weight("a", 2.0);
    rig.quota("c", "", "cpus:1");
    rig.quota("idle", "cpus:2", "");
    assert_eq!(rig.offers(), ["a cpus:6", "b cpus:3", "c cpus:1"]);
}

struct Stubborn(Pick);

impl Policy for Stubborn {
    fn pick(&mut self, _: &Round<'_>) -> Option<Pick> {
        Some(self.0.clone())
    }
}

#[test]
fn a_bad_pick_is_refused_and_a_repeated_one_ends_with_the_demand() {
    let (framework, agent) = (FrameworkId(0), AgentId(0));
    let mut negative = of("mem:1");
    negative.set_scalar("cpus", crate::resources::Scalar::from_f64(-1.0));
    for (pick, expected) in [
        (Pick::new(FrameworkId(7), agent), None),
        (Pick::new(framework, AgentId(7)), None),
        (Pick::new(framework, agent).amount(of("cpus:9")), None),
        (Pick::new(framework, agent).amount(of("")), None),
        (Pick::new(framework, agent).amount(negative), None),
        (Pick::new(framework, agent).amount(of("cpus:0.001")), Some("a cpus:0.003")),
    ] {
        let mut rig = Rig::new();
        rig.allocator.set_policy(Box::new(Stubborn(pick)));
        rig.agent("cpus:8;mem:8");
        rig.framework("a");
        rig.demand(framework, "cpus:1", 3);
        assert_eq!(rig.offers(), Vec::from_iter(expected));
    }
}

#[test]
fn a_pick_completes_an_offer_that_the_framework_holds_for_other_tasks() {
    let mut rig = run_by("bestfit-drf");
    let (_, user) = (rig.agent("cpus:2;mem:100"), rig.framework("a"));
    rig.demand(user, "cpus:1", 2);
    assert_eq!(rig.offers(), ["a cpus:2"]);
    rig.demand(user, "cpus:1;mem:30", 2);
    assert_eq!(rig.offers(), ["a mem:60"]);
    assert!(rig.offers().is_empty());
}
