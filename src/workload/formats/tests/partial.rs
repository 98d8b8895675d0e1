//! Lives that are not whole, or not in order: cut to a trace's ends, resubmitted, or failing early.

use serde_json::json;

use crate::workload::testing::{lines_of, open, sample, trace, warnings_of};

const KEEP: &str = "keep_partial = true\nrequest = 'cpus'\norigin = 0";

#[test]
fn work_at_the_ends_of_any_trace_can_be_kept() {
    let pods =
        "name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,scheduled_time,deletion_time
        a,1000,1,0,0,,,40\nb,1000,1,0,0,10,20,\nc,1000,1,0,0,90,,";
    let batch = "M1,2,j_1,1,Terminated,0,30,100,1\nM1,1,j_2,1,Running,20,0,100,1\nM1,1,j_3,1,Waiting,0,50,100,1";
    let plain = "job,submit,start,end\na,0,10,\nb,5,5,70\nc,80,,";
    for (text, cut, expected) in [
        (
            &*sample("gpu-instances.csv"),
            3,
            &[
                "0 instance_0: 1 x cpus:8 for 1000s",
                "0 instance_1: 1 x cpus:16 for 300s",
                "100 instance_2: 1 x cpus:4 for 500s",
                "900 instance_3: 1 x cpus:2 for 50s",
            ][..],
        ),
        (pods, 2, &["0 a: 1 x cpus:1 for 40s", "10 b: 1 x cpus:1 for 70s"]),
        (batch, 2, &["0 j_1: 2 x cpus:1 for 30s", "20 j_2: 1 x cpus:1 for 30s"]),
        (plain, 1, &["0 a: 1 x cpus:1 for 70s", "5 b: 1 x cpus:1 for 65s"]),
    ] {
        let trace = open(text, KEEP).unwrap();
        assert_eq!(lines_of(&trace), expected);
        assert_eq!(trace.report()["altered"], json!({ "cut_to_trace": cut }), "{text}");
    }
    assert_eq!(lines_of(&trace("alibaba-2017.csv", KEEP))[0], "0 5/8: 1 x cpus:0.5 for 20s");
    assert!(
        lines_of(&trace("sacct.txt", "keep_partial = true"))[2]
            .starts_with("60 12 (priority 50): 1 x cpus:1 for 600s")
    );
    assert!(warnings_of(&trace("gpu-instances.csv", "")).contains("keep_partial"));
}

/// Rows of Google's task events, from each event's job, second and code.
fn google(events: &[(u32, u64, u8)]) -> String {
    let row = |(job, second, code): &(u32, u64, u8)| {
        format!("{},,{job},0,5,{code},u,0,0,0.125,0.1,0.001,0\n", second * 1_000_000)
    };
    events.iter().map(row).collect()
}

#[test]
fn google_tasks_are_cut_to_the_600th_second_and_the_last_event() {
    let text = google(&[
        (1, 0, 0),
        (1, 0, 1),
        (2, 610, 0),
        (2, 620, 1),
        (3, 630, 1),
        (3, 640, 4),
        (1, 700, 4),
    ]);
    assert_eq!(
        lines_of(&open(&text, KEEP).unwrap()),
        ["600 1: 1 x cpus:8 for 100s", "600 3: 1 x cpus:8 for 10s", "610 2: 1 x cpus:8 for 80s"]
    );
}

#[test]
fn google_events_may_come_in_any_order() {
    for (events, expected) in [
        (&[(1, 700, 4), (1, 601, 1), (1, 600, 0)][..], "600 1: 1 x cpus:8 for 99s"),
        (
            &[(1, 650, 1), (1, 650, 0), (1, 640, 2), (1, 610, 1), (1, 610, 0)],
            "610 1: 1 x cpus:8 for 30s",
        ),
    ] {
        let trace = open(&google(events), "request = 'cpus'\norigin = 0").unwrap();
        assert_eq!(lines_of(&trace), [expected]);
    }
}

#[test]
fn a_google_task_that_ended_while_pending_comes_at_its_later_submission() {
    for events in [
        &[(1, 600, 0), (1, 610, 5), (1, 90_000, 0), (1, 90_001, 1), (1, 90_100, 4)][..],
        &[
            (1, 0, 0),
            (1, 700, 3),
            (1, 700, 0),
            (1, 800, 6),
            (1, 90_000, 0),
            (1, 90_051, 1),
            (1, 90_150, 5),
        ],
    ] {
        let trace = open(&google(events), "request = 'cpus'\norigin = 0").unwrap();
        assert_eq!(lines_of(&trace), ["90000 1: 1 x cpus:8 for 99s"]);
        assert_eq!(trace.report()["altered"], json!({ "at_its_later_submission": 1 }));
    }
}

#[test]
fn a_batsim_sequence_stops_at_the_first_step_that_fails() {
    for (steps, seconds) in [
        (r#""fails", "long""#, 10),
        (r#""long", "inner", "platform""#, 1000 + 3 * 1000),
        (r#""long", "nested", "long""#, 1000 + 10),
        (r#""long""#, 2000),
    ] {
        let text = format!(
            r#"{{"nb_res": 1, "jobs": [{{"id": 1, "subtime": 0, "res": 1, "profile": "s"}}], "profiles": {{
            "fails": {{"type": "DelayProfile", "delay": 10, "ret": 1}}, "long": {{"type": "delay", "delay": 1000, "ret": 0}},
            "inner": {{"type": "composed", "repeat": 3, "seq": ["long"], "ret": 2}}, "platform": {{"type": "parallel"}},
            "nested": {{"type": "composed", "seq": ["fails", "long"]}},
            "s": {{"type": "SequentialCompositionProfile", "repeat": 2, "seq": [{steps}]}}}}}}"#
        );
        assert_eq!(open(&text, "").unwrap().report()["cpu_seconds"], seconds, "{steps}");
    }
}
