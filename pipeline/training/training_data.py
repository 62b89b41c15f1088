"""A system's training data and validation set, from the workspace's files."""

from itertools import cycle
from statistics import fmean

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.plugins import is_plugin
from simmt.model.folder import Model
from simmt.model.stream import MAX_WORDS
from simmt.model.translator import Translator
from simmt.model.vocabulary import BOS, EOS, Vocabulary
from simmt.pipeline.corpus.masks import masked_sources
from simmt.pipeline.corpus.selection import selected_references
from simmt.pipeline.corpus.sentence_regions import SentenceRegions
from simmt.pipeline.metrics import check_measure_names
from simmt.pipeline.metrics.quality import open_metric
from simmt.pipeline.plan import Plan, PlannedFeatures, PlannedModel, Split, paths
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.training.batches import TrainingData
from simmt.pipeline.training.lengths import check_piece_limit
from simmt.pipeline.training.regimes import Regime
from simmt.pipeline.training.settings import Settings
from simmt.pipeline.training.training_text import (
    Part,
    further_parts,
    own_parts,
    source_descriptions,
)


def _encoded(sentences: list[list[str]], split: Split, vocabulary: Vocabulary) -> list[list[int]]:
    if not sentences:
        raise InputError(f"The {split.name} split has no sentences. Check its files.")
    return [*map(vocabulary.encode, sentences)]


def _fitting_rows(
    part: Part, pairs: list[tuple[list[int], list[int]]], describes: bool
) -> list[int]:
    """An empty or overlong side drops its pair, and a describer needs the picture."""
    rows = [
        row
        for row, (source, target) in enumerate(pairs)
        if 0 < len(target) <= MAX_WORDS
        if (part.images[row] if describes else 0 < len(source) <= MAX_WORDS)
    ]
    if (dropped := len(pairs) - len(rows)) and not describes:
        notice(f"{part.name}: {dropped:,} empty or overlong pairs are left out.")
    return rows


def _regions(
    planned: PlannedModel, split: Split, model: Model, settings: Settings
) -> SentenceRegions | None:
    if not planned.features:
        return None
    fusion, kind = model.network.fusion, settings.supervision.regions
    with_overlap = settings.supervision.beta > 0 and fusion.attends
    regions = SentenceRegions(planned.features, kind, split, fusion.needs_boxes, with_overlap)
    if not any(regions.images):
        raise InputError(f"No training sentence has a gold box. See {paths.COVERAGE}.")
    return regions


def _with_second_task(
    plan: Plan, planned: PlannedModel, vocabulary: Vocabulary, images: list[str | None]
) -> list[list[int]]:
    """After an empty sentence, one of the image's descriptions in the source language, in turn."""
    known = source_descriptions(plan, planned, planned.system.entry.extra_text)
    turns = {image: cycle(sentences) for image, sentences in known.items() if image}
    return [
        [EOS, *vocabulary.encode(next(turns[image]))[: MAX_WORDS - 1]] if image in turns else []
        for image in images
    ]


def training_data(
    plan: Plan, planned: PlannedModel, model: Model, settings: Settings
) -> tuple[TrainingData, bool]:
    """Also says whether any of it is from beyond the task's training split."""
    task, params, describes = plan.task_of(planned), settings.train, model.network.config.describes
    of_source, of_target = model.source_vocabulary, model.target_vocabulary
    if not describes:
        both = {model.source_lang: of_source, model.target_lang: of_target}
        check_piece_limit(plan, planned.lang, both, settings.mask)
    regions = _regions(planned, task.train, model, settings)
    own = own_parts(plan, planned, settings.mask)
    sources = _encoded(own[0].sources, task.train, of_source)
    targets, images = _encoded(own[0].targets, task.train, of_target), list(own[0].images)
    if describes and regions:  # it can learn only from the rows that have a picture
        sources, targets, images, regions.images = [], [], [], []
    further = further_parts(
        plan, planned, settings.extra_text, bool(regions and regions.alignments)
    )
    own_rows = len(sources)
    for part in (*(own if describes else ()), *further):
        sides = map(of_source.encode, part.sources), map(of_target.encode, part.targets)
        rows = _fitting_rows(part, pairs := [*zip(*sides, strict=True)], describes)
        sources += [pairs[row][0] for row in rows]
        targets += [pairs[row][1] for row in rows]
        images += (pictures := [part.images[row] for row in rows])
        own_rows += len(rows) * (part.name == task.train.name)
        if regions is not None:
            regions.extend(pictures, [*map(part.boxes, rows)])
    if model.network.fusion.writes_source:
        sources = _with_second_task(plan, planned, of_source, images)
    repeats = [*range(own_rows)] * (params.repeat_train - 1)
    repeats += [row for row, image in enumerate(images) if image] * (params.repeat_pictured - 1)
    data = TrainingData(
        [[*ids, EOS] for ids in sources],
        [[BOS, *ids, EOS] for ids in targets],
        (of_source, of_target),
        regions,
        Regime.named(settings.regime, params.multi_path),
        params,
        model.network.device,
        tuple(repeats),
    )
    return data, any(part.is_unconstrained for part in further)


class ValSet:
    """Always with detected regions: gold boxes give away the unread part of the caption."""

    def __init__(
        self, split: Split, model: Model, settings: Settings, features: PlannedFeatures | None
    ) -> None:
        self.model, self.policies = model, settings.train.validate_on
        self.sources = masked_sources(split, settings.mask)
        self.ids = _encoded(self.sources, split, model.source_vocabulary)
        self.references = selected_references(model.target_lang, split)
        self.regions = SentenceRegions(features, "detected", split) if features else None
        self.metric = open_metric(settings.train.stop_on, model.target_lang)

    def key(self) -> str:
        return content_key(self.ids, *self.references, self.regions and self.regions.digest())

    def check_measures(self) -> None:
        """Renaming a measure edits the plugin and so retrains. Ask for that before training."""
        if self.regions and is_plugin(fusion := self.model.network.config.fusion):
            self.model.network.eval()
            (found,) = Translator(self.model).measures(self.sources[:1], [self.regions[0]])
            check_measure_names(found, fusion)

    def score(self) -> float:
        return fmean(map(self._score_under, self.policies))

    def _score_under(self, policy: str) -> float:
        made = Translator(self.model).translate(self.sources, regions=self.regions, policy=policy)
        return self.metric.score([each.text for each in made], *self.references)
