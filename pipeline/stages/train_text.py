"""Train one text-only model."""

from simmt.pipeline.common import paths
from simmt.pipeline.common.params import load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.corpus.params import Corpus
from simmt.pipeline.training.job import train_model
from simmt.pipeline.training.params import SystemsParams
from simmt.pipeline.training.starts import first_model


class TrainTextParams(SystemsParams):
    corpus: Corpus


def main(name: str, lang: str, seed: str) -> None:
    params = load(TrainTextParams)
    entry, where = params.text_systems[name], f"text_systems.{name}"
    model = first_model(params, entry, where, (params.corpus.source, lang), int(seed))
    out = paths.model(lang, paths.model_name(name, None, seed))
    train_model(model, params.system(entry, where, model.training), None, int(seed), out)


if __name__ == "__main__":
    run_stage(main)
