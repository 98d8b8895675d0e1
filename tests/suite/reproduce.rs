//! Result folders that others can run: after a move, and with inputs that have changed.

use std::fs;

use crate::support::{Output, REPLAY, Scratch, log};

/// The variants and the axis reach their traces by a parameter, by a path and by the command line.
const SWEEP: &str = "sweep s.toml --seeds 2 --vary parameters.week=a,b --variant plain \
    --variant other:traces.log.path=in/other.swf --variant other:allocator.interval=7s";

/// A project in `old/`, with a run and a sweep in its `out/`.
fn project() -> Scratch {
    let scratch = Scratch::new();
    let scenario = REPLAY.replace("log.swf", "in/${week}/log.swf");
    scratch.write("old/s.toml", scenario + "parameters.week = 'a'\ntraces.log.window = '1000s'");
    for (name, jobs) in [("a/log", 30), ("b/log", 40), ("other", 50)] {
        scratch.write(&format!("old/in/{name}.swf"), log(jobs));
    }
    for line in ["run s.toml", SWEEP] {
        run_in(&scratch, "old", line).succeeds();
    }
    scratch
}

fn run_in(scratch: &Scratch, folder: &str, line: &str) -> Output {
    let mut command = scratch.command(&Vec::from_iter(line.split_whitespace()));
    Output::of(command.current_dir(scratch.path(folder)))
}

fn rename(scratch: &Scratch, from: &str, to: &str) {
    fs::create_dir_all(scratch.path(to).parent().unwrap()).unwrap();
    fs::rename(scratch.path(from), scratch.path(to)).unwrap();
}

#[test]
fn a_project_that_was_moved_reproduces() {
    let scratch = project();
    let inputs = scratch.json("old/out/s/run.json")["inputs"].clone();
    assert_eq!(
        (&inputs[0]["path"], &inputs[1]["path"]),
        (&"../../s.toml".into(), &"../../in/a/log.swf".into())
    );
    for file in ["s/run.json", "s/scenario.toml", "s-sweep/sweep.json", "s-sweep/scenario.toml"] {
        let top = scratch.path("old");
        assert!(
            !scratch.read(&format!("old/out/{file}")).contains(top.to_str().unwrap()),
            "{file}"
        );
    }
    rename(&scratch, "old", "far/away/new");
    fs::remove_file(scratch.path("far/away/new/s.toml")).unwrap();
    for (arguments, runs) in [("s", "1 run"), ("s-sweep", "8 runs"), ("s-sweep --seed 2", "4 runs")]
    {
        let output = scratch.run_line(&format!("reproduce far/away/new/out/{arguments}"));
        assert_eq!(output.succeeds().says(&format!("reproduces: {runs}")).stderr, "");
    }
    scratch.run_line("run far/away/new/out/s/scenario.toml").succeeds();
}

#[test]
fn an_edited_trace_is_named_even_if_a_true_copy_is_near() {
    let scratch = project();
    scratch.write("in/b/log.swf", log(40)).write("old/in/b/log.swf", log(45));
    let sweep = scratch.run_line("reproduce old/out/s-sweep").exits(1);
    sweep
        .says("`log.swf` has changed")
        .says("--> old/in/b/log.swf")
        .says("differs in 2 of 8 runs")
        .says("parameters.week=b, seed=2");
    scratch.run_line("reproduce old/out/s-sweep --where parameters.week=b --inputs in").succeeds();

    scratch.write("old/in/a/log.swf", format!("; A remark.\n{}", log(30)));
    scratch.run_line("reproduce old/out/s").succeeds().says("has changed");
    scratch.write("old/in/a/log.swf", "");
    scratch.run_line("reproduce old/out/s").exits(1).says("has changed").says("now fails");
}

#[test]
fn a_folder_that_was_moved_alone_finds_its_inputs_by_their_hashes() {
    let scratch = project();
    rename(&scratch, "old/out/s", "s");
    scratch.run_line("reproduce s").refuses("`../../in/a/log.swf` is not to be found");
    scratch.run_line("reproduce s --inputs old").succeeds();
    run_in(&scratch, "old", "reproduce ../s").succeeds();
}

#[test]
fn a_scenario_that_was_edited_in_the_folder_does_not_reproduce() {
    let scratch = project();
    let edited = scratch.read("old/out/s/scenario.toml").replace("cpus:4", "cpus:5");
    scratch.write("old/out/s/scenario.toml", edited);
    scratch.run_line("reproduce old/out/s").exits(1).says("has the digest");
    scratch.run_line("reproduce old").refuses("not a result folder");
}
