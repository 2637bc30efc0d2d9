"""Every recipe's tiny model on a GPU, against itself on the CPU. `$SEMCOMP_TEST_CASES` has them ready made."""

from pathlib import Path

import numpy as np
import pytest
import torch

import semcomp
from semcomp.engine import has_bfloat16
from semcomp.training.step import Stepper
from support.packed_cases import PACKED, case_names, read_case, write_case
from support.team_work import take_steps


@pytest.fixture(scope="module", params=case_names())
def case(request, device, tmp_path_factory):
    if PACKED:
        folder = Path(PACKED, request.param)
    else:
        write_case(request.param, folder := tmp_path_factory.mktemp("case"))
    try:
        semcomp.load(folder / "start")
    except ModuleNotFoundError as error:
        if error.name != "polars":
            raise
        pytest.skip("needs polars")
    return read_case(folder)


def losses(case, device, precision="float32"):
    start, config, shards = case
    return np.array(take_steps(start, config.model_copy(update={"precision": precision}), shards, device)[1])


def apart(found, expected):
    return float(np.abs(found - expected).max() / np.abs(expected).max())


def test_a_model_scores_and_learns_as_on_the_cpu(case, device, record_property):
    start, _, shards = case
    model, rows = semcomp.load(start, device), next(shards.split("train").tables())[:20]
    found, expected = model.outcomes(rows), semcomp.load(start).outcomes(rows)
    assert found.keys() == expected.keys()
    # A model this young has near ties, so it is the numbers behind its answers that are compared.
    for key in (key for key in expected if expected[key].dtype.kind == "f"):
        np.testing.assert_allclose(found[key], expected[key], rtol=1e-5, atol=1e-5, err_msg=key)
    if "vectors" in model.abilities:
        texts = ["good", "the film is not good", "This plot was very dull, but the cast is so funny."]
        np.testing.assert_allclose(model.encode(texts), semcomp.load(start).encode(texts), atol=1e-5)
    if "gradient" not in model.abilities:
        return
    own = losses(case, device)
    errors = {"from_cpu": apart(own, losses(case, "cpu")), "between_runs": apart(losses(case, device), own)}
    if has_bfloat16(torch.device(device)):
        errors["bfloat16"] = apart(losses(case, device, "bfloat16")[:2], own[:2])
    for name, error in errors.items():
        record_property(name, error)
    assert all(error <= (2e-2 if name == "bfloat16" else 1e-4) for name, error in errors.items()), errors


@pytest.mark.parametrize("case", ["sst/tree-lstm"], indirect=True)
def test_a_step_never_makes_the_host_wait(case, device):
    if device != "cuda":
        pytest.skip("needs a CUDA device")
    start, config, shards = case
    step, rows = Stepper(semcomp.load(start, device).train(), config), next(shards.split("train").tables())
    step(rows, 0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = step(rows, 1)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()
