"""One machine with a head of no CPUs, under Ray's real autoscaler, whose nodes are processes of that machine."""

import json

from ray.autoscaler._private.fake_multi_node.node_provider import FAKE_HEAD_NODE_ID, FAKE_HEAD_NODE_TYPE

from cluster.machines import ADDRESSES, Machines, until

ADDRESS, MOST_NODES = f"{ADDRESSES['laptop']}:6379", 2
_COMMANDS = "initialization", "setup", "head_setup", "worker_setup", "head_start_ray", "worker_start_ray"
CONFIG = {
    "cluster_name": "test",
    "max_workers": MOST_NODES,
    "idle_timeout_minutes": 0.15,
    "provider": {
        "type": "external",
        "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
        "launch_multiple": True,
        "head_node_id": FAKE_HEAD_NODE_ID,
        "gcs_address": ADDRESS,
    },
    "auth": {},
    "file_mounts": {},
    "cluster_synced_files": [],
    **{f"{name}_commands": [] for name in _COMMANDS},
    "head_node_type": FAKE_HEAD_NODE_TYPE,
    "available_node_types": {
        FAKE_HEAD_NODE_TYPE: {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "worker": {
            "resources": {"CPU": 1, "object_store_memory": 200_000_000},
            "node_config": {},
            "min_workers": 0,
            "max_workers": MOST_NODES,
        },
    },
}
_HEAD = {
    "RAY_FAKE_CLUSTER": "1",
    "RAY_enable_autoscaler_v2": "1",
    "RAY_CLOUD_INSTANCE_ID": FAKE_HEAD_NODE_ID,
    "RAY_OVERRIDE_NODE_ID_FOR_TESTING": FAKE_HEAD_NODE_ID,
    "AUTOSCALER_UPDATE_INTERVAL_S": "1",
    "RAY_SERVE_PROXY_MIN_DRAINING_PERIOD_S": "1",
}


class Autoscaled(Machines):
    def _start(self):
        machine = self._add("laptop")
        (machine.disk / "autoscaling.json").write_text(json.dumps(CONFIG))
        variables = [f"{name}={value}" for name, value in _HEAD.items()]
        options = ["--head", "--num-cpus=0", "--include-dashboard=false", "--autoscaling-config=autoscaling.json"]
        machine.serve("env", *variables, *self._ray_start("laptop"), *options)
        until(lambda: "Ray runtime started" in (machine.disk / "server.log").read_text())

    def nodes(self):
        """The raylets of the worker nodes."""
        head = set(self["laptop"].processes(f"--node_id={FAKE_HEAD_NODE_ID}"))
        return [one for one in self["laptop"].processes("raylet --raylet_socket_name") if one not in head]
