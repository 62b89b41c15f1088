"""The base of settings that `params.yaml` fills."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Options:
    """Derive a frozen dataclass. Its fields are the keys; any other key is an error."""

    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}
