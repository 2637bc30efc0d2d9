"""A served index. Both models of a `guarded` server are indexes, so on Ray one is in the gateway and one is apart."""

import asyncio
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace

import httpx
import pyarrow as pa
import pytest
import requests
from jsonschema import validate

from semcomp.errors import Unavailable, UserError
from semcomp.search import Index
from semcomp.search.highlights import highlighted
from semcomp.search.stored.draft import Draft
from semcomp_serving.batching.index_replica import SEARCHES_PER_REPLICA, open_replica
from semcomp_serving.config import ServerConfig
from semcomp_serving.http.handler import Handler
from semcomp_serving.http.routes import make_app
from support.indexes import build, ids, small_model
from support.needs import eventually, free_port
from support.servers import DOCUMENTS, refusal
from support.transformer import save_cross_encoder


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    build(folder / "index", DOCUMENTS, small_model(folder))
    return folder


@pytest.fixture
def index(built, tmp_path):
    return shutil.copytree(built / "index", tmp_path / "index")


@contextmanager
def served(limits=None, **paths):
    """The application on a thread of this process, following its folders."""
    models = [{"name": name, "path": str(path), "watch_seconds": 0.05} for name, path in paths.items()]
    config = ServerConfig(models=[model | {"queue_requests": 2} for model in models], limits=limits or {})
    replicas, loop = {one.name: open_replica(one, config.limits) for one in config.models}, asyncio.new_event_loop()
    (thread := threading.Thread(target=loop.run_forever)).start()

    def run(call):
        return asyncio.run_coroutine_threadsafe(call, loop).result()

    async def connected():
        app = make_app(Handler(config, replicas, None, "127.0.0.1"), scrape=None)
        watching.extend(asyncio.create_task(replica.watch()) for replica in replicas.values())
        return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")

    async def stopped():
        for task in watching:
            task.cancel()
        await loop.shutdown_default_executor()

    watching = []
    client = run(connected())
    try:
        yield SimpleNamespace(
            get=lambda route: run(client.get(route)),
            post=lambda route, **body: run(client.post(route, json=body)),
            search=lambda query="film", **body: run(client.post("/v1/search", json={"query": query, **body})),
        )
    finally:
        run(stopped())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def hits(response):
    assert response.status_code == 200, response.text
    return response.json()["data"]


@pytest.mark.parametrize("name", ["first", "touchy"])
def test_it_is_guarded_counted_and_documented_and_follows_the_index(guarded, name):
    def found(**body):
        return guarded.data("/v1/search", index=name, **body)

    before = guarded.total("requests_total", model=name, route="/v1/search", status="200")
    answer = guarded.post("/v1/search", index=name, query="kettle", where={"year": {"gte": 2021}}).json()
    assert ids(answer["data"]) == ["kettle", "film"] and answer["index"] == name
    assert guarded.total("requests_total", model=name, route="/v1/search", status="200") == before + 1
    refusal(requests.post(f"{guarded.url}/v1/search", json={"query": "kettle"}, timeout=100), 401)
    assert refusal(guarded.post("/v1/search", index=name, query="a", where={"yaer": 1}), 400)["param"] == "where"
    assert all("rerank" in hit for hit in found(query="good film", rerank="touchy"))

    document = guarded.get("/openapi.json").json()
    route = document["paths"]["/v1/search"]["post"]
    validate(answer, route["responses"]["200"]["content"]["application/json"]["schema"] | document)
    assert guarded.post("/v1/search", **route["requestBody"]["content"]["application/json"]["example"]).ok

    assert name in ids(found(query="zither"))
    # `Index` would open the model, whose plug-in this process lacks.
    (draft := Draft.update(guarded.folder / "index")).delete([name])
    version = draft.publish().version
    eventually(lambda: name not in ids(found(query="zither")))
    facts = guarded.get(f"/v1/models/{name}").json()
    assert facts["index"]["version"] == version and "search" in facts["abilities"]


def test_it_gives_the_librarys_hits(built):
    with served(model=built / "model", docs=built / "index") as server:
        for options in ({}, {"top": 2}, {"where": {"id": ["film", "violin"]}}, {"bm25": False}):
            expected = Index(built / "index").search("repair a violin", **options)
            assert hits(server.search("repair a violin", **options)) == expected != []
        first, *others = (hit["relevance"] for hit in hits(server.search("repair a violin")))
        assert ids(hits(server.search("repair a violin", min_relevance=(first + max(others)) / 2))) == ["violin"]
        assert hits(server.search(where={"id": "absent"}, rerank="model")) == []
        vectors = [hits(server.post("/v1/embeddings", model=name, input="good")) for name in ("model", "docs")]
        assert vectors[0] == vectors[1]


def test_it_highlights_the_matching_words_if_asked(built):
    with served(docs=built / "index") as server:
        (hit,) = hits(server.search("Repairing violins", where={"id": "violin"}, highlight=True, rerank="docs"))
    assert hit["highlights"] == [{"text": "repair", "start": 3, "stop": 9}, {"text": "violin", "start": 12, "stop": 18}]


@pytest.mark.parametrize(
    ("language", "query", "passage", "marked"),
    [
        ("en", "How do I reset my router?", "👍🏽 How I do it: resetting my Router’s.", ["resetting", "Router’s"]),
        ("en", "how", "How it works", ["How"]),
        ("en", "cafe kettel", "The café's kettles", ["café's", "kettles"]),
        ("de", "Häuser", "Das Haus ist alt", ["Haus"]),
        ("uk", "університет", "Біля університету є парк", ["університету"]),
        ("zh", "路由器 WiFi", "请重启路由器的WiFi和道路", ["路由器", "WiFi"]),
        ("ko", "서울", "나는 서울에서 산다", ["서울"]),
    ],
)
def test_highlights_are_the_words_that_keyword_search_matches(language, query, passage, marked):
    corrected = {"kettel": "kettle"} if "kettel" in query else {}
    (hit,) = highlighted(query, [{"passage": passage, "corrected": corrected}], {language: 1.0})
    assert [passage[one["start"] : one["stop"]] for one in hit["highlights"]] == marked


def test_it_names_what_it_refuses(built):
    mistakes = [
        ({"query": " "}, 400, "query", "blank"),
        ({"query": "\u200b"}, 400, "query", "nothing"),
        ({"query": "a " * 5000}, 400, "query", "8,192"),
        ({"top": 0}, 400, "top", "1"),
        ({"top": 2049}, 413, "top", "2,048"),
        ({"min_relevance": 50}, 400, "min_relevance", "1"),
        ({"where": "year > 2020"}, 400, "where", "object"),
        ({"where": {"yaer": 2020}}, 400, "where", "'yaer'"),
        ({"where": {"year": "soon"}}, 400, "where", "'year'"),
        ({"where": {"year": {"over": 2020}}}, 400, "where", "'over'"),
        ({"filter": {"year": 2020}}, 400, "filter", "use where"),
        ({"index": "model"}, 404, "index", "one of docs"),
        ({"rerank": "absent"}, 404, "rerank", "'absent'"),
    ]
    with served(docs=built / "index", model=built / "model") as server:
        for body, status, param, words in mistakes:
            error = refusal(server.search(**body), status)
            assert error["param"] == param and words in error["message"]
        assert hits(server.search("a " * 5000, truncate=True))
    with served(model=built / "model") as server:
        assert "No index" in refusal(server.search(), 404)["message"]
        assert "/v1/search" not in server.get("/openapi.json").json()["paths"]


def test_columns_of_any_type_come_out_as_json(built, tmp_path):
    columns = {
        "day": (date(2024, 5, 1), "2024-05-01"),
        "moment": (datetime(2024, 5, 1, 12, tzinfo=UTC), "2024-05-01T12:00:00+00:00"),
        "fine": (pa.scalar(1, pa.timestamp("ns")), "1970-01-01T00:00:00.000000001"),
        "took": (timedelta(minutes=1.5), 90),
        "price": (Decimal("1.25"), 1.25),
        "raw": (b"\xff\xfe", "//4="),
        "sizes": ([1.5, float("nan"), float("inf")], [1.5, None, None]),
        "nested": ({"on": [date(2020, 1, 2)]}, {"on": ["2020-01-02"]}),
    }
    rows = pa.table({"id": [1], "text": ["film"]} | {name: [value] for name, (value, _) in columns.items()})
    with served(docs=build(tmp_path / "index", rows, built / "model")) as server:
        (hit,) = hits(server.search(where={"day": "2024-05-01"}))
    assert hit["columns"] == {"id": 1, "text": "film"} | {name: shown for name, (_, shown) in columns.items()}


@pytest.mark.slow
def test_slow_searches_stall_nothing_else_and_fill_a_queue_of_their_own(built, monkeypatch):
    search, begun, released = Index.search, [], threading.Event()

    def slow(index, query, *given, **options):
        if query == "slow":
            begun.append(query)
            released.wait(30)
        return search(index, query, *given, **options)

    monkeypatch.setattr(Index, "search", slow)
    with served({"seconds": 5}, docs=built / "index") as server, ThreadPoolExecutor(8) as pool:
        held = []
        for _ in range(SEARCHES_PER_REPLICA):
            assert hits(server.search())
            held.append(pool.submit(server.search, "slow"))
            eventually(lambda: len(begun) == len(held))
        held += [pool.submit(server.search, "slow") for _ in range(3)]
        eventually(lambda: any(one.done() for one in held))
        assert hits(server.post("/v1/embeddings", input="good")) and server.get("/health").status_code == 200
        statuses = sorted(one.result().status_code for one in held)
        released.set()
        assert statuses == [429] + [503] * (SEARCHES_PER_REPLICA + 2) and hits(server.search())
    assert len(begun) == SEARCHES_PER_REPLICA


@pytest.mark.slow
def test_no_request_fails_while_it_changes_or_learns_again(index, tmp_path):
    answers, stop = [], threading.Event()

    def ask():
        while not stop.wait(0.03):
            answers.append((server.search("zither"), server.post("/v1/embeddings", input="good")))

    with served(docs=index) as server, ThreadPoolExecutor() as pool:
        asking = pool.submit(ask)
        try:
            eventually(lambda: answers)
            Index(index).add([{"id": "zither", "text": "Tune a zither."}])
            eventually(lambda: answers[-1][0].json().get("version") == 2)
            build(index, [{"id": "harp", "text": "Tune a harp."}], small_model(tmp_path, seed=1))
            eventually(lambda: hits(answers[-1][1]) != hits(answers[0][1]))
            eventually(lambda: answers[-1][0].json().get("version") == 3)
        finally:
            stop.set()
        asking.result()
    assert {response.status_code for pair in answers for response in pair} == {200}
    old = {row["id"] for row in DOCUMENTS}
    seen = {(found.json()["version"], frozenset(ids(hits(found)))) for found, _ in answers}
    assert seen == {(1, frozenset(old)), (2, frozenset({*old, "zither"})), (3, frozenset({"harp"}))}


@pytest.mark.slow
@pytest.mark.parametrize("left_out", ["models", "data", "the manifest's end"])
def test_the_last_good_version_goes_on_beside_a_partial_copy(index, tmp_path, caplog, left_out):
    newer = shutil.copytree(index, tmp_path / "newer")
    build(newer, [{"id": "harp", "text": "Tune a harp."}], small_model(tmp_path, seed=1))
    with served(docs=index) as server:
        before = hits(server.search())
        shutil.copytree(newer, index, dirs_exist_ok=True, ignore=shutil.ignore_patterns(left_out, "index.json"))
        (index / "index.json").write_text((newer / "index.json").read_text()[: -20 if " " in left_out else None])
        eventually(lambda: "Still serving version 1 of docs" in caplog.text)
        assert hits(server.search()) == before and server.get("/health").status_code == 200
        shutil.copytree(newer, index, dirs_exist_ok=True)
        eventually(lambda: ids(hits(server.search())) == ["harp"])


@pytest.mark.slow
def test_it_follows_a_link_and_is_not_ready_once_the_index_has_gone(built, index, tmp_path):
    (link := tmp_path / "link").symlink_to(index)
    other = build(tmp_path / "other", [{"id": "harp", "text": "Tune a harp."}], built / "model")
    with served(docs=link) as server:
        (tmp_path / "next").symlink_to(other)
        (tmp_path / "next").replace(link)
        eventually(lambda: ids(hits(server.search())) == ["harp"])
        shutil.rmtree(other)
        assert str(tmp_path) not in refusal(server.search(), 503)["message"]
        refusal(server.get("/health"), 503)


def test_an_index_that_is_not_finished_is_called_so(cli, index):
    (index / "index.json").unlink()
    assert "not finished" in cli.refusal("serve", index, "--standalone", "--port=0")


@pytest.mark.slow
def test_a_served_cross_encoder_reranks_as_the_library_does(built, tmp_path):
    save_cross_encoder(tmp_path)
    expected = Index(built / "index").search("a good film", 2, rerank=tmp_path)
    with served(docs=built / "index", judge=tmp_path) as server:
        found = hits(server.search("a good film", top=2, rerank="judge"))
    assert ids(found) == ids(expected)
    for name in ("rerank", "relevance"):
        assert [hit[name] for hit in found] == pytest.approx([hit[name] for hit in expected], abs=1e-5)


@pytest.mark.parametrize("place", ["local", "served"])
def test_the_langchain_retriever(built, standalone_guarded, monkeypatch, place):
    from langsmith import tracing_context

    from semcomp.integrations.langchain import SemcompRetriever

    monkeypatch.setenv("SEMCOMP_API_KEY", "sesame")
    given = {"index": built / "index"} if place == "local" else {"url": standalone_guarded.url}
    retriever = SemcompRetriever(**given, k=2, where={"year": {"gte": 2021}})
    with tracing_context(enabled=False):
        first, second = retriever.invoke("clean a kettle")
        assert first.page_content == DOCUMENTS[1]["text"] and second.metadata["id"] == "film"
        assert first.metadata["year"] == 2022 and first.metadata["relevance"] > second.metadata["relevance"]
        assert retriever.invoke("clean a kettle", min_relevance=first.metadata["relevance"]) == [first]
        assert asyncio.run(retriever.ainvoke("clean a kettle")) == [first, second]
        (found,) = asyncio.run(retriever.ainvoke("violin", k=1, where={"id": {"violin", "film"}}))
        assert found.metadata["id"] == "violin"
        for options, words in (({"where": {"yaer": 1}}, "did you mean 'year'"), ({"filter": {}}, "no option")):
            with pytest.raises(UserError, match=words):
                retriever.invoke("violin", **options)
        if place == "served":
            with pytest.raises(UserError, match="API key"):
                SemcompRetriever(**given, api_key="wrong").invoke("violin")
            with pytest.raises(Unavailable, match="did not answer"):
                SemcompRetriever(url=f"http://127.0.0.1:{free_port()}").invoke("violin")
