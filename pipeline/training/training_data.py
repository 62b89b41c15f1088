"""What a run learns from: its task's split with any extra or added text, and the validation set."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from statistics import fmean

from simmt.common.console import notice
from simmt.common.errors import InputError, name_some
from simmt.common.plugins import is_plugin
from simmt.common.textfiles import read_lines
from simmt.model.folder import Model
from simmt.model.stream import MAX_WORDS
from simmt.model.translator import Translator
from simmt.model.vocabulary import BOS, EOS, Vocabulary
from simmt.pipeline.corpus.added import Added
from simmt.pipeline.corpus.alignment import Alignment
from simmt.pipeline.corpus.masks import masked_sources
from simmt.pipeline.corpus.selection import Selection, Sentences, selected_references, selected_text
from simmt.pipeline.corpus.sentence_regions import NO_BOXES, SentenceRegions
from simmt.pipeline.metrics import check_measure_names, open_metric
from simmt.pipeline.plan import TRAIN, Plan, PlannedFeatures, Run, Split, paths
from simmt.pipeline.plan.training import Recipe
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.training.batches import TrainingData
from simmt.pipeline.training.regimes import Regime


@dataclass
class Part:
    name: str  # for messages
    sources: Sentences
    targets: Sentences
    images: list[str | None]
    alignments: dict[int, Alignment] = field(default_factory=dict)  # by row
    is_unconstrained: bool = False

    def boxes(self, row: int) -> Alignment:
        return self.alignments.get(row, NO_BOXES)


def own_parts(plan: Plan, run: Run, mask: str | None = None) -> list[Part]:
    """One for each reference of the task's training split."""
    task = plan.task_of(run)
    sources, images = masked_sources(task.train, mask), Selection.load(task.train).images
    return [
        Part(task.train.name, sources, [line.split() for line in lines], images)
        for lines in selected_references(task.langs[1], task.train)
    ]


def extra_parts(plan: Plan, run: Run, names: Sequence[str], with_boxes: bool = False) -> list[Part]:
    """A text that lacks one of the model's languages is left out."""
    found = (_extra(plan, run, name, with_boxes) for name in names)
    return [part for part in found if part]


def _extra(plan: Plan, run: Run, name: str, with_boxes: bool) -> Part | None:
    task = plan.task_of(run)
    reads, writes = task.train.source_lang, task.langs[1]
    if name in plan.params.added_text:
        where = f"added_text.{name}"
        text = Added.load(plan.root / paths.added_text(run.lang, name), with_boxes)
    else:
        where, extra = f"corpus.extra.{name}", plan.extra_text[name]
        files = {lang: extra.text(lang) for lang in task.langs if extra.text(lang).exists()}
        sides = {lang: [line.split() for line in read_lines(f)] for lang, f in files.items()}
        text = Added(sides, [None] * len(sides[extra.source_lang or ""]), is_unconstrained=True)
    if lacking := [lang for lang in (reads, writes) if lang and lang not in text.sides]:
        if text.sides and not run.system.describes:
            notice(f"{where} has no {lacking[0]}, so it adds nothing.")
        return None
    sources = text.sides[reads] if reads else [[] for _ in text.images]
    targets = text.sides[writes]
    # A picture's own descriptions are what the task of describing gives.
    entry = plan.params.added_text.get(name)
    is_given = not reads and entry and not entry.is_parallel
    is_unconstrained = text.is_unconstrained and not is_given
    return Part(where, sources, targets, text.images, text.alignments, is_unconstrained)


def source_descriptions(plan: Plan, run: Run, names: Sequence[str]) -> dict[str | None, Sentences]:
    """Of each training image: its sentence in the split train, and those in any added text."""
    source, train = plan.params.corpus.source, plan.splits[TRAIN]
    texts = [Added({source: selected_text(source, train)}, Selection.load(train).images)]
    added = (name for name in names if name in plan.params.added_text)
    texts += [Added.load(plan.root / paths.added_text(run.lang, name)) for name in added]
    found = defaultdict(list)
    for text in (each for each in texts if source in each.sides):
        for image, words in zip(text.images, text.sides[source], strict=True):
            found[image].append(words)
    return found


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
        notice(f"{part.name}: {dropped:,} pairs are empty, overlong or held out, and not used.")
    return rows


def _require_pictures(split: Split) -> None:
    if not Selection.load(split).has_images:
        raise InputError(
            f"No picture of the split {split.name} is there, and this system needs them. Add the "
            "pictures that its image list names, or mend that list."
        )


def _regions(run: Run, split: Split, model: Model, recipe: Recipe) -> SentenceRegions | None:
    if not run.features:
        return None
    _require_pictures(split)
    fusion, kind = model.network.fusion, recipe.supervision.regions
    with_overlap = recipe.supervision.beta > 0 and fusion.attends
    regions = SentenceRegions(run.features, kind, split, fusion.needs_boxes, with_overlap)
    if not any(regions.images) and kind != "gold":
        raise InputError(f"features.{run.features.name} has no image of {split.name}. Add them.")
    if not any(regions.images):
        raise InputError(f"No training sentence has a gold box. See {paths.COVERAGE}.")
    return regions


def _with_second_task(
    plan: Plan, run: Run, recipe: Recipe, vocabulary: Vocabulary, images: list[str | None]
) -> list[list[int]]:
    """After an empty sentence, one of the image's descriptions in the source language, in turn."""
    known = source_descriptions(plan, run, recipe.extra_text)
    turns = {image: cycle(sentences) for image, sentences in known.items() if image}
    return [
        [EOS, *vocabulary.encode(next(turns[image]))[: MAX_WORDS - 1]] if image in turns else []
        for image in images
    ]


def training_data(plan: Plan, run: Run, model: Model, recipe: Recipe) -> tuple[TrainingData, bool]:
    """Also says whether any of it is from beyond the task's training split."""
    task, params, describes = plan.task_of(run), recipe.train, model.network.config.describes
    of_source, of_target = model.source_vocabulary, model.target_vocabulary
    if not describes:
        both = {model.source_lang: of_source, model.target_lang: of_target}
        check_lengths(plan, run.lang, both, recipe.mask)
    regions = _regions(run, task.train, model, recipe)
    own = own_parts(plan, run, recipe.mask)
    sources = _encoded(own[0].sources, task.train, of_source)
    targets, images = _encoded(own[0].targets, task.train, of_target), list(own[0].images)
    if describes and regions:  # it can learn only from the rows that have a picture
        sources, targets, images, regions.images = [], [], [], []
    extra = extra_parts(plan, run, recipe.extra_text, bool(regions and regions.alignments))
    own_rows = len(sources)
    for part in (*(own if describes else ()), *extra):
        sides = map(of_source.encode, part.sources), map(of_target.encode, part.targets)
        rows = _fitting_rows(part, pairs := [*zip(*sides, strict=True)], describes)
        sources += [pairs[row][0] for row in rows]
        targets += [pairs[row][1] for row in rows]
        images += (pictures := [part.images[row] for row in rows])
        own_rows += len(rows) * (part.name == task.train.name)
        if regions is not None:
            regions.extend(pictures, [*map(part.boxes, rows)])
    if model.network.fusion.writes_source:
        sources = _with_second_task(plan, run, recipe, of_source, images)
    repeats = [*range(own_rows)] * (params.repeat_train - 1)
    repeats += [row for row, image in enumerate(images) if image] * (params.repeat_pictured - 1)
    data = TrainingData(
        [[*ids, EOS] for ids in sources],
        [[BOS, *ids, EOS] for ids in targets],
        (of_source, of_target),
        regions,
        Regime.named(recipe.regime, params.multi_path),
        params,
        model.network.device,
        tuple(repeats),
    )
    is_described = bool(run.features and run.features.settings.reads_text)
    return data, is_described or any(part.is_unconstrained for part in extra)


class ValSet:
    """Always with detected regions: gold boxes give away the unread part of the caption."""

    def __init__(
        self, split: Split, model: Model, recipe: Recipe, features: PlannedFeatures | None
    ) -> None:
        self.model, self.policies = model, recipe.train.validate_on
        self.sources = masked_sources(split, recipe.mask)
        self.ids = _encoded(self.sources, split, model.source_vocabulary)
        self.references = selected_references(model.target_lang, split)
        if features:
            _require_pictures(split)
        self.regions = SentenceRegions(features, "detected", split) if features else None
        self.metric = open_metric(recipe.train.stop_on, model.target_lang)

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


def check_lengths(
    plan: Plan, lang: str, vocabularies: Mapping[str, Vocabulary], mask: str | None = None
) -> None:
    """Refuse, before any training, an overlong sentence that a model into `lang` will be given."""
    source, problems = plan.params.corpus.source, []
    for split in (plan.splits[TRAIN], *plan.scored_splits(lang)):
        texts = {source: masked_sources(split, mask)}
        if split.name in (TRAIN, *plan.params.probes.contrastive):
            texts[lang] = selected_text(lang, split)
        for side, sentences in texts.items():
            vocabulary = vocabularies[side]
            if rows := [n for n, words in enumerate(sentences) if _is_long(words, vocabulary)]:
                lines = Selection.load(split).lines
                problems.append(
                    f"{_file_name(plan, split, side)}, "
                    f"{name_some([f'line {lines[row] + 1}' for row in rows])} has over "
                    f"{MAX_WORDS:,} {vocabulary.unit}, which is the limit. Split it."
                )
    if problems:
        raise InputError("\n".join(problems))


def _is_long(words: list[str], vocabulary: Vocabulary) -> bool:
    """A subword has at least one character, so most sentences need not be spelt."""
    return sum(map(len, words)) > MAX_WORDS and len(vocabulary.encode(words)) > MAX_WORDS


def _file_name(plan: Plan, split: Split, lang: str) -> str:
    """From the params alone, since a colleague who trains may not have the corpus."""
    if (table := plan.params.corpus.table) and lang in table.columns:
        return f"the column {table.columns[lang]} of {split.stem}{table.ending}"
    return f"{split.stem}.{lang}"
