"""The list of every sentence, in a browser."""

import random
import re

import pytest
from sacrebleu import sentence_chrf

from simmt.pipeline.stages import report
from tests.fake_results import GRID, MARKUP, PROBES, FakeResults
from tests.pipeline.report.reader import PHONE, choose, chosen, drawn, texts
from tests.plans import run_main

pytestmark = pytest.mark.long


def numbers(page):
    return [int(each.removeprefix("#")) for each in texts(page, "#found h3")]


def test_every_sentence_is_listed_by_its_line_with_every_system(visit, everything):
    page = visit(everything, "#sentences")
    listed, next_page = numbers(page), page.get_by_role("button", name="Next", exact=True).last
    while next_page.is_enabled():
        next_page.click()
        listed += numbers(page)
    assert listed == [1, 2, 3, *range(5, 27)]
    labels = [label.split()[0] for label in texts(page, "#found li:first-child dt")]
    assert sorted(labels) == sorted(["source", "reference", *GRID, *PROBES, "their_best"])
    page.check("#variants")
    assert {"mmt (butd), wrong picture", "mmt (butd), gold boxes"} < {*texts(page, "#found dt")}
    choose(page, "policy", "full")
    assert "no translations here by their_best (outside)." in page.inner_text("#tally")

    page.locator("#found li").last.get_by_text("Step through").click()
    assert "Sentence 26, full" in drawn(page).inner_text("#step-action")
    assert 0 < page.locator("#steps-figure").bounding_box()["y"] < 150


def test_search_finds_phrases_numbers_and_images(visit, everything):
    page = visit(everything, "#sentences?page=2")
    for query, found in {
        "A Cat's T-Shirt": [2],
        "VOGEL": [3],
        "low": [],
        "*LOW": [5],
        "f*": [3, 5],
        "ein katze": [2],
        "satz 2*": list(range(20, 27)),
        "#2": [2],
        "5": [5],
        "test20168": [9],
        "red flower": [],
        "(.*": [],
        MARKUP: [2],
    }.items():
        page.fill("#find", query)
        assert numbers(page) == found, query
        assert f"in {len(found)} of 25 sentences" in page.inner_text("#tally")
    assert page.evaluate("window.broken") is None
    page.fill("#find", "*llow flow*")
    assert texts(page, "#found .found") == ["yellow", "flower"]
    page.select_option("#within", "translations")
    assert numbers(page) == []


def test_a_word_is_not_found_inside_another(visit, everything):
    page = visit(everything, "#sentences?order=gain&of=mmt (butd)&find=ein&within=reference")
    assert numbers(page) == [1, 5]  # and not those with eine or einer alone
    assert "better than nmt in 0, worse in 0 and equal in 2" in page.inner_text("#tally")
    assert texts(page, "#found .found") == ["ein", "ein"]
    page.fill("#find", "viel")
    assert "type *viel*" in page.inner_text("#tally") and numbers(page) == []
    unspaced = (
        "import('report/search.js').then(({ Search }) => new Search('小狗').isIn('一 只 小 狗'))"
    )
    assert page.evaluate(unspaced)


def test_a_link_to_a_sentence_opens_at_that_sentence(visit, everything):
    def is_at_top(selector):
        bar = page.locator("#bar").bounding_box()["height"]
        return bar <= page.locator(selector).bounding_box()["y"] < bar + 30

    page = visit(everything, "#sentence-17?lang=fr", **PHONE)
    assert is_at_top("#sentence-17")
    link = page.locator("#sentence-14 h3 a").get_attribute("href")
    page.evaluate("document.getElementById('sentence-19').scrollIntoView()")
    page.wait_for_url(re.compile("#sentence-19"))
    for address, selector in {
        "#steps?sentence=23": "#steps-figure",
        "#sentences?find=%2312": "#sentence-12",
        link: "#sentence-14",
    }.items():
        page.goto(page.url.partition("#")[0] + address)
        page.wait_for_selector(f"{selector}:focus-within")
        assert is_at_top(selector), address
    assert chosen(page, "lang") == "fr"


def test_sentences_are_sorted_by_one_systems_gain_over_another(visit, everything):
    page = visit(everything, "#sentences")
    assert [page.input_value(each) for each in ("#of", "#over")] == ["mmt-sup-ft (butd)", "nmt"]
    page.select_option("#of", "mmt (butd)")
    # nmt leaves out the most words, three, where the number is 3 modulo 4.
    assert sorted(numbers(page)[:5]) == [7, 11, 15, 19, 23]
    gains = [float(each.split()[0]) for each in texts(page, "#found .gain")]
    assert gains == sorted(gains, reverse=True)
    expected = 100 - sentence_chrf("satz 7 ist einer", ["satz 7 ist einer von vielen ."]).score
    assert gains[numbers(page).index(7)] == round(expected, 1)
    assert "better than nmt in 17, worse in 0 and equal in 8" in page.inner_text("#tally")
    page.click("#swap")
    assert "better than mmt (butd) in 0, worse in 17" in page.inner_text("#tally")
    page.select_option("#of", "mmt (butd)")
    page.select_option("#over", "mmt (butd), wrong picture")
    assert sorted(numbers(page)[:2]) == [2, 5]
    assert texts(page, "#found li:first-child .rival dt")[1] == "mmt (butd), wrong picture"


def test_the_pages_chrf_is_sacrebleus(visit, text_only):
    rng = random.Random(0)

    def line():
        return "".join(rng.choices("aaabbč🐶 ", k=rng.choice((0, 1, 4, 9, 60))))

    cases = [(line(), [line() for _ in range(rng.randint(1, 3))]) for _ in range(300)]
    script = "async all => { const { chrf } = await import('report/chrf.js'); "
    script += "return all.map((each) => chrf(...each)); }"
    expected = [sentence_chrf(*each).score for each in cases]
    assert visit(text_only).evaluate(script, cases) == pytest.approx(expected)


def test_a_translation_whose_file_is_missing_is_named(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FakeResults(systems={"nmt": GRID["nmt"]}, outside=["theirs"]).write()
    (tmp_path / "results/evaluation/de/theirs-7/test2016/wait-1.none/translation.txt").unlink()
    run_main(report)
    page = visit(tmp_path / "results")
    assert "no translations here by theirs (outside)." in page.inner_text("#tally")
    assert numbers(page) == [1, 2, 3] and page.is_hidden("#ordering")
