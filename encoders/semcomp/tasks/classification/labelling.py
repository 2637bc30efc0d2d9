"""What tasks share that label sentences and, where the corpus has them, every phrase."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from semcomp.engine.transfer import to_device
from semcomp.lexical.phrase_lexicon import described, of_nodes
from semcomp.metrics.scores import share
from semcomp.models.backbone import Backbone
from semcomp.models.encoder import Encoded
from semcomp.sentences import Sentences, cut_by_tokens, flattened
from semcomp.structure.brackets import write_tree
from semcomp.structure.trees import Indices
from semcomp.tasks.classification.labels import Labels, confidence_of
from semcomp.tasks.task import Metrics, Outcomes, Prediction, Task


class Labelled(NamedTuple):
    """The index of each sentence's label and, if the corpus labels phrases, of each node's; -1 where it has none.

    Tweets have `parts`: the name of each one's test file if there are several, and otherwise an empty one.
    """

    sentences: Sentences
    labels: Indices
    phrases: Indices | None
    parts: np.ndarray | None = None

    def items(self, share: float = 1.0) -> tuple[Indices | None, Indices, Indices]:
        """The nodes that are roots or a `share` of the labelled phrases, their labels, and where the roots are.

        There are no nodes if the items are just the sentences.
        """
        if self.phrases is None:
            return None, self.labels, np.arange(len(self.labels))
        gold = self.phrases.copy()
        if share < 1:
            gold[torch.rand(len(gold)).numpy() >= share] = -1
        gold[roots := self.sentences.trees.roots] = self.labels
        nodes = np.flatnonzero(gold >= 0)
        return nodes, gold[nodes], nodes.searchsorted(roots)


class Labelling(Task):
    """An encoder that does not follow the corpus's trees reads each phrase as a sentence."""

    columns = ("tokens", "label")
    gives_labels = True
    headlines: ClassVar[Sequence[str]] = ("*accuracy", "*_f1")

    @classmethod
    def headline(cls, metrics: Metrics) -> list[str]:
        """Macro F1 is one only where the corpus has no second score of its own."""
        return [name for name in super().headline(metrics) if name != "macro_f1" or name in list(metrics)[:2]]

    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__()
        self.names = labels

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.names)

    @abstractmethod
    def logits(self, encoded: Encoded, at_nodes: bool = False) -> Tensor:
        """[sentences, labels] or [nodes, labels]"""

    def read(self, rows: pa.Table) -> Labelled:
        phrases = self.labels.ids(flattened(rows["phrase_labels"])[0]) if "phrase_labels" in rows.schema.names else None
        parts = rows["part"].to_numpy() if "part" in rows.schema.names else None
        return Labelled(Sentences.from_rows(rows), self.labels.ids(rows["label"]), phrases, parts)

    def passes(self, backbone: Backbone, batch: Sentences, nodes: Indices | None) -> Iterator[tuple[Encoded, Tensor]]:
        """Each run of the encoder that it takes to label `nodes`, or the sentences, and its logits for those."""
        if nodes is None:
            yield (encoded := backbone(batch)), self.logits(encoded)
        elif backbone.encoder.follows_trees:
            logits = self.logits(encoded := backbone(batch), at_nodes=True)
            yield encoded, logits if len(nodes) == len(logits) else logits.index_select(0, to_device(nodes, logits))
        else:
            (starts, stops), batch = batch.trees.spans, backbone.in_context(batch)
            for run in cut_by_tokens((stops - starts)[nodes]):
                yield from self.passes(backbone, batch.phrases(nodes[run]), None)

    def _all_logits(self, backbone: Backbone, sentences: Sentences, nodes: Indices | None) -> Tensor:
        if nodes is None or backbone.encoder.follows_trees:
            return next(self.passes(backbone, sentences, nodes))[1]
        # A chain takes as many steps as the longest phrase in its batch, so phrases of like length go together.
        starts, stops = sentences.trees.spans
        order = np.argsort((stops - starts)[nodes], kind="stable")
        logits = torch.cat([part for _, part in self.passes(backbone, sentences, nodes[order])])
        return logits[to_device(np.argsort(order), logits)]

    def outcomes(self, backbone: Backbone, batch: Labelled) -> Outcomes:
        nodes, gold, roots = batch.items()
        logits = self._all_logits(backbone, batch.sentences, nodes)
        losses = cross_entropy(logits, to_device(gold, logits), reduction="none").double().cpu().numpy()
        chosen = logits.argmax(dim=1).cpu().numpy()
        firsts = np.concatenate(([0], roots[:-1] + 1))
        outcomes = {"gold": gold[roots], "chosen": chosen[roots], "losses": np.add.reduceat(losses, firsts)}
        outcomes["confidence"] = confidence_of(logits)[roots]
        if batch.phrases is not None:
            outcomes["phrases"] = roots + 1 - firsts
            outcomes["phrases_right"] = np.add.reduceat((chosen == gold).astype(np.int64), firsts)
        if (known := backbone.encoder.known) and nodes is not None and backbone.encoder.follows_trees:
            (starts, stops), grades = (
                batch.sentences.trees.spans,
                of_nodes(known.find(batch.sentences), batch.sentences),
            )
            short, seen = known.within(stops - starts)[nodes], (grades[nodes] >= 0).any(axis=1)
            for name, among in (("seen", short & seen), ("unseen", short & ~seen)):
                outcomes[name] = np.add.reduceat(among.astype(np.int64), firsts)
                outcomes[f"{name}_right"] = np.add.reduceat((among & (chosen == gold)).astype(np.int64), firsts)
        return outcomes if batch.parts is None else outcomes | {"part": batch.parts}

    def _polar(self, outcomes: Outcomes) -> Metrics:
        gold, chosen = outcomes["gold"], outcomes["chosen"]
        if "part" not in outcomes or (whole := self.labels.polar_f1(gold, chosen)) is None:
            return {}
        metrics = {"semeval_f1": whole}
        for part in sorted(set(outcomes["part"]) - {""}):
            among = outcomes["part"] == part
            metrics[f"{part}_f1"] = self.labels.polar_f1(gold[among], chosen[among]) or 0.0
            metrics[f"{part}_count"] = int(among.sum())
        return metrics

    def metrics(self, outcomes: Outcomes) -> Metrics:
        gold, chosen = outcomes["gold"], outcomes["chosen"]
        items = int(outcomes["phrases"].sum()) if "phrases" in outcomes else len(gold)
        metrics = self._polar(outcomes)
        metrics["root_accuracy" if "phrases" in outcomes else "accuracy"] = float(np.mean(gold == chosen))
        if items > len(gold):
            metrics |= {"phrase_accuracy": int(outcomes["phrases_right"].sum()) / items, "phrase_count": items}
        for name in ("seen", "unseen") if "seen" in outcomes else ():
            metrics |= share(f"{name}_accuracy", outcomes[f"{name}_right"], outcomes[name])
        macro_f1 = self.labels.macro_f1(gold, chosen)
        return metrics | {"macro_f1": macro_f1, "loss": float(outcomes["losses"].sum()) / items, "count": len(gold)}

    def phrase_probabilities(self, backbone: Backbone, sentences: Sentences) -> Tensor:
        """[nodes, labels] for every node of the sentences' trees."""
        return self._all_logits(backbone, sentences, np.arange(len(sentences.trees.left))).softmax(dim=1)

    def predict(self, backbone: Backbone, sentences: Sentences) -> list[Prediction]:
        encoded = backbone(sentences)
        results = [one | {"tokens": sentences[i]} for i, one in enumerate(self.labels.verdicts(self.logits(encoded)))]
        if encoded.known is not None:
            results = [
                one | {"known": known} for one, known in zip(results, described(encoded.known, sentences), strict=True)
            ]
        if encoded.nodes is None:
            return results
        sentences = replace(sentences, forest=encoded.forest or sentences.forest)
        forest, verdicts = sentences.trees, self.labels.verdicts(self.logits(encoded, at_nodes=True))
        for i, result in enumerate(results):
            nodes = slice(forest.offsets[i], forest.offsets[i + 1])
            result["phrases"] = [
                span | verdict for span, verdict in zip(sentences.spans(i), verdicts[nodes], strict=True)
            ]
            result["tree"] = write_tree(result["tokens"], forest[i], [verdict["label"] for verdict in verdicts[nodes]])
        return results
