"""Train one text-only model."""

from simmt.pipeline.common import paths
from simmt.pipeline.common.params import load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.corpus.params import Corpus
from simmt.pipeline.training.job import new_model, train_model
from simmt.pipeline.training.params import SystemsParams


class TrainTextParams(SystemsParams):
    corpus: Corpus


def main(name: str, lang: str, seed: str) -> None:
    params = load(TrainTextParams)
    entry, where = params.text_systems[name], f"text_systems.{name}"
    system = params.system(entry, where)
    model = new_model((params.corpus.source, lang), params.shape(entry, where), int(seed))
    train_model(model, system, None, int(seed), paths.model_name(name, None, seed))


if __name__ == "__main__":
    run_stage(main)
