"""The weights that tuning gave each reranker's features."""

from simmt.pipeline.report.cells import number
from simmt.pipeline.report.results import Results, System
from simmt.pipeline.report.table import Block, Cell, Column, Row, Table


def weights_tables(results: Results, lang: str) -> list[Table]:
    """None without a reranker."""
    weights: dict[System, dict[str, float]] = {}
    for entry in results.about[lang].get("further_systems", {}).values():
        if entry["weights"]:
            weights.setdefault(System.of(entry), entry["weights"])

    def row(feature: str) -> Row:
        found = (each.get(feature) for each in weights.values())
        return Row(feature, [Cell("" if w is None else number(w, decimals=6)) for w in found])

    features = dict.fromkeys(feature for each in weights.values() for feature in each)
    table = Table(
        f"weights-{lang}",
        f"The rerankers' weights on {results.pair(lang)}",
        "They were tuned on val, and are the first seed's. simmt:words is a candidate's length, "
        "simmt:rank its place in the beam, and simmt:MODEL its log-probability under that model. "
        "Features have scales of their own, so a larger weight need not matter more.",
        [Column("", results.label(system)) for system in weights],
        [Block("", [*map(row, features)])],
        stub="Feature",
    )
    return [table] if table.blocks else []
