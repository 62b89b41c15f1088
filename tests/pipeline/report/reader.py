"""Headless Chromium, and what a reader does with the page in it."""

import os
import shutil

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True}
CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}


@pytest.fixture(scope="module")
def browser():
    give_up = pytest.fail if os.environ.get("SIMMT_REQUIRE_BROWSER") else pytest.skip
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        give_up("needs chromium on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        give_up("needs playwright, from the dev extra")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a report. The test fails if the page then logs an error or asks for anything."""
    problems, pages = [], []

    def open_page(results, view="", **options):
        page, address = browser.new_page(**options), (results / "report.html").as_uri()
        pages.append(page)
        page.set_default_timeout(60_000)  # a busy machine opens the large pages slowly
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message))
        own = (address, "data:", "blob:")
        page.on("request", lambda asked: asked.url.startswith(own) or problems.append(asked.url))
        page.goto(address + view)
        return drawn(page)

    yield open_page
    for page in pages:
        page.close()
    assert not problems


def drawn(page):
    """Waits until the chosen split's sentences are unpacked and shown."""
    page.wait_for_selector('body[aria-busy="false"]', state="attached")
    return page


def choose(page, key, value):
    page.locator(f'[data-set="{key}"][value="{value}"]:visible').first.click()
    drawn(page)


def chosen(page, key):
    return page.locator(f'[data-set="{key}"][aria-pressed="true"]').first.get_attribute("value")


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")
