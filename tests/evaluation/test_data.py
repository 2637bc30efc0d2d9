"""`semcomp data`, and the downloads of `run` and `evaluate`: from an empty cache, against servers on loopback."""

import csv
import gzip
import re
import shlex
import shutil
import tarfile
import zipfile
from pathlib import Path

import polars as pl
import pytest

import semcomp_platform
from semcomp import UserError
from semcomp_platform.corpora.morphology import morphology_files
from semcomp_platform.corpora.public.held_out import HeldOutTexts
from semcomp_platform.data.sources import directory
from semcomp_platform.data.sources.catalog import catalog
from semcomp_platform.data.sources.downloads import Download
from semcomp_platform.registry import CORPORA, EVALUATIONS
from support.command import Command
from support.mirror import served, sha256, write_checksums
from support.search import write_beir
from support.treebank import write_treebank
from support.tweets import write_semeval
from support.words import write_morphology

DOCS = Path(__file__).parents[2] / "docs"
cli = Command()


@pytest.fixture(autouse=True)
def publisher(_sets_at_hand, tmp_path, monkeypatch):
    """A machine with no data, on which every publisher's address leads to one server. It has no files yet."""
    monkeypatch.delenv("SEMCOMP_DATA")
    monkeypatch.delenv("SEMCOMP_MIRROR", raising=False)
    monkeypatch.setenv("SEMCOMP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    (root := tmp_path / "published").mkdir()
    with served(root) as server:
        for name in ("sst", "snli", "multinli"):
            old = CORPORA.find(name).download
            monkeypatch.setattr(CORPORA.find(name), "download", Download(f"{server.url}/{old.cached.name}", old.sha256))
        for name, entry in catalog().items():
            monkeypatch.setitem(catalog(), name, entry.model_copy(update={"address": server.url}))

        def publish(name, folder):
            """The set's files, in an archive if that is how they come."""
            entry = catalog()[name]
            for file in entry.files:
                if not entry.archive:
                    (root / entry.path(file)).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(folder / file, root / entry.path(file))
                elif entry.archive.endswith(".zip"):
                    with zipfile.ZipFile(root / entry.archive, "a") as zipped:
                        zipped.write(folder / file, f"inside/{file}")
                else:
                    with tarfile.open(root / entry.archive, "w:gz") as archive:
                        archive.add(folder / file, f"inside/{file}")
            files = {file: sha256(root / entry.path(file)) for file in entry.files}
            monkeypatch.setitem(catalog(), name, entry.model_copy(update={"files": files}))

        server.publish, server.root = publish, root
        yield server


@pytest.fixture
def mirror(sets, publisher, tmp_path, monkeypatch):
    root = shutil.copytree(sets, tmp_path / "mirrored")
    write_beir(root / "scifact")
    write_beir(root / "nfcorpus")
    with served(write_checksums(root)) as server:
        monkeypatch.setenv("SEMCOMP_MIRROR", f"{server.url}/")
        server.root = root
        yield server
    assert not publisher.asked


def rows_in(name, source=None):
    return EVALUATIONS.build(name, source).read().rows()


def test_the_catalog_has_every_built_in_set_and_each_address_is_pinned(monkeypatch):
    monkeypatch.undo()
    kinds = [registry.find(name) for registry in (CORPORA, EVALUATIONS) for name in registry.built_in]
    folders = {kind.folder or getattr(kind, "shared_folder", None) for kind in kinds} - {None}
    assert folders <= {entry.folder for entry in catalog().values()}
    for download in (one for entry in catalog().values() for one in entry.downloads.values()):
        assert re.fullmatch("[0-9a-f]{64}", download.sha256) and download.url.startswith("https://")
        assert "github" not in download.url or re.search("/[0-9a-f]{40}/", download.url)
    assert list(catalog()["glove"].downloads.values()) == [directory.GLOVE]


def test_the_list_tells_what_is_at_hand_and_downloads_nothing(mirror, sets, tmp_path, monkeypatch):
    listed = cli.json("data")
    assert listed == semcomp_platform.datasets() and list(listed["datasets"]) == list(catalog())
    assert not any(facts["at_hand"] for facts in listed["datasets"].values()) and listed["mirror"] == mirror.url
    assert listed["datasets"]["stsb"]["read_by"] == ["shuffle", "stsb"]
    assert list(cli.json("data", "SST2,search", "monli")["datasets"]) == ["sst", "scifact", "nfcorpus", "monli", "sick"]

    shutil.copytree(sets / "stsb", tmp_path / "data/stsb")
    (tmp_path / "data/treebank").mkdir()
    (tmp_path / "data/treebank/ptb-sample.tar.gz").write_bytes(b"12345")
    monkeypatch.setenv("SEMCOMP_DATA", str(tmp_path / "data"))
    found = {name: facts for name, facts in cli.json("data")["datasets"].items() if facts["at_hand"]}
    assert list(found) == ["stsb", "treebank"] and found["treebank"]["bytes"] == 5
    shown = cli("data", "stsb", "nfcorpus").stdout
    assert "stsb: at hand in $SEMCOMP_DATA" in shown and "nfcorpus: not at hand" in shown and "academic use" in shown
    assert not mirror.asked


@pytest.mark.slow
def test_the_documented_commands_give_the_scores_of_the_sets_at_hand(mirror, tmp_path, monkeypatch):
    page = (DOCS / "reference/datasets.md").read_text()
    section = re.search(r"^## Public data sets\n(.*?)^## ", page, re.DOTALL | re.MULTILINE)
    commands = [shlex.split(line, True) for line in re.findall("^semcomp (.*)", section[1], re.MULTILINE)]
    results = []
    for number, command in enumerate(commands):
        monkeypatch.setenv("SEMCOMP_CACHE", str(tmp_path / f"cache{number}"))
        results.append(cli.json(*command))
    [(command, scores)] = [one for one in zip(commands, results, strict=True) if one[0][0] == "evaluate"]
    assert {"stsb", "paws", "nevir", "sugarcrepe-pp", "semantoneg", "scifact", "nfcorpus"} <= {*scores["evaluations"]}
    assert len(commands) > 3 and not any(result["skipped"] for result in results)

    monkeypatch.setenv("SEMCOMP_DATA", str(mirror.root))
    mirror.asked.clear()
    for name, result in cli.json(*command)["evaluations"].items():
        figures = [*result["intervals"], "count"]
        assert [result[one] for one in figures] == [scores["evaluations"][name][one] for one in figures]
    assert not mirror.asked


@pytest.mark.parametrize("name", ["sugarcrepe-pp", "semantoneg", "trec", "simlex999", "paws", "nevir", "sick"])
def test_a_set_comes_from_its_publisher_once(name, publisher, sets, tmp_path):
    folder = shutil.copytree(sets / catalog()[name].folder, tmp_path / "copy")
    if name == "paws":
        (folder / "dev.tsv").write_text("id\n1\ta\tb\t1\n2\tc\td\t0\n")
    if name == "nevir":
        (folder / "test.jsonl").write_bytes(gzip.decompress((folder / "test.jsonl.gz").read_bytes()))
    publisher.publish(name, folder)
    assert rows_in(name) == rows_in(name, folder)
    facts = cli.json("data", name, "--out", "data")["datasets"][name]
    assert facts["at_hand"] == "cache" and rows_in(name, tmp_path / "data") == rows_in(name, folder)
    assert len(publisher.asked) == len(catalog()[name].files)


@pytest.mark.parametrize("name", ["scifact", "nfcorpus"])
def test_a_search_set_comes_from_its_zip_once(name, publisher, tmp_path):
    folder = write_beir(tmp_path / "copy")
    if name == "nfcorpus":
        shutil.copy(folder / "qrels/train.tsv", folder / "qrels/dev.tsv")
    assert f"unpack {catalog()[name].source}" in cli.refusal("data", name, "--fetch")
    publisher.publish(name, folder)
    publisher.asked.clear()
    for split in ("dev", "test"):
        assert EVALUATIONS.build(name, None, split).read().equals(EVALUATIONS.build(name, folder, split).read())
    assert cli.json("data", name, "--out", "data")["datasets"][name]["at_hand"] == "cache"
    assert rows_in(name, tmp_path / "data" / name) == rows_in(name, folder) and publisher.asked == [f"/{name}.zip"]


def test_the_copy_of_stsb_gives_the_publishers_rows(publisher, tmp_path):
    rows = [('A man, "singing".', "He sings.", 4.5), ("A dog runs.", '"No," she said.', 0.25)]
    (tmp_path / "sts-test.csv").write_text("".join(f"main\tx\t2012\t1\t{score}\t{a}\t{b}\n" for a, b, score in rows))
    for name in catalog()["stsb"].files:
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    publisher.publish("stsb", tmp_path)
    assert rows_in("stsb") == rows_in("stsb", tmp_path / "sts-test.csv") == rows
    cli.json("data", "stsb", "--out", "data")
    assert rows_in("stsb", tmp_path / "data/stsb") == rows
    (tmp_path / "data/stsb/stsb-en-test.csv").write_text('a,b,1\n"never closed,b,1\n')
    with pytest.raises(UserError, match="line 2"):
        rows_in("stsb", tmp_path / "data/stsb")


def test_sick_is_downloaded_as_a_corpus_too(publisher, sets):
    publisher.publish("sick", sets / "sick")
    corpus = CORPORA.build("sick")
    assert list(corpus.records(corpus.locate(None))) == list(corpus.records(sets / "sick")) != []
    (corpus.locate(None) / "SICK_trial.txt").unlink()
    assert (corpus.locate(None) / "SICK_trial.txt").is_file() and len(publisher.asked) == 3


def test_a_segmenter_gets_its_words(publisher, tmp_path):
    files = [write_morphology(tmp_path / name) for name in catalog()["morphology"].files]
    publisher.publish("morphology", tmp_path)
    assert [sha256(file) for file in morphology_files("auto")] == [sha256(file) for file in files] != []


def test_what_cannot_be_had_says_where_to_go_and_where_to_put_it(publisher, sets, tmp_path):
    for command in (["data", "rare-words", "--fetch"], ["evaluate", "starter", "--on=rare-words"]):
        assert re.search(r"unpack https://\S+/rw.zip into \$SEMCOMP_DATA/word-similarity/rw", cli.refusal(*command))
    assert re.search(r"https://\S+tgz into \$SEMCOMP_DATA/ag-news, .*--source", cli.refusal("prepare", "ag-news"))
    assert not publisher.asked
    dead = cli.refusal("evaluate", "starter", "--on=paws")
    assert re.search(r"\(HTTP 404\); put \S+parquet of https://\S+ into \$SEMCOMP_DATA/stress/paws", dead)

    publisher.publish("trec", sets / "senteval/TREC")
    publisher.publish("semantoneg", sets / "stress/semantoneg")
    (publisher.root / "TREC_10.label").write_text("HUM:ind Who changed this ?\n")
    done = cli.json("data", "--fetch")
    assert [name for name, facts in done["datasets"].items() if facts["at_hand"]] == ["semantoneg"]
    assert {*done["skipped"], "semantoneg"} == {*catalog()} and "checksum" in done["skipped"]["trec"]
    assert "did you mean 'nevir'" in cli.refusal("data", "never") and "no data set" in cli.refusal("data", "table")


def test_paws_is_read_from_its_parquet_file_too(tmp_path):
    rows = pl.DataFrame({"id": [1, 2], "sentence1": ["a", "c"], "sentence2": ["b", "d"], "label": [1, 0]})
    rows.write_parquet(file := tmp_path / "validation-00000-of-00001.parquet")
    assert rows_in("paws", tmp_path) == rows_in("paws", file) == [("a", "b", 1), ("c", "d", 0)]
    rows.with_columns(label=2).write_parquet(file)
    with pytest.raises(UserError, match="other than 0 and 1"):
        rows_in("paws", tmp_path)


def test_corpora_come_from_the_mirror_but_not_for_holding_out(mirror, tmp_path, monkeypatch):
    write_semeval(mirror.root / "tweets/sentiment140 of ours")
    (mirror.root / "treebank").mkdir()
    shutil.make_archive(mirror.root / "treebank/ptb-sample", "gztar", write_treebank(tmp_path / "trees"))
    write_checksums(mirror.root)
    shutil.copytree(mirror.root / "stress/monli", tmp_path / "data/stress/monli")
    monkeypatch.setenv("SEMCOMP_DATA", str(tmp_path / "data"))
    assert "it is a comedy" in set(HeldOutTexts().texts()) and not mirror.asked

    for name, count in {"sst": 400, "mrpc": 80, "tweets": 120, "treebank": 144}.items():
        corpus = CORPORA.build(name)
        assert len(list(corpus.records(corpus.locate(None)))) == count
    assert "not at hand or on the mirror" in cli.refusal("prepare", "craft")
    assert "has no copy of" in cli.refusal("prepare", "snli")
    trained = cli.json("run", "sst/average", "--out=run", "--set=train.max_steps=2", "--set=words.size=8", "--no-test")
    assert trained["dev"]["count"]


def test_a_download_is_found_on_the_mirror_by_its_checksum(mirror, publisher):
    file = mirror.root / "stsb/sts-dev.csv"
    assert Download(f"{publisher.url}/other.csv", sha256(file)).fetch("--vectors").read_bytes() == file.read_bytes()


def test_a_mirrors_copy_is_checked_kept_apart_and_renewed_by_fetch(mirror, monkeypatch):
    file, before = mirror.root / "stress/semantoneg/SemAntoNeg_v1.0.json", rows_in("semantoneg", mirror.root)
    assert "is not its publisher's, in SemAntoNeg_v1.0.json" in cli("data", "semantoneg", "--fetch").stderr
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:3]))
    write_checksums(mirror.root)
    mirror.asked.clear()
    assert rows_in("semantoneg") == before and not mirror.asked
    cli.json("data", "semantoneg", "--fetch")
    assert rows_in("semantoneg") == before[:3]

    (mirror.root / "stsb/sts-test.csv").write_text("cut short")
    assert "does not match its checksum" in cli.refusal("evaluate", "starter", "--on=stsb")
    assert not cli.json("data", "stsb")["datasets"]["stsb"]["at_hand"]
    monkeypatch.delenv("SEMCOMP_MIRROR")
    assert not cli.json("data", "semantoneg")["datasets"]["semantoneg"]["at_hand"]


def test_a_mirror_that_is_set_up_wrongly_is_named(mirror, monkeypatch):
    for line in ("<html>", f"{'0' * 64}  stsb/../../outside", f"{'0' * 64}  /stsb/sts-test.csv"):
        (mirror.root / "SHA256SUMS").write_text(f"\n{line}\n")
        assert "SHA256SUMS, line 2, is not" in cli.refusal("data", "stsb", "--fetch")
    (mirror.root / "SHA256SUMS").unlink()
    assert "SHA256SUMS could not be downloaded (HTTP 404)" in cli.refusal("evaluate", "starter", "--on=similarity")
    for address in (str(mirror.root), mirror.url.replace("//", "//me:sesame@")):
        monkeypatch.setenv("SEMCOMP_MIRROR", address)
        assert "not a plain http" in (message := cli.refusal("data")) and "sesame" not in message


def test_what_out_writes_is_a_mirror_and_overwrites_nothing(mirror, tmp_path, monkeypatch):
    cli.json("data", "stsb", "--out=data")
    cli.json("data", "nevir", "--out=data")
    with served(tmp_path / "data") as second:
        monkeypatch.setenv("SEMCOMP_MIRROR", second.url)
        assert all(rows_in(name) == rows_in(name, mirror.root) for name in ("stsb", "nevir"))
        assert "/stsb/sts-test.csv" in second.asked
    monkeypatch.setenv("SEMCOMP_MIRROR", mirror.url)
    (mine := tmp_path / "data/stsb/sts-dev.csv").write_text("mine")
    assert "there already" in cli.refusal("data", "stsb", "--out=data") and mine.read_text() == "mine"
    assert "is a file" in cli.refusal("data", "stsb", "--out", mine)

    monkeypatch.setenv("SEMCOMP_DATA", str(tmp_path / "data"))
    cli.json("data", "stsb", "--out=data")
    assert f"{sha256(mine)}  stsb/sts-dev.csv\n" in (tmp_path / "data/SHA256SUMS").read_text()
