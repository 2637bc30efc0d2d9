"""`semcomp generate`, `interpolate`, `neighbours` and `expand`. None of them starts Ray."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from typer import Argument, Option

from semcomp import UserError, load
from semcomp.io.terminal import plain
from semcomp_jobs.commands.options import Json, ModelPath
from semcomp_jobs.console import show, working

How = Annotated[Literal["greedy", "sample", "beam"], Option(help="The likeliest word, a drawn one, or beam search.")]
Beam = Annotated[int, Option(min=1, max=1000, help="The beam's width.")]
Temperature = Annotated[float, Option(help="For sampling; under 1 favours the likelier words.")]
Longest = Annotated[int, Option(min=1, max=512, help="The most words to write in a sentence.")]
Seed = Annotated[int, Option(min=0, help="The seed for sampling.")]


def _lines(results: list[dict[str, Any]]) -> Iterator[str]:
    for one in results:
        marks = [f"{one['share']:.2f}"] if "share" in one else []
        marks += [f"{one['log_probability']:7.1f}", *([f"{one['side']:<6}"] if "side" in one else [])]
        yield plain("  ".join([*marks, one["text"]]))


def generate(
    model: ModelPath,
    texts: Annotated[list[str] | None, Argument(metavar="[TEXT]...", help="To answer, rebuild or continue.")] = None,
    how: How = "greedy",
    count: Annotated[int, Option(min=1, max=1000, help="Results for each text.")] = 1,
    beam: Beam = 5,
    temperature: Temperature = 1.0,
    longest: Longest = 50,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Write sentences with a model's decoder, each after its log probability."""
    with working(as_json):
        settings = {"how": how, "count": count, "beam": beam, "temperature": temperature, "longest": longest}
        results = load(model).generate(texts or None, seed=seed, **settings)
    lines = [] if texts else list(_lines(results))
    for index, text in enumerate(texts or ()):
        lines += [plain(text), *_lines([one for one in results if one["source"] == index])]
    show(as_json, {"results": results}, lines)


def interpolate(
    model: ModelPath,
    first: Annotated[str, Argument(help="The sentence to start from.")],
    second: Annotated[str, Argument(help="The sentence to end at.")],
    steps: Annotated[int, Option(min=2, max=1000, help="Points on the line, with both ends.")] = 5,
    how: How = "greedy",
    beam: Beam = 5,
    temperature: Temperature = 1.0,
    longest: Longest = 50,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Decode the codes on the line between two sentences'."""
    with working(as_json):
        settings = {"how": how, "beam": beam, "temperature": temperature, "longest": longest, "seed": seed}
        results = load(model).interpolate(first, second, steps, **settings)
    show(as_json, {"results": results}, _lines(results))


def neighbours(
    model: ModelPath,
    embeddings: Annotated[str, Argument(help="What semcomp embed wrote with this model.")],
    texts: Annotated[list[str], Argument(metavar="TEXT...", help="Each in its own quotes.")],
    top: Annotated[int, Option(min=1, max=1000, help="How many for each text.")] = 10,
    column: Annotated[str | None, Option(help="The embedded column, if the folder does not say.")] = None,
    as_json: Json = False,
) -> None:
    """Find the texts of an embedded corpus that are nearest by cosine."""
    with working(as_json):
        from semcomp.search import Index

        store = (index := Index(embeddings, model, column, limited=False)).store
        if store.passages or store.title:
            raise UserError(f"{embeddings} was embedded in passages or with titles; use semcomp search.")
        found = [
            [{"row": hit["row"], "text": str(hit["columns"][store.column]), "cosine": hit["cosine"]} for hit in hits]
            for hits in index.search(texts, top)
        ]
    lines = []
    for text, hits in zip(texts, found, strict=True):
        lines += [text, *(f"  {one['cosine']:6.3f}  row {one['row']:<9,} {one['text']}" for one in hits)]
    show(as_json, {"neighbours": found}, map(plain, lines))


def expand(
    model: ModelPath,
    vectors: Annotated[str, Argument(help="A GloVe or word2vec text file of any width, or glove to download.")],
    out: Annotated[str, Argument(help="A new folder for the model.")],
    words: Annotated[int, Option(min=1, help="The most to add, from the top of the file.")] = 200_000,
    fit: Annotated[int, Option(min=1, help="The map is fitted on so many of the model's commonest.")] = 10_000,
    as_json: Json = False,
) -> None:
    """Give a model words that it never saw, by a linear map from word vectors to its own."""
    with working(as_json):
        from semcomp.embeddings.table import WordTable
        from semcomp.io.paths import as_path
        from semcomp_platform.data.sources.directory import find_vectors

        if as_path(out).exists():
            raise UserError(f"{out} exists; give OUT a new folder.")
        loaded, file = load(model), find_vectors(vectors)
        if not isinstance(table := loaded.backbone.words, WordTable) or file is None:
            raise UserError("Expansion needs a model with a table of words, and a file of vectors; give both.")
        added = table.expand(file, words, fit)
        loaded.about["expanded"] = [*loaded.about.get("expanded", ()), {"vectors": file.name, "words": added}]
        loaded.save(out)
    show(as_json, {"words": added, "model": out}, [f"The model in {plain(out)} has {added:,} more words."])
