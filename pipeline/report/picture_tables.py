"""The tables that ask whether a model gains from the picture."""

from collections.abc import Mapping

from simmt.pipeline.evaluation.probes import is_noise
from simmt.pipeline.report.cells import (
    interval_cell,
    number,
    p_cell,
    policy_blocks,
    score_cell,
    signed,
)
from simmt.pipeline.report.published import Published
from simmt.pipeline.report.quality_tables import to_add
from simmt.pipeline.report.results import DETECTED, GOLD, SHUFFLED, Results, rows_of
from simmt.pipeline.report.table import Block, Cell, Column, Row, Table
from simmt.pipeline.systems.outputs import Condition

# The paper's Tables 7 and 8: whether attention finds what a word names.

HEADINGS = {"grounding": "IoU", "label_cosine": "Cosine", "label_match": "Exact match"}
YARDSTICKS = {
    "random": "a random region",
    "largest": "the largest region",
    "best": "the best region",
}
NEEDS_BOXES = (
    "Needs a test set with boxes from Flickr30k Entities (`align: [entities]` in params.yaml), "
    "and features that have boxes. Imported features have none for the gold boxes."
)


def grounding_tables(
    results: Results, published: Published, splits: Mapping[str, str]
) -> list[Table]:
    """`splits` holds the split of each language."""
    gold = Table(
        "table-7",
        "Table 7: Grounding on gold boxes",
        "The percentage of aligned words whose most-attended box has an IoU of 0.5 or more with "
        "one of their own. The last rows show what a fixed rule would score.",
        *_grid(results, published, splits, GOLD, ["grounding"]),
    )
    detected = Table(
        "table-8",
        "Table 8: Grounding on detected regions",
        "The same percentage among the detector's regions, and how well the label of the "
        "most-attended region agrees with the noun.",
        *_grid(results, published, splits, DETECTED, list(HEADINGS)),
    )
    if detected.blocks:
        lacking = (item for about in results.about.values() for item in about["lacking"].items())
        detected.notes = [
            f"{HEADINGS[name]}: {text}" for name, text in dict.fromkeys(lacking) if name in HEADINGS
        ]
    for table in (gold, detected):
        table.remedy = to_add(results, "mmt", "mmt-sup", "mmt-sup-ft")
        if not table.blocks:
            table.remedy = f"{table.remedy} {NEEDS_BOXES}".strip()
    return [gold, detected]


def _grid(
    results: Results,
    published: Published,
    splits: Mapping[str, str],
    regions: str,
    metrics: list[str],
) -> tuple[list[Column], list[Block]]:
    places = [(lang, split, metric) for lang, split in splits.items() for metric in metrics]
    policy = results.main_policies[0]  # attention is the same under every policy
    systems = []
    for system in results.image_systems:
        cells = [
            score_cell(
                results,
                system.at(lang, split, policy, regions),
                metric,
                published.on_test2016(regions, system.name, lang, split, metric),
            )
            for lang, split, metric in places
        ]
        if any(cell.text for cell in cells):
            systems.append(Row(results.label(system), cells))

    keys = ["features", "regions", "choice", "lang", "split", "metric", "value"]
    found = rows_of(results.tables["yardsticks"], keys)
    scored = {row[:-1]: number(row[-1], metric=row[-2]) for row in found}
    yardsticks = [
        Row(
            f"{label} ({features})" if len(results.feature_sets) > 1 else label,
            [Cell(scored.get((features, regions, choice, *place), "")) for place in places],
            aside=True,
        )
        for features in results.feature_sets
        for choice, label in YARDSTICKS.items()
    ]
    columns = [Column(f"{results.pair(lang)}, {split}", HEADINGS[m]) for lang, split, m in places]
    return columns, [Block("", systems).embolden(), Block("", yardsticks)]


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
