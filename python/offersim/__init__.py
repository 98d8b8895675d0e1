"""A deterministic simulator of Apache Mesos's allocation and offers.

`run` and `sweep` simulate a scenario, and `load` opens the results of an earlier one. A
`Scheduler`, a `Framework`, a `Policy` or a sorter's key function of your own mixes with the shipped
models.
"""

from offersim._errors import Error, Mistake, ScenarioWarning
from offersim._models import Framework, Policy, Scheduler
from offersim._native import VERSION as _VERSION
from offersim._native import (
    Agent,
    Claim,
    Cluster,
    Contender,
    Context,
    Draft,
    Host,
    Job,
    JobId,
    Offer,
    OfferId,
    Pick,
    PlacedTask,
    Placement,
    Plan,
    Resources,
    Role,
    Round,
    Stop,
    TaskId,
    TaskStatus,
    Tenant,
    Work,
)
from offersim._results import Figure, RunResult, SweepResult, load
from offersim._running import reproduce, run, sweep

__version__ = _VERSION

__all__ = [
    "Agent",
    "Claim",
    "Cluster",
    "Contender",
    "Context",
    "Draft",
    "Error",
    "Figure",
    "Framework",
    "Host",
    "Job",
    "JobId",
    "Mistake",
    "Offer",
    "OfferId",
    "Pick",
    "PlacedTask",
    "Placement",
    "Plan",
    "Policy",
    "Resources",
    "Role",
    "Round",
    "RunResult",
    "ScenarioWarning",
    "Scheduler",
    "Stop",
    "SweepResult",
    "TaskId",
    "TaskStatus",
    "Tenant",
    "Work",
    "load",
    "reproduce",
    "run",
    "sweep",
]
