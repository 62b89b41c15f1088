import json

import pytest

from simmt.model import InputError, Translator
from simmt.model.folder import write_model
from simmt.model.fusions import FUSIONS
from tests.models import random_regions, shared_model


@pytest.mark.parametrize("history", ["recompute", "cache"])
@pytest.mark.parametrize("fusion", FUSIONS)
def test_a_model_survives_saving(tmp_path, fusion, history):
    model = shared_model(fusion, history)
    write_model(model, tmp_path)
    loaded = Translator.load(tmp_path)
    arguments = (["a b c d"], ["A B C D"], 1, [random_regions(0)])
    assert loaded.score(*arguments) == Translator(model).score(*arguments)
    assert (loaded.source_lang, loaded.target_lang) == ("en", "de")
    assert loaded.features == (None if fusion == "imagination" else model.features)


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("weights.safetensors", lambda data: data[:-9], "damaged"),
        ("target.txt", lambda data: data[2:], "word lists"),
        ("config.json", lambda data: data[:20], "damaged"),
        ("config.json", lambda data: data.replace(b'_layers": 2', b'_layers": 3'), "damaged"),
        ("config.json", lambda data: data.replace(b'"version": 1', b'"version": 2'), "newer"),
    ],
)
def test_a_damaged_folder_is_refused(tmp_path, file, damage, message):
    write_model(shared_model(), tmp_path)
    (tmp_path / file).write_bytes(damage((tmp_path / file).read_bytes()))
    with pytest.raises(InputError, match=message):
        Translator.load(tmp_path)


def test_a_folder_that_is_no_model(tmp_path):
    with pytest.raises(InputError, match="not a model"):
        Translator.load(tmp_path)


def test_a_folder_records_how_its_text_was_prepared(tmp_path):
    write_model(shared_model("none", "cache"), tmp_path)
    record = tmp_path / "text.json"
    assert json.loads(record.read_text()) == {"tokenizer": "moses", "lowercase": True}
    record.write_text('{"tokenizer": "of a later release"}')
    with pytest.raises(InputError, match="Upgrade simmt"):
        Translator.load(tmp_path)
