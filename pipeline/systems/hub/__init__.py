"""A pretrained translator from the hub, as a teacher or as a system in the tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from simmt.common.atomic import atomic_folder, write_json
from simmt.model.policies import is_fixed
from simmt.pipeline.plan import Plan, Run, System, paths
from simmt.pipeline.plan.hub import HubModel
from simmt.pipeline.plan.parsing import Name
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.decoder import Decoder
from simmt.pipeline.systems.hub.params import HubParams


@dataclass(frozen=True, eq=False)
class Hub(System):
    blocks = {"evaluate.hub_systems": dict[Name, HubParams]}

    model: HubModel
    policies: list[str] | None = None

    @classmethod
    def declared(cls, plan: Plan) -> Iterator[Self]:
        for name, key, entry in plan.entries("teachers"):
            if entry.is_used_as_it_is:
                yield cls(name, key, entry.hub, **entry.placing(plan, name))
        for name, key, entry in plan.entries("evaluate.hub_systems"):
            langs, seed = entry.langs or None, plan.params.seeds[0]
            yield cls(name, key, entry.hub, entry.policies, langs=langs, seed=seed)

    def problems(self, plan: Plan) -> Iterator[str]:
        for policy in self.policies or ():
            if obstacle := self.obstacle(policy):
                yield f"{self.key} cannot use the policy {policy}, as it {obstacle}"

    def obstacle(self, policy: str) -> str | None:
        return None if is_fixed(policy) else "is from the hub. Use full or wait-K."

    @property
    def hub(self) -> HubModel:
        return self.model

    def make(self, plan: Plan, run: Run, machine: Machine) -> None:
        """Only a note, so that a change to a teacher reaches the text that it makes."""
        with atomic_folder(run.folder) as folder:
            about = self.model.model_dump() | {"langs": plan.task_of(run).langs}
            write_json(folder / paths.HUB_NOTE, about)

    def decoder(self, plan: Plan, run: Run, machine: Machine) -> Decoder:
        from simmt.pipeline.systems.hub.decoder import HubDecoder

        return HubDecoder(plan, run, machine, self.model, self.policies)


def hub_translators(plan: Plan) -> list[str]:
    """The name or the path of each that the workspace uses."""
    return list(dict.fromkeys(name for system in plan.systems for name in system.places(plan)))
