"""Each format's version: what is written, what is upgraded, and what is refused."""

import json

import pytest

import semcomp
from release.stored import ARCHIVE_0_2, unpack
from semcomp.io.formats import Format
from semcomp.io.shards import Shards
from semcomp.serialization.checksums import checksums_of


def edit(path, change):
    path.write_text(json.dumps(change(json.loads(path.read_text()))))


def test_a_record_takes_each_migration_after_its_version_once():
    kind = Format(lambda old: old | {"steps": [*old["steps"], 2]}, lambda old: old | {"steps": [*old["steps"], 3]})
    found = [kind.upgraded({"format_version": version, "steps": []}, "here") for version in (1, 2, 3)]
    assert found == [{"format_version": 3, "steps": steps} for steps in ([2, 3], [3], [])]
    with pytest.raises(semcomp.UserError, match="here is incomplete or damaged"):
        kind.upgraded({"format_version": 1}, "here")
    with pytest.raises(semcomp.UserError, match="version 4 and this semcomp reads up to 3"):
        kind.upgraded({"format_version": 4}, "here")


def test_what_had_no_normaliser_says_so_once_it_is_read(stored, tmp_path):
    assert Shards(stored / "shards").manifest["tokenizer"]["normalizer_version"] == 0
    semcomp.load(stored / "models/average").save(tmp_path / "again")
    config = json.loads((tmp_path / "again/config.json").read_text())
    assert (config["format_version"], config["model"]["tokenizer"]["normalizer_version"]) == (2, 0)


def test_an_upgrade_neither_breaks_a_checksum_nor_hides_a_change(scratch):
    """0.2.0 gave checksums to a model of 0.1.0 when it saved one, and left its tokenizer's settings as they were."""
    config = (folder := scratch / "models/average") / "config.json"
    edit(config, lambda old: old | {"checksums": checksums_of(folder, old["model"])})
    assert semcomp.load(folder).tokenizer.normalizer_version == 0
    edit(config, lambda old: old | {"model": old["model"] | {"labels": old["model"]["labels"][::-1]}})
    with pytest.raises(semcomp.UserError, match="do not match their checksum"):
        semcomp.load(folder)


def test_a_run_of_a_later_release_is_not_resumed(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(unpack(tmp_path, ARCHIVE_0_2))
    edit(tmp_path / "runs/bilstm/run.json", lambda old: old | {"format_version": 3})
    assert "format version 3" in cli.refusal("run", "runs/bilstm/recipe.yaml", "--out=runs/bilstm", "--resume")
