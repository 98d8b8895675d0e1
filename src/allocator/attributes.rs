//! What describes an agent: its name, and attributes such as its rack.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Deserialize, Deserializer, SeqAccess, Visitor};

/// What constraints can see of an agent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AgentInfo {
    pub(crate) name: String,
    pub(crate) attributes: Attributes,
}

impl AgentInfo {
    /// Its host name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its attributes, such as its rack.
    pub fn attributes(&self) -> &Attributes {
        &self.attributes
    }
}

/// Named values that describe an agent, for constraints to test. Each is text, a number or a list.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(transparent)]
pub struct Attributes(BTreeMap<String, Attribute>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Attribute {
    values: Vec<String>,
    is_text: bool,
}

impl Attributes {
    /// The value of an attribute as text; of a list, the first.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values(name).first().map(String::as_str)
    }

    /// All values of an attribute; none if the agent lacks it.
    pub fn values(&self, name: &str) -> &[String] {
        self.0.get(name).map_or(&[], |attribute| &attribute.values)
    }

    /// Each name with its values, in the order of the names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.0.iter().map(|(name, attribute)| (name.as_str(), attribute.values.as_slice()))
    }

    /// Sets an attribute to text.
    pub(crate) fn set(&mut self, name: &str, text: &str) {
        self.0.insert(name.into(), Attribute { values: vec![text.into()], is_text: true });
    }

    /// Whether the attribute is a number or a list.
    pub(super) fn is_not_text(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|attribute| !attribute.is_text)
    }
}

struct AttributeVisitor;

impl Attribute {
    fn one(value: impl ToString, is_text: bool) -> Self {
        Self { values: vec![value.to_string()], is_text }
    }
}

impl<'de> Visitor<'de> for AttributeVisitor {
    type Value = Attribute;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("text, a number or a list of them")
    }

    fn visit_str<E>(self, text: &str) -> Result<Attribute, E> {
        Ok(Attribute::one(text, true))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Attribute, E> {
        Ok(Attribute::one(flag, true))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Attribute, E> {
        Ok(Attribute::one(number, false))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Attribute, E> {
        Ok(Attribute::one(number, false))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Attribute, E> {
        Ok(Attribute::one(number, false))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Attribute, A::Error> {
        let mut values = Vec::new();
        while let Some(item) = items.next_element::<Attribute>()? {
            values.extend(item.values);
        }
        Ok(Attribute { values, is_text: false })
    }
}

impl<'de> Deserialize<'de> for Attribute {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AttributeVisitor)
    }
}

impl JsonSchema for Attributes {
    fn schema_name() -> Cow<'static, str> {
        "Attributes".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "additionalProperties": { "type": ["string", "number", "boolean", "array"] },
        })
    }
}
