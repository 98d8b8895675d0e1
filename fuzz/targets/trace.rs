//! Compression, encodings, tables, Parquet, every format of traces and machines, and the dumps of Mesos.
#![no_main]

use offersim_fuzz::{load, run, write};

const USES: [&str; 8] = [
    "agents.cell.path = 'trace'",
    "traces.log.path = 'trace'",
    "traces.log = { path = 'trace', cpus_per_task = 3, request = ['cpus', 'mem', 'gpus'], load = 0.5 }",
    "traces.log = { path = 'trace', split_by = 'user', sample = 0.9, scale.tasks = 0.3 }",
    "traces.log = { path = 'trace', cpus_per_task = 'node', keep_partial = true }",
    "traces.log = { path = 'trace', dependencies = true, load = 2, load_by = 'resampling' }",
    "traces.log = { path = 'trace', gpus_per_task = 2, time_zone = 'Europe/Berlin' }",
    "traces.log = { path = 'trace', gpu_model_attribute = 'model', keep_partial = true }",
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let file = write("trace", data);
    if run(&["trace", &file]) && !run(&["import", &file, "--executors"]) {
        let usage = USES[data.len() % USES.len()];
        load(&format!(
            "format = 1\nagents.node.resources = 'cpus:8'\nframeworks.batch = {{}}\n{usage}"
        ));
    }
});
