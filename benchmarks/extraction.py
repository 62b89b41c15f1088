"""BUTD beside detectron2's own layers, and DETR beside transformers' own, both in float32."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torchvision.ops import box_convert, nms, roi_align

from benchmarks.race import BASELINE, Race, Turn, row
from simmt.features.detectors import open_extractor
from simmt.features.extractor import numpy_regions, precision_on, resize, standardised
from simmt.features.regions import Regions, pairwise_iou
from simmt.features.settings import ExtractorSettings

# Five boxes, as shares of the image. A caption mentions four or five.
GOLD_BOXES = (
    np.array([[0, 0, 10, 10], [1, 2, 5, 9], [5, 1, 9, 8], [2, 2, 3, 4], [0, 7, 10, 10]]) / 10
)
# Boxes that overlap by the first are one region, and by the second so alike that features compare.
SAME_REGION, SAME_BOX = 0.9, 0.98
DETR_STRIDE = 32

Pixels = NDArray[np.uint8]


def random_image() -> Pixels:
    """Blotches, in the commonest size of Flickr30k, which BUTD sees at 800 x 600."""
    coarse = np.random.default_rng(0).integers(0, 256, (15, 20, 3), np.uint8)
    return np.array(Image.fromarray(coarse).resize((500, 375), Image.Resampling.BICUBIC))


def in_three_shapes(pixels: Pixels) -> list[Pixels]:
    """As photographs come. Code that is tuned to one shape can be slow on the next."""
    return [pixels, pixels[: len(pixels) * 8 // 9], pixels.transpose(1, 0, 2).copy()]


def _compare(
    race: Race,
    settings: ExtractorSettings,
    stock: Callable[[], Any],
    work: Callable[[Any], list[Regions]],
) -> dict[str, Any]:
    found = {}

    def build(name: str) -> Turn:
        side = stock() if name == BASELINE else open_extractor(settings, race.device)

        def turn() -> float:
            torch.backends.cudnn.allow_tf32 = name == BASELINE  # torch's default, and not ours
            found[name] = work(side)
            return len(found[name])

        return turn

    figures = race.run({name: partial(build, name) for name in (BASELINE, "ours")})
    used = {"precision": precision_on(race.device, settings.precision)}
    speed = row(figures, "ours", "images", race.matmul_rate())
    return speed | used | agreement(found["ours"], found[BASELINE])


def agreement(made: list[Regions], expected: list[Regions]) -> dict[str, Any]:
    """How many of the baseline's regions were chosen too, and the error in their features."""
    same, errors, exact = 0, [], []
    for ours, theirs in zip(made, expected, strict=True):
        overlaps: NDArray[Any] = np.eye(len(theirs))  # given boxes keep their order
        if ours.boxes is not None and theirs.boxes is not None:
            overlaps = pairwise_iou(theirs.boxes, ours.boxes)
        same += int((overlaps.max(axis=1) > SAME_REGION).sum())
        is_alike = overlaps.max(axis=1) > SAME_BOX
        exact.append(theirs.features[is_alike])
        errors.append(ours.features[overlaps.argmax(axis=1)[is_alike]] - exact[-1])
    error, whole = np.concatenate(errors), np.concatenate(exact)
    return {
        "regions": sum(map(len, expected)),
        "same_regions": same,
        "largest_error": float(np.abs(error).max(initial=0)),
        "relative_error": float(np.linalg.norm(error) / np.linalg.norm(whole)),
    }


def butd(
    race: Race, is_gold: bool, weights: Path, pixels: Pixels, precision: Any
) -> dict[str, Any]:
    from benchmarks.stock_butd import StockButd  # only this needs detectron2

    def work(side: Any) -> list[Regions]:
        if not is_gold:
            return [side.detect(side.encode(pixels))]
        return [
            side.pool(side.encode(each), np.float32(GOLD_BOXES * (each.shape[1::-1] * 2)))
            for each in in_three_shapes(pixels)
        ]

    settings = ExtractorSettings(weights=str(weights), precision=precision)
    return _compare(race, settings, partial(StockButd, weights, race.device), work)


def detr(race: Race, weights: str | None, pixels: Pixels, precision: Any) -> dict[str, Any]:
    from simmt.features import detr as ours  # only this needs transformers

    settings = ExtractorSettings(detector="detr", weights=weights, precision=precision)

    def stock() -> Callable[[Pixels], Regions]:
        model, maps = ours.load_detr(settings.weights_name).to(race.device), []
        model.model.backbone.register_forward_hook(lambda _, __, made: maps.append(made[-1][0]))

        @torch.inference_mode()
        def detect(pixels: Pixels) -> Regions:
            resized = resize(pixels, ours.SHORT_SIDE, ours.SHORT_SIDE * 5 // 3)
            image = standardised(resized, race.device, ours.PIXEL_MEAN, ours.PIXEL_DEVIATION)
            found = model(image.contiguous())
            confidences = found.logits[0].softmax(dim=1)[:, :-1].amax(dim=1)
            shares = box_convert(found.pred_boxes[0], "cxcywh", "xyxy").clamp(0, 1)
            shares = shares[nms(shares, confidences, ours.NMS_THRESHOLD)[: settings.regions]]
            seen, boxes = (
                shares * shares.new_tensor(e.shape[1::-1] * 2) for e in (resized, pixels)
            )
            bins = roi_align(maps.pop(), [seen], 4, 1 / DETR_STRIDE, 2, aligned=True)
            return numpy_regions(pixels.shape[1::-1], features=bins.mean(dim=(2, 3)), boxes=boxes)

        return detect

    def work(side: Any) -> list[Regions]:
        detect = side if callable(side) else lambda each: side.detect(side.encode(each))
        return [*map(detect, in_three_shapes(pixels))]

    return _compare(race, settings, stock, work)
