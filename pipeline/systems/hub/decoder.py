"""The decoder of a translator from the hub."""

from functools import cached_property

from simmt.model.policies import is_fixed, plain_k
from simmt.pipeline.corpus.selection import selected_raw
from simmt.pipeline.corpus.tokens import readable
from simmt.pipeline.plan import Plan, Run, Split
from simmt.pipeline.plan.hub import HubModel
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.decoder import About, Decoder, SplitInput, cached
from simmt.pipeline.systems.hub.untuned import HubTranslator
from simmt.pipeline.systems.outputs import Output

Made = tuple[list[str], list[str], list[list[int]]]  # proper text, tokens and delays


class HubDecoder(Decoder):
    def __init__(
        self, plan: Plan, run: Run, machine: Machine, model: HubModel, policies: list[str] | None
    ) -> None:
        super().__init__(run.system.name, None, run.lang, run.seed)
        self.plan, self.machine, self.model = plan, machine, model
        self.langs = plan.task_of(run).langs
        self._policies = policies or [*filter(is_fixed, plan.params.evaluate.policies)]

    def about(self) -> About:
        summary = f"The pretrained translator {self.model.between(*self.langs)}."
        return About(summary, is_unconstrained=True)

    def policies(self, split: Split) -> list[str]:
        return self._policies if split.source_lang else []

    def translate(self, given: SplitInput, policy: str) -> Output:
        source = self.langs[0]
        raw = selected_raw(source, given.split) or [readable(s, source) for s in given.sources]
        beam = self.plan.params.evaluate.beam if policy == "full" else 1

        def compute() -> Made:
            made = self._translator.translate(raw, plain_k(policy), beam)
            lines = [" ".join(each.tokens) for each in made]
            return [each.text for each in made], lines, [each.delays for each in made]

        what = f"the translation of {given.split.name} by {self.system}"
        inputs = self._translator.key, raw, policy, beam
        texts, lines, delays = cached(
            self.machine.cache, what, "hub", inputs, compute, Made, len(raw)
        )
        return Output(self.condition(given, policy), self.seed, lines, delays, texts)

    def proper(self, given: SplitInput, output: Output) -> list[str] | None:
        return output.detokenised

    @cached_property
    def _translator(self) -> HubTranslator:
        return HubTranslator(self.model, self.langs, self.plan.root, self.machine.device)
