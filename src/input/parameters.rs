//! `[parameters]`: named values that stand wherever a scenario writes `${NAME}`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::node::{Entries, Node, Value};
use super::{Problem, Problems, excerpt, near_miss};

pub(super) const PARAMETERS: &str = "parameters";

/// A short scenario could otherwise repeat a long value until memory runs out.
const ADDED_BYTES_MAX: usize = 8 << 20;

/// The tree with the parameters' values in place, and warnings. The `[sweep]` table stays as it is,
/// since a cell may change the parameters that its variant uses. `used` names those that count as
/// used wherever they may stand.
pub(super) fn replace(root: &Node, used: &BTreeSet<String>) -> Result<(Node, Problems), Problems> {
    let Some(declared) = root.get(PARAMETERS).and_then(Node::entries) else {
        return Ok((root.clone(), Problems::default()));
    };
    let mut replacer = Replacer { declared, added_bytes: 0, problems: Problems::default() };
    let (mut replaced, mut used) = (root.clone(), used.clone());
    for (key, node) in root.entries().into_iter().flatten().filter(|(key, _)| *key != PARAMETERS) {
        collect_names(node, &mut used);
        if let Some(new) = (key != "sweep").then(|| replacer.replace(node)).flatten()
            && let Value::Table(entries) = &mut replaced.value
        {
            Arc::make_mut(entries)[key] = new;
        }
    }
    let mut problems = replacer.problems;
    problems.extend(declared.iter().filter_map(|(name, node)| check(name, node, declared, &used)));
    if problems.has_errors() { Err(problems) } else { Ok((replaced, problems)) }
}

/// Adds each name that a value, or one further in, writes as `${NAME}`.
pub(super) fn collect_names(node: &Node, names: &mut BTreeSet<String>) {
    match (node.template.as_deref().or(node.text()), &node.value) {
        (Some(text), _) => names.extend(references(text).map(|(_, name)| name.to_owned())),
        (_, Value::Table(entries)) => entries.values().for_each(|node| collect_names(node, names)),
        (_, Value::List(items)) => items.iter().for_each(|node| collect_names(node, names)),
        _ => {}
    }
}

/// Each `${NAME}` of a text: where it starts, and the name.
fn references(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices("${").filter_map(|(start, _)| {
        let rest = &text[start + 2..];
        let (name, after) = rest.split_at(rest.find(['$', '}'])?);
        after.starts_with('}').then_some((start, name))
    })
}

fn check(name: &str, node: &Node, declared: &Entries, used: &BTreeSet<String>) -> Option<Problem> {
    let mut inner = BTreeSet::new();
    collect_names(node, &mut inner);
    if let Some(other) = inner.iter().find(|other| declared.contains_key(*other)) {
        let problem = Problem::new(format!("the parameter `{name}` uses the parameter `{other}`"));
        return Some(problem.at(&node.span).help("write its value out; parameters do not nest"));
    }
    if used.contains(name) {
        return None;
    }
    let problem = Problem::new(format!("nothing uses the parameter `{}`", excerpt(name)));
    let help = match near_miss(name, used.iter().map(String::as_str)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("write \"${{{}}}\" where its value should stand", excerpt(name)),
    };
    Some(problem.at(&node.key_span()).help(help).warning())
}

struct Replacer<'a> {
    declared: &'a Entries,
    added_bytes: usize,
    problems: Problems,
}

impl Replacer<'_> {
    /// Nothing if the node stays as it is, so that documents go on sharing it.
    fn replace(&mut self, node: &Node) -> Option<Node> {
        if let Some(template) = node.template.as_deref().or(node.text()) {
            let mut new = self.fill(template, node)?;
            (new.key_bytes, new.template) = (node.key_bytes.clone(), Some(template.into()));
            return (node.template.is_none() || !new.is_same_as(node)).then_some(new);
        }
        let entries = node.entries().into_iter().flat_map(Entries::values);
        let children = entries.chain(node.items().unwrap_or_default()).enumerate();
        let mut new: Option<Node> = None;
        for (index, child) in children {
            let Some(child) = self.replace(child) else { continue };
            match &mut new.get_or_insert_with(|| node.clone()).value {
                Value::Table(entries) => Arc::make_mut(entries)[index] = child,
                Value::List(items) => Arc::make_mut(items)[index] = child,
                _ => {}
            }
        }
        new
    }

    /// What a text stands for, if it names a parameter. `place` is the node that holds the text.
    fn fill(&mut self, template: &str, place: &Node) -> Option<Node> {
        let (mut text, mut copied) = (String::new(), 0);
        for (start, name) in references(template) {
            let Some(value) = self.declared.get(name) else {
                self.doubt_name(name, place);
                continue;
            };
            let (label, end) = (self.label_within_budget(value, place)?, start + name.len() + 3);
            if (start, end) == (0, template.len()) {
                return Some(value.copy_at(&place.span));
            } else if value.is_table() || value.items().is_some() {
                let message =
                    format!("`{name}` is {}, so it cannot be part of a text", value.described());
                let help = format!("write \"${{{name}}}\" alone as the value");
                self.problems.push(Problem::new(message).at(&place.span).help(help));
                return None;
            }
            text.extend([&template[copied..start], &label]);
            copied = end;
        }
        (copied > 0).then(|| Node::new(Value::Text(text + &template[copied..]), place.span.clone()))
    }

    fn label_within_budget(&mut self, value: &Node, place: &Node) -> Option<String> {
        let label = (self.added_bytes <= ADDED_BYTES_MAX).then(|| value.label())?;
        self.added_bytes += label.len();
        if self.added_bytes > ADDED_BYTES_MAX {
            let message =
                format!("parameters may add at most {} MiB to a scenario", ADDED_BYTES_MAX >> 20);
            self.problems.push(Problem::new(message).at(&place.span).help("use shorter values"));
        }
        Some(label)
    }

    fn doubt_name(&mut self, name: &str, place: &Node) {
        if let Some(meant) = near_miss(name, self.declared.keys().map(String::as_str)) {
            let message = format!("there is no parameter `{name}`, so the text stays as it is");
            let problem = Problem::new(message).at(&place.span);
            self.problems.push(problem.help(format!("did you mean `{meant}`?")).warning());
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::input::{Document, Problems};

    fn value_of(document: &Document, key: &str) -> Value {
        document.root().get(key, &mut Problems::default()).unwrap()
    }

    fn problems_of(text: &str) -> String {
        let replaced = Document::parse("s.toml", text, "").unwrap().with_parameters();
        replaced.map_or_else(|problems| problems, |(_, warnings)| warnings).to_string()
    }

    #[test]
    fn a_whole_value_keeps_its_type_and_a_part_is_spliced() {
        let text = "parameters = { n = 4, unit = 'GiB', sizes = [1, 2] }
            a = { count = '${n}', text = 'mem:${n}${unit};$${n}', list = ['${sizes}', '${HOME} ${'] }";
        let (document, warnings) =
            Document::parse("s", text, "").unwrap().with_parameters().unwrap();
        let wanted = json!({ "count": 4, "text": "mem:4GiB;$4", "list": [[1, 2], "${HOME} ${"] });
        assert_eq!((value_of(&document, "a"), warnings.to_string()), (wanted, String::new()));
    }

    #[test]
    fn a_parameter_can_still_be_changed_afterwards_and_in_the_written_text() {
        let document = Document::parse("s", "a.b = '${n}s'\nparameters.n = 4", "").unwrap();
        let (replaced, _) = document.with_parameters().unwrap();
        for mut document in [Document::parse("s", &replaced.to_toml(), "").unwrap(), replaced] {
            document.set("parameters.n", "5").unwrap();
            assert_eq!(value_of(&document.with_parameters().unwrap().0, "a"), json!({ "b": "5s" }));
        }
    }

    #[test]
    fn slips_are_named_with_their_lines() {
        let large =
            format!("parameters.n = '{}'\na = '{}'", "x".repeat(1 << 16), "${n}".repeat(200));
        for (text, words) in [
            ("a = 1\nparameters.fraction = 1", "warning: nothing uses the parameter `fraction`"),
            ("parameters.fraction = 1\na = '${fractoin}'", "did you mean `fraction`?"),
            ("parameters.n = [1]\na = 'x${n}'", "error: `n` is a list"),
            ("parameters.n = 1\nparameters.m = '${n}'", "error: the parameter `m` uses"),
            (&large, "error: parameters may add at most"),
        ] {
            let problems = problems_of(text);
            assert!(problems.contains(words) && problems.contains("s.toml:2"), "{problems}");
        }
        assert_eq!(problems_of("parameters.n = 1\nsweep.variants.v.a = '${n}'"), "");
    }
}
