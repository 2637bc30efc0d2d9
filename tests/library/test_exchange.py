"""The sums of gradients over real processes, against those of one that runs every worker's loss."""

import subprocess
import sys

import pyarrow as pa
import pytest
import torch

from semcomp.training.batches import even_shares
from support.exchanging import ROWS, Net


@pytest.fixture(scope="module", params=[2, 3])
def ranks(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exchange")
    subprocess.run([sys.executable, "-m", "support.exchanging", folder, str(request.param)], check=True, timeout=120)
    return [torch.load(folder / f"{rank}.pt") for rank in range(request.param)]


def test_every_worker_gets_the_gradients_of_the_summed_losses(ranks):
    net = Net()
    for step in range(len(ROWS)):
        if (loss := sum(net.loss(step, rank) for rank in range(len(ranks)))).requires_grad:
            loss.backward()
        torch.testing.assert_close(ranks[0][0][2 * step], (loss.detach(), net.take_gradients()))
    for results, _ in ranks[1:]:
        torch.testing.assert_close(results, ranks[0][0], rtol=0, atol=0)


def test_what_an_exchange_remembers_changes_no_gradient(ranks):
    gradients = [own for _, own in ranks[0][0]]
    torch.testing.assert_close(gradients[0::2], gradients[1::2], rtol=0, atol=0)


def test_a_transfer_starts_before_the_backward_pass_ends(ranks):
    assert all(early for _, early in ranks)


@pytest.mark.parametrize(
    ("lengths", "workers", "bounds"),
    [
        ([3, 3, 3, 3], 2, [0, 2, 4]),
        ([11, 3, 3, 3], 2, [0, 1, 4]),
        ([1, 1, 90], 3, [0, 1, 2, 3]),
        ([90, 1, 1], 3, [0, 1, 2, 3]),
        ([5, 1], 1, [0, 2]),
    ],
)
def test_workers_get_like_numbers_of_tokens_and_a_row_at_least(lengths, workers, bounds):
    assert even_shares(pa.table({"tokens": [["a"] * length for length in lengths]}), workers) == bounds
