"""One copy of a model, which follows its folder."""

import asyncio
import logging
from concurrent.futures import Future, ThreadPoolExecutor
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from semcomp.errors import UserError, needing_memory
from semcomp.inference import monitoring
from semcomp.inference.abilities import Ability, needed
from semcomp.inference.decisions import Prediction
from semcomp.native.threads import set_threads
from semcomp.text.marks import MarkedTokenizer
from semcomp_serving.batching.work import Done, Operation, Work
from semcomp_serving.config import DeploymentConfig, Limits
from semcomp_serving.errors import internal_error
from semcomp_serving.introduction import Introduction, introduced

if TYPE_CHECKING:
    from semcomp.inference.embedder import Embedder

_SERVED = {*get_args(Operation), "parses", "matching"}

log = logging.getLogger(__name__)


class Loaded(NamedTuple):
    model: "Embedder"
    revision: str
    abilities: set[Ability]
    built_in: bool
    """Whether it is semcomp's own code on the CPU, which waits for nothing."""
    introduction: Introduction = Introduction()
    for_documents: "Embedder | None" = None
    """Of a model that reads documents, a copy for their thread. Tokenizers and caches are not safe to share."""


class Replica:
    """Runs one batch at a time: on a thread, which leaves the event loop free, or inline, which saves the hand-over.

    A document runs on a second thread, beside those.
    """

    slots, searches = 1, 0

    def __init__(self, config: DeploymentConfig, limits: Limits) -> None:
        self.config, self.limits, self.watch_seconds = config, limits, config.watch_seconds
        self.thread = ThreadPoolExecutor(1, initializer=self._take_cpus)
        self.document_thread = ThreadPoolExecutor(1, initializer=self._take_cpus)
        self.latest: Future | None = None
        self.loaded = self._load()

    def _take_cpus(self) -> None:
        set_threads(max(1, int(self.config.cpus)))

    def _revision(self) -> str:
        from semcomp.serialization.reference import find_model

        return find_model(self.config.path).revision()

    def _open(self, device: str) -> tuple["Embedder", str]:
        from semcomp.serialization.reference import find_model

        found = replace(find_model(self.config.path), precision=self.config.precision)
        revision = ""
        # Until it has been read with no change to its files, so that `revision` is that of `model`.
        while revision != (revision := found.revision()):
            model = found.open(device)
        return model, revision

    def _load(self) -> Loaded:
        self._take_cpus()
        with needing_memory(self.config.path):
            model, revision = self._open("cuda" if self.config.gpus else "cpu")
        if not model.abilities & _SERVED:
            raise UserError(f"The model in {self.config.path} gives no vectors or labels; use semcomp generate.")
        loaded = Loaded(model, revision, model.abilities, not self.config.gpus and _is_built_in(model))
        if isinstance(error := self._probe(loaded), Exception):
            raise UserError(f"The model in {self.config.path} does not answer; train or copy it again.") from error
        if loaded.built_in:
            self._warm_up(loaded)
        introduction = introduced(model, partial(self._predictions, loaded))
        return loaded._replace(introduction=introduction, for_documents=_for_documents(model))

    def _predictions(self, loaded: Loaded, items: list[Any]) -> list[Prediction]:
        """None at all, if it refuses them."""
        (outcome,) = self._run(loaded, [Work("labels", items, truncate=True)], Limits()).outcomes
        return [] if isinstance(outcome, Exception) else outcome.values

    def _warm_up(self, loaded: Loaded) -> None:
        """Compile the kernels of every operation, so that no request waits for that."""
        text, columns = "A few words, which aren't many.", getattr(loaded.model, "columns", None)
        row = dict.fromkeys(columns.features) | dict.fromkeys(columns.texts, text) if columns else text
        works = [Work(one, [row if one == "labels" else text] * 8, truncate=True) for one in _operations(loaded)]
        self._run(loaded, works, Limits())

    def _probe(self, loaded: Loaded) -> object:
        operation: Operation = next(iter(_operations(loaded)), "vectors")
        work = Work(operation, ["a few words"] * (2 if operation == "pairs" else 1), truncate=True)
        return self._run(loaded, [work], Limits()).outcomes[0]

    @staticmethod
    def _run(loaded: Loaded, works: list[Work], limits: Limits) -> Done:
        from semcomp_serving.batching.batch import run_batch

        try:
            return run_batch(loaded.model, loaded.revision, works, limits, loaded.abilities)
        except Exception:
            log.exception("A batch failed.")
            return Done([internal_error() for _ in works], 0)

    @property
    def _serving(self) -> str:
        return f"revision {self.loaded.revision} of {self.config.name}"

    def _renew(self) -> None:
        if self._revision() != self.loaded.revision:
            self.loaded = self._load()
            log.warning(f"Now serving {self._serving}.")

    async def watch(self) -> None:
        """Never returns. The old model answers until the new one has, and goes on if the new one cannot be opened."""
        complaint = ""
        while True:
            await asyncio.sleep(self.config.watch_seconds if complaint else self.watch_seconds)
            try:
                await asyncio.to_thread(self._renew)
                complaint = ""
            except Exception as error:
                if complaint != (complaint := str(error)):
                    log.warning(f"Still serving {self._serving}: {error}")

    def run_inline(self, works: list[Work]) -> Done | None:
        if not self.loaded.built_in or (self.latest and not self.latest.done()):
            return None
        return self._run(self.loaded, works, self.limits)

    async def run(self, works: list[Work]) -> Done:
        if works[0].documents and (model := self.loaded.for_documents):
            loaded = self.loaded._replace(model=model)
            return await asyncio.wrap_future(self.document_thread.submit(self._run, loaded, works, self.limits))
        return await self._on_thread(self._run, self.loaded, works, self.limits)

    async def _on_thread(self, *call: Any) -> Any:
        self.latest = self.thread.submit(*call)
        # If a call were cancelled, `latest` would be done while the one before it still ran.
        return await asyncio.shield(asyncio.wrap_future(self.latest))

    async def describe(self) -> dict[str, Any] | None:
        """Its facts, if it answers."""
        model, revision, abilities, *_ = loaded = self.loaded
        if isinstance(await self._on_thread(self._probe, loaded), Exception):
            return None
        return {
            "revision": revision,
            "dimensions": model.size,
            "max_tokens": model.tokenizer.max_tokens,
            "needs_marks": isinstance(model.tokenizer, MarkedTokenizer),
            "labels": model.labels,
            "columns": columns._asdict() if (columns := getattr(model, "columns", None)) else None,
            "abilities": sorted(abilities & _SERVED),
            **loaded.introduction._asdict(),
            monitoring.KEY: getattr(model, "about", {}).get(monitoring.KEY),
        }


def _operations(loaded: Loaded) -> list[Operation]:
    return [one for one in get_args(Operation) if needed(one, loaded.abilities) in loaded.abilities]


def _for_documents(model: Any) -> "Embedder | None":
    if not getattr(model.tokenizer, "reads_documents", False):
        return None
    shared = [model.task, *model.parameters()] if model.is_built else []
    return deepcopy(model, {id(one): one for one in shared})


def _is_built_in(model: "Embedder") -> bool:
    from semcomp.model import Model

    if not isinstance(model, Model):
        return False
    parts = [*(model.components if model.is_built else []), model.tokenizer, *filter(None, [model.parser])]
    return all(type(part).__module__.startswith("semcomp.") for part in parts)
