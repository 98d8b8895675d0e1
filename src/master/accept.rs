//! The accept call: a chain of operations on one agent's offers.

use super::holder::Holder;
use super::messages::{AcceptedTask, Step};
use super::{Master, Message, Operation};
use crate::engine::Duration;
use crate::machines::{Command, Executor, Task, Update};
use crate::record::{Detail, FrameworkId, OfferEvent, OfferId, Reason, TaskState};
use crate::resources::{Conversion, Resources};

/// An accept under way.
pub struct Acceptance {
    pub holder: Holder,
    /// The offered resources that the operations so far have left for the next one.
    remaining: Resources,
    /// Grown and shrunk volumes, which later operations of the call cannot use.
    resized: Resources,
    /// Shared volumes of which a launch may have as many copies as it likes.
    shareable: Resources,
    conversions: Vec<Conversion>,
    launches: Vec<AcceptedTask>,
}

impl Acceptance {
    /// The valid tasks so far.
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.launches.iter().map(|accepted| &accepted.task)
    }
}

impl Master {
    pub(super) fn accept(
        &mut self,
        framework: FrameworkId,
        ids: &[OfferId],
        operations: Vec<Operation>,
        refuse: Duration,
    ) {
        let holder = match self.check_offers(framework, ids) {
            Ok(holder) => holder,
            Err(message) => return self.reject_accept(framework, ids, &operations, message),
        };
        let mut offered = Resources::default();
        let event = if operations.is_empty() { OfferEvent::Declined } else { OfferEvent::Accepted };
        for offer in ids.iter().filter_map(|&id| self.close_offer(id, event)) {
            offered += &offer.resources;
        }
        let counts = self.counts.of(framework, holder.role);
        *(if operations.is_empty() { &mut counts.declined } else { &mut counts.accepted }) +=
            ids.len() as u64;

        let mut call = Acceptance {
            holder,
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

    /// Fails a whole accept because its offers are invalid. Every offer that it names is discarded,
    /// and every task in it is dropped.
    fn reject_accept(
        &mut self,
        framework: FrameworkId,
        ids: &[OfferId],
        operations: &[Operation],
        message: &str,
    ) {
        ids.iter().for_each(|&id| self.discard(id));
        let update = Update(TaskState::Dropped, Some(Reason::InvalidOffers));
        for operation in operations {
            if operation.tasks().is_empty() {
                self.send(
                    framework,
                    Message::OperationFailed(format!("{}: {message}", operation.kind().name())),
                );
            }
            for task in operation.tasks() {
                self.reject_task(framework, None, task, update, message);
            }
        }
    }

    fn accept_task(&mut self, call: &mut Acceptance, task: Task) {
        let mut copies = Resources::default();
        if !call.shareable.is_empty() {
            let wanted = task.resources().shared();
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
                self.add_launch(call, task, false);
            }
            Err(message) => {
                let update = Update(TaskState::Error, Some(Reason::TaskInvalid));
                self.reject_task(
                    call.holder.framework,
                    Some(call.holder.agent),
                    &task,
                    update,
                    &message,
                );
            }
        }
    }

    fn accept_group(&mut self, call: &mut Acceptance, executor: Executor, tasks: Vec<Task>) {
        let executor = executor.for_group();
        let checked = super::validation::check_group_executor(&executor, &tasks);
        let tasks: Vec<_> = tasks.into_iter().map(|task| task.executor(executor.clone())).collect();
        match checked.and_then(|()| self.check_launch(call, &tasks, &call.remaining)) {
            Ok(needed) => {
                call.remaining -= &needed;
                tasks.into_iter().for_each(|task| self.add_launch(call, task, true));
            }
            Err(message) => {
                let update = Update(TaskState::Error, Some(Reason::TaskGroupInvalid));
                for task in &tasks {
                    self.reject_task(
                        call.holder.framework,
                        Some(call.holder.agent),
                        task,
                        update,
                        &message,
                    );
                }
            }
        }
    }

    fn add_launch(&self, call: &mut Acceptance, task: Task, is_in_group: bool) {
        let starts_executor =
            task.executor_of().is_some_and(|executor| self.executor_like(call, executor).is_none());
        call.launches.push(AcceptedTask {
            holder: call.holder,
            task,
            is_in_group,
            starts_executor,
        });
    }

    fn accept_conversion(&mut self, call: &mut Acceptance, operation: &Operation) {
        let Holder { framework, role, agent } = call.holder;
        let outcome = self.convert(call, operation);
        self.sink.detail(self.now, || {
            let made = |()| &call.conversions[call.conversions.len() - 1].converted;
            let result = outcome.as_ref().copied().map(made).map_err(String::as_str);
            Detail::Conversion { kind: operation.kind(), framework, role, agent, result }
        });
        if let Err(message) = outcome {
            self.send(
                framework,
                Message::OperationFailed(format!("{}: {message}", operation.kind().name())),
            );
        }
    }

    fn convert(&mut self, call: &mut Acceptance, operation: &Operation) -> Result<(), String> {
        let agent = call.holder.agent;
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
        self.command(agent, Command::Apply(operation.kind(), Box::new(conversion.clone())));
        call.conversions.push(conversion);
        Ok(())
    }

    /// Returns the unused resources to the allocator, and queues the launches. Resources that the
    /// operations made, such as new reservations, get no filter, so they can be offered again at
    /// once.
    fn conclude_accept(&mut self, mut call: Acceptance, offered: &Resources, refuse: Duration) {
        let Holder { framework, role, agent } = call.holder;
        let mut left = call.remaining;
        if !call.conversions.is_empty() {
            (self.allocator.update_allocation(framework, role, agent, offered, &call.conversions))
                .expect("the allocator converts what the master has converted");
            self.announce_total(agent);
            left += &call.resized;
            let converted = &left - offered;
            left -= &converted;
            self.return_offered(call.holder, &converted, None);
        }
        let until = self.filter_end(framework, refuse);
        self.return_offered(call.holder, &left, until);
        if self.lends_slack() {
            // Tasks on slack launch first, so that an owner's launch in the same call counts them
            // when it chooses whom to evict.
            call.launches.sort_by_key(|accepted| accepted.task.resources().slack().is_empty());
            if call.launches.is_empty() {
                self.rescind_overlent(agent);
            }
        }
        self.steps.extend(call.launches.into_iter().map(Step::Launch));
    }
}
