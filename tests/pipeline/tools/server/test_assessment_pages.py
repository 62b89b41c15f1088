"""A campaign's pages in headless Chromium. All judgements here are scripted."""

import pytest

from tests.campaigns import (
    SOURCES,
    SYSTEMS,
    assess,
    create,
    judge_all,
    make_workspace,
    query,
    ranked,
    scripted_score,
    serving_campaign,
    serving_process,
)
from tests.pipeline.report.reader import browser  # noqa: F401
from tests.pipeline.tools.server.test_live_page import MARKUP, expect, visit  # noqa: F401
from tests.serving import eventually

pytestmark = pytest.mark.long

# ruff: noqa: F811

PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
SHOWN = """() => ({
    source: source.textContent, text: candidate.textContent, width: picture.naturalWidth
})"""


@pytest.fixture
def root(tmp_path):
    return make_workspace(tmp_path)


@pytest.fixture
def file(root):
    return create(root, "--segments=4")


def scores(file):
    return [score for (score,) in query(file, "SELECT score FROM items WHERE score NOT NULL")]


def wait_for_item(page, position):
    page.wait_for_function("n => count.textContent.startsWith(n + ' of')", arg=position)


@pytest.fixture
def start(visit):
    def open_first_item(client, link, **options):
        page = visit(client, link[1:], **options)
        page.get_by_role("dialog", name="How to judge").wait_for()
        page.keyboard.press("Enter")
        return page

    return open_first_item


def test_from_a_campaign_to_its_ranking(root, start, visit, expect):
    file = create(root, "--segments=12")
    with serving_process(file) as (client, links, _):
        for name in ("scripted-1", "scripted-2"):
            page = start(client, links[name])
            for position in range(1, int(page.inner_text("#count").split()[-1]) + 1):
                wait_for_item(page, position)
                shown = page.evaluate(SHOWN)
                assert shown["width"] == 20 + SOURCES.index(shown["source"])
                page.keyboard.type(f"{scripted_score(shown['source'], shown['text'])}\n")
            expect(page.get_by_text("You have finished")).to_be_focused()

        page = visit(client, links["(organiser)"][1:])
        expect(page.locator("#systems tbody th")).to_have_text(SYSTEMS)
        expect(page.locator(".verdict")).to_contain_text(["Passes", "Passes"])
        expect(page.get_by_label("scripted-2", exact=True)).to_have_value(
            client.url + links["scripted-2"][1:]
        )
        with page.expect_download() as download:
            page.get_by_text("Download the judgements").click()
        export = root / assess(root, "export", file).out.strip()
        assert download.value.path().read_bytes() == export.read_bytes()

        link = assess(root, "replace", file, "scripted-1", "--by=x", "--all").out.split()[-1]
        page.goto(link)
        wait_for_item(page, 1)
    systems = ranked(export)["systems"]
    assert [*systems] == SYSTEMS and {each["n"] for each in systems.values()} == {12}
    assert systems["nmt-1"]["cluster"] > systems["mmt-f-1"]["cluster"]


def test_it_works_by_keyboard_and_a_reload_goes_on(file, start, expect):
    with serving_campaign(file) as (client, links):
        page = start(client, links["scripted-1"])
        expect(page.get_by_role("slider")).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.locator("#problem")).to_have_text("Give a score first.")
        presses = ["PageUp ArrowRight", "End", "0", "1 0 0", "3"]
        for position, keys in enumerate(presses, start=2):
            for key in (*keys.split(), "Enter"):
                page.keyboard.press(key)
            wait_for_item(page, position)
        assert scores(file) == [61, 100, 0, 100, 3]

        shown = page.evaluate(SHOWN)
        page.reload()
        wait_for_item(page, 6)
        assert page.evaluate(SHOWN) == shown and not page.get_by_role("dialog").is_visible()

        page.keyboard.press("Tab")
        page.keyboard.press("Enter")  # on Back
        expect(page.locator("#score")).to_have_value("3")
        page.keyboard.type("75\n")
        wait_for_item(page, 6)
        assert scores(file) == [61, 100, 0, 100, 75] and not page.input_value("#score")


def test_what_is_stored_is_what_was_typed_and_seen(file, start, expect):
    with serving_campaign(file) as (client, links):
        page = start(client, links["scripted-1"])
        for wrong in ("110", "7.5", "-5", "8o"):
            page.keyboard.type(f"{wrong}\n")
            expect(page.locator("#problem")).to_have_text("Give a whole number from 0 to 100.")
            assert page.input_value("#score") == wrong
        page.keyboard.type("7")
        page.keyboard.press("Backspace")
        page.keyboard.type("80\n")
        wait_for_item(page, 2)

        def type_during_a_save(first, later):
            held = []
            page.route("**/scores", lambda route: held.append(route), times=1)
            page.keyboard.type(first)
            eventually(lambda: page.title() and held)  # only a call lets Playwright handle events
            page.keyboard.type(later)
            held[0].continue_()

        type_during_a_save("20\n", "9")  # the answer comes between two digits
        expect(page.locator("#problem")).to_contain_text("The score 20 is saved. Press Next")
        page.keyboard.type("0")
        assert page.input_value("#score") == "90"
        type_during_a_save("\n", "95\n\n")
        wait_for_item(page, 3)

        page.route("**/scores", lambda route: (route.fetch(), route.abort()), times=1)
        page.keyboard.type("30\n")  # it is stored, but the answer is lost
        expect(page.locator("#problem")).to_contain_text("may not be saved")
        page.keyboard.type("35\n")
        wait_for_item(page, 4)
    assert scores(file) == [80, 95, 35]


def swipe(page, start, across, down):
    session = page.context.new_cdp_session(page)
    for step, kind in enumerate(("touchStart", *["touchMove"] * 4, "touchEnd")):
        point = {"x": start[0] + across * step / 4, "y": start[1] + down * step / 4}
        points = [point] * (kind != "touchEnd")
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def test_it_works_on_a_phone(file, start, visit, expect):
    judge_all(file, "scripted-2", lambda source, text: 7)
    with serving_campaign(file) as (client, links):
        page = start(client, links["scripted-1"], **PHONE)
        for name in ("picture", "source", "candidate", "slider", "next"):
            box = page.locator(f"#{name}").bounding_box()
            assert box["x"] + box["width"] <= 360 and box["y"] + box["height"] <= 640
        slider = page.locator("#slider").bounding_box()
        assert min(slider["height"], box["height"]) >= 44
        for position, share in ((2, 0.5), (3, 0.9)):  # the first tap is on the resting thumb
            page.tap("#track", position={"x": slider["width"] * share, "y": 22})
            page.tap("#next")
            wait_for_item(page, position)
        assert scores(file)[:2] == [50, pytest.approx(92, abs=4)]

        left, y = slider["x"] + 40, page.locator("#slider").bounding_box()["y"] + 22
        swipe(page, (left, y), 6, -120)
        expect(page.locator("#score")).to_have_value("")
        swipe(page, (left, y), 310, 10)
        swipe(page, (left, y), 6, -120)
        expect(page.locator("#score")).to_have_value("100")

        for each in (page, visit(client, links["(organiser)"][1:], **PHONE)):
            assert each.evaluate("document.documentElement.scrollWidth") == 360


def test_a_score_waits_while_the_server_is_away(file, start, expect):
    with serving_campaign(file) as (client, links):
        page = start(client, links["scripted-1"])
    page.keyboard.type("64\n")
    expect(page.locator("#problem")).to_contain_text("may not be saved")
    with serving_campaign(file, client.port):
        page.keyboard.press("Enter")
        wait_for_item(page, 2)
    assert scores(file) == [64] and not page.locator("#problem").is_visible()


def test_a_window_that_fell_behind_changes_no_score(file, start, expect):
    with serving_campaign(file) as (client, links):
        page = start(client, links["scripted-1"])
        judge_all(file, "scripted-1", lambda source, text: 7, most=2)
        page.keyboard.type("64\n")
        expect(page.locator("#problem")).to_contain_text("That score was not saved")
        assert scores(file) == [7, 7] and page.inner_text("#count").startswith("3 of")


def test_both_pages_tell_of_a_replacement_and_of_what_counts(root, file, start, visit, expect):
    judge_all(file, "scripted-1")
    judge_all(file, "scripted-2", lambda source, text: 7, most=2)
    [(own,)] = query(
        file,
        "SELECT count(*) FROM items JOIN outputs USING (candidate) "
        "WHERE assessor = 'scripted-1' AND kind = 'candidate'",
    )
    with serving_campaign(file) as (client, links):
        page = visit(client, links["scripted-2"][1:])
        wait_for_item(page, 3)
        assess(root, "replace", file, "scripted-2", "--by=scripted-3")
        page.keyboard.type("64\n")
        expect(page.get_by_text("handed your items to someone else")).to_be_focused()
        expect(page.locator("#failure")).to_contain_text("too late to be saved")
        expect(page.locator("#done")).to_be_hidden()

        judge_all(file, "scripted-3", lambda source, text: 7)
        page.goto(client.url + links["(organiser)"][1:])
        expect(page.locator("#total")).to_contain_text(f"{own} of 12 translations")
        expect(page.locator("#total")).to_contain_text("scripted-3 do not count")
        expect(page.locator(".verdict").nth(1)).to_contain_text("Replaced by scripted-3")
        expect(page.get_by_label("scripted-2 (replaced)")).to_be_visible()


def test_text_stays_text_and_the_organisers_page_keeps_up(root, start, visit, expect):
    file = create(root, "--segments=4", "--no-pictures", assessors=MARKUP)
    for table, column in (("items", "text"), ("segments", "source")):
        query(file, f"UPDATE {table} SET {column} = ?", MARKUP)
    with serving_campaign(file) as (client, links):
        page = start(client, links[MARKUP])
        expect(page.locator("#who, #source, #candidate")).to_have_text([MARKUP] * 3)
        expect(page.locator("img:visible")).to_have_count(0)

        organiser = visit(client)
        organiser.clock.install()
        organiser.goto(client.url + links["(organiser)"][1:])
        page.keyboard.type("64\n")
        wait_for_item(page, 2)
        organiser.clock.fast_forward(20_000)
        expect(organiser.locator("#total")).to_contain_text("Items judged: 1.")
        expect(organiser.locator("#assessors tbody th, #links label")).to_have_text([MARKUP] * 2)
        organiser.get_by_role("button", name="Copy").click()
        expect(organiser.locator("#links button")).to_have_text("Copied")
