"""Chromium. With $SEMCOMP_SCREENSHOTS set to a folder, each page that is visited leaves a picture there."""

import os
import shutil
from contextlib import contextmanager, nullcontext

from playwright.sync_api import expect, sync_playwright


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def visited(url, name, browser=None, **options):
    """The page must raise no error, and ask for nothing from another place."""
    with nullcontext(browser) if browser else chromium() as own, own.new_page(**options) as page:
        asked, errors = [], []
        page.on("request", lambda sent: asked.append(sent.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        yield page
        if folder := os.environ.get("SEMCOMP_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}.png", full_page=True)
    assert not errors and all(one.startswith((url.removesuffix("/docs"), "data:")) for one in asked)
