//! A file's text, a line at a time.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use super::file::{BUFFER_BYTES, unreadable};
use super::{Encoding, Problem, Text};

/// The longest line of a table or a log, in bytes.
pub const LONGEST_LINE: usize = 1 << 20;

/// The lines of a file, one at a time. LF, CRLF and a bare CR each end one.
pub struct Lines {
    text: BufReader<Text>,
    path: PathBuf,
    bytes: Vec<u8>,
    number: usize,
    after_return: bool,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self, Problem> {
        Self::open_as(path, None)
    }

    /// The same in the encoding that the user has named, if any.
    pub fn open_as(path: &Path, encoding: Option<Encoding>) -> Result<Self, Problem> {
        let text = BufReader::with_capacity(BUFFER_BYTES, Text::open(path, encoding)?);
        let path = path.to_owned();
        Ok(Self { text, path, bytes: Vec::new(), number: 0, after_return: false })
    }

    /// The number of the line last read, from 1.
    pub fn number(&self) -> usize {
        self.number
    }

    /// A warning if the text so far may not be what was written.
    pub fn doubt(&self) -> Option<Problem> {
        self.text.get_ref().doubt().warning(&self.path)
    }

    /// The next line, without its end.
    pub fn next_line(&mut self) -> Result<Option<&str>, Problem> {
        self.bytes.clear();
        loop {
            let block = self.text.fill_buf().map_err(|error| unreadable(&self.path, &error))?;
            if block.is_empty() {
                if self.bytes.is_empty() {
                    return Ok(None);
                }
                break;
            }
            if std::mem::take(&mut self.after_return) && block[0] == b'\n' {
                self.text.consume(1);
                continue;
            }
            let end = block.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            self.bytes.extend_from_slice(&block[..end.unwrap_or(block.len())]);
            self.after_return = end.is_some_and(|end| block[end] == b'\r');
            let used = end.map_or(block.len(), |end| end + 1);
            self.text.consume(used);
            if self.bytes.len() > LONGEST_LINE {
                let problem = Problem::new("this line is longer than the limit of 1 MiB");
                let problem = problem.help("check that the file is text, with one record a line");
                return Err(problem.in_file(&self.path).at_line(self.number + 1));
            }
            if end.is_some() {
                break;
            }
        }
        self.number += 1;
        let line = str::from_utf8(&self.bytes).expect("a decoder gives UTF-8");
        // Files that were joined with `cat` have a mark at the start of each part.
        Ok(Some(line.strip_prefix('\u{feff}').unwrap_or(line)))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    fn lines_of(bytes: &[u8]) -> Result<Vec<String>, String> {
        Ok(read(bytes, None)?.0)
    }

    /// The lines, and the warning about them or else nothing.
    fn read(bytes: &[u8], encoding: Option<&str>) -> Result<(Vec<String>, String), String> {
        let encoding = encoding.map(|name| name.parse().unwrap());
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(bytes).unwrap();
        let mut lines =
            Lines::open_as(file.path(), encoding).map_err(|problem| problem.to_string())?;
        let mut all = Vec::new();
        while let Some(line) = lines.next_line().map_err(|problem| problem.to_string())? {
            all.push(line.to_owned());
        }
        Ok((all, lines.doubt().map(|doubt| doubt.to_string()).unwrap_or_default()))
    }

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    fn zstd(bytes: &[u8]) -> Vec<u8> {
        compress_to_vec(bytes, CompressionLevel::Fastest)
    }

    #[test]
    fn every_encoding_and_line_end_gives_the_same_lines() {
        let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| -> Vec<u8> {
            text.encode_utf16().flat_map(order).collect()
        };
        let text = "ab é\n\nc\n";
        for bytes in [
            text.as_bytes().to_vec(),
            "\u{feff}ab é\r\n\r\nc".into(),
            "ab é\r\rc\r".into(),
            b"ab \xe9\n\r\nc".to_vec(),
            utf16("\u{feff}ab é\r\n\r\nc", u16::to_le_bytes),
            utf16("\u{feff}ab é\n\nc", u16::to_be_bytes),
            utf16(text, u16::to_le_bytes),
            gzip(&utf16(text, u16::to_be_bytes)),
            [gzip("ab é\n".as_bytes()), gzip(b"\nc")].concat(),
            [gzip(text.as_bytes()), vec![0; 512]].concat(),
            [gzip("ab é\n".as_bytes()), vec![0; 70_000], gzip(b"\nc"), vec![0]].concat(),
            [zstd("ab é\n".as_bytes()), b"\x50\x2a\x4d\x18\x01\0\0\0x".to_vec(), zstd(b"\nc")]
                .concat(),
        ] {
            assert_eq!(lines_of(&bytes).unwrap(), ["ab é", "", "c"], "{bytes:?}");
        }
    }

    #[test]
    fn text_may_be_cut_anywhere_into_members_or_frames() {
        for seed in 0..crate::testing::seed_count(20) {
            let mut draws = crate::engine::Stream::new(seed, &["members"]);
            let line = |_| "aé山😀".repeat(draws.below(5) as usize) + "z";
            let lines: Vec<_> = (0..40).map(line).collect();
            let text = format!("\u{feff}{}", lines.join("\r\n"));
            let bytes: Vec<_> = match draws.chance(0.5) {
                true => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                false => text.into(),
            };
            let pieces = bytes.chunks(50 + draws.below(300) as usize);
            let padded = |piece| [gzip(piece), vec![0; draws.below(3) as usize]].concat();
            let packed: [Vec<_>; 2] =
                [pieces.clone().flat_map(padded).collect(), pieces.flat_map(zstd).collect()];
            packed
                .iter()
                .for_each(|file| assert_eq!(lines_of(file).unwrap(), lines, "seed {seed}"));
        }
    }

    #[test]
    fn damaged_and_foreign_files_are_named() {
        let text = "some text\n".repeat(500);
        for packed in [gzip(text.as_bytes()), zstd(text.as_bytes())] {
            assert!(lines_of(&packed[..packed.len() - 6]).unwrap_err().contains("cut short"));
        }
        let with_garbage = [gzip(b"a"), vec![0; 9], b"not a gzip member".to_vec()].concat();
        assert!(lines_of(&with_garbage).unwrap_err().contains("damaged"));
        assert!(lines_of(b"BZh91AY&SY").unwrap_err().contains("bzip2"));
        assert!(lines_of(&gzip(&vec![b'x'; LONGEST_LINE + 1])).unwrap_err().contains("1 MiB"));
    }

    /// A frame as RFC 8878 lays it out, with this window and blocks of 128 KiB of line ends.
    fn zstd_with_window(log: u8, blocks: usize, last: &[u8]) -> Vec<u8> {
        let header = vec![0x28, 0xb5, 0x2f, 0xfd, 0, (log - 10) << 3];
        let last_header = vec![(last.len() as u8) << 3 | 1, 0, 0];
        [header, [0x02, 0, 0x10, b'\n'].repeat(blocks), last_header, last.to_vec()].concat()
    }

    #[test]
    fn a_long_zstd_window_is_refused_only_when_data_would_fill_it() {
        for log in [27, 30, 31] {
            assert_eq!(lines_of(&zstd_with_window(log, 0, b"a\nb")).unwrap(), ["a", "b"]);
        }
        let refusal = lines_of(&zstd_with_window(30, 1030, b"a")).unwrap_err();
        assert!(refusal.contains("window") && !refusal.contains("damaged"), "{refusal}");
    }

    #[test]
    fn a_legacy_encoding_is_read_and_named() {
        for (label, names) in [
            ("Shift_JIS", &["山田", "佐藤"][..]),
            ("Shift_JIS", &["山田太郎", "高橋", "データ解析"]),
            ("EUC-KR", &["김철수", "이영희"]),
            ("GBK", &["张三", "李四"]),
            ("windows-1251", &["Иванов", "Петрова"]),
            ("windows-1252", &["José"]),
            ("windows-1252", &["Müller", "Größe"]),
            ("windows-1252", &["Søren", "Åsa"]),
            ("windows-1252", &["Peña", "Hélène"]),
            ("windows-1252", &["Zoë", "François", "João"]),
            ("windows-1252", &["1\u{a0}234", "5 €", "a – b"]),
        ] {
            // The first name stands at the start, across two blocks, and deep in the file.
            for above in [0, BUFFER_BYTES - 4, 5 * BUFFER_BYTES] {
                let text = format!("{}\n1,{}", "x".repeat(above), names.join("\n1,"));
                let encoding = encoding_rs::Encoding::for_label(label.as_bytes()).unwrap();
                let (lines, doubt) = read(&encoding.encode(&text).0, None).unwrap();
                assert!(doubt.contains(label), "{names:?}: {doubt}");
                assert!(lines.join("\n") == text, "{:?}", &lines[1..]);
                assert_eq!(read(text.as_bytes(), None).unwrap(), (lines, String::new()));
            }
        }
    }

    #[test]
    fn a_named_encoding_overrules_the_detector() {
        assert_eq!(
            read(b"Wa\xb3\xeasa", Some("cp1250")).unwrap(),
            (vec!["Wałęsa".into()], "".into())
        );
        assert_eq!(read("é".as_bytes(), Some("latin1")).unwrap().0, ["Ã©"]);
        let (_, doubt) = read(b"1,2,Jos\xe9,b", Some("utf-8")).unwrap();
        assert!(doubt.contains("`Jos\u{fffd}`") && doubt.contains("UTF-8"), "{doubt}");
        assert!("klingon".parse::<Encoding>().is_err());
    }
}
