//! The `[traces.NAME]` tables.

mod misfits;

use std::sync::Arc;

use super::frameworks::Group;
use super::load::Loader;
use super::{SourcePlan, Supply};
use crate::input::Table;
use crate::record::{FrameworkId, KindEntry, KindId};
use crate::resources::{Resources, Revocable, Scalar};
use crate::work::{Constraint, JobKind, Test};
use crate::workload::{Trace, TraceSettings};
use misfits::Misfits;

impl Loader<'_> {
    /// Pairs each trace with the index of the framework table that it feeds.
    pub fn assign_traces<'document>(
        &mut self,
        root: &Table<'document>,
        frameworks: &[String],
    ) -> Vec<(usize, String, Table<'document>)> {
        let tables = root.named("traces", &mut self.problems);
        let assign = |(name, table): (String, Table<'document>)| {
            let owner = match table.get::<String>("framework", &mut self.problems) {
                None if table.has("framework") => return None,
                None if frameworks.len() == 1 => Ok(0),
                None => Err(table
                    .problem("framework", "the trace does not say which framework runs it")
                    .help("add `framework = \"NAME\"`, and a `[frameworks.NAME]` table")),
                Some(owner) => {
                    frameworks.iter().position(|other| *other == owner).ok_or_else(|| {
                        table
                            .problem(
                                "framework",
                                format!("there is no `[frameworks.{owner}]` table"),
                            )
                            .suggest(&owner, frameworks.iter().map(String::as_str))
                    })
                }
            };
            Some((owner.map_err(|problem| self.problems.push(problem)).ok()?, name, table))
        };
        tables.into_iter().filter_map(assign).collect()
    }

    pub fn read_trace(
        &mut self,
        group: &mut Group<'_>,
        copies: &[FrameworkId],
        name: &str,
        table: &Table<'_>,
    ) {
        let files = table.read(&mut self.problems);
        let settings: Option<TraceSettings> = table.read(&mut self.problems);
        let (Some(kind), Some(files), Some(settings)) =
            (self.read_kind(group, name, table), files, settings)
        else {
            return;
        };
        self.note_use_under(table, &["resources"]);
        let (seed, keeps_user) = (self.seed, !self.makes_offers);
        let trace = match Trace::open(&files, &settings, table, seed, &self.capacity, keeps_user) {
            Ok(trace) => trace,
            Err(problems) => return self.problems.extend(problems),
        };
        self.problems.extend(trace.warnings().iter().cloned());
        self.warn_of_early_end(table, &trace, &settings);
        self.reports.push((table.path(), trace.report()));
        let frameworks: Vec<_> = if table.has("split_by") {
            trace.split_values().iter().map_while(|value| self.split_copy(group, value)).collect()
        } else if copies.len() > 1 {
            return self.error(
                table,
                "framework",
                format!("`{}` has several copies, and the trace is not split", group.name),
                "use `split_by` in place of `count`",
            );
        } else {
            copies.to_vec()
        };
        let mut request = Resources::default();
        request.set_scalar("gpus", Scalar::from_f64(f64::from(u8::from(trace.uses_gpus()))));
        frameworks
            .iter()
            .for_each(|&framework| self.imply_capabilities(framework, &request, &kind.rules));
        let targets: Vec<_> = frameworks
            .iter()
            .map_while(|&framework| {
                Some((framework, self.role_of_job(table, framework, &kind.rules)?))
            })
            .collect();
        if targets.is_empty() {
            return;
        }
        let mut misfits = Misfits::default();
        for (models, trace) in trace.by_gpu_models() {
            let kind = match &settings.gpu_model_attribute {
                Some(on) if !models.is_empty() => self.kind_with_models(group, &kind, on, models),
                _ => kind.clone(),
            };
            // Revocable resources may exceed what an agent has.
            let revocable = kind.rules.revocable.unwrap_or(group.settings.revocable);
            if revocable == Revocable::Never && !self.agents.is_empty() {
                misfits.add(&trace, &kind.rules, &self.agents);
            }
            self.sources.push(SourcePlan {
                kind,
                targets: targets.clone(),
                supply: Supply::Traced(Box::new(trace)),
                submission: Arc::default(),
                after: Vec::new(),
                places: Vec::new(),
            });
        }
        self.problems.extend(misfits.warning(table));
    }

    fn warn_of_early_end(&mut self, table: &Table<'_>, trace: &Trace, settings: &TraceSettings) {
        let Some(end) = self.duration.filter(|end| trace.ends_well_before(*end)) else {
            return;
        };
        let (last, end) = (trace.span().as_secs_f64(), end.as_secs_f64());
        let message = format!(
            "the trace's arrivals end early, at {last:.0} s of a run of {end:.0} s, so the last {:.0}% dilutes every average",
            100.0 * (end - last) / end
        );
        let help = "shorten `duration`, or replay more of the trace";
        match settings.scales_gaps_to_load() {
            true => self.warning(table, "load", message, format!("`load` changes the gaps between jobs, and with them the trace's length; set `load_by = \"resampling\"`, {help}")),
            false => self.warning(table, "path", message, help),
        }
    }

    /// Constraints belong to a kind of job, so each choice of GPU models makes a kind of its own.
    fn kind_with_models(
        &mut self,
        group: &Group<'_>,
        kind: &JobKind,
        attribute: &str,
        models: Vec<String>,
    ) -> Arc<JobKind> {
        let id = KindId::from_index(self.catalog.kinds.len());
        let name = format!("{}-{}", kind.name, models.join("|"));
        self.catalog.kinds.push(KindEntry { name: name.clone(), framework_group: group.index });
        let mut rules = kind.rules.clone();
        let test = Test::Among { values: models, negated: false };
        rules.constraints.push(Constraint { on: attribute.into(), test });
        Arc::new(JobKind { id, name, rules, model_settings: kind.model_settings.clone() })
    }
}
