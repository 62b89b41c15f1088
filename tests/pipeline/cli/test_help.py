import pytest

from simmt.pipeline.cli import app
from tests.own_corpus import simmt


@pytest.mark.parametrize("command", [each.name for each in app.registered_commands])
def test_help_has_an_example(command):
    assert f"simmt {command}" in simmt(command, "--help").out.partition("Example")[2]
