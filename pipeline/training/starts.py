"""The model that a training begins with: a new one, or one made from its start."""

import random
from dataclasses import replace

import torch

from simmt.common.errors import InputError
from simmt.features.store import FeatureStore
from simmt.model.config import NetworkConfig
from simmt.model.folder import Model, read_model
from simmt.model.network import Network
from simmt.model.vocabulary import Vocabulary
from simmt.pipeline.plan import Plan, PlannedModel, paths
from simmt.pipeline.plan.systems import FineTuning, ImageSystem
from simmt.pipeline.training.batches import TrainingData
from simmt.pipeline.training.settings import FusionChoice, fusion_of, shape_of

CALIBRATION_SENTENCES = 256


def first_model(plan: Plan, planned: PlannedModel, device: torch.device) -> Model:
    system, langs = planned.system, (plan.params.corpus.source, planned.lang)
    start = read_model(planned.start.folder, device, plan.root) if planned.start else None
    if start and isinstance(system.entry, FineTuning):
        return start
    if start:
        source, target = start.source_vocabulary, start.target_vocabulary
    else:
        source, target = (Vocabulary.load(plan.root / paths.vocabulary(lang)) for lang in langs)
    shape = shape_of(plan, system, start.network.config.shape if start else None)
    if shape.shared_embeddings and source.lines() != target.lines():
        raise InputError("model.shared_embeddings needs one vocabulary. Set vocabulary.shared.")
    fusion: FusionChoice = ("none", {})
    if isinstance(system.entry, ImageSystem):
        fusion = fusion_of(plan, system.entry.fusion, system.key)
    store = FeatureStore(planned.features.store("detected")) if planned.features else None
    width, provenance = (0, None) if store is None else (store.width, store.provenance)
    torch.manual_seed(planned.seed)
    network = Network(NetworkConfig(shape, len(source), len(target), *fusion, width), plan.root)
    model = Model(network.to(device), source, target, *langs, provenance)
    if start:
        network.start_from(start.network)
    return replace(model, training=start.training) if start else model


def calibrate_fusion(network: Network, data: TrainingData, seed: int) -> None:
    """Show a new fusion a sample of the training images."""
    assert data.regions
    rows = [row for row, image in enumerate(data.regions.images) if image]
    sample = random.Random(seed).sample(rows, min(len(rows), CALIBRATION_SENTENCES))
    network.fusion.calibrate(data.region_batch(sample).to(network.device))
