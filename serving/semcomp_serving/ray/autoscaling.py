"""Serve's autoscaling policy for gateways that hold a model.

Serve's own counts requests, which would include other models', and would count 32 in one batch as 32.
"""

from typing import Any

BATCHES = "batches"
"""What each gateway reports: how many of its model's batches were running or waiting, on average."""


def replica_for_each_batch(context: Any) -> tuple[float, dict[str, Any]]:
    """Serve rounds this up, and applies the delays and bounds. A gateway that has yet to report counts as needed."""
    reports = (context.aggregated_metrics or {}).get(BATCHES, {})
    if not context.running_replicas or any(replica not in reports for replica in context.running_replicas):
        return context.target_num_replicas, {}
    return sum(reports[replica] for replica in context.running_replicas), {}
