"""The base classes of frameworks, policies and schedulers that are written in Python."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping

from offersim._native import (
    Agent,
    Cluster,
    Context,
    JobId,
    Offer,
    OfferId,
    Pick,
    PlacedTask,
    Round,
    Stop,
    TaskStatus,
    Tenant,
    Work,
)


class Framework(ABC):
    """How a framework answers offers. Only `offers` is required.

    Each copy of a framework, in each run, is a new object, made with the framework's `settings`
    table as keyword arguments. The context keeps track of its jobs and retries what is lost.
    """

    @abstractmethod
    def offers(self, context: Context, offers: list[Offer], /) -> None:
        """Offers have come. One that is not answered is held until it is rescinded."""

    def subscribed(self, context: Context, /) -> None:
        """The framework has subscribed, for the first time or again."""

    def disconnected(self, context: Context, /) -> None:
        """It lost its connection or failed over. Its offers were rescinded."""

    def job_submitted(self, context: Context, job: JobId, /) -> None:
        """A job was submitted. `work_queued` follows."""

    def work_queued(self, context: Context, job: JobId, /) -> None:
        """Tasks of this job became pending: new ones, a later stage, or one to be tried again."""

    def job_ended(self, context: Context, job: JobId, /) -> None:
        """A job has ended, and the context no longer knows it."""

    def offer_rescinded(self, context: Context, offer: OfferId, /) -> None:
        """The master took an offer back."""

    def status(self, context: Context, status: TaskStatus, /) -> None:
        """News of a task. The context has taken it in already."""

    def retry(self, context: Context, stop: Stop, /) -> float | None:
        """An attempt has ended: the seconds until the task is pending again, or None for never."""
        return context.usual_retry(stop)

    def operation_failed(self, context: Context, reason: str, /) -> None:
        """The master dropped an operation other than a launch."""

    def inverse_offer(self, context: Context, agent: Agent, /) -> None:
        """The master asks for an agent back, for maintenance."""
        context.answer_inverse_offer(agent)

    def agent_lost(self, context: Context, agent: Agent, /) -> None:
        """The master removed an agent."""

    def executor_exited(self, context: Context, agent: Agent, executor: int, /) -> None:
        """One of the framework's executors is gone."""

    def timer(self, context: Context, token: int, /) -> None:
        """A timer set with `Context.set_timer` is due."""

    def wants_offers(self, context: Context, /) -> bool:
        """With `suppress = true`: whether offers are of any use now. It may only read."""
        return context.pending_count > 0

    def offers_wanted(self, context: Context, /) -> None:
        """With `suppress = true`: offers are wanted again, or new work has come."""
        context.revive()

    def counters(self, context: Context, /) -> dict[str, float]:
        """Figures for `frameworks.NAME.counters`, summed over copies. It may only read."""
        return {}


class Policy(ABC):
    """Runs the allocation cycle in place of Mesos's, a grant at a time. Each run has its own.

    It is made with the table `[policies.NAME]` as keyword arguments.
    """

    @abstractmethod
    def pick(self, round: Round, /) -> Pick | None:
        """The next grant, or None to end the cycle. A pick that does not fit ends it too."""


class Scheduler(ABC):
    """Places the tasks of all tenants, without offers. Only `schedule` is required.

    Each run has its own, made with the table `[schedulers.NAME]` as keyword arguments. The cluster
    keeps track of jobs, stages, retries and failures.
    """

    @abstractmethod
    def schedule(self, cluster: Cluster, /) -> None:
        """Something has changed, and all else that is due at this instant has happened.

        It follows every other callback but `task_started`, and may come twice in an instant.
        """

    def job_waiting(self, cluster: Cluster, job: JobId, /) -> None:
        """Tasks of this job became pending: new ones, a later stage, or one to be tried again."""

    def task_requeued(self, cluster: Cluster, work: Work, /) -> None:
        """A stopped task is pending again. `job_waiting` follows once it may be placed."""

    def job_ended(self, cluster: Cluster, job: JobId, /) -> None:
        """A job has ended, and the cluster no longer knows it. Its tasks may still be stopping."""

    def task_started(self, cluster: Cluster, task: PlacedTask, /) -> None:
        """A placed task has begun to run, or stood on its agent from the start."""

    def task_stopped(self, cluster: Cluster, task: PlacedTask, outcome: str, /) -> None:
        """A placed task has left its agent, with an outcome as `tasks.csv` spells it."""

    def agent_changed(self, cluster: Cluster, agent: Agent, /) -> None:
        """An agent joined, left, failed, returned, was deactivated or has a new total."""

    def decided(self, cluster: Cluster, job: JobId, /) -> None:
        """The time that `Cluster.decide` took on this job is over. The job may have ended since."""

    def timer(self, cluster: Cluster, token: int, /) -> None:
        """A timer set with `Cluster.set_timer` is due."""

    def counters(
        self, cluster: Cluster, tenant: Tenant, /
    ) -> Mapping[str, float | tuple[float, float]]:
        """Figures about a tenant, for `frameworks.NAME.counters`. It may only read.

        A number is summed over a framework's copies. A pair is a quotient, each of whose parts is
        summed, so `(value, 1)` gives the mean.
        """
        return {}

    def ignores(self) -> Iterable[str]:
        """What it takes no notice of, for a warning to a scenario that uses any of it.

        The words are `gangs`, `decision_times`, `weights`, `quota` and `order`. If gangs are
        ignored, they are ordinary jobs. This is asked when the scenario is read, of an object that
        takes no part in a run.
        """
        return ()


def overridden(model: object, base: type) -> dict[str, Callable[..., object]]:
    """The callbacks that are the model's own. The simulator answers the others itself."""
    if not isinstance(model, base):
        raise TypeError(f"{type(model).__name__} must inherit from offersim.{base.__name__}")
    methods = {name: getattr(model, name) for name in vars(base) if not name.startswith("_")}
    for name, method in methods.items():
        if not callable(method):
            raise TypeError(f"the attribute `{name}` hides the callback of that name; rename it")
    return {
        name: method
        for name, method in methods.items()
        if getattr(method, "__func__", None) is not getattr(base, name)
    }
