//! Writes CSV quickly: fields go straight into a buffer, and the first failure is kept for the end.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::csv_text;
use crate::engine::Time;
use crate::input::Problem;

const BUFFER_BYTES: usize = 1 << 16;
/// Averages are written with this many decimals, which drops the noise of their arithmetic.
const DECIMALS: u32 = 12;

/// Fields of a row, each with a comma after it.
#[derive(Clone, Debug, Default)]
pub struct Fields(Vec<u8>);

impl Fields {
    pub fn of_text(text: &str) -> Self {
        let mut fields = Self::default();
        fields.text(text);
        fields
    }

    #[inline]
    pub fn fields(&mut self, fields: &Self) -> &mut Self {
        self.0.extend_from_slice(&fields.0);
        self
    }

    /// For the program's own words, which need no quotes.
    #[inline]
    pub fn word(&mut self, word: &str) -> &mut Self {
        self.0.extend_from_slice(word.as_bytes());
        self.empty()
    }

    #[inline]
    pub fn empty(&mut self) -> &mut Self {
        self.0.push(b',');
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        let text = csv_text(text);
        // Spreadsheets of some countries would split at a semicolon.
        if text.contains([',', ';', '"', '\n', '\r', '\t']) {
            self.word(&format!("\"{}\"", text.replace('"', "\"\"")))
        } else {
            self.word(&text)
        }
    }

    #[inline]
    pub fn count(&mut self, count: impl Into<u64>) -> &mut Self {
        self.word(itoa::Buffer::new().format(count.into()))
    }

    #[inline]
    pub fn time(&mut self, time: Time) -> &mut Self {
        self.decimal::<6>(time.as_micros())
    }

    /// `units` over ten to the power of `PLACES`, exactly and with no trailing zeros.
    #[inline]
    pub fn decimal<const PLACES: u32>(&mut self, units: u64) -> &mut Self {
        let whole = const { 10u64.pow(PLACES) };
        let mut buffer = itoa::Buffer::new();
        match units / whole {
            digit @ 0..10 => self.0.push(b'0' + digit as u8),
            more => self.0.extend_from_slice(buffer.format(more).as_bytes()),
        }
        if !units.is_multiple_of(whole) {
            // The leading 1 keeps the fraction's zeros, and gives its place to the point.
            let point = self.0.len();
            self.0.extend_from_slice(buffer.format(whole + units % whole).as_bytes());
            self.0[point] = b'.';
            while self.0.pop_if(|digit| *digit == b'0').is_some() {}
        }
        self.empty()
    }

    pub fn number(&mut self, number: f64) -> &mut Self {
        // Larger numbers get fewer decimals, so that none shows more digits than it has.
        match number {
            0.0..1e2 => self.rounded::<DECIMALS>(number),
            1e2..1e5 => self.rounded::<9>(number),
            1e5..1e9 => self.rounded::<6>(number),
            1e9..1e12 => self.rounded::<3>(number),
            _ if number.is_finite() => self.word(&number.to_string()),
            _ => self.empty(),
        }
    }

    fn rounded<const PLACES: u32>(&mut self, number: f64) -> &mut Self {
        self.decimal::<PLACES>((number * const { 10u64.pow(PLACES) } as f64 + 0.5) as u64)
    }

    /// An empty field for `None`.
    #[inline]
    pub fn maybe<T>(
        &mut self,
        value: Option<T>,
        write: impl FnOnce(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        match value {
            Some(value) => write(self, value),
            None => self.empty(),
        }
    }
}

/// A CSV file in the making.
#[derive(Debug)]
pub struct Sheet {
    path: PathBuf,
    file: io::Result<File>,
    buffer: Fields,
}

impl Sheet {
    pub fn create<'a>(
        folder: &Path,
        name: &str,
        columns: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let path = folder.join(name);
        let mut sheet = Self { file: File::create(&path), path, buffer: Fields::default() };
        sheet.row(|row| columns.into_iter().fold(row, Fields::text));
        sheet
    }

    #[inline]
    pub fn row(&mut self, write: impl FnOnce(&mut Fields) -> &mut Fields) {
        write(&mut self.buffer);
        self.buffer.0.pop();
        self.buffer.0.push(b'\n');
        if self.buffer.0.len() >= BUFFER_BYTES {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if let Ok(file) = &mut self.file
            && let Err(error) = file.write_all(&self.buffer.0)
        {
            self.file = Err(error);
        }
        self.buffer.0.clear();
    }

    pub fn finish(mut self) -> Result<(), Problem> {
        self.flush();
        self.file.map(drop).map_err(|error| Problem::io("write", &self.path, &error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_short_exact_and_quoted_where_they_must_be() {
        let mut fields = Fields::default();
        fields.time(Time::from_micros(605_535_000)).time(Time::from_micros(1)).count(0u32);
        fields.number(0.1 + 0.2).number(100.0).number(f64::NAN).number(1e13);
        fields.text("a,\"b\"").text("=1");
        let expected = r#"605.535,0.000001,0,0.3,100,,10000000000000,"a,""b""",'=1,"#;
        assert_eq!(String::from_utf8(fields.0).unwrap(), expected);
    }
}
