"""A text-only network in CTranslate2. Only its speed compares, as that encoder is not causal."""

import time
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import ctranslate2
import torch
from torch import Tensor

from benchmarks.race import Turn
from simmt.common.console import notice
from simmt.model.folder import Model
from simmt.model.vocabulary import BOS, EOS, SPECIAL_SYMBOLS, UNK

BATCH_SIZES = (32, 64, 128, 256)


def fastest_turn(model: Model, test: list[list[str]], precision: str, scratch: Path) -> Turn:
    """The best of each batch size, with the threads on one batch or each on its own."""
    folder = scratch / "ctranslate2"
    folder.mkdir(exist_ok=True)
    _specification(model).save(str(folder))
    device, threads = model.network.device.type, torch.get_num_threads()
    best: tuple[float, Turn, str] | None = None
    for together in sorted({1, threads}):
        translator = ctranslate2.Translator(
            str(folder),
            device,
            compute_type=precision,
            inter_threads=threads // together,
            intra_threads=together,
        )
        _translate(translator, test[: 2 * BATCH_SIZES[0]], BATCH_SIZES[0])  # the first call is slow
        for size in BATCH_SIZES:
            turn, start = partial(_translate, translator, test, size), time.perf_counter()
            rate = turn() / (time.perf_counter() - start)
            if best is None or rate > best[0]:
                best = (
                    rate,
                    turn,
                    f"{size} sentences a batch, and {together} of the threads on each",
                )
    assert best
    notice(f"CTranslate2 is fastest with {best[2]}.")
    return best[1]


def _translate(translator: Any, test: list[list[str]], size: int) -> float:
    """A call takes one output length, so a batch writes its mean: the same words in all."""
    by_length, results = sorted(test, key=len, reverse=True), []
    for start in range(0, len(test), size):
        batch = by_length[start : start + size]
        steps = round(fmean(map(len, batch))) + 1  # ours takes one for EOS
        lengths = {"min_decoding_length": steps, "max_decoding_length": steps}
        results += translator.translate_batch(batch, beam_size=1, asynchronous=True, **lengths)
    return len([each.result() for each in results])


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
