"""DyNet, as its manual advises: an expression for each node, and autobatching to group them."""

from typing import Any

import dynet_config
import numpy as np

from contenders.work import SIZE, Example, Work

dynet_config.set(mem=1024, autobatch=1)
import dynet as dy  # noqa: E402


class DyNet:
    def __init__(self, work: Work) -> None:
        self.collection = dy.ParameterCollection()
        self.table = self.collection.lookup_parameters_from_numpy(work.weights["table"])
        self.weights = {k: self.collection.parameters_from_numpy(v) for k, v in work.weights.items() if k != "table"}

    def prepare(self, example: Example) -> Any:
        return Example(*(column.tolist() for column in example))

    def _vectors(self, example: Example) -> list[Any]:
        w, words, hs, cs = self.weights, iter(example.words), [], []
        for left, right in zip(example.left, example.right, strict=True):
            if left < 0:
                gates = dy.affine_transform([w["b_W"], w["W"], self.table[next(words)]])
            else:
                gates = dy.affine_transform([w["b_U"], w["U"], dy.concatenate([hs[left], hs[right]])])
            i, o, u, *forget = (dy.pick_range(gates, k * SIZE, (k + 1) * SIZE) for k in range(3 if left < 0 else 5))
            c = dy.cmult(dy.logistic(i), dy.tanh(u))
            for gate, child in zip(forget, (left, right), strict=False):
                c = c + dy.cmult(dy.logistic(gate), cs[child])
            cs.append(c)
            hs.append(dy.cmult(dy.logistic(o), dy.tanh(c)))
        return hs

    def learn(self, batch: list[Example]) -> float:
        dy.renew_cg()
        losses = [
            dy.pickneglogsoftmax(dy.affine_transform([self.weights["b_V"], self.weights["V"], h]), label)
            for example in batch
            for h, label in zip(self._vectors(example), example.labels, strict=True)
        ]
        loss = dy.esum(losses)
        value = loss.scalar_value()
        loss.backward()
        return value

    def infer(self, batch: list[Example]) -> np.ndarray:
        dy.renew_cg()
        return dy.concatenate_cols([self._vectors(example)[-1] for example in batch]).npvalue().T

    def gradient(self) -> np.ndarray:
        return self.weights["U"].grad_as_array()
