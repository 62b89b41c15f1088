"""The tables that ask whether a model gains from the picture."""

from collections.abc import Mapping

from simmt.pipeline.evaluation.controls import is_noise
from simmt.pipeline.evaluation.outputs import Condition
from simmt.pipeline.report.blocks import policy_blocks
from simmt.pipeline.report.cells import interval_cell, p_cell, score_cell, signed
from simmt.pipeline.report.results import SHUFFLED, Results
from simmt.pipeline.report.table import Cell, Column, Table

GAINS = {"bleu": "BLEU", "prefix1": "First word, %"}
CONTRASTS = {
    "contrastive": "Pictures right, %",
    "contrastive_both": "Pairs right, %",
    "contrastive_strict": "Pictures right, ties wrong, %",
}


def probe_tables(results: Results, lang: str, split: str) -> list[Table]:
    return [table(results, lang, split) for table in (gains, noise, masks, contrasts)]


def gains(results: Results, lang: str, split: str) -> Table:
    grounded = {"grounding": "IoU", "pointing": "Pointing"}

    def cells(condition: Condition) -> list[Cell]:
        return [
            *(cell for m in GAINS for cell in _against(results, condition, m, "baseline")),
            *(interval_cell(results, condition, metric) for metric in grounded),
        ]

    return Table(
        f"gains-{lang}-{split}",
        f"Gains from the picture on {results.pair(lang)}, {split}",
        f"Gains are over {results.baseline}, and p is from a paired test; val is not tested. "
        "Ranges are 95% bootstrap intervals. Grounding is on detected regions.",
        [*_columns(GAINS), *(Column("Grounding, %", name) for name in grounded.values())],
        policy_blocks(
            results, lang, split, cells, results.systems if results.image_systems else []
        ),
    ).or_remedy("Needs an entry in image_systems in params.yaml.")


def noise(results: Results, lang: str, split: str) -> Table:

    def cells(condition: Condition) -> list[Cell]:
        return [cell for m in GAINS for cell in _against(results, condition, m, "noise")]

    systems = results.image_systems if any(map(is_noise, results.models.values())) else []
    return Table(
        f"noise-{lang}-{split}",
        f"Pictures against noise on {results.pair(lang)}, {split}",
        "A gain that a model trained on noise shares comes from the extra layer, not from the "
        "picture. Gains are over the system of the same name on noise, or else the first on noise.",
        _columns(GAINS),
        policy_blocks(results, lang, split, cells, systems),
    ).or_remedy("In params.yaml, add `noise: {detector: noise}` to features.")


def masks(results: Results, lang: str, split: str) -> Table:
    metrics = {"bleu": "BLEU", "masked_words": "Hidden words translated, %"}

    def cells(condition: Condition) -> list[Cell]:
        return [
            *(cell for m in metrics for cell in _against(results, condition, m, "masked")),
            score_cell(results, condition._replace(regions=SHUFFLED), "masked_words"),
        ]

    return Table(
        f"masks-{lang}-{split}",
        f"Hidden words on {results.pair(lang)}, {split}",
        "These systems were trained and tested with some source words hidden. Gains are over the "
        "text-only system with the same mask.",
        [*_columns(metrics), Column(metrics["masked_words"], "Shuffled")],
        policy_blocks(results, lang, split, cells, results.masked_systems),
    ).or_remedy(
        "In params.yaml, list a mask such as `colours` in probes.masks, and add a text-only "
        "and an image system with `mask: colours`. It must hide some word of this split."
    )


def contrasts(results: Results, lang: str, split: str) -> Table:
    def cells(condition: Condition) -> list[Cell]:
        return [interval_cell(results, condition, metric) for metric in CONTRASTS]

    return Table(
        f"contrastive-{lang}-{split}",
        f"Contrastive pairs on {results.pair(lang)}, {split}",
        "A source has two pictures and two translations. A picture is right if it gives its own "
        "translation the lower perplexity, and a pair if both are. Text alone scores 50 and 0. "
        "A tie counts half, but in the last column, as in CoMMuTE's own script, it is wrong.",
        [Column("", name) for name in CONTRASTS.values()],
        policy_blocks(results, lang, split, cells, results.systems),
    ).or_remedy("Needs a split whose lines are in pairs, listed in probes.contrastive.")


def _columns(metrics: Mapping[str, str]) -> list[Column]:
    return [Column(name, each) for name in metrics.values() for each in ("Score", "Gain", "p")]


def _against(results: Results, condition: Condition, metric: str, control: str) -> list[Cell]:
    score = interval_cell(results, condition, metric)
    score.mark = ""  # it is always about the baseline
    if (test := results.test(condition, metric, control)) is None:
        return [score, Cell(), Cell()]
    return [score, Cell(signed(test.difference)), p_cell(test)]
