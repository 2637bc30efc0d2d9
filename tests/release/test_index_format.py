"""An index in version 1 of its format."""

from datetime import date

import pytest

from release.stored import HERE, unpack
from semcomp.search import Index


def test_an_index_is_searched_filtered_and_changed(tmp_path):
    index = Index(unpack(tmp_path, HERE / "index-1.tar.xz") / "index")

    def matched(query):
        return [hit["columns"]["id"] for hit in index.search(query) if hit["bm25"]]

    queries = {"kettles": [1], "C++": [2], "os.path.join": [2], "茶壶": [3], "ladder": [], "violins": [5]}
    assert {query: matched(query) for query in queries} == queries
    (hit,) = index.search("Kettles\nA good kettle is cleaned with vinegar.", where={"Last seen": "2024-05-01"})
    assert hit["cosine"] == pytest.approx(1, abs=0.01) and hit["columns"]["Last seen"] == date(2024, 5, 1)
    index.add({"id": 2, "text": "A new ladder.", "tags": ["tools"]})
    assert {query: matched(query) for query in queries} == queries | {"C++": [], "os.path.join": [], "ladder": [2]}
