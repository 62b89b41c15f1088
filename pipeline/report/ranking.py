"""Every system in order of merit, as in Table 4 of WMT17's findings."""

from functools import partial

from simmt.pipeline.evaluation.outputs import Condition
from simmt.pipeline.report.blocks import system_blocks
from simmt.pipeline.report.cells import number, p_value, score_cell
from simmt.pipeline.report.results import FULL, Results, System
from simmt.pipeline.report.table import WINNER, Cell, Column, Row, Table

MEASURES = {"gate": "Mean gate", "imagined": "Imagined, cosine"}


def in_order_of_merit(results: Results, lang: str, split: str, policy: str) -> list[System]:
    """All that have a score there, with the yardsticks among them."""
    main = results.main_metric(lang)
    means = {s: results.mean(s.at(lang, split, policy), main) for s in results.with_yardsticks}
    scores = {system: mean.value for system, mean in means.items() if mean}
    return sorted(scores, key=lambda system: -scores[system])


def is_winner(results: Results, condition: Condition) -> bool:
    test = results.test(condition, results.main_metric(condition.lang), "best")
    return bool(test and not test.significant)


def ranking(results: Results, lang: str, split: str) -> Table:
    main, metrics = results.main_metric(lang), results.ranking_metrics(lang)
    measures = results.about[lang].get("measures", [])

    def row(policy: str, system: System) -> Row:
        condition = system.at(lang, split, policy)
        cells = [score_cell(results, condition, metric) for metric in metrics]
        test = results.test(condition, main, "best")
        cells.append(Cell(p_value(test.p)) if test else Cell())
        for name in measures:
            mean = results.mean(condition, name)
            cells.append(Cell(number(mean.value, decimals=3) if mean else ""))
        return Row(results.label(system), cells, winner=is_winner(results, condition))

    blocks = [
        block.embolden([metrics.index("ter")])
        for policy in results.policies
        for block in system_blocks(
            results, policy, in_order_of_merit(results, lang, split, policy), partial(row, policy)
        )
    ]
    beam = results.beam(lang) if FULL in results.policies else 1
    headings = [*(results.metric_name(metric, lang) for metric in metrics), "p against the first"]
    return Table(
        f"ranking-{lang}-{split}",
        f"Ranking on {results.pair(lang)}, {split}",
        f"By {results.metric_name(main, lang)}. {WINNER} marks the winners: the first, and all "
        "that approximate randomisation cannot tell from it. val is not tested."
        + (f" Whole sentences have a beam of {beam}." if beam > 1 else ""),
        [Column("", name) for name in (*headings, *(MEASURES.get(m, m) for m in measures))],
        blocks,
    )
