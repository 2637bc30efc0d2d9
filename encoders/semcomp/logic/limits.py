"""How much `semcomp interpret` takes on. Readings, reduction and truth all grow exponentially in the worst case."""

from semcomp.errors import UserError

MAX_CHARACTERS = 1 << 18
"""The size of a grammar or a model file."""
MAX_WORDS = 40
MAX_READINGS = 500
"""Of a sentence, or of any phrase in it."""
MAX_DEPTH = 100
"""Of a term, as written or as reduced."""
MAX_TYPE = 100
"""The most arrows in a type."""
MAX_STEPS = 500_000
"""Of parsing and reduction, for one sentence."""
MAX_CHECKS = 2_000_000
"""Of formulas and their parts against the model, for all of a sentence's readings."""


class Budget:
    """The steps that are left for some work, and what to say when there are none."""

    def __init__(self, steps: int, refusal: str) -> None:
        self._left, self._refusal = steps, refusal

    def spend(self, steps: int = 1) -> None:
        self._left -= steps
        if self._left < 0:
            raise UserError(self._refusal)
