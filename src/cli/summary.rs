//! The few lines of a run's summary that the terminal shows.

use serde_json::Value;

use super::table::{TextTable, counted, figure};

const FRAMEWORKS_SHOWN_MAX: usize = 12;

pub fn render(name: &str, summary: &Value) -> String {
    let mut text = format!(
        "{name}: {} simulated on {}, seed {}\n\n",
        span(&summary["simulated_seconds"]),
        counted(summary["cluster"]["agents"].as_u64().unwrap_or(0), "agent"),
        summary["seed"],
    );
    let used = entries(&summary["cluster"]["utilisation"]).filter(|(_, value)| value.is_number());
    let used: Vec<String> =
        used.map(|(resource, value)| format!("{resource} {}", percent(value))).collect();
    let lines = [
        ("Utilisation", used.join(", ")),
        ("Fairness", fairness(&summary["fairness"])),
        ("Jobs", counts(&summary["jobs"], &["submitted", "finished"], &["failed"])),
        (
            "Tasks",
            counts(
                &summary["tasks"],
                &["submitted", "finished"],
                &["running", "pending", "failed", "error", "preempted", "lost"],
            ),
        ),
        ("Waits", waits(&summary["wait_seconds"])),
        ("Offers", counts(&summary["offers"], &["made", "accepted", "declined"], &["rescinded"])),
        ("Operator", operator(summary)),
    ];
    for (label, line) in lines.iter().filter(|(_, line)| !line.is_empty()) {
        text += &format!("{label:13}{line}\n");
    }
    text + &frameworks(&summary["frameworks"])
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

fn fairness(fairness: &Value) -> String {
    let Some(index) = fairness["jain_vs_ideal"].as_f64() else {
        return String::new();
    };
    format!(
        "{index:.3} (Jain's index against the ideal shares); contended {} of the time",
        percent(&fairness["contended_fraction"])
    )
}

fn counts(table: &Value, always: &[&str], unless_zero: &[&str]) -> String {
    let keys =
        always.iter().chain(unless_zero.iter().filter(|key| table[**key].as_u64() > Some(0)));
    keys.map(|key| format!("{} {key}", table[*key])).collect::<Vec<_>>().join(", ")
}

/// The operator's calls, with the reason for the first that was refused.
fn operator(summary: &Value) -> String {
    let calls = summary["operations"].as_array().map_or(&[][..], Vec::as_slice);
    let Some(first) = calls.iter().find(|call| call["status"].as_u64() >= Some(400)) else {
        return if calls.is_empty() { String::new() } else { counted(calls.len(), "call") };
    };
    let refused =
        [("invalid", "invalid (400)"), ("conflicts", "in conflict (409)")].map(|(key, how)| {
            let count = summary["operator"][key].as_u64().filter(|count| *count > 0);
            count.map_or(String::new(), |count| format!(", {count} {how}"))
        });
    let text = |key: &str| super::terminal::one_line(first[key].as_str().unwrap_or_default());
    format!(
        "{}{}\n{:13}first refused: `{}` at {}: {}",
        counted(calls.len(), "call"),
        refused.concat(),
        "",
        text("action"),
        span(&first["at"]),
        text("message"),
    )
}

fn waits(waits: &Value) -> String {
    if waits["mean"].is_null() {
        return String::new();
    }
    let figures =
        ["mean", "p50", "p95", "max"].map(|key| format!("{key} {}", span(&waits[key]))).join(", ");
    match waits["censored"].as_u64() {
        Some(censored @ 1..) => format!("{figures}; {censored} still waiting"),
        _ => figures,
    }
}

fn frameworks(frameworks: &Value) -> String {
    let mut table = TextTable::new([
        "framework",
        "share",
        "ideal",
        "finished",
        "running",
        "pending",
        "mean wait",
        "p95 wait",
    ]);
    for (name, own) in entries(frameworks).take(FRAMEWORKS_SHOWN_MAX) {
        let shares = ["dominant_share", "ideal_share"].map(|key| percent(&own[key]["mean"]));
        let tasks = ["finished", "running", "pending"].map(|key| own["tasks"][key].to_string());
        let waits = ["mean", "p95"].map(|key| span(&own["wait_seconds"][key]));
        table.push([name.clone()].into_iter().chain(shares).chain(tasks).chain(waits));
    }
    match entries(frameworks).count() {
        0 => String::new(),
        1..=FRAMEWORKS_SHOWN_MAX => format!("\n{}", table.plain()),
        count => format!(
            "\n{}and {} more in frameworks.csv\n",
            table.plain(),
            count - FRAMEWORKS_SHOWN_MAX
        ),
    }
}

fn percent(fraction: &Value) -> String {
    fraction.as_f64().map_or("-".into(), |fraction| format!("{:.1}%", fraction * 100.0))
}

fn span(seconds: &Value) -> String {
    seconds.as_f64().map_or("-".into(), duration)
}

/// Seconds, in the unit that reads best.
pub fn duration(seconds: f64) -> String {
    let units = [(86_400.0, "d"), (3600.0, "h"), (60.0, "min")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| seconds >= 2.0 * size).unwrap_or((1.0, "s"));
    format!("{} {unit}", figure(seconds / size))
}
