"""Parses in UD's relations that were written out for the tests, and spaCy's pipeline."""

import os

import pytest

from semcomp.syntax.tree import tree_of
from semcomp.syntax.words import Word

PIPELINE = f"spacy:{os.environ.get('SEMCOMP_TEST_SPACY')}"
needs_spacy = pytest.mark.skipif(
    not os.environ.get("SEMCOMP_TEST_SPACY"), reason="needs spaCy's en_core_web_sm in $SEMCOMP_TEST_SPACY"
)
_POS = {"DT": "DET", "NN": "NOUN", "NNS": "NOUN", "NNP": "PROPN", "PRP": "PRON", "JJ": "ADJ", "IN": "ADP"}
_POS |= {"RB": "ADV", "CC": "CCONJ", ".": "PUNCT", "POS": "PART"}

PARSES = {
    "chase": "The/DT/2/det dogs:dog/NNS/3/nsubj chase/VBP/0/root him/PRP/3/obj ././3/punct",
    "seen": "Ann/NNP/3/nsubj:pass was:be/VBD/3/aux:pass seen:see/VBN/0/root by/IN/5/case them/PRP/3/obl:agent",
    "cups": "A/DT/3/det red/JJ/3/amod cup/NN/0/root behind/IN/7/case an/DT/7/det old/JJ/7/amod jug/NN/3/nmod",
    "front": "Ann/NNP/4/nsubj is:be/VBZ/4/cop in/IN/4/case front/NN/0/root of/IN/6/case Bob/NNP/4/nmod",
    "pair": "Ann/NNP/4/nsubj and/CC/3/cc Bob/NNP/1/conj slept:sleep/VBD/0/root in/IN/6/case Rome/NNP/4/obl",
    "says": "Ann/NNP/2/nsubj says:say/VBZ/0/root Bob/NNP/4/nsubj has:have/VBZ/2/ccomp a/DT/6/det car/NN/4/obj",
    "won": "Ann/NNP/4/nsubj did:do/VBD/4/aux n't:not/RB/4/advmod win/VB/0/root",
    "wise": "Ann/NNP/3/nsubj is:be/VBZ/3/cop wise/JJ/0/root",
    "gave": "Ann/NNP/2/nsubj gave:give/VBD/0/root Bob/NNP/2/iobj tea/NN/2/obj",
    "owner": "Ann/NNP/3/nmod:poss 's/POS/1/case dog/NN/4/nsubj ran:run/VBD/0/root",
}
"""Each word is form[:lemma]/tag/head/relation, with heads counted from 1."""


def parse(name):
    words = []
    for word in PARSES[name].split():
        text, tag, head, relation = word.split("/")
        form, _, lemma = text.partition(":")
        pos = "AUX" if relation.startswith(("aux", "cop")) else _POS.get(tag, "VERB")
        words.append(Word(form, lemma or form, pos, tag, int(head) - 1, relation))
    return words


def tree(name):
    return tree_of(parse(name))
