"""Progress on standard error: a bar on a terminal, and elsewhere a line now and then."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

LINE_SECONDS = 30

log = logging.getLogger(__name__)


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields the function that moves the bar."""
    console, said = Console(stderr=True), time.monotonic()
    columns = TextColumn(title, markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left"
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        bar = bars.add_task(title, total=total)

        def advance_to(count: int) -> None:
            nonlocal said
            bars.update(bar, completed=count)
            if not console.is_terminal and time.monotonic() > said + LINE_SECONDS:
                log.info(f"{title}: {count:,} of {total:,}.")
                said = time.monotonic()

        yield advance_to
