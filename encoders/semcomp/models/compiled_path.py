"""Whether a model takes the compiled path. numba's kernels are imported only once one does."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, cast

import torch

from semcomp.engine.cpu.threads import in_parallel
from semcomp.inference.matching.judge import CompiledJudge
from semcomp.models.backbone import Backbone

if TYPE_CHECKING:
    from semcomp.inference.compiled.backbone import CompiledBackbone


def compiles(backbone: Backbone) -> bool:
    """Whether the words and the encoder each declare `compiled`. An inherited one may be of other equations."""
    return all("compiled" in vars(type(part)) for part in (backbone.words, backbone.encoder))


def _has_head(task: Any) -> bool:
    return task is not None and task.gives_labels and "compiled" in vars(type(task))


def _versions(weights: Iterable[torch.Tensor]) -> list[object]:
    return [(weight.data_ptr(), 0 if weight.is_inference() else weight._version) for weight in weights]


class CompiledPath:
    """Compiles at first use, and again once the weights have changed. A copy of it does so for itself."""

    def __init__(self) -> None:
        self._compiled: CompiledBackbone | None = None
        self._judge: CompiledJudge | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return CompiledPath, ()

    def _versions(self, backbone: Backbone) -> list[object]:
        """A token embedding that takes other pieces gets a new table."""
        return _versions([*backbone.words.parameters(), *self._weights])

    def __call__(self, backbone: Backbone, task: Any = None) -> CompiledBackbone | None:
        """For an encoder that gives vectors."""
        return self._current(backbone, task) if backbone.encoder.gives_vectors else None

    def judge(self, backbone: Backbone, task: Any) -> CompiledJudge | None:
        """For a task that `matches`."""
        if not (compiled := self._current(backbone, task)):
            return None
        versions = _versions(task.parameters())
        if not self._judge or self._judge.words is not compiled.words or self._judge_from != versions:
            self._judge = CompiledJudge(compiled.words, cast(Any, compiled.encoder), task.compiled())
            self._judge_from: list[object] = versions
        return self._judge

    def head(self, backbone: Backbone, task: Any) -> Any:
        return task.compiled() if _has_head(task) and compiles(backbone) and self._current(backbone, task) else None

    def _current(self, backbone: Backbone, task: Any) -> CompiledBackbone | None:
        """None in training, and unless the weights are float32 on a CPU."""
        if backbone.training:
            self._compiled = None
        elif self._compiled is None or self._compiled_from != self._versions(backbone):
            from semcomp.inference.compiled.backbone import CompiledBackbone
            from semcomp.inference.compiled.quantized import finely_quantized

            self._compiled, self._weights = None, list(backbone.parameters())
            self._compiled_from: list[object] = self._versions(backbone)
            if all(weight.is_cpu and weight.dtype == torch.float32 for weight in self._weights):
                with finely_quantized(_has_head(task)):
                    words, encoder = backbone.words.compiled(), backbone.encoder.compiled()
                self._compiled = CompiledBackbone(words, encoder, backbone.encoder.size, in_parallel)
        return self._compiled
