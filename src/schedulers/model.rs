//! A kind of scheduler as the registry holds it: how to read its settings and make instances.

use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;

use super::Scheduler;
use crate::input::{Problems, Table};

/// Makes a scheduler with the settings of one `[schedulers.NAME]` table.
pub type MakeScheduler = Arc<dyn Fn() -> Box<dyn Scheduler> + Send + Sync>;
type Prepare = dyn Fn(&Table<'_>, &mut Problems) -> Option<MakeScheduler> + Send + Sync;

/// A value of a scheduler's `kind`.
#[derive(Clone)]
pub struct SchedulerKind {
    pub name: String,
    pub prepare: Arc<Prepare>,
    /// The schema of its keys, if it is shipped.
    pub schema: Option<fn(&mut SchemaGenerator) -> Schema>,
}

impl SchedulerKind {
    pub fn new<S, T>(name: &str, make: impl Fn(&S) -> T + Send + Sync + 'static) -> Self
    where
        S: DeserializeOwned + Send + Sync + 'static,
        T: Scheduler + 'static,
    {
        let make = Arc::new(make);
        let prepare = move |table: &Table<'_>, problems: &mut Problems| {
            let (settings, make) = (table.read::<S>(problems)?, make.clone());
            Some(Arc::new(move || Box::new(make(&settings)) as Box<dyn Scheduler>) as MakeScheduler)
        };
        Self { name: name.into(), prepare: Arc::new(prepare), schema: None }
    }

    pub fn builtin<S, T>(name: &str, make: fn(&S) -> T) -> Self
    where
        S: DeserializeOwned + JsonSchema + Send + Sync + 'static,
        T: Scheduler + 'static,
    {
        Self { schema: Some(S::json_schema), ..Self::new(name, make) }
    }
}
