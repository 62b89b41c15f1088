"""A text-only network in CTranslate2. Only its speed compares, as that encoder is not causal."""

from pathlib import Path
from typing import Any

import ctranslate2
import torch
from torch import Tensor

from benchmarks.race import Turn
from simmt.model.folder import Model
from simmt.model.translator import BATCH_SENTENCES
from simmt.model.vocabulary import BOS, EOS, SPECIAL_SYMBOLS, UNK


def ctranslate_turn(model: Model, groups: list[list[list[str]]], scratch: Path) -> Turn:
    folder = scratch / "ctranslate2"
    folder.mkdir(exist_ok=True)
    _specification(model).save(str(folder))
    device, threads = model.network.device.type, torch.get_num_threads()
    translator = ctranslate2.Translator(
        str(folder), device, compute_type="float32", intra_threads=threads
    )

    def turn() -> float:
        for alike in groups:
            length = len(alike[0])
            # One step more than the words, as ours takes for EOS.
            steps = {"min_decoding_length": length + 1, "max_decoding_length": length + 1}
            translator.translate_batch(alike, beam_size=1, max_batch_size=BATCH_SENTENCES, **steps)
        return sum(map(len, groups))

    return turn


def _specification(model: Model) -> Any:
    shape = model.network.config.shape
    weights = {name: each.cpu() for name, each in model.network.state_dict().items()}
    layers = (shape.encoder_layers, shape.decoder_layers)
    spec = ctranslate2.specs.TransformerSpec.from_config(layers, shape.heads)

    def norm(part: Any, name: str) -> None:
        part.gamma, part.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def stacked(name: str, *parts: str) -> Tensor:
        return torch.cat([weights[f"{name}.{part}.weight"] for part in parts])

    def attention(part: Any, name: str, *groups: str) -> None:
        norm(part.layer_norm, f"{name}_norm")
        for linear, group in zip(part.linear, groups, strict=True):
            linear.weight = stacked(f"{name}_attention", *group.split())

    for stack, part in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        norm(part.layer_norm, f"{stack}_norm")
        for index, layer in enumerate(part.layer):
            name = f"{stack}.{index}"
            attention(layer.self_attention, f"{name}.self", "query key value", "output")
            if stack == "decoder":
                attention(layer.attention, f"{name}.source", "query", "key value", "output")
            norm(layer.ffn.layer_norm, f"{name}.feed_forward.0")
            for linear, place in ((layer.ffn.linear_0, 1), (layer.ffn.linear_1, 4)):
                linear.weight = weights[f"{name}.feed_forward.{place}.weight"]
                linear.bias = weights[f"{name}.feed_forward.{place}.bias"]
    spec.encoder.embeddings[0].weight = weights["source_embedding.weight"]
    spec.decoder.embeddings.weight = weights["target_embedding.weight"]
    spec.decoder.projection.weight = weights["target_embedding.weight"]
    spec.decoder.projection.bias = weights["output_bias"]
    spec.register_source_vocabulary([*SPECIAL_SYMBOLS, *model.source_vocabulary.words])
    spec.register_target_vocabulary([*SPECIAL_SYMBOLS, *model.target_vocabulary.words])
    config = spec.config
    config.bos_token, config.eos_token, config.unk_token = (
        SPECIAL_SYMBOLS[symbol] for symbol in (BOS, EOS, UNK)
    )
    config.decoder_start_token, config.add_source_eos = config.bos_token, True
    spec.validate()
    spec.optimize()
    return spec
