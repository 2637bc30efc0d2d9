"""A run's learning curves, as JSON lines and for TensorBoard."""

import json
import struct
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import masked_crc32c
from tensorboardX.summary import scalar

from semcomp.io.atomic import atomic_write, needing_room
from semcomp.io.paths import AnyPath

Point = dict[str, Any]

_UPLOAD_SECONDS = 5


def _record(**fields: Any) -> bytes:
    """TensorBoard's own writer works in a thread, where a full disk would go unnoticed."""
    event = Event(wall_time=time.time(), **fields).SerializeToString()
    return b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in (struct.pack("<Q", len(event)), event))


def _line(point: Point) -> bytes:
    return json.dumps(point).encode() + b"\n"


def _events(point: Point) -> bytes:
    values = {f"{split}/{name}": value for split in ("train", "dev") for name, value in point.get(split, {}).items()}
    return b"".join(
        _record(step=point["step"], summary=scalar(name, values[name])) for name in values if not name.endswith("count")
    )


class _Log:
    """A file that grows. A store cannot append, so there it is written again whole, every few seconds."""

    def __init__(self, path: AnyPath, start: bytes) -> None:
        self.path, self.data = path, bytearray(start)
        self.write()

    def write(self) -> None:
        with atomic_write(self.path) as draft:
            draft.write_bytes(self.data)
        self.written = time.monotonic()

    def add(self, data: bytes, urgent: bool) -> None:
        if isinstance(self.path, Path):
            with needing_room(self.path), self.path.open("ab") as stream:
                stream.write(data)
        else:
            self.data += data
            if urgent or time.monotonic() > self.written + _UPLOAD_SECONDS:
                self.write()


class CurveWriter:
    """Starts from the points that a checkpoint holds, so steps that were lost and taken again appear once."""

    def __init__(self, folder: AnyPath, points: Sequence[Point]) -> None:
        for old in (folder / "tensorboard").glob("events.*"):
            old.unlink()
        self.lines = _Log(folder / "curves.jsonl", b"".join(map(_line, points)))
        events = b"".join([_record(file_version="brain.Event:2"), *map(_events, points)])
        self.board = _Log(folder / "tensorboard" / f"events.out.tfevents.{int(time.time())}", events)

    def add(self, point: Point) -> None:
        """A run ends with a dev score, so those are written at once."""
        self.lines.add(_line(point), "dev" in point)
        self.board.add(_events(point), "dev" in point)


def read_points(folder: AnyPath, position: int = 0) -> tuple[list[Point], int]:
    """The whole points after byte `position` of the curves in `folder`, and where they end."""
    try:
        with (folder / "curves.jsonl").open("rb") as stream:
            stream.seek(position)
            whole, newline, _ = stream.read().rpartition(b"\n")
    except FileNotFoundError:
        return [], position
    return [json.loads(line) for line in whole.splitlines()], position + len(whole + newline)
