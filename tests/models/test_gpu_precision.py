"""What semcomp does about cuDNN's precision and about atomic adds, with the CPU playing a GPU."""

import random

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from semcomp.models import cudnn
from semcomp.registry import ENCODERS
from semcomp.sentences import Sentences
from semcomp.structure.trees import Forest
from semcomp.training.optim.rows import step_rows, step_rows_anywhere
from support.random_trees import random_tree

TEXTS = [["not", "so", "bad"], ["good"], ["so", "so"], ["not", "good", "at", "all"]]
SENTENCES = Sentences.of(TEXTS, Forest.of([random_tree(len(text), random.Random(0)) for text in TEXTS]))
WITH_CUDNN = ["rnn", "lstm", "bilstm", "nse", "role-binding", "characters"]
WITH_CUDNN += ["esim", "lstm-attention", "match-lstm", "reread-lstm", "btree-lstm", "nti"]


@pytest.fixture
def calls(monkeypatch):
    """Runs an encoder both ways, and gives what each of cuDNN's layers met: (recurrent, its type, autocast, TF32)."""
    monkeypatch.setattr(cudnn, "on_gpu", lambda _: True)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)

    def run(name, mixed):
        encoder, seen = ENCODERS.build(name, 6), set()

        def note(layer, arguments):
            state = torch.is_autocast_enabled("cpu"), torch.backends.cudnn.allow_tf32
            seen.add((isinstance(layer, nn.RNNBase), arguments[0].data.dtype, *state))

        for layer in encoder.modules():
            if isinstance(layer, nn.RNNBase | nn.Conv1d):
                layer.register_forward_pre_hook(note)
        with torch.autocast("cpu", torch.bfloat16, enabled=mixed):
            vectors = encoder(torch.randn(len(SENTENCES.words), 6), SENTENCES).vectors
        vectors.sum().backward()
        return seen

    return run


@pytest.mark.parametrize("name", WITH_CUDNN)
def test_float32_is_not_rounded_to_tf32(calls, name):
    assert {tf32 for *_, tf32 in calls(name, mixed=False)} == {False}
    assert not torch.backends.cudnn.allow_tf32, "The backward pass would round."


@pytest.mark.parametrize("name", [name for name in WITH_CUDNN if name != "characters"])
def test_autocast_never_reaches_a_recurrent_layer(calls, name):
    assert calls(name, mixed=True) == {(True, torch.float32, False, True)}


def test_cudnn_gets_tf32_where_the_user_gave_it_to_matrix_products(calls):
    matmul = torch.backends.cuda.matmul
    before, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    try:
        assert calls("lstm", mixed=False) == {(True, torch.float32, False, True)}
    finally:
        matmul.fp32_precision = before


class AtomicAdds(TorchDispatchMode):
    """`index_add_` takes its terms in any order."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation is torch.ops.aten.index_add_.default:
            order = torch.randperm(len(args[2]))
            args = *args[:2], args[2][order], args[3][order]
        return operation(*args, **kwargs or {})


def test_three_workers_tables_stay_the_same_whatever_the_order_of_atomic_adds():
    torch.manual_seed(0)
    rows, values = torch.arange(40).repeat(3), torch.randn(120, 8)
    workers = [(torch.ones(50, 8), torch.ones(50)) for _ in range(3)]
    with AtomicAdds():
        for own in workers:
            step_rows_anywhere(*own, rows, values, 0.1)
    torch.testing.assert_close(workers[1:], workers[:1] * 2, rtol=0, atol=0)
    gradient = torch.sparse_coo_tensor(rows[None], values, (50, 8), check_invariants=True)
    step_rows(*(compiled := (torch.ones(50, 8), torch.ones(50))), gradient, 1, 0.1)
    torch.testing.assert_close(workers[0], compiled)
