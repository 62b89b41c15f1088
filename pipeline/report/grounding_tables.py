"""The paper's Tables 7 and 8: whether attention finds what a word names."""

from collections.abc import Mapping

from simmt.pipeline.report.cells import number, score_cell
from simmt.pipeline.report.evaluated import rows_of
from simmt.pipeline.report.published import Published
from simmt.pipeline.report.quality_tables import to_add
from simmt.pipeline.report.results import DETECTED, GOLD, Results
from simmt.pipeline.report.table import Block, Cell, Column, Row, Table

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
