//! Random rows in each of several formats give the jobs that they were made from.

use serde_json::json;

use crate::engine::Stream;
use crate::testing::seed_count;
use crate::workload::testing::open;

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
