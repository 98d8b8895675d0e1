//! What format 1 wrote still runs and opens, and a newer format is refused.
//!
//! Saved figures are compared only with saved figures, so a release may correct a result.

use std::fs;

use offersim::Results;

use crate::support::{Scratch, project};

/// A scratch folder with a copy of the fixtures, since some commands write beside what they read.
fn format_1() -> Scratch {
    let scratch = Scratch::new();
    for folder in [".", "run", "sweep"] {
        for entry in fs::read_dir(project("tests/fixtures/format-1").join(folder)).unwrap() {
            let entry = entry.unwrap();
            if entry.path().is_file() {
                let name = format!("{folder}/{}", entry.file_name().display());
                scratch.write(&name, fs::read(entry.path()).unwrap());
            }
        }
    }
    scratch
}

/// Every dotted path that leads to a value, other than through a list.
fn paths(value: &serde_json::Value) -> Vec<String> {
    let Some(entries) = value.as_object() else {
        return vec![String::new()];
    };
    let below = |(key, value): (&String, _)| {
        let paths = paths(value).into_iter();
        paths.map(|path| format!(".{key}{path}")).collect::<Vec<_>>()
    };
    entries.iter().flat_map(below).collect()
}

#[test]
fn the_scenarios_of_format_1_run() {
    let scratch = format_1();
    for scenario in ["scenario.toml", "run/scenario.toml", "traced.toml"] {
        let run = scratch.run(&["run", scenario]).succeeds();
        run.says("held");
    }
    scratch.run_line("sweep traced.toml --out o").succeeds();
    assert_eq!(scratch.read("o/runs.csv").lines().count(), 1 + 2 * 2 * 2);
}

#[test]
fn a_run_still_writes_every_name_that_format_1_has() {
    let scratch = format_1();
    scratch.run_line("run scenario.toml --explain --out new").succeeds();
    for entry in fs::read_dir(scratch.path("run")).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        let names = |folder: &str| match format!("{folder}/{file}") {
            table if table.ends_with(".csv") => {
                let text = scratch.read(&table);
                let header = text.lines().next().unwrap();
                header.split(',').map(String::from).collect()
            }
            json if json.ends_with(".json") => paths(&scratch.json(&json)),
            _ => Vec::new(),
        };
        let (mut gone, new) = (names("run"), names("new"));
        gone.retain(|name| !new.contains(name));
        assert!(gone.is_empty(), "{file} no longer has {gone:?}");
    }
}

#[test]
fn the_folders_of_format_1_are_plotted_whole() {
    let scratch = format_1();
    let of_run = "shares utilisation fairness queues waits wait-causes timeline";
    scratch.run_line("plot run --format svg").succeeds();
    for figure in of_run.split(' ') {
        let svg = scratch.read(&format!("run/figures/{figure}.svg"));
        assert!(svg.contains("<svg"), "{figure}");
    }
    scratch.run_line("plot sweep --format svg").succeeds();
    assert!(scratch.read("run/report.html").contains("train"));
    assert!(scratch.read("sweep/report.html").contains("random"));

    let run = Results::open(scratch.path("run")).unwrap();
    assert_eq!(run.summary(), Some(&scratch.json("run/summary.json")));
    assert!(Results::open(scratch.path("sweep")).unwrap().is_sweep());
}

#[test]
fn the_folders_of_format_1_are_compared() {
    let scratch = format_1();
    let saved = scratch.json("run/summary.json")["offers"]["made"].to_string();
    for sides in [
        "run run --seeds 1",
        "sweep sweep --a allocator.sorter=drf --b allocator.sorter=random",
        "run scenario.toml --seeds 2",
    ] {
        let line = format!("compare {sides} --metric offers.made --format csv");
        let compared = scratch.run_line(&line).succeeds().says("offers.made");
        if sides.starts_with("run run") {
            compared.says(&format!(",{saved}"));
        }
    }
}

#[test]
fn a_run_of_an_earlier_version_is_not_mixed_with_runs_of_this_one() {
    let scratch = format_1();
    let mut summary = scratch.json("run/summary.json");
    summary["offers"]["made"] = 123_456.into();
    scratch.write("run/summary.json", summary.to_string());
    let compare = |seeds| {
        let line = format!("compare run scenario.toml --seeds {seeds} --metric offers.made");
        scratch.run_line(&format!("{line} --format csv")).succeeds()
    };
    compare(1).says(",123456,");
    compare(2).says("version 0.1.0, so all its seeds are run again").says(",same");
}

#[test]
fn a_newer_format_is_refused_with_the_remedy() {
    let scratch = format_1();
    for (file, command) in [
        ("scenario.toml", "run scenario.toml"),
        ("run/run.json", "plot run"),
        ("run/summary.json", "compare run run --seeds 1"),
        ("sweep/sweep.json", "plot sweep"),
        ("sweep/sweep.json", "compare sweep sweep"),
    ] {
        let saved = scratch.read(file);
        let newer = saved.replacen("format = 1", "format = 999", 1).replacen(
            "\"format\": 1",
            "\"format\": 999",
            1,
        );
        let refusal = scratch.write(file, newer).run_line(command);
        refusal.refuses("format 999").says("a newer offersim");
        scratch.write(file, saved);
    }
}

#[test]
fn the_folders_of_format_1_are_run_again() {
    let scratch = format_1();
    scratch.run_line("run sweep --where allocator.sorter=random --seed 2 --out r").succeeds();
    let text = scratch.read("r/scenario.toml");
    assert!(text.contains("sorter = \"random\"") && text.contains("seed = 2"), "{text}");
    // A release may correct a result, so either answer will do, but not a refusal.
    for (folder, runs) in [("run", "1 run"), ("sweep", "4 runs")] {
        assert_ne!(scratch.run(&["reproduce", folder]).says(runs).status, Some(2));
    }
}
