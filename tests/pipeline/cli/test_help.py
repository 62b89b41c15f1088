import pytest

from simmt.pipeline.cli import app, assess
from tests.own_corpus import simmt

COMMANDS = [each.name for each in app.registered_commands]
COMMANDS += [
    "assess",
    *(f"assess {each.callback.__name__}" for each in assess.app.registered_commands),
]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    assert f"simmt {command}" in simmt(*command.split(), "--help").out.partition("Example")[2]
