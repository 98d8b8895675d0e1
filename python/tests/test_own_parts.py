"""Metrics in Python, and results that were made with models in Python."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import offersim

COMMAND = Path(sys.executable).with_name("offersim")

MODELS = """
import offersim

class Last(offersim.Policy):
    def __init__(self, index=0):
        self.index = index

    def pick(self, round):
        for claim in round.claims():
            if hosts := round.hosts_for(claim):
                return offersim.Pick(claim, hosts[self.index])
"""


def last_start(result):
    return result.tasks["started"].max()


def test_a_metric_is_a_function_of_the_tables_and_can_be_expected(batch):
    metrics = {"last_start": last_start, "none": lambda _: None, "nan": lambda _: float("nan")}
    batch["expect"] = [{"metric": "custom.last_start", "equals": 20}]
    summary = offersim.run(batch, metrics=metrics).summary
    assert summary["custom"] == {"last_start": 20, "none": None, "nan": None}
    with pytest.warns(offersim.ScenarioWarning, match=r"`custom\.last_start` is 0"):
        offersim.run(batch, set={"agents.node.count": 3}, metrics=metrics)


def test_a_metric_that_raises_is_named_and_leaves_no_results(batch):
    for call in (offersim.run, offersim.sweep):
        with pytest.raises(ZeroDivisionError) as raised:
            call(batch, out=call.__name__, metrics={"broken": lambda _: 1 / 0})
        assert "raised by the metric `broken`" in raised.value.__notes__
    assert not Path("run/run.json").exists()


@pytest.mark.filterwarnings("ignore::offersim.ScenarioWarning")
def test_a_sweep_with_a_metric_resumes_and_repeats_to_the_byte(rivals):
    calls = []

    def sweep(out, jobs, fail_at=None):
        def metric(result):
            calls.append(out)
            if len(calls) == fail_at:
                raise RuntimeError("stop here")
            return last_start(result)

        axes, metrics = {"allocator.interval": ["1s", "9s"]}, {"last": metric}
        options = {"seeds": 2, "models_version": "1", "set": {"output.figures": False}}
        return offersim.sweep(rivals, vary=axes, metrics=metrics, out=out, jobs=jobs, **options)

    with pytest.raises(RuntimeError, match="stop here"):
        sweep("resumed", 1, fail_at=3)
    sweep("resumed", 1)
    assert len(calls) == 3 + 2
    whole = sweep("whole", 2)
    for name in ["runs.csv", "cells.csv", "sweep.json", "scenario.toml"]:
        assert Path("resumed", name).read_bytes() == Path("whole", name).read_bytes()
    alone = offersim.run(rivals, set={"allocator.interval": "9s"}, seed=2)
    assert whole.runs["custom.last"].iloc[-1] == last_start(alone)


@pytest.mark.parametrize(
    ("definitions", "policy", "source"),
    [
        ("from models import Last", "Last", "models.Last"),
        ("from models import Last", "functools.partial(Last, index=-1)", "models.Last"),
        (MODELS, "Last", "my-study.Last"),
        (MODELS, "lambda: Last(-1)", "my-study.<lambda>"),
    ],
    ids=["module", "partial", "script", "lambda"],
)
def test_the_folder_names_its_models_and_its_command_works(rivals, definitions, policy, source):
    rivals |= {"allocator": {"policy": "mine"}, "duration": "1m", "output": {"figures": False}}
    call = f"offersim.run({rivals!r}, policies={{'mine': {policy}}}, out='out')"
    Path("code").mkdir()
    Path("code/models.py").write_text(MODELS)
    script = f"import functools, offersim\n{definitions}\nif __name__ == '__main__':\n    {call}"
    Path("code/my-study.py").write_text(script)
    subprocess.run([sys.executable, "code/my-study.py"], check=True)
    info = offersim.load("out").info
    assert [(part["name"], part["python"]) for part in info["models"]] == [("mine", source)]

    refused = subprocess.run([COMMAND, "reproduce", "out"], capture_output=True, text=True)
    assert refused.returncode == 2
    assert f"`{source}` in Python" in refused.stderr

    Path("out").rename("first")
    again = info["command"].replace("offersim.run(", "offersim.run(out='out', scenario=")
    subprocess.run([sys.executable, "-c", again], check=True)
    assert json.loads(Path("out/run.json").read_text())["digest"] == info["digest"]


def test_a_folder_reproduces_with_its_models_and_not_with_others(rivals):
    def fewest(contender):
        return contender.dominant_share

    offersim.run(rivals, set={"allocator.sorter": "mine"}, sorters={"mine": fewest}, out="out")
    assert offersim.reproduce("out", sorters={"mine": fewest})
    with pytest.warns(offersim.ScenarioWarning, match="has the digest"):
        assert not offersim.reproduce("out", sorters={"mine": lambda it: -fewest(it)})
