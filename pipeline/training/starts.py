"""The model that a training begins with: a new one, or one made from its start."""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import torch

from simmt.common.errors import InputError
from simmt.features.store import FeatureStore
from simmt.model.config import NetworkConfig
from simmt.model.folder import Model, new_network, read_model
from simmt.model.inputs import pad_words
from simmt.model.network import Network
from simmt.model.text.reader import unescape
from simmt.model.text.recaser import Recaser
from simmt.model.vocabulary import Vocabulary
from simmt.pipeline.corpus.vocabularies import learn_pair
from simmt.pipeline.plan import Plan, Run, paths
from simmt.pipeline.plan.training import Base, Recipe
from simmt.pipeline.training.batches import TrainingData
from simmt.pipeline.training.pretrained import Pretrained
from simmt.pipeline.training.training_data import extra_parts, own_parts, source_descriptions

CALIBRATION_SENTENCES = 256


def first_model(plan: Plan, run: Run, device: torch.device) -> tuple[Model, Recipe]:
    """Also returns the run's recipe, with what that inherits from the start."""
    recipe, langs = run.system.recipe, plan.task_of(run).langs
    assert recipe
    start = read_model(run.start.folder, device, plan.root) if run.start else None
    if recipe.hub:
        start = _to_tune(Pretrained(recipe.hub, langs, plan.root), plan, device)
    hub = start.network.config.hub if start else None
    if start:
        regime, history = (start.training.get(key) for key in ("regime", "history"))
        recipe = replace(recipe, base=Base(start.network.config.shape, regime, history, bool(hub)))
    if conflict := recipe.conflict():  # with a start from elsewhere, which the plan cannot read
        raise InputError(f"{run.system.key} {conflict}")
    reading: dict[str, Any] = {"history": recipe.history, "rereads": recipe.rereads}
    if start and not (recipe.new_fusion or recipe.own_shape):
        start.network.config = replace(start.network.config, **reading)
        return replace(start, read_head=None), recipe  # that would no longer fit the weights
    if start:
        source, target = start.source_vocabulary, start.target_vocabulary
    else:
        source, target = _vocabularies(plan, run, recipe.extra_text)
    config = NetworkConfig(recipe.shape, len(source), len(target), hub=hub, **reading)
    provenance = None
    if (fusion := recipe.new_fusion) and run.features:
        with FeatureStore(run.features.store("detected")) as store:
            provenance, width = store.provenance, store.width
        options = fusion.options()
        config = replace(config, fusion=fusion.name, fusion_options=options, feature_width=width)
    torch.manual_seed(run.seed)
    network = new_network(replace(config, describes=bool(run.system.describes)), plan.root)
    model = Model(network.to(device), source, target, *langs, provenance)
    if start:
        network.start_from(start.network)
        model.training, model.source_counts = start.training, start.source_counts
    return model, recipe


def _to_tune(pretrained: Pretrained, plan: Plan, device: torch.device) -> Model:
    """It was pretrained on cased text, so each token gets the form that it mostly has in train."""
    files = (plan.root / paths.recaser(lang) for lang in pretrained.langs)
    counts = (Recaser.load(file).words if file.exists() else {} for file in files)
    forms = [
        {token: form if up > low else unescape(token) for token, (low, up, form) in each.items()}
        for each in counts
    ]
    model = pretrained.model(*forms)
    model.network.to(device)
    return model


def _vocabularies(plan: Plan, run: Run, names: Sequence[str]) -> tuple[Vocabulary, Vocabulary]:
    """The workspace's, unless the model has descriptions or added text that they must cover."""
    langs = plan.task_of(run).langs
    added = extra_parts(plan, run, [name for name in names if name in plan.params.added_text])
    if not (added or run.system.describes):
        source, target = (Vocabulary.load(plan.root / paths.vocabulary(lang)) for lang in langs)
        return source, target
    parts = [*own_parts(plan, run), *added]
    sources = [words for part in parts for words in part.sources]
    if run.system.describes:
        sources = [*chain(*source_descriptions(plan, run, names).values())]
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
