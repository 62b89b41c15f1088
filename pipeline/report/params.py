"""The keys of `params.yaml` that the report reads.

The evaluation's and the demo's own classes would bring torch or drawing code with them.
"""

from typing import Annotated

from pydantic import Field

from simmt.pipeline.common.params import Name, StageParams
from simmt.pipeline.corpus.params import Corpus


class Baseline(StageParams):
    baseline: Name = "nmt"


class Drawing(StageParams):
    draw: list[str] = []


class ReportParams(StageParams):
    langs: Annotated[list[Name], Field(min_length=1)]
    seeds: Annotated[list[int], Field(min_length=1)]
    corpus: Corpus
    evaluate: Baseline = Baseline()
    demo: Drawing = Drawing()
