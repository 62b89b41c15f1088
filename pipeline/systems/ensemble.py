"""The seeds of one system, which translate together. It is listed under the first seed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from simmt.pipeline.plan import Plan, Run, System
from simmt.pipeline.plan.parsing import Name
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.decoder import Decoder

KEY = "evaluate.ensembles"


@dataclass(frozen=True, eq=False)
class Ensemble(System):
    blocks = {KEY: list[Name]}  # the systems whose seeds are also scored as an ensemble

    member: System

    @classmethod
    def declared(cls, plan: Plan) -> Iterator[Self]:
        for each in _candidates(plan):
            if each.name in plan.block(KEY):
                name, seed = f"{each.name}-ensemble", plan.params.seeds[0]
                yield cls(name, KEY, each, features=each.features, langs=each.langs, seed=seed)

    @classmethod
    def block_problems(cls, plan: Plan) -> Iterator[str]:
        for name in plan.block(KEY):
            plan.mistakes.known(KEY, name, (each.name for each in _candidates(plan)))
        if plan.block(KEY) and len(plan.params.seeds) < 2 and not plan.mistakes.hides("seeds"):
            yield f"{KEY} needs several seeds. Add one to seeds."

    def decoder(self, plan: Plan, run: Run, machine: Machine) -> Decoder:
        from simmt.pipeline.systems.network.decoder import ModelDecoder

        members = [replace(run, system=self.member, seed=seed) for seed in plan.params.seeds]
        return ModelDecoder(plan, run, machine, members)


def _candidates(plan: Plan) -> list[System]:
    return [s for s in plan.systems if s.is_network and s.is_scored and s.seed is None]
