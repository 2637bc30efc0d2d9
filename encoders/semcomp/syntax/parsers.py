"""Dependency parsers for English: stanza's, or a pipeline of spaCy's."""

import importlib.metadata
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from semcomp.errors import UserError
from semcomp.syntax.universal import to_universal
from semcomp.syntax.words import Parse, Word

SPACY = "spacy:"


class DependencyParser:
    """`name` is `stanza`, or `spacy:` and the name or folder of a pipeline."""

    def __init__(self, name: str, device: str = "cpu") -> None:
        self.name, self.device = name, device
        self.library = "spacy" if name.startswith(SPACY) else name
        if self.library not in ("stanza", "spacy") or name in (SPACY, "spacy"):
            raise UserError(f"There is no dependency parser {name!r}; give stanza, or {SPACY} and a pipeline's name.")
        if not find_spec(self.library):
            raise UserError(f"The parser {name} needs {self.library}; install it, or name another.")

    @property
    def version(self) -> str:
        return importlib.metadata.version(self.library)

    @cached_property
    def pipeline(self) -> Any:
        try:
            if self.library == "spacy":
                import spacy

                return spacy.load(self.name.removeprefix(SPACY), exclude=["ner"])
            import stanza

            options = {"download_method": "reuse_resources", "tokenize_no_ssplit": True, "logging_level": "ERROR"}
            return stanza.Pipeline("en", processors="tokenize,mwt,pos,lemma,depparse", device=self.device, **options)
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0][:200]
            remedy = "fetch its models with stanza.download('en')" if self.library == "stanza" else "install it"
            raise UserError(f"The parser {self.name} did not load ({cause}); {remedy}, or name another.") from None

    def __call__(self, sentences: Sequence[str]) -> list[Parse]:
        """A text that it takes for several sentences has several roots."""
        texts = [" ".join(sentence.split()) for sentence in sentences]
        if self.library == "spacy":
            return [from_spacy(document) for document in self.pipeline.pipe(texts, batch_size=128)]
        return [from_stanza(document) for document in self.pipeline.bulk_process(texts)] if texts else []


def from_spacy(document: Any) -> Parse:
    return to_universal(
        [Word(w.text, w.lemma_, w.pos_, w.tag_, -1 if w.head.i == w.i else w.head.i, w.dep_) for w in document]
    )


def from_stanza(document: Any) -> Parse:
    parse: Parse = []
    for sentence in document.sentences:
        before = len(parse) - 1
        for w in sentence.words:
            parse.append(Word(w.text, w.lemma or w.text, w.upos, w.xpos, before + w.head if w.head else -1, w.deprel))
    return parse
