"""Whether a model takes the compiled path. numba's kernels are imported only once one does."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch

from semcomp.engine.cpu.threads import in_parallel
from semcomp.models.backbone import Backbone

if TYPE_CHECKING:
    from semcomp.inference.compiled import CompiledBackbone


def compiles(backbone: Backbone) -> bool:
    """Whether the words and the encoder each declare `compiled`. An inherited one may be of other equations."""
    return all("compiled" in vars(type(part)) for part in (backbone.words, backbone.encoder))


class CompiledPath:
    """Compiles at first use, and again once the weights have changed. A copy of it does so for itself."""

    def __init__(self, enabled: bool = False) -> None:
        self.enabled = enabled
        self._compiled: CompiledBackbone | None = None

    def __reduce__(self) -> tuple[type, tuple[bool]]:
        return CompiledPath, (self.enabled,)

    def _versions(self, backbone: Backbone) -> list[object]:
        """A token embedding that takes other pieces gets a new table."""
        weights = [*backbone.words.parameters(), *self._weights]
        return [(weight.data_ptr(), 0 if weight.is_inference() else weight._version) for weight in weights]

    def __call__(self, backbone: Backbone) -> CompiledBackbone | None:
        """None in training, and unless the weights are float32 on a CPU."""
        if not self.enabled or backbone.training:
            self._compiled = None
        elif self._compiled is None or self._compiled_from != self._versions(backbone):
            from semcomp.inference.compiled import CompiledBackbone

            self._compiled, self._weights = None, list(backbone.parameters())
            self._compiled_from: list[object] = self._versions(backbone)
            if all(weight.is_cpu and weight.dtype == torch.float32 for weight in self._weights):
                words, encoder = backbone.words.compiled(), backbone.encoder.compiled()
                self._compiled = CompiledBackbone(words, encoder, backbone.encoder.size, in_parallel)
        return self._compiled
