"""Train one model further, by a recipe."""

from simmt.model.folder import read_model
from simmt.pipeline.common import machine, paths
from simmt.pipeline.common.params import load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.training.job import train_model
from simmt.pipeline.training.params import SystemsParams


def main(parent: str, recipe: str, features: str, lang: str, seed: str) -> None:
    params = load(SystemsParams)
    model = read_model(
        paths.model(lang, paths.model_name(parent, features, seed)), machine.device()
    )
    entry, where = params.fine_tune.recipes[recipe], f"fine_tune.recipes.{recipe}"
    name = paths.model_name(f"{parent}-{recipe}", features, seed)
    train_model(model, params.system(entry, where, model.training), features, int(seed), name)


if __name__ == "__main__":
    run_stage(main, also_reads=[paths.ALIGNMENTS])
