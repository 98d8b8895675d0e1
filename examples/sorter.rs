//! A sorter of your own: whoever has the most tasks waiting for its share is offered first.
//!
//! ```text
//! cargo run --example sorter -- run scenarios/first.toml --set allocator.sorter=backlog
//! cargo run --example sorter -- sweep scenarios/first.toml --set allocator.sorter=backlog --vary sorters.backlog.halving=1,100
//! ```

use std::process::ExitCode;

use offersim::Registry;
use offersim::policy::{Contender, Sorter};

/// DRF in which a long queue makes a share count for less. Its fields are the keys of
/// `[sorters.backlog]`.
#[derive(Clone, serde::Deserialize)]
#[serde(default)]
struct Backlog {
    /// A queue of this many tasks halves the share.
    halving: f64,
}

impl Default for Backlog {
    fn default() -> Self {
        Self { halving: 100.0 }
    }
}

impl Sorter for Backlog {
    /// This is asked of roles, and then of the frameworks within a role. The lowest goes first.
    fn key(&self, contender: &Contender<'_>) -> f64 {
        let pending = contender.pending();
        if pending == 0 {
            return f64::INFINITY;
        }
        let urgency = 1.0 + pending as f64 / self.halving;
        contender.dominant_share() / (contender.weight() * urgency)
    }

    /// Mesos never learns what is pending, so the simulator tracks it only on request.
    fn wants_demand(&self) -> bool {
        true
    }
}

/// The whole command line, with one more value for `allocator.sorter`.
fn main() -> ExitCode {
    offersim::main(Registry::default().sorter_with_settings("backlog", Backlog::clone))
}
