"""Weights that are named by a path or by a name on the Hugging Face hub."""

import re
from collections.abc import Sequence
from pathlib import Path

from simmt.common.errors import InputError

WEIGHT_SUFFIXES = {".bin", ".pkl", ".pt", ".pth", ".safetensors"}
MODEL_FILES = ("model.safetensors", "config.json")
PROCESSOR_FILE = "preprocessor_config.json"


def is_hub_name(name: str) -> bool:
    path = Path(name)
    looks_like_one = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) is not None
    return looks_like_one and path.suffix not in WEIGHT_SUFFIXES and not path.exists()


def is_downloaded(name: str, files: Sequence[str]) -> bool:
    import huggingface_hub

    return all(isinstance(huggingface_hub.try_to_load_from_cache(name, f), str) for f in files)


def locate_weights(name: str, files: Sequence[str]) -> Path:
    """The path `name`, or a folder with the hub model's `files`, downloaded only once."""
    if not is_hub_name(name):
        if not Path(name).exists():
            raise InputError(f"There are no weights at {name}. Give a path or a hub name.")
        return Path(name)

    import huggingface_hub

    def fetch(file: str) -> Path:
        cached = huggingface_hub.try_to_load_from_cache(name, file)
        return Path(
            cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(name, file)
        )

    try:
        paths = [fetch(file) for file in files]
    except Exception as error:  # the hub's errors share no base with its HTTP client's
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Cannot download {name} from the Hugging Face hub ({reason}). "
            f"Run `simmt fetch` where there is a network, or download {' and '.join(files)} "
            "yourself and give the path as the weights."
        ) from None
    return paths[0].parent


def locate_model(name: str, kind: str) -> Path:
    """The folder of a model of timm or transformers. `kind` names it in an error."""
    place = locate_weights(name, MODEL_FILES)
    folder = place if place.is_dir() else place.parent
    if not all((folder / file).is_file() for file in MODEL_FILES):
        raise InputError(
            f"{name} is not {kind}. Give a hub name, or a folder with {' and '.join(MODEL_FILES)}."
        )
    return folder


def is_of_timm(folder: Path) -> bool:
    return b'"architecture"' in (folder / "config.json").read_bytes()


def locate_encoder(name: str) -> Path:
    """An image encoder's folder."""
    folder = locate_model(name, "an encoder")
    locate_weights(name, _encoder_files(folder))
    return folder


def is_encoder_downloaded(name: str) -> bool:
    """Whether `locate_encoder` can do without the network."""
    if not is_downloaded(name, MODEL_FILES):
        return False
    return is_downloaded(name, _encoder_files(locate_weights(name, MODEL_FILES)))


def _encoder_files(folder: Path) -> Sequence[str]:
    """One of transformers also needs its preprocessing."""
    return MODEL_FILES if is_of_timm(folder) else (*MODEL_FILES, PROCESSOR_FILE)
