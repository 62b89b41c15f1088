"""Translate and score every split with every listed model of one language."""

from simmt.common.atomic import atomic_folder
from simmt.pipeline.common import paths, role
from simmt.pipeline.common.params import load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.evaluation.decoding_job import decode_models
from simmt.pipeline.evaluation.language import LanguageEvaluation
from simmt.pipeline.evaluation.params import EvaluateParams


def main(lang: str) -> None:
    params = load(EvaluateParams)
    if shard := role.job_shard():
        decode_models(params, lang, shard.take(params.models()))
        return
    with atomic_folder(paths.evaluation(lang)) as folder:
        LanguageEvaluation(params, lang, folder).run()


if __name__ == "__main__":
    run_stage(main)
