//! Cases worked out from the rules, for what the recorded arithmetic of real Mesos does not cover.

use super::*;

fn of(text: &str) -> Resources {
    text.parse().unwrap()
}

fn found(offer: &str, request: &str, revocable: Revocable) -> Option<String> {
    of(offer).find(&of(request), revocable).map(|taken| taken.to_string())
}

#[test]
fn the_table_form_equals_the_text_form() {
    let table = r#"{"cpus": 16, "mem": "64GiB", "ports": "[31000-32000]", "cpus(prod)": 0.5}"#;
    let resources: Resources = serde_json::from_str(table).unwrap();
    assert_eq!(resources, of(" cpus : 16; mem: 64 GiB; ports:[31000 - 32000]; cpus(prod):.5"));
    assert_eq!(resources.to_string(), "cpus:16;cpus(prod):0.5;mem:65536;ports:[31000-32000]");
}

#[test]
fn canonical_text_reads_back() {
    let text = "cpus{ALLOCATION_SLACK}:1;disk(a,a/b@ann#task=7)[v]<SHARED>:5;fpga:2;mem{REV}:1";
    assert_eq!(of(text).to_string(), text);
}

#[test]
fn text_that_could_be_misread_is_refused() {
    for (text, fault) in [
        ("ports:[80,443]", "one port is `80-80`"),
        ("ports:[9-1]", "runs backwards"),
        ("cpus:1 0", "must be a number"),
        ("cpus:4GiB", "only `mem` and `disk` take units"),
        ("cpus:1,mem:2", "put `;` between"),
        ("cpus(a)x:1", "out of place"),
        ("cpus:1e11", "above the largest"),
        ("cpus:nan", "not a number"),
        ("cpus(a,b@):1", "cannot refine"),
        ("mem[v]:1", "only `disk`"),
        ("x:1;x(a):{b}", "one type"),
    ] {
        let error = text.parse::<Resources>().unwrap_err();
        assert!(error.contains(fault), "{text}: {error}");
    }
}

#[test]
fn a_task_draws_on_reservations_first_and_never_on_volumes() {
    let offer = "cpus:4;cpus(a):1;cpus(a,a/b@):1;disk:5;disk(a)[v]:100;mem:64";
    let never = |request| found(offer, request, Revocable::Never);
    assert_eq!(never("cpus:1").unwrap(), "cpus(a,a/b@):1");
    assert_eq!(never("cpus:3;mem:8").unwrap(), "cpus:1;cpus(a):1;cpus(a,a/b@):1;mem:8");
    assert_eq!(never("disk:2;disk(a)[v]:100").unwrap(), "disk:2;disk(a)[v]:100");
    assert_eq!(never("disk:6"), None);
    assert_eq!(never("cpus(a):2"), None);
}

#[test]
fn a_task_takes_each_name_from_one_tenure() {
    let offer = "cpus:2;cpus{REV}:3;mem:64";
    assert_eq!(found(offer, "cpus:4", Revocable::Prefer), None);
    assert_eq!(found(offer, "cpus:3", Revocable::Never), None);
    assert_eq!(found(offer, "cpus:2", Revocable::Fallback).unwrap(), "cpus:2");
    assert_eq!(found(offer, "cpus:3", Revocable::Fallback).unwrap(), "cpus{REV}:3");
    assert_eq!(found(offer, "cpus:1;mem:1", Revocable::Only).unwrap(), "cpus{REV}:1;mem:1");
    assert_eq!(found(offer, "mem:1", Revocable::Only), None);
    assert_eq!(found("cpus:2", "cpus:1", Revocable::Only), None);
}

#[test]
fn ports_are_taken_by_count_or_by_number() {
    let offer = "ports:[1-1,5-9];ports(a):[20-20];slots:{a,b}";
    let never = |request| found(offer, request, Revocable::Never);
    assert_eq!(never("ports:4").unwrap(), "ports:[1-1,5-6];ports(a):[20-20]");
    assert_eq!(
        never("ports:[9-9,20-20];slots:1").unwrap(),
        "ports:[9-9];ports(a):[20-20];slots:{a}"
    );
    assert_eq!(never("ports:8"), None);
    assert_eq!(never("ports:[2-5]"), None);
}

#[test]
fn a_negative_amount_reaches_validation() {
    let mut request = of("mem:1");
    request.set_scalar("cpus", Scalar::from_f64(-1.0));
    for offer in ["cpus:1;mem:1", "cpus(a):1;mem:1"] {
        let taken = of(offer).find(&request, Revocable::Never).unwrap();
        assert!(taken.validate().unwrap_err().contains("negative"));
    }
    assert!(of("gpus:0.5").validate().is_err());
    assert!(of("gpus:0.5;gpus(a):0.5").validate().is_ok());
}

#[test]
fn volumes_grow_and_shrink_within_their_reservation() {
    let (agent, volume) = (of("disk(a):50;disk(a)[v]:100"), of("disk(a)[v]:100"));
    let grow = Conversion::grow(&volume, &of("disk(a):20")).unwrap();
    assert_eq!(agent.apply(&grow).unwrap(), of("disk(a):30;disk(a)[v]:120"));
    let shrink = Conversion::shrink(&volume, Scalar::from_f64(40.0)).unwrap();
    assert_eq!(agent.apply(&shrink).unwrap(), of("disk(a):90;disk(a)[v]:60"));
    assert!(Conversion::grow(&volume, &of("disk:20")).is_err());
    assert!(Conversion::shrink(&volume, Scalar::from_f64(100.0)).is_err());
    assert!(Conversion::shrink(&of("disk(a)[v]<SHARED>:9"), Scalar::from_f64(1.0)).is_err());
}

#[test]
fn operations_that_the_master_would_drop_are_refused() {
    assert!(Conversion::reserve(&of("cpus(a):1")).is_err());
    assert!(Conversion::reserve(&of("cpus(a@){REV}:1")).is_err());
    assert!(Conversion::unreserve(&of("disk(a@)[v]:1")).is_err());
    assert!(Conversion::create(&of("disk[v]:1")).is_err());
    assert!(Conversion::create(&of("disk(a)[v]:1;disk(a@)[v]:2")).is_err());
    assert!(Conversion::destroy(&of("disk(a):1")).is_err());
}

#[test]
fn quantities_stop_at_zero_and_limits_keep_it() {
    let mut quantities = of("cpus:1;cpus(a):2;fpga:1;ports:[1-9]").quantities();
    assert_eq!(quantities.to_string(), "cpus:3;fpga:1");
    assert_eq!(quantities.dominant_share(&"cpus:12;fpga:2".parse().unwrap()), 0.5);
    let mut limits: Limits = "cpus:2;fpga:0".parse().unwrap();
    limits -= &quantities;
    assert_eq!(limits.to_string(), "cpus:0;fpga:0");
    quantities -= &"cpus:1;fpga:5".parse().unwrap();
    assert_eq!(quantities.to_string(), "cpus:2");
    let huge = quantities.times(u64::MAX);
    assert_eq!(&huge + &huge, huge);
    assert_eq!(of("disk(a)[v]<SHARED>:5;disk(a)[v]<SHARED>:5").quantities().to_string(), "disk:5");
}

#[test]
fn random_resources_are_the_same_in_json_and_in_text() {
    for seed in 0..crate::testing::seed_count(50) {
        let mut draws = crate::engine::Stream::new(seed, &["json"]);
        let draw = |_| {
            let role = ["*", "db", "eng/web"][draws.below(3) as usize];
            let (low, high) = (1 + draws.below(50), 51 + draws.below(50));
            let (name, value, typed) = match draws.below(3) {
                0 => (
                    "cpus",
                    format!("{low}.{high}"),
                    format!(r#""scalar": {{"value": {low}.{high}}}"#),
                ),
                1 => (
                    "ports",
                    format!("[{low}-{high}]"),
                    format!(r#""ranges": {{"range": [{{"begin": {low}, "end": {high}}}]}}"#),
                ),
                _ => (
                    "slots",
                    format!("{{s{low},s{high}}}"),
                    format!(r#""set": {{"item": ["s{low}", "s{high}"]}}"#),
                ),
            };
            (
                format!("{name}({role}):{value}"),
                format!(r#"{{"name": "{name}", "role": "{role}", {typed}}}"#),
            )
        };
        let (texts, entries): (Vec<_>, Vec<_>) = (0..=seed % 5).map(draw).unzip();
        assert_eq!(of(&format!("[{}]", entries.join(","))), of(&texts.join(";")), "seed {seed}");
    }
}

#[test]
fn the_json_form_of_the_agents_flag_is_read() {
    let read = |json: &str| json.parse::<Resources>().map(|resources| resources.to_string());
    let plain = r#"[{"name": "cpus", "type": "SCALAR", "scalar": {"value": 8}},
        {"name": "mem", "type": "SCALAR", "scalar": {"value": 4096}}]"#;
    assert_eq!(read(plain).unwrap(), "cpus:8;mem:4096");
    assert_eq!(plain.parse::<Quantities>(), "cpus:8;mem:4096".parse());
    let varied = r#" [{"name": "cpus", "type": "SCALAR", "scalar": {"value": 1.5}, "role": "db"},
        {"name": "gpus", "scalar": {"value": 2}, "reservations": [{"type": "DYNAMIC", "role": "ml", "principal": "ops"}]},
        {"name": "ports", "type": "RANGES", "ranges": {"range": [{"begin": 80, "end": 90}]}, "role": "*"},
        {"name": "slots", "type": "SET", "set": {"item": ["a", "b"]}}]"#;
    assert_eq!(read(varied).unwrap(), "cpus(db):1.5;gpus(ml@ops):2;ports:[80-90];slots:{a,b}");
    for (json, words) in [
        (r#"[{"name": "cpus", "scalar": {"value": 8}"#, "JSON"),
        (r#"[{"name": "cpus", "value": 8}]"#, "no amount"),
        (r#"[{"scalar": {"value": 8}}, 3]"#, "no `name`"),
        (
            r#"[{"name": "disk", "scalar": {"value": 8}, "disk": {"source": {"type": "MOUNT"}}}]"#,
            "MOUNT",
        ),
    ] {
        assert!(read(json).unwrap_err().contains(words), "{json}");
    }
}
