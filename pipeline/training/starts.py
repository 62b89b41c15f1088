"""The model that a training begins with: a new one, or one made from its start."""

import random
from dataclasses import replace
from itertools import chain

import torch

from simmt.common.errors import InputError
from simmt.features.store import FeatureStore
from simmt.model.config import NetworkConfig
from simmt.model.folder import Model, read_model
from simmt.model.inputs import pad_words
from simmt.model.network import Network
from simmt.model.vocabulary import Vocabulary
from simmt.pipeline.corpus.vocabularies import learn_pair
from simmt.pipeline.plan import Plan, PlannedModel, paths
from simmt.pipeline.plan.systems import FineTuning, ImageSystem
from simmt.pipeline.training.batches import TrainingData
from simmt.pipeline.training.settings import FusionChoice, fusion_of, shape_of
from simmt.pipeline.training.training_data import further_parts, own_parts, source_descriptions

CALIBRATION_SENTENCES = 256


def first_model(plan: Plan, planned: PlannedModel, device: torch.device) -> Model:
    system, langs = planned.system, plan.task_of(planned).langs
    start = read_model(planned.start.folder, device, plan.root) if planned.start else None
    if start and isinstance(system.entry, FineTuning):
        return replace(start, read_head=None)  # it would no longer fit the weights
    if start:
        source, target = start.source_vocabulary, start.target_vocabulary
    else:
        source, target = _vocabularies(plan, planned)
    shape = shape_of(plan, system, start.network.config.shape if start else None)
    if shape.shared_embeddings and source.lines() != target.lines():
        raise InputError("model.shared_embeddings needs one vocabulary. Set vocabulary.shared.")
    fusion: FusionChoice = ("none", {})
    if isinstance(system.entry, ImageSystem):
        fusion = fusion_of(plan, system.entry.fusion, system.key)
    store = FeatureStore(planned.features.store("detected")) if planned.features else None
    width, provenance = (0, None) if store is None else (store.width, store.provenance)
    torch.manual_seed(planned.seed)
    config = NetworkConfig(shape, len(source), len(target), *fusion, width)
    network = Network(replace(config, describes=bool(system.describes)), plan.root)
    model = Model(network.to(device), source, target, *langs, provenance)
    if start:
        network.start_from(start.network)
    return replace(model, training=start.training) if start else model


def _vocabularies(plan: Plan, planned: PlannedModel) -> tuple[Vocabulary, Vocabulary]:
    """The workspace's, unless the model has descriptions or added text that they must cover."""
    names, langs = planned.system.entry.extra_text, plan.task_of(planned).langs
    added = further_parts(plan, planned, [name for name in names if name in plan.params.added_text])
    if not (added or planned.system.describes):
        source, target = (Vocabulary.load(plan.root / paths.vocabulary(lang)) for lang in langs)
        return source, target
    parts = [*own_parts(plan, planned), *added]
    sources = [words for part in parts for words in part.sources]
    if planned.system.describes:
        sources = [*chain(*source_descriptions(plan, planned, names).values())]
    targets = [words for part in parts for words in part.targets]
    return learn_pair(sources, targets, plan.params.vocabulary)


def calibrate_fusion(network: Network, data: TrainingData, seed: int) -> None:
    """Show a new fusion a sample of the training images."""
    assert data.regions
    rows = [row for row, image in enumerate(data.regions.images) if image]
    sample = random.Random(seed).sample(rows, min(len(rows), CALIBRATION_SENTENCES))
    network.fusion.calibrate(data.region_batch(sample).to(network.device))
    if network.fusion.remembers:
        rows = list({data.regions.images[row]: row for row in reversed(rows)}.values())[::-1]
        parts = (
            rows[start:][:CALIBRATION_SENTENCES]
            for start in range(0, len(rows), CALIBRATION_SENTENCES)
        )
        means = [data.region_batch(part).to(network.device).averaged().features for part in parts]
        targets = pad_words([data.targets[row][1:] for row in rows], network.device)
        network.fusion.remember(torch.cat(means)[:, 0], targets)
