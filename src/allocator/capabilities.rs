//! What a framework declares that it can handle.

use std::borrow::Cow;
use std::fmt;
use std::ops::{BitOr, BitOrAssign};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};

use crate::input::OneOrMany;

/// A set of Mesos's framework capabilities.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Capabilities(u8);

/// In the order of their bits.
const NAMES: &[&str] = &[
    "GPU_RESOURCES",
    "REVOCABLE_RESOURCES",
    "SHARED_RESOURCES",
    "RESERVATION_REFINEMENT",
    "REGION_AWARE",
    "MULTI_ROLE",
    "PARTITION_AWARE",
    "TASK_KILLING_STATE",
];

impl Capabilities {
    /// No capability.
    pub const NONE: Self = Self(0);
    /// It is offered agents that have GPUs.
    pub const GPU_RESOURCES: Self = Self(1);
    /// It is offered revocable resources.
    pub const REVOCABLE_RESOURCES: Self = Self(1 << 1);
    /// It is offered shared volumes.
    pub const SHARED_RESOURCES: Self = Self(1 << 2);
    /// It is offered reservations that refine others.
    pub const RESERVATION_REFINEMENT: Self = Self(1 << 3);
    /// It is offered agents in other regions than the master's.
    pub const REGION_AWARE: Self = Self(1 << 4);
    /// It may subscribe to several roles.
    pub const MULTI_ROLE: Self = Self(1 << 5);
    /// It is told why a task is gone, rather than `TASK_LOST`.
    pub const PARTITION_AWARE: Self = Self(1 << 6);
    /// It is told `TASK_KILLING` while a task is being killed.
    pub const TASK_KILLING_STATE: Self = Self(1 << 7);

    pub(super) const ALL: Self = Self(u8::MAX);

    /// Whether all of `others` are in this set.
    pub const fn has(self, others: Self) -> bool {
        self.0 & others.0 == others.0
    }

    /// The capability that Mesos calls by this name.
    pub fn from_name(name: &str) -> Option<Self> {
        NAMES.iter().position(|known| *known == name).map(|bit| Self(1 << bit))
    }

    /// Mesos's names for those in this set.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let present = NAMES.iter().enumerate().filter(move |(bit, _)| self.has(Self(1 << bit)));
        present.map(|(_, name)| *name)
    }
}

impl BitOr for Capabilities {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Capabilities {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl fmt::Debug for Capabilities {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.names()).finish()
    }
}

impl<'de> Deserialize<'de> for Capabilities {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        OneOrMany::<String>::deserialize(deserializer)?.iter().try_fold(Self::NONE, |set, name| {
            Ok(set
                | Self::from_name(name).ok_or_else(|| de::Error::unknown_variant(name, NAMES))?)
        })
    }
}

impl JsonSchema for Capabilities {
    fn schema_name() -> Cow<'static, str> {
        "Capabilities".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "array", "items": { "type": "string", "enum": NAMES } })
    }
}
