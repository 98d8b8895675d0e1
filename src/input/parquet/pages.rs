//! The pages of one column of a row group, unpacked within a limit.
//!
//! The library would allocate whatever size a damaged page claims, and its zstd is written in C.
//! So it is told that nothing is compressed, and the pages are unpacked here.

use std::fs::File;
use std::io::Read;
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use parquet::basic::{Compression, CompressionCodec};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use ruzstd::decoding::StreamingDecoder;

use crate::input::Problem;

const LARGEST_PAGE: usize = 256 << 20;

/// Takes packed bytes, and the most that they may unpack to.
type Unpack = fn(&[u8], usize) -> Result<Vec<u8>>;

fn unpacker(codec: CompressionCodec) -> Option<Unpack> {
    Some(match codec {
        CompressionCodec::UNCOMPRESSED => |packed, _| Ok(packed.to_vec()),
        CompressionCodec::SNAPPY => |packed, limit| {
            within(snap::raw::decompress_len(packed).map_err(damaged)?, limit)?;
            snap::raw::Decoder::new().decompress_vec(packed).map_err(damaged)
        },
        CompressionCodec::GZIP => |packed, limit| read_within(MultiGzDecoder::new(packed), limit),
        CompressionCodec::ZSTD => {
            |packed, limit| read_within(StreamingDecoder::new(packed).map_err(damaged)?, limit)
        }
        _ => return None,
    })
}

pub fn check_codec(chunk: &ColumnChunkMetaData) -> Result<(), Problem> {
    let codec = chunk.compression_codec();
    unpacker(codec).map(drop).ok_or_else(|| {
        let name = format!("{codec:?}").to_lowercase();
        Problem::new(format!("this Parquet file is compressed with {name}, which is not built in"))
            .help("write it again with snappy, gzip or zstd")
    })
}

pub fn damaged(why: impl ToString) -> ParquetError {
    ParquetError::General(why.to_string())
}

fn within(length: usize, limit: usize) -> Result<()> {
    if length > LARGEST_PAGE {
        return Err(ParquetError::NYI("a page above the limit of 256 MiB".into()));
    }
    (length <= limit).then_some(()).ok_or_else(|| damaged("a page is larger than its column"))
}

fn read_within(decoder: impl Read, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    decoder.take(limit.min(LARGEST_PAGE) as u64 + 1).read_to_end(&mut bytes).map_err(damaged)?;
    within(bytes.len(), limit).map(|()| bytes)
}

pub struct Pages {
    packed: SerializedPageReader<File>,
    unpack: Unpack,
    column_bytes: usize,
    values_left: u64,
}

impl Pages {
    pub fn new(file: &Arc<File>, chunk: &ColumnChunkMetaData, rows: usize) -> Result<Self> {
        let (start, length) = chunk.byte_range();
        if start.saturating_add(length) > file.metadata()?.len() {
            return Err(damaged("a column lies beyond the end of the file"));
        }
        let raw =
            chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
        Ok(Self {
            packed: SerializedPageReader::new(file.clone(), &raw, rows, None)?,
            unpack: unpacker(chunk.compression_codec()).ok_or_else(|| damaged("unknown codec"))?,
            column_bytes: chunk.uncompressed_size().try_into()?,
            values_left: chunk.num_values().try_into()?,
        })
    }

    /// The library allocates room for as many values as a page claims.
    fn check_count(&mut self, page: &Page) -> Result<()> {
        let count = u64::from(page.num_values());
        let left = match page {
            // Each value of a dictionary takes at least a byte.
            Page::DictionaryPage { buf, .. } => {
                (count <= buf.len() as u64).then_some(self.values_left)
            }
            _ => self.values_left.checked_sub(count),
        };
        self.values_left =
            left.ok_or_else(|| damaged("a page claims more values than it can have"))?;
        Ok(())
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.packed.get_next_page()? else {
            return Ok(None);
        };
        // A page of the second version starts with its levels, which are never compressed.
        let (bytes, plain) = match &mut page {
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
            Page::DataPageV2 { buf, is_compressed: false, .. } => (buf, usize::MAX),
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
            }
        };
        if plain < bytes.len() {
            let mut unpacked = (self.unpack)(&bytes[plain..], self.column_bytes)?;
            unpacked.splice(..0, bytes[..plain].iter().copied());
            *bytes = unpacked.into();
        }
        self.check_count(&page).map(|()| Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.packed.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.packed.skip_next_page()
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
