"""Models that are named by a path, or by a name on the Hugging Face hub and downloaded once.

The hub's client is slow to import, and checking a name must be quick, so each use imports it.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from simmt.common.errors import InputError, first_line

WEIGHT_SUFFIXES = {".bin", ".caffemodel", ".pkl", ".pt", ".pth", ".safetensors"}
MODEL_FILES = ("model.safetensors", "config.json")
TEXT_ENCODER_FILES = (*MODEL_FILES, "tokenizer.json", "tokenizer_config.json")
PROCESSOR_FILE = "preprocessor_config.json"
TRANSLATOR_FILES = ("*.json", "*.model", "*.spm")  # all but the weights
# Only the first of these that a translator has is used. transformers restricts the pickle.
TRANSLATOR_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
# The revision that a name stands for in this process. The pipeline takes them from `dvc.lock`.
PINS: dict[str, str] = {}


def is_hub_name(name: str) -> bool:
    path = Path(name)
    looks_like_one = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(@\w[\w.-]*)?", name) is not None
    return looks_like_one and path.suffix not in WEIGHT_SUFFIXES and not path.exists()


def _on_hub(name: str) -> dict[str, Any]:
    """The client's arguments. A name may end in `@REVISION`."""
    repository, _, revision = name.partition("@")
    return {"repo_id": repository, "revision": PINS.get(name) or revision or None}


def downloaded_revision(name: str) -> str | None:
    """The commit that the name stands for in the hub's cache. No host is asked."""
    files = (_cached(name, file) for file in ("config.json", "pytorch_model.bin"))
    return next((Path(file).parent.name for file in files if file), None)


def locate_weights(name: str, files: Sequence[str], needs: str = "") -> Path:
    """The path `name`, or a folder with the hub model's `files`. `needs` lists them in words."""
    if not is_hub_name(name):
        if not Path(name).exists():
            raise InputError(f"There are no weights at {name}. Give a path or a hub name.")
        return Path(name)

    import huggingface_hub

    remedy = f"download {needs or ' and '.join(files)} yourself and give the path as the weights"
    with _explaining(f"Cannot download {name} from the Hugging Face hub", remedy):
        download = partial(huggingface_hub.hf_hub_download, **_on_hub(name))
        paths = [_cached(name, file) or download(filename=file) for file in files]
    return Path(paths[0]).parent


def is_downloaded(name: str, files: Sequence[str]) -> bool:
    return all(_cached(name, file) for file in files)


def _cached(name: str, file: str) -> str | None:
    import huggingface_hub

    found = huggingface_hub.try_to_load_from_cache(filename=file, **_on_hub(name))
    return found if isinstance(found, str) else None


def locate_model(name: str, kind: str, files: Sequence[str] = MODEL_FILES, needs: str = "") -> Path:
    """The folder of a model of timm or transformers. `kind` names it in an error."""
    place = locate_weights(name, files, needs)
    folder = place if place.is_dir() else place.parent
    if not all((folder / file).is_file() for file in files):
        needs = needs or " and ".join(files)
        raise InputError(f"{name} is not {kind}. Give a hub name, or a folder with {needs}.")
    return folder


def locate_encoder(name: str) -> Path:
    """An image encoder's folder."""
    needs = f"{', '.join(MODEL_FILES)} and {PROCESSOR_FILE} (which timm's models lack)"
    folder = locate_model(name, "an encoder", MODEL_FILES, needs)
    return locate_model(name, "an encoder", _encoder_files(folder), needs)


def is_encoder_downloaded(name: str) -> bool:
    """Whether `locate_encoder` can do without the network."""
    if not is_downloaded(name, MODEL_FILES):
        return False
    return is_downloaded(name, _encoder_files(locate_weights(name, MODEL_FILES)))


def _encoder_files(folder: Path) -> Sequence[str]:
    """One of transformers also needs its preprocessing."""
    return MODEL_FILES if is_of_timm(folder) else (*MODEL_FILES, PROCESSOR_FILE)


def locate_text_encoder(name: str) -> Path:
    """A text encoder's folder, with its tokenizer."""
    return locate_model(name, "a text encoder", TEXT_ENCODER_FILES)


def is_of_timm(folder: Path) -> bool:
    return b'"architecture"' in (folder / "config.json").read_bytes()


def locate_translator(name: str) -> Path:
    """A pretrained translator's folder."""
    if Path(name).is_dir():
        return Path(name)
    remedy = "copy the model's folder into data/resources and give that path"
    with _explaining(f"Cannot get the translator {name}", remedy):
        return _snapshot(name, is_local=is_translator_downloaded(name))


def is_translator_downloaded(name: str) -> bool:
    with suppress(OSError, ValueError):
        _snapshot(name, is_local=True)
        return True
    return False


def _snapshot(name: str, is_local: bool) -> Path:
    import huggingface_hub

    for weights in TRANSLATOR_WEIGHTS:
        wanted = [*TRANSLATOR_FILES, weights]
        found = huggingface_hub.snapshot_download(
            **_on_hub(name), allow_patterns=wanted, ignore_patterns="*/*", local_files_only=is_local
        )
        if any(Path(found).glob(weights)):
            return Path(found)
    raise FileNotFoundError("it has no weights")


def can_fetch() -> bool:
    """Whether `simmt fetch` would work here, as it does only in a workspace."""
    return Path("params.yaml").is_file()


@contextmanager
def _explaining(failure: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's errors share no base with its HTTP client's
        again = "Run `simmt fetch`" if can_fetch() else "Try again"
        raise InputError(
            f"{failure} ({first_line(error)}). {again} where there is a network, or {remedy}."
        ) from None
