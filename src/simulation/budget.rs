//! Stops a run that outgrows its memory budget in a way that its scenario did not show.

use super::Simulation;
use crate::engine::Time;
use crate::input::Problem;
use crate::scenario::OPERATOR_CALL_BYTES;

impl Simulation<'_> {
    /// Leaves to unfinished work what the operator's calls so far and the series up to `until` do
    /// not take, and refuses if that is too little.
    pub(super) fn share_budget(&mut self, operator_calls: u64, until: Time) -> Result<(), Problem> {
        let (budget, series) = (&self.scenario.budget, &self.scenario.series_memory);
        let points = series.points_by(until);
        let of_series = points.saturating_mul(series.bytes_a_point());
        let of_calls = operator_calls * OPERATOR_CALL_BYTES;
        let room = budget.room().checked_sub(of_calls.saturating_add(of_series));
        let work = self.outbox.activity.memory_mut();
        work.set_room(room.unwrap_or(0), self.scenario.agents.len());
        if room.is_some() && work.has_room_for(0) {
            return Ok(());
        }
        Err(if work.bytes() >= of_calls.max(of_series) {
            self.too_much_work(0)
        } else if of_calls >= of_series {
            let subject =
                format!("{operator_calls} operator calls, each of which the summary lists,");
            self.over_budget(&subject, "repeat or retry the events less often")
        } else {
            let subject = format!("{points} points of the time series");
            self.over_budget(&subject, "lower `output.series_points`")
        })
    }

    /// Refuses if a task could not be placed for want of memory.
    pub(super) fn check_placements(&self) -> Result<(), Problem> {
        let is_exhausted = self.outbox.activity.memory().is_exhausted();
        if is_exhausted { Err(self.too_much_work(0)) } else { Ok(()) }
    }

    /// Refuses a job of this size if there is no room for it.
    pub(super) fn check_job(&self, bytes: u64) -> Result<(), Problem> {
        let has_room = self.outbox.activity.memory().has_room_for(bytes);
        if has_room { Ok(()) } else { Err(self.too_much_work(1)) }
    }

    fn too_much_work(&self, new_jobs: u64) -> Problem {
        let (jobs, tasks) = self.outbox.activity.memory().counts();
        let subject = format!("unfinished work (jobs: {}, placed tasks: {tasks})", jobs + new_jobs);
        self.over_budget(&subject, "let fewer or smaller jobs come, so that the cluster keeps up")
    }

    fn over_budget(&self, subject: &str, remedy: &str) -> Problem {
        let subject = format!("at {} s, {subject}", self.network.now());
        self.scenario.budget.refusal(&subject, remedy, |message| {
            let files = self.scenario.document.files().iter().take(1);
            files.fold(Problem::new(message), |problem, file| problem.in_file(file))
        })
    }
}
