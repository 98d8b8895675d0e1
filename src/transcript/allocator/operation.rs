//! The lines of a transcript.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::allocator::Capabilities;
use crate::input::{NonNegative, Positive};
use crate::resources::{Conversion, Limits, Quantities, Resources};

/// Framework, role, agent and resources.
pub type RecordedOffer = (String, String, String, Resources);

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub enum Operation {
    Init(Box<Init>),
    AddAgent {
        agent: String,
        resources: Resources,
        /// Framework, role and resources.
        #[serde(default)]
        used: Vec<(String, String, Resources)>,
        unavailability: Option<Unavailability>,
    },
    RemoveAgent {
        agent: String,
    },
    ActivateAgent {
        agent: String,
    },
    DeactivateAgent {
        agent: String,
    },
    UpdateAgent {
        agent: String,
        resources: Resources,
    },
    AddFramework(Box<Subscription>),
    UpdateFramework(Box<Subscription>),
    RemoveFramework {
        framework: String,
    },
    ActivateFramework {
        framework: String,
    },
    DeactivateFramework {
        framework: String,
    },
    Suppress {
        framework: String,
        roles: Vec<String>,
    },
    Revive {
        framework: String,
        roles: Vec<String>,
    },
    SetWeight {
        role: String,
        weight: Positive,
    },
    SetQuota {
        role: String,
        guarantees: Quantities,
        limits: Limits,
    },
    Allocate {
        agents: Option<Vec<String>>,
        offers: Vec<RecordedOffer>,
        #[serde(default)]
        inverse_offers: Vec<(String, String)>,
    },
    Accept(Box<Transfer>),
    Recover(Box<Transfer>),
    UpdateAllocation(Box<Update>),
    UpdateAvailable {
        agent: String,
        operations: Vec<Change>,
        ok: bool,
    },
    UpdateUnavailability {
        agent: String,
        unavailability: Option<Unavailability>,
    },
    UpdateInverseOffer {
        framework: String,
        agent: String,
        /// No answer affects a decision.
        #[serde(rename = "status")]
        _status: Option<String>,
        refuse_seconds: Option<f64>,
    },
    Advance {
        seconds: NonNegative,
    },

    AddAgents {
        first: u32,
        count: u32,
        resources: Resources,
    },
    AllocateDigest {
        count: usize,
        sha256: String,
    },
    DeclineAll {
        refuse_seconds: Option<f64>,
    },
    AcceptAll {
        resources: Resources,
        refuse_seconds: Option<f64>,
        accepted: usize,
    },
    FinishOldest {
        count: usize,
    },

    Parse {
        text: String,
        ok: bool,
        result: Option<String>,
    },
    Add {
        a: Resources,
        b: Resources,
        result: String,
    },
    Subtract {
        a: Resources,
        b: Resources,
        result: String,
    },
    Contains {
        a: Resources,
        b: Resources,
        result: bool,
    },
    Apply {
        a: Resources,
        operations: Vec<Change>,
        ok: bool,
        result: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Init {
    pub allocation_interval: NonNegative,
    pub fair_sharing_excluded: Vec<String>,
    pub min_allocatable_resources: Vec<Quantities>,
    pub filter_gpu_resources: bool,
    pub sorter: String,
}

/// Its times affect no decision.
#[derive(Deserialize)]
pub struct Unavailability {}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subscription {
    pub framework: String,
    pub roles: Vec<String>,
    pub capabilities: Capabilities,
    pub suppressed: Vec<String>,
    pub active: Option<bool>,
    #[serde(default)]
    pub min_allocatable_resources: BTreeMap<String, Vec<Quantities>>,
    /// Agent, role and resources.
    #[serde(default)]
    pub used: Vec<(String, String, Resources)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transfer {
    pub framework: String,
    pub role: String,
    pub agent: String,
    pub resources: Resources,
    #[serde(default)]
    pub allocated: bool,
    pub refuse_seconds: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Update {
    pub framework: String,
    pub role: String,
    pub agent: String,
    pub offered: Resources,
    pub operations: Vec<Change>,
    pub result: Resources,
}

#[derive(Deserialize)]
#[serde(tag = "type", content = "resources", rename_all = "UPPERCASE")]
pub enum Change {
    Reserve(Resources),
    Unreserve(Resources),
    Create(Resources),
    Destroy(Resources),
}

/// The conversions as the allocator gets them, without the master's checks.
pub fn conversions(changes: &[Change]) -> Vec<Conversion> {
    let conversions = changes.iter().map(|change| match change {
        Change::Reserve(after) => Conversion::new(after.pop_reservation(), after.clone()),
        Change::Unreserve(before) => Conversion::new(before.clone(), before.pop_reservation()),
        Change::Create(volumes) => Conversion::new(volumes.underlying_disk(), volumes.clone()),
        Change::Destroy(volumes) => Conversion::new(volumes.clone(), volumes.underlying_disk()),
    });
    conversions.collect()
}

impl Operation {
    pub fn is_cycle(&self) -> bool {
        matches!(self, Self::Allocate { .. } | Self::AllocateDigest { .. })
    }
}
