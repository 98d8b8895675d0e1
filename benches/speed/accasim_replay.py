"""Replays an SWF log in AccaSim on 100 nodes of one core.

Usage: accasim_replay.py LOG FOLDER SCHEDULER_CLASS
"""

import collections
import collections.abc
import importlib
import json
import sys
from pathlib import Path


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
    simulators.Simulator(
        log,
        str(system),
        getattr(schedulers, scheduler)(allocators.FirstFit()),
        scheduling_output=False,
        RESULTS_FOLDER_PATH=str(folder),
    ).start_simulation()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
