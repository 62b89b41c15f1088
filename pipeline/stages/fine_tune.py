"""Train one model further, by a recipe."""

from simmt.model.folder import read_model
from simmt.pipeline.common import machine, paths
from simmt.pipeline.common.params import load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.training.job import leave_out, train_model
from simmt.pipeline.training.params import SystemsParams


def main(parent: str, recipe: str, features: str, lang: str, seed: str) -> None:
    params = load(SystemsParams)
    entry, where = params.fine_tune.recipes[recipe], f"fine_tune.recipes.{recipe}"
    start, out = (
        paths.model(lang, paths.model_name(system, features, seed))
        for system in (parent, f"{parent}-{recipe}")
    )
    if not (entry.uses(features) and params.image_systems[parent].uses(features)):
        leave_out(out)
        return
    model = read_model(start, machine.device())
    system = params.system(entry, where, model.training)
    train_model(model, system, features, int(seed), out, has_new_fusion=False)


if __name__ == "__main__":
    run_stage(main, also_reads=[paths.ALIGNMENTS])
