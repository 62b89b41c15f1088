"""Train one model that sees images, from scratch."""

from simmt.pipeline.common import paths
from simmt.pipeline.common.params import load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.corpus.params import Corpus
from simmt.pipeline.training.job import new_model, train_model
from simmt.pipeline.training.params import SystemsParams


class TrainImageParams(SystemsParams):
    corpus: Corpus


def main(name: str, features: str, lang: str, seed: str) -> None:
    params = load(TrainImageParams)
    entry, where = params.image_systems[name], f"image_systems.{name}"
    system = params.system(entry, where)
    shape, fusion = params.shape(entry, where), params.fusion_of(entry, where)
    model = new_model((params.corpus.source, lang), shape, int(seed), features, fusion)
    train_model(model, system, features, int(seed), paths.model_name(name, features, seed))


if __name__ == "__main__":
    run_stage(main, also_reads=[paths.ALIGNMENTS])
