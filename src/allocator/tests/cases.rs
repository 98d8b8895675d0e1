//! Worked cases for what transcripts cannot show: idle cycles, randomness, regions, stray calls.

use super::rig::{Rig, of};
use crate::allocator::{AgentInfo, AgentOrder, Capabilities, Cycle, FrameworkInfo};
use crate::engine::{Duration, Time};
use crate::record::{AgentId, FrameworkId};

#[test]
fn a_guarantee_is_no_cap_but_a_limit_is_and_idle_headroom_stays_free() {
    let offers = |guarantees, limits, is_suppressed: bool| {
        let mut rig = Rig::new();
        rig.agent("cpus:4;mem:4096;ports:[1-10]");
        let guaranteed = rig.framework("q");
        rig.framework("x");
        rig.quota("q", guarantees, limits);
        if is_suppressed {
            rig.allocator.suppress(guaranteed, &[]);
        }
        rig.offers()
    };
    assert_eq!(offers("cpus:1", "", false), ["q cpus:4;mem:4096;ports:[1-10]"]);
    assert_eq!(
        offers("cpus:1", "cpus:1;mem:512", false),
        ["q cpus:1;mem:512;ports:[1-10]", "x cpus:3;mem:3584"]
    );
    assert_eq!(offers("cpus:1;mem:512", "", true), ["x cpus:3;mem:3584;ports:[1-10]"]);
}

#[test]
fn no_cycle_is_asked_for_while_all_is_held_refused_or_suppressed() {
    let mut rig = Rig::new();
    let (agent, framework) = (rig.agent("cpus:4"), rig.framework("a"));
    assert_eq!(rig.allocator.next_useful_cycle(), Some(Time::ZERO));
    assert_eq!(rig.offers(), ["a cpus:4"]);
    assert_eq!(rig.allocator.next_useful_cycle(), None);
    rig.launch(framework, agent, "cpus:1");
    rig.decline(agent, 5);
    assert_eq!(rig.allocator.next_useful_cycle(), Some(Time::ZERO + Duration::from_secs(5)));
    rig.allocator.suppress(framework, &[]);
    rig.finish(framework, agent, "cpus:1");
    assert_eq!(rig.allocator.next_useful_cycle(), None);
    rig.allocator.revive(framework, &[]);
    assert_eq!(rig.allocator.next_useful_cycle(), Some(Time::ZERO));
}

#[test]
fn no_cycle_is_asked_for_while_quota_holds_back_all_that_is_free() {
    let mut rig = Rig::new();
    let (agent, framework) = (rig.agent("cpus:4"), rig.framework("a"));
    rig.quota("idle", "cpus:3", "");
    assert_eq!(rig.offers(), ["a cpus:1"]);
    rig.launch(framework, agent, "cpus:1");
    assert!(rig.offers().is_empty());
    assert_eq!(rig.allocator.next_useful_cycle(), None);
}

#[test]
fn many_equal_roles_take_turns() {
    let mut rig = Rig::new();
    let users: Vec<_> = (0..40).map(|index| rig.framework(&format!("r{index:02}"))).collect();
    (0..200).for_each(|_| _ = rig.agent("cpus:1"));
    for offer in rig.cycle() {
        assert_eq!(offer.framework, users[offer.agent.index() % 40]);
    }
}

#[test]
fn the_random_sorter_serves_roles_in_proportion_to_their_weights_down_the_tree() {
    let mut rig = Rig::with(|settings| settings.sorter = "random".into());
    for role in ["a", "b/x", "b/y"] {
        rig.framework(role);
    }
    rig.weight("b", 3.0);
    rig.weight("b/y", 2.0);
    (0..4000).for_each(|_| _ = rig.agent("cpus:1"));
    let mut counts = [0i32; 3];
    rig.cycle().iter().for_each(|offer| counts[offer.framework.index()] += 1);
    // A quarter, a quarter and a half, within about four standard deviations.
    assert!(
        counts.iter().zip([1000, 1000, 2000]).all(|(count, mean)| (count - mean).abs() < 120),
        "{counts:?}"
    );
}

#[test]
fn each_agent_is_as_likely_to_be_visited_first() {
    let mut rig = Rig::with(|settings| settings.agent_order = AgentOrder::Random);
    let agents = [(); 3].map(|()| rig.agent("cpus:1"));
    rig.framework("a");
    let mut counts = [0; 3];
    for _ in 0..900 {
        counts[rig.cycle()[0].agent.index()] += 1;
        agents.iter().for_each(|agent| rig.decline(*agent, 0));
    }
    assert!(counts.iter().all(|count| (245..355).contains(count)), "{counts:?}");
}

#[test]
fn only_region_aware_frameworks_are_offered_remote_agents() {
    let mut rig = Rig::with(|settings| settings.region = Some("east".into()));
    for (region, total) in [("west", "cpus:1"), ("east", "cpus:2")] {
        let mut info = AgentInfo::default();
        info.attributes.set("region", region);
        rig.described_agent(total, info);
    }
    rig.framework("a");
    assert_eq!(rig.offers(), ["a cpus:2"]);
    rig.capable("b", Capabilities::REGION_AWARE);
    assert_eq!(rig.offers(), ["b cpus:1"]);
}

#[test]
fn calls_about_what_is_unknown_or_gone_change_nothing() {
    let mut rig = Rig::new();
    let (gone_agent, gone_framework) = (rig.agent("cpus:1"), rig.framework("a"));
    let (role, cpu) = (rig.cycle()[0].role, of("cpus:1"));
    rig.allocator.remove_agent(gone_agent);
    rig.allocator.remove_framework(gone_framework);
    let (agent, framework) = (rig.agent("cpus:2"), rig.framework("a"));
    let allocator = &mut rig.allocator;
    for (stray_framework, stray_agent) in
        [(gone_framework, gone_agent), (FrameworkId(99), AgentId(99))]
    {
        for (framework, agent) in [(stray_framework, agent), (framework, stray_agent)] {
            assert!(!allocator.accept(framework, role, agent, &cpu));
            assert!(!allocator.recover_offered(framework, role, agent, &cpu, Some(Time::NEVER)));
            assert!(!allocator.recover_allocated(framework, role, agent, &cpu));
            assert!(allocator.update_allocation(framework, role, agent, &cpu, &[]).is_err());
            allocator.answer_inverse_offer(framework, agent, None);
        }
        assert!(!allocator.update_available(stray_agent, &[]));
        allocator.update_agent(stray_agent, cpu.clone());
        allocator.set_agent_active(stray_agent, true);
        allocator.set_unavailable(stray_agent, true);
        allocator.remove_agent(stray_agent);
        allocator.update_framework(
            stray_framework,
            FrameworkInfo { roles: vec![role], ..FrameworkInfo::default() },
        );
        allocator.set_framework_active(stray_framework, true);
        allocator.suppress(stray_framework, &[]);
        allocator.revive(stray_framework, &[]);
        allocator.remove_framework(stray_framework);
        allocator.allocate(Time::ZERO, Some(&[stray_agent]), &mut Cycle::default());
        assert!(allocator.total(stray_agent).is_empty() && allocator.free(stray_agent).is_empty());
    }
    assert_eq!(rig.offers(), ["a cpus:2"]);
}
