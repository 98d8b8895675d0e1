//! Resources in the two shapes of Mesos's JSON: a map of amounts, and a list of typed entries.

use serde_json::Value;

use super::text::{Written, parse_entry};
use super::{Reservation, Resources, Scalar};
use crate::input::excerpt;
use crate::input::json::{entries, list, number, text};

/// The name with whatever would break the notation of resources replaced.
pub fn plain_name(name: &str) -> String {
    name.trim().replace(
        |letter: char| {
            letter.is_whitespace() || letter.is_control() || "()[]{}<>,;:=@#\"".contains(letter)
        },
        "_",
    )
}

/// The list of typed entries that an agent's `--resources` flag also takes.
pub(super) fn parse_list(json: &str) -> Result<Written, String> {
    let typed: Vec<Value> = serde_json::from_str(json).map_err(|fault| {
        format!("this starts like a JSON list of resources, but is none: {fault}")
    })?;
    let parse = |typed: &Value| {
        if let Some(source) = disk_source(typed) {
            return Err(format!(
                "a {source} disk cannot be kept apart from the others; remove its `source` to merge them"
            ));
        } else if text(&typed["name"]).is_empty() {
            return Err(format!("`{}` has no `name`", excerpt(&typed.to_string())));
        }
        let key = key_of(typed);
        parse_entry(&key, &value_text(&key, &typed_value(typed))?)
    };
    typed.iter().map(parse).collect()
}

/// The kind of a disk that is not the agent's root disk, such as `MOUNT`.
pub fn disk_source(typed: &Value) -> Option<String> {
    typed["disk"]
        .get("source")
        .filter(|source| !source.is_null())
        .map(|source| text(&source["type"]))
}

/// Either shape. Reservations lose their labels, which are ids that no decision depends on.
pub fn read(value: &Value) -> Result<Resources, String> {
    read_entries(value, true)
}

/// Either shape, without reservations and volumes.
pub fn read_plain(value: &Value) -> Result<Resources, String> {
    read_entries(value, false)
}

fn read_entries(value: &Value, is_detailed: bool) -> Result<Resources, String> {
    let mut resources = Resources::default();
    for (name, amount) in entries(value) {
        let key = match name.strip_suffix("_revocable") {
            Some(name) => format!("{}{{REV}}", plain_name(name)),
            None => plain_name(name),
        };
        resources += &entry(&key, amount)?;
    }
    for typed in list(value) {
        let key = if is_detailed { key_of(typed) } else { plain_name(&text(&typed["name"])) };
        resources += &entry(&key, &typed_value(typed))?;
    }
    Ok(resources)
}

fn entry(key: &str, value: &Value) -> Result<Resources, String> {
    format!("{key}:{}", value_text(key, value)?).parse()
}

/// An amount, ranges or a set, in the notation of resources.
fn value_text(key: &str, value: &Value) -> Result<String, String> {
    Ok(match (number(value), text(value)) {
        // Old masters add and subtract doubles, which leaves dust such as -4e-16.
        (Some(amount), _) => Scalar::from_f64(amount).to_string(),
        (None, listed) if listed.starts_with(['[', '{']) && !listed.contains([';', ':', '\n']) => {
            listed
        }
        (None, _) => {
            return Err(format!(
                "`{key}` is `{}`, which is no amount",
                excerpt(&value.to_string())
            ));
        }
    })
}

/// The value of a typed resource or attribute, as the map shape would have it.
pub fn typed_value(typed: &Value) -> Value {
    let range = |range: &Value| format!("{}-{}", text(&range["begin"]), text(&range["end"]));
    if let Some(ranges) = typed.get("ranges") {
        format!("[{}]", list(&ranges["range"]).iter().map(range).collect::<Vec<_>>().join(","))
            .into()
    } else if let Some(set) = typed.get("set") {
        format!(
            "{{{}}}",
            list(&set["item"])
                .iter()
                .map(|item| plain_name(&text(item)))
                .collect::<Vec<_>>()
                .join(",")
        )
        .into()
    } else {
        typed.get("scalar").unwrap_or(&typed["text"])["value"].clone()
    }
}

/// The name, reservations, volume and tenure of a typed entry, in the notation of resources.
fn key_of(typed: &Value) -> String {
    let layer = |role: &Value, details: &Value, is_dynamic: bool| {
        let (role, principal) = (plain_name(&text(role)), plain_name(&text(&details["principal"])));
        let principal = Some(principal.as_str()).filter(|principal| !principal.is_empty());
        if is_dynamic { Reservation::dynamic(&role, principal) } else { Reservation::fixed(&role) }
            .to_string()
    };
    let stacked = |details: &Value| {
        layer(&details["role"], details, !text(&details["type"]).eq_ignore_ascii_case("STATIC"))
    };
    let mut stack: Vec<String> = list(&typed["reservations"]).iter().map(stacked).collect();
    if stack.is_empty() && !matches!(text(&typed["role"]).as_str(), "" | "*") {
        stack.push(layer(&typed["role"], &typed["reservation"], !typed["reservation"].is_null()));
    }
    let mut key = plain_name(&text(&typed["name"]));
    if !stack.is_empty() {
        key += &format!("({})", stack.join(","));
    }
    let volume = plain_name(&text(&typed["disk"]["persistence"]["id"]));
    if !volume.is_empty() {
        key += &format!("[{volume}]");
    }
    for (field, mark) in [("revocable", "{REV}"), ("shared", "<SHARED>")] {
        key += if typed[field].is_null() { "" } else { mark };
    }
    key
}
