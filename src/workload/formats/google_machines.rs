//! The `machine_events` of Google's cluster traces of 2011 and 2019.

use serde_json::{Map, Value, json};

use super::google_tasks::AFTER_TRACE;
use super::{Format, Reader, Syntax, json_number, json_text};
use crate::engine::Time;
use crate::input::delimited::{Fault, Fields, Shape};
use crate::input::{Lines, Problem};
use crate::workload::entry::span;
use crate::workload::machines::{Change, Fleet};
use crate::workload::source::{Source, Tally};

pub static MACHINES_2011: Format = Format {
    full_scale: [Some(1.0), Some(1.0)],
    ..Format::new("google-2011-machine-events", Syntax::Table(&SHAPE), Reader::Machines(read_2011))
};

pub static MACHINES_2019: Format = Format {
    full_scale: [Some(1.0), Some(1.0)],
    ..Format::new(
        "google-2019-machine-events",
        Syntax::Json(fits_2019),
        Reader::Machines(read_2019),
    )
};

static SHAPE: Shape = Shape {
    columns: &[
        &["time", "timestamp"],
        &["machine_id"],
        &["event_type"],
        &["platform_id"],
        &["cpus"],
        &["memory"],
    ],
    required: &[&[0], &[1], &[2], &[4], &[5]],
    fits: Some(fits_2011),
    is_log: false,
};

fn fits_2011(fields: &Fields) -> bool {
    let is_fraction = |position| {
        fields
            .get(position)
            .replace(',', ".")
            .parse()
            .is_ok_and(|part: f64| (0.0..=1.0).contains(&part))
    };
    fields.len_down_to(6) == 6
        && (0..3).all(|position| fields.is_number(position))
        && fields.get(2).starts_with(['0', '1', '2'])
        && !fields.is_number(3)
        && (4..6).all(is_fraction)
}

fn fits_2019(start: &str) -> bool {
    start.contains("\"machine_id\"")
        && start.contains("\"type\"")
        && !start.contains("\"collection_id\"")
        && !start.contains("\"hostname\"")
}

/// Turns events into a fleet's changes, and counts them.
struct Events<'a> {
    fleet: &'a mut Fleet,
    counts: [u64; 3],
}

impl Events<'_> {
    /// `code` is 0 to add, 1 to remove and 2 to update.
    fn see(
        &mut self,
        id: &str,
        micros: u64,
        code: u64,
        size: Option<(f64, f64)>,
        attributes: &[(&str, &str)],
    ) -> Result<(), Fault> {
        let changes = [Change::Join, Change::Leave, Change::Resize];
        let change = *changes
            .get(code as usize)
            .ok_or(Fault::Malformed("the type of event is unknown".into()))?;
        self.counts[code as usize] += 1;
        if micros >= AFTER_TRACE {
            return Err(Fault::Skipped("after_trace"));
        }
        let size = size.map(|(cpus, memory)| [cpus, memory, 0.0, 0.0]);
        self.fleet.see(id, Time::ZERO + span(micros as f64 / 1e6)?, change, size, attributes)
    }

    fn close(self, tally: &mut Tally) {
        let [add, remove, update] = self.counts;
        let counts = [("add", add), ("remove", remove), ("update", update)].into_iter();
        tally.set_extra(
            "events",
            counts
                .filter(|(_, count)| *count > 0)
                .map(|(name, count)| (name, json!(count)))
                .collect::<Value>(),
        );
    }
}

fn read_2011(source: &Source, fleet: &mut Fleet, tally: &mut Tally) -> Result<(), Problem> {
    let mut events = Events { fleet, counts: [0; 3] };
    source.each_row(tally, |row, _| {
        let required =
            |column| row.whole(column)?.ok_or_else(|| row.malformed(column, "a whole number"));
        let size = row.number(4)?.zip(row.number(5)?);
        events.see(
            &required(1)?.to_string(),
            required(0)?,
            required(2)?,
            size,
            &[("platform", row.text(3))],
        )
    })?;
    events.close(tally);
    Ok(())
}

fn read_2019(source: &Source, fleet: &mut Fleet, tally: &mut Tally) -> Result<(), Problem> {
    let mut events = Events { fleet, counts: [0; 3] };
    for file in &source.files {
        let mut lines = Lines::open_as(&file.path, source.reading.dialect.encoding)?;
        while let Some(line) = lines.next_line()? {
            let outcome = match line.trim() {
                line if line.is_empty() || line.starts_with("```") => continue,
                line if line.starts_with('[') || line == "{" => {
                    Err(Problem::new("each event must be one line of JSON")
                        .help("rewrite the file with `jq -c '.[]'`, or `jq -c .` if it is no list")
                        .into())
                }
                line => match serde_json::from_str(line) {
                    Ok(event) => read_event_2019(&event, &mut events),
                    Err(_) => Err(Fault::Malformed("it is not a JSON object".into())),
                },
            };
            tally.count_row(outcome, |problem| {
                problem.in_file(&file.path).at_line(lines.number())
            })?;
        }
        tally.warnings.extend(lines.doubt());
    }
    events.close(tally);
    Ok(())
}

fn read_event_2019(event: &Map<String, Value>, events: &mut Events<'_>) -> Result<(), Fault> {
    let text = |key| event.get(key).map(json_text).unwrap_or_default();
    let whole = |key| {
        let near = || {
            event
                .get(key)
                .and_then(json_number)
                .filter(|number| *number >= 0.0)
                .map(|number| number as u64)
        };
        text(key)
            .parse()
            .ok()
            .or_else(near)
            .ok_or_else(|| Fault::Malformed(format!("`{key}` is not a whole number")))
    };
    let capacity = |key| match event.get("capacity").and_then(|capacity| capacity.get(key)) {
        None | Some(Value::Null) => Ok(None),
        Some(value) => json_number(value)
            .map(Some)
            .ok_or_else(|| Fault::Malformed(format!("`{key}` is not a number"))),
    };
    let code = match text("type").as_str() {
        "ADD" => 0,
        "REMOVE" => 1,
        "UPDATE" => 2,
        _ => whole("type")?.wrapping_sub(1),
    };
    // The export leaves out what is zero.
    let micros = if event.contains_key("time") { whole("time")? } else { 0 };
    let attributes = [("platform", &*text("platform_id")), ("switch", &*text("switch_id"))];
    events.see(
        &whole("machine_id")?.to_string(),
        micros,
        code,
        capacity("cpus")?.zip(capacity("memory")?),
        &attributes,
    )
}
