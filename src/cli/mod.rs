//! The command line: arguments, progress, messages and exit status.

mod check;
mod compare;
mod completions;
pub mod embedded;
mod explain;
mod import;
mod manual;
mod new;
mod perfetto;
mod plot;
mod progress;
mod reproduce;
mod run;
mod run_args;
mod scenario_args;
mod schema;
mod summary;
mod sweep;
mod table;
mod trace;
mod verify;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Parser;

use crate::input::{Problem, Problems};
use crate::registry::Registry;
use crate::report::terminal;

/// Declares each command once: its variant, and the module that has its `Args` and `run`.
/// The doc comment of `Args` is the command's help.
macro_rules! commands {
    ($($variant:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        enum Command {
            $($variant(Box<$module::Args>),)*
        }

        impl Command {
            fn run(self, registry: &Registry) -> Result<Status, Problems> {
                match self {
                    $(Self::$variant(args) => $module::run(*args, registry),)*
                }
            }
        }
    };
}

commands! {
    Run => run,
    Check => check,
    New => new,
    Sweep => sweep,
    Compare => compare,
    Plot => plot,
    Table => table,
    Explain => explain,
    Perfetto => perfetto,
    Reproduce => reproduce,
    Trace => trace,
    Import => import,
    Verify => verify,
    Schema => schema,
    Completions => completions,
    Manual => manual,
}

/// A deterministic simulator of Apache Mesos's allocation and offers.
#[derive(Parser)]
#[command(
    name = "offersim",
    bin_name = "offersim",
    version,
    max_term_width = 100,
    after_help = "Exit status: 0 done; 1 an expectation or a verification failed; 2 bad input or usage."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

/// How a command ended whose input was sound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done,
    /// An expectation or a verification failed.
    Failed,
}

const BAD_INPUT: u8 = 2;

/// Set when output was lost for a reason other than its reader leaving, such as a full disk.
static OUTPUT_LOST: AtomicBool = AtomicBool::new(false);

/// The first of the arguments.
static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// Runs the `offersim` command line on this process's arguments, with the models of a registry.
pub fn main(registry: Registry) -> ExitCode {
    ExitCode::from(main_with_arguments(&registry, std::env::args_os()))
}

/// Runs the command line on these arguments, of which the first is the program's name.
///
/// Returns the exit status: 0 done, 1 an expectation or a verification failed, 2 bad input or usage.
pub fn main_with_arguments(
    registry: &Registry,
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
) -> u8 {
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    PROGRAM.get_or_init(|| arguments.first().map(PathBuf::from).unwrap_or_default());
    let command = match Arguments::try_parse_from(&arguments) {
        Ok(arguments) => arguments.command,
        // The message may repeat an argument, and `clap` prints it as it is.
        Err(usage)
            if usage.use_stderr()
                && arguments
                    .iter()
                    .any(|word| word.to_string_lossy().contains(char::is_control)) =>
        {
            note(usage.to_string());
            return BAD_INPUT;
        }
        Err(usage) => {
            // Nobody is left to tell if the help cannot be printed.
            let _ = usage.print();
            return if usage.use_stderr() { BAD_INPUT } else { 0 };
        }
    };
    let status = command.run(registry).inspect_err(|problems| note(problems.to_string()));
    match (status, OUTPUT_LOST.swap(false, Ordering::Relaxed)) {
        (Err(_), _) | (_, true) => BAD_INPUT,
        (Ok(Status::Done), _) => 0,
        (Ok(Status::Failed), _) => 1,
    }
}

/// Writes to standard output, ending the line if the text does not. A closed pipe is no error.
pub fn print(text: impl AsRef<str>) {
    let Err(error) = write_lines(&mut io::stdout().lock(), text.as_ref()) else {
        return;
    };
    if error.kind() != io::ErrorKind::BrokenPipe && !OUTPUT_LOST.swap(true, Ordering::Relaxed) {
        note(Problem::io("write to", "standard output", &error).to_string());
    }
}

/// Writes a message to standard error, ending the line if the text does not.
pub fn note(text: impl AsRef<str>) {
    // There is nowhere to report a failure to report.
    let _ = write_lines(&mut io::stderr().lock(), text.as_ref());
}

/// Shows problems that do not end the command.
pub fn warn<'a>(problems: impl Iterator<Item = &'a Problem>) {
    let problems: Problems = problems.cloned().collect();
    if !problems.is_empty() {
        note(format!("{problems}\n\n"));
    }
}

/// What starts this command again. Under an interpreter that is the script, not the executable.
fn program() -> Result<PathBuf, Problem> {
    match PROGRAM.get().filter(|path| path.components().count() > 1 && path.is_file()) {
        Some(path) => std::path::absolute(path),
        None => std::env::current_exe(),
    }
    .map_err(|error| Problem::io("find", "this program", &error))
}

/// The first word of a command that repeats a result. Only the user's program has the user's models.
fn program_name(registry: &Registry) -> String {
    let own = PROGRAM.get().filter(|_| !registry.is_built_in()).and_then(|path| path.file_name());
    own.map_or("offersim".into(), |name| name.to_string_lossy().into())
}

/// Where results go unless `--out` says. A name cannot lead out of `out`. One that is too long for
/// a file is cut, and ends in its hash so that two such names stay apart.
fn default_out(name: &str, suffix: &str) -> PathBuf {
    const MOST_BYTES: usize = 255;
    let name =
        name.replace(|letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter), "_");
    let name = Some(name.trim_matches(['.', ' '])).filter(|name| !name.is_empty());
    let mut name = name.unwrap_or("scenario").to_owned();
    if name.len() + suffix.len() > MOST_BYTES {
        let hash = crate::results::short_hash(&name);
        name = format!("{}-{hash}", name.chars().take(50).collect::<String>());
    }
    Path::new("out").join(name + suffix)
}

fn write_lines(stream: &mut impl Write, text: &str) -> io::Result<()> {
    stream.write_all(terminal::printable(text).as_bytes())?;
    if !text.is_empty() && !text.ends_with('\n') {
        stream.write_all(b"\n")?;
    }
    stream.flush()
}
