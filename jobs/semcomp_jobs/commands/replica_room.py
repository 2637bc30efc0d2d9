"""Room on a cluster for the replicas of `semcomp serve`. Each function fills in the settings that were left open."""

import sys
from collections.abc import Sequence
from typing import Any

from semcomp.errors import UserError
from semcomp_platform.runtime import autoscaler
from semcomp_serving.config import DeploymentConfig

MOST_REPLICAS = 32
"""By default, where an autoscaler's own limits cannot be read."""


def request_replicas(models: list[dict[str, Any]]) -> None:
    """Wait for the first replicas' nodes. Later ones wait in Serve, where the autoscaler sees them."""
    for model in models:
        model.setdefault("max_replicas", max(MOST_REPLICAS, int(model.get("min_replicas", 1))))
    configs = [DeploymentConfig(**model) for model in models]
    if not autoscaler.request(first := [(one.cpus, one.gpus) for one in configs for _ in range(one.min_replicas)]):
        needed = autoscaler.amount(*map(sum, zip(*first, strict=True)))
        remedy = autoscaler.gave_up("cpus, gpus or min_replicas")
        raise UserError(f"The first replicas need {needed}, and have no room{remedy}")


def share_out(nodes: Sequence[tuple[int, float]], models: list[dict[str, Any]]) -> None:
    """By default a replica has a CPU, or less if models outnumber them, and may be joined by all that fit."""
    cpus, gpus = map(sum, zip(*nodes, strict=True))
    fewest = sum(int(model.get("min_replicas", 1)) for model in models)
    defaults = {"cpus": max(0.01, min(1, 100 * cpus // fewest / 100)), "max_replicas": sys.maxsize}
    configs = [DeploymentConfig(**defaults | model) for model in models]
    spare_cpus = cpus - sum(one.cpus * one.min_replicas for one in configs)
    spare_gpus = gpus - sum(one.gpus * one.min_replicas for one in configs)
    widest = max(node for node, _ in nodes)
    if min(spare_cpus, spare_gpus) < -1e-6 or any(one.cpus > widest for one in configs):
        raise UserError(
            f"The first replicas need {cpus - spare_cpus:g} CPUs and {gpus - spare_gpus:g} GPUs, and the cluster has "
            f"{cpus:g} CPUs ({widest} on one node) and {gpus:g} GPUs; lower cpus, gpus or min_replicas."
        )
    for model, one in zip(models, configs, strict=True):
        more = min(spare_cpus / one.cpus, spare_gpus / one.gpus if one.gpus else cpus / one.cpus)
        model.setdefault("cpus", one.cpus)
        model.setdefault("max_replicas", one.min_replicas + int(more + 1e-6))
