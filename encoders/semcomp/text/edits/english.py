"""Small edits of English sentences, on the tokens of the tokenizer `basic`."""

import re
from collections.abc import Container, Mapping, Sequence
from random import Random
from typing import NamedTuple

Tokens = list[str]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


BE = _words("am is are was were")
AUXILIARIES = BE | _words("do does did can could will would should must might")
DEGREES = _words("very so too quite really that exactly always entirely at all")
PREPOSITIONS = _words("in on at by for with from during after before near under through without into of to about as")
FUNCTION_WORDS = (AUXILIARIES | DEGREES | PREPOSITIONS) | _words(
    "a an the this these those and or but if than then not no never nor be been being has have had may shall there "
    "here it its i me my you your he him his she her we us our they them their who whom whose which what when where "
    "why how some any each other such also just more most up out down off over one now only well"
)
NEGATIONS = _words("not no never nor neither nothing nobody none hardly scarcely without")
_LINKING = {
    verb + ending: (verb, auxiliary)
    for verb in ("look", "seem", "sound", "feel")
    for ending, auxiliary in (("", "do"), ("s", "does"), ("ed", "did"))
}
_BEFORE_ADJECTIVE = DEGREES | _words("be been a an look seem sound feel")
_FILLERS = _words("the a an just also really then now very that")
_STEMS = {"can": "can", "ca": "can", "won": "will", "wo": "will"}
_NOT = re.compile(r"\b(?:(can|won)|(ca|wo) n|(\w+) ?n) ' t\b|\b(can)not\b")
_SHORT = re.compile(r"' (re|m|ll)\b|\b(it|he|she|that|there|what|who) ' s\b")
_LONG = {"re": "are", "m": "am", "ll": "will"}
_PRONOUN_AND_BE = re.compile(r"\b(i) a(m)\b|\b(you|we|they) a(re)\b|\b(it|he|she|that|there) i(s)\b")
_AUXILIARY_AND_NOT = re.compile(r"\b(is|are|was|were|do|does|did|can|could|will|would|should|must) not\b")


def spelt_out(tokens: Sequence[str]) -> Tokens:
    """Without contractions."""
    if "'" not in tokens and "cannot" not in tokens:
        return list(tokens)
    text = _NOT.sub(lambda found: f"{_STEMS.get(stem := found[found.lastindex or 0], stem)} not", " ".join(tokens))
    return _SHORT.sub(lambda found: _LONG[found[1]] if found[1] else f"{found[2]} is", text).split()


def contracted(tokens: Tokens, pronouns: bool, negations: bool) -> Tokens:
    text = " ".join(tokens)
    if pronouns:
        text = _PRONOUN_AND_BE.sub(lambda found: " ' ".join(filter(None, found.groups())), text)
    if negations:
        irregular = {"can": "can", "will": "won"}
        text = _AUXILIARY_AND_NOT.sub(lambda found: f"{irregular.get(found[1], found[1] + 'n')} ' t", text)
    return text.split()


def negated(tokens: Tokens, chance: Random) -> Tokens | None:
    """Without its one `not`; or, if it has no negation, with one after an auxiliary."""
    if len(negations := [i for i, word in enumerate(tokens) if word in NEGATIONS]) == 1:
        return tokens[: negations[0]] + tokens[negations[0] + 1 :] if tokens[negations[0]] == "not" else None
    if negations or not (places := [i + 1 for i, word in enumerate(tokens) if i and word in AUXILIARIES]):
        return None
    return [*tokens[: (place := chance.choice(places))], "not", *tokens[place:]]


def replaced(tokens: Tokens, place: int, word: str) -> Tokens:
    """An `a` or `an` before it is made to agree."""
    before = tokens[:place]
    if before[-1:] in (["a"], ["an"]):
        before[-1] = "an" if word[0] in "aeiou" else "a"
    return [*before, word, *tokens[place + 1 :]]


class Predicate(NamedTuple):
    """A sentence that says an adjective of something, without and with `not`; and how far from the end that stands."""

    plain: Tokens
    negative: Tokens
    from_end: int

    @property
    def adjective(self) -> str:
        return self.plain[-self.from_end]

    def saying(self, adjective: str, negative: bool) -> Tokens:
        tokens = self.negative if negative else self.plain
        return replaced(tokens, len(tokens) - self.from_end, adjective)


def _stands_alone(tokens: Tokens, place: int) -> bool:
    """Whether the word is no part of a verb, as in "is sitting", nor of a longer phrase, as in "is pretty warm"."""
    if tokens[place] in FUNCTION_WORDS or tokens[place].endswith("ing"):
        return False
    return bool({"a", "an"} & {*tokens[:place]}) or place + 1 not in _contentful(tokens)


def predicate(tokens: Tokens, adjectives: Container[str]) -> Predicate | None:
    """Its first, as in "it is [not] very warm", "that will [not] be a long walk" and "she [does not] look[s] well"."""
    if sum(word in NEGATIONS for word in tokens) > ("not" in tokens):
        return None
    for place, word in enumerate(tokens):
        if not place or (word not in AUXILIARIES and word not in _LINKING):
            continue
        before, rest = tokens[:place], tokens[place + 1 + (tokens[place + 1 : place + 2] == ["not"]) :]
        gap = next((i for i, later in enumerate(rest) if later not in _BEFORE_ADJECTIVE), len(rest))
        linked = word in BE or word in _LINKING or {"be", *_LINKING} & {*rest[:gap]}
        if linked and gap < min(len(rest), 4) and rest[gap] in adjectives and _stands_alone(rest, gap):
            if "not" in before + rest or (word in _LINKING and before[-1] in AUXILIARIES | {"to"}):
                return None
            verb, auxiliary = _LINKING.get(word, ("", word))
            negative = [*before, auxiliary, "not", *verb.split(), *rest]
            return Predicate([*before, word, *rest], negative, len(rest) - gap)
    return None


def _contentful(tokens: Tokens) -> list[int]:
    return [i for i, word in enumerate(tokens) if word.isalnum() and len(word) > 2 and word not in FUNCTION_WORDS]


def _exchanged(tokens: Tokens, first: int, second: int) -> Tokens:
    return [*tokens[:first], tokens[second], *tokens[first + 1 : second], tokens[first], *tokens[second + 1 :]]


def swapped(tokens: Tokens, chance: Random) -> Tokens | None:
    """Two content words change places. They are no neighbours, and no list or `and` joins them."""
    places = _contentful(tokens)
    pairs = [
        (first, second)
        for first in places
        for second in places
        if first < second
        and tokens[first] != tokens[second]
        and {*tokens[first + 1 : second]} - {",", "and", "or", "the"}
    ]
    # Words that each follow a function word are likelier to be of one kind, so that the result is still a sentence.
    alike = [pair for pair in pairs if all(not i or tokens[i - 1] in FUNCTION_WORDS for i in pair)]
    return _exchanged(tokens, *chance.choice(alike or pairs)) if pairs else None


def reworded(tokens: Tokens, synonyms: Mapping[str, Sequence[str]], chance: Random) -> Tokens | None:
    """One edit that keeps the meaning: a synonym, a filler dropped, two conjuncts exchanged, or a phrase moved."""
    content, end = _contentful(tokens), len(tokens) - (not tokens[-1].isalnum())
    phrases = [i for i in range(3, end - 1) if tokens[i] in PREPOSITIONS - {"of", "to", "as"}]
    places = {
        "synonym": [i for i in content if tokens[i] in synonyms],
        "filler": [i for i, word in enumerate(tokens) if word in _FILLERS and len(tokens) > 3],
        "conjuncts": [i for i in content if i + 2 in content and tokens[i + 1] in ("and", "or")],
        "to the front": phrases[-1:],
        "to the end": [tokens.index(",")] if tokens[0] in PREPOSITIONS and "," in tokens[:end] else [],
    }
    if not (kinds := [kind for kind in places if places[kind]]):
        return None
    place = chance.choice(places[kind := chance.choice(kinds)])
    if kind == "synonym":
        return replaced(tokens, place, chance.choice(synonyms[tokens[place]]))
    if kind == "filler":
        return tokens[:place] + tokens[place + 1 :]
    if kind == "conjuncts":
        return _exchanged(tokens, place, place + 2)
    if kind == "to the front":
        return [*tokens[place:end], ",", *tokens[:place], *tokens[end:]]
    return tokens[place + 1 : end] + tokens[:place] + tokens[end:]
