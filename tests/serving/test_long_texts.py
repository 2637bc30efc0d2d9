"""A model that reads documents is served them whole, and they hold up no other request."""

import asyncio
import random
import threading

import httpx

from semcomp_serving.batching.replica import Replica
from semcomp_serving.config import Limits, ServerConfig
from semcomp_serving.http.handler import Handler
from semcomp_serving.http.routes import make_app
from support.documents import document
from support.servers import in_process, refusal


def test_short_requests_pass_a_document_which_is_read_to_its_end(documents_run):
    config = ServerConfig(models=[{"name": "only", "path": str(documents_run)}])
    replica, held = Replica(config.models[0], config.limits), threading.Event()
    text = document(random.Random(0), "refused", 25_000, 1)
    assert len(text) > config.limits.characters

    async def ask():
        app = make_app(Handler(config, {"only": replica}, None, "127.0.0.1"), scrape=None)
        client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
        began, loop = asyncio.Event(), asyncio.get_running_loop()

        reader = replica.loaded.for_documents
        predict = reader.predict_tokens

        def hold(*arguments, **options):
            loop.call_soon_threadsafe(began.set)
            assert held.wait(60)
            return predict(*arguments, **options)

        reader.predict_tokens = hold
        long = asyncio.create_task(client.post("/v1/predict", json={"input": text}))
        await asyncio.wait_for(began.wait(), 60)
        short = await client.post("/v1/predict", json={"input": ["We grant the request gladly."] * 100})
        assert not long.done() and (await client.get("/health")).status_code == 200
        held.set()
        return short.json()["data"][0], (await long).json()["data"][0]

    short, long = asyncio.run(ask())
    assert (short["label"], long["label"]) == ("granted", "refused") and len(long["tokens"]) > 25_000


def test_a_limit_on_characters_that_was_given_holds_for_documents(documents_run):
    assert Limits(characters=10, document_characters=20).document_characters == 20
    with in_process(documents_run, characters=6000) as post:
        assert "6,000 characters" in refusal(post("/v1/predict", input="word " * 2000), 400)["message"]
        answer = post("/v1/predict", input=["word " * 1000] * 10)
        assert answer.json()["usage"]["total_tokens"] == 10_000
