"""Which stages get jobs, and how many."""

from dataclasses import dataclass

from simmt.model.config import Shape
from simmt.pipeline.cluster.cards import is_small
from simmt.pipeline.cluster.graph import Stage
from simmt.pipeline.cluster.jobs import Job
from simmt.pipeline.evaluation.further.listing import costly_decoders
from simmt.pipeline.extraction.feature_sets import describes_boxes
from simmt.pipeline.plan import Plan
from simmt.pipeline.plan.models import PlannedSystem
from simmt.pipeline.plan.plan import TRAINING_STAGES, stage_call
from simmt.pipeline.plan.systems import merged_train
from simmt.pipeline.runtime.cache import Shard
from simmt.pipeline.training.settings import shape_of

DETECTED, GOLD = "detected_features", "gold_features"


@dataclass(frozen=True)
class Splitting:
    plan: Plan
    shards: int

    def jobs(self, stage: Stage) -> list[Job]:
        """There are none for a stage that is cheap enough to run beside DVC."""
        module, arguments = stage_call(stage.command)
        count, shares = 0, False
        if module in (DETECTED, GOLD) and (each := self.plan.features.get(arguments[0])):
            extracts = describes_boxes(each) if module == GOLD else not each.settings.store
            count = self.shards if extracts else 0
        elif module == "evaluate":
            count = min(self.shards, len(costly_decoders(self.plan, arguments[0])))
        elif module == "add_text" and (text := self.plan.params.added_text.get(arguments[0])):
            teachers = (self.plan.teacher(name, arguments[1]) for name in text.teacher)
            count = self.shards if any(not each.is_left_out for each in teachers) else 0
        elif module == "train_phrase_based":
            count = 1
        elif module in TRAINING_STAGES:
            model = self.plan.model_of_stage(module, arguments)
            count = int(model.is_trained)
            # Neighbours would slow its timing, and so take steps from a budget in minutes.
            train = merged_train(self.plan.params.train, model.system.entry.train)
            shares = is_small(self._shape(model.system)) and not train.get("minutes")
        return [Job(stage.name, stage.command, Shard(n + 1, count), shares) for n in range(count)]

    def _shape(self, system: PlannedSystem) -> Shape:
        return self._shape(system.start) if system.start else shape_of(self.plan, system)


def goes_better_after(stage: Stage, other: Stage) -> bool:
    """Detection pools the gold boxes on its way, which spares a second pass of the backbone."""
    module, arguments = stage_call(stage.command)
    return module == GOLD and stage_call(other.command) == (DETECTED, arguments)
