//! How large a coarse-grained executor is.

use super::executor_base;
use super::settings::{Mode, Settings};
use crate::frameworks::{Context, GrantSize, Job, Plan, Site};
use crate::machines::WorkId;
use crate::record::{JobId, RoleId};
use crate::resources::{Resources, Revocable, Scalar};

/// The task that an executor is made for.
#[derive(Clone)]
pub struct Pattern {
    pub job: JobId,
    pub request: Resources,
    pub role: RoleId,
    revocable: Revocable,
    /// Bounds the slots for tasks that ask for no cpus.
    tasks: u32,
}

impl Pattern {
    pub fn of(job: &Job, work: WorkId) -> Self {
        Self {
            job: job.id(),
            request: job.request(work).clone(),
            role: job.role(),
            revocable: job.revocable(),
            tasks: job.task_count(),
        }
    }

    /// How many such tasks run on this many cores.
    pub fn slots(&self, cores: u32) -> u32 {
        let each = self.request.scalar("cpus").milli();
        let by_cores = if each > 0 { i64::from(cores) * 1000 / each } else { self.tasks.into() };
        by_cores.min(u32::MAX.into()) as u32
    }

    /// The cores and the resources of the largest executor that the plan has room for. It holds
    /// all that its tasks ask for, so it has fewer cores where something else runs short.
    pub fn executor(
        &self,
        context: &Context<'_>,
        plan: &Plan,
        under_cap: u32,
        settings: &Settings,
    ) -> Option<(u32, Resources)> {
        let offered = match self.revocable {
            Revocable::Never => plan.remaining().firm(),
            _ => plan.remaining().clone(),
        };
        let whole = (offered.scalar("cpus").milli() / 1000).min(under_cap.into()) as u32;
        let cores = settings.executor_cores.unwrap_or(whole);
        if plan.role() != self.role || !(1..=whole).contains(&cores) {
            return None;
        }
        let most = self.slots(cores);
        let sized = |slots: u32| {
            let request = times(&self.request, slots);
            let needed = ((request.scalar("cpus").milli() + 999) / 1000).max(1) as u32;
            let cores =
                if slots == most { cores } else { settings.executor_cores.unwrap_or(needed) };
            let request = at_least(request, &executor_base(context, plan.agent(), cores, settings));
            Some((cores, offered.find(&request, self.revocable)?))
        };
        let (mut fits, mut too_many) = (0, u64::from(most) + 1);
        while too_many - fits > 1 {
            let slots = fits.midpoint(too_many);
            *(if sized(slots as u32).is_some() { &mut fits } else { &mut too_many }) = slots;
        }
        (fits > 0).then(|| sized(fits as u32)).flatten()
    }
}

/// A task with its executor. A coarse one of `executor_cores` has a slot for each task that its
/// cores can run, unless there is too little room for that.
pub fn footprint(settings: &Settings, request: &Resources, site: Site<'_>) -> GrantSize {
    let base = |cores: i64| {
        let mut base = Resources::default();
        base.set_scalar("cpus", Scalar::from_milli(cores * 1000));
        base.set_scalar("mem", settings.executor_memory.0);
        site.present(&base)
    };
    let (each, fixed) = (request.scalar("cpus").milli(), settings.executor_cores.map(i64::from));
    match settings.mode {
        Mode::Fine if site.is_in_use => request.clone().into(),
        Mode::Fine => (request + &base(fixed.unwrap_or(1))).into(),
        Mode::Coarse => {
            let cores = fixed.unwrap_or((each + 999) / 1000).max(1);
            let slots = (cores * 1000).checked_div(each).unwrap_or(1).clamp(1, u32::MAX.into());
            let full = at_least(times(request, slots as u32), &base(cores));
            match site.room.find(&full, site.revocable) {
                Some(_) => GrantSize { resources: full, tasks: slots as u32 },
                None => at_least(request.clone(), &base(cores)).into(),
            }
        }
    }
}

fn at_least(mut request: Resources, base: &Resources) -> Resources {
    for (name, least) in base.quantities().iter() {
        let mut more = Resources::default();
        more.set_scalar(name, (least - request.scalar(name)).max(Scalar::ZERO));
        request += &more;
    }
    request
}

/// The sum of this many requests. Named ports and volumes are there once.
fn times(request: &Resources, count: u32) -> Resources {
    let named = request.filter(|entry| entry.value.as_scalar().is_none() || entry.volume.is_some());
    let (mut sum, mut power) = (named.clone(), request - &named);
    for bit in 0..u32::BITS - count.leading_zeros() {
        if count >> bit & 1 == 1 {
            sum += &power;
        }
        power = &power + &power;
    }
    sum
}
