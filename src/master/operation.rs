//! The operations that a framework applies to its offers, and an operator to an agent.

use crate::machines::{Executor, Task};
use crate::record::OperationKind;
use crate::resources::{Conversion, Resources, Scalar};

/// One step of an accept. Steps apply in order, each to what the earlier ones left.
#[derive(Debug)]
#[non_exhaustive]
pub enum Operation {
    /// Launches a task.
    Launch(Task),
    /// Launches tasks under one executor, all or none. If one fails or is killed, the rest are
    /// killed.
    LaunchGroup(Executor, Vec<Task>),
    /// Makes a dynamic reservation. The resources are given as they will be.
    Reserve(Resources),
    /// Takes the last reservation off these resources.
    Unreserve(Resources),
    /// Makes persistent volumes from reserved disk.
    Create(Resources),
    /// Turns persistent volumes back into reserved disk.
    Destroy(Resources),
    /// Adds this much disk to a volume.
    Grow(Resources, Scalar),
    /// Takes this much disk from a volume.
    Shrink(Resources, Scalar),
}

impl Operation {
    /// What an operation other than a launch consumes and yields, if it is well formed.
    pub(crate) fn conversion(&self) -> Result<Conversion, String> {
        match self {
            Self::Launch(_) | Self::LaunchGroup(..) => Err("a launch converts nothing".into()),
            Self::Reserve(resources) => Conversion::reserve(resources),
            Self::Unreserve(resources) => Conversion::unreserve(resources),
            Self::Create(volumes) => Conversion::create(volumes),
            Self::Destroy(volumes) => Conversion::destroy(volumes),
            Self::Grow(volume, amount) => {
                let mut disk = Resources::default();
                disk.set_scalar("disk", *amount);
                let reservations = volume.entries().take(1).flat_map(|entry| entry.reservations);
                Conversion::grow(
                    volume,
                    &reservations
                        .cloned()
                        .fold(disk, |disk, reservation| disk.reserve(reservation)),
                )
            }
            Self::Shrink(volume, amount) => Conversion::shrink(volume, *amount),
        }
    }

    pub(super) fn kind(&self) -> OperationKind {
        match self {
            Self::Launch(..) => OperationKind::Launch,
            Self::LaunchGroup(..) => OperationKind::LaunchGroup,
            Self::Reserve(..) => OperationKind::Reserve,
            Self::Unreserve(..) => OperationKind::Unreserve,
            Self::Create(..) => OperationKind::Create,
            Self::Destroy(..) => OperationKind::Destroy,
            Self::Grow(..) => OperationKind::Grow,
            Self::Shrink(..) => OperationKind::Shrink,
        }
    }

    pub(crate) fn tasks(&self) -> &[Task] {
        match self {
            Self::Launch(task) => std::slice::from_ref(task),
            Self::LaunchGroup(_, tasks) => tasks,
            _ => &[],
        }
    }
}
