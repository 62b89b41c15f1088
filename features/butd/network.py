"""Faster R-CNN C4 with an attribute head, from detectron2's parts, under the published names."""

import warnings
from typing import Any

import numpy as np
import torch
from detectron2.layers import ShapeSpec
from detectron2.modeling.anchor_generator import DefaultAnchorGenerator
from detectron2.modeling.backbone.resnet import BasicStem, BottleneckBlock, ResNet
from detectron2.modeling.box_regression import Box2BoxTransform
from detectron2.modeling.matcher import Matcher
from detectron2.modeling.proposal_generator.rpn import RPN, StandardRPNHead
from detectron2.modeling.roi_heads import FastRCNNOutputLayers, Res5ROIHeads
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import RoIPool

from simmt.features.butd.checkpoint import Architecture

# detectron2's anchor generator trips this notice, which asks nothing of our users.
warnings.filterwarnings("ignore", "torch.meshgrid: in an upcoming release")

STRIDE = 16
BGR_MEAN = (102.9801, 115.9465, 122.7717)
CANDIDATES = 6000  # anchors that are decoded before the proposals' NMS
SMALLEST_SIDE = 8  # the stem's pooling needs a few pixels


def network_input(pixels: NDArray[np.uint8], device: torch.device) -> Tensor:
    """[..., height, width, 3] RGB as [..., 3, height, width] centred BGR."""
    image = torch.from_numpy(pixels).to(device).flip(-1).float()
    return (image - image.new_tensor(BGR_MEAN)).movedim(-1, -3)


def caffe_max_pool() -> nn.Module:
    return nn.MaxPool2d(kernel_size=3, stride=2, padding=0, ceil_mode=True)


class CaffeStem(BasicStem):  # type: ignore[misc]
    """Upstream's stem pools with padding, which shifts every feature."""

    def __init__(self, width: int, norm: str) -> None:
        super().__init__(3, width, norm)
        self.pool = caffe_max_pool()

    def forward(self, image: Tensor) -> Any:
        return self.pool(functional.relu(self.conv1(image)))


class BoxPredictor(FastRCNNOutputLayers):  # type: ignore[misc]
    """Object scores and box deltas, and attribute scores given the object. Background is last."""

    def __init__(self, width: int, objects: int, attributes: int) -> None:
        transform = Box2BoxTransform(weights=(10.0, 10.0, 5.0, 5.0))
        super().__init__(
            ShapeSpec(channels=width), box2box_transform=transform, num_classes=objects
        )
        self.cls_embedding = nn.Embedding(objects + 1, width // 8)
        self.fc_attr = nn.Linear(width + width // 8, width // 4)
        self.attr_score = nn.Linear(width // 4, attributes + 1)

    def attribute_logits(self, features: Tensor, objects: Tensor) -> Any:
        joined = torch.cat([features, self.cls_embedding(objects)], dim=1)
        return self.attr_score(functional.relu(self.fc_attr(joined)))


class FasterRcnn(nn.Module):
    """`norm` is "BN" only for training from scratch."""

    def __init__(self, sizes: Architecture, proposals: int, norm: str = "FrozenBN") -> None:
        super().__init__()
        width = sizes.width

        def stage(index: int, stride: int, dilation: int = 1) -> Any:
            inner, blocks = width * 2**index, sizes.blocks[index]
            return ResNet.make_stage(
                BottleneckBlock,
                blocks,
                in_channels=2 * inner if index else width,
                out_channels=4 * inner,
                bottleneck_channels=inner,
                stride_per_block=[stride] + [1] * (blocks - 1),
                stride_in_1x1=True,
                dilation=dilation,
                norm=norm,
            )

        self.backbone: Any = ResNet(CaffeStem(width, norm), [stage(0, 1), stage(1, 2), stage(2, 2)])
        self.proposal_generator: Any = RPN(
            in_features=["res4"],
            head=StandardRPNHead(
                in_channels=16 * width,
                num_anchors=len(sizes.anchor_sizes) * len(sizes.anchor_ratios),
                conv_dims=[sizes.proposal_width],
            ),
            anchor_generator=DefaultAnchorGenerator(
                sizes=[sizes.anchor_sizes],
                aspect_ratios=[sizes.anchor_ratios],
                strides=[STRIDE],
                offset=0.0,
            ),
            anchor_matcher=Matcher([0.3, 0.6], [0, -1, 1], allow_low_quality_matches=True),
            box2box_transform=Box2BoxTransform(weights=(1.0, 1.0, 1.0, 1.0)),
            batch_size_per_image=64,
            positive_fraction=0.5,
            pre_nms_topk=(CANDIDATES, CANDIDATES),
            post_nms_topk=(proposals, proposals),
            nms_thresh=0.7,
        )
        # The published anchors are a tensor of the checkpoint, which upstream would ignore.
        anchors = self.proposal_generator.anchor_generator.cell_anchors
        anchors.register_buffer("0", next(iter(anchors)), persistent=True)
        self.roi_heads: Any = Res5ROIHeads(
            in_features=["res4"],
            pooler=RoIPool(sizes.pooled_side, spatial_scale=1 / STRIDE),
            res5=stage(3, stride=1, dilation=2),
            box_predictor=BoxPredictor(32 * width, sizes.objects, sizes.attributes),
            num_classes=sizes.objects,
            batch_size_per_image=16,
            positive_fraction=0.5,
            proposal_matcher=Matcher([0.5], [0, 1], allow_low_quality_matches=False),
        )


def published_tensors() -> dict[str, Tensor]:
    """The names and shapes of the Visual Genome weights, without values."""
    with torch.device("meta"):
        return FasterRcnn(Architecture(), Architecture.proposals).state_dict()
