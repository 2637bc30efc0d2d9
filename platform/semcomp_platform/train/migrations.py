"""How an earlier `run.json` or `sweep.json` is read."""

from semcomp.io.formats import Format, Stored, with_normalizer_version
from semcomp.registry import NORMALIZER


def _from_version_1(record: Stored) -> Stored:
    """Release 0.1, whose tokenizers have no normaliser's version, also left out what `resuming.py` compares.

    Its data's fingerprint was made otherwise, so its rows are compared instead. Of a teacher it kept the name alone.
    """
    recipe, first_release = record["recipe"], NORMALIZER not in record["recipe"]["tokenizer"]
    data = {"class_names": [], "compare_rows": first_release} | record["data"]
    teacher = {"teacher": {"model": recipe["teacher"], "fingerprint": None}} if first_release else {}
    return teacher | record | {"recipe": with_normalizer_version(recipe), "data": data}


RECORD_FORMAT = Format(_from_version_1)
