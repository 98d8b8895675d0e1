//! Result folders, written and read back.

use std::fs;
use std::path::Path;

use super::*;
use crate::metrics::{Metrics, MetricsSettings, Tables};
use crate::record::script::{Script, catalog, resources, seconds};
use crate::record::{AgentId, FrameworkId, JobOutcome, Observer, Party, Record, TaskOutcome};

const HOSTILE: &str = "=1+1,\"x\"\n";
const ALL: TableChoice = TableChoice { tasks: true, jobs: true, events: true };

/// Ends at 40 s with one job finished, one cancelled and one under way.
fn story<O: Observer>(observer: impl FnOnce(std::sync::Arc<crate::record::Catalog>) -> O) -> O {
    let mut script = Script::new(catalog(&[(HOSTILE, "a"), ("007", "b")]), observer);
    script.agent(0, "cpus:2;ports:[1-9]");
    let (first, second) =
        (script.submit(0, 1, "cpus:1.5", Some(10)), script.submit(1, 2, "cpus:1;ports:2", None));
    let third = script.submit(1, 1, "cpus:9", None);
    script.start(first, 0..1, 0).at(4).stop(first, 0, TaskOutcome::Preempted, Some(4));
    for id in 0..2 {
        let victim = Party { framework: FrameworkId(0), task: Some((first, 0)) };
        let beneficiary = Some(Party { framework: FrameworkId(1), task: None });
        script.emit(Record::Preempted {
            id,
            cause: "slack",
            agent: AgentId(0),
            victim,
            resources: &resources("cpus:1.5"),
            beneficiary,
        });
    }
    script.emit(Record::PreemptionSettled { id: 1, used: false });
    script.at(10).start(first, 0..1, 0).at(20).finish(first, 0).end(first, JobOutcome::Finished);
    script
        .start_on(second, 1, 0, resources("cpus:1;ports:[1-2]"))
        .abandon(third, 0, true)
        .end(third, JobOutcome::Cancelled);
    script.at(40).abandon(second, 0, false).abandon(second, 1, false);
    script.observer
}

fn write(out: &Path, name: &str) -> Tables {
    let staging = Staging::create(out, RunFiles::default()).unwrap();
    let names = vec!["cpus".into(), "ports".into()];
    story(|catalog| TableWriter::new(staging.path(), catalog, ALL, names)).finish().unwrap();
    let mut metrics = story(|catalog| {
        Metrics::new(catalog, &MetricsSettings { series_points: 5, ..Default::default() })
    });
    let (summary, tables) = (metrics.summary(seconds(40), 1), metrics.finish(seconds(40)));
    let info = RunInfo { name: name.into(), ..RunInfo::default() };
    write_run(staging.path(), &info, &summary, &tables, "format = 1\n").unwrap();
    staging.publish().unwrap();
    tables
}

#[test]
fn every_attempt_and_job_has_a_row() {
    let out = tempfile::tempdir().unwrap();
    write(out.path(), "run");
    let read = |name| {
        fs::read_to_string(out.path().join(name)).unwrap().replace("\"'=1+1,\"\"x\"\"\n\"", "a")
    };
    assert_eq!(
        read(TASKS),
        "\
framework,kind,job,task,attempt,agent,queued,started,ended,outcome,revocable,cpus,ports
a,work,0,0,1,node-0,0,0,4,preempted,false,1.5,0
a,work,0,0,2,node-0,4,10,20,finished,false,1.5,0
007,work,2,0,1,,0,,20,dropped,false,9,0
007,work,1,0,1,,0,,,pending,false,1,2
007,work,1,1,1,node-0,0,20,,running,false,1,2
"
    );
    assert_eq!(
        read(JOBS),
        "\
framework,kind,job,label,tasks,submitted,started,ended,outcome,slowdown
a,work,0,,1,0,0,20,finished,2
007,work,2,,1,0,,20,cancelled,
007,work,1,,2,0,20,,running,
"
    );
    assert!(read(PREEMPTIONS).ends_with(
        "4,slack,node-0,a,0,0,007,,,cpus:1.5,pending\n4,slack,node-0,a,0,0,007,,,cpus:1.5,wasted\n"
    ));
    assert!(read(EVENTS).contains("\n4,task_stopped,,,,,0,0,,preempted,,requeued\n"));
}

#[test]
fn what_was_written_reads_back() {
    let out = tempfile::tempdir().unwrap();
    let tables = write(out.path(), "run");
    let folder = Folder::open(out.path()).unwrap();
    assert_eq!(folder.summary()["frameworks"][HOSTILE]["tasks"]["finished"], 1);
    assert_eq!(folder.cluster_series().unwrap(), tables.cluster_series);
    assert_eq!(folder.waits().unwrap(), tables.waits);
    assert_eq!(folder.fairness_series().unwrap().len(), 5);
    assert_eq!(folder.framework_series().unwrap()[0].name, HOSTILE);
    assert_eq!(folder.role_series().unwrap()[0].dominant_share, 0.375);
    assert_eq!(folder.frameworks().unwrap()[1].framework, "007");
    let mut tasks = folder.tasks().unwrap().unwrap();
    assert_eq!(tasks.resource_names(), ["cpus", "ports"]);
    let task = tasks.next().unwrap().unwrap();
    assert_eq!(
        (&*task.framework, task.ended, task.resources),
        (HOSTILE, Some(4.0), vec![1.5, 0.0])
    );
    assert_eq!(folder.jobs().unwrap().unwrap().next().unwrap().unwrap().slowdown, Some(2.0));
    assert_eq!(folder.preemptions().unwrap().unwrap().last().unwrap().unwrap().outcome, "wasted");
}

#[test]
fn a_newer_format_and_a_damaged_table_are_refused_clearly() {
    let out = tempfile::tempdir().unwrap();
    write(out.path(), "run");
    fs::write(out.path().join(WAITS), "framework,seconds,count\na,1,1\na,soon,1\n").unwrap();
    let error = Folder::open(out.path()).unwrap().waits().unwrap_err().to_string();
    assert!(error.contains("waits.csv:3") && error.contains("`seconds`"), "{error}");
    fs::write(out.path().join(WAITS), "framework,seconds,count\ninf,1,1\na,NaN,1\n").unwrap();
    let error = Folder::open(out.path()).unwrap().waits().unwrap_err();
    assert!(error.message().contains("`NaN` is no number"), "{error}");
    fs::write(out.path().join(RUN), r#"{"format": 2, "name": []}"#).unwrap();
    assert!(Folder::open(out.path()).unwrap_err().message().contains("have format 2"));
}

#[test]
fn a_table_that_cannot_be_written_is_reported() {
    let root = tempfile::tempdir().unwrap();
    let writer =
        story(|catalog| TableWriter::new(&root.path().join("gone"), catalog, ALL, Vec::new()));
    assert!(writer.finish().unwrap_err().message().contains("tasks.csv"));
}
