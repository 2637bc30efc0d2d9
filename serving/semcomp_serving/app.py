"""The Serve application. A Serve config names `semcomp_serving.app:build`, with a `ServerConfig` as its `args`."""

import os
import re
from collections.abc import Mapping
from typing import Any

from ray import serve

from semcomp.config import checked
from semcomp.io.files import fingerprint
from semcomp_serving.batching.index_replica import SEARCHES_PER_REPLICA, holds_index
from semcomp_serving.config import JOB, DeploymentConfig, Limits, ServerConfig
from semcomp_serving.http.handler import key_digest
from semcomp_serving.ray.autoscaling import replica_for_each_batch
from semcomp_serving.ray.gateway import Gateway
from semcomp_serving.ray.remote import BATCHES_PER_REPLICA, ModelDeployment

ENVIRONMENT = {
    "RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH": "semcomp_serving.middleware.middleware",
    "RAY_SERVE_PROXY_PREFER_LOCAL_NODE_ROUTING": "0",
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_FREEZE_GC_ON_STARTUP": "1",
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "1",
    "RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH": "268435456",
}
"""For Serve's controller, proxies and replicas. docs/reference/serving.md says why direct ingress is left off."""

LOGGING = {"log_level": "WARNING", "enable_access_log": False}


def proxy_seconds(limits: Limits) -> float:
    """The proxy's `request_timeout_s`. A gateway keeps the limits itself, so this is for when none is running."""
    return 2 * limits.seconds + 10


def build(args: Mapping[str, Any]) -> Any:
    """The first model's replicas are the gateways, unless more gateways are asked for than it is sure to have."""
    config = checked(ServerConfig, args)
    first, limits = config.models[0], config.limits
    common = {"logging_config": LOGGING, "graceful_shutdown_timeout_s": 2 * limits.seconds}
    if config.gateways <= first.min_replicas:
        apart, placement = config.models[1:], _replicas(first, policy={"policy_function": replica_for_each_batch})
    else:
        actor = {"num_cpus": 0, "runtime_env": _runtime_env()}
        apart = config.models
        placement = {"num_replicas": config.gateways, "max_surge_percent": 100, "ray_actor_options": actor}
    searches = {one.name: SEARCHES_PER_REPLICA * one.max_replicas if holds_index(one.path) else 0 for one in apart}
    models = {one.name: _deployment(one, searches[one.name]).options(**common).bind(one, limits) for one in apart}
    # The lanes of each model's queue fill first, and their refusals are counted.
    room = 4 * sum(model.queue_requests for model in config.models) + 1024
    gateway = serve.deployment(
        Gateway,
        name="gateway",
        max_ongoing_requests=room,
        max_queued_requests=room,
        backpressure_config={"status_code": 429},
        **placement,
        **common,
    )
    return gateway.bind(config, models, searches, key_digest())


def _runtime_env() -> dict[str, Any]:
    return {"env_vars": ENVIRONMENT | {JOB: os.environ.get(JOB, "")}}


def _deployment(model: DeploymentConfig, searches: int) -> Any:
    """A replica has room for all the `searches` that a gateway sends at once, so that they keep out no batch."""
    return serve.deployment(
        ModelDeployment,
        name=f"{re.sub('[^A-Za-z0-9]+', '-', model.name)[:40]}-{fingerprint(model.name)[:6]}",
        max_ongoing_requests=BATCHES_PER_REPLICA + searches,
        **_replicas(model),
    )


def _replicas(model: DeploymentConfig, **autoscaling: Any) -> dict[str, Any]:
    """Replicas are added while more than one batch for each is running or waiting."""
    return {
        "max_constructor_retry_count": 3,
        "health_check_period_s": 2,
        "ray_actor_options": {"num_cpus": model.cpus, "num_gpus": model.gpus, "runtime_env": _runtime_env()},
        "autoscaling_config": {
            "min_replicas": model.min_replicas,
            "max_replicas": model.max_replicas,
            "target_ongoing_requests": 1,
            "look_back_period_s": 4,
            # Serve calls this deprecated, but does not yet read the variables that replace it.
            "metrics_interval_s": 1,
            "upscale_delay_s": model.upscale_seconds,
            "downscale_delay_s": model.downscale_seconds,
            **autoscaling,
        },
    }
