//! `offersim table`, on sweep folders whose numbers are known.

use crate::plots::{TWO_FRAMEWORKS, sweep_of};
use crate::support::Scratch;

/// `b&c` waits 10% less than `a`, though their intervals overlap. Its utilisation is clearly the highest.
fn with_sweep(waits_of_b: [u32; 3]) -> Scratch {
    let scratch = sweep_of(
        "plan,metric,n,mean,sd,ci_low,ci_high
a,wait_seconds.mean,3,600,120,300,900
a,cluster.utilisation.cpus,3,0.5,0.01,0.475,0.525
a,custom.score,3,1,0,1,1
b&c,wait_seconds.mean,3,540,120,240,840
b&c,cluster.utilisation.cpus,3,0.9,0.01,0.875,0.925
b&c,custom.score,3,2,0,2,2
",
    );
    let mut runs = "plan,seed,wait_seconds.mean,cluster.utilisation.cpus,custom.score\n".to_owned();
    for (plan, waits) in [("a", [480, 600, 720]), ("b&c", waits_of_b)] {
        (1..).zip(waits).for_each(|(seed, wait)| runs += &format!("{plan},{seed},{wait},,\n"));
    }
    scratch.write("sweep/runs.csv", runs);
    scratch
}

#[test]
fn a_table_has_names_units_and_its_best_cells_in_every_format() {
    let scratch = with_sweep([420, 540, 660]);
    let table = |options: &str| scratch.run_line(&format!("table sweep {options}")).succeeds();
    table("")
        .says("plan  Mean task wait (min)")
        .says("b&c              9.0 ± 5.0 *")
        .says("3 seeds");
    table("--format markdown").says("| b&amp;c | **9.0** ± 5.0 | **90.0** ± 2.5 |");
    table("--format latex --label plan=Plan")
        .says("\\toprule\nPlan & Mean task wait (min) & Utilisation of cpus (\\%) & Score \\\\\n\\midrule")
        .says(r"a & 10.0 $\pm$ 5.0 & 50.0 $\pm$ 2.5 & 1 $\pm$ 0 \\")
        .says(r"b\&c & \textbf{9.0} $\pm$ 5.0");
    table("--format csv --metric wait_seconds").says("\nb&c,540,240,840,3,true\n");
    table("--format csv --metric custom").says("\nb&c,2,2,2,3,false\n");
    table("--format csv --metric custom --maximise custom.score").says("\nb&c,2,2,2,3,true\n");
    assert!(!table("--where plan=a").stdout.contains('*'));
    scratch
        .run_line("table sweep --metric wait_secs.mean")
        .refuses("did you mean `wait_seconds.mean`");
    scratch.run_line("table sweep --difference").refuses("--baseline");
}

#[test]
fn the_same_mean_is_not_marked_if_the_seeds_disagree() {
    let scratch = with_sweep([660, 540, 420]);
    let table = scratch.run_line("table sweep --format csv --metric wait_seconds.mean").succeeds();
    assert!(!table.stdout.contains("true"), "{}", table.stdout);
}

#[test]
fn utilisation_names_no_winner_where_work_was_lost() {
    let scratch = sweep_of(
        "plan,metric,n,mean,sd,ci_low,ci_high
keep,cluster.utilisation.cpus,5,0.89,0,0.88,0.90
keep,cluster.goodput.cpus,5,0.89,0,0.88,0.90
lend,cluster.utilisation.cpus,5,0.93,0,0.92,0.94
lend,cluster.goodput.cpus,5,0.76,0,0.75,0.77
lend,cluster.lost_seconds.cpus,5,1000,0,900,1100
",
    );
    let table = scratch.run_line("table sweep --format markdown").succeeds();
    table.says("| keep | 89.0 ± 1.0 | **89.0** ± 1.0 |").says("| lend | 93.0 ± 1.0 | 76.0 ± 1.0 |");
}

#[test]
fn runs_are_tabulated_without_intervals_or_marks() {
    let scratch = Scratch::new();
    scratch.write("s.toml", TWO_FRAMEWORKS).run_line("run s.toml --out six").succeeds();
    scratch.run_line("run s.toml --set frameworks.b.jobs.work.tasks=3 --out three").succeeds();
    let line = "table six three --framework b --metric tasks.finished --format markdown";
    let table = scratch.run_line(line).succeeds().says("| run | Tasks finished, b |");
    table.says("| six | 6 |\n| three | 3 |").says("without intervals");
}
