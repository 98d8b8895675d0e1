//! Turning a transcript's inputs into incidents on machines and inputs of the master.

use super::input::{EndState, Field, Input, NamedExecutor, NewFramework, Operation, Unchecked};
use super::observed::offer_id;
use super::replay::Replay;
use crate::allocator::FrameworkInfo;
use crate::engine::{Duration, Time};
use crate::machines::{Drain, Executor, Incident, Task, Update};
use crate::master::{self, Call, OperatorCall, Request, Subscription, Unavailability};
use crate::record::{AgentId, FrameworkId, RoleId, TaskId, TaskState};
use crate::resources::{Resources, Scalar};
use crate::transcript::{DEFAULT_REFUSAL, Stop, check_role, refusal};

impl Replay {
    pub(super) fn send(&mut self, input: &Input) -> Result<(), Stop> {
        if let Some((agent, incident)) = self.incident(input)? {
            self.network.undergo(agent, incident);
        } else if let Some(request) = self.request(input)? {
            self.network.tell_master(master::Input::Operator(Box::new(request)));
        } else {
            self.act_as_framework(input)?;
        }
        Ok(())
    }

    fn incident(&mut self, input: &Input) -> Result<Option<(AgentId, Incident)>, Stop> {
        let (agent, incident) = match input {
            Input::AddAgent { agent: name, resources } => {
                if self.observed.borrow().names.agents.contains(name) {
                    return Err(format!("the name `{name}` has been used before").into());
                }
                resources.validate()?;
                self.any_agent(name, resources);
                (name, Incident::Start)
            }
            Input::RemoveAgent { agent } => (agent, Incident::Leave),
            Input::FailAgent { agent, mode } => (agent, Incident::Fail(*mode)),
            Input::RecoverAgent { agent } => (agent, Incident::Start),
            Input::Oversubscribe { agent, resources } => {
                (agent, Incident::Oversubscribe(resources.revocable()))
            }
            Input::EndTask { agent, framework, task, state } => {
                let state = match state {
                    EndState::Finished => TaskState::Finished,
                    EndState::Failed => TaskState::Failed,
                    EndState::Killed => TaskState::Killed,
                };
                let task = self.task_id(self.framework(framework)?, task);
                (agent, Incident::TaskEnds(task, Update(state, None)))
            }
            Input::ExitExecutor { agent, framework, executor } => {
                let (framework, id) = (self.framework(framework)?, self.executor_id(executor));
                let key = self.network.machines().executor_key(self.agent(agent)?, framework, id);
                let key = key.ok_or_else(|| format!("`{agent}` runs no executor `{executor}`"))?;
                (agent, Incident::ExecutorDies(key))
            }
            _ => return Ok(None),
        };
        Ok(Some((self.agent(agent)?, incident)))
    }

    fn request(&mut self, input: &Input) -> Result<Option<Request>, Stop> {
        let (mut agent_name, mut role_name) = (None, None);
        let mut about = |agent, call| {
            agent_name = Some(agent);
            call
        };
        let call = match input {
            Input::Operate { agent, operation } => {
                about(agent, OperatorCall::Convert(self.operation(None, operation)?))
            }
            Input::MachineDown { agent } => about(agent, OperatorCall::MachineDown),
            Input::MachineUp { agent } => about(agent, OperatorCall::MachineUp),
            Input::DrainAgent { agent, mark_gone } => about(
                agent,
                OperatorCall::Drain(Drain { longest_grace: None, mark_gone: *mark_gone }),
            ),
            Input::DeactivateAgent { agent } => about(agent, OperatorCall::Deactivate),
            Input::ReactivateAgent { agent } => about(agent, OperatorCall::Reactivate),
            Input::MarkAgentGone { agent } => about(agent, OperatorCall::MarkGone),
            Input::SetQuota { role, guarantees, limits, force } => {
                role_name = Some(role);
                OperatorCall::SetQuota {
                    guarantees: guarantees.clone(),
                    limits: limits.clone(),
                    force: *force,
                }
            }
            Input::SetWeight { role, weight } => {
                role_name = Some(role);
                OperatorCall::SetWeight(*weight)
            }
            Input::ScheduleMaintenance { agents, start } => {
                let start =
                    Time::ZERO + Duration::from_secs_f64(start.map_or(0.0, |start| start.get()));
                let window = Unavailability { start, duration: None };
                let windows =
                    agents.iter().map(|name| (self.any_agent(name, &Resources::default()), window));
                OperatorCall::ScheduleMaintenance(windows.collect())
            }
            Input::TeardownFramework { framework } => {
                OperatorCall::TearDown(self.framework(framework)?)
            }
            _ => return Ok(None),
        };
        let role = role_name.map(|name| self.role(name)).transpose()?;
        // An operator may name an agent that has never existed.
        let agent = agent_name.and_then(|name| self.agent(name).ok());
        Ok(Some(Request::new("replayed", call, agent, role)))
    }

    fn act_as_framework(&mut self, input: &Input) -> Result<(), Stop> {
        let filter = |seconds: &Option<f64>| seconds.map_or(DEFAULT_REFUSAL, refusal);
        let (name, mut calls) = match input {
            Input::Subscribe(new) => return self.subscribe(new),
            Input::Resubscribe { framework } => return self.resubscribe(framework),
            Input::Disconnect { framework } => {
                self.network.tell_master(master::Input::Disconnect(self.framework(framework)?));
                return Ok(());
            }
            Input::UpdateFramework { framework, roles, suppressed } => (
                framework,
                vec![Call::Update {
                    roles: self.roles(roles)?,
                    suppressed: self.roles(suppressed)?,
                }],
            ),
            Input::Teardown { framework } => (framework, vec![Call::TearDown]),
            Input::Suppress { framework, roles } => {
                (framework, vec![Call::SuppressRoles(self.roles(roles)?)])
            }
            Input::Revive { framework, roles } => {
                (framework, vec![Call::ReviveRoles(self.roles(roles)?)])
            }
            Input::Accept { framework, ids, operations, refuse_seconds } => {
                let owner = Some(self.framework(framework)?);
                let operations =
                    operations.iter().map(|operation| self.operation(owner, operation));
                let operations = operations.collect::<Result<_, _>>()?;
                let offers = ids.iter().map(|name| offer_id(name)).collect::<Result<_, _>>()?;
                (
                    framework,
                    vec![Call::Accept { offers, operations, refuse: filter(refuse_seconds) }],
                )
            }
            Input::Decline { framework, ids, refuse_seconds } => {
                let decline = |name: &String| {
                    let number = offer_id(name)?.number();
                    Ok(Call::Decline { offers: number..number + 1, refuse: filter(refuse_seconds) })
                };
                (framework, ids.iter().map(decline).collect::<Result<_, String>>()?)
            }
            Input::AnswerInverseOffer { framework, id, refuse_seconds, .. } => {
                let (observed, refuse) = (self.observed.borrow(), filter(refuse_seconds));
                let named = observed.inverse_offers.iter().filter(|(_, latest)| *latest == id);
                (
                    framework,
                    named
                        .map(|(&(_, agent), _)| Call::AnswerInverseOffer { agent, refuse })
                        .collect(),
                )
            }
            Input::Kill { framework, task } => {
                (framework, vec![Call::Kill(self.task_id(self.framework(framework)?, task))])
            }
            _ => return Err(Stop::Invalid("`init` may come only once".into())),
        };
        self.network.call(self.framework(name)?, &mut calls);
        Ok(())
    }

    fn subscribe(&mut self, new: &NewFramework) -> Result<(), Stop> {
        let (index, is_new) =
            self.observed.borrow_mut().names.frameworks.insert_full(new.framework.clone());
        if !is_new {
            return Err(format!("the name `{}` has been used before", new.framework).into());
        }
        let info = FrameworkInfo {
            // Mesos's ids break ties, and they sort in the order of subscription.
            name: format!("{index:020}"),
            roles: self.roles(&new.roles)?,
            suppressed: self.roles(&new.suppressed)?,
            capabilities: new.capabilities,
            ..FrameworkInfo::default()
        };
        let timeout = new.failover_timeout.map_or(0.0, |seconds| seconds.get());
        let framework = self.network.master_mut().declare_framework(Subscription {
            info,
            principal: new.principal.clone(),
            checkpoint: new.checkpoint,
            failover_timeout: Duration::from_secs_f64(timeout),
            reconciles: false,
        });
        self.network.tell_master(master::Input::Subscribe(framework));
        Ok(())
    }

    /// A new scheduler takes over, with the framework's roles and none of them suppressed.
    fn resubscribe(&mut self, name: &str) -> Result<(), Stop> {
        let framework = self.framework(name)?;
        let roles = self.network.master().framework_info(framework).roles.clone();
        self.network.call(framework, &mut vec![Call::Update { roles, suppressed: Vec::new() }]);
        self.network.tell_master(master::Input::Subscribe(framework));
        if self.network.master().is_torn_down(framework) {
            self.observed.borrow_mut().outputs.add(Field::Refused, vec![true.to_string()]);
        }
        Ok(())
    }

    /// An operation of this framework's, or of an operator's.
    fn operation(
        &self,
        framework: Option<FrameworkId>,
        operation: &Operation,
    ) -> Result<master::Operation, Stop> {
        let task = |name: &str, resources: &Unchecked| {
            let framework =
                framework.ok_or_else(|| "an operator cannot launch a task".to_owned())?;
            Ok::<_, Stop>(Task::new(self.task_id(framework, name), None, resources.0.clone()))
        };
        let executor = |named: &NamedExecutor| {
            Executor::new(self.executor_id(&named.id), named.resources.0.clone())
        };
        Ok(match operation {
            Operation::Reserve { resources } => master::Operation::Reserve(resources.0.clone()),
            Operation::Unreserve { resources } => master::Operation::Unreserve(resources.0.clone()),
            Operation::Create { resources } => master::Operation::Create(resources.0.clone()),
            Operation::Destroy { resources } => master::Operation::Destroy(resources.0.clone()),
            Operation::GrowVolume { resources, by } => {
                master::Operation::Grow(resources.0.clone(), Scalar::from_f64(*by))
            }
            Operation::ShrinkVolume { resources, by } => {
                master::Operation::Shrink(resources.0.clone(), Scalar::from_f64(*by))
            }
            Operation::Launch { task: name, resources, executor: own, lingers } => {
                let task = own.iter().map(executor).fold(task(name, resources)?, Task::executor);
                let exit_time = if *lingers { Duration::LONGEST } else { Duration::ZERO };
                master::Operation::Launch(task.shutdown(exit_time, Some(exit_time)))
            }
            Operation::LaunchGroup { executor: own, tasks } => {
                let tasks = tasks.iter().map(|each| task(&each.task, &each.resources));
                master::Operation::LaunchGroup(executor(own), tasks.collect::<Result<_, _>>()?)
            }
        })
    }

    /// The agent of this name, which is declared with this total if the name is new.
    fn any_agent(&mut self, name: &str, total: &Resources) -> AgentId {
        let (index, is_new) = self.observed.borrow_mut().names.agents.insert_full(name.to_owned());
        if is_new {
            self.network.declare_agent(Default::default(), total.clone(), Default::default());
        }
        AgentId::from_index(index)
    }

    fn agent(&self, name: &str) -> Result<AgentId, String> {
        let index = self.observed.borrow().names.agents.get_index_of(name);
        index
            .map(AgentId::from_index)
            .ok_or_else(|| format!("the agent `{name}` has not been added"))
    }

    fn framework(&self, name: &str) -> Result<FrameworkId, String> {
        let index = self.observed.borrow().names.frameworks.get_index_of(name);
        index
            .map(FrameworkId::from_index)
            .ok_or_else(|| format!("the framework `{name}` has not subscribed"))
    }

    fn task_id(&self, framework: FrameworkId, name: &str) -> TaskId {
        TaskId(
            self.observed.borrow_mut().names.tasks.insert_full((framework, name.to_owned())).0
                as u64,
        )
    }

    fn executor_id(&self, name: &str) -> u64 {
        self.observed.borrow_mut().names.executors.insert_full(name.to_owned()).0 as u64
    }

    fn role(&mut self, name: &str) -> Result<RoleId, Stop> {
        check_role(name)?;
        Ok(self.network.master_mut().declare_role(name))
    }

    fn roles(&mut self, names: &[String]) -> Result<Vec<RoleId>, Stop> {
        names.iter().map(|name| self.role(name)).collect()
    }
}
