"""Finding all that would stop `dvc repro`, before hours go into it."""

import importlib.util
from collections.abc import Callable, Collection
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from simmt.common.errors import InputError, name_some
from simmt.features.butd.published import FOLDER, VISUAL_GENOME, locate_visual_genome
from simmt.features.hub import PINS, is_hub_name
from simmt.pipeline.corpus.dataset import (
    check_descriptions,
    check_in_step,
    languages_of,
    open_corpus,
    raw_references,
)
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.image_files import find_images
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.corpus.origins import lacking_texts
from simmt.pipeline.evaluation.judgements import judgement_files, read_judged
from simmt.pipeline.evaluation.plugin_metrics import external_scores
from simmt.pipeline.extraction.imported import (
    imported_images,
    imported_stores,
    open_imported,
    present_images,
)
from simmt.pipeline.plan import Plan, Split, paths
from simmt.pipeline.plan.data import is_train, is_val
from simmt.pipeline.plan.inputs import CORPUS, IMAGES, Inputs
from simmt.pipeline.runtime.dvc_files import OUTDATED, declaration_of, needs_upgrade
from simmt.pipeline.runtime.reads import recorded_reads
from simmt.pipeline.runtime.watch import unfit_for_dvc
from simmt.pipeline.workspace.fetch import chosen_items
from simmt.pipeline.workspace.rehearsal import Rehearsal

Result = TypeVar("Result")
Listed = dict[str, list[str]]  # each split's image ids
Present = tuple[Collection[str], str]  # the ids of the images that are there, and where that is
WITHOUT = {
    "weights": "The detector's weights are not downloaded, so extraction will need the network.",
    "translators": "A pretrained translator is not downloaded, so its stage will need the network.",
    "labels": "Without BUTD's list of labels, regions have no names.",
    "wordnet": "Without WordNet, the label metrics are left out.",
    "meteor": "Without its paraphrase tables, Meteor differs from published scores.",
}


class Checker:
    """It calls the stages' own readers. With `is_quick`, only those that take a moment."""

    def __init__(self, plan: Plan, workers: int = 1, is_quick: bool = False) -> None:
        self._workers, self._is_quick = workers, is_quick
        self.plan, self.params, self.root = plan, plan.params, plan.root
        self.problems: list[str] = []
        self._warnings: list[str] = []
        self.inputs = Inputs.of(plan)
        PINS.update(self.inputs.pins())
        self.absent = self.inputs.absent()  # a clone may do without these
        self._unfetched = [item for item in chosen_items(plan) if not item.is_there]

    def run(self) -> list[str]:
        if needs_upgrade(self.root):
            self.problems.append(OUTDATED)
        if not self.absent.keys() & {IMAGES, paths.WEIGHTS.name}:
            self._check_detectors()
        if paths.IMPORTED.name not in self.absent:
            self._check_stores()
        for system in self.plan.systems:
            if not (system.home != paths.MODELS and self.absent):
                self.problems += system.lacking(self.plan)
        self._attempt(external_scores, self.root)
        for file in judgement_files(self.root):
            self._attempt(read_judged, self.plan, file)
        if not (self.params.demo.draw or self.absent):
            self._check_corpus()
        self.problems += unfit_for_dvc(
            self.root, [self.root / paths.WEIGHTS, self.root / paths.PLUGINS]
        )
        return list(dict.fromkeys(self.problems))

    def advice(self) -> list[str]:
        """What stops nothing, but is better mended before the run."""
        unused = ("weights", "labels") if IMAGES in self.absent else ()
        items = (item for item in self._unfetched if item.group not in unused)
        # Absent Visual Genome weights are a problem.
        groups = dict.fromkeys(item.group for item in items if Path(item.place).name != FOLDER.name)
        lines = [f"{WITHOUT[g]} Run `simmt fetch {g}`." for g in groups if g in WITHOUT]
        lines += self.inputs.left_behind().values()
        name = self.params.evaluate.baseline
        rivals = [s for s in self.plan.systems if s.key.startswith(("text_", "image_"))]
        lines += [
            f"{other.name} has another `start` than the baseline {name}, so they train unequally."
            for baseline, other in product(rivals, rivals)
            if baseline.name == name and other.start != baseline.start and not other.describes
        ]
        return self._warnings + lines

    def verdict(self) -> str:
        """What to say if there is no problem."""
        if not self.absent:
            return "All inputs are in place."
        made = [each.store("detected") for each in self.plan.features.values()]
        what = "the text and the features" if made else "the text"
        is_pulled = all(path.exists() for path in (self.root / paths.TEXT, *made))
        pulled = "you have pulled" if is_pulled else "`dvc repro` will pull"
        return (
            f"This workspace lacks {', '.join(map(str, self.absent.values()))}, so it uses {what} "
            f"of the recorded run, which {pulled}. It can train and evaluate. To change {what}, "
            "link the inputs."
        )

    def _lacks(self, group: str) -> bool:
        lacking = [item for item in self._unfetched if item.group == group]
        for item in lacking:
            self.problems.append(
                f"{item.place} is missing. Run `simmt fetch` to get it from {item.source}, or link "
                "your own there."
            )
        return bool(lacking)

    def _attempt(self, action: Callable[..., Result], *arguments: object) -> Result | None:
        try:
            return action(*arguments)
        except InputError as error:
            self.problems.append(str(error))
            return None

    def _check_detectors(self) -> None:
        for name, settings in self.params.features.items():
            if settings.store or not settings.weights_name:
                continue
            weights = settings.weights_name
            will_be_made = self.params.demo.train and Path(weights) == paths.DEMO_DETECTOR
            if weights == VISUAL_GENOME:
                self._attempt(locate_visual_genome, self.root)
            elif not (is_hub_name(weights) or will_be_made or (self.root / weights).exists()):
                self.problems.append(
                    f"The weights {weights} are not there. Link them to that path."
                )
            if settings.detector == "butd" and not importlib.util.find_spec("detectron2"):
                self.problems.append(
                    f"features.{name} needs detectron2. Install it from conda-forge, or use detr."
                )

    def _check_stores(self) -> None:
        named = [self.root / each.store for each in self.params.features.values() if each.store]
        for store in named:
            self._attempt(open_imported, store)
        for store in imported_stores(self.root) if self.params.features else ():
            if store not in named:
                self.problems.append(
                    f"{store} decides which images are used, but no entry of features names it. "
                    f"Add one with `store: {store}`, or remove the file."
                )

    def _check_corpus(self) -> None:
        before = len(self.problems)
        dataset = None if self._lacks("multi30k") else self._attempt(open_corpus, self.plan)
        listed, texts = self._check_text(dataset) if dataset else ({}, [])
        is_whole = len(self.problems) == before
        self.problems += lacking_texts(self.plan, dataset) if dataset else ()
        files, present = self._check_images(listed)
        if dataset and present:
            self._check_present(dataset, listed, present)
        if dataset and present and is_whole:
            self._attempt(check_descriptions, self.plan, dataset)
        entities = self.root / self.params.inputs.entities
        is_fetched = self.plan.needs_entities and not self._lacks("entities")
        aligns = is_fetched and self._attempt(Entities, entities) is not None
        if self._is_quick:
            return
        with TemporaryDirectory() as folder:
            rehearsal = Rehearsal(self.plan, Path(folder), self._workers, self.problems.append)
            is_whole = rehearsal.tokenise(texts) and is_whole
            rehearsal.select(listed, present[0] if present else ())
            rehearsal.check_pairs()
            if self.plan.needs_photographs:
                rehearsal.read_pictures(files)
            if is_whole and self.plan.extra_text:
                rehearsal.withhold()
            if is_whole and aligns and self.params.align:
                rehearsal.align()
            if is_whole:
                rehearsal.check_lengths()
                rehearsal.read_translations()

    def _check_text(self, dataset: Multi30k) -> tuple[Listed, list[tuple[Split, str]]]:
        """Returns the image ids of each split, and the texts, as far as they can be read."""
        listed, texts = {}, []
        with recorded_reads(self.root) as reads:
            for name, split in (self.plan.all_splits | self.plan.extra_text).items():
                if name in self.plan.all_splits and (
                    images := self._attempt(dataset.image_ids, split.stem)
                ):
                    listed[name] = images
                langs = self._attempt(languages_of, self.plan, dataset, split) or []
                read = [
                    each for each in langs if self._attempt(raw_references, dataset, split, each)
                ]
                texts += [(split, lang) for lang in read]
                if read and read == langs and name not in self.plan.descriptions:
                    self._attempt(check_in_step, self.plan, dataset, split)
        if stage := declaration_of(
            "text", self.root
        ):  # what is wrong with dvc.yaml is DVC's to say
            self._attempt(reads.check, stage.deps, self.inputs.places[CORPUS])
        return listed, texts

    def _check_images(self, listed: Listed) -> tuple[dict[str, Path], Present | None]:
        """Returns the files of the listed images, and which images count as there, if known."""
        folder, sets = self.root / self.params.inputs.images, self.params.features.values()
        extracts = self.plan.needs_photographs
        if not folder.exists():
            remedy = (
                "Request the Flickr30k photographs by the form that Multi30k's README links, and "
                "link their folder there, or use `simmt import` and `simmt init --features`."
            )
            remedy = remedy if extracts else "Put its pictures there, or make it empty."
            self.problems.append(f"{folder} does not exist. {remedy}")
            return {}, None
        files = self._attempt(find_images, [folder], set().union(*listed.values()))
        if (imported := self._attempt(imported_images, self.root)) is not None:
            used = {image for images in listed.values() for image in images if image in imported}
            if extracts and files is not None and (lacking := sorted(used - files.keys())):
                self.problems.append(
                    f"{len(lacking):,} imported images are not under {folder}, and extraction "
                    f"needs the same: {name_some(lacking, 3)}. Add them."
                )
        elif files is None or any(each.store for each in sets):
            return {}, None
        return files or {}, self._attempt(present_images, self.plan, files or {})

    def _check_present(self, dataset: Multi30k, listed: Listed, present: Present) -> None:
        there, place = present
        for split, images in listed.items():
            missing = [image for image in images if image not in there]
            if len(missing) < len(images):
                if missing and self.params.images.missing == "error":
                    self.problems.append(
                        f"{split}: {len(missing):,} images are not {place}: "
                        f"{name_some(missing, 3)}. Add them, or set images.missing to drop or mask."
                    )
            elif self.params.features:
                lack = f"No image of {split}, such as {images[0]}, is {place}. Add them"
                if not dataset.has_list(stem := self.plan.all_splits[split].stem):
                    lack = f"{split} names no images. Add the {dataset.list_name(stem)}"
                if is_train(split) or is_val(split):
                    self.problems.append(f"{lack}.")
                else:
                    self._warnings.append(f"{lack}, or only text-only systems are scored on it.")
