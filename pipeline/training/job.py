"""Training one model, from the workspace's files to its folder."""

import random
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean

import safetensors.torch
import torch

from simmt.common.atomic import atomic_folder, write_text
from simmt.common.errors import InputError
from simmt.features.store import FeatureStore
from simmt.model.folder import Model, write_model
from simmt.model.provenance import check_same_detector
from simmt.model.translator import MAX_WORDS, Translator
from simmt.model.vocabulary import BOS, EOS, Vocabulary
from simmt.pipeline.common import machine, paths, role
from simmt.pipeline.common.console import notice
from simmt.pipeline.common.watch import Watch
from simmt.pipeline.corpus.masks import masked_text
from simmt.pipeline.corpus.params import TRAIN, VAL
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.corpus.sentence_regions import SentenceRegions
from simmt.pipeline.evaluation.quality import open_metric
from simmt.pipeline.training.batches import TrainingData
from simmt.pipeline.training.budget import plan_steps
from simmt.pipeline.training.earlier import earlier_state, write_curve
from simmt.pipeline.training.params import System
from simmt.pipeline.training.regimes import Regime
from simmt.pipeline.training.state import State, StateFile
from simmt.pipeline.training.trainer import Trainer
from simmt.pipeline.workcache.keys import code_key, content_key

CALIBRATION_SENTENCES = 256
TRAINING_CODE = ("model", "pipeline/training", "pipeline/evaluation/quality")


def train_model(
    model: Model,
    system: System,
    features: str | None,
    seed: int,
    out: Path,
    has_new_fusion: bool = True,
) -> None:
    """Train `model`, new or not, and save it as the folder `out`."""
    network, name = model.network, out.name
    network.config = replace(network.config, history=system.history)
    if features and model.features:
        store = FeatureStore(paths.store(features, "detected"))
        check_same_detector(model.features, store.provenance, f"The parent of {name}", features)
    watch = Watch([paths.FEATURES / features] if features else [])
    data, validation = _training_data(model, system, features), ValSet(model, system, features)
    key = work_key(model, system, seed, data, validation, has_new_fusion)
    file = StateFile(machine.work_folder() / "training" / f"{key}.safetensors", watch)
    if data.regions and has_new_fusion:
        rows = [row for row, image in enumerate(data.regions.images) if image]
        sample = random.Random(seed).sample(rows, min(len(rows), CALIBRATION_SENTENCES))
        network.fusion.calibrate(data.region_batch(sample).to(network.device))

    label = f"{model.target_lang}/{name}"
    if state := file.load() or earlier_state(out, key):
        notice(f"{label}: {state.step:,} steps on these inputs are done already.")
    if not (state and state.is_finished(system.train.patience)):
        role.check_may_compute(f"the finished training of {label}")
    state = state or State(plan_steps(network, system, data, validation.score))
    torch.manual_seed(seed)
    Trainer(network, system, state).fit(data, validation.score, seed, file, label)
    if role.job_shard():
        return
    model.training = {
        "seed": seed,
        "regime": system.regime,
        "history": system.history,
        "mask": system.mask,
        **system.supervision.model_dump(),
        "params": system.train.model_dump(),
        "sentences": len(data.sources),
        "planned_steps": state.planned_steps,
        "best": asdict(state.best),
        "work_key": key,
        "parent": model.training or None,
    }
    with atomic_folder(out) as folder:
        write_model(model, folder)
        write_curve(folder / paths.CURVE_FILE, state.curve)


def leave_out(out: Path) -> None:
    """DVC crosses every system with every feature set, and wants an output of each."""
    with atomic_folder(out) as folder:
        write_text(folder / "left-out.txt", "This system's `features` do not list this set.\n")


def work_key(
    model: Model,
    system: System,
    seed: int,
    data: TrainingData,
    validation: "ValSet",
    has_new_fusion: bool,
) -> str:
    """A digest of all that decides the result, so no run goes on from other inputs' work."""
    # The seed stands for new weights, whose last bits may differ between a cluster's CPUs.
    inherited = model.network.state_dict() if model.training else {}
    new = ("fusion.",) if has_new_fusion else ()
    weights = {name: each.cpu() for name, each in inherited.items() if not name.startswith(new)}
    return content_key(
        code_key(*TRAINING_CODE),
        safetensors.torch.save(weights),
        [asdict(model.network.config), model.target_lang, seed],
        [vocabulary.lines() for vocabulary in data.vocabularies],
        [system.train.model_dump(), system.supervision.model_dump(), system.regime],
        [data.key(), validation.key()],
    )


def _sentences(
    lang: str, split: str, vocabulary: Vocabulary, mask: str | None = None
) -> list[list[str]]:
    sentences = masked_text(lang, split, mask)
    if not sentences:
        raise InputError(f"The {split} split has no sentences. Check its files.")
    for line, words in zip(Selection.load(split).lines, sentences, strict=True):
        if len(vocabulary.encode(words)) > MAX_WORDS:
            raise InputError(
                f"{split}.{lang}, line {line + 1} has over {MAX_WORDS:,} {vocabulary.unit}. "
                "Split it."
            )
    return sentences


def _training_data(model: Model, system: System, features: str | None) -> TrainingData:
    sources = _sentences(model.source_lang, TRAIN, model.source_vocabulary, system.mask)
    targets = _sentences(model.target_lang, TRAIN, model.target_vocabulary)
    regions, kind, beta = None, system.supervision.regions, system.supervision.beta
    if features:
        regions = SentenceRegions(features, kind, TRAIN, model.network.fusion.needs_boxes, beta > 0)
    if regions and not any(regions.images):
        raise InputError(f"No training sentence has a gold box. See {paths.COVERAGE}.")
    return TrainingData(
        [[*model.source_vocabulary.encode(words), EOS] for words in sources],
        [[BOS, *model.target_vocabulary.encode(words), EOS] for words in targets],
        (model.source_vocabulary, model.target_vocabulary),
        regions,
        Regime.named(system.regime),
        system.train,
        model.network.device,
    )


class ValSet:
    """Always with detected regions: gold boxes give away the unread part of the caption."""

    def __init__(self, model: Model, system: System, features: str | None) -> None:
        self.model, self.policies = model, system.train.validate_on
        self.sources = _sentences(model.source_lang, VAL, model.source_vocabulary, system.mask)
        targets = _sentences(model.target_lang, VAL, model.target_vocabulary)
        self.references = [" ".join(words) for words in targets]
        self.regions = SentenceRegions(features, "detected", VAL) if features else None
        self.metric = open_metric(system.train.stop_on, model.target_lang)

    def key(self) -> str:
        sources = [self.model.source_vocabulary.encode(words) for words in self.sources]
        return content_key(sources, self.references, self.regions and self.regions.digest())

    def score(self) -> float:
        return fmean(map(self._score_under, self.policies))

    def _score_under(self, policy: str) -> float:
        made = Translator(self.model).translate(self.sources, regions=self.regions, policy=policy)
        return self.metric.score([each.text for each in made], self.references)
