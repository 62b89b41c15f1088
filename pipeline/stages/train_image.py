"""Train one model that sees images, from scratch or from a pretrained text-only one."""

from simmt.pipeline.common import paths
from simmt.pipeline.common.params import load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.corpus.params import Corpus
from simmt.pipeline.training.job import leave_out, train_model
from simmt.pipeline.training.params import SystemsParams
from simmt.pipeline.training.starts import first_model


class TrainImageParams(SystemsParams):
    corpus: Corpus


def main(name: str, features: str, lang: str, seed: str) -> None:
    params = load(TrainImageParams)
    entry, where = params.image_systems[name], f"image_systems.{name}"
    out = paths.model(lang, paths.model_name(name, features, seed))
    if not entry.uses(features):
        leave_out(out)
        return
    langs, fusion = (params.corpus.source, lang), params.fusion_of(entry, where)
    model = first_model(params, entry, where, langs, int(seed), features, fusion)
    train_model(model, params.system(entry, where, model.training), features, int(seed), out)


if __name__ == "__main__":
    run_stage(main, also_reads=[paths.ALIGNMENTS])
