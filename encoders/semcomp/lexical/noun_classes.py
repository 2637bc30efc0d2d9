"""The kinds of thing that a noun can name: the part of WordNet that a relation model keeps in its folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from semcomp.lexical.wordnet import HYPERNYMS, WordNet

_PLURALS = (("s", ""), ("es", ""), ("ies", "y"), ("men", "man"))
_LONGEST = 4


@dataclass(frozen=True)
class NounClasses:
    """Synsets are numbered from 0. `senses` has each noun's commonest ones, and `files` and `parents` each synset's
    lexicographer file and hypernyms."""

    senses: dict[str, list[int]]
    files: list[int]
    parents: list[list[int]]
    licence: str

    @classmethod
    def of(cls, wordnet: WordNet, most: int) -> Self:
        synsets = wordnet.synsets("n").values()
        numbers = {synset.key: number for number, synset in enumerate(synsets)}
        lemmas = {
            lemma: [numbers[wordnet[key].key] for key in keys[:most]] for lemma, keys in wordnet.senses("n").items()
        }
        forms = {form: lemmas[base] for form, (base, *_) in wordnet.irregular("n").items() if base in lemmas}
        parents = [[numbers[wordnet[key].key] for key in synset.targets(*HYPERNYMS)] for synset in synsets]
        return cls(lemmas | forms, [synset.file for synset in synsets], parents, wordnet.licence())

    def _forms(self, words: Sequence[str]) -> Iterator[str]:
        for start in range(max(len(words) - _LONGEST, 0), len(words)):
            phrase = " ".join(words[start:]).lower()
            yield phrase
            yield from (phrase.removesuffix(plural) + ending for plural, ending in _PLURALS if phrase.endswith(plural))

    def __call__(self, words: Sequence[str]) -> list[tuple[int, set[int]]]:
        """For each sense of the longest noun that ends `words`: its lexicographer file; its synset and hypernyms."""
        found = []
        for sense in next((self.senses[form] for form in self._forms(words) if form in self.senses), []):
            above, level = set[int](), {sense}
            while level:
                above |= level
                level = {parent for synset in level for parent in self.parents[synset]} - above
            found.append((self.files[sense], above))
        return found
