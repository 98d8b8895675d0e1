//! One framework's pending tasks within a cycle: which still lack room, and where they would go.

use std::cell::Cell;
use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Host, Hosts};
use crate::allocator::demand::Tried;
use crate::allocator::holdings::Held;
use crate::allocator::ids::ClientId;
use crate::allocator::rules::Basis;
use crate::allocator::{Allocator, GrantSize, Opening, PendingTasks};
use crate::record::{AgentId, FrameworkId, RoleId};
use crate::resources::{Quantities, Resources, Revocable};

#[derive(Debug)]
struct Group {
    /// `tasks.count` is lowered to the number of tasks that still lack room.
    tasks: PendingTasks,
    client: ClientId,
    /// The agents on which the group was granted room in earlier cycles.
    tried: FxHashSet<AgentId>,
    /// The agents on which the group was granted room in this cycle.
    granted: Vec<AgentId>,
    /// The group fits on no host before this position. Free resources only shrink within a cycle,
    /// so those hosts need no second look.
    first_host: Cell<usize>,
}

/// The framework's offers on one agent.
#[derive(Debug, Default)]
struct Offers {
    /// By client, the part that is not room for any pending task.
    spare: SmallVec<[(ClientId, Resources); 1]>,
    served_roles: SmallVec<[RoleId; 1]>,
}

impl Offers {
    fn spare(&self, client: ClientId) -> Option<&Resources> {
        let own = self.spare.iter().find(|(holder, _)| *holder == client);
        own.map(|(_, spare)| spare).filter(|spare| !spare.is_empty())
    }

    fn spare_mut(&mut self, client: ClientId) -> &mut Resources {
        let index = self.spare.iter().position(|(holder, _)| *holder == client);
        let index = index.unwrap_or_else(|| {
            self.spare.push((client, Resources::default()));
            self.spare.len() - 1
        });
        &mut self.spare[index].1
    }
}

/// What a pick would be granted.
pub(super) struct Fit {
    pub client: ClientId,
    pub offer: Resources,
    pub size: GrantSize,
}

#[derive(Debug)]
pub(super) struct Backlog {
    groups: Vec<Group>,
    offers: BTreeMap<AgentId, Offers>,
    /// Whether `offers` may have spare resources, which a pick could top up to fit a task.
    has_spare_offers: bool,
    /// The first group that has room on some host; the number of groups if none has.
    current: usize,
    waiting: u64,
}

impl Backlog {
    /// The framework's demand, less the tasks that its outstanding offers have room for.
    pub fn new(
        allocator: &Allocator,
        id: FrameworkId,
        mut tried: Tried,
        offers: &[(AgentId, ClientId, &Resources)],
    ) -> Self {
        let framework = &allocator.frameworks[id.index()];
        let groups = framework.demand.groups.iter().filter_map(|tasks| {
            Some(Group {
                client: framework.client(tasks.role)?,
                tried: tried.0.remove(&tasks.first).unwrap_or_default(),
                granted: Vec::new(),
                first_host: Cell::new(0),
                tasks: tasks.clone(),
            })
        });
        let (groups, waiting) = (groups.collect(), framework.demand.count);
        let mut backlog =
            Self { groups, offers: BTreeMap::new(), has_spare_offers: false, current: 0, waiting };
        for &(agent, client, offer) in offers {
            *backlog.offers.entry(agent).or_default().spare_mut(client) += offer;
        }
        let mut agents: Vec<_> = backlog.offers.keys().copied().collect();
        for group in 0..backlog.groups.len() {
            // Placing a task on one agent may let the job's constraints admit an agent that was
            // already passed, so repeat until nothing more is placed.
            while agents.iter().filter(|id| backlog.fill_offers(allocator, group, **id)).count() > 0
            {
            }
            agents.retain(|id| backlog.offers[id].spare.iter().any(|(_, left)| !left.is_empty()));
        }
        backlog.has_spare_offers = !agents.is_empty();
        backlog
    }

    /// Counts a group's tasks as placed while the offers on an agent have room for them. Says
    /// whether any was placed.
    fn fill_offers(&mut self, allocator: &Allocator, index: usize, agent: AgentId) -> bool {
        let before = self.groups[index].tasks.count;
        while let group = &self.groups[index]
            && let Some(spare) = self.offers[&agent].spare(group.client)
            && let Some(size) = self.size_in(allocator, group, agent, spare)
            && spare.find(&size.resources, group.tasks.revocable).is_some()
        {
            self.count_placed(allocator, index, agent, &size);
        }
        self.groups[index].tasks.count < before
    }

    /// How many of the pending tasks have no room in an offer.
    pub fn waiting(&self) -> u64 {
        self.waiting
    }

    /// Whether some task that waits has room on a host, as of the last `advance`.
    pub fn has_room(&self) -> bool {
        self.current < self.groups.len()
    }

    /// The group that a pick is for: the first that has room, or else the first that waits.
    fn next_group(&self) -> Option<usize> {
        let waits = |group: &Group| group.tasks.count > 0;
        self.has_room().then_some(self.current).or_else(|| self.groups.iter().position(waits))
    }

    /// Moves on to the first group that has room on a host, and gives what its next task needs.
    pub fn advance(&mut self, allocator: &Allocator, hosts: &Hosts) -> Option<Resources> {
        while let Some(group) = self.groups.get(self.current) {
            let may_have_room = group.tasks.count > 0 && hosts.any(|free| self.may_fit(free));
            for host in hosts.starting_at(self.first_host()).take_while(|_| may_have_room) {
                if let Some(fit) = self.untried_fit(allocator, host) {
                    return Some(fit.size.resources);
                }
                group.first_host.set(group.first_host.get() + 1);
            }
            self.current += 1;
        }
        self.next_group().map(|index| self.groups[index].tasks.request.clone())
    }

    /// The position of the first host on which the next task may still fit.
    pub fn first_host(&self) -> usize {
        self.groups.get(self.current).map_or(usize::MAX, |group| group.first_host.get())
    }

    /// False if the next task fits on no host that has this much free.
    pub fn may_fit(&self, free: &Quantities) -> bool {
        let group = self.groups.get(self.current);
        group.is_some_and(|group| self.has_spare_offers || free.contains(&group.tasks.least))
    }

    /// The fit of the next task on a host. A host on which the task was granted room before is
    /// ruled out, unless the framework still holds an offer there.
    pub fn untried_fit(&self, allocator: &Allocator, host: &Host) -> Option<Fit> {
        let group = self.groups.get(self.current)?;
        let is_on_offer = self.offers.contains_key(&host.agent);
        let is_open =
            || host.free.contains(&group.tasks.least) && !group.tried.contains(&host.agent);
        (is_on_offer || is_open()).then(|| self.fit_of(allocator, group, host.agent))?
    }

    /// What a pick on this agent is granted: room for the next task, or else this amount.
    pub fn fit(
        &self,
        allocator: &Allocator,
        agent: AgentId,
        amount: Option<&Resources>,
    ) -> Option<Fit> {
        let group = &self.groups[self.next_group()?];
        let Some(request) = amount else {
            return self.fit_of(allocator, group, agent);
        };
        let offer = ask(allocator, group.client, agent, request, group.tasks.revocable)?;
        let task = group.tasks.request.quantities().min(allocator.pool());
        let tasks = if task.is_empty() { 1 } else { offer.quantities().count_of(&task) };
        let tasks = tasks.clamp(1, u32::MAX.into()) as u32;
        Some(Fit {
            client: group.client,
            size: GrantSize { resources: offer.clone(), tasks },
            offer,
        })
    }

    fn fit_of(&self, allocator: &Allocator, group: &Group, agent: AgentId) -> Option<Fit> {
        let (client, revocable) = (group.client, group.tasks.revocable);
        let room = allocator.rules_for(client).room_for_pick(allocator.agents.get(agent));
        if let Some(size) = self.size_in(allocator, group, agent, &room)
            && let Some(offer) = ask(allocator, client, agent, &size.resources, revocable)
        {
            return Some(Fit { client, offer, size });
        }
        // The framework may itself hold the rest of the room, in an offer made for other tasks.
        let spare = self.offers.get(&agent)?.spare(client)?;
        let size = self.size_in(allocator, group, agent, &(room + spare))?;
        let offer = [spare.clone(), spare.firm(), spare.revocable()].iter().find_map(|held| {
            let lacking = &size.resources - held - &Resources::from(&held.quantities());
            [revocable, Revocable::Never].into_iter().find_map(|mode| {
                let offer = ask(allocator, client, agent, &lacking, mode)?;
                (spare + &offer).find(&size.resources, revocable).map(|_| offer)
            })
        })?;
        Some(Fit { client, offer, size })
    }

    fn size_in(
        &self,
        allocator: &Allocator,
        group: &Group,
        id: AgentId,
        room: &Resources,
    ) -> Option<GrantSize> {
        let (agent, offers) = (allocator.agents.get(id).cold, self.offers.get(&id));
        let used = agent.holdings.iter(Held::Allocated).find(|(holder, _)| *holder == group.client);
        group.tasks.fit.size_on(&Opening {
            id,
            info: agent.info.as_deref()?,
            total: &agent.total,
            room,
            used: used.map(|(_, used)| used),
            tasks: Some(group.tasks.count).filter(|count| *count > 0)?,
            is_on_offer: offers.is_some(),
            served_roles: offers.map_or(&[], |offers| &offers.served_roles),
        })
    }

    /// Takes note of the grant that [`fit`](Self::fit) has just described.
    pub fn note_grant(&mut self, allocator: &Allocator, agent: AgentId, fit: &Fit) {
        if let Some(index) = self.next_group() {
            *self.offers.entry(agent).or_default().spare_mut(fit.client) += &fit.offer;
            self.groups[index].granted.push(agent);
            self.count_placed(allocator, index, agent, &fit.size);
            self.has_spare_offers |= self.offers[&agent].spare(fit.client).is_some();
        }
    }

    /// Counts tasks of a group as having room in the offers on an agent.
    fn count_placed(&mut self, allocator: &Allocator, index: usize, id: AgentId, size: &GrantSize) {
        let (group, offers) = (&mut self.groups[index], self.offers.entry(id).or_default());
        let spare = offers.spare_mut(group.client);
        *spare -= &spare.find(&size.resources, group.tasks.revocable).unwrap_or_default();
        if !offers.served_roles.contains(&group.tasks.role) {
            offers.served_roles.push(group.tasks.role);
        }
        let tasks = group.tasks.count.min(size.tasks.max(1).into());
        group.tasks.count -= tasks;
        self.waiting = self.waiting.saturating_sub(tasks);

        let (job, info) = (group.tasks.first.0, allocator.agents.get(id).cold.info.as_deref());
        for (index, group) in self.groups.iter_mut().enumerate() {
            if group.tasks.first.0 == job
                && let Some(fit) =
                    info.and_then(|on| group.tasks.fit.after_placing(on, tasks as u32))
            {
                // Constraints may now admit a host that they ruled out.
                (group.tasks.fit, self.current) = (fit, self.current.min(index));
                group.first_host.set(0);
            }
        }
    }

    /// Ends the cycle, and returns the agents that each group has tried. If a cycle over all agents
    /// left a group waiting, the group may try again the agents that it declined. The flag says
    /// whether any group may.
    pub fn finish(self, saw_all_agents: bool) -> (Tried, bool) {
        let (mut all, mut starts_over) = (Tried::default(), false);
        for Group { tasks, mut tried, granted, .. } in self.groups {
            if saw_all_agents && tasks.count > 0 {
                let before = tried.len();
                tried.retain(|agent| self.offers.contains_key(agent));
                starts_over |= tried.len() < before;
            }
            tried.extend(granted);
            all.0.extend((!tried.is_empty()).then_some((tasks.first, tried)));
        }
        (all, starts_over)
    }
}

/// What the rules grant for a request.
fn ask(
    allocator: &Allocator,
    client: ClientId,
    agent: AgentId,
    request: &Resources,
    revocable: Revocable,
) -> Option<Resources> {
    let (agent, basis) = (allocator.agents.get(agent), Basis::Pick { request, revocable });
    allocator.rules_for(client).offer_for(agent, basis, &mut ()).ok()
}
