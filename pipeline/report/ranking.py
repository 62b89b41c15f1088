"""Every system in order of merit, as in Table 4 of WMT17's findings."""

from simmt.pipeline.report.cells import number, p_value, score_cell
from simmt.pipeline.report.results import FULL, Results, System
from simmt.pipeline.report.table import WINNER, Block, Cell, Column, Row, Table

MEASURES = {"gate": "Mean gate", "imagined": "Imagined, cosine"}


def ranking(results: Results, lang: str, split: str) -> Table:
    main = results.main_metric(lang)
    metrics = [name for name in ("bleu", "meteor", "ter") if name in results.quality_metrics(lang)]
    measures = results.about[lang].get("measures", [])

    def row(system: System, policy: str) -> Row:
        condition = system.at(lang, split, policy)
        cells = [score_cell(results, condition, metric) for metric in metrics]
        test, label = results.test(condition, main, "best"), results.label(system)
        cells.append(Cell(p_value(test.p)) if test else Cell())
        for name in measures:
            mean = results.mean(condition, name)
            cells.append(Cell(number(mean.value, decimals=3) if mean else ""))
        return Row(label, cells, winner=bool(test and not test.significant))

    blocks = []
    for policy in results.policies:
        means = {s: results.mean(s.at(lang, split, policy), main) for s in results.systems}
        scores = {system: mean.value for system, mean in means.items() if mean}
        rows = [row(system, policy) for system in sorted(scores, key=lambda s: -scores[s])]
        blocks.append(Block(policy, rows).embolden([metrics.index("ter")]))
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
