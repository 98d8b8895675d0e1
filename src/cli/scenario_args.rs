//! The arguments that name a scenario and change it, which several commands share.

use std::path::PathBuf;

use crate::input::{Document, Problem, Problems};
use crate::registry::Registry;
use crate::scenario::Scenario;

#[derive(Clone, clap::Args)]
pub struct ScenarioArgs {
    /// The scenario file
    #[arg(value_name = "SCENARIO", value_hint = clap::ValueHint::FilePath)]
    pub path: PathBuf,

    /// Change a value of the scenario, or add one; may be repeated
    #[arg(long, value_name = "PATH=VALUE")]
    pub set: Vec<String>,

    /// Use this seed in place of the scenario's
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

impl ScenarioArgs {
    /// The scenario's text with the changes made.
    pub fn document(&self) -> Result<Document, Problems> {
        self.changed(self.read()?)
    }

    /// The scenario's text as it is written.
    pub fn read(&self) -> Result<Document, Problems> {
        if let Some(name) = super::new::shipped_name(&self.path).filter(|_| !self.path.exists()) {
            let problem = Problem::new(format!("there is no file {}", self.path.display()));
            return Err(problem
                .help(format!("`offersim new {name}` writes the shipped scenario of that name"))
                .into());
        }
        Document::load(&self.path)
    }

    /// A document with `--set` and `--seed` applied.
    pub fn changed(&self, mut document: Document) -> Result<Document, Problems> {
        document.assign_all(&self.set)?;
        if let Some(seed) = self.seed {
            document.set("seed", &seed.to_string())?;
        }
        Ok(document)
    }

    /// These arguments again, after the name of a command.
    pub fn words(&self, command: &str, registry: &Registry) -> Vec<String> {
        let path = self.path.to_string_lossy();
        let path = if path.starts_with('-') { format!("./{path}") } else { path.into() };
        let mut words = vec![super::program_name(registry), command.into(), path];
        add_option(&mut words, "--set", &self.set);
        add_option(&mut words, "--seed", self.seed);
        words
    }
}

/// The checked scenario, whose warnings are shown, and what became of its traces' rows.
pub fn checked(document: &Document, registry: &Registry) -> Result<Scenario, Problems> {
    let scenario = Scenario::from_document(document, registry)?;
    super::warn(scenario.warnings().iter());
    for (place, report) in &scenario.reports {
        super::note(format!("{place}: {}", super::trace::account(report)));
    }
    Ok(scenario)
}

/// Adds an option to a command, once for each value.
pub fn add_option(
    words: &mut Vec<String>,
    option: &str,
    values: impl IntoIterator<Item = impl ToString>,
) {
    for value in values.into_iter().map(|value| value.to_string()) {
        match value.starts_with('-') {
            true => words.push(format!("{option}={value}")),
            false => words.extend([option.to_owned(), value]),
        }
    }
}
