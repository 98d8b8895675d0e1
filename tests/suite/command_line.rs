//! What all commands share: usage, exit status, pipes, completions and the manual.

use crate::support::Scratch;

#[test]
fn bad_usage_exits_with_two_and_help_with_zero() {
    let scratch = Scratch::new();
    scratch.run_line("manaul").refuses("manual");
    scratch.run_line("").refuses("Usage");
    scratch.run_line("--version").succeeds().says(env!("CARGO_PKG_VERSION"));
}

#[test]
fn completions_and_the_manual_cover_the_commands() {
    let scratch = Scratch::new();
    for shell in ["bash", "zsh", "fish"] {
        scratch.run(&["completions", shell]).succeeds().says("manual");
    }
    scratch.run_line("manual").succeeds().says(".TH offersim 1").says("OFFERSIM COMPLETIONS");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Scratch::new().command(&["manual"]).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn output_lost_to_a_full_disk_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let output = Scratch::new().command(&["manual"]).stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn control_characters_in_names_reach_no_terminal() {
    let scratch = Scratch::new();
    let scenario = r#"format = 1
duration = 5
name = "x\u001b[31m"
output.figures = false
agents."g\u009b".resources = "cpus:1"
frameworks."f\u0007\u007f" = { role = "r", jobs."j\r\b" = { resources = "cpus:2", duration = 1 } }
"#;
    scratch.write("s.toml", scenario).write("bad.toml", format!("'\u{9b}' = 1\n{scenario}"));
    scratch.write("t.csv", "submit,duration,user\n0,1,\u{1b}]0;u\u{7}\n\u{1b}c,1,v");
    let state = r#"{"version": "\u009b", "slaves": [{"resources": {"cpus": 1}, "attributes": {"a": "\u009b\u001b"}}]}"#;
    scratch.write("state.json", state);
    for (line, status) in [
        ("run s.toml", 0),
        ("run s.toml --json", 0),
        ("check s.toml", 0),
        ("check bad.toml", 2),
        ("explain s.toml", 0),
        ("compare s.toml --b allocator.interval=2s --seeds 2", 0),
        ("sweep s.toml --vary name=a\u{1b}c,b --dry-run", 0),
        ("trace t.csv", 0),
        ("trace state.json", 0),
        ("import state.json", 0),
        ("trace t.csv --dates \u{9b}\u{7}", 2),
    ] {
        let output = scratch.run_line(line).exits(status);
        let printed = output.stdout + &output.stderr;
        assert!(
            !printed.contains(|letter: char| letter.is_control() && letter != '\n'),
            "{line}: {printed:?}"
        );
    }
    scratch.run_line("run s.toml").says(r"x\u001b[31m");
    let imported: toml::Value =
        toml::from_str(&scratch.run_line("import state.json").stdout).unwrap();
    assert_eq!(imported["agents"]["group-1"]["attributes"]["a"].as_str(), Some("\u{9b}\u{1b}"));
}
