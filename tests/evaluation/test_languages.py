"""The sets that come in several languages."""

import json

import numpy as np
import pytest

from semcomp.errors import UserError
from semcomp_platform import evaluate
from semcomp_platform.evaluations import members
from semcomp_platform.registry import EVALUATIONS

MODEL = "starter-embed-2"
WORDS = {"de": ["Hund", "Geige", "Wasser", "Berg"], "ru": ["собака", "скрипка", "вода", "гора"]}


def write(file, lines):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def pairs(language):
    words = WORDS[language]
    return [f'"{a}, {words[0]}",{b},{5 * (a == b) + len(a) / 10}' for a in words for b in words]


def test_each_language_is_scored_by_itself_and_has_a_mean(tmp_path):
    write(tmp_path / "stsb-de-dev.csv", pairs("de"))
    write(tmp_path / "ru/dev.csv", ["sentence1,sentence2,score", *pairs("ru")])
    found = evaluate(MODEL, "stsb-multi", source=tmp_path, split="dev")["evaluations"]
    mean, de, ru = (found.pop(f"stsb-multi:{name}.dev") for name in ("mean", "de", "ru"))
    assert not found and (de["count"], ru["count"], mean["count"]) == (16, 16, 32)
    assert de["spearman"] != ru["spearman"]
    assert mean["spearman"] == pytest.approx(np.mean([de["spearman"], ru["spearman"]]))

    with pytest.raises(UserError, match=r"no language 'fr'; set corpus\.language to ru, de"):
        evaluate(MODEL, "stsb-multi", source=tmp_path, settings={"corpus.language": "fr"})
    with pytest.raises(UserError, match="The test file in ru"):
        evaluate(MODEL, "stsb-multi", source=tmp_path)
    write(tmp_path / "stsb-de-dev.csv", ["a,b"])
    with pytest.raises(UserError, match=r"stsb-de-dev\.csv is not laid out"):
        evaluate(MODEL, "stsb-multi", source=tmp_path, split="dev")


def test_topics_are_read_in_both_layouts_and_dev_reads_no_test(tmp_path):
    for split in ("train", "dev"):
        write(tmp_path / f"deu_Latn/{split}.tsv", ["index_id\tcategory\ttext", f"1\tsports\tTor, {split}"])
        write(tmp_path / f"rus_Cyrl/{split}.csv", ["id,text,label", f'1,"гол, {split}",sports'])
    german, russian = EVALUATIONS.build("sib200", tmp_path, "dev").parts()
    assert german.read().rows() == [("Tor, train", "sports", "train"), ("Tor, dev", "sports", "dev")]
    assert russian.title("sib200") == "sib200:rus_Cyrl.dev"
    assert list(EVALUATIONS.build("sib200", tmp_path, "dev").scored_texts()) == ["Tor, dev", "гол, dev"]


def test_xquad_is_searched_and_says_that_it_was_tuned_on(tmp_path):
    for language, words in WORDS.items():
        paragraphs = [{"context": f"{word} 1", "qas": [{"id": word, "question": f"{word}?"}]} for word in words]
        write(tmp_path / f"xquad.{language}.json", [json.dumps({"data": [{"paragraphs": paragraphs}]})])
    scores = evaluate(MODEL, "xquad", source=tmp_path, settings={"corpus.language": "ru"})
    assert scores["bm25_ndcg_at_10"] == 1 and scores["count"] == 4 and "tuned on" in scores["caveat"]
    assert scores.results["xquad:ru"].caveats == [scores["caveat"]]
    with pytest.raises(UserError, match="no dev split"):
        evaluate(MODEL, "xquad", source=tmp_path, split="dev")


def test_the_english_suites_leave_them_out():
    assert members("languages") == ["stsb-multi", "sib200", "xquad"]
    assert not set(members("languages")) & {*members("all"), *members("similarity"), *members("search")}
