//! The few lines of a run's summary that the terminal shows.

use serde_json::Value;

use super::table::{TextTable, counted, figure};
use crate::results::FrameworkRow;

const FRAMEWORKS_SHOWN_MAX: usize = 12;

/// `copies` has a row for each copy of each framework, as the figures show them.
pub fn render(name: &str, summary: &Value, copies: &[FrameworkRow]) -> String {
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
        ("Goodput", goodput(&summary["cluster"])),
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
    text + &frameworks(copies)
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

/// Nothing unless work was thrown away, which utilisation counts as use.
fn goodput(cluster: &Value) -> String {
    let lost = entries(&cluster["lost_seconds"]).filter(|(_, lost)| lost.as_f64() > Some(0.0));
    let kept: Vec<String> = lost
        .map(|(resource, _)| format!("{resource} {}", percent(&cluster["goodput"][resource])))
        .collect();
    match kept.is_empty() {
        true => String::new(),
        false => format!("{} (without the work that was lost)", kept.join(", ")),
    }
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

/// Of very many, those with the largest shares, in their own order.
fn frameworks(copies: &[FrameworkRow]) -> String {
    let share = |row: &FrameworkRow| {
        let used = row.dominant_share_mean.unwrap_or(0.0) + row.revocable_share_mean.unwrap_or(0.0);
        used.max(row.ideal_share_mean.unwrap_or(0.0))
    };
    let mut shown: Vec<usize> = (0..copies.len()).collect();
    shown.sort_by(|one, other| share(&copies[*other]).total_cmp(&share(&copies[*one])));
    shown.truncate(FRAMEWORKS_SHOWN_MAX);
    shown.sort_unstable();
    let has_revocable = copies.iter().any(|row| row.revocable_share_mean > Some(0.0));
    let header = ["framework", "share"].into_iter().chain(has_revocable.then_some("revocable"));
    let rest = ["ideal", "finished", "running", "pending", "mean wait", "p95 wait"];
    let mut table = TextTable::new(header.chain(rest));
    for row in shown.into_iter().map(|index| &copies[index]) {
        let revocable = has_revocable.then_some(row.revocable_share_mean);
        let shares =
            [row.dominant_share_mean].into_iter().chain(revocable).chain([row.ideal_share_mean]);
        let shares = shares.map(|share| percent(&share.into()));
        let tasks =
            [row.tasks_finished, row.tasks_running, row.tasks_pending].map(|it| it.to_string());
        let waits = [row.wait_mean, row.wait_p95].map(|wait| span(&wait.into()));
        table.push([row.framework.clone()].into_iter().chain(shares).chain(tasks).chain(waits));
    }
    match copies.len() {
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
