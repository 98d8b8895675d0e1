//! The master's checks of offers, tasks and operations.

use super::accept::Acceptance;
use super::holder::Holder;
use super::{Master, Operation};
use crate::allocator::Capabilities;
use crate::machines::{Executor, Task};
use crate::record::{AgentId, FrameworkId, OfferId};
use crate::resources::{Conversion, Entry, Resources, Scalar};

impl Master {
    pub(super) fn check_offers(
        &self,
        framework: FrameworkId,
        ids: &[OfferId],
    ) -> Result<Holder, &'static str> {
        let mut holder = None;
        for (index, &id) in ids.iter().enumerate() {
            let offer = self.offers.get(id).ok_or("an offer is no longer valid")?;
            let first: &Holder =
                holder.get_or_insert(Holder { framework, role: offer.role, agent: offer.agent });
            if offer.framework != framework {
                return Err("an offer belongs to another framework");
            } else if ids[..index].contains(&id) {
                return Err("an offer is named twice");
            } else if (offer.role, offer.agent) != (first.role, first.agent) {
                return Err("offers accepted together must share one agent and one role");
            }
        }
        holder.ok_or("no offer is named")
    }

    /// What tasks that share a container need of `available`, their executor included if it is new.
    pub(super) fn check_launch(
        &self,
        call: &Acceptance,
        tasks: &[Task],
        available: &Resources,
    ) -> Result<Resources, String> {
        let mut needed = Resources::default();
        for task in tasks {
            check_task(task)?;
            if self.tasks.get(task.id()).is_some()
                || call.tasks().any(|other| other.id() == task.id())
            {
                return Err("Task has the id of another task".into());
            }
            if !needed.is_plain() && claims_twice(&needed, task.resources()) {
                return Err("Tasks of the group use the same ports or volumes".into());
            }
            needed += task.resources();
        }
        if let Some(executor) = tasks.first().and_then(Task::executor_of) {
            executor
                .resources()
                .validate()
                .map_err(|fault| format!("Executor uses invalid resources: {fault}"))?;
            if !executor.resources().shared().is_empty()
                || claims_twice(&needed, executor.resources())
            {
                return Err("Executor uses a shared volume, or ports or volumes of its task".into());
            }
            let whole = &needed + executor.resources();
            check_no_mixed_revocable(&whole)?;
            if self.is_of_another_role(call.holder, executor) {
                return Err("Executor runs in another role than the offer's".into());
            }
            match self.executor_like(call, executor) {
                None => needed = whole,
                Some(other) if other.resources() == executor.resources() => {}
                Some(_) => {
                    return Err("Executor differs from the running one of the same id".into());
                }
            }
        }
        check_no_mixed_revocable(&needed)?;
        if !available.contains(&needed) {
            return Err(format!(
                "Total resources {needed} required by task and its executor is more than available {available}"
            ));
        }
        Ok(needed)
    }

    fn is_of_another_role(&self, holder: Holder, executor: &Executor) -> bool {
        let running = self.find_executor(holder.framework, holder.agent, executor.id());
        running.is_some_and(|index| {
            self.agents[holder.agent.index()].executors[index].holder.role != holder.role
        })
    }

    /// The executor of the same id that runs already, or that an earlier task of the call starts.
    pub(super) fn executor_like<'a>(
        &'a self,
        call: &'a Acceptance,
        executor: &Executor,
    ) -> Option<&'a Executor> {
        let running = self.executor(call.holder.framework, call.holder.agent, executor.id());
        let mut earlier = call.tasks().filter_map(Task::executor_of);
        running.or_else(|| earlier.find(|other| other.id() == executor.id()))
    }

    /// The checks that frameworks and operators have in common.
    pub(super) fn check_operation(
        &self,
        agent: AgentId,
        operation: &Operation,
    ) -> Result<Conversion, String> {
        let conversion = operation.conversion()?;
        let total = &self.agents[agent.index()].total;
        match operation {
            Operation::Create(volumes) => {
                let existing = total.volumes();
                if volumes.entries().any(|new| {
                    existing
                        .entries()
                        .any(|old| (old.volume, old.role()) == (new.volume, new.role()))
                }) {
                    return Err("the role already has a volume of that id on this agent".into());
                }
            }
            Operation::Destroy(volumes) => {
                if !total.contains(volumes) {
                    return Err("the agent has no such volume".into());
                } else if self.used_on(agent).any(|resources| resources.overlaps(volumes)) {
                    return Err("the volume is in use".into());
                }
            }
            _ => {}
        }
        Ok(conversion)
    }

    pub(super) fn check_framework_operation(
        &self,
        call: &Acceptance,
        operation: &Operation,
    ) -> Result<(), String> {
        let subscription = &self.frameworks[call.holder.framework.index()].subscription();
        let capabilities = subscription.info.capabilities;
        match operation {
            Operation::Reserve(resources) => {
                let role = self.allocator.role_name(call.holder.role);
                for reservation in
                    resources.entries().filter_map(|entry| entry.reservations.last().cloned())
                {
                    if reservation.role() != role {
                        return Err(format!(
                            "it reserves for `{}` from an offer to `{role}`",
                            reservation.role()
                        ));
                    }
                    if subscription.principal.is_some()
                        && reservation.principal() != subscription.principal.as_deref()
                    {
                        return Err(
                            "the reservation does not name the framework's principal".into()
                        );
                    }
                }
            }
            Operation::Create(volumes)
                if !volumes.shared().is_empty()
                    && !capabilities.has(Capabilities::SHARED_RESOURCES) =>
            {
                return Err("a shared volume needs the SHARED_RESOURCES capability".into());
            }
            Operation::Destroy(volumes)
                if call.tasks().any(|task| task.resources().overlaps(volumes)) =>
            {
                return Err("the volume is in use".into());
            }
            _ => {}
        }
        Ok(())
    }
}

fn check_task(task: &Task) -> Result<(), String> {
    let is_negative = |entry: Entry<'_>| entry.value.measure() < Scalar::ZERO;
    if task.resources().validate().is_err() && task.resources().entries().any(is_negative) {
        return Err(format!(
            "Task uses invalid resources: Invalid scalar resource: a value of {} is below 0",
            task.resources()
        ));
    }
    task.resources().validate().map_err(|fault| format!("Task uses invalid resources: {fault}"))?;
    if task.resources().is_empty() {
        return Err("Task uses no resources".into());
    }
    match task.stated_memory_limit() {
        Some(limit) if limit < task.resources().scalar("mem") => {
            Err("Task's memory limit is below its request".into())
        }
        _ => Ok(()),
    }
}

pub fn check_group_executor(executor: &Executor, tasks: &[Task]) -> Result<(), String> {
    let amount = |name| executor.resources().scalar(name);
    if amount("cpus") < Scalar::from_milli(10)
        || amount("mem") < Scalar::from_milli(32_000)
        || amount("disk") <= Scalar::ZERO
    {
        return Err(
            "A group's executor needs at least 0.01 cpus, 32 MB of memory and some disk".into()
        );
    }
    if tasks.iter().filter_map(Task::executor_of).any(|own| own.id() != executor.id()) {
        return Err("A task names another executor than its group's".into());
    }
    Ok(())
}

/// As in Mesos, a launch may not mix revocable and non-revocable resources of one name.
fn check_no_mixed_revocable(resources: &Resources) -> Result<(), String> {
    if resources.is_plain() {
        return Ok(());
    }
    let firm = resources.firm().quantities();
    match resources.revocable().quantities().iter().find(|&(name, _)| firm.get(name) > Scalar::ZERO)
    {
        Some((name, _)) => {
            Err(format!("Task and its executor mix revocable and non-revocable {name}"))
        }
        None => Ok(()),
    }
}

/// Whether both hold the same port, set item or volume that is not shared.
fn claims_twice(one: &Resources, other: &Resources) -> bool {
    let exclusive = one.filter(|entry| {
        !entry.shared && (entry.volume.is_some() || entry.value.as_scalar().is_none())
    });
    exclusive.overlaps(other)
}
