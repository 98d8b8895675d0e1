//! Small tables for a terminal, for Markdown and for LaTeX.

use std::collections::BTreeSet;

use super::precision::DIGIT_SPACE;
use super::terminal::one_line;

/// Rows of text under a header. Columns of numbers are set flush right.
pub struct TextTable {
    /// The header, then the rows.
    lines: Vec<Vec<String>>,
    /// The line and the column of each cell that is marked as the best.
    best: BTreeSet<(usize, usize)>,
}

impl TextTable {
    pub fn new(header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut table = Self { lines: Vec::new(), best: BTreeSet::new() };
        table.push(header);
        table
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = impl Into<String>>) {
        self.lines.push(row.into_iter().map(|cell| one_line(&cell.into())).collect());
    }

    /// Marks a cell of the row that was pushed last.
    pub fn mark_best(&mut self, column: usize) {
        self.best.insert((self.lines.len() - 1, column));
    }

    /// A sentence to append to a note, which starts with these words. It is empty without marks.
    pub fn key_to_marks(&self, start: &str) -> String {
        if self.best.is_empty() {
            String::new()
        } else {
            format!(" {start} the best, beyond the noise.")
        }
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
        let marked: BTreeSet<usize> = self.best.iter().map(|(_, column)| *column).collect();
        let layout: Vec<(usize, bool)> =
            self.columns().map(|column| (width(column), self.is_numeric(column))).collect();
        let line = |(line, row): (usize, &Vec<String>)| {
            let pad = |(column, cell): (usize, &String)| {
                let (width, is_numeric) = layout[column];
                let cell = cell.replace(DIGIT_SPACE, " ");
                let mark = match self.best.contains(&(line, column)) {
                    true => " *",
                    false if marked.contains(&column) => "  ",
                    false => "",
                };
                if is_numeric {
                    format!("{cell:>width$}{mark}")
                } else {
                    format!("{cell:width$}{mark}")
                }
            };
            row.iter().enumerate().map(pad).collect::<Vec<_>>().join("  ").trim_end().to_owned()
                + "\n"
        };
        self.lines.iter().enumerate().map(line).collect()
    }

    pub fn markdown(&self) -> String {
        let escape = |letter: char, _| match letter {
            DIGIT_SPACE => String::new(),
            '<' => "&lt;".into(),
            '>' => "&gt;".into(),
            '&' => "&amp;".into(),
            '\\' | '|' | '*' | '_' | '`' | '[' | ']' | '~' | '$' => format!("\\{letter}"),
            _ => letter.to_string(),
        };
        let mut lines = self.joined(escape, ["**", "**"], " | ");
        let rules: Vec<&str> = self
            .columns()
            .map(|column| if self.is_numeric(column) { "--:" } else { "---" })
            .collect();
        lines.insert(1, rules.join(" | "));
        lines.iter().map(|line| format!("| {line} |\n")).collect()
    }

    /// A `tabular` for the package booktabs.
    pub fn latex(&self) -> String {
        let escape = |letter: char, is_number: bool| match letter {
            '-' if is_number => "$-$".into(),
            '−' => "$-$".into(),
            '±' => r"$\pm$".into(),
            '×' => r"$\times$".into(),
            'Δ' => r"$\Delta$".into(),
            DIGIT_SPACE => r"\phantom{0}".into(),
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
        let mut lines = self.joined(escape, [r"\textbf{", "}"], " & ");
        // TeX would join hyphens into a dash.
        lines.iter_mut().for_each(|line| *line = line.replace("--", "-{}-").replace("--", "-{}-"));
        let alignment: String =
            self.columns().map(|column| if self.is_numeric(column) { 'r' } else { 'l' }).collect();
        let body: String = lines[1..].iter().map(|line| format!("{line} \\\\\n")).collect();
        format!(
            "\\begin{{tabular}}{{{alignment}}}\n\\toprule\n{} \\\\\n\\midrule\n{body}\\bottomrule\n\\end{{tabular}}\n",
            lines[0]
        )
    }

    /// `escape` is also told whether the letter is part of a number. `bold` goes around the first
    /// word of a marked cell.
    fn joined(
        &self,
        escape: impl Fn(char, bool) -> String,
        [open, close]: [&str; 2],
        separator: &str,
    ) -> Vec<String> {
        let numeric: Vec<bool> = self.columns().map(|column| self.is_numeric(column)).collect();
        let line = |(line, row): (usize, &Vec<String>)| {
            let cell = |(column, cell): (usize, &String)| {
                let is_number = line > 0 && numeric[column];
                let text: String = cell.chars().map(|letter| escape(letter, is_number)).collect();
                let (first, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
                match self.best.contains(&(line, column)) {
                    true => format!("{open}{first}{close}{rest}"),
                    false => text,
                }
            };
            row.iter().enumerate().map(cell).collect::<Vec<_>>().join(separator)
        };
        self.lines.iter().enumerate().map(line).collect()
    }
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
    fn the_best_is_marked_and_columns_stay_in_line() {
        let mut table = TextTable::new(["x", "wait (s)"]);
        table.push(["a", "1.0 ± \u{2007}0.5"]);
        table.mark_best(1);
        table.push(["b", "20.0 ± 10.0"]);
        assert_eq!(table.plain(), "x     wait (s)\na   1.0 ±  0.5 *\nb  20.0 ± 10.0\n");
        assert!(table.markdown().contains("| a | **1.0** ± 0.5 |"));
        assert!(table.latex().contains(r"a & \textbf{1.0} $\pm$ \phantom{0}0.5 \\"));
    }
}
