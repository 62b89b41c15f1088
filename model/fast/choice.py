"""Whether a network decodes through ONNX Runtime, or as it is."""

import warnings
from importlib.util import find_spec
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from simmt.common.errors import InputError
from simmt.model.decoding import Predictor
from simmt.model.fusions import FUSIONS
from simmt.model.hub.network import HubNetwork
from simmt.model.hub.vocabulary import FIRST_PIECE, WORD_END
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
    shape = network.config.shape
    if network.device.type != "cpu" or network.output_bias.dtype != torch.float32:
        return "it needs a float32 model on a CPU"
    if network.config.hub and (network.config.history != "cache" or shape.bidirectional):
        return "a tuned translator needs a causal encoder for it, as from `regime: multi-path`"
    if any("lora_" in name for name, _ in network.named_parameters()):
        return "the changes that LoRA has learnt are not merged yet"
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
        error = _trial(exact := _copy(network, int8=False)) - expected
    except Exception as failure:  # ONNX Runtime's errors share no closer base
        raise _UnusableError(f"the network could not run in ONNX Runtime ({failure!r})") from None
    if error.norm() > ROUNDING * expected.norm():
        raise _UnusableError(
            "model/fast no longer computes what the network does, perhaps after an edit"
        )
    return _copy(network, int8=True) if precision == "int8" else exact


def _copy(network: Network, int8: bool) -> Predictor:
    from simmt.model.fast.network import FastNetwork
    from simmt.model.hub.fast import FastHubNetwork

    if isinstance(network, HubNetwork):
        return FastHubNetwork(network, int8)
    return FastNetwork(network, int8)


def _trial(network: Predictor) -> Tensor:
    """The results of two steps, for a long sentence and a padded one."""
    config, generator = network.config, torch.Generator()
    features = torch.rand(2, 2, config.feature_width, generator=generator)
    regions = RegionBatch(features, torch.ones(2, 2, dtype=torch.bool), torch.ones(2, 2, 5))
    source, target = torch.randint(BOS, UNK + 1, (2, 2, TRIAL_LENGTH), generator=generator)
    read = torch.tensor([[TRIAL_LENGTH], [3]])
    if config.hub:  # its layers are dear, and a WORD_END has no place of its own
        source = torch.randint(FIRST_PIECE, config.source_size, (2, 8), generator=generator)
        source[:, 2::3], read = WORD_END, torch.tensor([[8], [3]])
        target = functional.pad(source[:, :6], (1, 0), value=BOS)
    source[1, 5:] = PAD
    encoded = network.encode(source, network.prepare(regions), None)
    first = network.predict(target[:, :-1], encoded, read - 1, None)
    second = network.predict(target[:, -1:], encoded, read, first.past)
    if config.hub:  # what keeps ids out would outweigh any error in the logits
        return torch.cat([first.states, second.states])
    return torch.cat([first.logits, second.logits])
