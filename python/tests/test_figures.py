"""The figures and tables that a result makes of itself."""

import shutil
from pathlib import Path

import pytest

import offersim

COUNT = "agents.node.count"


@pytest.fixture
def grid(batch):
    """The six tasks take three turns on one agent, two on two, and one on three."""
    with pytest.warns(offersim.ScenarioWarning, match="seeds change nothing"):
        return offersim.sweep(batch, set={"output.figures": False}, vary={COUNT: "1..3"}, seeds=2)


def test_a_scatter_has_its_front(grid):
    figure = grid.plot(
        "scatter", x="cluster.agents", y="wait_seconds.max", labels={"node.count": "N"}
    )
    assert list(figure.data["x"]) == [1, 2, 3]
    assert list(figure.data["pareto"]) == [True, True, True]
    assert "Point labels: N" in figure.svg
    turned = grid.plot(
        "scatter", x="cluster.agents", y="wait_seconds.max", maximise="cluster.agents"
    )
    assert list(turned.data["pareto"]) == [False, False, True]


def test_a_distribution_has_a_curve_for_each_cell(grid):
    data = grid.plot("waits", framework="f").data
    first_turn = data[data["seconds"] < 5].groupby(COUNT)["fraction_at_most"].max()
    assert list(first_turn) == pytest.approx([2 / 6, 4 / 6, 1])


def test_a_series_holds_all_the_work(grid):
    data = grid.plot("series", y="tasks.running", where={COUNT: 2}).data
    assert set(data[COUNT]) == {2}
    assert (data["mean"] * data["seconds"]).sum() == pytest.approx(6 * 10, rel=1e-4)


def test_a_table_comes_in_each_format(grid):
    assert "Tasks finished" in grid.table("tasks.finished")
    latex = grid.table(["tasks.finished", "wait_seconds.max"], format="latex", where={COUNT: 3})
    assert "\\toprule\nnode.count & Tasks finished & Longest task wait" in latex
    assert "\n3 & 6" in latex
    with pytest.raises(offersim.Error, match="not a metric"):
        grid.table("task.finished")


def test_a_figure_is_saved_after_its_result_is_gone(batch):
    figure = offersim.run(batch).plot("queues", width="2in", from_="5s")
    for name, start in [
        ("f.pdf", b"%PDF"),
        ("f.png", b"\x89PNG"),
        ("f.svg", b"<svg"),
        ("f.csv", b"time"),
    ]:
        figure.save(name)
        assert Path(name).read_bytes().startswith(start)
    with pytest.raises(offersim.Error, match="choose from"):
        figure.save("f.doc")


def test_wrong_options_and_old_sweeps_raise(grid, project):
    with pytest.raises(offersim.Error, match="--colour"):
        grid.plot("waits", colour="red")
    with pytest.warns(offersim.ScenarioWarning, match="no figure has the label"):
        grid.plot("waits", labels={"absent": "x"})
    old = offersim.load(shutil.copytree(project / "tests/fixtures/format-1/sweep", "old"))
    with pytest.raises(offersim.Error, match="run it again"):
        old.plot("waits")


@pytest.mark.filterwarnings("ignore::offersim.ScenarioWarning")
def test_the_shipped_study_gives_its_four_results(project):
    shorter = {"duration": "40m", "warmup": "10m", "output.figures": False}
    study = offersim.sweep(
        project / "scenarios/studies/service-and-batch.toml", set=shorter, seeds=2
    )
    front = study.plot(
        "scatter", x="cluster.goodput.cpus", y="frameworks.service.wait_seconds.mean"
    )
    waits = study.plot("waits", framework="service")
    queue = study.plot("series", y="tasks.pending", framework="batch")
    for figure in (front, waits, queue):
        assert len(figure.data.groupby(["variant", "parameters.fraction"])) == 12
    assert study.table("cluster.goodput.cpus", format="latex").count("\\pm") >= 12
