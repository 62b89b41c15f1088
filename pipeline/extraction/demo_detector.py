"""Training the BUTD network, at a small width, to find the drawn shapes and their colours."""

import random
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.structures import Boxes, ImageList, Instances
from detectron2.utils.events import EventStorage
from torch import Tensor
from torch.nn import functional

from simmt.common.console import progress
from simmt.features.butd.checkpoint import Architecture, Checkpoint
from simmt.features.butd.network import FasterRcnn, network_input
from simmt.features.images import load_image
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.corpus.scenes import COLOURS, ENTITIES, IMAGES, MULTI30K, SHAPES, SIDE
from simmt.pipeline.plan.data import Detector

SHAPE_WEIGHT = 4  # shapes are much harder to learn than boxes and colours
SIZES = Architecture(
    blocks=(1, 1, 1, 1),
    width=8,
    proposal_width=64,
    anchor_sizes=(32, 58),
    anchor_ratios=(1.0,),
    pooled_side=4,
    objects=len(SHAPES),
    attributes=len(COLOURS),
    short_side=SIDE,
    long_side=SIDE,
    proposals=48,
)


def train_detector(folder: Path, params: Detector) -> Checkpoint:
    """On the CPU, which is quick at this size and gives the same weights on every run."""
    names, entities = Multi30k(folder / MULTI30K).image_ids("train"), Entities(folder / ENTITIES)
    pixels = np.stack([load_image(folder / IMAGES / f"{name}.jpg") for name in names])
    truths = [_ground_truth(entities, name) for name in names]

    torch.manual_seed(0)
    rng = random.Random(0)
    network = FasterRcnn(SIZES, SIZES.proposals, norm="BN")
    network.roi_heads.batch_size_per_image, network.roi_heads.positive_fraction = 8, 0.75
    optimizer = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), fused=True)
    with EventStorage():  # detectron2's losses log to one
        for step in progress(range(params.steps), "training the detector", unit="step"):
            rows = rng.choices(range(len(names)), k=params.batch_size)
            images = network_input(pixels[rows], torch.device("cpu")).contiguous()
            optimizer.zero_grad()
            _loss(network, images, [truths[row] for row in rows]).backward()
            done = (step + 1) / (params.steps + 1)
            optimizer.param_groups[0]["lr"] = params.lr * min(10 * done, 1, 2 * (1 - done))
            optimizer.step()
    return Checkpoint(network.state_dict(), SIZES, list(SHAPES))


def _ground_truth(entities: Entities, name: str) -> Any:
    phrases = {span.chain: span.text.split() for span in entities.captions(name)[0] if span.chain}
    boxes = entities.annotation(name).boxes
    return Instances(
        (SIDE, SIDE),
        gt_boxes=Boxes(torch.tensor([boxes[chain][0] for chain in phrases])),
        gt_classes=torch.tensor([SHAPES.index(shape) for _, _, shape in phrases.values()]),
        gt_colours=torch.tensor([list(COLOURS).index(colour) for _, colour, _ in phrases.values()]),
    )


def _loss(network: FasterRcnn, images: Tensor, truths: list[Any]) -> Tensor:
    heads, predictor = network.roi_heads, network.roi_heads.box_predictor
    maps = {"res4": network.backbone(images)["res4"]}
    sizes = ImageList(images, [(SIDE, SIDE)] * len(images))
    proposals, losses = network.proposal_generator(sizes, maps, truths)
    sampled = heads.label_and_sample_proposals(proposals, truths)
    pooled = heads.pooler(maps["res4"], [each.proposal_boxes.tensor for each in sampled])
    features = heads.res5(pooled).mean(dim=(2, 3))
    losses |= predictor.losses(predictor(features), sampled)
    losses["loss_cls"] *= SHAPE_WEIGHT

    objects = torch.cat([each.gt_classes for each in sampled])
    colours = torch.cat([each.gt_colours for each in sampled])
    colours[objects == SIZES.objects] = SIZES.attributes  # the background has no colour
    losses["colour"] = functional.cross_entropy(
        predictor.attribute_logits(features, objects), colours
    )
    return torch.stack(list(losses.values())).sum()
