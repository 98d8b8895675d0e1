"""The examples and the manual's page run as they stand."""

import re
import runpy
import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _without_a_screen(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")


@pytest.fixture(params=["python/examples", "tests/fixtures/examples-0.1"])
def examples(request, project):
    """Today's examples and those of the first release, each laid out as in a checkout."""
    shutil.copytree(project / "scenarios", "scenarios")
    return Path(shutil.copytree(project / request.param, "python/examples")).resolve()


def test_the_policy_is_swept_against_drf_and_plotted(examples):
    cells = runpy.run_path(str(examples / "tight_packing.py"))["cells"]
    large = cells[cells["metric"] == "frameworks.large.wait_seconds.mean"]
    assert len(large) == 4
    assert large["diff"].mean() < 0
    assert Path("tight-packing.png").read_bytes().startswith(b"\x89PNG")


def test_preemptive_drf_is_swept_against_the_shipped_schedulers_and_drawn(project, capsys):
    runpy.run_path(str(project / "python/examples/preemptive_drf.py"))["main"]()
    rows = re.findall(r"^(\S+) +([\d.]+) +([\d.]+)$", capsys.readouterr().out, re.MULTILINE)
    victims = {variant: float(count) for variant, _, count in rows}
    # Each victim closes the gap between the two shares, which is 1, by 0.2.
    assert victims.items() >= {"mesos": 0, "drf-0": 5, "drf-0.3": 3, "drf-0.7": 1}.items()
    assert Path("preemptive-drf.png").read_bytes().startswith(b"\x89PNG")


def test_the_framework_runs_beside_shipped_ones(examples, capsys):
    runpy.run_path(str(examples / "pack.py"), run_name="__main__")
    assert re.search(r"render +1500", capsys.readouterr().out)


def test_the_code_in_the_manual_runs(project):
    Path("two-sizes.toml").write_text((project / "python/examples/two-sizes.toml").read_text())
    blocks = re.findall(r"```python\n(.*?)```", (project / "docs/python.md").read_text(), re.DOTALL)
    assert len(blocks) >= 4
    exec("\n".join(blocks), {})
