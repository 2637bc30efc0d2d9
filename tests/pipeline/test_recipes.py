import pytest

from semcomp import UserError
from semcomp_platform import load_recipe
from semcomp_platform.recipes.names import recipe_names


def test_a_file_extends_a_recipe_and_its_paths_start_beside_it(tmp_path):
    (tmp_path / "base.yaml").write_text("extends: sst/tree-lstm\nsource: trees\nencoder: {size: 7}\n")
    (tmp_path / "mine.yml").write_bytes(b"\xef\xbb\xbfextends: base.yaml\r\ntrain:\r\n  learning_rate: 1e-3\r\n")
    recipe, base = load_recipe(tmp_path / "mine.yml"), load_recipe("sst/tree-lstm")
    assert recipe.source == str(tmp_path.resolve() / "trees")
    assert recipe.encoder == base.encoder | {"size": 7}
    assert recipe.train == base.train.model_copy(update={"learning_rate": 0.001})


def test_a_tasks_folders_start_beside_the_file_and_its_names_stay_names(tmp_path):
    (tmp_path / "tagger").mkdir()
    file, extends = tmp_path / "mine.yml", "extends: relations/mv-rnn-features\n"
    file.write_text(extends + "task: {wordnet: dict, ner: tagger}")
    task = load_recipe(file).task
    assert (task["wordnet"], task["ner"]) == (str(tmp_path.resolve() / "dict"), str(tmp_path.resolve() / "tagger"))
    file.write_text(extends + "task: {wordnet: auto, ner: owner/tagger}")
    task = load_recipe(file).task
    assert (task["wordnet"], task["ner"]) == ("auto", "owner/tagger")


def test_another_name_replaces_a_part_and_the_same_name_keeps_it():
    assert load_recipe("sst/tree-lstm", ["encoder=average"]).encoder == {"name": "average", "dropout": 0}
    assert load_recipe("sst/tree-lstm", ["encoder.name=bilstm", "encoder.size=3"]).encoder["size"] == 3
    assert load_recipe("sst/tree-lstm", ["encoder=tree-lstm"]) == load_recipe("sst/tree-lstm")


def test_a_preset_comes_before_other_settings_and_a_file_may_name_one(tmp_path):
    paper = load_recipe("sst/spinn", ["encoder.tracker=5"], preset="paper")
    assert (paper.encoder["size"], paper.encoder["tracker"]) == (300, 5)
    (tmp_path / "mine.yaml").write_text("extends: sst/spinn\npreset: paper\nencoder: {tracker: 5}\n")
    assert load_recipe(tmp_path / "mine.yaml").encoder == paper.encoder
    with pytest.raises(UserError, match="did you mean 'paper'"):
        load_recipe("sst/spinn", preset="papers")


@pytest.mark.parametrize(
    "name",
    [name for name in recipe_names() if not name.startswith(("table", "synthetic", "distill", "search", "match"))],
)
def test_a_published_system_has_its_papers_sizes(name):
    if name in ("sst/starter", "tweets/majority", "books/autoencoder"):
        with pytest.raises(UserError, match="no presets"):
            load_recipe(name, preset="paper")
    else:
        assert load_recipe(name, preset="paper").encoder["name"] == load_recipe(name).encoder["name"]


def test_a_preset_that_is_not_the_papers_sizes_has_a_title_of_its_own():
    assert load_recipe("tweets/dag-lstm", preset="chain").title == "tweets/dag-lstm chain"
    assert load_recipe("tweets/dag-lstm", preset="paper").title == "tweets/dag-lstm"


def test_a_runs_recipe_loads_again(trained):
    assert load_recipe(trained / "recipe.yaml") == load_recipe("synthetic/tree-lstm", ["train.epochs=4"])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("train.epoch=3", "'train.epoch'; did you mean 'train.epochs'"),
        ("train.epochs=many", "'train.epochs' cannot be 'many'"),
        ("train.learning_rate=.nan", "'train.learning_rate' cannot be"),
        ("train=3", "'train' cannot be 3"),
        ("encoder.size=0", "'encoder.size' cannot be 0"),
        ("encoder=treelstm", "did you mean 'tree-lstm'"),
        ("parser=stanze", "did you mean 'stanza'"),
        ("epochs", "KEY=VALUE"),
        ("train.epochs=[", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(UserError, match=message):
        load_recipe("sst/tree-lstm", [setting])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a recipe"),
        ("corpus: sst\n", "'encoder' is missing"),
        ("corpus: sst\ncorpus: table\n", "line 2.*repeated"),
        ("corpus: sst\n\tencoder: average\n", "line 2"),
        ("a: &a [1]\nb: *a\n", "aliases"),
        ("a: " + "[" * 5000, "not valid YAML"),
        ("a: " + "x" * 100_000, "characters long"),
        ("extends: mine.yaml\n", "extends itself"),
        ("extends: sst/tree-lstm\nformat_version: 2\n", "upgrade"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_recipe(tmp_path / "mine.yaml")
