//! Dumps of adjacent periods both list the jobs that ran across the boundary.

use crate::engine::Time;
use crate::input::Problem;
use crate::workload::entry::Entry;
use crate::workload::log::Intake;
use crate::workload::pack::Pack;
use crate::workload::source::Tally;
use crate::workload::spool::{Key, Sorter, key_of};

/// Brings together the rows of one cluster, id, submission and start. The runs of a requeued job
/// share an id alone, and stay apart.
pub struct Overlap(Sorter);

impl Overlap {
    pub fn new() -> Self {
        Self(Sorter::new())
    }

    pub fn take(
        &mut self,
        cluster: &str,
        start: f64,
        entry: &Entry,
        tally: &Tally,
    ) -> Result<(), Problem> {
        let (run, _) = key_of(&format!("{cluster}|{}|{start}", entry.label));
        self.0.push((entry.submit.as_micros(), run), |bytes| {
            bytes.put_whole(tally.rows);
            entry.pack(bytes);
        })
    }

    /// Hands over each run once, from the dump that saw the most of it.
    pub fn finish(self, intake: &mut Intake, tally: &mut Tally) -> Result<(), Problem> {
        let mut records = self.0.finish()?.reader();
        let mut held: Option<(Key, u64, Entry)> = None;
        let completeness = |entry: &Entry| (!entry.parts[0].is_cut, entry.parts[0].duration);
        loop {
            let next = records.next_record()?.map(|(key, mut record)| {
                (key, record.whole(), Entry::unpack(Time::from_micros(key.0), &mut record))
            });
            held = match (held, next) {
                (None, None) => return Ok(()),
                (None, next) => next,
                (Some((key, row, entry)), Some((next_key, _, again))) if key == next_key => {
                    tally.skipped.add("listed_twice", 1);
                    let is_fuller = completeness(&again) > completeness(&entry);
                    Some((key, row, if is_fuller { again } else { entry }))
                }
                (Some((_, row, entry)), next) => {
                    tally.altered.add("array_range_as_one_job", entry.label.contains('[').into());
                    intake.push_ranked(&entry, row)?;
                    next
                }
            };
        }
    }
}
