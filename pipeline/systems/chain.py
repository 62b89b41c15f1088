"""CUNI's describer (Helcl and Libovický 2017): describe in the source language, then translate."""

from simmt.pipeline.plan import Split
from simmt.pipeline.plan.data import NONE
from simmt.pipeline.systems.decoder import About, Decoder, SplitInput
from simmt.pipeline.systems.network.decoder import Team
from simmt.pipeline.systems.outputs import Output


class ChainDecoder(Decoder):
    def __init__(self, name: str, team: Team) -> None:
        self.team, self.entry = team, team.plan.params.evaluate.chains[name]
        super().__init__(name, team.features_of(self.entry.describer), team.lang, team.seed)

    def about(self) -> About:
        members = describer, translator = self.entry.describer, self.entry.translator
        summary = f"{describer} describes the picture, and {translator} translates that."
        return About(summary, self.team.is_unconstrained(*members))

    def policies(self, split: Split) -> list[str]:
        return [] if split.source_lang else ["full"]

    def translate(self, given: SplitInput, policy: str) -> Output:
        described = self.team.member(self.entry.describer).translate(given, policy).lines
        between = SplitInput(given.split, NONE, [line.split() for line in described], None)
        lines = self.team.member(self.entry.translator).translate(between, policy).lines
        return self.after_reading_all(given, lines)

    def proper(self, given: SplitInput, output: Output) -> list[str]:
        return self.team.member(self.entry.translator).spelt(output.lines)
