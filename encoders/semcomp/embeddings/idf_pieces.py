"""Word pieces for searching one corpus: its own words kept whole, and each weighted by how rare it is there."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import pyarrow as pa
import regex
import torch
from pydantic import Field
from Stemmer import Stemmer
from torch import Tensor
from torch.nn.functional import normalize, pad

from semcomp.component import Context
from semcomp.embeddings.embedding import TokenEmbedding
from semcomp.embeddings.table import commonest_first
from semcomp.embeddings.wordpiece import WordPieces, WordPiecesConfig
from semcomp.features.languages import SAMPLE, languages_of
from semcomp.inference.pieces.stems import LANGUAGES, MOSTLY, STEM, StemVocabulary, has_ascii, is_english
from semcomp.inference.pieces.vocabulary import UNKNOWN
from semcomp.io.files import write_json
from semcomp.io.shards import Split
from semcomp.sentences import Sentences
from semcomp.serialization.card import DATA, Description
from semcomp.text.rare_words import ENOUGH_ROWS, RareWords
from semcomp.text.tokenizers.basic import INSIDE

_LONGEST_WORD = 40
_QUESTION_MARKS = "¿؟՞፧"
_LETTER_OR_MARK = regex.compile(r"[\p{P}\p{Arabic}\p{Cyrillic}\p{Devanagari}\p{Greek}\p{Hangul}\p{Hebrew}]")


class IdfPiecesConfig(WordPiecesConfig):
    size: int = Field(512, ge=1)
    pieces: int = Field(30_000, ge=1, description="The most words that the corpus adds, the commonest first.")
    min_texts: int = Field(1, ge=1, description="A word is added if so many of the corpus's texts have it.")
    identity: float = Field(1.0, ge=0, description="The length of a stem's random vector, beside 1 for its meaning.")


@dataclass
class Frequencies:
    """Document frequencies of words and of English stems, over distinct texts; and a sample of those."""

    texts: int = 0
    words: Counter[str] = field(default_factory=Counter)
    stems: Counter[str] = field(default_factory=Counter)
    sample: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, split: Split) -> Self:
        found, met = cls(), set[int]()
        for rows in split.tables():
            for name in rows.schema.names:
                if name.endswith("tokens"):
                    keys = list(map(hash, texts := rows[name.removesuffix("tokens") + "text"].to_pylist()))
                    found.sample += texts[:: len(split) // SAMPLE + 1]
                    new = {key: row for row, key in enumerate(keys) if key not in met}
                    met.update(new)
                    if new:
                        found._add(Sentences.from_rows(pa.table({"tokens": rows[name].take(list(new.values()))})))
        return found

    def _add(self, texts: Sentences) -> None:
        self.texts += len(texts)
        words = [word.lower() for word in texts.words]
        for counts, terms in ((self.words, words), (self.stems, Stemmer("english").stemWords(words))):
            ids: dict[str, int] = {}
            term_ids = np.array([ids.setdefault(term, len(ids)) for term in terms])[texts.tokens]
            numbers = np.bincount(np.unique(texts.owners * len(ids) + term_ids) % len(ids))
            counts.update(dict(zip(ids, numbers.tolist(), strict=True)))


class IdfPieces(StemVocabulary, WordPieces):
    """`WordPieces` whose first vectors make the mean of a text's words a random projection of TF-IDF, plus meaning.

        x_w = idf(w) (m_w − m̄ + a |m_w| r_stem(w)) / √(1 + a²)

    r is a random direction that the words of one stem share, so exact terms match from the start. m is the vector
    that the model in `start_from` gives the word, at most of length 1, and cut or padded to this width; m̄ is its mean
    in the corpus. With no such model, only r is left. The vocabulary is that model's and the corpus's own words.

    In a corpus that is not English, the stems are of its `languages`, and each has a row that is found by its hash.
    The forms that few texts have share that row, as do those that none has.
    """

    Config = IdfPiecesConfig
    config: IdfPiecesConfig

    frequencies: Frequencies
    seed: int
    salt: str

    @classmethod
    def from_context(cls, config: IdfPiecesConfig, context: Context) -> Self:
        words = cls(config, [UNKNOWN])
        words.frequencies, words.seed = Frequencies.of(context.train), int(torch.randint(2**31, ()))
        words.salt = context.rare.salt if context.rare else "public"
        whole = words._new_words(words)
        letters = [mark + letter for letter in sorted(set("".join(words.frequencies.words))) for mark in ("", INSIDE)]
        pieces = list(dict.fromkeys([UNKNOWN, *whole, *letters]))
        words._start(pieces, torch.zeros(len(pieces), 1), WordPieces(WordPiecesConfig(size=1), [UNKNOWN, *letters]))
        words.of_corpus = frozenset(whole)
        return words

    @classmethod
    def converts(cls, other: TokenEmbedding) -> bool:
        return type(other) is WordPieces

    def describe(self, about: Mapping[str, Any]) -> Description:
        start = "another model's vectors, whose terms may bind it, and from " if about.get("start_from") else ""
        return {DATA: f"The word vectors started from {start}random numbers, weighted by IDF."}

    def _new_words(self, base: WordPieces) -> list[str]:
        counts, config = self.frequencies.words, self.config
        fit = [
            word for word in commonest_first(counts) if counts[word] >= config.min_texts and len(word) <= _LONGEST_WORD
        ]
        return [word for word, rank in zip(fit, base.ranks(fit), strict=True) if not rank][: config.pieces]

    @torch.no_grad()
    def adopt(self, other: TokenEmbedding) -> None:
        """A model that has learned a corpus already keeps its vectors, and only gains words."""
        base = cast(WordPieces, other)
        new = self._new_words(base)
        pieces, rows = [*base.rows, *new], torch.cat([base.table.weight, base(new)])
        if isinstance(base, IdfPieces):
            self.take(pieces, rows)
            self.languages = base.languages
        else:
            # The base model gives a common piece a short vector, which stays short.
            lengths = rows.norm(dim=1, keepdim=True)
            meanings = rows / lengths.clamp(min=lengths.median().item())
            if self.hashes_unknown and not is_english(languages := languages_of(self.frequencies.sample)):
                self.languages = languages
                self._start_with_stems(pieces, meanings, base)
            else:
                self._start(pieces, meanings, base)
        self.of_corpus = frozenset(new).intersection(self.rows)

    def _start_with_stems(self, pieces: list[str], meanings: Tensor, base: WordPieces) -> None:
        counts, new = self.frequencies, pieces[len(base.rows) :]
        stems = {word: self._stem(word) for word in commonest_first(counts.words)}
        counts.stems = Counter()
        for word, stem in stems.items():
            counts.stems[stem or word] += counts.words[word]
        # A query's question mark, or the first letter of a word that is spelt out, is no rare term.
        counts.stems.update(dict.fromkeys(filter(_LETTER_OR_MARK.fullmatch, base.readable), counts.texts))
        if sum(map(has_ascii, base.readable)) > MOSTLY * len(base.readable):
            # Such a model only spells out the words of other scripts.
            meanings[len(base.rows) :] *= torch.tensor(list(map(has_ascii, new)))[:, None]
        self._start(pieces, meanings, base)
        commonest = {STEM + stem: word for word, stem in reversed(stems.items()) if stem and word in self.rows}
        added = {hashed: commonest[entry] for hashed, entry in RareWords(list, self.salt).hashed(commonest).items()}
        marks = {mark: "?" for mark in _QUESTION_MARKS if "?" in self.rows and mark not in self.rows}
        rare = {word for word in new if stems[word] and counts.words[word] < ENOUGH_ROWS}
        self._keep({piece: piece for piece in pieces if piece not in rare} | marks | added)

    def save(self, folder: Path) -> None:
        super().save(folder)
        if self.languages:
            write_json(folder / LANGUAGES, self.languages)

    @classmethod
    def load(cls, config: WordPiecesConfig, folder: Path) -> Self:
        words = super().load(config, folder)
        words.restore_languages(folder)
        return words

    def compiled(self) -> Any:
        return super().compiled()

    def _start(self, pieces: list[str], meanings: Tensor, cutter: WordPieces) -> None:
        """A word-internal piece takes its document frequency from the words that `cutter` finds it in."""
        counts, total = self.frequencies, self.frequencies.texts
        found, offsets = cutter.cut(list(counts.words))
        uses = np.bincount(found, np.repeat(list(counts.words.values()), np.diff(offsets)), len(cutter.rows))
        stems = [self._stem(one) or one for one in pieces] if self.languages else Stemmer("english").stemWords(pieces)
        inside = {piece: uses[row] for piece, row in cutter.rows.items() if piece.startswith(INSIDE)} | {UNKNOWN: total}
        texts = np.minimum(
            [inside.get(piece, counts.stems[stem]) for piece, stem in zip(pieces, stems, strict=True)], total
        )
        idf = torch.from_numpy(np.log1p((total - texts + 0.5) / (texts + 0.5)) / np.log(total + 1)).float()

        lengths = meanings.norm(dim=1, keepdim=True) if meanings.any() and not self.languages else torch.ones(1)
        shares = idf * torch.tensor([counts.words[piece] for piece in pieces])
        meanings = meanings - shares @ meanings / shares.sum().clamp(min=1e-9)
        ids: dict[str, int] = {}
        stem_ids = torch.tensor([ids.setdefault(stem, len(ids)) for stem in stems])
        directions = normalize(torch.randn(len(ids), self.size, generator=torch.Generator().manual_seed(self.seed)))
        identity = self.config.identity
        rows = pad(meanings, (0, self.size - meanings.shape[1])).addcmul_(directions[stem_ids], lengths, value=identity)
        self.take(pieces, rows * (idf / (1 + identity**2) ** 0.5)[:, None])
