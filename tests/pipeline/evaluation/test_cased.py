"""From raw text, through a model's folder, to the detokenised text that is scored."""

import pytest

from simmt.common.textfiles import write_lines
from simmt.model import TextTranslator
from simmt.pipeline.corpus.dataset import write_cased
from simmt.pipeline.evaluation.language import decode_ahead
from simmt.pipeline.plan import paths
from simmt.pipeline.systems.decoder import split_inputs
from tests.plans import TINY, decoder_of, lay_out, machine_of, plan_of, train


def cased_plan(root, line):
    plan = plan_of(root, **TINY)
    for split in plan.splits.values():
        for lang in ("en", "de"):
            write_lines(root / plan.params.inputs.multi30k / f"{split.stem}.{lang}", [line])
    for split in plan.splits.values():
        for lang in ("en", "de"):
            write_cased(plan, split, lang, root / paths.TEXT)
    return plan


def test_a_finished_model_gains_a_recaser_without_a_step(tmp_path, capsys):
    lay_out(tmp_path)
    folder = train(plan_of(tmp_path, **TINY), "models nmt de 1")
    weights = (folder / "weights.safetensors").read_bytes()
    assert TextTranslator.load(folder).tokenised.model.recaser is None
    train(cased_plan(tmp_path, "A B"), "models nmt de 1")
    assert "done already" in capsys.readouterr().err
    assert (folder / "weights.safetensors").read_bytes() == weights
    assert TextTranslator.load(folder).tokenised.model.recaser.words["b"] == (0, 1, "B")


@pytest.mark.parametrize(("line", "tokens"), [("A b", "a b"), ("A b 1987 🐶", "a b 1987 🐶")])
def test_the_scored_text_is_what_a_user_gets_and_is_decoded_once(tmp_path, line, tokens):
    lay_out(tmp_path, {"val.en": tokens})
    plan = cased_plan(tmp_path, line)
    folder = train(plan, "models nmt de 1")
    decoder = decoder_of(plan, 0, machine_of(tmp_path))
    (given,) = split_inputs(plan.splits["val"], None, aligned=False)
    (expected,) = TextTranslator.load(folder).translate([line], 1)
    assert decoder.proper(given, decoder.translate(given, "wait-1")) == [expected.text]
    again = decoder_of(plan, 0, machine_of(tmp_path))
    again._decode = lambda *_: pytest.fail("It decoded again.")
    assert again.proper(given, again.translate(given, "wait-1")) == [expected.text]


def test_a_job_decodes_the_copies_too_so_that_assembling_finds_them(tmp_path):
    lay_out(tmp_path, {"val.en": "a b 1987 🐶"})
    plan = cased_plan(tmp_path, "A b 1987 🐶")
    train(plan, "models nmt de 1")
    decode_ahead(plan, "de", plan.scored_runs("de")[:1], machine_of(tmp_path, SIMMT_ROLE="1/1"))
    decoder = decoder_of(plan, 0, machine_of(tmp_path, SIMMT_ROLE="assemble"))
    (given,) = split_inputs(plan.splits["val"], None, aligned=False)
    (line,) = decoder.proper(given, decoder.translate(given, "wait-1"))
    assert "1987" in line and "🐶" in line


def test_a_corpus_of_tokens_has_no_raw_text(tmp_path):
    cased_plan(tmp_path, "a t @-@ shirt .")
    assert not (tmp_path / paths.TEXT).exists()
