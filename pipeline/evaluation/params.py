"""What is evaluated: the `evaluate` block, and the models that the other blocks name."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, PositiveInt

from simmt.common.errors import InputError
from simmt.model.policies import Policy, policy_named
from simmt.pipeline.common import paths
from simmt.pipeline.common.params import Name, Params, StageParams, own_object
from simmt.pipeline.corpus.params import TRAIN, Corpus, Probes
from simmt.pipeline.training.params import FineTune, ImageSystem, PolicyName


class Evaluate(Params):
    policies: Annotated[list[PolicyName], Field(min_length=1)] = [
        "wait-1",
        "wait-2",
        "wait-3",
        "full",
    ]
    own_policies: dict[Name, dict[str, Any]] = {}  # each is evaluated too
    beam: PositiveInt = 1  # under `full`
    ensembles: list[Name] = []  # systems whose seeds also translate together
    baseline: Name = "nmt"  # the system that the others are tested against

    def every_policy(self) -> dict[str, Policy]:
        if taken := [name for name in self.own_policies if re.match("full$|wait-", name)]:
            raise InputError(f"evaluate.own_policies.{taken[0]} sounds built in. Rename it.")
        return {name: policy_named(name) for name in self.policies} | {
            name: own_object(entry, Policy, f"evaluate.own_policies.{name}")
            for name, entry in self.own_policies.items()
        }


@dataclass(frozen=True)
class ListedModel:
    system: str
    features: str | None
    seed: int
    members: tuple[str, ...] = ()  # of an ensemble, which stands under the first seed

    @property
    def name(self) -> str:
        return paths.model_name(self.system, self.features, self.seed)


class EvaluateParams(StageParams):
    corpus: Corpus
    seeds: list[NonNegativeInt]
    align: list[str]
    features: dict[Name, Any]
    text_systems: dict[Name, Any]
    image_systems: dict[Name, ImageSystem]
    fine_tune: FineTune
    probes: Probes = Probes()
    evaluate: Evaluate = Evaluate()

    @property
    def splits(self) -> list[str]:
        return [split for split in self.corpus.splits if split != TRAIN]

    def splits_in(self, lang: str) -> list[str]:
        """Not every language has every test set."""
        return [split for split in self.splits if paths.text(lang, split).exists()]

    def models(self) -> list[ListedModel]:
        """Only these are read: DVC leaves the folder of a system that is no longer listed."""
        systems: list[tuple[str, str | None]] = [(system, None) for system in self.text_systems]
        for features in self.features:
            trained = [name for name, each in self.image_systems.items() if each.uses(features)]
            recipes = [name for name, each in self.fine_tune.recipes.items() if each.uses(features)]
            parents = [name for name in self.fine_tune.parents if name in trained]
            tuned = [f"{parent}-{recipe}" for parent in parents for recipe in recipes]
            systems += [(system, features) for system in (*trained, *tuned)]
        models = [ListedModel(*system, seed) for system in systems for seed in self.seeds]
        for system, on in systems:
            if system in self.evaluate.ensembles:
                members = tuple(paths.model_name(system, on, seed) for seed in self.seeds)
                models.append(ListedModel(f"{system}-ensemble", on, self.seeds[0], members))
        return models
