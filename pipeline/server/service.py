"""The work behind the routes. Streams, batches and pictures each have threads of their own, so
that none queues behind another kind, and the event loop only passes messages."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import torch
from starlette.requests import ClientDisconnect
from threadpoolctl import threadpool_limits

from simmt.common.errors import InputError
from simmt.features import Regions
from simmt.model import Piece
from simmt.pipeline.server.limits import Limits, Places, count_words, too_large
from simmt.pipeline.server.messages import Batch, Choices, Translated, Translations
from simmt.pipeline.server.models import ServedModel, chosen_model
from simmt.pipeline.server.pictures import (
    Picture,
    RecentPictures,
    check_pixels,
    look_at,
    picture_id,
)

STREAM_THREADS = 4  # the end of one long sentence must not hold up the rest
TEXTS_AT_ONCE = 64  # then another request has its turn

Result = TypeVar("Result")


def _use_cores(count: int) -> None:
    torch.get_num_threads()  # a thread's first call would overwrite its own setting
    torch.set_num_threads(count)


class Workers(Places):
    """Places for clients, and the threads that work for them in the order of their asking."""

    def __init__(self, places: int, what: str, threads: int, cores_each: int) -> None:
        super().__init__(places, what)
        self._threads = ThreadPoolExecutor(threads, initializer=partial(_use_cores, cores_each))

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

    def model_and_regions(self, choices: Choices) -> tuple[ServedModel, Regions | None]:
        model = chosen_model(self.models, choices)
        if not model.detector:
            return model, None
        if not choices.picture:
            raise InputError(
                f"{model.name} translates with a picture. Send one to POST /pictures, and give "
                "its id as `picture`."
            )
        return model, self.pictures[choices.picture].regions[model.name]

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
        model, regions = self.model_and_regions(batch)

        def translate(texts: list[str]) -> list[Translated]:
            made = model.translator.translate(
                texts, batch.wait_k, [regions] * len(texts), policy=batch.policy
            )
            return [translated(each.pieces) for each in made]

        translations = []
        with self.batches.take():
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


def translated(pieces: Sequence[Piece]) -> Translated:
    words = [str(piece) for piece in pieces]
    return Translated(text="".join(words), words=words, delays=[piece.delay for piece in pieces])
