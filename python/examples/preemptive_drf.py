"""DRF that takes tasks back, swept against the shipped schedulers. Usage: this file [SCENARIO]"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt

import offersim
from offersim import Cluster, Resources, Tenant, Work


class PreemptiveDrf(offersim.Scheduler):
    """Serves the lowest share first, and preempts the highest while that stays `margin` ahead."""

    def __init__(self, margin: float = 0.0) -> None:
        self.margin = margin
        self.beneficiary: Work | None = None

    def ignores(self) -> list[str]:
        return ["gangs", "decision_times", "quota"]

    def schedule(self, cluster: Cluster) -> None:
        def share(tenant: Tenant, held: Resources | None = None) -> float:
            held = cluster.held(tenant) if held is None else held
            return held.dominant_share(cluster.total("active")) / cluster.weight(tenant.role)

        def queue() -> list[Work]:
            tenants = sorted(cluster.waiting_tenants(), key=share)
            return [work for tenant in tenants for work in cluster.next_tasks(tenant)]

        if self.beneficiary and cluster.victims_left(self.beneficiary):
            return  # Else other tasks could take the victims' room piecemeal.
        while places := [(w, a) for w in queue() for a in cluster.agents_for(w, limit=1)]:
            cluster.place(*places[0])
        for work in queue():
            poor, rich = cluster.owner(work.job), max(cluster.tenants(), key=share)
            floor = share(poor, cluster.held(poor) + cluster.size(work)) + self.margin
            for agent in cluster.agents_for(work, "active") if share(rich) >= floor else []:
                victims, kept = [], cluster.held(rich)
                for task in cluster.tasks(agent):
                    if task.tenant == rich and not task.preempted_for:
                        victims.append(task.work)
                        kept -= task.resources
                        if share(rich, kept) < floor or share(rich, kept) <= share(poor):
                            break
                        if cluster.fits_without(work, agent, victims):
                            self.beneficiary = work
                            for victim in victims:
                                cluster.preempt(victim, work)
                            return


def main(scenario: str | Path = Path(__file__).parents[2] / "examples/latecomer.toml") -> None:
    kinds = ["mesos", "central", "shared-state", "kubernetes", "batch", "fair-share"]
    variants: dict[str, dict[str, object]] = {kind: {"scheduler": kind} for kind in kinds}
    variants["fair-share"]["schedulers.fair-share.fair_share_timeout"] = "1m"
    for kind in ["central", "shared-state"]:  # A job that is given up would seem to wait little.
        variants[kind][f"schedulers.{kind}.abandon"] = False
    for margin in [0, 0.3, 0.7]:
        variants[f"drf-{margin}"] = {"scheduler": "drf", "schedulers.drf.margin": margin}
    result = offersim.sweep(scenario, variants=variants, seeds=1, schedulers={"drf": PreemptiveDrf})
    titles = {"wait_seconds.mean": "Mean wait (s)", "tasks.preempted": "Tasks preempted"}
    means = result.runs.groupby("variant", sort=False)[list(titles)].mean().rename(columns=titles)
    print(means)
    means[::-1].plot.barh(subplots=True, layout=(1, 2), sharex=False, sharey=True, legend=False)
    plt.savefig("preemptive-drf.png", bbox_inches="tight")


if __name__ == "__main__":
    main(*sys.argv[1:2])
