//! Scenario text from end to end: loading, changing, reading and writing it back.

use std::collections::BTreeMap;
use std::fs;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde::Deserialize;
use serde_json::{Value, json};

use super::*;

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
struct Sample {
    count: u32,
    name: String,
    share: Fraction,
    order: Option<Order>,
    inner: Option<Inner>,
    tags: OneOrMany<String>,
    shape: Option<Shape>,
    weights: BTreeMap<String, f64>,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Order {
    Random,
    Id,
}

#[derive(Debug, Deserialize, PartialEq)]
struct Inner {
    size: u8,
    label: String,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(tag = "dist", rename_all = "snake_case", deny_unknown_fields)]
enum Shape {
    Uniform { low: f64, high: f64 },
}

fn parse(text: &str) -> Document {
    Document::parse("s.toml", text, "").unwrap()
}

fn read(document: &Document) -> (Option<Sample>, Problems) {
    let (root, mut problems) = (document.root(), Problems::default());
    let sample = root.read(&mut problems);
    root.finish(&mut problems);
    (sample, problems)
}

fn messages(text: &str) -> Vec<String> {
    read(&parse(text)).1.iter().map(|problem| problem.message().to_owned()).collect()
}

fn as_json(document: &Document) -> Value {
    document.root().read(&mut Problems::default()).unwrap()
}

#[test]
fn all_faults_come_at_once_and_none_is_an_echo_of_another() {
    let text = "count = -1\nshare = 1.5\norder = 'rnadom'\nnmae = 'x'\ntags = ['a', 2]\n\
        weights = { a = nan, b = 'x' }\ninner = { size = 300, lable = 'x' }";
    let expected = [
        "`count` must be a whole number from 0 to 4294967295, not -1",
        "`share` must be a number from 0 to 1, not 1.5",
        "`order` cannot be `rnadom`",
        "`tags.1` must be text in quotes, not 2",
        "`weights.a` must be a finite value, not nan",
        "`weights.b` must be a number, not the text \"x\"",
        "unknown key `lable` in `inner`",
        "`inner.size` must be a whole number from 0 to 255, not 300",
        "unknown key `nmae` in the scenario",
    ];
    assert_eq!(messages(text), expected);
    assert_eq!(messages("inner = { size = 1 }"), ["`inner` needs `label`"]);
}

#[test]
fn a_fault_points_at_its_line_and_suggests_the_near_miss() {
    let shown = read(&parse("count = 1\n\nordre = 'id'\n")).1.to_string();
    let expected = "error: unknown key `ordre` in the scenario\n --> s.toml:3:1\n  |\n\
        3 | ordre = 'id'\n  | ^^^^^\n  |\n  = help: did you mean `order`?";
    assert_eq!(shown, expected);
}

#[test]
fn faults_within_a_tagged_table_name_their_key() {
    let expected =
        ["`shape.low` must be a number, not the text \"x\"", "unknown key `hihg` in `shape`"];
    assert_eq!(messages("shape = { dist = 'uniform', low = 'x', hihg = 2 }"), expected);
    assert_eq!(messages("shape = { dist = 'unifrom' }"), ["`shape.dist` cannot be `unifrom`"]);
}

#[test]
fn a_tagged_enum_and_a_struct_can_share_a_table() {
    let document = parse("dist = 'uniform'\nlow = 1\nhigh = 2\ncount = 3.0\nstray = 1");
    let (root, mut problems) = (document.root(), Problems::default());
    assert_eq!(root.read(&mut problems), Some(Shape::Uniform { low: 1.0, high: 2.0 }));
    assert_eq!(root.read::<Sample>(&mut problems).unwrap().count, 3);
    root.finish(&mut problems);
    let messages: Vec<&str> = problems.iter().map(Problem::message).collect();
    assert_eq!(messages, ["unknown key `stray` in the scenario"]);
}

#[test]
fn set_reaches_omitted_quoted_and_listed_values() {
    let mut document = parse("[[events]]\nat = 1");
    for (path, value) in
        [("events.0.at", "30s"), ("events.1.at", "2"), ("roles.\"a.b\".on", "[true]")]
    {
        document.set(path, value).unwrap();
    }
    let expected =
        json!({ "events": [{ "at": "30s" }, { "at": 2 }], "roles": { "a.b": { "on": [true] } } });
    assert_eq!(as_json(&document), expected);
    assert!(document.set("events.5.at", "1").is_err());
    assert!(document.set("events.0.at.deeper", "1").is_err());
    assert_eq!(as_json(&document), expected);
}

#[test]
fn a_number_set_for_text_stays_as_typed_and_is_written_as_text() {
    let mut document = parse("");
    document.set("name", "1.10").unwrap();
    document.set("tags", "true").unwrap();
    let sample = read(&document).0.unwrap();
    assert_eq!((sample.name.as_str(), &sample.tags[..]), ("1.10", &["true".to_owned()][..]));
    assert_eq!(read(&parse(&document.to_toml())).0, Some(sample));
    document.set("count", "\u{feff}7").unwrap();
    assert_eq!(read(&parse(&document.to_toml())).0.unwrap().count, 7);
    document.set("count", "many").unwrap();
    assert!(read(&document).1.to_string().contains("--> --set count=many"));
}

#[test]
fn includes_merge_and_keep_their_own_folder_for_paths() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    fs::create_dir(folder.path().join("parts")).unwrap();
    write("parts/log.swf", "");
    write(
        "parts/a.toml",
        "seed = 1\npath = 'log.swf'\n[x.y]\nkept = 1\nsize = { a = 1 }\n[[events]]\nat = 1",
    );
    write("parts/b.toml", "include = 'a.toml'");
    write(
        "s.toml",
        "include = ['parts/a.toml', 'parts/b.toml']\nseed = 2\n[x.y]\nsize = { b = 2 }\n[[events]]\nat = 2",
    );
    let document = Document::load(folder.path().join("s.toml")).unwrap();
    let expected = json!({ "seed": 2, "path": "log.swf", "x": { "y": { "kept": 1, "size": { "b": 2 } } },
        "events": [{ "at": 1 }, { "at": 2 }] });
    assert_eq!(as_json(&document), expected);
    assert_eq!(document.files().len(), 3);

    let path = document.root().resolve_path("path", "log.swf");
    assert_eq!(path, folder.path().join("parts/log.swf"));
    assert_eq!(as_json(&parse(&document.to_toml()))["path"], json!(path.canonicalize().unwrap()));

    write("parts/a.toml", "include = '../s.toml'");
    let refusal = Document::load(folder.path().join("s.toml")).unwrap_err().to_string();
    assert!(refusal.contains("includes itself"), "{refusal}");
}

#[test]
fn every_encoding_reads_alike() {
    let text = "name = \"größe 大\"\r\ncount = 2\r\n";
    let wide = |text: &str, order: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(order).collect::<Vec<u8>>()
    };
    let marked = format!("\u{feff}{text}");
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in [
        marked.clone().into_bytes(),
        wide(&marked, u16::to_le_bytes),
        wide(&marked, u16::to_be_bytes),
        wide(text, u16::to_le_bytes),
    ] {
        fs::write(&file, bytes).unwrap();
        assert_eq!(
            as_json(&Document::load(&file).unwrap()),
            json!({ "name": "größe 大", "count": 2 })
        );
    }
    fs::write(&file, b"count = 2\nname = \"gr\xf6\xdfe\"").unwrap();
    let legacy = Document::load(&file).unwrap();
    assert_eq!(as_json(&legacy)["name"], "größe");
    assert!(legacy.warnings().to_string().contains("windows-1252"));
    fs::write(&file, b"count = 2\nname = \0").unwrap();
    assert!(Document::load(&file).unwrap_err().to_string().contains(":2\n"));
}

#[test]
fn deep_and_huge_texts_are_refused() {
    let deep = format!("a = {}{}", "[".repeat(40), "]".repeat(40));
    let deeper = format!("a = {}", "[".repeat(20_000));
    for text in [
        deep,
        deeper,
        format!("{}b = 1", "a.".repeat(500)),
        format!("a = [{}]", "{},".repeat(700_000)),
    ] {
        assert!(Document::parse("s.toml", &text, "").is_err());
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-1e300..1e300).prop_map(Value::from),
        "(?s).{0,6}".prop_map(Value::from),
    ];
    let table =
        |inner| prop::collection::vec(("(?s).{0,3}", inner), 0..4).prop_map(Value::from_iter);
    let value = leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from), table(inner)]
    });
    table(value.boxed())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn written_text_reads_back_with_its_keys_in_order(value in any_json()) {
        let text = Document::from_json(&value, "").unwrap().to_toml();
        let again = as_json(&parse(&text));
        prop_assert_eq!(&again, &value);
        for (key, inner) in value.as_object().unwrap() {
            prop_assert_eq!(again[key].to_string(), inner.to_string());
        }
    }

    #[test]
    fn any_text_is_read_or_refused_with_a_reason(
        text in r#"((count|inner|tags|shape|size|dist|é)(\.size)? ?= ?(\[|\{|\}|\]|,|"x"|1|1e9|nan|size=|dist=|\\|“){1,5}\n|\[inner\]\n){0,4}"#,
    ) {
        let (sample, problems) = match Document::parse("s.toml", &text, "") {
            Ok(document) => read(&document),
            Err(problems) => (None, problems),
        };
        prop_assert!(sample.is_some() || problems.to_string().contains("s.toml"));
    }

    #[test]
    fn joined_paths_split_back(parts in prop::collection::vec(r#"[a-z0-9.'"\\\[\]= é/]{0,5}"#, 1..4)) {
        let path = join_path(&parts);
        prop_assert_eq!(split_path(&path), Ok(parts));
        let assignment = format!("{path}=a=b");
        prop_assert_eq!(split_assignment(&assignment), Some((path.as_str(), "a=b")));
    }

    #[test]
    fn durations_add_up_from_their_parts(hours in 0..9000_u64, minutes in 0..60_u64, micros in 0..60_000_000_u64) {
        let seconds = format!("{:02}.{:06}", micros / 1_000_000, micros % 1_000_000);
        let total = Ok((hours * 60 + minutes) * 60_000_000 + micros);
        prop_assert_eq!(&parse_duration(&format!("{hours}h {minutes}mins {seconds}s")), &total);
        prop_assert_eq!(&parse_duration(&format!("{hours}:{minutes:02}:{seconds}")), &total);
    }

    #[test]
    fn no_text_gives_an_impossible_amount(text in "([0-9]{1,45}|[-+.,:eE PTµ]|h|ms|GB|days){0,7}") {
        prop_assert!(parse_duration(&text).unwrap_or(0) <= 1000 * 365 * 86_400_000_000);
        prop_assert!((0.0..=f64::MAX).contains(&parse_size(&text).unwrap_or(0.0)));
    }
}
