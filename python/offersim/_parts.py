"""The caller's own models and metrics, and how a result folder names them."""

import functools
import hashlib
import os
import site
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from offersim._results import RunResult

Named = dict[str, Callable[..., Any]]

# For each keyword argument, the kind of its parts in `run.json` and `sweep.json`.
_KINDS = {
    "frameworks": "framework",
    "policies": "policy",
    "sorters": "sorter",
    "schedulers": "scheduler",
    "metrics": "metric",
}


@dataclass(frozen=True)
class Parts:
    """What the simulator reads as its registry."""

    frameworks: Named
    policies: Named
    sorters: Named
    schedulers: Named
    metrics: Named = field(default_factory=dict)

    def __iter__(self) -> Iterator[tuple[str, str, Callable[..., Any]]]:
        """Each part with its keyword argument and its name."""
        for keyword in _KINDS:
            for name, part in getattr(self, keyword).items():
                yield keyword, name, part

    @property
    def has_models(self) -> bool:
        return bool(self.frameworks or self.policies or self.sorters or self.schedulers)

    @property
    def metric_names(self) -> list[str]:
        return list(self.metrics)

    def measure(self, folder: Path) -> list[float | None]:
        """Each metric's value for the run in this folder."""
        result = RunResult(folder)
        values = []
        for name, metric in self.metrics.items():
            try:
                value = metric(result)
                values.append(None if value is None else float(value))
            except Exception as error:
                error.add_note(f"raised by the metric `{name}`")
                raise
        return values

    @property
    def described(self) -> list[tuple[str, str, str, str | None]]:
        """The kind, the name, the source and the hash of the source's file, for each part."""
        return [(_KINDS[keyword], name, *_source(part)) for keyword, name, part in self]

    def command(self, function: str, arguments: list[str]) -> str:
        """Python that makes this call again with these parts, from the same working folder."""
        if not any(self):
            return f"offersim.{function}({', '.join(arguments)})"
        imports = _Imports()
        given: dict[str, list[str]] = {}
        for keyword, name, part in self:
            if (expression := imports.expression(part)) is None:
                return _without_name(function, arguments, f"{keyword}[{name!r}]", part)
            given.setdefault(keyword, []).append(f"{name!r}: {expression}")
        tables = [f"{keyword}={{{', '.join(pairs)}}}" for keyword, pairs in given.items()]
        call = f"offersim.{function}({', '.join(arguments + tables)})"
        return "\n".join(["import offersim", *imports.lines, call])


class _Imports:
    """The statements after which parts can be named."""

    def __init__(self) -> None:
        self.lines: dict[str, None] = {}

    def expression(self, part: object) -> str | None:
        """None for what no name leads to, such as a lambda or a class inside a function."""
        if isinstance(part, functools.partial):
            inner = self.expression(part.func)
            if inner is None or not _is_literal([*part.args, part.keywords]):
                return None
            self.lines["import functools"] = None
            keywords = [f"{key}={value!r}" for key, value in part.keywords.items()]
            return f"functools.partial({', '.join([inner, *map(repr, part.args), *keywords])})"
        module = sys.modules.get(getattr(part, "__module__", ""))
        members = vars(module).items() if module else {}.items()
        name = next((name for name, member in members if member is part), None)
        if module is None or name is None:
            return None
        file, dotted = _file(part), module.__name__
        if dotted == "__main__":
            if file is None:
                return name  # A notebook or a prompt, where the name is still known.
            dotted = file.stem
        if file is not None and not _is_installed(file):
            depth = dotted.count(".") + (file.name == "__init__.py")
            self.lines["import sys"] = None
            self.lines[f"sys.path.insert(0, {os.path.relpath(file.parents[depth])!r})"] = None
        self.lines["from importlib import import_module"] = None
        return f"import_module({dotted!r}).{name}"


def _without_name(function: str, arguments: list[str], place: str, part: object) -> str:
    """Only the script that made such a part can make it again."""
    script = _file(part)
    if script is not None and getattr(_unwrapped(part), "__module__", "") == "__main__":
        words = [os.path.relpath(script), *sys.argv[1:]]
        return f"import subprocess, sys\nsubprocess.run([sys.executable, *{words!r}], check=True)"
    remark = f"# Add your models and metrics: {place}, {_source(part)[0]}, cannot be imported."
    return f"import offersim\n{remark}\noffersim.{function}({', '.join(arguments)})"


def _unwrapped(part: object) -> object:
    return _unwrapped(part.func) if isinstance(part, functools.partial) else part


def _file(part: object) -> Path | None:
    module = sys.modules.get(getattr(_unwrapped(part), "__module__", ""))
    path = getattr(module, "__file__", None)
    return Path(path).absolute() if path and os.path.isfile(path) else None


def _source(part: object) -> tuple[str, str | None]:
    """Its module and its name there, and the hash of that module's file."""
    inner, file = _unwrapped(part), _file(part)
    module = getattr(inner, "__module__", "")
    module = file.stem if file and module == "__main__" else module
    name = getattr(inner, "__qualname__", type(inner).__qualname__)
    return f"{module}.{name}", hashlib.sha256(file.read_bytes()).hexdigest() if file else None


def _is_installed(file: Path) -> bool:
    folders = [*site.getsitepackages(), site.getusersitepackages(), os.path.dirname(os.__file__)]
    return any(file.is_relative_to(folder) for folder in folders)


def _is_literal(value: object) -> bool:
    """Whether its `repr` is Python that gives it back."""
    if isinstance(value, Mapping):
        return type(value) is dict and _is_literal(list(value.items()))
    if isinstance(value, list | tuple):
        return type(value) in (list, tuple) and all(map(_is_literal, value))
    return type(value) in (type(None), bool, int, float, str) and repr(value) not in _NO_NUMBERS


_NO_NUMBERS = ("inf", "-inf", "nan")
