//! A master's flags, as the keys of `[allocator]` and `[master]`.

use serde_json::Value;

use super::spelling::listed;
use crate::input::json::{either, text};
use crate::input::{excerpt, parse_duration, toml_string};
use crate::resources::Quantities;

/// Flags that change what a master does and that no key stands for, with the values that do not.
const WITHOUT_KEY: [(&str, &[&str]); 8] = [
    ("allocator", &["HierarchicalDRF", "hierarchical"]),
    ("whitelist", &["*"]),
    ("roles", &[]),
    ("acls", &[]),
    ("hooks", &[]),
    ("rate_limits", &[]),
    ("agent_removal_rate_limit", &[]),
    ("max_executors_per_agent", &[]),
];

/// Keys and their values as TOML.
type Keys = Vec<(&'static str, Option<String>)>;

pub struct Flags<'a> {
    stated: &'a Value,
    pub notes: Vec<String>,
}

impl<'a> Flags<'a> {
    pub fn new(stated: &'a Value) -> Self {
        let mut flags = Self { stated, notes: Vec::new() };
        for (name, harmless) in WITHOUT_KEY {
            if flags
                .get(name)
                .is_some_and(|value| !value.is_empty() && !harmless.contains(&value.as_str()))
            {
                // The value stays out of the note, since some of these flags name users.
                flags.notes.push(format!(
                    "the master's flag `{name}` is left out, as nothing stands for it"
                ));
            }
        }
        flags
    }

    pub fn allocator(&mut self) -> Keys {
        let sorter =
            |flag| Some(text(flag)).filter(|name| !name.is_empty()).unwrap_or("drf".into());
        let of_roles = sorter(either(&self.stated["role_sorter"], &self.stated["user_sorter"]));
        if self.get("framework_sorter").is_some_and(|of_frameworks| of_frameworks != of_roles) {
            self.notes.push("the master sorts frameworks in another way than roles; the roles' sorter serves both".into());
        }
        if !["drf", "random"].contains(&of_roles.as_str()) {
            self.notes.push(format!("`drf` stands in for the sorter `{}`", excerpt(&of_roles)));
        }
        let minimum = self.convert("min_allocatable_resources", |value| {
            let alternatives = items(value, '|');
            alternatives
                .iter()
                .all(|item| item.parse::<Quantities>().is_ok())
                .then(|| listed(&alternatives))
        });
        let excluded = self.get("fair_sharing_excluded_resource_names").unwrap_or_default();
        let excluded = items(&excluded, ',');
        let filters_gpus = self.convert("filter_gpu_resources", |value| {
            Some(value.to_lowercase().parse::<bool>().ok()?.to_string())
        });
        vec![
            ("interval", self.convert("allocation_interval", duration)),
            ("sorter", (of_roles == "random").then(|| toml_string(&of_roles))),
            ("min_allocatable", minimum),
            ("fair_sharing_excluded", (!excluded.is_empty()).then(|| listed(&excluded))),
            ("filter_gpu_resources", filters_gpus.filter(|value| value == "false")),
        ]
    }

    pub fn master(&mut self) -> Keys {
        let count =
            |value: &str| Some(value.parse::<u32>().ok().filter(|count| *count > 0)?.to_string());
        let mut key =
            |name, convert: fn(&str) -> Option<String>| (name, self.convert(name, convert));
        vec![
            key("offer_timeout", duration),
            key("agent_ping_timeout", duration),
            key("max_agent_ping_timeouts", count),
            key("agent_reregister_timeout", duration),
        ]
    }

    /// A master shows a flag under the name that it was given, and older names say "slave".
    fn get(&self, name: &str) -> Option<String> {
        let value = either(&self.stated[name], &self.stated[name.replace("agent", "slave")]);
        (!value.is_null()).then(|| text(value))
    }

    /// A flag's value as TOML. One that cannot be converted is noted.
    fn convert(&mut self, name: &str, convert: fn(&str) -> Option<String>) -> Option<String> {
        let value = self.get(name)?;
        let converted = convert(&value);
        if converted.is_none() && !value.is_empty() {
            self.notes.push(format!(
                "the master's flag `{name}` is left out, as a scenario cannot take `{}`",
                excerpt(&value)
            ));
        }
        converted
    }
}

fn duration(value: &str) -> Option<String> {
    parse_duration(value).is_ok_and(|micros| micros > 0).then(|| toml_string(value))
}

fn items(value: &str, separator: char) -> Vec<&str> {
    let items = value.trim_matches(['{', '}']).split(separator).map(str::trim);
    items.filter(|item| !item.is_empty()).collect()
}
