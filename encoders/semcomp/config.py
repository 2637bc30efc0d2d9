"""Typed settings, and the named parts that take them."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from semcomp.errors import UserError, unknown

ComponentSpec = dict[str, Any]
"""A part as recipes and model folders hold it: its `name`, beside its settings."""


class Config(BaseModel):
    """Settings that cannot change and that refuse unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Component:
    """Anything that a recipe can name. `Config` is the class of its settings."""

    Config: ClassVar[type[Config]] = Config


C = TypeVar("C", bound=Config)


def checked(kind: type[C], values: Mapping[str, Any], section: str = "") -> C:
    """Validate `values`, reporting the first bad key by its dotted path."""
    try:
        return kind.model_validate(values)
    except ValidationError as failure:
        error = failure.errors()[0]
    prefix = f"{section}." if section else ""
    key = prefix + ".".join(map(str, error["loc"]))
    if isinstance(cause := error.get("ctx", {}).get("error"), UserError):
        raise cause
    if error["type"] == "extra_forbidden":
        if not kind.model_fields:
            raise UserError(f"There is no setting {key!r}; this {section} takes none, so remove it.")
        raise unknown("setting", key, (prefix + name for name in kind.model_fields))
    if error["type"] == "missing":
        raise UserError(f"The setting {key!r} is missing; add it to the recipe.")
    raise UserError(f"The setting {key!r} cannot be {error['input']!r}: {error['msg'][0].lower()}{error['msg'][1:]}.")
