//! CPU time, and carrying figures over from the machines that they were recorded on.

use std::process::Command;

pub struct Machine {
    /// The CPU time of hashing a gibibyte of zeros with `md5sum`.
    pub calibration_seconds: f64,
    /// The path of another `offersim` binary, to time beside this build.
    pub other_build: Option<String>,
}

impl Machine {
    pub fn calibrate(other_build: Option<String>) -> Self {
        let hash = || shell_cpu_seconds("head -c 1073741824 /dev/zero | md5sum", &[]);
        Self { calibration_seconds: least(3, hash), other_build }
    }

    /// What a time that was recorded beside another calibration would be here. A rough guide.
    pub fn carry_over(&self, seconds: f64, their_calibration_seconds: f64) -> f64 {
        seconds * self.calibration_seconds / their_calibration_seconds
    }
}

/// Other work on the machine only ever adds time, so the least of several is the truest.
pub fn least(runs: usize, mut measure: impl FnMut() -> f64) -> f64 {
    (0..runs).map(|_| measure()).fold(f64::INFINITY, f64::min)
}

/// The user and system time of the processes that a script starts. It must succeed. The shell
/// counts in hundredths of a second, so a short command should be repeated.
pub fn shell_cpu_seconds(script: &str, arguments: &[&str]) -> f64 {
    let script = format!("set -e; {{ {script}; }} >/dev/null; times");
    let output = Command::new("sh")
        .args(["-c", &script, "sh"])
        .args(arguments)
        .output()
        .expect("a shell starts");
    assert!(output.status.success(), "`{script}` failed: {output:?}");
    let times = String::from_utf8_lossy(&output.stdout).replace(',', ".");
    let children = times.lines().last().expect("`times` prints two lines");
    let seconds = children.split_whitespace().map(|time| {
        let (minutes, seconds) = time.trim_end_matches('s').split_once('m')?;
        Some(minutes.parse::<f64>().ok()? * 60.0 + seconds.parse::<f64>().ok()?)
    });
    seconds.sum::<Option<f64>>().expect("`times` prints minutes and seconds")
}
