"""Train, or take over, a text-only model that systems start from."""

from simmt.pipeline.common import paths
from simmt.pipeline.common.params import load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.corpus.params import Corpus
from simmt.pipeline.training.job import train_model
from simmt.pipeline.training.params import SystemsParams
from simmt.pipeline.training.starts import new_model, take_over


class PretrainParams(SystemsParams):
    corpus: Corpus


def main(name: str, lang: str) -> None:
    params = load(PretrainParams)
    entry, where = params.pretrained[name], f"pretrained.{name}"
    langs, out = (params.corpus.source, lang), paths.pretrained(lang, name)
    if entry.folder:
        take_over(entry.folder / lang, langs, out)
        return
    model = new_model(langs, params.shape(entry, where), entry.seed)
    train_model(model, params.system(entry, where), None, entry.seed, out)


if __name__ == "__main__":
    run_stage(main)
