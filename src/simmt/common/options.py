"""Settings that `params.yaml` fills, and how results record them."""

from dataclasses import MISSING, dataclass, fields, is_dataclass
from typing import Any, ClassVar

# The fields that each class had in the first release. These lists never change.
RELEASED_FIELDS = {
    "Train": "optimizer lr fusion_lr schedule warmup_steps warmup_share weight_decay "
    "label_smoothing clip_norm precision batch_size batch_unit repeat_pictured multi_path average "
    "risk losses epochs steps minutes patience validate_every validate_on stop_on",
    "RiskParams": "share lr samples likelihood",
    "Supervision": "regions alpha beta",
    "NetworkConfig": "shape source_size target_size fusion fusion_options feature_width history",
    "Shape": "encoder_layers decoder_layers width feed_forward heads dropout attention_dropout "
    "activation_dropout rotary bidirectional shared_embeddings",
    "ProjectionOptions": "dropout standardize",
    "CrossModalOptions": "dropout standardize heads zero_start geometry",
    "GlobalOptions": "dropout standardize into",
    "ImaginationOptions": "dropout standardize margin",
    "ExtractorSettings": "detector weights regions short_side long_side selection proposals "
    "precision output layer grid width options",
}


@dataclass(frozen=True)
class Options:
    """Derive a frozen dataclass. Its fields are the keys; any other key is an error."""

    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}


def recorded_fields(settings: Any) -> dict[str, Any]:
    """A dataclass or a pydantic model as a dict, for a cache key or a stored file.

    A field that was added after the first release is left out while it has its default. So adding
    one changes no key, and finished work stays valid.
    """
    kind = type(settings)
    defaults = _defaults(kind)
    released = RELEASED_FIELDS.get(kind.__name__) if kind.__module__.startswith("simmt.") else None
    values = {name: getattr(settings, name) for name in defaults}
    return {
        name: recorded_fields(value) if _defaults(type(value)) else value
        for name, value in values.items()
        if released is None or name in released.split() or value != defaults[name]
    }


def later_fields(settings: Any) -> list[str]:
    """The names of those recorded fields that the first release lacked."""
    released = RELEASED_FIELDS[type(settings).__name__].split()
    return [name for name in recorded_fields(settings) if name not in released]


def _defaults(kind: type) -> dict[str, Any]:
    if is_dataclass(kind):
        return {
            each.name: each.default if each.default_factory is MISSING else each.default_factory()
            for each in fields(kind)
        }
    return {name: each.default for name, each in getattr(kind, "model_fields", {}).items()}
