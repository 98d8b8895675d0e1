"""Starting runs and sweeps: Python's values as the text that the simulator reads."""

import json
import math
import os
import shutil
import tempfile
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any, Concatenate, TypeAlias

from offersim import _native
from offersim._errors import ScenarioWarning
from offersim._models import Framework, Policy, Scheduler
from offersim._parts import Parts
from offersim._results import RunResult, SweepResult

StrPath: TypeAlias = str | os.PathLike[str]
Changes: TypeAlias = Mapping[str, object]
Frameworks: TypeAlias = Mapping[str, Callable[..., Framework]]
Policies: TypeAlias = Mapping[str, Callable[..., Policy]]
Schedulers: TypeAlias = Mapping[str, Callable[..., Scheduler]]
Sorters: TypeAlias = Mapping[str, Callable[Concatenate[_native.Contender, ...], float]]
Metrics: TypeAlias = Mapping[str, Callable[[RunResult], float | None]]


def run(
    scenario: StrPath | Mapping[str, Any],
    *,
    set: Changes | None = None,
    seed: int | None = None,
    out: StrPath | None = None,
    explain: bool = False,
    check: bool = False,
    frameworks: Frameworks | None = None,
    policies: Policies | None = None,
    sorters: Sorters | None = None,
    schedulers: Schedulers | None = None,
    metrics: Metrics | None = None,
) -> RunResult:
    """Runs a scenario: the path of a TOML file, or the same tables as a dict.

    Args:
        set: Changes to the scenario, by dotted path, as in `{"allocator.interval": "5s"}`.
        seed: In place of the scenario's.
        out: The result folder. Without one, the results last as long as the returned object.
        explain: Also splits the waiting into causes, which takes a second run.
        check: Also audits the books and conservation after every event, and raises if one breaks.
        frameworks: Classes by the name that a framework's `kind` may then have.
        policies: Classes by the name that `allocator.policy` may then have.
        sorters: Key functions by the name that `allocator.sorter` may then have.
        schedulers: Classes by the name that `scheduler`, or a scheduler's `kind`, may then have.
        metrics: Functions of the finished run, by the name that each has under `custom`.

    Raises:
        Error: For bad input. A model's own exception is raised as it is, with a note of the time.
    """
    parts = _parts(frameworks, policies, sorters, schedulers, metrics)
    study = _study(scenario, set, seed, out, parts)
    command = _call("run", scenario, parts, set=set, seed=seed, explain=explain or None)
    folder, owner = _folder(out)
    _warn(study.run(folder, command, explain, check))
    return RunResult(folder, _owner=owner)


def sweep(
    scenario: StrPath | Mapping[str, Any],
    *,
    vary: Mapping[str, str | Iterable[object]] | None = None,
    seeds: int | None = None,
    baseline: Changes | None = None,
    variants: Mapping[str, Changes] | None = None,
    zip: Iterable[Iterable[str]] | None = None,
    sample: int | None = None,
    precision: str | None = None,
    max_seeds: int | None = None,
    set: Changes | None = None,
    seed: int | None = None,
    out: StrPath | None = None,
    jobs: int | None = None,
    frameworks: Frameworks | None = None,
    policies: Policies | None = None,
    sorters: Sorters | None = None,
    schedulers: Schedulers | None = None,
    metrics: Metrics | None = None,
    models_version: str | None = None,
) -> SweepResult:
    """Runs a scenario over a grid of values and seeds. Other arguments are those of `run`.

    Args:
        vary: For each path its values, or text that `--vary` takes, such as `"1s..1m:points=5"`.
        seeds: How many each cell runs with; by default 10, counting up from `seed`.
        baseline: The values of the cell that the others are paired with.
        variants: Named sets of changes, which form the axis `variant`.
        zip: Groups of varied paths that move together.
        sample: Runs only so many cells, drawn at random.
        precision: Adds seeds until an interval is this narrow, as in `"wait_seconds.mean=5%"`.
        max_seeds: Where `precision` gives up.
        jobs: Runs at a time. By default one for each core, or 1 if there are models in Python.
        models_version: Runs stored in `out` with models or metrics in Python are reused only under
            the same version. Give one to resume a sweep, and change it whenever you change them.
    """
    parts = _parts(frameworks, policies, sorters, schedulers, metrics)
    study = _study(scenario, set, seed, out, parts)
    if any(parts):
        # No hash can tell all that Python code depends on, so by default nothing stored matches.
        models_version = uuid.uuid4().hex if models_version is None else models_version
    jobs = 1 if jobs is None and parts.has_models else jobs
    axes = {path: _listed(values) for path, values in (vary or {}).items()}
    groups = [_listed(group) for group in zip or []]
    sizes = {"seeds": seeds, "sample": sample, "precision": precision, "max_seeds": max_seeds}
    shape = {
        "vary": axes or None,
        "baseline": baseline,
        "variants": variants,
        "zip": groups or None,
    }
    arguments = {
        "vary": [f"{path}={_joined(values, _toml)}" for path, values in axes.items()],
        "baseline": [f"{path}={_label(value)}" for path, value in (baseline or {}).items()],
        "variants": [text for variant in (variants or {}).items() for text in _variant(*variant)],
        "zip": [_joined(group, str) for group in groups],
        "command": _call("sweep", scenario, parts, **shape, **sizes, set=set, seed=seed),
        "models_version": models_version,
        **sizes,
    }
    folder, owner = _folder(out)
    _warn(study.sweep(folder, arguments, jobs))
    return SweepResult(folder, _owner=owner)


def reproduce(
    folder: StrPath,
    *,
    inputs: StrPath | None = None,
    jobs: int | None = None,
    frameworks: Frameworks | None = None,
    policies: Policies | None = None,
    sorters: Sorters | None = None,
    schedulers: Schedulers | None = None,
    metrics: Metrics | None = None,
) -> bool:
    """Runs the folder of a run or a sweep again, and says whether every digest agrees.

    Each run that differs, and each input or model's file that has changed, gives a warning. The
    models are those that `run` or `sweep` was given. Metrics are needed only where `expect` names
    them.

    Args:
        inputs: A folder in which to look for the traces and machine tables first.
    """
    parts = _parts(frameworks, policies, sorters, schedulers, metrics)
    jobs = 1 if jobs is None and parts.has_models else jobs
    place = None if inputs is None else Path(inputs)
    agrees, problems = _native.reproduce(Path(folder), place, parts, jobs)
    _warn(problems)
    return agrees


def _parts(*tables: Mapping[str, Callable[..., Any]] | None) -> Parts:
    return Parts(*(dict(table or {}) for table in tables))


def _study(
    scenario: StrPath | Mapping[str, Any],
    changes: Changes | None,
    seed: int | None,
    out: StrPath | None,
    parts: Parts,
) -> _native.Study:
    # Without a folder to keep, figures are drawn only when they are asked for.
    first: Changes = {"output.figures": False} if out is None else {}
    last: Changes = {} if seed is None else {"seed": seed}
    return _native.Study(
        json.dumps(_plain(scenario)) if isinstance(scenario, Mapping) else Path(scenario),
        [(path, _toml(value)) for path, value in {**first, **(changes or {}), **last}.items()],
        parts,
    )


class _Scratch:
    """A temporary folder that lasts as long as this object."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="offersim-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def _folder(out: StrPath | None) -> tuple[Path, _Scratch | None]:
    if out is not None:
        return Path(out), None
    scratch = _Scratch()
    return scratch.path / "results", scratch


def _warn(problems: list[str]) -> None:
    for problem in problems:
        warnings.warn(problem.removeprefix("warning: "), ScenarioWarning, stacklevel=3)


def _call(
    function: str, scenario: StrPath | Mapping[str, Any], parts: Parts, **arguments: object
) -> str:
    """The Python that repeats a result, from the working folder that it was made in."""
    given = [f"{name}={_plain(value)!r}" for name, value in arguments.items() if value is not None]
    return parts.command(function, [repr(_plain(scenario)), *given])


def _plain(value: object) -> object:
    """The value in JSON's types. NumPy's numbers and arrays have `tolist`."""
    match value:
        case timedelta():
            return f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
        case os.PathLike():
            return os.fspath(value)
        case _ if hasattr(value, "tolist"):
            return _plain(value.tolist())
        case float() if not math.isfinite(value):
            raise ValueError(f"a scenario cannot hold the number {value}")
        case None | str() | int() | float():
            return value
        case Mapping():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple() | range():
            return [_plain(item) for item in value]
    raise TypeError(f"a scenario cannot hold {value!r}")


def _toml(value: object) -> str:
    match plain := _plain(value):
        case None:
            raise TypeError("a value that is set or varied cannot be None")
        case dict():
            pairs = (f"{_toml(str(key))} = {_toml(item)}" for key, item in plain.items())
            return f"{{ {', '.join(pairs)} }}"
        case list():
            return f"[{', '.join(map(_toml, plain))}]"
    return json.dumps(plain, ensure_ascii=False)


def _label(value: object) -> str:
    """How a sweep names a value: text goes without quotes."""
    plain = _plain(value)
    return plain if isinstance(plain, str) else _toml(plain)


def _listed(values: str | Iterable[object]) -> str | list[object]:
    return values if isinstance(values, str) else list(values)


def _joined(values: str | list[object], write: Callable[[object], str]) -> str:
    return values if isinstance(values, str) else ",".join(map(write, values))


def _variant(name: str, changes: Changes) -> list[str]:
    return [name, *(f"{name}:{path}={_toml(value)}" for path, value in changes.items())]
