"""Which stages get jobs, and how many."""

from dataclasses import dataclass

from simmt.pipeline.cluster.graph import Stage
from simmt.pipeline.cluster.jobs import Job
from simmt.pipeline.common.params import read_params
from simmt.pipeline.common.role import Shard
from simmt.pipeline.evaluation.params import EvaluateParams
from simmt.pipeline.workspace.schema import AllParams, validate

STAGES_PACKAGE = "simmt.pipeline.stages."
DETECTED, GOLD = "detected_features", "gold_features"
TRAINING = ("pretrain", "train_text", "train_image", "fine_tune")


def _call_of(stage: Stage) -> tuple[str, ...]:
    """The module of a stage of ours, then its arguments. A user's own stage gives one blank."""
    return tuple(stage.command.partition(STAGES_PACKAGE)[2].split()) or ("",)


@dataclass(frozen=True)
class Splitting:
    shards: int
    models: int  # of a language
    params: AllParams

    @classmethod
    def of_workspace(cls, shards: int) -> "Splitting":
        params = validate(values := read_params())
        return cls(shards, len(EvaluateParams(**values).models()), params)

    def jobs(self, stage: Stage) -> list[Job]:
        """None for a stage that is cheap enough to run beside DVC."""
        module, *arguments = _call_of(stage)
        if module in (DETECTED, GOLD) and (each := self.params.features.get(arguments[0])):
            count = self.shards * (each.describes_boxes if module == GOLD else not each.store)
        elif module == "evaluate":
            count = min(self.shards, self.models)
        else:
            count = int(module in TRAINING and self._trains(module, arguments))
        return [Job(stage.name, stage.command, Shard(n + 1, count)) for n in range(count)]

    def _trains(self, module: str, arguments: list[str]) -> bool:
        """Not if it only copies a model, or leaves one out."""
        systems, recipes = self.params.image_systems, self.params.fine_tune.recipes
        match module, arguments:
            case "pretrain", [name, _]:
                return not self.params.pretrained[name].folder
            case "train_image", [name, features, _, _]:
                return systems[name].uses(features)
            case "fine_tune", [parent, recipe, features, _, _]:
                return systems[parent].uses(features) and recipes[recipe].uses(features)
        return True


def goes_better_after(stage: Stage, other: Stage) -> bool:
    """Detection pools the gold boxes on its way, which spares a second pass of the backbone."""
    module, *arguments = _call_of(stage)
    return module == GOLD and _call_of(other) == (DETECTED, *arguments)
