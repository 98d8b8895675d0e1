//! A tree of settings in which every value remembers where it was written.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::problem::{Source, Span};
use super::{Problem, excerpt};

/// How deep tables and lists may lie within each other.
pub(super) const DEPTH_MAX: usize = 32;

pub(super) type Entries = IndexMap<String, Node>;

/// Tables and lists are shared, so that a sweep's cells copy only what they change.
#[derive(Clone, Debug)]
pub(super) enum Value {
    Text(String),
    Integer(i128),
    Float(f64),
    Boolean(bool),
    List(Arc<Vec<Node>>),
    Table(Arc<Entries>),
}

/// A value and its place.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(super) value: Value,
    pub(super) span: Span,
    pub(super) key_bytes: std::ops::Range<usize>,
    /// An argument as it was typed, for a setting that wants `007` as text.
    pub(super) typed: Option<Arc<str>>,
    /// The text that this turned out to stand for, such as a path in full.
    pub(super) resolved: OnceLock<Box<str>>,
    /// The text with `${NAME}` in whose place this value stands.
    pub(super) template: Option<Arc<str>>,
}

impl Node {
    pub(super) fn new(value: Value, span: Span) -> Self {
        let key_bytes = span.bytes.clone();
        Self { value, span, key_bytes, typed: None, resolved: OnceLock::new(), template: None }
    }

    pub(super) fn empty_table(span: Span) -> Self {
        Self::new(Value::Table(Arc::default()), span)
    }

    /// The value of an argument: TOML if it parses, and otherwise text.
    pub(super) fn from_argument(text: &str, source: &Arc<Source>) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let parsed = DeValue::parse(text).ok().filter(|value| !value.get_ref().is_datetime());
        let parsed = parsed.and_then(|value| Self::from_toml(&value, source, 1).ok());
        let mut node =
            parsed.unwrap_or_else(|| Self::new(Value::Text(text.into()), Span::whole(source)));
        if matches!(node.value, Value::Integer(_) | Value::Float(_) | Value::Boolean(_)) {
            node.typed = Some(text.into());
        }
        node
    }

    /// Part of this node's text, read as an argument would be, and placed where this node is.
    pub(crate) fn reread(&self, text: &str) -> Self {
        let mut node = Self::from_argument(text, &self.span.source);
        node.move_to(&self.span);
        node
    }

    /// The same value, as if it had been written at another place.
    pub(super) fn copy_at(&self, span: &Span) -> Self {
        let mut node = self.clone();
        node.move_to(span);
        node
    }

    /// Whether both have the same value, whatever template gave it.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let written = |node: &Self| Self { template: None, ..node.clone() }.to_string();
        written(self) == written(other)
    }

    fn move_to(&mut self, span: &Span) {
        (self.span, self.key_bytes) = (span.clone(), span.bytes.clone());
        match &mut self.value {
            Value::Table(entries) => {
                Arc::make_mut(entries).values_mut().for_each(|node| node.move_to(span))
            }
            Value::List(items) => {
                Arc::make_mut(items).iter_mut().for_each(|node| node.move_to(span))
            }
            _ => {}
        }
    }

    /// The value as a table's cell would show it: text without quotes.
    pub(crate) fn label(&self) -> String {
        self.text().map_or_else(|| self.to_string(), String::from)
    }

    pub(crate) fn is_table(&self) -> bool {
        self.entries().is_some()
    }

    pub(super) fn from_toml_table(
        table: &DeTable,
        span: Span,
        depth: usize,
    ) -> Result<Self, Problem> {
        let mut entries = Entries::with_capacity(table.len());
        for (key, value) in table {
            let mut node = Self::from_toml(value, &span.source, depth + 1)?;
            node.key_bytes = key.span();
            entries.insert(key.get_ref().to_string(), node);
        }
        Ok(Self::new(Value::Table(entries.into()), span))
    }

    fn from_toml(
        value: &Spanned<DeValue>,
        source: &Arc<Source>,
        depth: usize,
    ) -> Result<Self, Problem> {
        let span = Span { source: source.clone(), bytes: value.span() };
        check_depth(depth, &span)?;
        let too_large = || Problem::new("this number is too large").at(&span);
        let value = match value.get_ref() {
            DeValue::String(text) => Value::Text(text.to_string()),
            DeValue::Datetime(date) => {
                Value::Text(date_as_written(&span).unwrap_or_else(|| date.to_string()))
            }
            DeValue::Boolean(truth) => Value::Boolean(*truth),
            DeValue::Integer(number) => {
                let number = i128::from_str_radix(number.as_str(), number.radix());
                Value::Integer(number.map_err(|_| too_large())?)
            }
            DeValue::Float(number) => {
                Value::Float(number.as_str().parse().map_err(|_| too_large())?)
            }
            DeValue::Array(items) => {
                let items = items.iter().map(|item| Self::from_toml(item, source, depth + 1));
                Value::List(Arc::new(items.collect::<Result<_, _>>()?))
            }
            DeValue::Table(table) => return Self::from_toml_table(table, span, depth),
        };
        Ok(Self::new(value, span))
    }

    /// A null in a table stands for a key that is left out.
    pub(super) fn from_json(
        value: &serde_json::Value,
        span: &Span,
        depth: usize,
    ) -> Result<Self, Problem> {
        use serde_json::Value as Json;
        check_depth(depth, span)?;
        let inner = |value| Self::from_json(value, span, depth + 1);
        let value = match value {
            Json::Null => return Err(Problem::new("a list may not hold a null").at(span)),
            Json::Bool(truth) => Value::Boolean(*truth),
            Json::String(text) => Value::Text(text.clone()),
            Json::Number(number) => match number.as_i128() {
                Some(whole) => Value::Integer(whole),
                None => Value::Float(number.as_f64().unwrap_or(f64::NAN)),
            },
            Json::Array(items) => {
                Value::List(Arc::new(items.iter().map(inner).collect::<Result<_, _>>()?))
            }
            Json::Object(entries) => {
                let present = entries.iter().filter(|(_, value)| !value.is_null());
                let entries = present.map(|(key, value)| Ok((key.clone(), inner(value)?)));
                Value::Table(Arc::new(entries.collect::<Result<_, Problem>>()?))
            }
        };
        Ok(Self::new(value, span.clone()))
    }

    pub(super) fn entries(&self) -> Option<&Entries> {
        match &self.value {
            Value::Table(entries) => Some(entries),
            _ => None,
        }
    }

    /// The items, if this is a list.
    pub(crate) fn items(&self) -> Option<&[Node]> {
        match &self.value {
            Value::List(items) => Some(items),
            _ => None,
        }
    }

    /// The text, if this is text.
    pub(crate) fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The value under a key of a table, or at an index of a list.
    pub(super) fn get(&self, key: &str) -> Option<&Node> {
        match &self.value {
            Value::Table(entries) => entries.get(key),
            Value::List(items) => items.get(key.parse::<usize>().ok()?),
            _ => None,
        }
    }

    /// The value that a path leads to from here.
    pub(crate) fn at(&self, path: &[String]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    /// A problem that points at this value.
    pub(crate) fn problem(&self, message: impl Into<String>) -> Problem {
        Problem::new(message).at(&self.span)
    }

    /// The first value here or further in that was given as this text.
    pub(super) fn find_text(&self, text: &str) -> Option<&Node> {
        match &self.value {
            Value::Table(entries) => entries.values().find_map(|node| node.find_text(text)),
            Value::List(items) => items.iter().find_map(|node| node.find_text(text)),
            _ => (self.text().or(self.typed.as_deref()) == Some(text)).then_some(self),
        }
    }

    pub(super) fn is_list_of_tables(&self) -> bool {
        self.items().is_some_and(|items| {
            !items.is_empty() && items.iter().all(|item| item.entries().is_some())
        })
    }

    pub(super) fn key_span(&self) -> Span {
        Span { source: self.span.source.clone(), bytes: self.key_bytes.clone() }
    }

    /// Tells this node from every other of its document, for as long as that is borrowed.
    pub(super) fn identity(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// The value in a message's words, as in "must be a number, not a list".
    pub(super) fn described(&self) -> String {
        match &self.value {
            Value::Text(text) => format!("the text {:?}", excerpt(text)),
            Value::List(_) => "a list".into(),
            Value::Table(_) => "a table".into(),
            _ => self.to_string(),
        }
    }
}

/// The parser would turn `01:30` into `01:30:00`, and so settle what is in doubt.
fn date_as_written(span: &Span) -> Option<String> {
    Some(span.source.text.as_deref()?.get(span.bytes.clone())?.to_owned())
}

pub(super) fn check_depth(depth: usize, span: &Span) -> Result<(), Problem> {
    if depth > DEPTH_MAX {
        return Err(
            Problem::new(format!("tables and lists may be nested only {DEPTH_MAX} deep")).at(span)
        );
    }
    Ok(())
}
