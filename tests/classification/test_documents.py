"""Long texts under `table/classify`: all of one is read, and one line of it can decide."""

import random

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_array

import semcomp
from semcomp import UserError
from semcomp.config import Config
from semcomp.inference.embedder import whole_vectors
from semcomp.integrations.exporting import in_one_pass
from semcomp.io.files import write_json
from semcomp.linear.keywords import keyword_strengths
from semcomp.registry import TOKENIZERS
from semcomp.sentences import Sentences
from semcomp.tasks.head.fine_tuning import EXCERPTS, excerpts
from semcomp.text import tokens as tokens_module
from semcomp.text.edges import EDGE, edge, stretches
from semcomp.text.tokens import DOCUMENT_TOKENS, ONE_PASS, Tokenizer
from semcomp_platform import predict, run
from semcomp_platform.recipes.loader import load_recipe
from semcomp_platform.train.resuming import RECORD_FORMAT, as_begun
from support.documents import VERDICTS, document, filler


@pytest.fixture(scope="module")
def model(documents_run):
    return semcomp.load(documents_run)


def tokenizer(name="basic", limit=DOCUMENT_TOKENS):
    return TOKENIZERS.build(TOKENIZERS.complete({"name": name, "max_tokens": limit}))


@pytest.mark.parametrize("place", [0, 0.5, 1])
def test_one_line_decides_wherever_it_is_and_in_a_longer_text_than_any_that_was_learned(model, place):
    texts = [document(random.Random(seed), label, 5000, place) for seed, label in enumerate(VERDICTS, 1000)]
    assert [result["label"] for result in model.predict(texts)] == list(VERDICTS)


@pytest.mark.parametrize("place", [0.5, 1])
def test_an_explanation_points_at_the_line(model, place):
    text = document(random.Random(5), "refused", 900, place)
    explanation = model.predict([text], explain=True)[0]["explanation"]
    [line] = [line for line in VERDICTS["refused"] if line in text]
    reason, start = explanation["reasons"][0], text.index(line)
    assert start <= reason["start"] < reason["stop"] <= start + len(line) and reason["effect"] > 0
    assert not explanation["cut"] and len(explanation["token_effects"]) == len(explanation["token_spans"]) > 900


def test_a_file_of_documents_is_predicted_by_their_last_lines(documents_run, tmp_path):
    texts = [document(random.Random(9), label, 1500, 1) for label in VERDICTS]
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "new.csv", index=False)
    predict(documents_run, tmp_path / "new.csv", tmp_path / "out.csv", progress=False)
    assert list(pd.read_csv(tmp_path / "out.csv")["predicted_label"]) == list(VERDICTS)


@pytest.mark.slow
@pytest.mark.filterwarnings("error:Some texts ran over")
@pytest.mark.parametrize("kind", ["transformer", "fine-tuned"])
def test_the_vector_alone_keeps_the_last_line(kind, transformer, tmp_path):
    chance, labels = random.Random(0), list(VERDICTS) * 12
    table = pd.DataFrame({"text": [document(chance, label, 600, 1) for label in labels], "label": labels})
    settings = {"start_from": str(transformer[0])} if kind == "transformer" else {"task.fine_tune": True}
    options = {"preset": "vectors", "settings": settings, "no_test": True, "progress": False}
    model = run("table/classify", tmp_path / "run", source=table, **options).model
    start = filler(chance, 1000)
    granted, refused = model.predict([f"{start} {lines[0]}" for lines in VERDICTS.values()])
    assert granted["probabilities"] != refused["probabilities"]
    assert kind == "transformer" or [granted["label"], refused["label"]] == list(VERDICTS)


def test_a_short_text_keeps_its_vector_beside_a_document_whose_ending_shows_in_its_own(model):
    start, (granted, refused) = filler(random.Random(0), 3000), (lines[0] for lines in VERDICTS.values())
    short = filler(random.Random(1), 400)
    vectors = model.encode([short, f"{start} {granted}", f"{start} {refused}"], normalize=True)
    base = semcomp.load("starter-embed-2", precision="float32").encode([short, granted, refused], normalize=True)
    np.testing.assert_allclose(vectors[0], base[0], atol=1e-5)
    assert (vectors[1] - vectors[2]) @ (base[1] - base[2]) > 0.2 * np.square(base[1] - base[2]).sum()


def test_the_encoder_reads_a_document_once_and_in_short_passes(documents_run):
    model, passes = semcomp.load(documents_run, precision="float32"), []
    with model.backbone.encoder.register_forward_hook(lambda _, inputs, __: passes.extend(inputs[1].lengths)):
        [result] = model.predict([filler(random.Random(0), 6000)])
    assert max(passes) <= ONE_PASS and 0 < sum(passes) - len(result["tokens"]) <= 6 * EDGE


@pytest.mark.parametrize(
    ("text", "count"), [("word, " * 100_000, 200_000), ("判决如下。" * 8000, 40_000)], ids=["en", "zh"]
)
def test_every_token_of_a_document_is_read(text, count):
    tokens, cut = tokenizer()(text + " end")
    assert (len(tokens), tokens[-1], cut) == (count + 1, "end", False)


def test_spans_follow_a_document_across_its_blocks():
    text = "Été <b>was</b> good.\n" * 1000
    assert [text[start:stop] for start, stop in tokenizer().spans(text)] == ["Été", "was", "good", "."] * 1000


def test_a_text_with_no_spaces_is_several_tokens_for_a_transformer():
    tokens, _ = tokenizer("whitespace")(text := "判决如下。" * 400)
    assert "".join(tokens) == text and max(map(len, tokens)) <= ONE_PASS


def test_past_either_limit_a_document_is_cut_and_that_is_said(monkeypatch):
    with pytest.warns(UserWarning, match="limit of 3000 tokens"):
        assert tokens_module.tokenized(tokenizer(limit=3000), ["a " * 20_000]) == [["a"] * 3000]
    monkeypatch.setattr(tokens_module, "DOCUMENT_CHARACTERS", 5000)
    assert tokenizer()("a " * 3000) == (["a"] * 2500, True)


def test_an_edge_has_the_outermost_sentence_or_else_a_few_tokens():
    texts = Sentences.of([("a " * 70 + ". it is now done . ”").split(), ["a"] * 100, ["so", "it", "is", "。", "no"]])
    first, last = ([" ".join(one) for one in stretches(texts, *np.array(edge(texts, end))[:, 0])] for end in (0, 1))
    assert last == ["it is now done . ”", "a a a a a a a a", "so it is 。 no"]
    assert first == ["a a a a a a a a", "a a a a a a a a", "so it is 。"]


def test_fine_tuning_reads_the_edges_of_a_document_and_random_stretches_between_them():
    texts = Sentences.of([["short", "one"], list(map(str, range(10_000)))])
    torch.manual_seed(0)
    (short, once), (_, again) = excerpts(texts), excerpts(texts)
    numbers = list(map(int, once))
    assert short == ["short", "one"] and once != again and len(once) == EXCERPTS * EDGE > ONE_PASS
    assert numbers == sorted(set(numbers)) and {*range(EDGE), *range(10_000 - EDGE, 10_000)} < set(numbers)
    assert max(np.diff(numbers)) < 3000


def test_a_keyword_goes_with_a_label_more_than_by_chance():
    sides = np.eye(2, dtype=bool)[np.arange(40) % 2]
    columns = [sides[:, 0], sides[:, 1] & (np.arange(40) < 20), np.arange(40) < 20, np.arange(40) == 0, np.ones(40)]
    strengths = keyword_strengths(csr_array(np.array(columns, np.float32).T), sides)
    assert strengths[0] == pytest.approx(80 * np.log(2) - 8) and strengths[0] > strengths[1] > 0
    assert not strengths[2:].any()


def test_a_teacher_reads_a_long_text_in_passages():
    teacher, start = semcomp.load("starter-embed-2"), filler(random.Random(0), 600)
    short, dogs, taxes, blank = whole_vectors(teacher, ["dogs", start + " dogs" * 300, start + " taxes" * 300, " "])
    np.testing.assert_allclose(short, teacher.encode(["dogs"])[0], atol=1e-6)
    assert short @ dogs > short @ taxes + 0.1 and not blank.any()


def test_an_export_says_that_it_reads_the_start_alone(model):
    short, said = in_one_pass(model)
    assert short.tokenizer.max_tokens == ONE_PASS < model.tokenizer.max_tokens
    assert "first 512 words" in said["documents"]["note"]


def test_only_a_model_that_can_read_documents_has_their_limit(documents_run):
    def limit(recipe, *settings):
        return load_recipe(recipe, settings).tokenizer["max_tokens"]

    assert (limit("table/classify"), limit("table/classify", "tokenizer.max_tokens=64")) == (DOCUMENT_TOKENS, 64)
    assert limit("table/average", f"start_from={documents_run / 'model'}") == ONE_PASS
    assert limit("table/classify", "start_from=starter") == ONE_PASS
    with pytest.raises(UserError, match="2048 at most"):
        limit("table/bilstm", "tokenizer.max_tokens=4096")


class Commas(Tokenizer):
    class Config(Config):
        most: int = 10_000

    def __init__(self, config):
        self.max_tokens = config.most

    def split(self, text, limit):
        return text.split(",")[:limit]


def test_a_tokenizer_with_other_settings_keeps_its_limit_and_is_read_in_one_pass():
    spec = load_recipe("table/classify", {"tokenizer": Commas}).tokenizer
    assert "max_tokens" not in spec and not TOKENIZERS.build(spec).reads_documents


def test_a_run_that_began_with_a_lower_limit_keeps_it(documents_run, tmp_path):
    record = RECORD_FORMAT.read(documents_run / "run.json")
    record["recipe"]["tokenizer"]["max_tokens"] = ONE_PASS
    write_json(tmp_path / "run.json", record)
    recipe = load_recipe("table/classify")
    assert as_begun(recipe, tmp_path / "run.json").tokenizer == recipe.tokenizer | {"max_tokens": ONE_PASS}
