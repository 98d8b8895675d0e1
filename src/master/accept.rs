//! The accept call: a chain of operations on one agent's offers.

use super::status::Ending;
use super::{Cluster, Executor, Message, Operation, Reason, Task, TaskState};
use crate::engine::Duration;
use crate::record::{AgentId, Detail, FrameworkId, OfferId, RoleId};
use crate::resources::{Conversion, Resources};

/// Who launches, in which role, and where.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub framework: FrameworkId,
    pub role: RoleId,
    pub agent: AgentId,
}

/// An accept under way.
pub struct Acceptance {
    pub place: Place,
    pub remaining: Resources,
    /// Grown and shrunk volumes, which later operations of the call cannot use.
    resized: Resources,
    /// Shared volumes of which a launch may have as many copies as it likes.
    shareable: Resources,
    conversions: Vec<Conversion>,
    /// The valid tasks, each with whether it is part of a group.
    pub launches: Vec<(Task, bool)>,
}

impl Cluster {
    pub(super) fn accept(
        &mut self,
        framework: FrameworkId,
        ids: &[OfferId],
        operations: Vec<Operation>,
        refuse: Duration,
    ) {
        let place = match self.check_offers(framework, ids) {
            Ok(place) => place,
            Err(message) => return self.refuse_accept(framework, ids, &operations, message),
        };
        let mut offered = Resources::default();
        let event = if operations.is_empty() { "decline" } else { "accept" };
        for offer in ids.iter().filter_map(|&id| self.close_offer(id, event)) {
            offered += &offer.resources;
        }
        let counts = self.counts(framework, place.role);
        *(if operations.is_empty() { &mut counts.declined } else { &mut counts.accepted }) +=
            ids.len() as u64;

        let mut call = Acceptance {
            place,
            remaining: offered.clone(),
            resized: Resources::default(),
            shareable: offered.shared(),
            conversions: Vec::new(),
            launches: Vec::with_capacity(operations.len()),
        };
        for operation in operations {
            match operation {
                Operation::Launch(task) => self.accept_task(&mut call, task),
                Operation::LaunchGroup(executor, tasks) => {
                    self.accept_group(&mut call, executor, tasks)
                }
                operation => self.accept_conversion(&mut call, &operation),
            }
        }
        self.conclude_accept(call, &offered, refuse);
    }

    /// One stale or foreign offer spoils the whole call.
    fn refuse_accept(
        &mut self,
        framework: FrameworkId,
        ids: &[OfferId],
        operations: &[Operation],
        message: &str,
    ) {
        for &id in ids {
            if self.offers.get(id).is_some_and(|offer| offer.framework == framework) {
                self.discard(id);
            }
        }
        let ending = Ending(TaskState::Dropped, Some(Reason::InvalidOffers));
        for operation in operations {
            if operation.tasks().is_empty() {
                self.send(
                    framework,
                    Message::OperationFailed(format!("{}: {message}", operation.name())),
                );
            }
            for task in operation.tasks() {
                self.refuse_task(framework, None, task, ending, message);
            }
        }
    }

    fn accept_task(&mut self, call: &mut Acceptance, task: Task) {
        let mut copies = Resources::default();
        if !call.shareable.is_empty() {
            let wanted = task.resources.shared();
            if call.shareable.contains(&wanted) {
                copies = &wanted - &call.remaining;
            }
        }
        let available = &call.remaining + &copies;
        match self.check_launch(call, std::slice::from_ref(&task), &available) {
            Ok(needed) => {
                if !copies.is_empty() {
                    call.conversions
                        .push(Conversion { consumed: Resources::default(), converted: copies });
                }
                call.remaining = &available - &needed;
                call.launches.push((task, false));
            }
            Err(message) => {
                let ending = Ending(TaskState::Error, Some(Reason::TaskInvalid));
                self.refuse_task(
                    call.place.framework,
                    Some(call.place.agent),
                    &task,
                    ending,
                    &message,
                );
            }
        }
    }

    fn accept_group(&mut self, call: &mut Acceptance, executor: Executor, tasks: Vec<Task>) {
        let executor =
            Executor { idle_timeout: executor.idle_timeout.or(Some(Duration::ZERO)), ..executor };
        let checked = super::validation::check_group_executor(&executor, &tasks);
        let tasks: Vec<_> = tasks.into_iter().map(|task| task.executor(executor.clone())).collect();
        match checked.and_then(|()| self.check_launch(call, &tasks, &call.remaining)) {
            Ok(needed) => {
                call.remaining -= &needed;
                call.launches.extend(tasks.into_iter().map(|task| (task, true)));
            }
            Err(message) => {
                let ending = Ending(TaskState::Error, Some(Reason::TaskGroupInvalid));
                for task in &tasks {
                    self.refuse_task(
                        call.place.framework,
                        Some(call.place.agent),
                        task,
                        ending,
                        &message,
                    );
                }
            }
        }
    }

    fn accept_conversion(&mut self, call: &mut Acceptance, operation: &Operation) {
        let Place { framework, role, agent } = call.place;
        let outcome = self.convert(call, operation);
        self.sink.detail(self.now, || Detail {
            event: operation.name(),
            framework: Some(framework),
            role: Some(role),
            agent: Some(agent),
            resources: call
                .conversions
                .last()
                .filter(|_| outcome.is_ok())
                .map(|done| &done.converted),
            state: if outcome.is_ok() { "OPERATION_FINISHED" } else { "OPERATION_ERROR" },
            message: outcome.as_ref().err().map_or("", String::as_str),
            ..Detail::default()
        });
        if let Err(message) = outcome {
            self.send(
                framework,
                Message::OperationFailed(format!("{}: {message}", operation.name())),
            );
        }
    }

    fn convert(&mut self, call: &mut Acceptance, operation: &Operation) -> Result<(), String> {
        let agent = call.place.agent;
        let conversion = self.check_operation(agent, operation)?;
        self.check_framework_operation(call, operation)?;
        if let Operation::Destroy(volumes) = operation {
            self.rescind_on(agent, |offer| offer.resources.overlaps(volumes));
            // Several offers accepted together each bring a copy of a shared volume.
            let spare = &call
                .remaining
                .shared()
                .filter(|entry| volumes.entries().any(|other| other.volume == entry.volume))
                - volumes;
            if !spare.is_empty() {
                return Err("another copy of the shared volume is among the accepted offers".into());
            }
        }
        let result = call.remaining.apply(&conversion)?;
        let total = self.agents[agent.index()].total.apply(&conversion)?;
        self.agents[agent.index()].total = total;
        if matches!(operation, Operation::Grow(..) | Operation::Shrink(..)) {
            call.remaining -= &conversion.consumed;
            call.resized += &conversion.converted;
        } else {
            call.remaining = result;
            call.shareable =
                &(&call.shareable - &conversion.consumed.shared()) + &conversion.converted.shared();
        }
        call.conversions.push(conversion);
        Ok(())
    }

    /// Returns what is left, with the filter on only what the operations did not make, and launches.
    fn conclude_accept(&mut self, mut call: Acceptance, offered: &Resources, refuse: Duration) {
        let Place { framework, role, agent } = call.place;
        let mut left = call.remaining;
        if !call.conversions.is_empty() {
            self.allocator.update_allocation(framework, role, agent, offered, &call.conversions);
            self.announce_total(agent);
            left += &call.resized;
            let converted = &left - offered;
            left -= &converted;
            self.allocator.recover_offered(framework, role, agent, &converted, None);
        }
        let until = self.filter_end(framework, refuse);
        self.allocator.recover_offered(framework, role, agent, &left, until);
        if self.lends_slack() {
            // Tenants first, so that an owner's launch in the same call sees them.
            call.launches.sort_by_key(|(task, _)| task.resources.slack().is_empty());
            if call.launches.is_empty() {
                self.rescind_overlent(agent);
            }
        }
        for (task, grouped) in call.launches {
            self.launch(call.place, task, grouped);
        }
    }
}
