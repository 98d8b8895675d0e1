//! The bytes of a file, unpacked if it is compressed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use flate2::bufread::GzDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use sha2::{Digest, Sha256};

use super::Problem;

pub(super) const BUFFER_BYTES: usize = 1 << 16;
const ZSTD_BLOCK_BYTES: usize = 1 << 17;
const ZSTD_WINDOW_BYTES_MAX: usize = 128 << 20;

const PARQUET_START: &[u8] = b"PAR1\x15";

pub(super) type Bytes = Box<dyn Read + Send>;

/// What a file is that starts with these bytes at this offset, and what to do about it.
const NOT_TEXT: &[(usize, &[u8], &str, &str)] = &[
    (
        4,
        b"1AY&SY",
        "compressed with bzip2",
        "unpack it with `bunzip2`; gzip and zstd are read as they are",
    ),
    (
        0,
        b"\xfd7zXZ",
        "compressed with xz",
        "unpack it with `unxz`; gzip and zstd are read as they are",
    ),
    (
        0,
        b"PK\x03\x04",
        "a zip archive or a workbook",
        "unpack the archive, or save the sheet as CSV",
    ),
    (0, b"\xd0\xcf\x11\xe0", "a workbook", "save the sheet as CSV"),
    (0, PARQUET_START, "a Parquet file inside a compressed one", "unpack it"),
    (257, b"ustar", "a tar archive", "unpack it with `tar xf`, and name the file inside"),
    (0, b"\xff\xfe\0\0", "UTF-32 text", "save it as UTF-8"),
    (0, b"\0\0\xfe\xff", "UTF-32 text", "save it as UTF-8"),
];

/// The bytes of a file that should hold text, unpacked from gzip or zstd. Parquet arrives as CSV.
pub(super) fn unpack(path: &Path) -> Result<Bytes, Problem> {
    let failed = |error| unreadable(path, &error);
    let (start, bytes) = peek(Box::new(open_file(path)?)).map_err(failed)?;
    let (start, bytes) = match start[..] {
        [0x1f, 0x8b, ..] => {
            let member = GzDecoder::new(BufReader::with_capacity(BUFFER_BYTES, bytes));
            peek(Box::new(GzipMembers(Some(member)))).map_err(failed)?
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            let frames = ZstdFrames { source: BufReader::new(bytes), frame: None, held: 0 };
            peek(Box::new(frames)).map_err(failed)?
        }
        _ if start.starts_with(PARQUET_START) => {
            return parquet_as_text(open_file(path)?).map_err(|problem| problem.in_file(path));
        }
        _ => (start, bytes),
    };
    for (offset, magic, kind, remedy) in NOT_TEXT {
        if start.get(*offset..).is_some_and(|rest| rest.starts_with(magic)) {
            return Err(Problem::new(format!("this file is {kind}")).help(*remedy).in_file(path));
        }
    }
    Ok(bytes)
}

#[cfg(feature = "parquet")]
fn parquet_as_text(file: File) -> Result<Bytes, Problem> {
    Ok(Box::new(super::parquet::Table::open(file)?))
}

#[cfg(not(feature = "parquet"))]
fn parquet_as_text(_: File) -> Result<Bytes, Problem> {
    Err(Problem::new("this is a Parquet file, and this offersim was built without Parquet")
        .help("build it with the Cargo feature `parquet`, or export the table as CSV"))
}

/// The size of a file as it is stored, and its SHA-256 digest in hexadecimal.
pub fn fingerprint(path: &Path) -> Result<(u64, String), Problem> {
    let mut file = BufReader::with_capacity(BUFFER_BYTES, open_file(path)?);
    let (mut size, mut digest) = (0, Sha256::new());
    loop {
        let block = file.fill_buf().map_err(|error| unreadable(path, &error))?;
        let length = block.len();
        if length == 0 {
            return Ok((
                size,
                digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect(),
            ));
        }
        digest.update(block);
        size += length as u64;
        file.consume(length);
    }
}

/// Says why a file could not be opened or read to its end.
pub fn unreadable(path: &Path, error: &io::Error) -> Problem {
    use io::ErrorKind::{InvalidData, InvalidInput, NotFound, UnexpectedEof};
    let problem = match error.kind() {
        NotFound => Problem::new("there is no such file"),
        InvalidData | InvalidInput | UnexpectedEof => {
            Problem::new(format!("this compressed file is damaged or cut short: {error}"))
                .help("copy or download it again")
        }
        _ => Problem::new(format!("cannot read this file: {error}")),
    };
    problem.in_file(path)
}

/// Files are opened more than once, so a pipe would silently lose its start.
fn open_file(path: &Path) -> Result<File, Problem> {
    let failed = |error| unreadable(path, &error);
    if !path.metadata().map_err(failed)?.is_file() {
        let problem = Problem::new("this is a folder, a pipe or a device, not a file");
        return Err(problem.help("save the data to a file, and name that").in_file(path));
    }
    File::open(path).map_err(failed)
}

/// The first bytes, and the whole stream again.
fn peek(mut bytes: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let mut start = Vec::new();
    bytes.by_ref().take(512).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}

/// All members of a gzip file. Tapes and `dd` pad them with zeros, which the library refuses.
struct GzipMembers(Option<GzDecoder<BufReader<Bytes>>>);

impl Read for GzipMembers {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut member) = self.0.take() {
            let outcome = member.read(buffer);
            if !matches!(outcome, Ok(0)) || buffer.is_empty() {
                self.0 = Some(member);
                return outcome;
            }
            let mut rest = member.into_inner();
            while rest.fill_buf()?.first() == Some(&0) {
                rest.consume(1);
            }
            if !rest.fill_buf()?.is_empty() {
                self.0 = Some(GzDecoder::new(rest));
            }
        }
        Ok(0)
    }
}

/// All frames of a zstd file, with their checksums verified. The library reads only one.
struct ZstdFrames {
    source: BufReader<Bytes>,
    frame: Option<Box<FrameDecoder>>,
    /// The bytes unpacked since the frame last gave any out. It holds back a whole window.
    held: usize,
}

impl Read for ZstdFrames {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged = |why: String| io::Error::new(io::ErrorKind::InvalidData, why);
        loop {
            match &mut self.frame {
                Some(frame) if frame.can_collect() > 0 => {
                    self.held = 0;
                    return frame.read(buffer);
                }
                Some(_) if self.held > ZSTD_WINDOW_BYTES_MAX => {
                    return Err(io::Error::other(format!(
                        "zstd packed it with a window above the limit of {} MiB; unpack it with `zstd -d --long=31`",
                        ZSTD_WINDOW_BYTES_MAX >> 20
                    )));
                }
                Some(frame) if !frame.is_finished() => {
                    self.held += ZSTD_BLOCK_BYTES;
                    let step = BlockDecodingStrategy::UptoBytes(ZSTD_BLOCK_BYTES);
                    frame
                        .decode_blocks(&mut self.source, step)
                        .map_err(|error| damaged(error.to_string()))?;
                }
                Some(frame) => {
                    let stated = frame.get_checksum_from_data();
                    if stated.is_some() && stated != frame.get_calculated_checksum() {
                        return Err(damaged("wrong checksum".into()));
                    }
                    self.frame = None;
                }
                None if self.source.fill_buf()?.is_empty() => return Ok(0),
                None => {
                    let mut frame = Box::new(FrameDecoder::new());
                    // The window that a frame declares costs nothing until its data fills it.
                    frame.set_max_window_size(u64::MAX);
                    match frame.init(&mut self.source) {
                        Ok(()) => self.frame = Some(frame),
                        Err(FrameDecoderError::ReadFrameHeaderError(
                            ReadFrameHeaderError::SkipFrame { length, .. },
                        )) => {
                            io::copy(
                                &mut self.source.by_ref().take(length.into()),
                                &mut io::sink(),
                            )?;
                        }
                        Err(error) => return Err(damaged(error.to_string())),
                    }
                }
            }
        }
    }
}
