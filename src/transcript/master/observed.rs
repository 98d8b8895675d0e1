//! What our master sends during a replay, in a transcript's terms.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::input::{Field, Outputs};
use crate::engine::Time;
use crate::machines::Command;
use crate::master::{AgentMode, Master, Message};
use crate::record::{
    AgentId, Detail, FrameworkId, Observer, OfferEvent, OfferId, OperationKind, Record, TaskId,
    TaskState,
};
use crate::resources::Resources;

/// A transcript's names. Each one's index is its id.
#[derive(Default)]
pub struct Names {
    pub agents: IndexSet<String>,
    pub frameworks: IndexSet<String>,
    pub tasks: IndexSet<(FrameworkId, String)>,
    pub executors: IndexSet<String>,
}

#[derive(Default)]
pub struct Observed {
    pub names: Names,
    /// What has followed from the present input.
    pub outputs: Outputs,
    /// The name of the latest inverse offer to each framework for each agent.
    pub inverse_offers: BTreeMap<(FrameworkId, AgentId), String>,
    inverse_offers_made: u64,
}

/// Transcripts count offers from 1.
pub fn offer_name(id: OfferId) -> String {
    format!("o{}", id.number() + 1)
}

pub fn offer_id(name: &str) -> Result<OfferId, String> {
    let number =
        name.strip_prefix('o').and_then(|number| number.parse::<u64>().ok()?.checked_sub(1));
    number.map(OfferId).ok_or_else(|| format!("`{name}` is no offer's id, such as `o1`"))
}

impl Observed {
    fn add(&mut self, field: Field, now: Time, parts: impl IntoIterator<Item = String>) {
        self.outputs.add(field, std::iter::once(now.to_string()).chain(parts).collect());
    }

    fn agent(&self, agent: AgentId) -> String {
        self.names.agents[agent.index()].clone()
    }

    fn framework(&self, framework: FrameworkId) -> String {
        self.names.frameworks[framework.index()].clone()
    }

    /// Its framework and its own name.
    fn task(&self, task: TaskId) -> [String; 2] {
        let (framework, name) = &self.names.tasks[task.number() as usize];
        [self.framework(*framework), name.clone()]
    }

    pub fn note_message(&mut self, master: &Master, framework: FrameworkId, message: &Message<'_>) {
        let (now, name) = (master.now(), self.framework(framework));
        match *message {
            Message::Offers(ref offers) => {
                for offer in offers.iter() {
                    let role = master.allocator().role_name(offer.role()).to_owned();
                    let (id, agent) = (offer_name(offer.id()), self.agent(offer.agent()));
                    let resources = offer.resources().to_string();
                    self.add(Field::Offers, now, [id, name.clone(), role, agent, resources]);
                }
            }
            // The agents of the recordings never say that a task is being killed.
            Message::Status(ref status) if status.state != TaskState::Killing => {
                let state = status.state.name().replacen("TASK_", "", 1);
                let reason = status.reason.map_or("null", |reason| reason.name());
                let reason = reason.replacen("REASON_", "", 1).replace("SLAVE", "AGENT");
                self.add(
                    Field::Updates,
                    now,
                    self.task(status.task).into_iter().chain([state, reason]),
                );
            }
            Message::AgentLost(agent) => {
                self.add(Field::AgentsLost, now, [name, self.agent(agent)])
            }
            Message::ExecutorExited { agent, executor } => {
                let executor = self.names.executors[executor as usize].clone();
                self.add(Field::ExecutorExits, now, [name, self.agent(agent), executor]);
            }
            _ => {}
        }
    }

    pub fn note_command(&mut self, now: Time, agent: AgentId, command: &Command) {
        let (what, about) = match command {
            Command::Launch(launch) => ("launch", self.task(launch.task.id()).to_vec()),
            Command::Kill(task) => ("kill", self.task(*task).to_vec()),
            Command::ShutDownFramework(framework, _) => {
                ("shut_down_framework", vec![self.framework(*framework)])
            }
            Command::ShutDown => ("shut_down", Vec::new()),
            Command::Drain(_) => ("drain", Vec::new()),
            Command::Apply(kind, _) => (type_name(*kind), Vec::new()),
            _ => return,
        };
        self.add(Field::Sent, now, [self.agent(agent), what.into()].into_iter().chain(about));
    }

    pub fn note_books(&mut self, master: &Master) {
        for agent in master.agent_ids() {
            let mode = match master.agent_mode(agent) {
                None => continue,
                Some(AgentMode::Active) => "active",
                Some(AgentMode::Inactive) => "inactive",
                Some(AgentMode::Draining) => "draining",
                Some(AgentMode::Drained) => "drained",
            };
            let offered = sum(master.outstanding_offers(agent).map(|offer| offer.resources()));
            let (total, used) = (master.agent_total(agent).to_string(), sum(master.used_on(agent)));
            self.outputs
                .add(Field::Books, vec![self.agent(agent), mode.into(), total, used, offered]);
        }
    }
}

/// A shared volume is listed once, however many hold it.
fn sum<'a>(parts: impl Iterator<Item = &'a Resources>) -> String {
    let add = |sum: Resources, more: &Resources| {
        let known = sum.shared();
        sum + &more.filter(|entry| !known.entries().any(|other| other == *entry))
    };
    parts.fold(Resources::default(), add).to_string()
}

fn type_name(kind: OperationKind) -> &'static str {
    match kind {
        OperationKind::Launch => "LAUNCH",
        OperationKind::LaunchGroup => "LAUNCH_GROUP",
        OperationKind::Reserve => "RESERVE",
        OperationKind::Unreserve => "UNRESERVE",
        OperationKind::Create => "CREATE",
        OperationKind::Destroy => "DESTROY",
        OperationKind::Grow => "GROW_VOLUME",
        OperationKind::Shrink => "SHRINK_VOLUME",
    }
}

impl Observer for Observed {
    fn observe(&mut self, now: Time, record: &Record<'_>) {
        match *record {
            Record::Operation { status, .. } => {
                self.outputs.add(Field::Status, vec![status.to_string()])
            }
            Record::Detail(Detail::Offer { event, id, .. }) => match event {
                OfferEvent::Made => {}
                OfferEvent::Rescinded => self.add(Field::Rescinds, now, [offer_name(id)]),
                _ => self.add(Field::Closed, now, [offer_name(id)]),
            },
            Record::Detail(Detail::InverseOfferMade { framework, agent }) => {
                self.inverse_offers_made += 1;
                let id = format!("i{}", self.inverse_offers_made);
                self.inverse_offers.insert((framework, agent), id.clone());
                self.add(
                    Field::InverseOffers,
                    now,
                    [id, self.framework(framework), self.agent(agent)],
                );
            }
            Record::Detail(Detail::InverseOfferRescinded { framework, agent }) => {
                let id = self.inverse_offers.remove(&(framework, agent));
                self.add(Field::InverseRescinds, now, id);
            }
            _ => {}
        }
    }

    fn wants_detail(&self) -> bool {
        true
    }
}
