//! What would exhaust memory is refused: when the scenario is read, or else as soon as it shows.

use super::{Trial, problems_of};

const AGENT: &str = "agents.n.resources = 'cpus:4;mem:4096'";
const JOB: &str = "[frameworks.f.jobs.j]\nresources = 'cpus:1'\nduration = 1";
const WEIGHT: &str = "[[events]]\naction = 'set_weight'\nrole = 'f'\nweight = 2";
const DRAWN: &str = "resources = 'cpus:1', duration = { dist = 'exponential', mean = 9 }";

#[track_caller]
fn refuses(text: &str, words: &str) {
    let problems = problems_of(text);
    let is_clear = problems.contains(words) && problems.contains("`memory_budget`");
    assert!(is_clear && problems.matches("error").count() == 1, "{problems}");
}

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

#[test]
fn jobs_times_copies_are_refused_before_the_run() {
    let copies = format!("duration = 10\n{AGENT}\n[frameworks.f]\ncount = 1000");
    refuses(
        &format!("{copies}\n{JOB}\nevery = 0\ncount = 1000000"),
        "1000000000 such jobs at once",
    );
    refuses(&format!("{copies}\n{JOB}\nconcurrent = 5000"), "5000000 such jobs at once");
    refuses(&format!("{copies}\njobs.j = {{ tasks = 1000000, {DRAWN} }}"), "1000 such jobs");
    let stages = list(2000, |_| "{}".into());
    refuses(&format!("{copies}\n{JOB}\nstages = [{stages}]"), "1000 copies of this kind of job");
    let roles = list(3000, |index| format!("'r{index}'"));
    refuses(&format!("{copies}\nroles = [{roles}]"), "1000 copies of this framework");
}

#[test]
fn a_million_plain_jobs_at_once_are_within_the_default() {
    let text = format!("format = 1\n{AGENT}\n{JOB}\nevery = 0\ncount = 1000000");
    let document = crate::Document::parse("test.toml", &text, ".").unwrap();
    assert!(crate::Scenario::from_document(&document, &crate::Registry::default()).is_ok());
}

#[test]
fn repeating_events_are_refused_before_the_run() {
    let start = format!("duration = 10\n{AGENT}\nagents.n.count = 100\n{JOB}");
    refuses(&format!("{start}\n{WEIGHT}\nevery = '1us'"), "10000000 operator calls");
    refuses(&format!("{start}\n{WEIGHT}\nevery = '2us'\nat = 1\nuntil = 3"), "1000000 operator");
    let on_all = |action| format!("{start}\n[[events]]\naction = '{action}'\ngroup = 'n'");
    refuses(&format!("{}\nevery = '1ms'", on_all("deactivate_agent")), "1000000 operator calls");
    refuses(&format!("{}\nevery = '1us'\nfor = 5", on_all("fail_agent")), "500000000 outages");
    let endless = "[[events]]\naction = 'revive'\nframework = 'f'\nevery = '1us'";
    let problems = problems_of(&format!("duration = '1h'\n{AGENT}\n{JOB}\n{endless}"));
    assert!(problems.contains("would happen 3600000000 times"), "{problems}");
    let few = Trial::of(&format!("{start}\n{WEIGHT}\nevery = '1us'\ntimes = 7"));
    assert_eq!(few.number("operator.calls"), 7.0);
}

#[test]
fn what_agents_multiply_is_refused_before_the_run() {
    let start = "duration = '1d'\nmemory_budget = '1MB'";
    let agents = format!("{start}\n{AGENT}\nagents.n.count = 1000");
    let attributes = list(10, |index| format!("a{index} = 'x'"));
    refuses(&format!("{agents}\nagents.n.attributes = {{ {attributes} }}"), "1000 agents with");
    let failures = list(2, |index| format!("x{index}.between = '1d'"));
    refuses(&format!("{agents}\nfailures = {{ {failures} }}"), "1000 things that fail");
    let events = list(200, |_| "{ action = 'recover_agent', group = 'n' }".into());
    refuses(&format!("{agents}\nevents = [{events}]"), "1000 more selected agents");
    refuses(&format!("{agents}\nframeworks.f = {{ kind = 'aurora', count = 3 }}"), "3 copies");
    let names = list(100, |index| format!("r{index} = 1"));
    let many = format!("{start}\nagents.n.resources = {{ {names} }}");
    refuses(&format!("{many}\nframeworks.f.count = 20"), "1900 pairs of a role and a resource");
    refuses(&many, "2000 points of the time series");
}

#[test]
fn what_grows_during_a_run_stops_it() {
    let start = format!("memory_budget = '1MB'\n{AGENT}");
    refuses(&format!("duration = 10\n{start}\n{JOB}\nevery = '1us'"), "unfinished work (jobs: 98");
    let drawn = format!("frameworks.f.jobs.j = {{ every = '1ms', tasks = 20000, {DRAWN} }}");
    refuses(&format!("duration = 10\n{start}\n{drawn}"), "at 0.006 s, unfinished work (jobs: 7,");
    let maps = format!("frameworks.f.kind = 'hadoop'\n{JOB}\ntasks = 10000000");
    refuses(&format!("{start}\n{maps}"), "at 0 s, unfinished work (jobs: 1, placed tasks: 0)");
    let crumbs = "frameworks.f.jobs.j = { tasks = 4000, resources = 'cpus:0.001' }";
    refuses(&format!("duration = 1\n{start}\n{crumbs}"), "(jobs: 1, placed tasks: 13");
    refuses(&format!("{start}\n{JOB}\n{WEIGHT}\nevery = '1us'"), "s, 255 operator calls");
    let long =
        "frameworks.f = { suppress = true, jobs.j = { resources = 'cpus:1', duration = '1d' } }";
    refuses(&format!("output.series_points = 9000\n{start}\n{long}"), "9000 points of the time");
}

#[test]
fn work_that_ends_gives_its_memory_back() {
    let jobs = "every = 1, count = 300, tasks = 40, resources = 'cpus:0.01', duration = 0.5";
    for ending in ["", ", cancel_after = 0.2"] {
        let trial = Trial::unlogged(
            &format!(
                "memory_budget = '0.1MB'\noutput.series_points = 2\n{AGENT}
                frameworks.f = {{ refuse = 0, jobs.j = {{ {jobs}{ending} }} }}"
            ),
            Default::default(),
        );
        assert_eq!(trial.number("jobs.finished") + trial.number("jobs.cancelled"), 300.0);
    }
}
