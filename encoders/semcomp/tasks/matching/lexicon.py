"""Words that can stand in another's place, with the same meaning or with another."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from semcomp.lexical.thesaurus import Antonyms, Thesaurus
from semcomp.lexical.wordnet import HYPERNYMS, Key, WordNet
from semcomp.text.word_classes import MAGNITUDES, MONTHS, WEEKDAYS

PARTS = {"NOUN": "n", "VERB": "v", "ADJ": "a", "ADV": "r"}
_PREFIXES = ("un", "in", "im", "il", "ir", "non", "dis")

_EXCLUSIVE = """
he she they i you we; him her them me us; his her their my your our; all some most few; every some; always sometimes
rarely; can must may; before after during; more less; most least; above below; over under; with without; for against;
to from; inside outside; up down; on off; in out; and or; if unless; because although; who when where why how;
first last next; left right; north south east west; northern southern eastern western; today tomorrow yesterday;
morning afternoon evening night; spring summer autumn winter; am pm; second minute hour day week month year;
seconds minutes hours days weeks months years; mm cm m km; mg g kg; kb mb gb tb; ml l; inches feet yards miles metres
kilometres; grams ounces pounds kilograms tons; dollars euros pounds cents; $ € £; usd eur gbp; celsius fahrenheit;
red blue green yellow black white brown pink purple orange grey; wooden metal glass plastic stone;
man woman boy girl; men women boys girls; mother father
son daughter brother sister; husband wife; king queen; buy sell; bought sold; send receive; sent received
"""
_GROUPS = [*(group.split() for group in _EXCLUSIVE.split(";")), MONTHS, WEEKDAYS, list(MAGNITUDES)]
EXCLUSIVE = {word: [other for other in group if other != word] for group in _GROUPS for word in group}
"""For a word of a small closed set, the others, each of which would say something else."""


@dataclass(frozen=True)
class Lexicon:
    """From WordNet.

    synonyms: by lemma and part of speech, the words that share one of its commonest senses, which is one of theirs too
    broader:  by noun, the words for its hypernym, such as "vehicle" for "truck"
    sisters:  by noun, the other kinds of that hypernym
    antonyms: by lemma
    prefixed: each word's antonym, where that is the word after a prefix
    """

    synonyms: dict[tuple[str, str], list[str]]
    broader: dict[str, list[str]]
    sisters: dict[str, list[str]]
    antonyms: dict[str, list[str]]
    prefixed: dict[str, str]


def _related_nouns(wordnet: WordNet) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """`Lexicon.broader` and `Lexicon.sisters`, each noun in its commonest sense."""
    named = defaultdict[Key, list[str]](list)
    for noun, senses in wordnet.senses("n").items():
        if noun.isalpha() and noun in wordnet[senses[0]].words:
            named[senses[0]].append(noun)
    kinds, broader, sisters = defaultdict[Key, list[Key]](list), dict[str, list[str]](), dict[str, list[str]]()
    parents = {key: found[0] for key in named if (found := wordnet[key].targets(*HYPERNYMS))}
    for key, parent in parents.items():
        kinds[parent].append(key)
    for key, parent in parents.items():
        above = [parent, *wordnet[parent].targets(*HYPERNYMS)[:1]]
        for noun in named[key]:
            broader[noun] = [other for one in above for other in named.get(one, ())]
            sisters[noun] = [other for one in kinds[parent] if one != key for other in named[one]]
    return broader, sisters


@lru_cache(1)
def read_lexicon(folder: Path) -> Lexicon:
    wordnet, synonyms = WordNet(folder), dict[tuple[str, str], list[str]]()
    for part in PARTS.values():
        senses = wordnet.senses(part)
        for lemma in filter(str.isalpha, senses):
            keys = senses[lemma][: 1 + (part != "n")]
            found = {w for key in keys for w in wordnet[key].words if w.isalpha() and key in senses.get(w, [])[:2]}
            if others := sorted(found - {lemma}):
                synonyms[lemma, part] = others
    thesaurus = Thesaurus.of(wordnet, {})
    pairs = thesaurus.given + thesaurus.held_out
    antonyms = {word: sorted({other for other, _ in found}) for word, found in Antonyms(pairs).of.items()}
    by_length = (sorted(pair[:2], key=len) for pair in pairs)
    prefixed = {word: negative for word, negative in by_length if negative.removesuffix(word) in _PREFIXES}
    return Lexicon(synonyms, *_related_nouns(wordnet), antonyms, prefixed)
