"""What keyword search finds, in any language and script."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from semcomp.errors import UserError
from semcomp.features.bm25 import BM25
from semcomp.features.languages import by_script, languages_of, named_languages
from semcomp.search import Index
from semcomp.tasks.retrieval.mining import MinedNegatives
from semcomp_platform import embed, evaluate, search

ENGLISH = [
    "The gardener is watering the roses behind the old house this evening.",
    "Our children were reading their books while the rain kept falling.",
]
GERMAN = [
    "Die alten Häuser der Stadt werden in diesem Sommer neu gestrichen.",
    "Wir haben gestern mit den Kindern einen langen Spaziergang gemacht.",
]


def found(texts, query, language=None):
    """The texts that have any of the query's terms, the best first."""
    (scores,) = BM25(texts, language and named_languages(language)).scores([query])
    return [text for score, text in sorted(zip(-scores, texts, strict=True)) if score]


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        ("C", "Learn C today", ["Learn C++ today", "Learn C# today"]),
        ("c++", "Learn (C++17), today", ["Learn C today", "Learn C# today"]),
        ("F#", "F#/OCaml", ["F and C#", "page#f"]),
        ("R", "R's plots", ["Plots"]),
        ("s", "Size S shirts", ["The cook's shirts", "the cook 's shirts"]),
        ("A", "Take vitamin A daily", ["A pill is a pill"]),
        ("IT", "Call IT now", ["It has its uses"]),
        ("user", "Call get_user_name", ["Call get_name"]),
        ("Nimes", "Bound for Nîmes", ["Bound for Lille"]),
        ("Nîmes", "Bound for NIMES", ["Bound for Lille"]),
        ("lodz", "Bound for Łódź", ["Bound for Lille"]),
        ("istanbul", "İstanbul'da", ["Ankara'da"]),
        ("maintenance", "Its main-\r\ntenance", ["Its main roof"]),
        ("known", "A well-\nknown roof", ["A roof"]),
        ("猫", "我家的小猫很可爱。", ["我家的小狗很可爱。"]),
        ("iphone", "昨日iPhoneを買った", ["昨日本を買った"]),
        ("カメラ", "新しいｶﾒﾗを買った", ["新しい本を買った"]),
        ("학교", "나는 학교에서 공부한다", ["나는 집에서 공부한다"]),
        ("ข้าว", "ฉันกินข้าวทุกเช้า", ["ฉันดื่มนม"]),
        ("दिल", "मेरा दिल", ["मेरी दाल"]),
        ("книгами", "Старая книга", ["Старая лампа"]),
        ("كتاب", "قرأت الْكِتَاب", ["قرأت الرسالة"]),
        ("ספר", "קראתי סֵפֶר", ["קראתי מכתב"]),
        ("1999", "عام ١٩٩٩", ["عام ٢٠٠٠"]),
        ("usa", "The U.S.A. won", ["The U.K. won"]),
        ("name", "Call getUserName", ["Call getUser"]),
        ("👍", "Well done👍", ["Well done👎"]),
    ],
)
def test_a_query_finds_its_text_alone_in_an_english_corpus(query, right, wrong):
    assert found([right, *wrong, *ENGLISH], query) == [right]


@pytest.mark.parametrize(
    ("query", "texts", "language"),
    [
        ("max_size", ["set max_size to nine or ten", "size max"], "en"),
        ("má", ["má tôi", "ma tôi"], "vi"),
        ("上海", ["我住在上海市", "海上"], "zh"),
        ("книжками", ["книжками", "книжка"], "uk"),
    ],
)
def test_the_closer_spelling_comes_first(query, texts, language):
    assert found(texts, query, language) == texts


def test_stems_and_stop_words_are_those_of_the_corpus():
    assert found(GERMAN, "Kind") == [GERMAN[1]] and found(GERMAN, "die") == []
    assert found(GERMAN, "Kind", "en") == [] and found(GERMAN, "die", "en") == [GERMAN[0]]
    assert found(["la sécurité", "le pain"], "securite", "fr") == ["la sécurité"]


def test_two_languages_of_one_script_both_have_their_stems():
    texts = [*ENGLISH, *GERMAN, "The war is over and the soldiers are coming home."]
    assert [found(texts, query) for query in ("Kind", "watered")] == [[GERMAN[1]], [ENGLISH[0]]]
    assert found(texts, "war") == texts[-1:]


def test_languages_are_found_from_short_blank_and_odd_texts():
    assert languages_of(" ".join(GERMAN).split()) == {"de": 1}
    assert languages_of([None, "", f"\0\ud800\uffff\x85 {GERMAN[0]}"]) == {"de": 1}
    assert languages_of(["42"]) == {"en": 1} and languages_of([]) == {}
    chosen = by_script({"en": 0.95, "da": 0.02, "uk": 0.03})
    assert (chosen["LATIN"], chosen["CYRILLIC"][0], chosen["ARABIC"]) == (["en"], "uk", ["ar"])


def test_a_language_is_named_by_its_code_or_in_english():
    assert list(named_languages("German, pt-BR,he")) == ["de", "pt", "he"]
    with pytest.raises(UserError, match="no language 'elvish'"):
        named_languages("elvish")
    with pytest.raises(UserError, match="4 languages of one script"):
        named_languages(["de", "en", "fr", "it", "es"])


def test_embeddings_keep_their_language_and_it_can_be_set(tmp_path):
    def scores(folder, **options):
        return any(hit["bm25"] for hit in search(tmp_path / folder, "Kind", bm25=True, **options))

    embed("starter-embed-2", GERMAN, tmp_path / "found")
    embed("starter-embed-2", GERMAN, tmp_path / "set", language="en")
    assert Index(tmp_path / "found").store.languages == {"de": 1}
    assert scores("found") and not scores("found", language="en")
    assert scores("set", language="de") and not scores("set")
    with pytest.raises(UserError, match="new or empty folder"):
        embed("starter-embed-2", GERMAN, tmp_path / "set", language="de")

    table = pq.read_table(part := next((tmp_path / "set").iterdir()))
    record = json.loads(table.schema.metadata[b"semcomp"]) | {"format_version": 1}
    del record["languages"]
    pq.write_table(table.replace_schema_metadata({"semcomp": json.dumps(record)}), part)
    assert scores("set")


def test_mining_reads_characters_in_their_order():
    passages = [list("住在上海"), list("海上"), list("上海很大")]
    rows = pa.table({"tokens": passages, "query": [list("上海"), list("船"), list("大")]})
    assert MinedNegatives().compute(rows).to_pylist() == [passages[2], [], []]


def test_an_evaluation_takes_a_language(tmp_path):
    (table := tmp_path / "pairs.csv").write_text(f"query,document\nMaler,{GERMAN[0]}\nKind,{GERMAN[1]}\n", "utf-8")
    scores = [
        evaluate("starter-embed-2", "retrieval", source=table, settings=settings)["bm25_ndcg_at_10"]
        for settings in ({}, {"corpus.language": "en"})
    ]
    assert scores == [0.5, 0]
