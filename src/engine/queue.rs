//! The event queue: a radix heap, which suits a clock that never runs backwards.

use std::collections::VecDeque;

use super::Time;

/// Events in order of time, and in order of scheduling within an instant.
///
/// An event waits in the bucket of the highest bit in which its time differs from the queue's
/// clock. Buckets keep their order when they are split, so no sequence number is needed.
pub struct EventQueue<E> {
    clock: u64,
    due: VecDeque<E>,
    buckets: [Vec<(u64, E)>; 64],
    earliest: [u64; 64],
    occupied: u64,
}

impl<E> Default for EventQueue<E> {
    fn default() -> Self {
        Self {
            clock: 0,
            due: VecDeque::new(),
            buckets: std::array::from_fn(|_| Vec::new()),
            earliest: [u64::MAX; 64],
            occupied: 0,
        }
    }
}

impl<E> EventQueue<E> {
    /// Schedules an event. A time before the last one popped counts as that one.
    pub fn push(&mut self, at: Time, event: E) {
        let at = at.as_micros();
        if at <= self.clock {
            return self.due.push_back(event);
        }
        let bucket = (at ^ self.clock).ilog2() as usize;
        self.buckets[bucket].push((at, event));
        self.earliest[bucket] = self.earliest[bucket].min(at);
        self.occupied |= 1 << bucket;
    }

    /// When the next event is due.
    pub fn next_time(&self) -> Option<Time> {
        if !self.due.is_empty() {
            return Some(Time::from_micros(self.clock));
        }
        let bucket = self.occupied.trailing_zeros() as usize;
        self.earliest.get(bucket).copied().map(Time::from_micros)
    }

    /// Up to `most` of the events that come first after the present instant, in no order, and the
    /// time of the first event that is left out.
    pub fn upcoming(&self, most: usize) -> (impl Iterator<Item = &E>, Option<Time>) {
        let mut count = 0;
        let whole_buckets = self.buckets.iter().take_while(|bucket| {
            count += bucket.len();
            count <= most
        });
        let end = whole_buckets.count();
        let events = self.buckets[..end].iter().flatten().map(|(_, event)| event);
        (events, self.earliest.get(end).copied().map(Time::from_micros))
    }

    /// Takes the next event.
    pub fn pop(&mut self) -> Option<(Time, E)> {
        if self.due.is_empty() && self.occupied != 0 {
            self.split_first_bucket();
        }
        let event = self.due.pop_front()?;
        Some((Time::from_micros(self.clock), event))
    }

    fn split_first_bucket(&mut self) {
        let bucket = self.occupied.trailing_zeros() as usize;
        self.clock = std::mem::replace(&mut self.earliest[bucket], u64::MAX);
        self.occupied &= !(1 << bucket);
        let mut events = std::mem::take(&mut self.buckets[bucket]);
        for (at, event) in events.drain(..) {
            self.push(Time::from_micros(at), event);
        }
        self.buckets[bucket] = events;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::engine::Stream;

    #[test]
    fn events_come_by_time_and_then_by_order_of_scheduling() {
        let mut stream = Stream::new(1, &["queue"]);
        let (mut queue, mut sorted) = (EventQueue::default(), BTreeSet::new());
        let mut now = Time::ZERO;
        for number in 0..20_000u32 {
            let reach = 1 << stream.below(12);
            let at = Time::from_micros(now.as_micros() + stream.below(reach));
            queue.push(at, number);
            sorted.insert((at, number));
            while stream.chance(0.49) {
                assert_eq!(queue.next_time(), sorted.first().map(|&(at, _)| at));
                let popped = queue.pop();
                assert_eq!(popped, sorted.pop_first());
                now = popped.map_or(now, |(at, _)| at);
            }
        }
    }
}
