"""A Ray head, two worker nodes and an S3 server, on machines that share a network with no route out and no disk.

    python tests/cluster/machines.py [COMMAND...]

runs COMMAND, or a shell, on a further machine, the laptop, whose environment holds the token, the store's keys and
the dashboard's address. The bucket is `s3://semcomp`. It needs Linux, root, iproute2 and SeaweedFS's `weed`.

A machine is a set of namespaces. Each sees its own temporary folder at the same path, and the rest of the host's disk.
"""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from semcomp_serving.app import ENVIRONMENT

ADDRESSES = {"laptop": "10.77.0.1", "store": "10.77.0.2", "head": "10.77.0.3", "one": "10.77.0.4", "two": "10.77.0.5"}
DASHBOARD = f"http://{ADDRESSES['head']}:8265"

_SETTINGS = {
    "AWS_ENDPOINT_URL": f"http://{ADDRESSES['store']}:8333",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "GLOO_SOCKET_IFNAME": "eth0",
    "RAY_API_SERVER_ADDRESS": DASHBOARD,
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://",
    "RAY_DATA_USAGE_DISABLED": "1",
    "RAY_PROMETHEUS_HOST": "disabled://",
    "RAY_GRAFANA_HOST": "DISABLED",
    "RAY_worker_niceness": "0",
    # Three nodes share the host's cores, so they look at themselves less often.
    "REPORTER_UPDATE_INTERVAL_MS": "60000",
    "METRICS_RECORD_INTERVAL_S": "60",
    "RAY_DASHBOARD_AGENT_CHECK_PARENT_INTERVAL_S": "10",
    "RAY_metrics_report_interval_ms": "60000",
    "OMP_NUM_THREADS": "1",
    "PYTHONPATH": str(Path(__file__).resolve().parents[1] / "support/startup"),
}


def missing():
    """What this host lacks, if anything."""
    if sys.platform != "linux" or os.geteuid():
        return "Linux and root"
    return ", ".join(name for name in ("ip", "nsenter", "unshare", "weed") if not shutil.which(name))


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} seconds.")
        time.sleep(0.25)
    return result


class Machine:
    def __init__(self, name, root, env):
        self.name, self.env, self.started = name, env, []
        self.disk = Path(tempfile.mkdtemp(prefix=name, dir=root))
        """The host's view of what this machine sees as `root/disk`."""
        # Unless this file is in its home folder, Ray asks cloud metadata addresses for its provider.
        (self.disk / "ray_bootstrap_config.yaml").write_text("{}\n")
        script = 'hostname "$1" && mount --bind "$2" "$3/disk" && mount --bind "$3/hosts" /etc/hosts && echo'
        # The first process of a machine has to collect the orphans.
        script += " && while :; do sleep 1000 & wait; done"
        spaces = ["--net", "--mount", "--uts", "--pid", "--mount-proc", "--kill-child"]
        self.holder = psutil.Popen(
            ["unshare", *spaces, "bash", "-c", script, "machine", name, self.disk, root], stdout=subprocess.PIPE
        )
        if not self.holder.stdout.readline():
            raise RuntimeError("This host does not allow namespaces.")
        self.first = self.holder.children()[0]
        self.ip("link set lo up")

    def _inside(self, command, cwd=None):
        spaces = ["--net", "--mount", "--uts", "--pid", "--target", self.first.pid]
        return list(map(str, ["nsenter", *spaces, "env", f"--chdir={cwd or self.env['HOME']}", *command]))

    def start(self, *command, cwd=None, **options):
        self.started.append(psutil.Popen(self._inside(command, cwd), env=self.env, text=True, **options))
        return self.started[-1]

    def serve(self, *command):
        with (self.disk / "server.log").open("a") as log:
            return self.start(*command, stdout=log, stderr=log, stdin=subprocess.DEVNULL)

    def run(self, *command, cwd=None, **options):
        options = {"capture_output": True, "text": True, "timeout": 400} | options
        return subprocess.run(self._inside(command, cwd), env=self.env, **options)

    def ip(self, *lines):
        command = ["nsenter", "--net", "--target", str(self.first.pid), "ip", "-batch", "-"]
        subprocess.run(command, input="\n".join(lines) + "\n", text=True, check=True)

    def processes(self, mark):
        """This machine's processes whose command line holds `mark`."""
        found = []
        for top in [self.first, *self.started]:
            with suppress(psutil.NoSuchProcess):
                for process in top.children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        found += [process] * (mark in " ".join(process.cmdline()))
        return found

    def power_off(self):
        """With the cable pulled first, so that no peer is told."""
        if self.holder.poll() is None:
            with suppress(subprocess.CalledProcessError):
                self.ip("link set eth0 down")
            self.holder.kill()
            for process in [*self.started, self.holder]:
                process.wait()
            self.holder.stdout.close()


class Machines(dict):
    def __enter__(self):
        # A short path, for Ray puts sockets under it.
        self.root = Path(tempfile.mkdtemp(prefix="sc", dir="/tmp"))
        self.disk = self.root / "disk"
        self.disk.mkdir()
        hosts = {"localhost": "127.0.0.1"} | ADDRESSES
        (self.root / "hosts").write_text("".join(f"{address} {name}\n" for name, address in hosts.items()))
        self.env = {name: os.environ[name] for name in ("LANG", "TERM", "SEMCOMP_DATA") if name in os.environ}
        self.env |= _SETTINGS | ENVIRONMENT | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        self.env |= dict.fromkeys(["HOME", "TMPDIR", "RAY_TMPDIR"], str(self.disk))
        for name in ("RAY_AUTH_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "SEMCOMP_API_KEY"):
            self.env[name] = secrets.token_hex(16)
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for machine in reversed(self.values()):
            machine.power_off()
        shutil.rmtree(self.root)

    def _add(self, name):
        machine = self[name] = Machine(name, self.root, self.env)
        if name == "laptop":
            machine.ip("link add eth0 type bridge")
        else:
            port, mac = f"p{machine.first.pid}", "02:00:00:00:00:0" + ADDRESSES[name][-1]
            cable = f"link add {port} type veth peer name eth0 address {mac} netns {machine.first.pid}"
            self["laptop"].ip(cable, f"link set {port} master eth0 up")
        machine.ip(f"addr add {ADDRESSES[name]}/24 dev eth0", "link set eth0 up")
        return machine

    def _start(self):
        laptop = self._add("laptop")
        keys = {"accessKey": self.env["AWS_ACCESS_KEY_ID"], "secretKey": self.env["AWS_SECRET_ACCESS_KEY"]}
        identity = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        (self._add("store").disk / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.start_store()
        self._ray("head", "--head", "--num-cpus=0", f"--dashboard-host={ADDRESSES['head']}")
        self._wait_for(f"import socket; socket.create_connection(('{ADDRESSES['head']}', 8265))")
        self.start_nodes("one", "two")
        self._wait_for(
            "import pyarrow.fs as fs; s3 = fs.FileSystem.from_uri('s3://semcomp?allow_bucket_creation=true')[0]; "
            "s3.create_dir('semcomp'); s3.open_output_stream('semcomp/ready').close()"
        )
        assert laptop.run("ip", "route", "show", "default").stdout == ""

    def _wait_for(self, code):
        until(lambda: time.sleep(0.5) or self["laptop"].run("python", "-c", code).returncode == 0)

    def start_store(self):
        """SeaweedFS's filer connects twice. If the first hangs up after the second has come, the master spins."""
        options = ["-dir=.", f"-ip={ADDRESSES['store']}", "-s3", "-s3.config=s3.json", "-master.telemetry=false"]
        options += ["-volume.max=100", "-master.volumeSizeLimitMB=500"]
        (log := self["store"].disk / "server.log").touch()
        for _ in range(5):
            start = log.stat().st_size
            self.store = self["store"].serve("weed", "server", *options)
            until(lambda start=start: b"Start Seaweed S3 API Server" in log.read_bytes()[start:])
            if re.findall(rb"([+-]) client \.filer@", log.read_bytes()[start:])[-1:] != [b"-"]:
                return
            for server in self["store"].processes("weed"):
                with suppress(psutil.NoSuchProcess):
                    server.kill()
            self.store.wait()
        raise RuntimeError("SeaweedFS started badly five times.")

    def _ray_start(self, name):
        sizes = ["--object-store-memory=200000000", f"--node-ip-address={ADDRESSES[name]}"]
        quiet = ["--disable-usage-stats", "--include-log-monitor=false"]
        return ["env", "PYTHONUNBUFFERED=1", "ray", "start", "--block", *quiet, *sizes]

    def _ray(self, name, *options):
        self._add(name).serve(*self._ray_start(name), *options)

    def start_nodes(self, *names):
        """Worker nodes with one CPU each and empty disks."""
        for name in names:
            self._ray(name, f"--address={ADDRESSES['head']}:6379", "--num-cpus=1")
        for name in names:
            until(lambda log=self[name].disk / "server.log": "Ray runtime started" in log.read_text())


if __name__ == "__main__":
    if lacking := missing():
        sys.exit(f"The test cluster needs {lacking}.")
    with Machines() as machines:
        status = machines["laptop"].start(*sys.argv[1:] or ["bash"], cwd=Path.cwd()).wait()
    sys.exit(status)
