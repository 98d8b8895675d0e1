//! Whose waiting is to be explained.

use super::account::Account;
use super::waits::{Following, Waits};
use crate::input::Problem;
use crate::record::{Catalog, FrameworkId, JobId, KindId};
use crate::simulation::Outcome;

/// As the user names it. With nothing set, every framework.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    /// A framework with all its copies, or one copy.
    pub framework: Option<String>,
    /// The name of a table of jobs or of a trace, or else a job's number.
    pub job: Option<String>,
    /// A task's number within that one job.
    pub task: Option<u32>,
}

pub struct Selection {
    /// For each framework copy that is asked about, the name under which it is reported.
    names: Vec<Option<String>>,
    kind: Option<String>,
    job: Option<u64>,
    task: Option<u32>,
}

impl Subject {
    pub(super) fn resolve(&self, catalog: &Catalog) -> Result<Selection, Problem> {
        let groups = &catalog.framework_groups;
        let names = catalog.frameworks.iter().map(|entry| {
            let group = &groups[entry.group];
            match &self.framework {
                Some(name) => (name == group || *name == entry.name).then(|| name.clone()),
                None => Some(group.clone()),
            }
        });
        let names: Vec<_> = names.collect();
        if let Some(name) = &self.framework
            && names.iter().all(Option::is_none)
        {
            let problem = Problem::new(format!("the scenario has no framework `{name}`"));
            return Err(problem.suggest(name, groups.iter().map(String::as_str)));
        }
        let is_selected = |group| {
            let mut copies = catalog.frameworks.iter().zip(&names);
            copies.any(|(entry, name)| entry.group == group && name.is_some())
        };
        let kinds = catalog.kinds.iter();
        let kinds = kinds.filter(|kind| is_selected(kind.framework_group));
        let kinds: Vec<_> = kinds.map(|kind| kind.name.as_str()).collect();
        let (kind, job) = match self.job.as_deref().map(|job| (job, job.parse::<u64>())) {
            None => (None, None),
            Some((name, _)) if kinds.contains(&name) => (Some(name.to_owned()), None),
            Some((_, Ok(number))) => (None, Some(number)),
            Some((name, Err(_))) => {
                let message = format!("`{name}` is neither a job's number nor a table of jobs");
                return Err(Problem::new(message).suggest(name, kinds));
            }
        };
        if self.task.is_some() && job.is_none() {
            return Err(Problem::new("a task belongs to one job")
                .help("give `--job` the number that jobs.csv and tasks.csv have for it"));
        }
        Ok(Selection { names, kind, job, task: self.task })
    }
}

impl Selection {
    pub fn following(&self) -> Following {
        Following { jobs: self.job.map_or(0..0, |job| job..job.saturating_add(1)), task: self.task }
    }

    /// Whether this job is among those that were asked about.
    pub fn covers(
        &self,
        catalog: &Catalog,
        framework: FrameworkId,
        kind: KindId,
        job: JobId,
    ) -> bool {
        self.names[framework.index()].is_some()
            && self.kind.as_ref().is_none_or(|asked| *asked == catalog.kinds[kind.index()].name)
            && self.job.is_none_or(|asked| asked == job.number())
    }

    /// How many of these tasks of such a job count. Only a job's number reaches into the warm-up.
    pub fn count_tasks(&self, tasks: std::ops::Range<u32>, are_of_warmup: bool) -> u32 {
        match self.task {
            Some(task) => tasks.contains(&task).into(),
            None if are_of_warmup && self.job.is_none() => 0,
            None => tasks.len() as u32,
        }
    }

    /// The waiting that was asked about, under the names to report it by.
    pub fn accounts(
        &self,
        catalog: &Catalog,
        waits: &Waits,
        outcome: &Outcome,
    ) -> Result<Vec<(String, Account)>, Problem> {
        if let Some(job) = self.job {
            return Ok(vec![self.job_account(job, catalog, waits, outcome)?]);
        }
        let mut accounts = indexmap::IndexMap::<String, Account>::new();
        for (_, name, account) in self.copy_accounts(catalog, waits) {
            accounts.entry(name.to_owned()).or_default().merge(&account);
        }
        Ok(accounts.into_iter().collect())
    }

    /// The waiting of each framework copy that was asked about, with the name to report it by.
    pub fn copy_accounts(
        &self,
        catalog: &Catalog,
        waits: &Waits,
    ) -> Vec<(FrameworkId, &str, Account)> {
        let is_asked = |kind: KindId| {
            let name = &catalog.kinds[kind.index()].name;
            self.kind.as_ref().is_none_or(|asked| asked == name)
        };
        let has_kind = |group| {
            let mut kinds = catalog.kinds.iter().enumerate();
            self.kind.is_none()
                || kinds.any(|(index, kind)| {
                    kind.framework_group == group && is_asked(KindId::from_index(index))
                })
        };
        let mut accounts = Vec::new();
        for (index, name) in self.names.iter().enumerate() {
            let Some(name) = name.as_ref().filter(|_| has_kind(catalog.frameworks[index].group))
            else {
                continue;
            };
            let (id, mut sum) = (FrameworkId::from_index(index), Account::default());
            let own = waits.accounts.range((id, KindId(0))..=(id, KindId(u32::MAX)));
            own.filter(|((_, kind), _)| is_asked(*kind))
                .for_each(|(_, account)| sum.merge(account));
            accounts.push((id, name.as_str(), sum));
        }
        accounts
    }

    fn job_account(
        &self,
        job: u64,
        catalog: &Catalog,
        waits: &Waits,
        outcome: &Outcome,
    ) -> Result<(String, Account), Problem> {
        let mut sum = Account::default();
        waits.followed.values().for_each(|account| sum.merge(account));
        let Some(shape) = &sum.shape else {
            let jobs = outcome.summary["jobs"]["submitted"].as_u64().unwrap_or(0);
            let message = match self.task {
                _ if job >= jobs => format!("there is no job {job}: the run had {jobs}"),
                Some(task) => format!("job {job} queued no task {task}"),
                None => format!("job {job} queued no task"),
            };
            return Err(Problem::new(message)
                .help("jobs and tasks are numbered from 0, as in jobs.csv and tasks.csv"));
        };
        match self.names[shape.framework.index()].clone() {
            Some(name) => Ok((name, sum)),
            None => {
                let owner = &catalog.frameworks[shape.framework.index()].name;
                Err(Problem::new(format!("job {job} belongs to `{owner}`"))
                    .help("leave out `--framework`: jobs are numbered over the whole run"))
            }
        }
    }
}
