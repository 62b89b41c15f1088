"""From a new picture, or its description, to the regions that a trained model needs."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simmt.common.errors import InputError
from simmt.common.textfiles import decode
from simmt.features.regions import Regions

if TYPE_CHECKING:
    import torch


class Detector:
    """Makes regions as a model's training features were made. It stays open for many pictures.

    `features` is the translator's. Weights that it names by a relative path are looked for above
    the folder `model`; `weights` says where they are if they moved.
    """

    def __init__(
        self,
        features: Mapping[str, Any] | None,
        model: str | os.PathLike[str] = ".",
        weights: str | None = None,
        device: "str | torch.device" = "cpu",
    ) -> None:
        import torch  # reading a feature store needs none of these

        from simmt.features.butd.published import (
            CAFFE_FILE,
            FOLDER,
            HUB_FILE,
            PORT_FILE,
            VISUAL_GENOME,
            locate_visual_genome,
        )
        from simmt.features.detectors import open_extractor
        from simmt.features.settings import ExtractorSettings, without_ignored_keys

        name = "The model" if model == "." else model
        if not features:
            raise InputError(f"{name} is text-only, so it has no detector. Give it no picture.")
        if features["settings"]["detector"] == "imported":
            raise InputError(
                f"{name} was trained on imported features, whose detector simmt cannot run. "
                "Run that detector, `simmt import` its output, and take the regions from there."
            )
        recorded = features["settings"]["weights"]
        # A recorded path is relative to the workspace, which is usually above the model's folder.
        places = [FOLDER / PORT_FILE, FOLDER / HUB_FILE] if recorded == VISUAL_GENOME else []
        places += [recorded] if recorded else []
        nearby = (folder / place for folder in Path(model).absolute().parents for place in places)
        weights = weights or next((str(path) for path in nearby if path.exists()), recorded)
        is_published = weights == recorded and weights in (VISUAL_GENOME, str(FOLDER / CAFFE_FILE))
        if is_published and not Path(weights).exists():
            weights = str(locate_visual_genome(Path(), is_caffe=weights != VISUAL_GENOME))
        # A lower precision suits one kind of device, which need not be this one.
        changes = {"weights": weights, "precision": "float32"}
        settings = ExtractorSettings(**without_ignored_keys(features["settings"]) | changes)
        self._extractor = open_extractor(settings, torch.device(device))
        self._dtype = features["dtype"]
        if (found := self._extractor.weights_digest) != features["weights_digest"]:
            raise InputError(
                f"{name} was trained on features of {recorded} ({features['weights_digest'][:12]}),"
                f" not of {weights} ({found[:12]}). Give those with --weights."
            )
        loaded = self._extractor.provenance().get("plugin_files")
        if features.get("plugin_files", loaded) != loaded:
            raise InputError(
                f"A file that {settings.detector} imports or loads has changed since {name} was "
                "trained. Put the old one back, or train again."
            )

    @property
    def labels(self) -> Sequence[str]:
        """The name of each of the regions' `object_ids`."""
        return self._extractor.object_labels

    @property
    def reads_text(self) -> bool:
        """Whether it takes a `description`, and no picture."""
        return self._extractor.settings.reads_text

    def words(self, description: str) -> list[str]:
        """The word that each of a description's regions stands for."""
        from simmt.features.descriptions import DescriptionExtractor

        assert isinstance(self._extractor, DescriptionExtractor)
        return self._extractor.words(description)

    def regions(
        self,
        picture: str | os.PathLike[str] | bytes | None = None,
        *,
        description: str | None = None,
    ) -> Regions:
        """`picture` is the path of a file, or its content. A `description` is text in its place."""
        from simmt.features.images import load_image

        if self.reads_text:
            if description is None or picture is not None:
                raise InputError("This model reads a description, not a picture. Give only that.")
            text = decode(description.encode(errors="surrogatepass"), "The description")
            found = self._extractor.detect(self._extractor.read(" ".join(text.split())))
            return replace(found, features=found.features.astype(self._dtype))
        if picture is None or description is not None:
            raise InputError("This model looks at a picture, not at a description. Give only that.")
        if isinstance(picture, bytes):
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, "picture")).write_bytes(picture)
                try:
                    return self.regions(path)
                except InputError as error:
                    said = str(error).replace(f"the image {path}", str(path))
                    said = said.replace(str(path), "the picture")
                    raise InputError(said[0].upper() + said[1:]) from None
        found = self._extractor.detect(self._extractor.encode(load_image(Path(picture))))
        return replace(found, features=found.features.astype(self._dtype))
