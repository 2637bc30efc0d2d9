"""The threshold, and predictions that are not one label."""

import pytest
from playwright.sync_api import expect

from semcomp_serving.batching.batch import run_batch
from semcomp_serving.batching.work import Work
from semcomp_serving.config import Limits
from semcomp_serving.http.schemas import Prediction, Predictions
from support.browser import visited
from support.needs import needs
from support.servers import refusal
from support.shapes import Abstaining, Number, Several, shaped


def test_each_request_has_its_own_threshold(server, starter):
    label = starter.predict(["good film"])[0]["label"]
    bodies = [{"input": "good film", "threshold": threshold} for threshold in (1, 0.01, None)]
    answers = [Predictions(**response.json()) for response in server.at_once(bodies, "/v1/predict")]
    assert [answer.data[0].label for answer in answers] == [None, label, label]
    for wrong in (1.5, "0.5", True):
        assert refusal(server.post("/v1/predict", input="good", threshold=wrong), 400)["param"] == "threshold"


@pytest.mark.parametrize(("task", "key", "value"), [(Several, "labels", ["bad"]), (Number, "score", -0.5)])
def test_other_shapes_are_answered_as_documented(task, key, value):
    works = [Work("labels", ["bad"]), Work("labels", ["bad"], threshold=0.2)]
    plain, lowered = run_batch(shaped(task), "", works, Limits()).outcomes
    assert getattr(Prediction(index=0, **plain.values[0]), key) == value
    if task is Several:
        assert lowered.values[0]["labels"] == ["bad", "good"]
    else:
        assert (lowered.status, lowered.code) == (400, "unsupported_model")


@needs("chromium")
@pytest.mark.slow
def test_the_page_shows_each_shape(standalone_server):
    cases = [
        (Several, "bad good", "good 88%, bad 75%"),
        (Several, "film", "no labels"),
        (Number, "a b c", "-1.5"),
        (Abstaining, "good", "abstained"),
    ]
    answers = {text: {"data": shaped(task).predict([text], explain=True)} for task, text, _ in cases}
    with visited(standalone_server.url, "shapes") as page:
        expect(page.locator("h2")).to_have_count(1)
        page.route("**/v1/predict", lambda route: route.fulfill(json=answers[route.request.post_data_json["input"]]))
        for _, text, verdict in cases:
            page.get_by_role("textbox", name="Text", exact=True).fill(text)
            page.keyboard.press("Control+Enter")
            expect(page.locator("h2")).to_have_text(f"starter: {verdict}")
        page.unroute("**/v1/predict")
        page.get_by_role("textbox", name="Text", exact=True).fill("Это самый плохой фильм")
        page.keyboard.press("Control+Enter")
        expect(page.get_by_text("No label, for the text is largely in the Cyrillic script")).to_be_visible()
        expect(page.locator("h2, .chances")).to_have_text(["starter: abstained"])
