"""The small network behind the learnt policy. It guesses whether reading on would matter."""

from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from simmt.model import kernels
from simmt.model.network import Network

LAST_IDS = 2  # of the source that was read, which the head sees for itself
LAGS = 12  # beyond so many values of the words read less those written, all count alike
LEAST_LAG = -4
HIDDEN, EMBEDDING = 256, 32


class ReadHead(nn.Module):
    """Predicts how far the next word's distribution would move if all the source were read.

    This is the divergence-based policy of Zhao et al. (2023). It sees the decoder's state, and so
    any picture.
    """

    unseen: Tensor  # [width, any number]: directions of the state that it must not see

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.register_buffer("unseen", _idle_directions(network), persistent=False)
        self.source_embedding = nn.Embedding(network.config.source_size, EMBEDDING)
        self.lag_embedding = nn.Embedding(LAGS, EMBEDDING)
        inputs = network.config.shape.width + 3 + (LAST_IDS + 1) * EMBEDDING
        self.layers = nn.Sequential(
            nn.Linear(inputs, HIDDEN),
            nn.GELU(),
            nn.Linear(HIDDEN, HIDDEN),
            nn.GELU(),
            nn.Linear(HIDDEN, 1),
        )

    def summary(self, states: Tensor, logits: Tensor) -> Tensor:
        """[rows, width + 3]: the state, the two highest probabilities and the entropy."""
        if self.unseen.numel():
            states = states - states @ self.unseen @ self.unseen.T
        # `topk`, and the logarithm of every probability, would each cost more than the logits did.
        probabilities = logits.softmax(dim=1)
        mean = (probabilities[:, None] @ logits[:, None].mT)[:, 0]
        best = kernels.best_columns(probabilities)[:, None]
        first = probabilities.gather(1, best)
        second = probabilities.scatter_(1, best, 0).amax(dim=1, keepdim=True)
        entropy = logits.gather(1, best) - first.log() - mean
        states = nn.functional.layer_norm(states, states.shape[1:])
        return torch.cat([states, 4 * first, 4 * second, entropy], dim=1)

    def forward(self, summary: Tensor, last_ids: Tensor, lag: Tensor) -> Tensor:
        """[rows]: the logit of the divergence, which lies between 0 and 1."""
        lags = self.lag_embedding((lag - LEAST_LAG).clamp(0, LAGS - 1))
        seen = torch.cat([summary, self.source_embedding(last_ids).flatten(1), lags], dim=1)
        logits: Tensor = self.layers(seen)[:, 0]
        return logits

    def to_bytes(self) -> bytes:
        return safetensors.torch.save({name: t.cpu() for name, t in self.state_dict().items()})

    @classmethod
    def load(cls, path: Path, network: Network) -> "ReadHead":
        with torch.random.fork_rng(devices=[]):  # loading must not shift a training's dropout
            head = cls(network)
        head.load_state_dict(safetensors.torch.load(path.read_bytes()))
        return head.to(network.device)


def _idle_directions(network: Network) -> Tensor:
    """Those that move no logit, as in a vocabulary with fewer ids than the states are wide.

    Stored heads were taught without them. A pretrained translator has too many ids to have any.
    """
    weight = network.output_layer()[0].detach()
    if network.config.hub:
        return torch.empty(weight.shape[1], 0)
    exact = weight.cpu().double()
    squares, directions = torch.linalg.eigh(exact.T @ exact)
    least = (max(weight.shape) * torch.finfo(torch.float32).eps) ** 2 * squares[-1]
    idle: Tensor = directions[:, squares <= least].float()
    return idle


def last_ids(source: Tensor, seen: Tensor) -> Tensor:
    """[batch, places, LAST_IDS]: the ids before each count of `seen` positions, or else PAD."""
    places = seen[..., None] + torch.arange(LAST_IDS, device=seen.device)
    padded = nn.functional.pad(source, (LAST_IDS, 0))
    return padded.gather(1, places.flatten(1)).view_as(places)
