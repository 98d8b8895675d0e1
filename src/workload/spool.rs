//! An external sort, so that memory does not follow the number of rows.
//!
//! Records gather in a batch of bounded size. A full batch is sorted and written to a temporary
//! file as a run, and readers merge the runs. Records of equal key keep their order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

use sha2::{Digest, Sha256};

use super::pack::{Pack, Unpacker};
use crate::input::Problem;

const BATCH_BYTES: usize = 4 << 20;
const BLOCK_BYTES: usize = 8 << 10;
/// More runs than this are merged into fewer before anyone reads, to bound a reader's blocks.
const MOST_RUNS: usize = 64;

pub type Key = (u64, u64);

/// A key that brings together the records of one name.
pub fn key_of(name: &str) -> Key {
    let digest = Sha256::digest(name);
    let word = |bytes: &[u8]| bytes.iter().fold(0, |word, byte| word << 8 | u64::from(*byte));
    (word(&digest[..8]), word(&digest[8..16]))
}

/// Takes records in any order.
pub struct Sorter {
    batch_bytes: usize,
    records: Vec<u8>,
    /// Each record's key, start and end.
    index: Vec<(Key, u32, u32)>,
    output: Option<Output>,
}

/// Records in order of their keys, for any number of readers.
#[derive(Clone, Debug)]
pub struct Spool {
    store: Arc<Store>,
    /// Where each run ends.
    ends: Vec<u64>,
}

#[derive(Debug)]
enum Store {
    Memory(Vec<u8>),
    /// It has no name, so it goes when the process does.
    File(Mutex<File>),
}

struct Output {
    file: BufWriter<File>,
    ends: Vec<u64>,
    last: Key,
    header: Vec<u8>,
}

fn failed(error: io::Error) -> Problem {
    Problem::io("sort a large trace in", std::env::temp_dir(), &error)
        .help("set TMPDIR to a folder with more room")
}

impl Sorter {
    pub fn new() -> Self {
        Self::with_batch(BATCH_BYTES)
    }

    fn with_batch(batch_bytes: usize) -> Self {
        Self { batch_bytes, records: Vec::new(), index: Vec::new(), output: None }
    }

    /// Adds the record that `write` appends.
    pub fn push(&mut self, key: Key, write: impl FnOnce(&mut Vec<u8>)) -> Result<(), Problem> {
        let start = self.records.len();
        write(&mut self.records);
        self.index.push((key, start as u32, self.records.len() as u32));
        if self.records.len() + size_of_val(&self.index[..]) >= self.batch_bytes {
            self.spill().map_err(failed)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Spool, Problem> {
        if self.output.is_none() {
            let mut bytes = Vec::new();
            self.index.sort_unstable();
            for (key, start, end) in self.index {
                put_header(&mut bytes, key, (end - start) as usize);
                bytes.extend_from_slice(&self.records[start as usize..end as usize]);
            }
            return Ok(Spool {
                ends: vec![bytes.len() as u64],
                store: Arc::new(Store::Memory(bytes)),
            });
        }
        self.spill().map_err(failed)?;
        let mut spool = self
            .output
            .take()
            .map_or_else(Output::new, Ok)
            .and_then(Output::finish)
            .map_err(failed)?;
        while spool.ends.len() > MOST_RUNS {
            spool = spool.merge_groups().map_err(failed)?;
        }
        Ok(spool)
    }

    fn spill(&mut self) -> io::Result<()> {
        let mut output = self.output.take().map_or_else(Output::new, Ok)?;
        self.index.sort_unstable();
        for (key, start, end) in self.index.drain(..) {
            output.write(key, &self.records[start as usize..end as usize])?;
        }
        self.records.clear();
        self.output = Some(output);
        Ok(())
    }
}

impl Output {
    fn new() -> io::Result<Self> {
        let file = BufWriter::with_capacity(1 << 16, tempfile::tempfile()?);
        Ok(Self { file, ends: vec![0], last: (0, 0), header: Vec::new() })
    }

    /// A key below the last one starts a new run, so input that is in order makes only one.
    fn write(&mut self, key: Key, record: &[u8]) -> io::Result<()> {
        if key < std::mem::replace(&mut self.last, key) {
            self.ends.extend_from_within(self.ends.len() - 1..);
        }
        self.header.clear();
        put_header(&mut self.header, key, record.len());
        let run = self.ends.len() - 1;
        self.ends[run] += (self.header.len() + record.len()) as u64;
        self.file.write_all(&self.header)?;
        self.file.write_all(record)
    }

    fn finish(self) -> io::Result<Spool> {
        let file = self.file.into_inner().map_err(io::IntoInnerError::into_error)?;
        Ok(Spool { store: Arc::new(Store::File(Mutex::new(file))), ends: self.ends })
    }
}

impl Spool {
    pub fn reader(&self) -> Reader {
        self.reader_of(0..self.ends.len())
    }

    fn reader_of(&self, runs: std::ops::Range<usize>) -> Reader {
        let run = |index: usize| {
            let position = index.checked_sub(1).map_or(0, |before| self.ends[before]);
            let stretch = Stretch { store: self.store.clone(), position, end: self.ends[index] };
            Run { bytes: BufReader::with_capacity(BLOCK_BYTES, stretch), record: Vec::new() }
        };
        Reader {
            spent: (0..runs.len()).collect(),
            runs: runs.map(run).collect(),
            next: BinaryHeap::new(),
        }
    }

    fn merge_groups(self) -> io::Result<Self> {
        let mut output = Output::new()?;
        for first in (0..self.ends.len()).step_by(MOST_RUNS) {
            let mut reader = self.reader_of(first..self.ends.len().min(first + MOST_RUNS));
            while let Some((key, record)) = reader.try_next()? {
                output.write(key, record)?;
            }
        }
        output.finish()
    }
}

/// One pass over a spool.
pub struct Reader {
    runs: Vec<Run>,
    /// The runs whose next record is not yet loaded.
    spent: Vec<usize>,
    next: BinaryHeap<Reverse<(Key, usize)>>,
}

struct Run {
    bytes: BufReader<Stretch>,
    record: Vec<u8>,
}

impl Reader {
    pub fn next_record(&mut self) -> Result<Option<(Key, Unpacker<'_>)>, Problem> {
        Ok(self.try_next().map_err(failed)?.map(|(key, record)| (key, Unpacker(record))))
    }

    fn try_next(&mut self) -> io::Result<Option<(Key, &[u8])>> {
        while let Some(index) = self.spent.pop() {
            if let Some(key) = self.runs[index].load()? {
                self.next.push(Reverse((key, index)));
            }
        }
        let Some(Reverse((key, index))) = self.next.pop() else {
            return Ok(None);
        };
        self.spent.push(index);
        Ok(Some((key, &self.runs[index].record)))
    }
}

impl Run {
    fn load(&mut self) -> io::Result<Option<Key>> {
        let mut length = [0];
        if self.bytes.read(&mut length)? == 0 {
            return Ok(None);
        }
        self.record.resize(length[0].into(), 0);
        self.bytes.read_exact(&mut self.record)?;
        let mut header = Unpacker(&self.record);
        let (key, length) = ((header.whole(), header.whole()), header.whole());
        self.record.resize(length as usize, 0);
        self.bytes.read_exact(&mut self.record)?;
        Ok(Some(key))
    }
}

/// What is left of one run.
struct Stretch {
    store: Arc<Store>,
    position: u64,
    end: u64,
}

impl Read for Stretch {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (self.end - self.position).min(buffer.len() as u64) as usize;
        match &*self.store {
            Store::Memory(bytes) => {
                buffer[..count].copy_from_slice(&bytes[self.position as usize..][..count])
            }
            Store::File(file) => {
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                file.seek(SeekFrom::Start(self.position))?;
                file.read_exact(&mut buffer[..count])?;
            }
        }
        self.position += count as u64;
        Ok(count)
    }
}

/// The header's own length, then the key and the record's length.
fn put_header(bytes: &mut Vec<u8>, key: Key, length: usize) {
    let start = bytes.len();
    bytes.push(0);
    for number in [key.0, key.1, length as u64] {
        bytes.put_whole(number);
    }
    bytes[start] = (bytes.len() - start - 1) as u8;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Stream;

    /// In memory, in a few runs, and in so many runs that they are merged twice over.
    #[test]
    fn records_come_out_as_a_stable_sort_gives_them() {
        let mut stream = Stream::new(1, &["spool"]);
        let mut record = |index: u64| {
            ((stream.below(50), u64::MAX - stream.below(2)), stream.unit(), index.to_string())
        };
        let records: Vec<_> = (0..12_000).map(&mut record).collect();
        let mut expected = records.clone();
        expected.sort_by_key(|(key, ..)| *key);
        for batch_bytes in [BATCH_BYTES, 50_000, 60] {
            let mut sorter = Sorter::with_batch(batch_bytes);
            for (key, number, text) in &records {
                let write = |bytes: &mut Vec<u8>| {
                    bytes.put_number(*number);
                    bytes.put_text(text);
                };
                sorter.push(*key, write).unwrap();
            }
            let spool = sorter.finish().unwrap();
            assert!(spool.ends.len() <= MOST_RUNS);
            let (mut reader, mut found) = (spool.reader(), Vec::new());
            while let Some((key, mut record)) = reader.next_record().unwrap() {
                found.push((key, record.number(), record.text()));
            }
            assert!(found == expected, "with batches of {batch_bytes} bytes");
        }
    }
}
