"""Which precision a model is opened in. This needs no PyTorch."""

import os
from typing import Literal, cast, get_args

from semcomp.errors import UserError

Precision = Literal["auto", "int16", "float32"]
VARIABLE = "SEMCOMP_PRECISION"


def checked_precision(name: str, source: str = "precision") -> Precision:
    if name not in get_args(Precision):
        raise UserError(f"{source} is {name!r}; choose auto, int16 or float32.")
    return cast(Precision, name)


def default_precision() -> Precision:
    return checked_precision(os.environ.get(VARIABLE) or "auto", VARIABLE)
