"""Several networks that predict as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from simmt.common.errors import InputError
from simmt.model.decoding import Predictor
from simmt.model.folder import Model, check_same_detector
from simmt.model.inputs import RegionBatch
from simmt.model.network import Prediction


@dataclass(frozen=True)
class _OfEach:
    parts: list[Any]

    def select(self, rows: Tensor) -> "_OfEach":
        return _OfEach([part.select(rows) for part in self.parts])

    def rewound(self, rows: Tensor) -> "_OfEach":
        return _OfEach([part.rewound(rows) for part in self.parts])


class Ensemble:
    """Its probabilities are the mean of its members'."""

    def __init__(self, members: Sequence[Predictor]) -> None:
        self.members, self.config = members, members[0].config
        self.own_pace = all(member.own_pace for member in members)

    def prepare(self, regions: RegionBatch) -> list[Any]:
        return [member.prepare(regions) for member in self.members]

    def encode(self, source: Tensor, visual: list[Any], past: _OfEach | None) -> _OfEach:
        pasts = past.parts if past else [None] * len(self.members)
        each = zip(self.members, visual, pasts, strict=True)
        return _OfEach([member.encode(source, *given) for member, *given in each])

    def predict(
        self, target: Tensor, encoded: _OfEach, read: Tensor, past: list[_OfEach] | None
    ) -> Prediction:
        """Its states are its first member's."""
        pasts = [each.parts for each in past] if past else [None] * len(self.members)
        made = [
            member.predict(target, own, read, before)
            for member, own, before in zip(self.members, encoded.parts, pasts, strict=True)
        ]

        def output() -> Tensor:
            # In place, this takes less than half the time of a logsumexp.
            total = reduce(Tensor.add_, (each.logits.softmax(dim=1) for each in made))
            return total.div_(len(made)).clamp_(min=torch.finfo(total.dtype).tiny).log_()

        return Prediction(made[0].states, [_OfEach(each.past) for each in made], output)


def joined(models: Sequence[Model]) -> list[Model]:
    """An ensemble reads as its first member does, so one that needs whole sentences comes first."""
    first, *others = sorted(models, key=lambda each: not each.network.config.shape.bidirectional)
    for other in others:
        _check_alike(first, other)
    return [first, *others]


def _check_alike(first: Model, other: Model) -> None:
    reads_whole = first.network.config.shape.bidirectional

    def traits(model: Model) -> dict[str, object]:
        config = model.network.config
        return {
            "languages": (model.source_lang, model.target_lang),
            "vocabularies": (model.source_vocabulary.lines(), model.target_vocabulary.lines()),
            "task": config.describes,
            "history": reads_whole or config.history,
            "use of images": (config.feature_width, model.network.fusion.needs_image),
        }

    for (trait, ours), theirs in zip(traits(first).items(), traits(other).values(), strict=True):
        if ours != theirs:
            raise InputError(f"These models differ in their {trait}. Join seeds of one system.")
    if first.features and other.features:
        check_same_detector(first.features, other.features, "One model", "another")
