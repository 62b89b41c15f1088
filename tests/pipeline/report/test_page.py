"""The page in headless Chromium."""

import os
import shutil

import pytest

from tests.fake_results import MARKUP

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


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

    def open_page(results, **options):
        page, address = browser.new_page(**options), (results / "report.html").as_uri()
        pages.append(page)
        page.set_default_timeout(15_000)
        page.on("pageerror", problems.append)
        page.on("console", problems.append)
        page.on("request", lambda r: r.url.startswith((address, "data:")) or problems.append(r.url))
        page.goto(address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems


def choose(page, key, value):
    page.locator(f'[data-set="{key}"][value="{value}"]:visible').first.click()


def done(page, line):
    words = page.locator("#step-lines dd").nth(line).locator(".word:not(.pending)")
    return " ".join(words.all_text_contents())


def test_pointing_at_a_word_lights_its_regions(visit, grid):
    page = visit(grid)
    words, panels = page.locator("#attention-words button"), page.locator(".panel")
    assert panels.locator("b").all_text_contents() == ["mmt", "mmt-sup", "mmt-sup-ft", "mmt-ft"]
    supervised = panels.nth(1)
    words.nth(0).hover()
    assert supervised.locator(".top").get_attribute("x") == "0.5"
    assert supervised.locator(".gold").count() == 0
    words.nth(1).hover()
    assert supervised.locator(".top").get_attribute("x") == "0.1"
    assert supervised.locator(".gold").get_attribute("x") == "0.1"
    holes = [
        float(hole.get_attribute("fill-opacity")) for hole in supervised.locator(".hole").all()
    ]
    assert holes[0] > holes[1] > 0
    assert supervised.locator("output").inner_text().split() == ["90%", "on", "cat", "✓", "hit"]
    assert "miss" in panels.nth(0).locator("output").inner_text()
    words.nth(2).focus()
    assert supervised.locator(".top").get_attribute("x") == "0.5"
    choose(page, "regions", "gold")
    assert "one region" in supervised.locator("output").inner_text()


def test_stepping_reads_and_writes_by_the_policy(visit, grid):
    page = visit(grid)
    assert page.locator("#step-lines .changed").all_text_contents() == ["eine"] * 4
    assert page.locator("#step-lines .unlike").all_text_contents() == ["eine"] * 4
    choose(page, "policy", "wait-2")
    page.click("#step-start")
    seen = [(done(page, 0), done(page, 1), done(page, 2))]
    for _ in range(3):
        page.click("#step-next")
        seen.append((done(page, 0), done(page, 1), done(page, 2)))
    assert seen == [("", "", ""), ("a", "", ""), ("a cat", "", ""), ("a cat", "ein", "eine")]
    page.keyboard.press("ArrowLeft")
    assert done(page, 2) == ""
    page.keyboard.press("End")
    assert done(page, 2) == "eine katze im hemd"
    choose(page, "example", 2)
    assert "(nothing written)" in page.inner_text("#step-lines")


def test_markup_in_captions_and_labels_stays_text(visit, grid):
    page = visit(grid)
    words = page.locator("#attention-words button").all_text_contents()
    assert words == ["a", "cat", "'s", "t", "-", "shirt", "<script>", MARKUP]
    assert "<img src=x>" in page.locator(".panel output").first.inner_text()
    assert page.evaluate("window.broken") is None


def test_the_switches_show_one_view(visit, grid):
    page = visit(grid)
    choose(page, "split", "test2017")
    assert page.is_disabled('[data-set="regions"][value="gold"]')
    choose(page, "split", "coco")
    choose(page, "policy", "full")
    assert page.is_visible("#no-attention")

    def shown(tag, attribute):
        return [
            each.get_attribute(attribute) for each in page.locator(f"#systems {tag}:visible").all()
        ]

    assert shown("figure", "id") == ["ranking-de-coco", "systems-de-coco"]
    assert shown("tbody", "data-policy") == ["full", "full"]
    assert "beam of 5" in page.inner_text("#ranking-de-coco")
    choose(page, "lang", "cs")
    assert shown("figure", "id") == ["ranking-cs-test2016", "systems-cs-test2016"]
    assert page.locator("#latency svg:visible").count() == 2
    assert page.locator("#synthetic").count() == 0


def test_a_phone_can_tap_and_need_not_scroll_sideways(visit, grid):
    page = visit(grid, viewport={"width": 375, "height": 700}, has_touch=True)
    page.locator("#attention-words button").nth(0).tap()
    assert page.locator(".panel .gold").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_text_only_workspace_still_steps(visit, text_only):
    page = visit(text_only)
    assert page.is_visible("#synthetic") and page.is_visible("#no-attention")
    page.click("#step-start")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    assert (done(page, 0), done(page, 1)) == ("a", "ein")
