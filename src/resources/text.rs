//! Reading resources from text: Mesos's notation with stacks, volumes, tenure and units added.
//!
//! What Mesos would read in a way that few intend, such as `[80,443]`, is refused here.

use std::str::FromStr;

use super::entry::{Identity, Item};
use super::{Limits, Quantities, Reservation, Resources, Scalar, Tenure, Value};
use crate::input::parse_size;

/// Entries as they were written, with zeros and repeats.
pub(super) type Written = Vec<(Identity, Value)>;

pub(super) fn parse_entries(text: &str) -> Result<Written, String> {
    if text.trim_start().starts_with('[') {
        return super::json::parse_list(text);
    }
    let entries = text.split([';', '\n']).map(str::trim).filter(|entry| !entry.is_empty());
    entries
        .map(|entry| match entry.split_once(':') {
            Some((key, value)) if !value.contains(':') => parse_entry(key, value),
            Some(_) => Err(format!("`{entry}` has several colons; put `;` between resources")),
            None => Err(format!("`{entry}` is not of the form `name:value`, as in `cpus:4`")),
        })
        .collect()
}

pub(super) fn parse_entry(key: &str, value: &str) -> Result<(Identity, Value), String> {
    let parsed = parse_identity(key).and_then(|identity| {
        let value = parse_value(&identity.name, value.trim())?;
        if identity.volume.is_some() && value.as_scalar().is_none() {
            return Err("a volume's size must be a number".into());
        }
        Ok((identity, value))
    });
    parsed.map_err(|fault| format!("in `{}:{}`, {fault}", key.trim(), value.trim()))
}

fn parse_identity(key: &str) -> Result<Identity, String> {
    let (name, mut rest) = key.split_at(key.find(['(', '[', '{', '<']).unwrap_or(key.len()));
    let mut identity = Identity::named(name.trim());
    if identity.name.contains([')', ']', '}', '>', ',', ';', ':', '=', '"']) {
        return Err(format!("`{}` cannot be the name of a resource", identity.name));
    }
    if let Some(stack) = enclosed(&mut rest, '(', ')').filter(|stack| *stack != "*") {
        identity.reservations = stack.split(',').map(parse_reservation).collect();
    }
    identity.volume = enclosed(&mut rest, '[', ']').map(String::from);
    identity.tenure = match enclosed(&mut rest, '{', '}') {
        None => Tenure::Firm,
        Some("REV") => Tenure::Revocable,
        Some("ALLOCATION_SLACK") => Tenure::Slack,
        Some(other) => return Err(format!("`{{{other}}}` is unknown; revocable is `{{REV}}`")),
    };
    identity.shared = rest.trim() == "<SHARED>";
    if !identity.shared && !rest.trim().is_empty() {
        return Err(format!(
            "`{}` is out of place; the form is `name(role)[volume]{{REV}}<SHARED>`",
            rest.trim()
        ));
    }
    identity.validate().map(|()| identity)
}

/// Takes a bracketed part off the front of `text`, if one is there.
fn enclosed<'a>(text: &mut &'a str, open: char, close: char) -> Option<&'a str> {
    let (inside, rest) = text.trim_start().strip_prefix(open)?.split_once(close)?;
    *text = rest;
    Some(inside.trim())
}

fn parse_reservation(text: &str) -> Reservation {
    let Some((role, rest)) = text.trim().split_once('@') else {
        return Reservation::fixed(text.trim());
    };
    let mut parts = rest.split('#');
    let reservation = Reservation::dynamic(role, parts.next());
    parts.fold(reservation, |reservation, label| {
        let (key, value) = label.split_once('=').unwrap_or((label, ""));
        reservation.with_label(key, value)
    })
}

fn parse_value(name: &str, text: &str) -> Result<Value, String> {
    let mut rest = text;
    let value = if let Some(inside) = enclosed(&mut rest, '[', ']') {
        let intervals = list(inside).map(parse_interval).collect::<Result<Vec<_>, _>>()?;
        check_intervals(&intervals)?;
        Value::ranges(intervals)
    } else if let Some(inside) = enclosed(&mut rest, '{', '}') {
        distinct_items(list(inside))?
    } else if text.starts_with(['[', '{']) {
        return Err("a bracket is not closed".into());
    } else {
        return parse_amount(name, text).and_then(Scalar::checked).map(Value::Scalar);
    };
    if rest.is_empty() { Ok(value) } else { Err(format!("`{rest}` follows the closing bracket")) }
}

fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn parse_amount(name: &str, text: &str) -> Result<f64, String> {
    match text.parse() {
        Ok(amount) => Ok(amount),
        Err(_) if matches!(name, "mem" | "disk") => parse_size(text),
        Err(_) => Err("the value must be a number, ranges such as `[1-9]` or a set such as \
                       `{a,b}`; only `mem` and `disk` take units"
            .into()),
    }
}

fn parse_interval(text: &str) -> Result<(u64, u64), String> {
    let bounds = text.split_once('-').map(|(low, high)| (low.trim().parse(), high.trim().parse()));
    match bounds {
        Some((Ok(low), Ok(high))) => Ok((low, high)),
        _ => Err(format!("`{text}` is not a range of whole numbers; one port is `80-80`")),
    }
}

pub(super) fn check_intervals(intervals: &[(u64, u64)]) -> Result<(), String> {
    match intervals.iter().find(|(low, high)| low > high) {
        Some((low, high)) => Err(format!("the range {low}-{high} runs backwards")),
        None => Ok(()),
    }
}

pub(super) fn distinct_items<'a>(items: impl Iterator<Item = &'a str>) -> Result<Value, String> {
    let mut items: Vec<String> = items.map(String::from).collect();
    items.sort_unstable();
    match items.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(format!("the set has `{}` twice", pair[0])),
        None => Ok(Value::set(items)),
    }
}

pub(super) fn collect(mut entries: Written) -> Result<Resources, String> {
    entries.retain(|(_, value)| !value.is_empty());
    entries.sort_by(|left, right| left.0.name.cmp(&right.0.name));
    for pair in entries.windows(2) {
        let ((first, first_value), (second, second_value)) = (&pair[0], &pair[1]);
        if first.name == second.name && first_value.type_rank() != second_value.type_rank() {
            return Err(format!(
                "`{}` is given both as `{first_value}` and as `{second_value}`; a name has one type",
                first.name
            ));
        }
    }
    let mut resources = Resources::default();
    for (identity, value) in entries {
        resources.push(Item::new(identity, value));
    }
    Ok(resources)
}

fn plain_amount((identity, value): (Identity, Value)) -> Result<(String, Scalar), String> {
    match value.as_scalar() {
        Some(amount) if identity == Identity::named(&identity.name) => Ok((identity.name, amount)),
        _ => Err(format!(
            "`{}` must be a plain amount here, as in `cpus:4`: no role, ranges or set",
            identity.name
        )),
    }
}

pub(super) fn collect_quantities(entries: Written) -> Result<Quantities, String> {
    let mut quantities = Quantities::default();
    for entry in entries {
        let (name, amount) = plain_amount(entry)?;
        quantities.set(&name, quantities.get(&name) + amount);
    }
    Ok(quantities)
}

pub(super) fn collect_limits(entries: Written) -> Result<Limits, String> {
    let mut limits = Limits::default();
    for entry in entries {
        let (name, amount) = plain_amount(entry)?;
        if limits.get(&name).is_some() {
            return Err(format!("`{name}` is limited twice"));
        }
        limits.set(&name, amount);
    }
    Ok(limits)
}

impl FromStr for Resources {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        collect(parse_entries(text)?)
    }
}

impl FromStr for Quantities {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        collect_quantities(parse_entries(text)?)
    }
}

impl FromStr for Limits {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        collect_limits(parse_entries(text)?)
    }
}
