//! What a scheduler of a user's own sees, may do, and is refused.

use super::{Trial, starts};
use crate::input::Document;
use crate::scheduler::{
    AgentId, Cluster, JobOutcome, Mistake, NoSettings, Room, Scheduler, WorkId,
};
use crate::simulation::tests::problems_of;
use crate::{Duration, Registry, Scenario};

type Step = fn(&mut Cluster<'_>) -> Result<(), Mistake>;

struct Scripted(Step);

impl Scheduler for Scripted {
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Mistake> {
        self.0(cluster)
    }
}

fn registry(step: Step) -> Registry {
    Registry::default().scheduler("own", move |_: &NoSettings| Scripted(step))
}

/// What stops a run under a scheduler that takes this step.
fn fault_of(document: &Document, step: Step) -> String {
    let scenario = Scenario::from_document(document, &registry(step)).unwrap();
    crate::simulation::run(&scenario, Default::default()).err().unwrap().to_string()
}

fn pending(cluster: &Cluster<'_>, tenant: usize) -> Vec<WorkId> {
    cluster.tenants()[tenant].jobs().iter().flat_map(|job| job.pending()).collect()
}

fn agent(cluster: &Cluster<'_>, index: usize) -> AgentId {
    cluster.agents()[index].id()
}

fn fill(cluster: &mut Cluster<'_>, tenant: usize) -> Result<(), Mistake> {
    for task in pending(cluster, tenant) {
        let found = cluster.agents_for(task, Room::Free).next().map(|agent| agent.id());
        found.map_or(Ok(()), |agent| cluster.place(task, agent))?;
    }
    Ok(())
}

#[test]
fn a_decision_that_breaks_a_rule_stops_the_run_and_names_the_mistake() {
    let text = "format = 1\nscheduler = 'own'\nagents.node = { count = 2, resources = 'cpus:2' }\n\
                agents.late = { start = 9, resources = 'cpus:9' }\n\
                frameworks.f.jobs.j = { tasks = 2, resources = 'cpus:1.5', constraints = [{ on = 'hostname', op = 'is_not', value = 'node-1' }] }\n\
                frameworks.mpi = { kind = 'gang', jobs.j = { tasks = 2, resources = 'cpus:1' } }\n\
                frameworks.slow = { start = 5, jobs.j.resources = 'cpus:1' }";
    let cases: [(Step, &str); 11] = [
        (
            |it| pending(it, 0).iter().try_for_each(|&task| it.place(task, agent(it, 0))),
            "cannot place task 1 of job 0 of `f`: it does not fit on `node-0`: it asks for cpus:1.5, and what is free is cpus:0.5",
        ),
        (|it| it.place(pending(it, 0)[0], agent(it, 1)), "constraints rule out `node-1`"),
        (|it| it.place(pending(it, 0)[0], agent(it, 2)), "`late-0` is not active"),
        (
            |it| [pending(it, 0)[0]; 2].iter().try_for_each(|&task| it.place(task, agent(it, 0))),
            "placed already",
        ),
        (|it| it.place(pending(it, 1)[0], agent(it, 0)), "its job is a gang"),
        (|it| it.place_gang(&[(pending(it, 1)[0], agent(it, 0)); 2]), "listed twice"),
        (
            |it| {
                it.place_gang(
                    &pending(it, 0).iter().map(|&task| (task, agent(it, 0))).collect::<Vec<_>>(),
                )
            },
            "beside the gang's others",
        ),
        (|it| it.place(pending(it, 2)[0], agent(it, 0)), "its tenant has not started"),
        (|it| it.preempt(pending(it, 0)[0], pending(it, 1)[0], Duration::ZERO), "it is not placed"),
        (
            |it| {
                [pending(it, 0)[0].job(); 2]
                    .iter()
                    .try_for_each(|&job| it.end_job(job, JobOutcome::Rejected))
            },
            "cannot end job 0: it has ended",
        ),
        (
            |it| {
                it.set_timer(Duration::ZERO, 0);
                Ok(())
            },
            "the clock is stuck at 0 s: the scheduler `own`",
        ),
    ];
    for (step, mistake) in cases {
        let fault = fault_of(&Document::parse("s.toml", text, ".").unwrap(), step);
        assert!(fault.contains("the scheduler `own`") && fault.contains(mistake), "{fault}");
    }
}

#[test]
fn a_victim_of_any_tenant_runs_through_its_grace_and_its_work_is_lost() {
    let step: Step = |cluster| {
        fill(cluster, 1)?;
        let victim = cluster.tenants()[0].tasks().next();
        match (pending(cluster, 1).first(), victim) {
            (Some(&task), Some(victim)) if cluster.victims_left(task) == 0 => {
                assert_eq!(cluster.tenants()[0].used("cpus", cluster.now()), 20.0);
                cluster.preempt(victim, task, Duration::from_secs(5))
            }
            (Some(_), _) => Ok(()),
            (None, _) => fill(cluster, 0),
        }
    };
    let trial = Trial::with(
        "scheduler = 'own'\nagents.node.resources = 'cpus:2'\n\
         frameworks.hog.jobs.j = { resources = 'cpus:2', duration = 100, shutdown_time = 1 }\n\
         frameworks.late.jobs.j = { at = 10, resources = 'cpus:2', duration = 4 }",
        &registry(step),
    );
    assert_eq!((starts(&trial, "hog"), starts(&trial, "late")), (vec![0.0, 20.0], vec![16.0]));
    assert_eq!(trial.number("frameworks.hog.tasks.preempted"), 1.0);
    assert_eq!(trial.number("preemptions.used"), 1.0);
    assert_eq!(trial.number("cluster.lost_to_preemption_seconds.cpus"), 2.0 * 16.0);
}

#[test]
fn victims_of_one_gang_all_count_for_their_beneficiary() {
    let step: Step = |cluster| {
        let Some(&task) = pending(cluster, 1).first() else {
            let job = cluster.waiting_jobs().next().map(|job| job.id());
            let draft = job.and_then(|job| cluster.first_fit(job, Room::Free));
            return draft.map_or(Ok(()), |draft| cluster.place_gang(draft.places()));
        };
        let (node, gang) = (agent(cluster, 0), cluster.tenants()[0].tasks().collect::<Vec<_>>());
        if cluster.victims_left(task) > 0 {
            return Ok(());
        } else if gang.len() < 3 {
            return fill(cluster, 1);
        }
        let fits = |victims: &[WorkId]| cluster.fits_without(task, node, victims);
        assert_eq!([fits(&gang[..1]), fits(&[gang[0]; 2]), fits(&gang[..2])], [false, false, true]);
        gang[..2].iter().try_for_each(|&victim| cluster.preempt(victim, task, Duration::ZERO))
    };
    let trial = Trial::with(
        "scheduler = 'own'\nagents.node.resources = 'cpus:3'\n\
         frameworks.hog = { kind = 'gang', jobs.j = { tasks = 3, resources = 'cpus:1', duration = 100 } }\n\
         frameworks.late.jobs.j = { at = 10, resources = 'cpus:2', duration = 4 }",
        &registry(step),
    );
    assert_eq!(starts(&trial, "late"), [10.0]);
    assert_eq!(starts(&trial, "hog"), [0.0, 0.0, 0.0, 14.0, 14.0, 14.0]);
    assert_eq!(trial.number("frameworks.hog.tasks.preempted"), 3.0);
}

/// `late` takes a slow victim and a quick one at 10 s, loses its place at 20 s, and takes another
/// at 21 s. The slow one leaves at 30 s, and the last at 41 s.
#[test]
fn a_victim_from_before_its_beneficiary_was_placed_is_not_taken_for_a_new_one() {
    let step: Step = |cluster| {
        let (now, seconds) = (cluster.now().as_secs_f64(), Duration::from_secs);
        let is_spared = |task: &WorkId| cluster.placed(*task).unwrap().preempted_for.is_none();
        let [hog, late] = [0, 1]
            .map(|tenant| cluster.tenants()[tenant].tasks().filter(is_spared).collect::<Vec<_>>());
        match (now, pending(cluster, 1).first(), &hog[..], &late[..]) {
            (0.0, ..) => fill(cluster, 0),
            (10.0, Some(&task), &[slow, quick], _) => {
                [10, 11].into_iter().for_each(|after| cluster.set_timer(seconds(after), 0));
                cluster.preempt(slow, task, seconds(20))?;
                cluster.preempt(quick, task, Duration::ZERO)
            }
            (20.0, _, _, &[task]) => cluster.preempt(task, pending(cluster, 0)[0], Duration::ZERO),
            (20.0, ..) => fill(cluster, 0),
            (21.0, Some(&task), &[victim], _) => cluster.preempt(victim, task, seconds(20)),
            (30.0, Some(&task), ..) => {
                Err(Mistake::new(format!("{} victim is left", cluster.victims_left(task))))
            }
            _ => fill(cluster, 1),
        }
    };
    let text = "format = 1\nscheduler = 'own'\nagents.node.resources = 'cpus:2'\n\
                frameworks.hog.jobs.j = { tasks = 2, resources = 'cpus:1', duration = 100 }\n\
                frameworks.late.jobs.j = { at = 10, resources = 'cpus:1', duration = 100 }";
    let fault = fault_of(&Document::parse("s.toml", text, ".").unwrap(), step);
    assert!(fault.contains("at 30 s: 1 victim is left"), "{fault}");
}

#[test]
fn a_job_shows_its_user_and_the_kept_columns_which_count_against_the_budget() {
    let step: Step = |cluster| {
        let jobs = cluster.waiting_jobs();
        let seen: Vec<_> = jobs.map(|job| [job.column("user"), job.column("queue")]).collect();
        Err(Mistake::new(format!("{seen:?}")))
    };
    let folder = tempfile::tempdir().unwrap();
    let seen = |rows: &str, keys: &str| {
        std::fs::write(folder.path().join("t.csv"), format!("submit,duration,cpus,{rows}"))
            .unwrap();
        let text = format!(
            "format = 1\nscheduler = 'own'\nagents.node.resources = 'cpus:1'\nframeworks.f = {{}}\n\
             traces.t.path = 't.csv'\n{keys}"
        );
        fault_of(&Document::parse("s.toml", &text, folder.path()).unwrap(), step)
    };
    let (rows, keep) = ("user,queue\n0,1,1,ann,x\n0,1,1,,y\n", "traces.t.keep_columns = ['queue']");
    assert!(seen(rows, "").contains(r#"[[Some("ann"), None], [None, None]]"#));
    assert!(seen(rows, keep).contains(r#"[[Some("ann"), Some("x")], [None, Some("y")]]"#));
    assert!(seen("queue\n0,1,1,x\n", keep).contains(r#"[[None, Some("x")]]"#));
    let long = format!("queue\n{}", format!("0,1,1,{}\n", "x".repeat(10_000)).repeat(200));
    let budget = "memory_budget = '1MiB'";
    assert!(seen(&long, budget).contains("[[None, None], "));
    assert!(seen(&long, &format!("{budget}\n{keep}")).contains("`memory_budget`"));
}

#[test]
fn one_warning_names_all_that_a_scheduler_cannot_honour() {
    let text = "agents.node.resources = 'cpus:2;cpus(svc):2'\nroles.app.weight = 2\nlatency.network = 1\n\
                events = [{ action = 'reserve', agent = 'node-0', role = 'x', resources = 'cpus:1' }]\n\
                frameworks.app = { kind = 'spark', executor_memory = 0, jobs.j = { tasks = 4, resources = 'cpus:1', duration = 5 } }\n";
    let warning = problems_of(&format!("{text}scheduler = 'central'"));
    assert_eq!(warning.matches("warning").count(), 1, "{warning}");
    for part in ["reservations", "`spark`", "weights: `app`", "events: `reserve`", "latencies"] {
        assert!(warning.contains(part), "no {part} in {warning}");
    }
    assert!(!problems_of(&format!("{text}scheduler = 'fair-share'")).contains("weights"));
    assert_eq!(starts(&Trial::of(&format!("{text}scheduler = 'central'")), "app"), [0.0; 4]);
}

#[test]
fn a_faulty_table_is_reported_even_if_it_is_not_the_chosen_one() {
    let base = "agents.node.resources = 'cpus:1'\n";
    for (keys, message) in [
        ("scheduler = 'centrl'", "did you mean `central`"),
        ("schedulers.mine.order = 'fifo'", "no kind of scheduler named `mine`"),
        ("schedulers.batch.backfil = 'easy'", "did you mean `backfill`"),
        ("schedulers.batch.period = 0", "above zero"),
        ("schedulers.base = { kind = 'mesos', order = 'fifo' }", "`order`"),
    ] {
        let problems = problems_of(&format!("{base}{keys}"));
        assert!(problems.contains(message), "{keys}: {problems}");
    }
}
