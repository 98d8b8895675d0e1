//! Keeping control characters, which names may hold, from steering the terminal.
//!
//! They are written as `\u001b`. JSON and TOML read that back as it was, so it suits all output.

use std::fmt::Write;

/// For all that is printed: only line ends and tabs stay.
pub fn printable(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), &['\n', '\t'])
}

/// For a name within a line or a column, which it must not break.
pub fn one_line(name: &str) -> String {
    escape(name, &[])
}

fn escape(text: &str, kept: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() && !kept.contains(&letter) {
            write!(escaped, "\\u{:04x}", u32::from(letter)).expect("a string takes any text");
        } else {
            escaped.push(letter);
        }
    }
    escaped
}
