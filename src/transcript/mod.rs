//! Replaying recordings of real Mesos and Kubernetes through the code that a run uses.
//!
//! A transcript has one JSON object a line: an operation, with what the real program answered.

mod allocator;
mod difference;
mod kubernetes;
mod master;

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

pub use difference::Difference;

use crate::engine::Duration;
use crate::input::{Lines, Problem, excerpt};
use crate::master::LONGEST_FILTER;
use crate::resources::validate_role;

const DEFAULT_REFUSAL: Duration = Duration::from_secs(5);
const DEEPEST_ROLE: usize = 100;
const FORM: &str =
    r#"a transcript has one JSON object a line, such as {"op":"advance","seconds":1}"#;

/// A transcript that has been read, and can be replayed any number of times.
pub struct Transcript {
    path: PathBuf,
    subject: Subject,
}

enum Subject {
    Allocator(allocator::Transcript),
    /// Each step with its line.
    Master(Vec<(usize, master::Step)>),
    Kubernetes(Vec<(usize, kubernetes::Line)>),
}

/// What a replay found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// The operations that were replayed.
    pub operations: usize,
    /// The offers that matched.
    pub offers: usize,
    /// For a transcript of Kubernetes, the attempts on pods that matched.
    pub attempts: Option<usize>,
    /// The first recorded result that did not match. The replay stops there.
    pub difference: Option<Difference>,
}

/// Lets a benchmark leave out the replayer's own work: sorting and hashing offers, and working
/// out what is left of them.
pub trait Stopwatch {
    /// The replayer's own work begins.
    fn pause(&mut self) {}
    /// It has ended.
    fn resume(&mut self) {}
}

impl Stopwatch for () {}

/// Why a replay stops early.
enum Stop {
    /// The transcript contradicts itself or asks for the impossible.
    Invalid(String),
    Differs(Box<Difference>),
}

impl From<String> for Stop {
    fn from(fault: String) -> Self {
        Self::Invalid(fault)
    }
}

impl Stop {
    /// The difference at this line, or the error of a transcript that cannot be replayed.
    fn at_line(self, line: usize) -> Result<Difference, Problem> {
        match self {
            Self::Invalid(fault) => Err(Problem::new(fault).at_line(line)),
            Self::Differs(difference) => Ok(Difference { line, ..*difference }),
        }
    }
}

impl Transcript {
    /// Reads a transcript, plain or compressed. Its first line tells what was recorded.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let mut lines = Lines::open(path)?;
        let Some(first) = next_filled(&mut lines)? else {
            return Err(Problem::new("this file has no operations").help(FORM).in_file(path));
        };
        let subject = if kubernetes::is_first_line(&first) {
            Subject::Kubernetes(parse_all(first, lines, path)?)
        } else if master::is_first_line(&first) {
            Subject::Master(parse_all(first, lines, path)?)
        } else {
            let transcript = allocator::Transcript::new(parse_all(first, lines, path)?);
            Subject::Allocator(transcript.map_err(|problem| problem.in_file(path))?)
        };
        Ok(Self { path: path.into(), subject })
    }

    /// Applies each operation in turn, and compares what is recorded with our own result.
    pub fn replay(&self, stopwatch: &mut dyn Stopwatch) -> Result<Verdict, Problem> {
        let verdict = match &self.subject {
            Subject::Allocator(transcript) => transcript.replay(stopwatch),
            Subject::Master(steps) => master::replay(steps),
            Subject::Kubernetes(lines) => kubernetes::replay(lines),
        };
        verdict.map_err(|problem| problem.in_file(&self.path))
    }
}

/// The next line that is not blank.
fn next_filled(lines: &mut Lines) -> Result<Option<String>, Problem> {
    while let Some(line) = lines.next_line()? {
        if !line.trim().is_empty() {
            return Ok(Some(line.to_owned()));
        }
    }
    Ok(None)
}

/// Parses the line just read and all after it, and gives each with its number.
fn parse_all<T: DeserializeOwned>(
    first: String,
    mut lines: Lines,
    path: &Path,
) -> Result<Vec<(usize, T)>, Problem> {
    let (mut steps, mut next) = (Vec::new(), Some(first));
    while let Some(line) = next {
        let step = parse(&line).map_err(|problem| problem.in_file(path).at_line(lines.number()))?;
        steps.push((lines.number(), step));
        next = next_filled(&mut lines)?;
    }
    Ok(steps)
}

fn parse<T: DeserializeOwned>(line: &str) -> Result<T, Problem> {
    serde_json::from_str(line).map_err(|error| {
        let text = error.to_string();
        let fault = text.rsplit_once(" at line ").map_or(&*text, |(fault, _)| fault);
        if error.is_data() && line.trim_start().starts_with('{') {
            Problem::new(fault)
        } else {
            let start = excerpt(line.trim());
            Problem::new(format!("`{start}` is not a JSON object: {fault}")).help(FORM)
        }
    })
}

/// A call's `refuse_seconds`. Mesos takes a negative one for its default.
fn refusal(seconds: f64) -> Duration {
    if seconds < 0.0 {
        DEFAULT_REFUSAL
    } else {
        Duration::from_secs_f64(seconds).min(LONGEST_FILTER)
    }
}

/// Refuses a role's name that is malformed, or so deep that replaying it would take long.
fn check_role(name: &str) -> Result<(), Stop> {
    validate_role(name)?;
    if name.split('/').count() > DEEPEST_ROLE {
        return Err(format!("a role can be nested at most {DEEPEST_ROLE} deep").into());
    }
    Ok(())
}
