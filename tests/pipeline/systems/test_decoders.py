"""Evaluation needs nothing of a decoder but its translations, and no source or single reference."""

from dataclasses import replace

import pytest

from simmt.common.textfiles import write_lines
from simmt.pipeline.evaluation.language import LanguageEvaluation
from simmt.pipeline.metrics import METRIC_NAMES
from simmt.pipeline.systems.decoder import Decoder, split_inputs
from simmt.pipeline.systems.outputs import Output
from tests.plans import TINY, lay_out, plan_of

LINE = "ein hund läuft im park"


class Constant(Decoder):
    def policies(self, split):
        return ["full"]

    def translate(self, given, policy):
        self.sources = given.sources
        return Output(self.condition(given, policy), self.seed, [LINE], [[0] * 5])


@pytest.mark.parametrize(("references", "is_perfect"), [(1, False), (2, True)])
def test_a_split_with_no_source_and_several_references(tmp_path, references, is_perfect):
    lay_out(tmp_path)
    plan = plan_of(tmp_path, **TINY)
    plan.splits["val"] = replace(plan.splits["val"], source_lang=None, reference_count=references)
    write_lines(plan.splits["val"].text("de").with_name("val.2.txt"), [LINE])
    evaluation, decoder = (
        LanguageEvaluation(plan, "de", tmp_path / "out"),
        Constant("c", "f", "de", 1),
    )
    evaluation.evaluate(decoder)
    scores = evaluation.board.scores().set_index("metric").value
    assert decoder.sources == [[]] and "al" not in scores and set(scores.index) <= {*METRIC_NAMES}
    for metric in ("bleu", "meteor", "chrf", "prefix3"):
        assert scores[metric] == pytest.approx(100) if is_perfect else scores[metric] < 10


def test_a_split_with_one_image_is_not_scored_on_shuffled_pictures(tmp_path):
    lay_out(tmp_path)
    plan = plan_of(tmp_path, **TINY)
    inputs = split_inputs(plan.splits["val"], plan.features["f"], aligned=False)
    assert [given.kind for given in inputs] == ["detected"]
