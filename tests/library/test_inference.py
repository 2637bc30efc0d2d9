"""The compiled int16 path, against NumPy, the tokenizer and the float32 path."""

import os
import pickle
import platform
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import semcomp
from semcomp import UserError
from semcomp.inference.compiled.quantized import QuantizedLinear, finely_quantized
from semcomp.serialization.config import read_config
from semcomp.serialization.reference import find_model
from support.odd_texts import odd_texts
from support.untrained import untrained

EMBEDDERS = ["starter-embed", "starter-embed-2"]


def cosines(first, second):
    first, second = first.astype(np.float64), second.astype(np.float64)
    return (first * second).sum(axis=1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)


@pytest.fixture(scope="module", params=EMBEDDERS)
def pair(request):
    return semcomp.load(request.param), semcomp.load(request.param, precision="float32")


@pytest.mark.parametrize(("rows", "size", "outputs"), [(1, 1, 1), (7, 5, 3), (13, 64, 65), (6, 513, 130)])
def test_a_layer_is_its_matrix_product_even_with_the_largest_sums(rows, size, outputs):
    chance = np.random.default_rng(size)
    inputs, weight, bias = (chance.normal(size=shape).astype("f") for shape in ((rows, size), (outputs, size), outputs))
    inputs[-1], inputs[0], weight[0], weight[1:2] = 0, 3, -2, 0
    found = QuantizedLinear(weight, bias)(inputs)[:, :outputs]
    np.testing.assert_allclose(found, exact := inputs.astype(float) @ weight.T + bias, atol=4e-3 * size**0.5)
    with finely_quantized():
        finer = QuantizedLinear(weight, bias)(inputs)[:, :outputs]
    np.testing.assert_allclose(finer, exact, rtol=3e-4, atol=1e-3 * size**0.5)
    assert size < 64 or np.median(abs(finer - exact)) < np.median(abs(found - exact)) / 2


def test_a_shipped_embedder_keeps_its_vectors(pair):
    fast, exact = pair
    texts = [text for text in [*odd_texts(1500), *odd_texts(20, 150), "half \ud83d"] if fast.tokenizer(text)[0]]
    assert (fast.precision, exact.precision) == ("int16", "float32")
    found, expected = fast.encode(texts), exact.encode(texts)
    assert found.dtype == np.float32 and found.flags.c_contiguous and not np.array_equal(found, expected)
    assert cosines(found, expected).min() > 0.9999
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), np.linalg.norm(expected, axis=1), rtol=0.01)


def test_a_vector_depends_on_its_own_text_alone(pair):
    model = pair[0]
    texts = [text for text in odd_texts(900, 12) if model.tokenizer(text)[0]]
    together = model.encode(texts)
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(np.concatenate(list(pool.map(model.encode, zip(texts)))), together)
    np.testing.assert_array_equal(model.encode_tokens([model.tokenizer(text)[0] for text in texts]), together)


def test_bad_and_long_texts_are_met_as_in_float32(pair):
    results = []
    for model in pair:
        assert model.encode([]).shape == (0, model.size)
        for texts, message in ((["a", "é", " "], "index 2"), (["a", None], "index 1 is NoneType"), ("a", "a list")):
            with pytest.raises(UserError, match=message):
                model.encode(texts)
        with pytest.warns(UserWarning, match="2 of the texts, the first at index 1"):
            results.append(model.encode(iter(["good", "a b " * 400, "é", "not bad " * 5000])))
    assert cosines(*results).min() > 0.9999


@pytest.mark.parametrize(
    "encoder",
    [
        {"name": "gated-conv", "size": 5, "dilations": [2, 1, 7]},
        {"name": "gated-conv", "size": 19, "dilations": [1]},
        {"name": "role-binding", "size": 3, "bound": 5, "keys": 3, "scaled": 4, "lead": 3},
        {"name": "role-binding", "size": 17, "bound": 70, "keys": 2},
    ],
)
def test_any_sizes_compile_and_follow_a_change_of_weights(encoder):
    model = untrained(encoder, {"name": "wordpiece", "size": 21}, "basic")
    texts = ["good", "The film is not good, but the cast is funny.", "the goodfilm is dull ☃ " * 9]
    for seed in range(2):
        model.precision = "float32"
        model.backbone.words.load_state_dict(model.backbone.words.unpacked(model.backbone.words.packed()))
        expected = model.encode(texts)
        model.precision = "int16"
        np.testing.assert_allclose(model.encode(texts), expected, atol=2e-3 * np.abs(expected).max())
        model.load_state_dict(untrained(encoder, {"name": "wordpiece", "size": 21}, "basic", seed + 1).state_dict())
        assert cosines(model.encode(texts), expected).max() < 0.99
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).encode(texts), model.encode(texts))


def test_fine_tuning_in_place_changes_the_vectors():
    model = semcomp.load("starter-embed")
    before, layer = model.encode(["not bad"]), model.train().backbone.encoder.shift
    layer.bias.grad = torch.ones_like(layer.bias)
    torch.optim.SGD([layer.bias], lr=1, fused=True).step()
    np.testing.assert_allclose(model.eval().encode(["not bad"]), before - 1, atol=1e-4)


def test_a_users_folder_keeps_float32_unless_asked(tmp_path, monkeypatch):
    folder = shutil.copytree(read_config("starter-embed")[0], tmp_path / "mine")
    assert semcomp.load(folder).precision == find_model(folder).open().precision == "float32"
    assert semcomp.load(folder, precision="int16").precision == find_model("starter-embed").open().precision == "int16"
    with pytest.raises(UserError, match="use float32 for this model"):
        semcomp.load("starter", precision="int16")
    monkeypatch.setenv("SEMCOMP_PRECISION", "int16")
    assert (semcomp.load(folder).precision, semcomp.load("starter").precision) == ("int16", "float32")
    monkeypatch.setenv("SEMCOMP_PRECISION", "float32")
    found = find_model("starter-embed")
    monkeypatch.setenv("SEMCOMP_PRECISION", "half")
    assert found.open().precision == "float32"
    with pytest.raises(UserError, match="SEMCOMP_PRECISION is 'half'; choose auto, int16 or float32"):
        semcomp.load(folder)


@pytest.mark.slow
@pytest.mark.parametrize("features", ["+sse2", "+sse2,+avx,+avx2,+fma"])
@pytest.mark.skipif(platform.machine() != "x86_64", reason="These are x86's features.")
def test_narrower_processors_give_the_same_vectors(features, tmp_path):
    program = (
        "import sys, numpy, semcomp\n"
        "numpy.save(sys.argv[1], numpy.hstack([semcomp.load(name).encode(sys.argv[2:]) for name in %r]))"
    )
    texts = ["Not bad.", "The café's dog didn't bite the man who had fed it. " * 4]
    variables = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", program % EMBEDDERS, tmp_path / "found.npy", *texts]
    subprocess.run(command, env=os.environ | variables, check=True)
    expected = np.hstack([semcomp.load(name, precision="float32").encode(texts) for name in EMBEDDERS])
    assert cosines(np.load(tmp_path / "found.npy"), expected).min() > 0.9999
