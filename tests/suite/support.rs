//! Running the binary in a scratch folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// A path in the checkout, such as `project("scenarios")`.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The files of one extension at any depth below a folder.
pub fn files_under(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let found = |path: PathBuf| match path.is_dir() {
        true => files_under(&path, extension),
        false => path
            .extension()
            .is_some_and(|own| own == extension)
            .then_some(path)
            .into_iter()
            .collect(),
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| found(entry.unwrap().path())).collect()
}

/// An empty folder to work in, removed when the test ends.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        match fs::read_to_string(self.path(name)) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {name}: {error}"),
        }
    }

    #[track_caller]
    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The binary, ready to start in this folder.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let binary = std::env::var_os("OFFERSIM_BINARY");
        let mut command = Command::new(binary.unwrap_or(env!("CARGO_BIN_EXE_offersim").into()));
        command.args(arguments).current_dir(self.0.path());
        command
    }

    /// Runs the binary in this folder, to its end.
    pub fn run(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments))
    }

    /// The same, with the arguments split at blanks.
    pub fn run_line(&self, line: &str) -> Output {
        self.run(&line.split_whitespace().collect::<Vec<_>>())
    }
}

/// What a command left behind.
#[derive(Debug)]
pub struct Output {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Runs a command to its end.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Insists on an exit status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Insists on a refusal of bad input whose message holds this text.
    #[track_caller]
    pub fn refuses(self, text: &str) -> Self {
        self.exits(2).says(text)
    }

    /// Insists that this text was printed, on either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let is_said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(is_said, "no {text:?} in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Standard output, which must be JSON and nothing else.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// The summary of a run that writes no figures, and no tables of tasks and jobs.
pub struct Summary(Value);

impl Summary {
    /// Runs a scenario, written without its `format`.
    #[track_caller]
    pub fn of(text: &str) -> Self {
        let output = "output = { figures = false, tasks = false, jobs = false, series_points = 2 }";
        let text = format!("format = 1\n{output}\n{text}");
        Self(Scratch::new().write("s.toml", text).run_line("run s.toml --json").succeeds().json())
    }

    /// The number at a dotted path.
    #[track_caller]
    pub fn number(&self, path: &str) -> f64 {
        let value = path.split('.').fold(&self.0, |table, key| &table[key]);
        value.as_f64().unwrap_or_else(|| panic!("`{path}` is {value}"))
    }
}

/// A small scenario with random arrivals and durations, no filters and no figures.
pub const QUEUE: &str = r#"format = 1
duration = "10m"
output.figures = false

[agents.node]
resources = "cpus:4;mem:4096"

[frameworks.f]
kind = "pack"
refuse = 0
suppress = true

[frameworks.f.jobs.j]
load = 0.6
resources = "cpus:1;mem:128"
duration = { dist = "exponential", mean = "60s" }
"#;

/// A log of jobs of 1 to 4 cpus that come every 100 s, and whose sizes and lengths never repeat
/// in the same order.
pub fn log(jobs: u32) -> String {
    let row = |job: u32| {
        let (cpus, seconds) = (1 + job * job % 7 % 4, 30 + job * job * 37 % 211);
        format!("{job} {} 0 {seconds} {cpus} -1 -1 {cpus} -1 -1 1 1 1 1 1 1 -1 -1\n", job * 100)
    };
    (0..jobs).map(row).collect()
}

/// A scenario that replays `log.swf` on one agent, and so has nothing random.
pub const REPLAY: &str = r#"format = 1
output.figures = false
agents.node.resources = "cpus:4"
frameworks.f.suppress = true
traces.log.path = "log.swf"
"#;
