//! Reading what people write: encodings, durations, sizes, settings and located errors.

mod checked;
pub(crate) mod delimited;
mod document;
mod fault;
mod file;
pub(crate) mod json;
mod json_stream;
mod lines;
mod load;
mod node;
mod parameters;
#[cfg(feature = "parquet")]
mod parquet;
mod path;
mod problem;
mod reader;
mod spelling;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod units;
mod write;

pub use checked::{Fraction, NonNegative, OneOrMany, Positive};
pub use document::Document;
pub(crate) use file::{fingerprint, unreadable};
pub(crate) use json_stream::JsonStream;
pub(crate) use lines::Lines;
pub(crate) use node::Node;
pub(crate) use path::split_assignment;
pub use path::{join_path, split_path};
pub use problem::{Problem, Problems};
pub(crate) use spelling::excerpt;
pub use spelling::near_miss;
pub use table::Table;
pub(crate) use text::{Encoding, Text};
pub use units::{parse_duration, parse_size};
pub(crate) use write::{toml_key, toml_string};
