"""A model on disk, and the check that features are like those that it was trained on.

The folder holds safetensors, JSON and two word lists, and perhaps a pretrained tokeniser.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from simmt.common.atomic import write_json
from simmt.common.errors import InputError
from simmt.common.options import recorded_fields
from simmt.common.plugins import is_own, plugin_files
from simmt.model.config import HubLayers, NetworkConfig, Shape
from simmt.model.hub.network import HubNetwork
from simmt.model.hub.vocabulary import HubVocabulary, load_tokenizer
from simmt.model.network import Network
from simmt.model.reading import ReadHead
from simmt.model.text.recaser import Recaser
from simmt.model.vocabulary import Vocabulary

VERSION = 1
CONFIG, WEIGHTS, SOURCE_WORDS, TARGET_WORDS = FILES = (
    "config.json",
    "weights.safetensors",
    "source.txt",
    "target.txt",
)
# How raw text becomes the model's words. A folder without this file was prepared in the usual way.
TEXT, USUAL_TEXT = "text.json", {"tokenizer": "moses", "lowercase": True}
RECASER = "recaser.json"  # only if TEXT names it
POLICY = "policy.safetensors"  # only if it has learnt when to read
COUNTS = "counts.json"  # only if it has learnt to copy
TOKENIZER = "tokenizer"  # a folder, only if it began as a pretrained translator

# Where the weights lay and how many regions were kept change no region's vector, and the
# precision only rounds it.
HARMLESS_SETTINGS = ("weights", "regions", "precision")
# Stores of the first release may record settings that their detector ignored.
BUTD_SETTINGS, SIZE_SETTINGS = ("selection", "proposals"), ("short_side", "long_side")


@dataclass
class Model:
    network: Network
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    source_lang: str
    target_lang: str
    features: dict[str, Any] | None = None  # the provenance of the features that it was trained on
    training: dict[str, Any] = field(default_factory=dict)
    text: dict[str, Any] = field(default_factory=USUAL_TEXT.copy)
    recaser: Recaser | None = None  # of the target language
    read_head: ReadHead | None = None
    source_counts: dict[str, int] = field(default_factory=dict)  # of each word in its training


def new_network(config: NetworkConfig, workspace: Path = Path()) -> Network:
    return HubNetwork(config) if config.hub else Network(config, workspace)


def write_model(model: Model, folder: Path) -> None:
    """Fill an empty folder, such as one from `atomic_folder`."""
    description = {
        "version": VERSION,
        "source_lang": model.source_lang,
        "target_lang": model.target_lang,
        "network": recorded_fields(model.network.config),
        "features": model.features,
        "training": model.training,
    }
    write_json(folder / CONFIG, description)
    write_json(folder / TEXT, model.text | ({"recaser": RECASER} if model.recaser else {}))
    if model.recaser:
        model.recaser.save(folder / RECASER)
    weights = {name: tensor.cpu() for name, tensor in model.network.state_dict().items()}
    (folder / WEIGHTS).write_bytes(safetensors.torch.save(weights))
    if model.read_head:
        (folder / POLICY).write_bytes(model.read_head.to_bytes())
    if model.source_counts:
        write_json(folder / COUNTS, model.source_counts)
    model.source_vocabulary.save(folder / SOURCE_WORDS)
    model.target_vocabulary.save(folder / TARGET_WORDS)
    if isinstance(model.source_vocabulary, HubVocabulary):
        model.source_vocabulary.tokenizer.save_pretrained(folder / TOKENIZER)


def read_model(
    folder: Path,
    device: torch.device,
    workspace: Path = Path(),
    vet: Callable[[dict[str, Any], Path, Path], Path] | None = None,
) -> Model:
    """Outside the pipeline, `vet` is `trusted_code`. It is asked before any plugin runs."""
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise InputError(
            f"{folder} is not a model: it has no {missing[0]}. "
            "Name a folder such as results/models/de/nmt-1."
        )
    try:
        description = json.loads((folder / CONFIG).read_text(encoding="utf-8"))
        if description.pop("version") > VERSION:
            raise InputError(f"{folder} was written by a newer simmt. Upgrade simmt to read it.")
        text = json.loads((folder / TEXT).read_bytes()) if (folder / TEXT).exists() else USUAL_TEXT
        if text not in (USUAL_TEXT, USUAL_TEXT | {"recaser": RECASER}):
            raise InputError(
                f"{folder / TEXT} prepares text in a way that this simmt does not know. "
                "Upgrade simmt to use the model."
            )
        workspace = vet(description, folder, workspace) if vet else workspace
        config = description.pop("network")
        shape = Shape(**config["shape"])
        hub = HubLayers(**config["hub"]) if "hub" in config else None
        network = new_network(NetworkConfig(**{**config, "shape": shape, "hub": hub}), workspace)
        network.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
        source, target = _vocabularies(folder, network.config)
        if (len(source), len(target)) != (config["source_size"], config["target_size"]):
            raise ValueError("its word lists do not fit its weights")
        recaser = Recaser.load(folder / RECASER) if "recaser" in text else None
        model = Model(network.eval(), source, target, **description, recaser=recaser)
        if (folder / POLICY).exists():
            model.read_head = ReadHead.load(folder / POLICY, network).to(device)
        if (folder / COUNTS).exists():
            counts = dict(json.loads((folder / COUNTS).read_bytes()))
            model.source_counts = {word: int(count) for word, count in counts.items()}
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
        raise InputError(
            f"The model {folder} is damaged ({error}). Pull or train it again."
        ) from None
    network.to(device)
    return model


def _vocabularies(folder: Path, config: NetworkConfig) -> list[Vocabulary]:
    files = folder / SOURCE_WORDS, folder / TARGET_WORDS
    if not config.hub:
        return [*map(Vocabulary.load, files)]
    if not (folder / TOKENIZER).is_dir():
        raise ValueError(f"it has no folder {TOKENIZER}")
    tokenizer, size = load_tokenizer(folder / TOKENIZER), config.target_size
    return [HubVocabulary.beside(tokenizer, size, file, file == files[1]) for file in files]


def trusted_code(
    description: dict[str, Any], folder: Path, workspace: Path, trust_code: bool
) -> Path:
    """The folder from whose plugins/ the network of this model may be built."""
    of_network = plugin_files(description["network"])
    if trust_code:
        return folder if any((folder / name).exists() for name in of_network) else workspace
    # `Detector` takes an extractor from the current folder.
    of_detector = plugin_files(description.get("features"))
    for place, names in ((workspace, of_network), (Path(), of_detector)):
        for name in names:
            file = place / name if (place / name).exists() else folder / name
            if file.exists() and (not is_own(file.parents[1]) or _lies_in_a_model(file)):
                raise InputError(
                    f"{file} is code from outside your own workspaces, and could do anything on "
                    "this computer. Read it. To run it, add --trust-code, or trust_code=True in "
                    "Python. A workspace is yours once you run `simmt check` or `dvc repro` in it."
                )
    return workspace


def _lies_in_a_model(file: Path) -> bool:
    return any((p / WEIGHTS).exists() and (p / CONFIG).exists() for p in file.resolve().parents)


def check_same_detector(
    trained: Mapping[str, Any],
    given: Mapping[str, Any],
    model: str = "The model",
    source: str = "its input",
) -> None:
    """`trained` and `given` are the provenance of two feature stores."""
    ours, theirs = trained.get("settings", {}), given.get("settings", {})
    ignored: tuple[str, ...] = () if ours.get("detector") == "butd" else BUTD_SETTINGS
    ignored += SIZE_SETTINGS if ours.get("detector") == "noise" else ()
    differing = [
        key
        for key in sorted({*ours, *theirs})
        if key not in (*HARMLESS_SETTINGS, *ignored) and ours.get(key) != theirs.get(key)
    ]
    remedy = "Use features made as the model's were."
    if not differing and trained.get("weights_digest") == given.get("weights_digest"):
        # A store from before 0.3.0 has no record of what its plugin loaded.
        loaded = given.get("plugin_files")
        if loaded is None or trained.get("plugin_files", loaded) == loaded:
            return
        remedy = f"The plugin imported or loaded other files. {remedy}"
    shown = [] if "detector" in differing else differing
    if ours.get("detector") == theirs.get("detector") == "imported":
        remedy = (
            "If one detector made both, import them with the model's --detector name, or together "
            "with the training features, those first."
        )
    raise InputError(
        f"{model} was trained on features of {describe(trained, *shown)}, but {source} has those "
        f"of {describe(given, *shown)}. {remedy}"
    )


def describe(provenance: Mapping[str, Any], *keys: str) -> str:
    """The detector, its weights and their digest, and the settings that `keys` name."""
    settings = provenance.get("settings", {})
    details = [settings.get("weights"), str(provenance.get("weights_digest", ""))[:12]]
    details += [f"{key} {settings.get(key)}" for key in keys]
    detector = settings.get("detector", "an unnamed detector")
    name = "an imported detector" if detector == "imported" else detector
    return f"{name} ({', '.join(filter(None, details)) or 'no record'})"
