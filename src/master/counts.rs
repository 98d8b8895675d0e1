//! The counts of the present instant's offers, which observers get in place of a record for each.

use smallvec::SmallVec;

use crate::record::{FrameworkId, OfferCounts, RoleId};

#[derive(Default)]
pub struct Counts {
    by_framework: Vec<SmallVec<[(RoleId, OfferCounts); 1]>>,
    /// The frameworks that have counts, in the order of their first.
    counted: Vec<FrameworkId>,
}

impl Counts {
    #[inline]
    pub fn of(&mut self, framework: FrameworkId, role: RoleId) -> &mut OfferCounts {
        if self.by_framework.len() <= framework.index() {
            self.by_framework.resize_with(framework.index() + 1, SmallVec::new);
        }
        let counts = &mut self.by_framework[framework.index()];
        let index = counts.iter().position(|&(counted, _)| counted == role).unwrap_or_else(|| {
            if counts.is_empty() {
                self.counted.push(framework);
            }
            counts.push((role, OfferCounts::default()));
            counts.len() - 1
        });
        &mut counts[index].1
    }

    /// Hands over every count, and begins anew.
    #[inline]
    pub fn drain(&mut self, mut take: impl FnMut(FrameworkId, RoleId, OfferCounts)) {
        for framework in self.counted.drain(..) {
            let list = &mut self.by_framework[framework.index()];
            list.iter().for_each(|&(role, counts)| take(framework, role, counts));
            list.clear();
        }
    }
}
