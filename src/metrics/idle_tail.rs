//! The idle tail of a run: the time since its last progress, which the averages of a stuck run leave out.

use super::ledger::Ledger;
use crate::engine::{Duration, Time};
use crate::record::{HoldState, Record};

/// Offers and agents may go on changing for ever. The ledger is copied only for changes later than
/// this after the last progress, which a busy run never has.
const GRACE: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub struct IdleTail {
    progress_at: Time,
    /// The last change that the averages take in.
    start: Time,
    /// The ledger as it stood then, if it has changed since.
    ledger: Option<Box<Ledger>>,
    stuck_at: Option<Time>,
}

impl IdleTail {
    /// Sees each record before the ledger does.
    #[inline]
    pub fn observe(&mut self, now: Time, record: &Record<'_>, ledger: &Ledger) {
        let is_progress = match record {
            // What is written out must not change a figure, so records of detail are passed over.
            Record::OffersCounted { .. }
            | Record::Detail(_)
            | Record::Counter { .. }
            | Record::TaskPlaced { .. }
            | Record::TaskPending { .. }
            | Record::WaitNoted { .. }
            | Record::TasksUnfinished { .. } => return,
            Record::Stuck { until } => return self.stuck_at = Some(*until),
            Record::Taken(hold) | Record::Released(hold) => hold.state != HoldState::Offered,
            Record::JobSubmitted { .. }
            | Record::TasksQueued { .. }
            | Record::TaskStarted { .. }
            | Record::TaskStopped { .. }
            | Record::JobEnded { .. } => true,
            _ => false,
        };
        if is_progress {
            (self.progress_at, self.start, self.ledger) = (now, now, None);
        } else if now - self.progress_at <= GRACE {
            self.start = now;
        } else if self.ledger.is_none() {
            self.ledger = Some(Box::new(ledger.clone()));
        }
    }

    /// Where the averages end, if the run has been found stuck by `now`.
    pub fn cut<'a>(&'a self, now: Time, present: &'a Ledger) -> Option<(Time, &'a Ledger)> {
        let is_stuck = self.stuck_at.is_some_and(|at| at <= now);
        is_stuck.then(|| (self.start, self.ledger.as_deref().unwrap_or(present)))
    }
}
