//! Each format's small sample, against jobs and machines worked out from its rules.

mod dependencies;
mod gpu_traces;
mod parquet;
mod partial;
mod properties;
mod slurm;
mod tables;

use serde_json::json;

use crate::workload::testing::{lines_of, machines, open, sample, trace};

#[test]
fn swf_jobs_are_sorted_and_cut_into_tasks_of_one_cpu() {
    let trace = trace("jobs.swf", "");
    assert_eq!(
        lines_of(&trace),
        [
            "0 1: 4 x cpus:1 for 100s",
            "10 2: 10 x cpus:1 for 20s",
            "30 3: 2 x cpus:1 for 50.5s",
            "100 6: 1 x cpus:1 for 10s"
        ]
    );
    let report = trace.report();
    assert_eq!(report["skipped"], json!({ "no_runtime": 1, "partial_record": 1 }));
    assert_eq!(
        [&report["rows"], &report["cpu_seconds"], &report["header_max_procs"]],
        [6, 711, 16]
    );
}

#[test]
fn sacct_skips_steps_and_finds_memory_and_gpus() {
    let trace = trace("sacct.txt", "request = ['cpus', 'mem', 'gpus']\ncpus_per_task = 'node'");
    assert_eq!(
        lines_of(&trace),
        [
            "0 10 (priority 50): 2 x cpus:4;mem:4096 for 3600s",
            "30 11_[1-3] (priority 70): 1 x cpus:4;gpus:3;mem:1536 for 90s",
            "120 13 (priority 50): 1 x cpus:2;mem:2000 for 10s",
        ]
    );
    assert_eq!(trace.report()["skipped"], json!({ "job_step": 1, "not_finished": 1 }));
    assert_eq!(trace.report()["first_submit"], 1_709_287_200);
}

#[test]
fn batsim_sums_sequences_and_cuts_at_the_walltime() {
    let trace = trace("batsim.json", "split_by = 'user'");
    assert_eq!(lines_of(&trace), ["0 cut: 1 x cpus:1 for 4s", "4.5 1: 2 x cpus:1 for 40s"]);
    assert_eq!(trace.report()["skipped"], json!({ "needs_platform": 1 }));
    assert_eq!(trace.split_values(), ["unknown", "user1"]);
}

#[test]
fn google_tasks_run_their_first_attempt_at_the_size_scheduled() {
    let trace = trace("google-tasks.csv", "largest_machine = { cpus = 32, mem = 1024 }");
    assert_eq!(
        lines_of(&trace),
        [
            "0 6000000001 (priority 9, production): 2 x cpus:2;mem:128 for 10s 30s",
            "10 7 (priority 2): 1 x cpus:4;mem:256 for 40s"
        ]
    );
    let report = trace.report();
    assert_eq!(
        report["skipped"],
        json!({ "before_trace": 1, "never_ended": 1, "never_scheduled": 1 })
    );
    assert_eq!(
        report["altered"],
        json!({ "later_attempts_left_out": 1, "submitted_with_its_job": 1 })
    );
}

#[test]
fn google_machines_of_both_years_join_leave_and_change_size() {
    for file in ["google-machines.csv", "google-machines.jsonl"] {
        assert_eq!(
            machines(file, "origin = 600\nlargest_machine = 'cpus:8;mem:800'"),
            [
                "77 cpus:4;mem:200 platform=cGxhdA==, 30 gone, 50 cpus:4;mem:200",
                "78 cpus:8;mem:800 platform=cGxhdA==, 40 cpus:8;mem:400",
                "79 cpus:2;mem:200 platform=cGxhdA==, 10 cpus:2;mem:200",
            ]
        );
    }
    let later = machines("google-machines.csv", "origin = 645");
    assert!(
        later[0].ends_with("==, 5 cpus:32;mem:65536")
            && later[1].ends_with("mem:131072 platform=cGxhdA==")
    );
    assert!(
        machines("google-machines.csv", "changes = false")
            .iter()
            .all(|machine| !machine.contains(','))
    );
}

#[test]
fn alibaba_2017_tasks_come_at_their_own_times() {
    let trace = trace("alibaba-2017.csv", "");
    assert_eq!(
        lines_of(&trace),
        ["0 3/4: 10 x cpus:0.5;mem:4096 for 60s", "20 3/5: 1 x cpus:1;mem:16384 for 30s"]
    );
    assert_eq!([&trace.report()["jobs"], &trace.report()["instances"]], [1, 11]);
}

#[test]
fn alibaba_2018_tasks_wait_for_their_parents_or_for_those_of_an_unusable_parent() {
    let trace = trace("alibaba-2018.csv", "");
    assert_eq!(
        lines_of(&trace),
        [
            "0 j_1: 4 x cpus:0.5;mem:1024 for 10s, 2 x cpus:1;mem:1024 for 28s, 1 x cpus:1;mem:1024 for 10s after [0, 1]",
            "5 j_2: 2 x cpus:2;mem:4096 for 20s",
        ]
    );
    assert_eq!(
        trace.report()["altered"],
        json!({ "missing_parent": 2, "submitted_with_its_job": 1 })
    );
}

#[test]
fn a_published_table_is_read_by_position_whatever_header_it_has_gained() {
    let header = "submit_time,end_time,job_id,task_id,instances,status,cpu,mem\n";
    let gained = open(&format!("{header}{}", sample("alibaba-2017.csv")), "").unwrap();
    assert_eq!(lines_of(&gained), lines_of(&trace("alibaba-2017.csv", "")));
}

#[test]
fn every_line_of_a_broken_sacct_row_is_malformed() {
    let broken = sample("sacct.txt").replace("|FAILED|", "|FAILED\n#SBATCH\n\"open\n||\n|");
    assert_eq!(open(&broken, "").unwrap().report()["skipped"]["malformed"], 5);
}

#[test]
fn a_cycle_of_dependencies_is_broken_and_counted() {
    let rows = ["M1_2", "M2_1", "M3_3"]
        .map(|name| format!("{name},1,j,1,Terminated,1,2,100,0\n"))
        .concat();
    let trace = open(&rows, "").unwrap();
    assert_eq!(
        lines_of(&trace),
        ["0 j: 1 x cpus:1 for 1s, 1 x cpus:1 for 1s after [0], 1 x cpus:1 for 1s"]
    );
    assert_eq!(trace.report()["altered"], json!({ "dependency_cycle": 2 }));
}

#[test]
fn machine_lists_give_sizes_and_attributes() {
    assert_eq!(
        machines("alibaba-machines.csv", ""),
        [
            "m_1 cpus:96;mem:262144 failure_domain_1=21 failure_domain_2=7",
            "m_2 cpus:48;mem:131072 failure_domain_1=22 failure_domain_2=8"
        ]
    );
    assert_eq!(
        machines("gpu-nodes.csv", ""),
        ["node-0 cpus:32;mem:262144", "node-1 cpus:64.5;gpus:2;mem:524288 model=T4"]
    );
    assert!(machines("gpu-nodes.csv", "gpu_fractions = 'share'")[1].contains("gpu_shares:2"));
    assert_eq!(
        machines("machines.csv", ""),
        [
            "node-a cpus:16;mem:65536 rack=r1",
            "node-b cpus:7.5;mem:32768 rack=r2, 600 cpus:7.5;mem:32768, 1200 gone"
        ]
    );
}

#[test]
fn part_of_a_gpu_is_rounded_up_or_shared() {
    let rounded = trace("gpu-pods.csv", "");
    assert_eq!(
        lines_of(&rounded),
        [
            "0 pod-0 (priority 2, production): 1 x cpus:12;gpus:2;mem:16384 for 1000s",
            "50 pod-1: 1 x cpus:6.5;gpus:1;mem:12288 for 200s"
        ]
    );
    assert_eq!(
        rounded.report()["altered"],
        json!({ "gpu_model_ignored": 1, "gpus_rounded_up": 1 })
    );
    assert!(rounded.uses_gpus() && rounded.warnings()[0].to_string().contains("gpu_fractions"));
    let shared = trace("gpu-pods.csv", "gpu_fractions = 'share'");
    assert!(lines_of(&shared)[1].contains("gpu_shares:0.46") && !shared.uses_gpus());
}

#[test]
fn a_plain_table_may_have_its_own_names_and_units() {
    let expected = [
        "0 render (priority 5, production): 3 x cpus:0.5;mem:2048 for 90.5s",
        "60 train: 1 x cpus:4;mem:512 for 3600s",
    ];
    assert_eq!(lines_of(&trace("jobs.csv", "")), expected);
    let theirs = "Name;Eingang;End;N;Cores;RAM;Priority;Production\nrender;1000;91500;3;0,5;2;5;yes\ntrain;61000;1h1m1s;1;4;512MB;;";
    let keys = "columns = { submit = 'Eingang', tasks = 'N', mem = 'RAM' }\ntime_unit = '1ms'\nsize_unit = '1GiB'";
    assert_eq!(lines_of(&open(theirs, keys).unwrap()), expected);
    let doubtful = open("submit,duration,mem (GB)\n0,1,4", "").unwrap();
    assert!(doubtful.warnings()[0].to_string().contains("`mem (GB)` is not read as `mem`"));
}

#[test]
fn rows_of_units_and_totals_are_ignored_with_a_warning() {
    let trace = open("job,submit,duration\n,s,s\na,0,５\nTotal,0,5", "").unwrap();
    assert_eq!(lines_of(&trace), ["0 a: 1 x cpus:1 for 5s"]);
    assert_eq!((&trace.report()["rows"], trace.warnings().len()), (&json!(1), 2));
}

#[test]
fn a_damaged_row_is_counted_and_pointed_at() {
    let trace = open(&sample("jobs.swf").replace("1 1000 0 100 ", "1 1000 0 n/a "), "").unwrap();
    assert_eq!(trace.report()["skipped"]["malformed"], 1);
    let warning = trace.warnings()[0].to_string();
    assert!(warning.contains("`run_time` is `n/a`") && warning.contains(":4"), "{warning}");
}

#[test]
fn files_that_would_be_misread_are_named() {
    let headless = sample("sacct.txt").split_once('\n').unwrap().1.to_owned();
    let nested = r#"{"jobs": [{"subtime": 0, "res": 1, "profile": "a"}], "profiles": {"a": {"type": "composed", "seq": ["a"]}}}"#;
    for (text, words) in [
        ("", "empty"),
        ("some words\nand more", "no known format"),
        ("0,,3418309,0,dXNlcg==,3,bmFtZQ==,bmFtZQ==", "job_events"),
        (
            r#"{"time":"0","type":"0","collection_id":"5","machine_id":"3"}"#,
            "other than `machine_events`",
        ),
        (&headless, "without its header"),
        ("JobID|Elapsed|NCPUS\n1|00:01:00|1", "needs a column `Submit`"),
        ("JobID|Submit|Elapsed|NCPUS\n1|45352.4|00:01:00|1", "spreadsheet"),
        ("JobID|Submit|End\n1|5|9", "for the format `sacct`"),
        ("submit,duration\n01/02/2024,5", "day or the month"),
        ("submit,duration\n1709287200000,5", "time_unit"),
        ("submit,duration,tasks\n0,5,1e9", "above the limit"),
        ("submit,duration,cpus\n0,5,1e12", "too large"),
        ("submit,duration\nsoon,5", "nor can any other row"),
        ("submit,duration\n1,0", "1 no_runtime"),
        (&sample("machines.csv"), "machines, not jobs"),
        (&sample("batsim.json").replace("\"delay\": 10", "\"delay\": 1e300"), "1000 years"),
        (nested, "holds itself"),
    ] {
        let message = open(text, "").unwrap_err();
        assert!(message.contains(words), "{text}: {message}");
    }
    let columns = "columns = ['JobID', 'User', 'Submit', 'End', 'Elapsed', 'State', 'NNodes', 'NCPUS', 'a', 'b', 'c', 'd']";
    assert_eq!(open(&headless, columns).unwrap().report()["usable"], 3);
}
