//! `offersim explain`: why work waited, one moment close up, or where two runs part.

use std::path::PathBuf;

use serde_json::json;

use super::progress::Progress;
use super::run_args::RunArgs;
use super::table::{TextTable, counted, figure};
use super::{Status, print, summary, warn};
use crate::engine::Time;
use crate::explain::{self, Difference, Explanation, Moment, Subject, Verdict};
use crate::input::{Problems, parse_duration};
use crate::registry::Registry;
use crate::scenario::Scenario;
use crate::sweep::slurm::shell_word;

const MOST_FRAMEWORKS: usize = 10;
const MOST_DECISIONS: usize = 6;
/// A cause below this part of the waiting is only named.
const MINOR: f64 = 0.02;
const WIDTH: usize = 96;

/// Say why work waited, and what would change it
///
/// The scenario is run again with probes on, and the waiting is split into causes that add up to
/// it exactly. With --at and --agent it shows one moment; with --against, where two runs part.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  offersim explain s.toml --framework batch
  offersim explain s.toml --job 12 --task 3
  offersim explain s.toml --at 90s --agent node-0
  offersim explain s.toml --against-set allocator.sorter=random")]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,

    /// Only this framework, or this copy of one
    #[arg(long, value_name = "NAME", conflicts_with_all = ["at", "against", "against_set"])]
    framework: Option<String>,

    /// Only the job of this number in jobs.csv, or the jobs of this table or trace
    #[arg(long, value_name = "JOB", conflicts_with_all = ["at", "against", "against_set"])]
    job: Option<String>,

    /// Only the job's task of this number
    #[arg(long, value_name = "N", requires = "job")]
    task: Option<u32>,

    /// Show the sorter's order at this time, and why each framework is passed over
    #[arg(long, value_name = "TIME", requires = "agent", value_parser = parse_duration)]
    #[arg(conflicts_with_all = ["against", "against_set"])]
    at: Option<u64>,

    /// The agent to look at, with --at
    #[arg(long, value_name = "NAME", requires = "at")]
    agent: Option<String>,

    /// Find the first decision at which this scenario differs; --set and --seed apply to both
    #[arg(long, value_name = "SCENARIO", value_hint = clap::ValueHint::FilePath)]
    against: Option<PathBuf>,

    /// The same, with this value changed in the second run only; may be repeated
    #[arg(long, value_name = "PATH=VALUE")]
    against_set: Vec<String>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, registry: &Registry) -> Result<Status, Problems> {
    let scenario = args.run.load(registry)?;
    let (text, value) = if let Some((at, agent)) = args.at.zip(args.agent.as_deref()) {
        let moment = explain::look_at(&scenario, agent, Time::from_micros(at))?;
        (show_moment(&moment), json!(moment))
    } else if args.against.is_some() || !args.against_set.is_empty() {
        compare(&args, &scenario, registry)?
    } else {
        let progress = Progress::new();
        let subject = Subject { framework: args.framework, job: args.job, task: args.task };
        let mut follow = |at| super::run::follow(&progress, at);
        let mut explanation = explain::explain(&scenario, &subject, &mut follow)?;
        explanation.try_hints(&scenario, &subject, &mut follow)?;
        progress.finish();
        let warnings = explanation.outcome.warnings.iter();
        // A stuck run's warning would only send the reader here again.
        warn(warnings.filter(|warning| !warning.to_string().contains("offersim explain")));
        (show_waits(&scenario, &subject, &explanation), explanation.to_json())
    };
    print(if args.json { format!("{value:#}") } else { text });
    Ok(Status::Done)
}

fn show_waits(scenario: &Scenario, subject: &Subject, explanation: &Explanation) -> String {
    let outcome = &explanation.outcome;
    let stuck = if outcome.summary["ended"] == "stuck" { ", then stuck" } else { "" };
    let mut text = format!(
        "{}: {} simulated{stuck}, seed {}\n",
        super::terminal::one_line(scenario.name()),
        summary::duration(outcome.end.as_secs_f64()),
        scenario.seed()
    );
    let whose = |name: &str| match (&subject.job, subject.task) {
        (Some(job), Some(task)) => format!("Task {task} of job {job} of `{name}`"),
        (Some(job), None) => format!("Job {job} of `{name}`"),
        (None, _) => format!("`{name}`"),
    };
    let waiting = explanation.verdicts.iter().filter(|verdict| verdict.micros > 0);
    for verdict in waiting.clone().take(MOST_FRAMEWORKS) {
        let seconds = figure(verdict.seconds());
        text += &format!("\n{} waited {seconds} task-seconds.\n", whose(&verdict.framework));
        text += &show_findings(verdict);
    }
    match (waiting.count(), &explanation.verdicts[..]) {
        (0, [only]) => text += &format!("\n{} did not wait.\n", whose(&only.framework)),
        (0, _) => text += "\nNothing waited.\n",
        (count, _) if count > MOST_FRAMEWORKS => {
            let more = counted(count - MOST_FRAMEWORKS, "more framework");
            text += &format!("\n{more} waited less; see `--framework` or `--json`.\n");
        }
        _ => {}
    }
    if scenario.sources.iter().any(|source| !source.after.is_empty()) {
        text += "\nA job with `after` is submitted when the jobs that it names have ended. The time\n\
                 until then counts as no wait.\n";
    }
    text
}

fn show_findings(verdict: &Verdict) -> String {
    let (mut text, mut minor) = (String::new(), Vec::new());
    for (rank, finding) in verdict.findings.iter().enumerate() {
        let part = finding.seconds() / verdict.seconds();
        let (cause, seconds) = (finding.cause, figure(finding.seconds()));
        if part < MINOR && rank > 0 {
            minor.push(format!("{cause} {seconds} s"));
            continue;
        }
        text += &format!("  {:3.0}%  {cause}, {seconds} s\n", 100.0 * part);
        text += &wrap(&finding.sentence, 8);
        for remedy in &finding.remedies {
            let settings = remedy.set.iter().map(|value| format!(" --set {}", shell_word(value)));
            let settings: String = settings.collect();
            text += &match settings.as_str() {
                "" => wrap(&format!("- {}", remedy.text), 8),
                _ if remedy.text.len() + settings.len() + 11 <= WIDTH => {
                    format!("        - {}:{settings}\n", remedy.text)
                }
                _ => format!("        - {}:\n         {settings}\n", remedy.text),
            };
            if let Some(seconds) = remedy.tried_task_seconds {
                text += &format!("          tried: it leaves {} task-seconds\n", figure(seconds));
            }
        }
    }
    if !minor.is_empty() {
        text += &wrap(&format!("Also {}.", minor.join(", ")), 2);
    }
    text
}

fn wrap(text: &str, indent: usize) -> String {
    let hanging = indent + if text.starts_with("- ") { 2 } else { 0 };
    let mut lines = vec![" ".repeat(indent)];
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.trim().is_empty() => *line += word,
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(" ".repeat(hanging) + word),
        }
    }
    lines.join("\n") + "\n"
}

fn show_moment(moment: &Moment) -> String {
    let Moment { at, agent, total, .. } = moment;
    let mut text = format!("{agent} at {at} s has {total}.\n");
    for holder in &moment.holders {
        for (resources, how) in [(&holder.used, "uses"), (&holder.offered, "has an offer of")] {
            if !resources.is_empty() {
                text += &format!("  `{}` {how} {resources}\n", holder.framework);
            }
        }
    }
    text += &match moment.last_offered {
        Some(at) => format!("\nIt was last offered at {at} s:\n{}", list(&moment.decisions)),
        None => "\nIt has not been offered yet.\n".into(),
    };
    let header =
        ["framework", "role share", "share", "allocations", "pending", "next task", "status"];
    let mut table = TextTable::new(header);
    for candidate in &moment.order {
        table.push([
            match candidate.framework == candidate.role {
                true => candidate.framework.clone(),
                false => format!("{} ({})", candidate.framework, candidate.role),
            },
            figure(candidate.role_share),
            figure(candidate.share),
            candidate.allocations.to_string(),
            candidate.pending.to_string(),
            candidate.request.clone().unwrap_or_default(),
            candidate.status.clone(),
        ]);
    }
    text + "\nThe sorter's order:\n" + &table.plain()
}

fn list(decisions: &[impl ToString]) -> String {
    let lines = decisions.iter().take(MOST_DECISIONS);
    let mut text: String = lines.map(|line| format!("  {}\n", line.to_string())).collect();
    match decisions.len() {
        0 => text += "  nothing\n",
        count if count > MOST_DECISIONS => {
            text += &format!("  and {} more\n", count - MOST_DECISIONS)
        }
        _ => {}
    }
    text
}

fn compare(
    args: &Args,
    scenario: &Scenario,
    registry: &Registry,
) -> Result<(String, serde_json::Value), Problems> {
    let mut second = args.run.clone();
    if let Some(path) = &args.against {
        (second.scenario.path, second.variant, second.cell) = (path.clone(), None, Vec::new());
    }
    // A folder brings its seed, which the second run must share.
    let is_given = second.scenario.seed.take().is_some() || args.run.scenario.path.is_dir();
    second.scenario.set.extend(is_given.then(|| format!("seed={}", scenario.seed())));
    second.scenario.set.extend(args.against_set.clone());
    let other = second.load(registry)?;
    let Some(Difference { at, shared, only }) = explain::first_difference(scenario, &other)? else {
        return Ok(("The runs make the same decisions.".into(), json!({ "at": null })));
    };
    let changes = args.against_set.iter().map(|value| format!(", {value}"));
    let text = format!(
        "The runs part at {at} s, after {} in common.\n\nOnly in {}:\n{}\nOnly in {}{}:\n{}",
        counted(shared, "decision"),
        args.run.scenario.path.display(),
        list(&only[0]),
        second.scenario.path.display(),
        changes.collect::<String>(),
        list(&only[1]),
    );
    let [first, second] = only;
    let value = json!({"at": at.as_secs_f64(), "shared": shared, "first": first, "second": second});
    Ok((text, value))
}
