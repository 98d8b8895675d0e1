//! Publishing, interrupted at every step.

use std::collections::BTreeMap;

use super::*;
use crate::results::{Folder, JOBS, REPORT, SUMMARY, TASKS};

const USERS_FILES: [&str; 4] =
    ["notes.txt", ".hidden", "figures/paper.svg", "figures/mine/shares.svg"];

fn files_of(run: &str) -> RunFiles {
    RunFiles {
        name: "study".into(),
        scenario: run.into(),
        figure_kinds: vec!["shares"],
        ..RunFiles::default()
    }
}

fn write(folder: &Path, name: &str, text: &str) {
    fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    fs::write(folder.join(name), text).unwrap();
}

/// The files of a run by name, each of which says whose it is. Only the run `old` has been plotted.
fn results_of(run: &str) -> BTreeMap<String, String> {
    let json = format!(r#"{{"format": 1, "name": "study", "version": "", "digest": "{run}"}}"#);
    let plotted = [REPORT, "figures/shares.png"].into_iter().filter(|_| run == "old");
    let plain = [SCENARIO, TASKS, JOBS, "figures/shares.svg"].into_iter().chain(plotted);
    let plain = plain.map(|name| (name.to_owned(), run.to_owned()));
    plain.chain([RUN, SUMMARY].map(|name| (name.to_owned(), json.clone()))).collect()
}

fn users_files() -> BTreeMap<String, String> {
    USERS_FILES.map(|name| (name.to_owned(), format!("my {name}"))).into()
}

fn write_all(folder: &Path, files: BTreeMap<String, String>) {
    files.iter().for_each(|(name, text)| write(folder, name, text));
}

fn with_users_files(run: &str) -> BTreeMap<String, String> {
    results_of(run).into_iter().chain(users_files()).collect()
}

fn contents(folder: &Path) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for path in entries(folder).unwrap() {
        if path.is_dir() {
            let within = |(name, text)| (format!("{}/{name}", name_of(&path)), text);
            found.extend(contents(&path).into_iter().map(within));
        } else {
            found.insert(name_of(&path), fs::read_to_string(path).unwrap());
        }
    }
    found
}

fn stage(out: &Path, run: &str) -> Staging {
    let staging = Staging::create(out, files_of(run)).unwrap();
    write_all(staging.path(), results_of(run));
    staging
}

fn publish(out: &Path, run: &str) -> String {
    stage(out, run).publish().unwrap().to_string()
}

/// Leaves the hidden folder behind and unlocked, as a kill does.
fn kill(staging: Staging) {
    drop(staging.folder.keep());
}

#[test]
fn a_kill_after_any_step_leaves_the_users_files_and_never_two_runs() {
    let (mut whole, mut incomplete) = (Vec::new(), 0);
    for taken in 0.. {
        let root = tempfile::tempdir().unwrap();
        let out = root.path().join("out");
        write_all(&out, with_users_files("old"));
        let staging = stage(&out, "new");
        let steps = staging.exchange().unwrap();
        steps[..taken].iter().for_each(|step| step.take().unwrap());
        kill(staging);

        let mut left = contents(&out);
        for (name, text) in users_files() {
            assert_eq!(left.remove(&name), Some(text), "after {taken} steps");
        }
        left.retain(|name, _| !name.starts_with(".offersim-"));
        let is_part_of =
            |run| left.iter().all(|(name, text)| results_of(run).get(name) == Some(text));
        assert!(is_part_of("old") || is_part_of("new"), "after {taken} steps: {left:?}");
        match Folder::open(&out) {
            Ok(folder) => {
                assert_eq!(left, results_of(&folder.info().digest), "after {taken} steps");
                whole.push(folder.info().digest.clone());
            }
            Err(problem) => {
                assert!(problem.message().contains("was interrupted"), "{problem}");
                incomplete += 1;
            }
        }

        publish(&out, "rerun");
        assert_eq!(contents(&out), with_users_files("rerun"), "after {taken} steps");
        assert_eq!(entries(root.path()).unwrap(), [out]);
        if taken == steps.len() {
            break;
        }
    }
    // Eight old files go, the folder of figures is made, and five new ones precede `run.json`.
    assert_eq!(incomplete, 8 + 1 + 5);
    assert_eq!(whole, ["old", "old", "new", "new"]);
}

#[test]
#[cfg(unix)]
fn a_rerun_clears_up_after_a_killed_run_but_not_after_one_under_way() {
    let root = tempfile::tempdir().unwrap();
    let out = root.path().join("out");
    let under_way = stage(&out, "slow");
    kill(stage(&out, "killed"));
    assert!(!out.exists());
    publish(&out, "quick");
    assert_eq!(entries(root.path()).unwrap().len(), 2);
    under_way.publish().unwrap();
    assert_eq!(contents(&out), results_of("slow"));
    assert_eq!(entries(root.path()).unwrap(), [out]);
}

#[test]
#[cfg(unix)]
fn runs_into_one_folder_at_once_leave_one_of_them_whole() {
    let root = tempfile::tempdir().unwrap();
    let out = &root.path().join("out");
    write_all(out, with_users_files("old"));
    std::thread::scope(|scope| {
        for run in ["a", "b", "c", "d"] {
            scope.spawn(move || (0..5).for_each(|_| drop(publish(out, run))));
        }
    });
    assert_eq!(contents(out), with_users_files(&Folder::open(out).unwrap().info().digest));
}

#[test]
fn other_folders_are_refused_and_an_abandoned_run_leaves_nothing() {
    let root = tempfile::tempdir().unwrap();
    let refusal = |out: &Path| Staging::create(out, files_of("new")).unwrap_err().to_string();
    write(root.path(), RUN, r#"{"format": 1, "by": "another program"}"#);
    assert!(refusal(root.path()).contains("neither empty nor"));
    assert!(refusal(&root.path().join(RUN)).contains("not a folder"));
    assert!(refusal(&root.path().join("x".repeat(300))).contains("cannot create"));
    drop(stage(&root.path().join("out"), "new"));
    assert_eq!(entries(root.path()).unwrap(), [root.path().join(RUN)]);

    let out = root.path().join("deep/out");
    publish(&out, "old");
    write(&out, "events.csv/mine", "");
    assert!(refusal(&out).contains("events.csv is a folder with the name of a result file"));
}

#[test]
fn results_survive_when_their_place_is_taken_during_the_run() {
    let root = tempfile::tempdir().unwrap();
    let out = root.path().join("out");
    fs::create_dir(&out).unwrap();
    let staging = stage(&out, "new");
    write(&out, JOBS, "mine");
    let error = staging.publish().unwrap_err().to_string();
    let kept = entries(&out).unwrap().into_iter().find(|path| path.is_dir()).unwrap();
    assert!(name_of(&kept).starts_with(UNPUBLISHED) && error.contains(&name_of(&kept)), "{error}");
    assert_eq!(contents(&kept), results_of("new"));
    assert_eq!(contents(&out)[JOBS], "mine");
}

const STRANDED: &str = ".offersim-partial-aB3xYz.old";

#[test]
fn a_folder_that_was_stranded_whole_gets_its_name_back_from_a_rerun_of_its_scenario() {
    let root = tempfile::tempdir().unwrap();
    write_all(&root.path().join(STRANDED), with_users_files("old"));
    write_all(&root.path().join(".offersim-partial-aB3xYz"), results_of("killed"));

    let (other, out) = (root.path().join("other"), root.path().join("out"));
    let staging = Staging::create(&other, RunFiles { name: "other".into(), ..files_of("") });
    assert!(staging.unwrap().publish().unwrap().to_string().contains("may hold files of yours"));
    assert_eq!(contents(&other), BTreeMap::new());

    assert!(publish(&out, "rerun").contains("are back in"));
    assert_eq!(contents(&out), with_users_files("rerun"));
    assert!(!root.path().join(STRANDED).exists());
}

#[test]
fn stranded_files_come_back_though_that_is_interrupted_too() {
    for taken in 0.. {
        let root = tempfile::tempdir().unwrap();
        let (stranded, out) = (root.path().join(STRANDED), root.path().join("out"));
        write_all(&stranded, with_users_files("old"));
        write(&stranded, "notes.txt.other", "a draft");
        write_all(&out, results_of("killed"));
        write(&out, "notes.txt", "written since");
        let steps = stranded::restoration(&stranded, &out, &files_of("")).unwrap();
        steps[..taken].iter().for_each(|step| step.take().unwrap());

        publish(&out, "rerun");
        let mut expected = with_users_files("rerun");
        let stranded_notes = expected.insert("notes.txt".into(), "written since".into()).unwrap();
        expected.insert("notes.txt.other".into(), "a draft".into());
        expected.insert("notes.txt.other.other".into(), stranded_notes);
        assert_eq!(contents(&out), expected, "after {taken} steps");
        assert_eq!(entries(root.path()).unwrap(), [out]);
        if taken == steps.len() {
            break;
        }
    }
}

#[test]
fn stranded_files_do_not_go_to_a_new_folder_beside_their_own() {
    let root = tempfile::tempdir().unwrap();
    write_all(&root.path().join("out"), results_of("killed"));
    write_all(&root.path().join(STRANDED), users_files());
    assert!(publish(&root.path().join("other"), "new").contains(STRANDED));
    assert_eq!(contents(&root.path().join(STRANDED)), users_files());
}

#[test]
fn a_folder_whose_exchange_in_place_was_killed_without_a_mark_is_taken() {
    let out = tempfile::tempdir().unwrap();
    write_all(out.path(), users_files());
    write_all(&out.path().join(".offersim-partial-aB3xYz"), results_of("killed"));
    publish(out.path(), "rerun");
    assert_eq!(Folder::open(&out).unwrap().info().digest, "rerun");
    assert_eq!(contents(out.path())["notes.txt"], "my notes.txt");
}
