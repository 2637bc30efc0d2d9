"""One file over HTTP."""

import logging
import sys
from pathlib import Path

from semcomp.errors import UserError
from semcomp.io.atomic import needing_room


class NotDownloaded(UserError):
    """`cause` is the message without its remedy, for a caller that knows a better one."""

    def __init__(self, cause: str, remedy: str = "try again") -> None:
        super().__init__(f"{cause}; {remedy}.")
        self.cause, self.remedy = cause, remedy

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.cause, self.remedy)


def download(url: str, sha256: str | None, target: Path, remedy: str) -> Path:
    """`target` appears only if the whole file arrives and has that checksum."""
    import pooch

    pooch.get_logger().setLevel(logging.ERROR)
    try:
        with needing_room(target.parent):
            pooch.retrieve(url, sha256, target.name, target.parent, progressbar=bool(sha256) and sys.stderr.isatty())
    except UserError:
        raise
    except OSError as error:
        response = getattr(error, "response", None)
        reason = type(error).__name__ if response is None else f"HTTP {response.status_code}"
        raise NotDownloaded(f"{url} could not be downloaded ({reason})", remedy) from None
    except ValueError:
        raise NotDownloaded(f"The download of {url} does not match its checksum", remedy) from None
    return target
