//! Small tables for a terminal, for Markdown and for LaTeX.

use super::terminal::one_line;

/// Rows of text under a header. Columns of numbers are set flush right.
pub struct TextTable {
    /// The header, then the rows.
    lines: Vec<Vec<String>>,
}

impl TextTable {
    pub fn new(header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut table = Self { lines: Vec::new() };
        table.push(header);
        table
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = impl Into<String>>) {
        self.lines.push(row.into_iter().map(|cell| one_line(&cell.into())).collect());
    }

    fn columns(&self) -> std::ops::Range<usize> {
        0..self.lines[0].len()
    }

    fn is_numeric(&self, column: usize) -> bool {
        let is_number = |cell: &str| {
            cell.trim_start_matches(['+', '-', '['])
                .chars()
                .next()
                .is_none_or(|first| first.is_ascii_digit())
        };
        self.lines[1..].iter().all(|row| is_number(&row[column]))
    }

    pub fn plain(&self) -> String {
        let width = |column: usize| {
            self.lines.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(100)
        };
        let layout: Vec<(usize, bool)> =
            self.columns().map(|column| (width(column), self.is_numeric(column))).collect();
        let line = |row: &Vec<String>| {
            let pad = |(cell, &(width, is_numeric)): (&String, _)| {
                if is_numeric { format!("{cell:>width$}") } else { format!("{cell:width$}") }
            };
            row.iter().zip(&layout).map(pad).collect::<Vec<_>>().join("  ").trim_end().to_owned()
                + "\n"
        };
        self.lines.iter().map(line).collect()
    }

    pub fn markdown(&self) -> String {
        let escape = |letter: char| match letter {
            '<' => "&lt;".into(),
            '>' => "&gt;".into(),
            '&' => "&amp;".into(),
            '\\' | '|' | '*' | '_' | '`' | '[' | ']' | '~' | '$' => format!("\\{letter}"),
            _ => letter.to_string(),
        };
        let mut lines = self.joined(escape, " | ");
        let rules: Vec<&str> = self
            .columns()
            .map(|column| if self.is_numeric(column) { "--:" } else { "---" })
            .collect();
        lines.insert(1, rules.join(" | "));
        lines.iter().map(|line| format!("| {line} |\n")).collect()
    }

    /// A `tabular` that needs no package.
    pub fn latex(&self) -> String {
        let escape = |letter: char| match letter {
            '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{letter}"),
            '\\' => r"\textbackslash{}".into(),
            '~' => r"\textasciitilde{}".into(),
            '^' => r"\textasciicircum{}".into(),
            '<' => r"\textless{}".into(),
            '>' => r"\textgreater{}".into(),
            '|' => r"\textbar{}".into(),
            '"' => r"\texttt{\char34}".into(),
            // At the start of a row these would be read as part of the line break before it.
            '[' | '*' => format!("{{{letter}}}"),
            _ => letter.to_string(),
        };
        let mut with_minus = Self { lines: self.lines.clone() };
        for column in self.columns().filter(|column| self.is_numeric(*column)) {
            with_minus.lines[1..]
                .iter_mut()
                .for_each(|row| row[column] = row[column].replace('-', "−"));
        }
        let lines = with_minus.joined(
            |letter| {
                if letter == '−' { "$-$".into() } else { escape(letter) }
            },
            " & ",
        );
        let alignment: String =
            self.columns().map(|column| if self.is_numeric(column) { 'r' } else { 'l' }).collect();
        let body: String = lines[1..].iter().map(|line| format!("{line} \\\\\n")).collect();
        format!(
            "\\begin{{tabular}}{{{alignment}}}\n\\hline\n{} \\\\\n\\hline\n{body}\\hline\n\\end{{tabular}}\n",
            lines[0]
        )
    }

    fn joined(&self, escape: impl Fn(char) -> String, separator: &str) -> Vec<String> {
        let cell = |cell: &String| cell.chars().map(&escape).collect::<String>();
        self.lines
            .iter()
            .map(|row| row.iter().map(cell).collect::<Vec<_>>().join(separator))
            .collect()
    }
}

/// A number to four significant digits, or whole if it has more before the point.
pub fn figure(value: f64) -> String {
    let text = if value.abs() >= 1000.0 { format!("{value:.0}") } else { format!("{value:.3e}") };
    match text.parse::<f64>().unwrap_or(value) + 0.0 {
        tiny if tiny != 0.0 && tiny.abs() < 1e-5 => format!("{tiny:e}"),
        number => number.to_string(),
    }
}

/// `1 run`, `2 runs`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text_in_every_form() {
        let mut table = TextTable::new(["name", "n"]);
        table.push(["<b>|$(x)_\\input{y}\n", "-1"]);
        assert_eq!(
            table.markdown().lines().last(),
            Some("| &lt;b&gt;\\|\\$(x)\\_\\\\input{y}\\\\u000a | -1 |")
        );
        let latex = r"\textless{}b\textgreater{}\textbar{}\$(x)\_\textbackslash{}input\{y\}";
        assert!(table.latex().contains(&format!("{latex}\\textbackslash{{}}u000a & $-$1 \\\\\n")));
        assert_eq!(table.plain().lines().count(), 2);
    }

    #[test]
    fn figures_keep_four_digits() {
        assert_eq!(
            [0.123_456, 12.0, 123_456.7, -0.0, 1.5e-9].map(figure),
            ["0.1235", "12", "123457", "0", "1.5e-9"]
        );
    }
}
