//! Saying an experiment, and statistics that claim no more than the seeds support.

use std::collections::BTreeSet;

use crate::support::{QUEUE, REPLAY, Scratch, log};

const STUDY: &str = r#"
[parameters]
part = 0.25
[frameworks.svc]
[sweep]
seeds = 2
vary."parameters.part" = [0.25, 0.5]
variants.none = {}
variants.reserve."agents.node.reserve.svc" = "${part}"
variants.guarantee."roles.svc.guarantee" = "${part}"
"#;

fn study() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("s.toml", format!("{QUEUE}{STUDY}"));
    scratch
}

fn replay() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("s.toml", REPLAY).write("log.swf", log(100));
    scratch
}

#[test]
fn a_variant_or_a_run_of_a_sweep_is_the_scenario_with_its_values_written_out() {
    let scratch = study();
    scratch.write("plain.toml", format!("{QUEUE}[frameworks.svc]"));
    let swept = scratch.run_line("sweep s.toml --out o").succeeds();
    assert!(!swept.stderr.contains("parameter"), "{}", swept.stderr);
    let digest = |arguments: &str| {
        scratch.run_line(&format!("run {arguments} --seed 2 --out r")).succeeds();
        scratch.json("r/run.json")["digest"].as_str().unwrap().to_owned()
    };
    for (variant, written) in [
        ("reserve", "agents.node.resources=cpus:2;mem:2048;cpus(svc):2;mem(svc):2048"),
        ("guarantee", "roles.svc.guarantee=cpus:2;mem:2048"),
    ] {
        let wanted = digest(&format!("plain.toml --set {written}"));
        let of_sweep = format!("o --where variant={variant} --where parameters.part=0.50");
        assert_eq!(
            digest(&format!("s.toml --variant {variant} --set parameters.part=0.5")),
            wanted
        );
        assert_eq!(digest(&of_sweep), wanted);
        let row = format!("{variant},0.5,2,");
        let runs = scratch.read("o/runs.csv");
        assert!(runs.lines().any(|line| line.starts_with(&row) && line.contains(&wanted)));
        let explained = scratch.run_line(&format!("explain {of_sweep} --seed 2 --json"));
        assert_eq!(explained.succeeds().json()["digest"], wanted);
    }
    scratch
        .run_line("perfetto o --variant none --where parameters.part=0.5")
        .says("out/s.perfetto");
    scratch
        .run_line(
            "explain o --variant none --where parameters.part=0.5 --seed 2 --against-set name=x",
        )
        .says("the same decisions");
}

#[test]
fn a_choice_that_names_no_one_run_is_refused() {
    let scratch = study();
    scratch.run_line("sweep s.toml --out o").succeeds();
    for (arguments, words) in [
        ("s.toml --variant resreve", "did you mean `reserve`?"),
        ("s.toml --where variant=none", "`--variant` or `--set`"),
        ("o --variant none", "--where parameters.part=0.25"),
        ("o --variant none --where parameters.part=0.3", "never `0.3`"),
        ("o --variant none --where parameters.part=0.5 --seed 3", "its seeds are 1 to 2"),
    ] {
        scratch.run_line(&format!("run {arguments}")).refuses(words);
    }
}

#[test]
fn an_axis_that_overrides_a_variant_is_named() {
    let scratch = study();
    let warnings = |options: &str| {
        scratch.run_line(&format!("sweep s.toml --dry-run {options}")).succeeds().stderr
    };
    for (options, axis, variant) in [
        ("--vary agents.node.reserve.svc=0,1", "agents.node.reserve.svc", "reserve"),
        ("--vary roles.svc={weight=2}", "roles.svc", "guarantee"),
        ("--variant v:roles={f={weight=2}} --vary roles.f.weight=3", "roles.f.weight", "v"),
        ("--variant none:parameters.part=0", "parameters.part", "none"),
        ("--variant none:warmup=1 --vary warmup=1..3 --zip variant,warmup", "warmup", "none"),
    ] {
        let wanted = format!("the axis `{axis}` overrides this value of the variant `{variant}`");
        let said = warnings(options);
        assert!(said.contains(&wanted) && said.matches("overrides").count() == 1, "{said}");
    }
    assert!(!warnings("--variant v:roles={f={}} --vary roles.f.weight=3").contains("overrides"));
}

#[test]
fn seeds_that_change_nothing_give_no_interval_and_no_verdict() {
    let scratch = replay();
    let compare = |options: &str| {
        let line = format!("compare s.toml --b allocator.interval=30s --seeds 3 --json {options}");
        let output = scratch.run_line(&line).succeeds();
        (output.json()["metrics"]["wait_seconds.mean"].clone(), output.stderr)
    };
    let (wait, said) = compare("");
    assert!(wait["diff"].as_f64() > Some(0.0) && wait["diff_ci_low"].is_null(), "{wait}");
    assert_eq!(wait["verdict"], "no verdict");
    assert!(said.contains("the seeds change nothing") && said.contains("`window`"), "{said}");

    let (wait, said) = compare("--set traces.log.window=2000s");
    assert!(wait["diff_ci_low"].as_f64() < wait["diff_ci_high"].as_f64(), "{wait}");
    assert!(!said.contains("`window`"), "{said}");
    let (_, said) = compare("--set latency.startup={dist='exponential',mean='5s'}");
    assert!(said.contains("every seed replays the same jobs"), "{said}");

    scratch.run_line("sweep s.toml --seeds 3 --out o").succeeds().says("the seeds change nothing");
    let cells = scratch.read("o/cells.csv");
    assert!(cells.lines().any(|line| line == "jobs.submitted,3,100,,,"), "{cells}");
}

#[test]
fn a_window_is_a_stretch_between_from_and_until_that_the_seed_draws() {
    let scratch = replay();
    let run = |options: &str| {
        scratch.run_line(&format!("run s.toml --out r {options}")).succeeds();
        scratch.json("r/run.json")
    };
    let start = |seed| {
        let bounds = "--set traces.log.from=2000s --set traces.log.until=6000s";
        let drawn = run(&format!("{bounds} --set traces.log.window=1000s --seed {seed}"));
        let from =
            drawn["traces"]["log"]["replayed"]["window_from_seconds"].as_f64().unwrap() as u32;
        assert!((2000..=5000).contains(&from), "{from}");
        let fixed = format!("--set traces.log.from={from} --set traces.log.until={}", from + 1000);
        assert_eq!(run(&fixed)["digest"], drawn["digest"]);
        from
    };
    assert_eq!((1..=4).map(start).collect::<BTreeSet<_>>().len(), 4);
    // Nine in ten stretches of 10 s are empty, and are drawn again.
    assert_eq!(run("--set traces.log.window=10s")["traces"]["log"]["replayed"]["jobs"], 1);
    scratch
        .run_line("check s.toml --set traces.log.window=3h")
        .refuses("does not fit in the 9900 s");
}

#[test]
fn a_trace_that_ends_well_before_the_run_is_warned_of() {
    let scratch = replay();
    let check = |options: &str| scratch.run_line(&format!("check s.toml {options}")).succeeds();
    check("--set duration=19800s").says("end early, at 9900 s").says("the last 50%");
    check("--set duration=10000s --set traces.log.load=2").says("end early").says("resampling");
    for options in ["", "--set duration=10500s", "--set duration=500s --set traces.log.until=400s"]
    {
        assert!(!check(options).stderr.contains("warning"), "{options}");
    }
}

#[test]
fn a_sample_of_machines_can_have_a_count_and_a_seed_of_its_own() {
    let scratch = Scratch::new();
    // The sum of the cpus tells which machines were drawn.
    let machines: String = (0..16).map(|index| format!("m{index},{}\n", 1 << index)).collect();
    let scenario = "format = 1\nduration = 1\noutput.figures = false\nagents.m.path = 'm.csv'";
    scratch.write("m.csv", format!("machine,cpus\n{machines}")).write("s.toml", scenario);
    let drawn = |options: &str| {
        let summary = scratch.run_line(&format!("run s.toml --json {options}")).succeeds().json();
        summary["cluster"]["capacity"]["cpus"].as_f64().unwrap() as u32
    };
    let [one, other] = [1, 2].map(|seed| drawn(&format!("--set agents.m.count=5 --seed {seed}")));
    assert!(one != other && one.count_ones() == 5 && other.count_ones() == 5);
    assert_eq!(drawn("--set agents.m.count=5 --set agents.m.sample_seed=2 --seed 9"), other);
    assert_eq!(drawn("--set agents.m.count=9") & one, one);
    assert_eq!(drawn("--set agents.m.count=16"), 0xffff);
    scratch.run_line("check s.toml --set agents.m.count=17").refuses("only 16 machines");

    let sweep = "sweep s.toml --dry-run --set agents.m.sample=0.5";
    scratch.run_line(sweep).says("each seed draws other machines").says("sample_seed");
    let fixed = scratch.run_line(&format!("{sweep} --set agents.m.sample_seed=1")).succeeds();
    assert!(!fixed.stderr.contains("warning"));
}

/// Jobs of 100 s, 2 s and 20 s run in turn on one cpu, and end at 100 s, 102 s and 122 s.
#[test]
fn bounded_slowdown_counts_a_short_job_as_lasting_the_bound() {
    let scratch = Scratch::new();
    let job =
        |seconds| format!("jobs.j{seconds} = {{ resources = 'cpus:1', duration = {seconds} }}\n");
    let head =
        "format = 1\noutput.figures = false\nagents.a.resources = 'cpus:1'\n[frameworks.f]\n";
    scratch.write("s.toml", format!("{head}refuse = 0\n{}", [100, 2, 20].map(job).concat()));
    for (options, wanted) in [
        ("", [1.0, 10.2, 6.1]),
        ("--set slowdown_bound=110s", [1.0, 1.0, 122.0 / 110.0]),
        ("--set slowdown_bound=0", [1.0, 51.0, 6.1]),
    ] {
        let summary = scratch.run_line(&format!("run s.toml --json {options}")).succeeds().json();
        let mean = summary["frameworks"]["f"]["bounded_slowdown"]["mean"].as_f64().unwrap();
        assert!((mean - wanted.iter().sum::<f64>() / 3.0).abs() < 1e-5, "{options}: {mean}");
    }
}
