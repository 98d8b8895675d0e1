//! The arguments that name one run: of a scenario, of one of its variants, or of a result folder.

use super::scenario_args::{ScenarioArgs, add_option, checked};
use crate::input::{Document, Problem, Problems};
use crate::registry::Registry;
use crate::scenario::Scenario;
use crate::sweep::{self, Recorded, VARIANT};

#[derive(Clone, clap::Args)]
#[command(mut_arg("path", |path| path.help("The scenario file, or the result folder of a run or a sweep")))]
pub struct RunArgs {
    #[command(flatten)]
    pub scenario: ScenarioArgs,

    /// Take this variant of the scenario's [sweep]
    #[arg(long, value_name = "NAME")]
    pub variant: Option<String>,

    /// Pick the cell of a sweep's folder, and with --seed its run; may be repeated
    #[arg(long = "where", value_name = "PATH=VALUE")]
    pub cell: Vec<String>,
}

impl RunArgs {
    /// The checked scenario, whose warnings are shown.
    pub fn load(&self, registry: &Registry) -> Result<Scenario, Problems> {
        checked(&self.document()?, registry)
    }

    fn document(&self) -> Result<Document, Problems> {
        let ScenarioArgs { path, set, seed } = &self.scenario;
        if path.is_dir() {
            let mut recorded = Recorded::open(path, None)?;
            let variant = self.variant.iter().map(|name| format!("{VARIANT}={name}"));
            recorded.narrow(&variant.chain(self.cell.clone()).collect::<Vec<_>>(), *seed)?;
            let (mut document, warnings) = recorded.into_only_cell()?;
            super::warn(warnings.iter());
            document.assign_all(set)?;
            return Ok(document);
        }
        let mut document = self.scenario.read()?;
        if !self.cell.is_empty() {
            let problem =
                Problem::new("`--where` picks a cell of a sweep's folder, and this is a file");
            return Err(problem.help("change a scenario with `--variant` or `--set`").into());
        }
        if let Some(name) = &self.variant {
            sweep::apply_variant(&mut document, name)?;
        }
        self.scenario.changed(document)
    }

    /// These arguments again, after the name of a command.
    pub fn words(&self, command: &str, registry: &Registry) -> Vec<String> {
        let mut words = self.scenario.words(command, registry);
        add_option(&mut words, "--variant", &self.variant);
        add_option(&mut words, "--where", &self.cell);
        words
    }
}
