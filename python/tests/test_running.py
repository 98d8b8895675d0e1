"""Runs, sweeps and their results."""

import gc
import json
import shutil
import subprocess
import sys
import tomllib
from datetime import timedelta
from pathlib import Path

import numpy
import pytest

import offersim

COMMAND = Path(sys.executable).with_name("offersim")


def test_a_dict_runs_and_its_tables_are_frames(batch):
    result = offersim.run(batch)
    assert result.summary["tasks"]["finished"] == 6
    assert list(result.tasks["started"]) == [0, 0, 10, 10, 20, 20]
    assert list(result.jobs["ended"]) == [30]
    for name in ["frameworks", "waits", "cluster_series", "framework_series", "role_series"]:
        assert len(getattr(result, name)) > 0
    with pytest.raises(offersim.Error, match=r"set `output\.events` to true"):
        _ = result.events


def test_a_file_gives_what_the_installed_command_gives(project):
    path = project / "scenarios/drf-two-users.toml"
    words = [COMMAND, "run", path, "--seed=3", "--set=allocator.interval=2s", "--out=cli", "--json"]
    printed = subprocess.run(words, check=True, capture_output=True).stdout
    result = offersim.run(str(path), seed=3, set={"allocator.interval": "2s"}, out="python")
    assert result.summary == json.loads(printed) == offersim.load("cli").summary
    assert result.digest == offersim.load("cli").digest
    assert Path("python/figures/shares.svg").is_file()


def test_the_command_has_the_exit_status_and_the_version_of_the_crate(project):
    version = tomllib.loads((project / "Cargo.toml").read_text())["package"]["version"]
    assert offersim.__version__ == version
    assert subprocess.run([COMMAND, "check", "absent.toml"], capture_output=True).returncode == 2


def test_values_of_python_and_numpy_can_be_set(batch):
    changes = {
        "agents.node.count": numpy.int64(3),
        "frameworks.f.jobs.j.resources": {"cpus": numpy.float64(1), "mem": "0.5GiB"},
        "frameworks.f.jobs.j.duration": timedelta(minutes=1, milliseconds=500),
        "output.events": True,
        "name": 'a "b", é=1',
    }
    result = offersim.run(batch, set=changes)
    assert set(result.tasks["ended"]) == {60.5}
    assert set(result.tasks["mem"]) == {512}
    assert result.info["name"] == 'a "b", é=1'
    assert "offer" in set(result.events["event"])


@pytest.mark.parametrize("value", [None, float("nan"), object(), {1, 2}])
def test_a_value_that_no_scenario_can_hold_is_refused(batch, value):
    with pytest.raises((TypeError, ValueError), match="cannot"):
        offersim.run(batch, set={"duration": value})


@pytest.mark.parametrize("name", ["007", "NA", "=1+1", "'x"])
def test_names_come_back_as_they_were_written(batch, name):
    batch["frameworks"] = {name: batch["frameworks"]["f"]}
    assert set(offersim.run(batch).tasks["framework"]) == {name}


def test_bad_input_raises_the_commands_message(batch):
    with pytest.raises(offersim.Error, match="did you mean `interval`"):
        offersim.run(batch, set={"allocator.intervl": "1s"})
    with pytest.raises(offersim.Error, match=r"absent\.toml"):
        offersim.run("absent.toml")
    with pytest.raises(offersim.Error, match="not a result folder"):
        offersim.load(".")


def test_a_failed_expectation_is_a_warning(batch):
    batch["expect"] = [{"metric": "tasks.finished", "equals": 7}]
    with pytest.warns(offersim.ScenarioWarning, match=r"tasks\.finished"):
        offersim.run(batch)


def test_waits_are_explained_on_request(batch):
    assert "cluster_full" in set(offersim.run(batch, explain=True).wait_causes["cause"])


def test_a_temporary_folder_goes_with_its_result(batch):
    result = offersim.run(batch)
    path = result.path
    assert path.is_dir()
    del result
    gc.collect()
    assert not path.parent.exists()


def test_a_result_does_not_read_the_tables_of_a_later_run(batch):
    first = offersim.run(batch, out="o", set={"output.figures": False})
    offersim.run(batch, out="o", set={"output.figures": False, "agents.node.count": 2})
    assert first.summary["cluster"]["agents"] == 1
    with pytest.raises(offersim.Error, match="now holds other results"):
        _ = first.tasks


def test_a_notebook_is_given_the_figures_and_names_stay_text(batch):
    result = offersim.run(batch, set={"name": "<b>"})
    page = result._repr_html_()
    assert "<svg" in result.figures["shares"].svg
    assert page.count("<img ") == len(result.figures)
    assert "<b>" not in page


def test_a_sweep_has_runs_cells_and_paired_differences(batch):
    count = "agents.node.count"
    axis = {count: numpy.arange(1, 4)}
    with pytest.warns(offersim.ScenarioWarning, match="seeds change nothing"):
        result = offersim.sweep(batch, vary=axis, baseline={count: 1}, seeds=2)
    assert len(result.runs) == 6
    waits = result.cells[result.cells["metric"] == "wait_seconds.max"]
    assert list(waits["diff"]) == [0, -10, -20]
    assert result.summary[(2,)]["wait_seconds.max"] == 10
    assert "<img " in result._repr_html_()


def test_a_sweep_takes_ranges_variants_and_zipped_axes(batch):
    tasks, resources = "frameworks.f.jobs.j.tasks", "agents.node.resources"
    result = offersim.sweep(
        batch,
        vary={tasks: "1..2", resources: ["cpus:1;mem:128", {"cpus": 2, "mem": 256}]},
        zip=[[tasks, resources]],
        variants={"plain": {}, "slow": {"frameworks.f.jobs.j.duration": "1m"}},
        seeds=1,
    )
    columns = ["variant", "cluster.capacity.cpus", "tasks.finished", "simulated_seconds"]
    rows = [["plain", 1, 1, 10], ["plain", 2, 2, 10], ["slow", 1, 1, 60], ["slow", 2, 2, 60]]
    assert result.runs[columns].to_numpy().tolist() == rows


def test_the_folders_of_format_1_open_whole(project):
    run = offersim.load(project / "tests/fixtures/format-1/run")
    for table in run.path.glob("*.csv"):
        assert len(getattr(run, table.stem)) == len(table.read_text().splitlines()) - 1
    assert run.summary["tasks"]["finished"] == (run.tasks["outcome"] == "finished").sum()
    sweep = offersim.load(project / "tests/fixtures/format-1/sweep")
    assert len(sweep.runs) == 4
    assert run.figures
    assert sweep.figures


@pytest.mark.parametrize("kind", ["run", "sweep"])
def test_a_newer_format_is_refused(project, kind):
    mark = shutil.copytree(project / "tests/fixtures/format-1" / kind, Path(kind)) / f"{kind}.json"
    mark.write_text(json.dumps(json.loads(mark.read_text()) | {"format": 999}))
    with pytest.raises(offersim.Error, match="format 999"):
        offersim.load(kind)
