"""The command that makes one table of a workspace's scores, for a paper."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Format(StrEnum):
    md = "md"
    tex = "tex"
    csv = "csv"


def table(
    rows: Annotated[
        list[str] | None,
        Argument(
            metavar="[SYSTEM[=LABEL]]...",
            help="The rows, by default all. Write mmt-res4 for mmt on the features res4 alone.",
        ),
    ] = None,
    metric: Annotated[
        list[str] | None, Option(help="A name from results/means.csv, by default bleu.")
    ] = None,
    split: Annotated[list[str] | None, Option(help="By default, every test set.")] = None,
    lang: Annotated[list[str] | None, Option(help="By default, every language.")] = None,
    policy: Annotated[
        list[str] | None, Option(help="Each gets a block. By default, wait-k and full.")
    ] = None,
    intervals: Annotated[
        bool, Option("--intervals", help="Add the 95% bootstrap intervals.")
    ] = False,
    ending: Annotated[Format, Option("--format", help="Markdown, LaTeX or CSV.")] = Format.md,
) -> None:
    """Print a table of this workspace's scores, with the rows and columns that you choose.

    Repeat --metric, --split, --lang or --policy for several. The table keeps your order.

    \b
    Example:
      simmt table nmt mmt --metric meteor --split test2016 --split test2017
      simmt table "nmt=Text only" "mmt=Ours" --policy wait-3 --format tex > table.tex
    """
    import sys

    from simmt.common.errors import InputError
    from simmt.pipeline.evaluation.about import ABOUT_FILE
    from simmt.pipeline.plan import paths
    from simmt.pipeline.report.chosen_table import Choice, chosen_table, task_of
    from simmt.pipeline.report.exports import table_files
    from simmt.pipeline.report.results import Evaluated
    from simmt.pipeline.systems import read_plan

    plan = read_plan(Path())
    for folder in map(paths.evaluation, plan.params.langs):
        if not (folder / ABOUT_FILE).exists():
            raise InputError(f"{folder} has no scores yet. Run `dvc repro`, or `dvc pull`.")
    choice = Choice(rows or (), metric or (), split or (), lang or (), policy or (), intervals)
    results = task_of(Evaluated(plan), choice)
    sys.stdout.write(table_files(results, chosen_table(results, choice))[ending])
