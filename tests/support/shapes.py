"""Plug-in tasks whose predictions are several labels, a number, or none at all."""

from dataclasses import replace

from semcomp.inference.decisions import decided
from semcomp.model import Model
from semcomp.registry import TASKS
from semcomp.serialization.unpackaged import name_of
from support.untrained import untrained

Classify = TASKS.find("classify")


class Several(Classify):
    """Each label that is a word of the text."""

    def predict(self, backbone, sentences):
        results = []
        for tokens in map(sentences.__getitem__, range(len(sentences))):
            chances = {"bad": 0.75 if "bad" in tokens else 0.125, "good": 0.875 if "good" in tokens else 0.25}
            results.append(decided({"labels": [], "probabilities": chances, "tokens": tokens}, 0.5))
        return results


class Number(Classify):
    """Minus half the count of words. It fails on `poison`."""

    def predict(self, backbone, sentences):
        if "poison" in sentences.words:
            raise RuntimeError("poisoned")
        return [{"score": -len(sentences[i]) / 2, "tokens": sentences[i]} for i in range(len(sentences))]


class Abstaining(Classify):
    def predict(self, backbone, sentences):
        return [decided(one, 1) for one in super().predict(backbone, sentences)]


def shaped(task):
    plain = untrained()
    return Model(replace(plain.config, task=TASKS.complete(name_of(task))), plain.backbone.words, None)
