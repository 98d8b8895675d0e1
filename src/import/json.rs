//! A dump's JSON without its bulk.

use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::input::json::list;
use crate::resources::json::disk_source;

/// History and launch details: most of a dump, and nothing that a scenario holds.
const BULK: [&str; 13] = [
    "completed_tasks",
    "completed_frameworks",
    "completed_executors",
    "unreachable_tasks",
    "statuses",
    "labels",
    "discovery",
    "container",
    "command",
    "health_check",
    "offered_resources",
    "offered_resources_full",
    "unreserved_resources",
];
/// Objects whose keys are users' names, which may be any of the above.
const FREE_KEYS: [&str; 4] =
    ["attributes", "resources", "reserved_resources", "reserved_resources_full"];
const MOST_VALUES: usize = 5_000_000;

/// Reads a value without the keys in [`BULK`].
#[derive(Clone, Copy)]
pub struct Pruned<'a> {
    count: &'a Cell<usize>,
    keeps_all_keys: bool,
}

impl<'a> Pruned<'a> {
    pub fn new(count: &'a Cell<usize>) -> Self {
        Self { count, keeps_all_keys: false }
    }
}

impl<'de> DeserializeSeed<'de> for Pruned<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.count.replace(self.count.get() + 1) == MOST_VALUES {
            return Err(Error::custom(format!(
                "apart from history it has over {MOST_VALUES} values, the limit"
            )));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Pruned<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(Pruned::new(self.count))? {
            items.push(item);
        }
        items.shrink_to_fit();
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(key) = object.next_key::<String>()? {
            if !self.keeps_all_keys && BULK.contains(&key.as_str()) {
                object.next_value::<IgnoredAny>()?;
                continue;
            }
            let inner =
                Pruned { count: self.count, keeps_all_keys: FREE_KEYS.contains(&key.as_str()) };
            let (count_before, value) = (self.count.get(), object.next_value_seed(inner)?);
            match summary(&key, &value).filter(|_| !self.keeps_all_keys) {
                Some(summary) => {
                    self.count.set(count_before + 1);
                    entries.push((key, summary));
                }
                None => entries.push((key, value)),
            }
        }
        let mut map = Map::with_capacity(entries.len());
        for (key, value) in entries {
            // Mesos writes a repeated attribute as a repeated key, and goes by the first.
            if !(self.keeps_all_keys && map.contains_key(&key)) {
                map.insert(key, value);
            }
        }
        Ok(map.into())
    }
}

/// What is kept in place of a bulky value that only the notes need.
fn summary(key: &str, value: &Value) -> Option<Value> {
    let has_source = || list(value).iter().any(|typed| disk_source(typed).is_some());
    match key {
        "offers" => Some(list(value).len().into()),
        "unreserved_resources_full" if !has_source() => Some(Value::Null),
        _ => None,
    }
}
