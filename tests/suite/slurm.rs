//! `sweep --slurm` against a script that answers as `sbatch` does. `.ci/slurm-test` has a real one.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{Output, QUEUE, Scratch};

/// Logs each job that it accepts as a line of options, and numbers them from 1.
const SBATCH: &str = r#"#!/bin/sh
array=$SBATCH_ARRAY_INX
for word; do
    case $word in
        --array=*) array=${word#*=} ;;
        --qu* | -Q | -HQ | --mute) is_quiet=1 ;;
    esac
done
indices=${array%\%*}
if [ -n "$array" ] && [ "${indices##*[-,]}" -gt 1000 ]; then
    echo 'sbatch: error: Batch job submission failed: Invalid job array specification' >&2
    exit 1
fi
echo "array($array) $*" >>jobs
[ -n "$is_quiet" ] || grep -c '' jobs
"#;

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("s.toml", QUEUE).write("bin/sbatch", SBATCH);
    fs::set_permissions(scratch.path("bin/sbatch"), Permissions::from_mode(0o755)).unwrap();
    scratch
}

/// `array` is the value of `SBATCH_ARRAY_INX`.
fn submit(scratch: &Scratch, options: &str, array: &str) -> Output {
    let line = format!("sweep s.toml --out o --slurm {options}");
    let path = format!("{}:/usr/bin:/bin", scratch.path("bin").display());
    let mut command = scratch.command(&Vec::from_iter(line.split_whitespace()));
    Output::of(command.env("PATH", path).env("SBATCH_ARRAY_INX", array))
}

#[test]
fn the_users_options_neither_hide_the_id_nor_make_the_merge_an_array() {
    for (options, variable, limit) in [
        ("--quiet", "", ""),
        ("-HQ --array=1-3%4", "", "%4"),
        ("-Q --array 0-99%2", "", "%2"),
        ("--qui -a %1", "", "%1"),
        ("-a1-3%2", "", "%2"),
        ("", "1-3%2", "%2"),
    ] {
        let scratch = scratch();
        let output = submit(&scratch, &format!("--shards 3 -- {options} --time=5"), variable);
        let output = output.succeeds().says("shards 1-3 as job 1, and the merge as job 2");
        assert_eq!(output.stderr.contains("`--shards`"), options.contains("0-99"));
        let jobs = scratch.read("jobs");
        let (shards, merge) = jobs.split_once('\n').unwrap();
        assert!(shards.starts_with(&format!("array(1-3{limit}) ")), "{shards}");
        assert!(merge.starts_with("array() ") && !merge.contains(" -a"), "{merge}");
        assert!(merge.contains(" --time=5 --parsable --dependency=afterany:1 "), "{merge}");
        assert_eq!(merge.contains(" -H "), options.contains("-HQ"));
    }
}

#[test]
fn a_job_without_an_id_is_not_called_refused() {
    submit(&scratch(), "-- --mute", "").refuses("printed no id").says("squeue");
}

#[test]
fn too_many_shards_are_explained_and_forgotten() {
    let scratch = scratch();
    submit(&scratch, "--seeds 1200 --shards 1001", "").refuses("MaxArraySize");
    submit(&scratch, "--seeds 1200", "").succeeds().says("shards 1-32 as");
    submit(&scratch, "--seeds 1200 --shards 1000", "").succeeds();
    submit(&scratch, "--seeds 1200 --shards 1100", "").refuses("fewer `--shards`");
    submit(&scratch, "--seeds 1200", "").succeeds().says("shards 1-1000 as");
}

#[test]
fn only_a_lost_shard_is_submitted_again() {
    let scratch = scratch();
    let job = |name: &str, index: &str| {
        let mut shell = Command::new("sh");
        Output::of(shell.arg(scratch.path("o/slurm").join(name)).env("SLURM_ARRAY_TASK_ID", index))
    };
    submit(&scratch, "--seeds 4 --shards 2", "").succeeds();
    job("shard.sh", "1").succeeds();
    job("merge.sh", "").exits(1).says("in shards 2 of 2");
    submit(&scratch, "--seeds 4", "").succeeds().says("shards 2 as");
    job("shard.sh", "2").succeeds();
    job("merge.sh", "").succeeds();
    scratch.run_line("sweep s.toml --seeds 4 --out local").succeeds();
    assert_eq!(scratch.read("o/runs.csv"), scratch.read("local/runs.csv"));
}
