"""The CSV files of results."""

from pathlib import Path

import pandas as pd

from simmt.common.atomic import write_text

TABLES = ("scores", "means", "tests", "subsets", "yardsticks", "curves")
REFERENCE = "reference"  # among the yardsticks, the `choice` of the references' own scores
OF_START = " (start)"  # follows a start's name among the curves, as a system may share the name
NUMERIC = {
    *("seed", "seeds", "sentences", "value", "mean", "deviation", "low", "high", "difference", "p"),
    *("step", "epoch", "lr", "translation_loss", "fusion_loss", "score"),
}


def write_table(path: Path, table: pd.DataFrame) -> None:
    write_text(path, table.to_csv(index=False, float_format="%.6g", lineterminator="\n"))


def read_table(path: Path) -> pd.DataFrame:
    """Names stay text, even a system called `NA` or a split called `2018`."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    return table.assign(**{name: pd.to_numeric(table[name]) for name in table if name in NUMERIC})
