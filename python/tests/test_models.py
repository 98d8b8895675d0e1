"""Frameworks, policies and sorters that are written in Python."""

import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pack import Pack

import offersim
from offersim import Pick, Plan, Resources


def run_as_f(scenario, model, **changes):
    scenario["frameworks"]["f"] |= {"kind": "mine", **changes}
    return offersim.run(scenario, frameworks={"mine": model})


class PerServer(offersim.Policy):
    """The shipped `psdsf`."""

    def pick(self, round):
        pairs = []
        for claim in round.claims():
            if hosts := round.hosts_for(claim):
                host = max(hosts, key=lambda host: host.total.count_of(claim.task))
                tasks = claim.held.dominant_share(claim.task)
                share = (tasks + 1) / (claim.weight * host.total.count_of(claim.task))
                pairs.append((share, Pick(claim, host)))
        return min(pairs, key=lambda pair: pair[0])[1] if pairs else None


@pytest.mark.parametrize("suppress", [False, True])
@pytest.mark.parametrize("ported", [["a"], ["a", "b"]])
def test_a_port_of_pack_makes_the_same_decisions(rivals, ported, suppress):
    rivals["events"] = [{"at": "1m", "action": "fail_agent", "agent": "wide-0"}]
    rivals["frameworks"]["a"]["suppress"] = suppress
    kinds = {f"frameworks.{name}.kind": "mine" for name in ported}
    port, shipped = offersim.run(rivals, set=kinds, frameworks={"mine": Pack}), offersim.run(rivals)
    assert port.digest == shipped.digest
    assert port.summary == shipped.summary
    assert port.summary["tasks"]["lost"] > 0


def test_ports_of_a_sorter_and_a_policy_make_the_same_decisions_in_a_sweep(rivals):
    changes = {"drf": {}, "psdsf": {"allocator.policy": "psdsf"}}
    changes |= {"my-drf": {"allocator.sorter": "mine"}, "my-psdsf": {"allocator.policy": "mine"}}
    rivals["duration"] = "1m"
    for framework in rivals["frameworks"].values():
        framework["jobs"]["j"]["load"] = 0.4
    runs = offersim.sweep(
        rivals,
        variants=changes,
        seeds=2,
        jobs=2,
        sorters={"mine": lambda each: each.dominant_share / each.weight},
        policies={"mine": PerServer},
    ).runs
    digests = runs.groupby("variant")["digest"].apply(list)
    assert digests["my-drf"] == digests["drf"] != digests["psdsf"] == digests["my-psdsf"]


def test_a_sorter_sees_demand_and_decides_who_goes_first(batch):
    batch["frameworks"]["g"] = {"jobs": {"j": batch["frameworks"]["f"]["jobs"]["j"] | {"tasks": 7}}}
    seen = []

    def longest_queue(role):
        seen.append((role.name, role.pending, [each.is_framework for each in role.members()]))
        return -role.pending

    result = offersim.run(batch, set={"allocator.sorter": "mine"}, sorters={"mine": longest_queue})
    assert seen[:2] == [("f", 6, [True]), ("g", 7, [True])]
    assert set(result.tasks.query("started == 0")["framework"]) == {"g"}


def test_a_sweep_varies_the_settings_of_a_sorter_and_a_policy(batch):
    batch["frameworks"]["f"]["suppress"] = True
    batch["frameworks"]["g"] = batch["frameworks"]["f"]

    def favour(contender, first):
        return contender.name != first

    class Favour(offersim.Policy):
        def __init__(self, first):
            self.first = first

        def pick(self, round):
            claim = min(round.claims(), key=lambda claim: claim.name != self.first)
            return next((offersim.Pick(claim, host) for host in round.hosts_for(claim)), None)

    for key, tables in [("sorter", "sorters"), ("policy", "policies")]:
        summary = offersim.sweep(
            batch,
            set={f"allocator.{key}": "mine"},
            vary={f"{tables}.mine.first": ["f", "g"]},
            seeds=1,
            sorters={"mine": favour},
            policies={"mine": Favour},
        ).runs.set_index(f"{tables}.mine.first")
        waits = summary["frameworks.f.wait_seconds.mean"]
        assert waits["f"] < waits["g"]


def test_a_sorter_reads_the_time_and_the_use_so_far():
    seen = {}

    def meter(role):
        seen[role.name, role.now] = (role.used("cpus"), role.dominant_use)
        return 0

    scenario = {
        "format": 1,
        "duration": 11,
        "allocator": {"sorter": "meter"},
        "agents": {"node": {"resources": "cpus:4"}},
        "frameworks": {
            "f": {"refuse": 0, "jobs": {"j": {"resources": "cpus:2"}}},
            "g": {"refuse": 0, "jobs": {"j": {"resources": "cpus:1", "at": 10}}},
        },
    }
    offersim.run(scenario, sorters={"meter": meter})
    assert seen["f", 10] == (20, 5)
    assert seen["g", 10] == (0, 0)


def test_randomness_follows_the_seed(batch):
    def draws(seed):
        drawn = {"framework": [], "policy": [], "sorter": []}

        class Framework(Pack):
            def subscribed(self, context):
                drawn["framework"].append(context.random())

        class Policy(PerServer):
            def pick(self, round):
                drawn["policy"].append(round.random())
                return super().pick(round)

        def key(contender):
            drawn["sorter"].append(contender.random())
            return 0

        models = {"frameworks": {"m": Framework}, "policies": {"m": Policy}, "sorters": {"m": key}}
        batch["frameworks"]["f"] |= {"kind": "m", "count": 2}
        for part in ["policy", "sorter"]:
            offersim.run(batch, seed=seed, set={f"allocator.{part}": "m"}, **models)
        return drawn

    one, other = draws(1), draws(2)
    assert one == draws(1)
    assert all(one[kind][0] not in (one[kind][1], other[kind][0]) for kind in one)


def test_a_policy_that_depends_on_time_is_asked_at_each_interval() -> None:
    class Patient(PerServer):
        def pick(self, round: offersim.Round) -> Pick | None:
            return super().pick(round) if round.now >= 100 else None

    task = {"resources": "cpus:1", "duration": "1m"}
    scenario = {
        "format": 1,
        "duration": "1h",
        "allocator": {"policy": "patient"},
        "agents": {"node": {"resources": "cpus:10"}},
        "frameworks": {"a": {"jobs": {"first": task, "later": task | {"at": "30m"}}}},
    }
    assert list(offersim.run(scenario, policies={"patient": Patient}).tasks.started) == [100, 1800]


def test_settings_reach_the_model_and_can_be_varied(batch):
    class Limited(offersim.Framework):
        def __init__(self, most):
            self.most, self.colours = most, []

        def job_submitted(self, context, job):
            self.colours.append(context.job(job).settings["colour"])

        def offers(self, context, offers):
            plan = Plan(offers[0])
            for job in context.jobs():
                for work in context.pending(job.id)[: self.most - len(context.placed(job.id))]:
                    context.place(plan, work)
            context.submit(plan)

        def counters(self, context):
            return {"red": self.colours.count("red")}

    changes = {"frameworks.f.kind": "mine", "frameworks.f.jobs.j.settings.colour": "red"}
    vary = {"frameworks.f.settings.most": [1, 2]}
    runs = offersim.sweep(batch, set=changes, vary=vary, seeds=1, frameworks={"mine": Limited}).runs
    assert list(runs["simulated_seconds"]) == [60, 30]
    assert list(runs["frameworks.f.counters.red"]) == [1, 1]


def test_a_model_holds_offers_sets_timers_kills_and_retries(batch):
    story = []

    class Fickle(offersim.Framework):
        def offers(self, context, offers):
            self.offer = offers[0]
            context.set_timer(2)

        def timer(self, context, token):
            if token:
                return context.kill(self.task)
            plan = Plan(self.offer)
            for work in context.next_tasks():
                assert context.fit(plan, work) == context.request(work)
                self.task = context.place(plan, work)
            context.submit(plan, refuse=0)

        def status(self, context, status):
            if status.state == "TASK_RUNNING" and not story:
                story.append((context.now, status.agent.name, status.agent.attribute("rack")))
                context.set_timer(3, token=1)

        def retry(self, context, stop):
            story.append((context.now, stop.outcome, stop.ran))
            return 4 if stop.outcome == "killed" else None

        def job_ended(self, context, job):
            with pytest.raises(LookupError, match="has ended"):
                context.job(job)
            story.append("ended")

    batch["frameworks"]["f"]["jobs"]["j"]["tasks"] = 1
    tasks = run_as_f(batch, Fickle).tasks
    assert story[:2] == [(2, "node-0", "a"), (5, "killed", 3)]
    assert story[-1] == "ended"
    assert list(tasks["outcome"]) == ["killed", "finished"]
    assert list(tasks["started"])[1] >= 9


def test_a_model_reserves_and_launches_tasks_of_its_own(batch):
    seen = []

    class Squatter(offersim.Framework):
        def offers(self, context, offers):
            seen.append((offers[0].resources.reserved()["cpus"], offers[0].resources["cpus"]))
            plan = Plan(offers[0])
            if len(seen) == 1:
                context.add(plan, "reserve", Resources("cpus(f@me):1"))
                context.launch(plan, Resources("cpus:0.5;mem:64"))
            context.submit(plan)

    batch["duration"], batch["frameworks"]["f"]["jobs"] = "3s", {}
    run_as_f(batch, Squatter, principal="me")
    assert seen[:2] == [(0, 2), (1, 1.5)]


def fail_late(now):
    if now >= 10:
        raise ZeroDivisionError("mine")


class FailingFramework(Pack):
    def offers(self, context, offers):
        fail_late(context.now)
        super().offers(context, offers)


class FailingPolicy(PerServer):
    def pick(self, round):
        fail_late(round.now)
        return super().pick(round)


def failing_key(contender):
    fail_late(10)


@pytest.mark.parametrize("start", [offersim.run, offersim.sweep])
@pytest.mark.parametrize(
    ("path", "culprit"),
    [
        ("frameworks.f.kind", "framework `f`"),
        ("allocator.policy", "policy `m`"),
        ("allocator.sorter", "sorter `m`"),
    ],
)
def test_an_exception_comes_back_with_its_traceback_and_the_time(batch, start, path, culprit):
    if path == "allocator.sorter":
        # No key is asked for until there are two to choose from.
        batch["frameworks"]["late"] = {"start": "10s"}
    models = {"frameworks": {"m": FailingFramework}, "policies": {"m": FailingPolicy}}
    with pytest.raises(ZeroDivisionError, match="mine") as caught:
        start(batch, set={path: "m"}, seed=7, out="o", sorters={"m": failing_key}, **models)
    text = "".join(traceback.format_exception(caught.value))
    assert "in fail_late" in text
    assert f"raised by the {culprit} at 10 s of simulated time" in text
    assert ("in the run with seed=7" in text) == (start is offersim.sweep)
    assert not any(Path().glob("o/*.json"))
    assert offersim.run(batch).summary["tasks"]["finished"] == 6


@pytest.mark.parametrize("start", [offersim.run, offersim.sweep])
def test_an_exception_in_the_last_callback_leaves_no_result(batch, start):
    class Late(Pack):
        def counters(self, context):
            context.revive()

    keep = {"models_version": "1", "seeds": 1} if start is offersim.sweep else {}
    for _ in range(2):
        with pytest.raises(RuntimeError, match="may only read"):
            start(batch, set={"frameworks.f.kind": "m"}, frameworks={"m": Late}, out="o", **keep)
    assert not any(Path().glob("o/*.json"))


def test_a_model_that_cannot_be_made_or_answers_nonsense_raises(batch):
    class Nonsense(offersim.Policy):
        def pick(self, round):
            return round.claims()[0]

    batch["frameworks"]["idle"] = {}
    with pytest.raises(TypeError, match="must return a Pick or None"):
        offersim.run(batch, set={"allocator.policy": "m"}, policies={"m": Nonsense})
    with pytest.raises(TypeError, match="abstract"):
        offersim.run(batch, set={"allocator.policy": "m"}, policies={"m": offersim.Policy})
    with pytest.raises(ValueError, match="NaN"):
        offersim.run(batch, set={"allocator.sorter": "m"}, sorters={"m": lambda _: float("nan")})
    with pytest.raises(TypeError, match="must inherit"):
        run_as_f(batch, object)
    with pytest.raises(TypeError, match="takes no arguments"):
        run_as_f(batch, Pack, settings={"unknown": 1})


def test_what_is_kept_past_its_callback_raises(batch):
    kept = []

    def check_the_last_and_keep(value, attribute):
        for old, name in kept[-1:]:
            with pytest.raises(RuntimeError, match="only in the callback"):
                getattr(old, name)
        with ThreadPoolExecutor(1) as other_thread, pytest.raises(RuntimeError):
            other_thread.submit(getattr, value, attribute).result()
        getattr(value, attribute)
        kept.append((value, attribute))

    class Framework(Pack):
        def offers(self, context, offers):
            check_the_last_and_keep(context, "now")
            super().offers(context, offers)

    class Policy(PerServer):
        def pick(self, round):
            check_the_last_and_keep(round.claims()[0], "held")
            return super().pick(round)

    def key(contender):
        check_the_last_and_keep(contender, "name")
        return 0

    batch["frameworks"]["f"] |= {"kind": "m", "count": 2}
    models = {"frameworks": {"m": Framework}, "policies": {"m": Policy}, "sorters": {"m": key}}
    for part in ["policy", "sorter"]:
        offersim.run(batch, set={f"allocator.{part}": "m"}, **models)
    assert {name for _, name in kept} == {"now", "held", "name"}
    for old, name in kept:
        with pytest.raises(RuntimeError, match="only in the callback"):
            getattr(old, name)


@pytest.mark.filterwarnings("ignore:.*stored:offersim.ScenarioWarning")
def test_a_sweep_reuses_runs_of_python_models_only_under_a_version(batch):
    figure = 1

    class Edited(Pack):
        def counters(self, context):
            return {"figure": figure}

    def swept(**arguments):
        changes = {"frameworks.f.kind": "m", "output.figures": False}
        models = {"m": Edited}
        result = offersim.sweep(
            batch, set=changes, frameworks=models, seeds=1, out="o", **arguments
        )
        return result.runs["frameworks.f.counters.figure"][0]

    assert swept() == swept(models_version="a") == 1
    figure = 2
    assert swept() == swept(models_version="b") == 2
    assert swept(models_version="a") == 1


def test_resources_add_up_and_compare():
    total, task = Resources("cpus:9;mem:18432;ports:[1-5]"), Resources("cpus:1;mem:4096")
    assert (total - task)["cpus"] == 8
    assert total["gpus"] == 0
    assert total.count_of(task) == 4
    assert task.dominant_share(total) == pytest.approx(2 / 9)
    assert task + task == Resources("mem:8192;cpus:2")
    assert total.ranges("ports") == [(1, 5)]
    assert task.quantities() == {"cpus": 1, "mem": 4096}
    assert not task - total
    with pytest.raises(ValueError, match="cpus"):
        Resources("cpus")
