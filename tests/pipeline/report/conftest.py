from contextlib import chdir

import pytest

from simmt.pipeline.stages import report
from tests.fake_results import (
    ADAPTIVE,
    GRID,
    POLICIES,
    PROBES,
    FakeResults,
    make_report,
    pass_for_multi30k,
)
from tests.pipeline.report.reader import browser, visit  # noqa: F401
from tests.plans import run_main

PAPER = {
    "langs": ("de", "fr", "cs"),
    "seeds": (1, 2, 3),
    "outside": ["their_best"],
    "policies": [*POLICIES, *ADAPTIVE],
    "beam": 5,
}


@pytest.fixture(scope="session")
def grid(tmp_path_factory):
    """The results folder of the paper's grid, with one outside system."""
    return make_report(tmp_path_factory.mktemp("grid"), **PAPER)


@pytest.fixture(scope="session")
def everything(tmp_path_factory):
    """The same with the probes, the published figures and more sentences."""
    folder = tmp_path_factory.mktemp("everything")
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        FakeResults(
            **PAPER, systems=GRID | PROBES, sizes={"train": 800, "val": 4, "test2016": 25}
        ).write()
        pass_for_multi30k(patch, PAPER["langs"])
        run_main(report)
    return folder / "results"


@pytest.fixture(scope="session")
def text_only(tmp_path_factory):
    """One system with a start, and one seed, in a language without Meteor."""
    options = {"langs": ("xx",), "systems": {"nmt": ("none", "prefix", 0)}, "synthetic": True}
    return make_report(tmp_path_factory.mktemp("text"), **options, has_start=True)
