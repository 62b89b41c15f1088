"""Finding all that would stop `dvc repro`, before hours go into it."""

import importlib.util
import re
from collections.abc import Callable, Collection
from itertools import product
from pathlib import Path
from typing import TypeVar

from simmt.common.errors import InputError, name_some
from simmt.common.textfiles import read_text
from simmt.features.hub import is_hub_name
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.image_files import find_images
from simmt.pipeline.corpus.multi30k import NO_IMAGE, Multi30k
from simmt.pipeline.evaluation.contrastive import check_pairs
from simmt.pipeline.extraction.imported import imported_images, imported_stores, open_imported
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.data import TRAIN, VAL
from simmt.pipeline.plan.parsing import BLOCKS, PARAMS_FILE, value_at
from simmt.pipeline.runtime.code import PACKAGE
from simmt.pipeline.runtime.declaration import PIPELINE_FILE
from simmt.pipeline.runtime.watch import unwatched_links
from simmt.pipeline.workspace.create import EXTRACTION_FOLDERS, OPTIONAL_FOLDERS, names_code
from simmt.pipeline.workspace.fetching.items import chosen_items
from simmt.pipeline.workspace.upgrade import OUTDATED, needs_upgrade

Result = TypeVar("Result")
WITHOUT = {
    "weights": "The detector's weights are not downloaded, so extraction will need the network.",
    "labels": "Without BUTD's list of labels, regions have no names.",
    "wordnet": "Without WordNet, the label metrics are left out.",
    "meteor": "Without its paraphrase tables, Meteor differs from published scores.",
}


class Checker:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.params, self.root = plan, plan.params, plan.root
        self.problems: list[str] = []
        self._unfetched = [item for item in chosen_items(plan) if not item.is_there]

    def run(self) -> list[str]:
        self._check_pipeline()
        made = [paths.WEIGHTS] if self.params.demo.train else []
        self.problems += [
            f"{place} does not exist. Put its files there, or run `simmt link` if it needs none."
            for place in (*EXTRACTION_FOLDERS, *OPTIONAL_FOLDERS)
            if not (self.root / place).exists() and place not in made
        ]
        self._check_pretrained()
        self._check_detectors()
        self._check_stores()
        if not self.params.demo.draw:
            self._check_images({} if self._lacks("multi30k") else self._check_text())
            if self.params.align and not self._lacks("entities"):
                self._attempt(Entities, self.root / self.params.inputs.entities)
        return list(dict.fromkeys(self.problems))

    def advice(self) -> list[str]:
        """What stops nothing, but is better mended before the run."""
        groups = dict.fromkeys(item.group for item in self._unfetched)
        lines = [f"{WITHOUT[g]} Run `simmt fetch {g}`." for g in groups if g in WITHOUT]
        systems = {**self.params.text_systems, **self.params.image_systems}
        if baseline := systems.get(name := self.params.evaluate.baseline):
            lines += [
                f"{other} has another `start` than the baseline {name}, so they train unequally."
                for other, system in systems.items()
                if system.start != baseline.start
            ]
        inputs = (*vars(self.params.inputs).values(), *EXTRACTION_FOLDERS, *OPTIONAL_FOLDERS)
        return lines + unwatched_links(self.root / place for place in inputs)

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

    def _check_pipeline(self) -> None:
        if needs_upgrade(self.root):
            self.problems.append(OUTDATED)
            return
        if names_code(self.root) and (self.root / paths.CODE_LINK).resolve() != PACKAGE.resolve():
            self.problems.append(f"{paths.CODE_LINK} is not the installed simmt. Run `simmt link`.")
        self.problems += [
            f"{PARAMS_FILE} lacks {key}, which dvc.yaml needs. Add it, as the presets have it."
            for key in re.findall(r"\$\{([^}[]+)", read_text(self.root / PIPELINE_FILE))
            if key.partition(".")[0] in BLOCKS and value_at(self.plan.values, key) is None
        ]

    def _check_pretrained(self) -> None:
        for name, lang in product(self.plan.pretrained, self.params.langs):
            folder = self.plan.model_of_stage("pretrain", [name, lang]).copied_from
            if folder and not (folder / "config.json").is_file():
                self.problems.append(f"{folder} is not a model. Copy one there.")

    def _check_detectors(self) -> None:
        for name, settings in self.params.features.items():
            if settings.store or not settings.weights_name:
                continue
            weights = settings.weights_name
            will_be_made = self.params.demo.train and Path(weights) == paths.DEMO_DETECTOR
            if not (is_hub_name(weights) or will_be_made or (self.root / weights).exists()):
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

    def _check_text(self) -> dict[str, list[str]]:
        """Returns the image ids of each split that can be read."""
        corpus, listed = self.params.corpus, {}
        if not (dataset := self._attempt(Multi30k, self.root / self.params.inputs.multi30k)):
            return {}
        for split, stem in (corpus.splits | corpus.extra).items():
            if split in corpus.splits and (images := self._attempt(dataset.image_ids, stem)):
                listed[split] = images
            sources = self._attempt(dataset.text, stem, corpus.source)
            if sources and split in self.params.probes.contrastive:
                self._attempt(check_pairs, sources, f"{stem}.{corpus.source}")
            for lang in self.params.langs:
                if split in (TRAIN, VAL) or dataset.has_text(stem, lang):
                    self._attempt(dataset.text, stem, lang)
        return listed

    def _check_images(self, listed: dict[str, list[str]]) -> None:
        folder, sets = self.root / self.params.inputs.images, self.params.features.values()
        extracts = any(not each.store for each in sets)
        if not folder.exists():
            remedy = (
                "Request the Flickr30k photographs by the form that Multi30k's README links, and "
                "link their folder there, or use `simmt import` and `simmt init --features`."
            )
            remedy = remedy if extracts else "Put its pictures there, or make it empty."
            self.problems.append(f"{folder} does not exist. {remedy}")
            return
        files = self._attempt(find_images, [folder], set().union(*listed.values()))
        if (imported := self._attempt(imported_images, self.root)) is not None:
            self._check_present(listed, imported, paths.IMPORTED)
            used = {image for images in listed.values() for image in images if image in imported}
            if extracts and files is not None and (lacking := sorted(used - files.keys())):
                self.problems.append(
                    f"{len(lacking):,} imported images are not under {folder}, and extraction "
                    f"needs the same: {name_some(lacking, 3)}. Add them."
                )
        elif files is not None and not any(each.store for each in sets):
            self._check_present(listed, files, folder)

    def _check_present(
        self, listed: dict[str, list[str]], present: Collection[str], place: Path
    ) -> None:
        for split, images in listed.items():
            missing = [image for image in images if image not in present]
            if len(missing) < len(images):
                if missing and self.params.images.missing == "error":
                    self.problems.append(
                        f"{split}: {len(missing):,} images are not under {place}: "
                        f"{name_some(missing, 3)}. Add them, or set images.missing to drop or mask."
                    )
            elif split in (TRAIN, VAL) and self.params.features:
                self.problems.append(
                    f"{split} has no image list. Add {self.params.corpus.splits[split]}.txt."
                    if images[0] == NO_IMAGE
                    else f"No image of {split}, such as {images[0]}, is under {place}. Add them."
                )
