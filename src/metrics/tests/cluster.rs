//! The states of resources, quota, slack, fragmentation and the series.

use super::*;
use crate::engine::Duration;
use crate::record::HoldState::{Offered, Staging, Used};
use crate::record::script::resources;
use crate::record::{AgentId, Combine, FrameworkId, Record};
use crate::resources::{Limits, Quantities, Tenure};

fn quantities(text: &str) -> Quantities {
    resources(text).quantities()
}

#[test]
fn the_capacity_splits_into_states() {
    let mut script = script();
    script.agent(0, "cpus:10;cpus(a):10;tapes:4");
    script.take(Used, 0, 0, "cpus:1;cpus(a):2;tapes:1").take(Staging, 1, 0, "cpus:2").take(
        Offered,
        0,
        0,
        "cpus:3;cpus(a):1",
    );
    check(
        &summary(&mut script, 7),
        &[
            ("cluster.utilisation.cpus", 3.0 / 20.0),
            ("cluster.utilisation.tapes", 0.25),
            ("cluster.staging.cpus", 2.0 / 20.0),
            ("cluster.offered.cpus", 4.0 / 20.0),
            ("cluster.reserved_idle.cpus", 7.0 / 20.0),
            ("cluster.free.cpus", 4.0 / 20.0),
            ("cluster.reservation_use.cpus", 0.2),
            ("roles.a.reserved.cpus", 10.0),
            ("roles.a.reservation_use.cpus", 0.2),
            ("roles.a.dominant_share.mean", 0.25),
        ],
    );
}

#[test]
fn lent_slack_is_used_and_no_longer_idle() {
    let mut script = script();
    script.agent(0, "cpus:2;cpus(a):8");
    let job = script.submit(1, 1, "cpus:5", None);
    script.start_on(job, 0, 0, resources("cpus:5").with_tenure(Tenure::Slack));
    let (total, lent, held_back) =
        (&quantities("cpus:8"), &quantities("cpus:5"), &quantities("cpus:1"));
    script.emit(Record::SlackChanged { agent: AgentId(0), total, lent, held_back });
    script.emit(Record::UsageChanged { agent: AgentId(0), usage: &quantities("cpus:4") });
    // The owner is offered all eight, of which only three are really idle.
    script.at(10).take(Offered, 0, 0, "cpus(a):8");
    script.emit(Record::OwnerDelayed { framework: FrameworkId(0), delay: Duration::from_secs(3) });
    check(
        &summary(&mut script, 20),
        &[
            ("cluster.utilisation.cpus", 0.5),
            ("cluster.revocable.cpus", 0.5),
            ("cluster.reserved_idle.cpus", 0.15),
            ("cluster.offered.cpus", 0.15),
            ("cluster.free.cpus", 0.2),
            ("cluster.slack_total.cpus", 0.8),
            ("cluster.slack_lent.cpus", 0.5),
            ("cluster.slack_held_back.cpus", 0.1),
            ("cluster.usage.cpus", 0.4),
            ("frameworks.a.owner_delay_seconds.max", 3.0),
            ("frameworks.b.owner_delay_seconds.count", 0.0),
        ],
    );
}

#[test]
fn a_shared_volume_counts_once() {
    let mut script = script_with(&[("a", "db"), ("b", "db")], MetricsSettings::default());
    let volume = resources("disk(db):40").into_volume("data", true).to_string();
    script.agent(0, &format!("disk:60;{volume}"));
    script
        .take(Offered, 1, 0, &volume)
        .take(Used, 0, 0, &volume)
        .take(Used, 0, 0, &volume)
        .take(Used, 1, 0, &volume);
    script.at(10).release(Used, 0, 0, &volume).release(Used, 1, 0, &volume);
    script.at(20).release(Used, 0, 0, &volume);
    check(
        &summary(&mut script, 40),
        &[
            ("cluster.utilisation.disk", 0.2),
            ("cluster.offered.disk", 0.2),
            ("roles.db.dominant_share.mean", 0.2),
            ("frameworks.a.dominant_share.mean", 0.2),
            ("frameworks.b.dominant_share.mean", 0.1),
            ("frameworks.b.allocated_share.mean", 0.4),
        ],
    );
}

#[test]
fn a_guarantee_falls_short_only_of_what_is_wanted() {
    let mut script = script_with(&[("a", "eng/ml")], MetricsSettings::default());
    let (role, guarantees) = (script.role("eng"), &quantities("cpus:6"));
    script.agent(0, "cpus:10").emit(Record::QuotaSet {
        role,
        guarantees,
        limits: &Limits::default(),
    });
    let job = script.at(10).submit(0, 8, "cpus:1", None);
    script.at(20).start(job, 0..4, 0).at(30).start(job, 4..6, 0);
    check(
        &summary(&mut script, 40),
        &[
            ("roles.eng.quota_shortfall.cpus", (6.0 * 10.0 + 2.0 * 10.0) / 40.0),
            ("roles.eng.quota_short_fraction", 0.5),
            ("roles.eng/ml.quota_shortfall.cpus", 0.0),
        ],
    );
}

#[test]
fn what_no_pending_task_fits_is_fragmented() {
    let mut script = script();
    script
        .agent(0, "cpus:4")
        .agent(1, "cpus:4")
        .take(Used, 0, 0, "cpus:3")
        .take(Used, 0, 1, "cpus:2");
    script.at(10).submit(1, 1, "cpus:3", None);
    let small = script.at(20).submit(2, 1, "cpus:2", None);
    script.at(30).start(small, 0..1, 1);
    check(
        &summary(&mut script, 40),
        &[("cluster.fragmentation.cpus", (0.0 + 3.0 + 1.0 + 1.0) / 4.0 / 8.0)],
    );
}

#[test]
fn calls_are_listed_and_counters_combined() {
    let mut script = script();
    for (status, attempt) in [(409, 1), (202, 2), (400, 1)] {
        let (action, agent) = ("reserve", Some(AgentId(1)));
        script.at(5).emit(Record::Operation {
            action,
            agent,
            role: None,
            status,
            offers_rescinded: 2,
            attempt,
            message: "",
        });
    }
    for value in [1.0, 7.0] {
        script.emit(Record::Counter {
            framework: FrameworkId(0),
            name: "tries",
            value,
            combine: Combine::Sum,
        });
    }
    let summary = summary(&mut script, 9);
    check(
        &summary,
        &[
            ("operations.1.status", 202.0),
            ("operations[2].at", 5.0),
            ("operator.calls", 3.0),
            ("operator.conflicts", 1.0),
            ("operator.retries", 1.0),
            ("operator.offers_rescinded", 6.0),
            ("frameworks.a.counters.tries", 7.0),
        ],
    );
    assert_eq!(summary["operations"][0]["agent"], "node-1");
}

#[test]
fn a_run_of_no_length_has_no_averages() {
    let mut script = script_with(&ABC, MetricsSettings { series_points: 10, ..Default::default() });
    script.agent(0, "cpus:4").take(Used, 0, 0, "cpus:1");
    let summary = summary(&mut script, 0);
    assert!(summary["cluster"]["utilisation"]["cpus"].is_null());
    assert!(summary["wait_seconds"]["mean"].is_null());
    check(&summary, &[("cluster.capacity.cpus", 4.0), ("frameworks.a.dominant_share.final", 0.25)]);
    let tables = script.observer.finish(seconds(0));
    assert_eq!((tables.cluster_series.len(), tables.frameworks.len()), (0, 3));
}

#[test]
fn the_step_of_a_series_doubles_and_its_points_stay_exact() {
    let mut script = script_with(&ABC, MetricsSettings { series_points: 4, ..Default::default() });
    script.agent(0, "cpus:2");
    let job = script.at(1).submit(0, 1, "cpus:1", Some(9));
    script.at(3).start(job, 0..1, 0).at(12).finish(job, 0);
    let tables = script.observer.finish(seconds(27));
    let used: Vec<_> =
        tables.cluster_series.iter().map(|row| (row.time, row.seconds, row.used)).collect();
    assert_eq!(
        used,
        [(0.0, 8.0, 5.0 / 16.0), (8.0, 8.0, 0.25), (16.0, 8.0, 0.0), (24.0, 3.0, 0.0)]
    );
    for series in [&tables.framework_series, &tables.role_series] {
        let rows: Vec<_> =
            series.iter().map(|row| (&*row.name, row.ideal_share, row.tasks_pending)).collect();
        assert_eq!(rows, [("a", 7.0 / 16.0, 0.25), ("a", 0.25, 0.0)]);
    }
}

/// The capacity is 5 until 10 s, the tenant's 4 until 20 s, and then 1.
#[test]
fn lent_slack_stays_capacity_when_its_agent_shrinks_under_it() {
    let mut script = script();
    let slack = resources("cpus:4").with_tenure(Tenure::Slack).to_string();
    script.agent(0, "cpus:1;cpus(b):4").take(Used, 0, 0, &slack).at(10).agent(0, "cpus:1");
    script.at(20).release(Used, 0, 0, &slack);
    check(
        &summary(&mut script, 30),
        &[("cluster.revocable.cpus", 0.8), ("frameworks.a.revocable_share.mean", 0.6)],
    );
}
