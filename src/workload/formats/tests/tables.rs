//! Plain tables: job totals, columns that are not read, and tables that look like others.

use serde_json::json;

use crate::workload::Reading;
use crate::workload::testing::{describe, lines_of, open, sample, trace, warnings_of};

#[test]
fn totals_are_one_task_unless_they_are_cut_over_their_nodes_or_by_a_size() {
    let lines = |keys| lines_of(&trace("job-totals.csv", keys));
    assert_eq!(lines("")[0], "0 1: 1 x cpus:96;gpus:24 for 100s");
    assert_eq!(
        lines("cpus_per_task = 'node'"),
        [
            "0 1: 3 x cpus:32;gpus:8 for 100s",
            "10 2: 3 x cpus:3 for 50s, 1 x cpus:1 for 50s",
            "20 3: 2 x cpus:1.334;gpus:2 for 30s, 1 x cpus:1.332;gpus:2 for 30s",
        ]
    );
    assert_eq!(
        lines("gpus_per_task = 16")[..2],
        [
            "0 1: 1 x cpus:64;gpus:16 for 100s, 1 x cpus:32;gpus:8 for 100s",
            "10 2: 1 x cpus:10 for 50s"
        ]
    );
    assert_eq!(
        lines("cpus_per_task = 48\nscale.tasks = 2")[0],
        "0 1: 4 x cpus:48;gpus:12 for 100s"
    );
    let unknown =
        open(&sample("job-totals.csv").replace(",10,4,", ",10,,"), "cpus_per_task = 'node'");
    assert_eq!(unknown.unwrap().report()["altered"], json!({ "nodes_unknown": 1 }));
}

#[test]
fn a_table_without_cpus_is_measured_in_gpus_and_each_task_gets_one_cpu() {
    let text = "timestamp,duration,num_gpus,num_nodes\n2017-10-09 07:01:55,10,20,4";
    let lines = |keys| lines_of(&open(text, keys).unwrap());
    assert_eq!(
        lines("gpus_per_task = 8"),
        ["0 -: 2 x cpus:1;gpus:8 for 10s, 1 x cpus:1;gpus:4 for 10s"]
    );
    assert_eq!(lines("cpus_per_task = 'node'"), ["0 -: 4 x cpus:1;gpus:5 for 10s"]);
    let (report, _) = describe(&[text], Reading::default()).unwrap();
    assert!(report["cpu_seconds"].is_null() && report["max_cpus"].is_null());
    assert_eq!([&report["gpu_seconds"], &report["size_gpus"]["max"]], [200, 20]);
}

#[test]
fn a_cut_that_the_table_cannot_give_is_refused() {
    for (keys, words) in [
        ("cpus_per_task = 'node'", "how many nodes"),
        ("cpus_per_task = 4", "no column `cpus`"),
        ("gpus_per_task = 8", "has GPUs to cut by"),
        ("gpus_per_task = 8\ncpus_per_task = 4", "remove one"),
        ("dependencies = true", "has no dependencies"),
    ] {
        assert!(open("submit,duration\n0,1", keys).unwrap_err().contains(words), "{keys}");
    }
}

#[test]
fn a_unit_in_a_columns_name_holds_for_that_column() {
    let lines = |header: &str, keys| {
        lines_of(&open(&format!("{header}\n0,1\n4000000,2500"), keys).unwrap())
    };
    for (header, keys, expected) in [
        ("submit_time,duration_s", "time_unit = '1us'", "4 -: 1 x cpus:1 for 2500s"),
        ("submitTimeMs,Runtime (ms)", "", "4000 -: 1 x cpus:1 for 2.5s"),
        ("submit,durations", "time_unit = '1ms'", "4000 -: 1 x cpus:1 for 2.5s"),
        (
            "submit_us,wall minutes",
            "columns.duration = 'wall minutes'",
            "4 -: 1 x cpus:1 for 150000s",
        ),
    ] {
        assert_eq!(lines(header, keys)[1], expected, "{header}");
    }
    let fleetsim = "tenant,class,submit_time,num_chips,chip_type,duration_s\na,b,7000000,8,,24.0";
    let report = open(fleetsim, "").unwrap().report();
    assert_eq!([&report["first_submit"], &report["gpu_seconds"]], [7, 192]);
    assert!(warnings_of(&open("submit,duration\n0,3600000000", "").unwrap()).contains("ten years"));
}

#[test]
fn each_unread_column_of_numbers_is_named_once() {
    let part = "submit,duration,cpus,replicas,queue,mem (GB),sparse,unknown\n0,1,1,16,a,4,,-1\n1,1,1,2,b,4,7,-1";
    let (_, warnings) = describe(&[part, part], Reading::default()).unwrap();
    assert!(warnings.contains("not read: `replicas`, `sparse`\n"), "{warnings}");
    assert_eq!(warnings.matches("`mem (GB)`").count(), 1, "{warnings}");
    let keys = "ignore_columns = ['sparse', 'Mem (GB)']\nsplit_by = 'replicas'";
    assert_eq!(warnings_of(&open(part, keys).unwrap()), "");
    let lists =
        "id,submit,duration,cpus,after,note\n1,0,1,1,[],a 1\n2,0,1,1,\"[1, 3]\",b\n3,0,1,1,1 2,c";
    assert!(warnings_of(&open(lists, "").unwrap()).contains("not read: `after`\n"));
    let published = sample("gpu-instances.csv").replace("disk_limit", "rdma_request");
    assert!(warnings_of(&open(&published, "").unwrap()).contains("not read: `rdma_request`\n"));
}

#[test]
fn a_duration_that_includes_the_wait_is_warned_of_and_can_be_left_unread() {
    let kalos = "job_id,user,node_num,gpu_num,cpu_num,state,submit_time,start_time,end_time,duration,queue
        joba,u1,1,8,120,FAILED,2023-06-01 11:00:00+00:00,2023-06-01 11:10:00+00:00,2023-06-01 11:11:00+00:00,660,600.0
        jobb,u2,1,1,15,COMPLETED,2023-06-01 12:00:00+00:00,2023-06-01 12:00:20+00:00,2023-06-01 12:02:00+00:00,120,20.0";
    let own = "submit,start,end,runtime,cpus\n0,5,15,10,1\n0,100,130,130,2";
    for (text, name, cpu_seconds) in [(kalos, "duration", 8700), (own, "runtime", 70)] {
        let warnings = warnings_of(&open(text, "").unwrap());
        assert!(warnings.contains(&format!("`{name}` is not `end")), "{warnings}");
        let unread = open(text, &format!("ignore_columns = '{name}'")).unwrap();
        assert_eq!(unread.report()["cpu_seconds"], cpu_seconds);
        assert!(!warnings_of(&unread).contains(name));
    }
}

#[test]
fn jobs_that_name_their_hosts_are_not_taken_for_machines() {
    let known = "job_id,submit_time_ms,start_time_ms,end_time_ms,hostname,status,user,mem,cpus
        j1,1000,2000,62000,h1,success,a,2048.0,3.0\nj2,1500,2000,32000,h2,success,b,1024.0,1.0";
    let (report, _) = describe(&[known], Reading::default()).unwrap();
    assert_eq!([&report["usable"], &report["cpu_seconds"]], [2, 210]);
    let unknown = "Job ID,queued,wall,node,cores\n1,0,5,n1,4";
    assert!(describe(&[unknown], Reading::default()).unwrap_err().contains("--columns"));
    let named = Reading { format: Some("csv-machines".into()), ..Reading::default() };
    assert_eq!(describe(&[unknown], named).unwrap().0["agents"], 1);
    let machines = "node,cores,max_jobs,runtime\nn1,4,10,docker";
    assert_eq!(describe(&[machines], Reading::default()).unwrap().0["agents"], 1);
}

#[test]
fn an_error_names_no_published_format_that_shares_only_some_names() {
    for header in [
        "name,qos,creation_time,scheduled_time,deletion_time,size",
        "time,job_id,priority,cpu_request,memory_request,x",
        "job_id,user,state,elapsed,ncpus,x",
    ] {
        let message = open(&format!("{header}\na,b,1,2,3,4"), "").unwrap_err();
        assert!(
            ["alibaba", "google", "sacct"].iter().all(|name| !message.contains(name)),
            "{message}"
        );
    }
    let nearly = sample("gpu-pods.csv").replace("gpu_milli", "share");
    assert!(
        open(&nearly, "")
            .unwrap_err()
            .contains("`alibaba-gpu-2023-pods`, the header needs a column `gpu_milli`")
    );
}

#[test]
fn a_table_with_settings_of_its_own_stays_plain_whatever_columns_it_has() {
    let text = "id,submission_time,duration,cpu_count,cpu_capacity,mem_capacity\n1,0,30,2,1,1";
    assert_eq!(lines_of(&open(text, "").unwrap()), ["0 1: 1 x cpus:2;mem:0.001 for 0.03s"]);
    let plain = open(text, "columns.submit = 'submission_time'").unwrap();
    assert_eq!(lines_of(&plain), ["0 1: 1 x cpus:2 for 30s"]);
}
