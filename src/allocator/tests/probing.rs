//! The probe names the one thing that stands between a task and an offer.

use super::rig::{Rig, of};
use crate::allocator::{Capabilities, Need, Obstacle, SlackScheme};
use crate::engine::{Duration, Time};
use crate::record::{AgentId, FrameworkId};
use crate::resources::{Conversion, Revocable};

const AGENT: AgentId = AgentId(0);
const WAITER: FrameworkId = FrameworkId(0);

/// What stops a task of two cpus in the role `w`, on an agent of this total, after a story.
fn obstacle(total: &str, story: impl FnOnce(&mut Rig)) -> Option<Obstacle> {
    let mut rig = Rig::with(|settings| settings.slack = SlackScheme::Deferred);
    rig.agent(total);
    rig.framework("w");
    story(&mut rig);
    let (role, request) = (rig.allocator.role("w"), &of("cpus:2"));
    let need = Need { framework: WAITER, role, request, revocable: Revocable::Never };
    rig.allocator.probe(rig.now).obstacle(&need, AGENT)
}

fn offer_to_another(rig: &mut Rig) -> FrameworkId {
    let other = rig.capable("a", Capabilities::REVOCABLE_RESOURCES);
    rig.cycle();
    other
}

#[test]
fn the_agent_itself_can_be_the_obstacle() {
    assert_eq!(obstacle("cpus:4", |_| {}), None);
    assert_eq!(obstacle("cpus:1", |_| {}), Some(Obstacle::TooLarge));
    assert_eq!(obstacle("cpus:4;gpus:1", |_| {}), Some(Obstacle::GpuFiltering));
    assert_eq!(obstacle("cpus:1;cpus(a):3", |_| {}), Some(Obstacle::Reserved));
    assert_eq!(
        obstacle("cpus:4", |rig| rig.allocator.remove_agent(AGENT)),
        Some(Obstacle::AgentInactive)
    );
}

#[test]
fn others_can_be_the_obstacle() {
    assert_eq!(obstacle("cpus:4", |rig| _ = offer_to_another(rig)), Some(Obstacle::HeldInOffers));
    let launch = |rig: &mut Rig| {
        let other = offer_to_another(rig);
        rig.launch(other, AGENT, "cpus:3");
    };
    assert_eq!(obstacle("cpus:4", launch), Some(Obstacle::InUse));
    assert_eq!(
        obstacle("cpus:4", |rig| rig.quota("idle", "cpus:3", "")),
        Some(Obstacle::QuotaHeadroom)
    );
    let unreserve_what_is_lent = |rig: &mut Rig| {
        offer_to_another(rig);
        rig.allocator.update_available(AGENT, &[Conversion::unreserve(&of("cpus(r@):4")).unwrap()]);
    };
    assert_eq!(obstacle("cpus(r@):4", unreserve_what_is_lent), Some(Obstacle::SlackHeldBack));
}

#[test]
fn the_framework_itself_can_be_the_obstacle() {
    assert_eq!(obstacle("cpus:4", |rig| rig.quota("w", "", "cpus:1")), Some(Obstacle::QuotaLimit));
    assert_eq!(
        obstacle("cpus:4", |rig| rig.allocator.suppress(WAITER, &[])),
        Some(Obstacle::Suppressed)
    );
    assert_eq!(
        obstacle("cpus:4", |rig| rig.allocator.set_framework_active(WAITER, false)),
        Some(Obstacle::Inactive)
    );
    let decline_and_wait = |seconds| {
        obstacle("cpus:4", |rig| {
            rig.cycle();
            rig.decline(AGENT, 5);
            rig.wait(seconds);
        })
    };
    assert_eq!(decline_and_wait(4), Some(Obstacle::Filtered(Time::ZERO + Duration::from_secs(5))));
    assert_eq!(decline_and_wait(5), None);
}

#[test]
fn standings_come_in_the_order_of_the_next_offers() {
    let mut rig = Rig::new();
    rig.agent("cpus:4");
    let [first, second, asleep] = ["a", "b", "c"].map(|role| rig.framework(role));
    rig.weight("a", 2.0);
    rig.allocator.suppress(asleep, &[]);
    rig.cycle();
    rig.launch(first, AGENT, "cpus:1");
    let probe = rig.allocator.probe(rig.now);
    let rows: Vec<_> =
        probe.ranks(AGENT).iter().map(|row| (row.framework, row.role_share, row.active)).collect();
    assert_eq!(rows, [(second, 0.0, true), (first, 0.5, true), (asleep, 0.0, false)]);
    let holders = probe.holders(AGENT);
    assert_eq!(
        (&holders[0].offered, &holders[0].allocated, holders.len()),
        (&of("cpus:3"), &of("cpus:1"), 1)
    );
}
