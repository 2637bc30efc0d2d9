"""Opening and saving the models of transformers and sentence-transformers. None of their own code is ever run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from semcomp.errors import UserError, require_extra
from semcomp.io.files import read_json
from semcomp.io.hub import repository

_CHECK = "check its name or its files"
NO_LIMIT = 1 << 24
"""The `max_tokens` of a static model, which reads a text of any length."""


@contextmanager
def _opening(name: str, remedy: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """`name` is a folder, or `OWNER/NAME[@REVISION]` on the Hub. Gives the source and options that its loader takes."""
    require_extra("transformers", "sentence_transformers", what=name)
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    source, revision = (name, None) if Path(name).is_absolute() or Path(name).exists() else repository(name)
    try:
        yield source, {"revision": revision, "trust_remote_code": False}
    except (OSError, ValueError, AttributeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise UserError(f"{name} did not open as a transformer ({cause}); {remedy}.") from None


def saved_configs(name: str) -> dict[str, Any]:
    """The JSON files that say what kind of model it is, by name. One that it lacks is left out."""
    with _opening(name, _CHECK) as (source, options):
        from sentence_transformers.util import load_file_path

        cache = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
        names = "config.json", "modules.json", "config_sentence_transformers.json"
        paths = {one: load_file_path(source, one, cache_folder=cache, revision=options["revision"]) for one in names}
    if not any(paths.values()):
        raise UserError(f"{name} has no config.json at its top; check its name, or push a model folder.")
    return {one: read_json(Path(path)) for one, path in paths.items() if path}


def open_sentence_transformer(name: str, device: str, kind: str = "SentenceTransformer") -> Any:
    """The model, as the class `kind` of sentence-transformers."""
    with _opening(name, _CHECK) as (source, options):
        import sentence_transformers

        return getattr(sentence_transformers, kind)(source, device=device, **options)


def tokenizer_and_room(module: Any, route: str | None) -> tuple[Any, int]:
    """Of the first module of a sentence-transformers model: its tokenizer in the form of transformers, and the most
    pieces that it reads."""
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerBase, PreTrainedTokenizerFast

    tokenizer = module.tokenizer
    if isinstance(tokenizer, PreTrainedTokenizerBase):
        longest = getattr(module, f"{route}_length", None) or module.max_seq_length or 512
        return tokenizer, min(longest, NO_LIMIT) - tokenizer.num_special_tokens_to_add()
    if not isinstance(tokenizer, Tokenizer):
        # A model of whole words, such as averaged GloVe. `vocabulary` writes each word after an "a".
        words = dict.fromkeys(["[UNK]", "a", *tokenizer.get_vocab()])
        tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        tokenizer.add_special_tokens(["[UNK]"])
    room = tokenizer.truncation["max_length"] if tokenizer.truncation else NO_LIMIT
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer), room


def open_transformer(name: str, kind: str, remedy: str, **settings: Any) -> tuple[Any, Any]:
    """The model, as the class `kind` of transformers such as `AutoModel`, and its tokenizer."""
    with _opening(name, remedy) as (source, options):
        import transformers

        transformers.logging.set_verbosity_error()
        model = getattr(transformers, kind).from_pretrained(source, **options, **settings)
        return model.eval(), transformers.AutoTokenizer.from_pretrained(source, **options)


def make_readable(folder: Path) -> None:
    """safetensors writes files that their owner alone may read. They get the mode of the JSON files beside them."""
    mode = next(folder.glob("*.json")).stat().st_mode
    for file in folder.rglob("*.safetensors"):
        file.chmod(mode)
