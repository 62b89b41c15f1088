"""What in a network's recipe does not fit its start, its fusion, its features or the data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from simmt.common.plugins import is_plugin
from simmt.model.policies import WaitLearnt, policy_named
from simmt.pipeline.metrics import meteor_supports
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.training import FusionChoice, Recipe

if TYPE_CHECKING:
    from simmt.pipeline.systems.network import Network


@dataclass(frozen=True)
class Checks:
    """The methods that begin with `_unfit` give the rest of a sentence about the network."""

    plan: Plan
    network: "Network"
    recipe: Recipe

    def problems(self) -> Iterator[str]:
        network, mistakes = self.network, self.plan.mistakes
        yield from self._unknown_names()
        with mistakes.noting(f"{network.key}.train.losses"):
            _ = self.recipe.plugin_losses
        options = self._fusion_options(network.fusion) if network.fusion else {}
        # Settings that were dropped for a mistake could make the others look unfit.
        if not mistakes.hides("corpus", *(each.key for each in network.lineage)):
            unfit = *self._unfit_training(), *self._unfit_for_pictures(options)
            yield from (f"{network.key} {each}" for each in unfit)
            yield from self._beyond_meteor()

    @property
    def _knows_shape(self) -> bool:
        """A start that was trained elsewhere is read only when it is needed."""
        return all(each.recipe for each in self.network.lineage)

    def _fusion_options(self, fusion: FusionChoice) -> dict[str, Any]:
        """As typed values, or none if they have a mistake that has been named elsewhere."""
        mistakes = self.plan.mistakes
        owner = next(s for s in self.network.lineage if s.recipe and s.recipe.new_fusion)
        if mistakes.hides(f"{owner.key}.fusion.name"):
            return {}
        shared = fusion.shared_options().items()
        given = {key: value for key, value in shared if not mistakes.covers(f"fusion.{key}")}
        kind, where = fusion.traits.options_type, f"{owner.key}.fusion"
        parsed = mistakes.parse(kind, given | fusion.own.options, where)
        if parsed and not mistakes.messages:
            fusion.options()  # refuses those that cannot be saved
        return vars(parsed) if parsed else {}

    def _unknown_names(self) -> Iterator[str]:
        plan, network = self.plan, self.network
        known, added = plan.mistakes.known, plan.params.added_text
        for name in getattr(network.entry, "features", None) or ():
            known(f"{network.key}.features", name, plan.features, "features")
        mask = getattr(network.entry, "mask", None)
        if mask and not (mask in plan.params.probes.masks or plan.mistakes.hides("probes.masks")):
            yield f"{network.key}.mask names {mask}. Add it to probes.masks, or remove it."
        # A teacher's text cannot wait for the teachers.
        texts = [*plan.extra_text, *(() if network.home == paths.TEACHERS else added)]
        for name in self.recipe.extra_text:
            known(f"{network.key}.extra_text", name, texts, "corpus.extra")
            if name in added and not (added[name].is_parallel or network.describes):
                yield f"{network.key} needs added_text.{name} translated. Give that a teacher."

    def _unfit_training(self) -> Iterator[str]:
        plan, network, recipe = self.plan, self.network, self.recipe
        # The other keys decide which weights there are, or what they mean.
        for key in recipe.own_shape if network.start or recipe.hub else ():
            if not key.endswith("dropout") and key != "bidirectional":
                yield f"takes its {key} from the model that it starts from. Remove that key."
        for name in recipe.train.validate_on:
            if isinstance(policy_named(name), WaitLearnt):
                yield (
                    f"cannot validate on {name}, which it learns only after its training. Put "
                    "another policy in train.validate_on."
                )
        if network.describes == "target" and not plan.descriptions:
            yield "describes pictures. Name the files in corpus.descriptions."
        if self._knows_shape:
            if conflict := recipe.conflict():
                yield conflict
            if recipe.shape.shared_embeddings and not plan.params.vocabulary.shared:
                yield "shares embeddings. Set vocabulary.shared."
        # Any other system only goes without, so that `fast` runs under every regime.
        if network.home == paths.TEACHERS and recipe.learn_policy and not recipe.can_learn_policy:
            yield "can learn a policy only with a cached history. Give it `regime: multi-path`."

    def _unfit_for_pictures(self, options: dict[str, Any]) -> Iterator[str]:
        if fusion := self.network.fusion:
            if self.recipe.new_fusion and self._knows_shape and not is_plugin(fusion.name):
                width, heads = self.recipe.shape.width, options.get("heads", 1)
                if width % heads:
                    yield (
                        f"has width {width}, which fusion.heads ({heads}) does not divide. "
                        "Change one."
                    )
            yield from self._unfit_for_fusion(fusion)
            yield from self._unfit_for_features(bool(options.get("geometry")))
        elif keys := sorted(self.network.entry.model_fields_set & {"regions", "beta", "features"}):
            yield (
                f"sets {keys[0]}, but its parent in fine_tune.text_parents sees no picture. List "
                "only the recipes that suit that parent."
            )

    def _unfit_for_fusion(self, fusion: FusionChoice) -> Iterator[str]:
        traits, supervision = fusion.traits, self.recipe.supervision
        describes = self.network.describes
        if describes and not traits.needs_image:
            yield "describes pictures, which its fusion does not see. Use decoder-sum."
        if traits.remembers and supervision.regions == "gold":
            yield "would find its own picture by the gold boxes. Use detected regions."
        if traits.writes_source and describes != "target":
            yield "has a fusion that is only for describing. Give it `describes: target`."
        if describes and supervision.beta and traits.attends:
            yield "has no source words whose attention beta could supervise. Drop beta."
        if supervision.beta and not traits.has_loss:
            yield "has a fusion with no loss for beta to weigh. Drop beta."
        if self.recipe.new_fusion and "beta" not in self.network.entry.model_fields_set:
            if traits.has_loss and not traits.needs_image:
                yield "learns from the picture only through its loss. Give it a beta."
            if traits.writes_source:
                yield "trains its second decoder only through its loss. Give it a beta."

    def _unfit_for_features(self, sees_places: bool) -> Iterator[str]:
        plan, network = self.plan, self.network
        is_gold = self.recipe.supervision.regions == "gold"
        trains = "trains on gold boxes" if is_gold else "is supervised by boxes"
        is_aligned = plan.params.align or plan.mistakes.hides("align")
        if network.features and network.needs_alignments and not is_aligned:
            yield f"{trains}. Set `align: [entities]`, or remove it."
        remedy = f"Remove one of the two, or list the other sets in {network.key}.features."
        for name in network.features or ():
            each = plan.features[name]
            if plan.mistakes.hides(f"features.{name}"):
                continue
            if is_gold and each.settings.has_boxes and not each.describes_boxes:
                yield f"{trains}, which features.{name} cannot describe. {remedy}"
            elif (network.needs_alignments or sees_places) and not each.settings.has_boxes:
                kind = "a description" if each.settings.reads_text else "one vector an image"
                yield f"needs boxes, and features.{name} is {kind}. {remedy}"

    def _beyond_meteor(self) -> Iterator[str]:
        params, network = self.plan.params, self.network
        writes_source = network.reverse or network.describes == "source"
        langs = [lang for lang in params.langs if lang in (network.langs or [lang])]
        is_own = writes_source or "stop_on" in network.entry.train
        key = f"{network.key}.train" if is_own else "train"
        for lang in [params.corpus.source] if writes_source else langs:
            if self.recipe.train.stop_on == "meteor" and not meteor_supports(lang):
                yield f"Meteor does not cover {lang}. Set {key}.stop_on to bleu or chrf."
