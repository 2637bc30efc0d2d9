"""The RayService's `serveConfigV2`, given to the dashboard as KubeRay's operator gives it."""

import json
import subprocess

import yaml

from cluster.machines import DASHBOARD, until
from support.manifests import SERVICE, SERVICE_HEAD
from support.servers import total

APPLICATIONS = f"{DASHBOARD}/api/serve/applications/"
SLOW_REQUEST = """
import os, requests, time

def body():
    yield b'{"input": '
    print(flush=True)
    # Until the server is stopping, and then for longer than Ray would wait for it.
    while requests.get("http://head:8000/health").ok:
        time.sleep(0.2)
    time.sleep(4)
    yield b'"good"}'

key = {"Authorization": "Bearer " + os.environ["SEMCOMP_API_KEY"]}
print(requests.post("http://head:8000/v1/embeddings", body(), headers=key).status_code)
"""


def http(laptop, method, url, token="SEMCOMP_API_KEY", body=None, times=1):
    return laptop.python(f"""
        import os, requests
        headers = {{"Authorization": "Bearer " + os.environ.get({token!r}, "")}}
        answers = [requests.request({method!r}, {url!r}, json={body!r}, headers=headers) for _ in range({times})]
        [[answer.status_code, answer.text] for answer in answers]""")


def deploy(laptop, config):
    def running():
        ((_, text),) = http(laptop, "GET", APPLICATIONS, "RAY_AUTH_TOKEN")
        state = json.loads(text)
        statuses = [one["status"] for one in [*state["applications"].values(), *state["proxies"].values()]]
        assert "DEPLOY_FAILED" not in statuses, text
        return statuses == ["RUNNING", "HEALTHY", "HEALTHY", "HEALTHY"]

    assert http(laptop, "PUT", APPLICATIONS, "RAY_AUTH_TOKEN", config)[0][0] == 200
    until(running)


def test_it_answers_on_every_node_and_any_node_has_all_the_counts(laptop):
    config = yaml.safe_load(SERVICE["serveConfigV2"])
    expected = laptop.python("semcomp.load('starter').predict(['not bad at all'])[0]['tree']")
    try:
        deploy(laptop, config)
        body = {"model": "starter", "input": "not bad at all"}
        for node in ("head", "one", "two"):
            answers = http(laptop, "POST", f"http://{node}:8000/v1/predict", body=body, times=20)
            assert {json.loads(text)["data"][0]["tree"] for _, text in answers} == {expected}
        assert http(laptop, "POST", "http://one:8000/v1/predict", "ABSENT", body)[0][0] == 401
        for node in ("head", "two"):
            ((_, metrics),) = http(laptop, "GET", f"http://{node}:8000/metrics")
            assert total(metrics, "requests_total", status="200") == 60 and total(metrics, "tokens_total") == 240
            assert total(metrics, "replicas") == 2 and metrics.count("semcomp_tokens_total{") == 2

        (worker,) = SERVICE["rayClusterConfig"]["workerGroupSpecs"]
        for node, template in (("head", SERVICE_HEAD), ("one", worker["template"])):
            (container,) = template["spec"]["containers"]
            ports = {port["name"]: port["containerPort"] for port in container["ports"]}
            for probe in (container[kind]["httpGet"] for kind in ("livenessProbe", "readinessProbe")):
                url = f"http://{node}:{ports.get(probe['port'], probe['port'])}{probe['path']}"
                assert http(laptop, "GET", url, "ABSENT")[0][0] == 200

        # This application has no driver, like one whose driver has died.
        assert laptop.json("stop") == {"stopped": True}
        assert not json.loads(http(laptop, "GET", APPLICATIONS, "RAY_AUTH_TOKEN")[0][1])["applications"]
    finally:
        http(laptop, "DELETE", APPLICATIONS, "RAY_AUTH_TOKEN")


def test_serve_as_a_job_follows_a_model_on_the_store_and_leaves_nothing(laptop, machines, unbroken):
    def width():
        ((status, text),) = http(laptop, "GET", "http://head:8000/v1/models/live")
        return status == 200 and json.loads(text).get("dimensions")

    laptop.python(f"semcomp.load({unbroken['model']!r}).save('s3://semcomp/live')")
    # With more gateways than replicas, the model is a deployment of its own.
    options = ["--host=0.0.0.0", "--set=watch_seconds=1", "--set=gateways=2"]
    job = laptop.submit("serve", "s3://semcomp/live", *options).wait_for('"url"')
    try:
        assert width() == 24
        size = laptop.python("model = semcomp.load('starter')\nmodel.save('s3://semcomp/live')\nmodel.size")
        until(lambda: width() == size)
        (client := laptop.machine.start("python", "-c", SLOW_REQUEST, stdout=subprocess.PIPE)).stdout.readline()
    finally:
        laptop.json("job", "stop", job.log.partition("Submitted ")[2].split()[0])
    job.end()
    assert client.communicate()[0] == "200\n"
    assert not json.loads(http(laptop, "GET", APPLICATIONS, "RAY_AUTH_TOKEN")[0][1])["applications"]
    until(lambda: not any(machine.processes("ServeReplica") for machine in machines.values()), 60)
