"""A compiled model's parts are made by threads of the calling process, until Ray would be done sooner."""

import threading

import numpy as np
import pyarrow.parquet as pq
import pytest

import semcomp
from semcomp import UserError
from semcomp.native.threads import thread_count
from semcomp_platform import embed
from semcomp_platform.batch import job
from semcomp_platform.batch.inputs import reading
from semcomp_platform.batch.vectors import EmbedPart
from semcomp_platform.runtime import cluster as clusters
from semcomp_platform.runtime import mapping
from support.indexes import small_model

TEXTS = [f"The {word} is number {number}." for number in range(10) for word in ("film", "café", "<b>映画</b>")]


@pytest.fixture(autouse=True)
def _small_limits(monkeypatch):
    monkeypatch.setattr(clusters, "SMALL_ROWS", 10)
    monkeypatch.setattr(clusters, "THREADED_ROW_CORES", 100)
    monkeypatch.setattr(reading, "CHUNK_ROWS", 4)
    for module in (clusters, mapping):
        monkeypatch.setattr(module, "local_cores", lambda: 2)


def written(folder, texts):
    (folder / "t.txt").write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")
    return folder / "t.txt"


@pytest.mark.filterwarnings("ignore:1 of the texts")
def test_threads_give_the_vectors_of_encode_in_order_and_go_on_after_an_error(tmp_path, monkeypatch):
    source, out, before = written(tmp_path, ["", *TEXTS, "very " * 600]), tmp_path / "out", thread_count()
    write, writers, failing = EmbedPart.write, [], {"part-00002-of-00008.parquet"}

    def noted(self, rows, scratch, target):
        if target.name in failing:
            raise UserError("Stop.")
        writers.append(threading.current_thread())
        return write(self, rows, scratch, target)

    monkeypatch.setattr(EmbedPart, "write", noted)
    with pytest.raises(UserError, match="Stop"):
        embed("starter-embed", source, out)
    assert threading.main_thread() not in writers and not any(thread.is_alive() for thread in writers)
    assert thread_count() == before and not list(tmp_path.glob(".*"))
    failing.clear()
    counts = embed("starter-embed", source, out)
    assert (counts["rows"], counts["blank"], counts["cut"], len(writers)) == (32, 1, 1, 8)
    blank, *vectors = pq.read_table(out)["embedding"].to_pylist()
    assert blank is None
    np.testing.assert_allclose(vectors, semcomp.load("starter-embed").encode([*TEXTS, "very " * 600]), atol=1e-5)


@pytest.mark.parametrize(
    ("texts", "options"),
    [(TEXTS * 2, {}), (["long " * 200] * 20, {}), (TEXTS, {"ray": True}), (TEXTS, {"workers": 1}), (TEXTS, None)],
    ids=["many rows", "long rows", "ray", "workers", "not compiled"],
)
def test_other_work_is_left_to_ray(tmp_path, monkeypatch, texts, options):
    def map_shards(cluster, work, *_, **__):
        assert "model" not in vars(work.args[0]), "A loaded model would be sent to the workers."
        raise UserError("On Ray.")

    monkeypatch.setattr(job, "map_shards", map_shards)
    model = "starter-embed" if options is not None else small_model(tmp_path)
    with pytest.raises(UserError, match="On Ray"):
        embed(model, written(tmp_path, texts), tmp_path / "out", **options or {})
