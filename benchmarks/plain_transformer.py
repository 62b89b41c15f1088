"""The baseline: simmt's network as a padded `torch.nn.Transformer`, with nothing kept or fused."""

import copy
import warnings

import torch
from torch import Tensor, nn
from torch.nn import functional

from simmt.common.hardware import autocast, product_type
from simmt.model.fusions.cross_modal import CrossModalAttention
from simmt.model.layers import Attention
from simmt.model.network import Network
from simmt.model.vocabulary import BOS, EOS, PAD
from simmt.pipeline.plan.training import Train


class PlainTransformer(nn.Module):
    """It starts from the weights of `network`, so that both sides do the same work."""

    table: Tensor

    def __init__(self, network: Network) -> None:
        super().__init__()
        shape, fusion = network.config.shape, network.fusion
        assert isinstance(fusion, CrossModalAttention)
        self.scale, self.dropout = network.scale, nn.Dropout(shape.dropout)
        self.register_buffer("table", network.positions.table)
        self.source_embedding = copy.deepcopy(network.source_embedding)
        self.target_embedding = copy.deepcopy(network.target_embedding)
        self.output_bias = copy.deepcopy(network.output_bias)
        with warnings.catch_warnings(action="ignore"):  # that pre-norm has no nested tensors
            self.transformer = nn.Transformer(
                *(shape.width, shape.heads, shape.encoder_layers, shape.decoder_layers),
                *(shape.feed_forward, shape.dropout),
                layer_norm_eps=1e-6,
                batch_first=True,
                norm_first=True,
            )
        self.projection = nn.Sequential(
            nn.Linear(network.config.feature_width, shape.width),
            nn.LayerNorm(shape.width),
            nn.Dropout(0.5),
        )
        self.look = nn.MultiheadAttention(shape.width, 1, shape.dropout, batch_first=True)
        self.look_norm = nn.LayerNorm(shape.width, eps=1e-6)
        for name, own in _counterparts(network).items():
            _copy(own, self.get_submodule(name))
        self.to(network.device).train(network.training)

    def encode(self, source: Tensor, features: Tensor) -> Tensor:
        embedded = self._embed(self.source_embedding, source)
        states = self.transformer.encoder(embedded, _later(source))
        regions = self.projection(features)
        output: Tensor = self.look_norm(states + self.look(states, regions, regions)[0])
        return output

    def decode(self, target: Tensor, states: Tensor, read: Tensor | None = None) -> Tensor:
        """Logits. read: [target positions], the source positions that each one sees."""
        positions = torch.arange(states.shape[1], device=states.device)
        unread = None if read is None else positions >= read[:, None]
        embedded = self._embed(self.target_embedding, target)
        outputs = self.transformer.decoder(embedded, states, _later(target), unread)
        return functional.linear(outputs, self.target_embedding.weight, self.output_bias)

    def loss(self, source: Tensor, target: Tensor, features: Tensor, smoothing: float) -> Tensor:
        """The sources must be of one length, as in the paper's batches."""
        logits = self.decode(target[:, :-1], self.encode(source, features)).flatten(0, 1)
        gold = target[:, 1:].flatten()
        return functional.cross_entropy(logits, gold, ignore_index=PAD, label_smoothing=smoothing)

    @torch.inference_mode()
    def translate(self, words: list[int], features: Tensor, k: int) -> list[int]:
        """Wait-k, for as many words as the source has. Every step runs the whole target again."""
        device = self.table.device
        states = self.encode(torch.tensor([[*words, EOS]], device=device), features[None])
        target = [BOS]
        for _ in range(len(words) + 1):  # the last step would give EOS
            read = k + torch.arange(len(target), device=device)
            logits = self.decode(torch.tensor([target], device=device), states, read)
            scores = logits[0, -1].log_softmax(dim=0)
            scores[[PAD, BOS]] = -torch.inf
            target.append(int(scores.argmax()))
        return target[1:-1]

    def _embed(self, embedding: nn.Embedding, ids: Tensor) -> Tensor:
        placed: Tensor = self.dropout(embedding(ids) * self.scale + self.table[: ids.shape[1]])
        return placed


class PlainTraining:
    """`foreach` is torch's choice on a GPU, which updates all weights in a few calls."""

    def __init__(self, network: Network, params: Train, foreach: bool | None = None) -> None:
        self.plain, self.params = PlainTransformer(network), params
        self.device, self.dtype = network.device, product_type(params.precision, network.device)
        self.adam = torch.optim.Adam(self.plain.parameters(), 1e-5, (0.9, 0.98), foreach=foreach)

    def step(self, source: Tensor, target: Tensor, features: Tensor) -> None:
        self.adam.zero_grad()
        with autocast(self.device, self.dtype):
            loss = self.plain.loss(source, target, features, self.params.label_smoothing)
        loss.backward()
        nn.utils.clip_grad_norm_(self.plain.parameters(), self.params.clip_norm)
        self.adam.step()


def _later(ids: Tensor) -> Tensor:
    return torch.ones(ids.shape[1], ids.shape[1], dtype=torch.bool, device=ids.device).triu(1)


def _counterparts(network: Network) -> dict[str, nn.Module]:
    names = {"projection": "fusion.projection", "look": "fusion.attention"}
    names["look_norm"] = "fusion.norm"
    shared = {"norm1": "self_norm", "self_attn": "self_attention"}
    shared |= {"linear1": "feed_forward.1", "linear2": "feed_forward.4"}
    decoding = {"norm2": "source_norm", "multihead_attn": "source_attention"}
    for stack, parts in (
        ("encoder", shared | {"norm2": "feed_forward.0"}),
        ("decoder", shared | decoding | {"norm3": "feed_forward.0"}),
    ):
        names[f"transformer.{stack}.norm"] = f"{stack}_norm"
        for layer in range(len(getattr(network, stack))):
            for plain, own in parts.items():
                names[f"transformer.{stack}.layers.{layer}.{plain}"] = f"{stack}.{layer}.{own}"
    return {plain: network.get_submodule(own) for plain, own in names.items()}


def _copy(own: nn.Module, plain: nn.Module) -> None:
    weights = own.state_dict()
    if isinstance(own, Attention):  # torch's has biases, which start at zero
        stacked = torch.cat([own.query.weight, own.key.weight, own.value.weight])
        weights = {"in_proj_weight": stacked, "out_proj.weight": own.output.weight}
    plain.load_state_dict(plain.state_dict() | weights)
