"""Every locally available sentence that some model may be scored on, for decontaminating a training corpus."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from semcomp.errors import UserError
from semcomp_platform.corpora.corpus import Corpus, Dropped
from semcomp_platform.data.sources.directory import data_folder
from semcomp_platform.registry import CORPORA, EVALUATIONS, Unfit


def texts_of(corpus: Corpus, source: object, held_out: bool) -> Iterator[str]:
    """Of its dev and test rows, or of its training rows."""
    for split, record in corpus.records(source):
        if (split != "train") == held_out:
            with suppress(Dropped):
                row = record if "text" in record else corpus.example(record)
                yield from (row[name] for name in ("text", "second_text") if row.get(name))


class HeldOutTexts:
    """The dev and test rows of some corpora and evaluations; by default of all that are registered, plug-ins too.

    Only those under `$SEMCOMP_DATA` are read. Nothing is downloaded.
    """

    def __init__(self, corpora: Iterable[str] | None = None, evaluations: Iterable[str] | None = None) -> None:
        self.corpora = CORPORA.names() if corpora is None else corpora
        self.evaluations = EVALUATIONS.names() if evaluations is None else evaluations

    def _sources(self) -> Iterator[tuple[Corpus, Path]]:
        for name in self.corpora:
            kind = CORPORA.find(name)
            at_hand = data_folder(folder) if (folder := kind.folder or kind.shared_folder) else not kind.download
            if at_hand and not (kind.is_mixture or kind.is_vectors):
                with suppress(UserError):
                    if source := (corpus := CORPORA.build(name)).locate(None):
                        yield corpus, source

    def _sets(self) -> dict[str, Path]:
        folders = {name: EVALUATIONS.find(name).folder for name in self.evaluations}
        return {name: found for name, folder in folders.items() if folder and (found := data_folder(folder))}

    def paths(self) -> set[Path]:
        """The files and folders that `texts` reads from."""
        return {source for _, source in self._sources()} | set(self._sets().values())

    def texts(self) -> Iterator[str]:
        for corpus, source in self._sources():
            yield from texts_of(corpus, source, True)
        for name in self._sets():
            # The corpus sst has given its sentences already.
            if (kind := EVALUATIONS.find(name)).folder != "sst":
                for split in ("test", "dev")[: 1 + kind.has_dev]:
                    with suppress(Unfit):
                        yield from EVALUATIONS.build(name, None, split).scored_texts()
