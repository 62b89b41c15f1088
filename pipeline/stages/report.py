"""Join the languages' scores."""

import pandas as pd

from simmt.common.atomic import write_json
from simmt.pipeline.common import paths
from simmt.pipeline.common.params import Name, StageParams, load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.evaluation.tables import TABLES, read_table, write_table


class ReportParams(StageParams):
    langs: list[Name]


def main() -> None:
    params = load(ReportParams)
    for name in TABLES:
        parts = [read_table(paths.evaluation(lang) / f"{name}.csv") for lang in params.langs]
        write_table(paths.RESULTS / f"{name}.csv", pd.concat(parts))
    means = read_table(paths.RESULTS / "means.csv")
    chosen = means[means["metric"].isin(["bleu", "grounding"])]
    write_json(paths.RESULTS / "metrics.json", {".".join(row[:7]): row[8] for row in chosen.values})


if __name__ == "__main__":
    run_stage(main)
