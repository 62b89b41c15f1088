"""CUNI's describer (Helcl and Libovický 2017): describe in the source language, then translate."""

from collections.abc import Iterator
from typing import Self

from simmt.pipeline.plan import Plan, Run, Split
from simmt.pipeline.plan.data import NONE
from simmt.pipeline.plan.parsing import Name, Params
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.composite import Composite, CompositeDecoder
from simmt.pipeline.systems.decoder import About, Decoder, SplitInput
from simmt.pipeline.systems.outputs import Output


class ChainParams(Params):
    """Describe the picture, then translate that. See docs/systems.md#describing-pictures."""

    describer: Name  # a model with `describes: source`
    translator: Name  # a text-only model


class Chain(Composite):
    blocks = {"evaluate.chains": dict[Name, ChainParams]}

    @classmethod
    def declared(cls, plan: Plan) -> Iterator[Self]:
        for name, key, each in plan.entries("evaluate.chains"):
            parts = ("describer", each.describer, "source"), ("translator", each.translator, "text")
            yield cls.of(plan, name, key, each, parts)

    def decoder(self, plan: Plan, run: Run, machine: Machine) -> Decoder:
        return ChainDecoder(plan, run, machine)


class ChainDecoder(CompositeDecoder):
    entry: ChainParams

    def about(self) -> About:
        describer, translator = self.parts
        summary = f"{describer} describes the picture, and {translator} translates that."
        return About(summary, self.is_unconstrained)

    def policies(self, split: Split) -> list[str]:
        return [] if split.source_lang else ["full"]

    def translate(self, given: SplitInput, policy: str) -> Output:
        described = self.member(self.entry.describer).translate(given, policy).lines
        between = SplitInput(given.split, NONE, [line.split() for line in described], None)
        lines = self.member(self.entry.translator).translate(between, policy).lines
        return self.after_reading_all(given, lines)

    def proper(self, given: SplitInput, output: Output) -> list[str]:
        return self.member(self.entry.translator).spelt(output.lines)
