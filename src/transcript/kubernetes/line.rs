//! The lines of a transcript of kube-scheduler.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::resources::Scalar;
use crate::schedulers::kubernetes::UpTo100;

pub type Labels = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Line {
    Init(Init),
    AddNode(Node),
    AddPod(Pod),
    RemovePod {
        pod: String,
        #[serde(default)]
        woken: Vec<String>,
    },
    Attempt(Attempt),
    Check {
        nominated: BTreeMap<String, String>,
        terminating: Vec<String>,
    },
}

#[derive(Deserialize)]
pub struct Init {
    pub strategy: Strategy,
    pub weights: IndexMap<Resource, UpTo100>,
    pub balanced: Vec<Resource>,
}

#[derive(Clone, Copy, Deserialize)]
pub enum Strategy {
    LeastAllocated,
    MostAllocated,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Resource {
    Cpu,
    Memory,
    Gpu,
}

/// Millicores, MiB and whole devices.
#[derive(Deserialize)]
pub struct Amounts {
    cpu: Option<u32>,
    memory: Option<u32>,
    gpu: Option<u32>,
}

#[derive(Deserialize)]
pub struct Node {
    pub node: String,
    #[serde(flatten)]
    pub amounts: Amounts,
    pub pods: u32,
    #[serde(default)]
    pub labels: Labels,
    #[serde(default)]
    pub woken: Vec<String>,
}

#[derive(Deserialize)]
pub struct Pod {
    pub pod: String,
    #[serde(flatten)]
    pub amounts: Amounts,
    #[serde(default)]
    pub priority: i32,
    #[serde(default)]
    pub selector: Labels,
    pub preempts: Option<bool>,
}

#[derive(Deserialize)]
pub struct Attempt {
    pub pod: String,
    /// Whether the end of a nomination woke the pod, so that the place of this attempt is chance.
    #[serde(default)]
    pub extra: bool,
    pub result: Outcome,
    pub node: Option<String>,
    #[serde(default)]
    pub scores: BTreeMap<String, [u32; 2]>,
    #[serde(default)]
    pub best: Vec<String>,
    #[serde(default)]
    pub reasons: BTreeMap<String, u32>,
    #[serde(default)]
    pub candidates: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    pub victims: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Bound,
    Nominated,
    NoVictims,
    Waiting,
    Never,
}

impl Resource {
    /// Its name in a scenario.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpus",
            Self::Memory => "mem",
            Self::Gpu => "gpus",
        }
    }
}

impl Amounts {
    /// Those that the line states, in a scenario's names and units.
    pub fn stated(&self) -> impl Iterator<Item = (&'static str, Scalar)> {
        let all = [
            (Resource::Cpu, self.cpu, 1),
            (Resource::Memory, self.memory, 1000),
            (Resource::Gpu, self.gpu, 1000),
        ];
        all.into_iter().filter_map(|(resource, amount, milli)| {
            Some((resource.name(), Scalar::from_milli(i64::from(amount?) * milli)))
        })
    }
}
