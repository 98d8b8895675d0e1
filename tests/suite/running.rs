//! `run`, `check`, `new` and `schema`.

use std::fs;

use rayon::prelude::*;

use crate::support::{QUEUE, Scratch, project};

/// Four tasks of a minute on two cpus: two start at once and two wait for them.
const TWO_WAVES: &str = r#"format = 1

[agents.node]
resources = "cpus:2;mem:1024"

[frameworks.f]
refuse = 0

[frameworks.f.jobs.j]
tasks = 4
resources = "cpus:1;mem:64"
duration = "59.5s"
"#;

#[test]
fn a_run_prints_its_summary_and_leaves_a_folder_with_figures() {
    let scratch = Scratch::new();
    scratch.write("waves.toml", TWO_WAVES);
    scratch.run_line("run waves.toml").succeeds().says("4 submitted, 4 finished").says("out/waves");
    let summary = scratch.run_line("run waves.toml --json").succeeds().json();
    assert_eq!(summary, scratch.json("out/waves/summary.json"));
    assert_eq!(
        (&summary["wait_seconds"]["mean"], &summary["simulated_seconds"]),
        (&30.0.into(), &119.5.into())
    );
    assert_eq!(scratch.read("out/waves/tasks.csv").lines().count(), 5);
    assert!(scratch.read("out/waves/figures/shares.svg").contains("<svg"));
    assert_eq!(fs::read_dir(scratch.path("out")).unwrap().count(), 1);
}

#[test]
fn the_resolved_scenario_repeats_the_run_from_another_folder() {
    let scratch = Scratch::new();
    scratch.write("in/parts/log.swf", "1 0 0 10 1 -1 -1 1 -1 -1 1 1 1 1 1 1 -1 -1\n");
    scratch.write("in/parts/trace.toml", "[traces.log]\npath = 'log.swf'");
    scratch.write("in/s.toml", format!("include = 'parts/trace.toml'\n{QUEUE}"));
    scratch.run_line("run in/s.toml --seed 5 --set frameworks.f.role=007 --out a").succeeds();
    scratch.run_line("run a/scenario.toml --out b").succeeds();
    assert_eq!(scratch.read("a/summary.json"), scratch.read("b/summary.json"));
    let info = scratch.json("a/run.json");
    assert_eq!(info["command"], "offersim run in/s.toml --set frameworks.f.role=007 --seed 5");
    assert_eq!(
        (&info["digest"], info["inputs"].as_array().unwrap().len()),
        (&scratch.json("b/run.json")["digest"], 3)
    );
}

#[test]
fn a_failed_expectation_exits_with_one_and_keeps_the_results() {
    let scratch = Scratch::new();
    scratch.write(
        "s.toml",
        format!("{TWO_WAVES}\n[[expect]]\nmetric = 'tasks.finished'\nequals = 4\n"),
    );
    scratch.run_line("run s.toml").succeeds().says("1 expectation held");
    let output = scratch
        .run_line("run s.toml --set frameworks.f.jobs.j.tasks=3 --json --out o")
        .exits(1)
        .says("s.toml:15");
    assert_eq!(output.json(), scratch.json("o/summary.json"));
}

#[test]
fn all_errors_come_at_once_and_nothing_is_written() {
    let scratch = Scratch::new();
    scratch.write("s.toml", TWO_WAVES.replace("refuse", "refsue").replace("59.5s", "soon"));
    for command in ["run", "check"] {
        let output = scratch.run(&[command, "s.toml", "--set", "allocator.agent_order=rnadom"]);
        output.refuses("did you mean `refuse`?").says("s.toml:12").says("did you mean `random`?");
    }
    assert!(!scratch.path("out").exists());
}

#[test]
fn a_name_cannot_lead_out_of_the_default_folder() {
    let scratch = Scratch::new();
    scratch.write("s.toml", TWO_WAVES);
    scratch.run_line("run s.toml --set name=../up").succeeds();
    assert!(scratch.path("out/_up/run.json").exists());
}

#[test]
fn check_covers_the_cells_of_a_sweep() {
    let scratch = Scratch::new();
    scratch.write("s.toml", format!("{TWO_WAVES}\n[sweep.vary]\n'agents.node.count' = [1, 2]\n"));
    scratch.run_line("check s.toml").succeeds().says("a sweep of 2 cells");
    scratch.run_line("run s.toml --set sweep.sedes=3").refuses("did you mean `seeds`?");
    scratch
        .run_line("check s.toml --set sweep.vary.warmup=soon")
        .refuses("`soon` is not a duration");
}

#[test]
fn every_listed_scenario_works_outside_the_checkout_and_overwrites_nothing() {
    let list = Scratch::new().run_line("new").succeeds().stdout;
    let names: Vec<&str> = list.lines().skip(1).filter_map(|line| line.split(' ').next()).collect();
    assert!(!names.is_empty());
    for name in names {
        let (scratch, file) = (Scratch::new(), format!("{name}.toml"));
        scratch.run(&["run", name]).refuses("offersim new");
        scratch.run(&["new", name]).succeeds();
        scratch.run(&["check", &file]).succeeds();
        scratch.write(&file, "mine").run(&["new", name]).refuses("differs");
    }
}

#[test]
fn the_schema_describes_nested_keys() {
    let schema = Scratch::new().run_line("schema").succeeds().json();
    let framework = &schema["properties"]["frameworks"]["additionalProperties"];
    assert_eq!(framework["additionalProperties"], false);
    assert!(framework["properties"]["jobs"]["additionalProperties"]["properties"]["tasks"]["description"].is_string());
}

#[test]
fn the_reference_page_is_up_to_date() {
    let page = Scratch::new().run_line("schema --markdown").succeeds().stdout;
    let path = project("docs/scenario-reference.md");
    if std::env::var_os("OFFERSIM_REWRITE").is_some() {
        fs::write(&path, &page).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap().replace("\r\n", "\n") == page;
    assert!(is_current, "run `OFFERSIM_REWRITE=1 cargo test reference_page`");
}

#[test]
#[ignore = "long; run it with --ignored"]
fn every_shipped_scenario_passes_its_checks_under_every_scheduler() {
    let mut paths = crate::support::files_under(&project("scenarios"), "toml");
    // These are included by others, and are no scenarios by themselves.
    paths.retain(|path| !path.parent().unwrap().ends_with("parts"));
    assert!(paths.len() > 80);
    paths.par_iter().for_each(|path| {
        for kind in ["central", "shared-state", "kubernetes", "batch", "fair-share"] {
            let options = format!(
                "--check --set scheduler={kind} --set expect=[] --set output.figures=false"
            );
            let arguments = ["run", path.to_str().unwrap()].into_iter().chain(options.split(' '));
            Scratch::new().run(&arguments.collect::<Vec<_>>()).succeeds();
        }
    });
}
