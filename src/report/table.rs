//! Rows of text and numbers: the data of a figure, or a table of the report.

use crate::results::csv_text;

/// So many hide the rounding errors of averaging.
const DIGITS: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Text(String),
    Number(f64),
    Missing,
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<Option<f64>> for Value {
    fn from(number: Option<f64>) -> Self {
        number.map_or(Self::Missing, Self::Number)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    pub fn new(columns: &[&str]) -> Self {
        Self {
            columns: columns.iter().map(|column| (*column).to_owned()).collect(),
            rows: Vec::new(),
        }
    }

    pub fn push(&mut self, row: impl Into<Vec<Value>>) {
        self.rows.push(row.into());
    }

    pub fn to_csv(&self) -> String {
        let bytes = self.write().expect("each row fills the columns, and memory takes any bytes");
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn write(&self) -> Result<Vec<u8>, csv::Error> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(self.columns.iter().map(|column| csv_text(column).into_owned()))?;
        for row in &self.rows {
            writer.write_record(row.iter().map(|value| match value {
                Value::Text(text) => csv_text(text).into_owned(),
                Value::Number(number) => crate::sweep::rounded(*number, DIGITS).to_string(),
                Value::Missing => String::new(),
            }))?;
        }
        writer.into_inner().map_err(|error| error.into_error().into())
    }
}
