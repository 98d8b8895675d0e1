//! The one place where bytes become text. `chardetng` tells the encoding, and `encoding_rs` decodes.

use std::io::{self, Cursor, Read};
use std::path::Path;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use schemars::JsonSchema;
use serde::Deserialize;

use super::file::{BUFFER_BYTES, Bytes, unpack, unreadable};
use super::{Problem, excerpt};

/// The detector is slow, so it sees only about this much of the lines that are not ASCII.
const DETECTED_BYTES: usize = 1 << 14;

/// The name of an encoding, such as "utf-8", "windows-1252" or "shift_jis".
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
pub struct Encoding(&'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = encoding_rs::Encoding::for_label_no_replacement(name.as_bytes());
        known.map(Self).ok_or_else(|| {
            format!(
                "there is no encoding `{}`; use a name of the Encoding Standard, such as `utf-8`, `windows-1252`, `shift_jis` or `gbk`",
                excerpt(name)
            )
        })
    }
}

impl TryFrom<String> for Encoding {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

/// Why a text may not be what was written. It is shared, since parsers keep their readers.
#[derive(Clone, Default)]
pub struct Doubt(Arc<OnceLock<String>>);

impl Doubt {
    pub fn warning(&self, path: &Path) -> Option<Problem> {
        let help = "if that is wrong, save the file as UTF-8; a trace or a machine table also takes a name, as in `encoding = \"shift_jis\"` (`--encoding`)";
        Some(Problem::new(self.0.get()?).help(help).in_file(path).warning())
    }
}

/// A stream of UTF-8 without a byte-order mark, from bytes in any one encoding.
pub struct Text {
    /// Decoded once the encoding is known.
    rest: Bytes,
    /// Unknown while all is ASCII, which every encoding that can be detected reads alike.
    encoding: Option<&'static encoding_rs::Encoding>,
    ascii_block: Cursor<Vec<u8>>,
    is_detected: bool,
    doubt: Doubt,
}

impl Text {
    /// The text of a file, which may be compressed.
    pub fn open(path: &Path, named: Option<Encoding>) -> Result<Self, Problem> {
        Self::new(unpack(path)?, named).map_err(|error| unreadable(path, &error))
    }

    /// A byte-order mark settles the encoding, else the user's word does, else the detector.
    pub(super) fn new(rest: Bytes, named: Option<Encoding>) -> io::Result<Self> {
        let (ascii_block, doubt) = Default::default();
        let mut text = Self { rest, encoding: None, ascii_block, is_detected: false, doubt };
        let start = text.take_block()?;
        let marked = encoding_rs::Encoding::for_bom(&start).map(|(encoding, _)| encoding);
        // The detector does not know UTF-16, which `iconv` writes without a mark.
        let wide = match start[..] {
            [1..=255, 0, ..] => Some(UTF_16LE),
            [0, 1..=255, ..] => Some(UTF_16BE),
            _ => None,
        };
        match marked.or(named.map(|named| named.0)).or(wide) {
            Some(encoding) => text.decode_from(start, encoding),
            None => text.examine(start)?,
        }
        Ok(text)
    }

    pub fn doubt(&self) -> Doubt {
        self.doubt.clone()
    }

    fn take_block(&mut self) -> io::Result<Vec<u8>> {
        let mut block = Vec::with_capacity(BUFFER_BYTES);
        self.rest.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut block)?;
        Ok(block)
    }

    /// Lets a block of ASCII pass, and detects the encoding at the first that is not.
    fn examine(&mut self, mut block: Vec<u8>) -> io::Result<()> {
        if block.is_ascii() {
            self.ascii_block = Cursor::new(block);
            return Ok(());
        }
        block.extend(self.take_block()?);
        let (mut detector, mut seen) = (EncodingDetector::new(Iso2022JpDetection::Deny), 0);
        let lines = block.split_inclusive(|byte| matches!(byte, b'\n' | b'\r'));
        for line in lines.filter(|line| !line.is_ascii()) {
            if seen < DETECTED_BYTES {
                detector.feed(line, false);
                seen += line.len();
            }
        }
        detector.feed(&[], block.len() < 2 * BUFFER_BYTES);
        // A few names cannot tell the Latin code pages apart. A Western domain picks Windows-1252.
        self.decode_from(block, detector.guess(Some(b"fr"), Utf8Detection::Allow));
        self.is_detected = true;
        Ok(())
    }

    fn decode_from(&mut self, block: Vec<u8>, encoding: &'static encoding_rs::Encoding) {
        let bytes =
            Cursor::new(block).chain(std::mem::replace(&mut self.rest, Box::new(io::empty())));
        let mut decoder = DecodeReaderBytesBuilder::new();
        self.rest = Box::new(decoder.encoding(Some(encoding)).bom_sniffing(false).build(bytes));
        self.encoding = Some(encoding);
    }

    /// Notes the first word that rests on the detector's guess, or that could not be decoded.
    fn note_doubt(&self, decoded: &[u8], encoding: &'static encoding_rs::Encoding) {
        let is_guess = self.is_detected && encoding != UTF_8;
        let Some(text) = decoded.utf8_chunks().next().map(|chunk| chunk.valid()) else {
            return;
        };
        let is_doubtful =
            |text: &str| if is_guess { !text.is_ascii() } else { text.contains('\u{fffd}') };
        if !is_doubtful(text) {
            return;
        }
        let mut words = text.split(|letter: char| letter.is_ascii() && !letter.is_alphanumeric());
        let word = excerpt(words.find(|word| is_doubtful(word)).unwrap_or_default());
        let name = encoding.name();
        self.doubt.0.get_or_init(|| match is_guess {
            true => format!("this file is not UTF-8, and is read as {name}, which gives `{word}`"),
            false => format!("this file is read as {name}, but some of it is not, as in `{word}`"),
        });
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let is_spent = self.ascii_block.position() == self.ascii_block.get_ref().len() as u64;
        if self.encoding.is_none() && is_spent {
            let block = self.take_block()?;
            self.examine(block)?;
        }
        let Some(encoding) = self.encoding else {
            return self.ascii_block.read(buffer);
        };
        let count = self.rest.read(buffer)?;
        if self.doubt.0.get().is_none() {
            self.note_doubt(&buffer[..count], encoding);
        }
        Ok(count)
    }
}
