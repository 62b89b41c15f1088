"""What a reader takes from the page: tables, charts and a PDF."""

import io
import re
from collections import Counter
from statistics import mode

import pytest
from defusedxml import ElementTree
from pdfminer.high_level import extract_pages
from pdfminer.layout import LTChar, LTContainer, LTCurve
from PIL import Image

from tests.pipeline.report.reader import CLIPBOARD, clipboard

pytestmark = pytest.mark.long

SVG = "{http://www.w3.org/2000/svg}"
MARGIN = 13 / 25.4 * 72  # in points
HIGHLIGHT, DARK_PAPER = "ffe29a", "15181c"
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


def saved(page, figure, kind):
    with page.expect_download() as download:
        figure.locator(".save").get_by_text(kind).click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_a_table_is_saved_and_copied_as_its_file(visit, everything):
    page = visit(everything, **CLIPBOARD)
    table = page.locator("#systems-de-test2016")
    for kind, ending in (("LaTeX", "tex"), ("Markdown", "md"), ("CSV", "csv")):
        file = everything / f"tables/systems-de-test2016.{ending}"
        assert saved(page, table, kind) == (file.name, file.read_bytes())
    page.locator("#table-5 .copy").get_by_text("LaTeX").click()
    page.get_by_text("LaTeX is copied.").wait_for()
    assert clipboard(page) == (everything / "tables/table-5.tex").read_text()
    lacking = ".table:has(table):not(:has(.export)), .chart:not(:has(.save))"
    assert page.evaluate("lacking => document.querySelector(lacking)", lacking) is None


def test_a_saved_chart_stands_alone_and_is_light_in_the_dark_theme(visit, everything):
    page = visit(everything, color_scheme="dark")
    chart = page.locator("#adaptive .chart:visible").first
    name, content = saved(page, chart, "SVG")
    assert name == "adaptive-en-de-test2016-bleu-of-nmt.svg"
    svg = ElementTree.fromstring(content)
    labels = {each.text for each in svg.iter(f"{SVG}text")}
    about = "en→de, test2016, 25 of 26 sentences"
    assert {"BLEU of nmt", about, "wait-K", "wait-if-unsure-1-P"} < labels
    wait_k = next(svg.iter(f"{SVG}polyline")).attrib
    assert (wait_k["stroke"], wait_k["stroke-dasharray"]) == ("rgb(48, 54, 60)", "4, 3")
    assert b"class=" not in content and b"var(" not in content

    picture = Image.open(io.BytesIO(saved(page, chart, "PNG")[1])).convert("RGB")
    assert picture.size == (4 * int(svg.get("width")), 4 * int(svg.get("height")))
    counts = {colour: count for count, colour in picture.getcolors(2**24)}
    assert max(counts, key=counts.get) == (255, 255, 255) and counts[48, 54, 60] > 500


def leaves(part):
    return (
        [leaf for each in part for leaf in leaves(each)]
        if isinstance(part, LTContainer)
        else [part]
    )


def text_of(sheet):
    """The characters that lie on the paper, in the order in which they were drawn."""
    text, last = [], None
    for each in leaves(sheet):
        if isinstance(each, LTChar) and each.x1 <= sheet.width - MARGIN:
            is_apart = last and (abs(each.y0 - last.y0) > 1 or abs(each.x0 - last.x1) > 2)
            text.append(" " * bool(is_apart) + each.get_text())
            last = each
    return " ".join("".join(text).split())


def test_a_printed_page_loses_no_digit_and_no_highlight(visit, everything):
    page = visit(everything, "#?find=hemd", color_scheme="dark")
    on_screen = page.evaluate(
        "[...document.querySelectorAll('td')].filter((each) => each.checkVisibility())"
        ".map((each) => [...each.childNodes].map((part) => part.textContent).join(' '))"
    )
    sheets = list(extract_pages(io.BytesIO(page.pdf(format="A4"))))
    text = " ".join(map(text_of, sheets))
    in_tables = Counter(NUMBER.findall(" ".join(on_screen)))
    assert in_tables.total() > 1000 and in_tables["800"] == 2  # the last columns of Table 1
    assert not in_tables - Counter(NUMBER.findall(text))

    drawn = [each for sheet in sheets for each in leaves(sheet)]
    # Chromium shrinks every page if anything is wider than the paper.
    digits = (each for each in drawn if isinstance(each, LTChar) and each.get_text().isdigit())
    assert mode(round(each.size, 1) for each in digits) == pytest.approx(8, abs=0.1)
    filled = (each for each in drawn if isinstance(each, LTCurve) and each.fill)
    fills = {bytes(round(255 * c) for c in each.non_stroking_color).hex() for each in filled}
    assert HIGHLIGHT in fills and DARK_PAPER not in fills
    for part in ("BLEU of nmt", "Pictures against noise", "Hidden words on", "not comparable"):
        assert part in text
    assert "Markdown CSV" not in text and "Ranking on en→fr" not in text
