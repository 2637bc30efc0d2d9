"""A model of each family, through `embed` and `serve`."""

import numpy as np
import pyarrow.parquet as pq
import pytest

from support.samples import tiny_model
from support.servers import Server, refusal

TEXTS = ["The film is not good.", "dull"]
ENCODERS = ["sst/rntn", "sst/gru", "sst/dcnn", "sst/rl-spinn"]


@pytest.fixture(scope="module")
def models(cluster, tmp_path_factory):
    """Each recipe's folder, and its model."""
    folders = {name: tmp_path_factory.mktemp("family") for name in [*ENCODERS, "sst/svm"]}
    return {name: (folder / "start", tiny_model(cluster, name, folder)[1]) for name, folder in folders.items()}


@pytest.fixture(scope="module")
def family_server(models, tmp_path_factory):
    named = [f"{name}={folder}" for name, (folder, _) in models.items()]
    with Server(tmp_path_factory.mktemp("families"), *named, "--set=cpus=0.1", "--set=max_replicas=1") as started:
        yield started


@pytest.mark.parametrize("name", ENCODERS)
def test_embed(cli, models, name, tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    cli.json("embed", models[name][0], tmp_path / "texts.txt", tmp_path / "out")
    found = pq.read_table(tmp_path / "out")["embedding"].to_pylist()
    np.testing.assert_allclose(found, models[name][1].encode(TEXTS), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*ENCODERS, "sst/svm"])
def test_serve(family_server, models, name):
    model = models[name][1]
    for found, own in zip(
        family_server.data("/v1/predict", model=name, input=TEXTS), model.predict(TEXTS), strict=True
    ):
        assert found["probabilities"] == pytest.approx(own["probabilities"], abs=1e-5)
        assert found.get("tree") == own.get("tree") and ("tree" in found) == (name in ("sst/rntn", "sst/rl-spinn"))
    response = family_server.post("/v1/embeddings", model=name, input=TEXTS)
    if name in ENCODERS:
        np.testing.assert_allclose(
            [one["embedding"] for one in response.json()["data"]], model.encode(TEXTS), atol=1e-5
        )
    else:
        assert "gives no vector" in refusal(response, 400)["message"]
