"""The tables that show every system on one split of one language."""

from simmt.pipeline.evaluation.outputs import Condition
from simmt.pipeline.metrics.latency import LATENCY_METRICS
from simmt.pipeline.report.blocks import policy_blocks
from simmt.pipeline.report.cells import interval_cell, number, p_cell, score_cell, signed
from simmt.pipeline.report.evaluated import rows_of
from simmt.pipeline.report.results import SHUFFLED, Results
from simmt.pipeline.report.table import Cell, Column, Table

SUBSETS = {"without-unknown": "Without unknown words", "with-unknown": "With unknown words"}


def every_system(results: Results, lang: str, split: str) -> Table:
    metrics = results.quality_metrics(lang)

    def cells(condition: Condition) -> list[Cell]:
        others = [score_cell(results, condition, m) for m in ("length_ratio", *LATENCY_METRICS)]
        for cell in others:
            cell.value = None  # no system wins these
        return [*(interval_cell(results, condition, metric) for metric in metrics), *others]

    lowest_wins = [index for index, metric in enumerate(metrics) if metric == "ter"]
    columns = [Column("Quality", results.metric_name(metric, lang)) for metric in metrics]
    columns += [Column("Quality", "Length ratio")]
    columns += [Column("Latency", metric.upper()) for metric in LATENCY_METRICS]
    return Table(
        f"systems-{lang}-{split}",
        f"Every system on {results.pair(lang)}, {split}",
        f"{results.about[lang]['sentences'][split]:,} sentences. Ranges are 95% bootstrap "
        "intervals. Lower is better for TER and latency.",
        columns,
        [block.embolden(lowest_wins) for block in policy_blocks(results, lang, split, cells)],
        notes=[f"{results.label(s)}: {each['summary']}" for s, each in results.further.items()],
    )


def shuffled_images(results: Results, lang: str, split: str) -> Table:
    metrics = results.headline_metrics(lang)

    def cells(condition: Condition, metric: str) -> list[Cell]:
        own = results.mean(condition, metric)
        other = results.mean(condition._replace(regions=SHUFFLED), metric)
        if own is None or other is None:
            return [Cell() for _ in range(4)]
        test = results.test(condition, metric, SHUFFLED)
        return [
            *(Cell(number(each.value), deviation=number(each.deviation)) for each in (own, other)),
            Cell(signed(other.value - own.value)),
            p_cell(test),
        ]

    blocks = policy_blocks(
        results, lang, split, lambda at: [cell for m in metrics for cell in cells(at, m)]
    )
    return Table(
        f"shuffled-{lang}-{split}",
        f"Shuffled pictures on {results.pair(lang)}, {split}",
        "Each model translates with the right picture and with another sentence's. A drop shows "
        "that a model looks at the picture, not that it gains from it: for that, compare it with "
        "the baseline. p is from a paired test, and bold below 0.05; val is not tested.",
        [
            Column(results.metric_name(metric, lang), heading)
            for metric in metrics
            for heading in ("Right", "Shuffled", "Change", "p")
        ],
        blocks,
    ).or_remedy("Needs images for this split, and an entry in image_systems in params.yaml.")


def unknown_words(results: Results, lang: str, split: str) -> Table:
    subsets = results.tables["subsets"]
    subsets = subsets[(subsets["lang"] == lang) & (subsets["split"] == split)]
    sizes = dict(rows_of(subsets, ["subset", "sentences"]))
    keys = [*Condition._fields, "subset", "metric"]
    over_seeds = subsets.groupby(keys)["value"].agg(["mean", "std"]).reset_index()
    scores = {row[:-2]: row[-2:] for row in rows_of(over_seeds, [*keys, "mean", "std"])}
    places = [(subset, metric) for subset in SUBSETS for metric in results.headline_metrics(lang)]

    def cell(condition: Condition, place: tuple[str, str]) -> Cell:
        if (found := scores.get((*condition, *place))) is None:
            return Cell()
        return Cell(number(found[0]), float(number(found[0])), number(found[1]))

    blocks = policy_blocks(results, lang, split, lambda at: [cell(at, p) for p in places])
    return Table(
        f"unknown-{lang}-{split}",
        f"Unknown words on {results.pair(lang)}, {split}",
        "The sentences are parted by whether the source has a word that training did not teach. "
        "Their number is in each heading.",
        [
            Column(f"{SUBSETS[subset]} ({sizes.get(subset, 0):,})", results.metric_name(m, lang))
            for subset, m in places
        ],
        [block.embolden() for block in blocks],
    )
