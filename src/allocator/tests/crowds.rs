//! More frameworks than the plain model is quick with, against DRF through the public trait, which
//! sorts afresh for each agent and takes no fast path.

use std::sync::Arc;

use super::rig::of;
use crate::allocator::{Allocator, AllocatorSettings, Cycle, FrameworkInfo, Grant, SORTERS};
use crate::engine::{Duration, Stream, Time};
use crate::record::{AgentId, FrameworkId};

fn offers(frameworks: usize, longest_filter: u64, uses_fast_paths: bool) -> Vec<Grant> {
    let mut allocator = Allocator::new(&AllocatorSettings::default(), 1);
    if !uses_fast_paths {
        allocator.set_sorter(SORTERS[0].1());
    }
    for index in 0..frameworks {
        let name = format!("f{}", index * 7 % frameworks);
        let role = allocator.role(&name);
        allocator.set_weight(role, [1.0, 1.0, 2.5][index % 3]);
        let info = FrameworkInfo { name, roles: vec![role], ..FrameworkInfo::default() };
        allocator.add_framework(FrameworkId::from_index(index), info, index % 9 != 4);
    }
    for index in 0..12 {
        let total = of(["cpus:4;mem:4096", "cpus:2.5;mem:9000"][index % 2]);
        allocator.add_agent(AgentId::from_index(index), Arc::default(), total, &[]);
    }
    let (mut draws, task) = (Stream::new(1, &["answers"]), of("cpus:0.1;mem:32"));
    let (mut cycle, mut all) = (Cycle::default(), Vec::new());
    for second in 0..100 {
        let now = Time::ZERO + Duration::from_secs(second);
        allocator.allocate(now, None, &mut cycle);
        for Grant { framework, role, agent, mut resources } in cycle.offers.clone() {
            if draws.chance(0.1) && allocator.accept(framework, role, agent, &task) {
                resources -= &task;
            }
            let until = now + Duration::from_secs(1 + draws.below(longest_filter));
            assert!(allocator.recover_offered(framework, role, agent, &resources, Some(until)));
        }
        all.append(&mut cycle.offers);
    }
    all
}

#[test]
fn crowds_are_served_as_a_fresh_sort_serves_them() {
    for frameworks in [10, 24, 100, 128, 150] {
        for longest_filter in [10, 200] {
            let made = offers(frameworks, longest_filter, true);
            assert!(made.len() > 100);
            assert!(made == offers(frameworks, longest_filter, false), "{frameworks} frameworks");
        }
    }
}
