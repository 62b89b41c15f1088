"""The command that ranks systems by people's judgements."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from simmt.pipeline.cli.text import print_lines

if TYPE_CHECKING:
    from simmt.pipeline.metrics.direct_assessment.ranking import Ranking


def rank(
    files: Annotated[
        list[Path],
        Argument(
            metavar="JUDGEMENTS...",
            help="A CSV with the columns assessor, system, segment and score, Appraise's export, "
            "or a campaign of `simmt assess`. Several files are ranked together.",
        ),
    ],
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every p-value.")] = False,
    pair: Annotated[
        str | None, Option(help="The languages to rank, such as eng-deu, if there are several.")
    ] = None,
    ignore_controls: Annotated[
        bool,
        Option("--ignore-controls", help="Keep the assessors who fail on the degraded items."),
    ] = False,
) -> None:
    """Rank systems by people's scores from 0 to 100, as WMT's direct assessment does.

    It prints each system's raw and standardised (z) score, its cluster of tied systems, and the
    pairwise tests. Assessors whom quality control leaves out are named on stderr.

    \b
    Example:
      simmt rank data/judgements/de/test.full.csv
    """
    import json
    from dataclasses import asdict

    from simmt.common.console import notice
    from simmt.pipeline.assessment.judgement_files import rank_files
    from simmt.pipeline.assessment.remarks import remarks_on

    ranking = rank_files(*files, pair=pair, uses_controls=not ignore_controls)
    if as_json:
        systems = {name: asdict(score) for name, score in ranking.systems.items()}
        print_lines([json.dumps({"systems": systems, "p": ranking.p}, indent=2)])
    else:
        print_lines(_tables(ranking))
    for remark in remarks_on(ranking):
        notice(remark)


def _tables(ranking: "Ranking") -> list[str]:
    from simmt.pipeline.metrics.direct_assessment.quality_control import SIGNIFICANCE

    numbered = list(enumerate(ranking.systems.items(), start=1))
    scores = [
        [str(number), name, str(each.cluster), f"{each.raw:.1f}", f"{each.z:z.3f}", str(each.n)]
        for number, (name, each) in numbered
    ]
    lines = aligned([["#", "system", "cluster", "raw", "z", "n"], *scores], left=(1,))
    if len(numbered) == 1:
        return lines

    tests = [["#", "system", *(str(number) for number, _ in numbered)]]
    for number, (name, _) in numbered:
        values = (ranking.p[name].get(other, 1.0) for other in ranking.systems)
        tests.append(
            [str(number), name, *(f"{p:.1e}" if p < SIGNIFICANCE else "-" for p in values)]
        )
    legend = f"Where a row beats a column at p < {SIGNIFICANCE} (one-sided rank-sum test), p is:"
    return [*lines, "", legend, *aligned(tests, left=(1,))]


def aligned(rows: Sequence[Sequence[str]], left: Sequence[int]) -> list[str]:
    """The lines of a table. All columns but those in `left` hold numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(widths[column]) if column in left else cell.rjust(widths[column])
            for column, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]
