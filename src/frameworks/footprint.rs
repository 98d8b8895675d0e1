//! The least offer on which a framework launches a task: its request, and what its model adds.

use std::sync::Arc;

use super::JobKind;
use crate::allocator::{AgentInfo, GrantSize};
use crate::resources::{Resources, Revocable};

/// The agent on which a task might run.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub agent: &'a AgentInfo,
    pub total: &'a Resources,
    /// The part of it that the framework could have.
    pub room: &'a Resources,
    /// The table of the task's job, where it is known.
    pub kind: Option<&'a JobKind>,
    pub revocable: Revocable,
    /// How many such tasks lack room.
    pub tasks: u32,
    /// Whether the framework has something there already, and so any executor that tasks share.
    pub is_in_use: bool,
    /// Whether its offers there have room for one of its tasks already.
    pub has_grant: bool,
}

impl<'a> Site<'a> {
    /// An agent with nothing on it, for one task.
    pub fn empty(agent: &'a AgentInfo, total: &'a Resources) -> Self {
        Self {
            agent,
            total,
            room: total,
            kind: None,
            revocable: Revocable::Fallback,
            tasks: 1,
            is_in_use: false,
            has_grant: false,
        }
    }

    /// An overhead without the resources that the agent has none of.
    pub fn present(&self, overhead: &Resources) -> Resources {
        overhead.filter(|wanted| self.total.entries().any(|entry| entry.name == wanted.name))
    }
}

/// From a task's request to its footprint; `None` where the model would not put it.
pub type Footprint = Arc<dyn Fn(&Resources, Site<'_>) -> Option<GrantSize> + Send + Sync>;

/// A model's footprint with the framework's shared `executor`, if it has one.
pub fn with_executor(model: Footprint, executor: Option<Resources>) -> Footprint {
    let Some(executor) = executor else {
        return model;
    };
    Arc::new(move |request, site| {
        let mut size = model(request, site)?;
        if !site.is_in_use {
            size.resources += &executor;
        }
        Some(size)
    })
}
