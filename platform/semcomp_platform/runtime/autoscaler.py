"""Asking Ray's autoscaler for nodes."""

import logging
import math
import os
import time
from collections.abc import Sequence

import psutil

from semcomp.errors import UserError

WAIT, WAIT_SECONDS = "SEMCOMP_WAIT_SECONDS", 900
_REMINDER_SECONDS = 60

log = logging.getLogger(__name__)


def wait_seconds() -> float:
    try:
        if 0 <= (seconds := float(os.environ.get(WAIT) or WAIT_SECONDS)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise UserError(f"${WAIT} is {os.environ[WAIT]!r}; give a number of seconds, or unset it for {WAIT_SECONDS}.")


def is_fixed() -> bool:
    """On the head node: whether its cluster is known not to grow. Ray has no public way to ask.

    Such a head runs Ray's monitor with no autoscaling config. With KubeRay's autoscaler it runs no monitor at all.
    """
    import ray

    flag = f"--gcs-address={ray.get_runtime_context().gcs_address}"
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        is_monitor = any("autoscaler" in word and word.endswith("monitor.py") for word in words)
        if is_monitor and flag in words:
            return not any(word.startswith("--autoscaling-config") for word in words)
    return False


def request(bundles: Sequence[tuple[float, float]]) -> bool:
    """Whether the cluster, in time, has room for all of these, each some CPUs and GPUs on one node.

    A pending placement group is the demand. Unlike `request_resources`, it replaces no other job's, and ends with its
    driver. It is removed again, so nodes that the work leaves idle can go.
    """
    from ray.util import placement_group, remove_placement_group

    seconds, began, reminders = wait_seconds(), time.monotonic(), 0
    cpus, gpus = map(sum, zip(*bundles, strict=True))
    group = placement_group([{"CPU": each_cpus, "GPU": each_gpus} for each_cpus, each_gpus in bundles])
    try:
        while not group.wait(1):
            if (waited := time.monotonic() - began) >= seconds:
                return False
            if waited >= reminders * _REMINDER_SECONDS:
                reminders += 1
                log.info(
                    f"Waiting for the autoscaler to give {amount(cpus, gpus)}; at most {seconds - waited:.0f} s more."
                )
        return True
    finally:
        remove_placement_group(group)


def gave_up(options: str) -> str:
    """The end of a sentence that says what is lacking."""
    return (
        f" after {wait_seconds():g} seconds of waiting for the autoscaler; lower {options}, raise the cluster's limits "
        f"or ${WAIT}, or see what `ray status` says."
    )


def amount(cpus: float, gpus: float) -> str:
    return " and ".join(
        f"{count:g} {unit}{'' if count == 1 else 's'}" for count, unit in ((cpus, "CPU"), (gpus, "GPU"))
    )
