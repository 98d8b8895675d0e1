//! The axes of a sweep, gathered from its `[sweep]` table and its options.

use indexmap::{IndexMap, IndexSet};

use super::SweepOptions;
use super::values::expand;
use crate::engine::Stream;
use crate::input::{
    Document, Node, Problem, Problems, Table, excerpt, join_path, split_assignment, split_path,
};

/// The name of the axis whose values are the named variants.
pub const VARIANT: &str = "variant";

/// One value of an axis.
#[derive(Clone, Default)]
pub struct Choice {
    /// One for each of the axis's paths.
    pub labels: Vec<String>,
    pub changes: Vec<(String, Node)>,
}

impl Choice {
    pub fn apply(&self, document: &mut Document) -> Result<(), Problem> {
        self.changes.iter().try_for_each(|(path, node)| document.set_node(path, node.clone()))
    }
}

/// One path and its values, or several paths that move together.
pub struct Axis {
    pub paths: Vec<String>,
    pub choices: Vec<Choice>,
}

/// Variants come first, so that the other axes can change what they bring.
pub fn gather(
    document: &Document,
    options: &SweepOptions,
    zip: &[Vec<String>],
    seed: u64,
) -> Result<Vec<Axis>, Problems> {
    let mut gatherer =
        Gatherer { document, seed, variants: IndexMap::new(), axes: IndexMap::new() };
    let mut problems = Problems::default();
    let table = document.root().child("sweep", &mut problems);
    gatherer.read_variants(&table, &mut problems);
    problems.extend(options.variants.iter().filter_map(|text| gatherer.add_variant(text).err()));
    if !gatherer.variants.is_empty() {
        gatherer.axes.insert(VARIANT.into(), gatherer.variants.values().cloned().collect());
    }
    gatherer.read_vary(&table.child("vary", &mut problems), &[], &mut problems);
    let mut seen = IndexSet::new();
    for text in &options.vary {
        match gatherer.add_vary(text) {
            Ok(path) if !seen.insert(path.clone()) => {
                problems.push(
                    Problem::new(format!("`{path}` is varied twice"))
                        .help("give all its values to one `--vary`"),
                );
            }
            added => problems.extend(added.err()),
        }
    }
    if problems.has_errors() {
        return Err(problems);
    }
    let mut axes: Vec<Axis> = gatherer
        .axes
        .into_iter()
        .map(|(path, choices)| Axis { paths: vec![path], choices })
        .collect();
    let typed_groups = options.zip.iter().map(|text| text.split(',').map(String::from).collect());
    for group in zip.iter().cloned().chain(typed_groups) {
        join(&mut axes, &group)?;
    }
    for axis in &mut axes {
        let mut seen = IndexSet::new();
        axis.choices.retain(|choice| seen.insert(choice.labels.clone()));
    }
    Ok(axes)
}

struct Gatherer<'a> {
    document: &'a Document,
    seed: u64,
    variants: IndexMap<String, Choice>,
    axes: IndexMap<String, Vec<Choice>>,
}

impl Gatherer<'_> {
    fn variant(&mut self, name: &str) -> &mut Choice {
        let fresh = || Choice { labels: vec![name.to_owned()], changes: Vec::new() };
        self.variants.entry(name.to_owned()).or_insert_with(fresh)
    }

    fn read_variants(&mut self, sweep: &Table, problems: &mut Problems) {
        let document = self.document;
        for (name, table) in sweep.named("variants", problems) {
            let changes = &mut self.variant(&name).changes;
            for key in table.keys() {
                match split_path(key) {
                    Ok(path) if path.len() > 1 => {
                        changes.extend(table.take(key).map(|node| (key.into(), node.clone())))
                    }
                    _ => collect_changes(&table, key, &document.root(), changes),
                }
            }
        }
    }

    fn add_variant(&mut self, text: &str) -> Result<(), Problem> {
        let (name, change) = text.split_once(':').unwrap_or((text, ""));
        let place = format!("--variant {}", excerpt(text));
        let change = match split_assignment(change) {
            Some((path, value)) => Some((path.to_owned(), self.document.argument(&place, value))),
            None if change.is_empty() && !name.is_empty() && !name.contains('=') => None,
            None => {
                return Err(Problem::new(format!("`{place}` is not understood"))
                    .help("write NAME, or NAME:PATH=VALUE"));
            }
        };
        self.variant(name).changes.extend(change);
        Ok(())
    }

    /// A path may be one quoted key, or keys within keys.
    fn read_vary(&mut self, table: &Table, above: &[String], problems: &mut Problems) {
        for key in table.keys() {
            let Some(node) = table.take(key) else {
                continue;
            };
            let own = split_path(key)
                .ok()
                .filter(|_| above.is_empty())
                .unwrap_or_else(|| vec![key.into()]);
            let path = [above, &own].concat();
            let nodes = match (node.items(), node.text()) {
                _ if node.is_table() => {
                    self.read_vary(&table.child(key, problems), &path, problems);
                    continue;
                }
                (Some(items), _) => Ok(items.to_vec()),
                (_, Some(text)) => self
                    .expand(&path, text)
                    .map(|values| values.iter().map(|value| node.reread(value)).collect()),
                _ => Ok(vec![node.clone()]),
            };
            let added = nodes.and_then(|nodes| self.add_axis(&path, nodes));
            problems.extend(added.err().map(|message| table.problem(key, message)));
        }
    }

    fn add_vary(&mut self, text: &str) -> Result<String, Problem> {
        let refuse = |why: String| Problem::new(format!("in `--vary {}`: {why}", excerpt(text)));
        let (path, values) = split_assignment(text)
            .ok_or_else(|| refuse("there are no values".into()).help("write PATH=V1,V2…"))?;
        let parts = split_path(path).map_err(refuse)?;
        let node = |value: &String| {
            self.document.argument(&format!("--vary {path}={}", excerpt(value)), value)
        };
        let nodes = self.expand(&parts, values).map_err(refuse)?.iter().map(node).collect();
        self.add_axis(&parts, nodes).map_err(refuse)
    }

    fn expand(&self, path: &[String], text: &str) -> Result<Vec<String>, String> {
        expand(text, &mut Stream::new(self.seed, &["sweep", &join_path(path)]))
    }

    fn add_axis(&mut self, parts: &[String], nodes: Vec<Node>) -> Result<String, String> {
        let path = join_path(parts);
        if nodes.is_empty() {
            return Err(format!("`{path}` has no values"));
        }
        let choice = |node: Node| match path.as_str() {
            "seed" => {
                Err("seeds are not an axis; choose them with `--seeds N` and `--seed FIRST`".into())
            }
            VARIANT => self
                .variants
                .get(&node.label())
                .cloned()
                .ok_or(format!("there is no variant `{}`", node.label())),
            _ => Ok(Choice { labels: vec![node.label()], changes: vec![(path.clone(), node)] }),
        };
        let choices = nodes.into_iter().map(choice).collect::<Result<_, String>>()?;
        self.axes.insert(path.clone(), choices);
        Ok(path)
    }
}

/// A variant's table merges into the scenario's table of the same path; anything else replaces.
fn collect_changes(
    variant: &Table,
    key: &str,
    scenario: &Table,
    changes: &mut Vec<(String, Node)>,
) {
    let Some(node) = variant.take(key) else {
        return;
    };
    let inner = scenario.child(key, &mut Problems::default());
    if node.is_table() && scenario.take(key).is_some_and(Node::is_table) {
        let variant = variant.child(key, &mut Problems::default());
        variant.keys().for_each(|key| collect_changes(&variant, key, &inner, changes));
    } else {
        changes.push((inner.path(), node.clone()));
    }
}

/// Every value that the axes set.
pub fn values(axes: &[Axis]) -> impl Iterator<Item = &Node> {
    let choices = axes.iter().flat_map(|axis| &axis.choices);
    choices.flat_map(|choice| &choice.changes).map(|(_, node)| node)
}

/// A warning for each value of a variant that another axis replaces.
pub fn overridden(axes: &[Axis]) -> Problems {
    let others = axes.iter().flat_map(|axis| &axis.paths).filter(|path| *path != VARIANT);
    let others: Vec<_> = others.filter_map(|path| Some((path, split_path(path).ok()?))).collect();
    let mut problems = Problems::default();
    // An axis that is zipped with the variants adds one change after each variant's own.
    let variants = axes.iter().filter(|axis| axis.paths[0] == VARIANT);
    for (axis, choice) in variants.flat_map(|axis| axis.choices.iter().map(move |it| (axis, it))) {
        for (path, node) in &choice.changes[..choice.changes.len() + 1 - axis.paths.len()] {
            let own = split_path(path).unwrap_or_default();
            for (other, parts) in &others {
                let replaced = match parts.strip_prefix(&own[..]) {
                    Some(rest) => node.at(rest),
                    None => own.starts_with(parts).then_some(node),
                };
                problems.extend(replaced.map(|node| {
                    let variant = &choice.labels[0];
                    node.problem(format!("the axis `{other}` overrides this value of the variant `{variant}`"))
                        .help("vary a name in `[parameters]`, and write \"${NAME}\" in the variants that should follow it")
                        .warning()
                }));
            }
        }
    }
    problems
}

/// Makes the changes of one variant of the scenario's `[sweep]`.
pub fn apply_variant(document: &mut Document, name: &str) -> Result<(), Problems> {
    let mut gatherer =
        Gatherer { document, seed: 0, variants: IndexMap::new(), axes: IndexMap::new() };
    let mut problems = Problems::default();
    gatherer.read_variants(&document.root().child("sweep", &mut problems), &mut problems);
    let variants = gatherer.variants;
    if problems.has_errors() {
        return Err(problems);
    }
    let variant = variants.get(name).ok_or_else(|| {
        Problem::new(format!("the scenario has no variant `{}`", excerpt(name)))
            .help("variants are the tables `[sweep.variants.NAME]`")
            .suggest(name, variants.keys().map(String::as_str))
    })?;
    Ok(variant.apply(document)?)
}

/// The index of the axis that varies a path, and of the path within it.
pub fn find(axes: &[Axis], path: &str, purpose: &str) -> Result<(usize, usize), Problem> {
    let path = split_path(path).map(join_path).map_err(Problem::new)?;
    let within = |(index, axis): (usize, &Axis)| {
        Some((index, axis.paths.iter().position(|own| *own == path)?))
    };
    axes.iter().enumerate().find_map(within).ok_or_else(|| {
        let known = axes.iter().flat_map(|axis| &axis.paths).map(String::as_str);
        Problem::new(format!("{purpose} names `{path}`, which is not varied")).suggest(&path, known)
    })
}

/// Makes one axis of several.
fn join(axes: &mut Vec<Axis>, paths: &[String]) -> Result<(), Problem> {
    if paths.len() < 2 {
        return Err(Problem::new("`zip` needs two paths or more").help("write `--zip PATH,PATH`"));
    }
    for path in &paths[1..] {
        let (one, other) = (find(axes, &paths[0], "`zip`")?.0, find(axes, path, "`zip`")?.0);
        let counts = (axes[one].choices.len(), axes[other].choices.len());
        if counts.0 != counts.1 {
            let message = format!(
                "`{}` has {} values and `{path}` has {}, so they cannot be zipped",
                paths[0], counts.0, counts.1
            );
            return Err(Problem::new(message));
        }
        if one != other {
            let later = axes.remove(one.max(other));
            let earlier = &mut axes[one.min(other)];
            earlier.paths.extend(later.paths);
            for (choice, more) in earlier.choices.iter_mut().zip(later.choices) {
                choice.labels.extend(more.labels);
                choice.changes.extend(more.changes);
            }
        }
    }
    Ok(())
}
