//! Replays of traces: dependencies between rows, job totals, GPU models and priorities.

use std::fs;

use super::{Trial, problems_of};
use crate::engine::Stream;
use crate::testing::seed_count;

/// Offers follow each other closely, so that waiting for them adds little to a makespan.
const ROOMY: &str = "allocator.interval = '1ms'\nagents.node.resources = 'cpus:1000'";

/// Gives a scenario on this cluster, with a trace of this text and these keys, to the function.
fn with_trace<T>(cluster: &str, text: &str, keys: &str, take: impl FnOnce(&str) -> T) -> T {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    let path = file.path();
    take(&format!(
        "{cluster}\nframeworks.batch.suppress = true\n[traces.log]\npath = {path:?}\n{keys}"
    ))
}

fn replay(cluster: &str, text: &str, keys: &str) -> Trial {
    with_trace(cluster, text, keys, |scenario| Trial::of(scenario))
}

#[track_caller]
fn assert_ends_at(trial: &Trial, seconds: f64) {
    let late = trial.number("simulated_seconds") - seconds;
    assert!((0.0..0.1).contains(&late), "it ends {late} s after {seconds} s");
}

/// A row of SWF.
fn row(id: usize, submit: u64, seconds: u64, user: u64, parents: &str, pause: u64) -> String {
    format!("{id} {submit} 0 {seconds} 1 -1 -1 1 -1 -1 1 {user} 1 1 1 1 {parents} {pause}\n")
}

#[test]
fn a_job_comes_after_its_preceding_job_and_the_pause() {
    let chain =
        row(1, 0, 100, 1, "-1", 0) + &row(2, 0, 200, 1, "1", 0) + &row(3, 0, 50, 1, "2", 10);
    assert_ends_at(&replay(ROOMY, &chain, ""), 200.0);
    let followed = replay(ROOMY, &chain, "dependencies = true");
    assert_ends_at(&followed, 360.0);
    assert!(followed.number("job_wait_seconds.max") < 0.1);
    let pair = row(1, 0, 100, 1, "-1", 0) + &row(2, 5, 100, 2, "1", 50);
    for (keys, end) in
        [("", 250.0), ("scale.arrivals = 2", 225.0), ("from = 5", 100.0), ("until = 5", 100.0)]
    {
        assert_ends_at(&replay(ROOMY, &pair, &format!("dependencies = true\n{keys}")), end);
    }
}

#[test]
fn a_parent_that_is_cancelled_or_repeated_releases_its_children() {
    let pair = row(1, 0, 100, 1, "-1", 0) + &row(2, 50, 10, 1, "1", 0);
    assert_ends_at(&replay(ROOMY, &pair, "dependencies = true\ncancel_after = 70"), 80.0);
    // The two jobs ask for 110 of the 50,000 CPU-seconds between their submissions.
    let thrice = replay(ROOMY, &pair, "dependencies = true\nload = 0.0066\nload_by = 'resampling'");
    assert_eq!(thrice.number("jobs.finished"), 6.0);
    assert_ends_at(&thrice, 110.0);
}

/// The rows are in no order of time, parents may be submitted after their children, and jobs of
/// one graph belong to different frameworks.
#[test]
fn random_graphs_end_when_their_longest_path_does() {
    for seed in 0..seed_count(25) {
        let mut draws = Stream::new(seed, &["graph"]);
        let (mut rows, mut ends) = (Vec::new(), Vec::<u64>::new());
        for id in 0..=draws.below(20) as usize {
            let (submit, seconds, pause) = (draws.below(60), 1 + draws.below(30), draws.below(5));
            let parents: Vec<_> = (0..id).filter(|_| draws.below(4) == 0).collect();
            let start = parents.iter().map(|parent| ends[*parent] + pause).fold(submit, u64::max);
            ends.push(start + seconds);
            let names: Vec<_> = parents.iter().map(usize::to_string).collect();
            let names = if names.is_empty() { "-1".into() } else { names.join("&") };
            let text = row(id, submit, seconds, draws.below(2), &names, pause);
            rows.insert(draws.below(id as u64 + 1) as usize, text);
        }
        let cluster = format!("{ROOMY}\nframeworks.batch.refuse = 0");
        let trial =
            replay(&cluster, &rows.concat(), "dependencies = true\norigin = 0\nsplit_by = 'user'");
        assert_eq!(trial.number("jobs.finished"), rows.len() as f64, "seed {seed}");
        assert_ends_at(&trial, ends.into_iter().max().unwrap() as f64);
    }
}

#[test]
fn totals_run_when_they_are_cut_and_are_warned_of_when_they_are_not() {
    let cluster = "agents.node = { count = 8, resources = 'cpus:48;gpus:8' }";
    let totals = "job_id,user,vc,gpu_num,cpu_num,node_num,state,submit_time,start_time,end_time,duration,queue
        1,uA,vcA,32,160,4,COMPLETED,2020-05-01 00:00:00,2020-05-01 00:00:10,2020-05-01 01:00:10,3600,10
        2,uB,vcA,8,32,1,FAILED,2020-05-01 00:20:00,2020-05-01 00:20:00,2020-05-01 00:30:00,600,0";
    for keys in ["cpus_per_task = 'node'", "gpus_per_task = 8"] {
        let trial = replay(cluster, totals, keys);
        let paths = ["jobs.finished", "cluster.task_seconds.cpus", "cluster.task_seconds.gpus"];
        assert_eq!(paths.map(|path| trial.number(path)), [2.0, 595_200.0, 120_000.0]);
        assert!(!with_trace(cluster, totals, keys, problems_of).contains("no agent"));
    }
    let warnings = with_trace(cluster, totals, "", problems_of);
    assert!(warnings.contains("1 job of this trace fits on no agent"), "{warnings}");
    assert!(warnings.contains("job `1` has a task of cpus:160;gpus:32"), "{warnings}");
}

#[test]
fn a_job_must_fit_one_agent_in_all_of_its_amounts() {
    let cluster =
        "agents.wide.resources = 'cpus:64;mem:100'\nagents.deep.resources = 'cpus:2;mem:9000'";
    let fitting = "submit,duration,cpus,mem\n0,1,64,100\n0,1,2,9000\n";
    assert_eq!(with_trace(cluster, fitting, "", problems_of), "");
    let warnings = with_trace(cluster, &format!("{fitting}3,1,3,101\n4,1,65,1"), "", problems_of);
    assert!(warnings.contains("2 jobs of this trace fit on no agent"), "{warnings}");
}

#[test]
fn a_job_runs_only_on_the_gpu_models_that_it_names() {
    let cluster = "allocator.interval = '1ms'
        agents.old = { count = 4, resources = 'cpus:8;gpus:1', attributes.model = 'T4' }
        agents.new = { resources = 'cpus:8;gpus:1', attributes.model = 'V100' }";
    let jobs =
        "submit,duration,gpus,gpu_model\n0,10,1,V100\n0,10,1,V100|A100\n1,10,1,T4\n1,10,1,\n";
    let (heeded, cluster) =
        ("gpu_model_attribute = 'model'", &format!("{cluster}\nframeworks.batch.refuse = 0"));
    assert_ends_at(&replay(cluster, jobs, ""), 11.0);
    let trial = replay(cluster, jobs, heeded);
    assert_ends_at(&trial, 20.0);
    assert_eq!(trial.number("jobs.finished"), 4.0);
    let warnings = with_trace(
        cluster,
        &format!("{jobs}2,1,1,H100"),
        &format!("{heeded}\ncancel_after = 30"),
        problems_of,
    );
    assert!(warnings.contains("its constraints allow no agent"), "{warnings}");
}

#[test]
fn slurms_highest_priority_goes_first() {
    let jobs = "JobID|Submit|Elapsed|AllocCPUS|Priority
        1|2024-01-01T00:00:00|01:00:00|4|3000000000
        2|2024-01-01T00:00:01|01:00:00|4|3000000000
        3|2024-01-01T00:00:02|00:10:00|4|4000000000";
    let cluster = "agents.n.resources = 'cpus:4'\nframeworks.batch.order = 'priority'";
    let ends = replay(cluster, jobs, "cpus_per_task = 'all'").times("batch", "TASK_FINISHED");
    assert!((4200.0..4210.0).contains(&ends[1]), "{ends:?}");
}
