"""The model that a training starts from: a new one, or a pretrained text-only one."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from simmt.common.atomic import atomic_folder
from simmt.common.errors import InputError
from simmt.features.store import FeatureStore
from simmt.model.config import NetworkConfig, Shape
from simmt.model.folder import Model, read_model, write_model
from simmt.model.network import Network
from simmt.model.vocabulary import Vocabulary
from simmt.pipeline.common import machine, paths
from simmt.pipeline.training.params import SystemsParams, TextSystem

FusionChoice = tuple[str, dict[str, Any]]  # its name and options
NO_FUSION: FusionChoice = ("none", {})


def first_model(
    params: SystemsParams,
    entry: TextSystem,
    where: str,
    langs: tuple[str, str],
    seed: int,
    features: str | None = None,
    fusion: FusionChoice = NO_FUSION,
) -> Model:
    if entry.start is None:
        return new_model(langs, params.shape(entry, where), seed, features, fusion)
    parent = read_model(paths.pretrained(langs[1], entry.start), machine.device())
    shape = params.shape(entry, where, parent.network.config.shape)
    vocabularies = parent.source_vocabulary, parent.target_vocabulary
    model = _built(langs, vocabularies, shape, seed, features, fusion)
    model.network.start_from(parent.network)
    return replace(model, training=parent.training)


def new_model(
    langs: tuple[str, str],
    shape: Shape,
    seed: int,
    features: str | None = None,
    fusion: FusionChoice = NO_FUSION,
) -> Model:
    source, target = (Vocabulary.load(paths.vocabulary(lang)) for lang in langs)
    return _built(langs, (source, target), shape, seed, features, fusion)


def _built(
    langs: tuple[str, str],
    vocabularies: tuple[Vocabulary, Vocabulary],
    shape: Shape,
    seed: int,
    features: str | None,
    fusion: FusionChoice,
) -> Model:
    source, target = vocabularies
    if shape.shared_embeddings and source.lines() != target.lines():
        raise InputError("model.shared_embeddings needs one vocabulary. Set vocabulary.shared.")
    store = FeatureStore(paths.store(features, "detected")) if features else None
    width, provenance = (store.width, store.provenance) if store else (0, None)
    torch.manual_seed(seed)
    network = Network(NetworkConfig(shape, len(source), len(target), *fusion, width))
    return Model(network.to(machine.device()), source, target, *langs, provenance)


def take_over(folder: Path, langs: tuple[str, str], out: Path) -> None:
    """Copy a model from elsewhere, once it is known to be sound."""
    model = read_model(folder, torch.device("cpu"))
    if model.network.config.feature_width:
        raise InputError(f"{folder} sees images. Systems start from a text-only model.")
    if (found := (model.source_lang, model.target_lang)) != langs:
        raise InputError(
            f"{folder} translates {'-'.join(found)}, not {'-'.join(langs)}. Replace it."
        )
    with atomic_folder(out) as partial:
        write_model(model, partial)
