//! One table of a scenario, from which several readers each take their settings.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use indexmap::IndexSet;
use serde::de::DeserializeOwned;

use super::fault::{Fault, subject, unknown_key};
use super::node::Node;
use super::reader::{self, Taken};
use super::{Problem, Problems, near_miss, split_path};

/// The keys that were asked for, by the identity of their table.
type Asked = BTreeMap<usize, IndexSet<Cow<'static, str>>>;

/// A table of a scenario. It notes which keys are asked for, so that the rest can be refused.
#[derive(Clone, Debug)]
pub struct Table<'a> {
    /// Absent if the scenario leaves the table out.
    node: Option<&'a Node>,
    /// The table itself, or else the nearest one above it that is there.
    place: &'a Node,
    path: Rc<[String]>,
    asked: Rc<RefCell<Asked>>,
}

impl<'a> Table<'a> {
    pub(super) fn root(node: &'a Node) -> Self {
        Self { node: Some(node), place: node, path: Rc::default(), asked: Rc::default() }
    }

    /// Reads the keys that are fields of the struct `T`, and reports all their faults. Other
    /// keys are left for other structs; structs further in refuse keys that they do not know.
    pub fn read<T: DeserializeOwned>(&self, problems: &mut Problems) -> Option<T> {
        reader::value_from(|attempt| self.read_with(attempt, problems))
    }

    fn read_with(&self, attempt: reader::Attempt<'_>, problems: &mut Problems) -> bool {
        let empty;
        let node = match self.node {
            Some(node) => node,
            None => {
                empty = Node::empty_table(self.place.span.clone());
                &empty
            }
        };
        let (is_sound, taken) = reader::read_part(node, &self.path, attempt, problems);
        let (known, others) = match taken {
            Taken::Fields(fields) => (fields, Vec::new()),
            Taken::AllBut { refused, known } => (
                known,
                self.keys().filter(|key| !refused.iter().any(|other| other == key)).collect(),
            ),
        };
        self.ask(known.iter().map(|key| Cow::Borrowed(*key)));
        others.into_iter().for_each(|key| self.skip(key));
        is_sound
    }

    /// Reads the value of one key; nothing if it is absent or faulty.
    pub fn get<T: DeserializeOwned>(&self, key: &str, problems: &mut Problems) -> Option<T> {
        reader::read_value(self.take(key)?, &self.path_to(key), problems)
    }

    /// The table under a key; an empty one if the key is absent.
    pub fn child(&self, key: &str, problems: &mut Problems) -> Table<'a> {
        let node = self.take(key);
        let table = node.and_then(|node| self.inner(key, node, problems));
        table.unwrap_or_else(|| Table { node: None, path: self.path_to(key), ..self.clone() })
    }

    /// The tables `[key.NAME]` with their names, in the order in which they were written.
    pub fn named(&self, key: &str, problems: &mut Problems) -> Vec<(String, Table<'a>)> {
        self.named_with_purpose(key, problems, |_| true)
    }

    /// The same, with a warning for each table that an argument adds and that shows no purpose.
    pub fn named_with_purpose(
        &self,
        key: &str,
        problems: &mut Problems,
        has_purpose: impl Fn(&Table<'a>) -> bool,
    ) -> Vec<(String, Table<'a>)> {
        let parent = self.child(key, problems);
        let mut tables = Vec::new();
        for (name, node) in parent.entries() {
            parent.skip(name);
            if node.entries().is_none() {
                let (key, header) = (subject(&parent.path_to(name)), parent.path.join("."));
                let problem =
                    Problem::new(format!("{key} must be a table, not {}", node.described()));
                problems.push(problem.at(&node.key_span()).help(format!(
                    "settings go under a name of your choice, as in [{header}.main]"
                )));
                continue;
            }
            if let Some(table) = parent.inner(name, node, problems) {
                if table.is_added() {
                    problems.extend(parent.doubt_about_new_name(name, node, has_purpose(&table)));
                }
                tables.push((name.clone(), table));
            }
        }
        tables
    }

    /// A slip in `--set frameworks.btach.refuse=1s` would otherwise add a framework unnoticed.
    fn doubt_about_new_name(&self, name: &str, node: &Node, has_purpose: bool) -> Option<Problem> {
        let written = self.entries().filter(|(_, other)| !other.span.source.is_argument);
        let written: Vec<_> = written.map(|(name, _)| name.as_str()).collect();
        let is_near = name.len() > 2 && near_miss(name, written.iter().copied()).is_some();
        let mut problem = Problem::new(format!(
            "this adds {}, which the scenario does not have",
            subject(&self.path_to(name))
        ));
        if !has_purpose {
            problem = problem.note("it has nothing to do; if that is meant, set its `kind` too");
        }
        (is_near || !has_purpose).then(|| problem.at(&node.span).suggest(name, written).warning())
    }

    /// Whether `--set` or a sweep made this table, which the scenario's files lack.
    pub fn is_added(&self) -> bool {
        self.node.is_some_and(|node| node.span.source.is_argument)
    }

    /// The tables `[[key]]`.
    pub fn list(&self, key: &str, problems: &mut Problems) -> Vec<Table<'a>> {
        let Some(node) = self.take(key) else {
            return Vec::new();
        };
        let parent = Table { path: self.path_to(key), ..self.clone() };
        let Some(items) = node.items() else {
            let problem =
                Fault::mismatch("a list of tables", node).placed(node).into_problem(&parent.path);
            problems.push(problem.help(format!("start each with [[{}]]", parent.path.join("."))));
            return Vec::new();
        };
        let items = items.iter().enumerate();
        items.filter_map(|(index, item)| parent.inner(&index.to_string(), item, problems)).collect()
    }

    /// Whether the key is there. This does not count as asking for it.
    pub fn has(&self, key: &str) -> bool {
        self.node(key).is_some()
    }

    /// The keys that are there, in their order.
    pub fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.entries().map(|(key, _)| key.as_str())
    }

    /// Lets a key pass unread.
    pub fn skip(&self, key: &str) {
        self.ask([Cow::Owned(key.to_owned())]);
    }

    /// Reports the keys that nothing asked for.
    pub fn finish(&self, problems: &mut Problems) {
        let asked = self.asked.borrow();
        let none = IndexSet::new();
        let asked = self.node.and_then(|node| asked.get(&node.identity())).unwrap_or(&none);
        for (key, node) in self.entries().filter(|(key, _)| !asked.contains(key.as_str())).take(100)
        {
            problems.push(
                unknown_key(&self.path, key, asked.iter().map(AsRef::as_ref)).at(&node.key_span()),
            );
        }
    }

    /// A problem that points at a key's value, or at the table if the key is absent. The key may
    /// be a dotted path that leads further in.
    pub fn problem(&self, key: &str, message: impl Into<String>) -> Problem {
        let mut node = self.place;
        let parts = if self.has(key) { Ok(vec![key.to_owned()]) } else { split_path(key) };
        for part in parts.unwrap_or_default().iter().filter(|_| self.node.is_some()) {
            let Some(inner) = node.get(part) else { break };
            node = inner;
        }
        Problem::new(message).at(&node.span)
    }

    /// The path that a text under this key names, starting from the file that holds it. A path
    /// given as an argument that leads nowhere from there may start from the working folder.
    pub fn resolve_path(&self, key: &str, text: impl AsRef<Path>) -> PathBuf {
        let text = text.as_ref();
        let holder = self.node(key);
        let node = holder.and_then(|holder| holder.find_text(text.to_str()?));
        let source = &node.or(holder).unwrap_or(self.place).span.source;
        let mut path = source.folder.join(text);
        // A parameter may have been given as an argument too.
        let may_be_argument =
            source.is_argument || node.is_some_and(|node| node.template.is_some());
        if may_be_argument && !path.exists() && text.exists() {
            path = text.to_owned();
        }
        if let (Some(node), Ok(full)) =
            (node, path.canonicalize().or_else(|_| std::path::absolute(&path)))
        {
            node.resolved.get_or_init(|| full.to_string_lossy().into());
        }
        path
    }

    /// The dotted path of this table, for messages.
    pub fn path(&self) -> String {
        super::join_path(self.path.iter())
    }

    /// A key's value as it was written, which counts as asking for it.
    pub(crate) fn take(&self, key: &str) -> Option<&'a Node> {
        self.skip(key);
        self.node(key)
    }

    fn node(&self, key: &str) -> Option<&'a Node> {
        self.node?.get(key)
    }

    fn entries(&self) -> impl Iterator<Item = (&'a String, &'a Node)> + use<'a> {
        self.node.and_then(Node::entries).into_iter().flatten()
    }

    fn ask(&self, keys: impl IntoIterator<Item = Cow<'static, str>>) {
        if let Some(node) = self.node {
            self.asked.borrow_mut().entry(node.identity()).or_default().extend(keys);
        }
    }

    fn path_to(&self, key: &str) -> Rc<[String]> {
        self.path.iter().cloned().chain([key.to_owned()]).collect()
    }

    fn inner(&self, key: &str, node: &'a Node, problems: &mut Problems) -> Option<Table<'a>> {
        let path = self.path_to(key);
        if node.entries().is_none() {
            problems.push(Fault::mismatch("a table", node).placed(node).into_problem(&path));
            return None;
        }
        Some(Table { node: Some(node), place: node, path, asked: self.asked.clone() })
    }
}
