"""The page at the size of the `paper` preset. With `-s`, it prints what docs/results.md quotes."""

import random
import time
from functools import cache

import numpy as np
import pytest
from PIL import Image

from simmt.common.textfiles import read_lines
from simmt.pipeline.stages import report
from tests.fake_results import FakeResults
from tests.plans import run_main
from tests.shared import SHARED, needs_shared

STEMS = {"test2016": "test_2016_flickr", "test2017": "test_2017_flickr", "coco": "test_2017_mscoco"}
# The share of words that is replaced by words drawn from the corpus, at each level.
BY_SYSTEM, BY_POLICY, BY_REGIONS = 0.25, 0.15, 0.08
REGIONS = 36
# The milliseconds from a choice until the frame after its result is drawn.
TIMED = """async (changes) => {
    const { choose } = await import("report/view.js");
    const start = performance.now();
    await choose(changes);
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return Math.round(performance.now() - start);
}"""


@cache
def multi30k(lang, split):
    return read_lines(SHARED / f"reference/moses/{STEMS.get(split, split)}.{lang}.gz")


@cache
def varied(lang, split, *levels):
    """The references, with words replaced for each level, which is a share and a name."""
    if not levels:
        return multi30k(lang, split)
    rng, share = random.Random(repr(levels)), levels[-1][0]
    words = " ".join(multi30k(lang, split)).split()
    return [
        " ".join(rng.choice(words) if rng.random() < share else word for word in line.split())
        for line in varied(lang, split, *levels[:-1])
    ]


class PaperSized(FakeResults):
    """Multi30k's text, translations that nearly all differ, and pictures of coloured noise."""

    examples = 24
    rng = np.random.default_rng(0)

    def text(self, lang, split):
        return multi30k(lang, split)

    def used(self, split):
        return list(range(len(self.text("en", split))))

    def pictured(self, split):
        return True

    def picture(self):
        return Image.fromarray(self.rng.integers(256, size=(75, 100, 3), dtype="uint8")).resize(
            (400, 300)
        )

    def translations(self, condition):
        levels = (BY_SYSTEM, condition.system), (BY_POLICY, condition.policy)
        return varied(condition.lang, condition.split, *levels, (BY_REGIONS, condition.regions))

    def example(self, split, row):
        entry = super().example(split, row)
        boxes = np.sort(self.rng.random((REGIONS, 2, 2)), axis=1).reshape(-1, 4).round(3)
        entry["detected"]["butd"] = {"boxes": boxes.tolist(), "labels": ["thing"] * REGIONS}
        for kinds in entry["attention"].values():
            weights = self.rng.dirichlet([0.3] * REGIONS, len(kinds["detected"]))
            kinds["detected"] = weights.round(3).tolist()
        return entry


@pytest.mark.slow
@needs_shared
def test_the_papers_grid_stays_under_25_megabytes(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PaperSized(langs=("de", "fr", "cs"), seeds=(1, 2, 3)).write()
    start = time.process_time()
    run_main(report)
    size = (tmp_path / "results/report.html").stat().st_size
    print(f"\n{size / 1e6:.1f} MB, made in {time.process_time() - start:.0f} s of CPU time")
    assert size < 25e6

    page = visit(tmp_path / "results", "#sentences")
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable")

    def cpu_time():
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(each["value"] for each in metrics if each["name"] == "ThreadTime")

    print(f"opening: {page.evaluate('performance.now()'):.0f} ms")
    assert "1,000 sentences" in page.inner_text("#tally")
    for changes in (
        *({"find": "dog"}, {"find": "dogs"}, {"find": ""}, {"order": "gain"}, {"page": 2}),
        *({"policy": "wait-3"}, {"lang": "fr"}, {"lang": "de"}, {"sentence": 900}),
    ):
        start, elapsed = cpu_time(), page.evaluate(TIMED, changes)
        print(f"{changes}: {elapsed} ms, {cpu_time() - start:.0f} ms of CPU time")
    assert "Sentence 900, wait-3" in page.inner_text("#step-action")
