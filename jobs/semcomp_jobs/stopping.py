"""SIGTERM and SIGHUP end a command as Ctrl-C does: by an exception, so that it clears up on its way out."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_REPEAT_SECONDS = 1


def _unwinding() -> bool:
    error = sys.exception()
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


@contextmanager
def interrupted_by_signals(received: list[signal.Signals]) -> Iterator[None]:
    """Each is added to `received`. A signal that is ignored, as under `nohup`, or that has a handler, stays so."""
    main, over = threading.main_thread(), threading.Event()

    def repeat(number: int) -> None:
        """An exception is lost if it lands in a finaliser, or in a callback from C."""
        while not over.wait(_REPEAT_SECONDS):
            signal.pthread_kill(main.ident or 0, number)

    def interrupt(number: int, _: object) -> None:
        received.append(signal.Signals(number))
        if len(received) == 1:
            threading.Thread(target=repeat, args=(number,), daemon=True).start()
        if not (over.is_set() or _unwinding()):
            raise KeyboardInterrupt

    free = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) == signal.SIG_DFL]
    taken = free if threading.current_thread() is main else []
    for number in taken:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        over.set()
        # After a stop the process is about to exit, and a second signal must not cut its final message short.
        for number in [] if received else taken:
            signal.signal(number, signal.SIG_DFL)
