"""The corpus `targets`: what a column is taken for, and which rows go where."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from semcomp import UserError
from semcomp_platform.corpora.prepare import prepare
from semcomp_platform.runtime.cluster import Cluster


def read(tmp_path, cells, **settings):
    """What was settled, and each row's target, in order."""
    columns = cells if isinstance(cells, dict) else {"label": cells}
    texts = [f"text {index:03}" for index in range(len(next(iter(columns.values()))))]
    pq.write_table(pa.table({"text": texts, **columns}), file := tmp_path / "table.parquet")
    shards = prepare(Cluster(), {"name": "targets", **settings}, file)
    rows, kind = pa.concat_tables(shards.split("all").tables()).sort_by("text"), shards.manifest["settled"]["target"]
    return kind, rows[{"class": "label", "labels": "labels", "number": "score"}[kind]].to_pylist()


SETS = [["a"], ["b"], ["a", "b"], ["a"]]


@pytest.mark.parametrize(
    ("cells", "settings", "kind", "targets"),
    [
        (["Yes", "yes", "no", "yes", None, "NA"], {}, "class", ["yes", "yes", "no", "yes", None, None]),
        ([1.0, 2.0, 5.0], {}, "class", ["1", "2", "5"]),
        ([*range(30)] * 3, {}, "class", [*map(str, range(30))] * 3),
        (["Billing, late", "Billing, twice", "Cards"], {}, "class", ["Billing, late", "Billing, twice", "Cards"]),
        (["[POS]", "[NEG]"], {}, "class", ["[POS]", "[NEG]"]),
        (["a", "b", "a|b"], {"target": "class"}, "class", ["a", "b", "a|b"]),
        ([1, 2, 5], {"target": "number"}, "number", [1, 2, 5]),
        ([*range(0, 300, 10)], {}, "number", [*range(0, 300, 10)]),
        (["1.5", "-2", "n/a", "?"], {}, "number", [1.5, -2, None, None]),
        (["1.5", "\u22122"], {}, "number", [1.5, -2]),
        (["1", "2", "3", "4+"], {}, "class", ["1", "2", "3", "4+"]),
        (["1", "2", "1,2,3", "2,3"], {}, "labels", [["1"], ["2"], ["1", "2", "3"], ["2", "3"]]),
        (["1e-3", "+.5"], {}, "number", [0.001, 0.5]),
        (["1,5", "2"], {"target": "number"}, "number", [1.5, 2]),
        ([*SETS, [], None], {}, "labels", [*SETS, [], []]),
        (["a", "b", "B | a", "a", "[]", ""], {}, "labels", [*SETS, [], []]),
        (["a", "b", "a; b;", "a"], {}, "labels", SETS),
        (["a", "b", "a,b", "a"], {}, "labels", SETS),
        (["a", "b", "a/b", "a"], {"separator": "/"}, "labels", SETS),
        (["['a']", '["b"]', "['a', 'b']", "['a' 'a']"], {}, "labels", SETS),
        (["[1 2]", "[2, 3]"], {}, "labels", [["1", "2"], ["2", "3"]]),
        ({"a": [1, 0, 1, 1, 0], "B": [False, True, True, None, False]}, {"label": ["a", "b"]}, "labels", [*SETS, []]),
    ],
)
def test_a_column_is_taken_for_what_it_holds(tmp_path, cells, settings, kind, targets):
    assert read(tmp_path, cells, **settings) == (kind, targets)


@pytest.mark.parametrize(
    ("cells", "settings", "cause"),
    [
        (["1,5", "2", "3,5"], {}, "numbers or lists"),
        (["1,500", "2"], {"target": "number"}, "thousands or decimals"),
        ([*(f"{index}.5" for index in range(30)), "cheap"], {}, "holds numbers, and 'cheap'"),
        (["1.5", "3", "(2.5)"], {}, r"holds numbers, and '\(2.5\)'"),
        (["$1.50", "$3.00"], {}, "plain number"),
        (["1.5", "3", "1,250.25"], {}, "thousands or decimals"),
        (["1.5", "inf"], {"target": "number"}, "holds numbers, and 'inf'"),
        ({"a": [1, 2], "b": [0, 1]}, {"label": ["a", "b"]}, "'a' .* holds '2'"),
        ([f"label {index}" for index in range(1001)], {}, "over 1,000 different labels"),
        (["a", "b"], {"label": "intent"}, "no column 'intent'"),
    ],
)
def test_a_column_that_is_unclear_is_refused(tmp_path, cells, settings, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, cells, **settings)


def test_every_label_keeps_a_training_row_and_unlabelled_rows_are_in_no_other_split(tmp_path):
    rows = [f"text {index},{f'rare {index}' if index < 60 else 'common'}\n" for index in range(200)]
    (tmp_path / "rows.csv").write_text("text,label\n" + "".join(rows) + "no label yet,\n")
    (tmp_path / "unlabelled.csv").write_text("text\n" + "".join(f"more {index}\n" for index in range(50)))
    shards = prepare(Cluster(), "targets", tmp_path)
    train, dev, test = (pa.concat_tables(shards.split(name).tables())["label"] for name in ("train", "dev", "test"))
    assert len(train.drop_null().unique()) == 61 and train.null_count == 51
    assert {*dev.to_pylist(), *test.to_pylist()} == {"common"} and min(len(dev), len(test)) >= 20

    scored = prepare(Cluster(), {"name": "targets", **shards.manifest["settled"]}, tmp_path)
    assert scored.rows == shards.rows | {"train": len(train) - 51}
    assert scored.manifest["splits"]["train"]["dropped"] == {"no label": 1}
