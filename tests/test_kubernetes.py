"""The manifests, before a real API server, and the alerts and the dashboard, before promtool."""

import gzip
import json
import re
import shlex
import shutil
import subprocess

import pytest
import ray
import typer
import yaml

from semcomp_jobs.cli import app
from semcomp_platform import load_recipe
from semcomp_serving.app import ENVIRONMENT, proxy_seconds
from semcomp_serving.config import Limits
from semcomp_serving.metrics import Metrics, Scrape
from support.guides import examples
from support.manifests import K8S, SERVICE, SERVICE_HEAD, SERVICE_VARIABLES
from support.needs import eventually, free_port, needs, running
from support.samples import SHARED_DATA

STANDALONE = ["search", "serve-standalone"]
ON_RAY = sorted({folder.name for folder in (K8S / "overlays").iterdir()} - {*STANDALONE})
every_overlay = pytest.mark.parametrize("name", ON_RAY)
needs_api = needs("etcd", "kube-apiserver", "kubectl", "openssl")
RULES = yaml.safe_load((K8S / "monitoring/alerts.yaml").read_text())["spec"]
PANELS = json.loads((K8S / "monitoring/dashboard.json").read_text())["panels"]
QUERIES = [target["expr"].replace("$__rate_interval", "1m") for panel in PANELS for target in panel["targets"]]


def built(folder):
    return list(yaml.safe_load_all(subprocess.check_output(["kubectl", "kustomize", K8S / folder])))


def monitors():
    """That of the RayService, and that of the standalone Deployments."""
    return [resource["spec"] for resource in built("monitoring") if resource["kind"] == "PodMonitor"]


def parameters(words):
    _, command, *arguments = words
    return typer.main.get_command(app).commands[command].make_context(command, arguments).params


def cluster_of(resource):
    spec = resource["spec"]
    return spec.get("rayClusterConfig") or spec.get("rayClusterSpec") or spec


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    """Runs kubectl against an API server with KubeRay's definitions."""
    if not (definitions := sorted((SHARED_DATA / "kuberay-crds").glob("*.gz"))):
        pytest.skip("needs KubeRay's CRDs in $SEMCOMP_DATA/kuberay-crds")
    folder, store, port = tmp_path_factory.mktemp("api"), f"http://127.0.0.1:{free_port()}", free_port()
    subprocess.run(["openssl", "genrsa", "-out", folder / "key", "2048"], check=True, capture_output=True)
    (folder / "tokens").write_text("token,test,1,system:masters\n")
    (folder / "config").touch()
    etcd = [f"--data-dir={folder}/etcd", f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    etcd += [f"--listen-peer-urls=http://127.0.0.1:{free_port()}"]
    api = [f"--etcd-servers={store}", f"--cert-dir={folder}", f"--token-auth-file={folder}/tokens"]
    api += [f"--secure-port={port}", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"]
    api += [f"--service-account-{name}-file={folder}/key" for name in ("key", "signing-key")]
    api += ["--service-account-issuer=https://127.0.0.1", "--endpoint-reconciler-type=none"]
    api += ["--disable-admission-plugins=ServiceAccount"]

    def kubectl(*arguments, given=""):
        own = [f"--server=https://127.0.0.1:{port}", "--token=token", f"--certificate-authority={folder}/apiserver.crt"]
        own += [f"--kubeconfig={folder}/config", f"--cache-dir={folder}/cache"]
        return subprocess.run(["kubectl", *own, *arguments], input=given, capture_output=True, text=True)

    with running(folder / "etcd.log", "etcd", *etcd), running(folder / "api.log", "kube-apiserver", *api):
        eventually(lambda: kubectl("get", "--raw=/readyz").returncode == 0)
        for file in definitions:
            kubectl("create", "--filename=-", given=gzip.decompress(file.read_bytes()).decode()).check_returncode()
        # `wait` can fail at once on a definition that is too new to have a status.
        eventually(lambda: kubectl("wait", "--for=condition=Established", "crd", "--all").returncode == 0)
        kubectl("apply", "--server-side", f"--kustomize={K8S}/base").check_returncode()
        yield kubectl


@pytest.fixture
def accepts(kubectl):
    """Asks the API server about some resources, and gives its complaints."""

    def complaints(resources):
        strictly = ["apply", "--server-side", "--dry-run=server", "--validate=strict", "--filename=-"]
        result = kubectl(*strictly, given=yaml.safe_dump_all(resources))
        assert result.stderr or result.stdout.count("(server dry run)") == len(resources)
        return result.stderr

    return complaints


@needs_api
@pytest.mark.slow
def test_an_api_server_accepts_the_guides_commands(kubectl, monkeypatch):
    monkeypatch.chdir(K8S.parent)
    lines = "".join(examples("kubernetes", "sh")).replace("\\\n", " ").splitlines()
    assert lines
    for program, *arguments in map(shlex.split, lines):
        result = kubectl(*arguments, "--dry-run=server")
        assert program == "kubectl" and result.returncode == 0, result.stderr
    (container,) = map(yaml.safe_load, examples("kubernetes", "yaml"))
    assert parameters(container["command"])["standalone"]


@needs_api
@every_overlay
@pytest.mark.slow
def test_an_api_server_accepts_the_overlay_and_its_pods(accepts, name):
    resources = built(f"overlays/{name}")
    assert accepts(resources) == ""
    (own,) = [resource for resource in resources if resource["apiVersion"] == "ray.io/v1"]
    spec = cluster_of(own)
    # A custom resource's schema does not check a pod as the API server does.
    for group in [spec["headGroupSpec"], *spec["workerGroupSpecs"]]:
        metadata = group["template"]["metadata"] | {"name": "pod", "namespace": "semcomp"}
        assert (
            accepts([{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": group["template"]["spec"]}])
            == ""
        )
    spec["headGroupSpec"]["rayStartParam"] = {}
    assert "rayStartParam" in accepts([own])


@needs("kubectl")
@every_overlay
def test_what_no_schema_checks(name):
    resources = {resource["kind"]: resource for resource in built(f"overlays/{name}")}
    (own,) = [resources[kind] for kind in resources if kind.startswith("Ray")]
    spec, guarded = cluster_of(own), resources["NetworkPolicy"]["spec"]["podSelector"]["matchLabels"]
    assert spec["rayVersion"].split(".")[:2] == ray.__version__.split(".")[:2]
    assert not spec.get("enableInTreeAutoscaling") or spec["autoscalerOptions"]["version"] == "v2"
    for group in spec["workerGroupSpecs"]:
        assert group["minReplicas"] <= group["replicas"] <= group["maxReplicas"]
    for group in [spec["headGroupSpec"], *spec["workerGroupSpecs"]]:
        assert guarded.items() <= group["template"]["metadata"]["labels"].items()
    if own["kind"] == "RayJob":
        asked = parameters(words := shlex.split(own["spec"]["entrypoint"]))
        if words[1] != "embed":
            assert asked["resume"] and load_recipe(asked["recipe"], asked["settings"] or (), preset=asked["preset"])
        if asked["gpus_per_worker"]:
            (group,) = spec["workerGroupSpecs"]
            (container,) = group["template"]["spec"]["containers"]
            assert container["image"] == "semcomp:cuda"
            assert (
                group["minReplicas"] * int(container["resources"]["limits"]["nvidia.com/gpu"]) >= asked["workers"] > 1
            )


@needs("kubectl")
@pytest.mark.parametrize("name", [*ON_RAY, *STANDALONE])
def test_naming_a_registry_keeps_each_images_tag(name, tmp_path):
    def images(folder):
        return re.findall(r"image: (\S+)", yaml.safe_dump_all(built(folder)))

    file = shutil.copytree(K8S, tmp_path / "k8s") / "overlays" / name / "kustomization.yaml"
    # This is what `kustomize edit set image` writes.
    named = {"images": [{"name": "semcomp", "newName": "example.com/semcomp"}]}
    file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | named))
    assert images(file.parent) == [f"example.com/{image}" for image in images(f"overlays/{name}")] != []


@needs("kubectl")
def test_the_monitors_and_rules_bear_the_label_that_prometheus_selects():
    own = [resource for resource in built("monitoring") if resource["apiVersion"].startswith("monitoring.")]
    assert [resource["metadata"]["labels"]["release"] for resource in own] == ["kube-prometheus-stack"] * 3


def test_the_service_has_the_variables_of_semcomp_serve():
    assert SERVICE_VARIABLES == ENVIRONMENT
    assert yaml.safe_load(SERVICE["serveConfigV2"])["http_options"]["request_timeout_s"] == proxy_seconds(Limits())


@needs_api
@pytest.mark.slow
@pytest.mark.parametrize("name", STANDALONE)
def test_the_standalone_deployment_is_accepted_guarded_and_reached(accepts, name):
    resources = {resource["kind"]: resource for resource in built(f"overlays/{name}")}
    assert accepts(list(resources.values())) == ""
    template = resources["Deployment"]["spec"]["template"]
    policy, service = (resources[kind]["spec"] for kind in ("NetworkPolicy", "Service"))
    labels, (scraped,) = template["metadata"]["labels"], monitors()[1]["selector"]["matchExpressions"]
    for selector in (policy["podSelector"]["matchLabels"], service["selector"]):
        assert selector.items() <= labels.items()
    assert labels[scraped["key"]] == name and name in scraped["values"]
    (container,) = template["spec"]["containers"]
    asked = parameters(container["command"])
    assert asked["standalone"] and container["ports"] == [{"name": "serve", "containerPort": asked["port"]}]


@needs("kubectl")
def test_the_scheduled_job_writes_the_index_that_is_served():
    resources = {resource["kind"]: resource for resource in built("overlays/search")}
    job, places = resources["CronJob"]["spec"], resources["ConfigMap"]
    writer, reader = job["jobTemplate"]["spec"]["template"], resources["Deployment"]["spec"]["template"]

    def asked(template):
        (container,) = template["spec"]["containers"]
        assert {"configMapRef": {"name": places["metadata"]["name"]}} in container["envFrom"]
        assert {"secretRef": {"name": "semcomp-store"}} in container["envFrom"]
        return parameters(
            [re.sub(r"\$\((\w+)\)", lambda name: places["data"][name[1]], word) for word in container["command"]]
        )

    assert [*asked(reader)["models"]] == [asked(writer)["out"]] == ["s3://my-bucket/index"]
    labels = writer["metadata"]["labels"].items()
    assert resources["NetworkPolicy"]["spec"]["podSelector"]["matchLabels"].items() <= labels
    assert job["concurrencyPolicy"] == "Forbid" and not resources["Service"]["spec"]["selector"].items() <= labels


@needs("kubectl")
def test_the_pod_monitor_finds_the_head():
    monitor, _ = monitors()
    labels = SERVICE_HEAD["metadata"]["labels"] | {"ray.io/node-type": "head"}
    assert monitor["selector"]["matchLabels"].items() <= labels.items()
    ports = {port["name"]: port["containerPort"] for port in SERVICE_HEAD["spec"]["containers"][0]["ports"]}
    assert ports[monitor["podMetricsEndpoints"][0]["port"]] == 8000


def test_the_alerts_and_the_dashboard_use_series_that_exist():
    endings = {"counter": "_total", "histogram": "_bucket", "gauge": ""}
    exported = {one.name + endings[one.type] for one in Scrape([Metrics().families("")], {}, {}).collect()}
    assert set(re.findall(r"semcomp_\w+", json.dumps([RULES, QUERIES]))) == exported


@needs("promtool")
def test_promtool_passes_the_rules_and_each_fires_when_it_should(tmp_path):
    panels = {"name": "panels", "rules": [{"record": f"panel:{i}", "expr": expr} for i, expr in enumerate(QUERIES)]}
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [*RULES["groups"], panels]}))
    well = {
        'semcomp_model_up{model="m"}': "1+0x20",
        'semcomp_requests_total{model="m",status="200"}': "0+1000x20",
        'semcomp_requests_total{model="m",status="503"}': "0+1x20",
        'semcomp_errors_total{model="m",code="queue_full"}': "5+0x20",
        'semcomp_request_seconds_bucket{model="m",le="1.0"}': "0+1000x20",
        'semcomp_request_seconds_bucket{model="m",le="2.5"}': "0+1000x20",
        'semcomp_request_seconds_bucket{model="m",le="+Inf"}': "0+1000x20",
    }
    up, _, failed, full, quick, *_ = well
    troubles = {None: {}, "Missing": {up: "1 stale"}, "ModelDown": {up: "0+0x20"}, "Failing": {failed: "0+50x20"}}
    troubles |= {"QueueFull": {full: "0+1x20"}, "Slow": {quick: "0+900x20"}}
    assert [rule["alert"] for rule in RULES["groups"][0]["rules"]] == [f"Semcomp{name}" for name in troubles if name]
    tests = [
        {
            "interval": "1m",
            "input_series": [{"series": series, "values": values} for series, values in (well | change).items()],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "20m",
                    "exp_samples": [{"labels": f'{{alertname="Semcomp{name}"}}', "value": 1}] * bool(name),
                }
            ],
        }
        for name, change in troubles.items()
    ]
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": tests}))
    for arguments in (["check", "rules", "rules.yaml"], ["test", "rules", "tests.yaml"]):
        result = subprocess.run(["promtool", *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
