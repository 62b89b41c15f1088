"""Whether a network decodes through `FastNetwork`, or as it is."""

import warnings
from importlib.util import find_spec
from typing import Literal

import torch
from torch import Tensor

from simmt.common.errors import InputError
from simmt.model.decoding import Predictor
from simmt.model.fusions import FUSIONS
from simmt.model.inputs import RegionBatch
from simmt.model.network import Network
from simmt.model.vocabulary import BOS, PAD, UNK

Precision = Literal["float32", "int8"]

# These act only before and after the encoder's and the decoder's layers.
KNOWN_FUSIONS = ("none", "cross-modal", "gated", "selective", "global", "imagination")
ROUNDING = 1e-3  # of the logits, as a share of their size
TRIAL_LENGTH = 40


class _UnusableError(Exception):
    pass


def predictor_for(network: Network, precision: Precision) -> Predictor:
    if not (obstacle := _obstacle(network)):
        try:
            return _checked_copy(network, precision)
        except _UnusableError as error:
            obstacle = str(error)
        if precision != "int8":
            warnings.warn(f"Decoding is right but slower, because {obstacle}.", stacklevel=1)
    if precision == "int8":
        raise InputError(f"int8 is not available, because {obstacle}. Use float32.")
    return network


def _obstacle(network: Network) -> str | None:
    if network.device.type != "cpu" or network.output_bias.dtype != torch.float32:
        return "it needs a float32 model on a CPU"
    if network.config.hub:
        return "a model that began as a pretrained translator needs its own network"
    is_known = type(network.fusion) in (FUSIONS[name] for name in KNOWN_FUSIONS)
    if not is_known or network.fusion.has_source_word:
        return f"this model's fusion, {network.config.fusion}, needs the plain network"
    if network.training:
        return "the network is in training mode"
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        return "it needs `pip install onnx onnxruntime`, which is simmt-model's extra `onnx`"
    return None


@torch.inference_mode()
def _checked_copy(network: Network, precision: Precision) -> Predictor:
    """Researchers edit the network, and must never get translations from a copy of the old one."""
    expected = _trial(network)
    try:
        from simmt.model.fast.network import FastNetwork

        error = _trial(exact := FastNetwork(network)) - expected
    except Exception as failure:  # ONNX Runtime's errors share no closer base
        raise _UnusableError(f"the network could not run in ONNX Runtime ({failure!r})") from None
    if error.norm() > ROUNDING * expected.norm():
        raise _UnusableError(
            "model/fast no longer computes what the network does, perhaps after an edit"
        )
    return FastNetwork(network, int8=True) if precision == "int8" else exact


def _trial(network: Predictor) -> Tensor:
    """The logits of two steps, for a long sentence and a padded one."""
    config, generator = network.config, torch.Generator()
    features = torch.rand(2, 2, config.feature_width, generator=generator)
    regions = RegionBatch(features, torch.ones(2, 2, dtype=torch.bool), torch.ones(2, 2, 5))
    source, target = torch.randint(BOS, UNK + 1, (2, 2, TRIAL_LENGTH), generator=generator)
    read = torch.tensor([[TRIAL_LENGTH], [3]])
    source[1, 5:] = PAD
    encoded = network.encode(source, network.prepare(regions), None)
    first = network.predict(target[:, :-1], encoded, read - 1, None)
    second = network.predict(target[:, -1:], encoded, read, first.past)
    return torch.cat([first.logits, second.logits])
