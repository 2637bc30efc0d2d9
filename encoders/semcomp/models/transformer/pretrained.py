"""Opening and saving the models of transformers and sentence-transformers. None of their own code is ever run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from semcomp.errors import UserError, require_extra
from semcomp.io.hub import repository


@contextmanager
def _opening(name: str, remedy: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """`name` is a folder, or `OWNER/NAME[@REVISION]` on the Hub. Gives the source and options that its loader takes."""
    require_extra("transformers", "sentence_transformers", what=name)
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    source, revision = (name, None) if Path(name).is_absolute() or Path(name).exists() else repository(name)
    try:
        yield source, {"revision": revision, "trust_remote_code": False}
    except (OSError, ValueError, AttributeError, OverflowError) as error:
        cause = " ".join(str(error).split())[:200]
        raise UserError(f"{name} did not open as a transformer ({cause}); {remedy}.") from None


def open_sentence_transformer(name: str, device: str) -> tuple[Any, int]:
    """The model, and the most word pieces that it reads."""
    with _opening(name, "check its name or its files") as (source, options):
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(source, device=device, **options)
        return model, int(model.max_seq_length or 512) - model.tokenizer.num_special_tokens_to_add()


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
