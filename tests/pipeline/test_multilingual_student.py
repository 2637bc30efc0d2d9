"""A student of a teacher's pieces, for text in any script."""

import csv
import json
import random
import shutil
from collections import Counter

import numpy as np
import pytest
from scipy.sparse import csr_array
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

import semcomp
from semcomp.errors import UserError
from semcomp.inference.embedder import unit_length
from semcomp.integrations import model2vec
from semcomp.integrations.onnx.inputs import inputs_of
from semcomp.registry import TOKENIZERS
from semcomp.serialization.reference import find_model
from semcomp.tasks.distillation.regression import Examples, fitted_rows
from semcomp.tasks.distillation.vocabulary import chosen_pieces, teacher_vocabulary
from semcomp_platform import load_recipe, run
from support.samples import built

RUNS = TOKENIZERS.build("runs")
TOPICS = {"sport": ["мяч", "гол", "матч", "足球", "比赛"], "food": ["суп", "хлеб", "чай", "米饭", "面条"]}
FILLERS = ["это", "наш", "очень", "хороший", "今天"]
UNSEEN, GREEK = "футбол", "θάλασσα"


def save_teacher(folder, kind):
    """A static model whose tokenizer of that kind has each of the words above as a piece."""
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    words = [*TOPICS["sport"], *TOPICS["food"], *FILLERS, UNSEEN, GREEK, "a"]
    options = {"special_tokens": ["[UNK]"], "show_progress": False}
    splitter, decoder, trainer = pre_tokenizers.Metaspace(), decoders.Metaspace(), trainers.BpeTrainer(**options)
    model = models.BPE(unk_token="[UNK]")
    if kind == "byte-level":
        splitter, decoder = pre_tokenizers.ByteLevel(), decoders.ByteLevel()
    elif kind == "wordpiece":
        splitter, decoder = pre_tokenizers.WhitespaceSplit(), decoders.WordPiece()
        model, trainer = models.WordPiece(), trainers.WordPieceTrainer(**options)
    elif kind == "unigram":
        pieces = ["[UNK]", *(f"▁{word}" for word in words), "▁", *sorted(set("".join(words)))]
        model = models.Unigram([(piece, -1.0) for piece in pieces], 0)
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer, tokenizer.decoder = splitter, decoder
    if kind == "unigram":
        tokenizer.add_special_tokens(["[UNK]"])
    else:
        tokenizer.train_from_iterator(words, trainer)
    torch.manual_seed(0)
    teacher = SentenceTransformer(modules=[StaticEmbedding(tokenizer, embedding_dim=32)], device="cpu")
    teacher.save(str(folder), create_model_card=False)
    return folder


def write_rows(path, *more):
    chance = random.Random(0)
    rows = [
        (" ".join([*chance.sample(FILLERS, 2), *chance.sample(words, 3)]), label)
        for _ in range(40)
        for label, words in TOPICS.items()
    ]
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("text", "label"), *rows, *more])
    return path


def student_recipe(name, folder, *settings, more=()):
    settings = [f"teacher={save_teacher(folder / 'teacher', 'unigram')}", "words.size=32", *settings]
    return load_recipe(name, settings, preset="multilingual", source=write_rows(folder / "rows.csv", *more))


def test_runs_stay_whole_up_to_a_limit_and_letters_keep_their_accents():
    assert RUNS("Tôi mua iPhoneを買った。น้ำดื่ม ｶﾞｲﾄﾞ")[0] == ["tôi", "mua", "iphone", "を買った", "。", "น้ำดื่ม", "ガイド"]
    assert list(map(len, RUNS("漢字" * 65)[0])) == [64, 64, 2]


@pytest.mark.parametrize("kind", ["unigram", "bpe", "byte-level", "wordpiece"])
def test_any_tokenizer_gives_the_pieces_of_the_texts_scripts(tmp_path, kind):
    vocabulary = teacher_vocabulary(find_model(save_teacher(tmp_path / "teacher", kind)).open())
    pieces = chosen_pieces(vocabulary, RUNS, Counter(["мяч", "今天的比赛"]), {}, 1000)
    assert {UNSEEN, "足球", "##足球", "的", "##的"} <= pieces.keys()
    assert not any(set(piece) & set(f"{GREEK}\ufffd▁Ġ") for piece in pieces)


def test_the_common_words_spelling_chooses_among_the_languages_of_a_script():
    vocabulary = [(word, True) for word in ("kylläkin", "yksikkö", "schwimmen", "schlafen")]
    for common, kept in (("schwach schlecht laufen", "schlafen"), ("kyllä yksi kaikki", "kylläkin")):
        counts = Counter(common.split())
        pieces = chosen_pieces(vocabulary, RUNS, counts, counts, 2)
        assert kept in pieces and len({"schlafen", "kylläkin"} & pieces.keys()) == 1


def test_a_rare_word_leaves_no_trace_among_the_pieces():
    vocabulary = [(word, True) for word in ("house", "water", "garden", "obama")]
    common = Counter(["a", "bomb"] * 5)
    with_name, without = (
        chosen_pieces(vocabulary, RUNS, common + Counter(rare), common, 3) for rare in (["obama", "mamba"], [])
    )
    assert with_name == without


def test_the_regression_learns_what_pieces_mean_in_context():
    chance = np.random.default_rng(0)
    in_context = chance.normal(size=(40, 16)).astype(np.float32)
    alone = unit_length(in_context + chance.normal(size=(40, 16)))
    counts = csr_array((chance.random((400, 40)) < 0.2).astype(np.float32))
    texts = unit_length(counts @ in_context)
    none, one = (
        Examples(counts[:0], texts[:0]),
        Examples(csr_array(np.ones((1, 40), np.float32)), unit_length(in_context.sum(axis=0)[None])),
    )
    by_texts = fitted_rows(alone, none, Examples(counts[:300], texts[:300]))
    by_words = fitted_rows(alone, Examples(counts[:300], counts[:300] @ in_context), one)
    cosines = [
        (unit_length(counts[300:] @ rows) * texts[300:]).sum(axis=1).mean() for rows in (alone, by_texts, by_words)
    ]
    assert cosines[0] < 0.8 and min(cosines[1:]) > 0.85


def test_a_classifier_needs_no_teacher_hides_rare_words_and_exports(tmp_path, caplog):
    recipe = student_recipe("table/classify", tmp_path, "task.fine_tune=false", more=[("наш гол иванов", "sport")])
    run(recipe, tmp_path / "run")
    assert "nothing to teach" not in caplog.text
    shutil.rmtree(tmp_path / "teacher")
    model = semcomp.load(folder := tmp_path / "run/model")
    assert [one["label"] for one in model.predict(["очень хороший 足球比赛", "Хлеб чай"])] == ["sport", "food"]
    assert model.task.knows(["足", "比赛足球", "飞机"]) == [True, True, False], "its n-grams are not of whole runs"
    pieces = json.loads((folder / "pieces.json").read_text())
    assert UNSEEN in pieces and "иванов" not in pieces
    assert "distilled from" in (folder / "README.md").read_text()

    with pytest.raises(UserError, match="would lack the classifier"):
        model2vec.export(model, tmp_path / "static")
    model2vec.export(model, tmp_path / "static", encoder_only=True)
    (inputs := inputs_of(model)).save(tmp_path)
    ids, _ = inputs.reader(tmp_path)(["ФУТБОЛ今天足球"])
    assert [inputs.entries[one] for one in ids[0]] == [UNSEEN, "今天", "##足球"]


@pytest.mark.parametrize("name", ["distill/fast", "search/adapt"])
def test_a_student_reads_a_word_that_its_text_lacked(cluster, tmp_path, name):
    model = built(cluster, student_recipe(name, tmp_path))
    assert model.backbone.words.ranks([UNSEEN]).all() and not model.backbone.words.ranks([GREEK]).any()
    if name == "distill/fast":
        texts = ["мяч гол матч", "наш мяч гол", "суп хлеб чай", UNSEEN]
        theirs = find_model(tmp_path / "teacher").open().encode(texts) @ model.task.basis.numpy()
        assert (model.similarity(texts, theirs).diagonal() > 0.7).all()


def test_one_of_semcomps_models_can_be_the_teacher():
    assert {("film", True), ("ing", False)} <= set(teacher_vocabulary(semcomp.load("starter-embed")))


@pytest.mark.parametrize(
    ("setting", "message"),
    [("teacher=none", "needs a teacher"), ("start_from=starter-embed", "start_from out"), ("words=table", "are table")],
)
def test_what_cannot_be_distilled_is_refused(cluster, tmp_path, setting, message):
    with pytest.raises(UserError, match=message):
        built(cluster, load_recipe("table/classify", [setting], preset="multilingual", source=tmp_path / "none.csv"))
