"""One system's translation of one split, and its files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from simmt.common.textfiles import write_lines

INSTANCES, TRANSLATION, PROPER = "instances.log", "translation.txt", "proper.txt"


class Condition(NamedTuple):
    """All that tells outputs apart, but the seed."""

    system: str
    features: str
    lang: str
    split: str
    policy: str
    regions: str


@dataclass(frozen=True)
class Output:
    condition: Condition
    seed: int
    lines: list[str]
    delays: list[list[int]] | None  # None for a translation that came without them
    proper: list[str] | None = None  # the same lines, cased and detokenised
    is_first_reference: bool = False  # if so, it is scored against the others


def output_folder(model_folder: Path, split: str, policy: str, regions: str) -> Path:
    return model_folder / split / f"{policy}.{regions}"


def write_output(
    folder: Path, output: Output, sources: list[list[str]], references: list[str]
) -> None:
    """The tokenised translation, any proper text, and SimulEval's log if there are delays."""
    write_lines(folder / TRANSLATION, output.lines)
    if output.proper is not None:
        write_lines(folder / PROPER, output.proper)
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
