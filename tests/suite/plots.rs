//! `offersim plot`, on real runs and sweeps, and on sweep folders whose numbers are known.

use std::fs;

use crate::support::Scratch;

/// Two frameworks on four cpus. `a` has one task from the start; `b` has six, of which three must
/// wait the 40 s for which the others run.
pub const TWO_FRAMEWORKS: &str = r#"
format = 1
duration = "100s"
[agents.node]
resources = "cpus:4"
[frameworks.a]
kind = "pack"
suppress = true
jobs.work = { resources = "cpus:1" }
[frameworks.b]
kind = "pack"
suppress = true
refuse = "0s"
jobs.work = { at = "10s", tasks = 6, resources = "cpus:1", duration = "40s" }
"#;

fn with_run(scenario: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("s.toml", scenario).run_line("run s.toml --out run").succeeds();
    scratch
}

/// A sweep whose mean wait is 100 × load, doubled by `random` and raised by the count, within ± 1.
fn with_sweep() -> Scratch {
    let mut cells = "allocator.sorter,frameworks.f.jobs.j.load,agents.node.count,metric,n,mean,sd,ci_low,ci_high\n".to_owned();
    for (sorter, factor) in [("drf", 1), ("random", 2)] {
        for load in [9, 5, 7] {
            for count in [10, 20] {
                let mean = factor * load * 10 + count;
                cells += &format!(
                    "{sorter},0.{load},{count},wait_seconds.mean,5,{mean},1,{},{}\n",
                    mean - 1,
                    mean + 1
                );
            }
        }
    }
    sweep_of(&cells)
}

pub fn sweep_of(cells: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("sweep/sweep.json", r#"{"format": 1, "name": "loads"}"#);
    scratch.write("sweep/scenario.toml", "format = 1").write("sweep/cells.csv", cells);
    scratch
}

/// The texts of an SVG document, still escaped.
pub fn texts(svg: &str) -> Vec<&str> {
    let inside = svg.split("<text ").skip(1).filter_map(|element| element.split(['>', '<']).nth(1));
    inside.map(str::trim).collect()
}

pub fn rows(scratch: &Scratch, name: &str) -> Vec<csv::StringRecord> {
    csv::Reader::from_path(scratch.path(name)).unwrap().records().map(Result::unwrap).collect()
}

/// The integral over time of one column, in the rows of a series that have this name.
fn integral(rows: &[csv::StringRecord], name: &str, column: usize) -> f64 {
    let number = |row: &csv::StringRecord, column: usize| row[column].parse::<f64>().unwrap();
    let sum: f64 = rows
        .iter()
        .filter(|row| &row[2] == name)
        .map(|row| number(row, 1) * number(row, column))
        .sum();
    (sum * 100.0).round() / 100.0
}

fn files(scratch: &Scratch, folder: &str) -> Vec<(String, Vec<u8>)> {
    let entries = fs::read_dir(scratch.path(folder)).unwrap().map(Result::unwrap);
    let mut files: Vec<_> = entries
        .map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap()))
        .collect();
    files.sort();
    files
}

#[test]
fn a_run_draws_its_shares_and_utilisation_by_itself() {
    let scratch = with_run(TWO_FRAMEWORKS);
    let svg = scratch.read("run/figures/shares.svg");
    for text in ["a", "b", "Ideal", "Time (s)", "Dominant share (%)"] {
        assert!(texts(&svg).contains(&text), "{text}");
    }
    let shares = rows(&scratch, "run/figures/shares.csv");
    assert_eq!(integral(&shares, "a", 3), 100.0 / 4.0);
    assert_eq!(integral(&shares, "b", 3), 6.0 * 40.0 / 4.0);
    assert_eq!(integral(&rows(&scratch, "run/figures/utilisation.csv"), "cpus", 3), 85.0);
}

#[test]
fn the_timeline_has_every_task_and_a_window_cuts_it() {
    let scratch = with_run(TWO_FRAMEWORKS);
    scratch.run_line("plot run --format svg").succeeds().says("report.html");
    assert_eq!(rows(&scratch, "run/figures/timeline.csv").len(), 7);
    let halfway =
        rows(&scratch, "run/figures/waits.csv").into_iter().find(|row| &row[0] == "b").unwrap();
    assert_eq!(&halfway[2], "0.5");

    scratch
        .run_line("plot run --format svg --kind timeline,queues --from 20s --until 30s --out part")
        .succeeds();
    let tasks = rows(&scratch, "part/figures/timeline.csv");
    assert_eq!(tasks.len(), 4);
    assert!(tasks.iter().all(|task| (&task[2], &task[3]) == ("20", "30")));
    assert_eq!(integral(&rows(&scratch, "part/figures/queues.csv"), "b", 3), 3.0 * 10.0);
}

#[test]
fn many_frameworks_and_agents_are_lumped_without_losing_any_work() {
    let scratch = with_run(
        r#"format = 1
        duration = "30d"
        agents.node = { count = 50, resources = "cpus:1" }
        [frameworks.user]
        kind = "pack"
        count = 50
        suppress = true
        jobs.work = { resources = "cpus:1" }"#,
    );
    scratch.run_line("plot run --format svg --from 1d --top 2").succeeds();
    let svg = scratch.read("run/figures/shares.svg");
    assert!(texts(&svg).contains(&"48 others") && texts(&svg).contains(&"Time (days)"));
    let others = integral(&rows(&scratch, "run/figures/queues.csv"), "48 others", 4);
    assert_eq!(others, 48.0 * 29.0 * 86_400.0);
    let cells = rows(&scratch, "run/figures/timeline.csv");
    assert_eq!(cells.len(), 25 * 100);
    assert!(cells.iter().all(|cell| (&cell[3], &cell[4]) == ("2", "1")));
}

#[test]
fn a_run_in_which_nothing_happens_still_has_a_report() {
    let scratch = with_run(
        "format = 1\nduration = \"1s\"\nagents.node.resources = \"cpus:1\"\nframeworks.f.kind = \"pack\"",
    );
    scratch.run_line("plot run --format svg").succeeds();
    assert!(texts(&scratch.read("run/figures/shares.svg")).contains(&"no data"));
    scratch
        .run_line("plot run --format svg --kind waits")
        .succeeds()
        .says("nothing to show as `waits`");
}

#[test]
fn operator_calls_and_faults_are_marked_when_they_fall_in_the_time_shown() {
    let events = r#"
        [[events]]
        at = "5s"
        action = "reserve"
        agent = "node-0"
        role = "a"
        resources = "cpus:4"
        [[events]]
        at = "${first}"
        every = "30s"
        times = 2
        action = "fail_agent"
        agent = "node-0"
        for = "1s"
        [parameters]
        first = "20s""#;
    let scratch = with_run(&format!("{TWO_FRAMEWORKS}{events}"));
    let marked = |window: &str| {
        scratch.run_line(&format!("plot run --format svg --kind utilisation {window}")).succeeds();
        let svg = scratch.read("run/figures/utilisation.svg");
        ["reserve (refused)", "fail agent"].map(|kind| texts(&svg).contains(&kind))
    };
    assert_eq!(marked(""), [true, true]);
    assert_eq!(marked("--from 45s --until 55s"), [false, true]);
    assert_eq!(marked("--from 55s"), [false, false]);
}

#[test]
fn names_stay_text_everywhere() {
    let scenario = TWO_FRAMEWORKS
        .replace("frameworks.a", "frameworks.\"<script>\"")
        .replace("frameworks.b", "frameworks.\"=1+1\"");
    let scratch = with_run(&scenario);
    scratch.write(
        "run/wait_causes.csv",
        "framework,cause,task_seconds\n'=1+1,$(x),30\n'=1+1,<b>,90\n",
    );
    scratch.run_line("plot run --format svg").succeeds();
    for (name, bytes) in files(&scratch, "run/figures") {
        let text = String::from_utf8(bytes).unwrap();
        let raw = if name.ends_with(".svg") { vec!["<script", "<b>"] } else { vec![",=", "\n="] };
        assert!(raw.iter().all(|raw| !text.contains(raw)), "{name}");
    }
    assert!(texts(&scratch.read("run/figures/shares.svg")).contains(&"&lt;script&gt;"));
    assert!(scratch.read("run/figures/wait-causes.csv").contains("'=1+1,$(x),30,0.25"));
    let page = scratch.read("run/report.html");
    assert_eq!((page.matches("<script").count(), page.matches("<b>").count()), (1, 0));
    assert!(page.contains("<td>&lt;script&gt;</td>") && page.contains("<td>$(x)</td>"));
}

#[test]
fn a_real_sweep_is_drawn_with_its_differences() {
    let scratch = Scratch::new();
    scratch.write("s.toml", TWO_FRAMEWORKS);
    let axis = "frameworks.b.jobs.work.tasks";
    scratch
        .run_line(&format!(
            "sweep s.toml --vary {axis}=1,2,3 --baseline {axis}=1 --seeds 2 --out sweep"
        ))
        .succeeds();
    scratch.run_line("sweep s.toml --seeds 2 --shard 1/2 --out part").succeeds();
    scratch.run_line("plot part").refuses("resumes");
    scratch.run_line("plot sweep --format svg --y tasks.finished --difference").succeeds();
    let cells = rows(&scratch, "sweep/figures/tasks-finished-difference-lines.csv");
    // Nothing in the scenario is random, so the difference has no interval.
    assert_eq!(cells[cells.len() - 1], vec!["3", "tasks.finished", "2", "2", "", ""]);
    assert!(scratch.read("sweep/report.html").contains("offersim sweep s.toml"));
}

#[test]
fn every_format_has_the_width_asked_for_and_the_same_bytes_each_time() {
    let scratch = with_sweep();
    for out in ["first", "second"] {
        scratch
            .run_line(&format!("plot sweep --width 2in --where count=10 --out {out}"))
            .succeeds();
    }
    let drawn = files(&scratch, "first/figures");
    assert!(drawn == files(&scratch, "second/figures"));
    assert_eq!(scratch.read("first/report.html"), scratch.read("second/report.html"));
    let [_, (_, pdf), (_, png), (_, svg)] = &drawn[..] else { panic!("one figure has four files") };
    let pdf = String::from_utf8_lossy(pdf);
    assert!(
        pdf.contains("/MediaBox [0 0 144 ")
            && pdf.contains("/FontFile2")
            && !pdf.contains("/Subtype /Image")
    );
    assert_eq!(png[16..20], 600_u32.to_be_bytes());
    assert!(String::from_utf8_lossy(svg).contains("width=\"144pt\""));
}

#[test]
fn the_axes_of_a_sweep_find_their_places_or_take_those_given() {
    let scratch = with_sweep();
    scratch
        .run_line("plot sweep --format svg --label drf=DRF --label DRf=x")
        .succeeds()
        .says("did you mean `drf`");
    let svg = scratch.read("sweep/figures/wait_seconds-mean-lines.svg");
    for text in ["load", "sorter:", "DRF", "node.count = 20", "Mean task wait (s)"] {
        assert!(texts(&svg).contains(&text), "{text}");
    }
    assert_eq!(rows(&scratch, "sweep/figures/wait_seconds-mean-lines.csv").len(), 12);

    scratch
        .run_line("plot sweep --format svg --x sorter --series count --where load=0.7")
        .succeeds();
    let bars = rows(&scratch, "sweep/figures/wait_seconds-mean-bars.csv");
    assert_eq!(bars.iter().map(|bar| &bar[5]).collect::<Vec<_>>(), ["80", "150", "90", "160"]);

    scratch.run_line("plot sweep --format svg --kind heat-map --where count=20").succeeds();
    let svg = scratch.read("sweep/figures/wait_seconds-mean-heat-map.svg");
    assert!(texts(&svg).windows(3).any(|row| row == ["70", "90", "110"]));
}

#[test]
fn a_zipped_axis_follows_and_an_axis_too_many_is_held_with_a_warning() {
    let mut cells = "a,twin,b,c,d,metric,n,mean,sd,ci_low,ci_high\n".to_owned();
    for cell in 0..24 {
        let (a, b, c, d) = (cell / 8, cell / 4 % 2, cell / 2 % 2, cell % 2);
        cells += &format!("{a},name{a},{b},{c},{d},wait_seconds.mean,1,{cell},,,\n");
    }
    let scratch = sweep_of(&cells);
    scratch.run_line("plot sweep --format svg").succeeds().says("only the cells with d = 0");
    assert_eq!(rows(&scratch, "sweep/figures/wait_seconds-mean-lines.csv").len(), 12);
    assert!(scratch.read("sweep/report.html").contains("over one seed, at d = 0."));
}

#[test]
fn an_interval_is_not_drawn_below_zero_but_its_data_is_whole() {
    let scratch = sweep_of("a,metric,n,mean,sd,ci_low,ci_high\nx,wait_seconds.mean,2,5,1,-40,50\n");
    scratch.run_line("plot sweep --format svg").succeeds();
    assert!(!scratch.read("sweep/figures/wait_seconds-mean-bars.svg").contains('−'));
    assert!(scratch.read("sweep/figures/wait_seconds-mean-bars.csv").contains(",5,-40,50"));
}

#[test]
fn a_sweep_over_seeds_alone_is_one_bar() {
    let scratch = sweep_of("metric,n,mean,sd,ci_low,ci_high\nwait_seconds.mean,3,5,1,4,6\n");
    scratch.run_line("plot sweep --format svg").succeeds();
    assert!(texts(&scratch.read("sweep/figures/wait_seconds-mean-bars.svg")).contains(&"loads"));
}

#[test]
fn wrong_options_are_refused_with_the_remedy_and_nothing_is_written() {
    let scratch = with_sweep();
    for (arguments, remedy) in [
        ("--x lod", "`frameworks.f.jobs.j.load`"),
        ("--x wait_seconds.mean", "metrics go to `--y`"),
        ("--y wait_seconds", "did you mean `wait_seconds.mean`?"),
        ("--x load --facet load", "a different axis"),
        ("--where sorter=rando", "did you mean `random`?"),
        ("--where sorter=drf --where sorter=random", "leave one of them out"),
        ("--kind heatmap", "did you mean `heat-map`?"),
        ("--kind lines --x sorter --x-scale log", "leave out `--x-scale log`"),
        ("--difference", "--baseline"),
        ("--from 1s", "are for one run"),
        ("--width 85", "such as `3.3in`"),
    ] {
        scratch.run_line(&format!("plot sweep {arguments}")).refuses(remedy);
    }
    scratch.run_line("plot nowhere").refuses("no such folder");
    scratch.run_line("plot sweep/cells.csv").refuses("give the folder");
    assert!(!scratch.path("sweep/figures").exists());

    let scratch = with_run(TWO_FRAMEWORKS);
    scratch.run_line("plot run --from 2m").refuses("the run ends at 1.67 min");
    scratch.run_line("plot run --from 9s --until 9s").refuses("must be later");
    scratch.run_line("plot run --x load").refuses("are for a sweep");
}

#[test]
fn a_damaged_or_unfinished_sweep_is_named() {
    let header = "a,metric,n,mean,sd,ci_low,ci_high\n";
    sweep_of(&format!("{header}1,m,1,2,,,\n2,m,1,two,,,\n"))
        .run_line("plot sweep")
        .refuses("cells.csv:3")
        .says("`two` in column `mean`");
    sweep_of(&header.replace(',', ";")).run_line("plot sweep").refuses("no column `metric`");
    sweep_of(&format!("{header}1,m,1,2,,,\n1,m,1,3,,,\n")).run_line("plot sweep").refuses("twice");
    sweep_of("ci_high,ci_low,mean,n,metric,a\n").run_line("plot sweep").refuses("another order");
    let scratch = sweep_of(header);
    scratch.run_line("plot sweep").refuses("no finished run");

    scratch
        .write("sweep/sweep.json", r#"{"format": 99}"#)
        .run_line("plot sweep")
        .refuses("format 99");
}

/// The service's two tasks come at 20 s, and evict the two that borrowed its reservation.
pub const LENDING: &str = r#"
format = 1
duration = "100s"
parameters.warmup = "10s"
warmup = "${warmup}"
allocator.slack = "deferred"
agents.node.resources = "cpus:2;cpus(service):2"
[frameworks.service]
suppress = true
refuse = 0
jobs.work = { at = "20s", tasks = 2, resources = "cpus(service):1" }
[frameworks.batch]
revocable = "fallback"
refuse = 0
jobs.work = { tasks = 4, resources = "cpus:1", duration = "1h" }
"#;

#[test]
fn lost_work_revocable_use_and_the_warm_up_are_shown_by_default() {
    let scratch = Scratch::new();
    let run = scratch.write("s.toml", LENDING).run_line("run s.toml --out run").succeeds();
    run.says("Goodput      cpus").says("revocable");
    scratch.run_line("plot run --format svg").succeeds();
    assert!(scratch.read("run/report.html").contains("<dt>Goodput of cpus</dt>"));
    let svg = scratch.read("run/figures/shares.svg");
    assert!(texts(&svg).contains(&"batch, revocable") && texts(&svg).contains(&"warm-up"));
    scratch.run_line("plot run --format svg --kind shares --from 10s").succeeds();
    assert!(!texts(&scratch.read("run/figures/shares.svg")).contains(&"warm-up"));

    let off = "--b allocator.slack=off --seeds 1";
    scratch.run_line(&format!("compare s.toml {off}")).succeeds().says("cluster.goodput.cpus");
    scratch.write("s.toml", TWO_FRAMEWORKS);
    for command in ["run s.toml", &format!("compare s.toml {off}")] {
        assert!(!scratch.run_line(command).succeeds().stdout.contains("oodput"), "{command}");
    }
}

#[test]
fn copies_are_apart_in_every_figure_and_in_the_terminal() {
    let scratch = Scratch::new();
    scratch.write("jobs.csv", "submit,duration,cpus,user\n0,30,1,ann\n5,30,1,bob\n");
    let scenario = r#"format = 1
        agents.node.resources = "cpus:1"
        frameworks.u.refuse = 0
        traces.log = { path = "jobs.csv", framework = "u", split_by = "user" }"#;
    let run = scratch.write("s.toml", scenario).run_line("run s.toml --explain --out run");
    run.succeeds().says("\nu-ann").says("\nu-bob");
    scratch.run_line("plot run --format svg").succeeds();
    for figure in ["shares", "waits", "completion", "slowdown", "wait-causes"] {
        let svg = scratch.read(&format!("run/figures/{figure}.svg"));
        assert!(texts(&svg).contains(&"u-bob") && !texts(&svg).contains(&"u"), "{figure}");
    }
    scratch.run_line("plot run --format svg --kind waits,queues --role u-ann").succeeds();
    for figure in ["waits", "queues"] {
        let data = scratch.read(&format!("run/figures/{figure}.csv"));
        assert!(data.contains("u-ann") && !data.contains("u-bob"), "{figure}");
    }
    scratch.run_line("plot run --framework v").refuses("no framework `v`");
}

#[test]
fn a_timeline_says_in_the_picture_how_many_endings_it_marks() {
    let scratch = with_run(
        r#"format = 1
        duration = "100s"
        agents.node = { count = 41, resources = "cpus:1" }
        frameworks.f = { refuse = 0, jobs.work = { tasks = 41, resources = "cpus:1" } }
        events = [{ at = "10s", every = "10s", times = 7, action = "fail_agent", group = "node", for = "1s" }]"#,
    );
    scratch.run_line("plot run --format svg --kind timeline").succeeds();
    let text = texts(&scratch.read("run/figures/timeline.svg")).join(" ");
    assert!(text.contains("287 tasks were lost. Only the 100 places with the most"), "{text}");
}
