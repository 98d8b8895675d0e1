"""Schedulers that are written in Python."""

import contextlib
import math
import traceback
from pathlib import Path

import pytest
from preemptive_drf import PreemptiveDrf

import offersim
from offersim import Resources


def run_under(scenario, model, **options):
    return offersim.run(scenario, set={"scheduler": "mine"}, schedulers={"mine": model}, **options)


class FirstCome(offersim.Scheduler):
    """The shipped `batch` without backfill."""

    def schedule(self, cluster):
        while (jobs := cluster.waiting_jobs(1)) and (draft := cluster.first_fit(jobs[0].id)):
            cluster.place_gang(draft.places)


class Greedy(offersim.Scheduler):
    def schedule(self, cluster):
        for job in cluster.waiting_jobs():
            for work in cluster.pending(job.id):
                for agent in cluster.agents_for(work, limit=1):
                    cluster.place(work, agent)


@pytest.mark.filterwarnings("ignore:the queue does not settle")
def test_a_port_of_batch_gives_the_same_waits_in_a_sweep(rivals):
    runs = offersim.sweep(
        rivals,
        vary={"scheduler": ["batch", "mine"]},
        set={"roles.a.weight": 1, "schedulers.mine.kind": "first-come"},
        seeds=2,
        jobs=2,
        schedulers={"first-come": FirstCome},
    ).runs
    waits = runs.pivot(index="seed", columns="scheduler", values="wait_seconds.mean")
    assert list(waits["mine"]) == list(waits["batch"])
    assert waits["mine"].min() > 0


def test_the_latecomer_starts_within_a_minute_under_the_example(project):
    result = run_under(project / "examples/latecomer.toml", PreemptiveDrf, check=True)
    assert list(result.tasks.query("framework == 'late'").started) == [600] * 5
    assert list(result.preemptions.beneficiary) == ["late"] * 5
    assert result.summary["cluster"]["lost_to_preemption_seconds"]["cpus"] == 5 * 600


def test_the_example_finishes_tasks_of_unlike_sizes_that_are_slow_to_stop(rivals):
    del rivals["duration"]
    for framework in rivals["frameworks"].values():
        framework["jobs"]["j"] |= {"count": 30, "shutdown_time": 2}
    summary = run_under(rivals, PreemptiveDrf, check=True).summary
    assert summary["tasks"]["finished"] == 2 * 30 * 3
    assert summary["tasks"]["preempted"] > 0


def test_every_callback_is_told_in_order(batch):
    told = []

    class Diary(offersim.Scheduler):
        def schedule(self, cluster):
            pass

        def agent_changed(self, cluster, agent):
            told.append((cluster.now, "agent", agent.name, cluster.is_active(agent)))

        def job_waiting(self, cluster, job):
            told.append((cluster.now, "waiting", cluster.owner(job).name))
            cluster.decide(job, cluster.decision_time(job, 1))

        def decided(self, cluster, job):
            told.append((cluster.now, "decided"))
            cluster.note_wait(job, "backoff")
            cluster.set_timer(4, 7)

        def timer(self, cluster, token):
            told.append((cluster.now, "timer", token))
            FirstCome().schedule(cluster)

        def task_started(self, cluster, task):
            told.append((cluster.now, "started", task.agent.name, task.started))

        def task_stopped(self, cluster, task, outcome):
            told.append((cluster.now, "stopped", task.tenant.name, outcome))

        def job_ended(self, cluster, job):
            told.append((cluster.now, "ended", cluster.has_ended(job)))
            with pytest.raises(LookupError, match="has ended"):
                cluster.owner(job)

        def counters(self, cluster, tenant):
            return {"used": cluster.used(tenant, "cpus"), "quotient": (1, 4)}

    job = {"at": 1, "resources": "cpus:2", "duration": 10}
    batch["frameworks"]["f"] = {"job_decision_time": 2, "task_decision_time": 1, "jobs": {"j": job}}
    result = run_under(batch, Diary, explain=True)
    assert told[:7] == [
        (0, "agent", "node-0", True),
        (1, "waiting", "f"),
        (4, "decided"),
        (8, "timer", 7),
        (8, "started", "node-0", 8),
        (18, "stopped", "f", "finished"),
        (18, "ended", True),
    ]
    assert result.summary["frameworks"]["f"]["counters"] == {"used": 20, "quotient": 0.25}
    assert {"deciding", "backoff"} <= set(result.wait_causes.cause)


def test_the_cluster_shows_tenants_roles_agents_jobs_and_tasks(batch):
    looks = []

    class Looker(Greedy):
        def job_waiting(self, cluster, job):
            cluster.set_timer(5)

        def timer(self, cluster, token):
            looks.append(cluster.now)
            [tenant], [agent], [job] = cluster.tenants(), cluster.agents(), cluster.waiting_jobs()
            role, [work] = tenant.role, cluster.next_tasks(tenant)
            assert cluster.waiting_tenants() == [tenant]
            assert (role.name, role.parent.name, role.parent.parent) == ("eng/ml", "eng", None)
            assert cluster.roles()[role.index] == role
            assert (cluster.weight(role), cluster.guarantee(role.parent)["cpus"]) == (3, 1)
            assert [cluster.limit(role.parent, name) for name in ["cpus", "mem"]] == [3, None]
            assert cluster.is_within_limits(tenant, Resources("cpus:1"))
            assert not cluster.is_within_limits(tenant, Resources("cpus:2"))
            held, task = Resources("cpus:2;mem:256"), Resources("cpus:1;mem:128")
            assert cluster.held(tenant) == cluster.held(role.parent) == held
            assert {cluster.pending_size(of) for of in [job.id, tenant, role]} == {held + held}
            assert (cluster.dominant_share(tenant), cluster.used(tenant, "mem")) == (1, 5 * 256)
            assert cluster.free(agent) == cluster.total("free") == Resources("mem:768")
            assert cluster.agent_total(agent) == cluster.total("all") == held + cluster.free(agent)
            assert [each.id for each in cluster.jobs(tenant)] == [job.id]
            assert (cluster.is_waiting(job.id), cluster.is_gang(job.id)) == (True, False)
            assert (cluster.pending_count(job.id), cluster.finished_count(job.id)) == (4, 0)
            assert cluster.pending(job.id, 1) == [work]
            assert cluster.request(work) == cluster.size(work) == task
            assert (cluster.run_time(work), cluster.placed(work)) == (10, None)
            for of in [job.id, tenant, agent]:
                assert sorted(each.work.index for each in cluster.tasks(of)) == [0, 1]
            running = cluster.placed(cluster.tasks(agent)[0].work)
            assert (running.tenant, running.resources, running.placed) == (tenant, task, 0)
            assert (cluster.allows(job.id, agent), cluster.fits(work, agent)) == (True, False)
            assert cluster.fits_without(work, agent, [running.work])
            assert (cluster.agents_for(work), cluster.agents_for(work, "active")) == ([], [agent])
            assert not offersim.Draft(job.id).add(cluster, work, agent)
            assert 0 <= cluster.random() < 1
            with pytest.raises(TypeError, match="a Tenant or a Role"):
                cluster.held(agent)
            with pytest.raises(ValueError, match="no room `empty`; use free, active, all"):
                cluster.total("empty")

    batch["frameworks"]["f"]["role"] = "eng/ml"
    batch["roles"] = {"eng": {"guarantee": "cpus:1", "limit": "cpus:3"}, "eng/ml": {"weight": 3}}
    run_under(batch, Looker)
    assert looks == [5]


def test_a_gang_is_placed_from_a_draft_and_a_victim_has_its_grace(batch):
    requeued = []

    class Usurper(offersim.Scheduler):
        def task_requeued(self, cluster, work):
            requeued.append((cluster.now, cluster.owner(work.job).name))

        def schedule(self, cluster):
            [agent] = cluster.agents()
            for job in cluster.waiting_jobs()[::-1]:
                draft, tasks = offersim.Draft(job.id), cluster.pending(job.id)
                if all(draft.add(cluster, work, agent) for work in tasks):
                    cluster.place_gang(draft.places)
                elif cluster.is_gang(job.id) and not cluster.victims_left(tasks[0]):
                    [victim] = cluster.tasks(agent)
                    cluster.preempt(victim.work, tasks[0], grace=3)
                    assert cluster.placed(victim.work).preempted_for == tasks[0]

    gang = {"at": 5, "tasks": 2, "resources": "cpus:1", "duration": 4}
    batch["frameworks"] = {
        "f": {"jobs": {"j": {"resources": "cpus:1", "duration": 100}}},
        "g": {"kind": "gang", "jobs": {"j": gang}},
    }
    assert sorted(run_under(batch, Usurper, check=True).tasks.started) == [0, 8, 8, 12]
    assert requeued == [(8, "f")]


def test_a_job_has_its_user_and_the_kept_columns(batch):
    seen = []

    class Doorman(Greedy):
        def job_waiting(self, cluster, job):
            seen.append([cluster.job(job).column(name) for name in ["user", "queue", "site"]])
            if seen[-1][1] == "debug":
                cluster.end_job(job, "rejected")
                cluster.warn("a job was refused", "use another queue")

    Path("t.csv").write_text(
        "submit,duration,cpus,user,queue,site\n0,1,1,ann,debug,x\n1,1,1,,a,y\n"
    )
    batch |= {
        "frameworks": {"f": {}},
        "traces": {"t": {"path": "t.csv", "keep_columns": ["queue"]}},
    }
    with pytest.warns(offersim.ScenarioWarning, match="a job was refused"):
        result = run_under(batch, Doorman)
    assert seen == [["ann", "debug", None], [None, "a", None]]
    assert list(result.jobs.outcome) == ["rejected", "finished"]


@pytest.mark.parametrize("start", [offersim.run, offersim.sweep])
def test_a_mistake_is_raised_at_its_call_and_may_be_caught(batch, start):
    class Careless(offersim.Scheduler):
        def schedule(self, cluster):
            for job in cluster.waiting_jobs():
                for work in cluster.pending(job.id):
                    cluster.place(work, cluster.agents()[0])

    class Hopeful(Careless):
        def schedule(self, cluster):
            with contextlib.suppress(offersim.Mistake):
                super().schedule(cluster)

    with pytest.raises(offersim.Mistake, match="task 2 of job 0 of `f`: it does not fit") as caught:
        start(batch, set={"scheduler": "mine"}, schedulers={"mine": Careless})
    text = "".join(traceback.format_exception(caught.value))
    assert "cluster.place(work" in text
    assert "raised by the scheduler `mine` at 0 s" in text
    assert run_under(batch, Hopeful).digest == run_under(batch, Greedy).digest


@pytest.mark.parametrize("start", [offersim.run, offersim.sweep])
def test_a_scheduler_that_cannot_be_made_or_answers_nonsense_raises(batch, start):
    def having(**methods):
        return type("Odd", (Greedy,), methods)

    for model, settings, error, words in [
        (Greedy, {"depth": 1}, TypeError, "takes no arguments"),
        (offersim.Scheduler, {}, TypeError, "abstract"),
        (dict, {}, TypeError, "must inherit from offersim.Scheduler"),
        (having(ignores=lambda _: ["gang"]), {}, ValueError, "no feature `gang`; use gangs"),
        (having(ignores=lambda _: "gangs"), {}, TypeError, "a list of words"),
        (having(counters=lambda *_: {"n": (1, math.nan)}), {}, ValueError, "`n` is NaN"),
        (having(counters=lambda _, it, __: it.random()), {}, RuntimeError, "may only read"),
    ]:
        changes = {"scheduler": "mine", "schedulers.mine": settings}
        with pytest.raises(error, match=words):
            start(batch, set=changes, schedulers={"mine": model})


def test_what_a_scheduler_ignores_gets_a_warning(rivals):
    class Blind(Greedy):
        def ignores(self):
            return ["weights"]

    with pytest.warns(offersim.ScenarioWarning, match="weights: `a`"):
        run_under(rivals, Blind)


def test_a_cluster_lasts_for_its_callback_and_an_agent_for_its_run(batch, rivals):
    kept = []

    class Keeper(Greedy):
        def job_waiting(self, cluster, job):
            kept.append((cluster, cluster.agents()[-1]))
            cluster.free(kept[0][1])

    run_under(rivals, Keeper)
    with pytest.raises(RuntimeError, match="only in the callback"):
        kept[0][0].agents()
    with pytest.raises(LookupError, match="is of another run"):
        run_under(batch, Keeper)
