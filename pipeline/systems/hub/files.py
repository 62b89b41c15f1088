"""Finding and downloading the files of a pretrained translator."""

from contextlib import suppress
from pathlib import Path

from simmt.common.errors import InputError

FILES = ("*.json", "*.model", "*.spm")  # all but the weights
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # transformers restricts the latter's pickle


def _snapshot(name: str, is_local: bool) -> Path | None:
    """Of several formats of the weights, only the first that is there is downloaded."""
    import huggingface_hub

    for weights in WEIGHTS:
        found = huggingface_hub.snapshot_download(
            name, allow_patterns=[*FILES, weights], ignore_patterns="*/*", local_files_only=is_local
        )
        if any(Path(found).glob(weights)):
            return Path(found)
    return None


def _downloaded(name: str) -> Path | None:
    with suppress(OSError, ValueError):
        return _snapshot(name, is_local=True)
    return None


def is_translator_downloaded(name: str) -> bool:
    return _downloaded(name) is not None


def locate_translator(place: str) -> Path:
    """The folder of a model that is named by its path, or by its name on the hub."""
    if Path(place).is_dir():
        return Path(place)
    try:
        if found := _downloaded(place) or _snapshot(place, is_local=False):
            return found
        reason = "it has no weights"
    except Exception as error:  # the hub's errors share no base with its HTTP client's
        reason = str(error).strip().partition("\n")[0]
    raise InputError(
        f"Cannot get the translator {place} ({reason}). Run `simmt fetch` where there is a "
        "network, or copy the model's folder into data/resources and give that path."
    )
