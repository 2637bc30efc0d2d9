import numpy as np
import pytest
import torch

from semcomp.models.dropout import Dropout


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_it_drops_its_share_independently_and_the_gradient_has_the_same_mask(share):
    torch.manual_seed(0)
    ones = torch.ones(1000, 300, requires_grad=True)
    first, second = Dropout(share)(ones), Dropout(share)(ones)
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - share)])
    assert (first == 0).float().mean() == pytest.approx(share, abs=0.005)
    assert torch.equal(torch.autograd.grad(first.sum(), ones)[0], first)
    mask = first.detach().numpy()
    others = [second.detach().numpy(), np.roll(mask, 1, axis=0), np.roll(mask, 1, axis=1)]
    assert all(abs(np.corrcoef(mask.ravel(), other.ravel())[0, 1]) < 0.01 for other in others)
    assert Dropout(share).eval()(ones) is ones
