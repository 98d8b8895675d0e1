//! The event queue on the hold model, against the `simcore` crate: each event schedules one more.

use std::cell::RefCell;
use std::hint::black_box;
use std::rc::Rc;

use cpu_time::ThreadTime;
use offersim::internals::EventQueue;
use offersim::{Duration, Stream, Time};
use simcore::{Event, EventHandler, Simulation, SimulationContext};

use crate::measure::{Machine, least};
use crate::table;

const HOLDS: usize = 5_000_000;

/// As large as an event of the cluster.
type Payload = [u64; 3];

pub fn run(_: &Machine) {
    let mut draws = Stream::new(1, &["hold"]);
    let delays: Rc<[f64]> = (0..1 << 20).map(|_| -300.0 * libm::log(1.0 - draws.unit())).collect();
    let row = |pending: usize| {
        let (ours, theirs) =
            (least(3, || offersim(pending, &delays)), least(3, || simcore(pending, &delays)));
        let nanoseconds = |seconds: f64| format!("{:.0}", seconds * 1e9 / HOLDS as f64);
        vec![
            pending.to_string(),
            nanoseconds(ours),
            nanoseconds(theirs),
            format!("{:.1}×", theirs / ours),
        ]
    };
    table::print(
        &["events pending", "ns an event", "simcore's", "speed"],
        &[1000, 1_000_000].map(row),
    );
}

fn offersim(pending: usize, delays: &[f64]) -> f64 {
    let mut delays = delays.iter().cycle().map(|&delay| Duration::from_secs_f64(delay));
    let mut queue = EventQueue::<Payload>::default();
    delays.by_ref().take(pending).for_each(|delay| queue.push(Time::ZERO + delay, [1; 3]));
    let start = ThreadTime::now();
    for delay in delays.take(HOLDS) {
        let (now, event) = queue.pop().expect("the queue keeps its length");
        queue.push(now + delay, black_box(event));
    }
    start.elapsed().as_secs_f64()
}

struct Holder {
    context: SimulationContext,
    delays: Rc<[f64]>,
    drawn: usize,
}

impl Holder {
    fn hold(&mut self) {
        self.context.emit_self::<Payload>([1; 3], self.delays[self.drawn]);
        self.drawn = (self.drawn + 1) & (self.delays.len() - 1);
    }
}

impl EventHandler for Holder {
    fn on(&mut self, event: Event) {
        black_box(event);
        self.hold();
    }
}

fn simcore(pending: usize, delays: &Rc<[f64]>) -> f64 {
    let mut simulation = Simulation::new(1);
    let mut holder =
        Holder { context: simulation.create_context("holder"), delays: delays.clone(), drawn: 0 };
    (0..pending).for_each(|_| holder.hold());
    simulation.add_handler("holder", Rc::new(RefCell::new(holder)));
    let start = ThreadTime::now();
    assert!(simulation.steps(HOLDS as u64));
    start.elapsed().as_secs_f64()
}
