"""What `dvc.yaml` declares about the stage that is running."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from simmt.pipeline.common.params import BLOCKS

PIPELINE_FILE = Path("dvc.yaml")
REFERENCE = re.compile(r"\$\{([^}]+)\}")


@dataclass(frozen=True)
class Declaration:
    deps: list[Path] = field(default_factory=list)
    params: list[str] = field(default_factory=list)  # dotted keys
    outs: list[Path] = field(default_factory=list)


def value_at(values: Any, key: str) -> Any:
    for part in key.split("."):
        values = values.get(part) if isinstance(values, Mapping) else None
    return values


def unresolved_keys(params: Mapping[str, Any]) -> list[str]:
    """The keys that `dvc.yaml` fills itself from, and `params` lacks."""
    text = PIPELINE_FILE.read_text(encoding="utf-8") if PIPELINE_FILE.exists() else ""
    keys = dict.fromkeys(key.partition("[")[0] for key in REFERENCE.findall(text))
    return [k for k in keys if k.partition(".")[0] in BLOCKS and value_at(params, k) is None]


def declaration_of(module: str, arguments: Sequence[str], params: Mapping[str, Any]) -> Declaration:
    """Asking DVC instead would cost seconds a stage. Empty if no command is this one."""
    stages = YAML(typ="safe").load(PIPELINE_FILE)["stages"] if PIPELINE_FILE.exists() else {}
    for stage in stages.values():
        words = str(stage.get("cmd")).split()
        if module in words and len(slots := words[words.index(module) + 1 :]) == len(arguments):
            items = dict(zip(slots, arguments, strict=True))
            deps, keys, outs, metrics = (
                _filled(stage.get(name, []), items, params)
                for name in ("deps", "params", "outs", "metrics")
            )
            return Declaration([*map(Path, deps)], keys, [*map(Path, outs + metrics)])
    return Declaration()


def _filled(entries: list[Any], items: Mapping[str, str], params: Mapping[str, Any]) -> list[str]:
    def value(reference: re.Match[str]) -> str:
        return items.get(reference[0]) or str(value_at(params, reference[1]))

    return [REFERENCE.sub(value, entry) for entry in entries if isinstance(entry, str)]
