"""Which stages get jobs, and how many."""

from dataclasses import dataclass

from simmt.pipeline.cluster.graph import Stage
from simmt.pipeline.cluster.jobs import Job
from simmt.pipeline.common.params import read_params
from simmt.pipeline.common.role import Shard
from simmt.pipeline.evaluation.params import EvaluateParams
from simmt.pipeline.workspace.schema import validate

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
    extracted: frozenset[str]  # the feature sets that are not imported

    @classmethod
    def of_workspace(cls, shards: int) -> "Splitting":
        features = validate(values := read_params()).features
        extracted = frozenset(name for name, each in features.items() if not each.store)
        return cls(shards, len(EvaluateParams(**values).models()), extracted)

    def jobs(self, stage: Stage) -> list[Job]:
        """None for a stage that is cheap enough to run beside DVC."""
        module, *arguments = _call_of(stage)
        if module in (DETECTED, GOLD) and self.extracted.intersection(arguments):
            count = self.shards
        elif module == "evaluate":
            count = min(self.shards, self.models)
        else:
            count = int(module in TRAINING)
        return [Job(stage.name, stage.command, Shard(n + 1, count)) for n in range(count)]


def goes_better_after(stage: Stage, other: Stage) -> bool:
    """Detection pools the gold boxes on its way, which spares a second pass of the backbone."""
    module, *arguments = _call_of(stage)
    return module == GOLD and _call_of(other) == (DETECTED, *arguments)
