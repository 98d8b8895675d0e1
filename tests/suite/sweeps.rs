//! Sweeps: their tables, resuming, shards and statistics.

use std::collections::BTreeMap;
use std::fs;
use std::process::Stdio;
use std::time::Duration;

use offersim::framework::{Context, Framework, Offer};
use offersim::{Document, Registry, Sweep, SweepOptions};

use crate::support::{QUEUE, Scratch};

const GRID: &str = "sweep s.toml --vary frameworks.f.jobs.j.load=0.3,0.6 --vary allocator.interval=1s,20s \
    --baseline allocator.interval=1s";

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("s.toml", QUEUE);
    scratch
}

fn tables(scratch: &Scratch, folder: &str) -> Vec<String> {
    let names = ["runs.csv", "cells.csv", "sweep.json", "scenario.toml"];
    names.map(|name| scratch.read(&format!("{folder}/{name}"))).into()
}

fn rows(scratch: &Scratch, table: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_path(scratch.path(table)).unwrap().deserialize().map(Result::unwrap).collect()
}

fn number(row: &BTreeMap<String, String>, column: &str) -> f64 {
    row[column].parse().unwrap()
}

fn stored_runs(scratch: &Scratch, folder: &str) -> Vec<std::path::PathBuf> {
    let list = |path: &std::path::Path| {
        fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path())
    };
    list(&scratch.path(folder).join("stored-runs")).flat_map(|cell| list(&cell)).collect()
}

#[test]
fn a_row_is_the_run_of_its_values_and_a_cell_sums_up_its_rows() {
    let scratch = scratch();
    scratch
        .run_line(&format!("{GRID} --seeds 2 --seed 7 --set output.figures=true --out o"))
        .succeeds();
    let runs = rows(&scratch, "o/runs.csv");
    assert_eq!(runs.len(), 8);
    assert!(scratch.read("o/report.html").contains("<svg"));
    let single = "run s.toml --set frameworks.f.jobs.j.load=0.6 --set allocator.interval=20s --seed 8 --json";
    let summary = scratch.run_line(single).succeeds().json();
    assert_eq!((&*runs[7]["allocator.interval"], &*runs[7]["seed"]), ("20s", "8"));
    assert_eq!(summary["wait_seconds"]["mean"], number(&runs[7], "wait_seconds.mean"));

    let wait = |run: usize| number(&runs[run], "wait_seconds.mean");
    let cells = rows(&scratch, "o/cells.csv");
    let cell = cells.iter().rfind(|row| row["metric"] == "wait_seconds.mean").unwrap();
    let (first, second) = (wait(6) - wait(4), wait(7) - wait(5));
    // With two runs, the interval reaches t(0.975, 1) times half their distance.
    let expected = [
        ("mean", (wait(6) + wait(7)) / 2.0),
        ("diff", (first + second) / 2.0),
        ("diff_ci_high", (first + second) / 2.0 + 12.706_204_736 * (first - second).abs() / 2.0),
    ];
    for (column, value) in expected {
        assert!((number(cell, column) - value).abs() < 1e-6, "{column}: {cell:?}");
    }
}

#[test]
fn threads_shards_and_growth_give_the_same_bytes() {
    let scratch = scratch();
    scratch.run_line(&format!("{GRID} --seeds 3 --out one --jobs 1")).succeeds();

    scratch.run_line("sweep s.toml --vary frameworks.f.jobs.j.load=0.6 --vary allocator.interval=20s,1s --seeds 2 --out grown").succeeds();
    scratch
        .run_line(&format!("{GRID} --seeds 3 --out grown --jobs 4"))
        .succeeds()
        .says("Ran 8 runs");
    assert_eq!(tables(&scratch, "grown"), tables(&scratch, "one"));

    let sharded =
        |options: &str| scratch.run_line(&format!("{GRID} --seeds 3 --out parts {options}"));
    sharded("--shard 2/3").succeeds().says("Ran 4 runs");
    sharded("--merge").exits(1).says("shards 1,3 of 3");
    assert!(!scratch.path("parts/runs.csv").exists());
    sharded("--shard 0/3").succeeds();
    sharded("--shard 1/3").succeeds();
    assert_eq!(tables(&scratch, "parts"), tables(&scratch, "one"));
}

#[test]
fn a_sweep_that_is_killed_or_torn_resumes_to_the_same_bytes() {
    let scratch = scratch();
    scratch.run_line(&format!("{GRID} --seeds 8 --out whole")).succeeds();
    let line = format!("{GRID} --seeds 8 --out broken");
    for stored in [1, 7, 19, 32] {
        let mut command = scratch.command(&line.split_whitespace().collect::<Vec<_>>());
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while stored_runs(&scratch, "broken").len() < stored && child.try_wait().unwrap().is_none()
        {
            std::thread::sleep(Duration::from_millis(1));
        }
        child.kill().unwrap();
        child.wait().unwrap();
    }
    // A full disk leaves a file cut short.
    let torn = &stored_runs(&scratch, "broken")[0];
    let bytes = fs::read(torn).unwrap();
    fs::write(torn, &bytes[..bytes.len() / 2]).unwrap();
    scratch.run_line(&line).succeeds();
    assert_eq!(tables(&scratch, "broken"), tables(&scratch, "whole"));
}

#[test]
fn a_changed_scenario_or_trace_is_noticed_and_a_comment_is_not() {
    let scratch = Scratch::new();
    let scenario = format!("{QUEUE}\n[traces.log]\npath = 'log.swf'\nframework = 'f'\n");
    let log = |seconds: u32| format!("1 0 0 {seconds} 1 -1 -1 1 -1 -1 1 1 1 1 1 1 -1 -1\n");
    let sweep = || scratch.run_line("sweep s.toml --seeds 2 --out o").succeeds();
    scratch.write("s.toml", &scenario).write("log.swf", log(10));
    sweep().says("Ran 2 runs");
    scratch.write("s.toml", format!("# A remark.\n{scenario}"));
    sweep().says("Ran 0 runs");
    scratch.write("log.swf", log(20));
    sweep().says("Ran 2 runs").says("another scenario, trace");
    scratch.write("s.toml", scenario.replace("cpus:4", "cpus:5"));
    sweep().says("Ran 2 runs");
    assert_eq!(number(&rows(&scratch, "o/runs.csv")[0], "cluster.capacity.cpus"), 5.0);
}

#[test]
fn every_cell_is_checked_before_the_first_runs() {
    let scratch = scratch();
    scratch
        .run_line("sweep s.toml --vary allocator.interval=1s,soon --out o")
        .refuses("--vary allocator.interval=soon");
    scratch
        .run_line("sweep s.toml --vary allocator.intervall=1s --out o")
        .refuses("did you mean `interval`?");
    scratch
        .run_line("sweep s.toml --vary warmup=1s,2s --baseline warmup=3s --out o")
        .refuses("never `3s`");
    scratch
        .run_line("sweep s.toml --vary warmup=1..999 --vary duration=1..999 --out o")
        .refuses("--sample");
    scratch
        .run_line("sweep s.toml --variant a:seed=2 --out o")
        .refuses("cannot differ between cells");
    assert!(!scratch.path("o").exists());
    scratch.write("mine/notes.txt", "kept");
    scratch.run_line("sweep s.toml --out mine").refuses("not a sweep's folder");
}

#[test]
fn the_table_and_the_options_make_one_grid() {
    let scratch = Scratch::new();
    let table = "[sweep]\nzip = [['warmup', 'allocator.interval']]\nvary = { warmup = '1..2', allocator.interval = ['3s', '4s'] }\n\
        [sweep.variants.plain]\n[sweep.variants.polite]\nframeworks.f.suppress = true\n";
    scratch.write("s.toml", format!("{QUEUE}\n{table}"));
    let cells = |options: &str| {
        let listed =
            scratch.run_line(&format!("sweep s.toml --dry-run {options}")).succeeds().stdout;
        listed
            .lines()
            .skip(1)
            .map(|line| line.split_whitespace().skip(1).collect::<Vec<_>>().join(" "))
            .collect::<Vec<_>>()
    };
    assert_eq!(cells(""), ["plain 1 3s", "plain 2 4s", "polite 1 3s", "polite 2 4s"]);
    assert_eq!(
        cells("--variant big:agents.node.count=2 --vary variant=big --vary warmup=5,6"),
        ["big 5 3s", "big 6 4s"]
    );
    let (few, more) = (
        cells("--vary agents.node.count=1..50 --sample 3"),
        cells("--vary agents.node.count=1..50 --sample 9"),
    );
    assert!(few.len() == 3 && more.len() == 9 && few.iter().all(|cell| more.contains(cell)));
}

#[test]
fn seeds_are_added_until_the_precision_is_reached() {
    let scratch = scratch();
    scratch
        .run_line("sweep s.toml --precision cluster.utilisation.cpus=15% --seeds 5 --out o")
        .succeeds();
    let cells = rows(&scratch, "o/cells.csv");
    let cell = cells.iter().find(|row| row["metric"] == "cluster.utilisation.cpus").unwrap();
    assert!(
        number(cell, "n") > 5.0 && number(cell, "ci_high") <= 1.15 * number(cell, "mean"),
        "{cell:?}"
    );
    scratch
        .run_line("sweep s.toml --precision wait_seconds.mean=0.001% --max-seeds 12 --out o")
        .succeeds()
        .says("after 12 seeds");
    scratch
        .run_line("sweep s.toml --precision wait_seconds.maen=5% --out o")
        .refuses("did you mean `wait_seconds.mean`?");
}

#[test]
fn names_stay_text_in_tables_and_comparisons() {
    let scratch = scratch();
    scratch
        .run_line("sweep s.toml --vary frameworks.f.role==1+1,<script>,$(x) --seeds 2 --out o")
        .succeeds();
    let roles: Vec<String> = rows(&scratch, "o/runs.csv")
        .iter()
        .step_by(2)
        .map(|row| row["frameworks.f.role"].clone())
        .collect();
    assert_eq!(roles, ["'=1+1", "<script>", "$(x)"]);
    let compare = "compare o --a frameworks.f.role==1+1 --b frameworks.f.role=$(x) --format csv";
    scratch.run_line(compare).succeeds().says(",same");
    let latex = "compare s.toml --set frameworks.f.role=<script>$(x) --b warmup=1m --seeds 2 --metric roles --format latex";
    scratch.run_line(latex).succeeds().says(r", \textless{}script\textgreater{}\$(x) ");
}

#[test]
fn scenarios_folders_and_cells_compare_alike() {
    let scratch = scratch();
    scratch.write("slow.toml", "format = 1\ninclude = 's.toml'\nallocator.interval = '20s'");
    scratch.run_line("run s.toml --out a").succeeds();
    scratch.run_line("run slow.toml --out b").succeeds();
    scratch.run_line("sweep s.toml --vary allocator.interval=1s,20s --seeds 4 --out o").succeeds();
    let compare = |sides: &str| {
        scratch.run_line(&format!("compare {sides} --seeds 4 --json")).succeeds().json()["metrics"]
            .clone()
    };
    let metrics = compare("s.toml slow.toml");
    assert!(metrics["wait_seconds.mean"]["diff"].as_f64() > Some(0.0));
    for sides in [
        "s.toml --b allocator.interval=20s",
        "a b",
        "o --a allocator.interval=1 --b allocator.interval=20s",
        "o b --a allocator.interval=1s",
    ] {
        assert_eq!(compare(sides), metrics, "{sides}");
    }
    scratch.run_line("compare o s.toml").refuses("--a allocator.interval=1s");
}

#[test]
fn a_comparison_warns_of_a_queue_that_never_settles() {
    let output =
        scratch().run_line("compare s.toml --b frameworks.f.jobs.j.load=3 --seeds 3").succeeds();
    let output = output.says("does not settle").says("on side B");
    assert!(!output.stderr.contains("on side A"));
}

#[derive(Clone, serde::Deserialize)]
struct Brittle {
    flaw: String,
}

impl Framework for Brittle {
    fn offers(&mut self, context: &mut Context<'_>, _: &[Offer]) {
        match self.flaw.as_str() {
            "abort" => context.abort("it gave up"),
            "panic" => panic!("it broke"),
            _ => {}
        }
    }
}

fn options(vary: &[&str], seeds: u64) -> SweepOptions {
    let mut options = SweepOptions::default();
    options.vary = vary.iter().map(ToString::to_string).collect();
    options.seeds = Some(seeds);
    options.models_version = Some("1".into());
    options
}

#[test]
fn a_cell_that_fails_or_panics_does_not_sink_the_rest() {
    let (scratch, registry) =
        (Scratch::new(), Registry::default().framework("pack", Brittle::clone));
    let document = Document::parse("s", QUEUE, "").unwrap();
    let sweep = Sweep::new(
        &document,
        &options(&["frameworks.f.flaw=abort,none,panic"], 2),
        &registry,
        None,
    )
    .unwrap();
    let problems = sweep.run(scratch.path("o"), None, &|_| true).unwrap().problems.to_string();
    assert!(
        problems.contains("it gave up")
            && problems.contains("it broke")
            && problems.contains("flaw=panic"),
        "{problems}"
    );
    let flaws = |table: &str| {
        rows(&scratch, table).iter().map(|row| row["frameworks.f.flaw"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(flaws("o/runs.csv"), ["none", "none"]);
    assert_eq!(flaws("o/failures.csv"), ["abort", "abort", "panic", "panic"]);
}

#[test]
fn a_cancelled_sweep_keeps_its_finished_runs() {
    let (scratch, registry) = (Scratch::new(), Registry::default());
    let document = Document::parse("s", QUEUE, "").unwrap();
    let sweep = Sweep::new(&document, &options(&[], 5), &registry, 1.try_into().ok()).unwrap();
    assert!(sweep.run(scratch.path("o"), None, &|progress| progress.done < 2).is_err());
    let outcome = sweep.run(scratch.path("o"), None, &|_| true).unwrap();
    assert_eq!((outcome.reused, outcome.ran), (2, 3));
}

/// M/M/2 with a mean task of 100 s at a load of 0.75 has a mean wait of 900/7 s, by Erlang's C
/// formula. Of 100 intervals that each cover with a chance of 0.95, fewer than 89 or more than 99
/// do so with a chance of 0.01.
#[test]
#[ignore = "long; run it with --ignored"]
fn intervals_cover_the_true_mean_wait_95_times_in_100() {
    let scratch = scratch();
    let settings = "--set agents.node.resources=cpus:2 --set frameworks.f.jobs.j.resources=cpus:1 \
        --set allocator.interval=10ms --set duration=4d --set warmup=6h \
        --set frameworks.f.jobs.j.load=0.75 --set frameworks.f.jobs.j.duration.mean=100s --set drain=true";
    let covers = |sweep: &u32| {
        let seed = 1 + 10 * sweep;
        scratch
            .run_line(&format!("sweep s.toml {settings} --seed {seed} --seeds 10 --out o"))
            .succeeds();
        let cells = rows(&scratch, "o/cells.csv");
        let cell = cells.iter().find(|row| row["metric"] == "wait_seconds.mean").unwrap();
        (number(cell, "ci_low")..=number(cell, "ci_high")).contains(&(900.0 / 7.0))
    };
    let covered = (0..100).filter(covers).count();
    println!("{covered} of 100 intervals cover the true mean");
    assert!((89..=99).contains(&covered), "{covered} of 100");
}
