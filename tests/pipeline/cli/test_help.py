import pytest

from simmt import __version__
from simmt.pipeline.cli import app, assess
from tests.own_corpus import simmt

COMMANDS = [each.name for each in app.registered_commands]
COMMANDS += [
    "assess",
    *(
        f"assess {each.callback.__name__.replace('_', '-')}"
        for each in assess.app.registered_commands
    ),
]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    assert f"simmt {command}" in simmt(*command.split(), "--help").out.partition("Example")[2]


def test_the_core_commands_come_first():
    listed = [line.split()[0] for line in simmt("--help").out.splitlines() if line.strip()]
    beside = {"serve", "assess", "rank", "import", "export", "describe"}
    assert set([word for word in listed if word in COMMANDS][-len(beside) :]) == beside


def test_the_version():
    assert simmt("--version").out == f"simmt {__version__}\n"
