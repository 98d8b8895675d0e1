//! Turning scenario files, and those that they include, into one tree.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml::de::DeTable;

use super::node::{Node, Value};
use super::problem::{Source, Span};
use super::{Problem, Problems, Text};

/// These three bound the time and memory that a scenario takes to load, includes and all.
const BYTES_MAX: usize = 32 << 20;
const WEIGHT_MAX: usize = 8_000_000;
const FILES_MAX: usize = 1000;
const INCLUDE_DEPTH_MAX: usize = 16;
/// One slip can make the parser misread all that follows, so only the first few are shown.
const SYNTAX_ERRORS_MAX: usize = 5;

/// Reads one scenario.
#[derive(Default)]
pub(super) struct Loader {
    /// Every file read, as it was named.
    pub files: Vec<PathBuf>,
    pub warnings: Vec<Problem>,
    canonical_files: Vec<PathBuf>,
    /// The files whose includes are being read, outermost first.
    open_files: Vec<PathBuf>,
    bytes: usize,
    weight: usize,
}

impl Loader {
    pub fn load(&mut self, path: &Path) -> Result<Node, Problems> {
        let (text, doubt) = read_text(path)?;
        self.warnings.extend(doubt);
        self.files.push(path.to_owned());
        self.canonical_files.push(canonical(path));
        self.open_files.push(canonical(path));
        let root = self.parse(&path.display().to_string(), &text, path.parent().unwrap_or(path));
        self.open_files.pop();
        root
    }

    pub fn parse(&mut self, name: &str, text: &str, folder: &Path) -> Result<Node, Problems> {
        self.bytes += text.len();
        self.weight += text.bytes().map(weight).sum::<usize>();
        if self.is_overloaded() {
            return Err(too_large().in_file(name).into());
        }
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let source = Arc::new(Source {
            name: name.to_owned(),
            text: Some(text),
            folder: folder.to_owned(),
            is_argument: false,
        });
        let text = source.text.as_deref().unwrap_or_default();
        let root = match DeTable::parse(text) {
            Ok(table) => Node::from_toml_table(table.get_ref(), Span::whole(&source), 0)?,
            Err(first) => return Err(syntax_problems(&source, text, first)),
        };
        self.resolve_includes(root)
    }

    fn is_overloaded(&self) -> bool {
        self.bytes > BYTES_MAX || self.weight > WEIGHT_MAX
    }

    pub fn resolve_includes(&mut self, mut root: Node) -> Result<Node, Problems> {
        let Value::Table(entries) = &mut root.value else {
            return Err(Problem::new("a scenario must be a table").at(&root.span).into());
        };
        let Some(include) = Arc::make_mut(entries).shift_remove("include") else {
            return Ok(root);
        };
        let mut merged = Node::empty_table(root.span.clone());
        let mut problems = Problems::default();
        for item in include.items().unwrap_or(std::slice::from_ref(&include)) {
            match self.include(item, &root) {
                Ok(Some(part)) => merge(&mut merged, part, 0),
                Ok(None) => {}
                Err(found) => problems.extend(found),
            }
            if self.is_overloaded() {
                break;
            }
        }
        merge(&mut merged, root, 0);
        if problems.is_empty() { Ok(merged) } else { Err(problems) }
    }

    /// Nothing if the file has been included already, so that its events are not doubled.
    fn include(&mut self, item: &Node, including: &Node) -> Result<Option<Node>, Problems> {
        let refuse = |message: String| Problems::from(Problem::new(message).at(&item.span));
        let Some(name) = item.text() else {
            return Err(refuse(format!(
                "`include` takes names of files, not {}",
                item.described()
            )));
        };
        let path = item.span.source.folder.join(name);
        let canonical = canonical(&path);
        if self.open_files.contains(&canonical) {
            return Err(refuse(format!(
                "`{name}` includes itself, directly or through other files"
            )));
        }
        if self.canonical_files.contains(&canonical) {
            return Ok(None);
        }
        if self.open_files.len() >= INCLUDE_DEPTH_MAX {
            return Err(refuse(format!("includes may be nested only {INCLUDE_DEPTH_MAX} deep")));
        }
        if self.files.len() >= FILES_MAX {
            return Err(refuse(format!("a scenario may be made of at most {FILES_MAX} files")));
        }
        if !path.is_file() {
            return Err(missing_file(&path).at(&item.span).into());
        }
        let part = self.load(&path)?;
        match (part.get("format"), including.get("format")) {
            (Some(inner), Some(outer)) if inner.to_string() != outer.to_string() => {
                let message = format!(
                    "this file has format {inner}, but is included by one of format {outer}"
                );
                Err(Problem::new(message).at(&inner.span).into())
            }
            _ => Ok(Some(part)),
        }
    }
}

/// Tables merge and lists of tables grow; anything else, `winner` replaces. So does one
/// setting's value written in braces, for half of one distribution and half of another is neither.
fn merge(base: &mut Node, winner: Node, depth: usize) {
    let first = winner.items().and_then(<[Node]>::first).unwrap_or(&winner);
    let written =
        first.span.source.text.as_deref().and_then(|text| text.get(first.span.bytes.clone()));
    let is_one_setting = depth >= 3 && written.is_some_and(|text| text.starts_with('{'));
    let both_list_tables = base.is_list_of_tables() && winner.is_list_of_tables();
    match (&mut base.value, &winner.value) {
        (Value::Table(entries), Value::Table(winners)) if !is_one_setting => {
            let entries = Arc::make_mut(entries);
            for (key, node) in winners.iter() {
                match entries.get_mut(key) {
                    Some(existing) => merge(existing, node.clone(), depth + 1),
                    None => drop(entries.insert(key.clone(), node.clone())),
                }
            }
        }
        (Value::List(items), Value::List(more)) if both_list_tables && !is_one_setting => {
            Arc::make_mut(items).extend(more.iter().cloned());
        }
        _ => *base = winner,
    }
}

/// Roughly how many hundred bytes of memory a character can cost to parse.
fn weight(byte: u8) -> usize {
    match byte {
        b'.' | b'[' | b'{' => 8,
        b'=' | b',' => 3,
        b']' | b'}' | b'"' | b'\'' | b'#' | b'\\' | ..=b' ' => 1,
        _ => 0,
    }
}

fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn too_large() -> Problem {
    Problem::new(format!(
        "a scenario and its includes may hold at most {} MiB, and about half a million values",
        BYTES_MAX >> 20
    ))
    .help("keep a long list of jobs or machines in a trace file, and name that under `[traces]` or `[agents]`")
}

fn missing_file(path: &Path) -> Problem {
    let problem = Problem::new(format!("there is no file {}", path.display()));
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let neighbours =
        std::fs::read_dir(folder.unwrap_or(Path::new("."))).into_iter().flatten().flatten();
    let mut names: Vec<String> =
        neighbours.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| name.ends_with(".toml"));
    names.sort();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match super::near_miss(&name, names.iter().map(String::as_str)) {
        Some(meant) => {
            problem.help(format!("did you mean {}?", path.with_file_name(meant).display()))
        }
        None => problem,
    }
}

/// The text, and a warning if it may not be what was written.
fn read_text(path: &Path) -> Result<(String, Option<Problem>), Problem> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(BYTES_MAX as u64 + 1).read_to_end(&mut bytes))
    {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            return Err(missing_file(path));
        }
        Err(error) => return Err(Problem::io("read", path, &error)),
        Ok(length) if length > BYTES_MAX => return Err(too_large().in_file(path)),
        Ok(_) => {}
    }
    let (mut text, failed) = (String::new(), |error| Problem::io("read", path, &error));
    let mut decoded = Text::new(Box::new(Cursor::new(bytes)), None).map_err(failed)?;
    decoded.read_to_string(&mut text).map_err(failed)?;
    if let Some((sound, _)) = text.split_once('\0') {
        let problem = Problem::new("this file is not text").in_file(path);
        return Err(problem
            .at_line(sound.matches('\n').count() + 1)
            .help("save the scenario as plain text in UTF-8"));
    }
    Ok((text, decoded.doubt().warning(path)))
}

fn syntax_problems(source: &Arc<Source>, text: &str, first: toml::de::Error) -> Problems {
    // Each error holds a copy of the text, so a long one is not parsed for more.
    let mut errors =
        if text.len() <= 1 << 14 { DeTable::parse_recoverable(text).1 } else { Vec::new() };
    errors.insert(0, first);
    let start = |error: &toml::de::Error| error.span().map_or(0, |bytes| bytes.start);
    let line_start = |error: &toml::de::Error| {
        let before = text.get(..start(error)).unwrap_or_default();
        before.rfind('\n').map_or(0, |index| index + 1)
    };
    errors.sort_by_key(line_start);
    errors.dedup_by_key(|error| line_start(error));
    let problem = |error: &toml::de::Error| {
        let bytes = error.span().map_or(0..0, |bytes| bytes.start..bytes.end.max(1));
        let problem = Problem::new(format!("this is not valid TOML: {}", error.message()));
        let problem = problem.at(&Span { source: source.clone(), bytes });
        match syntax_advice(text[line_start(error)..].lines().next().unwrap_or_default()) {
            Some(advice) => problem.help(advice),
            None => problem,
        }
    };
    errors.iter().take(SYNTAX_ERRORS_MAX).map(problem).collect()
}

fn syntax_advice(line: &str) -> Option<&'static str> {
    let value = line.split_once('=').map_or("", |(_, value)| value.trim());
    let digits_then = |follows: fn(char) -> bool| {
        let rest =
            value.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
        rest.len() < value.len() && rest.trim_start().starts_with(follows)
    };
    if line.contains(['“', '”', '‘', '’', '„']) {
        Some("write straight quotes (\") in place of the curly ones")
    } else if line.starts_with("```") {
        Some("this line is a Markdown fence; delete it")
    } else if line.contains('\u{a0}') {
        Some("this line holds a no-break space; write an ordinary one")
    } else if digits_then(char::is_alphabetic) {
        Some("a number with a unit goes in quotes, as in \"30s\"")
    } else if digits_then(|letter| letter == ',') {
        Some("write a decimal point, and no comma between thousands")
    } else if value.starts_with('"') && value.contains('\\') {
        Some("write a path with `/`, or in single quotes")
    } else if line.trim_start().starts_with('[')
        && !line.contains('"')
        && (line.contains('/') || !line.is_ascii())
    {
        Some(
            "a name with other than a-z, digits, `-` and `_` goes in quotes, as in [roles.\"eng/ml\"]",
        )
    } else {
        None
    }
}
