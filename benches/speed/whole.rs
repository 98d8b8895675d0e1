//! One `offersim` command, in a process of its own so that its memory can be told apart.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use cpu_time::ProcessTime;
use serde_json::Value;

use crate::measure::{least, shell_cpu_seconds};

/// The first argument that makes the benchmark's executable act as `offersim`.
pub const AS_OFFERSIM: &str = "--as-offersim";

/// Runs are repeated until they have taken this long together, within these limits.
const STEADY_SECONDS: f64 = 2.0;
const ROUNDS: RangeInclusive<usize> = 3..=9;
/// A round that takes this long is not repeated.
const LONG_SECONDS: f64 = 20.0;

/// A scenario file with some values changed, as by `--set`.
#[derive(Clone)]
pub struct Case {
    scenario: PathBuf,
    changes: Vec<String>,
}

pub struct Run {
    pub cpu_seconds: f64,
    /// The most that was resident, where the system tells.
    pub mebibytes: f64,
    summary: Value,
    digest: Value,
}

pub struct Comparison {
    pub run: Run,
    pub baseline: Option<Run>,
    /// How many times as fast it was as the other build.
    pub speed_up: String,
}

pub fn act_as_offersim() {
    let status = offersim::main_with_arguments(&Default::default(), std::env::args().skip(1));
    let memory = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = memory.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
    eprintln!("\n{} {}", ProcessTime::now().as_duration().as_secs_f64(), peak.unwrap_or("NaN"));
    std::process::exit(status.into());
}

pub fn beside_this(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/speed").join(name)
}

/// The CPU seconds and the mebibytes of a command of this build.
fn cost_of(arguments: &[String]) -> (f64, f64) {
    let output = Command::new(std::env::current_exe().expect("the benchmark has a path"))
        .arg(AS_OFFERSIM)
        .args(arguments)
        .output()
        .expect("the benchmark starts itself");
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{arguments:?}: {messages}");
    let words = messages.split_whitespace().rev();
    let mut figures = words.map(|word| word.parse::<f64>().expect("the last words are figures"));
    let (kibibytes, cpu_seconds) = figures.next().zip(figures.next()).expect("there are two");
    (cpu_seconds, kibibytes / 1024.0)
}

/// The quickest of several runs of each. They take turns, so that a busy neighbour slows them alike.
fn quickest_in_turn(runners: &[&dyn Fn() -> Run]) -> Vec<Run> {
    let mut quickest: Vec<_> = runners.iter().map(|run| run()).collect();
    let round: f64 = quickest.iter().map(|run| run.cpu_seconds).sum();
    let wanted = (STEADY_SECONDS / round).ceil() as usize;
    let rounds =
        if round > LONG_SECONDS { 1 } else { wanted.clamp(*ROUNDS.start(), *ROUNDS.end()) };
    for _ in 1..rounds {
        for (best, run) in quickest.iter_mut().zip(runners.iter().map(|run| run())) {
            if run.cpu_seconds < best.cpu_seconds {
                *best = run;
            }
        }
    }
    quickest
}

impl Case {
    /// A file of `benches/speed/scenarios`.
    pub fn named(name: &str) -> Self {
        Self::at(beside_this(&format!("scenarios/{name}.toml")))
    }

    pub fn at(scenario: PathBuf) -> Self {
        Self { scenario, changes: Vec::new() }
    }

    pub fn with(&self, changes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut changed = self.clone();
        changed.changes.extend(changes.into_iter().map(Into::into));
        changed
    }

    pub fn run(&self) -> Run {
        quickest_in_turn(&[&|| self.run_once(cost_of)]).remove(0)
    }

    /// Runs it in turn with `baseline`, and with the build given by `--against`.
    pub fn compare(&self, baseline: Option<&Self>, other_build: Option<&String>) -> Comparison {
        let ours = || self.run_once(cost_of);
        let base = baseline.map(|case| move || case.run_once(cost_of));
        let theirs = other_build.map(|binary| {
            move || {
                self.run_once(|arguments| {
                    let words: Vec<_> =
                        [binary].into_iter().chain(arguments).map(String::as_str).collect();
                    (shell_cpu_seconds(r#""$@" 2>&1"#, &words), f64::NAN)
                })
            }
        });
        let mut runners: Vec<&dyn Fn() -> Run> = vec![&ours];
        runners.extend(base.as_ref().map(|run| run as &dyn Fn() -> Run));
        runners.extend(theirs.as_ref().map(|run| run as &dyn Fn() -> Run));
        let mut runs = quickest_in_turn(&runners);
        let run = runs.remove(0);
        let speed_up = other_build.and_then(|_| runs.pop()).map_or("–".into(), |theirs| {
            let mark = if theirs.digest == run.digest { "" } else { " (other digest)" };
            format!("{:.1}×{mark}", theirs.cpu_seconds / run.cpu_seconds)
        });
        Comparison { run, baseline: runs.pop(), speed_up }
    }

    pub fn seconds_to_explain(&self) -> f64 {
        least(3, || cost_of(&self.arguments("explain")).0)
    }

    fn arguments(&self, command: &str) -> Vec<String> {
        let changes = self.changes.iter().flat_map(|change| ["--set".into(), change.clone()]);
        [command.into(), self.scenario.display().to_string()].into_iter().chain(changes).collect()
    }

    fn run_once(&self, cost: impl Fn(&[String]) -> (f64, f64)) -> Run {
        let scratch = tempfile::tempdir().expect("a scratch folder is made");
        let folder = scratch.path().join("run");
        let mut arguments = self.arguments("run");
        arguments.extend(["--out".into(), folder.display().to_string()]);
        let (cpu_seconds, mebibytes) = cost(&arguments);
        let read = |name: &str| -> Value {
            let bytes = std::fs::read(folder.join(name)).expect("the run wrote the file");
            serde_json::from_slice(&bytes).expect("the file is JSON")
        };
        let digest = read("run.json")["digest"].take();
        Run { cpu_seconds, mebibytes, summary: read("summary.json"), digest }
    }
}

impl Run {
    /// A figure of the summary, by its dotted path.
    pub fn figure(&self, path: &str) -> f64 {
        path.split('.')
            .fold(&self.summary, |value, key| &value[key])
            .as_f64()
            .expect("the summary has the figure")
    }

    pub fn nanoseconds_an_offer(&self) -> f64 {
        self.cpu_seconds * 1e9 / self.figure("offers.made")
    }

    pub fn offers_a_task(&self) -> f64 {
        self.figure("offers.made") / self.figure("tasks.finished")
    }

    pub fn a_second(&self, path: &str) -> f64 {
        self.figure(path) / self.cpu_seconds
    }
}
