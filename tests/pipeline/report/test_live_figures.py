"""The two live figures, in a browser."""

import pytest

from tests.fake_results import MARKUP, SWAPPED
from tests.pipeline.report.reader import CLIPBOARD, choose, chosen, clipboard, texts

pytestmark = pytest.mark.long

LIT = '#attention-words [aria-pressed="true"]'


def line(label):
    return f'#step-lines > div:has(dt:text-is("{label}"))'


def done(page, label):
    return " ".join(texts(page, f"{line(label)} .word:not(.pending)"))


def test_pointing_at_a_word_lights_its_regions(visit, grid):
    page = visit(grid)
    words, panels = page.locator("#attention-words .word"), page.locator(".panel")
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
    assert (
        page.locator("#step-lines .unlike").all_text_contents() == ["eine"] * 5
    )  # and the outside
    choose(page, "policy", "wait-2")
    page.click("#step-start")
    seen = [tuple(done(page, each) for each in ("source", "nmt", "mmt"))]
    for _ in range(3):
        page.click("#step-next")
        seen.append(tuple(done(page, each) for each in ("source", "nmt", "mmt")))
    assert seen == [("", "", ""), ("a", "", ""), ("a cat", "", ""), ("a cat", "ein", "eine")]
    page.keyboard.press("ArrowLeft")
    assert done(page, "mmt") == ""
    page.keyboard.press("End")
    assert done(page, "mmt") == "eine katze im hemd"
    choose(page, "sentence", 3)
    assert "(no words)" in page.inner_text("#step-lines")


def test_an_adaptive_policy_is_chosen_read_and_stepped_through(visit, grid):
    page = visit(grid, "#steps?step=0")
    page.select_option("#adaptive-policy", policy := "wait-if-unsure-1-30")
    assert texts(page, '[data-set="policy"][aria-pressed="true"]') == []
    assert f"{policy}: 3 sentences" in page.inner_text("#tally")
    assert "33.0" in page.inner_text(
        f'#systems-de-test2016 .scroll [data-policy="{policy}"]:visible'
    )
    assert "by their_best" in page.inner_text("#step-absent")
    page.click("#step-start")
    seen = []
    for _ in range(4):
        page.click("#step-next")
        seen.append(tuple(done(page, each) for each in ("source", "nmt", "mmt")))
    # nmt waits one word longer, so it writes its first word when mmt writes its second.
    assert seen[1:] == [("a", "", "eine"), ("a cat", "", "eine"), ("a cat", "ein", "eine katze")]
    assert texts(page, f"{line('nmt')} .current") == ["ein"]

    page.click('#adaptive-de-test2016 .scroll a[href$="wait-if-diff-1"]')
    assert page.input_value("#adaptive-policy") == "wait-if-diff-1"
    assert "wait-if-diff-1" in page.inner_text("#steps-figure:focus output")
    choose(page, "policy", "full")
    assert page.input_value("#adaptive-policy") == ""


def test_markup_in_captions_and_labels_stays_text(visit, grid):
    page = visit(grid)
    words = page.locator("#attention-words .word").all_text_contents()
    assert words == ["a", "cat", "'s", "t", "-", "shirt", "<script>", MARKUP]
    assert "<img src=x>" in page.locator(".panel output").first.inner_text()
    assert page.evaluate("window.broken") is None


def test_a_text_only_workspace_still_steps(visit, text_only):
    page = visit(text_only)
    assert page.is_visible("#synthetic") and page.is_visible("#no-attention")
    page.click("#step-start")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    assert (done(page, "source"), done(page, "nmt")) == ("a", "ein")


def test_a_word_that_the_wrong_picture_only_moves_is_not_marked(visit, everything):
    page = visit(everything, "#steps?sentence=5")
    assert texts(page, f"{line('mmt (butd)')} .changed") == ["roten"]
    assert SWAPPED["wrong"] in page.inner_text(line("mmt (butd)"))
    assert "a word that nmt does not write" in page.inner_text("#steps .marks")
    assert "top system" not in page.inner_text("body")


def test_every_system_is_stepped_through_on_any_sentence(visit, everything):
    page = visit(everything, "#steps?sentence=23&step=2")
    assert [done(page, each) for each in ("source", "eager2")] == ["sentence", "satz"]
    assert done(page, "their_best (outside)") == "satz 23 ist einer von vielen ."
    assert "without delays" in page.inner_text(line("their_best (outside)"))
    assert page.is_visible("#outside-sample") and page.is_hidden("#step-picture")


@pytest.mark.parametrize(
    ("words", "sentence"),
    [("#attention-words", SWAPPED["source"]), (f"{line('nmt')} dd", SWAPPED["right"])],
)
def test_a_copied_sentence_has_its_spaces(visit, everything, words, sentence):
    page = visit(everything, "#attention?sentence=5", **CLIPBOARD)
    page.locator(words).scroll_into_view_if_needed()
    first, last = (page.locator(f"{words} .word").nth(n).bounding_box() for n in (0, -1))
    page.mouse.move(first["x"] + 1, first["y"] + first["height"] / 2)
    page.mouse.down()
    page.mouse.move(last["x"] + last["width"] + 4, last["y"] + last["height"] / 2, steps=3)
    page.mouse.up()
    page.keyboard.press("Control+c")
    assert clipboard(page).strip() == sentence


def test_arrow_keys_need_no_click_and_the_ends_disable_their_buttons(visit, grid):
    page = visit(grid, "#steps?step=1")
    assert texts(page, "#steps .switch :disabled") == []
    page.keyboard.press("ArrowLeft")
    assert "step 0 " in page.inner_text("#step-action")
    assert texts(page, "#steps .switch :disabled") == ["Start", "← Back"]
    page.click("#step-end")
    assert texts(page, "#steps .switch :disabled") == ["Next →", "End"]
    page.keyboard.press("Home")
    page.focus("#find")
    page.keyboard.press("ArrowRight")
    assert "step 0 " in page.inner_text("#step-action")


def test_the_example_and_word_outlast_the_switches(visit, everything):
    page = visit(everything)
    choose(page, "sentence", 5)
    page.locator("#attention-words .word").nth(5).click()
    for key, value in (("lang", "fr"), ("policy", "wait-3")):
        choose(page, key, value)
        assert (chosen(page, "sentence"), page.inner_text(LIT)) == ("5", "yellow")
    position = texts(page, "#attention .picker button").index("5")
    choose(page, "split", "val")
    assert chosen(page, "sentence") == texts(page, "#attention .picker button")[position]
    choose(page, "split", "test2016")
    assert (chosen(page, "sentence"), page.inner_text(LIT)) == ("5", "yellow")


def test_the_bar_never_scrolls_the_page(visit, grid):
    page = visit(grid, "#latency")
    top = page.locator("#latency").bounding_box()["y"]
    page.locator("#bar button").first.focus()
    for _ in range(6):
        page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.value") == "val"
    assert page.locator("#latency").bounding_box()["y"] == top
    choose(page, "split", "coco")  # it has no attention, so what lies above gets shorter
    assert page.locator("#latency").bounding_box()["y"] == pytest.approx(top, abs=2)
    assert top >= page.locator("#bar").bounding_box()["height"]
