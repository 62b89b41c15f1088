"""The models of one language and seed, for decoders that are built of them."""

from functools import cache

from simmt.pipeline.evaluation.decoder import SplitInput, split_inputs
from simmt.pipeline.evaluation.model_decoder import ModelDecoder
from simmt.pipeline.plan import Plan, PlannedDecoder, Split
from simmt.pipeline.plan.data import NONE
from simmt.pipeline.runtime.machine import Machine


class Team:
    def __init__(self, plan: Plan, lang: str, seed: int, machine: Machine) -> None:
        self.plan, self.lang, self.seed, self.machine = plan, lang, seed, machine
        self.planned = plan.models(lang, seed)
        self.member, self._inputs = cache(self._load), cache(self._inputs_by_kind)

    def features_of(self, *names: str) -> str | None:
        """The first feature set that any of these models sees."""
        return next(filter(None, (self.planned[name].features_name for name in names)), None)

    def is_unconstrained(self, *names: str) -> bool:
        return any(self.member(name).model.training.get("unconstrained") for name in names)

    def input_of(self, name: str, split: Split, kind: str) -> SplitInput:
        """That split as the model takes it. `kind` matters only if it sees pictures."""
        features = self.planned[name].features_name
        return self._inputs(split, features)[kind if features else NONE]

    def _load(self, name: str) -> ModelDecoder:
        model = self.planned[name]
        return ModelDecoder(self.plan, PlannedDecoder(model.system.name, (model,)), self.machine)

    def _inputs_by_kind(self, split: Split, features: str | None) -> dict[str, SplitInput]:
        planned = self.plan.features[features] if features else None
        return {
            each.kind: each for each in split_inputs(split, planned, bool(self.plan.params.align))
        }
