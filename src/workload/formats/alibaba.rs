//! The `batch_task` tables of Alibaba's cluster traces of 2017 and 2018, and 2018's `machine_meta`.

use super::dependencies::{Task, in_order};
use super::ends::Ends;
use super::{Format, Reader, Syntax, run_time};
use crate::input::delimited::{Fault, Fields, Shape};
use crate::input::{Problem, excerpt};
use crate::workload::entry::{Entry, MOST_PARTS, Part};
use crate::workload::log::Intake;
use crate::workload::machines::Fleet;
use crate::workload::source::{Row, Source, Tally};
use crate::workload::spool::{Sorter, key_of};

pub static TASKS_2017: Format = Format {
    full_scale: [None, Some(1.0)],
    ..Format::new("alibaba-2017-batch-task", Syntax::Table(&SHAPE_2017), Reader::Jobs(read_2017))
};

pub static TASKS_2018: Format = Format {
    full_scale: [None, Some(100.0)],
    has_dependencies: true,
    ..Format::new("alibaba-2018-batch-task", Syntax::Table(&SHAPE_2018), Reader::Jobs(read_2018))
};

pub static MACHINES_2018: Format = Format {
    full_scale: [None, Some(100.0)],
    ..Format::new(
        "alibaba-2018-machine-meta",
        Syntax::Table(&MACHINES),
        Reader::Machines(read_machines),
    )
};

static SHAPE_2017: Shape = Shape {
    columns: &[
        &["create_timestamp"],
        &["modify_timestamp"],
        &["job_id"],
        &["task_id"],
        &["instance_num"],
        &["status"],
        &["plan_cpu"],
        &["plan_mem"],
    ],
    required: &[&[0], &[1], &[2], &[3], &[4], &[5], &[6], &[7]],
    fits: Some(|fields| {
        is_task(fields, 8, &COLUMNS_2017) && fields.is_number(2) && fields.is_number(3)
    }),
    is_log: false,
};

static SHAPE_2018: Shape = Shape {
    columns: &[
        &["task_name"],
        &["instance_num"],
        &["job_name"],
        &["task_type"],
        &["status"],
        &["start_time"],
        &["end_time"],
        &["plan_cpu"],
        &["plan_mem"],
    ],
    required: &[&[0], &[1], &[2], &[4], &[5], &[6], &[7], &[8]],
    fits: Some(|fields| is_task(fields, 9, &COLUMNS_2018)),
    is_log: false,
};

static MACHINES: Shape = Shape {
    columns: &[
        &["machine_id"],
        &["time_stamp"],
        &["failure_domain_1"],
        &["failure_domain_2"],
        &["cpu_num"],
        &["mem_size"],
        &["status"],
    ],
    required: &[&[0], &[4], &[5]],
    fits: Some(|fields| {
        fields.len_down_to(7) == 7
            && fields.get(0).starts_with("m_")
            && [1, 4, 5].into_iter().all(|at| fields.is_number(at))
    }),
    is_log: false,
};

const STATES: [&str; 7] =
    ["Terminated", "Waiting", "Running", "Failed", "Ready", "Cancelled", "Interrupted"];

/// Where a year has each value. The end follows the start, and memory follows the CPUs.
struct TaskColumns {
    job: usize,
    task: usize,
    instances: usize,
    status: usize,
    start: usize,
    cpus: usize,
}

const COLUMNS_2017: TaskColumns =
    TaskColumns { job: 2, task: 3, instances: 4, status: 5, start: 0, cpus: 6 };
const COLUMNS_2018: TaskColumns =
    TaskColumns { job: 2, task: 0, instances: 1, status: 4, start: 5, cpus: 7 };

fn is_task(fields: &Fields, width: usize, columns: &TaskColumns) -> bool {
    fields.len_down_to(width) == width
        && STATES.iter().any(|state| state.eq_ignore_ascii_case(fields.get(columns.status)))
        && [columns.instances, columns.start, columns.start + 1]
            .into_iter()
            .all(|at| fields.is_number(at))
        && (columns.cpus..width).all(|at| fields.get(at).is_empty() || fields.is_number(at))
}

fn read_task(
    row: &Row<'_>,
    columns: &TaskColumns,
    ends: Ends,
    intake: &mut Intake,
) -> Result<Entry, Fault> {
    let status = row.text(columns.status).trim_end_matches('.');
    let is_running = ends.keeps_partial() && status.eq_ignore_ascii_case("Running");
    if !status.is_ascii() {
        return Err(row.malformed(columns.status, "a status"));
    } else if !is_running && !status.eq_ignore_ascii_case("Terminated") {
        return Err(Fault::Skipped("not_terminated"));
    }
    let positive = |column| Ok::<_, Fault>(row.number(column)?.filter(|number| *number > 0.0));
    let request =
        (positive(columns.instances)?, positive(columns.cpus)?, row.number(columns.cpus + 1)?);
    let (Some(instances), Some(hundredths), Some(memory)) = request else {
        return Err(Fault::Skipped("no_resources"));
    };
    let stated_start = positive(columns.start)?;
    let start = ends.start(stated_start)?;
    let end = if is_running { Some(ends.end(None)?) } else { row.number(columns.start + 1)? };
    let seconds = run_time(end.map(|end| end - start))?;
    let part = Part {
        is_cut: is_running || stated_start.is_none(),
        ..Part::new(instances.ceil() as u64, [hundredths / 100.0, memory, 0.0, 0.0], seconds)?
    };
    Ok(Entry {
        split: intake.split(row.split())?,
        kept: row.kept(),
        ..Entry::new(row.text(columns.job), start, part)?
    })
}

/// Gathers the rows of each job, wherever they stand, and hands over those jobs that have a usable one.
fn each_job(
    source: &Source,
    columns: &TaskColumns,
    intake: &mut Intake,
    tally: &mut Tally,
    take: fn(Vec<Task>, &mut Intake, &mut Tally) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let (mut by_job, mut instances, mut jobs) = (Sorter::new(), 0_u64, 0_u64);
    let ends = Ends::of(source, &[columns.start, columns.start + 1])?;
    source.each_row(tally, |row, tally| {
        let outcome = read_task(row, columns, ends, intake);
        by_job.push(key_of(row.text(columns.job)), |bytes| {
            Task::pack(row.text(columns.task), &[], tally.rows, outcome.as_ref().ok(), bytes);
        })?;
        outcome.map(|entry| instances += u64::from(entry.parts[0].count))
    })?;
    let (mut rows, mut current, mut tasks) = (by_job.finish()?.reader(), None, Vec::<Task>::new());
    loop {
        let next = rows.next_record()?;
        if next.as_ref().map(|(key, _)| *key) != current {
            let job = std::mem::take(&mut tasks);
            if job.iter().any(|task| task.entry.is_some()) {
                jobs += 1;
                take(job, intake, tally)?;
            }
        }
        let Some((key, mut record)) = next else { break };
        current = Some(key);
        let task = Task::unpack(&mut record);
        if tasks.len() == MOST_PARTS {
            let message = format!(
                "the job of task `{}` has over {MOST_PARTS} rows, the limit",
                excerpt(&task.name)
            );
            return Err(source.locate(Problem::new(message)));
        }
        tasks.push(task);
    }
    tally.set_extra("jobs", jobs);
    tally.set_extra("instances", instances);
    Ok(())
}

/// No dependencies are recorded, so each task comes at its own time.
fn read_2017(source: &Source, intake: &mut Intake, tally: &mut Tally) -> Result<(), Problem> {
    each_job(source, &COLUMNS_2017, intake, tally, submit_apart)
}

fn submit_apart(tasks: Vec<Task>, intake: &mut Intake, _: &mut Tally) -> Result<(), Problem> {
    for Task { name, row, entry, .. } in tasks {
        let Some(entry) = entry else { continue };
        intake.push_ranked(&Entry { label: format!("{}/{name}", entry.label), ..*entry }, row)?;
    }
    Ok(())
}

/// `M5_3_4` is task 5, and waits for tasks 3 and 4. Names such as `task_Nzg3` hold no numbers.
fn with_numbers_of_its_name(task: Task) -> Task {
    let number = |piece: &str| piece.parse::<u64>().ok().map(|number| number.to_string());
    let mut pieces = task.name.split('_');
    let own = pieces.next().and_then(|own| number(own.trim_start_matches(char::is_alphabetic)));
    let parents = pieces.filter(|_| own.is_some()).filter_map(number).collect();
    Task { name: own.unwrap_or_default(), parents, ..task }
}

/// A job comes when its first task started; the others wait for the tasks that their names list.
fn read_2018(source: &Source, intake: &mut Intake, tally: &mut Tally) -> Result<(), Problem> {
    if source.reading.dependencies == Some(false) {
        return each_job(source, &COLUMNS_2018, intake, tally, submit_apart);
    }
    each_job(source, &COLUMNS_2018, intake, tally, |tasks, intake, tally| {
        let rank = tasks[0].row;
        let tasks = tasks.into_iter().map(with_numbers_of_its_name).collect();
        let stages: Vec<_> =
            in_order(tasks, &mut tally.altered).into_iter().map(|(_, stage)| stage).collect();
        let Some(first) = stages.iter().min_by_key(|stage| stage.submit) else {
            return Ok(());
        };
        let mut job = Entry { parts: Default::default(), ..first.clone() };
        for stage in stages {
            intake.saw_submit(stage.submit);
            let is_moved = stage.submit > job.submit && stage.parts[0].after.is_empty();
            tally.altered.add("submitted_with_its_job", is_moved.into());
            tally.altered.add("split_with_its_job", (stage.split != job.split).into());
            job.parts.extend(stage.parts);
        }
        intake.push_ranked(&job, rank)
    })
}

fn read_machines(source: &Source, fleet: &mut Fleet, tally: &mut Tally) -> Result<(), Problem> {
    source.each_row(tally, |row, _| {
        let required =
            |column| row.number(column)?.ok_or_else(|| row.malformed(column, "a number"));
        let size = [required(4)?, required(5)?, 0.0, 0.0];
        if fleet.knows(row.text(0)) {
            return Ok(());
        }
        fleet.add(
            row.text(0),
            size,
            &[("failure_domain_1", row.text(2)), ("failure_domain_2", row.text(3))],
        )
    })
}
