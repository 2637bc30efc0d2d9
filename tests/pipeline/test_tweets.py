"""Tweets: their tokens, files, labels and splits."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semcomp import UserError
from semcomp.registry import TOKENIZERS
from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.corpora.public import tweets
from semcomp_platform.corpora.public.markers import read_seeds
from semcomp_platform.corpora.public.tweet_files import read_tweets
from semcomp_platform.registry import CORPORA
from support.tweets import polar_texts

TOKENIZER = TOKENIZERS.build("tweet")


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("@Ann_1 LOOOOVE it!!!!! :-))) #Best_Day", "@user LOOVE it !! :-)) #Best_Day"),
        ("see https://t.co/aaa:) or www.x.org", "see http://url or http://url"),
        ("good:) bad:'( hm :/ <333 </3 ^_^ -___- ;D", "good :) bad :'( hm :/ <333 </3 ^_^ -__- ;D"),
        ("time:Day at 10:30, $1000.....", "time : Day at 10:30 , $ 1000 ..."),
        ("I don’t mail a@b.com", "I do n't mail a @ b . com"),
        ("yes👍🏽👨‍👩‍👧🇫🇷❤️", "yes 👍🏽 👨‍👩‍👧 🇫🇷 ❤"),
    ],
)
def test_tokens(text, tokens):
    assert TOKENIZER(text) == (tokens.split(), False)


@given(st.text() | st.text(":;()<3#@ aD'-\u200d👍"))
def test_any_text_gives_tokens_without_spaces(text):
    assert all(token and len(token.split()) == 1 for token in TOKENIZER(text)[0])


PAIRS = [('café & "tea", yes', "positive"), ("no; never", "negative")]
_STAMP = "Mon Apr 06 22:19:45 PDT 2009"
FILES = {
    "api": {
        "a.jsonl": json.dumps(
            {
                "text": "RT @a: caf…",
                "label": "Positive",
                "retweeted_status": {"text": "caf…", "extended_tweet": {"full_text": 'café &amp; "tea", yes'}},
            }
        )
        + "\n\n"
        + json.dumps({"data": [{"id": "2", "text": "no; never", "label": "negative"}]})
    },
    "sentiment140": {
        "training.csv": (
            f'"4","1","{_STAMP}","NO_QUERY","a","café &amp; ""tea"", yes"\r\n,,,,,\r\n0,2,{_STAMP},NO_QUERY,b,no; never'
        ).encode("latin-1")
    },
    "sentiment140, padded": {"a.csv": f'4,1,{_STAMP},q,a,"caf&#233; & ""tea"", yes",\n0,2,{_STAMP},q,b,no; never,\n'},
    "semeval, quoted": {"a.tsv": '"1"\t"positive"\t"café & ""tea"", yes"\n"2"\t"negative"\t"no; never"\n'},
    "semeval": {
        "a.TSV": 'id\n1\tpositive\t"caf\\u00e9 &amp; ""tea""\\u002c yes"\n\n2\t7\t"Negative"\tno; never\tdate\n'
    },
    "tweeteval": {
        "x_text.txt.gz": gzip.compress('café & "tea", yes \nno; never\n'.encode()),
        "x_labels.txt": "2\n0\n\n",
        "mapping.txt": "0\tnegative\n1\tneutral\n2\tpositive",
    },
    "lines": {
        "positive.txt": '\ufeffcafé &amp; "tea", yes\r\n\r\n',
        "Negative_tweets.txt": "no; never",
        "README.txt": "a",
    },
    "table": {"a.csv": 'Mine\nLabel;Text\npositive;"café & ""tea"", yes"\nnegative;"no; never"\n'},
}


def written(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def rows_of(shards, split="all"):
    return [row for table in shards.split(split).tables() for row in table.to_pylist()]


def dropped(shards):
    found = [pair for split in shards.manifest["splits"].values() for pair in split["dropped"].items()]
    return {reason: sum(count for own, count in found if own == reason) for reason, _ in found}


@pytest.mark.parametrize("form", FILES)
def test_every_form_gives_the_same_tweets(tmp_path, form):
    records = [record for _, record in CORPORA.build("tweets").records(written(tmp_path, FILES[form]))]
    assert sorted((record["text"], record["label"]) for record in records) == PAIRS


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.jsonl": '{"text": "a"}\n{"text": '}, "line 2"),
        ({"a.json": '[{"text": "a"}]'}, "line 1"),
        ({"a.jsonl": '{"text": ["a"]}'}, "line 1"),
        ({"a.tsv": "1\tpositive\ta\n2\tgreat\tb"}, "line 2"),
        ({"a.csv": f"0,1,{_STAMP},q,u,a\n0,1,{_STAMP},q,u"}, "line 2"),
        ({"a.csv": f",1,{_STAMP},q,u,a\n0,1,{_STAMP},q,u,b"}, "line 1, is a tweet"),
        ({"a.tsv": "n/a\tpositive\ta\n2\tnegative\tb"}, "line 1, is a tweet"),
        ({"a.csv": f"0,1,{_STAMP},q,u,café"}, "--encoding utf-8"),
        ({"a_text.txt": "a\nb\nc", "a_labels.txt": "0\n1"}, "line 3"),
        ({"a.txt": b"caf\xe9 :)"}, "--encoding"),
        ({"a.zip": "PK"}, "unpack"),
        ({"train.txt": "a :)", "more.txt": "b :("}, "put train, dev or test"),
        ({"a.csv": "body,label\na,positive"}, "corpus.text"),
    ],
)
def test_a_bad_file_is_named(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        list(CORPORA.build("tweets").records(written(tmp_path, files)))


def test_a_tweet_that_could_not_be_downloaded_has_no_text(tmp_path):
    (file := tmp_path / "a.tsv").write_text("1\tobjective\tNot Available\n2\tobjective-OR-neutral\t\\ud83d\\ude00")
    assert [tweet[:2] for tweet in read_tweets(file, None, "", "")] == [(None, "neutral"), ("😀", "neutral")]


TIMELINE = ["Sun out :) #Great", "RT @a: sun  OUT :) #great http://t.co/1", "rain :-((( again", "well :) or :("]
TIMELINE += ["so #baaad #sad", "no marker", ":)", "odd :) #awful"]


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("auto", {"Sun out": "positive", "rain again": "negative", "so #baad": "negative"}),
        ("emoticons", {"Sun out #Great": "positive", "rain again": "negative", "odd #awful": "positive"}),
        ("hashtags", {"Sun out :)": "positive", "so #baad": "negative", "odd :)": "negative"}),
    ],
)
def test_the_token_that_gave_the_label_is_gone_and_a_retweet_counts_once(cluster, tmp_path, how, expected):
    lines = [json.dumps({"text": text}) for text in TIMELINE] + ['{"limit": {"track": 5}}']
    shards = prepare(cluster, {"name": "tweets", "label_by": how}, written(tmp_path, {"a.jsonl": "\n".join(lines)}))
    assert {" ".join(row["tokens"]): row["label"] for row in rows_of(shards)} == expected
    assert all(row["tokens"] == TOKENIZER(row["text"])[0] for row in rows_of(shards))
    assert dropped(shards)["retweet or duplicate"] == dropped(shards)["no text"] == 1
    assert sum(dropped(shards).values()) + len(expected) == len(lines)


@pytest.mark.parametrize(("how", "text"), [("auto", "sun"), ("given", "sun :)")])
def test_files_named_for_their_label_lose_their_emoticons(how, text, tmp_path):
    corpus = CORPORA.build({"name": "tweets", "label_by": how})
    ((_, record),) = corpus.records(written(tmp_path, {"positive.txt": "sun :)"}))
    assert corpus.example(record)["text"] == text


def test_a_seed_with_both_polarities_is_dropped_and_reported(tmp_path, caplog):
    (file := tmp_path / "seeds.txt").write_text(
        "seed;polarity\n\nGood\tpositive\nodd positive\n#odd,negative\nill;Negative"
    )
    assert read_seeds(file) == {"#good": "positive", "#ill": "negative"}
    assert "#odd" in caplog.text
    file.write_text("good\tpositive\nbad\tpoor")
    with pytest.raises(UserError, match="line 2"):
        read_seeds(file)


def test_test_files_stay_whole_and_training_loses_what_they_hold(tmp_path):
    rows = [f"1\t{label}\t{text}\n" for text, label in [("a", "positive"), ("b", "negative"), ("c", "neutral")]]
    files = {"x-2013train.tsv": rows[0] + rows[1], "x-2013dev.tsv": rows[2], "x-2013test.tsv": rows[0] * 2}
    found = [
        (split, one["text"], one["fault"]) for split, one in CORPORA.build("tweets").records(written(tmp_path, files))
    ]
    assert found[:3] == [("test", "a", ""), ("test", "a", ""), ("dev", "c", "a label that training lacks")]
    assert found[3:] == [("train", "a", "retweet or duplicate"), ("train", "b", "")]


def test_held_out_splits_are_a_tenth_up_to_a_limit_and_ignore_the_files_order(tmp_path, monkeypatch):
    def splits(texts):
        (file := tmp_path / "positive.txt").write_text("\n".join(texts))
        return {record["text"]: split for split, record in CORPORA.build("tweets").records(file)}

    found = splits(texts := [text for text, _ in polar_texts(1000)])
    assert found == splits(texts[::-1])
    assert [list(found.values()).count(split) for split in ("dev", "test")] == pytest.approx([100, 100], abs=30)
    monkeypatch.setattr(tweets, "MOST_HELD_OUT", 20)
    assert list(splits(texts).values()).count("dev") == pytest.approx(20, abs=12)
