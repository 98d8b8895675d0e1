//! The `task_events` of Google's 2011 cluster trace.
//!
//! A row is an event, and a task's events may span many parts, so they are first sorted by task.

use super::{Format, Reader, Syntax};
use crate::engine::{Duration, Time};
use crate::input::Problem;
use crate::input::delimited::{Fault, Fields, Shape};
use crate::workload::columns::KeptFields;
use crate::workload::entry::{Entry, MOST_PARTS, Part, span};
use crate::workload::log::Intake;
use crate::workload::pack::{Pack, Unpacker};
use crate::workload::source::{Row, Source, Tally};
use crate::workload::spool::{Key, Sorter};

pub static TASKS_2011: Format = Format {
    full_scale: [Some(1.0), Some(1.0)],
    ..Format::new("google-2011-task-events", Syntax::Table(&SHAPE), Reader::Jobs(read))
};

const TIME: usize = 0;
const JOB: usize = 2;
const TASK: usize = 3;
const EVENT: usize = 5;
const PRIORITY: usize = 8;
const CPUS: usize = 9;
const MEMORY: usize = 10;

/// Stands for any time after the trace.
pub const AFTER_TRACE: u64 = i64::MAX as u64;
/// The published trace starts here; 0 stands for any time before it.
const TRACE_START: u64 = 600_000_000;
const SUBMIT: u64 = 0;
const SCHEDULE: u64 = 1;
const LOWEST_PRODUCTION_PRIORITY: i32 = 9;
/// The tasks of a job are submitted microseconds apart; a later one is a job of its own.
const ONE_SUBMISSION: Duration = Duration::from_secs(1);

static SHAPE: Shape = Shape {
    columns: &[
        &["time", "timestamp"],
        &["missing_info"],
        &["job_id"],
        &["task_index"],
        &["machine_id"],
        &["event_type"],
        &["user", "user_name"],
        &["scheduling_class"],
        &["priority"],
        &["cpu_request"],
        &["memory_request"],
        &["disk_space_request"],
        &["different_machines_restriction"],
    ],
    required: &[&[TIME], &[JOB], &[TASK], &[EVENT], &[CPUS], &[MEMORY]],
    fits: Some(|fields| {
        is_event(fields, 13, EVENT) && fields.is_number(TASK) && fields.is_number(PRIORITY)
    }),
    is_log: false,
};

/// Its parts have the same names as those of `task_events`.
pub static JOB_EVENTS: Shape = Shape {
    columns: &[&["time"]],
    required: &[&[]],
    fits: Some(|fields| is_event(fields, 8, 3)),
    is_log: false,
};

fn is_event(fields: &Fields, width: usize, event: usize) -> bool {
    let is_code = |position| {
        matches!(
            fields.get(position).as_bytes(),
            [b'0'..=b'8'] | [b'0'..=b'8', b'.' | b',' | b'e' | b'E', ..]
        )
    };
    fields.len_down_to(width) == width
        && fields.is_number(TIME)
        && (fields.get(1).is_empty() || is_code(1))
        && fields.is_number(JOB)
        && is_code(event)
        && !fields.is_number(event + 1)
}

#[derive(Clone)]
struct Event {
    micros: u64,
    code: u64,
    /// Negative where the file has none.
    cpus: f64,
    memory: f64,
    priority: i32,
    split: u32,
    kept: KeptFields,
    row: u64,
}

impl Event {
    fn pack(&self, bytes: &mut Vec<u8>) {
        bytes.put_whole(self.micros);
        bytes.put_whole(self.code);
        bytes.put_number(self.cpus);
        bytes.put_number(self.memory);
        [self.priority as u64, self.split.into(), self.row]
            .into_iter()
            .for_each(|number| bytes.put_whole(number));
        self.kept.pack(bytes);
    }

    fn unpack(record: &mut Unpacker<'_>) -> Self {
        Self {
            micros: record.whole(),
            code: record.whole(),
            cpus: record.number(),
            memory: record.number(),
            priority: record.whole() as i32,
            split: record.whole() as u32,
            row: record.whole(),
            kept: KeptFields::unpack(record),
        }
    }
}

/// A task's first attempt.
#[derive(Default)]
struct Attempt {
    submit: Option<Event>,
    schedule: Option<Event>,
    end: Option<Event>,
    /// Whether it ended while it was pending, and `submit` is a later submission.
    is_resubmitted: bool,
    is_repeated: bool,
}

impl Attempt {
    /// Events of one instant go in the order of a task's life, so that of the rows does not matter.
    fn of(events: &mut [Event], keeps_partial: bool) -> Self {
        events.sort_by_key(|event| (event.micros, event.code.min(SCHEDULE + 1)));
        let mut attempt = Self::default();
        for event in events.iter().cloned() {
            match (event.code, &attempt.submit, &attempt.schedule, &attempt.end) {
                (SUBMIT, earlier, None, _) => {
                    attempt.is_resubmitted = earlier.is_some();
                    attempt.submit = Some(event);
                }
                (SCHEDULE, Some(_), None, _) => attempt.schedule = Some(event),
                // Its submission lies in an earlier part of the trace.
                (SCHEDULE, None, ..) if keeps_partial => {
                    (attempt.submit, attempt.schedule) =
                        (Some(Event { micros: 0, ..event.clone() }), Some(event));
                }
                (2..=6, _, Some(_), None) => attempt.end = Some(event),
                (SCHEDULE, .., Some(_)) => attempt.is_repeated = true,
                _ => {}
            }
        }
        attempt
    }

    /// `ends` are the trace's first and last microsecond, if work is cut to them.
    fn task(&self, ends: Option<(u64, u64)>) -> Result<(Event, Part), Fault> {
        let mut submit = self.submit.clone().ok_or(Fault::Skipped("no_submit"))?;
        let began_before = submit.micros == 0;
        if began_before {
            submit.micros = ends.ok_or(Fault::Skipped("before_trace"))?.0;
        }
        let schedule = self.schedule.as_ref().ok_or(Fault::Skipped("never_scheduled"))?;
        let start = schedule.micros.max(submit.micros);
        let stated_end = self.end.as_ref().map(|end| end.micros).filter(|end| *end < AFTER_TRACE);
        let end = stated_end.or(ends.map(|(_, last)| last)).ok_or(Fault::Skipped("never_ended"))?;
        if schedule.cpus <= 0.0 || schedule.memory < 0.0 {
            return Err(Fault::Skipped("no_resources"));
        } else if end <= start {
            return Err(Fault::Skipped("no_runtime"));
        }
        span(submit.micros as f64 / 1e6)?;
        let amounts = [schedule.cpus, schedule.memory, 0.0, 0.0];
        let part = Part::new(1, amounts, (end - start) as f64 / 1e6)?;
        Ok((submit, Part { is_cut: began_before || stated_end.is_none(), ..part }))
    }
}

fn read(source: &Source, intake: &mut Intake, tally: &mut Tally) -> Result<(), Problem> {
    let (mut by_task, mut first, mut last) = (Sorter::new(), AFTER_TRACE, 0);
    source.each_row(tally, |row, tally| {
        let (key, event) = read_event(row, intake, tally.rows)?;
        if (1..AFTER_TRACE).contains(&event.micros) {
            (first, last) = (first.min(event.micros), last.max(event.micros));
        }
        Ok(by_task.push(key, |bytes| event.pack(bytes))?)
    })?;
    let ends = source.reading.keep_partial.then_some((first.min(TRACE_START), last));
    let mut records = by_task.finish()?.reader();
    let (mut current, mut events, mut tasks) = (None::<Key>, Vec::new(), Vec::new());
    let (mut task_count, mut job_count) = (0_u64, 0_u64);
    loop {
        let next =
            records.next_record()?.map(|(key, mut record)| (key, Event::unpack(&mut record)));
        if let Some((job, _)) =
            current.filter(|current| next.as_ref().is_none_or(|(key, _)| key != current))
        {
            let attempt = Attempt::of(&mut events, ends.is_some());
            events.clear();
            let outcome = attempt.task(ends).map(|task| {
                tasks.push(task);
                tally.altered.add("later_attempts_left_out", attempt.is_repeated.into());
                tally.altered.add("at_its_later_submission", attempt.is_resubmitted.into());
            });
            tally.count_fault(outcome, |problem| source.locate(problem))?;
            task_count += 1;
            if next.as_ref().is_none_or(|((next_job, _), _)| *next_job != job) && !tasks.is_empty()
            {
                submit_job(job, std::mem::take(&mut tasks), intake, tally)?;
                job_count += 1;
            }
        }
        let Some((key, event)) = next else { break };
        if tasks.len().max(events.len()) >= MOST_PARTS {
            let (job, _) = key;
            let message =
                format!("job {job} has over {MOST_PARTS} tasks, or events of one task, the limit");
            return Err(source.locate(Problem::new(message)));
        }
        current = Some(key);
        events.push(event);
    }
    tally.set_extra("tasks", task_count);
    tally.set_extra("jobs", job_count);
    Ok(())
}

fn read_event(row: &Row<'_>, intake: &mut Intake, number: u64) -> Result<(Key, Event), Fault> {
    let required =
        |column| row.whole(column)?.ok_or_else(|| row.malformed(column, "a whole number"));
    let event = Event {
        micros: required(TIME)?,
        code: required(EVENT)?,
        cpus: row.number(CPUS)?.unwrap_or(-1.0),
        memory: row.number(MEMORY)?.unwrap_or(-1.0),
        priority: row.number(PRIORITY)?.unwrap_or(0.0) as i32,
        split: intake.split(row.split())?,
        kept: row.kept(),
        row: number,
    };
    Ok(((required(JOB)?, required(TASK)?), event))
}

/// Makes a job of each run of tasks that were submitted together.
fn submit_job(
    job: u64,
    mut tasks: Vec<(Event, Part)>,
    intake: &mut Intake,
    tally: &mut Tally,
) -> Result<(), Problem> {
    tasks.sort_by_key(|(submit, _)| (submit.split, submit.priority, submit.micros));
    let mut tasks = tasks.into_iter().peekable();
    while let Some((first, part)) = tasks.next() {
        let mut entry = Entry {
            submit: Time::from_micros(first.micros),
            label: job.to_string(),
            priority: first.priority.into(),
            production: first.priority >= LOWEST_PRODUCTION_PRIORITY,
            split: first.split,
            kept: first.kept.clone(),
            ..Entry::default()
        };
        entry.parts.push(part);
        let belongs = |(submit, _): &(Event, Part)| {
            (submit.split, submit.priority) == (first.split, first.priority)
                && submit.micros - first.micros <= ONE_SUBMISSION.as_micros()
        };
        while let Some((submit, part)) = tasks.next_if(belongs) {
            intake.saw_submit(Time::from_micros(submit.micros));
            tally.altered.add("submitted_with_its_job", (submit.micros > first.micros).into());
            entry.parts.push(part);
        }
        // Equal requests side by side become one stage.
        entry.parts.sort_by_key(|part| part.amounts.map(f64::to_bits));
        intake.push_ranked(&entry, first.row)?;
    }
    Ok(())
}
