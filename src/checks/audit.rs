//! The books of the master, the allocator and the machines must agree about an agent.

use std::fmt::Display;

use crate::allocator::SlackScheme;
use crate::machines::Machines;
use crate::master::Master;
use crate::record::AgentId;
use crate::resources::{Quantities, Resources, Scalar};

pub fn audit(master: &Master, machines: &Machines, agent: AgentId) -> Result<(), String> {
    if master.agent_mode(agent).is_none() {
        return Ok(());
    }
    let (allocator, total) = (master.allocator(), master.agent_total(agent));
    agree("the total", allocator.total(agent), total)?;

    let offered = master.outstanding_offers(agent).map(|offer| offer.resources());
    let held =
        offered.chain(master.used_on(agent)).fold(Resources::default(), |sum, more| sum + more);
    // A shared volume is free however many hold it.
    let unheld = total - &(&held - &held.shared());
    agree("free", &allocator.free(agent).firm(), &unheld.firm())?;

    let (known, live) = (master.tasks_on(agent), machines.tasks_on(agent));
    if !machines.has_failed(agent) && known != live {
        let (known, live) = (known.len(), live.len());
        return Err(format!(
            "the master knows {known} live tasks, and the agent runs {live}, not all the same"
        ));
    }
    match master.slack_scheme() {
        SlackScheme::Off => Ok(()),
        _ => audit_slack(master, agent, &held),
    }
}

fn audit_slack(master: &Master, agent: AgentId, held: &Resources) -> Result<(), String> {
    let (total, books) = (master.agent_total(agent), master.allocator().slack(agent));
    if !total.slack().is_empty() {
        return Err("allocation slack was added to the capacity".into());
    }
    let mut idle = lendable(total);
    agree("reserved", &books.reserved, &idle)?;
    master.used_on(agent).for_each(|resources| idle -= &lendable(resources));
    agree("reserved and idle", &books.idle, &idle)?;
    agree("lent", &books.lent, &held.slack().quantities())?;

    let overlent = &books.lent - &idle;
    let is_deferred = master.slack_scheme() == SlackScheme::Deferred;
    agree("the total of slack", &books.total, &if is_deferred { &idle + &overlent } else { idle })?;
    for offer in master.outstanding_offers(agent) {
        let slack = offer.resources().slack();
        if let Some((name, _)) = overlent.iter().find(|(name, _)| slack.scalar(name) > Scalar::ZERO)
        {
            return Err(format!("slack of {name} is on offer, although more is lent than is idle"));
        }
    }
    Ok(())
}

/// The reserved resources other than volumes.
fn lendable(resources: &Resources) -> Quantities {
    resources.firm().filter(|entry| entry.role().is_some() && entry.volume.is_none()).quantities()
}

fn agree<T: PartialEq + Display>(what: &str, allocator: &T, master: &T) -> Result<(), String> {
    if allocator == master {
        return Ok(());
    }
    Err(format!("by the allocator's books {allocator} is {what}, but by the master's {master}"))
}
