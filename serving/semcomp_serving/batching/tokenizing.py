"""A request's texts as tokens, within the model's limits and the server's."""

from collections.abc import Callable
from typing import Any, cast

from semcomp.errors import UserError
from semcomp.inference.embedder import Embedder, for_side, reads_alike
from semcomp.inference.rows import named_in, no_row
from semcomp.model import Model
from semcomp.text.passages import passages
from semcomp.text.tokens import Typed
from semcomp_serving.batching.work import RERANK, Operation, Work
from semcomp_serving.config import Limits
from semcomp_serving.errors import TOO_LONG, ApiError


def tokenized(model: Embedder, work: Work, operation: Operation, limits: Limits) -> tuple[list[Any], int]:
    """A row for each text, as `Answer` has them, and the request's count of tokens so far."""
    if work.side_field and reads_alike(model, "query", "document"):
        message = f"This model reads queries and documents alike; leave {work.side_field} out."
        raise ApiError(400, "invalid_input", message, work.side_field)
    rows: list[Any] = []
    total = work.counted
    most = limits.tokens if work.operation in ("vectors", RERANK) or work.documents else limits.phrase_tokens
    for index, text in enumerate(work.texts):
        is_shared, first = index < work.shared, _first_of_pair(work, operation, rows)
        is_source = work.source and not index and (is_shared or not (work.skipped or work.stage == "passages"))
        tokenizer = _tokenizer(for_side(model, "query" if is_source and work.side else work.side), first)
        if work.stage == "passages" and not is_shared:
            rows.append(read := [passage.tokens for passage in passages(None, text, tokenizer) if passage.tokens])
        else:
            tokens, cut = _labelled(model, text, work.name(index)) if operation == "labels" else tokenizer(text)
            _require_readable(model, work, operation, index, tokens)
            if cut and work.covers and work.stage == "tokenize" and not is_shared:
                rows.append(None)
                continue
            abstains = work.operation == "pairs" and isinstance(tokens, Typed)
            if cut and not work.truncate and not abstains:
                raise _too_long(model, work.name(index), paired=bool(first) and hasattr(model, "overflows"))
            rows.append(tokens)
            # A query counts once or, if the model reads it beside each text, with those.
            read = [] if is_shared and (work.counted or operation == "pairs") else [tokens]
        total += sum(len(tokens) + len(first) * work.shared for tokens in read)
        if total > most:
            message = f"The request is over this route's limit of {most:,} tokens; send it in parts."
            raise ApiError(413, "too_many_tokens", message, work.field)
    return rows, total


def as_read(model: Model, item: Any) -> Any:
    """A model of one column reads a row as that column's text."""
    if not isinstance(item, dict) or model.columns:
        return item
    if not (column := named_in(model.about)):
        raise UserError("is a row, and this model learned from no table; send a string")
    return column.cells(item)[0]


def tokens_of(model: Model, item: Any) -> tuple[list[str], bool]:
    if isinstance(item, dict) and model.columns:
        return model.columns.tokenized(model.tokenizer, model.columns.cells(item))
    if model.columns and model.reads_columns:
        raise UserError(f"{no_row(model.columns)}, in an object")
    return model.tokenizer(as_read(model, item))


def _labelled(model: Embedder, item: Any, name: str) -> tuple[list[str], bool]:
    try:
        return tokens_of(cast(Model, model), item)
    except UserError as error:
        raise ApiError(400, "invalid_input", f"{name} {error}.", name) from None


def _first_of_pair(work: Work, operation: Operation, rows: list[Any]) -> list[str]:
    """The tokens that the model reads together with the text after `rows`, if any."""
    if operation != "pairs" or not rows:
        return []
    if work.operation == RERANK:
        return rows[0]
    return rows[-1] if len(rows) % 2 else []


def _tokenizer(model: Embedder, first: list[str]) -> Callable[[str], tuple[Any, bool]]:
    """A cross-encoder has one limit for both texts of a pair."""
    if not (first and (overflows := getattr(model, "overflows", None))):
        return model.tokenizer

    def second(text: str) -> tuple[Any, bool]:
        tokens, cut = model.tokenizer(text)
        return tokens, cut or overflows(first, tokens)

    return second


def _require_readable(model: Embedder, work: Work, operation: Operation, index: int, tokens: list[str]) -> None:
    if not tokens and not (work.allows_blanks and work.texts[index]):
        raise ApiError(400, "blank_text", f"{work.name(index)} is blank; remove it.", work.name(index))
    if operation == "labels" and (fault := cast(Model, model).validate(tokens)):
        raise ApiError(400, "invalid_input", f"{work.name(index)} {fault}.", work.name(index))


def _too_long(model: Embedder, name: str, paired: bool) -> ApiError:
    limit = f"over this model's limit of {model.tokenizer.max_tokens} tokens{' for a pair' if paired else ''}"
    return ApiError(400, TOO_LONG, f"{name} is {limit}; shorten it, or set truncate to true.", name)
