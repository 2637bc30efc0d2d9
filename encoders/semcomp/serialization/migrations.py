"""How an earlier model folder's `config.json` is read."""

from semcomp.io.formats import Format, Stored, with_normalizer_version
from semcomp.serialization.checksums import KEY, of_settings


def _from_version_1(config: Stored) -> Stored:
    """The settings' checksum follows them, if it held before."""
    upgraded = config | {"model": with_normalizer_version(config["model"])}
    if isinstance(checksums := config.get(KEY), dict) and checksums.get("model") == of_settings(config["model"]):
        upgraded[KEY] = checksums | {"model": of_settings(upgraded["model"])}
    return upgraded


MODEL_FORMAT = Format(_from_version_1)
