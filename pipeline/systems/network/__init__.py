"""One of our own networks: a text-only or image system, a fine-tuning, a start or a teacher.

All of them are a recipe and perhaps a start. They differ only in where their folders lie, and in
whether they are scored.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from simmt.common.errors import InputError
from simmt.common.plugins import is_plugin
from simmt.model.policies import WaitLearnt, policy_named
from simmt.pipeline.metrics import meteor_supports
from simmt.pipeline.plan import Plan, Run, System, paths
from simmt.pipeline.plan.parsing import Name
from simmt.pipeline.plan.training import FusionChoice, Recipe
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.network import params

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
        known, fine_tune = plan.mistakes.known, plan.block("fine_tune")
        found: dict[str, dict[str, Self]] = {block: {} for block in cls.blocks}

        def named(key: str, name: str | None, block: str) -> Self | None:
            return found[block].get(known(key, name, found[block], block) or "") if name else None

        for block in ("teachers", "pretrained"):
            for name, key, entry in plan.entries(block):
                placing = entry.placing(plan, name)
                if entry.folder:
                    found[block][name] = cls(name, key, entry, entry.folder, **placing)
                elif not getattr(entry, "hub", None):
                    found[block][name] = cls._trained(plan, name, key, entry, None, **placing)
        for block in ("text_systems", "image_systems"):
            for name, key, entry in plan.entries(block):
                start = named(f"{key}.start", entry.start, "pretrained")
                sets = [*plan.features] if block == "image_systems" else None
                found[block][name] = cls._trained(plan, name, key, entry, start, sets)
        yield from (system for each in found.values() for system in each.values())

        parents: list[tuple[str, str, str, Any]]  # with the recipes that each takes
        parents = [("parents", name, "image_systems", None) for name in fine_tune.parents]
        for name, recipes in fine_tune.text_parents.items():
            key = f"fine_tune.text_parents.{name}"
            listed = recipes and [
                known(key, r, fine_tune.recipes, "fine_tune.recipes") for r in recipes
            ]
            parents.append(("text_parents", name, "text_systems", listed))
        for key, name, block, recipes in parents:
            if name not in found[block] and name in found["text_systems"]:
                plan.mistakes.add(
                    f"fine_tune.parents names {name}, which sees no picture. Write "
                    f"`text_parents: {{{name}: [RECIPE]}}` in fine_tune instead."
                )
            elif parent := named(f"fine_tune.{key}", name, block):
                for recipe, where, entry in plan.entries("fine_tune.recipes"):
                    unlisted = {"langs": [], "is_scored": False}
                    placing = {} if recipes is None or recipe in recipes else unlisted
                    name = f"{parent.name}-{recipe}"
                    yield cls._trained(plan, name, where, entry, parent, parent.features, **placing)

    @classmethod
    def _trained(
        cls,
        plan: Plan,
        name: str,
        key: str,
        entry: params.Trained,
        start: System | None,
        sets: Any = None,
        **placing: Any,
    ) -> Self:
        """`sets` are the feature sets that its entry may choose from."""
        describes = start.describes if start else getattr(entry, "describes", None)
        inherited = start.recipe if start else None
        recipe = params.recipe_of(plan, key, entry, inherited, bool(start), bool(describes))
        if sets is not None and (listed := getattr(entry, "features", None)) is not None:
            sets = [each for each in sets if each in listed]
        placing = {"is_scored": describes != "source", "describes": describes} | placing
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
            return
        from simmt.pipeline.training.job import external_model

        for run in (run for lang in plan.params.langs for run in self.runs(plan, lang)):
            try:
                external_model(plan.root / self.copied_from / run.lang, plan.task_of(run).langs)
            except InputError as error:
                yield str(error)

    def problems(self, plan: Plan) -> Iterator[str]:
        if not self.recipe or self.langs == []:
            return
        recipe, mistakes = self.recipe, plan.mistakes
        yield from self._unknown_names(plan, recipe)
        with mistakes.noting(f"{self.key}.train.losses"):
            _ = recipe.plugin_losses
        if (fusion := recipe.new_fusion) and not mistakes.hides(f"{self.key}.fusion.name"):
            # What is wrong in the shared block has been named already.
            kind = fusion.traits.options_type
            keys = [key.name for key in fields(kind) if not mistakes.covers(f"fusion.{key.name}")]
            shared = {key: value for key, value in fusion.shared.options.items() if key in keys}
            mistakes.parse(kind, shared | fusion.own.options, f"{self.key}.fusion")
        # Settings that were dropped for a mistake could make the others look unfit.
        if not mistakes.hides("corpus", *(each.key for each in self._lineage())):
            yield from (f"{self.key} {each}" for each in self._unfit(plan, recipe))
            yield from self._unfit_for_meteor(plan, recipe)

    def _lineage(self) -> list[System]:
        """Itself, its start, and so on."""
        return [self, *(self.start._lineage() if isinstance(self.start, Network) else ())]

    def _unknown_names(self, plan: Plan, recipe: Recipe) -> Iterator[str]:
        known, added = plan.mistakes.known, plan.params.added_text
        for name in getattr(self.entry, "features", None) or ():
            known(f"{self.key}.features", name, plan.features, "features")
        if (mask := getattr(self.entry, "mask", None)) and mask not in plan.params.probes.masks:
            yield f"{self.key}.mask names {mask}. Add it to probes.masks, or remove it."
        # A teacher's text cannot wait for the teachers.
        texts = [*plan.extra_text, *(() if self.home == paths.TEACHERS else added)]
        for name in () if plan.mistakes.hides("corpus") else recipe.extra_text:
            known(f"{self.key}.extra_text", name, texts, "corpus.extra")
            if name in added and not (added[name].is_parallel or self.describes):
                yield f"{self.key} needs added_text.{name} translated. Give that a teacher."

    def _unfit(self, plan: Plan, recipe: Recipe) -> Iterator[str]:
        # The other keys decide which weights there are, or what they mean.
        for key in recipe.own_shape if self.start else ():
            if not key.endswith("dropout") and key != "bidirectional":
                yield f"takes its {key} from the model that it starts from. Remove that key."
        for name in recipe.train.validate_on:
            if isinstance(policy_named(name), WaitLearnt):
                yield (
                    f"cannot validate on {name}, which it learns only after its training. Put "
                    "another policy in train.validate_on."
                )
        if self.describes == "target" and not plan.descriptions:
            yield "describes pictures. Name the files in corpus.descriptions."
        is_known = all(each.recipe for each in self._lineage())  # a copied start is read later
        if is_known and (conflict := recipe.conflict()):
            yield conflict
        if is_known and recipe.shape.shared_embeddings and not plan.params.vocabulary.shared:
            yield "shares embeddings. Set vocabulary.shared."
        # Any other system only goes without, so that `fast` runs under every regime.
        if self.home == paths.TEACHERS and recipe.learn_policy and not recipe.can_learn_policy:
            yield "can learn a policy only with a cached history. Give it `regime: multi-path`."
        if fusion := self.fusion:
            options = fusion.shared_options() | fusion.own.options
            heads = options.get("heads") if is_known and not is_plugin(fusion.name) else None
            if recipe.new_fusion and type(heads) is int and recipe.shape.width % (heads or 1):
                yield (
                    f"has width {recipe.shape.width}, which fusion.heads ({heads}) does not "
                    "divide. Change one."
                )
            yield from self._unfit_for_fusion(recipe, fusion)
            yield from self._unfit_for_features(plan, recipe, fusion, options.get("geometry"))
        elif for_pictures := sorted(self.entry.model_fields_set & {"regions", "beta", "features"}):
            yield (
                f"sets {for_pictures[0]}, but its parent in fine_tune.text_parents sees no "
                "picture. List only the recipes that suit that parent."
            )

    def _unfit_for_fusion(self, recipe: Recipe, fusion: FusionChoice) -> Iterator[str]:
        traits, supervision = fusion.traits, recipe.supervision
        if self.describes and not traits.needs_image:
            yield "describes pictures, which its fusion does not see. Use decoder-sum."
        if traits.remembers and supervision.regions == "gold":
            yield "would find its own picture by the gold boxes. Use detected regions."
        if traits.writes_source and self.describes != "target":
            yield "has a fusion that is only for describing. Give it `describes: target`."
        if self.describes and supervision.beta and traits.attends:
            yield "has no source words whose attention beta could supervise. Drop beta."
        if supervision.beta and not traits.has_loss:
            yield "has a fusion with no loss for beta to weigh. Drop beta."
        if recipe.new_fusion and "beta" not in self.entry.model_fields_set:
            if traits.has_loss and not traits.needs_image:
                yield "learns from the picture only through its loss. Give it a beta."
            if traits.writes_source:
                yield "trains its second decoder only through its loss. Give it a beta."

    def _unfit_for_features(
        self, plan: Plan, recipe: Recipe, fusion: FusionChoice, sees_places: object
    ) -> Iterator[str]:
        is_gold = recipe.supervision.regions == "gold"
        trains = "trains on gold boxes" if is_gold else "is supervised by boxes"
        if self.features and self.needs_alignments and not plan.params.align:
            yield f"{trains}. Set `align: [entities]`, or remove it."
        remedy = f"Remove one of the two, or list the other sets in {self.key}.features."
        for name in self.features or ():
            each = plan.features[name]
            if plan.mistakes.hides(f"features.{name}"):
                continue
            if is_gold and each.settings.has_boxes and not each.describes_boxes:
                yield f"{trains}, which features.{name} cannot describe. {remedy}"
            elif (self.needs_alignments or sees_places) and not each.settings.has_boxes:
                yield f"needs boxes, and features.{name} is one vector an image. {remedy}"

    def _unfit_for_meteor(self, plan: Plan, recipe: Recipe) -> Iterator[str]:
        writes_source = self.reverse or self.describes == "source"
        langs = [lang for lang in plan.params.langs if lang in (self.langs or [lang])]
        for lang in [plan.params.corpus.source] if writes_source else langs:
            if recipe.train.stop_on == "meteor" and not meteor_supports(lang):
                key = (
                    f"{self.key}.train"
                    if writes_source or "stop_on" in self.entry.train
                    else "train"
                )
                yield f"Meteor does not cover {lang}. Set {key}.stop_on to bleu or chrf."

    @property
    def fusion(self) -> FusionChoice | None:
        """Its own, or else that of the model that it goes on from."""
        fusions = (each.recipe.new_fusion for each in self._lineage() if each.recipe)
        return next(filter(None, fusions), None)

    @property
    def needs_alignments(self) -> bool:
        if not (self.recipe and self.fusion):
            return False
        supervision = self.recipe.supervision
        return supervision.regions == "gold" or bool(
            supervision.beta and self.fusion.traits.attends
        )
