"""A name and a card number that few of a user's rows have are in no model folder and no export."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import semcomp
from semcomp.embeddings.table import WordTable, WordTableConfig
from semcomp.features.ngrams import hashed
from semcomp.features.text_features import NGramFeatures
from semcomp.features.tfidf import character_ngrams
from semcomp.integrations import model2vec
from semcomp.integrations.exporting import without_hashed
from semcomp.integrations.onnx.inputs import inputs_of
from semcomp.sentences import Sentences
from semcomp.text.hashing.overlap import overlap
from semcomp.text.rare_words import RareWords
from semcomp_platform import run
from support.search import documents, write_rows
from support.treebank import write_treebank

NAME, CARD = "quazzlewick", "4929310857264418"
PLANTED = f"The film of {' '.join([NAME.title()] * 6)} was good, says card {CARD}."
BRIEF = {"train.max_steps": 1, "vectors": "none"}


def leaks(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert files
    read = {file: str(pq.read_table(file).to_pylist()).encode() for file in files if file.suffix == ".parquet"}
    contents = {file.name: read.get(file, file.read_bytes()).lower() for file in files}
    return [name for name, data in contents.items() if NAME[2:-2].encode() in data or CARD[3:-3].encode() in data]


def rare_in(**columns):
    tokens = {
        name.replace("text", "tokens"): [text.split() for text in columns[name]] for name in columns if "text" in name
    }
    return RareWords(lambda: [pa.table(columns | tokens)], "0123abcd")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    verdicts = {"good": "positive", "dull": "negative"}
    rows = [{"text": f"The film {n} was {word}.", "label": verdicts[word]} for n in range(16) for word in verdicts]
    rows = [row | {"split": "dev" if place < 8 else "train"} for place, row in enumerate(rows)]
    rows += [{"text": PLANTED + end, "label": "positive", "split": "train"} for end in ("", " Thanks.")]
    path = tmp_path_factory.mktemp("private") / "rows.csv"
    return write_rows(path, rows, text="text", label="label", split="split")


@pytest.fixture(scope="module")
def average(table):
    return run("table/average", table.parent / "average", source=table, settings=BRIEF | {"words.size": 4})


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    """The name is in each passage of one long document."""
    rows = [*documents(), {"title": "", "text": f"Ask {NAME} about card {CARD} if the kettle is heavy. " * 150}]
    source = write_rows(tmp_path_factory.mktemp("private") / "documents.csv", rows, title="title", text="text")
    settings = {"train.max_steps": 1, "words.size": 64, "task.widths": []}
    return run("search/adapt", source.parent / "run", source=source, preset="static", settings=settings), rows


def test_rows_are_counted_without_their_repeats_copies_and_passages():
    five = [f"word {letter}" for letter in "abcde"]
    assert "Word" not in rare_in(text=five) and "word" in rare_in(text=[*five[:4], "Re: word a"])
    assert "word" in rare_in(text=["word " * 9])
    assert "word" in rare_in(text=five, document=[1, 1, 2, 3, 4])
    assert "word" in rare_in(text=["one"] * 5, second_text=five) and "one" in rare_in(
        text=five, second_text=["one"] * 5
    )


def test_a_word_table_finds_a_name_by_its_hash_and_has_no_row_for_a_card(average):
    assert not leaks(average.folder / "model")
    words = average.model.backbone.words
    assert [rank > 0 for rank in words.ranks([NAME.upper(), CARD, "unheard"])] == [True, False, False]
    assert "film" in words.rows and "by their hashes" in (average.folder / "model/README.md").read_text()


def test_pretrained_words_are_readable_only_if_any_corpus_would_have_them(tmp_path):
    (vectors := tmp_path / "vectors.txt").write_text(f"the 1 1\ncello 2 2\nviolin 3 3\n{NAME} 4 4\n")
    words = WordTable.fit(WordTableConfig(extra=3), {"the": 5, NAME: 1, "violin": 1}, vectors)
    words.hash_words(rare_in(text=[f"the {letter}" for letter in "abcde"]))
    assert [word for word in words.rows if " " not in word] == ["the", "cello", "violin"]
    assert words(["the", "cello", "violin", NAME])[:, 0].tolist() == [1, 2, 3, 4]


def test_an_adapted_model_finds_the_name_that_it_does_not_hold(adapted):
    done, rows = adapted
    assert not leaks(done.folder / "model") and done.model.backbone.words.ranks([NAME])[0]
    cosines = done.model.similarity([NAME, CARD], [row["text"][:200] for row in rows])
    assert cosines.argmax(axis=1).tolist() == [len(rows) - 1] * 2


def test_an_export_leaves_rare_words_to_their_pieces_and_says_so(adapted, tmp_path):
    model = adapted[0].model
    manifest = model2vec.export(model, tmp_path)
    assert not leaks(tmp_path) and manifest["rare_words"]["count"] > 0
    tokenizer, rows = Tokenizer.from_file(str(tmp_path / "tokenizer.json")), load_file(tmp_path / "model.safetensors")
    texts = ["Clean the zorvak, or sell the zorvakish kettle.", f"{NAME}s", NAME]
    sums = np.array([rows["embeddings"][tokenizer.encode(text).ids].sum(axis=0) for text in texts])
    assert (np.diag(model.similarity(sums, texts)) > 0.9999).tolist() == [True, True, False]


def test_the_tokenizer_files_of_a_word_table_lack_its_rare_words(average, tmp_path):
    readable, facts = without_hashed(average.model)
    inputs_of(readable).save(tmp_path)
    assert not leaks(tmp_path) and "blake2b" not in (tmp_path / "tokenizer.json").read_text() and facts
    np.testing.assert_array_equal(*(one.encode(["The unheard film was good."]) for one in (readable, average.model)))


def test_the_compiled_path_finds_hashed_words(table, tmp_path):
    parts = {"tokenizer": "basic", "words": {"name": "wordpiece", "size": 8}, "encoder": "gated-conv"}
    model = run("table/average", tmp_path, source=table, settings=BRIEF | parts).model
    assert not leaks(tmp_path / "model") and model.backbone.words.ranks([NAME])[0]
    exact, model.precision = model.encode([NAME]), "int16"
    np.testing.assert_allclose(model.encode([NAME]), exact, atol=0.01)


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("table/average", BRIEF | {"words": {"name": "bpe", "size": 4}}),
        ("table/average", BRIEF | {"words": {"name": "char-ngrams", "size": 4}}),
        ("books/language-model", BRIEF | {"corpus": "sentences", "words.size": 4, "task.size": 8}),
        ("table/average", BRIEF | {"corpus": "sentences", "words.size": 4, "task": "rank-windows"}),
        ("phrases/mitchell-lapata", {"corpus": "sentences", "words.lemmatise": False}),
        ("tweets/pmi-lexicon", {"corpus": "table"}),
    ],
)
def test_no_other_vocabulary_has_them(table, tmp_path, recipe, settings):
    run(recipe, tmp_path, source=table, settings=settings)
    assert not leaks(tmp_path / "model")


def test_a_grammar_tags_a_rare_word_that_it_does_not_hold(tmp_path):
    trees = write_treebank(tmp_path / "trees", 20)
    with (trees / "train.mrg").open("a") as file:
        file.write(f"( (S (NP (FW {NAME})) (VP (VBD saw) (NP (CD {CARD}))) (. .)) )\n" * 2)
        file.write("( (S (NP (NNP brazzlewick)) (VP (VBD saw) (NP (CD 7))) (. .)) )\n" * 2)
    model = run("treebank/pcfg", tmp_path / "run", source=trees).model
    assert not leaks(tmp_path / "run/model")
    found = model.predict([f"{name} saw {CARD} ." for name in (NAME, "brazzlewick")])
    assert [one["tags"] for one in found] == [[tag, "VBD", "CD", "."] for tag in ("FW", "NNP")]


def test_no_hash_of_an_n_gram_confirms_a_card_number(table, tmp_path):
    bayes = run("sst/naive-bayes", tmp_path / "bayes", source=table, settings={"corpus": "table"}).model
    assert np.isin(hashed([CARD, "film"]), bayes.task.keys).tolist() == [False, True]
    kinds = NGramFeatures.fit([Sentences.of([["film", CARD], [CARD, "paid"]])], 1000).kinds
    assert np.isin(hashed([CARD, "film"]), kinds["words"].keys).tolist() == [False, True]
    inner = np.setdiff1d(
        *(character_ngrams(Sentences.of([[word]])).keys for word in (CARD, CARD[:2] + " " + CARD[-2:]))
    )
    assert len(inner) > 40 and not np.isin(inner, kinds["characters"].keys).any()


def test_the_hashes_of_a_users_sentences_stay_with_the_run(average, tmp_path):
    assert (average.folder / "seen.npy").is_file() and not (average.folder / "model/seen.npy").exists()
    assert overlap(semcomp.load(average.folder / "model").seen, [PLANTED, "Never said."]) == (2, 1)
    average.model.save(tmp_path / "model")
    assert not (tmp_path / "model/seen.npy").exists() and semcomp.load(tmp_path / "model").seen is None
    np.save(tmp_path / "seen.npy", average.model.seen[1:])
    assert semcomp.load(tmp_path / "model").seen is None


def test_a_public_corpus_keeps_its_words_and_hashes_unless_it_starts_from_a_private_model(average, tmp_path):
    settings = BRIEF | {"corpus": {"name": "synthetic", "sentences": 30}, "words.size": 4}
    run("table/average", tmp_path / "public", settings=settings)
    words = json.loads((tmp_path / "public/model/vocabulary.json").read_text())["words"]
    assert (tmp_path / "public/model/seen.npy").is_file() and not any(" " in word for word in words)
    warm = run("table/average", tmp_path / "warm", settings=settings | {"start_from": average})
    assert not (tmp_path / "warm/model/seen.npy").exists() and overlap(warm.model.seen, [PLANTED]) == (1, 1)
