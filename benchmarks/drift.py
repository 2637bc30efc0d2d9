"""Whether the alert for drift tells a classifier's own kind of traffic from others. It needs `prometheus`.

python benchmarks/drift.py [TEXTS]

`table/classify` learns from Banking77's training rows but 1,000. One server has it under a name for each kind of
traffic, and Prometheus gives the ratios of k8s/monitoring/alerts.yaml. The alert fires above 1.
"""

import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
import requests
import yaml

from labelled_sets import DATA, banking77
from semcomp_platform import run

RULES = Path(__file__).parents[1] / "k8s/monitoring/alerts.yaml"


@contextmanager
def running(*command: object) -> Iterator[Any]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.stdout
        finally:
            process.kill()


def traffic(fresh: pd.DataFrame) -> dict[str, pd.Series]:
    other = pd.read_csv(next(DATA.glob("hwu64/train.csv*")))["text"].sample(len(fresh), random_state=0)
    return {
        "banking": fresh["text"],
        "cards-alone": fresh["text"][fresh["label"].str.contains("card")],
        "hwu64": other,
        "a-third-hwu64": pd.concat([fresh["text"][: 2 * len(fresh) // 3], other[: len(fresh) // 3]]),
        "german": pd.read_csv(next(DATA.glob("sib200/deu_Latn/train.csv*")))["text"],
    }


def query(port: int, expression: str) -> list[dict[str, Any]]:
    """Waits until it has a result."""
    for _ in range(100):
        with suppress(requests.RequestException):
            response = requests.get(f"http://127.0.0.1:{port}/api/v1/query", {"query": expression}, timeout=10)
            if result := response.json()["data"]["result"]:
                return result
        time.sleep(0.5)
    raise TimeoutError(expression)


def main(folder: Path, most: int) -> None:
    rows = banking77()["train"].sample(frac=1, random_state=0)
    run("table/classify", folder / "run", source=rows[1000:], preset="quick", no_test=True, progress=False)
    sent = {name: texts.sample(frac=1, random_state=0)[:most].tolist() for name, texts in traffic(rows[:1000]).items()}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    models = (f"{name}={folder}/run" for name in sent)
    with running(sys.executable, "-m", "semcomp_jobs", "serve", *models, "--standalone", "--port=0", "--json") as said:
        url = json.loads(said.readline())["url"]
        job = {"job_name": "semcomp", "static_configs": [{"targets": [url.removeprefix("http://")]}]}
        often = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        (folder / "rules").write_text(yaml.safe_dump(yaml.safe_load(RULES.read_text())["spec"]))
        (folder / "config").write_text(json.dumps({"global": often, "rule_files": ["rules"], "scrape_configs": [job]}))
        options = f"--config.file={folder}/config", f"--storage.tsdb.path={folder}/data"
        with running("prometheus", *options, f"--web.listen-address=127.0.0.1:{port}"):
            query(port, "semcomp_predictions_total")
            for name, texts in sent.items():
                for start in range(0, len(texts), 100):
                    body = {"model": name, "input": texts[start : start + 100]}
                    requests.post(f"{url}/v1/predict", json=body, timeout=60).raise_for_status()
            time.sleep(5)
            ratios, alerts = query(port, "semcomp:drift:ratio"), query(port, "ALERTS")
    for name, texts in sent.items():
        found = {one["metric"]["signal"]: float(one["value"][1]) for one in ratios if one["metric"]["model"] == name}
        raised = [one["metric"]["signal"] for one in alerts if one["metric"].get("model") == name]
        print(json.dumps({"traffic": name, "texts": len(texts), "ratios": found, "alerts": raised}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 1000)
