//! `cargo bench`: offersim's speed against its peers, from CPU time.
//!
//! `cargo bench -- NAME` runs only the sections whose name contains NAME, and
//! `cargo bench -- --against=BINARY` times another build of `offersim` beside this one.

mod allocator;
mod features;
mod growth;
mod log;
mod measure;
mod queue;
mod runs;
mod schedulers;
mod table;
mod whole;

use measure::Machine;

/// A section measures one claim and prints a table.
type Section = fn(&Machine);

const SECTIONS: &[(&str, Section)] = &[
    ("allocator", allocator::run),
    ("omega", runs::omega),
    ("features", features::run),
    ("cell", runs::cell),
    ("schedulers", schedulers::run),
    ("log", log::run),
    ("explain", features::explain),
    ("growth of the plain run", growth::of_the_plain_run),
    ("growth of models", growth::of_models),
    ("queue", queue::run),
];

fn main() {
    if std::env::args().nth(1).as_deref() == Some(whole::AS_OFFERSIM) {
        return whole::act_as_offersim();
    }
    let (flags, names): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word.starts_with('-'));
    // `cargo test --all-targets` starts this too, unoptimised and without the flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return;
    }
    let is_wanted =
        |section: &str| names.is_empty() || names.iter().any(|name| section.contains(name));
    if !SECTIONS.iter().any(|(name, _)| is_wanted(name)) {
        let known: Vec<_> = SECTIONS.iter().map(|(name, _)| *name).collect();
        eprintln!("no such section; there are: {}", known.join(", "));
        std::process::exit(2);
    }
    let other_build = flags.iter().find_map(|flag| flag.strip_prefix("--against="));
    let machine = Machine::calibrate(other_build.map(str::to_owned));
    println!("Calibration: {:.2} CPU seconds", machine.calibration_seconds);
    for (name, run) in SECTIONS.iter().filter(|(name, _)| is_wanted(name)) {
        println!("\n## {name}\n");
        run(&machine);
    }
}
