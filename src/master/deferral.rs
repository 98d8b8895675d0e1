//! The offers of a cycle that the allocator has put off, as `allocator/deferral.rs` explains.

use super::Master;
use crate::engine::Duration;
use crate::record::FrameworkId;

impl Master {
    /// Lets the framework be given a cycle's offers in parts, unless grants take time to reach the
    /// master, offers are sorted, or an observer wants to see each one. Messages to the framework
    /// must take no time, and the caller must ask for the later parts.
    pub fn allow_deferral(&mut self, framework: FrameworkId) {
        let is_instant = self.latency.are_cycles_instant() && self.latency.message.is_zero();
        if is_instant && !self.sorts_offers && !self.sink.wants_detail() {
            self.allocator.allow_deferral(framework);
        }
    }

    /// Whether the latest cycle has a part left. Until it has none, the master must get no input.
    #[inline]
    pub fn has_deferred_offers(&self) -> bool {
        self.allocator.has_deferred()
    }

    /// Makes the next part of the offers, to be fetched by `next_offers`. It may be empty.
    pub fn make_deferred_offers(&mut self) {
        self.allocator.grant_deferred();
        self.offers.add_batch(self.allocator.granted());
        self.announce_offers();
    }

    /// Counts the remaining offers as made and declined. The framework must be about to suppress,
    /// since no filter is set.
    pub fn decline_deferred_offers(&mut self, refuse: Duration) {
        let counted = self.allocator.count_deferred();
        if let Some((framework, role, count)) = counted.filter(|(.., count)| *count > 0) {
            let counts = self.counts.of(framework, role);
            counts.made += count;
            counts.declined += count;
            self.offers.skip_ids(count);
            // A decline counts towards `longest_filter` even if its filter is never stored.
            self.filter_end(framework, refuse);
        }
    }
}
