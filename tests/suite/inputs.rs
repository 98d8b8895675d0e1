//! No command replaces a file that it reads.

use crate::support::Scratch;

const CLUSTER: &str = "format = 1
output.figures = false
agents.node.resources = 'cpus:4'
frameworks.f.kind = 'pack'
";
const TRACE: &str = "submit,duration,cpus\n0,10,1\n";
const REFUSAL: &str = "which is an input";

fn with_trace(path: &str) -> String {
    format!("{CLUSTER}traces.t.path = '{path}'\n")
}

/// Has the results of `command` in the folder `r`.
fn after(command: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("trace.csv", TRACE).write("first.toml", with_trace("trace.csv"));
    scratch.run_line(&format!("{command} first.toml --out r")).succeeds();
    scratch
}

#[test]
fn a_run_refuses_to_replace_its_trace_or_its_scenario() {
    let scratch = after("run");
    scratch.write("r/jobs.csv", TRACE).write("r/figures/shares.csv", TRACE);
    for path in ["r/jobs.csv", "r/../r/jo*.csv", "r/figures"] {
        scratch.write("s.toml", with_trace(path));
        scratch.run_line("run s.toml --explain --out r/").refuses(REFUSAL);
    }
    scratch.write("s.toml", "include = 'r/scenario.toml'\nseed = 2");
    scratch.run_line("run s.toml --out r").refuses("r/scenario.toml, which is an input");
    scratch.run_line("run r/scenario.toml --seed 2 --out r").refuses(REFUSAL);
    assert_eq!([scratch.read("r/jobs.csv"), scratch.read("r/figures/shares.csv")], [TRACE; 2]);
}

#[test]
fn inputs_that_stay_as_they_are_may_lie_in_the_folder() {
    let scratch = after("run");
    scratch.run_line("run r/scenario.toml --out r").succeeds();
    scratch.write("r/mine.csv", TRACE).write("r/s.toml", with_trace("mine.csv"));
    scratch.run_line("run r/s.toml --out r").succeeds();
    assert_eq!(scratch.read("r/mine.csv"), TRACE);
}

#[test]
#[cfg(unix)]
fn links_hide_no_input() {
    let scratch = after("run");
    let link = |to, name| std::os::unix::fs::symlink(scratch.path(to), scratch.path(name)).unwrap();
    scratch.write("r/jobs.csv", TRACE).write("s.toml", with_trace("link.csv"));
    link("r/jobs.csv", "link.csv");
    link("r", "same");
    scratch.run_line("run s.toml --out same").refuses(REFUSAL);

    let waits = scratch.read("r/waits.csv");
    link("r", "r/figures");
    scratch.run_line("plot r --kind waits --format svg").refuses(REFUSAL);
    assert_eq!(scratch.read("r/waits.csv"), waits);
}

#[test]
fn a_sweep_refuses_to_replace_the_trace_of_any_cell() {
    let scratch = after("sweep --seeds 1");
    scratch.run_line("sweep r/scenario.toml --seeds 2 --out r").succeeds();
    scratch.run_line("sweep r/scenario.toml --seed 7 --out r").refuses(REFUSAL);
    scratch.write("r/runs.csv", TRACE);
    let vary = "traces.t.path=trace.csv,r/runs.csv";
    scratch.run(&["sweep", "first.toml", "--vary", vary, "--out", "r"]).refuses(REFUSAL);
    assert_eq!(scratch.read("r/runs.csv"), TRACE);
}

#[test]
fn a_timeline_does_not_replace_an_empty_include() {
    let scratch = Scratch::new();
    scratch.write("local.toml", "").write("s.toml", format!("include = 'local.toml'\n{CLUSTER}"));
    scratch.run_line("perfetto s.toml --out local.toml").refuses(REFUSAL);
}

#[test]
fn names_that_are_too_long_for_a_file_get_folders_of_their_own() {
    let scratch = Scratch::new();
    scratch.write("s.toml", CLUSTER);
    let names = ["x".repeat(300), "x".repeat(299) + "y", "模".repeat(100)];
    for name in &names {
        scratch.run_line(&format!("run s.toml --set name={name}")).succeeds();
    }
    let folders = std::fs::read_dir(scratch.path("out")).unwrap();
    let name_in = |folder: std::fs::DirEntry| {
        let run = scratch.json(folder.path().join("run.json").to_str().unwrap());
        run["name"].as_str().unwrap().to_owned()
    };
    let mut found: Vec<_> = folders.flatten().map(name_in).collect();
    found.sort();
    assert_eq!(found, names);
    for command in ["sweep --seeds 1", "perfetto"] {
        scratch.run_line(&format!("{command} s.toml --set name={}", names[0])).succeeds();
    }
}
