"""The normaliser and half a surrogate pair, in runs, shards and embeddings."""

import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import semcomp
import semcomp_platform
from release.stored import expected, placed, unpack
from semcomp.serialization.config import read_config
from semcomp.serialization.reference import find_model
from semcomp_platform.batch.inputs import reading

TINY = ["--vectors=none", "--set=words.size=4", "--set=train.max_steps=1"]
HALF, MENDED = "A fine day \ud83d", "A fine day \ufffd"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """What release 0.1 wrote."""
    return unpack(tmp_path_factory.mktemp("stored"))


def version(folder):
    return semcomp.load(folder).tokenizer.normalizer_version


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_a_new_run_has_the_normaliser_even_from_an_old_recipe_and_parser(cli, stored, tmp_path):
    cli.json("run", stored / "half-done/parsed/recipe.yaml", "--out", tmp_path, "--set=train.max_steps=1")
    assert semcomp.load(tmp_path).tokenizer("isnt")[0] == ["is", "n't"]
    changed = ["--resume", "--set=tokenizer.normalizer_version=0"]
    assert "normalizer_version=2" in cli.refusal("run", tmp_path / "recipe.yaml", "--out", tmp_path, *changed)


def test_an_old_run_goes_on_without_it_however_often_it_resumes(cli, stored):
    command = placed(expected("resumed")["table"]["command"], stored)
    for epochs in (4, 5):
        cli.json(*command, f"--set=train.epochs={epochs}")
        assert version(stored / "half-done/table") == 0


def test_old_shards_train_a_model_without_it_and_score_one_with_it(cli, stored, tmp_path):
    cli.json("run", "sst/average", "--source", stored / "shards", "--out", tmp_path, *TINY)
    assert version(tmp_path) == 0
    result = cli("evaluate", "starter", "--source", stored / "shards", "--split", "dev")
    assert result.exit_code == 0 and "tokenizer.normalizer_version=1" in result.stderr


def test_an_old_model_is_scored_on_its_own_tokens(stored):
    """Without the normaliser, `isnt` is as unknown as a word that nobody has seen."""
    label = semcomp.load(model := stored / "models/average").labels[0]

    def loss(word):
        rows = {"text": [f"The film {word} good."], "label": [label]}
        return semcomp_platform.evaluate(model, source=rows, split="all")["loss"]

    assert loss("isnt") == loss("qqq") != loss("isn't")


def test_a_copy_of_a_shipped_model_has_the_digest_of_its_files(tmp_path):
    folder = read_config("starter")[0]
    shutil.copytree(folder, tmp_path / "starter")
    assert find_model(folder).digest() == find_model("starter").digest() != find_model(tmp_path / "starter").digest()


def test_neighbours_are_found_among_vectors_from_before_the_normaliser(cli, tmp_path):
    texts = ["The acting isn’t good🍕", "A dog runs."]
    vectors = semcomp.load("starter-embed").with_normalizer(0).encode(texts)
    record = {"semcomp": json.dumps({"format_version": 1, "size": vectors.shape[1], "counts": {"rows": 2}})}
    part = pa.table({"text": texts, "embedding": vectors.tolist()}, metadata=record)
    pq.write_table(part, tmp_path / "part-00000-of-00001.parquet")
    assert cli.json("neighbours", "starter-embed", tmp_path, "A puppy runs.")["neighbours"][0][0]["row"] == 2
    assert "not made by this model" in cli.refusal("neighbours", "starter", tmp_path, "A puppy runs.")


def test_half_a_pair_is_the_replacement_character_in_every_command(cli, tmp_path):
    model, file = semcomp.load("starter"), write_lines(tmp_path / "a.jsonl", [{"text": HALF, "by": ["\udc00"]}])
    assert model.predict([HALF]) == model.predict([MENDED])
    for name, source in (("file", file), ("frame", {"text": [HALF], "by": [["\udc00"]]})):
        semcomp_platform.embed("starter", source, tmp_path / name)
        [row] = pq.read_table(tmp_path / name).to_pylist()
        assert (row["text"], row["by"]) == (MENDED, ["\ufffd"])
        np.testing.assert_allclose(row["embedding"], model.encode([HALF])[0], atol=1e-6)
    assert cli.json("predict", "starter", "--source", file)["predictions"][0]["tokens"] == MENDED.split()

    rows = [{"text": f"{HALF} {number}", "label": "ab"[number % 2]} for number in range(40)]
    cli.json("run", "table/average", "--source", write_lines(file, rows), "--out", tmp_path / "run", *TINY)
    assert "\ufffd" in semcomp.load(tmp_path / "run").backbone.words.rows


def test_parts_that_left_out_a_line_with_half_a_pair_are_made_again(tmp_path, monkeypatch):
    """The first pass reads as release 0.1 did, without that line."""
    texts, out = ["good", "bad", HALF, "dull", "fine", "warm"], tmp_path / "out"
    file = write_lines(tmp_path / "a.jsonl", [{"text": text} for text in texts])
    read_arrow = reading.read_arrow

    def in_twos(keep):
        def read(*given):
            [rows] = read_arrow(*given)
            rows = rows.filter(list(map(keep, rows["text"].to_pylist())))
            return (rows[start : start + 2] for start in range(0, len(rows), 2))

        return read

    monkeypatch.setattr(reading, "read_arrow", in_twos(lambda text: text != MENDED))
    semcomp_platform.embed("starter", file, out)
    max(out.iterdir()).unlink()
    monkeypatch.setattr(reading, "read_arrow", in_twos(bool))
    semcomp_platform.embed("starter", file, out)
    assert pq.read_table(out)["text"].to_pylist() == [MENDED if text == HALF else text for text in texts]
