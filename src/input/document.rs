//! A scenario as it was written, before its settings are understood.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::load::Loader;
use super::node::{Node, Value, check_depth};
use super::parameters;
use super::problem::{Source, Span};
use super::write::{self, Form};
use super::{Problem, Problems, Table, excerpt, join_path, split_assignment, split_path};

/// A scenario's tables and values, each of which remembers where it was written.
///
/// Clones share whatever they do not change.
///
/// ```
/// use offersim::{Document, Registry, Scenario};
///
/// let mut document = Document::load("scenarios/first.toml")?;
/// document.set("seed", "7")?;
/// assert_eq!(Scenario::from_document(&document, &Registry::default())?.seed(), 7);
///
/// document.set("allocator.sorter", "dfr")?;
/// let problems = Scenario::from_document(&document, &Registry::default()).err().unwrap();
/// assert!(problems.to_string().contains("there is no sorter named `dfr`"));
/// # Ok::<(), offersim::Problems>(())
/// ```
#[derive(Clone, Debug)]
pub struct Document {
    root: Node,
    files: Arc<[PathBuf]>,
    warnings: Arc<[Problem]>,
    /// Parameters that only other cells of its sweep may use.
    used_parameters: Arc<BTreeSet<String>>,
}

impl Document {
    /// Reads a TOML file and the files that it includes.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Problems> {
        Self::build(|loader| loader.load(path.as_ref()))
    }

    /// Reads TOML text. Messages call it `name`, and its relative paths start from `folder`.
    pub fn parse(name: &str, text: &str, folder: impl AsRef<Path>) -> Result<Self, Problems> {
        Self::build(|loader| loader.parse(name, text, folder.as_ref()))
    }

    /// Takes the same tables and values from JSON, where a null leaves its key out.
    pub fn from_json(
        value: &serde_json::Value,
        folder: impl AsRef<Path>,
    ) -> Result<Self, Problems> {
        let source = Source {
            name: "scenario".into(),
            text: None,
            folder: folder.as_ref().to_owned(),
            is_argument: false,
        };
        let root = Node::from_json(value, &Span::whole(&Arc::new(source)), 0)?;
        Self::build(|loader| loader.resolve_includes(root))
    }

    fn build(read: impl FnOnce(&mut Loader) -> Result<Node, Problems>) -> Result<Self, Problems> {
        let mut loader = Loader::default();
        let root = read(&mut loader)?;
        Ok(Self {
            root,
            files: loader.files.into(),
            warnings: loader.warnings.into(),
            used_parameters: Arc::default(),
        })
    }

    /// Sets the value at a dotted path, whether or not the scenario has one there. The value is
    /// read as TOML if it can be, and otherwise as text. The index after a list's last adds an item.
    pub fn set(&mut self, path: &str, value: &str) -> Result<(), Problem> {
        let node = self.argument(&format!("--set {}={}", excerpt(path), excerpt(value)), value);
        self.set_node(path, node)
    }

    /// Sets each `PATH=VALUE`, in order.
    pub(crate) fn assign_all(&mut self, assignments: &[String]) -> Result<(), Problems> {
        let assign = |text: &String| match split_assignment(text) {
            Some((path, value)) => self.set(path, value).err(),
            None => Some(
                Problem::new(format!("`{}` has no value", excerpt(text))).help("write PATH=VALUE"),
            ),
        };
        let problems: Problems = assignments.iter().filter_map(assign).collect();
        if problems.is_empty() { Ok(()) } else { Err(problems) }
    }

    /// A value that was typed on the command line, where messages will call it `name`.
    pub(crate) fn argument(&self, name: &str, value: &str) -> Node {
        let source = Source {
            name: name.to_owned(),
            text: None,
            folder: self.root.span.source.folder.clone(),
            is_argument: true,
        };
        Node::from_argument(value, &Arc::new(source))
    }

    pub(crate) fn set_node(&mut self, path: &str, node: Node) -> Result<(), Problem> {
        let parts = split_path(path).map_err(|message| Problem::new(message).at(&node.span))?;
        check_depth(parts.len(), &node.span)?;
        // A refusal halfway down must leave the scenario as it was.
        let mut root = self.root.clone();
        let mut target = &mut root;
        // A `[sweep]` in the file adds tables as an argument does, and as easily by a slip.
        let origin = match node.span.source.is_argument {
            true => node.span.clone(),
            false => self.argument(&format!("{}: [sweep] {path}", node.span.source.name), "").span,
        };
        for depth in 0..parts.len() {
            if depth + 1 == parts.len()
                && depth > 0
                && let Some(text) = with_amount(&parts[depth - 1], target, &parts[depth], &node)
            {
                *target = Node::new(Value::Text(text), node.span);
                self.root = root;
                return Ok(());
            }
            // A value that is changed in part no longer follows its parameter.
            target.template = None;
            let fresh = match parts.get(depth + 1).map(String::as_str) {
                None => node.clone(),
                Some("0") if depth == 0 && is_list_key(&parts[0]) => {
                    Node::new(Value::List(Arc::default()), node.span.clone())
                }
                Some(_) => Node::empty_table(origin.clone()),
            };
            target = enter(target, &parts[depth], fresh).map_err(|why| {
                let above = join_path(&parts[..depth]);
                Problem::new(format!("cannot set `{path}`: `{above}` {why}")).at(&node.span)
            })?;
        }
        *target = node;
        self.root = root;
        Ok(())
    }

    /// The document with each `${NAME}` replaced by its parameter's value, and warnings. It is
    /// still written with the names, and a parameter that is set later still takes effect.
    pub(crate) fn with_parameters(&self) -> Result<(Self, Problems), Problems> {
        let (root, warnings) = parameters::replace(&self.root, &self.used_parameters)?;
        Ok((Self { root, ..self.clone() }, warnings))
    }

    /// Counts the parameters that these values name as used, though the document lacks the values.
    pub(crate) fn count_uses<'a>(&mut self, nodes: impl IntoIterator<Item = &'a Node>) {
        let used = Arc::make_mut(&mut self.used_parameters);
        nodes.into_iter().for_each(|node| parameters::collect_names(node, used));
    }

    /// Takes out a top-level key.
    pub(crate) fn remove(&mut self, key: &str) {
        if let Value::Table(entries) = &mut self.root.value {
            Arc::make_mut(entries).shift_remove(key);
        }
    }

    /// The whole as one TOML text, with includes merged. Once the scenario has been read, its
    /// paths are written in full, so that the text runs from any folder.
    pub fn to_toml(&self) -> String {
        self.written(Form::Resolved)
    }

    /// The same with paths as they were given, which does not depend on where the files lie.
    pub(crate) fn to_portable_toml(&self) -> String {
        self.written(Form::Given)
    }

    fn written(&self, form: Form) -> String {
        self.root.entries().map(|entries| write::document(entries, form)).unwrap_or_default()
    }

    /// The files that were read, the scenario's own first.
    pub(crate) fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Doubts about the encodings of those files.
    pub(crate) fn warnings(&self) -> Problems {
        self.warnings.iter().cloned().collect()
    }

    /// The top-level table.
    pub(crate) fn root(&self) -> Table<'_> {
        Table::root(&self.root)
    }
}

/// Names such as `agents.0` are legal, so only these start a list when they are absent.
fn is_list_key(key: &str) -> bool {
    matches!(key, "events" | "expect")
}

/// Amounts in Mesos's text with one of them replaced or added, as if they were a table.
fn with_amount(key: &str, amounts: &Node, name: &str, amount: &Node) -> Option<String> {
    let holds_amounts = key.ends_with("resources")
        || matches!(key, "guarantee" | "limit" | "executor_overhead" | "by");
    let text = amounts
        .text()
        .filter(|_| holds_amounts && !amount.is_table() && amount.items().is_none())?;
    let is_replaced = |entry: &&str| {
        let own = entry.split(':').next().unwrap_or_default().trim();
        own.strip_suffix("(*)").unwrap_or(own) == name
    };
    let new = format!("{name}:{}", amount.label());
    let kept = text.split(';').filter(|entry| !entry.trim().is_empty() && !is_replaced(entry));
    Some(kept.chain([new.as_str()]).collect::<Vec<_>>().join(";"))
}

/// The child under a key, which is `fresh` if there was none.
fn enter<'a>(parent: &'a mut Node, key: &str, fresh: Node) -> Result<&'a mut Node, String> {
    let described = parent.described();
    match &mut parent.value {
        Value::Table(entries) => {
            let entries = Arc::make_mut(entries);
            if !entries.contains_key(key) {
                let is_table = fresh.entries().is_some();
                let index = if is_table { entries.len() } else { write::inline_count(entries) };
                entries.shift_insert(index, key.to_owned(), fresh);
            }
            Ok(&mut entries[key])
        }
        Value::List(items) => {
            let items = Arc::make_mut(items);
            let length = items.len();
            let index =
                key.parse::<usize>().ok().filter(|index| *index <= length).ok_or_else(|| {
                    format!("is a list of {length}, whose items are numbered from 0")
                })?;
            if index == length {
                items.push(fresh);
            }
            Ok(&mut items[index])
        }
        _ => Err(format!("is {described}, not a table; set it as a whole")),
    }
}
