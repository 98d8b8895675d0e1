//! Errors and warnings that say what is wrong, where, and what to do about it.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// More problems than this are counted rather than shown.
const SHOWN_PROBLEMS_MAX: usize = 50;
const SHOWN_LINE_BYTES_MAX: usize = 10_000;

/// A text that settings were read from.
#[derive(Debug)]
pub(super) struct Source {
    /// The file as the user named it, or the whole argument.
    pub name: String,
    /// Absent where there are no lines to show, as for an argument.
    pub text: Option<String>,
    /// What relative paths in the text start from.
    pub folder: PathBuf,
    pub is_argument: bool,
}

/// A stretch of a source.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub source: Arc<Source>,
    pub bytes: Range<usize>,
}

impl Span {
    /// The source's name, and the line if there is one.
    fn place(&self) -> String {
        let text = self.source.text.as_deref().filter(|_| self.bytes != (0..0));
        match text.and_then(|text| text.get(..self.bytes.start)) {
            Some(before) => format!("{}:{}", self.source.name, before.matches('\n').count() + 1),
            None => self.source.name.clone(),
        }
    }

    /// A source as a whole, with no line to point at.
    pub fn whole(source: &Arc<Source>) -> Self {
        Self { source: source.clone(), bytes: 0..0 }
    }
}

/// One thing that is wrong with the input, or that deserves a warning. It displays as the command
/// line shows it, with its place and its remedy.
#[derive(Clone, Debug)]
pub struct Problem(Box<Details>);

#[derive(Clone, Debug, Default)]
struct Details {
    message: String,
    help: Option<String>,
    notes: Vec<String>,
    file: Option<PathBuf>,
    line: Option<u64>,
    span: Option<Span>,
    is_warning: bool,
}

impl Problem {
    /// An error that has no place yet. The message starts in lower case and has no full stop.
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), ..Details::default() }))
    }

    /// A failure of the file system, as in `Problem::io("write", path, &error)`.
    pub(crate) fn io(verb: &str, path: impl AsRef<Path>, error: &dyn fmt::Display) -> Self {
        let text = error.to_string();
        let cause = text.split(" (os error").next().unwrap_or(&text);
        Self::new(format!("cannot {verb} {}: {cause}", path.as_ref().display()))
    }

    /// Says something else about the same place.
    pub(crate) fn with_message(mut self, message: String) -> Self {
        self.0.message = message;
        self
    }

    /// Adds the remedy.
    #[must_use]
    pub(crate) fn help(mut self, text: impl Into<String>) -> Self {
        self.0.help = Some(text.into());
        self
    }

    /// Adds a circumstance, such as the cell of a sweep in which it arose.
    #[must_use]
    pub(crate) fn note(mut self, text: impl Into<String>) -> Self {
        self.0.notes.push(text.into());
        self
    }

    /// Suggests the candidate nearest to a word, or else lists the candidates.
    #[must_use]
    pub(crate) fn suggest<'a>(
        self,
        word: &str,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        match super::spelling::advice(word, candidates) {
            Some(advice) => self.help(advice),
            None => self,
        }
    }

    /// Names the file.
    #[must_use]
    pub(crate) fn in_file(mut self, path: impl AsRef<Path>) -> Self {
        self.0.file = Some(path.as_ref().to_owned());
        self
    }

    /// Names the line, counted from 1.
    #[must_use]
    pub(crate) fn at_line(mut self, line: impl TryInto<u64>) -> Self {
        self.0.line = line.try_into().ok();
        self
    }

    /// Makes it a warning, which stops nothing.
    #[must_use]
    pub(crate) fn warning(mut self) -> Self {
        self.0.is_warning = true;
        self
    }

    pub(super) fn at(mut self, span: &Span) -> Self {
        self.0.span = Some(span.clone());
        self
    }

    /// What is wrong, without the place or the remedy.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether it is a warning rather than an error.
    pub fn is_warning(&self) -> bool {
        self.0.is_warning
    }

    /// The problem with the line that it points at, if it has one.
    fn with_source_line(&self) -> Option<String> {
        let span = self.0.span.as_ref()?;
        let text = span.source.text.as_deref()?;
        let start = (span.bytes != (0..0)).then_some(span.bytes.start)?;
        let line_start = text.get(..start)?.rfind('\n').map_or(0, |index| index + 1);
        let line = text[line_start..].lines().next().unwrap_or_default();
        if line.len() > SHOWN_LINE_BYTES_MAX {
            return None;
        }
        let within = |byte: usize| byte.saturating_sub(line_start).min(line.len());
        let marked = within(start)..within(span.bytes.end.max(start));
        line.get(marked.clone())?;
        let snippet = Snippet::source(line)
            .path(span.source.name.as_str())
            .line_start(text[..line_start].matches('\n').count() + 1)
            .annotation(AnnotationKind::Primary.span(marked));
        let level = if self.is_warning() { Level::WARNING } else { Level::ERROR };
        let group = level
            .primary_title(self.message())
            .element(snippet)
            .elements(self.0.notes.iter().map(|note| Level::NOTE.message(note)))
            .elements(self.0.help.iter().map(|help| Level::HELP.message(help)));
        Some(Renderer::plain().render(&[group]))
    }

    fn place(&self) -> Option<String> {
        match (&self.0.file, self.0.line) {
            (Some(file), Some(line)) => Some(format!("{}:{line}", file.display())),
            (Some(file), None) => Some(file.display().to_string()),
            (None, Some(line)) => Some(format!("line {line}")),
            (None, None) => self.0.span.as_ref().map(Span::place),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(text) = self.with_source_line() {
            return formatter.write_str(&text);
        }
        let level = if self.is_warning() { "warning" } else { "error" };
        write!(formatter, "{level}: {}", self.message())?;
        if let Some(place) = self.place() {
            write!(formatter, "\n --> {place}")?;
        }
        for note in &self.0.notes {
            write!(formatter, "\n  = note: {note}")?;
        }
        if let Some(help) = &self.0.help {
            write!(formatter, "\n  = help: {help}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Problem {}

/// Everything that was found wrong, in the order of finding.
#[derive(Clone, Debug, Default)]
pub struct Problems(Vec<Problem>);

impl Problems {
    /// Adds one.
    pub(crate) fn push(&mut self, problem: Problem) {
        self.0.push(problem);
    }

    /// Whether any is more than a warning.
    pub fn has_errors(&self) -> bool {
        self.iter().any(|problem| !problem.is_warning())
    }

    /// The messages of the errors, on one line.
    pub(crate) fn errors_in_words(&self) -> String {
        let errors = self.iter().filter(|problem| !problem.is_warning());
        errors.map(Problem::message).collect::<Vec<_>>().join("; ")
    }

    /// Whether there is neither an error nor a warning.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each error and warning.
    pub fn iter(&self) -> impl Iterator<Item = &Problem> {
        self.0.iter()
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl Extend<Problem> for Problems {
    fn extend<I: IntoIterator<Item = Problem>>(&mut self, problems: I) {
        self.0.extend(problems);
    }
}

impl FromIterator<Problem> for Problems {
    fn from_iter<I: IntoIterator<Item = Problem>>(problems: I) -> Self {
        Self(problems.into_iter().collect())
    }
}

impl IntoIterator for Problems {
    type Item = Problem;
    type IntoIter = std::vec::IntoIter<Problem>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Errors come first, so that many warnings cannot hide them.
        let mut ordered: Vec<&Problem> = self.iter().collect();
        ordered.sort_by_key(|problem| problem.is_warning());
        let mut texts: Vec<String> = Vec::new();
        for problem in ordered.iter().take(SHOWN_PROBLEMS_MAX) {
            let text = problem.to_string();
            if !texts.contains(&text) {
                texts.push(text);
            }
        }
        if ordered.len() > SHOWN_PROBLEMS_MAX {
            texts.push(format!("and {} more", ordered.len() - SHOWN_PROBLEMS_MAX));
        }
        formatter.write_str(&texts.join("\n\n"))
    }
}

impl std::error::Error for Problems {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_names_its_file_line_and_remedy() {
        let problem = Problem::new("bad row").in_file("log.swf").at_line(7).help("mend it");
        assert_eq!(problem.to_string(), "error: bad row\n --> log.swf:7\n  = help: mend it");
    }

    #[test]
    fn warnings_cannot_hide_an_error() {
        let mut problems: Problems =
            (0..60).map(|index| Problem::new(format!("w{index}")).warning()).collect();
        assert!(!problems.has_errors());
        problems.push(Problem::new("the error"));
        let text = problems.to_string();
        assert!(text.starts_with("error: the error") && text.ends_with("and 11 more"), "{text}");
    }
}
