//! A fingerprint of the decisions of a run.

use crate::engine::{Duration, Time};
use crate::record::{Hold, Observer, OfferCounts, Party, Record};
use crate::resources::{Resources, Scalar, Value};

/// A running hash of whole numbers, the same on every platform. It guards against accidents only.
#[derive(Clone, Copy, Debug, Default)]
struct Mixer(u64);

impl Mixer {
    /// The words are weighed side by side, which is quicker than one after another. Each step is
    /// one to one, so a single changed word always changes the result.
    #[inline]
    fn mix<const N: usize>(&mut self, words: [u64; N]) -> &mut Self {
        const ODD: [u64; 6] = [
            0x9e37_79b9_7f4a_7c15,
            0xbf58_476d_1ce4_e5b9,
            0x94d0_49bb_1331_11eb,
            0xff51_afd7_ed55_8ccd,
            0xc4ce_b9fe_1a85_ec53,
            0xd6e8_feb8_6659_fd93,
        ];
        const { assert!(N < ODD.len()) };
        let weighed =
            words.iter().zip(ODD).map(|(word, odd)| (word ^ word >> 32).wrapping_mul(odd));
        let product = (self.0 ^ weighed.fold(ODD[5], u64::wrapping_add)).wrapping_mul(ODD[5]);
        self.0 = product ^ (product >> 29);
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        for chunk in text.as_bytes().chunks(8) {
            self.mix([chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))]);
        }
        self.mix([text.len() as u64])
    }

    fn amounts<'a>(&mut self, amounts: impl Iterator<Item = (&'a str, Scalar)>) -> &mut Self {
        for (name, amount) in amounts {
            self.text(name).mix([amount.milli() as u64]);
        }
        self.mix([0])
    }

    #[inline]
    fn resources(&mut self, resources: &Resources) -> &mut Self {
        match resources.plain_amounts() {
            Some(amounts) => self.mix(amounts.map(i64::cast_unsigned)),
            None => self.entries(resources),
        }
    }

    fn entries(&mut self, resources: &Resources) -> &mut Self {
        for entry in resources.entries() {
            self.text(entry.name).text(entry.volume.unwrap_or(""));
            self.mix([
                entry.tenure as u64 * 2 + u64::from(entry.shared),
                entry.value.measure().milli() as u64,
            ]);
            for reservation in entry.reservations {
                self.text(reservation.role()).mix([reservation.is_dynamic().into()]);
            }
            match &entry.value {
                Value::Scalar(_) => &mut *self,
                Value::Ranges(ranges) => {
                    ranges.iter().fold(&mut *self, |mixer, &(low, high)| mixer.mix([low, high]))
                }
                Value::Set(items) => items.iter().fold(&mut *self, |mixer, item| mixer.text(item)),
            };
        }
        self
    }

    #[inline]
    fn hold(&mut self, tag: u64, hold: &Hold<'_>) -> &mut Self {
        let (state, holder) =
            (pair(hold.state as u32, hold.agent.0), pair(hold.framework.0, hold.role.0));
        self.mix([tag, state, holder]).resources(hold.resources)
    }

    fn party(&mut self, party: Option<Party>) -> &mut Self {
        let (job, task) = party.and_then(|party| party.task).unzip();
        self.mix([
            maybe(party.map(|party| party.framework.0)),
            maybe(job.map(|job| job.0)),
            maybe(task),
        ])
    }

    fn rare(&mut self, record: &Record<'_>) -> &mut Self {
        match *record {
            Record::AgentChanged { agent, total: None } => self.mix([8, agent.0.into()]),
            Record::AgentChanged { agent, total: Some(total) } => {
                self.mix([9, agent.0.into()]).resources(total)
            }
            Record::WeightSet { role, weight } => self.mix([10, role.0.into(), weight.to_bits()]),
            Record::QuotaSet { role, guarantees, limits } => {
                self.mix([11, role.0.into()]).amounts(guarantees.iter()).amounts(limits.iter())
            }
            Record::Preempted { id, cause, agent, victim, resources, beneficiary } => {
                self.mix([12, id, agent.0.into()]).text(cause).resources(resources);
                self.party(Some(victim)).party(beneficiary)
            }
            Record::PreemptionSettled { id, used } => self.mix([13, id, used.into()]),
            Record::OwnerDelayed { framework, delay } => {
                self.mix([14, framework.0.into(), delay.as_micros()])
            }
            Record::SlackChanged { agent, total, lent, held_back } => {
                self.mix([15, agent.0.into()]).amounts(total.iter());
                self.amounts(lent.iter()).amounts(held_back.iter())
            }
            Record::UsageChanged { agent, usage } => {
                self.mix([16, agent.0.into()]).amounts(usage.iter())
            }
            // The wording of a message is no decision.
            Record::Operation {
                action, agent, role, status, offers_rescinded, attempt, ..
            } => {
                self.mix([17, maybe(agent.map(|id| id.0)), maybe(role.map(|id| id.0))])
                    .text(action);
                self.mix([status.into(), pair(offers_rescinded, attempt)])
            }
            Record::AgentFailed { agent } => self.mix([18, agent.0.into()]),
            Record::FrameworkFailed { framework } => self.mix([19, framework.0.into()]),
            _ => self,
        }
    }
}

#[inline]
fn pair(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[inline]
fn maybe(number: Option<impl Into<u64>>) -> u64 {
    number.map_or(u64::MAX, Into::into)
}

/// Equal for two runs that made the same decisions, whatever they were asked to write out.
#[derive(Clone, Debug, Default)]
pub struct Digest {
    history: Mixer,
    /// A weighted sum, so that it does not matter when offers are counted, or in what lots.
    offers: u64,
}

impl Digest {
    /// Sixteen hexadecimal digits.
    pub fn hex(&self) -> String {
        format!("{:016x}", self.history.clone().mix([self.offers, 0]).0)
    }
}

impl Observer for Digest {
    #[inline]
    fn observe(&mut self, now: Time, record: &Record<'_>) {
        let mixer = &mut self.history;
        let micros = |span: Option<Duration>| maybe(span.map(Duration::as_micros));
        match *record {
            Record::Detail(_)
            | Record::Counter { .. }
            | Record::Stuck { .. }
            | Record::TaskPlaced { .. }
            | Record::TaskPending { .. }
            | Record::WaitNoted { .. }
            | Record::TasksUnfinished { .. } => return,
            Record::OffersCounted { framework, role, counts } => {
                let OfferCounts { made, accepted, declined, rescinded } = counts;
                let weight = Mixer::default().mix([pair(framework.0, role.0)]).0;
                for (count, turn) in [(made, 0), (accepted, 16), (declined, 32), (rescinded, 48)] {
                    self.offers =
                        self.offers.wrapping_add(count.wrapping_mul(weight.rotate_left(turn) | 1));
                }
                return;
            }
            Record::Taken(ref hold) => mixer.hold(1, hold),
            Record::Released(ref hold) => mixer.hold(2, hold),
            Record::JobSubmitted { job, framework, role, kind, tasks, time_alone, .. } => mixer
                .mix([
                    3,
                    job.0,
                    pair(framework.0, role.0),
                    pair(kind.0, tasks),
                    micros(time_alone),
                ]),
            Record::TasksQueued { job, first, count, resources, firm, work } => mixer
                .mix([4, job.0, pair(first, count), firm.into(), micros(work)])
                .resources(resources),
            Record::TaskStarted { job, task, agent, resources, .. } => {
                mixer.mix([5, job.0, pair(task, agent.0)]).resources(resources)
            }
            Record::TaskStopped { attempt, outcome, requeued, lost } => mixer.mix([
                6,
                attempt.job.0,
                pair(attempt.task, outcome as u32 * 2 + u32::from(requeued)),
                lost.as_micros(),
            ]),
            Record::JobEnded { job, outcome, .. } => mixer.mix([7, job.0, outcome as u64]),
            _ => mixer.rare(record),
        }
        .mix([now.as_micros()]);
    }
}
