"""Replays an SWF log in AccaSim on 100 nodes of one core.

Usage: accasim_replay.py LOG FOLDER SCHEDULER_CLASS
"""

import collections
import collections.abc
import importlib
import json
import sys
from pathlib import Path


def with_memory(line: str) -> str:
    """AccaSim's backfilling divides by the memory that a job asks for, which a log may omit."""
    fields = line.split()
    if not fields or line.startswith(";"):
        return line
    fields[6] = fields[9] = "1"
    return " ".join(fields)


def main(log: str, folder: Path, scheduler: str) -> None:
    # AccaSim predates Python 3.10, which dropped this alias.
    vars(collections)["Mapping"] = collections.abc.Mapping
    allocators, schedulers, simulators = (
        importlib.import_module(f"accasim.base.{name}_class")
        for name in ("allocator", "scheduler", "simulator")
    )
    system = folder / "system.json"
    system.write_text(
        json.dumps(
            {
                "groups": {"node": {"core": 1, "mem": 2**40}},
                "resources": {"node": 100},
                "equivalence": {"processor": {"core": 1}},
                "start_time": 0,
            }
        )
    )
    copy = folder / "log.swf"
    copy.write_text("\n".join(map(with_memory, Path(log).read_text().splitlines())))
    simulators.Simulator(
        str(copy),
        str(system),
        getattr(schedulers, scheduler)(allocators.FirstFit()),
        scheduling_output=False,
        RESULTS_FOLDER_PATH=str(folder),
    ).start_simulation()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
