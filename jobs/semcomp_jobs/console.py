"""How every command ends: a result on standard output, or one sentence on standard error."""

import atexit
import gc
import json
import logging
import signal
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, NoReturn

import typer

from semcomp.errors import UserError, is_out_of_memory, naming_the_install
from semcomp.io.terminal import Messages, plain
from semcomp_jobs.stopping import interrupted_by_signals


@contextmanager
def working(as_json: bool, resume: str | None = None) -> Iterator[None]:
    """Around a command's work. Whatever libraries print goes to standard error, and a mistake ends in status 2.

    `resume` tells how to go on after a signal has stopped it.
    """
    from semcomp.io.scratch import clear_leftovers

    for package in ("semcomp", "semcomp_platform", "semcomp_jobs"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [Messages()], False
        logger.setLevel(logging.INFO)
    received: list[signal.Signals] = []
    try:
        with interrupted_by_signals(received), redirect_stdout(sys.stderr), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"ray\.")
            warnings.showwarning = lambda message, *_, **__: logging.getLogger("semcomp").warning(message)
            clear_leftovers()
            with naming_the_install():
                yield
    except (Exception, KeyboardInterrupt) as error:
        # Compiled code may wrap an interruption in an error of its own.
        if received or isinstance(error, KeyboardInterrupt):
            cause = f"Stopped by {received[0].name}" if received else "Interrupted"
            _end(f"{cause}; {resume}." if resume else f"{cause}.", as_json, 128 + [*received, signal.SIGINT][0])
        if isinstance(error, UserError):
            _end(str(error), as_json, 2)
        if is_out_of_memory(error):
            cause = " ".join(str(error).split())[-200:] or type(error).__name__
            _end(f"Ran out of memory ({cause}); free some, or use a machine with more.", as_json, 2)
        if isinstance(error, OSError) and error.filename is not None:
            _end(f"{error.filename} cannot be used ({error.strerror}); mend that, or give another path.", as_json, 2)
        raise


def _skip_last_collection() -> None:
    """Triton, which training and transformers may import, would print each of its objects as a leak."""
    if "triton" not in sys.modules:
        gc.freeze()


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """The garbage collector takes a second over imports, another at exit, and a tenth of a batch job's time."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    atexit.register(_skip_last_collection)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _end(message: str, as_json: bool, status: int) -> NoReturn:
    # After SIGHUP there may be no terminal to write to.
    with suppress(OSError):
        print(plain(message), file=sys.stderr)
        if as_json:
            print(json.dumps({"error": message}))
    raise typer.Exit(status) from None


def api_keywords(context: typer.Context, *for_display: str) -> dict[str, Any]:
    """A command's arguments, for the function of its name in `semcomp_platform`, which takes the same keywords."""
    return {name: value for name, value in context.params.items() if name not in ("as_json", *for_display)}


def show(as_json: bool, result: Mapping[str, Any], lines: Iterable[str]) -> None:
    encoding = sys.stdout.encoding
    print(json.dumps(result) if as_json else "\n".join(lines).encode(encoding, "replace").decode(encoding))
