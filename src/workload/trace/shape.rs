//! From the rows of a job to stages of tasks.

use smallvec::SmallVec;

use super::cut::Cutter;
use super::settings::{TraceSettings, factor};
use crate::input::{Problem, Table};
use crate::resources::{Resources, Scalar};
use crate::workload::entry::Part;
use crate::workload::formats::RowKind;
use crate::workload::job::{Durations, MOST_TASKS, Stage};
use crate::workload::log::Log;
use crate::workload::source::{Counts, FileSettings};
use crate::workload::units::{Amounts, GPUS, GpuFractions, MEM, NAMES, Units};

/// The settings that bear on one job at a time.
#[derive(Clone, Debug)]
pub struct Shaper {
    pub units: Units,
    /// On each task's amounts: the unit, the scale, and zero for what is not requested.
    factors: Amounts,
    cutter: Cutter,
    duration_factor: f64,
    besides: Resources,
    wants_memory: bool,
}

impl Shaper {
    pub fn new(
        files: &FileSettings,
        settings: &TraceSettings,
        log: &Log,
        table: &Table<'_>,
    ) -> Result<Self, Problem> {
        let format = log.source.format;
        let units = Units::new(
            format,
            files.largest_machine.as_ref(),
            settings.gpu_fractions.unwrap_or_default(),
            table,
        )?;
        let besides = settings.resources.clone().unwrap_or_default();
        let scale = settings.scale;
        let mut factors = [scale.cpus, scale.mem, scale.gpus, scale.disk].map(factor);
        for (index, factor) in factors.iter_mut().enumerate() {
            let is_requested = match &settings.request {
                Some(names) => names.iter().any(|name| *name as usize == index),
                None => format.requested.contains(&index),
            };
            let is_replaced = besides.entries().any(|entry| entry.name == NAMES[index]);
            *factor =
                if is_requested && !is_replaced { *factor * units.factors[index] } else { 0.0 };
        }
        let has_whole_gpus = factors[GPUS] > 0.0 && units.gpu_fractions == GpuFractions::RoundUp;
        Ok(Self {
            units,
            factors,
            cutter: Cutter::new(settings, log, has_whole_gpus, table)?,
            duration_factor: factor(scale.durations),
            besides,
            wants_memory: format.rows == RowKind::Wide && factors[MEM] > 0.0,
        })
    }

    pub fn duration_factor(&self) -> f64 {
        self.duration_factor
    }

    /// Counts the rows that it has to alter. The error says what is too large.
    pub fn stages(
        &self,
        parts: &[Part],
        altered: &mut Counts,
    ) -> Result<SmallVec<[Stage; 1]>, String> {
        let is_graph = parts.iter().any(|part| !part.after.is_empty());
        let (mut stages, mut total) = (SmallVec::<[Stage; 1]>::new(), 0.0);
        for part in parts {
            let mut reasons = SmallVec::<[&'static str; 2]>::new();
            reasons.extend(
                (self.wants_memory && part.amounts[MEM] == 0.0).then_some("memory_unknown"),
            );
            reasons.extend(self.cutter.lacks_nodes(part).then_some("nodes_unknown"));
            for (tasks, amounts) in self.cutter.groups(part) {
                total += tasks;
                if total > MOST_TASKS.into() {
                    return Err(format!("it has more tasks than the limit of {MOST_TASKS}"));
                }
                let resources = self.resources(amounts, |reason| {
                    reasons.extend((!reasons.contains(&reason)).then_some(reason))
                })?;
                let durations = Durations::Same(part.duration.scaled(self.duration_factor));
                let stage =
                    Stage { tasks: tasks as u32, resources, durations, after: part.after.clone() };
                match stages.last_mut() {
                    Some(last)
                        if !is_graph && stage.tasks == 1 && last.resources == stage.resources =>
                    {
                        absorb(last, &stage)
                    }
                    _ => stages.push(stage),
                }
            }
            reasons.into_iter().for_each(|reason| altered.add(reason, 1));
        }
        Ok(stages)
    }

    fn resources(
        &self,
        amounts: Amounts,
        mut altered: impl FnMut(&'static str),
    ) -> Result<Resources, String> {
        let amounts = std::array::from_fn(|index| amounts[index] * self.factors[index]);
        let mut resources = self.units.resources(amounts, &mut altered)?;
        resources += &self.besides;
        // Mesos refuses a task that asks for nothing.
        if resources.is_empty() {
            altered("given_least_cpus");
            resources.set_scalar("cpus", Scalar::from_milli(1));
        }
        Ok(resources)
    }
}

/// Adds a stage of one task to another of the same size.
fn absorb(stage: &mut Stage, single: &Stage) {
    if stage.durations != single.durations {
        if let Durations::Same(duration) = stage.durations {
            stage.durations = Durations::Each(vec![duration; stage.tasks as usize]);
        }
        if let Durations::Each(durations) = &mut stage.durations {
            durations.extend(single.durations.get(0));
        }
    }
    stage.tasks += 1;
}
