//! The recorded transcripts match, and each kind of recorded result is really compared.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::transcript::{Transcript, Verdict};

fn recorded() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts/kubernetes")
}

fn replay(path: &Path) -> Result<Verdict, String> {
    let verdict = Transcript::read(path).and_then(|transcript| transcript.replay(&mut ()));
    verdict.map_err(|problem| problem.to_string())
}

/// What is said of a recorded transcript in which the first `from` has become `to`.
fn with_change(name: &str, from: &str, to: &str) -> String {
    let file = std::fs::File::open(recorded().join(format!("{name}.jsonl.gz"))).unwrap();
    let mut text = String::new();
    flate2::read::GzDecoder::new(file).read_to_string(&mut text).unwrap();
    assert!(text.contains(from), "{name} has no {from}");
    let changed = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&changed, text.replacen(from, to, 1)).unwrap();
    let verdict = replay(changed.path());
    verdict
        .map_or_else(|error| error, |it| it.difference.map(|it| it.to_string()).unwrap_or_default())
}

#[test]
fn every_recorded_attempt_matches() {
    let (mut files, mut attempts) = (0, 0);
    for path in recorded().read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let verdict = replay(&path).unwrap();
        if let Some(difference) = verdict.difference {
            panic!("{}, {difference}", path.display());
        }
        (files, attempts) = (files + 1, attempts + verdict.attempts.unwrap());
    }
    assert_eq!((files, attempts), (43, 4190));
}

#[test]
fn a_changed_score_is_shown_beside_ours() {
    let said = with_change("spread-00", "[81,93]", "[81,94]");
    let expected =
        "the entry of b in `scores` differs\n  Kubernetes: [81,94]\n  offersim:   [81,93]";
    assert!(said.contains(expected), "{said}");
}

#[test]
fn every_kind_of_recorded_result_is_checked() {
    for (from, to, fault) in [
        (r#""best":["a"]"#, r#""best":["a","b"]"#, "`best` differs"),
        (r#""bound","node":"a""#, r#""bound","node":"b""#, "`node` differs"),
        (r#""no_victims""#, r#""never""#, "`result` differs"),
        (r#""selector":1"#, r#""selector":2"#, "`reasons` differs"),
        (r#""node":"b","victims""#, r#""node":"a","victims""#, "`node` differs"),
        (r#""victims":["b1"]"#, r#""victims":[]"#, "`victims` differs"),
        (r#""a":["a1"],"#, "", "the entry of a in `candidates` differs"),
        (r#"{"top":"b"}"#, r#"{"top":"a"}"#, "`nominated` differs"),
        (r#""terminating":["b1"]"#, r#""terminating":[]"#, "`terminating` differs"),
        (r#"["top","mid"]"#, r#"["mid","top"]"#, "`woken` differs"),
        (r#""attempt","pod":"b1""#, r#""attempt","pod":"a1""#, "tried next differs"),
        (r#""attempt","pod":"b1""#, r#""remove_pod","pod":"b1""#, "left to try"),
        (r#""attempt","pod":"b1""#, r#""attempt","pod":"b2""#, "`b2` has not been added"),
        (r#""attempt","pod":"b1""#, r#""attempt","extra":true,"pod":"a1""#, "is not waiting"),
        (r#""add_pod","pod":"b1""#, r#""add_pod","pod":"a1""#, "already there"),
        (r#""node":"b","cpu""#, r#""node":"a","cpu""#, "already there"),
        (r#""cpu":8000"#, r#""cpu":-1"#, "invalid value"),
        ("LeastAllocated", "Least", "unknown variant"),
    ] {
        let said = with_change("claims-00", from, to);
        assert!(said.contains(fault), "{to}: {said}");
    }
}
