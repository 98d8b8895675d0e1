//! Random rows in each of several formats give the jobs that they were made from.

use serde_json::json;

use crate::engine::Stream;
use crate::testing::seed_count;
use crate::workload::Reading;
use crate::workload::testing::{describe, open};

struct Drawn {
    id: usize,
    submit: u64,
    seconds: u64,
    nodes: u64,
    /// Of the whole job.
    cpus: u64,
    gpus: u64,
}

/// A format's name, its header, the keys that make tasks ask for all, and how it writes a job.
type Writer = (&'static str, &'static str, &'static str, fn(&Drawn) -> String);

const BY_NODE: &str = "cpus_per_task = 'node'\nrequest = ['cpus', 'gpus']";

const WRITERS: [Writer; 9] = [
    ("csv", "submit_time_ms,duration,cpu_num,gpu_num,node_num", BY_NODE, |job| {
        format!("{}000,{},{},{},{}", job.submit, job.seconds, job.cpus, job.gpus, job.nodes)
    }),
    ("csv", "submit,duration,cpus,gpus", "cpus_per_task = 5", |job| {
        format!("{},{},{},{}", job.submit, job.seconds, job.cpus, job.gpus)
    }),
    (
        "alibaba-gpu-2025-instances",
        "instance_sn,cpu_request,gpu_request,creation_time,scheduled_time,deletion_time",
        "",
        |job| {
            let Drawn { id, submit, seconds, cpus, gpus, .. } = job;
            format!(
                "i{id},{cpus},{gpus},{submit}.0,{}.0000000000005,{}",
                submit + 9,
                submit + 9 + seconds
            )
        },
    ),
    (
        "alibaba-spot-2026-jobs",
        "gpu_model,cpu_request,gpu_request,worker_num,submit_time,duration,job_type",
        "",
        |job| {
            let Drawn { submit, seconds, nodes, cpus, gpus, .. } = job;
            format!("T4,{},{},{nodes},{submit},{seconds},Spot", cpus / nodes, gpus / nodes)
        },
    ),
    (
        "opendc-tasks",
        "id,submission_time,duration,cpu_count,cpu_capacity,mem_capacity,gpu_count",
        "",
        |job| {
            format!(
                "{},{}000,{}000,{},2100.0,1024,{}",
                job.id, job.submit, job.seconds, job.cpus, job.gpus
            )
        },
    ),
    ("wtf-tasks", "id,ts_submit,runtime,resource_amount_requested,workflow_id", "", |job| {
        format!("{},{}000,{}000,{},{}", job.id, job.submit, job.seconds, job.cpus, job.nodes)
    }),
    (
        "gwf-workflows",
        "WorkflowID , JobID , SubmitTime , RunTime , NProcs , Dependencies",
        "",
        |job| {
            format!(
                "{} , {} , {} , {} , {} , ",
                job.nodes, job.id, job.submit, job.seconds, job.cpus
            )
        },
    ),
    ("sacct", "JobID|Submit|ElapsedRaw|NCPUS|NNodes|ReqGRES", BY_NODE, |job| {
        let Drawn { id, submit, seconds, nodes, cpus, gpus } = job;
        format!("{id}|{submit}|{seconds}|{cpus}|{nodes}|gpu:a100:{}", gpus / nodes)
    }),
    ("sacct-json", "", BY_NODE, |job| {
        let tres = |kind, name, count| json!({ "type": kind, "name": name, "count": count });
        let allocated =
            [tres("cpu", "", job.cpus), tres("node", "", job.nodes), tres("gres", "gpu", job.gpus)];
        let time = json!({ "submission": job.submit, "end": 1, "elapsed": { "set": true, "number": job.seconds } });
        json!({ "job_id": job.id, "time": time, "tres": { "allocated": allocated } }).to_string()
    }),
];

#[test]
fn every_job_keeps_its_time_and_its_work() {
    for seed in 0..seed_count(15) {
        let mut draws = Stream::new(seed, &["rows"]);
        let draw = |id| {
            let (nodes, submit) = (1 + draws.below(6), 1_700_000_000 + draws.below(50));
            let (cpus, gpus) = (nodes * (1 + draws.below(20)), nodes * draws.below(4));
            Drawn { id, submit, seconds: 1 + draws.below(5000), nodes, cpus, gpus }
        };
        let mut jobs: Vec<_> = (0..=seed as usize % 30).map(draw).collect();
        let texts = WRITERS.map(|(_, header, _, write)| {
            let rows: Vec<_> = jobs.iter().map(write).collect();
            match header {
                "" => format!("{{\"jobs\": [{}]}}", rows.join(",")),
                _ => format!("{header}\n{}", rows.join("\n")),
            }
        });
        jobs.sort_by_key(|job| job.submit);
        for ((format, _, keys, _), text) in WRITERS.into_iter().zip(texts) {
            let trace = open(&text, &format!("origin = 1700000000\n{keys}")).unwrap();
            assert_eq!(trace.report()["format"], format);
            let has_gpus = !["wtf-tasks", "gwf-workflows"].contains(&format);
            let expected = jobs.iter().map(|job| {
                let work = [job.cpus, job.gpus * u64::from(has_gpus)]
                    .map(|amount| (amount * job.seconds) as f64);
                ((job.submit - 1_700_000_000) as f64, work)
            });
            let found = trace.jobs().map(|traced| {
                let job = traced.unwrap().job;
                let work = |name| {
                    let stages = job.stages.iter();
                    stages
                        .map(|stage| {
                            stage.task_seconds().unwrap() * stage.resources.scalar(name).to_f64()
                        })
                        .sum::<f64>()
                };
                (job.at.as_secs_f64(), ["cpus", "gpus"].map(work))
            });
            assert_eq!(
                found.collect::<Vec<_>>(),
                expected.collect::<Vec<_>>(),
                "{format}, seed {seed}"
            );
        }
    }
}

/// Each dump lists the jobs that ran in its period, and those that outlive it as running.
#[test]
fn dumps_of_any_periods_add_up_to_each_job_once() {
    const EPOCH: u64 = 1_700_000_000;
    for seed in 0..seed_count(15) {
        let mut draws = Stream::new(seed, &["dumps"]);
        // Ids repeat, as those of requeued jobs do, but no two runs start together.
        let draw =
            |index: u64| [draws.below(5), EPOCH + index * 10, 1 + draws.below(150), 1 + index];
        let jobs: Vec<_> = (0..20).map(draw).collect();
        let period = 20 + draws.below(100);
        let dump = |from: u64| {
            let rows = jobs.iter().filter_map(|&[id, start, seconds, cpus]| {
                let so_far = seconds.min((from + period).checked_sub(start)?);
                let state = if so_far < seconds { "RUNNING" } else { "COMPLETED" };
                (start + seconds >= from)
                    .then(|| format!("{id}|{EPOCH}|{start}|{so_far}|{cpus}|{state}\n"))
            });
            format!("JobID|Submit|Start|ElapsedRaw|NCPUS|State\n{}", rows.collect::<String>())
        };
        let mut dumps: Vec<_> = (EPOCH..EPOCH + 400).step_by(period as usize).map(dump).collect();
        draws.shuffle(&mut dumps);
        let work: u64 = jobs.iter().map(|[_, _, seconds, cpus]| seconds * cpus).sum();
        for keep_partial in [false, true] {
            let texts: Vec<_> = dumps.iter().map(String::as_str).collect();
            let (report, _) =
                describe(&texts, Reading { keep_partial, ..Reading::default() }).unwrap();
            assert_eq!([&report["usable"], &report["cpu_seconds"]], [20, work], "seed {seed}");
        }
    }
}

#[test]
fn gpus_of_any_types_add_up_in_each_spelling() {
    for seed in 0..seed_count(15) {
        let mut draws = Stream::new(seed, &["gres"]);
        let models = ["a100", "1g.5gb", "rtx_2080"].into_iter().take(1 + draws.below(3) as usize);
        let counts: Vec<_> = models.map(|model| (model, 1 + draws.below(8))).collect();
        let total: u64 = counts.iter().map(|(_, count)| count).sum();
        for (column, prefix, mark) in [("AllocTRES", "gres/", '='), ("AllocGRES", "", ':')] {
            let typed = counts.iter().map(|(model, count)| format!("gpu:{model}{mark}{count}"));
            let mut items: Vec<_> = typed.chain([format!("gpumem{mark}900")]).collect();
            items.extend(draws.chance(0.5).then(|| format!("gpu{mark}{total}")));
            draws.shuffle(&mut items);
            let stated = format!("{prefix}{}", items.join(&format!(",{prefix}")));
            let text = format!("JobID|Submit|ElapsedRaw|NCPUS|{column}\n1|1700000000|1|4|{stated}");
            assert_eq!(open(&text, "").unwrap().report()["gpu_seconds"], total, "{stated}");
        }
    }
}

/// Lives are drawn around a trace that covers the seconds 0 to 100, and written as it would see them.
#[test]
fn kept_work_is_what_lies_within_the_trace() {
    for seed in 0..seed_count(15) {
        let mut draws = Stream::new(seed, &["lives"]);
        let header = "instance_sn,cpu_request,creation_time,scheduled_time,deletion_time";
        let (mut text, mut within, mut whole) = (format!("{header}\nlast,1,99,99,100"), 1, 1);
        for id in 0..20 {
            let start = draws.below(150) as i64 - 50;
            let (end, cpus) = (start.max(0) + 1 + draws.below(80) as i64, 1 + id);
            let seen = |time: i64| (0..=100).contains(&time).then(|| time.to_string());
            let [from, until] = [start, end].map(|time| seen(time).unwrap_or_default());
            text += &format!("\ni{id},{cpus},{from},{from},{until}");
            within += cpus * (end.min(100) - start.max(0));
            whole += if start >= 0 && end <= 100 { cpus * (end - start) } else { 0 };
        }
        for (keys, work) in [("keep_partial = true", within), ("", whole)] {
            assert_eq!(open(&text, keys).unwrap().report()["cpu_seconds"], work, "seed {seed}");
        }
    }
}
