//! The transformations of a trace, and properties that hold for any file.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::workload::testing::{lines_of, open, open_in, sample, trace, warnings_of};

/// Jobs of 10 CPUs for 5 seconds, one a second: a load of a half on 100 CPUs.
fn steady(count: u32) -> String {
    (0..count).fold("job,submit,duration,cpus\n".into(), |text, job| {
        text + &format!("j{job},{job},5,10\n")
    })
}

/// Splitting reads the same fields by another way, and has tests of its own for each format.
#[test]
fn a_kept_column_has_the_values_that_split_by_finds() {
    for (name, column) in [
        ("alibaba-2017.csv", "job_id"),
        ("alibaba-2018.csv", "job_name"),
        ("batsim.json", "profile"),
        ("google-tasks.csv", "user"),
        ("gpu-instances.csv", "app_name"),
        ("gpu-pods.csv", "qos"),
        ("jobs.csv", "user"),
        ("jobs.swf", "queue"),
        ("sacct.json", "User"),
        ("sacct.txt", "user"),
        ("spot-jobs.csv", "user"),
        ("workflows.gwf", "WorkflowID"),
    ] {
        let trace = trace(name, &format!("split_by = '{column}'\nkeep_columns = ['{column}']"));
        assert_ne!(trace.split_values(), ["unknown"], "{name}");
        for TracedJob { job, .. } in trace.jobs().map(Result::unwrap) {
            let value = trace.split_values()[job.split as usize].as_str();
            let expected = Some((column, value)).filter(|_| value != "unknown");
            assert_eq!(job.columns.iter().next(), expected, "{name}");
        }
    }
}

#[test]
fn a_column_to_keep_must_exist_and_is_not_called_unread() {
    let text = "submit,duration,cpus,queue,note\n0,1,1,7.0,\n";
    let error = open(text, "keep_columns = ['qeueu']").unwrap_err();
    assert!(error.contains("no column `qeueu` to keep") && error.contains("`queue`"), "{error}");
    let warnings = |keys| warnings_of(&open(text, keys).unwrap());
    assert!(warnings("").contains("not read: `queue`"));
    assert_eq!(warnings("keep_columns = ['queue']"), "");
    assert!(
        warnings("keep_columns = ['note']").contains("no job has a value in the column `note`")
    );
}

#[test]
fn a_window_counts_from_the_first_job_or_from_the_origin() {
    let window = trace("jobs.swf", "from = 5\nuntil = 100");
    assert_eq!(lines_of(&window), ["5 2: 10 x cpus:1 for 20s", "25 3: 2 x cpus:1 for 50.5s"]);
    assert_eq!(window.report()["left_out"], json!({ "outside_window": 2 }));
    assert_eq!(
        lines_of(&trace("jobs.swf", "origin = 900\nuntil = 101")),
        ["100 1: 4 x cpus:1 for 100s"]
    );
    assert!(open(&sample("jobs.swf"), "from = '1d'").unwrap_err().contains("4 outside_window"));
}

#[test]
fn split_values_are_those_of_the_replayed_jobs() {
    let trace = trace("jobs.swf", "split_by = 'User'");
    assert_eq!(trace.split_values(), ["7", "9", "unknown"]);
    assert_eq!(trace.jobs().map(|job| job.unwrap().job.split).collect::<Vec<_>>(), [0, 2, 1, 0]);
    assert!(open(&sample("jobs.swf"), "split_by = 'queu'").unwrap_err().contains("`queue`"));
}

#[test]
fn a_wide_job_is_cut_as_the_scenario_says() {
    let second = |keys| lines_of(&trace("jobs.swf", keys)).remove(1);
    assert_eq!(second("cpus_per_task = 'all'"), "10 2: 1 x cpus:10 for 20s");
    assert_eq!(
        second("cpus_per_task = 4\nrequest = ['cpus', 'mem']"),
        "10 2: 2 x cpus:4;mem:4 for 20s, 1 x cpus:2;mem:2 for 20s"
    );
    assert_eq!(second("resources = 'cpus:0.5;mem:64'"), "10 2: 10 x cpus:0.5;mem:64 for 20s");
    assert_eq!(
        second("scale = { arrivals = 4, durations = 3, tasks = 0.25, cpus = 2 }"),
        "2.5 2: 3 x cpus:2 for 60s"
    );
    assert_eq!(
        second("priority = -3\nproduction = true"),
        "10 2 (priority -3, production): 10 x cpus:1 for 20s"
    );
    let dealt = lines_of(&trace("sacct.txt", "request = ['cpus', 'gpus']")).remove(1);
    assert!(dealt.ends_with("3 x cpus:1;gpus:1 for 90s, 1 x cpus:1 for 90s"), "{dealt}");
    assert_eq!(trace("jobs.swf", "request = 'mem'").report()["altered"]["memory_unknown"], 2);
}

#[test]
fn a_smaller_sample_lies_within_a_larger_one_and_the_seed_changes_it() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("jobs"), steady(2000)).unwrap();
    let kept = |fraction: f64, seed| {
        lines_of(
            &open_in(folder.path(), &format!("path = 'jobs'\nsample = {fraction}"), seed).unwrap(),
        )
    };
    let (tenth, half) = (kept(0.1, 1), kept(0.5, 1));
    assert!((160..240).contains(&tenth.len()) && (930..1070).contains(&half.len()));
    assert!(tenth.iter().all(|job| half.contains(job)));
    assert_ne!(tenth, kept(0.1, 2));
}

#[test]
fn a_target_load_is_met_by_arrivals_or_by_resampling() {
    let faster = open(&steady(2001), "load = 2.001").unwrap();
    assert_eq!((faster.span(), faster.jobs().count()), (Duration::from_secs(500), 2001));
    for (load, expected) in [(0.2, 750..850), (1.25, 4930..5070)] {
        let resampled =
            open(&steady(2001), &format!("load = {load}\nload_by = 'resampling'")).unwrap();
        let count = resampled.jobs().count();
        assert!(expected.contains(&count), "{count}");
        assert_eq!(resampled.report()["replayed"]["jobs"], count);
    }
    assert!(open(&steady(1), "load = 1").unwrap_err().contains("no load to change"));
    assert!(open(&steady(9), "load = 1e-12").unwrap_err().contains("1000 years"));
}

#[test]
fn parts_give_what_the_whole_file_gives() {
    for name in ["google-tasks.csv", "sacct.txt", "alibaba-2018.csv", "jobs.swf"] {
        let (folder, text) = (tempfile::tempdir().unwrap(), sample(name));
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        for (number, lines) in (9..).zip(lines.chunks(3)) {
            fs::write(folder.path().join(format!("part-{number}")), lines.concat()).unwrap();
        }
        fs::write(folder.path().join("_SUCCESS"), "done").unwrap();
        for path in [".", "part-*"] {
            let parts = open_in(folder.path(), &format!("path = '{path}'"), 1).unwrap();
            assert_eq!(lines_of(&parts), lines_of(&trace(name, "")), "{name}");
        }
    }
}

#[test]
fn a_file_that_changed_is_read_again() {
    let folder = tempfile::tempdir().unwrap();
    for duration in [5, 6] {
        fs::write(folder.path().join("jobs"), format!("submit,duration\n0,{duration}")).unwrap();
        let trace = open_in(folder.path(), "path = 'jobs'", 1).unwrap();
        assert_eq!(trace.report()["cpu_seconds"], duration);
    }
}

const SAMPLES: [&str; 14] = [
    "jobs.swf",
    "sacct.txt",
    "batsim.json",
    "google-tasks.csv",
    "alibaba-2017.csv",
    "alibaba-2018.csv",
    "gpu-pods.csv",
    "jobs.csv",
    "job-totals.csv",
    "gpu-instances.csv",
    "spot-jobs.csv",
    "sacct.json",
    "workflows.gwf",
    "workflows.swf",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 300, ..Default::default() })]

    #[test]
    fn rows_in_any_order_keep_their_work_however_they_are_cut(
        jobs in prop::collection::vec((0..1000_u32, 1..500_u32, 1..40_u32), 1..30),
        width in 1..12_u32,
    ) {
        let row = |(submit, seconds, cpus): &(u32, u32, u32)| format!("1 {submit} 0 {seconds} {cpus}{}\n", " -1".repeat(13));
        let trace = open(&jobs.iter().map(row).collect::<String>(), &format!("cpus_per_task = {width}")).unwrap();
        let mut expected = jobs.clone();
        expected.sort_by_key(|(submit, ..)| *submit);
        prop_assert_eq!(trace.jobs().count(), expected.len());
        for (job, (submit, seconds, cpus)) in trace.jobs().map(|job| job.unwrap().job).zip(&expected) {
            let work = job.stages.iter().map(|stage| stage.task_seconds().unwrap() * stage.resources.scalar("cpus").to_f64());
            prop_assert_eq!((job.at.as_secs_f64(), work.sum()), (f64::from(submit - expected[0].0), f64::from(seconds * cpus)));
        }
    }

    /// A damaged sample is refused, or every row is accounted for and every job can be run.
    #[test]
    fn damage_never_reaches_the_engine(
        name in prop::sample::select(&SAMPLES[..]),
        place: prop::sample::Index,
        length in 0..4_usize,
        keys in prop::sample::select(&["", "keep_partial = true", "dependencies = true", "cpus_per_task = 'node'"][..]),
        insert in prop::sample::select(&["", "-", "0", ",", "\n", "\"", "NaN", "inf", "e9", "e400", "_1", "99999999999999999999", "é"][..]),
    ) {
        let mut text = sample(name);
        let start = place.index(text.len() - length);
        text.replace_range(start..start + length, insert);
        let Ok(trace) = open(&text, keys).or_else(|_| open(&text, "")) else { return Ok(()) };
        let report = trace.report();
        let skipped: u64 = report["skipped"].as_object().unwrap().values().filter_map(Value::as_u64).sum();
        let units = report["tasks"].as_u64().map(|tasks| tasks + report["skipped"]["malformed"].as_u64().unwrap_or(0));
        prop_assert_eq!(report["usable"].as_u64().unwrap() + skipped, units.or(report["rows"].as_u64()).unwrap());
        let jobs: Vec<_> = trace.jobs().map(|job| job.unwrap().job).collect();
        prop_assert!(jobs.is_sorted_by_key(|job| job.at));
        for (index, stage) in jobs.iter().flat_map(|job| (0..).zip(&job.stages)) {
            prop_assert!(stage.tasks > 0 && !stage.resources.is_empty() && stage.resources.validate().is_ok());
            prop_assert!(stage.after.iter().all(|parent| *parent < index));
        }
    }
}
