//! The figures that set cells or runs against each other: scatters, distributions and time series.

use std::fs;

use crate::plots::{LENDING, TWO_FRAMEWORKS, rows, sweep_of, texts};
use crate::support::{QUEUE, Scratch};

const TASKS: &str = "frameworks.b.jobs.work.tasks";

/// `b` has three tasks, which start at once, or six, of which half wait 40 s.
fn with_sweep() -> Scratch {
    let scratch = Scratch::new();
    let line = format!("sweep s.toml --vary {TASKS}=3,6 --seeds 2 --out sweep");
    scratch.write("s.toml", TWO_FRAMEWORKS).run_line(&line).succeeds();
    scratch
}

fn number(row: &csv::StringRecord, column: usize) -> f64 {
    row[column].parse().unwrap()
}

/// The part of a cell's samples that a distribution's figure shows at or below a value.
fn at_most(scratch: &Scratch, file: &str, cell: &str, value: f64) -> f64 {
    let rows = rows(scratch, file);
    let below = rows.iter().filter(|row| &row[0] == cell && number(row, 2) <= value);
    below.map(|row| number(row, 3)).fold(0.0, f64::max)
}

/// The integral over time of a cell's series.
fn integral(scratch: &Scratch, file: &str, cell: &str) -> f64 {
    let rows = rows(scratch, file);
    let own = rows.iter().filter(|row| &row[0] == cell);
    (own.map(|row| number(row, 3) * number(row, 5)).sum::<f64>() * 100.0).round() / 100.0
}

#[test]
fn a_sweeps_report_has_distributions_series_and_each_framework() {
    let scratch = with_sweep();
    let page = scratch.read("sweep/report.html");
    for figure in ["waits", "frameworks-b-waits", "completion", "slowdown", "tasks-pending-series"]
    {
        assert!(page.contains(&format!("<code>{figure}</code>")), "{figure}");
    }
    assert!(page.contains(">a</h3>") && page.contains(">b</h3>"));
    // Of all seven tasks, `a`'s and three of `b`'s start at once.
    assert!((at_most(&scratch, "sweep/figures/waits.csv", "6", 5.0) - 4.0 / 7.0).abs() < 1e-9);
    let of_b = |cell, wait| at_most(&scratch, "sweep/figures/frameworks-b-waits.csv", cell, wait);
    assert_eq!([of_b("3", 5.0), of_b("6", 39.0), of_b("6", 42.0)], [1.0, 0.5, 1.0]);
    let slowdowns = |cell, most| at_most(&scratch, "sweep/figures/slowdown.csv", cell, most);
    assert_eq!([slowdowns("3", 1.1), slowdowns("6", 1.9), slowdowns("6", 2.1)], [1.0, 0.0, 1.0]);
}

#[test]
fn a_series_is_narrowed_to_a_framework_or_a_role_and_holds_all_its_work() {
    let scratch = with_sweep();
    let plot = |options: &str| scratch.run_line(&format!("plot sweep --format svg {options}"));
    plot("--kind series --y tasks.running_mean,cluster.utilisation.cpus --framework b").succeeds();
    let running = "sweep/figures/frameworks-b-tasks-running-series.csv";
    assert_eq!(
        [integral(&scratch, running, "3"), integral(&scratch, running, "6")],
        [120.0, 240.0]
    );
    assert_eq!(integral(&scratch, "sweep/figures/cluster-utilisation-cpus-series.csv", "6"), 85.0);
    plot("--kind series --y dominant_share --role a").succeeds();
    assert_eq!(integral(&scratch, "sweep/figures/roles-a-dominant_share-series.csv", "3"), 25.0);
    for (options, remedy) in [
        ("--kind series --y wait_seconds.mean", "`tasks.pending`"),
        ("--kind series --y cluster.utilisation.cpus --role a", "leave out `--role`"),
        ("--kind waits --framework bb", "did you mean `b`?"),
        ("--kind scatter --x tasks.finishd", "did you mean `tasks.finished`?"),
        ("--kind scatter --maximise nothing", "`--maximise nothing` is not a metric"),
    ] {
        plot(options).refuses(remedy);
    }
    scratch.write("sweep/curves.jsonl", "{\"cell\": [\"3\"], \"runs\": -1}\n");
    plot("--kind waits").refuses("curves.jsonl:1");
}

#[test]
fn a_band_over_seeds_agrees_with_the_runs_themselves() {
    let scratch = Scratch::new();
    scratch.write("s.toml", QUEUE).run_line("sweep s.toml --seeds 2 --out sweep").succeeds();
    scratch.run_line("plot sweep --format svg --kind series --y tasks.running").succeeds();
    for seed in [1, 2] {
        scratch.run_line(&format!("run s.toml --seed {seed} --out {seed}")).succeeds();
    }
    let runs = ["1", "2"].map(|run| rows(&scratch, &format!("{run}/framework_series.csv")));
    let band = rows(&scratch, "sweep/figures/tasks-running-series.csv");
    assert_eq!(band.len(), 75, "ten minutes in steps of 8 s");
    for step in band {
        let time = number(&step, 2);
        let [one, other] = runs.each_ref().map(|rows| {
            let inside = rows.iter().filter(|row| (time..time + 8.0).contains(&number(row, 0)));
            inside.map(|row| number(row, 1) * number(row, 7)).sum::<f64>() / 8.0
        });
        // Of two values, the interval reaches t(0.975, 1) times half their distance.
        let high = (one + other) / 2.0 + 12.706_205 * (one - other).abs() / 2.0;
        assert!((number(&step, 7) - high).abs() < 1e-3, "{step:?}");
    }
}

#[test]
fn the_front_follows_the_way_in_which_each_metric_is_better() {
    let mut cells = "plan,metric,n,mean,sd,ci_low,ci_high\n".to_owned();
    for (plan, goodput, wait) in [("a", 0.9, 30), ("b", 0.8, 10), ("c", 0.7, 20)] {
        cells += &format!("{plan},cluster.goodput.cpus,3,{goodput},1,0.6,1\n");
        cells +=
            &format!("{plan},wait_seconds.p95,3,{wait},1,5,35\n{plan},custom.score,1,{wait},,,\n");
    }
    let scratch = sweep_of(&cells);
    let front = |y: &str, options: &str| {
        let line =
            format!("plot sweep --format svg --kind scatter --x cluster.goodput.cpus --y {y}");
        scratch.run_line(&format!("{line} {options}")).succeeds();
        let name = format!("{}-by-cluster-goodput-cpus-scatter", y.replace('.', "-"));
        let rows = rows(&scratch, &format!("sweep/figures/{name}.csv"));
        rows.iter().filter(|row| &row[10] == "true").map(|row| &row[0]).collect::<String>()
    };
    assert_eq!(front("wait_seconds.p95", ""), "ab");
    assert_eq!(front("wait_seconds.p95", "--minimise cluster.goodput.cpus"), "bc");
    assert_eq!(front("custom.score", "--maximise custom.score"), "a");
}

#[test]
fn many_cells_are_spread_over_panels_and_the_picture_says_what_it_leaves_out() {
    let scratch = Scratch::new();
    let axes = format!("--vary {TASKS}=1..14 --vary allocator.sorter=drf,random");
    let line = format!("sweep s.toml {axes} --seeds 1 --set output.figures=false --out sweep");
    scratch.write("s.toml", TWO_FRAMEWORKS).run_line(&line).succeeds();
    let texts = |options: &str| {
        scratch.run_line(&format!("plot sweep --format svg --kind waits {options}")).succeeds();
        texts(&scratch.read("sweep/figures/waits.svg")).join("|")
    };
    let all = texts("");
    assert!(all.contains("sorter:|drf|random|tasks = 1|"), "{all}");
    assert!(all.contains("Only 12 of the 14 values of tasks"), "{all}");
    assert!(texts("--where sorter=drf").contains("Only 8 of the 14 values of tasks"));
}

#[test]
fn goodput_and_the_warm_up_are_in_a_sweeps_report() {
    let scratch = Scratch::new();
    let line = "sweep s.toml --vary allocator.slack=off,deferred --seeds 1 --out sweep";
    scratch.write("s.toml", LENDING).run_line(line).succeeds().says("Goodput, cpus");
    assert!(scratch.read("sweep/report.html").contains("<code>cluster-goodput-cpus-bars</code>"));
    assert!(texts(&scratch.read("sweep/figures/tasks-pending-series.svg")).contains(&"warm-up"));
}

#[test]
fn several_runs_share_their_figures() {
    let scratch = Scratch::new();
    scratch.write("s.toml", TWO_FRAMEWORKS).run_line("run s.toml --out x/six").succeeds();
    scratch.run_line(&format!("run s.toml --set {TASKS}=3 --out y/three")).succeeds();
    scratch.run_line("plot x/six y/three").refuses("`--out`");
    scratch.run_line("plot x/six y/three --format svg --framework b --out both").succeeds();
    let of_b = |run| at_most(&scratch, "both/figures/frameworks-b-waits.csv", run, 39.0);
    assert_eq!([of_b("three"), of_b("six")], [1.0, 0.5]);
    let shares = "both/figures/frameworks-b-dominant_share-series.csv";
    assert_eq!(
        [integral(&scratch, shares, "three"), integral(&scratch, shares, "six")],
        [30.0, 60.0]
    );
    assert!(scratch.read("both/report.html").contains("2 runs side by side"));

    // Earlier releases kept the waits alone.
    fs::remove_file(scratch.path("x/six/distributions.csv")).unwrap();
    let plotted =
        scratch.run_line("plot x/six y/three --format svg --kind waits,slowdown --out old");
    plotted.succeeds().says("run it again: offersim run s.toml");
    assert!((at_most(&scratch, "old/figures/waits.csv", "six", 5.0) - 4.0 / 7.0).abs() < 1e-9);
}

#[test]
fn a_sweep_without_curves_says_what_to_run_again() {
    let scratch = with_sweep();
    fs::remove_file(scratch.path("sweep/curves.jsonl")).unwrap();
    for kind in ["waits", "wait-tail", "completion", "slowdown", "series"] {
        let plotted = scratch.run_line(&format!("plot sweep --kind {kind}"));
        plotted.refuses("run it again").says("offersim sweep s.toml");
    }
    scratch.run_line("plot sweep --format svg").succeeds().says("run it again");
}
