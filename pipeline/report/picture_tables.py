"""The tables that ask whether a model looks at the picture, and whether it gains from it."""

from simmt.pipeline.metrics import Family, names_of
from simmt.pipeline.report.cells import (
    Columns,
    View,
    change_cells,
    interval_cell,
    number,
    p_cell,
    score_cell,
    scored,
    signed,
)
from simmt.pipeline.report.table import Cell, Table
from simmt.pipeline.systems.outputs import SHUFFLED, Condition

GAINS = ("bleu", "prefix1")


def shuffled_pictures(view: View) -> Table:
    results = view.results

    def columns(metric: str) -> Columns:
        def cells(at: Condition) -> list[Cell]:
            right = results.mean(at, metric)
            wrong = results.mean(at._replace(regions=SHUFFLED), metric)
            if right is None or wrong is None:
                return [Cell() for _ in range(4)]
            scores = (Cell(number(m.value), deviation=number(m.deviation)) for m in (right, wrong))
            change = Cell(signed(wrong.value - right.value), scored=scored(at, metric))
            test = results.test(at, metric, SHUFFLED)
            return [*scores, change, p_cell(test)]

        return Columns(view.heading(metric), ("Right", "Shuffled", "Change", "p"), cells)

    return view.table(
        "shuffled",
        "Shuffled pictures",
        "Each model translates with the right picture and with another sentence's. A drop shows "
        "that a model looks at the picture, not that it gains from it: for that, compare it with "
        "the baseline. p is from a paired test, and bold below 0.05; val is not tested.",
        [*map(columns, results.headline_metrics(view.lang))],
        remedy="Needs images for this split, and an entry in image_systems in params.yaml.",
    )


def probe_tables(view: View) -> list[Table]:
    return [_gains(view), _noise(view), _masks(view), _contrasts(view)]


def _gains(view: View) -> Table:
    results = view.results
    columns = [_gain(view, metric, "baseline") for metric in GAINS]
    columns.append(view.scores(("grounding", "pointing"), "Grounding, %"))
    return view.table(
        "gains",
        "Gains from the picture",
        f"Gains are over {results.baseline or 'the baseline'}, and p is from a paired test; val is "
        "not tested. Ranges are 95% bootstrap intervals. Grounding is on detected regions.",
        columns,
        view.blocks(columns, results.systems if results.image_systems else []),
        remedy="Needs an entry in image_systems in params.yaml.",
    )


def _noise(view: View) -> Table:
    columns = [_gain(view, metric, "noise") for metric in GAINS]
    has_control = any(model.sees_noise for model in view.results.models.values())
    return view.table(
        "noise",
        "Pictures against noise",
        "A gain that a model trained on noise shares comes from the extra layer, not from the "
        "picture. Gains are over the system of the same name on noise, or else the first on noise.",
        columns,
        view.blocks(columns, view.results.image_systems if has_control else []),
        remedy="In params.yaml, add `noise: {detector: noise}` to features.",
    )


def _masks(view: View) -> Table:
    def shuffled(at: Condition) -> list[Cell]:
        return [score_cell(view.results, at._replace(regions=SHUFFLED), "masked_words")]

    columns = [_gain(view, metric, "masked") for metric in ("bleu", "masked_words")]
    columns.append(Columns(view.heading("masked_words"), ["Shuffled"], shuffled))
    return view.table(
        "masks",
        "Hidden words",
        "These systems were trained and tested with some source words hidden. Gains are over the "
        "text-only system with the same mask.",
        columns,
        view.blocks(columns, view.results.masked_systems),
        remedy="In params.yaml, list a mask such as `colours` in probes.masks, and add a text-only "
        "and an image system with `mask: colours`. It must hide some word of this split.",
    )


def _contrasts(view: View) -> Table:
    columns = [view.scores(names_of(Family.CONTRASTIVE))]
    return view.table(
        "contrastive",
        "Contrastive pairs",
        "A source has two pictures and two translations. A picture is right if it gives its own "
        "translation the lower perplexity, and a pair if both are. Text alone scores 50 and 0. "
        "A tie counts half, but in the last column, as in CoMMuTE's own script, it is wrong.",
        columns,
        view.blocks(columns, view.results.systems),
        remedy="Needs a split whose lines are in pairs, listed in probes.contrastive.",
    )


def _gain(view: View, metric: str, control: str) -> Columns:
    def cells(at: Condition) -> list[Cell]:
        score = interval_cell(view.results, at, metric)
        score.mark = ""  # it is always about the baseline
        return [score, *change_cells(view.results, at, metric, control)]

    return Columns(view.heading(metric), ("Score", "Gain", "p"), cells)
