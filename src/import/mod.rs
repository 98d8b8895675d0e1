//! From the dumps of a Mesos master to the text of a scenario.

mod cluster;
mod dump;
mod flags;
mod json;
mod offer_limits;
mod omissions;
mod placement;
mod roles;
mod scenario_text;
mod spelling;

pub(crate) use dump::Dump;
pub(crate) use scenario_text::scenario;

#[cfg(test)]
mod tests;
