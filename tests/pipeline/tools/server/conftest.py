import logging
from dataclasses import replace

import pytest

from simmt.model.folder import write_model
from simmt.model.reading import ReadHead
from simmt.pipeline.tools.server.service import load_models
from tests.descriptions import save_reading_model
from tests.models import new_model
from tests.serving import CPU, running, save_seeing_model
from tests.stores import save_model


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    folders = [save_seeing_model(folder / "mmt"), save_model(folder / "nmt")]
    return load_models(folders, CPU, None, False)


@pytest.fixture(scope="module")
def other_models(tmp_path_factory):
    """One that has learnt a policy, one that has not, and one that needs whole sentences."""
    folder, plain = tmp_path_factory.mktemp("models"), new_model()
    made = {
        "learnt": replace(plain, read_head=ReadHead(plain.network)),
        "plain": plain,
        "whole": new_model(bidirectional=True),
    }
    for name, model in made.items():
        (folder / name).mkdir()
        write_model(model, folder / name)
    return load_models([folder / name for name in made], CPU, None, False)


@pytest.fixture(scope="session")
def reading_model(tmp_path_factory):
    """It takes a description in place of a picture."""
    folder = save_reading_model(tmp_path_factory.mktemp("models") / "words")
    return load_models([folder], CPU, None, False)[0]


@pytest.fixture(scope="module")
def server(models):
    with running(models) as client:
        yield client


@pytest.fixture(autouse=True)
def no_tracebacks(monkeypatch):
    """Whatever a client does, the server logs no error."""
    errors = []
    monkeypatch.setattr(
        logging.getLogger("uvicorn.error"), "error", lambda *a, **k: errors.append(k)
    )
    yield
    assert not errors
