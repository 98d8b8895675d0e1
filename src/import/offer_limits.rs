//! What a framework has told the allocator about the offers that it wants.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::spelling::inline;
use crate::allocator::OfferConstraints;
use crate::input::json::{entries, list, number, text};
use crate::resources::Quantities;
use crate::resources::json::plain_name;

/// Mesos has these for each role of a framework, and a scenario for the framework as a whole.
#[derive(Debug)]
pub struct OfferLimits {
    role_constraints: Value,
    offer_filters: Value,
}

/// A key's value as TOML, nothing if the dump has none, or why it is left out.
type Carried = Result<Option<String>, &'static str>;

const UNWRITABLE: &str = "a scenario cannot state it";

impl OfferLimits {
    pub fn read(framework: &Value, info: &Value) -> Self {
        Self {
            role_constraints: framework["offer_constraints"]["role_constraints"].clone(),
            offer_filters: info["offer_filters"].clone(),
        }
    }

    /// The keys of a framework with these roles.
    pub fn keys(&self, roles: &[&str]) -> [(&'static str, Carried); 2] {
        [
            ("offer_constraints", of_all_roles(&self.role_constraints, roles, constraints)),
            ("min_allocatable", of_all_roles(&self.offer_filters, roles, minimum)),
        ]
    }
}

fn of_all_roles(by_role: &Value, roles: &[&str], convert: fn(&Value) -> Carried) -> Carried {
    let mut stated = roles.iter().map(|role| {
        let own = entries(by_role).find(|(name, _)| plain_name(name) == *role);
        own.map_or(Ok(None), |(_, value)| convert(value))
    });
    let first = stated.next().unwrap_or(Ok(None));
    if stated.all(|other| other == first) { first } else { Err("its roles differ in that") }
}

fn minimum(filters: &Value) -> Carried {
    let Some(minimum) = filters.get("min_allocatable_resources") else {
        return Ok(None);
    };
    let alternative = |alternative: &Value| {
        let amount = |(name, amount): (&String, _)| {
            Some(format!("{}:{}", plain_name(name), number(amount)?))
        };
        let amounts: Option<Vec<_>> = entries(&alternative["quantities"]).map(amount).collect();
        Some(amounts?.join(";")).filter(|amounts| amounts.parse::<Quantities>().is_ok())
    };
    let alternatives: Option<Value> =
        list(&minimum["quantities"]).iter().map(alternative).collect();
    alternatives.map(|alternatives| Some(inline(&alternatives))).ok_or(UNWRITABLE)
}

fn constraints(stated: &Value) -> Carried {
    let groups: Option<Vec<_>> = list(&stated["groups"]).iter().map(group).collect();
    let value = match &groups.ok_or(UNWRITABLE)?[..] {
        [] => return Ok(None),
        [group] => group.clone(),
        groups => groups.into(),
    };
    // Mesos's regular expressions can do more than ours.
    OfferConstraints::deserialize(&value).map(|_| Some(inline(&value))).or(Err(UNWRITABLE))
}

/// A table of tests for each attribute, which has room for one test of each kind.
fn group(stated: &Value) -> Option<Value> {
    let mut group = Map::new();
    for constraint in list(&stated["attribute_constraints"]) {
        let selector = &constraint["selector"];
        let attribute = match text(&selector["attribute_name"]) {
            // In a scenario that is always the agent's name.
            name if name == "hostname" => return None,
            name if name.is_empty() => selector["pseudoattribute_type"].as_str()?.to_lowercase(),
            name => name,
        };
        let tests = group.entry(attribute).or_insert(json!({}));
        let (predicate, operand) = entries(&constraint["predicate"]).next()?;
        let (test, value) = match predicate.as_str() {
            "exists" => ("exists", json!(true)),
            "not_exists" => ("exists", json!(false)),
            "text_equals" => ("equals", operand["value"].clone()),
            "text_matches" => ("matches", operand["regex"].clone()),
            "text_not_equals" if tests["not_equals"].is_null() => {
                ("not_equals", operand["value"].clone())
            }
            "text_not_equals" => {
                ("not_matches", regex_lite::escape(operand["value"].as_str()?).into())
            }
            "text_not_matches" => ("not_matches", operand["regex"].clone()),
            _ => return None,
        };
        tests[test] = match &tests[test] {
            _ if value.is_null() => return None,
            earlier if earlier.is_null() || *earlier == value => value,
            Value::String(earlier) if test == "not_matches" => {
                format!("{earlier}|{}", value.as_str()?).into()
            }
            _ => return None,
        };
    }
    Some(group.into())
}
