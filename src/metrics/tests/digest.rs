//! The digest must tell runs apart.

use super::ABC;
use crate::metrics::Digest;
use crate::record::HoldState::Used;
use crate::record::script::{Script, catalog};
use crate::record::{Detail, FrameworkEvent, FrameworkId, OfferCounts, Record, RoleId};

fn digest(story: impl FnOnce(&mut Script<Digest>) -> &mut Script<Digest>) -> String {
    story(&mut Script::new(catalog(&ABC), |_| Digest::default())).observer.hex()
}

fn offers(framework: u32, made: u64) -> Record<'static> {
    let counts = OfferCounts { made, ..OfferCounts::default() };
    Record::OffersCounted { framework: FrameworkId(framework), role: RoleId(0), counts }
}

#[test]
fn the_digest_tells_decisions_apart() {
    let digests = std::collections::BTreeSet::from([
        digest(|run| run.take(Used, 0, 0, "cpus:1")),
        digest(|run| run.at(1).take(Used, 0, 0, "cpus:1")),
        digest(|run| run.take(Used, 1, 0, "cpus:1")),
        digest(|run| run.take(Used, 0, 1, "cpus:1")),
        digest(|run| run.take(Used, 0, 0, "mem:1")),
        digest(|run| run.take(Used, 0, 0, "cpus(a):1")),
        digest(|run| run.take(Used, 0, 0, "ports:[1-1]")),
        digest(|run| run.take(Used, 0, 0, "ports:[2-2]")),
        digest(|run| run.emit(offers(0, 1))),
        digest(|run| run.emit(offers(1, 1))),
    ]);
    assert_eq!(digests.len(), 10);
}

#[test]
fn the_digest_ignores_the_event_log_and_when_offers_are_counted() {
    let in_lots = digest(|run| {
        run.emit(offers(0, 2))
            .emit(Record::Detail(Detail::Framework {
                event: FrameworkEvent::Revived,
                framework: FrameworkId(0),
            }))
            .at(9)
            .emit(offers(0, 3))
    });
    assert_eq!(in_lots, digest(|run| run.at(4).emit(offers(0, 5))));
}
