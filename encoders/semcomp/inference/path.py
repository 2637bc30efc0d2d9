"""Whether a model takes the compiled path. numba's kernels are imported only once one does."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch

from semcomp.embeddings.wordpiece import WordPieces
from semcomp.models.backbone import Backbone
from semcomp.models.convolutional.gated import GatedConv
from semcomp.models.recurrent.role_binding import RoleBinding

if TYPE_CHECKING:
    from semcomp.inference.compiled import CompiledBackbone


def compiles(backbone: Backbone) -> bool:
    return type(backbone.encoder) in (GatedConv, RoleBinding) and type(backbone.words) is WordPieces


class InferencePath:
    """Compiles at first use, and again once the weights have changed. A copy of it does so for itself."""

    def __init__(self, enabled: bool = False) -> None:
        self.enabled = enabled
        self._compiled: CompiledBackbone | None = None

    def __reduce__(self) -> tuple[type, tuple[bool]]:
        return InferencePath, (self.enabled,)

    def compiled(self, backbone: Backbone) -> CompiledBackbone | None:
        """None in training, and unless the weights are float32 on a CPU."""
        if not self.enabled or backbone.training:
            self._compiled = None
        elif self._compiled is None or self._compiled.outdated:
            from semcomp.inference.compiled import CompiledBackbone

            fits = all(weight.is_cpu and weight.dtype == torch.float32 for weight in backbone.parameters())
            self._compiled = CompiledBackbone(backbone) if fits else None
        return self._compiled
