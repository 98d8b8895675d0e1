//! Files that pyarrow and the library's own writer made, whole and damaged.

use std::fs;
use std::io::{Seek, Write};
use std::path::Path;

use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::*;
use crate::engine::Stream;
use crate::testing::seed_count;

fn sample(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/traces").join(name)).unwrap()
}

fn text_of(bytes: &[u8]) -> Result<String, String> {
    let (mut file, mut text) = (tempfile::tempfile().unwrap(), String::new());
    file.write_all(bytes).and_then(|()| file.rewind()).unwrap();
    let mut table = Table::open(file).map_err(|problem| problem.to_string())?;
    table.read_to_string(&mut text).map_err(|error| error.to_string())?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

#[test]
fn every_type_is_shown_as_a_text_file_would_have_it() {
    assert_eq!(
        text_of(&sample("types.parquet")).unwrap(),
        "job,submit,local,day,duration,cpus,mem,big,production,tags,limits.gpus,key\n\
         \"a, \"\"b\"\" c\",2024-03-01T10:00:00.5Z,2024-03-01T11:00:00.000000001,2024-03-01T00:00:00,\
         90500000000ns,0.1,-2048.25,18446744073709551615,true,4 5,2,0xff00\n\
         ,,,,,,,,,,,\n"
    );
}

#[test]
fn durations_take_their_units_from_the_schema_of_arrow() {
    assert_eq!(
        text_of(&sample("durations.parquet")).unwrap(),
        "submit,limits.s,duration,estimate,wait,cpus,count,\n7s,1,1500ms,90000000us,5ns,1.5,3,9\n"
    );
}

#[test]
fn a_codec_that_is_not_built_in_is_named() {
    assert!(text_of(&sample("brotli.parquet")).unwrap_err().contains("compressed with brotli"));
}

#[test]
fn a_panic_of_the_library_becomes_an_error() {
    let message = guarded::<()>(|| panic!("index {} is out of bounds", 7)).unwrap_err();
    assert_eq!(message, "this Parquet file is damaged or cut short: index 7 is out of bounds");
}

/// Random rows, in row groups and pages of random sizes and of either version.
#[test]
fn what_is_written_is_read() {
    let schema = "message m { required int64 id; optional double cpus; required binary name (UTF8); repeated int64 parents; }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    for seed in 0..seed_count(20) {
        let mut draws = Stream::new(seed, &["parquet"]);
        let version = [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0][seed as usize % 2];
        let properties = WriterProperties::builder()
            .set_writer_version(version)
            .set_dictionary_enabled(draws.below(2) == 0)
            .set_write_batch_size(7)
            .set_data_page_row_count_limit(1 + draws.below(200) as usize);
        let (mut bytes, mut expected) = (Vec::new(), "id,cpus,name,parents\n".to_owned());
        let mut writer =
            SerializedFileWriter::new(&mut bytes, schema.clone(), properties.build().into())
                .unwrap();
        for _ in 0..draws.below(4) {
            let (mut ids, mut cpus, mut has_cpus, mut names) = (vec![], vec![], vec![], vec![]);
            let (mut parents, mut defined, mut repeated) = (vec![], vec![], vec![]);
            for _ in 0..=draws.below(300) {
                let (id, quarters, name) =
                    (draws.bits().cast_signed(), draws.below(9), draws.below(5));
                let own: Vec<_> = (0..draws.below(4)).map(|_| draws.below(1000) as i64).collect();
                let amount = (quarters > 0).then_some(quarters as f64 / 4.0);
                ids.push(id);
                cpus.extend(amount);
                has_cpus.push(i16::from(amount.is_some()));
                names.push(ByteArray::from(format!("é{name}").as_str()));
                for index in 0..own.len().max(1) {
                    defined.push(i16::from(!own.is_empty()));
                    repeated.push(i16::from(index > 0));
                }
                let amount = amount.map(|amount| amount.to_string()).unwrap_or_default();
                let list: Vec<_> = own.iter().map(i64::to_string).collect();
                expected += &format!("{id},{amount},é{name},{}\n", list.join(" "));
                parents.extend(own);
            }
            let mut group = writer.next_row_group().unwrap();
            for index in 0..4 {
                let mut column = group.next_column().unwrap().unwrap();
                let written = match index {
                    0 => column.typed::<Int64Type>().write_batch(&ids, None, None),
                    1 => column.typed::<DoubleType>().write_batch(&cpus, Some(&has_cpus), None),
                    2 => column.typed::<ByteArrayType>().write_batch(&names, None, None),
                    _ => column.typed::<Int64Type>().write_batch(
                        &parents,
                        Some(&defined),
                        Some(&repeated),
                    ),
                };
                written.and_then(|_| column.close()).unwrap();
            }
            group.close().unwrap();
        }
        writer.close().unwrap();
        assert!(text_of(&bytes).unwrap() == expected, "seed {seed}");
    }
}

#[test]
fn a_damaged_file_is_refused_or_keeps_its_number_of_rows() {
    let mut refused = 0;
    for name in ["opendc-tasks", "wtf-tasks", "jobs", "types", "durations"] {
        let whole = sample(&format!("{name}.parquet"));
        let lines = text_of(&whole).unwrap().lines().count();
        for seed in 0..seed_count(150) {
            let (mut draws, mut bytes) = (Stream::new(seed, &[name]), whole.clone());
            let place = draws.below(bytes.len() as u64) as usize;
            assert!(
                text_of(&bytes[..place]).unwrap_err().contains("cut short"),
                "{name}, seed {seed}"
            );
            bytes[place] = draws.bits() as u8;
            match text_of(&bytes) {
                Ok(text) => assert_eq!(text.lines().count(), lines, "{name}, seed {seed}"),
                Err(message) => {
                    assert!(message.contains("Parquet file"), "{name}, seed {seed}: {message}");
                    refused += 1;
                }
            }
        }
    }
    assert!(refused > 50);
}
