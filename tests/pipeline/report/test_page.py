"""The page as a whole in a browser: its top card, its address, a phone and the dark theme."""

import re

from tests.pipeline.report.reader import PHONE, choose, chosen, drawn, texts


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


def test_the_top_card_says_what_each_system_is_and_which_are_tied(visit, grid):
    page = visit(grid)
    rows = [
        " ".join(row.split()) for row in page.locator("#summary .scroll tbody tr").all_inner_texts()
    ]
    assert rows[0].startswith("nmt ") and rows[1].startswith("The baseline. Text only.")
    assert [row.split()[0] for row in rows if "tied" in row] == ["their_best"]
    assert texts(page, ".standing") == ["mmt-sup-ft is first, tied with their_best (outside)."] * 3
    assert "Only 3 of 4 sentences of test2016 are scored." in page.inner_text("#summary")
    assert page.inner_text(".languages .note").startswith("test2016 (3 of 4 sentences), wait-1")


def test_a_link_in_the_contents_takes_the_focus_along(visit, grid):
    page = visit(grid)
    page.press('nav a[href="#sentences"]', "Enter")
    page.wait_for_selector("#sentences h2:focus")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.id") == "find"
    # Probes that nobody set up have no table, and the way to get them is folded away.
    assert texts(page, "#probes h3:visible") == ["Gains from the picture on en→de, test2016"]
    assert "params.yaml" not in page.inner_text("#probes")
    assert "probes.masks" in page.text_content("#probes details")


def test_a_start_has_its_steps_and_its_curve(visit, text_only):
    page = visit(text_only)
    assert "from the start base" in page.inner_text("#summary")
    steps = "2,600 planned steps (2,500 of the start base, then 100)."
    assert steps in page.inner_text("#definitions")
    start, own = page.locator("#training .charts").all()
    assert (texts(start, ".legend li"), texts(own, ".legend li")) == (["base (start)"], ["nmt"])
    assert texts(start, "figcaption") == ["Validation chrF", "Translation loss"]


def test_seeds_published_figures_adaptive_charts_and_probes_show(visit, everything):
    page = visit(everything)
    first_score = page.locator("#table-4 tbody").first.locator("td").nth(1)
    assert re.fullmatch(r"50\.0 ?±0\.2 \[\d+\.\d\]", " ".join(first_score.inner_text().split()))
    assert page.is_visible("#caveats")
    assert page.locator("#adaptive .chart:visible").count() == 10
    legend = page.locator("#adaptive .legend:visible li")
    assert legend.all_text_contents() == ["wait-K", "wait-if-diff-S", "wait-if-unsure-1-P"]
    for section, count in (("adaptive", 10), ("prefix", 3)):
        charts = page.locator(f"#{section} .chart:visible").all()
        scales = [texts(chart, "svg > text") for chart in charts]
        assert scales == scales[:1] * count
    legend.first.hover()
    assert page.locator("#adaptive .chart:visible").first.locator(".dimmed").count() == 2
    for probe in ("gains", "noise", "masks", "contrastive"):
        assert page.locator(f"#{probe}-de-test2016 tbody:visible").count() == 1


def test_the_address_gives_a_colleague_the_same_view(visit, everything):
    page = visit(everything)
    for key, value in (("lang", "fr"), ("policy", "wait-2"), ("sentence", 5), ("regions", "gold")):
        choose(page, key, value)
    page.locator("#attention-words .word").nth(3).click()
    page.click("#step-back")
    page.fill("#find", "satz 1")
    page.select_option("#of", "mmt (butd)")
    page.click('nav a[href="#unknown"]')
    page.evaluate("document.getElementById('latency').scrollIntoView()")
    page.wait_for_url(re.compile("#latency"))

    colleague = visit(everything, "#" + page.url.partition("#")[2])
    assert colleague.inner_text("main") == page.inner_text("main")
    assert texts(colleague, '[aria-pressed="true"]') == texts(page, '[aria-pressed="true"]')
    assert "below" in texts(colleague, '[aria-pressed="true"]')
    assert colleague.input_value("#find") == "satz 1"
    assert 0 < colleague.locator("#latency").bounding_box()["y"] < 150


def test_back_undoes_choices_but_not_single_letters_or_steps(visit, everything):
    page = visit(everything)
    choose(page, "lang", "fr")
    choose(page, "policy", "full")
    page.click("#step-start")
    page.click("#step-next")
    page.locator("#find").press_sequentially("hund")
    seen = []
    for move in (page.go_back, page.go_back, page.go_back, page.go_forward):
        move()
        drawn(page)
        seen.append((chosen(page, "lang"), chosen(page, "policy"), page.input_value("#find")))
    assert seen == [
        ("fr", "full", ""),
        ("fr", "wait-1", ""),
        ("de", "wait-1", ""),
        ("fr", "wait-1", ""),
    ]


def test_an_address_from_another_report_falls_back(visit, grid):
    asked = "lang=constructor&split=x&policy=%&sentence=99&word=99&step=-1&page=0&regions=x&of=x"
    page = visit(grid, f"#%E0?{asked}&order=gain&within=x")
    shown = [chosen(page, key) for key in ("lang", "split", "policy", "sentence", "regions")]
    assert shown == ["de", "test2016", "wait-1", "2", "detected"]
    assert page.locator("#found li").count() == 3
    page.evaluate("location.hash = 'table-5?lang=cs'")
    page.wait_for_selector('[data-set="lang"][value="cs"][aria-pressed="true"]')
    assert 0 <= page.locator("#table-5").bounding_box()["y"] < 150


def test_a_phone_can_tap_and_keeps_the_labels_of_rows_in_sight(visit, everything):
    page = visit(everything, **PHONE)
    page.locator("#attention-words .word").nth(0).tap()
    assert page.locator(".panel .gold").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    for name in ("summary", "table-5", "systems-de-test2016"):
        table = page.locator(f"#{name} .scroll")
        row = table.locator("tbody:not([hidden]) tr:not(.block)").first
        assert table.evaluate("each => (each.scrollLeft = 9999, each.scrollLeft)") > 0
        label, last = row.locator("th").bounding_box(), row.locator("td").last.bounding_box()
        assert label["x"] == table.bounding_box()["x"]
        assert label["x"] + label["width"] <= last["x"] + 1 and last["x"] + last["width"] <= 375


# The scores of a row that are drawn sharp, and whether all the text of each is in sight.
SHARP = """row => [...row.querySelectorAll("td")]
    .filter((cell) => getComputedStyle(cell).filter === "none")
    .map((cell) => {
        const range = new Range();
        range.selectNodeContents(cell);
        const { left, right } = range.getBoundingClientRect();
        const label = row.querySelector("th").getBoundingClientRect();
        const edge = row.closest(".scroll").getBoundingClientRect().right;
        return [cell.cellIndex, label.right <= left && right <= edge];
    })"""


def test_a_phone_cuts_no_score_and_says_that_there_are_more(visit, grid):
    page = visit(grid, "#table-5", **PHONE)
    on, seen = page.locator('#table-5 .swipe [value="on"]'), {}
    row = page.locator("#table-5 .scroll tbody tr:not(.block)").first
    assert re.fullmatch(r"Swipe or press for \d more columns →", on.inner_text())
    while True:
        sharp = dict(row.evaluate(SHARP))
        assert all(sharp.values())
        seen |= sharp
        if on.is_hidden():
            break
        on.tap()
    assert [*seen] == [1, 2, 3, 4, 5, 6, 7]
    # The bar has one line, which still offers every policy.
    page.select_option('.lists [data-list="policy"]', "wait-if-diff-1")
    assert page.locator("#bar").bounding_box()["height"] < 50
    assert "wait-if-diff-1" in drawn(page).inner_text("#tally")
    page.set_viewport_size({"width": 1200, "height": 700})
    page.wait_for_selector("#table-5 .swipe", state="hidden")
    assert len(row.evaluate(SHARP)) == 7


def brightness(page, selector, name):
    colour = page.locator(selector).first.evaluate(f"each => getComputedStyle(each).{name}")
    return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3 / 255


def test_the_theme_follows_the_system_unless_the_reader_chooses(visit, grid):
    page = visit(grid, color_scheme="dark")
    for behind in ("body", ".live", "#table-5 .label", ".word.changed"):
        assert brightness(page, behind, "backgroundColor") < 0.3
    assert brightness(page, "#table-5 .label", "color") > 0.7
    assert brightness(page, ".colour0 polyline", "stroke") > 0.7
    page.select_option("#theme", "light")
    page.reload()
    assert brightness(drawn(page), "body", "backgroundColor") > 0.9
