//! Rows that wait for other rows. Linked jobs are numbered from 0 within a workflow, parents first.

use serde_json::json;

use crate::workload::testing::{lines_of, open, sample, trace, warnings_of};

#[test]
fn the_links_of_a_log_are_counted_unless_they_are_asked_for() {
    let counted = trace("workflows.swf", "");
    assert_eq!(lines_of(&counted)[2], "5 3: 1 x cpus:1 for 10s");
    assert_eq!(counted.report()["dependencies"], 2);
    assert_eq!(counted.report()["altered"], json!({ "dependencies_ignored": 1 }));
    let followed = trace("workflows.swf", "dependencies = true");
    assert_eq!(lines_of(&followed)[2], "5 3: 1 x cpus:1 for 10s, waits for [0, 1]");
    assert_eq!(followed.report()["altered"], json!({}));
}

#[test]
fn a_workflows_rows_wait_for_their_own_workflow_and_past_unusable_rows() {
    let first: String = sample("workflows.gwf").split_inclusive('\n').take(5).collect();
    assert_eq!(
        lines_of(&open(&first, "").unwrap()),
        [
            "0 1: 2 x cpus:1 for 10s",
            "3 3: 3 x cpus:1 for 20s",
            "3 4: 1 x cpus:1 for 5s, waits for [0, 1]"
        ]
    );
    let both = trace("workflows.gwf", "");
    assert_eq!(lines_of(&both)[3], "4 1: 1 x cpus:1 for 7s");
    assert_eq!([&both.report()["workflows"], &both.report()["dependencies"]], [2, 4]);
    assert_eq!(both.report()["altered"], json!({ "missing_parent": 2 }));
    assert_eq!(
        lines_of(&trace("workflows.gwf", "dependencies = false"))[1],
        "2 4: 1 x cpus:1 for 5s"
    );
}

#[test]
fn a_cycle_is_broken_and_lists_may_be_written_as_pandas_does() {
    let text = "id,ts_submit,runtime,resource_amount_requested,parents\n1,0,1000,1,[2.0]\n2,0,1000,1,\"[1, -1]\"";
    let trace = open(text, "").unwrap();
    assert_eq!(
        lines_of(&trace),
        ["0 1: 1 x cpus:1 for 1s", "0 2: 1 x cpus:1 for 1s, waits for [0]"]
    );
    assert_eq!(trace.report()["altered"], json!({ "dependency_cycle": 1 }));
}

#[test]
fn a_sample_keeps_or_drops_all_jobs_that_depend_on_each_other() {
    let chain = |at: u32| format!("{at},a,{at},1,1,\n{at},b,{at},1,1,\n{at},c,{at},1,1,a b\n");
    let rows: String = (0..200).map(chain).collect();
    let text = format!("WorkflowID,JobID,SubmitTime,RunTime,NProcs,Dependencies\n{rows}");
    let jobs =
        open(&text, "sample = 0.5").unwrap().jobs().map(|job| job.unwrap().job.label.unwrap());
    let labels: String = jobs.collect();
    assert_eq!(labels, "abc".repeat(labels.len() / 3));
    assert!((80..120).contains(&(labels.len() / 3)), "{labels}");
}

#[test]
fn alibabas_stages_come_apart_without_dependencies() {
    let lines = lines_of(&trace("alibaba-2018.csv", "dependencies = false"));
    assert!(lines.len() == 4 && !lines.concat().contains("after"), "{lines:?}");
}

#[test]
fn a_parent_that_has_no_row_is_named_but_an_unusable_one_is_not() {
    let warnings = warnings_of(&trace("workflows.gwf", ""));
    assert!(warnings.contains("job `1` waits for `3`, which its workflow"), "{warnings}");
    let header = "id,ts_submit,runtime,resource_amount_requested,parents";
    let warnings = |rows| warnings_of(&open(&format!("{header}\n{rows}"), "").unwrap());
    assert!(warnings("1200,0,5,1,\n7,0,5,1,\"1,200\"").contains("job `7` waits for `1`,"));
    assert_eq!(warnings("1200,0,-1,1,\n7,0,5,1,1200"), "");
}

#[test]
fn unix_seconds_in_a_format_of_milliseconds_are_warned_of() {
    let is_doubted = |first: u64, second: u64| {
        let header = "id,ts_submit,runtime,resource_amount_requested";
        let trace = open(&format!("{header}\n1,{first},5,1\n2,{second},5,1"), "").unwrap();
        warnings_of(&trace).contains("look like Unix seconds")
    };
    assert!(is_doubted(1_700_000_000, 1_700_000_060));
    assert!(!is_doubted(1_700_000_000_000, 1_700_000_060_000) && !is_doubted(0, 1_700_000_060));
}
