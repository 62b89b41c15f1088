"""An image encoder's grid or patches, its pooled vector, or its class posteriors."""

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import nn
from torch.nn import functional

from simmt.common.errors import InputError
from simmt.common.hardware import uses_bfloat16
from simmt.features.cells import box_means, cell_boxes
from simmt.features.encoders.backbones import REMEDY, load_backbone
from simmt.features.extractor import EncodedImage, Extractor, numpy_regions, scaled, tensor_digest
from simmt.features.kernels.linear import speed_up_linear_layers
from simmt.features.regions import Regions
from simmt.features.settings import ExtractorSettings


class EncoderExtractor(Extractor):
    """The image is squeezed into a square, not cropped, so that the cells cover all of it."""

    object_labels = ()

    def __init__(self, settings: ExtractorSettings, device: torch.device) -> None:
        defaults = {"weights": settings.weights_name, "output": settings.output or "grid"}
        self.settings = settings = settings.model_copy(update=defaults)
        self.device = device
        try:
            self.backbone = load_backbone(self.settings)
            self.settings = settings.model_copy(update={"short_side": self.backbone.side})
            scaling = self.backbone.scaling.identity
            tensors = self.backbone.network.state_dict() | {"pixel scaling": scaling}
            self.weights_digest = tensor_digest(tensors)
            self.backbone.network.eval().to(device)
            self._is_rounded = uses_bfloat16(settings.precision, device)
            for layer in self.backbone.network.modules() if self._is_rounded else ():
                if isinstance(layer, nn.Linear | nn.Conv2d):  # autocast would, for every image
                    layer.bfloat16()
            if device.type == "cpu" and not self._is_rounded:
                speed_up_linear_layers(self.backbone.network)
            trial = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
            first, second = (self.encode(trial).feature_map for _ in range(2))
        except InputError:
            raise
        except Exception as error:  # two libraries and hundreds of models share no base
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"Cannot run {settings.weights} with these settings ({reason}). {REMEDY}"
            ) from None
        if not torch.allclose(first, second, atol=1e-4):
            raise InputError(f"{settings.weights} gives other features each time. Choose another.")
        if settings.grid and settings.grid > min(first.shape[2:]):
            raise InputError(
                f"{settings.weights} has only {min(first.shape[2:])} cells a side. Lower grid."
            )

    @torch.inference_mode()
    def encode(self, pixels: NDArray[np.uint8]) -> EncodedImage:
        size = (self.backbone.side, self.backbone.side)
        resized = np.array(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC))
        given = self.backbone.scaling.apply(resized, self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._is_rounded):
            made = self.backbone.run(given).float()
        feature_map = made if made.dim() == 4 else made[:, :, None, None]
        return EncodedImage(feature_map, pixels.shape[1::-1], size)

    @torch.inference_mode()
    def detect(self, image: EncodedImage) -> Regions:
        cells = image.feature_map[0]
        if self.settings.grid:
            cells = functional.adaptive_avg_pool2d(cells, self.settings.grid)
        arrays = {"features": cells.flatten(1).T}
        if self.settings.has_boxes:
            arrays["boxes"] = cell_boxes(cells.shape[1], cells.shape[2], image.image_size)
        return numpy_regions(image.image_size, **arrays)

    @torch.inference_mode()
    def pool(self, image: EncodedImage, boxes: NDArray[np.float32]) -> Regions:
        given, cells = torch.tensor(boxes, device=self.device), image.feature_map[0]
        in_cells = scaled(given, image.image_size, (cells.shape[2], cells.shape[1]))
        return numpy_regions(image.image_size, features=box_means(cells, in_cells), boxes=given)
