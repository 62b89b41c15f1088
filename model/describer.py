"""Describing a picture, with no sentence to translate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from simmt.common.errors import InputError
from simmt.model.fusions.decoder_attention import DecoderSum
from simmt.model.inputs import pad_regions
from simmt.model.text.typesetter import spell
from simmt.model.translator import Translator
from simmt.model.vocabulary import BOS, EOS


@dataclass(frozen=True)
class Description:
    text: str  # cased and detokenised
    words: list[str]  # Moses tokens


class Describer:
    """Around the `Translator` of a model that was trained with `describes`."""

    def __init__(self, translator: Translator) -> None:
        if not translator.describes:
            raise InputError(
                "This model translates, and needs a sentence. Use `simmt translate`, or a model "
                "of the preset describe."
            )
        self.translator, self._model = translator, translator.model

    def describe(self, regions: Sequence[Any], beam: int = 1) -> list[Description]:
        """`regions` are those of each image, as for `Translator`."""
        made = self.translator.translate([""] * len(regions), None, regions, beam=beam)
        lang, recaser = self._model.target_lang, self._model.recaser
        return [Description(spell(each.words, lang, recaser), each.words) for each in made]

    @torch.inference_mode()
    def attention(self, words: Sequence[str], regions: Any) -> Tensor:
        """[words, regions]: where the last layer looked as it began each word, over all heads."""
        network, vocabulary = self._model.network, self._model.target_vocabulary
        if not isinstance(fusion := network.fusion, DecoderSum):
            raise InputError(
                f"The fusion {network.config.fusion} does not attend over the picture as it "
                "writes. Use a model with decoder-sum."
            )
        ids, device = vocabulary.encode(words), network.device
        visual = network.prepare(pad_regions([regions], network.config.feature_width, device))
        encoded = network.encode(torch.tensor([[EOS]], device=device), visual)
        target, queries = torch.tensor([[BOS, *ids]], device=device), list[Tensor]()
        network.decode(target, encoded, torch.ones_like(target), watch=queries.append)
        weights = fusion.weights(len(queries) - 1, visual, queries[-1])[0]
        return weights[[0, *vocabulary.word_ends(ids)][:-1]].cpu()
