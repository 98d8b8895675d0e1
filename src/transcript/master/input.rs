//! The lines of a master's transcript.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::allocator::Capabilities;
use crate::input::{NonNegative, Positive};
use crate::machines::Outage;
use crate::master::RescindOrder;
use crate::resources::{Limits, Quantities, Reservation, Resources, Scalar};

/// An input, with what Mesos did about it.
#[derive(Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct Step {
    pub input: Input,
    pub recorded: Outputs,
}

/// The kinds of output that are recorded, in the order in which they are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Status,
    Refused,
    Closed,
    Rescinds,
    InverseRescinds,
    Sent,
    Updates,
    ExecutorExits,
    AgentsLost,
    Offers,
    InverseOffers,
    Books,
}

pub const FIELDS: [(Field, &str); 12] = [
    (Field::Status, "status"),
    (Field::Refused, "refused"),
    (Field::Closed, "closed"),
    (Field::Rescinds, "rescinds"),
    (Field::InverseRescinds, "inverse_rescinds"),
    (Field::Sent, "sent"),
    (Field::Updates, "updates"),
    (Field::ExecutorExits, "executor_exits"),
    (Field::AgentsLost, "agents_lost"),
    (Field::Offers, "offers"),
    (Field::InverseOffers, "inverse_offers"),
    (Field::Books, "books"),
];

/// One output, as a word for each of its parts.
pub type Entry = Vec<String>;

/// All that follows from one input.
#[derive(Default)]
pub struct Outputs(BTreeMap<Field, Vec<Entry>>);

impl Outputs {
    pub fn add(&mut self, field: Field, entry: Entry) {
        self.0.entry(field).or_default().push(entry);
    }

    pub fn entries(&self, field: Field) -> &[Entry] {
        self.0.get(&field).map_or(&[], Vec::as_slice)
    }

    /// The entries in one fixed order. That of one task's updates at one time is kept.
    pub fn sorted(&self, field: Field) -> Vec<&Entry> {
        let parts = if field == Field::Updates { 3 } else { usize::MAX };
        let mut entries: Vec<_> = self.entries(field).iter().collect();
        entries.sort_by_key(|entry| &entry[..entry.len().min(parts)]);
        entries
    }
}

fn word(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.as_f64().unwrap_or_default().to_string(),
        other => other.to_string(),
    }
}

impl TryFrom<Map<String, Value>> for Step {
    type Error = String;

    fn try_from(mut line: Map<String, Value>) -> Result<Self, String> {
        let mut recorded = Outputs::default();
        for (field, name) in FIELDS {
            match (field, line.remove(name)) {
                (_, None) | (Field::Refused, Some(Value::Bool(false))) => {}
                (Field::Status | Field::Refused, Some(value)) => {
                    recorded.add(field, vec![word(&value)])
                }
                (_, Some(list)) => {
                    let entries: Vec<Vec<Value>> = serde_json::from_value(list)
                        .map_err(|_| format!("`{name}` must be a list of lists"))?;
                    entries
                        .iter()
                        .for_each(|parts| recorded.add(field, parts.iter().map(word).collect()));
                }
            }
        }
        let input = serde_json::from_value(line.into()).map_err(|error| error.to_string())?;
        Ok(Self { input, recorded })
    }
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub enum Input {
    Init(Init),
    Advance {
        seconds: NonNegative,
    },
    Inspect {},

    AddAgent {
        agent: String,
        resources: Resources,
    },
    RemoveAgent {
        agent: String,
    },
    FailAgent {
        agent: String,
        mode: Outage,
    },
    RecoverAgent {
        agent: String,
    },
    Oversubscribe {
        agent: String,
        resources: Resources,
    },
    EndTask {
        agent: String,
        framework: String,
        task: String,
        state: EndState,
    },
    ExitExecutor {
        agent: String,
        framework: String,
        executor: String,
    },

    Subscribe(NewFramework),
    Resubscribe {
        framework: String,
    },
    UpdateFramework {
        framework: String,
        roles: Vec<String>,
        #[serde(default)]
        suppressed: Vec<String>,
    },
    Disconnect {
        framework: String,
    },
    Teardown {
        framework: String,
    },
    Suppress {
        framework: String,
        #[serde(default)]
        roles: Vec<String>,
    },
    Revive {
        framework: String,
        #[serde(default)]
        roles: Vec<String>,
    },
    Accept {
        framework: String,
        ids: Vec<String>,
        operations: Vec<Operation>,
        refuse_seconds: Option<f64>,
    },
    Decline {
        framework: String,
        ids: Vec<String>,
        refuse_seconds: Option<f64>,
    },
    AnswerInverseOffer {
        framework: String,
        id: String,
        /// Accepting and declining act alike.
        #[serde(rename = "answer")]
        _answer: String,
        refuse_seconds: Option<f64>,
    },
    Kill {
        framework: String,
        task: String,
    },

    Operate {
        agent: String,
        operation: Operation,
    },
    SetQuota {
        role: String,
        guarantees: Quantities,
        limits: Limits,
        #[serde(default)]
        force: bool,
    },
    SetWeight {
        role: String,
        weight: f64,
    },
    ScheduleMaintenance {
        agents: Vec<String>,
        start: Option<NonNegative>,
    },
    MachineDown {
        agent: String,
    },
    MachineUp {
        agent: String,
    },
    DrainAgent {
        agent: String,
        #[serde(default)]
        mark_gone: bool,
    },
    DeactivateAgent {
        agent: String,
    },
    ReactivateAgent {
        agent: String,
    },
    MarkAgentGone {
        agent: String,
    },
    TeardownFramework {
        framework: String,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Init {
    pub allocation_interval: Positive,
    pub offer_timeout: Option<Positive>,
    pub rescind_order: Option<RescindOrder>,
    #[serde(rename = "about")]
    _about: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewFramework {
    pub framework: String,
    pub roles: Vec<String>,
    #[serde(default)]
    pub capabilities: Capabilities,
    #[serde(default)]
    pub suppressed: Vec<String>,
    pub principal: Option<String>,
    #[serde(default)]
    pub checkpoint: bool,
    pub failover_timeout: Option<NonNegative>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum EndState {
    Finished,
    Failed,
    Killed,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE", deny_unknown_fields)]
pub enum Operation {
    Reserve {
        resources: Unchecked,
    },
    Unreserve {
        resources: Unchecked,
    },
    Create {
        resources: Unchecked,
    },
    Destroy {
        resources: Unchecked,
    },
    GrowVolume {
        resources: Unchecked,
        by: f64,
    },
    ShrinkVolume {
        resources: Unchecked,
        by: f64,
    },
    Launch {
        task: String,
        resources: Unchecked,
        executor: Option<NamedExecutor>,
        /// Whether the task ignores kills.
        #[serde(default)]
        lingers: bool,
    },
    LaunchGroup {
        executor: NamedExecutor,
        tasks: Vec<GroupTask>,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedExecutor {
    pub id: String,
    pub resources: Unchecked,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GroupTask {
    pub task: String,
    pub resources: Unchecked,
}

/// Resources that may be negative or wrongly reserved, since it is for the master to refuse those.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Unchecked(pub Resources);

impl TryFrom<String> for Unchecked {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // One invalid entry spoils the whole, so it can stand for the whole.
        let invalid = || text.split(';').find_map(invalid_entry);
        text.parse().or_else(|fault| invalid().ok_or(fault)).map(Self)
    }
}

/// An entry of a scalar that is negative or has a malformed stack of reservations.
fn invalid_entry(text: &str) -> Option<Resources> {
    let (key, amount) = text.rsplit_once(':')?;
    let mut parts = key.split(['(', ')']);
    let (name, stack) = (parts.next()?, parts.next().unwrap_or_default());
    let mut entry = Resources::default();
    entry.set_scalar(name, Scalar::from_f64(amount.parse().ok()?));
    for reservation in stack.split_terminator(',') {
        entry = entry.reserve(match reservation.split_once('@') {
            Some((role, principal)) => Reservation::dynamic(role, Some(principal)),
            None => Reservation::fixed(reservation),
        });
    }
    entry.validate().is_err().then_some(entry)
}
