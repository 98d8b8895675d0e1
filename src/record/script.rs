//! Streams of records written out one by one, for the tests of observers.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::*;
use crate::engine::{Duration, Time};
use crate::resources::Resources;

pub fn seconds(seconds: u64) -> Time {
    Time::ZERO + Duration::from_secs(seconds)
}

pub fn resources(text: &str) -> Resources {
    text.parse().unwrap()
}

/// Four agents `node-N`, and frameworks given as (name, role), each with one kind of job, `work`.
pub fn catalog(frameworks: &[(&str, &str)]) -> Arc<Catalog> {
    let mut catalog = Catalog { agent_groups: vec!["node".into()], ..Catalog::default() };
    catalog
        .agents
        .extend((0..4).map(|index| AgentEntry { name: format!("node-{index}"), group: 0 }));
    for (group, &(name, path)) in frameworks.iter().enumerate() {
        let mut parent = None;
        for end in path.match_indices('/').map(|(end, _)| end).chain([path.len()]) {
            let known = catalog.roles.iter().position(|role| role.name == path[..end]);
            parent = Some(RoleId::from_index(known.unwrap_or_else(|| {
                catalog.roles.push(RoleEntry { name: path[..end].into(), parent });
                catalog.roles.len() - 1
            })));
        }
        catalog.frameworks.push(FrameworkEntry { name: name.into(), group, role: parent.unwrap() });
        catalog.framework_groups.push(name.into());
        catalog.kinds.push(KindEntry { name: "work".into(), framework_group: group });
    }
    Arc::new(catalog)
}

/// Tells an observer a story, with the holds that go with its tasks.
pub struct Script<O> {
    pub observer: O,
    pub now: Time,
    catalog: Arc<Catalog>,
    /// The framework, the request and the submission of each job.
    jobs: Vec<(u32, Resources, Time)>,
    times_alone: Vec<Option<Duration>>,
    tasks: BTreeMap<(JobId, u32), TaskLife>,
}

#[derive(Clone)]
struct TaskLife {
    attempt: u32,
    queued: Time,
    wait: Wait,
    running: Option<(u32, Time, Resources)>,
}

impl<O: Observer> Script<O> {
    pub fn new(catalog: Arc<Catalog>, observer: impl FnOnce(Arc<Catalog>) -> O) -> Self {
        let observer = observer(Arc::clone(&catalog));
        Self {
            observer,
            now: Time::ZERO,
            catalog,
            jobs: Vec::new(),
            times_alone: Vec::new(),
            tasks: BTreeMap::new(),
        }
    }

    pub fn at(&mut self, time: u64) -> &mut Self {
        self.now = seconds(time);
        self
    }

    pub fn emit(&mut self, record: Record<'_>) -> &mut Self {
        self.observer.observe(self.now, &record);
        self
    }

    pub fn role(&self, name: &str) -> RoleId {
        RoleId::from_index(self.catalog.roles.iter().position(|role| role.name == name).unwrap())
    }

    pub fn weight(&mut self, role: &str, weight: f64) -> &mut Self {
        self.emit(Record::WeightSet { role: self.role(role), weight })
    }

    pub fn agent(&mut self, agent: u32, total: &str) -> &mut Self {
        self.emit(Record::AgentChanged { agent: AgentId(agent), total: Some(&resources(total)) })
    }

    pub fn leave(&mut self, agent: u32) -> &mut Self {
        self.emit(Record::AgentChanged { agent: AgentId(agent), total: None })
    }

    pub fn take(&mut self, state: HoldState, framework: u32, agent: u32, text: &str) -> &mut Self {
        self.emit(Record::Taken(self.hold(state, framework, agent, &resources(text))))
    }

    pub fn release(
        &mut self,
        state: HoldState,
        framework: u32,
        agent: u32,
        text: &str,
    ) -> &mut Self {
        self.emit(Record::Released(self.hold(state, framework, agent, &resources(text))))
    }

    fn hold<'a>(
        &self,
        state: HoldState,
        framework: u32,
        agent: u32,
        resources: &'a Resources,
    ) -> Hold<'a> {
        let role = self.catalog.frameworks[framework as usize].role;
        Hold { state, framework: FrameworkId(framework), role, agent: AgentId(agent), resources }
    }

    /// A job whose tasks all wait from now, and take so many seconds each or for ever.
    pub fn submit(
        &mut self,
        framework: u32,
        tasks: u32,
        request: &str,
        each: Option<u64>,
    ) -> JobId {
        let (job, request) = (JobId(self.jobs.len() as u64), resources(request));
        let time_alone = each.map(Duration::from_secs);
        let role = self.catalog.frameworks[framework as usize].role;
        let (kind, label) = (KindId(framework), None);
        self.emit(Record::JobSubmitted {
            job,
            framework: FrameworkId(framework),
            role,
            kind,
            label,
            tasks,
            time_alone,
        });
        let work = time_alone.map(|each| each.times(tasks.into()));
        self.emit(Record::TasksQueued {
            job,
            first: 0,
            count: tasks,
            resources: &request,
            firm: true,
            work,
        });
        self.times_alone.push(time_alone);
        self.jobs.push((framework, request, self.now));
        job
    }

    pub fn start(&mut self, job: JobId, tasks: std::ops::Range<u32>, agent: u32) -> &mut Self {
        let request = self.jobs[job.0 as usize].1.clone();
        tasks.fold(self, |script, task| script.start_on(job, task, agent, request.clone()))
    }

    pub fn start_on(
        &mut self,
        job: JobId,
        task: u32,
        agent: u32,
        resources: Resources,
    ) -> &mut Self {
        self.emit(Record::Taken(self.hold(
            HoldState::Used,
            self.jobs[job.0 as usize].0,
            agent,
            &resources,
        )));
        let now = self.now;
        let life = self.life(job, task);
        life.running = Some((agent, now, resources.clone()));
        let (agent, wait) = (AgentId(agent), life.wait);
        self.emit(Record::TaskStarted { job, task, agent, resources: &resources, wait })
    }

    fn life(&mut self, job: JobId, task: u32) -> &mut TaskLife {
        let queued = self.jobs[job.0 as usize].2;
        let wait = Wait { since: queued, is_first: true };
        self.tasks.entry((job, task)).or_insert(TaskLife {
            attempt: 1,
            queued,
            wait,
            running: None,
        })
    }

    fn emit_attempt(
        &mut self,
        (job, task): (JobId, u32),
        record: impl for<'a> FnOnce(&'a Attempt<'a>) -> Record<'a>,
    ) -> &mut Self {
        let (framework, request, _) = self.jobs[job.0 as usize].clone();
        let TaskLife { attempt: number, queued, wait, running } = self.life(job, task).clone();
        let run = running.as_ref().map(|(agent, started, resources)| Run {
            agent: AgentId(*agent),
            started: *started,
            resources,
        });
        let (framework, kind, request) = (FrameworkId(framework), KindId(framework), &request);
        self.emit(record(&Attempt {
            job,
            task,
            number,
            framework,
            kind,
            request,
            queued,
            wait,
            run,
        }))
    }

    /// The end of its job or, unless `dropped`, of the run finds this task unfinished.
    pub fn abandon(&mut self, job: JobId, task: u32, dropped: bool) -> &mut Self {
        self.emit_attempt((job, task), |attempt| Record::TasksUnfinished {
            attempt,
            count: 1,
            dropped,
        })
    }

    /// With `lost` seconds given, the task waits again.
    pub fn stop(
        &mut self,
        job: JobId,
        task: u32,
        outcome: TaskOutcome,
        lost: Option<u64>,
    ) -> &mut Self {
        if let Some((agent, _, held)) = self.life(job, task).running.clone() {
            self.emit(Record::Released(self.hold(
                HoldState::Used,
                self.jobs[job.0 as usize].0,
                agent,
                &held,
            )));
        }
        let (requeued, lost) = (lost.is_some(), Duration::from_secs(lost.unwrap_or(0)));
        self.emit_attempt((job, task), |attempt| Record::TaskStopped {
            attempt,
            outcome,
            requeued,
            lost,
        });
        let now = self.now;
        let life = self.life(job, task);
        (life.attempt, life.queued) = (life.attempt + 1, now);
        if life.running.take().is_some() {
            life.wait = Wait { since: now, is_first: false };
        }
        self
    }

    pub fn finish(&mut self, job: JobId, task: u32) -> &mut Self {
        self.stop(job, task, TaskOutcome::Finished, None)
    }

    pub fn end(&mut self, job: JobId, outcome: JobOutcome) -> &mut Self {
        self.emit(Record::JobEnded { job, outcome, time_alone: self.times_alone[job.0 as usize] })
    }
}
