//! The keys of `hama`, and their checks.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Hama;
use crate::engine::{Distribution, Duration};
use crate::frameworks::model::Builtin;
use crate::frameworks::models::support::{CONTAINER_KEYS, refuse_keys};
use crate::frameworks::{Findings, GrantSize, JobRules, Site};
use crate::input::{Fraction, OneOrMany};
use crate::resources::{Resources, Scalar};

const MOST_SUPERSTEPS: u32 = 1_000_000;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// What a groom needs beside its peers. Default: `mem:200;disk:10;ports:2`.
    pub groom_resources: Option<Resources>,
    /// Count an offer's slots without that, as the real one does, so that the master may refuse
    /// the groom. Default: false.
    pub ignore_overhead: bool,
    /// Let a peer take the free slot of a groom that is already there. Default: false.
    pub reuse_grooms: bool,
    /// From a groom's start until it has registered and gets its peers. Default: 0.
    pub registration_time: Duration,
    /// The chance that the dispatch of a peer fails. It is not repeated. Default: 0.
    pub dispatch_failure_probability: Option<Fraction>,
    /// What follows a lost groom or a failed dispatch. Default: `stall`.
    pub on_groom_loss: OnLoss,
    /// How long it takes to notice either. Default: 60 s.
    pub detection_delay: Duration,
}

impl Settings {
    fn overhead(&self) -> Resources {
        let usual = || "mem:200;disk:10;ports:2".parse().unwrap_or_default();
        self.groom_resources.clone().unwrap_or_else(usual)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            groom_resources: None,
            ignore_overhead: false,
            reuse_grooms: false,
            registration_time: Duration::ZERO,
            dispatch_failure_probability: None,
            on_groom_loss: OnLoss::Stall,
            detection_delay: Duration::from_secs(60),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnLoss {
    /// The job waits at its barrier for ever.
    Stall,
    /// The job fails, and its grooms are released.
    Fail,
    /// All its peers are queued again, and go on from the last checkpoint.
    Recover,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JobSettings {
    /// Into how many supersteps a peer's `duration` is cut. Default: 1.
    pub supersteps: Option<u32>,
    /// A factor on each peer's time in each superstep; a number or a distribution. Default: 1.
    pub superstep_factor: Option<Distribution<f64>>,
    /// What each barrier adds. Default: 0.
    pub barrier_time: Duration,
    /// The supersteps between checkpoints. Default: there are none.
    pub checkpoint_every: Option<u32>,
    /// Its peers run on these agents and no others. Default: on any.
    pub preferred_hosts: Option<OneOrMany<String>>,
}

/// How many of the lowest ports an offer must have for a groom to find `wanted` among them. A groom
/// never takes the last port of a range.
fn ports_to_offer(room: &Resources, wanted: Scalar) -> Scalar {
    let (mut lacking, mut ranges) = (wanted.to_f64(), 0.0);
    for (first, last) in room.ranges("ports") {
        if lacking > 0.0 {
            (lacking, ranges) = (lacking - (last - first) as f64, ranges + 1.0);
        }
    }
    wanted + Scalar::from_f64(ranges + f64::from(lacking > 0.0))
}

impl Builtin for Hama {
    const NAME: &'static str = "hama";
    type Settings = Settings;
    type JobSettings = JobSettings;

    fn new(settings: &Settings) -> Self {
        Self { settings: settings.clone(), overhead: settings.overhead(), ..Self::default() }
    }

    fn footprint(settings: &Settings, request: &Resources, site: Site<'_>) -> Option<GrantSize> {
        let own = site.present(&settings.overhead());
        let least_ports = ports_to_offer(site.room, own.scalar("ports"));
        let size = |peers: u64| {
            let mut size =
                &own + request + &Resources::from(&request.quantities().times(peers - 1));
            size.set_scalar("ports", size.scalar("ports").max(least_ports));
            size
        };
        // A grant for each peer would pay for a groom each time, and leave room for fewer peers.
        let room = site.room.quantities();
        let by_scalars = (&room - &own.quantities()).count_of(&request.quantities().min(&room));
        let (mut fitting, mut most) = (1, by_scalars.min(site.tasks.into()));
        while fitting < most {
            let peers = (fitting + most).div_ceil(2);
            match site.room.find(&size(peers), site.revocable) {
                Some(_) => fitting = peers,
                None => most = peers - 1,
            }
        }
        Some(GrantSize { resources: size(fitting), tasks: fitting as u32 })
    }

    fn check(settings: &Settings, findings: &mut Findings<'_, '_>) {
        refuse_keys(findings, &["executor"], "`groom_resources` is what a groom costs");
        if settings.detection_delay.is_zero() {
            findings.error(
                "detection_delay",
                "`detection_delay` must be above zero",
                "write a time such as \"1s\"",
            );
        }
    }

    fn check_job(_: &Settings, job: &JobSettings, _: &JobRules, findings: &mut Findings<'_, '_>) {
        refuse_keys(findings, &CONTAINER_KEYS, "the peers run inside grooms");
        refuse_keys(
            findings,
            &["on_lost", "checkpoint", "retry_delay", "retry_backoff"],
            "`on_groom_loss`, `detection_delay` and `checkpoint_every` decide",
        );
        for (key, count) in
            [("supersteps", job.supersteps), ("checkpoint_every", job.checkpoint_every)]
        {
            if count.is_some_and(|count| !(1..=MOST_SUPERSTEPS).contains(&count)) {
                findings.error(
                    key,
                    "the number of supersteps is out of range",
                    format!("write 1 to {MOST_SUPERSTEPS}"),
                );
            }
        }
    }
}
