"""Serves from the image that build.sh left in FOLDER, with a read-only root: python tests/image/serve.py FOLDER

It needs root, podman and runc. Each container has loopback as its only network, so its client runs inside it.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

DEPLOYMENT = Path(__file__).parents[2] / "k8s/overlays/serve-standalone/deployment.yaml"
(CONTAINER,) = next(yaml.safe_load_all(DEPLOYMENT.read_text()))["spec"]["template"]["spec"]["containers"]
MOUNTS = [mount["mountPath"] for mount in CONTAINER["volumeMounts"]]
LIMITS = ["--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096"]
"""podman's own may be above what the host allows."""
CONFINED = ["--read-only", "--read-only-tmpfs=false", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
CONFINED += ["--network=none", *LIMITS, "--shm-size=512m", "--env=SEMCOMP_API_KEY=key"]
WORDNET = "from semcomp.lexical.wordnet import *; print(WordNet(find_wordnet()).irregular('n')['geese'][0])"


def podman(*arguments, check=True):
    own = ["podman", f"--root={sys.argv[1]}/storage", f"--runroot={sys.argv[1]}/run", "--events-backend=none"]
    done = subprocess.run([*own, "--runtime=runc", *arguments], capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr
    return done


def serve(title, command, volumes):
    """`volumes` are the only folders that can be written. Gives the number of compiled kernels in them."""
    began, mounts = time.monotonic(), [f"--volume={folder}:{place}" for place, folder in volumes.items()]
    container = podman("run", "--detach", *CONFINED, *mounts, "localhost/semcomp:cpu", *command).stdout.strip()

    def inside(*arguments, check=True):
        return podman("exec", container, *arguments, check=check)

    def ask(route, *options, check=True):
        return inside("wget", "-nv", "-O-", "--tries=1", *options, f"http://127.0.0.1:8000{route}", check=check)

    def post(route, texts):
        headers = "--header=Authorization: Bearer key", "--header=Content-Type: application/json"
        return json.loads(ask(route, *headers, f"--post-data={json.dumps({'input': texts})}").stdout)["data"]

    try:
        while ask("/health", check=False).returncode:
            alive = podman("inspect", "--format={{.State.Running}}", container).stdout.strip() == "true"
            assert alive and time.monotonic() < began + 300, podman("logs", container).stderr
            time.sleep(1)
        ready = time.monotonic()
        labels = [one["label"] for one in post("/v1/predict", ["A wonderful, funny film.", "A dull, stupid mess."])]
        answered = time.monotonic()
        assert "positive" in labels[0] and "negative" in labels[1], labels
        (vector,) = (one["embedding"] for one in post("/v1/embeddings", ["Not bad at all."]))
        assert abs(sum(number**2 for number in vector) - 1) < 1e-4
        assert inside("stat", "--format=%u", "/proc/1").stdout == "1000\n"
        assert "Read-only file system" in inside("touch", "/var/tmp/file", check=False).stderr
        assert inside("python", "-c", WORDNET).stdout == "goose\n"
        podman("stop", "--time=60", container)
        assert podman("inspect", "--format={{.State.ExitCode}}", container).stdout == "0\n"
    finally:
        podman("rm", "--force", "--time=0", container)
    kernels = {place: len([*Path(folder).rglob("*.nbc")]) for place, folder in volumes.items()}
    print(f"{title}: healthy in {ready - began:.0f} s, first answer in {answered - ready:.1f} s, kernels {kernels}")
    assert sum(kernels.values()), "numba kept no kernel."
    return sum(kernels.values())


def empty(scratch, places):
    """As Kubernetes makes an emptyDir: root's, and open to all."""
    volumes = {place: Path(tempfile.mkdtemp(dir=scratch)) for place in places}
    for folder in volumes.values():
        folder.chmod(0o777)
    return volumes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as scratch:
        compiled = serve("The Deployment", CONTAINER["command"], volumes := empty(scratch, MOUNTS))
        assert serve("The same, restarted", CONTAINER["command"], volumes) == compiled
        serve("Standalone, with /tmp alone", CONTAINER["command"], empty(scratch, ["/tmp"]))
        serve("The image's own command, on Ray, with /tmp alone", [], empty(scratch, ["/tmp"]))
