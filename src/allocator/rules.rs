//! The one statement of what a client may be offered on an agent.
//!
//! [`Rules::offer_for`] gives the offer, or names the [`Obstacle`]. The cycle, the policies and the
//! probe all ask it, and the fast paths cache its answers. It decides no order and changes nothing.

use super::agent::AgentView;
use super::client::Client;
use super::ids::ClientId;
use super::minimums::meets_minimum;
use super::quota::Budget;
use super::roles::{Role, Roles};
use super::slack::lendable_part;
use super::{Allocator, AllocatorSettings, Capabilities, Obstacle, SlackScheme};
use crate::engine::Time;
use crate::resources::{Limits, Quantities, Resources, Revocable, Tenure, Traits};

/// The grounds on which resources are offered: one of Mesos's stages, or a policy's pick.
#[derive(Clone, Copy)]
pub(super) enum Basis<'a> {
    /// What the role's guarantee lacks, and whatever else quota allows along with it.
    Guarantee,
    /// All that quota allows.
    FairShare,
    /// Idle reservations. `beside` is what this cycle has already granted the client on the agent.
    /// Both go out as one offer, so the minimum and the filters are tested on their sum.
    Slack { beside: Option<&'a Resources> },
    /// Just enough for a request. The minimum offer does not apply.
    Pick { request: &'a Resources, revocable: Revocable },
}

/// Callbacks by which a caller of the rules learns which rule cut an offer, and says when a filter
/// ends. A caller that needs neither passes `()`.
pub(super) trait RuleObserver {
    /// A rule may have withheld a part of the agent, and `left` is what remains.
    #[inline(always)]
    fn note_cut(&mut self, _rule: Obstacle, _left: &Resources) {}

    /// When the client's filters that contain the offer end, or `None` if they have ended. A
    /// cycle drops ended filters before it begins, and has no use for the time.
    #[inline(always)]
    fn filter_end(&mut self, _: ClientId, _: AgentView<'_>, _offer: &Resources) -> Option<Time> {
        Some(Time::NEVER)
    }
}

impl RuleObserver for () {}

/// What bounds the unreserved firm scalars of an offer.
#[derive(Clone, Copy)]
pub(super) enum Ceiling<'a> {
    None,
    /// The limits and the headroom of a cycle.
    Budget(&'a Budget),
    /// Limits that the caller has already computed for this role.
    Fixed(&'a Limits),
}

/// The rules as they bear on one client.
#[derive(Clone, Copy)]
pub(super) struct Rules<'a> {
    role: Option<&'a Role>,
    capabilities: Capabilities,
    /// By agent, whether the client's offer constraints exclude it.
    excluded: &'a [bool],
    minimums: &'a [Quantities],
    /// Why the client gets no offers at all, if it is inactive or suppressed.
    why_inactive: Option<Obstacle>,
    /// The client whose filters count.
    filtered: Option<ClientId>,
    ceiling: Ceiling<'a>,
    /// This client and the list of all clients, to work out its slack. `None` if slack is off.
    borrower: Option<(&'a Client, &'a [Client])>,
    /// Stands in for what is free on the agent.
    supply: Option<&'a Resources>,
    /// Whether the agent counts as active, with nothing held on it.
    assumes_empty: bool,
}

impl Allocator {
    /// The rules of the running cycle for one client.
    #[inline(always)]
    pub(super) fn rules_for(&self, client: ClientId) -> Rules<'_> {
        Rules::new(client, &self.clients, &self.roles, &self.settings)
            .within(Ceiling::Budget(&self.budget))
    }
}

impl<'a> Rules<'a> {
    /// The rules for a client, with no quota.
    #[inline(always)]
    pub fn new(
        id: ClientId,
        clients: &'a [Client],
        roles: &'a Roles,
        settings: &'a AllocatorSettings,
    ) -> Self {
        let client = &clients[id.index()];
        let minimums = client.minimum.as_ref().unwrap_or(&settings.min_allocatable);
        Self {
            role: Some(&roles[client.role]),
            excluded: &client.excluded,
            why_inactive: client.why_inactive,
            filtered: Some(id),
            borrower: (settings.slack != SlackScheme::Off).then_some((client, clients)),
            ..Self::for_any_client(client.capabilities, minimums)
        }
    }

    /// The rules for an active client that has no reservations, constraints, filters or quota.
    #[inline(always)]
    pub fn for_any_client(capabilities: Capabilities, minimums: &'a [Quantities]) -> Self {
        Self {
            role: None,
            capabilities,
            excluded: &[],
            minimums,
            why_inactive: None,
            filtered: None,
            ceiling: Ceiling::None,
            borrower: None,
            supply: None,
            assumes_empty: false,
        }
    }

    /// The rules for a role, whatever a framework in it may declare.
    pub fn for_role(role: &'a Role) -> Self {
        Self { role: Some(role), ..Self::for_any_client(Capabilities::ALL, &[]) }
    }

    #[inline(always)]
    pub fn within(self, ceiling: Ceiling<'a>) -> Self {
        Self { ceiling, ..self }
    }

    #[inline(always)]
    pub fn without_filters(self) -> Self {
        Self { filtered: None, ..self }
    }

    /// As if the client were connected and wanted offers.
    pub fn as_if_active(self) -> Self {
        Self { why_inactive: None, ..self }
    }

    /// As if these resources were what is free on the agent.
    pub fn as_if_free(self, supply: &'a Resources) -> Self {
        Self { supply: Some(supply), ..self }
    }

    /// As if the agent had this total and were empty, so that only lasting obstacles remain.
    pub fn as_if_empty(self, total: &'a Resources) -> Self {
        let rules = self.within(Ceiling::None).without_filters().as_if_active();
        Self { assumes_empty: true, ..rules.as_if_free(total) }
    }

    /// What the client may be offered on an agent, or why it may be offered nothing.
    #[inline(always)]
    pub fn offer_for(
        &self,
        agent: AgentView<'_>,
        basis: Basis<'_>,
        observer: &mut impl RuleObserver,
    ) -> Result<Resources, Obstacle> {
        let mut draft = self.draft(agent, basis, observer)?;
        if let Basis::Pick { request, revocable } = basis {
            draft.resources = draft.resources.find(request, revocable).unwrap_or_default();
        }
        let offer = draft.finish()?;
        self.why_inactive.map_or(Ok(()), Err)?;

        let joined;
        let whole = match basis {
            Basis::Slack { beside: Some(firm) } => {
                joined = firm + &offer;
                &joined
            }
            _ => &offer,
        };
        if !matches!(basis, Basis::Pick { .. }) && !meets_minimum(self.minimums, whole) {
            return Err(Obstacle::BelowMinimum);
        }
        if let Some(client) = self.filtered
            && agent.is_refused(client, whole)
            && let Some(until) = observer.filter_end(client, agent, whole)
        {
            return Err(Obstacle::Filtered(until));
        }
        Ok(offer)
    }

    /// Whether the client may be offered anything at all on the agent.
    #[inline(always)]
    pub fn admit(&self, agent: AgentView<'_>) -> Result<(), Obstacle> {
        if !agent.active && !self.assumes_empty {
            Err(Obstacle::AgentInactive)
        } else if self.excluded.get(agent.id.index()) == Some(&true) {
            Err(Obstacle::Constraints)
        } else {
            check_capabilities(self.capabilities, agent.requires)
        }
    }

    /// The part of what is free that the role may have and the framework can handle.
    pub fn usable(&self, agent: AgentView<'_>, observer: &mut impl RuleObserver) -> Resources {
        self.draft_usable(agent, observer).resources
    }

    /// All that a pick may draw on.
    pub fn room_for_pick(&self, agent: AgentView<'_>) -> Resources {
        let all = Basis::Pick { request: &Resources::NONE, revocable: Revocable::Never };
        self.draft(agent, all, &mut ()).map(|draft| draft.resources).unwrap_or_default()
    }

    /// All that may be offered on this basis, before the minimum and the filters are tested.
    #[inline(always)]
    fn draft(
        &self,
        agent: AgentView<'_>,
        basis: Basis<'_>,
        observer: &mut impl RuleObserver,
    ) -> Result<Draft, Obstacle> {
        self.admit(agent)?;
        if let Basis::Slack { .. } = basis {
            return Ok(Draft::new(self.slack(agent), Obstacle::NoRevocable));
        }
        let mut draft = self.draft_usable(agent, observer);
        self.apply_quota(&mut draft, basis, observer)?;
        if let Basis::Pick { .. } = basis {
            draft.resources += &self.slack(agent);
        }
        Ok(draft)
    }

    #[inline(always)]
    fn draft_usable(&self, agent: AgentView<'_>, observer: &mut impl RuleObserver) -> Draft {
        let mut draft = Draft::new(self.supply.unwrap_or(agent.free()).clone(), Obstacle::InUse);
        if draft.resources.traits().any(Traits::SPECIAL) {
            // Most roles have no reservation on the agent, which spares comparing names.
            let owner =
                self.role.filter(|role| self.assumes_empty || agent.owners.contains(&role.top));
            draft.resources = match owner {
                Some(role) => draft.resources.allocatable_to(&role.name),
                None => draft.resources.without(Traits::RESERVED),
            };
            draft.note_cut(Obstacle::Reserved, observer);
            let hidden = hidden_from(self.capabilities);
            if draft.resources.traits().any(hidden) {
                draft.resources = draft.resources.without(hidden);
                draft.note_cut(Obstacle::Capability, observer);
            }
        }
        if let Some(lending) = agent.lending.as_ref().filter(|_| !self.assumes_empty) {
            draft.resources -= lending.held_back();
            draft.note_cut(Obstacle::SlackHeldBack, observer);
        }
        draft
    }

    #[inline(always)]
    fn apply_quota(
        &self,
        draft: &mut Draft,
        basis: Basis<'_>,
        observer: &mut impl RuleObserver,
    ) -> Result<(), Obstacle> {
        match (basis, self.ceiling, self.role.and_then(|role| role.quota)) {
            (Basis::Guarantee | Basis::Pick { .. }, Ceiling::Budget(budget), Some(quota)) => {
                let plain = draft.resources.plain_quantities();
                let allowed = budget.towards_guarantee(quota, &plain);
                if allowed.guaranteed.is_empty() && matches!(basis, Basis::Guarantee) {
                    return Err(Obstacle::NothingGuaranteed);
                }
                draft.chop(
                    &Limits::at(&allowed.below_limit, &plain),
                    Obstacle::QuotaLimit,
                    observer,
                );
                draft.chop(&Limits::at(&allowed.in_all, &plain), Obstacle::QuotaHeadroom, observer);
            }
            (Basis::Guarantee, ..) => return Err(Obstacle::NothingGuaranteed),
            (_, Ceiling::None, _) => {}
            (_, Ceiling::Fixed(most), _) => draft.chop(most, Obstacle::QuotaLimit, observer),
            (_, Ceiling::Budget(budget), quota) => {
                if let Some(quota) = quota {
                    draft.chop(budget.below_limit(quota), Obstacle::QuotaLimit, observer);
                }
                draft.chop(budget.surplus(), Obstacle::QuotaHeadroom, observer);
            }
        }
        Ok(())
    }

    /// The idle reservations of other roles that the client could be lent.
    pub fn slack(&self, agent: AgentView<'_>) -> Resources {
        let borrows = self.capabilities.has(Capabilities::REVOCABLE_RESOURCES);
        let (true, Some(role), Some((client, clients))) = (borrows, self.role, self.borrower)
        else {
            return Resources::default();
        };
        let of_others =
            |idle: &Resources| &idle.quantities() - &idle.allocatable_to(&role.name).quantities();
        if let Some(total) = self.supply.filter(|_| self.assumes_empty) {
            return Resources::from(&of_others(&lendable_part(total))).with_tenure(Tenure::Slack);
        }
        let Some(lending) = &agent.lending else {
            return Resources::default();
        };
        let mut amounts = lending.unlent();
        if agent.owners.contains(&role.top) {
            let mut most = of_others(lending.idle());
            for (holder, resources) in agent.holdings() {
                if clients[holder.index()].role == client.role {
                    most -= &resources.quantities_with(Traits::SLACK);
                }
            }
            amounts = amounts.min(&most);
        }
        lending.as_slack(&amounts)
    }
}

/// An offer that the rules are narrowing down.
struct Draft {
    resources: Resources,
    /// The obstacle to report if nothing is offered: the first rule that left nothing, or else the
    /// default given to `new`.
    emptied_by: Obstacle,
    was_emptied: bool,
}

impl Draft {
    #[inline(always)]
    fn new(resources: Resources, if_empty: Obstacle) -> Self {
        Self { was_emptied: resources.is_empty(), resources, emptied_by: if_empty }
    }

    #[inline(always)]
    fn note_cut(&mut self, rule: Obstacle, observer: &mut impl RuleObserver) {
        observer.note_cut(rule, &self.resources);
        if !self.was_emptied && self.resources.is_empty() {
            (self.emptied_by, self.was_emptied) = (rule, true);
        }
    }

    #[inline(always)]
    fn chop(&mut self, limits: &Limits, rule: Obstacle, observer: &mut impl RuleObserver) {
        if self.resources.chop(limits) {
            self.note_cut(rule, observer);
        }
    }

    #[inline(always)]
    fn finish(self) -> Result<Resources, Obstacle> {
        if self.resources.is_empty() { Err(self.emptied_by) } else { Ok(self.resources) }
    }
}

/// Cuts an offer that the second stage would make without quota and filters down to what quota
/// leaves, and says whether it is still made. Unlike [`Rules::offer_for`], it need not read the
/// agent. It works in place, because moving resources that were just written stalls the processor.
#[inline(always)]
pub(super) fn cut_by_quota(offer: &mut Resources, most: &Limits, minimums: &[Quantities]) -> bool {
    offer.chop(most);
    !offer.is_empty() && meets_minimum(minimums, offer)
}

/// Whether a framework has declared all that an agent requires of it.
#[inline(always)]
pub(super) fn check_capabilities(
    declared: Capabilities,
    required: Capabilities,
) -> Result<(), Obstacle> {
    let gpus = Capabilities::GPU_RESOURCES;
    if declared.has(required) {
        Ok(())
    } else if required.has(gpus) && !declared.has(gpus) {
        Err(Obstacle::GpuFiltering)
    } else {
        Err(Obstacle::RemoteRegion)
    }
}

/// The kinds of resources that a framework with these capabilities is never offered.
#[inline(always)]
fn hidden_from(capabilities: Capabilities) -> Traits {
    let lacks = |capability| !capabilities.has(capability);
    Traits::SHARED.when(lacks(Capabilities::SHARED_RESOURCES))
        | Traits::REVOCABLE.when(lacks(Capabilities::REVOCABLE_RESOURCES))
        | Traits::REFINED.when(lacks(Capabilities::RESERVATION_REFINEMENT))
}
