"""SPINN that learns its trees from the task's loss."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from semcomp.engine.transfer import to_device
from semcomp.models.encoder import Encoded
from semcomp.models.pooling import pool
from semcomp.models.shift_reduce.spinn import SPINN, SPINNConfig
from semcomp.sentences import Sentences
from semcomp.structure.transitions import Flags
from semcomp.structure.trees import Indices


class RLSPINNConfig(SPINNConfig):
    entropy: float = Field(0.0, ge=0, description="The weight of a reward for leaving each choice uncertain.")


class RLSPINN(SPINN):
    """Yogatama et al. (2016): `SPINN`, trained by REINFORCE (Williams 1992) on transitions z that it samples itself.

        ∇ E_z[loss] = E_z[∇ loss + (loss − baseline) ∇ log p(z)]        baseline = q · mean of the words + c

    q is [width]. The baseline is fitted to the loss by least squares; it does not see z, so the estimate is unbiased.
    None of these terms is in the loss that a run reports.
    """

    Config = RLSPINNConfig
    trains_on_trees = False

    def __init__(self, config: RLSPINNConfig, width: int) -> None:
        super().__init__(config, width)
        self.entropy, self.baseline = config.entropy, nn.Linear(width, 1)

    def _sample(self, nodes: Indices, tracked: Tensor | None) -> Flags:
        with torch.no_grad():
            return (torch.rand(len(nodes)) < self.logits(tracked).sigmoid().cpu()).numpy()

    def learning(self, words: Tensor, sentences: Sentences) -> Encoded:
        trace = self.run(words, sentences, self._sample)

        def reinforce(losses: Tensor) -> Tensor:
            means = pool(words.detach()[to_device(sentences.tokens, words)], sentences.lengths, "mean")
            advantage, logits = losses.detach() - self.baseline(means)[:, 0], self.logits(trace.tracked)
            entropy = binary_cross_entropy_with_logits(logits, logits.sigmoid(), reduction="sum")
            policy = (advantage.detach() * self.chances(trace)).sum() - self.entropy * entropy
            total = self.transition_weight * policy + advantage.square().sum() / 2
            return total - total.detach()

        return Encoded.of_nodes(trace.nodes, trace.forest, reinforce)
