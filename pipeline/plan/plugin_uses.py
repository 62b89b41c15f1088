"""Which of the user's own code each system, feature set and policy uses."""

from simmt.common.plugins import plugin_digests
from simmt.pipeline.plan import Plan
from simmt.pipeline.plan.systems import ImageSystem, merged_train


def plugin_uses(plan: Plan) -> dict[str, dict[str, str]]:
    """The name of each note that the stage `plugins` writes, and the digests that it holds."""
    params = plan.params
    own = [params.evaluate.own_policies, params.evaluate.own_metrics]
    used: dict[str, object] = {"evaluate": own}
    used |= {f"features.{name}": each.model_dump() for name, each in params.features.items()}
    entries = {s.key: s.entry for s in (*plan.pretrained.values(), *plan.systems)}
    entries |= {f"fine_tune.recipes.{n}": each for n, each in params.fine_tune.recipes.items()}
    for key, entry in entries.items():
        fusion = params.fusion | entry.fusion if isinstance(entry, ImageSystem) else {}
        used[key] = [merged_train(params.train, entry.train), fusion]
    return {f"{key}.json": plugin_digests(values, plan.root) for key, values in used.items()}
