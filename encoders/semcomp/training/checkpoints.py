"""Checkpoints: the latest state of a run, and the weights that scored best on dev."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from semcomp.errors import UserError, check_version, needing_memory
from semcomp.io.atomic import atomic_write
from semcomp.io.paths import AnyPath, local_copy
from semcomp.training.optim.optimizer import Optimizer

FORMAT_VERSION = 1


@dataclass
class State:
    """How far a run has come. The next batch and its random numbers follow from `step` and the seed."""

    step: int = 0
    best_step: int | None = None
    best_score: float | None = None
    stale_scores: int = 0
    scored_step: int = 0
    step_seconds: float = 0.0
    curve: list[dict[str, Any]] = field(default_factory=list)


class Checkpoints:
    """`last.safetensors` is replaced in one move, and the best weights that it names are kept until it is."""

    def __init__(self, folder: AnyPath) -> None:
        self.folder = folder
        self.last = folder / "last.safetensors"

    def _best(self, state: State) -> AnyPath:
        return self.folder / f"best-{state.best_step}.safetensors"

    def save(self, model: nn.Module, optimizer: Optimizer, state: State) -> None:
        parts = {"model": model.state_dict(), "optimizer": optimizer.state()}
        _write(self.last, {f"{part}/{name}": parts[part][name] for part in parts for name in parts[part]}, state)
        for path in [*self.folder.glob("best-*.safetensors"), *self.folder.glob(".*.draft")]:
            if path != self._best(state):
                path.unlink()

    def restore(self, model: nn.Module, optimizer: Optimizer | None = None) -> State:
        """Load the last checkpoint, if there is one."""
        if not self.last.exists():
            return State()
        tensors, state = _read(self.last)
        parts: dict[str, dict[str, Tensor]] = {"model": {}, "optimizer": {}}
        for key, tensor in tensors.items():
            part, name = key.split("/", 1)
            parts[part][name] = tensor
        model.load_state_dict(parts["model"])
        if optimizer:
            optimizer.restore(parts["optimizer"])
        return state

    def last_step(self) -> int:
        return _read(self.last, tensors=False)[1].step if self.last.exists() else 0

    def save_best(self, model: nn.Module, state: State) -> None:
        _write(self._best(state), model.state_dict(), state)

    def restore_best(self, model: nn.Module, state: State) -> None:
        model.load_state_dict(_read(self._best(state))[0])


def _write(path: AnyPath, tensors: Mapping[str, Tensor], state: State) -> None:
    metadata = {"semcomp": json.dumps({"format_version": FORMAT_VERSION, "state": asdict(state)})}
    with atomic_write(path) as draft:
        draft.write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, metadata))


def _read(path: AnyPath, tensors: bool = True) -> tuple[dict[str, Tensor], State]:
    try:
        with needing_memory(path), local_copy(path) as copy, safe_open(copy, "pt") as file:
            metadata = json.loads((file.metadata() or {}).get("semcomp", "{}"))
            check_version(metadata.get("format_version"), FORMAT_VERSION, path)
            names = file.keys() if tensors else []
            return {name: file.get_tensor(name) for name in names}, State(**metadata["state"])
    except (OSError, SafetensorError) as error:
        raise UserError(f"The checkpoint {path} is missing or damaged ({error}); start in a new folder.") from None
