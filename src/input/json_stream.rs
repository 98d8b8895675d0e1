//! Large JSON files, read without holding their text.

use std::io::{self, BufReader, Read};
use std::path::Path;

use serde::de::DeserializeSeed;
use serde_json::de::IoRead;
use serde_json::error::Category;

use super::text::Doubt;
use super::{Encoding, Problem, Text, unreadable};

/// The longest string or number, in bytes. A parser holds each one whole.
const LONGEST_TOKEN: usize = 16 << 20;

/// A stream of JSON values from one file.
pub struct JsonStream<'a> {
    parser: serde_json::Deserializer<IoRead<BufReader<TokenLimit>>>,
    path: &'a Path,
    doubt: Doubt,
}

impl<'a> JsonStream<'a> {
    pub fn open(path: &'a Path) -> Result<Self, Problem> {
        Self::open_as(path, None)
    }

    /// The same in the encoding that the user has named, if any.
    pub fn open_as(path: &'a Path, encoding: Option<Encoding>) -> Result<Self, Problem> {
        let text = Text::open(path, encoding)?;
        let doubt = text.doubt();
        let limited = TokenLimit { text, length: 0, in_string: false, is_escaped: false };
        Ok(Self {
            parser: serde_json::Deserializer::from_reader(BufReader::new(limited)),
            path,
            doubt,
        })
    }

    /// A warning if the text so far may not be what was written.
    pub fn doubt(&self) -> Option<Problem> {
        self.doubt.warning(self.path)
    }

    /// The next value. `kind` says what the file should be, as in "a Batsim workload".
    pub fn read<'de, S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
        kind: &str,
    ) -> Result<S::Value, Problem> {
        seed.deserialize(&mut self.parser).map_err(|error| self.explain(error, kind))
    }

    /// Whether nothing but blanks remains.
    pub fn is_at_end(&mut self) -> bool {
        self.parser.end().is_ok()
    }

    /// Insists that nothing but blanks remains.
    pub fn finish(mut self) -> Result<(), Problem> {
        self.parser.end().map_err(|error| self.explain(error, "one JSON value"))
    }

    fn explain(&self, error: serde_json::Error, kind: &str) -> Problem {
        let (line, column, text) = (error.line(), error.column(), error.to_string());
        let cause: String = text
            .rsplit_once(" at line ")
            .map_or(&*text, |(cause, _)| cause)
            .chars()
            .take(200)
            .collect();
        let problem = match error.classify() {
            Category::Io => return unreadable(self.path, &error.into()),
            Category::Eof => Problem::new("this file is empty, or its JSON is cut short").help("copy or download it again"),
            Category::Syntax => Problem::new(format!("this file is not JSON: {cause}, at column {column}"))
                .help("mend it there; JSON has double quotes, no comments, and no comma after a last item"),
            Category::Data => Problem::new(format!("this file is not {kind}: {cause}, at column {column}")),
        };
        problem.in_file(self.path).at_line(line.max(1))
    }
}

/// Fails on a token above the limit, which a small compressed file can hold.
struct TokenLimit {
    text: Text,
    length: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Read for TokenLimit {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        for byte in &buffer[..count] {
            self.length += 1;
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = self.in_string,
                b'"' => self.in_string = !self.in_string,
                b',' if !self.in_string => self.length = 0,
                _ => {}
            }
        }
        if self.length > LONGEST_TOKEN {
            return Err(io::Error::other("a value is longer than the limit of 16 MiB"));
        }
        Ok(count)
    }
}
