//! Bringing jobs to their frameworks: open streams, closed loops, and jobs that wait for others.

mod dependencies;

use std::collections::BTreeMap;

use super::{Simulation, Timer};
use crate::engine::{Duration, KeyedRandom, Stream, Time};
use crate::frameworks::Submission;
use crate::input::Problem;
use crate::record::{AgentId, FrameworkId, JobId, KindId};
use crate::resources::Resources;
use crate::scenario::{Scenario, SourcePlan, Supply};
use crate::work::JobSize;
use crate::workload::{Generator, Job, TracedJob};
use dependencies::{Dependencies, Key};

pub struct Arrivals {
    sources: Vec<Source>,
    /// The generated sources that others wait for, or that loop.
    watched: BTreeMap<(FrameworkId, KindId), usize>,
    /// The submitted jobs of traces that others wait for, each with its source.
    parents: BTreeMap<JobId, (usize, Key)>,
    /// Timers that will submit a job, and the latest of them.
    due: u64,
    pub due_until: Time,
    /// No job is submitted from this time on.
    end: Time,
    pub has_had_finite_job: bool,
}

struct Source {
    jobs: Jobs,
    next: Option<TracedJob>,
    dependencies: Dependencies,
    /// Whether its next job is due, and waits for other jobs to end.
    is_held: bool,
    submitted: u64,
    ended: u64,
    /// The jobs of a closed loop that have been cued.
    cued: u64,
    draws: Stream,
    draw_key: u64,
}

enum Jobs {
    Generated(Box<Generator>),
    Traced(Box<dyn Iterator<Item = Result<TracedJob, Problem>>>),
}

impl Arrivals {
    pub fn new(scenario: &Scenario) -> Self {
        let end = scenario.run.duration.map(|duration| Time::ZERO + duration);
        let mut watched = BTreeMap::new();
        let source = |(index, plan): (usize, &SourcePlan)| {
            let framework = plan.targets[0].0;
            let name =
                [scenario.catalog.frameworks[framework.index()].name.as_str(), &plan.kind.name];
            let jobs = match &plan.supply {
                Supply::Generated(settings) => {
                    watched.insert((framework, plan.kind.id), index);
                    Jobs::Generated(Box::new(Generator::new(
                        settings,
                        scenario.seed(),
                        &name,
                        &scenario.capacity,
                        end,
                    )))
                }
                Supply::Traced(trace) => Jobs::Traced(trace.jobs()),
            };
            let mut draws = Stream::new(scenario.seed(), &["submissions", name[0], name[1]]);
            Source {
                jobs,
                next: None,
                dependencies: Dependencies::default(),
                is_held: false,
                submitted: 0,
                ended: 0,
                cued: 0,
                draw_key: draws.bits(),
                draws,
            }
        };
        let sources = scenario.sources.iter().enumerate().map(source).collect();
        Self {
            sources,
            watched,
            parents: BTreeMap::new(),
            due: 0,
            due_until: Time::ZERO,
            end: end.unwrap_or(Time::NEVER),
            has_had_finite_job: false,
        }
    }

    /// Whether any job is still to come by itself.
    pub fn are_due(&self) -> bool {
        self.due > 0
    }
}

impl Simulation<'_> {
    pub(super) fn start_arrivals(&mut self) -> Result<(), Problem> {
        for (index, plan) in self.scenario.sources.iter().enumerate() {
            if let (Some(concurrent), Supply::Generated(settings)) =
                (plan.submission.concurrent, &plan.supply)
            {
                (0..concurrent).for_each(|_| self.cue_in_loop(index, settings.at));
                continue;
            }
            if !plan.places.is_empty()
                && let Some(TracedJob { job, .. }) = self.pull(index)?
            {
                self.submit_placed(index, job, &plan.places)?;
            }
            self.cue_next(index)?;
        }
        Ok(())
    }

    fn pull(&mut self, index: usize) -> Result<Option<TracedJob>, Problem> {
        match &mut self.arrivals.sources[index].jobs {
            Jobs::Generated(generator) => {
                Ok(generator.next().map(|job| TracedJob { job, links: None, copy: 0 }))
            }
            Jobs::Traced(jobs) => jobs.next().transpose(),
        }
    }

    fn cue_next(&mut self, index: usize) -> Result<(), Problem> {
        let job = self.pull(index)?;
        self.arrivals.sources[index].next = job.filter(|next| self.cue_arrival(index, next.job.at));
        Ok(())
    }

    /// False if that is too late for a job to come.
    fn cue_arrival(&mut self, index: usize, at: Time) -> bool {
        let is_in_time = at.max(self.network.now()) < self.arrivals.end;
        if is_in_time {
            self.arrivals.due += 1;
            self.arrivals.due_until = self.arrivals.due_until.max(at);
            self.network.set_timer(at, Timer::Arrival { source: index });
        }
        is_in_time
    }

    fn cue_in_loop(&mut self, index: usize, at: Time) {
        let source = &mut self.arrivals.sources[index];
        if let Supply::Generated(settings) = &self.scenario.sources[index].supply
            && settings.count.is_none_or(|count| source.cued < count)
        {
            source.cued += 1;
            self.cue_arrival(index, at);
        }
    }

    pub(super) fn arrive(&mut self, index: usize) -> Result<(), Problem> {
        self.arrivals.due -= 1;
        if self.scenario.sources[index].submission.concurrent.is_some()
            && let Jobs::Generated(generator) = &mut self.arrivals.sources[index].jobs
        {
            let job = generator.draw(self.network.now());
            return self.submit(index, job).map(drop);
        }
        // Its own timer and that of the source's next job are alike, so either may bring it.
        let now = self.network.now();
        if let Some((key, job)) = self.arrivals.sources[index].dependencies.take_due(now) {
            match self.submit(index, job)? {
                Some(id) => drop(self.arrivals.parents.insert(id, (index, key))),
                None => self.release_children(index, key),
            }
        } else if !self.may_submit(index) {
            self.arrivals.sources[index].is_held = true;
        } else if let Some(next) = self.arrivals.sources[index].next.take() {
            self.cue_next(index)?;
            let TracedJob { job, links, copy } = next;
            let Some(links) = links else {
                return self.submit(index, job).map(drop);
            };
            if let Some(at) = self.arrivals.sources[index].dependencies.add(job, links, copy, now) {
                self.cue_arrival(index, at);
            }
        }
        Ok(())
    }

    fn release_children(&mut self, index: usize, parent: Key) {
        for at in self.arrivals.sources[index].dependencies.end(parent, self.network.now()) {
            self.cue_arrival(index, at);
        }
    }

    /// The n-th job waits for n of each kind that it comes after, or for all if there are fewer.
    fn may_submit(&self, index: usize) -> bool {
        let (plan, arrivals) = (&self.scenario.sources[index], &self.arrivals);
        let mut earlier =
            plan.after.iter().filter_map(|&kind| arrivals.watched.get(&(plan.targets[0].0, kind)));
        earlier.all(|&earlier| {
            let source = &arrivals.sources[earlier];
            let is_over =
                source.next.is_none() && source.ended == source.submitted.max(source.cued);
            source.ended > arrivals.sources[index].submitted || is_over
        })
    }

    fn submission(&mut self, index: usize, spec: Job) -> (FrameworkId, Submission) {
        let (plan, source) = (&self.scenario.sources[index], &mut self.arrivals.sources[index]);
        let (framework, role) = plan.targets[spec.split as usize];
        let draw_key = KeyedRandom::new(&[source.draw_key, source.submitted]).bits();
        source.submitted += 1;
        self.arrivals.has_had_finite_job |=
            spec.stages.iter().all(|stage| stage.durations.get(0).is_some());
        let model = &self.scenario.frameworks[framework.index()].model;
        let bytes = JobSize::of(&spec).bytes((model.bytes_a_task)(&plan.kind.model_settings));
        let bytes = bytes.saturating_add(spec.columns.bytes());
        (framework, Submission { kind: plan.kind.clone(), role, spec, draw_key, bytes })
    }

    /// Gives the job's id, unless it is over at once.
    fn submit(&mut self, index: usize, job: Job) -> Result<Option<JobId>, Problem> {
        self.submit_placed(index, job, &[])
    }

    /// As [`Simulation::submit`], for a job whose first tasks stand in these places from the start.
    fn submit_placed(
        &mut self,
        index: usize,
        job: Job,
        places: &[(AgentId, Resources)],
    ) -> Result<Option<JobId>, Problem> {
        let (framework, mut submission) = self.submission(index, job);
        if self.master().is_torn_down(framework) {
            return Ok(None);
        }
        self.check_job(submission.bytes)?;
        let role = submission.role;
        let (id, initial_tasks) = if self.scheduler.is_some() {
            submission.spec.stages.iter_mut().for_each(|it| it.resources = it.resources.stripped());
            let submitted = self.call_scheduler(|driver, activity| {
                driver.submit(activity, framework, submission, places)
            });
            submitted?.expect("there is a scheduler")
        } else {
            self.call_back(framework, |driver, master, outbox| {
                driver.submit(master, outbox, submission, places)
            })?
        };
        for (agent, task) in initial_tasks {
            self.network.preplace(framework, role, agent, task);
        }
        Ok(self.book(framework).job(id).map(|_| id))
    }

    pub(super) fn note_job_end(&mut self, framework: FrameworkId, kind: KindId, job: JobId) {
        if let Some((index, parent)) = self.arrivals.parents.remove(&job) {
            self.release_children(index, parent);
        }
        let Some(&index) = self.arrivals.watched.get(&(framework, kind)) else {
            return;
        };
        let (source, settings) =
            (&mut self.arrivals.sources[index], &self.scenario.sources[index].submission);
        source.ended += 1;
        if settings.concurrent.is_some() {
            let pause = settings
                .think_time
                .as_ref()
                .map_or(Duration::ZERO, |time| time.sample(&mut source.draws));
            self.cue_in_loop(index, self.network.now() + pause);
        }
        let siblings = self
            .arrivals
            .watched
            .range((framework, KindId(0))..=(framework, KindId(u32::MAX)))
            .map(|(_, &sibling)| sibling);
        let released: Vec<_> = siblings
            .filter(|&sibling| self.arrivals.sources[sibling].is_held && self.may_submit(sibling))
            .collect();
        for sibling in released {
            self.arrivals.sources[sibling].is_held = false;
            self.cue_arrival(sibling, self.network.now());
        }
    }
}
