//! The columns of a trace that its jobs carry into the run, for models and schedulers to read.

use std::sync::Arc;

use super::pack::{Pack, Unpacker};

/// The column that every scheduler without offers gets, if the trace has it.
pub const USER: &str = "user";
/// What a value takes besides its text, on x86-64.
const VALUE_BYTES: u64 = 64;

/// A field's value, with a whole number as it was before a spreadsheet gave it decimals. Published
/// traces write -1 or nothing for what they do not know.
pub fn known_value(field: &str) -> Option<&str> {
    let whole = field.strip_suffix(".0").or_else(|| field.strip_suffix(",0"));
    let value = whole.filter(|whole| whole.parse::<i64>().is_ok()).unwrap_or(field);
    Some(value).filter(|value| !matches!(*value, "" | "-1"))
}

/// A row's fields in the kept columns, in the order of their names.
#[derive(Clone, Debug, Default)]
pub struct KeptFields(pub Vec<String>);

impl KeptFields {
    pub fn pack(&self, bytes: &mut Vec<u8>) {
        bytes.put_whole(self.0.len() as u64);
        self.0.iter().for_each(|field| bytes.put_text(field));
    }

    pub fn unpack(record: &mut Unpacker<'_>) -> Self {
        Self((0..record.whole()).map(|_| record.text()).collect())
    }
}

/// The names and values of those kept columns in which a job has a value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobColumns(Box<[(Arc<str>, Box<str>)]>);

impl JobColumns {
    pub fn new(names: &[Arc<str>], fields: &KeptFields) -> Self {
        let pairs = names.iter().zip(&fields.0);
        Self(pairs.filter_map(|(name, it)| Some((name.clone(), known_value(it)?.into()))).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    /// What they count against the memory budget.
    pub fn bytes(&self) -> u64 {
        self.iter().map(|(_, value)| VALUE_BYTES + value.len() as u64).sum()
    }
}
