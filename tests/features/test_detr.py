import numpy as np
import pytest
import torch
from torchvision.ops import roi_align

from simmt.common.errors import InputError
from simmt.features.detectors import open_extractor
from simmt.features.detr import PIXEL_DEVIATION, PIXEL_MEAN, load_detr
from simmt.features.extractor import resize
from simmt.features.images import load_image
from simmt.features.regions import as_boxes, pairwise_iou
from simmt.features.settings import DEFAULT_WEIGHTS, ExtractorSettings
from simmt.pipeline.corpus.entities import Entities
from tests.shared import SHARED, needs_shared

pytestmark = needs_shared
PHOTOGRAPH = SHARED / "data/photos-full/109671650.jpg"
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def extractor():
    return open_extractor(ExtractorSettings(detector="detr"), CPU)


@torch.inference_mode()
def test_equals_the_plain_model_and_roi_align(extractor):
    pixels = load_image(PHOTOGRAPH)
    image = extractor.encode(pixels)
    found = extractor.detect(image)

    model = load_detr(DEFAULT_WEIGHTS["detr"])
    scaled = (resize(pixels, 320, 533) / 255 - PIXEL_MEAN) / PIXEL_DEVIATION
    inputs = torch.tensor(scaled, dtype=torch.float32).permute(2, 0, 1)[None]
    confidence, label = model(inputs).logits[0].softmax(1)[:, :-1].max(0).values.max(0)
    assert found.object_confs[0] == pytest.approx(float(confidence), abs=1e-3)
    assert found.object_ids[0] == label
    boxes = [image.to_input_pixels(torch.tensor(found.boxes))]
    bins = roi_align(model.model.backbone.model(inputs)[-1], boxes, 4, 1 / 32, 2, aligned=True)
    np.testing.assert_allclose(found.features, bins.mean(dim=(2, 3)), atol=1e-3)
    assert found.features.shape == (36, 2048)


def test_finds_an_annotated_box_and_pools_given_ones_alike(extractor):
    image = extractor.encode(load_image(PHOTOGRAPH))
    found = extractor.detect(image)
    annotated = Entities(SHARED / "data/flickr30k-entities.zip").annotation(PHOTOGRAPH.stem).boxes
    gold = as_boxes([box for boxes in annotated.values() for box in boxes])
    assert pairwise_iou(gold, found.boxes[:3]).max() > 0.7
    given = extractor.pool(image, found.boxes[[5, 2]])
    np.testing.assert_allclose(given.features, found.features[[5, 2]], atol=1e-5)
    assert given.object_ids is None


@pytest.mark.long
def test_bfloat16_keeps_the_features_and_the_confident_boxes(extractor):
    pixels = load_image(PHOTOGRAPH)
    exact = extractor.detect(extractor.encode(pixels))
    rounding = open_extractor(ExtractorSettings(detector="detr", precision="bfloat16"), CPU)
    image = rounding.encode(pixels)
    error = rounding.pool(image, exact.boxes).features - exact.features
    assert 1e-3 < np.linalg.norm(error) / np.linalg.norm(exact.features) < 0.01
    confident = exact.boxes[exact.object_confs > 0.9]
    assert pairwise_iou(confident, rounding.detect(image).boxes).max(axis=1).min() > 0.9


def test_other_weights_are_refused(tmp_path):
    with pytest.raises(InputError, match="not a DETR model"):
        load_detr(str(tmp_path))
