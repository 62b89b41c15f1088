"""One of our own networks: a text-only or image system, a fine-tuning, a start or a teacher.

All of them are a recipe and perhaps a start. They differ only in where their folders lie, and in
whether they are scored.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from simmt.common.errors import InputError
from simmt.model.policies import WaitLearnt, policy_named
from simmt.pipeline.plan import Plan, Run, System
from simmt.pipeline.plan.parsing import Name
from simmt.pipeline.plan.plan import shared_langs
from simmt.pipeline.plan.training import FusionChoice
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.network import params
from simmt.pipeline.systems.network.checks import Checks

if TYPE_CHECKING:
    from simmt.pipeline.systems.network.decoder import ModelDecoder


@dataclass(frozen=True, eq=False)
class Network(System):
    blocks = {
        "teachers": dict[Name, params.Teacher],
        "pretrained": dict[Name, params.Pretrained],
        "text_systems": dict[Name, params.TextSystem],
        "image_systems": dict[Name, params.ImageSystem],
        "fine_tune": params.FineTune,
    }
    is_network = True

    entry: params.Trained
    copied_from: Path | None = None  # with a model for each language, which was made elsewhere

    @classmethod
    def declared(cls, plan: Plan) -> Iterator[Self]:
        teachers = dict(cls._with_one_seed(plan, "teachers"))
        starts = dict(cls._with_one_seed(plan, "pretrained"))
        texts = dict(cls._systems(plan, "text_systems", starts, None))
        images = dict(cls._systems(plan, "image_systems", starts, [*plan.features]))
        for found in (teachers, starts, texts, images):
            yield from found.values()
        if plan.block("fine_tune").recipes:
            yield from cls._fine_tunings(plan, texts, images)

    @classmethod
    def _with_one_seed(cls, plan: Plan, block: str) -> Iterator[tuple[str, Self]]:
        for name, key, entry in plan.entries(block):
            placing = entry.placing(plan, name)
            if entry.folder:
                yield name, cls(name, key, entry, entry.folder, **placing)
            elif not entry.is_used_as_it_is:
                yield name, cls._trained(plan, name, key, entry, None, None, **placing)

    @classmethod
    def _systems(
        cls, plan: Plan, block: str, starts: Mapping[str, Self], sets: Sequence[str] | None
    ) -> Iterator[tuple[str, Self]]:
        known = plan.mistakes.known
        for name, key, entry in plan.entries(block):
            start = entry.start and known(f"{key}.start", entry.start, starts, "pretrained")
            yield name, cls._trained(plan, name, key, entry, starts[start] if start else None, sets)

    @classmethod
    def _fine_tunings(
        cls, plan: Plan, texts: Mapping[str, Self], images: Mapping[str, Self]
    ) -> Iterator[Self]:
        known, fine_tune = plan.mistakes.known, plan.block("fine_tune")
        for name in fine_tune.parents:
            if name in texts and name not in images:
                plan.mistakes.add(
                    f"fine_tune.parents names {name}, which sees no picture. Write "
                    f"`text_parents: {{{name}: [RECIPE]}}` in fine_tune instead."
                )
            elif parent := known("fine_tune.parents", name, images, "image_systems"):
                yield from images[parent]._fine_tuned(plan, None)
        for name, recipes in fine_tune.text_parents.items():
            for each in recipes or ():
                known(
                    f"fine_tune.text_parents.{name}", each, fine_tune.recipes, "fine_tune.recipes"
                )
            if parent := known("fine_tune.text_parents", name, texts, "text_systems"):
                yield from texts[parent]._fine_tuned(plan, recipes)

    def _fine_tuned(self, plan: Plan, listed: Sequence[str] | None) -> Iterator[Self]:
        """DVC crosses it with every recipe. Those that are not `listed` get no language."""
        for recipe, key, entry in plan.entries("fine_tune.recipes"):
            name, is_listed = f"{self.name}-{recipe}", listed is None or recipe in listed
            placing = {} if is_listed else {"langs": [], "is_scored": False}
            yield self._trained(plan, name, key, entry, self, self.features, **placing)

    @classmethod
    def _trained(
        cls,
        plan: Plan,
        name: str,
        key: str,
        entry: params.Trained,
        start: System | None,
        sets: Sequence[str] | None,
        **placing: Any,
    ) -> Self:
        """`sets` are the feature sets that its entry may choose from."""
        describes = start.describes if start else getattr(entry, "describes", None)
        recipe = params.recipe_of(plan, key, entry, start, bool(describes))
        if sets is not None and (listed := getattr(entry, "features", None)) is not None:
            sets = [each for each in sets if each in listed]
        langs = shared_langs(getattr(entry, "langs", None), start.langs if start else None)
        usual = {"is_scored": describes != "source", "describes": describes, "langs": langs}
        placing = usual | placing
        return cls(name, key, entry, features=sets, recipe=recipe, start=start, **placing)

    def make(self, plan: Plan, run: Run, machine: Machine) -> None:
        from simmt.pipeline.training.job import Training, copy_model

        if self.copied_from:
            copy_model(plan, run, plan.root / self.copied_from / run.lang)
        else:
            Training(plan, run, machine).make()

    def decoder(self, plan: Plan, run: Run, machine: Machine) -> "ModelDecoder":
        from simmt.pipeline.systems.network.decoder import ModelDecoder

        return ModelDecoder(plan, run, machine)

    def obstacle(self, policy: str) -> str | None:
        if self.recipe and policy != "full" and self.recipe.shape.bidirectional:
            return "has a bidirectional encoder. Use full, or another teacher."
        if self.recipe and isinstance(policy_named(policy), WaitLearnt):
            is_learnt = self.recipe.learn_policy
            return None if is_learnt else "has not learnt one. Give it `learn_policy: true`."
        return None

    def lacking(self, plan: Plan) -> Iterator[str]:
        if not self.copied_from:
            yield from super().lacking(plan)
            return
        from simmt.pipeline.training.job import external_model

        for run in (run for lang in plan.params.langs for run in self.runs(plan, lang)):
            try:
                external_model(plan.root / self.copied_from / run.lang, plan.task_of(run).langs)
            except InputError as error:
                yield str(error)

    def problems(self, plan: Plan) -> Iterable[str]:
        return (
            Checks(plan, self, self.recipe).problems() if self.recipe and self.langs != [] else ()
        )

    @property
    def lineage(self) -> list[System]:
        """Itself, its start, and so on."""
        return [self, *(self.start.lineage if isinstance(self.start, Network) else ())]

    @property
    def fusion(self) -> FusionChoice | None:
        """Its own, or else that of the model that it goes on from."""
        fusions = (each.recipe.new_fusion for each in self.lineage if each.recipe)
        return next(filter(None, fusions), None)

    @property
    def needs_alignments(self) -> bool:
        if not (self.recipe and self.fusion):
            return False
        supervision = self.recipe.supervision
        return supervision.regions == "gold" or bool(
            supervision.beta and self.fusion.traits.attends
        )
