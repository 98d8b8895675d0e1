//! Serde over a tree of settings, made to find every fault rather than the first.
//!
//! Serde stops at a fault. So the faulty value is hidden and the reading starts again, until it
//! gets through or nothing is left to hide.

use std::cell::Cell;
use std::collections::BTreeSet;

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Visitor};

use super::checked::ONE_OR_MANY;
use super::fault::{Fault, Kind};
use super::node::{Entries, Node, Value};
use super::{Problem, Problems};

const FAULTS_MAX: usize = 50;

/// Which keys of a table a type took.
pub(super) enum Taken {
    /// A struct's fields.
    Fields(&'static [&'static str]),
    /// All but those that it refused, in whose place it would have taken `known`.
    AllBut { refused: Vec<String>, known: &'static [&'static str] },
}

#[derive(Default)]
struct Reading {
    hidden: BTreeSet<usize>,
    /// Nodes that have lost something to hiding, so that their own complaints are not to be trusted.
    maimed: BTreeSet<usize>,
    /// The table whose other keys are left to other readers, if any.
    shared_table: Option<usize>,
    shared_fields: Cell<Option<&'static [&'static str]>>,
}

/// Deserialises a value into a place of the caller's. Hiding its type here keeps the search for
/// faults from being compiled once for each type of settings.
pub(super) type Attempt<'a> = &'a mut dyn FnMut(Reader<'_>) -> Result<(), Fault>;

/// The value that `read` has an [`Attempt`] make, if `read` says that it met no fault.
pub(super) fn value_from<T: DeserializeOwned>(read: impl FnOnce(Attempt<'_>) -> bool) -> Option<T> {
    let mut value = None;
    let is_sound = read(&mut |reader| {
        value = Some(T::deserialize(reader)?);
        Ok(())
    });
    value.filter(|_| is_sound)
}

/// Reads a whole value.
pub(super) fn read_value<T: DeserializeOwned>(
    node: &Node,
    path: &[String],
    problems: &mut Problems,
) -> Option<T> {
    value_from(|attempt| read(node, path, Reading::default(), attempt, problems).0)
}

/// Reads those keys of a table that the type knows, and says whether they are free of faults.
pub(super) fn read_part(
    node: &Node,
    path: &[String],
    attempt: Attempt<'_>,
    problems: &mut Problems,
) -> (bool, Taken) {
    let reading = Reading { shared_table: Some(node.identity()), ..Reading::default() };
    read(node, path, reading, attempt, problems)
}

fn read(
    node: &Node,
    path: &[String],
    mut reading: Reading,
    attempt: Attempt<'_>,
    problems: &mut Problems,
) -> (bool, Taken) {
    let mut found: Vec<Problem> = Vec::new();
    let (mut refused, mut known) = (Vec::new(), &[][..]);
    let mut got_through = false;
    while found.len() + refused.len() < FAULTS_MAX {
        let fault = match attempt(Reader { node, reading: &reading }) {
            Ok(()) => {
                got_through = true;
                break;
            }
            Err(fault) => fault.within(node),
        };
        let (faulty, above) = (fault.nodes[0], fault.nodes[1..].to_vec());
        let is_last = above.is_empty() || !reading.hidden.insert(faulty);
        match &*fault.kind {
            Kind::UnknownKey(key, fields) if !is_last && Some(above[0]) == reading.shared_table => {
                refused.push(key.clone());
                known = fields;
                continue;
            }
            Kind::Missing(key) if !reading.hides_key(node, &fault.nodes, key) => {
                found.push(fault.into_problem(path))
            }
            _ if reading.maimed.contains(&faulty) => {}
            _ => found.push(fault.into_problem(path)),
        }
        reading.maimed.extend(above);
        if is_last {
            break;
        }
    }
    if !got_through && found.is_empty() {
        let key = refused.first().map_or("", String::as_str);
        found.push(Fault::new(Kind::UnknownKey(key.into(), known)).within(node).into_problem(path));
    }
    let is_sound = got_through && found.is_empty();
    problems.extend(found);
    (is_sound, reading.shared_fields.get().map_or(Taken::AllBut { refused, known }, Taken::Fields))
}

impl Reading {
    fn shows(&self, node: &Node) -> bool {
        !self.hidden.contains(&node.identity())
    }

    /// Whether the table at the end of a trail from `top` has this key, but hidden.
    fn hides_key(&self, top: &Node, trail: &[usize], key: &str) -> bool {
        let table = trail.iter().rev().skip(1).try_fold(top, |node, identity| {
            let entries = node.entries().into_iter().flat_map(Entries::values);
            entries
                .chain(node.items().unwrap_or_default())
                .find(|child| child.identity() == *identity)
        });
        table.and_then(|table| table.get(key)).is_some_and(|child| !self.shows(child))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    node: &'a Node,
    reading: &'a Reading,
}

impl<'a> Reader<'a> {
    fn read<'de, S: DeserializeSeed<'de>>(
        self,
        node: &'a Node,
        seed: S,
    ) -> Result<S::Value, Fault> {
        seed.deserialize(Reader { node, ..self }).map_err(|fault| fault.within(node))
    }

    fn entries(
        self,
        entries: &'a Entries,
        only: Option<&'static [&'static str]>,
    ) -> EntryReader<'a> {
        EntryReader { parent: self, entries: entries.iter(), only, current: None }
    }

    fn visit_items<'de, V: Visitor<'de>>(
        self,
        items: &'a [Node],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let mut reader = ItemReader { parent: self, items, next: 0 };
        let value = visitor.visit_seq(&mut reader)?;
        if reader.next < items.len() {
            let wanted = format!("a list of {}", reader.next);
            return Err(de::Error::invalid_length(items.len(), &wanted.as_str()));
        }
        Ok(value)
    }

    fn visit_whole<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.node.value {
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 9e18 => {
                visitor.visit_i64(number as i64)
            }
            Value::Float(number) if number.fract() == 0.0 => Err(too_large(self.node)),
            Value::Integer(number)
                if i64::try_from(number).is_err() && u64::try_from(number).is_err() =>
            {
                Err(too_large(self.node))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    /// The text of a number that was typed as an argument, now that text is what is wanted.
    fn typed_text(self) -> Option<&'a str> {
        let typed = self.node.typed.as_deref()?;
        self.node.resolved.get_or_init(|| typed.into());
        Some(typed)
    }
}

fn too_large(node: &Node) -> Fault {
    Fault::new(Kind::Other(format!("{node} is too large")))
}

macro_rules! whole_numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            self.visit_whole(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match &self.node.value {
            Value::Text(text) => visitor.visit_str(text),
            Value::Boolean(truth) => visitor.visit_bool(*truth),
            Value::Integer(number) => match (i64::try_from(*number), u64::try_from(*number)) {
                (Ok(number), _) => visitor.visit_i64(number),
                (_, Ok(number)) => visitor.visit_u64(number),
                _ => visitor.visit_f64(*number as f64),
            },
            Value::Float(number) if number.is_finite() => visitor.visit_f64(*number),
            Value::Float(_) => Err(Fault::mismatch("a finite value", self.node)),
            Value::List(items) => self.visit_items(items, visitor),
            Value::Table(entries) => visitor.visit_map(self.entries(entries, None)),
        }
    }

    whole_numbers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    whole_numbers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.typed_text() {
            Some(text) => visitor.visit_str(text),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if name == ONE_OR_MANY && self.node.items().is_none() {
            return self.visit_items(std::slice::from_ref(self.node), visitor);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let entries = self.node.entries().ok_or_else(|| Fault::mismatch("a table", self.node))?;
        let is_unknown = |(key, node): &(&String, &Node)| {
            !fields.contains(&key.as_str()) && self.reading.shows(node)
        };
        if self.reading.shared_table == Some(self.node.identity()) {
            self.reading.shared_fields.set(Some(fields));
        } else if let Some((key, _)) = entries.iter().find(is_unknown) {
            return Err(de::Error::unknown_field(key, fields));
        }
        visitor.visit_map(self.entries(entries, Some(fields)))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match (self.node.text().or_else(|| self.typed_text()), self.node.entries()) {
            (Some(text), _) => visitor.visit_enum(StrDeserializer::new(text)),
            (_, Some(entries)) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(self.entries(entries, None)))
            }
            _ => Err(de::Error::unknown_variant(&self.node.to_string(), choices)),
        }
    }

    serde::forward_to_deserialize_any! {
        bool f32 f64 char bytes byte_buf unit unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}

struct EntryReader<'a> {
    parent: Reader<'a>,
    entries: indexmap::map::Iter<'a, String, Node>,
    only: Option<&'static [&'static str]>,
    current: Option<(&'a String, &'a Node)>,
}

impl<'de> de::MapAccess<'de> for EntryReader<'_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        self.current = self.entries.find(|(key, node)| {
            self.parent.reading.shows(node)
                && self.only.is_none_or(|only| only.contains(&key.as_str()))
        });
        let Some((key, node)) = self.current else {
            return Ok(None);
        };
        let key_value = seed.deserialize(StrDeserializer::<Fault>::new(key));
        key_value.map(Some).map_err(|fault| fault.placed(node).under(key))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        let (key, node) = self.current.take().expect("serde asks for a key before its value");
        self.parent.read(node, seed).map_err(|fault| fault.under(key))
    }
}

struct ItemReader<'a> {
    parent: Reader<'a>,
    items: &'a [Node],
    next: usize,
}

impl<'de> de::SeqAccess<'de> for ItemReader<'_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        while let Some(node) = self.items.get(self.next) {
            let index = self.next;
            self.next += 1;
            if self.parent.reading.shows(node) {
                let is_lone = node.identity() == self.parent.node.identity();
                let numbered = |fault: Fault| {
                    if is_lone { fault } else { fault.under(&index.to_string()) }
                };
                return self.parent.read(node, seed).map(Some).map_err(numbered);
            }
        }
        Ok(None)
    }
}
