"""One system's translation of one split: what tells it from others, and its files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from simmt.common.textfiles import write_lines
from simmt.pipeline.plan import paths
from simmt.pipeline.plan.data import NONE

INSTANCES, TRANSLATION, DETOKENISED = "instances.log", "translation.txt", "proper.txt"
DETECTED, GOLD, SHUFFLED = "detected", "gold", "shuffled"  # the kinds of regions


class Condition(NamedTuple):
    """All that tells outputs apart, but the seed."""

    system: str
    features: str
    lang: str
    split: str
    policy: str
    regions: str

    @property
    def system_key(self) -> "SystemKey":
        return SystemKey(self.system, self.features)


class SystemKey(NamedTuple):
    """A system with its feature set, which the scores name together."""

    name: str
    features: str = NONE

    @property
    def sees_images(self) -> bool:
        return self.features != NONE

    @property
    def headline_regions(self) -> str:
        return DETECTED if self.sees_images else NONE

    def at(self, lang: str, split: str, policy: str, regions: str | None = None) -> Condition:
        """Without `regions`, the condition of the headline scores."""
        regions = regions or self.headline_regions
        return Condition(self.name, self.features, lang, split, policy, regions)

    def model_name(self, seed: int) -> str:
        return paths.model_name(self.name, self.features if self.sees_images else None, seed)


@dataclass(frozen=True)
class Output:
    condition: Condition
    seed: int
    lines: list[str]
    delays: list[list[int]] | None  # None for a translation that came without them
    detokenised: list[str] | None = None  # the same lines, with their case restored too
    is_first_reference: bool = False  # if so, it is scored against the others


def output_folder(model_folder: Path, split: str, policy: str, regions: str) -> Path:
    return model_folder / split / f"{policy}.{regions}"


def write_output(
    folder: Path, output: Output, sources: list[list[str]], references: list[str]
) -> None:
    """The tokenised translation, any detokenised one, and SimulEval's log if there are delays."""
    write_lines(folder / TRANSLATION, output.lines)
    if output.detokenised is not None:
        write_lines(folder / DETOKENISED, output.detokenised)
    if output.delays is None:
        return
    rows = zip(output.lines, output.delays, sources, references, strict=True)
    instances = (
        {
            "index": index,
            "prediction": line,
            "delays": delays,
            "elapsed": [0] * len(delays),
            "prediction_length": len(delays),
            "reference": reference,
            "source": " ".join(source),
            "source_length": len(source),
        }
        for index, (line, delays, source, reference) in enumerate(rows)
    )
    write_lines(folder / INSTANCES, map(json.dumps, instances))
