"""The web page, in Chromium."""

from functools import partial

import pytest
from playwright.sync_api import expect

from support.browser import visited
from support.needs import needs
from support.touchy import LABELS

pytestmark = needs("chromium")
SENTENCE = "The plot is dull, but the cast is very funny."


@pytest.fixture
def server(standalone_server):
    """The page is the same on Ray, and a browser is costly."""
    return standalone_server


@pytest.fixture
def visit(request):
    return partial(visited, name=request.node.name)


def test_a_tree_is_coloured_and_explained_by_pointer_and_by_keyboard(visit, server, starter):
    (expected,) = starter.predict([SENTENCE])
    with visit(server.url) as page:
        buttons, detail = page.locator(".tree button"), page.locator(".detail")
        expect(buttons).to_have_count(len(expected["phrases"]))
        colours = buttons.evaluate_all("all => all.map(one => getComputedStyle(one).backgroundColor)")
        labels = [phrase["label"] for phrase in reversed(expected["phrases"])]
        assert len(set(zip(colours, labels, strict=True))) == len(set(colours)) == len(set(labels)) > 2

        page.get_by_role("button", name="dull: ").last.hover()
        chance = starter.predict(["dull"])[0]["probabilities"]["negative"]
        expect(detail.locator(".phrase")).to_have_text("dull")
        expect(detail.locator("li").nth(1)).to_have_text(f"negative{chance:.0%}")

        page.get_by_role("checkbox").focus()
        page.keyboard.press("Tab")
        root, right = expected["phrases"][-1], expected["phrases"][-2]
        left = " ".join(expected["tokens"][: right["start"]])
        expect(detail.locator(".phrase")).to_have_text(root["text"])
        for key, text in [("Down", left), ("Right", right["text"]), ("Left", left), ("Up", root["text"])]:
            page.keyboard.press(f"Arrow{key}")
            expect(detail.locator(".phrase")).to_have_text(text)


def test_two_sentences_are_compared(visit, server):
    (cosine,) = server.data("/v1/similarity", source="The film is good.", input="The film is not good.")
    with visit(server.url, color_scheme="dark") as page:
        page.get_by_label("Sentence", exact=True).fill("The film is good.")
        page.get_by_role("checkbox").check()
        page.get_by_label("Second sentence").fill("The film is not good.")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text(f"{cosine['similarity']:.3f}")
        expect(page.locator(".tree button")).to_have_count(9 + 11)


def test_two_models_are_compared_and_text_stays_text(visit, server):
    with visit(server.url) as page:
        expect(page.locator("h2")).to_have_count(1)
        # The normaliser removes common tags such as the first, and the second reaches the page as tokens.
        page.get_by_label("Sentence", exact=True).fill("<img src=x> <video src=x onerror=alert(1)> &amp; good")
        page.get_by_role("checkbox").check()
        page.get_by_label("Second model").select_option("touchy")
        expect(page.locator("h2").last).to_contain_text("touchy: ")
        expect(page.locator(".detail").last).to_contain_text(LABELS[0])
        expect(page.locator(".phrase").first).to_contain_text("< video src")
        assert page.locator("main img, main video, main b").count() == 0
        page.get_by_label("Sentence", exact=True).fill("a " * 600)
        page.get_by_role("button", name="Show").click()
        expect(page.get_by_role("status")).to_contain_text("512 tokens")


def test_on_a_phone(visit, server):
    with visit(server.url, viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True) as page:
        page.get_by_role("button", name="funny: ").last.tap()
        expect(page.locator(".phrase")).to_have_text("funny")
        expect(page.locator(".detail")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.locator(".scroll").evaluate("one => one.scrollWidth == one.clientWidth")


def test_the_page_asks_for_the_key(visit, standalone_guarded):
    with visit(standalone_guarded.url) as page:
        expect(page.get_by_label("API key")).to_be_focused()
        page.keyboard.type("wrong\n")
        expect(page.get_by_role("status")).to_contain_text("wrong")
        page.get_by_label("API key").fill("sesame")
        page.keyboard.press("Enter")
        expect(page.locator("h2")).to_contain_text("first: ")


def test_the_api_docs_need_no_other_host_and_their_example_gives_a_vector(visit, server, starter):
    with visit(f"{server.url}/docs") as page:
        page.get_by_text("/v1/similarity").click()
        expect(page.get_by_text("The cosine between")).to_be_visible()
        route = page.locator(".opblock", has_text="/v1/embeddings").first
        route.get_by_text("/v1/embeddings").click()
        route.get_by_role("button", name="Try it out").click()
        with page.expect_response("**/v1/embeddings") as executed:
            route.get_by_role("button", name="Execute").click()
        assert len(executed.value.json()["data"][0]["embedding"]) == starter.size
