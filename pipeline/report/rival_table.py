"""Paired tests against the systems that `evaluate.against` names."""

from dataclasses import replace

from simmt.pipeline.evaluation.outputs import Condition
from simmt.pipeline.report.blocks import policy_blocks
from simmt.pipeline.report.cells import p_cell, signed
from simmt.pipeline.report.results import Results
from simmt.pipeline.report.table import Block, Cell, Column, Table

NAMED = "system "  # begins `against` in the tests


def rival_tables(results: Results, lang: str, split: str) -> list[Table]:
    """None without such tests. Describers have those against the baseline here too."""
    rivals = {"baseline": results.baseline} if results.describes else {}
    tested = dict.fromkeys(results.tables["tests"]["against"])
    named = {each: each.removeprefix(NAMED) for each in tested if each.startswith(NAMED)}
    rivals |= {against: name for against, name in named.items() if name not in rivals.values()}
    metrics = results.ranking_metrics(lang)

    def blocks_against(against: str, name: str) -> list[Block]:
        def cells(condition: Condition) -> list[Cell]:
            tests = (results.test(condition, metric, against) for metric in metrics)
            return [
                cell
                for test in tests
                for cell in (Cell(signed(test.difference) if test else ""), p_cell(test))
            ]

        return [
            replace(block, group=f"{block.group} against {name}".strip())
            for block in policy_blocks(results, lang, split, cells)
        ]

    table = Table(
        f"against-{lang}-{split}",
        f"Tests against named systems on {results.pair(lang)}, {split}",
        "A change is the row's score less that of the system named above it, so lower is better "
        "for TER. p is from a paired test, and bold below 0.05 except for a yardstick."
        + ("" if results.describes else " There are rows only under that system's policies."),
        [Column(results.metric_name(m, lang), each) for m in metrics for each in ("Change", "p")],
        [block for rival in rivals.items() for block in blocks_against(*rival)],
    )
    return [table] if table.blocks else []
