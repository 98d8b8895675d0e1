//! Placement constraints on an agent's name and attributes, with Marathon's operators.

use std::collections::BTreeMap;

use regex_lite::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::allocator::AgentInfo;
use crate::input::OneOrMany;

/// A condition on where a job's tasks run. Counts are over the job's own placed tasks.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
#[schemars(with = "Written")]
pub struct Constraint {
    pub on: String,
    pub test: Test,
}

#[derive(Clone, Debug)]
pub enum Test {
    /// The attribute has one of these values; negated, none of them.
    Among {
        values: Vec<String>,
        negated: bool,
    },
    Matches {
        pattern: Regex,
        negated: bool,
    },
    /// All tasks share one value, which may be given.
    Cluster(Option<String>),
    /// Tasks spread evenly over at least this many values.
    GroupBy(u32),
    MaxPer(u32),
}

#[derive(Deserialize, JsonSchema)]
struct Written {
    /// `hostname`, or the name of an attribute.
    on: String,
    /// The operator.
    op: Operator,
    /// The value or values for `is`, `is_not` and `cluster`; the pattern for `like` and `unlike`.
    value: Option<OneOrMany<String>>,
    /// The number for `max_per` and `group_by`.
    count: Option<u32>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operator {
    Is,
    IsNot,
    Like,
    Unlike,
    Unique,
    Cluster,
    GroupBy,
    MaxPer,
}

impl TryFrom<Written> for Constraint {
    type Error = String;

    fn try_from(Written { on, op, value, count }: Written) -> Result<Self, String> {
        let negated = matches!(op, Operator::IsNot | Operator::Unlike);
        let test = match (op, value.as_deref(), count) {
            (Operator::Is | Operator::IsNot, Some(values), None) => {
                Test::Among { values: values.to_vec(), negated }
            }
            (Operator::Like | Operator::Unlike, Some([pattern]), None) => {
                let whole =
                    Regex::new(pattern).and_then(|_| Regex::new(&format!("^(?:{pattern})$")));
                Test::Matches {
                    pattern: whole.map_err(|fault| {
                        format!("`{pattern}` is no regular expression: {fault}")
                    })?,
                    negated,
                }
            }
            (Operator::Unique, None, None) => Test::MaxPer(1),
            (Operator::Cluster, None, None) => Test::Cluster(None),
            (Operator::Cluster, Some([value]), None) => Test::Cluster(Some(value.clone())),
            (Operator::GroupBy, None, count) => Test::GroupBy(count.unwrap_or(0)),
            (Operator::MaxPer, None, Some(count @ 1..)) => Test::MaxPer(count),
            _ => {
                return Err("`is`, `is_not`, `like` and `unlike` need a `value`, and `cluster` may have one; \
                            `max_per` needs a positive `count`, and `group_by` may have one; `unique` takes neither"
                    .into());
            }
        };
        Ok(Self { on, test })
    }
}

/// How many of a job's placed tasks have each value of a constraint's attribute.
#[derive(Clone, Debug, Default)]
pub struct Spread(BTreeMap<String, u32>);

impl Constraint {
    pub fn values<'a>(&self, agent: &'a AgentInfo) -> &'a [String] {
        match agent.attributes.values(&self.on) {
            [] if self.on == "hostname" || self.on == "host" => std::slice::from_ref(&agent.name),
            values => values,
        }
    }

    /// An agent that lacks the attribute passes the negated tests only.
    pub fn allows(&self, agent: &AgentInfo, Spread(counts): &Spread) -> bool {
        let own = self.values(agent);
        let count = |value: &String| counts.get(value).copied().unwrap_or(0);
        match &self.test {
            Test::Among { values, negated } => {
                own.iter().any(|value| values.contains(value)) != *negated
            }
            Test::Matches { pattern, negated } => {
                own.iter().any(|value| pattern.is_match(value)) != *negated
            }
            _ if own.is_empty() => false,
            Test::Cluster(wanted) => {
                wanted.iter().chain(counts.keys()).all(|value| own.contains(value))
            }
            Test::MaxPer(most) => own.iter().all(|value| count(value) < *most),
            Test::GroupBy(groups) => {
                let fewest = counts.values().min().filter(|_| counts.len() >= *groups as usize);
                own.iter().all(|value| count(value) <= fewest.copied().unwrap_or(0))
            }
        }
    }

    pub fn count_in(&self, agent: &AgentInfo, Spread(counts): &mut Spread) {
        self.values(agent).iter().for_each(|value| *counts.entry(value.clone()).or_default() += 1);
    }

    pub fn count_out(&self, agent: &AgentInfo, Spread(counts): &mut Spread) {
        for value in self.values(agent) {
            match counts.get_mut(value) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(counts.remove(value)),
            }
        }
    }
}
