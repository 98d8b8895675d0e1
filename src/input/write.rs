//! Writing a tree of settings as TOML, with its keys in their order.

use std::fmt;

use toml_writer::{ToTomlKey, ToTomlValue, TomlKeyBuilder, TomlStringBuilder};

use super::node::{Entries, Node, Value};

/// Whether values are written as they were given, or as what they turned out to stand for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Given,
    Resolved,
}

pub(super) fn document(root: &Entries, form: Form) -> String {
    let is_section = |node: &Node| {
        node.template.is_none() && (node.entries().is_some() || node.is_list_of_tables())
    };
    let mut out = String::new();
    for (key, node) in root.iter().filter(|(_, node)| !is_section(node)) {
        line(&mut out, key, node, form);
    }
    for (key, node) in root.iter().filter(|(_, node)| is_section(node)) {
        let header = toml_key(key);
        if let Some(entries) = node.entries() {
            section(&mut out, &header, entries, form);
        }
        for entries in node.items().unwrap_or_default().iter().filter_map(Node::entries) {
            out += &format!("\n[[{header}]]\n");
            for (key, node) in entries {
                line(&mut out, key, node, form);
            }
        }
    }
    out
}

/// How many entries go on lines of their own; the tables after them get headers.
pub(super) fn inline_count(entries: &Entries) -> usize {
    let is_plain = |node: &Node| node.entries().is_none() || node.template.is_some();
    let Some(last_plain) = entries.values().rposition(is_plain) else {
        return 0;
    };
    let holds_only_tables = |node: &Node| {
        let inner = node.entries();
        inner.is_some_and(|inner| inner.values().all(|node| node.entries().is_some()))
    };
    let small_tables =
        entries.values().skip(last_plain + 1).take_while(|node| !holds_only_tables(node));
    last_plain + 1 + small_tables.count()
}

fn section(out: &mut String, header: &str, entries: &Entries, form: Form) {
    let inline = inline_count(entries);
    if inline > 0 || entries.is_empty() {
        *out += &format!("\n[{header}]\n");
    }
    for (index, (key, node)) in entries.iter().enumerate() {
        match node.entries().filter(|_| index >= inline) {
            Some(inner) => section(out, &format!("{header}.{}", toml_key(key)), inner, form),
            None => line(out, key, node, form),
        }
    }
}

fn line(out: &mut String, key: &str, node: &Node, form: Form) {
    let value = match node.items() {
        Some(items) if node.is_list_of_tables() && node.template.is_none() => {
            let lines: Vec<String> = items.iter().map(|item| inline(item, form)).collect();
            format!("[\n    {},\n]", lines.join(",\n    "))
        }
        _ => inline(node, form),
    };
    *out += &format!("{} = {value}\n", toml_key(key));
}

fn inline(node: &Node, form: Form) -> String {
    if let Some(text) = node.resolved.get().filter(|_| form == Form::Resolved) {
        return toml_string(text);
    }
    if let Some(template) = &node.template {
        return toml_string(template);
    }
    if let Some(typed) = &node.typed {
        return typed.to_string();
    }
    match &node.value {
        Value::Text(text) => toml_string(text),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => format!("{number:?}").to_lowercase(),
        Value::Boolean(truth) => truth.to_string(),
        Value::List(items) => {
            let items: Vec<String> = items.iter().map(|item| inline(item, form)).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Table(entries) if entries.is_empty() => "{}".into(),
        Value::Table(entries) => {
            let entry =
                |(key, node): (&String, _)| format!("{} = {}", toml_key(key), inline(node, form));
            format!("{{ {} }}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
    }
}

/// A key, in quotes if it needs them.
pub fn toml_key(key: &str) -> String {
    let key = TomlKeyBuilder::new(key);
    key.as_unquoted().unwrap_or_else(|| key.as_basic()).to_toml_key()
}

/// A text in double quotes, on one line.
pub fn toml_string(text: &str) -> String {
    TomlStringBuilder::new(text).as_basic().to_toml_value()
}

/// The value as inline TOML.
impl fmt::Display for Node {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&inline(self, Form::Given))
    }
}
