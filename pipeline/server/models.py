"""The models that are served, and which of them a request means."""

from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

import torch
from fastapi import HTTPException

from simmt.common.errors import InputError
from simmt.features import Detector
from simmt.model import TextTranslator
from simmt.model.fast.choice import Precision
from simmt.pipeline.server.messages import Choices, ModelDescription


@dataclass(frozen=True)
class ServedModel:
    name: str
    translator: TextTranslator
    detector: Detector | None

    def describe(self) -> ModelDescription:
        translator = self.translator
        return ModelDescription(
            name=self.name,
            source_lang=translator.source_lang,
            target_lang=translator.target_lang,
            needs_picture=self.detector is not None,
            has_attention=self.detector is not None and translator.has_attention,
            is_simultaneous=not translator.tokenised.model.network.config.shape.bidirectional,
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
        suited = (each for each in models if bool(each.detector) == bool(choices.picture))
        return next(suited, models[0])
    if named := next((each for each in models if each.name == choices.model), None):
        return named
    names = ", ".join(each.name for each in models)
    raise HTTPException(
        HTTPStatus.NOT_FOUND, f"There is no model {choices.model!r}. Choose among {names}."
    )
