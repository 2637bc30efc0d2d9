"""SPINN, with given trees and with predicted ones."""

from pydantic import Field, field_validator
from torch import Tensor, nn

from semcomp.errors import UserError
from semcomp.models.encoder import Encoded
from semcomp.models.shift_reduce.machine import Machine, MachineConfig, Policy, Trace, following
from semcomp.sentences import Sentences


class ParsedSPINN(Machine):
    """SPINN-PI (Bowman et al. 2016): `Machine`, which has the equations, on given trees. With no tracker it is the
    Tree-LSTM."""

    Config = MachineConfig
    needs_trees = True

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        trace = self.run(words, sentences, following(sentences.trees))
        return Encoded.of_nodes(trace.nodes, trace.forest)


class SPINNConfig(MachineConfig):
    transition_weight: float = Field(1.0, ge=0, description="Of the transitions' part of the loss.")

    @field_validator("tracker")
    @classmethod
    def _has_tracker(cls, size: int) -> int:
        if not size:
            raise UserError("It is the tracker that chooses the transitions; to do without, use the encoder spinn-pi.")
        return size


class SPINN(Machine):
    """Bowman et al. (2016): `Machine`, whose tracker also learns the transitions, so that it needs no parser.

        p(reduce) = σ(w · e_t + b)

    w is [tracker]. Training follows the corpus's trees, and adds −log p of each transition that was not forced.
    Otherwise it takes the likelier one.
    """

    Config = SPINNConfig
    builds_trees = trains_on_trees = True

    def __init__(self, config: SPINNConfig, width: int) -> None:
        super().__init__(config, width)
        self.transition, self.transition_weight = nn.Linear(config.tracker, 1), config.transition_weight

    def logits(self, tracked: Tensor | None) -> Tensor:
        return self.transition(tracked)[:, 0].float()

    def likeliest(self) -> Policy:
        return lambda nodes, tracked: (self.logits(tracked) > 0).cpu().numpy()

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        if not self.training:
            trace = self.run(words, sentences, self.likeliest())
            return Encoded.of_nodes(trace.nodes, trace.forest)
        return self.learning(words, sentences)

    def chances(self, trace: Trace) -> Tensor:
        """[sentences] the log probability of each one's tree."""
        return trace.log_probabilities(self.logits(trace.tracked))

    def learning(self, words: Tensor, sentences: Sentences) -> Encoded:
        trace = self.run(words, sentences, following(sentences.trees))
        return Encoded.of_nodes(
            trace.nodes, trace.forest, lambda _: -self.transition_weight * self.chances(trace).sum()
        )
