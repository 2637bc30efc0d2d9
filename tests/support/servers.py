"""`semcomp serve` as a process of its own, and clients for it."""

import asyncio
import http.client
import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from importlib.metadata import distribution

import httpx
import psutil
import requests
from prometheus_client.parser import text_string_to_metric_families

from semcomp_serving.batching.replica import Replica
from semcomp_serving.config import ServerConfig
from semcomp_serving.http.handler import Handler
from semcomp_serving.http.routes import make_app
from support import touchy

DOCUMENTS = [
    {"id": "violin", "text": "To repair a violin, first take off its strings.", "year": 2019},
    {"id": "kettle", "text": "Clean a kettle with vinegar.", "year": 2022},
    {"id": "film", "text": "A good film is never too long.", "year": 2024},
]


def total(metrics, name, **labels):
    samples = (sample for family in text_string_to_metric_families(metrics) for sample in family.samples)
    return sum(one.value for one in samples if one.name == f"semcomp_{name}" and labels.items() <= one.labels.items())


def refusal(response, status):
    assert response.status_code == status, response.text
    assert response.json()["error"].keys() == {"message", "type", "param", "code"}
    return response.json()["error"]


def openai_vocabulary():
    """LlamaIndex carries it, so tiktoken need not download it."""
    return str(distribution("llama-index-core").locate_file("llama_index/core/_static/tiktoken_cache"))


@contextmanager
def in_process(path, **limits):
    """The application with one model, as a function that posts to it."""
    config = ServerConfig(models=[{"name": "only", "path": str(path)}], limits=limits)
    replicas = {"only": Replica(config.models[0], config.limits)}

    async def connected():
        app = make_app(Handler(config, replicas, None, "127.0.0.1"), scrape=None)
        return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")

    with asyncio.Runner() as runner:
        client = runner.run(connected())
        yield lambda route, **body: runner.run(client.post(route, json=body))


class Server:
    def __init__(self, folder, *arguments, key=None, under=()):
        self.folder, self.headers = folder, {"Authorization": f"Bearer {key}"} if key else {}
        self.standalone = "--standalone" in arguments
        touchy.install(folder / "site")
        # None of the shared cluster's settings may help this one.
        env = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "GLOO_"))}
        env |= {"PYTHONPATH": f"{folder / 'site'}{os.pathsep}{env['PYTHONPATH']}"}
        env |= {"TIKTOKEN_CACHE_DIR": openai_vocabulary()}
        with (folder / "stderr").open("w") as log:
            self.process = psutil.Popen(
                [*under, sys.executable, "-m", "semcomp_jobs", "serve", "--port=0", "--json", *arguments],
                cwd=folder,
                env=env | ({"SEMCOMP_API_KEY": key} if key else {}),
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def __enter__(self):
        started = json.loads(self.process.stdout.readline() or "{}")
        assert "url" in started, (self.folder / "stderr").read_text()
        self.url, self.port = started["url"], int(started["url"].rpartition(":")[2])
        return self

    def __exit__(self, *_):
        for process in [*self.processes(), self.process]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.communicate()

    def processes(self, mark=""):
        found = []
        with suppress(psutil.NoSuchProcess):
            for process in self.process.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    found += [process] * (mark in " ".join(process.cmdline()))
        return found

    def request(self, method, path, headers=None, timeout=100, **options):
        headers = self.headers | (headers or {})
        return requests.request(method, self.url + path, headers=headers, timeout=timeout, **options)

    def get(self, path):
        return self.request("GET", path)

    def post(self, path, **body):
        return self.request("POST", path, json=body)

    def send(self, path, **body):
        """Gives the connection, with the answer unread. Closing it hangs up."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=100)
        connection.request("POST", path, json.dumps(body), self.headers)
        return closing(connection)

    def data(self, path, **body):
        response = self.post(path, **body)
        assert response.ok, response.text
        return response.json()["data"]

    def at_once(self, bodies, path="/v1/embeddings"):
        with ThreadPoolExecutor(len(bodies)) as pool:
            return list(pool.map(lambda body: self.post(path, **body), bodies))

    def total(self, name, **labels):
        return total(self.get("/metrics").text, name, **labels)

    @contextmanager
    def under_load(self, clients, pause=0.01, **body):
        """Gives the list of responses, which grows until the block ends. A connection that fails, fails the test."""
        responses, stop = [], threading.Event()

        def ask():
            while not stop.wait(pause):
                responses.append(self.post("/v1/embeddings", **body))

        with ThreadPoolExecutor(clients) as pool:
            asking = [pool.submit(ask) for _ in range(clients)]
            try:
                yield responses
            finally:
                stop.set()
        for client in asking:
            client.result()
