"""The live page in headless Chromium."""

import threading
from dataclasses import replace

import pytest

from simmt.model import TextStream
from simmt.pipeline.tools.server.service import RecentPictures, Service
from tests.pipeline.report.reader import PHONE, browser  # noqa: F401
from tests.serving import PATIENCE, eventually, picture_file, running

MARKUP = "<img src=x onerror=alert(1)>"
ENDS_EARLY = "a f j f g a g"  # for the text-only model under wait-3


@pytest.fixture(scope="module")
def expect(browser):  # noqa: F811
    from playwright.sync_api import expect

    expect.set_options(timeout=15_000)
    return expect


@pytest.fixture
def visit(browser):  # noqa: F811
    """Opens a page. The test fails if a script fails, or asks another host for anything."""
    problems, pages = [], []

    def open_page(server, path="", **options):
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(15_000)
        page.on("pageerror", problems.append)
        page.on("dialog", problems.append)
        page.on(
            "console", lambda m: "Content Security Policy" in m.text and problems.append(m.text)
        )
        is_foreign = lambda url: not url.startswith((server.url, "data:"))  # noqa: E731
        page.route(is_foreign, lambda route: problems.append(route.request.url) or route.abort())
        page.clock.install()  # it runs as usual, but a test can skip the page's waits
        page.goto(server.url + path)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems


@pytest.fixture(scope="module")
def gallery(models, tmp_path_factory):
    samples = [tmp_path_factory.mktemp("samples") / f"{n}.png" for n in range(10)]
    for seed, path in enumerate(samples):
        path.write_bytes(picture_file(seed))
    with running(models, samples) as server:
        yield server


@pytest.fixture
def shows(models, expect):
    """Waits until the cards show what the library writes for the text so far."""

    def shows(page, text, seed=0, policy="wait-3", models=models):
        expect(page.locator(".name")).to_have_text([model.name for model in models])
        for model, card in zip(models, page.locator(".written").all(), strict=True):
            if model.detector and seed is None:
                expect(card).to_be_empty()
                continue
            regions = model.detector and model.detector.regions(picture_file(seed))
            own = policy or model.translator.tokenised.simultaneous_policy
            pieces = model.translator.stream(regions=regions, policy=own).push(text)
            expect(card.locator("span")).to_have_text([p.strip() for p in pieces if p.strip()])
        expect(page.locator("[aria-busy=true]")).to_have_count(0)

    return shows


def choose(page, content, name="a.png"):
    with page.expect_file_chooser() as chooser:
        page.click("#choose")
    chooser.value.set_files({"name": name, "mimeType": "image/png", "buffer": content})


def test_words_appear_while_typing_and_follow_edits_and_the_policy(visit, gallery, shows, expect):
    page = visit(gallery)
    expect(page.locator("#preview")).to_be_visible()
    page.check("[value=wait-2]")
    page.locator("#source").press_sequentially("A b c d")
    shows(page, "A b c ", policy="wait-2")
    spans = page.locator(".written").last.locator("span")
    assert [each.get_attribute("data-delay") for each in spans.all()] == ["2", "3"]
    page.keyboard.press("Enter")
    page.keyboard.type("E f g ")
    shows(page, "A b c d\nE f g ", policy="wait-2")
    assert spans.last.get_attribute("data-delay") == "3"
    page.fill("#source", "K l a b, ")
    shows(page, "K l a b, ", policy="wait-2")
    for policy in ("wait-1", "wait-1-to-3-65", "full"):
        page.check(f"[value={policy}]")
        shows(page, "K l a b, ", policy=policy)
    page.fill("#source", "K l abc.")
    shows(page, "K l abc. ", policy="full")
    page.click("#clear")
    shows(page, "")


def test_a_picture_can_be_chosen_or_dropped(visit, server, shows, expect):
    page = visit(server)
    expect(page.locator(".card")).to_have_count(2)
    page.fill("#source", "A b c d\n")
    shows(page, "A b c d\n", seed=None)
    choose(page, picture_file(1))
    shows(page, "A b c d\n", seed=1)
    first = page.get_attribute("#preview", "src")
    files = page.evaluate_handle(
        """bytes => {
          const files = new DataTransfer();
          files.items.add(new File([new Uint8Array(bytes)], "b.png"));
          return files;
        }""",
        list(picture_file(2)),
    )
    page.dispatch_event("#source", "drop", {"dataTransfer": files})
    expect(page.locator("#preview")).not_to_have_attribute("src", first)
    shows(page, "A b c d\n", seed=2)
    choose(page, b"not a picture", "<b>$&.txt")
    expect(page.locator("#refusal")).to_contain_text("“<b>$&.txt” is not an image")
    shows(page, "A b c d\n", seed=2)


def test_the_keyboard_alone_reaches_each_words_regions(visit, gallery, models, shows, expect):
    page = visit(gallery)
    press = page.keyboard.press
    expect(page.locator("#preview")).to_be_visible()
    for key in [*["Tab"] * 4, "Enter", *["Tab"] * 10]:  # to the second sample, and on to the text
        press(key)
    expect(page.locator("#samples [aria-pressed=true] img")).to_have_attribute("alt", "1.png")
    page.keyboard.type("A b c d ")
    press("Tab"), press("ArrowLeft")
    shows(page, "A b c d ", seed=1, policy="wait-2")
    expect(page.locator(".read [aria-pressed=true]")).to_have_text("d")
    regions = models[0].detector.regions(picture_file(1))
    (attention,) = models[0].translator.attention(["A b c d"], [regions])
    for key, word, weights in zip(
        ["Tab", *["ArrowLeft"] * 3], "dcbA", attention.flip(0), strict=True
    ):
        press(key)
        expect(page.locator("#caption")).to_contain_text(f"“{word}” looks at")
        assert f"({weights.max():.0%})" in page.inner_text("#caption")
        left = float(page.get_attribute("#overlay .top", "x"))
        assert left == pytest.approx(regions.boxes[weights.argmax(), 0], abs=0.06)


def test_text_stays_text(visit, models, tmp_path, expect):
    (sample := tmp_path / f"{MARKUP}.png").write_bytes(picture_file())
    with running([replace(models[0], name=MARKUP)], [sample]) as server:
        page = visit(server)
        expect(page.locator("#preview")).to_be_visible()
        page.fill("#source", f"{MARKUP}\n")
        expect(page.locator(".read")).to_have_text(MARKUP)
        assert page.inner_text(".name") == MARKUP and page.locator("img").count() == 2


def test_a_phone_needs_no_sideways_scrolling_and_can_be_dark(visit, gallery, expect):
    page = visit(gallery, viewport={"width": 320, "height": 600}, color_scheme="dark")
    page.fill("#source", f"A {'b' * 200} c\n")
    expect(page.locator(".read button")).to_have_count(3)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 28)")


def test_the_page_explains_refusals_and_recovers(visit, models, shows, expect):
    with running(models, idle_seconds=1, sentence_words=5) as server:
        page = visit(server)
        expect(page.locator(".card")).to_have_count(2)
        problem = page.locator(".card .problem").last
        page.fill("#source", "a b c d e f ")
        expect(problem).to_contain_text("over the limit of 5 words")
        page.fill("#source", "a b c ")
        shows(page, "a b c ", seed=None)
        eventually(lambda: not server.service.streams.taken)
        page.wait_for_timeout(200)
        page.keyboard.type("d ")
        shows(page, "a b c d ", seed=None)
        expect(problem).to_be_empty()


@pytest.mark.long
def test_the_page_goes_on_by_itself_after_a_restart(visit, models, other_models, shows, expect):
    with running(models) as server:
        page = visit(server)
        choose(page, picture_file(1))
        page.fill("#source", "A b c d ")
        shows(page, "A b c d ", seed=1)
    page.fill("#source", "A b c d e ")
    page.clock.fast_forward(2000)
    expect(page.locator("#problem")).to_contain_text("The server does not answer")
    with running(models, port=server.port) as server:
        page.clock.fast_forward(2000)
        shows(page, "A b c d e ", seed=1)
        expect(page.locator(".problem:visible")).to_have_count(0)
        server.service.pictures = RecentPictures(1)  # as when others' pictures have pushed it out
        page.fill("#source", "K l a b ")
        shows(page, "K l a b ", seed=1)
    with running(other_models[1:2], port=server.port):
        page.clock.fast_forward(2000)
        shows(page, "K l a b ", models=other_models[1:2])
        expect(page.locator("#picture")).to_be_hidden()


@pytest.mark.parametrize(
    ("owner", "method", "told"),
    [(Service, "model_and_regions", "#problem"), (TextStream, "push", ".card .problem")],
    ids=["all of it", "only its streams"],
)
@pytest.mark.long
def test_a_hung_server_is_noticed(owner, method, told, visit, server, shows, expect, monkeypatch):
    hangs, goes_on, work = threading.Event(), threading.Event(), getattr(owner, method)

    def hang(*arguments):
        hangs.set()
        goes_on.wait(PATIENCE)
        return work(*arguments)

    page = visit(server)
    shows(page, "", seed=None)
    monkeypatch.setattr(owner, method, hang)
    page.fill("#source", "A b c d ")
    assert hangs.wait(PATIENCE)
    problem = page.locator(told).last
    eventually(lambda: page.clock.fast_forward(3000) or problem.is_visible())
    expect(problem).to_contain_text("The server does not answer")
    goes_on.set()
    page.clock.fast_forward(2000)
    shows(page, "A b c d ", seed=None)
    expect(page.locator(".problem:visible")).to_have_count(0)


@pytest.mark.long
def test_a_sentence_ends_without_enter(visit, server, shows):
    page = visit(server)
    for text in ("A b on.", "B c TV. ", 'C d "e f."', 'D e "93".'):
        page.fill("#source", text)
        shows(page, f"{text}\n", seed=None)
    for text in ("E f 5.", 'F g "h!"', "G h U.S."):  # these may go on, and end in a pause
        page.fill("#source", text)
        page.clock.fast_forward(1000)
        shows(page, f"{text}\n", seed=None)
    page.keyboard.type(" i j\nA b Dr.")
    page.clock.fast_forward(1000)
    shows(page, "G h U.S. i j\nA b Dr. ", seed=None)


def test_each_model_starts_with_its_own_best_policy(visit, other_models, shows, expect):
    learnt = other_models[0].translator.tokenised.simultaneous_policy
    with running(other_models) as server:
        page = visit(server)
        page.fill("#source", "A b c d e\n")
        shows(page, "A b c d e\n", policy=None, models=other_models)
        expect(page.get_by_label("as learnt")).to_be_checked()
        expect(page.locator(".tag")).to_contain_text([learnt, "wait-3", "whole sentences"])
        page.check("[value=wait-1]")
        expect(page.locator(".tag")).to_contain_text(["wait-1", "wait-1", "whole sentences"])


def test_a_model_that_has_ended_says_which_words_it_ignores(visit, server, models, expect):
    words, stream = ENDS_EARLY.split(), models[1].translator.tokenised.stream(3)
    read = next(n for n, word in enumerate(words, 1) if (stream.push(word), stream.has_ended)[1])
    page = visit(server)
    page.fill("#source", ENDS_EARLY)
    page.keyboard.type(" k l ")
    expect(page.locator(".ignored q")).to_have_text(" ".join([*words[read:], "k", "l"]))
    page.fill("#source", "a ")
    expect(page.locator(".ignored").last).to_be_empty()


@pytest.mark.long
def test_going_back_finds_the_own_picture_and_the_text(visit, gallery, shows):
    page = visit(gallery)
    choose(page, picture_file(11))
    page.fill("#source", "A b c d\n")
    shows(page, "A b c d\n", seed=11)
    own = page.get_attribute("#preview", "src")
    page.route("**/docs", lambda route: route.fulfill(body="The real page is slow to load."))
    page.get_by_text("API").click()
    page.wait_for_url("**/docs")
    page.go_back()
    shows(page, "A b c d\n", seed=11)
    assert page.get_attribute("#preview", "src") == own


def test_on_a_phone_the_box_grows_and_the_picture_stays_in_view(visit, gallery, expect):
    page = visit(gallery, **PHONE)
    low = page.locator("#source").bounding_box()["height"]
    page.fill("#source", "A b c d e f g h\n" * 5 + "🐶 k l\n")
    page.locator(".read").get_by_text("l", exact=True).tap()
    page.mouse.wheel(0, 2000)
    expect(page.locator("h1")).not_to_be_in_viewport()
    expect(page.locator("#overlay .top")).to_be_in_viewport(ratio=0.9)
    expect(page.locator("#caption")).to_be_in_viewport()
    box = page.eval_on_selector("#source", "box => [box.clientHeight, box.scrollHeight]")
    assert box[0] == box[1] > 2 * low
    page.locator(".read").get_by_text("🐶").tap()
    expect(page.locator("#caption")).to_have_text("The model does not see “🐶”.")
    expect(page.locator("#overlay rect")).to_have_count(0)


def test_the_docs_work_offline(visit, server, expect):
    page = visit(server, "docs")
    page.get_by_text("/translate", exact=True).last.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"model": "nmt"')
    assert page.url == f"{server.url}docs"  # so one press of Back leaves them


@pytest.mark.long
def test_a_typed_description_stands_for_the_picture(visit, reading_model, expect):
    with running([reading_model]) as server:
        page = visit(server)
        page.fill("#source", "D e f g.")
        expect(page.locator(".written")).to_have_attribute(
            "data-waiting", "This model needs a description."
        )
        expect(page.locator("#picture")).to_be_hidden()
        for word in ("x<b>y", "snow"):
            page.fill("#description", word)
            expect(page.locator(".looks")).to_contain_text(f"looks at “{word}” in the description")
