"""How a model uses its `Coverage`: to say which texts it cannot read, and to give those no answer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from semcomp.inference.abilities import Ability
from semcomp.inference.abstention.calibration import calibrated, sampled_rows
from semcomp.inference.abstention.coverage import Coverage
from semcomp.inference.decisions import Prediction, abstained
from semcomp.sentences import SECOND

if TYPE_CHECKING:
    import pyarrow as pa

    from semcomp.io.shards import Split


class Abstaining(ABC):
    """A base of `Model`. With no `coverage`, it labels every text."""

    about: dict[str, Any]
    coverage: Coverage | None

    @property
    @abstractmethod
    def components(self) -> Sequence[Any]: ...

    @property
    @abstractmethod
    def abilities(self) -> set[Ability]: ...

    def unreadable(self, texts: Sequence[Sequence[str]]) -> list[str | None]:
        """For each text's tokens, why the model cannot read them; None if it can."""
        return self.coverage.reasons(texts, self._knows) if self.coverage else [None] * len(texts)

    def unreadable_rows(self, tables: Iterable[pa.Table]) -> int:
        """How many of these shard rows `predict` would abstain on."""
        count = 0
        for rows in tables if self.coverage else ():
            sides = (rows[name].to_pylist() for name in ("tokens", f"{SECOND}tokens") if name in rows.schema.names)
            count += sum(map(any, zip(*map(self.unreadable, sides), strict=True)))
        return count

    def calibrate_coverage(self, train: Split, dev: Split) -> None:
        """Once it is trained and has its `about`. Only a model that labels texts or pairs abstains."""
        if {"labels", "pairs"} & self.abilities and not any(part.multilingual for part in self.components):
            pretrained = [word for part in self.components for word in part.pretrained_words(self.about)]
            self.coverage = calibrated(sampled_rows(train), sampled_rows(dev), self._knows, pretrained)

    @abstractmethod
    def _knows(self, words: Sequence[str]) -> list[bool]: ...

    def _abstaining(self, results: Sequence[Prediction], texts: Sequence[Sequence[str]], each: int) -> list[Prediction]:
        """`each` result is of so many neighbours among `texts`, and has no answer unless all can be read."""
        found = self.unreadable(texts)
        reasons = (next(filter(None, found[start : start + each]), None) for start in range(0, len(found), each))
        return [abstained(one, reason) if reason else one for one, reason in zip(results, reasons, strict=True)]
