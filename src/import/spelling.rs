//! Names and values of a dump as TOML, in which they stay text.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::input::{toml_key, toml_string};
use crate::resources::Resources;

/// How long a value may be before it is broken into lines.
const WIDTH: usize = 84;

/// Names that are unique, and easy to type in `--set`.
#[derive(Default)]
pub struct Names {
    taken: BTreeSet<String>,
    repeats: BTreeMap<String, usize>,
}

impl Names {
    pub fn add(&mut self, wanted: &str, fallback: &str) -> String {
        const LONGEST: usize = 100;
        let is_break = |letter: char| {
            letter.is_whitespace()
                || letter.is_control()
                || (letter.is_ascii_punctuation() && !"._-".contains(letter))
        };
        let words: Vec<_> = wanted.split(is_break).filter(|word| !word.is_empty()).collect();
        let stem: String =
            words.join("-").trim_start_matches(['-', '.']).chars().take(LONGEST).collect();
        let stem = if stem.is_empty() { fallback.to_owned() } else { stem };
        let (repeats, mut name) = (self.repeats.entry(stem.clone()).or_insert(1), stem.clone());
        while !self.taken.insert(name.clone()) {
            *repeats += 1;
            name = format!("{stem}-{repeats}");
        }
        name
    }
}

/// On one line if it is short, and else an entry a line.
pub fn resources_value(resources: &Resources) -> String {
    let line = toml_string(&resources.to_string());
    if line.len() <= WIDTH {
        line
    } else {
        format!("\"\"{}\"\"", line.replace(';', "\n    ").replacen('"', "\"\n    ", 1))
    }
}

/// On one line if it is short, and else filled into several.
pub fn listed(items: &[impl AsRef<str>]) -> String {
    let mut lines = vec![String::new()];
    for item in items.iter().map(|item| toml_string(item.as_ref())) {
        match lines.last_mut() {
            Some(line) if line.is_empty() => *line = item,
            Some(line) if line.len() + item.len() < WIDTH => *line += &format!(", {item}"),
            _ => lines.push(item),
        }
    }
    if lines.len() == 1 {
        format!("[{}]", lines[0])
    } else {
        format!("[\n    {},\n]", lines.join(",\n    "))
    }
}

/// JSON without nulls, on one line.
pub fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => toml_string(text),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(inline)).join(", ")),
        Value::Object(entries) => {
            let entries =
                entries.iter().map(|(key, value)| format!("{} = {}", toml_key(key), inline(value)));
            format!("{{ {} }}", Vec::from_iter(entries).join(", "))
        }
        // TOML's whole numbers have 63 bits.
        _ if value.is_u64() && !value.is_i64() => format!("{value}.0"),
        _ => value.to_string(),
    }
}

pub fn comment(text: &str) -> String {
    format!("# {}\n", text.replace(char::is_control, " "))
}
