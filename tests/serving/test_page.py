"""The web page, in Chromium, on a desktop and on a phone."""

import json
import re
from urllib.parse import urlencode

import numpy as np
import pytest
from playwright.sync_api import expect

from support.browser import chromium, visited
from support.model_kinds import INTENTS, PASSAGES, PRIVATE, save_kinds
from support.needs import needs
from support.reviews import LONG_SENTENCE, REVIEW, TYPED
from support.servers import Server
from support.tickets import ROW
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
BROKEN_WORDS = """all => all.flatMap(one => {
    const texts = document.createTreeWalker(one, NodeFilter.SHOW_TEXT), range = new Range(), broken = [];
    while (texts.nextNode())
        for (const {0: word, index} of texts.currentNode.data.matchAll(/[a-z]+/g)) {
            range.setStart(texts.currentNode, index);
            range.setEnd(texts.currentNode, index + word.length);
            if (range.getClientRects().length > 1) broken.push(word);
        }
    return broken;
})"""
on_a_desktop = pytest.mark.parametrize("screen", ["desktop"], indirect=True)


@pytest.fixture(scope="module")
def server(cluster, tmp_path_factory):
    """The page is the same on Ray."""
    folder = tmp_path_factory.mktemp("page")
    models = [f"{name}={path}" for name, path in save_kinds(cluster, folder).items()]
    with Server(folder, *models, "--standalone", key="sesame") as started:
        yield started


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(params=SCREENS)
def screen(request, server):
    """The browser sends the server's key for the page."""
    return SCREENS[request.param] | {"extra_http_headers": server.headers}


@pytest.fixture
def page(request, browser, server, screen):
    with visited(server.url, request.node.name, browser, **screen) as opened:
        expect(opened.locator("h2")).to_contain_text("starter: ")
        yield opened
        assert_fits(opened)


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def choose(page, model):
    assert_fits(page)
    page.locator("[name=model]").select_option(model)
    expect(page.get_by_role("status")).to_have_count(0)


def follow(page, **values):
    page.goto(f"{page.url.partition('#')[0]}#{urlencode(values)}")


def percent(share):
    return f"{int(100 * share + 0.5)}%"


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
    whole = sum(expected["probabilities"][label] for label in found["about"])
    reasons = [one for one in found["reasons"] if one["effect"] >= 0.01]
    falls = [f"{one['text']} {percent(whole)} → {percent(whole - one['effect'])}" for one in reasons]
    expect(page.locator(".reasons li")).to_have_text(falls)
    expect(page.locator(".reasons .hint")).to_contain_text("The chance of very negative or negative, with the phrase")
    expect(page.locator(".turns li")).to_have_count(len(found["turns"]))
    expect(page.locator(".sentence")).to_have_count(len(found["sentences"]))
    colours = {word: page.locator(".text span", has_text=word).get_attribute("style") for word in ("tedious", "lovely")}
    assert None not in colours.values() and colours["tedious"] != colours["lovely"]


@on_a_desktop
def test_reasons_are_whole_words_or_there_is_no_one_phrase(page):
    ask(page, "I didn't like it.")
    expect(page.locator(".reasons li").first).to_contain_text("didn't")
    ask(page, "A dull, awful film. It is a boring mess. The acting is terrible. It is stupid, ugly and bad. A waste.")
    expect(page.locator(".reasons")).to_contain_text("No one phrase.")
    expect(page.locator(".reasons li, .text .reason")).to_have_count(0)


def test_a_tree_opens_in_view_and_each_phrase_has_its_label(page, starter):
    (expected,) = starter.predict([LONG_SENTENCE])
    ask(page, f"{LONG_SENTENCE} {REVIEW}")
    press(page, "Tree of sentence 1:")
    expect(page.locator(".tree button").first).to_be_in_viewport(ratio=1)
    expect(page.locator(".word .words")).to_have_text(expected["tokens"])
    labels = page.locator(".tree .says").filter(visible=True)
    expect(labels).to_have_text([re.compile(r"^[a-z ]+ \d+%$")] * len(expected["phrases"]))
    assert page.locator(".tree button").evaluate_all(OUTSIDE) == 0
    assert page.locator(".tree").evaluate_all(BROKEN_WORDS) == []
    press(page, "Close")
    expect(page.get_by_role("button", name="Tree of sentence 1:")).to_be_in_viewport()
    press(page, "Tree of sentence 2:")
    expect(page.locator(".tree button").first).to_be_in_viewport(ratio=1)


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
    keys = ["Right", "Down", "Up", "Left"] if page.locator(".outline").count() else ["Down", "Right", "Left", "Up"]
    for key, text in zip(keys, [SENTENCE[:-1], ".", SENTENCE[:-1], SENTENCE], strict=True):
        page.keyboard.press(f"Arrow{key}")
        expect(page.locator(":focus .words")).to_have_text(text)


def test_text_stays_as_typed(page):
    ask(page, TYPED)
    expect(page.locator(".text")).to_contain_text("onerror")
    assert page.locator(".text").text_content() == TYPED
    press(page, "Tree of sentence 1")
    expect(page.locator(".phrase")).to_have_text(TYPED.partition("\n")[0])
    assert {'"', "“", "👍🏽"} <= set(page.locator(".word .words").all_text_contents())
    assert page.locator("main img, main video").count() == 0
    choose(page, "touchy")
    assert page.locator(".text").text_content() == TYPED
    for place in (".findings", "#purpose"):
        expect(page.locator(place)).to_contain_text(LABELS[0])
    assert page.locator("main img, main video, main b").count() == 0


def test_an_intent_model_has_examples_from_its_labels_and_whole_names(page, server):
    choose(page, "intents")
    intent = field(page, "Text").input_value().lower().replace(" ", "_")
    assert intent in INTENTS
    expect(page.locator("h2")).to_contain_text(f"intents: {intent} ")
    expect(page.locator(".example")).to_have_count(3)
    assert PRIVATE not in page.content() + server.get("/v1/models").text
    ask(page, "My balance wasn't updated after the cheque deposit. I didn't get the cash.")
    expect(page.locator(".chances bdi").first).to_have_text(INTENTS[0])
    assert page.locator("main").evaluate_all(BROKEN_WORDS) == []
    assert not {"didn", "wasn", "t"} & set(page.locator(".reasons q").all_inner_texts())


def test_several_labels_and_a_number(page, server):
    choose(page, "topics")
    expect(page.locator("#purpose")).to_have_text("Gives a text any of its labels: billing, delivery, password.")
    ask(page, "The parcel is late, and my invoice is wrong.")
    expect(page.locator("h2")).to_have_text(re.compile(r"topics: (billing|delivery) \d+%, (billing|delivery) \d+%$"))
    assert_fits(page)
    follow(page, model="prices", text="")
    expect(page.locator("#results")).to_have_text("Type something above, and press Show.")
    expect(page.locator(".example")).to_have_count(0)
    (expected,) = server.data("/v1/predict", model="prices", input=(text := "We want a huge house."))
    ask(page, text)
    expect(page.locator("h2")).to_have_text(f"prices: {expected['score']:.4g}")
    expect(page.locator(".reasons")).to_contain_text(f"{expected['score']:.4g} → ")


def test_a_row_has_a_field_for_each_column(page):
    choose(page, "tickets")
    expect(page.get_by_role("textbox")).to_have_count(len(ROW))
    for name, cell in ROW.items():
        field(page, name).fill(str(cell))
    ask(page, "enterprise", "plan")
    expect(page.locator("h2")).to_contain_text("tickets: urgent")
    expect(page.locator(".by-column li").first).to_contain_text("plan")
    ask(page, "free", "plan")
    page.reload()
    expect(page.locator("h2")).to_contain_text("tickets: billing")
    expect(page.locator(".reasons li").first).to_contain_text(re.compile("invoice.* in title"))
    assert page.locator(".column").evaluate_all("all => all.map(one => one.dataset.name)") == ["title", "body"]


def test_a_parse_a_relation_and_known_phrases(page, server):
    choose(page, "relations")
    expect(page.get_by_text("e1: flat; e2: kitchen")).to_be_visible()
    choose(page, "phrases")
    (expected,) = server.data("/v1/predict", model="phrases", input=(text := "The film is not very good <b>"))
    ask(page, text)
    expect(page.locator(".known bdi")).to_have_text(known := [one["text"] for one in expected["known"]])
    press(page, "Tree of sentence 1")
    assert page.get_by_role("button", name="known whole").count() == len(known) > 0
    choose(page, "parser")
    ask(page, "It saw the dull film.")
    expect(page.locator("h2")).to_have_text("parser: S")
    page.get_by_role("button", name="the dull film: NP", exact=True).click()
    expect(page.locator(".detail p")).to_have_text(["the dull film", "NP"])


def test_a_pair_is_graded_or_labelled_with_its_attention(page, server):
    pair = ["The film is not good.", "<x>dull</x> film"]
    (graded,), (aligned,) = (server.data("/v1/predict", model=name, input=[pair]) for name in ("graded", "esim"))
    choose(page, "graded")
    field(page, "First text").fill(pair[0])
    ask(page, pair[1], "Second text")
    expect(page.locator(".text")).to_have_text(pair)
    expect(page.locator("h2")).to_have_text(f"graded: a score of {graded['score']:.2f}")
    choose(page, "esim")
    expect(field(page, "Premise")).to_have_value(pair[0])
    expect(page.get_by_role("columnheader")).to_have_text(aligned["tokens"])
    expect(page.get_by_role("rowheader")).to_have_text(aligned["second_tokens"])
    shown = [int(cell) for cell in page.locator(".alignment td:not(:empty)").all_inner_texts()]
    np.testing.assert_allclose(shown, 100 * np.ravel(aligned["alignment"]), atol=0.51)
    expect(page.locator("h2")).to_contain_text(aligned["label"])


def test_a_matcher_aligns_two_texts_and_marks_the_words_that_differ(page, server):
    pair = ["👍🏽 Anna paid <b>Tom</b> $50 on Monday.", "On Monday, Anna didn't pay <b>Tom</b> $60."]
    (expected,) = server.data("/v1/predict", model="starter-match", input=[pair])
    choose(page, "starter-match")
    field(page, "First text").fill(pair[0])
    ask(page, pair[1], "Second text")
    expect(page.locator(".text")).to_have_text(pair)
    expect(page.locator("h2")).to_have_text(f"starter-match: a score of {expected['score']:.2f}")
    marks = set(page.locator(".text mark").all_inner_texts())
    assert {"didn't", "60"} <= marks and "Monday" not in marks and not page.locator("main b").count()
    columns = [one.split() for one in page.locator(".aligned li").all_inner_texts()]
    assert all(one in columns for one in (["on", "On"], ["Monday", "Monday"], ["Tom", "Tom"], ["paid", "pay"]))


def test_an_index_is_searched_with_filters_and_its_matches_are_marked(page, server):
    choose(page, "docs")
    expect(page.locator("#purpose")).to_contain_text(f"It has {len(PASSAGES)} documents.")
    expect(page.locator(".example, .hits")).to_have_count(0)
    ask(page, "how to descale", "Search for")
    expect(page.locator(".hits li").first.locator("mark")).to_have_text("descale")
    press(page, "Whole passage")
    expect(page.locator(".passage").first).to_have_text(PASSAGES[-1]["text"])

    for test, value in (("is at least", "2020"), ("is at most", "soon")):
        press(page, "Add a filter")
        page.get_by_label("Column").last.select_option("year")
        page.get_by_label("Test").last.select_option(label=test)
        page.get_by_label("Value").last.fill(value)
    ask(page, query := "clean a kettle", "Search for")
    expect(page.get_by_role("alert")).to_contain_text("A filter: The column 'year'")
    page.get_by_label("Value").last.fill("2022")
    press(page, "Show")
    page.reload()
    hits = server.data("/v1/search", query=query, where={"year": {"gte": 2020, "lte": 2022}})
    expect(page.locator(".passage")).to_have_text([hit["passage"] for hit in hits])
    assert sorted(page.locator("mark").all_inner_texts()) == ["Clean", "Cleaning", "kettle", "kettles"]
    assert len(hits) == 2 and not page.locator("main img, main b").count()
    press(page, "Remove")
    expect(page.locator(".passage")).to_have_count(3)


@on_a_desktop
def test_a_links_filter_is_never_dropped(page):
    for filters, message in (([["gone", "in", "1"]], "'gone'"), ([["year", "gte", "1"]] * 2, "Two filters")):
        follow(page, model="docs", search="kettle", filters=json.dumps(filters))
        expect(page.get_by_role("alert")).to_contain_text(message)


def test_the_user_picks_the_models_that_rank(page, server):
    choose(page, "starter-embed")
    press(page, "Word order")
    query, texts = field(page, "Query").input_value(), page.locator("[name=texts]").input_value().split("\n")
    cosines = [
        one["similarity"] for one in server.data("/v1/similarity", model="starter-embed", source=query, input=texts)
    ]
    ranked = [f"{text}{cosine:.3f}" for cosine, text in sorted(zip(cosines, texts, strict=True), reverse=True)]
    expect(page.locator(".ranking li")).to_have_text(ranked)
    page.get_by_text("Rank by other models too").click()
    for name in ("starter Rates a text's sentiment.", "starter-match Scores how nearly two texts mean the same"):
        page.get_by_role("checkbox", name=name).check()
    expect(page.locator("h2")).to_have_text(["starter-embed", "starter", "starter-match"])
    expect(page.locator(".ranking li")).to_have_count(9)
    expect(page.locator("section").nth(1)).to_contain_text("starter rates a text's sentiment.")


def test_a_long_text_is_read_whole_or_the_heading_says_how_much(page):
    text = "It is a lovely film. " * 130 + "!?," * 300 + " It is a dull and awful mess." * 570
    ask(page, text)
    heading = page.locator("h2").first
    expect(heading).to_have_text(re.compile(rf"starter: (very )?negative \d+% Read all {len(text):,} characters"))
    expect(heading).to_be_in_viewport(ratio=1)
    parts = page.locator(".parts summary")
    expect(parts.first).to_contain_text("positive")
    expect(parts.last).to_contain_text("negative")
    assert page.evaluate("document.body.scrollHeight") < 4 * page.viewport_size["height"]
    parts.last.click()
    expect(page.locator(".parts .text")).to_contain_text("awful mess.")
    follow(page, model="relations", text=(text := "My <e1>flat</e1> has a <e2>kitchen</e2>" + " for us" * 3000))
    expect(heading).to_contain_text(re.compile(rf"Read only the first 1,\d\d\d of {len(text):,} characters"))
    expect(page.locator(".findings")).to_be_visible()
    assert page.evaluate("document.body.scrollHeight") < 2 * page.viewport_size["height"]


@on_a_desktop
def test_a_mistake_names_its_field(page):
    alert = page.get_by_role("alert")
    ask(page, "   ")
    expect(alert).to_have_text("Text has no words. Type some, or choose an example.")
    page.get_by_role("radio", name="Rank texts").check()
    ask(page, "good\n\n" + "good film " * 2000, "Texts, one on each line")
    expect(page.locator(".ranking li")).to_have_count(2)
    ask(page, "good\n\n\u200b", "Texts, one on each line")
    expect(alert).to_contain_text("Line 3 of Texts has no words")
    ask(page, " ", "Query")
    expect(alert).to_have_text("Query has no words. Type some, or choose an example.")


def test_two_texts_similarity_is_in_view_and_a_bad_one_leaves_the_other(page, server):
    texts, similarity = ["The film is good.", "The film is not good."], page.locator(".similarity h2")

    def assert_shown(model):
        (cosine,) = server.data("/v1/similarity", model=model, source=texts[0], input=texts[1])
        expect(similarity).to_have_text(f"Similarity {cosine['similarity']:.3f}")
        expect(similarity).to_be_in_viewport(ratio=1)

    choose(page, "starter-embed")
    page.get_by_role("radio", name="Compare two texts").check()
    field(page, "First text").fill(texts[0])
    ask(page, texts[1], "Second text")
    assert_shown("starter-embed")
    choose(page, "starter")
    field(page, "Text").fill(texts[0])
    page.get_by_role("checkbox").check()
    ask(page, "  ", "Second text")
    expect(page.get_by_role("alert")).to_contain_text("Second text has no words")
    expect(page.locator(".text")).to_have_text(texts[:1])
    page.get_by_label("Second model").select_option("touchy")
    ask(page, texts[1], "Second text")
    assert_shown("starter")
    expect(page.locator(".text")).to_have_text(texts)


@on_a_desktop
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


@on_a_desktop
@pytest.mark.parametrize("message", ["did not answer", "HTTP 502"])
def test_a_cut_network_or_a_proxys_page_can_be_tried_again(page, message):
    proxy = {"status": 502, "content_type": "text/html", "body": "<h1>502 Bad Gateway</h1>"}
    page.route("**/v1/predict", lambda route: route.fulfill(**proxy) if "502" in message else route.abort(), times=1)
    ask(page, SENTENCE)
    expect(page.get_by_role("alert")).to_contain_text(message)
    press(page, "Try again")
    expect(page.locator(".text")).to_have_text(SENTENCE)


@on_a_desktop
def test_the_view_is_always_the_one_that_the_address_names(page):
    ask(page, text := "Good & cheap, #1 = 100%")
    page.get_by_role("radio", name="Rank texts").check()
    ask(page, "a query", "Query")
    choose(page, "starter-embed")
    page.reload()
    expect(page.locator("h2")).to_have_text("starter-embed")
    page.go_back()
    expect(page.locator("h2")).to_have_text("starter")
    expect(page.get_by_role("radio", name="Rank texts")).to_be_checked()
    expect(field(page, "Query")).to_have_value("a query")
    page.go_back()
    page.go_back()
    expect(page.locator(".text")).to_have_text(text)


def test_an_example_loses_no_typed_text(page):
    field(page, "Text").fill(text := "Typed, and not yet sent.")
    press(page, "Negation")
    expect(page.locator(".text")).to_have_text("The ending is not very good.")
    page.go_back()
    expect(field(page, "Text")).to_have_value(text)
    press(page, "But")
    press(page, "Your text")
    expect(page.locator(".text")).to_have_text(text)


@on_a_desktop
def test_a_link_to_a_model_that_is_gone_says_so(page):
    follow(page, model="<b>gone</b>", mode="none", text=SENTENCE)
    expect(page.get_by_role("alert")).to_contain_text("The model “<b>gone</b>” is not served here.")
    expect(page.locator("h2")).to_have_count(0)
    choose(page, "starter")
    expect(page.locator(".text")).to_have_text(SENTENCE)
    follow(page, model="starter", compare="on", rival="gone")
    expect(page.get_by_role("alert")).to_contain_text("“gone” is not served")
    expect(page.locator(".text")).to_have_count(1)


def test_the_page_asks_for_the_key(browser, server):
    with visited(server.url, "key", browser) as page:
        expect(page.get_by_label("API key")).to_be_focused()
        page.keyboard.type("wrong\n")
        expect(page.get_by_role("alert")).to_contain_text("wrong")
        page.get_by_label("API key").fill("sesame")
        page.keyboard.press("Enter")
        expect(page.locator("h2")).to_contain_text("starter: ")
        press(page, "Show")
        assert "sesame" not in page.url and "model=starter" in page.url


def test_the_api_docs_need_no_other_host_and_their_example_gives_a_vector(browser, server, starter):
    with visited(f"{server.url}/docs", "docs", browser, extra_http_headers=server.headers) as page:
        page.get_by_text("/v1/similarity").click()
        expect(page.get_by_text("The cosine between")).to_be_visible()
        route = page.locator(".opblock", has_text="/v1/embeddings").first
        route.get_by_text("/v1/embeddings").click()
        route.get_by_role("button", name="Try it out").click()
        with page.expect_response("**/v1/embeddings") as executed:
            route.get_by_role("button", name="Execute").click()
        assert len(executed.value.json()["data"][0]["embedding"]) == starter.size
