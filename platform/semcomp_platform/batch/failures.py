"""Finding the rows that a model fails on, so that they cost no other row its result."""

from collections.abc import Callable
from typing import TypeVar

from semcomp.errors import UserError

T = TypeVar("T")


def failing_rows(
    run: Callable[[dict[int, T]], None], rows: dict[int, T], probe: Callable[[], object]
) -> dict[int, str]:
    """`run` on the rows, by halves where it fails, and the reason for each row that fails alone.

    `probe` runs the model on a plain text. If that fails too, the fault is not the row's, and is raised.
    """
    try:
        run(rows)
        return {}
    except (UserError, MemoryError):
        raise
    except Exception as error:
        if len(rows) > 1:
            items, half = list(rows.items()), len(rows) // 2
            return failing_rows(run, dict(items[:half]), probe) | failing_rows(run, dict(items[half:]), probe)
        probe()
        return dict.fromkeys(rows, f"makes the model fail ({type(error).__name__}: {str(error)[:200]}).")
