//! The audit must fail on books that disagree.

use std::cell::RefCell;
use std::rc::Rc;

use crate::allocator::{Allocator, AllocatorSettings, FrameworkInfo};
use crate::checks::Checker;
use crate::engine::Duration;
use crate::machines::{Incident, Machines, Task};
use crate::master::{Call, Input, Master, MasterSetup, Message, Operation, Subscription};
use crate::network::Network;
use crate::record::script::{catalog, resources};
use crate::record::{Sink, TaskId};

/// Has a master launch a task of one cpu, and audits it. It stops after so many of three steps:
/// the master accepts the offer, it enters the task, and the agent gets the task.
fn faults_after(steps: usize) -> String {
    let checker = Rc::new(RefCell::new(Checker::new(catalog(&[("f", "r")]))));
    let settings = AllocatorSettings::default();
    let mut master = Master::new(MasterSetup {
        allocator: Allocator::new(&settings, 0),
        interval: settings.interval,
        slack: settings.slack,
        settings: Default::default(),
        latency: Default::default(),
        seed: 0,
        skips_idle_cycles: true,
        makes_offers: true,
        sorts_offers: false,
        sink: Sink::new(checker.clone()),
    });
    let info = FrameworkInfo { roles: vec![master.declare_role("r")], ..Default::default() };
    let framework = master.declare_framework(Subscription {
        info,
        principal: None,
        checkpoint: false,
        failover_timeout: Duration::ZERO,
        reconciles: false,
    });
    let mut network =
        Network::<()>::new(master, Machines::new(Default::default(), 0), Duration::ZERO);
    let agent = network.declare_agent(Default::default(), resources("cpus:4"), Default::default());
    network.undergo(agent, Incident::Start);
    network.tell_master(Input::Subscribe(framework));
    network.step();
    let mut offers = smallvec::SmallVec::new();
    while let Some((_, message, _)) = network.next_message() {
        if let Message::Offers(made) = message {
            offers.push(made[0].id());
        }
    }
    let operations = vec![Operation::Launch(Task::new(TaskId(0), None, resources("cpus:1")))];
    let accept =
        Input::Call(framework, Call::Accept { offers, operations, refuse: Duration::ZERO });
    if steps > 2 {
        network.tell_master(accept);
    } else {
        network.master_mut().handle(accept);
        (1..steps).for_each(|_| assert!(network.master_mut().take_step()));
    }
    checker.borrow_mut().audit(network.master(), network.machines());
    checker.borrow_mut().finish().to_string()
}

#[test]
fn resources_that_the_master_has_lost_are_caught() {
    let faults = faults_after(1);
    assert!(faults.contains("cpus:3 is free, but by the master's cpus:4"), "{faults}");
}

#[test]
fn a_task_that_never_reached_its_agent_is_caught() {
    let faults = faults_after(2);
    assert!(faults.contains("the master knows 1 live tasks, and the agent runs 0"), "{faults}");
}

#[test]
fn a_whole_launch_passes() {
    assert_eq!(faults_after(3), "");
}
