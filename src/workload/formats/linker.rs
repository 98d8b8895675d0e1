//! Rows that are jobs of their own, and name the rows of their workflow that they wait for.
//!
//! The rows are sorted by workflow and id, each after a mark from every row that names it. So only
//! the rows of one workflow that have a parent or a child are in memory together.

use std::collections::BTreeSet;

use super::dependencies::{Task, in_order};
use crate::input::delimited::Fault;
use crate::input::{Problem, excerpt};
use crate::workload::entry::{Entry, Links, MOST_PARTS, span};
use crate::workload::log::Intake;
use crate::workload::source::{Source, Tally};
use crate::workload::spool::{Sorter, key_of};

/// The bit of a key that tells a row from the marks before it.
const ROW: u64 = 1;

/// What a row says of its place among others.
pub struct Ties<'a> {
    /// Without one, the whole trace is one workflow.
    pub workflow: Option<&'a str>,
    pub id: &'a str,
    pub parents: Vec<&'a str>,
    pub pause_seconds: f64,
}

/// The ids in a list such as `4 5`, `4&5` or `[4, 5]`. -1 stands for none.
pub fn ids(list: &str) -> Vec<&str> {
    let ids = list.split(|letter: char| letter.is_whitespace() || "&,;[]".contains(letter));
    ids.map(plain_id).filter(|id| !["", "-1"].contains(id)).collect()
}

/// Exporters write whole numbers as `12.0`.
fn plain_id(id: &str) -> &str {
    let whole = id.split_once('.').filter(|(_, decimals)| decimals.bytes().all(|at| at == b'0'));
    whole.map_or(id, |(whole, _)| whole)
}

pub struct Linker {
    /// Whether jobs wait for their parents. If not, the links are only counted.
    is_followed: bool,
    sorter: Sorter,
    /// The last row's workflow, and its key.
    workflow: Option<(String, u64)>,
    named_parents: u64,
    /// How many jobs have been given a number.
    linked_jobs: u64,
    /// The first parent that is named, but has no row.
    first_unknown: Option<Problem>,
}

impl Linker {
    pub fn new(is_followed: bool) -> Self {
        Self {
            is_followed,
            sorter: Sorter::new(),
            workflow: None,
            named_parents: 0,
            linked_jobs: 0,
            first_unknown: None,
        }
    }

    /// Takes a row, usable or not, and gives back its fault.
    pub fn take(
        &mut self,
        ties: &Ties<'_>,
        mut outcome: Result<Entry, Fault>,
        intake: &mut Intake,
        tally: &mut Tally,
    ) -> Result<(), Fault> {
        self.named_parents += ties.parents.len() as u64;
        let workflow = ties.workflow.map_or(Ok(0), |name| self.workflow_key(plain_id(name)))?;
        if !self.is_followed {
            let entry = outcome?;
            tally.altered.add("dependencies_ignored", (!ties.parents.is_empty()).into());
            return Ok(intake.push(&entry)?);
        }
        for parent in &ties.parents {
            self.sorter.push((workflow, key_of(parent).0 & !ROW), |_| ())?;
        }
        if let (Ok(entry), false) = (&mut outcome, ties.parents.is_empty()) {
            let pause = span(ties.pause_seconds.max(0.0))?;
            entry.links = Some(Links { pause, ..Links::default() });
        }
        let id = plain_id(ties.id);
        self.sorter.push((workflow, key_of(id).0 | ROW), |bytes| {
            Task::pack(id, &ties.parents, tally.rows, outcome.as_ref().ok(), bytes);
        })?;
        outcome.map(drop)
    }

    /// A new workflow leaves a mark, so that it is counted whatever becomes of its rows.
    fn workflow_key(&mut self, name: &str) -> Result<u64, Problem> {
        if let Some((_, key)) = self.workflow.as_ref().filter(|(last, _)| last == name) {
            return Ok(*key);
        }
        let (key, _) = key_of(name);
        self.workflow = Some((name.into(), key));
        self.sorter.push((key, 0), |_| ()).map(|()| key)
    }

    /// Hands over the jobs that were held back.
    pub fn finish(
        mut self,
        source: &Source,
        intake: &mut Intake,
        tally: &mut Tally,
    ) -> Result<(), Problem> {
        let mut records = std::mem::replace(&mut self.sorter, Sorter::new()).finish()?.reader();
        let (mut current, mut marked, mut linked) = (None, None, Vec::new());
        let mut workflows = 0_u64;
        while let Some(((workflow, id), mut record)) = records.next_record()? {
            if current.replace(workflow) != Some(workflow) {
                self.submit(std::mem::take(&mut linked), intake, tally)?;
                workflows += 1;
            }
            if id & ROW == 0 {
                marked = Some((workflow, id | ROW));
                continue;
            }
            let task = Task::unpack(&mut record);
            if marked != Some((workflow, id)) && task.parents.is_empty() {
                task.entry.map_or(Ok(()), |entry| intake.push_ranked(&entry, task.row))?;
            } else if linked.len() < MOST_PARTS {
                linked.push(task);
            } else {
                let message =
                    format!("a workflow has over {MOST_PARTS} rows with dependencies, the limit");
                let problem = Problem::new(message).help("set `dependencies = false`");
                return Err(source.locate(problem));
            }
        }
        self.submit(linked, intake, tally)?;
        tally.warnings.extend(self.first_unknown.map(|problem| source.locate(problem)));
        if self.workflow.is_some() {
            tally.set_extra("workflows", workflows);
        }
        if self.workflow.is_some() || self.named_parents > 0 {
            tally.set_extra("dependencies", self.named_parents);
        }
        Ok(())
    }

    /// Numbers the jobs of one workflow, and ranks each after its parents in time order.
    fn submit(
        &mut self,
        mut tasks: Vec<Task>,
        intake: &mut Intake,
        tally: &mut Tally,
    ) -> Result<(), Problem> {
        tasks.sort_by_key(|task| task.row);
        self.first_unknown = self.first_unknown.take().or_else(|| unknown_parent(&tasks));
        let mut jobs = in_order(tasks, &mut tally.altered);
        let families = families(&jobs);
        let mut children = vec![0; jobs.len()];
        let named = jobs.iter().flat_map(|(_, job)| &job.parts[0].after);
        named.for_each(|parent| children[*parent as usize] += 1);
        for index in 0..jobs.len() {
            let (earlier, later) = jobs.split_at_mut(index);
            let (rank, job) = &mut later[0];
            let parents = std::mem::take(&mut job.parts[0].after);
            intake.saw_submit(job.submit);
            for (parent_rank, parent) in parents.iter().map(|parent| &earlier[*parent as usize]) {
                (job.submit, *rank) = (job.submit, *rank).max((parent.submit, *parent_rank));
            }
            job.links = Some(Links {
                number: self.linked_jobs + index as u64,
                family: families[index],
                children: children[index],
                pause: job.links.as_ref().map(|links| links.pause).unwrap_or_default(),
                parents: parents.iter().map(|at| self.linked_jobs + u64::from(*at)).collect(),
            });
            intake.push_ranked(job, *rank)?;
        }
        self.linked_jobs += jobs.len() as u64;
        Ok(())
    }
}

/// A warning of the first of a workflow's rows that names a parent which is not among them.
fn unknown_parent(tasks: &[Task]) -> Option<Problem> {
    let known: BTreeSet<_> = tasks.iter().map(|task| &task.name).collect();
    let (child, parent) = tasks.iter().filter(|task| task.entry.is_some()).find_map(|task| {
        Some((&task.name, task.parents.iter().find(|parent| !known.contains(parent))?))
    })?;
    let (child, parent) = (excerpt(child), excerpt(parent));
    let problem = Problem::new(format!(
        "job `{child}` waits for `{parent}`, which its workflow does not have"
    ))
    .note("such a parent is not waited for, and its children count as `missing_parent`")
    .help(
        "check that no part of the trace is missing, and that ids have no marks between thousands",
    );
    Some(problem.warning())
}

/// For each job, a key that it shares with all that dependencies connect it to. The key does not
/// depend on the order of the rows.
fn families(jobs: &[(u64, Entry)]) -> Vec<u64> {
    let key = |job: &Entry| key_of(&job.label).0.wrapping_add(job.submit.as_micros());
    let keys: Vec<u64> = jobs.iter().map(|(_, job)| key(job)).collect();
    // A union-find forest, in which the job of the lowest key is the root.
    let mut above: Vec<usize> = (0..jobs.len()).collect();
    let root_of = |above: &mut Vec<usize>, mut job: usize| {
        while above[job] != job {
            above[job] = above[above[job]];
            job = above[job];
        }
        job
    };
    for (child, (_, job)) in jobs.iter().enumerate() {
        for parent in &job.parts[0].after {
            let mut roots = [child, *parent as usize].map(|job| root_of(&mut above, job));
            roots.sort_by_key(|root| keys[*root]);
            above[roots[1]] = roots[0];
        }
    }
    (0..jobs.len()).map(|job| keys[root_of(&mut above, job)]).collect()
}
