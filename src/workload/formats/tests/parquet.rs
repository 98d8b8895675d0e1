//! Tables in Parquet files, which pyarrow wrote with snappy, gzip and zstd.

use crate::workload::testing::{open_in, samples};

#[cfg(not(feature = "parquet"))]
#[test]
fn a_build_without_parquet_says_so() {
    let message = open_in(&samples(), "path = 'jobs.parquet'", 1).unwrap_err();
    assert!(message.contains("the Cargo feature `parquet`"), "{message}");
}

#[cfg(feature = "parquet")]
mod built_in {
    use std::fs;

    use super::*;
    use crate::workload::testing::{lines_of, trace, warnings_of};

    fn lines(name: &str, keys: &str) -> Vec<String> {
        let trace = open_in(&samples(), &format!("path = '{name}'\n{keys}"), 1).unwrap();
        assert_eq!(warnings_of(&trace), "");
        lines_of(&trace)
    }

    #[test]
    fn a_plain_table_gives_what_its_csv_gives() {
        for keys in ["", "time_zone = 'Asia/Tokyo'\norigin = 1709287100\nencoding = 'utf-16le'"] {
            let of_text = keys.replace("encoding = 'utf-16le'", "");
            assert_eq!(lines("jobs.parquet", keys), lines_of(&trace("jobs.csv", &of_text)));
        }
    }

    #[test]
    fn opendc_counts_in_milliseconds_and_kilobytes() {
        assert_eq!(
            lines("opendc-tasks.parquet", ""),
            ["0 8: 1 x cpus:16;mem:512 for 60s", "30 7: 1 x cpus:2;gpus:1;mem:1024 for 1.5s"]
        );
    }

    #[test]
    fn the_archives_tasks_wait_for_parents_whose_ids_need_64_bits() {
        let lines = lines("wtf-tasks.parquet", "");
        assert_eq!(lines[0], "0 9007199254740993: 1 x cpus:2 for 10.5s");
        assert!(lines[1].starts_with("1 9007199254740994: 1 x cpus:1 for 2s, waits for"));
        assert_eq!(lines[2..], ["2 5: 1 x cpus:1 for 4s"]);
    }

    #[test]
    fn a_folder_of_partitions_is_refused_for_what_it_is() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("day=1")).unwrap();
        fs::copy(samples().join("jobs.parquet"), folder.path().join("day=1/0.parquet")).unwrap();
        assert!(open_in(folder.path(), "path = '.'", 1).unwrap_err().contains("folders within it"));
        let listed = open_in(folder.path(), "path = ['day=1']", 1).unwrap();
        assert_eq!(lines_of(&listed), lines("jobs.parquet", ""));
    }

    #[test]
    fn a_published_folder_stands_for_its_tasks() {
        for (name, tasks, other) in [
            ("opendc-tasks.parquet", "tasks.parquet", "fragments.parquet"),
            ("wtf-tasks.parquet", "tasks/schema-1.0/part.0.parquet", "generic_information.json"),
        ] {
            let folder = tempfile::tempdir().unwrap();
            fs::create_dir_all(folder.path().join(tasks).parent().unwrap()).unwrap();
            fs::copy(samples().join(name), folder.path().join(tasks)).unwrap();
            fs::write(folder.path().join(other), "id,duration,cpu_usage\n1,2,3").unwrap();
            assert_eq!(
                lines_of(&open_in(folder.path(), "path = '.'", 1).unwrap()),
                lines(name, "")
            );
            let refusal = open_in(folder.path(), &format!("path = '{other}'"), 1).unwrap_err();
            assert!(refusal.contains("OpenDC's `fragments`"), "{refusal}");
        }
    }
}
