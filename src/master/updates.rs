//! Status updates, from the master to a task's framework.

use super::status::Ending;
use super::{Cluster, Message, Reason, Task, TaskState, TaskStatus};
use crate::allocator::Capabilities;
use crate::record::{AgentId, Detail, FrameworkId, TaskId};

impl Cluster {
    pub(super) fn report(&mut self, id: TaskId, Ending(state, reason): Ending) {
        let Some(launch) = self.tasks.get(&id) else {
            return;
        };
        let status = TaskStatus {
            task: id,
            work: launch.task.work,
            agent: Some(launch.place.agent),
            resources: launch.task.resources.clone(),
            state,
            reason,
            message: String::new(),
            preempted: reason == Some(Reason::ContainerPreempted)
                || (launch.preempted && state == TaskState::Killed),
        };
        self.send_status(launch.place.framework, status);
    }

    pub(super) fn refuse_task(
        &mut self,
        framework: FrameworkId,
        agent: Option<AgentId>,
        task: &Task,
        ending: Ending,
        message: &str,
    ) {
        let Ending(state, reason) = ending;
        let status = TaskStatus {
            task: task.id,
            work: task.work,
            agent,
            resources: task.resources.clone(),
            state,
            reason,
            message: message.into(),
            preempted: false,
        };
        self.send_status(framework, status);
    }

    pub(super) fn is_partition_aware(&self, framework: FrameworkId) -> bool {
        self.frameworks[framework.index()]
            .subscription
            .info
            .capabilities
            .has(Capabilities::PARTITION_AWARE)
    }

    pub(super) fn send_status(&mut self, framework: FrameworkId, mut status: TaskStatus) {
        if !self.is_partition_aware(framework) {
            status.state = status.state.without_partition_awareness();
        }
        self.sink.detail(self.now, || Detail {
            event: "status",
            framework: Some(framework),
            agent: status.agent,
            id: Some(status.task.number()),
            resources: Some(&status.resources),
            state: status.state.name(),
            reason: status.reason.map_or("", Reason::name),
            message: &status.message,
            ..Detail::default()
        });
        self.send(framework, Message::Status(status));
    }
}
