"""The simulator's own types. Times and lengths of time are seconds."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, final

from offersim._parts import Parts

VERSION: str

_Room: TypeAlias = Literal["free", "active", "all"]
_Cause: TypeAlias = Literal["queued", "deciding", "conflict", "backoff", "room", "limit"]

@final
class Resources:
    """Amounts of resources, with their reservations and volumes. Memory and disk are in MB."""

    def __new__(cls, text: str = "") -> Self:
        """From Mesos's text, such as `"cpus:2;mem:1024"`."""
    def __getitem__(self, name: str, /) -> float:
        """All of one scalar, reserved or not; 0 if there is none."""
    def __add__(self, other: Resources, /) -> Resources: ...
    def __sub__(self, other: Resources, /) -> Resources: ...
    def __radd__(self, other: Resources, /) -> Resources: ...
    def __rsub__(self, other: Resources, /) -> Resources: ...
    def __bool__(self) -> bool: ...
    def quantities(self) -> dict[str, float]:
        """The amount of each name."""
    def ranges(self, name: str) -> list[tuple[int, int]]:
        """The inclusive intervals of a resource such as `ports`."""
    def contains(self, other: Resources) -> bool: ...
    def count_of(self, part: Resources) -> int:
        """How many times the amounts of `part` fit in these."""
    def dominant_share(self, total: Resources) -> float:
        """The largest fraction of any resource of `total` that these are."""
    def firm(self) -> Resources: ...
    def revocable(self) -> Resources: ...
    def reserved(self) -> Resources: ...
    def unreserved(self) -> Resources: ...
    def volumes(self) -> Resources: ...

@final
class Agent:
    """A machine. It compares and hashes by identity within the run."""

    @property
    def name(self) -> str: ...
    @property
    def index(self) -> int:
        """Its place in `Context.agents()` and `Cluster.agents()`."""
    def attribute(self, name: str) -> str | None: ...

@final
class JobId:
    """Names a job. Later ones are greater."""

    @property
    def number(self) -> int: ...
    def __lt__(self, other: JobId, /) -> bool: ...
    def __gt__(self, other: JobId, /) -> bool: ...

@final
class OfferId:
    """Names an offer. Later ones are greater."""

    @property
    def number(self) -> int: ...
    def __lt__(self, other: OfferId, /) -> bool: ...
    def __gt__(self, other: OfferId, /) -> bool: ...

@final
class TaskId:
    """Names one launch. A task that runs again gets a new one."""

    @property
    def number(self) -> int: ...
    def __lt__(self, other: TaskId, /) -> bool: ...
    def __gt__(self, other: TaskId, /) -> bool: ...

@final
class Work:
    """Names one task of a job, over all its attempts."""

    @property
    def job(self) -> JobId: ...
    @property
    def index(self) -> int:
        """Its number within the job, from 0."""
    def __lt__(self, other: Work, /) -> bool: ...
    def __gt__(self, other: Work, /) -> bool: ...

@final
class Offer:
    """Resources of one agent that a framework may use in one of its roles."""

    @property
    def id(self) -> OfferId: ...
    @property
    def agent(self) -> Agent: ...
    @property
    def role(self) -> str: ...
    @property
    def resources(self) -> Resources: ...

@final
class Plan:
    """The answer to offers of one agent and role. Nothing happens until it is submitted."""

    def __new__(cls, offer: Offer) -> Self: ...
    def merge(self, offer: Offer) -> bool:
        """Adds another offer. False, and nothing changes, if it is of another agent or role."""
    def set_aside(self, resources: Resources) -> None:
        """Keeps these from the tasks that are placed from now on."""
    @property
    def remaining(self) -> Resources:
        """What its operations so far leave of its offers."""
    @property
    def is_empty(self) -> bool:
        """Whether it has no operation yet."""

@final
class Job:
    """What does not change about a job."""

    @property
    def id(self) -> JobId: ...
    @property
    def kind(self) -> str:
        """The name of its table under `jobs`, or of its trace."""
    @property
    def role(self) -> str: ...
    @property
    def submitted(self) -> float: ...
    @property
    def priority(self) -> int: ...
    @property
    def is_production(self) -> bool: ...
    @property
    def estimate(self) -> float | None:
        """How long its user said it would run, or else takes alone. None if it never ends."""
    @property
    def task_count(self) -> int: ...
    @property
    def settings(self) -> dict[str, Any]:
        """The `settings` of its table."""
    def column(self, name: str) -> str | None:
        """Its value in a column that its trace's `keep_columns` names; None for nothing or -1.

        Under a scheduler without offers, `user` is kept unasked.
        """

@final
class Placement:
    """Where a task has been put."""

    @property
    def work(self) -> Work: ...
    @property
    def agent(self) -> Agent: ...
    @property
    def task(self) -> TaskId | None: ...
    @property
    def running_since(self) -> float | None:
        """None while it is being launched."""

@final
class TaskStatus:
    """News of a launch."""

    @property
    def task(self) -> TaskId: ...
    @property
    def work(self) -> Work | None:
        """The job's task that it stands for, if any."""
    @property
    def agent(self) -> Agent | None: ...
    @property
    def state(self) -> str:
        """Mesos's name, such as `TASK_RUNNING`."""
    @property
    def reason(self) -> str | None:
        """Mesos's name, such as `REASON_TASK_INVALID`."""
    @property
    def message(self) -> str:
        """What was wrong with an invalid launch."""
    @property
    def outcome(self) -> str | None:
        """How the attempt ended, if it has, as `tasks.csv` spells it."""

@final
class Stop:
    """The end of one attempt of a job's task."""

    @property
    def work(self) -> Work: ...
    @property
    def outcome(self) -> str:
        """As `tasks.csv` spells it."""
    @property
    def ran(self) -> float | None:
        """For how long; None if it never started."""
    @property
    def wanted(self) -> bool:
        """Whether the framework itself asked for the end, other than by preempting."""

@final
class Context:
    """A framework's view of the run and its line to the master, for one callback.

    Calls are sent in order when the callback returns. Asking about a job that has ended raises
    `LookupError`.
    """

    @property
    def now(self) -> float: ...
    @property
    def name(self) -> str:
        """The framework's; a copy's own, such as `batch-3`."""
    def random(self) -> float:
        """The next number in [0, 1) of the framework's own seeded stream."""
    def agents(self) -> list[Agent]:
        """All agents of the scenario, present or not."""
    def agent_total(self, agent: Agent) -> Resources: ...
    @property
    def pending_count(self) -> int:
        """How many tasks could be placed now."""
    def next_tasks(self) -> list[Work]:
        """The next pending task of each job or stage, in the framework's `order`."""
    def jobs(self) -> list[Job]:
        """The jobs that have not ended, oldest first."""
    def job(self, job: JobId) -> Job: ...
    def pending(self, job: JobId) -> list[Work]: ...
    def placed(self, job: JobId) -> list[Placement]: ...
    def request(self, work: Work) -> Resources: ...
    def run_time(self, work: Work) -> float | None:
        """How long the task's present or next attempt has to run; None if for ever."""
    def fit(self, plan: Plan, work: Work) -> Resources | None:
        """What a task would take from the plan, if its role, constraints and size allow it."""
    def place(self, plan: Plan, work: Work) -> TaskId | None:
        """Adds the launch of a pending task to the plan, if it fits."""
    def place_next(self, plan: Plan) -> Work | None:
        """Places the first pending task, in the framework's `order`, that fits."""
    def launch(self, plan: Plan, resources: Resources, run_time: float | None = None) -> TaskId:
        """Adds a task that belongs to no job. Only the master checks it."""
    def add(
        self,
        plan: Plan,
        operation: Literal["reserve", "unreserve", "create_volume", "destroy_volume"],
        resources: Resources,
    ) -> None:
        """Adds an operation on reservations or volumes. Only the master checks it."""
    def submit(self, plan: Plan, refuse: float | None = None) -> None:
        """Sends the plan, with this filter or the usual one. An empty plan declines its offers."""
    def decline(self, offer: Offer, refuse: float | None = None) -> None:
        """Declines with this filter, or the framework's `refuse`."""
    def suppress(self) -> None:
        """Asks for no more offers."""
    def revive(self) -> None:
        """Asks for offers again, and clears the framework's filters."""
    def kill(self, task: TaskId) -> None:
        """Kills a launch. A job's task is then retried as if it were lost."""
    def finish(self, task: TaskId) -> None:
        """Tells a launch that its work is done."""
    def give_up(self, work: Work) -> None:
        """Kills a job's launched task for good."""
    def preempt(self, victim: TaskId, beneficiary: Work) -> None:
        """Kills one of its own tasks to make room for a pending one."""
    def usual_retry(self, stop: Stop) -> float | None:
        """What the job's `on_preempt`, `on_lost` and `retries` say of an attempt's end."""
    def answer_inverse_offer(self, agent: Agent, refuse: float | None = None) -> None:
        """Answers with this filter or, without one, does what `on_maintenance` says."""
    def set_timer(self, after: float, token: int = 0) -> None:
        """Has `Framework.timer` called with this token."""
    def expect_progress(self, within: float) -> None:
        """Keeps a run without a `duration` from being called stuck during a wait of hours."""

@final
class Round:
    """The cluster as it stands before one pick. It, its claims and its hosts last for that call."""

    @property
    def now(self) -> float: ...
    @property
    def total(self) -> Resources:
        """What the cluster has, without the names that are excluded from fair sharing."""
    def claims(self) -> list[Claim]:
        """The frameworks that still have tasks waiting, in the order of their names."""
    def hosts(self) -> list[Host]:
        """The agents that had something free when the cycle began, in `agent_order`."""
    def hosts_for(self, claim: Claim) -> list[Host]:
        """Those on which the framework's next task fits."""
    def fits(self, claim: Claim, host: Host) -> bool: ...
    def random(self) -> float:
        """The next number in [0, 1) of a sequence that follows from the seed and the cycle."""

@final
class Claim:
    """A framework that wants offers and has tasks waiting."""

    @property
    def name(self) -> str: ...
    @property
    def weight(self) -> float:
        """Its part of the cluster's weight."""
    @property
    def held(self) -> Resources:
        """In tasks and offers, with the picks of this cycle."""
    @property
    def task(self) -> Resources:
        """What its next task needs."""
    @property
    def waiting(self) -> int:
        """Its pending tasks, less those that its offers have room for."""

@final
class Host:
    """An agent that is part of this cycle."""

    @property
    def name(self) -> str: ...
    @property
    def total(self) -> Resources: ...
    @property
    def free(self) -> Resources:
        """What is neither offered nor in use, reserved or not."""
    def attribute(self, name: str) -> str | None: ...

@final
class Pick:
    """A grant that a policy asks for: room for the claim's next task, or else `amount`."""

    def __new__(cls, claim: Claim, host: Host, amount: Resources | None = None) -> Self: ...

@final
class Contender:
    """A role or a framework when an agent is about to be offered. It lasts for one key."""

    @property
    def name(self) -> str: ...
    @property
    def is_framework(self) -> bool: ...
    @property
    def held(self) -> Resources:
        """In offers and tasks, with all below it."""
    @property
    def total(self) -> Resources:
        """What the cluster has, without the names that are excluded from fair sharing."""
    @property
    def dominant_share(self) -> float: ...
    def used(self, name: str) -> float:
        """Amount times seconds of one resource that its tasks and executors have had so far."""
    @property
    def dominant_use(self) -> float:
        """The largest use so far of any resource, in seconds of the whole cluster."""
    @property
    def now(self) -> float: ...
    @property
    def weight(self) -> float:
        """Among its siblings. That of a framework is 1."""
    @property
    def relative_weight(self) -> float:
        """Its part of the whole cluster's weight."""
    @property
    def grants(self) -> int:
        """How many it has had."""
    @property
    def pending(self) -> int:
        """How many tasks it has waiting, with all below it."""
    @property
    def is_blocked(self) -> bool:
        """Whether each task that it has waiting needs an exhausted resource."""
    def share_of(self, name: str) -> float:
        """The fraction of one resource that it holds."""
    def is_exhausted(self, name: str) -> bool:
        """Whether tasks are waiting for this resource, and too little is free for any of them."""
    def members(self) -> list[Contender]:
        """The sub-roles of a role, or else its frameworks."""
    def random(self) -> float:
        """A number in [0, 1) that follows from the seed, the contender, the agent and the cycle."""

@final
class Role:
    """A node in the tree of roles. `Cluster` tells what changes about it."""

    @property
    def name(self) -> str:
        """The whole name, such as `eng/ml`."""
    @property
    def index(self) -> int:
        """Its place in `Cluster.roles()`, which is after its parent's."""
    @property
    def parent(self) -> Role | None: ...

@final
class Tenant:
    """A framework of the scenario, or one copy of it. `Cluster` tells what changes about it."""

    @property
    def name(self) -> str: ...
    @property
    def index(self) -> int:
        """Its place in `Cluster.tenants()`."""
    @property
    def role(self) -> Role:
        """Its role, which has its weight and its quota."""

@final
class PlacedTask:
    """A task that holds resources on an agent, as it stood when it was asked for."""

    @property
    def work(self) -> Work: ...
    @property
    def tenant(self) -> Tenant: ...
    @property
    def agent(self) -> Agent: ...
    @property
    def resources(self) -> Resources: ...
    @property
    def priority(self) -> int: ...
    @property
    def placed(self) -> float: ...
    @property
    def started(self) -> float | None:
        """None while it is being launched."""
    @property
    def preempted_for(self) -> Work | None: ...

@final
class Draft:
    """Places for tasks of one job, each of which fits beside those before it. Nothing is placed."""

    def __new__(cls, job: JobId) -> Self:
        """An empty draft in what is free. It holds until the cluster next changes."""
    def add(self, cluster: Cluster, work: Work, agent: Agent) -> bool:
        """Adds a task of its job. False, and nothing changes, if it does not fit there."""
    @property
    def places(self) -> list[tuple[Work, Agent]]:
        """What `Cluster.place_gang` takes."""

@final
class Cluster:
    """A scheduler's view of the run and the means to act on it, for one callback.

    A placement shows at once. The room of a task that stops is free from the next callback on.
    A call that breaks a rule raises `Mistake`, and asking for the facts of a job that has ended
    raises `LookupError`. A `limit` gives only the first so many, and saves finding the rest.

    A room is `"free"`; `"active"`, all that the active agents have, as if nothing ran; or `"all"`,
    which includes the agents that are down or yet to join.
    """

    @property
    def now(self) -> float: ...
    def random(self) -> float:
        """The next number in [0, 1) of the scheduler's own seeded stream."""
    def tenants(self) -> list[Tenant]: ...
    def waiting_tenants(self) -> list[Tenant]:
        """Those that have a waiting job."""
    def roles(self) -> list[Role]: ...
    def held(self, holder: Tenant | Role) -> Resources:
        """What its placed tasks hold; for a role, with those below it."""
    def pending_size(self, of: JobId | Tenant | Role) -> Resources:
        """The sum of the sizes of the pending tasks of its waiting jobs."""
    def dominant_share(self, tenant: Tenant) -> float:
        """The largest fraction of any of the active agents' resources that it holds, unweighted."""
    def used(self, tenant: Tenant, name: str) -> float:
        """Amount times seconds of one resource that it has held so far."""
    def weight(self, role: Role) -> float:
        """Among its siblings."""
    def guarantee(self, role: Role) -> Resources: ...
    def limit(self, role: Role, name: str) -> float | None:
        """Its quota's limit on one resource. The cluster does not enforce it."""
    def is_within_limits(self, tenant: Tenant, more: Resources) -> bool:
        """Whether its roles would stay within their limits if it held this much more."""
    def agents(self) -> list[Agent]:
        """All agents of the scenario, present or not."""
    def agent_total(self, agent: Agent) -> Resources: ...
    def free(self, agent: Agent) -> Resources:
        """What no task holds; nothing unless it is active."""
    def is_active(self, agent: Agent) -> bool:
        """Whether it takes tasks. One that has failed in silence does, until that is noticed."""
    def total(self, room: _Room) -> Resources:
        """The sum of this room over all agents."""
    def jobs(self, tenant: Tenant, limit: int | None = None) -> list[Job]:
        """Its jobs that have not ended, oldest first."""
    def waiting_jobs(self, limit: int | None = None) -> list[Job]:
        """The waiting jobs of all tenants, oldest first."""
    def job(self, job: JobId) -> Job: ...
    def has_ended(self, job: JobId) -> bool: ...
    def owner(self, job: JobId) -> Tenant: ...
    def is_gang(self, job: JobId) -> bool:
        """Whether its pending tasks must be placed together, with `place_gang`."""
    def is_waiting(self, job: JobId) -> bool:
        """Whether it has pending tasks that may be placed now."""
    def decision_time(self, job: JobId, tasks: int) -> float:
        """The scenario's `job_decision_time`, and its `task_decision_time` for each task."""
    def next_tasks(self, tenant: Tenant) -> list[Work]:
        """Its first pending task of each size, in its `order`. The others fit no better."""
    def pending(self, job: JobId, limit: int | None = None) -> list[Work]: ...
    def pending_count(self, job: JobId) -> int: ...
    def finished_count(self, job: JobId) -> int: ...
    def request(self, work: Work) -> Resources: ...
    def size(self, work: Work) -> Resources:
        """The scalars of its request, without ports and the like."""
    def run_time(self, work: Work) -> float | None:
        """How long the task's present or next attempt has to run; None if for ever."""
    def tasks(self, of: JobId | Tenant | Agent) -> list[PlacedTask]:
        """Its placed tasks, in an order that repeats but has no meaning."""
    def placed(self, work: Work) -> PlacedTask | None: ...
    def victims_left(self, work: Work) -> int:
        """How many victims of preemptions for this pending task still hold their resources."""
    def allows(self, job: JobId, agent: Agent) -> bool:
        """Whether the job's constraints let one more of its tasks onto the agent."""
    def fits(self, work: Work, agent: Agent) -> bool:
        """Whether the agent has room for the task now, and the job's constraints allow it there."""
    def fits_without(self, work: Work, agent: Agent, victims: Sequence[Work]) -> bool:
        """As `fits`, if those of these tasks that are on the agent had left it."""
    def agents_for(self, work: Work, room: _Room = "free", limit: int | None = None) -> list[Agent]:
        """The agents on which the task fits in this room, in their order."""
    def first_fit(self, job: JobId, room: _Room = "free") -> Draft | None:
        """The first agents that have this room for all pending tasks of the job together."""
    def place(self, work: Work, agent: Agent) -> None:
        """Launches a pending task on an agent on which it fits."""
    def place_gang(self, places: Sequence[tuple[Work, Agent]]) -> None:
        """Launches pending tasks of one job, all or none. For a gang they must be all it has."""
    def preempt(self, victim: Work, beneficiary: Work, grace: float = 0.0) -> None:
        """Takes a placed task of any tenant off its agent, for a pending one.

        The victim runs on for `grace` and is then killed, which takes its job's `shutdown_time`.
        Its room is not kept for the beneficiary.
        """
    def decide(self, job: JobId, time: float) -> None:
        """Takes this long to decide on a job, and then has `Scheduler.decided` called."""
    def note_wait(self, job: JobId, cause: _Cause | None) -> None:
        """Tells `explain` why the job's pending tasks wait. With None it looks at the cluster."""
    def end_job(
        self, job: JobId, outcome: Literal["finished", "failed", "cancelled", "rejected"]
    ) -> None:
        """Ends a job now: its placed tasks are killed, and its waiting ones dropped."""
    def set_timer(self, after: float, token: int = 0) -> None:
        """Has `Scheduler.timer` called with this token."""
    def expect_progress(self, within: float) -> None:
        """Keeps a run without a `duration` from being called stuck during a wait of hours."""
    def warn(self, message: str, help: str) -> None:
        """Tells the user of a surprise and its remedy when the run ends. Repeats are dropped."""

@final
class Study:
    def __new__(cls, source: str | Path, changes: list[tuple[str, str]], parts: Parts) -> Self: ...
    def run(self, folder: Path, command: str, explain: bool, check: bool) -> list[str]: ...
    def sweep(self, folder: Path, arguments: Mapping[str, Any], jobs: int | None) -> list[str]: ...

def open(folder: str | os.PathLike[str]) -> tuple[str, str | None]: ...
def plot(arguments: list[str]) -> tuple[list[tuple[str, str, str, str, str]], list[str]]: ...
def table(arguments: list[str]) -> tuple[str, list[str]]: ...
def convert(svg: str, extension: str) -> bytes: ...
def reproduce(
    folder: Path, inputs: Path | None, parts: Parts, jobs: int | None
) -> tuple[bool, list[str]]: ...
def main(arguments: list[str]) -> int: ...
