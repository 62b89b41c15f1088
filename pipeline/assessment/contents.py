"""What a campaign is made of."""

from dataclasses import dataclass
from pathlib import Path

from simmt.pipeline.metrics.direct_assessment.judgement import Kind

Tokens = tuple[str, ...]


@dataclass(frozen=True)
class Subject:
    """Which translations a campaign is about."""

    source_lang: str
    lang: str
    split: str
    policy: str


@dataclass(frozen=True)
class Segment:
    line: int  # of the split's files in the corpus, from 1
    source: str  # proper text
    reference: Tokens
    picture: Path | None


@dataclass(frozen=True)
class Candidate:
    """A translation of a segment, and all the systems that gave it."""

    segment: Segment
    tokens: Tokens
    systems: tuple[str, ...]


@dataclass(frozen=True)
class Item:
    """One screen of an assessor's work: a candidate, or a control that goes with it."""

    kind: Kind
    candidate: Candidate
    tokens: Tokens  # what is shown
