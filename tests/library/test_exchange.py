"""The sums of gradients over three real processes, against those of one that runs every worker's loss."""

import subprocess
import sys

import pytest
import torch

from support.exchanging import ROWS, WORKERS, Net


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exchange")
    subprocess.run([sys.executable, "-m", "support.exchanging", folder], check=True, timeout=120)
    return [torch.load(folder / f"{rank}.pt") for rank in range(WORKERS)]


def test_every_worker_gets_the_gradients_of_the_summed_losses(ranks):
    net = Net()
    for step in range(len(ROWS)):
        if (loss := sum(net.loss(step, rank) for rank in range(WORKERS))).requires_grad:
            loss.backward()
        torch.testing.assert_close(ranks[0][0][2 * step], (loss.detach(), net.take_gradients()))
    for results, _ in ranks[1:]:
        torch.testing.assert_close(results, ranks[0][0], rtol=0, atol=0)


def test_what_an_exchange_remembers_changes_no_gradient(ranks):
    gradients = [own for _, own in ranks[0][0]]
    torch.testing.assert_close(gradients[0::2], gradients[1::2], rtol=0, atol=0)


def test_a_transfer_starts_before_the_backward_pass_ends(ranks):
    assert all(early for _, early in ranks)
