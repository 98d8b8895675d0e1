//! The user's own words for names and labels.

use indexmap::IndexSet;

use crate::input::Problem;

/// Applies pairs of an old and a new text, and remembers what it was asked about.
pub struct Renaming<'a> {
    labels: &'a [(String, String)],
    seen: IndexSet<String>,
}

impl<'a> Renaming<'a> {
    pub fn new(labels: &'a [(String, String)]) -> Self {
        Self { labels, seen: IndexSet::new() }
    }

    /// The new text for the whole, or else for each of the names that it lists.
    pub fn apply(&mut self, text: &str) -> String {
        self.seen.insert(text.to_owned());
        if let Some((_, new)) = self.labels.iter().find(|(old, _)| old == text) {
            return new.clone();
        }
        let Some(separator) = [": ", ", "].into_iter().find(|it| text.contains(it)) else {
            return text.to_owned();
        };
        text.split(separator).map(|part| self.apply(part)).collect::<Vec<_>>().join(separator)
    }

    /// A warning for each old text that never came up. `place` is where it was looked for.
    pub fn warnings(&self, place: &str) -> Vec<Problem> {
        let unused = self.labels.iter().filter(|(old, _)| !self.seen.contains(old));
        let warn = |(old, _): &(String, String)| {
            Problem::new(format!("no {place} has the label `{old}`"))
                .suggest(old, self.seen.iter().map(String::as_str).filter(|text| !text.is_empty()))
                .warning()
        };
        unused.map(warn).collect()
    }
}
