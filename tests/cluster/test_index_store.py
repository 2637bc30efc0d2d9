from pathlib import Path


def test_an_index_on_the_store_is_searched_changed_and_cleared_up(laptop):
    found = laptop.python(f"""
        import os, sys
        sys.path.append({str(Path(__file__).parents[1])!r})
        from semcomp.search import Index
        from support.indexes import build, ids, small_model
        rows = [dict(id=1, text="A kettle."), dict(id=2, text="A ladder.")]
        model = small_model(pathlib.Path("small-model"))
        folder = build("s3://semcomp/an index", rows, model)
        reader, files = Index(folder), len(sizes(folder))
        endpoint = os.environ.pop("AWS_ENDPOINT_URL").removeprefix("http://")
        writer = Index(f"{{folder}}?endpoint_override={{endpoint}}&scheme=http")
        writer.add(dict(id=3, text="A zorvak.")), writer.delete(1)
        os.environ["AWS_ENDPOINT_URL"] = "http://" + endpoint
        changed = sorted(ids(reader.search("zorvak")))
        build(folder, rows, model)
        [changed, ids(reader.search("kettle", where=dict(id=1))), len(sizes(folder)) - files]""")
    assert found == [[2, 3], [1], 0]
