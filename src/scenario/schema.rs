//! The scenario format as JSON Schema, put together from the settings' own definitions.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::sections::{Section, sections};
use crate::registry::Registry;

/// Every table of a scenario with its keys: the one source of the schema and the reference page.
pub struct Format {
    pub(super) sections: Vec<Section>,
    pub(super) definitions: Map<String, Value>,
    /// Some model has keys that it does not describe.
    has_unknown_keys: bool,
}

impl Format {
    pub fn of(registry: &Registry) -> Self {
        let mut generator = SchemaSettings::draft07().into_generator();
        let mut sections = sections(registry, &mut generator);
        let mut definitions = generator.take_definitions(false);
        sections.iter_mut().flat_map(|section| section.keys.values_mut()).for_each(tidy);
        definitions.values_mut().for_each(tidy);
        Self {
            sections,
            definitions,
            has_unknown_keys: registry.models().any(|model| model.schemas.is_none())
                || registry.schedulers().any(|kind| kind.schema.is_none()),
        }
    }

    /// No key of a table is required, since an included file may hold it.
    pub fn json_schema(&self) -> Value {
        let mut root = json!({ "$schema": "http://json-schema.org/draft-07/schema#", "title": "offersim scenario" });
        for section in &self.sections {
            let table = section.place.iter().fold(&mut root, |parent, step| {
                parent["type"] = if *step == Section::ITEM { "array" } else { "object" }.into();
                match *step {
                    Section::ITEM => &mut parent["items"],
                    Section::NAME => &mut parent["additionalProperties"],
                    key => &mut parent["properties"][key],
                }
            });
            table["type"] = "object".into();
            let is_open = matches!(section.place, ["sorters" | "policies", _])
                || self.has_unknown_keys
                    && matches!(section.place, ["frameworks" | "schedulers" | "traces", ..]);
            table["additionalProperties"] = is_open.into();
            if section.case.is_none() && !section.about.is_empty() {
                table["description"] = section.about.as_str().into();
            }
            for (key, schema) in &section.keys {
                add_key(&mut table["properties"][key], schema, section);
            }
        }
        root["definitions"] = self.definitions.clone().into();
        root
    }
}

/// A key that several cases have may take the form of any of them.
fn add_key(slot: &mut Value, schema: &Value, section: &Section) {
    let mut schema = if schema.is_object() { schema.clone() } else { json!({}) };
    if let Some(case) = &section.case {
        schema["description"] =
            format!("{case}: {}", schema["description"].as_str().unwrap_or_default()).into();
    }
    *slot = match slot.take() {
        Value::Null => schema,
        earlier => {
            let both = [&earlier, &schema]
                .map(|form| form["description"].as_str().unwrap_or_default())
                .join("\n\n");
            json!({ "description": both, "anyOf": [earlier, schema] })
        }
    };
}

/// TOML has no null, and structs refuse keys that they do not know.
fn tidy(schema: &mut Value) {
    let Value::Object(keywords) = schema else {
        return;
    };
    keywords.retain(|keyword, value| {
        !(keyword == "format" || (keyword == "default" && value.is_null()))
    });
    if keywords.contains_key("properties") {
        keywords.entry("additionalProperties").or_insert(false.into());
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(keys)) => keys.values_mut().for_each(tidy),
            ("items" | "additionalProperties", inner) => tidy(inner),
            ("type" | "enum" | "anyOf" | "oneOf" | "allOf", Value::Array(forms)) => {
                forms.retain(|form| !form.is_null() && *form != "null" && form["type"] != "null");
                forms.iter_mut().for_each(tidy);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::input::Document;
    use crate::scenario::Scenario;

    const BASE: &str = "format = 1\n[agents.x]\nresources = 'cpus:1'\n[frameworks.x]";

    /// The keys that the loader offers in place of an unknown one.
    fn keys_read(place: &[&str], changes: &[(&str, String)]) -> BTreeSet<String> {
        let mut document = Document::parse("s", BASE, "").unwrap();
        let path = place
            .iter()
            .map(|step| step.replace(Section::NAME, "x").replace(Section::ITEM, "0") + ".");
        document.set(&(path.collect::<String>() + "zzzzzzzz"), "1").unwrap();
        for (path, value) in changes {
            document.set(path, value).unwrap();
        }
        let problems = Scenario::from_document(&document, &Registry::default()).err().unwrap();
        let problem = problems.iter().find(|problem| problem.message().contains("zzzzzzzz"));
        let text = problem
            .unwrap_or_else(|| panic!("{place:?} takes any key with {changes:?}"))
            .to_string();
        text.split("choose from")
            .nth(1)
            .unwrap_or_default()
            .split('`')
            .skip(1)
            .step_by(2)
            .map(String::from)
            .collect()
    }

    #[test]
    fn the_schema_has_just_the_keys_that_the_loader_reads() {
        let (registry, format) = (Registry::default(), Format::of(&Registry::default()));
        let schema = format.json_schema();
        let actions = format.definitions["ActionName"]["oneOf"].as_array().unwrap();
        for place in format.sections.iter().map(|section| section.place).collect::<BTreeSet<_>>() {
            let cases: Vec<_> = match place {
                ["frameworks" | "traces", ..] => registry
                    .models()
                    .map(|model| ("frameworks.x.kind", model.name.clone()))
                    .collect(),
                ["sorters" | "policies", _] => continue,
                ["schedulers", _] => registry
                    .schedulers()
                    .map(|kind| ("schedulers.x.kind", kind.name.clone()))
                    .collect(),
                ["events", _] => actions
                    .iter()
                    .map(|action| ("events.0.action", action["const"].to_string()))
                    .collect(),
                ["agents", _] => vec![("seed", "1".into()), ("agents.x.path", "none.csv".into())],
                _ => vec![("seed", "1".into())],
            };
            let mut read: BTreeSet<String> =
                cases.into_iter().flat_map(|case| keys_read(place, &[case])).collect();
            read.extend(place.is_empty().then(|| "include".into()));
            let table = place.iter().fold(&schema, |parent, step| match *step {
                Section::ITEM => &parent["items"],
                Section::NAME => &parent["additionalProperties"],
                key => &parent["properties"][key],
            });
            let described: BTreeSet<String> =
                table["properties"].as_object().unwrap().keys().cloned().collect();
            let odd: Vec<_> = read.symmetric_difference(&described).collect();
            assert!(
                odd.is_empty(),
                "{odd:?} in {place:?} are either not read or not listed in sections.rs"
            );
        }
    }
}
