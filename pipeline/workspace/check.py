"""Finding all that would stop `dvc repro`, before hours go into it."""

import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import simmt
from simmt.common.errors import InputError, name_some
from simmt.features.hub import is_hub_name
from simmt.pipeline.common import paths
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.image_files import find_images
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.corpus.params import TRAIN, VAL
from simmt.pipeline.workspace.create import CODE_LINK
from simmt.pipeline.workspace.schema import AllParams

Result = TypeVar("Result")


class Checker:
    def __init__(self, params: AllParams) -> None:
        self.params = params
        self.problems: list[str] = []

    def run(self) -> list[str]:
        if CODE_LINK.resolve() != Path(simmt.__file__).parent.resolve():
            self.problems.append(f"{CODE_LINK} is not the installed simmt. Run `simmt link`.")
        self._check_detectors()
        if not self.params.demo.draw:
            self._check_images(self._check_text())
            if self.params.align:
                self._attempt(Entities, self.params.inputs.entities)
        return list(dict.fromkeys(self.problems))

    def _attempt(self, action: Callable[..., Result], *arguments: object) -> Result | None:
        try:
            return action(*arguments)
        except InputError as error:
            self.problems.append(str(error))
            return None

    def _check_detectors(self) -> None:
        for name, settings in self.params.features.items():
            weights = settings.weights_name
            will_be_made = self.params.demo.train and Path(weights) == paths.DEMO_DETECTOR
            if not (is_hub_name(weights) or will_be_made or Path(weights).exists()):
                self.problems.append(
                    f"The weights {weights} are not there. Link them to that path."
                )
            if settings.detector == "butd" and not importlib.util.find_spec("detectron2"):
                self.problems.append(
                    f"features.{name} needs detectron2. Install it from conda-forge, or use detr."
                )

    def _check_text(self) -> dict[str, list[str]]:
        """Returns the image ids of each split that can be read."""
        params, listed = self.params, {}
        if dataset := self._attempt(Multi30k, params.inputs.multi30k):
            for split, stem in params.corpus.splits.items():
                if (images := self._attempt(dataset.image_ids, stem)) is not None:
                    listed[split] = images
                for lang in (params.corpus.source, *params.langs):
                    is_needed = split in (TRAIN, VAL) or lang == params.corpus.source
                    if is_needed or dataset.has_text(stem, lang):
                        self._attempt(dataset.text, stem, lang)
        return listed

    def _check_images(self, listed: dict[str, list[str]]) -> None:
        folder = self.params.inputs.images
        if not folder.exists():
            self.problems.append(
                f"{folder} does not exist. Request the Flickr30k photographs by the form that "
                "Multi30k's README links, and link their folder there."
            )
            return
        present = self._attempt(find_images, [folder], set().union(*listed.values()))
        for split, images in listed.items() if present is not None else ():
            missing = [image for image in images if image not in (present or {})]
            if len(missing) == len(images):
                if split in (TRAIN, VAL) and self.params.features:
                    self.problems.append(f"No image of {split} is under {folder}. Add them.")
            elif missing and self.params.images.missing == "error":
                self.problems.append(
                    f"{split}: {len(missing):,} images are not under {folder}: "
                    f"{name_some(missing, 3)}. Add them, or set images.missing to drop or mask."
                )
