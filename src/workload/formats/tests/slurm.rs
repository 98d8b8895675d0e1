//! Slurm's accounting in its less usual forms.

use serde_json::json;

use crate::workload::Reading;
use crate::workload::testing::{describe, lines_of, open, sample, trace, warnings_of};

const WHOLE: &str = "cpus_per_task = 'all'\nrequest = ['cpus', 'gpus']";

#[test]
fn a_job_that_two_dumps_list_counts_once() {
    let header = "JobID|User|Submit|Start|End|Elapsed|AllocCPUS|State\n";
    let both = "502|ub|2025-01-31T12:00:00|2025-01-31T12:00:00|2025-02-01T12:00:00|1-00:00:00|16|COMPLETED\n";
    let january = format!(
        "{header}501|ua|2025-01-10T08:00:00|2025-01-10T08:00:00|2025-01-10T09:00:00|01:00:00|4|COMPLETED\n{both}"
    );
    let february = format!(
        "{header}{both}503|ua|2025-02-03T08:00:00|2025-02-03T08:00:00|2025-02-03T10:00:00|02:00:00|2|COMPLETED\n"
    );
    for parts in [&[&*january, &february][..], &[&format!("{february}{january}")]] {
        let (report, _) = describe(parts, Reading::default()).unwrap();
        assert_eq!([&report["usable"], &report["cpu_seconds"]], [3, 1_411_200]);
        assert_eq!(report["skipped"], json!({ "listed_twice": 1 }));
    }
    let json = sample("sacct.json");
    assert_eq!(describe(&[&json, &json], Reading::default()).unwrap().0["cpu_seconds"], 800);
}

#[test]
fn requeued_runs_and_other_clusters_stay_and_the_fullest_listing_wins() {
    let text = "JobID|Cluster|Submit|Start|Elapsed|NCPUS|State
        7|a|2025-01-01T00:00:00|2025-01-01T00:00:00|00:00:10|1|REQUEUED
        7|a|2025-01-01T00:00:00|2025-01-01T00:05:00|00:00:20|1|RUNNING
        7|b|2025-01-01T00:00:00|2025-01-01T00:00:00|00:00:40|1|COMPLETED
        7|a|2025-01-01T00:00:00|2025-01-01T00:05:00|00:01:20|1|COMPLETED";
    assert_eq!(
        lines_of(&open(text, "keep_partial = true").unwrap()),
        ["0 7: 1 x cpus:1 for 10s", "0 7: 1 x cpus:1 for 80s", "0 7: 1 x cpus:1 for 40s"]
    );
}

#[test]
fn gpus_are_counted_once_however_they_are_stated() {
    for (column, stated, gpus) in [
        ("AllocTRES", "cpu=4,gres/gpu:a100=1,gres/gpu:v100=3,mem=8G,node=1", 4),
        ("AllocTRES", "gres/gpu:a100=1,gres/gpu:v100=3,gres/gpu=4,gres/gpumem=80G", 4),
        ("ReqTRES", "gres/gpuutil=90,gres/gpu:1g.5gb=2", 2),
        ("AllocGRES", "gpu:2", 2),
        ("AllocGRES", "", 0),
        ("AllocGRES", "gpu:k80:2(IDX:0,1),gpu:p100:1,mic:4", 3),
        ("AllocGRES", "7696487:6", 6),
        ("ReqGRES", "gpu", 3),
        ("ReqGRES", "PER_NODE:gpu:v100:2", 6),
        ("ReqGRES", "PER_JOB:gpu:2", 2),
    ] {
        let text = format!(
            "JobID|Submit|Elapsed|AllocCPUS|NNodes|{column}\n1|2019-03-02T08:00:00|01:00:00|4|3|{stated}"
        );
        assert_eq!(open(&text, WHOLE).unwrap().report()["gpu_seconds"], gpus * 3600, "{stated}");
    }
}

#[test]
fn a_job_may_run_while_the_clocks_change() {
    let autumn = "JobID|Submit|Start|End|AllocCPUS|State
        1|2025-10-26T02:30:00|2025-10-26T02:40:00|2025-10-26T02:10:00|4|COMPLETED
        2|2025-10-26T01:00:00|2025-10-26T01:00:00|2025-10-26T04:00:00|4|COMPLETED";
    let report = open(autumn, "time_zone = 'Europe/Berlin'").unwrap().report();
    assert_eq!([&report["usable"], &report["cpu_seconds"]], [2, 64_800]);
    assert!(warnings_of(&open(autumn, "").unwrap()).contains("end precedes its start"));
    let plain = "submit,start,end\n2024-11-03 01:50,2024-11-03 01:10,2024-11-03 01:30\n\
        2024-03-10 01:00,2024-03-10 01:00,2024-03-10 03:30\n2024-11-03 01:40,2024-11-03 01:45,2024-11-03 01:05";
    let report = open(plain, "time_zone = 'America/New_York'").unwrap().report();
    assert_eq!(report["cpu_seconds"], (20 + 90 + 20) * 60);
    assert!(warnings_of(&open(plain, "").unwrap()).contains("end precedes its start"));
}

#[test]
fn priorities_keep_their_order_beyond_32_bits_and_between_whole_numbers() {
    let slurm = |[a, b, c]: [&str; 3]| {
        let row = |(id, priority)| format!("\n{id}|2024-01-01T00:00:00|01:00:00|4|{priority}");
        format!(
            "JobID|Submit|Elapsed|AllocCPUS|Priority{}",
            [(1, a), (2, b), (3, c)].map(row).concat()
        )
    };
    for text in [
        slurm(["3000000000", "1", "4000000000"]),
        slurm(["4294901758", "0", "4294901759"]),
        "submit,duration,priority\n0,1,0.5\n0,1,0.25\n0,1,0.75".into(),
    ] {
        let trace = open(&text, "").unwrap();
        let priorities: Vec<_> = trace.jobs().map(|job| job.unwrap().job.priority).collect();
        assert!(priorities[1] < priorities[0] && priorities[0] < priorities[2], "{priorities:?}");
        assert_eq!(trace.report()["altered"], json!({ "priority_rescaled": 3 }));
    }
}

#[test]
fn ids_that_became_floats_are_named_as_the_cause() {
    for rows in [
        "1001.0|2021-02-11T22:36:19|00:00:15|12.0\n1002_1|2021-02-11T22:37:08|00:20:01|1.0",
        "1001.0|2021-02-11T22:36:19|00:00:15|12\n1002.0|2021-02-11T22:37:08|00:20:01|1",
    ] {
        let message =
            describe(&[&format!("JobID|Submit|Elapsed|NCPUS\n{rows}")], Reading::default());
        assert!(message.unwrap_err().contains("a spreadsheet or pandas"));
    }
}

#[test]
fn json_of_old_and_new_versions_gives_jobs_without_their_steps() {
    let keys = "cpus_per_task = 'node'\nrequest = ['cpus', 'mem', 'gpus']\nsplit_by = 'User'";
    let ended = "0 21 (priority 40): 2 x cpus:4;gpus:2;mem:1024 for 100s";
    let whole = trace("sacct.json", keys);
    assert_eq!(lines_of(&whole), [ended]);
    assert_eq!(whole.split_values(), ["user1"]);
    assert_eq!(whole.report()["skipped"], json!({ "not_finished": 1 }));
    let cut = trace("sacct.json", &format!("{keys}\nkeep_partial = true"));
    assert_eq!(lines_of(&cut), [ended, "30 22 (priority 70): 1 x cpus:2 for 50s"]);
    let estimates =
        cut.jobs().map(|job| job.unwrap().job.estimate.map(|limit| limit.as_secs_f64()));
    assert_eq!(estimates.collect::<Vec<_>>(), [Some(300.0), None]);
}

#[test]
fn json_is_known_with_its_meta_last_and_its_errors_are_passed_on() {
    let text = r#"{"jobs": [{"job_id": 5, "user": "ua", "allocation_nodes": 1, "state": {"current": ["COMPLETED"]},
        "time": {"submission": 1770000000, "start": 1770000060, "end": 1770000660, "elapsed": 600},
        "tres": {"allocated": [{"type": "cpu", "name": "", "id": 1, "count": 4}]}, "steps": []}],
        "meta": {"slurm": {"release": "25.05.1"}}, "errors": [{"description": "query too long"}]}"#;
    let (report, warnings) = describe(&[text], Reading::default()).unwrap();
    assert_eq!([&report["usable"], &report["cpu_seconds"]], [1, 2400]);
    assert!(warnings.contains("query too long"));
    let queue = r#"{"meta": {"slurm": {}}, "jobs": [{"job_id": 5, "submit_time": 1770000000}]}"#;
    assert!(open(queue, "").unwrap_err().contains("`squeue`"));
}
