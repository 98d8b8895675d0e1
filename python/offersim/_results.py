"""Result folders as dicts, frames and figures."""

from __future__ import annotations

import base64
import html
import io
import json
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from offersim import _native
from offersim._errors import Error, ScenarioWarning

if TYPE_CHECKING:
    from pandas import DataFrame

# These stay text even if every value looks like a number.
_TEXT_COLUMNS = (
    *("agent", "beneficiary", "copy", "digest", "framework", "group", "kind", "label"),
    *("resource", "role", "variant", "victim"),
)


@dataclass(frozen=True)
class Figure:
    """One picture, which a notebook shows."""

    name: str
    svg: str = field(repr=False)
    caption: str = field(default="", repr=False)
    _svg_for_print: str = field(default="", repr=False)
    _csv: str = field(default="", repr=False)

    @property
    def data(self) -> DataFrame:
        """The numbers in the picture, in seconds and fractions."""
        return _frame(io.StringIO(self._csv))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a `.pdf`, `.png` or `.svg` at the size of print, or its numbers as a `.csv`."""
        extension = Path(path).suffix.removeprefix(".").lower()
        if text := {"svg": self.svg, "csv": self._csv}.get(extension):
            Path(path).write_bytes(text.encode())
        else:
            Path(path).write_bytes(_native.convert(self._svg_for_print or self.svg, extension))

    def _repr_html_(self) -> str:
        # As an image it shares no ids or styles with the page.
        data = base64.b64encode(self.svg.encode()).decode()
        return f'<img alt="{html.escape(self.name)}" src="data:image/svg+xml;base64,{data}">'


class _Result:
    """What runs and sweeps share. Tables are read when they are first asked for."""

    path: Path
    """The result folder."""
    info: dict[str, Any]
    """`run.json` or `sweep.json`."""

    def __init__(self, folder: str | os.PathLike[str], *, _owner: object = None) -> None:
        info, self._summary_text = _native.open(folder)
        if (self._summary_text is None) != isinstance(self, SweepResult):
            raise Error(f"{folder} holds the other kind of result; use offersim.load")
        self.path, self.info, self._owner = Path(folder).absolute(), json.loads(info), _owner

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """What `offersim plot` draws by default, by name."""
        return {figure.name: figure for figure in self._draw([])[0]}

    def plot(
        self,
        kind: str,
        *,
        x: str | None = None,
        y: str | None = None,
        framework: str | None = None,
        role: str | None = None,
        where: Mapping[str, object] | None = None,
        labels: Mapping[str, str] | None = None,
        **options: object,
    ) -> Figure:
        """Draws one figure, as `offersim plot --kind` does. It writes nothing.

        Args:
            kind: Such as `"scatter"`, `"waits"`, `"series"` or `"lines"`.
            x: The varied path along the horizontal axis; for a scatter, a metric.
            y: The metric. Without one, the figure is the first of the usual ones.
            framework: Narrows the figure to this framework.
            role: Narrows the figure to this role.
            where: Only the cells with these values, by path.
            labels: Other texts for names and labels.
            options: Any other option of the command, as in `width="double"` or `y_scale="log"`.

        Raises:
            Error: For a wrong option, or if there is nothing of the kind to draw.
        """
        named = {"kind": kind, "x": x, "y": y, "framework": framework, "role": role}
        figures, problems = self._draw(
            _words({**named, "where": where, "label": labels, **options})
        )
        if not figures:
            raise Error("\n".join(problems) or f"there is nothing to show as `{kind}`")
        _warn(problems)
        return figures[0]

    def table(
        self,
        metrics: str | Iterable[str] = (),
        *,
        format: Literal["text", "markdown", "csv", "latex"] = "text",
        framework: str | None = None,
        role: str | None = None,
        where: Mapping[str, object] | None = None,
        labels: Mapping[str, str] | None = None,
        **options: object,
    ) -> str:
        """Gives cells by metrics with their intervals, as `offersim table` prints them.

        Args:
            metrics: Paths, in which `*` is any name. Without any, the usual metrics.
            format: LaTeX needs the package booktabs.
            framework: Narrows the metrics to this framework.
            role: Narrows the metrics to this role.
            where: Only the cells with these values, by path.
            labels: Other texts for names and headings.
            options: Any other option of the command, as in `difference=True`.
        """
        self._check_unchanged()
        named = {"metric": metrics, "format": format, "framework": framework, "role": role}
        words = _words({**named, "where": where, "label": labels, **options})
        table, problems = _native.table([str(self.path), *words])
        _warn(problems)
        return table

    def _draw(self, words: list[str]) -> tuple[list[Figure], list[str]]:
        self._check_unchanged()
        drawings, problems = _native.plot([str(self.path), *words])
        return [
            Figure(name, svg, caption, *rest) for name, caption, svg, *rest in drawings
        ], problems

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.info['name']!r} in {str(self.path)!r}>"

    def _repr_html_(self) -> str:
        try:
            body = "".join(figure._repr_html_() for figure in self.figures.values())
        except Error as error:
            body = f"<pre>{html.escape(str(error))}</pre>"
        return f"<p><code>{html.escape(repr(self))}</code></p>{body}"

    def _check_unchanged(self) -> None:
        """Tables that are read late must not be those of a later run into the same folder."""
        if json.loads(_native.open(self.path)[0]) != self.info:
            raise Error(f"{self.path} now holds other results; use offersim.load, or another `out`")

    def _table(self, name: str) -> DataFrame:
        self._check_unchanged()
        path = self.path / f"{name}.csv"
        if not path.is_file():
            raise Error(f"there is no {path}; {_REMEDIES.get(name, 'run the scenario again')}")
        return _frame(path)


def _frame(source: Path | io.StringIO) -> DataFrame:
    import pandas  # The `offersim` command should not wait for it.

    frame = pandas.read_csv(
        source,
        dtype=dict.fromkeys(_TEXT_COLUMNS, str),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        frame[column] = frame[column].map(_unguarded)
    return frame.rename(columns=_unguarded)


def _words(options: Mapping[str, object]) -> list[str]:
    """Keyword arguments as the options of a command. `from_` stands for `--from`."""
    words: list[str] = []
    for name, value in options.items():
        flag = "--" + name.removesuffix("_").replace("_", "-")
        match value:
            case None | False:
                pass
            case True:
                words.append(flag)
            case Mapping():
                words.extend(f"{flag}={key}={_word(item)}" for key, item in value.items())
            case Iterable() if not isinstance(value, str):
                words.extend(f"{flag}={item}" for item in value)
            case _:
                words.append(f"{flag}={value}")
    return words


def _word(value: object) -> str:
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _warn(problems: list[str]) -> None:
    """Warns at the line that called the caller."""
    for problem in problems:
        warnings.warn(problem.removeprefix("warning: "), ScenarioWarning, stacklevel=3)


_REMEDIES = {
    **{name: f"set `output.{name}` to true" for name in ("tasks", "jobs", "events")},
    "preemptions": "set `output.tasks` to true",
    "wait_causes": "run with `explain=True`",
    "failures": "no run failed",
}


def _unguarded(field: Any) -> Any:
    """Takes off the apostrophe that keeps a spreadsheet from evaluating text."""
    return field.removeprefix("'") if isinstance(field, str) else field


class RunResult(_Result):
    """The results of one run. Each table is the file of its name, with times in seconds."""

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Every figure of the run, as in `summary["wait_seconds"]["p95"]`."""
        return dict(json.loads(self._summary_text or "{}"))

    @property
    def digest(self) -> str:
        """A fingerprint of the run's decisions."""
        return str(self.info["digest"])

    @cached_property
    def tasks(self) -> DataFrame:
        """A row for each attempt of a task."""
        return self._table("tasks")

    @cached_property
    def jobs(self) -> DataFrame:
        """A row for each job."""
        return self._table("jobs")

    @cached_property
    def frameworks(self) -> DataFrame:
        """A row for each copy of a framework."""
        return self._table("frameworks")

    @cached_property
    def waits(self) -> DataFrame:
        """The histogram of each framework's waits."""
        return self._table("waits")

    @cached_property
    def distributions(self) -> DataFrame:
        """The waits, completion times and slowdowns of each copy, role and kind of job."""
        return self._table("distributions")

    @cached_property
    def wait_causes(self) -> DataFrame:
        """Why work waited, for a run with `explain=True`."""
        return self._table("wait_causes")

    @cached_property
    def preemptions(self) -> DataFrame:
        """A row for each victim."""
        return self._table("preemptions")

    @cached_property
    def events(self) -> DataFrame:
        """The event log, for a run with `output.events`."""
        return self._table("events")

    @cached_property
    def cluster_series(self) -> DataFrame:
        """The use of each resource over time."""
        return self._table("cluster_series")

    @cached_property
    def framework_series(self) -> DataFrame:
        """Each framework's shares and tasks over time."""
        return self._table("framework_series")

    @cached_property
    def role_series(self) -> DataFrame:
        """Each role's shares and tasks over time."""
        return self._table("role_series")

    @cached_property
    def fairness_series(self) -> DataFrame:
        """Fairness over time."""
        return self._table("fairness_series")


class SweepResult(_Result):
    """The results of a sweep. Its tables are read at once, since a sweep's folder may grow."""

    runs: DataFrame
    """A row a run: a column for each axis, `seed`, and the summary's dotted paths."""
    cells: DataFrame
    """A row for each cell and metric: its mean, and its difference from the baseline."""

    def __init__(self, folder: str | os.PathLike[str], *, _owner: object = None) -> None:
        super().__init__(folder, _owner=_owner)
        self.runs, self.cells = self._table("runs"), self._table("cells")

    @cached_property
    def failures(self) -> DataFrame:
        """The runs that failed and why, if any did."""
        return self._table("failures")

    @cached_property
    def summary(self) -> dict[tuple[Any, ...], dict[str, float]]:
        """The means over seeds, by the tuple of a cell's values and then by dotted path."""
        axes = list(self.cells.columns).index("metric")
        means: dict[tuple[Any, ...], dict[str, float]] = {}
        for row, mean in zip(self.cells.itertuples(index=False), self.cells["mean"], strict=True):
            means.setdefault(tuple(row[:axes]), {})[row[axes]] = mean
        return means


def load(folder: str | os.PathLike[str]) -> RunResult | SweepResult:
    """Opens the result folder of a run or a sweep, made here or by the command."""
    is_sweep = _native.open(folder)[1] is None
    return SweepResult(folder) if is_sweep else RunResult(folder)
