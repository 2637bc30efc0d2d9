"""A model folder that is not as it was written is refused."""

import json
import shutil

import pytest

import semcomp
from semcomp.lexical.lexicon import read_lexicon
from semcomp.serialization.config import SHIPPED, read_config
from semcomp_platform.corpora.lexicons import convert

TEXTS = ["Not bad at all."]
FILES = [
    "coverage.json",
    "weights.safetensors",
    "vocabulary.json",
    "seen.npy",
    "parser/weights.safetensors",
    "parser/common-words.json",
]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    (model := semcomp.load("starter")).save(folder := tmp_path_factory.mktemp("saved") / "model")
    return folder, model.encode(TEXTS)


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved[0], tmp_path / "model")


def zero_second_half(file):
    file.write_bytes((whole := file.read_bytes())[: len(whole) // 2].ljust(len(whole), b"\0"))


def edit_config(folder, change):
    change(config := json.loads((folder / "config.json").read_text()))
    (folder / "config.json").write_text(json.dumps(config, sort_keys=True))


@pytest.mark.parametrize("name", SHIPPED)
def test_the_shipped_models_carry_checksums(name, tmp_path):
    zero_second_half(shutil.copytree(read_config(name)[0], tmp_path / name) / "weights.safetensors")
    with pytest.raises(semcomp.UserError, match="does not match its checksum"):
        semcomp.load(tmp_path / name)


def test_every_file_but_the_card_is_covered(folder):
    assert sorted(read_config(folder)[1]["checksums"]["files"]) == sorted(FILES)


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_or_missing_file_is_named(folder, name):
    zero_second_half(folder / name)
    with pytest.raises(semcomp.UserError, match=rf"damaged \({name} does not match its checksum"):
        semcomp.load(folder)
    (folder / name).unlink()
    with pytest.raises(semcomp.UserError, match=rf"damaged \({name} is missing"):
        semcomp.load(folder)


def test_changed_settings_load_only_once_the_checksums_are_deleted(folder):
    edit_config(folder, lambda config: config["model"]["labels"].reverse())
    with pytest.raises(semcomp.UserError, match=r'settings in config\.json.*delete "checksums"'):
        semcomp.load(folder)
    edit_config(folder, lambda config: config.pop("checksums"))
    assert semcomp.load(folder).labels[0] == "very positive"


@pytest.mark.parametrize("stored", [None, [], {"files": 3}, {"files": {}}])
def test_damaged_checksums_are_refused(folder, stored):
    edit_config(folder, lambda config: config.update(checksums=stored))
    with pytest.raises(semcomp.UserError, match="damaged"):
        semcomp.load(folder)


def test_what_users_and_hubs_add_breaks_nothing(saved, folder):
    (folder / "README.md").write_text("My own card.")
    (folder / ".gitattributes").write_text("*.safetensors filter=lfs\n")
    (folder / "parser/.DS_Store").write_bytes(b"\0")
    edit_config(folder, lambda config: config["about"].update(title="Mine"))
    assert (semcomp.load(folder).encode(TEXTS) == saved[1]).all()


def test_a_lexicon_is_checked_where_it_is_read_without_its_model(tmp_path):
    for name, score in (("a", 1), ("b", -1)):
        (tmp_path / f"{name}.txt").write_text(f"good\t{score}\n")
        convert(tmp_path / f"{name}.txt", tmp_path / name)
    assert read_lexicon(tmp_path / "a")["score"].to_list() == [1]
    shutil.copy(tmp_path / "b/lexicon.parquet", tmp_path / "a")
    with pytest.raises(semcomp.UserError, match=r"lexicon\.parquet does not match"):
        read_lexicon(tmp_path / "a")
