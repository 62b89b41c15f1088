"""A system's training data and validation set, from the workspace's files."""

from statistics import fmean

from simmt.common.errors import InputError
from simmt.model.folder import Model
from simmt.model.stream import MAX_WORDS
from simmt.model.translator import Translator
from simmt.model.vocabulary import BOS, EOS, Vocabulary
from simmt.pipeline.common import paths
from simmt.pipeline.common.console import notice
from simmt.pipeline.common.textfiles import read_lines
from simmt.pipeline.corpus.masks import masked_text
from simmt.pipeline.corpus.params import TRAIN, VAL
from simmt.pipeline.corpus.selection import Selection, selected_text
from simmt.pipeline.corpus.sentence_regions import SentenceRegions
from simmt.pipeline.evaluation.quality import open_metric
from simmt.pipeline.training.batches import TrainingData
from simmt.pipeline.training.params import System
from simmt.pipeline.training.regimes import Regime
from simmt.pipeline.workcache.keys import content_key


def _spelt(
    sentences: list[list[str]], lang: str, split: str, vocabulary: Vocabulary
) -> list[list[int]]:
    if not sentences:
        raise InputError(f"The {split} split has no sentences. Check its files.")
    spelt = [*map(vocabulary.encode, sentences)]
    for row, ids in enumerate(spelt):
        if len(ids) > MAX_WORDS:
            line = Selection.load(split).lines[row]
            raise InputError(
                f"{split}.{lang}, line {line + 1} has over {MAX_WORDS:,} {vocabulary.unit}. "
                "Split it."
            )
    return spelt


def _extra_pairs(model: Model, name: str) -> list[tuple[list[int], list[int]]]:
    """Empty for a language that lacks this text. An empty or overlong side drops its pair."""
    files = [paths.text(lang, name) for lang in (model.source_lang, model.target_lang)]
    if not files[1].exists():
        notice(f"corpus.extra.{name} has no {model.target_lang}, so it adds nothing.")
        return []
    pairs = [
        (
            model.source_vocabulary.encode(ours.split()),
            model.target_vocabulary.encode(theirs.split()),
        )
        for ours, theirs in zip(*map(read_lines, files), strict=True)
    ]
    kept = [pair for pair in pairs if all(0 < len(ids) <= MAX_WORDS for ids in pair)]
    if dropped := len(pairs) - len(kept):
        notice(f"corpus.extra.{name}: {dropped:,} empty or overlong pairs are left out.")
    return kept


def _repeats(times: int) -> tuple[int, ...]:
    images = Selection.load(TRAIN).images if times > 1 else []
    return tuple(row for row, image in enumerate(images) if image) * (times - 1)


def training_data(model: Model, system: System, features: str | None) -> TrainingData:
    sources, targets = (
        _spelt(masked_text(lang, TRAIN, mask), lang, TRAIN, vocabulary)
        for lang, mask, vocabulary in (
            (model.source_lang, system.mask, model.source_vocabulary),
            (model.target_lang, None, model.target_vocabulary),
        )
    )
    regions, kind, beta = None, system.supervision.regions, system.supervision.beta
    if features:
        fusion = model.network.fusion
        with_overlap = beta > 0 and fusion.attends
        regions = SentenceRegions(features, kind, TRAIN, fusion.needs_boxes, with_overlap)
    if regions and not any(regions.images):
        raise InputError(f"No training sentence has a gold box. See {paths.COVERAGE}.")
    for name in system.extra_text:
        for source, target in _extra_pairs(model, name):
            sources.append(source)
            targets.append(target)
    if regions:
        regions.images += [None] * (len(sources) - len(regions))
    return TrainingData(
        [[*ids, EOS] for ids in sources],
        [[BOS, *ids, EOS] for ids in targets],
        (model.source_vocabulary, model.target_vocabulary),
        regions,
        Regime.named(system.regime, system.train.multi_path),
        system.train,
        model.network.device,
        _repeats(system.train.repeat_pictured),
    )


class ValSet:
    """Always with detected regions: gold boxes give away the unread part of the caption."""

    def __init__(self, model: Model, system: System, features: str | None) -> None:
        self.model, self.policies = model, system.train.validate_on
        self.sources = masked_text(model.source_lang, VAL, system.mask)
        self.ids = _spelt(self.sources, model.source_lang, VAL, model.source_vocabulary)
        self.references = [" ".join(words) for words in selected_text(model.target_lang, VAL)]
        self.regions = SentenceRegions(features, "detected", VAL) if features else None
        self.metric = open_metric(system.train.stop_on, model.target_lang)

    def key(self) -> str:
        return content_key(self.ids, self.references, self.regions and self.regions.digest())

    def score(self) -> float:
        return fmean(map(self._score_under, self.policies))

    def _score_under(self, policy: str) -> float:
        made = Translator(self.model).translate(self.sources, regions=self.regions, policy=policy)
        return self.metric.score([each.text for each in made], self.references)
