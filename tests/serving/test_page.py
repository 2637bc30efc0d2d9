"""The web page, in Chromium, on a desktop and on a phone."""

import pytest
from playwright.sync_api import expect

from support.browser import chromium, visited
from support.needs import needs
from support.reviews import LONG_SENTENCE, REVIEW, TYPED
from support.touchy import LABELS

pytestmark = [pytest.mark.slow, needs("chromium")]
SENTENCE = "The plot is dull, but the cast is very funny."
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True, "color_scheme": "dark"},
}
OUTSIDE = """all => all.filter(one => {
    const box = one.getBoundingClientRect();
    return box.left < 0 || box.right > document.documentElement.clientWidth || one.scrollWidth > one.clientWidth + 1;
}).length"""


@pytest.fixture
def server(page_server):
    return page_server


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(params=SCREENS)
def page(request, browser, server):
    with visited(server.url, request.node.name, browser, **SCREENS[request.param]) as opened:
        expect(opened.locator("h2")).to_contain_text("starter: ")
        yield opened
        assert opened.evaluate("document.documentElement.scrollWidth") == SCREENS[request.param]["viewport"]["width"]


def field(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def press(page, name):
    button = page.get_by_role("button", name=name).first
    button.tap() if page.viewport_size["width"] < 500 else button.click()


def ask(page, text, name="Text"):
    field(page, name).fill(text)
    press(page, "Show")


def test_a_review_is_shown_whole_with_what_decided_it(page, starter):
    (expected,) = starter.predict([REVIEW], explain=True)
    found = expected["explanation"]
    ask(page, REVIEW)
    expect(page.locator(".text")).to_have_text(REVIEW)
    assert page.locator(".text, .text span").evaluate_all(OUTSIDE) == 0
    expect(page.locator(".reasons bdi")).to_have_text([one["text"] for one in found["reasons"]])
    expect(page.locator(".turns li")).to_have_count(len(found["turns"]))
    expect(page.locator(".sentence")).to_have_count(len(found["sentences"]))
    colours = {word: page.locator(".text span", has_text=word).get_attribute("style") for word in ("tedious", "lovely")}
    assert None not in colours.values() and colours["tedious"] != colours["lovely"]


def test_every_word_of_a_long_sentences_tree_can_be_read(page, starter):
    ask(page, f"It is long. {LONG_SENTENCE}")
    press(page, "Tree of sentence 2")
    words = page.locator(".tree .word")
    expect(words).to_have_text(starter.tokenizer(LONG_SENTENCE)[0][::-1])
    expect(page.locator(".tree")).to_have_class("tree down")
    assert words.evaluate_all(OUTSIDE) == 0
    press(page, "funny: ")
    words.get_by_text("funny").click()
    expect(page.locator(".phrase")).to_have_text("funny")
    expect(page.locator(".detail")).to_be_in_viewport()


def test_a_tree_is_explored_by_keyboard(page, starter):
    (expected,) = starter.predict([SENTENCE])
    field(page, "Text").fill(SENTENCE)
    page.keyboard.press("Control+Enter")
    expect(page.locator(".text")).to_have_text(SENTENCE)
    page.get_by_role("button", name="But", exact=True).focus()
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.locator(".tree button")).to_have_count(len(expected["phrases"]))
    expect(page.locator(".detail li").nth(1)).to_have_text(f"negative{expected['probabilities']['negative']:.0%}")
    keys = ["Right", "Down", "Up", "Left"] if page.locator(".down").count() else ["Down", "Right", "Left", "Up"]
    for key, text in zip(keys, [SENTENCE[:-1], ".", SENTENCE[:-1], SENTENCE], strict=True):
        page.keyboard.press(f"Arrow{key}")
        expect(page.locator(".phrase")).to_have_text(text)


@pytest.mark.parametrize("model", ["starter", "touchy"])
def test_text_stays_as_typed(page, model):
    page.locator("[name=model]").select_option(model)
    ask(page, TYPED)
    expect(page.locator(".text")).to_contain_text("onerror")
    assert page.locator(".text").text_content() == TYPED
    if model == "starter":
        press(page, "Tree of sentence 1")
        expect(page.locator(".phrase")).to_have_text(TYPED.partition("\n")[0])
        assert {'"', "“", "👍🏽"} <= set(page.locator(".word").all_text_contents())
    else:
        expect(page.locator(".findings")).to_contain_text(LABELS[0])
    assert page.locator("main img, main video, main b").count() == 0


def test_an_embedder_ranks_texts_beside_the_other_models(page, server):
    page.locator("[name=model]").select_option("starter-embed")
    expect(page.locator("h2")).to_have_text(["starter-embed", "starter", "touchy"])
    expect(page.get_by_role("radio").or_(page.get_by_role("checkbox"))).to_have_count(0)
    press(page, "Word order")
    query, texts = field(page, "Query").input_value(), page.locator("[name=texts]").input_value().split("\n")
    cosines = [
        one["similarity"] for one in server.data("/v1/similarity", model="starter-embed", source=query, input=texts)
    ]
    ranked = [f"{text}{cosine:.3f}" for cosine, text in sorted(zip(cosines, texts, strict=True), reverse=True)]
    expect(page.locator("section").first.locator("li")).to_have_text(ranked)


def test_a_mistake_names_its_field_and_has_a_remedy(page):
    alert = page.get_by_role("alert")
    ask(page, "   ")
    expect(alert).to_have_text("Text has no words. Type some, or choose an example.")
    ask(page, long := "good film " * 2000)
    expect(alert).to_contain_text("Text is longer than 512 words and marks")
    press(page, "Read its start")
    expect(page.locator(".findings")).to_contain_text("read the first 512 tokens")
    assert page.locator(".text").text_content() == long
    page.get_by_role("radio", name="Rank texts").check()
    ask(page, f"good\n\n{long}", "Texts, one on each line")
    expect(page.locator("section").first.locator("li")).to_have_count(2)
    ask(page, "good\n\n\u200b", "Texts, one on each line")
    expect(alert.first).to_contain_text("Line 3 of Texts has no words")
    ask(page, " ", "Query")
    expect(alert).to_have_text("Query has no words. Type some, or choose an example.")


def test_two_texts_are_compared_and_a_bad_one_leaves_the_other(page, server):
    (cosine,) = server.data("/v1/similarity", source="The film is good.", input="The film is not good.")
    field(page, "Text").fill("The film is good.")
    page.get_by_role("checkbox").check()
    ask(page, "The film is not good.", "Second text")
    expect(page.locator(".cosine")).to_contain_text(f"{cosine['similarity']:.3f}")
    ask(page, "  ", "Second text")
    expect(page.get_by_role("alert")).to_contain_text("Second text has no words")
    expect(page.locator(".text")).to_have_text(["The film is good."])


def test_a_slow_answer_is_waited_for_and_a_late_one_is_not_shown(page):
    held = []
    page.route("**/v1/predict", lambda route: held.append(route))
    for count, text in enumerate(["An awful film.", "A lovely film."], 1):
        ask(page, text)
        expect(page.get_by_role("status")).to_have_text("Waiting for starter…")
        expect(page.locator("h2, .text")).to_have_count(0)
        while len(held) < count:
            page.wait_for_timeout(10)
    for route in held[::-1]:
        with page.expect_event("requestfinished"):
            route.continue_()
        expect(page.locator(".text")).to_have_text("A lovely film.")


@pytest.mark.parametrize("message", ["did not answer", "HTTP 502"])
def test_a_cut_network_or_a_proxys_page_can_be_tried_again(page, message):
    proxy = {"status": 502, "content_type": "text/html", "body": "<h1>502 Bad Gateway</h1>"}
    page.route("**/v1/predict", lambda route: route.fulfill(**proxy) if "502" in message else route.abort(), times=1)
    ask(page, SENTENCE)
    expect(page.get_by_role("alert")).to_contain_text(message)
    press(page, "Try again")
    expect(page.locator(".text")).to_have_text(SENTENCE)


def test_the_address_keeps_the_state(page):
    ask(page, text := "Good & cheap, #1 = 100%")
    page.locator("[name=model]").select_option("starter-embed")
    ask(page, "a query", "Query")
    page.reload()
    expect(field(page, "Query")).to_have_value("a query")
    expect(page.locator("h2").first).to_have_text("starter-embed")
    page.go_back()
    page.go_back()
    expect(page.locator(".text")).to_have_text(text)
    page.goto(page.url.partition("#")[0] + "#model=gone&mode=none&rival=gone&compare")
    expect(page.locator("h2")).to_contain_text(["starter: "] * 2)


def test_the_page_asks_for_the_key(browser, standalone_guarded):
    with visited(standalone_guarded.url, "key", browser) as page:
        expect(page.get_by_label("API key")).to_be_focused()
        page.keyboard.type("wrong\n")
        expect(page.get_by_role("alert")).to_contain_text("wrong")
        page.get_by_label("API key").fill("sesame")
        page.keyboard.press("Enter")
        expect(page.locator("h2")).to_contain_text("first: ")
        press(page, "Show")
        assert "sesame" not in page.url and "model=first" in page.url


def test_the_api_docs_need_no_other_host_and_their_example_gives_a_vector(browser, server, starter):
    with visited(f"{server.url}/docs", "docs", browser) as page:
        page.get_by_text("/v1/similarity").click()
        expect(page.get_by_text("The cosine between")).to_be_visible()
        route = page.locator(".opblock", has_text="/v1/embeddings").first
        route.get_by_text("/v1/embeddings").click()
        route.get_by_role("button", name="Try it out").click()
        with page.expect_response("**/v1/embeddings") as executed:
            route.get_by_role("button", name="Execute").click()
        assert len(executed.value.json()["data"][0]["embedding"]) == starter.size
