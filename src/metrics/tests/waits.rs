//! Waits, lost work, the warm-up and windows.

use super::*;
use crate::engine::Duration;
use crate::record::{JobOutcome, TaskOutcome};

/// One cpu. A job of two tasks of 10 s comes at 0, and one of a single task at 5.
fn queue(settings: MetricsSettings) -> Script<Metrics> {
    let mut script = script_with(&ABC, settings);
    script.agent(0, "cpus:1");
    let first = script.submit(0, 2, "cpus:1", Some(10));
    script.start(first, 0..1, 0);
    let second = script.at(5).submit(1, 1, "cpus:1", Some(10));
    script.at(10).finish(first, 0).start(first, 1..2, 0);
    script.at(20).finish(first, 1).end(first, JobOutcome::Finished).start(second, 0..1, 0);
    script.at(30).finish(second, 0).end(second, JobOutcome::Finished);
    script
}

#[test]
fn a_small_queue_obeys_littles_law() {
    check(
        &summary(&mut queue(MetricsSettings::default()), 50),
        &[
            ("wait_seconds.mean", 25.0 / 3.0),
            ("tasks.pending_mean", 3.0 / 50.0 * (25.0 / 3.0)),
            ("tasks.running_mean", 3.0 / 50.0 * 10.0),
            ("wait_seconds.p50", 10.0),
            ("wait_seconds.censored", 0.0),
            ("job_wait_seconds.mean", 12.5),
            ("completion_seconds.max", 25.0),
            ("slowdown.mean", 2.25),
            ("cluster.offered_load.cpus", 0.6),
            ("frameworks.b.kinds.work.wait_seconds.max", 15.0),
            ("frameworks.a.longest_starvation_seconds", 0.0),
            ("fairness.longest_starvation_seconds", 15.0),
        ],
    );
}

#[test]
fn the_warm_up_leaves_averages_and_waits_but_not_counts() {
    let settings = MetricsSettings { warmup: Duration::from_secs(5), ..Default::default() };
    check(
        &summary(&mut queue(settings), 55),
        &[
            ("wait_seconds.count", 1.0),
            ("wait_seconds.mean", 15.0),
            ("cluster.utilisation.cpus", 0.5),
            ("cluster.offered_load.cpus", 0.2),
            ("cluster.task_seconds.cpus", 30.0),
            ("tasks.submitted", 3.0),
        ],
    );
}

#[test]
fn a_window_has_the_same_figures_for_its_own_time() {
    let windows = [("early", 0, 10), ("late", 10, 40), ("cut", 25, 500), ("never", 900, 999)];
    let windows = windows.map(|(name, start, end)| (name.to_owned(), seconds(start), seconds(end)));
    let summary =
        summary(&mut queue(MetricsSettings { windows: windows.into(), ..Default::default() }), 50);
    check(
        &summary,
        &[
            ("windows.early.tasks.finished", 0.0),
            ("windows.early.tasks.pending", 2.0),
            ("windows.early.wait_seconds.max", 15.0),
            ("windows.early.fairness.longest_starvation_seconds", 5.0),
            ("windows.early.frameworks.a.dominant_share.final", 1.0),
            ("windows.late.tasks.finished", 3.0),
            ("windows.late.wait_seconds.count", 0.0),
            ("windows.late.roles.b.dominant_share.mean", 1.0 / 3.0),
            ("windows.late.cluster.task_seconds.cpus", 20.0),
            ("windows.cut.seconds", 25.0),
            ("windows.cut.cluster.utilisation.cpus", 0.2),
            ("windows.never.seconds", 0.0),
        ],
    );
    assert!(summary["windows"]["never"]["cluster"]["utilisation"]["cpus"].is_null());
}

#[test]
fn unfinished_and_abandoned_work_is_counted_at_its_age() {
    let mut script = script();
    let waiting = script.agent(0, "cpus:1").submit(0, 1_000_000, "cpus:1", Some(500));
    let (cancelled, invalid) =
        (script.submit(1, 2, "cpus:1", Some(1)), script.submit(2, 1, "cpus:1", None));
    script.start(waiting, 0..1, 0).stop(invalid, 0, TaskOutcome::Error, None);
    script.at(30).end(cancelled, JobOutcome::Cancelled);
    check(
        &summary(&mut script, 100),
        &[
            ("frameworks.a.wait_seconds.count", 1e6),
            ("frameworks.a.wait_seconds.censored", 999_999.0),
            ("frameworks.a.wait_seconds.p50", 100.0),
            ("frameworks.a.job_wait_seconds.censored", 1.0),
            ("frameworks.a.slowdown.mean", 1.0),
            ("frameworks.b.wait_seconds.mean", 30.0),
            ("frameworks.b.wait_seconds.censored", 2.0),
            ("frameworks.b.tasks.pending_mean", 0.6),
            ("frameworks.c.wait_seconds.count", 0.0),
            ("tasks.error", 1.0),
            ("tasks.dropped", 3.0),
            ("tasks.pending", 999_999.0),
        ],
    );
}

#[test]
fn lost_work_leaves_the_goodput_of_the_time_in_which_it_was_done() {
    let windows = vec![("before".to_owned(), seconds(0), seconds(20))];
    let mut script = script_with(
        &ABC,
        MetricsSettings { warmup: Duration::from_secs(20), windows, ..Default::default() },
    );
    let job = script.agent(0, "cpus:2").submit(0, 1, "cpus:2", Some(100));
    script.start(job, 0..1, 0).at(30).stop(job, 0, TaskOutcome::Preempted, Some(15));
    script.at(34).start(job, 0..1, 0).at(50).stop(job, 0, TaskOutcome::Lost, Some(16));
    check(
        &summary(&mut script, 60),
        &[
            ("cluster.task_seconds.cpus", 92.0),
            ("cluster.lost_seconds.cpus", 62.0),
            ("cluster.lost_to_preemption_seconds.cpus", 30.0),
            ("cluster.lost_to_failure_seconds.cpus", 32.0),
            ("cluster.goodput.cpus", 0.0),
            ("windows.before.cluster.goodput.cpus", 0.75),
            ("windows.before.cluster.lost_seconds.cpus", 10.0),
            ("requeue_wait_seconds.mean", 7.0),
            ("requeue_wait_seconds.censored", 1.0),
            ("tasks.preempted", 1.0),
            ("tasks.lost", 1.0),
        ],
    );
}
