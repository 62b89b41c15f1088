"""A system's training data and validation set, from the workspace's files."""

from statistics import fmean

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.plugins import is_plugin
from simmt.common.textfiles import read_lines
from simmt.model.folder import Model
from simmt.model.stream import MAX_WORDS
from simmt.model.translator import Translator
from simmt.model.vocabulary import BOS, EOS, Vocabulary
from simmt.pipeline.corpus.masks import masked_sources
from simmt.pipeline.corpus.selection import Selection, selected_references, selected_text
from simmt.pipeline.corpus.sentence_regions import SentenceRegions
from simmt.pipeline.metrics import check_measure_names
from simmt.pipeline.metrics.quality import open_metric
from simmt.pipeline.plan import TRAIN, VAL, Plan, PlannedFeatures, Split, paths
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.training.batches import TrainingData
from simmt.pipeline.training.lengths import check_piece_limit
from simmt.pipeline.training.regimes import Regime
from simmt.pipeline.training.settings import Settings


def _encoded(sentences: list[list[str]], split: Split, vocabulary: Vocabulary) -> list[list[int]]:
    if not sentences:
        raise InputError(f"The {split.name} split has no sentences. Check its files.")
    return [*map(vocabulary.encode, sentences)]


def _extra_pairs(model: Model, text: Split) -> list[tuple[list[int], list[int]]]:
    """Empty for a language that lacks this text. An empty or overlong side drops its pair."""
    files = [text.text(lang) for lang in (model.source_lang, model.target_lang)]
    if not files[1].exists():
        notice(f"corpus.extra.{text.name} has no {model.target_lang}, so it adds nothing.")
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
        notice(f"corpus.extra.{text.name}: {dropped:,} empty or overlong pairs are left out.")
    return kept


def _repeats(split: Split, times: int) -> tuple[int, ...]:
    images = Selection.load(split).images if times > 1 else []
    return tuple(row for row, image in enumerate(images) if image) * (times - 1)


def training_data(
    plan: Plan, model: Model, settings: Settings, features: PlannedFeatures | None
) -> TrainingData:
    split, target_lang = plan.splits[TRAIN], model.target_lang
    both = {model.source_lang: model.source_vocabulary, target_lang: model.target_vocabulary}
    check_piece_limit(plan, target_lang, both, settings.mask)
    sources = _encoded(masked_sources(split, settings.mask), split, model.source_vocabulary)
    targets = _encoded(selected_text(target_lang, split), split, model.target_vocabulary)
    regions, kind, beta = None, settings.supervision.regions, settings.supervision.beta
    if features:
        fusion = model.network.fusion
        with_overlap = beta > 0 and fusion.attends
        regions = SentenceRegions(features, kind, split, fusion.needs_boxes, with_overlap)
    if regions and not any(regions.images):
        raise InputError(f"No training sentence has a gold box. See {paths.COVERAGE}.")
    for name in settings.extra_text:
        for source, target in _extra_pairs(model, plan.extra_text_named(name)):
            sources.append(source)
            targets.append(target)
    if regions:
        regions.images += [None] * (len(sources) - len(regions))
    return TrainingData(
        [[*ids, EOS] for ids in sources],
        [[BOS, *ids, EOS] for ids in targets],
        (model.source_vocabulary, model.target_vocabulary),
        regions,
        Regime.named(settings.regime, settings.train.multi_path),
        settings.train,
        model.network.device,
        _repeats(split, settings.train.repeat_pictured),
    )


class ValSet:
    """Always with detected regions: gold boxes give away the unread part of the caption."""

    def __init__(
        self, plan: Plan, model: Model, settings: Settings, features: PlannedFeatures | None
    ) -> None:
        self.model, self.policies, split = model, settings.train.validate_on, plan.splits[VAL]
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
