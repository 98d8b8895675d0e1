//! `offersim trace`, and traces and machine tables in a run.

use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Scratch, project};

fn sample(name: &str) -> String {
    fs::read_to_string(project("tests/data/traces").join(name)).unwrap()
}

/// What `trace --json` says of these bytes, apart from their size and digest.
fn figures(bytes: impl AsRef<[u8]>) -> Value {
    let mut figures =
        Scratch::new().write("file", bytes).run_line("trace file --json").succeeds().json();
    figures
        .as_object_mut()
        .unwrap()
        .retain(|name, _| !["files", "bytes", "sha256"].contains(&name.as_str()));
    figures
}

fn replay(name: &str, keys: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(name, sample(name)).write(
        "replay.toml",
        format!(
            "format = 1
             output.figures = false
             agents.node.resources = 'cpus:100;mem:1000000'
             agents.accelerated.resources = 'cpus:20;mem:30000;gpus:4'
             frameworks.batch.suppress = true
             [traces.log]
             path = '{name}'
             {keys}"
        ),
    );
    scratch
}

#[test]
fn a_workload_is_described_in_words_and_in_json() {
    let scratch = Scratch::new();
    scratch.write("log", sample("jobs.swf"));
    let words = scratch.run_line("trace log").succeeds();
    words
        .says("no_runtime 1, partial_record 1")
        .says("7.11 CPUs")
        .says("7: 57.7% of the work, in 2 rows");
    let figures = figures(sample("jobs.swf"));
    assert_eq!(
        figures["size_cpus"],
        json!({ "mean": 4.25, "p50": 2, "p95": 10, "p99": 10, "max": 10 })
    );
    assert_eq!(
        [&figures["first_submit"], &figures["span_seconds"], &figures["users"]],
        [1000, 100, 3]
    );
}

#[test]
fn every_format_is_the_same_however_it_is_saved() {
    for entry in fs::read_dir(project("tests/data/traces")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name.ends_with(".parquet") {
            continue;
        }
        let text = sample(&name);
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        packed
            .write_all(&windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
            .unwrap();
        let zstd = ruzstd::encoding::compress_to_vec(
            text.trim_end().as_bytes(),
            ruzstd::encoding::CompressionLevel::Fastest,
        );
        let mut variants = vec![packed.finish().unwrap(), zstd];
        if name.ends_with(".csv") {
            variants.push(
                format!("An export\n\n{}\n", text.replace(',', ";").replace('.', ",")).into(),
            );
            variants.push(text.replace(',', "\t").replace('\n', "\t\n\n").into());
        }
        let clean = figures(&text);
        variants.into_iter().for_each(|variant| assert_eq!(figures(variant), clean, "{name}"));
    }
}

#[test]
fn flags_settle_what_a_table_leaves_open() {
    let scratch = Scratch::new();
    scratch.write("jobs", "when;took\n01/02/1970;1.500\n");
    scratch.run_line("trace jobs").refuses("--columns");
    let line = "trace jobs --json --columns submit=when,duration=took";
    scratch.run_line(&format!("{line} --time-unit 0s")).refuses("above zero");
    scratch.run_line(line).refuses("--dates");
    scratch.run_line(&format!("{line} --dates month-first")).refuses("--decimal");
    let figures = scratch
        .run_line(&format!("{line} --dates month-first --decimal comma --time-unit 1ms"))
        .succeeds()
        .json();
    assert_eq!([&figures["first_submit"], &figures["cpu_seconds"]], [86_400.0, 1.5]);
}

#[test]
fn flags_keep_partial_work_and_leave_columns_unread() {
    let scratch = Scratch::new();
    scratch.write("jobs", "submit,start,end,duration,gpus\n0,10,30,30,2\n5,10,,,1\n");
    scratch.run_line("trace jobs").succeeds().says("`duration` is not `end` less `start`");
    let line = "trace jobs --json --keep-partial --ignore-columns duration";
    assert_eq!(scratch.run_line(line).succeeds().json()["gpu_seconds"], 2 * 20 + 20);
}

#[test]
fn a_damaged_parquet_file_gets_one_message() {
    let mut bytes = fs::read(project("tests/data/traces/opendc-tasks.parquet")).unwrap();
    bytes[5..40].fill(0xff);
    let output = Scratch::new().write("tasks", bytes).run_line("trace tasks").refuses("damaged");
    assert!(!output.stderr.contains("panicked"), "{output:?}");
}

#[test]
fn a_replay_does_the_work_of_the_log_and_accounts_for_every_row() {
    let scratch = replay("jobs.swf", "split_by = 'user'");
    let summary = scratch
        .run_line("run replay.toml --out out --json")
        .succeeds()
        .says("skipped: no_runtime 1")
        .json();
    assert_eq!([&summary["jobs"]["finished"], &summary["tasks"]["finished"]], [4, 17]);
    assert_eq!(summary["cluster"]["task_seconds"]["cpus"], 711.0);
    assert_eq!(scratch.json("out/run.json")["traces"]["log"]["skipped"]["partial_record"], 1);
    assert!(scratch.read("out/frameworks.csv").contains("batch-unknown"));
}

#[test]
fn a_stage_starts_when_its_parents_have_finished() {
    let scratch = replay("alibaba-2018.csv", "");
    let summary = scratch.run_line("run replay.toml --out out --json").succeeds().json();
    // The longer parent takes 28 seconds and the child 10; each may wait for one cycle.
    assert!((38.0..=40.0).contains(&summary["simulated_seconds"].as_f64().unwrap()), "{summary}");
}

#[test]
fn shared_gpus_need_agents_that_offer_shares() {
    let scratch = replay("gpu-pods.csv", "gpu_fractions = 'share'");
    scratch.run_line("check replay.toml").refuses("gpu_shares");
    let output = scratch.run_line(
        "run replay.toml --json --set agents.accelerated.resources=cpus:20;mem:30000;gpu_shares:2.5",
    );
    assert_eq!(output.succeeds().json()["cluster"]["task_seconds"]["gpu_shares"], 2092.0);
}

#[test]
fn the_machines_of_a_table_join_leave_and_change_size() {
    let scratch = Scratch::new();
    let scenario = "format = 1\noutput.figures = false\n[agents.cell]\npath = 'machines'\norigin = 600\nlargest_machine = 'cpus:8;mem:800'";
    scratch.write("machines", sample("google-machines.csv")).write("cell.toml", scenario);
    for (seconds, agents, cpus, mem) in
        [(5, 2, 12, 1000), (15, 3, 14, 1200), (35, 2, 10, 1000), (55, 3, 14, 800)]
    {
        let summary = scratch
            .run_line(&format!("run cell.toml --json --set duration={seconds}"))
            .succeeds()
            .json();
        assert_eq!(summary["cluster"]["agents"], agents, "at {seconds}");
        assert_eq!(
            summary["cluster"]["capacity"],
            json!({ "cpus": f64::from(cpus), "mem": f64::from(mem) })
        );
    }
}

#[test]
fn several_jobs_need_a_rule_for_when_they_come() {
    let scenario = "format = 1\nagents.node.resources = 'cpus:1'\nframeworks.f.jobs.j = { count = 3, resources = 'cpus:1' }";
    Scratch::new().write("s.toml", scenario).run_line("check s.toml").refuses("`every = 0`");
}
