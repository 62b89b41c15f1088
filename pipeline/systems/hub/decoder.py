"""A pretrained translator from the hub, as a system in the tables."""

import re
from functools import cached_property

from simmt.pipeline.corpus.selection import selected_raw
from simmt.pipeline.corpus.tokens import readable
from simmt.pipeline.plan import Plan, Split
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.decoder import About, Decoder, SplitInput, cached
from simmt.pipeline.systems.hub.translator import HubTranslator
from simmt.pipeline.systems.outputs import Output
from simmt.pipeline.systems.teaching import hub_wait_k

Made = tuple[list[str], list[str], list[list[int]]]  # proper text, tokens and delays


class HubDecoder(Decoder):
    def __init__(self, plan: Plan, name: str, lang: str, machine: Machine) -> None:
        super().__init__(name, None, lang, plan.params.seeds[0])
        self.plan, self.machine, self.entry = plan, machine, plan.params.evaluate.hub_systems[name]
        self.langs = plan.params.corpus.source, lang

    def about(self) -> About:
        summary = f"The pretrained translator {self.entry.hub.between(*self.langs)}."
        return About(summary, is_unconstrained=True)

    def policies(self, split: Split) -> list[str]:
        usual = [p for p in self.plan.params.evaluate.policies if re.fullmatch(r"full|wait-\d+", p)]
        return (self.entry.policies or usual) if split.source_lang else []

    def translate(self, given: SplitInput, policy: str) -> Output:
        source = self.langs[0]
        raw = selected_raw(source, given.split) or [readable(s, source) for s in given.sources]
        beam = self.plan.params.evaluate.beam if policy == "full" else 1

        def compute() -> Made:
            made = self._translator.translate(raw, hub_wait_k(policy), beam)
            lines = [" ".join(each.tokens) for each in made]
            return [each.text for each in made], lines, [each.delays for each in made]

        what = f"the translation of {given.split.name} by {self.system}"
        inputs = self._translator.key, raw, policy, beam
        texts, lines, delays = cached(
            self.machine.cache, what, "hub", inputs, compute, Made, len(raw)
        )
        return Output(self.condition(given, policy), self.seed, lines, delays, texts)

    def proper(self, given: SplitInput, output: Output) -> list[str] | None:
        return output.proper

    @cached_property
    def _translator(self) -> HubTranslator:
        return HubTranslator(self.entry.hub, self.langs, self.plan.root, self.machine.device)
