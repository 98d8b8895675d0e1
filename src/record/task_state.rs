//! Mesos's task states and the reasons for them.

macro_rules! mesos_names {
    ($(#[$doc:meta])* $name:ident { $($(#[$each:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$each])* $variant,)*
        }

        impl $name {
            /// The name that Mesos gives it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
}

mesos_names! {
    /// The state of a task. A framework that is not partition-aware sees `Lost` in place of
    /// `Dropped`, `Unreachable`, `Gone`, `GoneByOperator` and `Unknown`.
    TaskState {
        /// The agent has it, and is starting it.
        Starting = "TASK_STARTING",
        /// It runs.
        Running = "TASK_RUNNING",
        /// It was asked to stop. Only frameworks with `TASK_KILLING_STATE` hear of this.
        Killing = "TASK_KILLING",
        /// It completed.
        Finished = "TASK_FINISHED",
        /// It ended by a fault of its own.
        Failed = "TASK_FAILED",
        /// It was killed.
        Killed = "TASK_KILLED",
        /// The master found it invalid.
        Error = "TASK_ERROR",
        /// The master does not know that it runs.
        Lost = "TASK_LOST",
        /// It never started.
        Dropped = "TASK_DROPPED",
        /// Its agent is out of reach; it may come back.
        Unreachable = "TASK_UNREACHABLE",
        /// It no longer runs.
        Gone = "TASK_GONE",
        /// An operator declared its agent gone.
        GoneByOperator = "TASK_GONE_BY_OPERATOR",
        /// The master has no such task.
        Unknown = "TASK_UNKNOWN",
    }
}

mesos_names! {
    /// Why a task is in its state.
    Reason {
        /// The launch named an offer that was gone, repeated or not the framework's own.
        InvalidOffers = "REASON_INVALID_OFFERS",
        /// The task is malformed or larger than its offer.
        TaskInvalid = "REASON_TASK_INVALID",
        /// Its group is malformed or larger than its offer.
        TaskGroupInvalid = "REASON_TASK_GROUP_INVALID",
        /// It was killed before it started.
        KilledDuringLaunch = "REASON_TASK_KILLED_DURING_LAUNCH",
        /// Its executor exited.
        ExecutorTerminated = "REASON_EXECUTOR_TERMINATED",
        /// Its container passed its memory limit.
        MemoryLimit = "REASON_CONTAINER_LIMITATION_MEMORY",
        /// Its container was evicted.
        ContainerPreempted = "REASON_CONTAINER_PREEMPTED",
        /// Its framework was removed.
        FrameworkRemoved = "REASON_FRAMEWORK_REMOVED",
        /// Its agent's connection broke, and its framework does not checkpoint.
        AgentDisconnected = "REASON_SLAVE_DISCONNECTED",
        /// Its agent was removed.
        AgentRemoved = "REASON_SLAVE_REMOVED",
        /// An operator marked its agent as gone.
        AgentRemovedByOperator = "REASON_SLAVE_REMOVED_BY_OPERATOR",
        /// Its agent came back.
        AgentReregistered = "REASON_SLAVE_REREGISTERED",
        /// Its agent is being drained.
        AgentDraining = "REASON_SLAVE_DRAINING",
        /// The master compared what it knew with what was asked or reported.
        Reconciliation = "REASON_RECONCILIATION",
    }
}

impl TaskState {
    /// Whether the master has released the task's resources.
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Starting | Self::Running | Self::Killing)
    }
}
