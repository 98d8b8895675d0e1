//! End-to-end tests, as modules of one binary so that the crate is linked once.

mod across_runs;
mod command_line;
mod documents;
mod experiments;
mod explain;
mod formats;
mod import;
mod inputs;
mod library;
mod metrics;
mod omega;
mod own_metrics;
mod plots;
mod published;
mod queueing;
mod real_data;
mod reproduce;
mod running;
mod slips;
#[cfg(unix)]
mod slurm;
mod support;
mod sweeps;
mod tables;
mod traces;
mod transcripts;
