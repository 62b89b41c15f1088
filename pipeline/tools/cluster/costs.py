"""What a stage will cost, reckoned from the plan and the corpus without loading any network."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil

from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines
from simmt.features.store import FeatureStore
from simmt.pipeline.corpus.dataset import open_corpus, raw_text
from simmt.pipeline.corpus.image_files import find_images
from simmt.pipeline.corpus.selection import Selection, select
from simmt.pipeline.extraction.imported import imported_images
from simmt.pipeline.plan import Plan, PlannedFeatures, Run, Split
from simmt.pipeline.runtime.cache import WorkCache
from simmt.pipeline.tools.cluster.local import layer_weights

COPIES = 3  # the output, and those in DVC's cache and in the work cache
USUAL_WIDTH = 2048  # of all detectors but encoders and plugins
GOLD_BOXES = 4  # for each picture of Flickr30k, on average
IDS_A_WORD = 3  # of a pretrained translator: its pieces, and the mark of a word's end


@dataclass(frozen=True)
class Cost:
    """The images and steps are upper limits, since the work cache may hold some of that work."""

    images: int = 0
    kept_images: int = 0  # besides those, the last store has these
    steps: int = 0
    size: float = 0
    seconds: float | None = None

    def __str__(self) -> str:
        parts = [f"up to {self.images:,} images"] if self.images else []
        parts += [f"{self.kept_images:,} images extracted before"] if self.kept_images else []
        parts += [f"up to {self.steps:,} steps"] if self.steps else []
        if self.size:
            megabytes = ceil(self.size / 1e6)
            size = f"{megabytes / 1000:,.1f} GB" if megabytes > 1000 else f"{megabytes} MB"
            parts.append(f"about {size} of disk")
        if seconds := self.seconds:
            time = f"{seconds / 3600:,.1f} h" if seconds > 5400 else f"{ceil(seconds / 60)} min"
            parts.append(f"about {time}")
        return ", ".join(parts)


@dataclass
class Costs:
    plan: Plan
    cache: WorkCache
    _texts: dict[tuple[Split, str], list[list[str]]] = field(default_factory=dict)

    def of_extraction(self, features: PlannedFeatures, is_gold: bool, is_same: bool) -> Cost:
        """`is_same` says that the last store was made with these settings and weights."""
        settings = features.settings
        if settings.store:
            file = self.plan.root / settings.store
            return Cost(size=2 * file.stat().st_size if file.exists() and not is_gold else 0)
        if is_gold and not features.describes_boxes:
            return Cost()
        images = {image for each in self._selections.values() for image in each.images if image}
        kept, an_image = set[str](), 0.0
        if not (settings.is_plugin or settings.reads_text or settings.detector == "encoder"):
            values = (GOLD_BOXES if is_gold else settings.regions) * (settings.width or USUAL_WIDTH)
            an_image = values * (2 if settings.dtype == "float16" else 4)
        last = self.cache.last_output(features.store("gold" if is_gold else "detected"))
        with suppress(InputError), FeatureStore(last) as store:
            if is_same and len(store):
                kept, an_image = images & store.keys(), last.stat().st_size / len(store)
        size, new = COPIES * an_image * len(images), len(images) - len(kept)
        if is_gold:  # detection has pooled the boxes on its way
            return Cost(size=size)
        pace = self.cache.pace(settings.model_dump_json())
        return Cost(new, len(kept), size=size, seconds=pace and pace * new)

    def of_training(self, run: Run) -> Cost:
        if not (recipe := run.system.recipe) or run.is_left_out:
            return Cost()
        train, task, params = recipe.train, self.plan.task_of(run), self.plan.params
        sources, targets = (self._text(task.train, lang) for lang in task.langs)
        if not targets:
            return Cost(steps=train.steps or 0)
        count = len(targets) * task.train.reference_count * train.repeat_train
        for name in recipe.extra_text:
            if name in self.plan.extra_text:
                count += len(self._text(self.plan.extra_text[name], run.lang))
            else:
                count += params.added_text[name].select or len(targets)
        if train.batch_unit == "tokens":
            count = count * sum(len(words) + 1 for words in targets) // len(targets)
            count *= IDS_A_WORD if recipe.base.is_from_hub else 1
        limits = [train.steps, train.epochs * ceil(count / train.batch_size)]
        pace, budget = self.cache.pace(run.pace_key), 60 * (train.minutes or 0)
        limits.append(ceil(budget / pace) if pace else 0)
        steps = min(filter(None, limits), default=0)
        words = sum(
            params.vocabulary.subwords or len({word for line in text for word in line})
            for text in (sources, targets)
        )
        size = COPIES * 4 * (layer_weights(recipe.shape) + words * recipe.shape.width)
        # Without a pace, nothing says how many steps a budget of time is.
        known = steps if pace or train.steps or not budget else 0
        return Cost(steps=known, size=size, seconds=steps * pace if pace else budget or None)

    @cached_property
    def _selections(self) -> dict[str, Selection]:
        """As the stage `sentences` will make them, or else as it has. Some may be unknown."""
        plan, found = self.plan, {}
        with suppress(InputError):
            found = {name: Selection.load(split) for name, split in plan.all_splits.items()}
        with suppress(InputError):
            corpus, params = open_corpus(plan), plan.params
            listed = {name: corpus.image_ids(split.stem) for name, split in plan.all_splits.items()}
            there = wanted = {image for images in listed.values() for image in images}
            if params.images.missing != "error":
                files = find_images([plan.root / params.inputs.images], wanted)
                there = imported_images(plan.root) or {*files}
            found = {name: select(ids, there, params.images, name) for name, ids in listed.items()}
        return found

    def _text(self, split: Split, lang: str) -> list[list[str]]:
        """Words between spaces stand for tokens. There are none if the text is not here yet."""
        if (split, lang) not in self._texts:
            lines = read_lines(file) if (file := split.text(lang)).exists() else []
            with suppress(InputError):
                lines = raw_text(open_corpus(self.plan), split, lang)
            if selection := self._selections.get(split.name):
                lines = [lines[line] for line in selection.lines if line < len(lines)]
            self._texts[split, lang] = [line.lower().split() for line in lines]
        return self._texts[split, lang]
