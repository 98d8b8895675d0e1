//! What `run.json` says of where a result came from.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::registry::OwnPart;

/// What is needed to repeat a run, and to know that the repeat was the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunInfo {
    pub format: u64,
    /// Of offersim.
    pub version: String,
    pub name: String,
    pub seed: u64,
    pub digest: String,
    /// The command line that repeats the run.
    pub command: String,
    pub inputs: Vec<InputFile>,
    /// The user's own models and metrics.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<OwnPart>,
    /// By trace, what was read, skipped and altered.
    pub traces: Map<String, Value>,
}

/// The format and version are this build's.
impl Default for RunInfo {
    fn default() -> Self {
        Self {
            format: super::FORMAT,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            name: String::new(),
            seed: 0,
            digest: String::new(),
            command: String::new(),
            inputs: Vec::new(),
            models: Vec::new(),
            traces: Map::new(),
        }
    }
}

/// A file that the run read.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct InputFile {
    /// From the result folder. Version 0.1.0 wrote only the name of a data file.
    pub path: String,
    pub sha256: String,
}
