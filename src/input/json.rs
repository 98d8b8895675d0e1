//! Lenient access to JSON in the shapes that Mesos writes: versions differ, and people edit.

use serde_json::Value;

/// The items of a list; none if it is left out, as the v1 API does with empty ones.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The entries of an object; none if it is left out.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Text or a number as text, also inside the v1 API's `{"value": …}`; empty if absent.
pub fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().into(),
        Value::Number(number) => number
            .as_f64()
            .filter(|_| number.is_f64())
            .map_or_else(|| number.to_string(), |number| number.to_string()),
        Value::Bool(truth) => truth.to_string(),
        Value::Object(_) => text(&value["value"]),
        Value::Null | Value::Array(_) => String::new(),
    }
}

/// A finite number, in any of the forms of [`text`].
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| text(value).parse().ok()).filter(|number| number.is_finite())
}

/// The first of two spellings that is present.
pub fn either<'a>(first: &'a Value, second: &'a Value) -> &'a Value {
    if first.is_null() { second } else { first }
}
