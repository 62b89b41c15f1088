"""The work behind the routes: the served models, clients' pictures, and the threads for both.

Streams, batches and pictures each have threads of their own, so that none queues behind another
kind, and the event loop only passes messages.
"""

import asyncio
import hashlib
import io
import warnings
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import torch
from fastapi import HTTPException
from PIL import Image
from starlette.requests import ClientDisconnect
from threadpoolctl import threadpool_limits

from simmt.common.errors import InputError
from simmt.common.hardware import use_cores
from simmt.features import Detector, Regions
from simmt.features.images import FORMATS, load_image
from simmt.model import Piece, TextTranslator
from simmt.model.fast.choice import Precision
from simmt.pipeline.tools.server.limits import Limits, Places, count_words, too_large
from simmt.pipeline.tools.server.messages import (
    Batch,
    Choices,
    FoundRegions,
    ModelDescription,
    PictureDescription,
    Translated,
    Translations,
)

PREVIEW_SIZE = (960, 960)
STREAM_THREADS = 4  # the end of one long sentence must not hold up the rest
TEXTS_AT_ONCE = 64  # then another request has its turn
TEXT_ONLY = "This server has only text-only models. Send text without a picture."
DESCRIBED = "No model here looks at pixels. Send a text about the picture as `description`."

Result = TypeVar("Result")


@dataclass(frozen=True)
class ServedModel:
    name: str
    translator: TextTranslator
    detector: Detector | None

    @property
    def needs_description(self) -> bool:
        return bool(self.detector and self.detector.reads_text)

    @property
    def needs_picture(self) -> bool:
        return bool(self.detector) and not self.needs_description

    def describe(self) -> ModelDescription:
        translator = self.translator
        return ModelDescription(
            name=self.name,
            source_lang=translator.source_lang,
            target_lang=translator.target_lang,
            needs_picture=self.needs_picture,
            needs_description=self.needs_description,
            has_attention=self.detector is not None and translator.has_attention,
            is_simultaneous=not translator.tokenised.model.network.config.shape.bidirectional,
            has_learnt_policy=translator.tokenised.has_learnt_policy,
            simultaneous_policy=translator.tokenised.simultaneous_policy,
        )


def load_models(
    folders: Sequence[Path],
    device: torch.device,
    weights: str | None,
    trust_code: bool,
    precision: Precision = "float32",
) -> list[ServedModel]:
    """Models that were trained on the same features share a detector."""
    models: list[ServedModel] = []
    for folder, name in zip(folders, _names(folders), strict=True):
        translator = TextTranslator.load(folder, device, trust_code=trust_code, precision=precision)
        detector = None
        if features := translator.features:
            alike = (each.detector for each in models if each.translator.features == features)
            detector = next(alike, None) or Detector(features, folder, weights, device)
        translator.stream(regions=[])  # the first stream copies the weights
        models.append(ServedModel(name, translator, detector))
    return models


def _names(folders: Sequence[Path]) -> list[str]:
    """The folders' names, with as many of their parents as it takes to tell them apart."""
    paths = [folder.absolute().parts for folder in folders]
    for depth in range(1, max(map(len, paths)) + 1):
        names = ["/".join(path[-depth:]) for path in paths]
        if len(set(names)) == len(names):
            return names
    raise InputError(f"{max(folders, key=folders.count)} is named twice. Name each model once.")


def chosen_model(models: Sequence[ServedModel], choices: Choices) -> ServedModel:
    if choices.model is None:
        given = bool(choices.picture), choices.description is not None
        suited = (each for each in models if (each.needs_picture, each.needs_description) == given)
        return next(suited, models[0])
    if named := next((each for each in models if each.name == choices.model), None):
        return named
    names = ", ".join(each.name for each in models)
    raise HTTPException(
        HTTPStatus.NOT_FOUND, f"There is no model {choices.model!r}. Choose among {names}."
    )


@dataclass(frozen=True)
class Picture:
    """A client's picture. Its regions and a small copy are kept, in memory only."""

    description: PictureDescription
    regions: dict[str, Regions]  # by the model's name
    preview: bytes  # a JPEG, which any browser shows as the detector saw it


def picture_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def check_pixels(content: bytes, most: int) -> None:
    """It reads only the header. What is wrong with a damaged file, the detector says later."""
    pixels = 0
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        try:
            width, height = Image.open(io.BytesIO(content), formats=FORMATS).size
            pixels = width * height
        except Image.DecompressionBombError:
            pixels = most + 1
    if pixels > most:
        raise too_large(f"The picture has over {most:,} pixels. Scale it down.")


def look_at(content: bytes, models: Sequence[ServedModel]) -> Picture:
    detectors = {model.name: model.detector for model in models if model.detector}
    if not detectors:
        raise InputError(TEXT_ONLY)
    if not (detectors := {name: each for name, each in detectors.items() if not each.reads_text}):
        raise InputError(DESCRIBED)
    found = {detector: detector.regions(content) for detector in set(detectors.values())}
    with TemporaryDirectory() as folder:
        (path := Path(folder, "picture")).write_bytes(content)
        image = Image.fromarray(load_image(path))
    description = PictureDescription(
        id=picture_id(content),
        width=image.width,
        height=image.height,
        regions={name: _describe(each, found[each]) for name, each in detectors.items()},
    )
    image.thumbnail(PREVIEW_SIZE)
    image.save(preview := io.BytesIO(), "JPEG", quality=90, subsampling=0)
    regions = {name: found[each] for name, each in detectors.items()}
    return Picture(description, regions, preview.getvalue())


def _describe(detector: Detector, regions: Regions) -> FoundRegions:
    boxes, ids, labels = regions.boxes, regions.object_ids, detector.labels
    return FoundRegions(
        boxes=None if boxes is None else boxes.astype(float).round(1).tolist(),
        labels=[labels[each] for each in ids] if labels and ids is not None else None,
    )


class RecentPictures:
    """Only the event loop may use it."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._pictures = OrderedDict[str, Picture]()

    def __contains__(self, name: str) -> bool:
        return name in self._pictures

    def __getitem__(self, name: str) -> Picture:
        if name not in self._pictures:
            raise HTTPException(
                HTTPStatus.NOT_FOUND,
                f"The server does not have the picture {name!r}, or no longer. Send it again.",
            )
        self._pictures.move_to_end(name)
        return self._pictures[name]

    def add(self, picture: Picture) -> None:
        self._pictures[picture.description.id] = picture
        if len(self._pictures) > self._count:
            self._pictures.popitem(last=False)


class Workers(Places):
    """Places for clients, and the threads that work for them in the order of their asking."""

    def __init__(self, places: int, what: str, threads: int, cores_each: int) -> None:
        super().__init__(places, what)
        self._threads = ThreadPoolExecutor(threads, initializer=partial(use_cores, cores_each))

    async def run(self, job: Callable[..., Result], *arguments: object) -> Result:
        return await asyncio.wrap_future(self._threads.submit(job, *arguments))


class Service:
    def __init__(self, models: Sequence[ServedModel], limits: Limits, cores: int = 1) -> None:
        self.models, self.limits = models, limits
        self.pictures = RecentPictures(limits.pictures)
        # A word is too little work to share among cores, which would only wait for each other.
        threadpool_limits(1, "blas")
        spare = max(cores - 1, 1)
        self.streams = Workers(limits.streams, "open streams", STREAM_THREADS, 1)
        self.batches = Workers(limits.batches, "requests at once", 1, spare)
        self.detections = Workers(limits.detections, "pictures at once", 1, spare)

    async def model_and_regions(
        self, choices: Choices, workers: Workers
    ) -> tuple[ServedModel, Regions | None]:
        """A description is little work, so the `workers` that will translate encode it."""
        model = chosen_model(self.models, choices)
        if choices.picture and not any(each.detector for each in self.models):
            detail = f"There is no picture {choices.picture!r}. {TEXT_ONLY}"
            raise HTTPException(HTTPStatus.NOT_FOUND, detail)
        picture = self.pictures[choices.picture] if choices.picture else None
        if not model.detector:
            return model, None
        if model.needs_description:
            if choices.description is None:
                raise InputError(
                    f"{model.name} translates with a text about the picture. Give it as "
                    "`description`."
                )
            read = partial(model.detector.regions, description=choices.description)
            return model, await workers.run(read)
        if not picture:
            raise InputError(
                f"{model.name} translates with a picture. Send one to POST /pictures, and give "
                "its id as `picture`."
            )
        return model, picture.regions[model.name]

    async def add_picture(self, content: bytes) -> Picture:
        await asyncio.to_thread(check_pixels, content, self.limits.picture_pixels)
        name = await asyncio.to_thread(picture_id, content)
        if name not in self.pictures:
            with self.detections.take():
                self.pictures.add(await self.detections.run(look_at, content, self.models))
        return self.pictures[name]

    async def translate(
        self, batch: Batch, has_left: Callable[[], Awaitable[bool]]
    ) -> Translations:
        self._check_size(batch.text)

        def translate(texts: list[str]) -> list[Translated]:
            made = model.translator.translate(
                texts, batch.wait_k, [regions] * len(texts), policy=batch.policy
            )
            return [translated(each.pieces) for each in made]

        translations = []
        with self.batches.take():
            model, regions = await self.model_and_regions(batch, self.batches)
            for start in range(0, len(batch.text), TEXTS_AT_ONCE):
                if await has_left():
                    raise ClientDisconnect
                texts = batch.text[start : start + TEXTS_AT_ONCE]
                translations += await self.batches.run(translate, texts)
        return Translations(model=model.name, translations=translations)

    def _check_size(self, texts: list[str]) -> None:
        limits, words = self.limits, 0
        if len(texts) > limits.texts:
            raise too_large(f"A request may have {limits.texts:,} texts. Send several requests.")
        for number, text in enumerate(texts, start=1):
            if (words := words + count_words(text)) > limits.words:
                raise too_large(f"A request may have {limits.words:,} words. Send several.")
            limits.check_sentences(text, f"text {number}")


def translated(chunks: Sequence[Piece]) -> Translated:
    words = [str(chunk) for chunk in chunks]
    return Translated(text="".join(words), words=words, delays=[chunk.delay for chunk in chunks])
