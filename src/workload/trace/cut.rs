//! Cutting a job that states its totals into tasks.

use smallvec::{SmallVec, smallvec};

use super::settings::{TaskWidth, TraceSettings, factor};
use crate::input::{Problem, Table};
use crate::workload::entry::Part;
use crate::workload::formats::RowKind;
use crate::workload::log::Log;
use crate::workload::units::{Amounts, CPUS, GPUS};

/// How many tasks there are of each size.
type Groups = SmallVec<[(f64, Amounts); 3]>;

#[derive(Clone, Copy, Debug)]
enum Size {
    Cpus(TaskWidth),
    Gpus(f64),
}

#[derive(Clone, Debug)]
pub struct Cutter {
    /// Without one, a row's amounts are those of each task.
    size: Option<Size>,
    is_wide: bool,
    task_factor: f64,
    has_whole_gpus: bool,
}

impl Cutter {
    /// `has_whole_gpus` says whether tasks ask for GPUs that cannot be shared.
    pub fn new(
        settings: &TraceSettings,
        log: &Log,
        has_whole_gpus: bool,
        table: &Table<'_>,
    ) -> Result<Self, Problem> {
        let (format, facts) = (log.source.format, &log.facts);
        let is_wide = format.rows == RowKind::Wide;
        let (key, size) = match (settings.cpus_per_task, settings.gpus_per_task) {
            (Some(_), Some(_)) => {
                let message = "both `cpus_per_task` and `gpus_per_task` say how to cut jobs";
                return Err(table.problem("gpus_per_task", message).help("remove one"));
            }
            (None, Some(gpus)) => ("gpus_per_task", Some(Size::Gpus(gpus.get().into()))),
            (width, None) => ("cpus_per_task", width.map(Size::Cpus)),
        };
        let refuse = |message: &str, help: &str| Err(table.problem(key, message).help(help));
        match size {
            Some(_) if format.rows == RowKind::Tasks => refuse(
                &format!("the rows of the format `{}` are tasks already", format.name),
                "to resize them, use `scale` or `resources`",
            ),
            Some(Size::Cpus(TaskWidth::Node)) if !is_wide && !facts.has_nodes() => refuse(
                "no row of this trace says how many nodes it had",
                "name that column, as in `columns = { nodes = \"hosts\" }`, or cut by a size, with a number here or in `gpus_per_task`",
            ),
            Some(Size::Cpus(TaskWidth::Cpus(_))) if !facts.has_cpus() => refuse(
                "this trace has no column `cpus` to cut by",
                "name one in `columns`, or use `gpus_per_task`",
            ),
            Some(Size::Gpus(_)) if !facts.has_gpus() => {
                refuse("no job of this trace has GPUs to cut by", "use `cpus_per_task`")
            }
            _ => Ok(Self {
                size: size.or(is_wide.then_some(Size::Cpus(TaskWidth::Cpus(1.0)))),
                is_wide,
                task_factor: factor(settings.scale.tasks),
                has_whole_gpus,
            }),
        }
    }

    /// Whether a job of totals stays whole because its row does not state its nodes.
    pub fn lacks_nodes(&self, part: &Part) -> bool {
        matches!(self.size, Some(Size::Cpus(TaskWidth::Node))) && part.nodes == 0 && !self.is_wide
    }

    /// What the job is measured by goes to full tasks and one for the rest; its other amounts follow.
    pub fn groups(&self, part: &Part) -> Groups {
        let Some((stated, each)) = self.measure(part) else {
            return smallvec![(self.scaled(part.count.into()), part.amounts)];
        };
        let (total, copies) = match self.is_wide {
            true => (self.scaled(stated), 1.0),
            false => (stated, self.scaled(part.count.into())),
        };
        let each = each.unwrap_or(total);
        let full = (total / each + 1e-9).floor();
        let sizes = [(full, each), (1.0, total - full * each)];
        let sizes = sizes.into_iter().enumerate().filter(|(index, (tasks, size))| {
            *tasks > 0.0 && (*size > 1e-6 || *index == 0 || full == 0.0)
        });
        let mut groups: Groups = sizes
            .map(|(_, (tasks, size))| (tasks, part.amounts.map(|amount| amount * size / stated)))
            .collect();
        let gpus = part.amounts[GPUS];
        let is_cut_by_gpus = matches!(self.size, Some(Size::Gpus(_)));
        if self.has_whole_gpus && gpus > 0.0 && gpus.fract() == 0.0 && !is_cut_by_gpus {
            groups = deal_gpus(&groups, (gpus * total / stated).ceil());
        }
        for (tasks, amounts) in &mut groups {
            *tasks *= copies;
            if part.lacks_cpus {
                amounts[CPUS] = part.amounts[CPUS];
            }
        }
        groups
    }

    /// How much the job has of what it is cut by, and how much of that a task has, if not all.
    fn measure(&self, part: &Part) -> Option<(f64, Option<f64>)> {
        let cpus = if part.lacks_cpus { 0.0 } else { part.amounts[CPUS] };
        let nodes = f64::from(part.nodes);
        let (stated, each) = match self.size? {
            Size::Gpus(each) => (part.amounts[GPUS], Some(each)),
            Size::Cpus(TaskWidth::Cpus(each)) => (cpus, Some(each)),
            Size::Cpus(TaskWidth::All) => (cpus, None),
            Size::Cpus(TaskWidth::Node) if nodes == 0.0 => (cpus, self.is_wide.then_some(1.0)),
            Size::Cpus(TaskWidth::Node) if cpus == 0.0 => (nodes, Some(1.0)),
            Size::Cpus(TaskWidth::Node) => (cpus, Some(cpus_a_node(cpus, nodes))),
        };
        (stated > 0.0).then_some((stated, each))
    }

    fn scaled(&self, count: f64) -> f64 {
        if self.task_factor == 1.0 {
            count
        } else {
            (count * self.task_factor - 1e-9).ceil().max(1.0)
        }
    }
}

/// Rounded up to a whole CPU, or to a thousandth if whole ones would leave a node without a task.
fn cpus_a_node(cpus: f64, nodes: f64) -> f64 {
    let whole = (cpus / nodes).ceil();
    if (cpus / whole).ceil() == nodes { whole } else { (cpus * 1000.0 / nodes).ceil() / 1000.0 }
}

/// Deals whole GPUs out to the tasks in turn, so that the job gets no more than it had.
fn deal_gpus(groups: &Groups, gpus: f64) -> Groups {
    let tasks: f64 = groups.iter().map(|(tasks, _)| tasks).sum();
    let (each, mut spare) = ((gpus / tasks).floor(), gpus % tasks);
    let mut dealt = SmallVec::new();
    for (tasks, mut amounts) in groups.iter().copied() {
        let favoured = spare.min(tasks);
        spare -= favoured;
        for (tasks, gpus) in [(favoured, each + 1.0), (tasks - favoured, each)] {
            amounts[GPUS] = gpus;
            dealt.extend((tasks > 0.0).then_some((tasks, amounts)));
        }
    }
    dealt
}
