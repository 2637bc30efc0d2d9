"""A sweep's trials as a table: live on a terminal, and elsewhere a line for each as it ends."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from statistics import stdev
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from semcomp_platform.sweeps.ledger import Trial

LIVE_ROWS = 20


def summary(trial: Trial) -> dict[str, Any]:
    """The trial for a reader. `dev` is in the metric's own sign, and `spread` is its deviation over seeds."""
    values = [metrics[trial.metric or ""] for metrics in trial.dev]
    spread = stdev(values) if len(values) > 1 else None
    facts = {"number": trial.number, "status": trial.status, "settings": trial.settings, "dev": trial.value}
    return facts | {"spread": spread, "dev_scores": len(trial.scores), "seconds": trial.seconds, "error": trial.error}


def _score(row: dict[str, Any]) -> str:
    return "" if row["dev"] is None else f"{row['dev']:.4f}" + (f" ± {row['spread']:.4f}" if row["spread"] else "")


def line(trial: Trial) -> str:
    settings = ", ".join(f"{key}={value}" for key, value in trial.settings.items())
    outcome = trial.error or f"dev {trial.metric} {_score(summary(trial))} after {len(trial.scores)} scores."
    return f"Trial {trial.number} ({settings}) {trial.status}: {outcome}"


def table(trials: Sequence[Trial]) -> Table:
    """The running trials, and the best of the others."""
    ranked = sorted(trials, key=lambda t: (t.status != "running", t.score is None, -(t.score or 0)))[:LIVE_ROWS]
    grid = Table(box=None)
    for heading in ("trial", "status", "dev", "scores", *(trials[0].settings if trials else ())):
        grid.add_column(Text(heading.replace(".", "\n", 1)), overflow="fold")
    for row in map(summary, sorted(ranked, key=lambda trial: trial.number)):
        cells = row["number"], row["status"], _score(row), row["dev_scores"], *row["settings"].values()
        grid.add_row(*(Text(str(cell)) for cell in cells))
    return grid


@contextmanager
def live_table(trials: Sequence[Trial]) -> Iterator[Callable[[], None]]:
    """Yields the function that draws the table again."""
    if not (console := Console(stderr=True)).is_terminal or console.is_jupyter:
        yield lambda: None
        return
    with Live(table(trials), console=console, auto_refresh=False) as live:
        yield lambda: live.update(table(trials), refresh=True)
