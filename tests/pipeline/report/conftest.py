import pytest

from tests.fake_results import ADAPTIVE, POLICIES, make_report


@pytest.fixture(scope="session")
def grid(tmp_path_factory):
    """The results folder of the paper's grid, with one outside system."""
    options = {"langs": ("de", "fr", "cs"), "seeds": (1, 2, 3), "outside": ["their_best"]}
    options["policies"] = [*POLICIES, *ADAPTIVE]
    return make_report(tmp_path_factory.mktemp("grid"), beam=5, **options)


@pytest.fixture(scope="session")
def text_only(tmp_path_factory):
    """One system and one seed, in a language without Meteor."""
    options = {"langs": ("xx",), "systems": {"nmt": ("none", "prefix", 0)}, "synthetic": True}
    return make_report(tmp_path_factory.mktemp("text"), **options)
