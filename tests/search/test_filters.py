"""The user's columns in an index, and filters on them."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from semcomp import UserError
from semcomp.search import Index
from support.indexes import build, ids, small_model

ODD = ["it's", "a\\'b", "x''y", "' OR '1'='1", '"; DROP TABLE t; --', "back\\", "100%_", "nul\0", "`é`\n", ""]
NAMES = ["Last Name", "last name", "a.b", "it's `x`", "vector", "key", "_rowid", "_score", "page", "名前", ""]
COLUMNS = {
    "id": [1, 2, 3, 4],
    "text": ["Clean the kettle.", "Mend the kettle.", "Sell the kettle.", "Paint the ladder."],
    "lang": pa.array(["en", "de", None, "en"]).dictionary_encode(),
    "year": pa.array([2019, 2020, 2021, None], pa.int16()),
    "big": pa.array([2**64 - 1, 2**64 - 2, 0, 1], pa.uint64()),
    "weight": pa.array([0.1, 2.5, None, -1e-7], pa.float32()),
    "price": [Decimal("1.10"), Decimal("2.25"), None, Decimal("3.00")],
    "open": [True, False, None, True],
    "day": [date(2024, 5, 1), date(2024, 5, 2), date(1960, 1, 1), None],
    "at": pa.array([datetime(2024, 5, 1, hour, tzinfo=UTC) for hour in (8, 10, 21, 23)], pa.timestamp("ns", "+02:00")),
    "hour": [time(9), time(17, 30), None, None],
    "tags": [["a", "it's"], ["b"], [], None],
    "sizes": pa.array([[1, 2], [3], [2], None], pa.large_list(pa.int32())),
    "days": [[date(2024, 5, 1)], [], None, [date(2024, 5, 2)]],
    "owner": [{"first name": "x"}, None, None, None],
    "cell": ["25", "100.0", "TRUE", "2024-05-01"],
    "nothing": pa.nulls(4),
} | {name: [f"{name}{row}" for row in range(4)] for name in NAMES}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("columns")
    return Index(build(folder / "odd %20 #name?", pa.table(COLUMNS), small_model(folder)))


def test_columns_come_back_with_their_names_and_types(index):
    found = sorted((hit["columns"] for hit in index.search("kettle")), key=lambda columns: columns["id"])
    assert found == pa.table(COLUMNS).to_pylist()
    for name in NAMES:
        assert ids(index.search("kettle", where={name: f"{name}2"})) == [3]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({}, [1, 2, 3, 4]),
        ({"lang": "en", "year": 2019}, [1]),
        ({"lang": ["de", None]}, [2, 3]),
        ({"lang": []}, []),
        ({"lang": {"ne": "en"}}, [2, 3]),
        ({"lang": {"$nin": ["en", None]}}, [2]),
        ({"year": {"gte": np.int64(2020), "lt": "2021"}}, [2]),
        ({"year": {"gt": 2019.5, "lte": 10**12}}, [2, 3]),
        ({"id": np.array([2, 4])}, [2, 4]),
        ({"big": 2**64 - 2}, [2]),
        ({"weight": [0.1, -1e-7]}, [1, 4]),
        ({"price": [1.1, 3]}, [1, 4]),
        ({"open": "false"}, [2]),
        ({"day": {"lte": "2024-05-01"}}, [1, 3]),
        ({"day": date(2024, 5, 2)}, [2]),
        ({"at": {"gte": date(2024, 5, 2)}}, [4]),
        ({"at": ["2024-05-01T08:00:00Z", datetime(2024, 5, 1, 12)]}, [1, 2]),
        ({"hour": {"gt": "12:00"}}, [2]),
        ({"tags": "it's"}, [1]),
        ({"tags": {"ne": "a"}}, [2, 3, 4]),
        ({"sizes": [1, 3]}, [1, 2]),
        ({"days": "2024-05-02"}, [4]),
        ({"owner": {"ne": None}}, [1]),
        ({"cell": [100, True, date(2024, 5, 1)]}, [2, 3, 4]),
        ({"cell": "100"}, []),
        ({"cell": {"gte": "100"}}, [2]),
        ({"cell": {"ne": 25}}, [2, 3, 4]),
        ({"cell": {"gte": date(2024, 1, 1), "lt": "2024-06"}}, [4]),
        ({"nothing": "x"}, []),
        ({"text": {"prefix": "Mend"}, "heading": None}, [2]),
    ],
    ids=str,
)
def test_a_filter_keeps_the_rows_that_meet_it(index, where, expected):
    assert sorted(ids(index.search("kettle", where=where))) == expected


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"yeer": 1}, "no column 'yeer'; did you mean 'year'"),
        ({"year": "last"}, "'year' holds int16.*'last'"),
        ({"year": True}, "'year' holds int16"),
        ({"weight": float("nan")}, "'weight' holds float"),
        ({"lang": b"en"}, "'lang' holds string"),
        ({"day": "1 May"}, "'day' holds date32"),
        ({"year": {"over": 1}}, "'year'.*'over'"),
        ({"year": {"gt": None}}, "'year'.*None"),
        ({"tags": {"gt": "a"}}, "'tags'.*no gt"),
        ({"owner": "x"}, "'owner' holds struct"),
        ("year > 1", "where cannot be"),
    ],
    ids=str,
)
def test_a_wrong_filter_is_named(index, where, message):
    with pytest.raises(UserError, match=message):
        index.search("kettle", where=where)


def test_values_stay_values_and_are_filtered_before_the_top_is_cut(tmp_path):
    rows = [{"id": value or "blank", "text": "Paint the ladder.", "one": value, "all": [value]} for value in ODD]
    rows += [{"id": str(number), "text": "A good kettle."} for number in range(300)]
    index = Index(build(tmp_path / "index", rows, small_model(tmp_path)))
    for value in ODD:
        assert ids(index.search("good kettle", top=2, where={"one": value, "all": value})) == [value or "blank"]
    assert ids(index.search("kettle", where={"one": {"prefix": "100%"}})) == ["100%_"]
    assert not index.search("kettle", where={"one": {"prefix": "_"}})
    assert index.delete(ODD) == len(ODD) - 1
    assert index.manifest.documents == 301
