//! Handing a sweep's shards to Slurm: a job array, and a merge that waits for it.

use std::borrow::Cow;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use super::Shard;
use super::store::Store;
use crate::input::Problem;

/// Where in a sweep's folder the scripts and logs go.
pub const FOLDER: &str = "slurm";
/// The highest index of an array that Slurm takes by default.
const USUAL_INDEX_MAX: usize = 1000;
/// Stands for `--array` in the environment.
const ARRAY_VARIABLE: &str = "SBATCH_ARRAY_INX";

/// A word as a POSIX shell reads it back, whatever it holds.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-+./:=,%@".contains(letter);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.into(),
        false => format!("'{}'", word.replace('\'', r"'\''")).into(),
    }
}

/// A command as a POSIX shell reads it back.
pub fn shell_line(words: &[String]) -> String {
    words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")
}

/// The user's options for `sbatch`.
pub struct SbatchOptions {
    /// What both jobs get.
    passed: Vec<String>,
    /// The indices that the user gave to `--array`, and after a `%` how many may run at once.
    array: String,
}

impl SbatchOptions {
    /// Takes out `--array`, which is not for the merge, and `--quiet`, which hides the job's id.
    pub fn new(words: &[String]) -> Self {
        let (mut passed, mut array) =
            (Vec::new(), std::env::var(ARRAY_VARIABLE).unwrap_or_default());
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (name, value) =
                word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
            // `sbatch` takes any start of a long option that fits no other.
            let abbreviates = |option: &str| name.len() >= 4 && option.starts_with(name);
            // Short options without a value may be joined, as in `-HQ`.
            let is_switches = word
                .strip_prefix('-')
                .is_some_and(|letters| letters.chars().all(|letter| "HOQsvW".contains(letter)));
            if abbreviates("--array") || word == "-a" {
                array = value.or_else(|| words.next()).unwrap_or_default().into();
            } else if let Some(value) = word.strip_prefix("-a") {
                array = value.into();
            } else if is_switches {
                passed.extend(Some(word.replace('Q', "")).filter(|rest| rest != "-"));
            } else if !abbreviates("--quiet") {
                passed.push(word.into());
            }
        }
        Self { passed, array }
    }

    /// The indices that the user gave, and the limit with its `%`. Either may be empty.
    fn array_parts(&self) -> (&str, &str) {
        self.array.split_at(self.array.find('%').unwrap_or(self.array.len()))
    }

    /// A warning if the user asked for other indices than those of these shards.
    pub fn doubt(&self, shards: &[Shard]) -> Option<Problem> {
        let (asked, _) = self.array_parts();
        (!asked.is_empty() && asked != array_indices(shards)).then(|| {
            Problem::new(format!("the array's indices are the missing shards, and not `{asked}`"))
                .help("set their number with `--shards`; of `--array` only a limit such as `%4` is used")
                .warning()
        })
    }
}

/// What the jobs are to do.
pub struct Submission<'a> {
    /// The sweep's folder.
    pub folder: &'a Path,
    /// The whole command of the sweep, with the program's path first. It runs in the working folder.
    pub command: &'a [String],
    pub has_jobs_option: bool,
    /// The shards to run, which are not none.
    pub shards: &'a [Shard],
    pub sbatch_options: &'a SbatchOptions,
}

impl Submission<'_> {
    /// Writes the two scripts and submits them. Returns the ids of the array and of the merge.
    pub fn submit(&self) -> Result<(String, String), Problem> {
        let count = self.shards[0].count;
        self.write_script("shard.sh", &format!("--shard \"$SLURM_ARRAY_TASK_ID/{count}\""))?;
        self.write_script("merge.sh", &format!("--merge --shards {count}"))?;
        let (indices, (_, limit)) = (array_indices(self.shards), self.sbatch_options.array_parts());
        let array = self.sbatch("shard", "%a", &format!("--array={indices}{limit}"))?;
        // A count that Slurm refused must not become the default of the next attempt.
        Store::open(self.folder)?.set_shard_count(Some(count))?;
        // Whatever became of the shards, the merge runs, for it is what names the missing ones.
        let merge = self.sbatch("merge", "%j", &format!("--dependency=afterany:{array}"));
        let merge = merge.map_err(|problem| {
            problem.note(format!("the shards were submitted as job {array}; end with `--merge`"))
        })?;
        Ok((array, merge))
    }

    fn write_script(&self, name: &str, options: &str) -> Result<(), Problem> {
        let folder = self.folder.join(FOLDER);
        let jobs = if self.has_jobs_option { "" } else { " --jobs \"${SLURM_CPUS_PER_TASK:-1}\"" };
        let write = || {
            let working_folder = std::env::current_dir()?;
            let enter = format!("cd {} || exit 2", shell_word(&working_folder.to_string_lossy()));
            fs::create_dir_all(&folder)?;
            fs::write(
                folder.join(name),
                format!("#!/bin/sh\n{enter}\nexec {} {options}{jobs}\n", shell_line(self.command)),
            )
        };
        write().map_err(|error| Problem::io("write", folder.join(name), &error))
    }

    /// The user's options override the name and the log, but not what makes the job what it is.
    fn sbatch(&self, job: &str, log_pattern: &str, essential: &str) -> Result<String, Problem> {
        let folder = self.folder.join(FOLDER);
        // In a log's name Slurm expands `%`, unless it is doubled.
        let log_folder = std::path::absolute(&folder)
            .unwrap_or(folder.clone())
            .to_string_lossy()
            .replace('%', "%%");
        let output = Command::new("sbatch")
            .args([
                format!("--job-name=offersim-{job}"),
                format!("--output={log_folder}/{job}-{log_pattern}.log"),
            ])
            .args(&self.sbatch_options.passed)
            .env_remove(ARRAY_VARIABLE)
            .args(["--parsable", essential])
            .arg(Path::new(".").join(&folder).join(format!("{job}.sh")))
            .stdin(Stdio::null())
            .output()
            .map_err(|error| {
                Problem::io("start", "sbatch", &error)
                    .help("`--slurm` needs a machine that can submit Slurm jobs")
            })?;
        // With `--wait` the status is the job's own, so only the id shows that it was accepted.
        let printed = String::from_utf8_lossy(&output.stdout);
        let mut ids = printed.lines().filter_map(|line| line.trim().split(';').next());
        if let Some(id) = ids.find(|id| id.parse::<u64>().is_ok()) {
            return Ok(id.into());
        }
        let reason = String::from_utf8_lossy(&output.stderr);
        let reason = reason.trim();
        if output.status.success() {
            let problem = Problem::new(format!("sbatch reported no error, but printed no id for the {job} job"))
                .help("see with `squeue` whether it is queued; once the shards have run, end with `--merge`");
            return Err(if reason.is_empty() { problem } else { problem.note(reason) });
        }
        let problem = Problem::new(format!("Slurm did not accept the {job} job: {reason}"));
        let highest = self.shards[self.shards.len() - 1].number;
        if job == "shard" && (highest > USUAL_INDEX_MAX || reason.contains("array")) {
            return Err(problem.help(format!(
                "the array's highest index, {highest}, must be below the `MaxArraySize` of `scontrol show config`, which by default allows {USUAL_INDEX_MAX}; ask for fewer `--shards`"
            )));
        }
        Err(problem)
    }
}

/// As `--array` takes them, such as `1-4,7`.
pub fn array_indices(shards: &[Shard]) -> String {
    let run = |run: &[Shard]| match run {
        [first, .., last] => format!("{}-{}", first.number, last.number),
        _ => run[0].number.to_string(),
    };
    shards
        .chunk_by(|one, next| one.number + 1 == next.number)
        .map(run)
        .collect::<Vec<_>>()
        .join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(unix)]
    fn a_shell_reads_every_word_back_as_it_was() {
        let words =
            ["$(x)", "`x`", "it's", "a b\n#SBATCH", "", "<script>", "*", "\\", "~", "größe"]
                .map(String::from);
        let script = format!("printf '%s|' {}", shell_line(&words));
        let output = Command::new("sh").args(["-c", &script]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), words.join("|") + "|");
    }

    #[test]
    fn neighbouring_shards_form_ranges() {
        assert_eq!(
            array_indices(&[1, 2, 3, 5, 7, 8].map(|number| Shard { number, count: 8 })),
            "1-3,5,7-8"
        );
    }
}
