"""stanza's constituency parser."""

import importlib.metadata
import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.io.files import read_json, write_json
from semcomp.parsers.parser import Parser
from semcomp.structure.brackets import read_tree
from semcomp.structure.trees import Forest

log = logging.getLogger(__name__)


class StanzaConfig(Config):
    language: str = Field("en", description="stanza's code for it.")
    options: dict[str, Any] = Field({}, description="Further arguments of stanza.Pipeline, such as model paths.")


def _bracketed(tree: Any) -> str:
    """The shape of a stanza tree. Its words may hold anything, and the caller has them already."""
    pieces, pending = [], [tree]
    while pending:
        node = pending.pop()
        if node is None:
            pieces.append(")")
        elif node.children:
            pieces.append("(X ")
            pending += [None, *reversed(node.children)]
        else:
            pieces.append("w ")
    return "".join(pieces)


class StanzaParser(Parser):
    """Tags and parses semcomp's own tokens. A model folder names stanza's models and does not copy them in."""

    Config = StanzaConfig
    config: StanzaConfig

    @cached_property
    def pipeline(self) -> Any:
        import stanza

        defaults = {"processors": "tokenize,pos,constituency", "download_method": "reuse_resources", "use_gpu": False}
        options = defaults | self.config.options | {"tokenize_pretokenized": True, "logging_level": "ERROR"}
        try:
            return stanza.Pipeline(self.config.language, **options)
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0][:200]
            raise UserError(
                f"stanza's models for {self.config.language!r} did not load ({cause}); fetch them with "
                f"stanza.download({self.config.language!r}), or give their paths in parser.options."
            ) from None

    def start(self) -> None:
        _ = self.pipeline

    def save(self, folder: Path) -> None:
        write_json(folder / "stanza.json", {"version": importlib.metadata.version("stanza")})

    def restore(self, folder: Path) -> None:
        saved, installed = read_json(folder / "stanza.json")["version"], importlib.metadata.version("stanza")
        if saved != installed:
            log.warning(f"This model was made with stanza {saved}; with {installed} its trees and vectors may differ.")

    def parse_sentences(self, sentences: Sequence[Sequence[str]]) -> Forest:
        document = self.pipeline([list(tokens) for tokens in sentences])
        return Forest.of([read_tree(_bracketed(sentence.constituency)).tree for sentence in document.sentences])
