"""Differences between two passages that need no model, and that no score outweighs."""

import re
from itertools import pairwise

from semcomp_platform.batch.deduplication.passages import Passage
from semcomp_platform.batch.deduplication.wording import FUNCTION_WORDS, NEGATION

_SYMMETRIC = frozenset({"and", "or"})
_QUESTION_WORDS = frozenset((word,) for word in ("who", "what", "when", "where", "how"))
_FILLERS = frozenset({"can", "get", "please", "re", "fwd"})
_PERSON = re.compile(
    r"(?!(?:aft|ov|und|oth|anoth|furth|togeth|howev|rath|wheth)er)\w{2,}(?:er|or|ant|ee|ist|ian)|\w*(?:man|lord)"
    r"|student|client|patient|parent|agent|nurse|judge|pilot|guest|host|plaintiff|husband|wife|son|uncle|aunt|boy|girl"
)
"""Most nouns for a person's role, and by their endings some other words."""
_PREFIX = re.compile(r"inter|intra|hyper|hypo|under|over|down|up|out|post|pre|dis|un|i[nmlr]|ex|de|en")
_PAST = frozenset({"was", "were"})
_ARTICLES = frozenset({"a", "an", "the"})


def _exchanged(first: list[str], second: list[str]) -> bool:
    """Whether they are A x B and B x A, as "savings to checking" is to "checking to savings", and x is no "and"."""
    first, second = ([word for word in words if word not in _ARTICLES] for words in (first, second))
    if first == second or sorted(first) != sorted(second):
        return False
    differing = [place for place, (ours, theirs) in enumerate(zip(first, second, strict=True)) if ours != theirs]
    first, second = (words[differing[0] : differing[-1] + 1] for words in (first, second))
    size = len(first)
    heads = [count for count in range(1, size) if first[:count] == second[-count:]]
    tails = [count for count in range(1, size) if first[-count:] == second[:count]]
    between = [
        first[head:-tail]
        for head in heads
        for tail in tails
        if head + tail <= size and first[head:-tail] == second[tail:-head]
    ]
    return bool(between) and not any(set(words) <= _SYMMETRIC for words in between)


def _symbols(words: list[str]) -> list[tuple[str, str, str]]:
    """Each number, identifier, sign and emoji, and its neighbours."""
    return [triple for triple in zip(words, ["", *words], [*words[1:], ""], strict=False) if not triple[0].isalpha()]


def _symbols_moved(first: list[str], second: list[str]) -> bool:
    """They may change their order only if each takes a neighbour with it, as "3 dogs" or "in 1990"."""
    ours, theirs = _symbols(first), _symbols(second)
    if [symbol for symbol, *_ in ours] == [symbol for symbol, *_ in theirs]:
        return False
    lefts, rights = {triple[:2] for triple in theirs}, {triple[::2] for triple in theirs}
    return not all(
        (left and (symbol, left) in lefts) or (right and (symbol, right) in rights) for symbol, left, right in ours
    )


def _negation_moved(first: list[str], second: list[str]) -> bool:
    """Whether a negation stands before another word, though the texts both have both words."""

    def negated(words: list[str]) -> set[str]:
        content = [word for word in words if word not in FUNCTION_WORDS]
        return {word for before, word in pairwise(content) if before == NEGATION}

    if NEGATION not in first:
        return False
    ours, theirs = negated(first), negated(second)
    return bool((ours - theirs) & set(second) and (theirs - ours) & set(first))


def _word_added(first: list[str], second: list[str]) -> bool:
    """Whether one says all that the other does, and more."""
    ours, theirs = (set(words) - FUNCTION_WORDS - _FILLERS for words in (first, second))
    return ours < theirs or theirs < ours


def _counterpart(first: list[str], second: list[str]) -> bool:
    """Whether a person gives way to another, as tenant to landlord, or a prefix does, as in import and export.

    Such words keep the same company, so their vectors are as near as those of synonyms.
    """
    ours, theirs = set(first).difference(second), set(second).difference(first)
    if not (ours and theirs):
        return False
    stems = [{word[len(found[0]) :] for word in words if (found := _PREFIX.match(word))} for words in (ours, theirs)]
    return any(map(_PERSON.fullmatch, ours | theirs)) or bool(stems[0] & (stems[1] | theirs) or stems[1] & ours)


def _false_passive(first: list[str], second: list[str]) -> bool:
    """Whether one alone has an agent after "by", though no word has moved, as in "X hired Y" and "X was hired by Y"."""
    ours, theirs = ([word for word in words if word not in FUNCTION_WORDS] for words in (first, second))
    return ours == theirs and first.count("by") != second.count("by") and first.count("be") != second.count("be")


def _other_mood_or_tense(first: Passage, second: Passage) -> bool:
    """A question beside a statement or a question of another kind, or "was" in the place of "is"."""
    ends = {passage.written[-1].rstrip("\"'”’)")[-1:] for passage in (first, second)}
    starts = {passage.chunks[0].words[:1] for passage in (first, second)}
    if ends == {".", "?"} or (len(starts) == 2 and starts <= _QUESTION_WORDS):
        return True
    pairs = zip(first.chunks, second.chunks, strict=False)
    return first.words == second.words and any(
        one.words == ("be",) and (one.folded in _PAST) != (other.folded in _PAST) for one, other in pairs
    )


def differ(first: Passage, second: Passage) -> bool:
    if first.literals != second.literals:
        return True
    ours, theirs = first.words, second.words
    if (first.names.difference(theirs) | second.names.difference(ours)) - FUNCTION_WORDS:
        return True
    rules = _word_added, _counterpart, _exchanged, _false_passive, _symbols_moved, _negation_moved
    return any(rule(ours, theirs) for rule in rules) or _other_mood_or_tense(first, second)
