//! The `scheduler` key, and the `[schedulers.NAME]` tables.

use schemars::JsonSchema;
use serde::Deserialize;

use super::load::Loader;
use crate::input::Table;
use crate::schedulers::MakeScheduler;

const MESOS: &str = "mesos";

/// The key that all `[schedulers.NAME]` tables share.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SchedulerSettings {
    /// The kind of scheduler. Default: the table's name.
    kind: Option<String>,
}

/// The chosen scheduler, if it places tasks without offers.
pub struct SchedulerPlan {
    pub name: String,
    pub make: MakeScheduler,
}

impl Loader<'_> {
    /// Checks every table, and gives the one that `scheduler` names.
    pub fn read_schedulers(
        &mut self,
        root: &Table<'_>,
        chosen: Option<&str>,
    ) -> Option<SchedulerPlan> {
        let chosen = chosen.unwrap_or(MESOS);
        let mut tables = root.named("schedulers", &mut self.problems);
        if tables.iter().all(|(name, _)| name != chosen) {
            let known: Vec<_> =
                self.kinds().chain(tables.iter().map(|(name, _)| name.as_str())).collect();
            if self.kinds().any(|kind| kind == chosen) {
                let none = &mut Default::default();
                tables.push((chosen.into(), root.child("schedulers", none).child(chosen, none)));
            } else {
                let problem =
                    root.problem("scheduler", format!("there is no scheduler named `{chosen}`"));
                let problem = problem.suggest(chosen, known);
                self.problems.push(problem);
            }
        }
        let mut plan = None;
        for (name, table) in tables {
            let make = self.read_scheduler(&name, &table).filter(|_| name == chosen);
            plan = plan.or(make.map(|make| SchedulerPlan { name, make }));
        }
        plan
    }

    fn kinds(&self) -> impl Iterator<Item = &str> {
        [MESOS].into_iter().chain(self.registry.schedulers().map(|kind| kind.name.as_str()))
    }

    fn read_scheduler(&mut self, name: &str, table: &Table<'_>) -> Option<MakeScheduler> {
        let SchedulerSettings { kind: stated } = table.read(&mut self.problems)?;
        let wanted = stated.as_deref().unwrap_or(name);
        let kind = self.registry.schedulers().find(|kind| kind.name == wanted);
        if kind.is_none() && wanted != MESOS {
            let key = if stated.is_some() { "kind" } else { "" };
            let problem =
                table.problem(key, format!("there is no kind of scheduler named `{wanted}`"));
            let problem = problem.suggest(wanted, self.kinds());
            self.problems.push(problem);
            return None;
        }
        let make = kind.and_then(|kind| (kind.prepare)(table, &mut self.problems));
        table.finish(&mut self.problems);
        make
    }
}
