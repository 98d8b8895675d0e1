//! Alibaba's GPU traces of 2025 and 2026.

use serde_json::json;

use crate::workload::testing::{lines_of, machines, open, trace};

#[test]
fn an_instance_of_a_service_runs_from_its_scheduling_to_its_deletion() {
    let whole = trace("gpu-instances.csv", "");
    assert_eq!(lines_of(&whole), ["0 instance_2: 1 x cpus:4;gpus:1;mem:512 for 500s"]);
    let report = whole.report();
    assert_eq!(
        report["skipped"],
        json!({ "before_trace": 2, "never_ended": 1, "never_scheduled": 1, "no_runtime": 1 })
    );
    assert_eq!(
        [&report["last_time"], &report["cpu_seconds_in_window"], &report["gpu_seconds_in_window"]],
        [1000, 8 * 1000 + 16 * 300 + 4 * 500 + 2 * 50, 1000 + 500]
    );
    assert!(lines_of(&trace("gpu-instances.csv", "request = 'disk'"))[0].contains("disk:102400"));
    let fewer_columns = "instance_sn,role,app_name,cpu_request,gpu_request,memory_request,creation_time,scheduled_time,deletion_time
        i1,CN,app_1,64,0,320.0,100.0,110.0,1110.0";
    let report = open(fewer_columns, "").unwrap().report();
    assert_eq!(
        [&report["format"], &report["cpu_seconds"]],
        [&json!("alibaba-gpu-2025-instances"), &json!(64_000)]
    );
}

#[test]
fn each_worker_of_a_spot_job_is_a_task() {
    assert_eq!(
        lines_of(&trace("spot-jobs.csv", "")),
        [
            "0 71: 1 x cpus:4;gpus:1 for 100s",
            "20 72 (priority 1, production): 3 x cpus:12;gpus:2 for 60s"
        ]
    );
    assert_eq!(
        machines("spot-nodes.csv", ""),
        ["0 cpus:64;gpus:8 model=T4", "1 cpus:96;gpus:2 model=V100"]
    );
    let workers = "job_name,organization,gpu_model,cpu_request,gpu_request,worker_num,submit_time,duration,job_type
        1,3,A10,20,1,1,0,1000,HP\n2,5,A100,15,1,16,100,500,Spot";
    let keys = "columns = { job = 'job_name', cpus = 'cpu_request', gpus = 'gpu_request' }";
    assert_eq!(open(workers, keys).unwrap().report()["cpu_seconds"], 140_000);
}

#[test]
fn the_jobs_are_divided_by_the_gpu_models_that_they_accept() {
    let heeded = trace("gpu-pods.csv", "gpu_model_attribute = 'model'");
    assert!(heeded.report()["altered"]["gpu_model_ignored"].is_null());
    let parts = heeded.by_gpu_models();
    let parts = parts.iter().map(|(models, part)| (models.join(" "), lines_of(part).concat()));
    let parts: Vec<_> = parts.map(|(models, jobs)| format!("{models}: {}", &jobs[..8])).collect();
    assert_eq!(parts, [": 0 pod-0 ", "T4 P100: 50 pod-1"]);
    assert_eq!(trace("gpu-pods.csv", "").by_gpu_models().len(), 1);
}
