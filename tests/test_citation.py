import tomllib

from ruamel.yaml import YAML

from simmt import __version__
from tests.shared import ROOT


def test_the_citation_is_of_this_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    citation = YAML(typ="safe").load(ROOT / "CITATION.cff")
    assert (citation["version"], citation["license"]) == (__version__, project["license"])
