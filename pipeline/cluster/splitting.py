"""Which stages get jobs, and how many."""

from dataclasses import dataclass

from simmt.pipeline.cluster.graph import Stage
from simmt.pipeline.cluster.jobs import Job
from simmt.pipeline.extraction.feature_sets import describes_boxes
from simmt.pipeline.plan import Plan
from simmt.pipeline.plan.plan import TRAINING_STAGES, stage_call
from simmt.pipeline.runtime.cache import Shard

DETECTED, GOLD = "detected_features", "gold_features"


@dataclass(frozen=True)
class Splitting:
    plan: Plan
    shards: int

    def jobs(self, stage: Stage) -> list[Job]:
        """There are none for a stage that is cheap enough to run beside DVC."""
        module, arguments = stage_call(stage.command)
        count = 0
        if module in (DETECTED, GOLD) and (each := self.plan.features.get(arguments[0])):
            extracts = describes_boxes(each) if module == GOLD else not each.settings.store
            count = self.shards if extracts else 0
        elif module == "evaluate":
            count = min(self.shards, len(self.plan.decoders(arguments[0])))
        elif module in TRAINING_STAGES:
            model = self.plan.model_of_stage(module, arguments)
            count = 0 if model.is_left_out or model.copied_from else 1
        return [Job(stage.name, stage.command, Shard(n + 1, count)) for n in range(count)]


def goes_better_after(stage: Stage, other: Stage) -> bool:
    """Detection pools the gold boxes on its way, which spares a second pass of the backbone."""
    module, arguments = stage_call(stage.command)
    return module == GOLD and stage_call(other.command) == (DETECTED, arguments)
