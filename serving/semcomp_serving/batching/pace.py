"""How fast a model works, as its batches show. Models differ a thousandfold, so batches are sized by time."""

from dataclasses import dataclass

BATCH_SECONDS = 0.015
"""What a batch should take, and so about the longest that a short request waits for another's."""
FEWEST_TOKENS = 64
_OVERHEADS = 4
"""A batch may take this multiple of the quickest one's time, up to a limit, so that slow models gain from batching."""
_MOST_SECONDS = 0.05


@dataclass
class Pace:
    """Of one operation, or of tokenizing for it."""

    most_tokens: int
    tokens_per_second: float = 0
    quickest: float = float("inf")
    """The seconds of the quickest batch, which is about what a call costs by itself."""

    @property
    def _budget(self) -> float:
        return min(max(BATCH_SECONDS, _OVERHEADS * self.quickest), _MOST_SECONDS)

    def room(self, hurried: bool) -> int:
        """The tokens that the next batch may have. Larger ones are more efficient, if no short request will wait."""
        seconds = self._budget if hurried else _MOST_SECONDS
        return min(self.most_tokens, max(FEWEST_TOKENS, int(self.tokens_per_second * seconds)))

    def seconds(self, tokens: int) -> float:
        """What a batch is expected to take; infinite until one has been timed."""
        return max(self.quickest, tokens / self.tokens_per_second) if self.tokens_per_second else self.quickest

    def observe(self, tokens: int, seconds: float) -> None:
        """A small batch is mostly overhead, so only one that ran over can lower the rate."""
        self.quickest = min(self.quickest, seconds)
        rate = tokens / max(seconds, 1e-6)
        if rate > self.tokens_per_second or seconds > self._budget:
            self.tokens_per_second = rate
