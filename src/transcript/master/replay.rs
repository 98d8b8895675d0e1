//! Driving a master and its machines by a transcript, and comparing what the master sends.

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;

use super::input::{Entry, FIELDS, Field, Init, Input, Outputs, Step};
use super::observed::Observed;
use crate::allocator::{AgentOrder, Allocator, AllocatorSettings};
use crate::engine::{Duration, Time};
use crate::machines::{MachineSettings, Machines};
use crate::master::{self, Master, MasterSettings, MasterSetup, RescindOrder};
use crate::network::Network;
use crate::record::Sink;
use crate::transcript::Stop;
use crate::transcript::difference::differs;

/// How many of the entries that only one side has are shown.
const ENTRIES_SHOWN: usize = 5;

pub struct Replay {
    pub(super) network: Network<Infallible>,
    pub(super) observed: Rc<RefCell<Observed>>,
}

impl Replay {
    pub fn new(init: &Init) -> Result<Self, Stop> {
        let interval = Duration::from_secs_f64(init.allocation_interval.get());
        let offer_timeout =
            init.offer_timeout.map(|seconds| Duration::from_secs_f64(seconds.get()));
        if interval.is_zero() || offer_timeout.is_some_and(Duration::is_zero) {
            return Err(Stop::Invalid("an interval or a timeout is at least a microsecond".into()));
        }
        let allocator =
            AllocatorSettings { interval, agent_order: AgentOrder::Id, ..Default::default() };
        let rescind_order = init.rescind_order.unwrap_or(RescindOrder::Oldest);
        let observed = Rc::new(RefCell::new(Observed::default()));
        let master = Master::new(MasterSetup {
            allocator: Allocator::new(&allocator, 0),
            interval,
            slack: allocator.slack,
            settings: MasterSettings { offer_timeout, rescind_order, ..Default::default() },
            latency: Default::default(),
            seed: 0,
            skips_idle_cycles: true,
            makes_offers: true,
            sorts_offers: true,
            sink: Sink::new(observed.clone()),
        });
        let machines = Machines::new(MachineSettings::default(), 0);
        let mut network = Network::new(master, machines, Duration::ZERO);
        let listener = observed.clone();
        network.listen(move |now, agent, command| {
            listener.borrow_mut().note_command(now, agent, command)
        });
        let mut replay = Self { network, observed };
        replay.finish_instant();
        Ok(replay)
    }

    pub fn apply(&mut self, step: &Step) -> Result<(), Stop> {
        match &step.input {
            Input::Advance { seconds } => {
                let end = self.network.now() + Duration::from_secs_f64(seconds.get());
                if end > Time::ZERO + Duration::LONGEST {
                    return Err(Stop::Invalid("a transcript can last at most 1,000 years".into()));
                }
                self.advance_to(end, &step.recorded);
            }
            Input::Inspect {} => self.observed.borrow_mut().note_books(self.network.master()),
            input => self.send(input)?,
        }
        self.finish_instant();
        Ok(())
    }

    fn advance_to(&mut self, end: Time, recorded: &Outputs) {
        while self.network.next_time() <= end {
            self.network.advance_to(self.network.next_time());
            self.finish_instant();
            // Offers that time out come back without end, so stop once the difference is certain.
            let ours = &self.observed.borrow().outputs;
            let is_beyond = |field| ours.entries(field).len() > recorded.entries(field).len();
            if is_beyond(Field::Offers) || is_beyond(Field::InverseOffers) {
                return;
            }
        }
        self.network.advance_to(end);
    }

    /// Does all that is due now. In a recording, the next input comes only after that.
    fn finish_instant(&mut self) {
        loop {
            while let Some((framework, message, master)) = self.network.next_message() {
                self.observed.borrow_mut().note_message(master, framework, &message);
            }
            if self.network.next_time() > self.network.now() {
                break;
            }
            self.network.step();
        }
        self.network.tell_master(master::Input::EndOfInstant);
        self.network.master_mut().pass_timers();
    }

    /// Compares all that has been sent since the last call with what is recorded.
    pub fn compare(&mut self, step: &Step) -> Result<(), Stop> {
        let outputs = std::mem::take(&mut self.observed.borrow_mut().outputs);
        for (field, name) in FIELDS {
            let (mesos, ours) = (step.recorded.sorted(field), outputs.sorted(field));
            if mesos != ours {
                let same =
                    mesos.iter().zip(&ours).take_while(|(mesos, ours)| mesos == ours).count();
                let what = format!("the field `{name}`");
                return Err(differs(what, show(&mesos[same..]), show(&ours[same..])));
            }
        }
        Ok(())
    }
}

fn show(entries: &[&Entry]) -> String {
    let shown = entries.iter().take(ENTRIES_SHOWN).map(|entry| format!("[{}]", entry.join(" ")));
    let rest =
        entries.get(ENTRIES_SHOWN).map(|_| format!("and {} more", entries.len() - ENTRIES_SHOWN));
    shown.chain(rest).collect::<Vec<_>>().join(" ")
}
