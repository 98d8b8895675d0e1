//! `report.html`: one page that needs no other file and no network.

mod run;
mod sweep;

pub use run::of_run;
pub use sweep::of_sweep;

use super::chart::{Figure, Fonts, Unit};
use super::options::Width;
use super::table::{Table, Value};

/// A browser is slow to lay out more, and the CSV files have the rest.
const MOST_ROWS: usize = 2000;

/// The browser is told to load nothing.
const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// A page under construction. Every text that it is given is escaped.
struct Page {
    title: String,
    subtitle: String,
    headings: Vec<&'static str>,
    body: String,
}

/// A cell of a table on the page.
struct Field {
    text: String,
    /// In small print after the text.
    note: Option<String>,
    is_number: bool,
    /// What a number sorts by, unless it is missing.
    number: Option<f64>,
    is_best: bool,
}

impl Field {
    fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), note: None, is_number: false, number: None, is_best: false }
    }

    fn number(number: Option<f64>, unit: Unit) -> Self {
        Self {
            is_number: true,
            number,
            ..Self::text(number.map_or("–".to_owned(), |number| unit.show(number)))
        }
    }

    fn html(&self) -> String {
        let note = self
            .note
            .as_ref()
            .map_or(String::new(), |note| format!(" <small>{}</small>", escape(note)));
        let number = self.number.map_or(String::new(), |number| format!("{number:e}"));
        let text = match self.is_best {
            true => format!("<strong>{}</strong>", escape(&self.text)),
            false => escape(&self.text),
        };
        match self.is_number {
            true => format!("<td data-value=\"{number}\">{text}{note}</td>"),
            false => format!("<td>{text}{note}</td>"),
        }
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// The fields of a table whose number columns have these units, by their place.
fn fields(table: Table, unit: impl Fn(usize) -> Unit) -> Vec<Vec<Field>> {
    let field = |(column, value)| match value {
        Value::Text(text) => Field::text(text),
        Value::Number(number) => Field::number(Some(number), unit(column)),
        Value::Missing => Field::number(None, Unit::Plain),
    };
    table.rows.into_iter().map(|row| row.into_iter().enumerate().map(field).collect()).collect()
}

impl Page {
    fn new(title: &str, subtitle: String) -> Self {
        Self { title: title.to_owned(), subtitle, headings: Vec::new(), body: String::new() }
    }

    fn section(&mut self, heading: &'static str) {
        self.body += &format!("<h2 id=\"{}\">{heading}</h2>\n", anchor(heading));
        self.headings.push(heading);
    }

    fn subheading(&mut self, text: &str) {
        self.body += &format!("<h3 class=\"table\">{}</h3>\n", escape(text));
    }

    fn paragraph(&mut self, text: &str) {
        self.body += &format!("<p>{}</p>\n", escape(text));
    }

    fn warning(&mut self, text: &str) {
        self.body += &format!("<p class=\"warning\">{}</p>\n", escape(text));
    }

    fn code(&mut self, class: &'static str, text: &str) {
        self.body += &format!("<pre class=\"{class}\">{}</pre>\n", escape(text.trim_end()));
    }

    /// Large numbers, each under its label.
    fn headlines(&mut self, headlines: impl IntoIterator<Item = (String, Field)>) {
        self.body += "<dl class=\"headlines\">\n";
        for (label, field) in headlines {
            let note = field
                .note
                .map_or(String::new(), |note| format!("<small>{}</small>", escape(&note)));
            self.body += &format!(
                "<div><dt>{}</dt><dd>{}{note}</dd></div>\n",
                escape(&label),
                escape(&field.text)
            );
        }
        self.body += "</dl>\n";
    }

    fn figures(&mut self, figures: &[Figure]) {
        if figures.is_empty() {
            return;
        }
        self.section("Figures");
        self.body += "<div class=\"figures\">\n";
        for figure in figures {
            let (title, caption) = (escape(&figure.title), escape(&figure.caption));
            let svg = figure.svg(Width::SCREEN.points(), Fonts::Viewer);
            self.body += &format!(
                "<figure>\n<h3>{title}</h3>\n<div role=\"img\" aria-label=\"{title}\">{svg}</div>\n\
                 <figcaption>{caption} <code>{}</code></figcaption>\n</figure>\n",
                escape(&figure.name)
            );
        }
        self.body += "</div>\n";
    }

    /// A table that sorts by any column. `source` is the file that has all its rows.
    fn table(&mut self, headings: &[impl AsRef<str>], rows: &[Vec<Field>], source: &str) {
        self.body += "<div class=\"scroll\" tabindex=\"0\"><table>\n<thead><tr>";
        for (column, heading) in headings.iter().enumerate() {
            let class =
                if rows.iter().any(|row| row[column].is_number) { " class=\"number\"" } else { "" };
            self.body += &format!("<th{class}><button>{}</button></th>", escape(heading.as_ref()));
        }
        self.body += "</tr></thead>\n<tbody>\n";
        for row in rows.iter().take(MOST_ROWS) {
            self.body += &format!("<tr>{}</tr>\n", row.iter().map(Field::html).collect::<String>());
        }
        self.body += "</tbody></table></div>\n";
        if rows.len() > MOST_ROWS {
            self.paragraph(&format!(
                "These are the first {MOST_ROWS} of {} rows; {source} has them all.",
                rows.len()
            ));
        }
    }

    fn finish(self) -> String {
        let (title, subtitle) = (escape(&self.title), escape(&self.subtitle));
        let links: Vec<String> = self
            .headings
            .iter()
            .map(|heading| format!("<a href=\"#{}\">{heading}</a>", anchor(heading)))
            .collect();
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
             <link rel=\"icon\" href=\"data:,\">\n<title>{title} · offersim</title>\n<style>\n{}</style>\n</head>\n<body>\n\
             <header><h1>{title}</h1><p>{subtitle}</p><nav>{}</nav></header>\n<main>\n{}</main>\n<script>\n{}</script>\n</body>\n</html>\n",
            include_str!("style.css"),
            links.join(" "),
            self.body,
            include_str!("sort.js"),
        )
    }
}

fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-")
}
