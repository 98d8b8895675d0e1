//! From the amounts in a file to resources: normalised units, and parts of GPUs.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::formats::Format;
use crate::input::{Problem, Table};
use crate::resources::{Quantities, Resources, Scalar};

/// The resources that files state, in the order of [`Amounts`].
pub const NAMES: [&str; 4] = ["cpus", "mem", "gpus", "disk"];
pub const CPUS: usize = 0;
pub const MEM: usize = 1;
pub const GPUS: usize = 2;
pub const DISK: usize = 3;

/// What a shared GPU is offered and asked for as. Mesos refuses a fraction of `gpus`.
pub const GPU_SHARES: &str = "gpu_shares";

/// How much of each of [`NAMES`], in a file's own units.
pub type Amounts = [f64; 4];

/// The machine that normalised amounts are parts of, unless the scenario names another.
const LARGEST_MACHINE: [f64; 2] = [64.0, 262_144.0];

/// What becomes of a request for part of a GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum GpuFractions {
    /// It takes a whole one, as on Mesos.
    #[default]
    RoundUp,
    /// GPUs are the divisible resource `gpu_shares`, of which a device is 1.
    Share,
}

/// How to turn one file's amounts into resources.
#[derive(Clone, Copy, Debug)]
pub struct Units {
    /// Cores, megabytes or devices in one of the file's units.
    pub factors: Amounts,
    pub gpu_fractions: GpuFractions,
}

impl Units {
    /// `table` holds the key `largest_machine`.
    pub fn new(
        format: &Format,
        largest_machine: Option<&Quantities>,
        gpu_fractions: GpuFractions,
        table: &Table<'_>,
    ) -> Result<Self, Problem> {
        if let Some(machine) = largest_machine {
            let is_known = |(name, _): (&str, Scalar)| NAMES[..2].contains(&name);
            if format.full_scale == [None; 2] {
                let message =
                    format!("the amounts of the format `{}` are not normalised", format.name);
                return Err(table.problem("largest_machine", message).help("remove this key"));
            } else if !machine.iter().all(is_known) {
                return Err(
                    table.problem("largest_machine", "only `cpus` and `mem` are normalised")
                );
            }
        }
        let mut factors = [1.0; 4];
        for (index, full_scale) in format.full_scale.into_iter().enumerate() {
            let stated = largest_machine.map(|machine| machine.get(NAMES[index]).to_f64());
            let real = stated.filter(|real| *real > 0.0).unwrap_or(LARGEST_MACHINE[index]);
            factors[index] = full_scale.map_or(1.0, |full_scale| real / full_scale);
        }
        Ok(Self { factors, gpu_fractions })
    }

    /// The real size of the normalised amounts, for the record.
    pub fn report(&self, format: &Format) -> Value {
        let scaled = format.full_scale.iter().zip(NAMES).zip(self.factors);
        let sizes = scaled.filter_map(|((full_scale, name), factor)| {
            Some((name, json!((*full_scale)? * factor)))
        });
        if format.full_scale == [None; 2] { Value::Null } else { sizes.collect() }
    }

    /// The resources for amounts that are already in real units, and how they had to be altered.
    pub fn resources(
        &self,
        amounts: Amounts,
        mut altered: impl FnMut(&'static str),
    ) -> Result<Resources, String> {
        let mut resources = Resources::default();
        for (index, mut amount) in
            amounts.into_iter().enumerate().filter(|(_, amount)| *amount > 0.0)
        {
            let mut name = NAMES[index];
            if index == GPUS && self.gpu_fractions == GpuFractions::Share {
                name = GPU_SHARES;
            } else if index == GPUS && (amount - amount.round()).abs() > 1e-9 {
                altered("gpus_rounded_up");
                amount = amount.ceil();
            }
            let scalar = Scalar::from_f64(amount);
            if scalar > Scalar::LARGEST {
                return Err(format!(
                    "{amount:e} of `{name}` is above the limit of {}",
                    Scalar::LARGEST
                ));
            } else if (scalar.to_f64() - amount).abs() > amount / 100.0 {
                altered("rounded_to_thousandths");
            }
            resources.set_scalar(name, scalar.max(Scalar::from_milli(1)));
        }
        Ok(resources)
    }
}
