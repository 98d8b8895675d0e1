//! Resident instances, which reserve their resources, create a volume and run only there.

use std::collections::{BTreeMap, BTreeSet};

use super::{Marathon, Timer, settings_of};
use crate::engine::Duration;
use crate::frameworks::{Context, Plan};
use crate::machines::WorkId;
use crate::master::Operation;
use crate::record::{AgentId, JobId};
use crate::resources::{Entry, Reservation, Resources, Revocable};

const FRAMEWORK_LABEL: &str = "marathon_framework";
const INSTANCE_LABEL: &str = "marathon_instance";

struct Home {
    agent: AgentId,
    /// The value of its reservation's instance label.
    name: String,
    /// The reservation, with the volume.
    resources: Resources,
    /// Whether an offer has shown it since its timeout was last set.
    was_shown: bool,
    /// Whether a task has run on it. Until then its agent may not have heard of it, and forgets it
    /// on its return from an outage.
    is_confirmed: bool,
}

#[derive(Default)]
pub struct Residents {
    homes: BTreeMap<WorkId, Home>,
    by_name: BTreeMap<String, WorkId>,
    /// The instances that wait for an offer of their home.
    waiting: BTreeSet<WorkId>,
    /// What is still reserved for instances that are gone.
    leftovers: BTreeMap<String, Resources>,
    pub made: u64,
}

fn label<'a>(entry: &Entry<'a>, key: &str) -> Option<&'a str> {
    entry.reservations.last()?.label(key)
}

impl Residents {
    pub fn waiting(&self) -> impl Iterator<Item = WorkId> {
        self.waiting.iter().copied()
    }

    pub fn has_leftovers(&self) -> bool {
        !self.leftovers.is_empty()
    }

    /// Keeps a job's pending instances that have a home for it.
    pub fn send_home(&mut self, context: &mut Context<'_>, job: JobId) {
        let pending = context.jobs().job(job).filter(|_| !self.homes.is_empty());
        let pending = pending.into_iter().flat_map(|job| job.pending());
        let homed: Vec<_> =
            pending.filter_map(|work| Some((work, self.homes.get(&work)?.agent))).collect();
        for (work, agent) in homed {
            context.assign(work, agent);
            self.waiting.insert(work);
        }
    }

    /// The instance will not run again. Its reservation stays for as long as its app does.
    pub fn retire(&mut self, work: WorkId) {
        self.waiting.remove(&work);
    }

    /// Gives up the homes of an app, and says whether it had any.
    pub fn wipe(&mut self, job: JobId) -> bool {
        let own: Vec<_> = self.homes.range(WorkId::all_of(job)).map(|(work, _)| *work).collect();
        for home in own.iter().filter_map(|&work| self.forget(work)).collect::<Vec<_>>() {
            self.leftovers.insert(home.name, home.resources);
        }
        !own.is_empty()
    }

    pub fn note_running(&mut self, work: WorkId) {
        self.homes.entry(work).and_modify(|home| home.is_confirmed = true);
    }

    fn forget(&mut self, work: WorkId) -> Option<Home> {
        let home = self.homes.remove(&work)?;
        self.by_name.remove(&home.name);
        self.waiting.remove(&work);
        Some(home)
    }

    fn clear_away(&mut self, context: &Context<'_>, plan: &mut Plan, name: &str) {
        let shown = |plan: &Plan| {
            plan.remaining().filter(|entry| label(entry, INSTANCE_LABEL) == Some(name))
        };
        if let Some(left) = self.leftovers.get_mut(name) {
            *left -= &shown(plan);
        }
        self.leftovers.retain(|_, left| !left.is_empty());
        let volumes = shown(plan).volumes();
        if !volumes.is_empty() {
            context.add(plan, Operation::Destroy(volumes));
        }
        context.add(plan, Operation::Unreserve(shown(plan)));
    }
}

impl Marathon {
    /// The first step: reserve and create. The launch needs a later offer that shows the result.
    pub(super) fn reserve(
        &mut self,
        context: &mut Context<'_>,
        plan: &mut Plan,
        work: WorkId,
    ) -> Option<()> {
        context.fit(plan, work)?;
        let role = context.role_name(plan.role());
        if role == "*" {
            context.abort("an app with a `volume` cannot reserve in the role `*`; give the framework another `role`");
            return None;
        }
        let name = format!("{}-{}", context.name(), self.residents.made);
        let reservation = Reservation::dynamic(role, context.principal())
            .with_label(FRAMEWORK_LABEL, context.name())
            .with_label(INSTANCE_LABEL, &name);
        let mut disk = Resources::default();
        disk.set_scalar("disk", settings_of(context, work.job())?.volume?.0);
        let request = context.jobs().job(work.job())?.request(work) + &disk;
        let reserved = plan
            .remaining()
            .unreserved()
            .find(&request, Revocable::Never)?
            .reserve(reservation.clone());
        let disk = disk.reserve(reservation);
        let volume = disk.clone().into_volume(&name, false);
        let resources = &(&reserved - &disk) + &volume;

        context.add(plan, Operation::Reserve(reserved));
        context.add(plan, Operation::Create(volume));
        plan.set_aside(&resources);
        context.assign(work, plan.agent());
        self.timers.set(
            context,
            self.settings.reservation_timeout,
            Timer::ReservationTimesOut(work),
        );
        let residents = &mut self.residents;
        residents.made += 1;
        residents.waiting.insert(work);
        residents.by_name.insert(name.clone(), work);
        residents.homes.insert(
            work,
            Home { agent: plan.agent(), name, resources, was_shown: false, is_confirmed: false },
        );
        Some(())
    }

    /// Gives up a home that was never used and that offers no longer show.
    pub(super) fn time_out_reservation(&mut self, context: &mut Context<'_>, work: WorkId) {
        let is_expected =
            self.residents.waiting.contains(&work) && !self.is_backing_off(work.job());
        let home = self.residents.homes.get_mut(&work).filter(|home| !home.is_confirmed);
        let Some(home) = home.filter(|_| context.jobs().placement(work).is_some()) else {
            return;
        };
        if is_expected && !std::mem::take(&mut home.was_shown) {
            self.residents.forget(work);
            context.unassign(work);
        } else {
            let timeout = self.settings.reservation_timeout.max(Duration::from_secs(1));
            self.timers.set(context, timeout, Timer::ReservationTimesOut(work));
        }
    }

    /// Launches the instances whose homes the offer shows, undoes the homes of those that are
    /// gone, and keeps the other homes from other tasks. Gives the number of launches.
    pub(super) fn serve_residents(&mut self, context: &mut Context<'_>, plan: &mut Plan) -> u32 {
        if plan.remaining().is_plain() {
            return 0;
        }
        let own = plan
            .remaining()
            .entries()
            .filter(|entry| label(entry, FRAMEWORK_LABEL) == Some(context.name()));
        let names: BTreeSet<_> =
            own.filter_map(|entry| Some(label(&entry, INSTANCE_LABEL)?.to_owned())).collect();
        let mut launched = 0;
        for name in names {
            let Some(&work) = self.residents.by_name.get(&name) else {
                self.residents.clear_away(context, plan, &name);
                continue;
            };
            let may_launch = launched < self.settings.max_tasks_per_offer
                && !self.is_backing_off(work.job())
                && self.has_token(context.now());
            let home = self.residents.homes.get_mut(&work);
            let Some(home) = home.filter(|home| plan.remaining().contains(&home.resources)) else {
                continue;
            };
            home.was_shown = true;
            if may_launch
                && self.residents.waiting.remove(&work)
                && let Some(task) = context.task_for(work, home.agent, home.resources.clone())
            {
                self.note_launch(context, task.id());
                context.add(plan, Operation::Launch(task));
                launched += 1;
            }
        }
        plan.set_aside(&plan.remaining().filter(|entry| label(entry, INSTANCE_LABEL).is_some()));
        launched
    }
}
