"""Ways of using the picture, by their name in `params.yaml` and in a model folder."""

from pathlib import Path
from types import MappingProxyType

from simmt.common.plugins import is_plugin, load_plugin
from simmt.model.fusions.base import Fusion
from simmt.model.fusions.cross_modal import CrossModalAttention
from simmt.model.fusions.decoder_attention import DecoderHierarchical, DecoderSum, SecondDecoder
from simmt.model.fusions.gated import Gated, Selective
from simmt.model.fusions.global_vector import GlobalVector
from simmt.model.fusions.imagination import Imagination
from simmt.model.fusions.neighbours import Neighbours

__all__ = ["FUSIONS", "Fusion", "fusion_named"]

FUSIONS = MappingProxyType(
    {
        "none": Fusion,
        "cross-modal": CrossModalAttention,
        "gated": Gated,
        "selective": Selective,
        "decoder-sum": DecoderSum,
        "decoder-hierarchical": DecoderHierarchical,
        "global": GlobalVector,
        "imagination": Imagination,
        "neighbours": Neighbours,
        "second-decoder": SecondDecoder,
    }
)


def fusion_named(name: str, workspace: Path = Path()) -> type[Fusion]:
    kind: type[Fusion] = load_plugin(name, Fusion, workspace) if is_plugin(name) else FUSIONS[name]
    return kind
