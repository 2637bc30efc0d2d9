"""Learning to parse from a treebank, and EVALB's scores."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
from pydantic import Field

from semcomp.component import Context
from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.metrics.evalb import COLLINS, Match
from semcomp.metrics.scores import f1
from semcomp.models.backbone import Backbone
from semcomp.models.parsing.counts import RuleCounts, count_rules
from semcomp.models.parsing.encoder import Parsed, ParsingEncoder
from semcomp.models.parsing.pcfg import PCFG
from semcomp.sentences import Sentences
from semcomp.structure.parses import Parse
from semcomp.structure.trees import Tree
from semcomp.tasks.counting.counting_task import CountingTask
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.task import Loss, Metrics, Outcomes, Prediction, Task
from semcomp.text.rare_words import RareWords


class ParseBatch(NamedTuple):
    sentences: Sentences
    golds: list[Parse]


def parses_in(rows: pa.Table) -> Iterator[Parse]:
    for row in rows.select(["tokens", "tags", "left", "right", "categories"]).to_pylist():
        yield Parse(row["tokens"], row["tags"], Tree(row["left"], row["right"]), row["categories"])


def _match(gold: Parse, said: Parse) -> Match:
    return cast(Match, COLLINS.compare(gold, said, by_gold_tags=True))


def _counts(gold: Parse, found: Parsed) -> dict[str, int]:
    """Unlabelled spans are of two words or more, each counted once. A right-branching tree has each that ends last."""
    places, match = COLLINS.places(gold.tags), _match(gold, found.parse)
    true, said = (
        {(start, stop) for _, start, stop in COLLINS.scored(parse.brackets(), places) if stop - start > 1}
        for parse in (gold, found.parse)
    )
    counts = match._asdict() | {"gold_spans": len(true), "unlabelled": len(true & said), "unlabelled_said": len(said)}
    counts["right_branching"] = sum(stop == places[-1] for _, stop in true)
    counts["right_branching_said"] = max(places[-1] - 1, 0)
    if found.candidates:
        best = _match(gold, found.candidates[int(found.candidates.errors(gold).argmin())])
        counts |= {"oracle": best.matched, "oracle_said": best.said}
    return counts


class Parsing(Task):
    """The encoder does the parsing, and keeps what it learns."""

    columns = ("tokens", "tags", "categories")
    parses = True
    headlines = ("recall", "*accuracy", "*_f1")

    def __init__(self, config: Any, size: int, labels: Sequence[str]) -> None:
        super().__init__()
        self.config = config

    def attach(self, backbone: Backbone) -> None:
        if (type(backbone.encoder) is PCFG) != isinstance(self, CountingTask):
            raise UserError(
                "The encoder pcfg learns by the task count-rules, and other parsers by max-margin; set that."
            )
        # As a plain attribute it would be this module's too, and its weights would be saved twice.
        vars(self)["encoder"] = backbone.encoder
        self.encoder: ParsingEncoder

    def save(self, folder: Path) -> None:
        self.encoder.save(folder)

    def restore(self, folder: Path) -> None:
        self.encoder.restore(folder)

    def details(self) -> dict[str, Any]:
        return self.encoder.details()

    def read(self, rows: pa.Table) -> ParseBatch:
        return ParseBatch(Sentences.from_rows(rows), list(parses_in(rows)))

    def outcomes(self, backbone: Backbone, batch: ParseBatch) -> Outcomes:
        found = self.encoder.parse(*backbone.embedded(batch.sentences), with_candidates=True)
        rows = [_counts(gold, parsed) for gold, parsed in zip(batch.golds, found, strict=True)]
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}

    def metrics(self, outcomes: Outcomes) -> Metrics:
        totals = {name: int(counts.sum()) for name, counts in outcomes.items()}

        def share(part: str, whole: str) -> float:
            return totals[part] / max(totals[whole], 1)

        def bracket_f1(*names: str) -> float:
            return float(np.nan_to_num(f1(*(totals[name] for name in names))))

        metrics = {"f1": bracket_f1("matched", "gold", "said"), "precision": share("matched", "said")}
        metrics |= {"recall": share("matched", "gold"), "tag_accuracy": share("tags_right", "words")}
        metrics["exact_accuracy"] = float(np.mean(2 * outcomes["matched"] == outcomes["gold"] + outcomes["said"]))
        for name, gold in (("unlabelled", "gold_spans"), ("right_branching", "gold_spans"), ("oracle", "gold")):
            if name in outcomes:
                metrics[f"{name}_f1"] = bracket_f1(name, gold, f"{name}_said")
        return metrics | {"count": len(outcomes["gold"])}

    def parse(self, backbone: Backbone, texts: Sentences) -> list[Parse]:
        return self.encoder.parse_texts(*backbone.embedded(texts))

    def predict(self, backbone: Backbone, sentences: Sentences) -> list[Prediction]:
        results = []
        for parse in self.parse(backbone, sentences):
            tokens, tags, phrases = parse.tokens, parse.tags, []
            for chain, (start, stop) in zip(parse.categories, parse.spans(), strict=True):
                label = f"{chain} {tags[start]}".strip() if stop - start == 1 else chain
                phrases.append({"text": " ".join(tokens[start:stop]), "start": start, "stop": stop, "label": label})
            results.append(
                {"label": label, "tokens": tokens, "tags": tags, "phrases": phrases, "tree": parse.written()}
            )
        return results


class CountRules(Parsing, CountingTask):
    """A grammar's rules, by their frequency."""

    def tally(self, backbone: Backbone, rows: pa.Table) -> RuleCounts:
        return count_rules(parses_in(rows), cast(PCFG, self.encoder).config)

    def settle(self, tallies: list[RuleCounts]) -> None:
        cast(PCFG, self.encoder).take([sum(tallies, Counter())])

    def hide_words(self, backbone: Backbone, rare: RareWords) -> None:
        self.encoder.hash_words(rare)


class MaxMarginConfig(Config):
    margin: float = Field(
        0.1, gt=0, description="By how much the right tree should win, for each of a rival's mistakes."
    )


class MaxMargin(Parsing, GradientTask):
    """The structured hinge loss that the encoder defines, for each sentence."""

    Config = MaxMarginConfig

    def setup(self, context: Context) -> None:
        self.encoder.fit(parse for rows in context.train.tables() for parse in parses_in(rows))
        if context.rare:
            self.encoder.hash_words(context.rare)

    def loss(self, backbone: Backbone, batch: ParseBatch) -> Loss:
        words, sentences = backbone.embedded(batch.sentences)
        return Loss(self.encoder.loss(words, sentences, batch.golds, self.config.margin), len(batch.golds))
