//! The report of one run.

use serde_json::Value as Json;

use super::{Field, Page, fields};
use crate::input::{Problem, join_path};
use crate::report::chart::{Figure, Unit};
use crate::report::labels::Quantity;
use crate::report::numbers;
use crate::report::precision::Precision;
use crate::report::run::Causes;
use crate::results::{self, Folder, FrameworkRow};

/// A column of the table of frameworks.
type Column = (&'static str, Unit, fn(&FrameworkRow) -> Option<f64>);

const FRAMEWORK_COLUMNS: [Column; 13] = [
    ("Mean share", Unit::Fraction, |row| row.dominant_share_mean),
    ("Revocable share", Unit::Fraction, |row| row.revocable_share_mean),
    ("Ideal share", Unit::Fraction, |row| row.ideal_share_mean),
    ("Tasks finished", Unit::Count, |row| Some(row.tasks_finished as f64)),
    ("Pending at end", Unit::Count, |row| Some(row.tasks_pending as f64)),
    ("Preempted", Unit::Count, |row| Some(row.tasks_preempted as f64)),
    ("Mean wait", Unit::Seconds, |row| row.wait_mean),
    ("p95 wait", Unit::Seconds, |row| row.wait_p95),
    ("Longest wait", Unit::Seconds, |row| row.wait_max),
    ("Longest starvation", Unit::Seconds, |row| Some(row.longest_starvation_seconds)),
    ("Mean slowdown", Unit::Plain, |row| row.slowdown_mean),
    ("Offers", Unit::Count, |row| Some(row.offers_made as f64)),
    ("Declined", Unit::Count, |row| Some(row.offers_declined as f64)),
];

/// A column of the table of roles, by its place in a role's summary.
const ROLE_COLUMNS: [(&str, Unit, &str); 8] = [
    ("Mean share", Unit::Fraction, "/dominant_share/mean"),
    ("Revocable share", Unit::Fraction, "/revocable_share/mean"),
    ("Final share", Unit::Fraction, "/dominant_share/final"),
    ("Tasks finished", Unit::Count, "/tasks/finished"),
    ("Pending at end", Unit::Count, "/tasks/pending"),
    ("Preempted", Unit::Count, "/tasks/preempted"),
    ("Mean wait", Unit::Seconds, "/wait_seconds/mean"),
    ("p95 wait", Unit::Seconds, "/wait_seconds/p95"),
];

pub fn of_run(folder: &Folder, figures: &[Figure]) -> Result<String, Problem> {
    let (info, summary) = (folder.info(), folder.summary());
    let seconds = numbers::duration(summary["simulated_seconds"].as_f64().unwrap_or(0.0));
    let mut page = Page::new(
        &info.name,
        format!("A run of {seconds} with seed {}, by offersim {}", info.seed, info.version),
    );
    page.headlines(headlines(summary));
    if summary["ended"] == "stuck" {
        page.warning("The run got stuck: work was still waiting, and nothing more could happen.");
    }
    page.figures(figures);
    frameworks(&mut page, &folder.frameworks()?);
    roles(&mut page, summary);
    if let Some(causes) = Causes::read(folder)? {
        page.section("Why work waited");
        let rows =
            fields(causes.table(), |column| if column == 3 { Unit::Fraction } else { Unit::Plain });
        page.table(
            &["Framework", "Cause", "Task-seconds", "Part of its waiting"],
            &rows,
            "wait_causes.csv",
        );
    }
    operations(&mut page, summary);

    page.section("All metrics");
    let mut rows = Vec::new();
    flatten(summary, &mut Vec::new(), &mut rows);
    page.table(&["Path", "Value"], &rows, results::SUMMARY);

    page.section("Scenario");
    page.code("scenario", &folder.scenario()?);
    page.section("Reproduce");
    page.code("command", &info.command);
    page.paragraph(&format!(
        "With offersim {} and the same inputs, the run ends with the digest {}.",
        info.version, info.digest
    ));
    if !info.inputs.is_empty() {
        let rows: Vec<_> = info
            .inputs
            .iter()
            .map(|file| vec![Field::text(&file.path), Field::text(&file.sha256)])
            .collect();
        page.table(&["Input", "SHA-256"], &rows, results::RUN);
    }
    Ok(page.finish())
}

fn headlines(summary: &Json) -> Vec<(String, Field)> {
    let shown =
        |pointer: &str, unit| Field::number(summary.pointer(pointer).and_then(Json::as_f64), unit);
    let noted = |label: &str, field: Field, note: String| {
        (label.to_owned(), Field { note: Some(note), ..field })
    };
    let mut headlines = Vec::new();
    let resources = summary["cluster"]["utilisation"].as_object().into_iter().flatten();
    for (name, used) in
        resources.filter(|(name, used)| *name == "cpus" || used.as_f64() > Some(0.0)).take(4)
    {
        let capacity =
            Field::number(summary["cluster"]["capacity"][name].as_f64(), Unit::Plain).text;
        headlines.push(noted(
            &format!("Utilisation of {name}"),
            Field::number(used.as_f64(), Unit::Fraction),
            format!("of {capacity}"),
        ));
        if let Some(lost) = summary["cluster"]["lost_seconds"][name].as_f64().filter(|it| *it > 0.0)
        {
            headlines.push(noted(
                &format!("Goodput of {name}"),
                Field::number(summary["cluster"]["goodput"][name].as_f64(), Unit::Fraction),
                format!("{} {name}-seconds were lost", numbers::brief(lost)),
            ));
        }
    }
    let text = |pointer, unit| shown(pointer, unit).text;
    headlines.extend([
        noted(
            "Fairness",
            shown("/fairness/jain_vs_ideal", Unit::Plain),
            format!(
                "contended {} of the time",
                text("/fairness/contended_fraction", Unit::Fraction)
            ),
        ),
        noted(
            "Mean task wait",
            shown("/wait_seconds/mean", Unit::Seconds),
            format!("p95 {}", text("/wait_seconds/p95", Unit::Seconds)),
        ),
        noted(
            "Tasks finished",
            shown("/tasks/finished", Unit::Count),
            format!("of {}", text("/tasks/submitted", Unit::Count)),
        ),
        noted(
            "Offers",
            shown("/offers/made", Unit::Count),
            format!("{} declined", text("/offers/declined", Unit::Count)),
        ),
    ]);
    if summary["tasks"]["preempted"].as_f64() > Some(0.0) {
        headlines.push(("Preemptions".to_owned(), shown("/tasks/preempted", Unit::Count)));
    }
    headlines
}

fn frameworks(page: &mut Page, frameworks: &[FrameworkRow]) {
    if frameworks.is_empty() {
        return;
    }
    let names =
        frameworks.iter().map(|row| vec![Field::text(&row.framework), Field::text(&row.role)]);
    let columns = FRAMEWORK_COLUMNS
        .map(|(name, unit, value)| (name, unit, frameworks.iter().map(value).collect()));
    page.section("Frameworks");
    table(page, (&["Framework", "Role"], names.collect()), &columns, "frameworks.csv");
}

fn roles(page: &mut Page, summary: &Json) {
    let Some(roles) = summary["roles"].as_object().filter(|roles| !roles.is_empty()) else {
        return;
    };
    let names = roles.keys().map(|name| vec![Field::text(name)]);
    let columns = ROLE_COLUMNS.map(|(name, unit, pointer)| {
        (name, unit, roles.values().map(|role| role.pointer(pointer)?.as_f64()).collect())
    });
    page.section("Roles");
    table(page, (&["Role"], names.collect()), &columns, results::SUMMARY);
}

/// Rows that start with names, and go on with columns of one unit and one precision each.
fn table(
    page: &mut Page,
    (headings, mut rows): (&[&str], Vec<Vec<Field>>),
    columns: &[(&str, Unit, Vec<Option<f64>>)],
    source: &str,
) {
    let mut headings: Vec<String> = headings.iter().map(|it| (*it).to_owned()).collect();
    for (name, unit, values) in columns {
        let known: Vec<_> = values.iter().flatten().map(|value| (*value, None)).collect();
        let precision = Precision::fitting(*unit, &known);
        headings.push(precision.heading(name));
        for (row, value) in rows.iter_mut().zip(values) {
            let field = Field::number(*value, *unit);
            row.push(Field {
                text: value.map_or(field.text.clone(), |it| precision.number(it)),
                ..field
            });
        }
    }
    page.table(&headings, &rows, source);
}

fn operations(page: &mut Page, summary: &Json) {
    let row = |call: &Json| {
        let number = |key: &str, unit| Field::number(call[key].as_f64(), unit);
        let text = |key: &str| Field::text(call[key].as_str().unwrap_or_default());
        vec![
            number("at", Unit::Seconds),
            text("action"),
            text("agent"),
            text("role"),
            number("status", Unit::Count),
            number("offers_rescinded", Unit::Count),
            text("message"),
        ]
    };
    let rows: Vec<Vec<Field>> =
        summary["operations"].as_array().into_iter().flatten().map(row).collect();
    if !rows.is_empty() {
        page.section("Operator calls");
        page.table(
            &["Time", "Action", "Agent", "Role", "Status", "Offers rescinded", "Message"],
            &rows,
            results::SUMMARY,
        );
    }
}

/// A row for each number of the summary, under its dotted path.
fn flatten<'a>(value: &'a Json, path: &mut Vec<&'a str>, rows: &mut Vec<Vec<Field>>) {
    match value {
        Json::Object(entries) => {
            for (key, value) in entries {
                path.push(key);
                flatten(value, path, rows);
                path.pop();
            }
        }
        Json::Number(_) | Json::Null => {
            let path = join_path(path.iter());
            let value = Field::number(value.as_f64(), Quantity::of(&path).unit);
            rows.push(vec![Field::text(path), value]);
        }
        _ => {}
    }
}
