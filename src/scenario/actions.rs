//! What an event can do, read from its table.

use serde::de::DeserializeOwned;

use super::action_keys::{
    ActionName, CancelKeys, ConversionKeys, DisconnectKeys, DrainKeys, FailKeys, FrameworkKeys,
    MaintenanceKeys, PickKeys, PreemptKeys, QuotaKeys, ResizeAgentKeys, ResizeVolumeKeys,
    RolesKeys, VolumeKeys, WeightKeys,
};
use super::load::Loader;
use super::resource_names::names_in;
use super::selector::Selector;
use crate::engine::Duration;
use crate::input::Table;
use crate::master::Operation;
use crate::record::{AgentId, FrameworkId, KindId, RoleId};
use crate::resources::{Limits, Quantities, Reservation, Resources, Scalar};

pub enum Action {
    /// On each of these agents, or on `pick` of them drawn at random.
    Agents {
        agents: Vec<Option<AgentId>>,
        pick: Option<u32>,
        action: AgentAction,
    },
    Frameworks(Vec<FrameworkId>, FrameworkAction),
    SetQuota {
        role: RoleId,
        guarantees: Quantities,
        limits: Limits,
        force: bool,
    },
    SetWeight {
        role: RoleId,
        weight: f64,
    },
    ClearMaintenance,
}

pub enum AgentAction {
    Convert(Conversion),
    ScheduleMaintenance(MaintenanceKeys),
    MachineDown,
    MachineUp,
    Drain(DrainKeys),
    Deactivate,
    Reactivate,
    MarkGone,
    Fail(FailKeys),
    Recover,
    Remove,
    Resize(Resources),
    Preempt { frameworks: Vec<FrameworkId>, count: usize },
}

pub enum FrameworkAction {
    Disconnect(Option<Duration>),
    Subscribe,
    TearDown,
    Suppress,
    Revive,
    SetRoles(Vec<RoleId>),
    CancelJobs(Option<KindId>),
}

/// An operator's call that converts resources.
pub struct Conversion {
    name: ActionName,
    pub role: Option<RoleId>,
    pub keys: ConversionKeys,
    volume: Option<VolumeKeys>,
    amount: Scalar,
}

impl Conversion {
    /// The operation for an agent with this total. A volume lies on the role's static reservation
    /// if the agent has no dynamic one to hold it.
    pub fn operation(&self, total: &Resources) -> Operation {
        let ConversionKeys { role, resources, principal, .. } = &self.keys;
        let mut subject = resources.clone();
        if let Some(role) = role {
            subject = resources.reserve(Reservation::dynamic(
                role,
                Some(principal.as_deref().unwrap_or("operator")),
            ));
            let fixed = resources.reserve(Reservation::fixed(role));
            let has_disk_like = |disk: &Resources| {
                disk.entries().all(|wanted| {
                    total.entries().any(|entry| {
                        entry.name == wanted.name && entry.reservations == wanted.reservations
                    })
                })
            };
            if self.volume.is_some() && !has_disk_like(&subject) && has_disk_like(&fixed) {
                subject = fixed;
            }
        }
        if let Some(keys) = self.volume.as_ref().filter(|_| subject.volumes().is_empty()) {
            subject = subject.into_volume(keys.volume.as_deref().unwrap_or("volume"), keys.shared);
        }
        match self.name {
            ActionName::Unreserve => Operation::Unreserve(subject),
            ActionName::CreateVolume => Operation::Create(subject),
            ActionName::DestroyVolume => Operation::Destroy(subject),
            ActionName::GrowVolume => Operation::Grow(subject, self.amount),
            ActionName::ShrinkVolume => Operation::Shrink(subject, self.amount),
            _ => Operation::Reserve(subject),
        }
    }
}

impl Loader<'_> {
    fn keys<T: DeserializeOwned>(&mut self, table: &Table<'_>) -> Option<T> {
        table.read(&mut self.problems)
    }

    pub fn read_action(&mut self, table: &Table<'_>, name: ActionName) -> Option<Action> {
        use ActionName as Name;
        let on_agents = match name {
            Name::SetQuota => return self.read_quota(table),
            Name::SetWeight => return self.read_weight(table),
            Name::ClearMaintenance => return Some(Action::ClearMaintenance),
            Name::DisconnectFramework
            | Name::ReconnectFramework
            | Name::FailoverFramework
            | Name::TeardownFramework
            | Name::Suppress
            | Name::Revive
            | Name::SetRoles
            | Name::CancelJobs => return self.read_framework_action(table, name),
            Name::Reserve
            | Name::Unreserve
            | Name::CreateVolume
            | Name::DestroyVolume
            | Name::GrowVolume
            | Name::ShrinkVolume => self.read_conversion(table, name).map(AgentAction::Convert),
            Name::ScheduleMaintenance => self.keys(table).map(AgentAction::ScheduleMaintenance),
            Name::MachineDown => Some(AgentAction::MachineDown),
            Name::MachineUp => Some(AgentAction::MachineUp),
            Name::DrainAgent => self.keys(table).map(AgentAction::Drain),
            Name::DeactivateAgent => Some(AgentAction::Deactivate),
            Name::ReactivateAgent => Some(AgentAction::Reactivate),
            Name::MarkAgentGone => Some(AgentAction::MarkGone),
            Name::FailAgent => self.keys(table).map(AgentAction::Fail),
            Name::RecoverAgent => Some(AgentAction::Recover),
            Name::RemoveAgent => Some(AgentAction::Remove),
            Name::ResizeAgent => self.keys(table).map(|ResizeAgentKeys { resources }| {
                self.note_supply(table, &resources);
                AgentAction::Resize(resources)
            }),
            Name::Preempt => self.read_preemption(table),
        };
        let (selector, pick) = (self.keys::<Selector>(table), self.keys::<PickKeys>(table));
        let (selector, pick) = (selector?, pick?.pick);
        if selector.is_empty() && pick.is_none() && name != Name::Preempt {
            self.error(
                table,
                "action",
                format!("`{}` does not say on which agents", name.text()),
                "add `agent`, `group`, `attributes` or `pick`",
            );
        }
        Some(Action::Agents { agents: self.select(table, &selector), pick, action: on_agents? })
    }

    fn read_conversion(&mut self, table: &Table<'_>, name: ActionName) -> Option<Conversion> {
        let keys: Option<ConversionKeys> = self.keys(table);
        let volume = if matches!(name, ActionName::Reserve | ActionName::Unreserve) {
            None
        } else {
            self.keys(table)
        };
        let is_resize = matches!(name, ActionName::GrowVolume | ActionName::ShrinkVolume);
        let amount = if is_resize {
            let ResizeVolumeKeys { by } = self.keys(table)?;
            self.resource_names.note_use(table, "by", by.iter().map(|(name, _)| name));
            by.get("disk")
        } else {
            Scalar::ZERO
        };
        let keys = keys?;
        self.resource_names.note_use(table, "resources", names_in(&keys.resources));
        if keys.retries > 0 && keys.retry_after.is_some_and(Duration::is_zero) {
            self.error(
                table,
                "retry_after",
                "the call is retried without a pause",
                "write a time such as \"1s\"",
            );
        }
        for role in keys.resources.entries().filter_map(|entry| entry.role()) {
            self.role(table, "resources", role);
        }
        let role = match &keys.role {
            Some(role) => Some(self.role(table, "role", role)?),
            None => None,
        };
        Some(Conversion { name, role, keys, volume, amount })
    }

    fn read_quota(&mut self, table: &Table<'_>) -> Option<Action> {
        let QuotaKeys { role, guarantee, limit, force } = self.keys(table)?;
        let quota = self.quota(table, guarantee, limit);
        self.warn_of_quota_over_subroles(table, &role, &quota);
        Some(Action::SetQuota {
            role: self.role(table, "role", &role)?,
            guarantees: quota.guarantee,
            limits: quota.limit,
            force,
        })
    }

    fn read_weight(&mut self, table: &Table<'_>) -> Option<Action> {
        let WeightKeys { role, weight } = self.keys(table)?;
        self.warn_of_ignored_weight(table, &role);
        Some(Action::SetWeight { role: self.role(table, "role", &role)?, weight })
    }

    fn read_preemption(&mut self, table: &Table<'_>) -> Option<AgentAction> {
        let PreemptKeys { framework, count } = self.keys(table)?;
        let frameworks = match framework {
            Some(name) => self.frameworks_named(table, "framework", &name),
            None => (0..self.frameworks.len()).map(FrameworkId::from_index).collect(),
        };
        Some(AgentAction::Preempt {
            frameworks,
            count: count.map_or(usize::MAX, |count| count as usize),
        })
    }

    fn read_framework_action(&mut self, table: &Table<'_>, name: ActionName) -> Option<Action> {
        let frameworks = self
            .keys(table)
            .map(|keys: FrameworkKeys| self.frameworks_named(table, "framework", &keys.framework));
        let action = match name {
            ActionName::DisconnectFramework => {
                FrameworkAction::Disconnect(self.keys::<DisconnectKeys>(table)?.length)
            }
            ActionName::TeardownFramework => FrameworkAction::TearDown,
            ActionName::Suppress => FrameworkAction::Suppress,
            ActionName::Revive => FrameworkAction::Revive,
            ActionName::SetRoles => {
                let RolesKeys { roles } = self.keys(table)?;
                let mut roles: Vec<_> =
                    roles.iter().filter_map(|role| self.role(table, "roles", role)).collect();
                roles.sort_unstable();
                roles.dedup();
                FrameworkAction::SetRoles(roles)
            }
            ActionName::CancelJobs => match self.keys::<CancelKeys>(table)?.job {
                Some(job) => FrameworkAction::CancelJobs(Some(self.kind_named(
                    table,
                    *frameworks.as_ref()?.first()?,
                    &job,
                )?)),
                None => FrameworkAction::CancelJobs(None),
            },
            _ => FrameworkAction::Subscribe,
        };
        Some(Action::Frameworks(frameworks?, action))
    }

    fn kind_named(
        &mut self,
        table: &Table<'_>,
        framework: FrameworkId,
        name: &str,
    ) -> Option<KindId> {
        let group = self.catalog.frameworks[framework.index()].group;
        let kinds =
            self.catalog.kinds.iter().enumerate().filter(|(_, kind)| kind.framework_group == group);
        let found = kinds.clone().find(|(_, kind)| kind.name == name);
        if found.is_none() {
            let problem = table.problem("job", format!("that framework has no job named `{name}`"));
            self.problems.push(problem.suggest(name, kinds.map(|(_, kind)| kind.name.as_str())));
        }
        found.map(|(index, _)| KindId::from_index(index))
    }
}
