"""The head's settings. None needs setting."""

from pydantic import Field

from semcomp.config import Config


class LinearHeadConfig(Config):
    ngrams: bool = Field(True, description="Read word and character n-grams beside the vectors.")
    fine_tune: bool | None = Field(None, description="By default, with a teacher or if the held-out loss falls.")
    balance: bool = Field(False, description="Decide as if every label were as common as every other.")
    threshold: float | None = Field(None, ge=0, le=1, description="The least probability at which a label is given.")
