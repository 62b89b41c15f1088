"""The options that give each line its picture, and the regions that a model makes of those."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from simmt.common.console import progress
from simmt.common.errors import InputError, name_some
from simmt.features.regions import Regions
from simmt.features.settings import reads_text
from simmt.pipeline.corpus.description_files import read_descriptions
from simmt.pipeline.corpus.image_files import find_images, read_image_list


@dataclass(frozen=True)
class ListedRegions(Sequence[Any]):
    """Each line's regions. Those of a store are read when they are asked for."""

    images: list[str]
    regions: Mapping[str, Regions]

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return ListedRegions(self.images[row], self.regions)
        return self.regions[self.images[row]]


@dataclass
class Pictures:
    """A `listing` of each line's image, with a `folder` of photographs, a `store`, or a `file`."""

    listing: Path
    folder: Path | None
    store: Path | None
    file: Path | None  # of descriptions
    weights: str | None
    device: torch.device
    _detected: dict[str, dict[str, Regions]] = field(default_factory=dict)  # by their provenance

    @cached_property
    def images(self) -> list[str]:
        return read_image_list(self.listing)

    @cached_property
    def descriptions(self) -> dict[str, str]:
        found = read_descriptions(self.file) if self.file else {}
        if self.file and (lacking := [n for n in dict.fromkeys(self.images) if n not in found]):
            raise InputError(
                f"{self.file} does not describe {name_some(lacking)}, which {self.listing} names. "
                "Add what is missing, or name another file."
            )
        return found

    def regions_for(self, model: Path, provenance: dict[str, Any]) -> ListedRegions:
        own = self.file if reads_text(provenance) else self.folder
        if not (own or self.store):
            raise InputError(f"{model} {what_to_give(provenance)}")
        if self.store and not own:
            from simmt.pipeline.extraction.from_store import store_for_model

            store = store_for_model(self.store, self.images, model, provenance)
            return ListedRegions(self.images, store)
        if (key := json.dumps(provenance, sort_keys=True)) not in self._detected:
            self._detected[key] = self._detect(model, provenance)
        return ListedRegions(self.images, self._detected[key])

    def _detect(self, model: Path, provenance: dict[str, Any]) -> dict[str, Regions]:
        from simmt.features.for_model import Detector
        from simmt.features.images import image_size

        wanted = dict.fromkeys(self.images)
        if reads_text(provenance):
            texts, reader = (
                self.descriptions,
                Detector(provenance, model, self.weights, self.device),
            )
            names = progress([*wanted], f"descriptions for {model}", unit="image")
            return {name: reader.regions(description=texts[name]) for name in names}
        assert self.folder
        files = find_images([self.folder], wanted)
        if lacking := [image for image in wanted if image not in files]:
            raise InputError(
                f"{self.folder} has no picture {name_some(lacking)}, which {self.listing} names. "
                "Add what is missing, or name another folder."
            )
        for file in files.values():
            image_size(file)  # a bad picture shows before the long work
        detector = Detector(provenance, model, self.weights, self.device)
        names = progress([*files], f"pictures for {model}", unit="image")
        return {name: detector.regions(files[name]) for name in names}


def what_to_give(provenance: dict[str, Any]) -> str:
    """The rest of a sentence about a model that has not got what it looks at."""
    if reads_text(provenance):
        return (
            "translates with a description of each picture. Give --descriptions FILE, and list "
            "each line's image in --images."
        )
    return (
        "translates with pictures. List each line's in --images, and give --image-folder or "
        "--features."
    )


def listed_pictures(
    listing: Path | None,
    folder: Path | None,
    store: Path | None,
    descriptions: Path | None,
    weights: str | None,
    device: torch.device,
) -> Pictures | None:
    if (folder or descriptions) and not listing:
        option = "--image-folder" if folder else "--descriptions"
        raise InputError(f"{option} needs --images, a list of each line's picture. Add it.")
    if listing and ((folder and store) or not (folder or store or descriptions)):
        raise InputError(
            "--images lists each line's picture. Give it with --features for a store, or else "
            "with --image-folder for the photographs, or with --descriptions."
        )
    return Pictures(listing, folder, store, descriptions, weights, device) if listing else None
