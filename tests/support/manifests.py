"""What the tests read from `k8s/`."""

from pathlib import Path

import yaml

K8S = Path(__file__).parents[2] / "k8s"
SERVICE = yaml.safe_load((K8S / "overlays/serve/service.yaml").read_text())["spec"]
SERVICE_HEAD = SERVICE["rayClusterConfig"]["headGroupSpec"]["template"]
SERVICE_VARIABLES = {
    one["name"]: one["value"] for one in SERVICE_HEAD["spec"]["containers"][0]["env"] if "value" in one
}
