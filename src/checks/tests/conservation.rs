//! The checker of conservation must fail on bad streams.

use crate::checks::Conservation;
use crate::record::HoldState::{Offered, Staging, Used};
use crate::record::JobOutcome;
use crate::record::script::{Script, catalog, resources};
use crate::resources::Tenure;

const ABC: [(&str, &str); 3] = [("a", "a"), ("b", "b"), ("c", "c")];

type Checked = Script<Conservation>;

fn violations(story: impl FnOnce(&mut Checked) -> &mut Checked) -> String {
    let mut script = Script::new(catalog(&ABC), Conservation::new);
    script.agent(0, "cpus:4;cpus(a):2;ports:[1-10]").at(1);
    story(&mut script).observer.violations().join("\n")
}

#[track_caller]
fn fails(word: &str, story: impl FnOnce(&mut Checked) -> &mut Checked) {
    let found = violations(story);
    assert!(found.contains(word), "`{word}` is not in `{found}`");
}

fn two_cpus(tenure: Tenure) -> String {
    resources("cpus:2").with_tenure(tenure).to_string()
}

fn volume(shared: bool) -> String {
    resources("disk(a):5").into_volume("data", shared).to_string()
}

#[test]
fn bad_holds_are_caught() {
    fails("beyond its total", |run| run.take(Used, 0, 0, "cpus:3").take(Offered, 1, 0, "cpus:2"));
    fails("beyond its total", |run| {
        run.take(Staging, 0, 0, "cpus(a):1.5").take(Staging, 0, 0, "cpus(a):1.5")
    });
    fails("beyond its total", |run| {
        run.take(Used, 0, 0, "cpus(a):2").at(2).agent(0, "cpus:6;ports:[1-10]")
    });
    fails("held twice", |run| run.take(Used, 0, 0, "ports:[1-3]").take(Used, 1, 0, "ports:[3-4]"));
    let own = volume(false);
    fails("held twice", |run| run.agent(1, &own).take(Used, 0, 1, &own).take(Used, 0, 1, &own));
    fails("no such shared", |run| run.take(Used, 0, 0, &volume(true)));
    fails("had not taken", |run| run.take(Offered, 0, 0, "cpus:1").release(Used, 0, 0, "cpus:1"));
    fails("is away", |run| run.take(Used, 0, 0, "cpus:1").leave(0));
    fails("beyond its capacity", |run| {
        run.take(Used, 0, 0, "cpus:4;cpus(a):1").take(Used, 1, 0, &two_cpus(Tenure::Slack))
    });
    fails("more than it ever had", |run| run.take(Used, 0, 0, &two_cpus(Tenure::Revocable)));
    fails("backwards", |run| run.agent(1, "cpus:1").at(0).agent(2, "cpus:1"));
}

#[test]
fn a_fault_is_caught_although_it_is_mended_a_moment_later() {
    fails("at 1 s, agent node-0", |run| {
        run.take(Used, 0, 0, "cpus:5").at(2).release(Used, 0, 0, "cpus:5")
    });
}

#[test]
fn bad_tasks_are_caught() {
    let job = |run: &mut Checked| run.submit(0, 1, "cpus:1", None);
    let id = crate::record::JobId(0);
    let with_job = |word, story: &dyn Fn(&mut Checked) -> &mut Checked| {
        fails(word, |run| {
            job(run);
            story(run)
        });
    };
    with_job("from Running to Running", &|run| run.start(id, 0..1, 0).start(id, 0..1, 0));
    with_job("from Ended to Ended", &|run| run.start(id, 0..1, 0).finish(id, 0).finish(id, 0));
    with_job("no task of a live job", &|run| run.start(id, 1..2, 0));
    with_job("still running", &|run| run.start(id, 0..1, 0).end(id, JobOutcome::Finished));
}

#[test]
fn what_mesos_allows_passes() {
    let (shared, revocable) = (volume(true), two_cpus(Tenure::Revocable));
    let found = violations(|run| {
        run.take(Used, 0, 1, "cpus:1").agent(1, &format!("cpus:1;{shared};{revocable}"));
        run.take(Used, 0, 1, &shared).take(Used, 1, 1, &shared).take(Used, 1, 1, &revocable);
        run.take(Used, 1, 0, &two_cpus(Tenure::Slack)).take(Staging, 0, 0, "cpus(a):2");
        run.at(2).agent(1, &format!("cpus:1;{shared}")).take(Used, 2, 0, "cpus:4");
        run.at(3).agent(0, "cpus:1")
    });
    assert_eq!(found, "");
}
