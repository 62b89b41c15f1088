"""Join the languages' scores, and make the tables and the page."""

from simmt.common.atomic import write_text
from simmt.pipeline.evaluation.tables import TABLES, write_table
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.report.contents import Contents
from simmt.pipeline.report.dvc_files import write_metrics, write_plots
from simmt.pipeline.report.page import render_page
from simmt.pipeline.report.results import Evaluated
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage

NO_REPORT = "<!doctype html><title>simmt</title><p>This workspace has no system to report on.\n"


def leave_empty() -> None:
    """DVC cannot switch this stage off, and wants each of its outputs."""
    for name in TABLES:
        write_text(paths.RESULTS / f"{name}.csv", "")
    for name in ("tables", "metrics", "plots"):
        (paths.RESULTS / name).mkdir(exist_ok=True)
    write_text(paths.RESULTS / "report.html", NO_REPORT)


def main(plan: Plan, machine: Machine) -> None:
    if not plan.translates:
        leave_empty()
        return
    evaluated = Evaluated(plan)
    contents = Contents(evaluated)
    page = render_page(contents)
    for name, table in evaluated.tables.items():
        write_table(paths.RESULTS / f"{name}.csv", table)
    contents.write_tables(paths.RESULTS / "tables")
    write_metrics(contents.tasks, paths.RESULTS / "metrics")
    write_plots(contents.results, contents.describing, paths.RESULTS / "plots")
    write_text(paths.RESULTS / "report.html", page)


if __name__ == "__main__":
    run_stage(main)
