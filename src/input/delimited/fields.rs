//! Splitting a line into fields.

use csv_core::ReadFieldResult;

/// Stands for any run of spaces and tabs.
pub(super) const BLANKS: u8 = b' ';

/// The fields of one row, unquoted and trimmed. Its buffers are reused from row to row.
#[derive(Debug)]
pub struct Fields {
    delimiter: u8,
    text: String,
    bounds: Vec<(usize, usize)>,
    /// Built for the first line with quotes, as that takes long and most files have none.
    parser: Option<Box<csv_core::Reader>>,
}

impl Fields {
    pub(super) fn new(delimiter: u8) -> Self {
        Self { delimiter, text: String::new(), bounds: Vec::new(), parser: None }
    }

    pub fn len(&self) -> usize {
        self.bounds.len()
    }

    /// How many fields there are without the empty ones at the end, if at least `least` remain.
    pub fn len_down_to(&self, least: usize) -> usize {
        let mut count = self.len();
        while count > least && self.get(count - 1).is_empty() {
            count -= 1;
        }
        count
    }

    /// The field at this position; empty if there is none.
    pub fn get(&self, position: usize) -> &str {
        let Some(&(start, end)) = self.bounds.get(position) else {
            return "";
        };
        let field = &self.text[start..end];
        match field.as_bytes() {
            [33..=126, .., 33..=126] | [33..=126] | [] => field,
            _ => field.trim_matches(|letter: char| letter.is_whitespace() || letter == '\0'),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|position| self.get(position))
    }

    /// Whether the field is a number in any style.
    pub fn is_number(&self, position: usize) -> bool {
        super::number::is_number(self.get(position))
    }

    /// Whether runs of blanks separate the fields.
    pub fn is_blank_separated(&self) -> bool {
        self.delimiter == BLANKS
    }

    /// Takes a new line. False means that it ends inside quotes.
    pub(super) fn split(&mut self, line: &str) -> bool {
        self.text.clear();
        self.bounds.clear();
        // Slurm quotes nothing, so a stray quote in a job's name must not swallow the bars after it.
        let has_quotes = match self.delimiter {
            BLANKS => false,
            b'|' => line.starts_with('"'),
            _ => line.contains('"'),
        };
        if has_quotes {
            let is_closed = self.split_quoted(line);
            if is_closed || self.delimiter != b'|' {
                return is_closed;
            }
            self.text.clear();
            self.bounds.clear();
        }
        self.text.push_str(line);
        let (is_blanks, mut start) = (self.delimiter == BLANKS, 0);
        for (index, byte) in line.bytes().chain([self.delimiter]).enumerate() {
            if byte == self.delimiter || (is_blanks && byte == b'\t') {
                if !is_blanks || index > start {
                    self.bounds.push((start, index));
                }
                start = index + 1;
            }
        }
        true
    }

    fn split_quoted(&mut self, line: &str) -> bool {
        let parser = self.parser.get_or_insert_with(|| {
            Box::new(csv_core::ReaderBuilder::new().delimiter(self.delimiter).build())
        });
        parser.reset();
        let line = [line, "\n"].concat();
        let (mut rest, mut unquoted, mut end) = (line.as_bytes(), vec![0; line.len()], 0);
        let is_closed = loop {
            // People type a space after the delimiter, which would make the quote a part of the field.
            while let [b' ', after @ ..] = rest {
                rest = after;
            }
            let (outcome, read, written) = parser.read_field(rest, &mut unquoted[end..]);
            self.bounds.push((end, end + written));
            (rest, end) = (&rest[read..], end + written);
            match outcome {
                ReadFieldResult::Field { record_end: false } => {}
                outcome => break matches!(outcome, ReadFieldResult::Field { .. }),
            }
        };
        self.text.push_str(str::from_utf8(&unquoted[..end]).expect("only ASCII is taken out"));
        is_closed
    }
}
