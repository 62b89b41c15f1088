"""What chains, retrieval and rerankers share: they are built of our networks, their members."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from simmt.pipeline.plan import Plan, Run, Split, System, paths
from simmt.pipeline.plan.data import NONE
from simmt.pipeline.plan.plan import shared_langs
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.decoder import Decoder, SplitInput, split_inputs

if TYPE_CHECKING:
    from simmt.pipeline.systems.network.decoder import ModelDecoder

Part = tuple[str, str, str]  # the key that names a member, its name, and its role
# What a system that is built of networks may ask of one, in words and as a test.
ROLES: Mapping[str, tuple[str, Callable[[System], bool]]] = {
    "target": ("a model with `describes: target`", lambda s: s.describes == "target"),
    "source": ("a model with `describes: source`", lambda s: s.describes == "source"),
    "text": ("a text-only translator", lambda s: s.features is None),
    "any": ("a translator", lambda s: not s.describes),
}


def members(plan: Plan) -> dict[str, tuple[System, str | None]]:
    """The networks that other systems can be built of, each with its feature set.

    Write `mmt-res4` for the folder `mmt-res4-1`.
    """
    return {
        f"{system.name}-{features}" if features else system.name: (system, features)
        for system in plan.systems
        if system.is_network and system.langs != [] and not system.reverse
        if system.is_scored or system.home == paths.MODELS
        for features in ([None] if system.features is None else system.features)
    }


@dataclass(frozen=True, eq=False)
class Composite(System):
    """A system that is built of networks. It sees the first feature set that any of them sees."""

    entry: Any
    parts: Sequence[Part]

    @classmethod
    def of(cls, plan: Plan, name: str, key: str, entry: Any, parts: Sequence[Part]) -> Self:
        known = members(plan)
        used = [known[each] for _, each, _ in parts if each in known]
        sets = [features for _, features in used if features][:1] or None
        langs = shared_langs(*(system.langs for system, _ in used))
        return cls(name, key, entry, parts, features=sets, langs=langs)

    def problems(self, plan: Plan) -> Iterator[str]:
        known = members(plan)
        for key, name, role in self.parts:
            words, fits = ROLES[role]
            fitting = [each for each, (system, _) in known.items() if fits(system)]
            if name in fitting:
                continue
            if key == "lists_of":
                fitting += plan.block("evaluate.phrase_based")
            # If none fits, another mistake may have cost it its entry.
            if name in known or not (fitting or plan.mistakes.messages):
                choices = f"Use {' or '.join(fitting)}." if fitting else "Add one."
                yield f"{self.key}.{key} names {name}, which is not {words}. {choices}"
            elif fitting:
                plan.mistakes.known(f"{self.key}.{key}", name, fitting)


class CompositeDecoder(Decoder):
    """It loads each member once, in its own language and with its own seed."""

    def __init__(self, plan: Plan, run: Run, machine: Machine) -> None:
        super().__init__(run.system.name, run.features_name, run.lang, run.seed)
        assert isinstance(run.system, Composite)
        self.plan, self.machine, self.entry = plan, machine, run.system.entry
        self.parts = list(dict.fromkeys(name for _, name, _ in run.system.parts))
        self.member, self._inputs = cache(self._load), cache(self._inputs_by_kind)

    @property
    def is_unconstrained(self) -> bool:
        return any(self.member(name).model.training.get("unconstrained") for name in self.parts)

    def input_of(self, name: str, split: Split, kind: str) -> SplitInput:
        """That split as the member takes it. `kind` matters only if it sees pictures."""
        features = self.member(name).features
        return self._inputs(split, features)[kind if features else NONE]

    def _load(self, name: str) -> "ModelDecoder":
        from simmt.pipeline.systems.network.decoder import ModelDecoder

        system, features = members(self.plan)[name]
        run = self.plan.run(system, self.lang, self.seed, features)
        return ModelDecoder(self.plan, run, self.machine)

    def _inputs_by_kind(self, split: Split, features: str | None) -> dict[str, SplitInput]:
        planned, is_aligned = self.plan.features.get(features or ""), bool(self.plan.params.align)
        return {each.kind: each for each in split_inputs(split, planned, is_aligned)}
