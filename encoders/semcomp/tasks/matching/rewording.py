"""More edits that keep a sentence's meaning, of the kinds that a matcher must not mistake for changes."""

import re
from collections.abc import Container
from dataclasses import dataclass
from itertools import pairwise
from random import Random

from semcomp.syntax import paraphrases
from semcomp.syntax.changes import is_mutual
from semcomp.syntax.inflection import agree, cast, inflect
from semcomp.syntax.tree import NOUNS, SUBJECTS, Node
from semcomp.tasks.matching.lexicon import PARTS, Lexicon
from semcomp.text.edits.english import FUNCTION_WORDS, Tokens, contracted
from semcomp.text.edits.noise import typo
from semcomp.text.word_classes import DIGITS, MONTHS

_SPELT = {digits: word for word, digits in DIGITS.items()} | DIGITS | {"%": "percent", "percent": "%"}
_MONTH = "|".join(MONTHS)
_DAY_FIRST, _MONTH_FIRST = re.compile(rf"\b(\d\d?) ({_MONTH})\b"), re.compile(rf"\b({_MONTH}) (\d\d?)\b( ,)?")
_FIXED = ("not", "never", "only", "how", "when", "where", "why")
_FILLERS = ("also", "then", "just", "really", "actually", "currently", "now", "indeed")
_SMALL = [("that", "which"), ("but", "however"), ("although", "though")]
_SMALL += [("about", "approximately"), ("around", "about"), ("while", "whilst"), ("into", "to"), ("during", "in")]
_SMALL += [("in", "at"), ("can", "could"), ("this", "the"), ("until", "till"), ("toward", "towards"), ("upon", "on")]
_ALIKE = dict(_SMALL) | {second: first for first, second in _SMALL}


def neighbours_exchanged(root: Node, chance: Random) -> bool:
    """Two prepositional phrases or adjectives of one word change places, as in "to her from him"."""
    found = [
        (side, index)
        for word in root.words()
        for side in (word.left, word.right)
        for index, (a, b) in enumerate(pairwise(side))
        if (a.case and b.case and "of" not in (a.case, b.case)) or a.relation == b.relation == "amod"
    ]
    if found:
        side, index = chance.choice(found)
        side[index : index + 2] = side[index + 1], side[index]
    return bool(found)


def phrase_moved(root: Node, chance: Random) -> bool:
    """An adverb, or a phrase of time or place, goes to another place in its clause."""
    movable = [(verb, one) for verb, one in root.arcs() if verb.pos == "VERB" and one.relation in ("advmod", "obl")]
    if not (movable := [(v, one) for v, one in movable if one.form not in _FIXED and one.case != "of"]):
        return False
    verb, phrase = chance.choice(movable)
    verb.remove(phrase)
    side = chance.choice([verb.left, verb.right, verb.right])
    side.insert(chance.choice([0, len(side)]), phrase)
    return True


def mutual(root: Node, chance: Random) -> bool:
    """ "A married B" becomes "B married A", and "A, the B" "the B, A"."""
    heads = {child: head for head, child in root.arcs()}
    for head, word in root.arcs():
        if word.relation in SUBJECTS and (other := head.child("obj")) and is_mutual(word, other, heads):
            subject = word.copy()
            word.become(other)
            other.become(subject)
            cast(word, word.relation)
            cast(other, "obj")
            agree(head)
            return True
        is_name = word.relation == "appos" and {head.pos, word.pos} <= {*NOUNS} and not word.child("nummod")
        if is_name and word in head.right and all(one.relation == "punct" for one in word.right):
            named = ("det", "amod", "compound", "nmod:poss")
            ours, theirs = head.children(*named), word.children(*named)
            head.remove(*ours)
            word.remove(*theirs)
            head.left, word.left, head.form, word.form = head.left + theirs, word.left + ours, word.form, head.form
            return True
    return False


def compound(root: Node, chance: Random) -> bool:
    """Between "the city centre" and "the centre of the city"; and "the Jordan River" becomes "the River Jordan"."""
    arcs = [(noun, word) for noun, word in root.arcs() if noun.pos in ("NOUN", "PROPN") and not word.right]
    if not (arcs := [(noun, word) for noun, word in arcs if word.relation == "compound" or word.case == "of"]):
        return False
    noun, word = chance.choice(arcs)
    noun.remove(word)
    if word.case:
        word.remove(*word.children("det"))
        noun.left.append(word.with_case("", "compound"))
    else:
        is_title = noun.pos == "PROPN" and noun.child("det") and chance.random() < 0.5
        noun.right.insert(0, word if is_title else word.with_case("of", "nmod"))
    return True


def little_words(root: Node, chance: Random) -> bool:
    """An article or a filler goes, a filler comes, or a function word gives way to its like."""
    arcs = [(head, word) for head, word in root.arcs() if not (word.left or word.right)]
    spare = [(head, word) for head, word in arcs if word.form in ("a", "an", "the", *_FILLERS)]
    alike, way = [word for _, word in arcs if word.form in _ALIKE], chance.random()
    if spare and way < 0.45:
        head, word = chance.choice(spare)
        head.remove(word)
    elif alike and way < 0.85:
        word = chance.choice(alike)
        word.form = _ALIKE[word.form]
    elif root.pos == "VERB":
        root.left.append(Node("please" if not root.left else chance.choice(_FILLERS), "advmod", "ADV"))
    return True


def replace_word(word: Node, lemma: str) -> None:
    """In the form that the word had."""
    word.form = word.lemma = lemma
    if word.tag in ("NNS", "JJR", "JJS") or word.pos == "VERB":
        inflect(word, word.tag)


_ANY_SENTENCE: list[tuple[paraphrases.Edit, float]] = [
    (paraphrases.conjuncts, 0.4),
    (neighbours_exchanged, 0.35),
    (mutual, 0.3),
    (phrase_moved, 0.25),
    (compound, 0.2),
    (paraphrases.dative, 0.3),
    (paraphrases.genitive, 0.2),
    (little_words, 0.4),
]
"""These suit questions, commands and fragments too."""


@dataclass
class Reworder:
    """The words that it puts in are among the `common` lemmas, each with its part of speech."""

    lexicon: Lexicon
    common: Container[tuple[str, str]]

    def __call__(self, tree: Node, is_statement: bool, chance: Random) -> tuple[Node, int]:
        """A copy after some edits, and how many of its words are synonyms."""
        restructured = is_statement and chance.random() < 0.65
        copy = paraphrases.paraphrased(tree, chance) if restructured else tree.copy()
        if restructured and chance.random() < 0.25:
            copy = paraphrases.paraphrased(copy, chance)
        for edit, share in _ANY_SENTENCE:
            if chance.random() < share * (0.5 if restructured else 1.3):
                edit(copy, chance)
        most = chance.choice([0, 0, 1, 1, 2, 3, 4] if restructured else [0, 0, 0, 0, 1, 2])
        return copy, self._with_synonyms(copy, most, chance)

    def _with_synonyms(self, root: Node, most: int, chance: Random) -> int:
        words, count = [w for w in root.words() if w.pos in PARTS and w.lemma not in FUNCTION_WORDS], 0
        for word in chance.sample(words, len(words)):
            if count == most:
                break
            others = self.lexicon.synonyms.get((word.lemma, PARTS[word.pos]), [])
            if most > 1 and word.pos == "NOUN" and chance.random() < 0.15:
                others = self.lexicon.broader.get(word.lemma, [])
            if others := [one for one in others if (one, word.pos) in self.common]:
                replace_word(word, chance.choice(others))
                count += 1
        return count


def retyped(tokens: Tokens, chance: Random) -> Tokens:
    """As another person might type it: its contractions, numbers, dates and marks, and now and then a typo."""
    text = " ".join(contracted(tokens, chance.random() < 0.3, chance.random() < 0.3))
    if chance.random() < 0.5:
        text, found = _DAY_FIRST.subn(r"\2 \1 ,", text)
        text = text if found else _MONTH_FIRST.sub(r"\2 \1", text)
    if chance.random() < 0.3:
        text = re.sub(r"(?<=\d) , (?=\d{3}\b)", "", text)
    tokens = text.split()
    if chance.random() < 0.3:
        tokens = [_SPELT.get(token, token) for token in tokens]
    if chance.random() < 0.2:
        tokens = [token for token in tokens if token not in ',"-();' or chance.random() < 0.3] or tokens
    if chance.random() < 0.06 and (long := [i for i, word in enumerate(tokens) if len(word) > 5 and word.isalpha()]):
        place = chance.choice(long)
        tokens[place] = typo(tokens[place], chance)
    return tokens
