"""The base classes of frameworks and policies that are written in Python."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from offersim._native import Agent, Context, JobId, Offer, OfferId, Pick, Round, Stop, TaskStatus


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


_CALLBACKS = [name for name in vars(Framework) if not name.startswith("_")]


def overridden(framework: object) -> dict[str, Callable[..., object]]:
    """The callbacks that are the framework's own. The simulator answers the others itself."""
    if not isinstance(framework, Framework):
        raise TypeError(f"{type(framework).__name__} must inherit from offersim.Framework")
    methods = {name: getattr(framework, name) for name in _CALLBACKS}
    for name, method in methods.items():
        if not callable(method):
            raise TypeError(f"the attribute `{name}` hides the callback of that name; rename it")
    return {
        name: method
        for name, method in methods.items()
        if getattr(method, "__func__", None) is not getattr(Framework, name)
    }
