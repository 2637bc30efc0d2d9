"""What `/metrics` says of a classifier's answers, and the alert for drift."""

import asyncio
import json
import subprocess
from collections import Counter
from contextlib import contextmanager

import httpx
import numpy as np
import pytest
import requests
import yaml
from prometheus_client import start_http_server
from prometheus_client.parser import text_string_to_metric_families

import semcomp
from semcomp.inference.monitoring import PredictionCounts
from semcomp_platform import run
from semcomp_serving.batching.replica import Replica
from semcomp_serving.config import ServerConfig
from semcomp_serving.http.handler import Handler
from semcomp_serving.http.routes import make_app
from semcomp_serving.metrics import Metrics, Scrape
from semcomp_serving.monitoring import LONGEST_LABEL, MOST_LABELS, OTHER
from support.manifests import K8S
from support.needs import eventually, free_port, needs, running
from support.servers import total

RUSSIAN = "Это самый плохой фильм на свете"
[DRIFT] = yaml.safe_load((K8S / "monitoring/alerts.yaml").read_text())["spec"]["groups"][1:]


def samples(text):
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def by_label(text, name):
    return {one.labels["label"]: one.value for one in samples(text) if one.name == f"semcomp_{name}"}


def scraped(metrics):
    return Scrape([metrics.families("gateway")], {}, {}).text().decode()


def metrics_of(labels, held_out=None, revision="first", metrics=None):
    """With the counts of what it serves."""
    facts = {"revision": revision, "abilities": ["labels"], "labels": labels}
    metrics = metrics or Metrics()
    metrics.classifiers.follow("m", facts | {"held_out": held_out and json.loads(json.dumps(held_out.stored()))})
    return metrics, metrics.classifiers.of("m", revision).served


@contextmanager
def served(path):
    """A function that posts to `/v1/predict`, and gives the answers and the metrics."""
    config = ServerConfig(models=[{"name": "m", "path": str(path)}])

    async def made():
        return Handler(config, {"m": replica}, None, "127.0.0.1")

    def ask(texts, **body):
        response = runner.run(client.post("/v1/predict", json={"input": texts, **body}))
        return response.json()["data"], scraped(handler.metrics)

    with asyncio.Runner() as runner:
        replica = Replica(config.models[0], config.limits)
        handler = runner.run(made())
        client = httpx.AsyncClient(transport=httpx.ASGITransport(make_app(handler, None)), base_url="http://localhost")
        yield ask


def test_a_model_with_no_held_out_counts_has_its_answers_counted(server):
    before = server.get("/metrics").text
    answers = server.data("/v1/predict", model="starter", input=["a fine film", "dull and bad", "so good", RUSSIAN])
    server.data("/v1/predict", model="starter", input="a film", threshold=1)
    server.data("/v1/embeddings", model="starter", input="not counted")
    after = server.get("/metrics").text

    def added(name, **labels):
        return total(after, name, model="starter", **labels) - total(before, name, model="starter", **labels)

    assert added("predictions_total") == 5 and added("confidence_count") == 4 and added("labels_total") == 3
    assert added("abstentions_total", kind="threshold") == added("abstentions_total", kind="unreadable") == 1
    for label, count in Counter(answer["label"] for answer in answers[:3]).items():
        assert added("labels_total", label=label) == count
    assert not total(after, "held_out_predictions", model="starter")
    assert "held_out" not in server.get("/v1/models/starter").json()


def test_a_run_stores_what_the_server_counts_on_the_same_rows(tmp_path):
    words = {"good": ["good", "fine", "great"], "bad": ["bad", "awful", "dull"]}
    rows = [(f"{word} thing {n}", label) for label in words for word in words[label] for n in range(9)]
    dev = [("so good", "good"), ("good bad", "bad"), ("dull dull", "bad"), ("awful", "bad"), ("what", "good")]
    source = {name: [{"text": t, "label": c} for t, c in part] for name, part in {"train": rows, "dev": dev}.items()}
    recipe = {"corpus": "table", "words": "none", "encoder": "ngrams", "task": "naive-bayes"}
    with served(run(recipe, tmp_path / "run", source=source, progress=False).folder) as ask:
        answers, text = ask([text for text, _ in dev])
    assert by_label(text, "held_out_labels") == by_label(text, "labels_total") == Counter(a["label"] for a in answers)
    assert total(text, "held_out_predictions") == total(text, "predictions_total") == 5
    for bound in ("0.6", "0.9", "+Inf"):
        expected = sum(max(answer["probabilities"].values()) <= float(bound) for answer in answers)
        assert total(text, "held_out_confidence_bucket", le=bound) == total(text, "confidence_bucket", le=bound)
        assert total(text, "confidence_bucket", le=bound) == expected
    assert total(text, "held_out_confidence_sum") == pytest.approx(total(text, "confidence_sum"), abs=0.01)


def test_a_model_that_learns_by_gradient_has_its_held_out_counts(trained):
    about = semcomp.load(trained).about
    held = PredictionCounts.restored(about["held_out"])
    assert held.rows == held.labels.total() == sum(held.confidence) == about["metrics"]["dev"]["count"]


def test_a_stored_threshold_leaves_held_out_rows_with_no_label():
    outcomes = {"chosen": np.array([0, 1, 1]), "confidence": np.array([0.55, 0.85, 1.0], np.float32)}
    held = PredictionCounts.of_outcomes(outcomes, ["a", "b"], 0.8)
    assert (+held.labels, held.abstentions["threshold"], sum(held.confidence)) == ({"b": 2}, 1, 3)
    assert not PredictionCounts.of_outcomes({"right": np.ones(3)}, ["a", "b"], None).rows


def test_a_thousand_labels_have_a_bounded_number_of_series_and_none_is_lost():
    names = [f"label {number}" for number in range(1000)]
    outcomes = {"chosen": np.array([*range(1000), 999, 999]), "confidence": np.ones(1002)}
    metrics, counts = metrics_of(names, PredictionCounts.of_outcomes(outcomes, names, None))
    series = len(samples(scraped(metrics)))
    counts.add([{"label": name, "probabilities": {name: 0.5}} for name in names])
    text = scraped(metrics)
    assert len(samples(text)) == series < 250
    given, held = by_label(text, "labels_total"), by_label(text, "held_out_labels")
    assert given.keys() == held.keys() and (given["label 999"], held["label 999"]) == (1, 3)
    assert given[OTHER] == 1000 - MOST_LABELS and sum(held.values()) == 1002


def test_labels_names_stay_text():
    names = ['a"} 7\nsemcomp_model_up{model="x', "back\\slash\\", "{{ $x }}", "日本語", OTHER, "x" * 9999, "x" * 999]
    metrics, counts = metrics_of(names)
    counts.add([{"label": name} for name in names])
    text = scraped(metrics)
    assert by_label(text, "labels_total") == dict.fromkeys(names[:5], 1) | {"x" * LONGEST_LABEL: 2}
    assert not total(text, "model_up")


def test_each_of_several_labels_counts():
    outcomes = {"chosen_sets": np.array([[1, 1], [0, 1], [0, 0]], bool), "top_probability": np.array([0.9, 0.7, 0.2])}
    metrics, counts = metrics_of(["a", "b"], PredictionCounts.of_outcomes(outcomes, ["a", "b"], None))
    counts.add([{"labels": one, "probabilities": {"a": 0.1, "b": 0.6}} for one in (["a", "b"], ["b"], [])])
    counts.add([{"labels": [], "reason": "another script"}])
    text = scraped(metrics)
    assert by_label(text, "labels_total") == by_label(text, "held_out_labels") == {"a": 1, "b": 2}
    assert total(text, "abstentions_total", kind="threshold") == total(text, "held_out_abstentions") == 1
    assert (total(text, "predictions_total"), total(text, "confidence_count")) == (4, 3)


def test_a_number_counts_in_its_held_out_decile():
    metrics, counts = metrics_of([], PredictionCounts.of_outcomes({"chosen_value": np.arange(101.0)}, [], None))
    counts.add([{"score": score} for score in (-5.0, 10.0, 10.5, 1e9)] + [{"score": None, "reason": "another script"}])
    given = by_label(text := scraped(metrics), "labels_total")
    assert +Counter(given) == {"(-inf, 10]": 2, "(10, 20]": 1, "(90, inf]": 1} and len(given) == 10
    assert sorted(by_label(text, "held_out_labels").values()) == [10] * 9 + [11]
    assert total(text, "abstentions_total") == 1 and not total(text, "confidence_count")


def test_a_new_revision_takes_the_place_of_the_old_ones_series():
    metrics, counts = metrics_of(["old"])
    counts.add([{"label": "old"}])
    assert by_label(scraped(metrics_of(["old"], metrics=metrics)[0]), "labels_total") == {"old": 1}
    assert by_label(scraped(metrics_of(["new"], None, "second", metrics)[0]), "labels_total") == {"new": 0}


def answers(rows, labels=(1, 1), confidence=0.93, unreadable=0.0, declined=0.0, seed=0):
    """Drawn at random, with `labels` as the labels' weights."""
    chance = np.random.default_rng(seed)
    drawn = chance.choice(len(labels), rows, p=np.divide(labels, sum(labels)))
    kinds = chance.choice(3, rows, p=[1 - unreadable - declined, unreadable, declined])
    sure, counts = chance.beta(9 * confidence, 9 * (1 - confidence), rows), PredictionCounts()
    for label, kind, highest in zip(map(str, drawn), kinds, sure, strict=True):
        prediction = {"label": None if kind else label, "probabilities": {label: float(highest)}}
        counts.add([prediction | ({"reason": "another script"} if kind == 1 else {})])
    return counts


def drift_case(signals, traffic, held_out, labels=2):
    """Each hour's answers are `traffic`, shared between two gateways."""
    metrics, counts = metrics_of(list(map(str, range(labels))), held_out)
    vars(counts).update(vars(traffic))
    series = []
    for gateway in "ab":
        for one in (sample for family in metrics.families(gateway) for sample in family.samples):
            name = one.name + "{" + ",".join(f'{key}="{value}"' for key, value in one.labels.items()) + "}"
            values = f"{one.value}+0x16" if "held_out" in name else f"0+{one.value / 24:f}x16"
            series.append({"series": name, "values": values})
    fired = [{"labels": f'{{model="m",signal="{signal}"}}', "value": 1} for signal in signals]
    query = 'count by (model, signal) (ALERTS{alertstate="firing"})'
    checks = [{"expr": query, "eval_time": "80m", "exp_samples": fired}]
    return {"interval": "5m", "input_series": series, "promql_expr_test": checks}


@needs("promtool")
def test_the_alert_fires_on_each_kind_of_drift_and_not_on_chance(tmp_path):
    held, many = answers(1000, seed=1), [1] * 77
    cases = [
        drift_case([], answers(1000), held),
        drift_case(["labels"], answers(1000, labels=(4, 1)), held),
        drift_case(["confidence"], answers(1000, confidence=0.8), held),
        drift_case(["abstentions"], answers(1000, unreadable=0.2), held),
        drift_case([], answers(1000, confidence=0.99), held),
        drift_case([], answers(1000, declined=0.5), held),
        drift_case([], answers(60, labels=(1, 0), confidence=0.5, unreadable=0.5), held),
        drift_case([], answers(1000, labels=(1, 0), confidence=0.5, unreadable=0.5), None),
        drift_case([], answers(120, many), answers(40, many, seed=1), 77),
        drift_case(["labels"], answers(1000, [70, *many[1:]]), answers(1000, many, seed=1), 77),
    ]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [DRIFT]}))
    tests = {"rule_files": ["rules.yaml"], "evaluation_interval": "5m", "tests": cases}
    (tmp_path / "tests.yaml").write_text(json.dumps(tests))
    result = subprocess.run(["promtool", "test", "rules", "tests.yaml"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@needs("prometheus")
@pytest.mark.slow
def test_prometheus_raises_the_alert_from_the_series_that_it_scrapes(tmp_path):
    names, port = ["0", "1", 'a"} 7\nb\\'], free_port()
    metrics, counts = metrics_of(names, answers(1000))
    server, _ = start_http_server(0, "127.0.0.1", metrics.registry)
    job = {"job_name": "semcomp", "static_configs": [{"targets": [f"127.0.0.1:{server.server_port}"]}]}
    often = {"scrape_interval": "200ms", "evaluation_interval": "200ms"}
    (tmp_path / "rules").write_text(yaml.safe_dump({"groups": [DRIFT]}))
    (tmp_path / "config").write_text(json.dumps({"global": often, "rule_files": ["rules"], "scrape_configs": [job]}))

    def found(expression, label):
        try:
            response = requests.get(f"http://127.0.0.1:{port}/api/v1/query", {"query": expression}, timeout=10)
        except requests.ConnectionError:
            return set()
        return {one["metric"][label] for one in response.json()["data"]["result"]} if response.ok else set()

    options = [f"--config.file={tmp_path}/config", f"--storage.tsdb.path={tmp_path}/data"]
    with running(tmp_path / "log", "prometheus", *options, f"--web.listen-address=127.0.0.1:{port}"):
        eventually(lambda: found("semcomp_labels_total", "label") == set(names))
        counts.add([{"label": names[2], "probabilities": {names[2]: 0.4}}, {"label": None, "reason": "script"}] * 200)
        eventually(lambda: found("ALERTS", "signal") == {"labels", "confidence", "abstentions"})
    server.shutdown()
    server.server_close()
