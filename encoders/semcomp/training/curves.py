"""A run's learning curves, as JSON lines and for TensorBoard."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tensorboardX import SummaryWriter

from semcomp.files import published


class Curves:
    """Starts from the points that a checkpoint holds, so steps that were lost and taken again appear once."""

    def __init__(self, folder: Path, points: Sequence[dict[str, Any]]) -> None:
        self.path = folder / "curves.jsonl"
        with published(self.path) as draft:
            draft.touch()
        for old in (folder / "tensorboard").glob("events.*"):
            old.unlink()
        self.board = SummaryWriter(str(folder / "tensorboard"), flush_secs=10)
        for point in points:
            self.add(point)

    def add(self, point: dict[str, Any]) -> None:
        with self.path.open("a", encoding="utf-8") as lines:
            lines.write(json.dumps(point) + "\n")
        for split in ("train", "dev"):
            for name, value in point.get(split, {}).items():
                if not name.endswith("count"):
                    self.board.add_scalar(f"{split}/{name}", value, point["step"])

    def close(self) -> None:
        self.board.close()
