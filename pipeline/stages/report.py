"""Join the languages' scores, and make the tables and the page."""

from simmt.common.atomic import write_text
from simmt.pipeline.common import paths
from simmt.pipeline.common.params import load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.evaluation.tables import write_table
from simmt.pipeline.report.contents import Contents
from simmt.pipeline.report.dvc_files import write_metrics, write_plots
from simmt.pipeline.report.page import render_page
from simmt.pipeline.report.params import ReportParams
from simmt.pipeline.report.results import Results


def main() -> None:
    results = Results(load(ReportParams))
    contents = Contents(results)
    page = render_page(contents)
    for name, table in results.tables.items():
        write_table(paths.RESULTS / f"{name}.csv", table)
    contents.write_tables(paths.RESULTS / "tables")
    write_metrics(results, paths.RESULTS / "metrics")
    write_plots(results, paths.RESULTS / "plots")
    write_text(paths.RESULTS / "report.html", page)


if __name__ == "__main__":
    run_stage(main)
