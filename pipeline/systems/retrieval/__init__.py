"""AFRL's translator (Duselis et al. 2017): the source only chooses among a describer's captions."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field, PositiveFloat

from simmt.pipeline.plan import Plan, Run
from simmt.pipeline.plan.parsing import Name, Params
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.composite import Composite
from simmt.pipeline.systems.decoder import Decoder

CEILING = "-ceiling"  # after a retrieval system's name, for its best candidates


class RetrievalParams(Params):
    """Choose the description nearest to the source. See docs/systems.md#afrls-retrieval."""

    describer: Name  # a model with `describes: target`
    encoder: Name  # the text-only model that encodes the source
    candidates: Annotated[int, Field(ge=2, le=100)] = 10  # the descriptions to choose from
    ridge: PositiveFloat = 1.0  # the ridge regression's penalty


class Retrieval(Composite):
    blocks = {"evaluate.retrieval": dict[Name, RetrievalParams]}

    @classmethod
    def declared(cls, plan: Plan) -> Iterator[Self]:
        for ending in ("", CEILING):
            for name, key, each in plan.entries("evaluate.retrieval"):
                parts = ("describer", each.describer, "target"), ("encoder", each.encoder, "text")
                yield cls.of(plan, name + ending, key, each, parts)

    def decoder(self, plan: Plan, run: Run, machine: Machine) -> Decoder:
        from simmt.pipeline.systems.retrieval.decoder import CeilingDecoder, RetrievalDecoder

        is_ceiling = self.name != self.key.rpartition(".")[2]
        return (CeilingDecoder if is_ceiling else RetrievalDecoder)(plan, run, machine)
